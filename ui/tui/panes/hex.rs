//! The hex pane: where it looks, what is selected in it, and its keys.

use super::hex_view::Hex;
use super::pane::Keypress;
use super::tile::Tile;
use super::{Pane, hex_rows};
use crate::tui::action::{Action, Hint};
use crate::tui::content::{ClickTarget, Content, PaneId, Scene};
use crate::tui::lists::{self, Item, List};
use crate::tui::notice::{Notice, side};
use crate::tui::prompt::PromptKind;
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::address::{Addr, CoreId, Region};
use q7dbg::expr::{Element, Space, View};
use q7dbg::isa::AddressRegister;
use q7dbg::model::event::Phase;
use q7dbg::model::{EventIndex, Origin, Place, Span};
use q7dbg::query::Direction;
use q7dbg::session::Debugger;
use q7dbg::timeline::Timeline;
use q7dbg::trace::TraceError;
use strum::{IntoEnumIterator, VariantArray};

pub const HINTS: &[Hint] = &[
    (&[Action::ByteLeft, Action::ByteRight], "byte"),
    (&[Action::Why], "why"),
    (&[Action::PreviousWrite, Action::NextWrite], "writes"),
    (&[Action::Tile], "tile"),
    (&[Action::Edit], "set"),
    (&[Action::Group], "group"),
    (&[Action::Select], "range"),
    (&[Action::Search], "find"),
    (&[Action::Pin], "pin"),
    (&[Action::Confirm], "follow"),
    (&[Action::NextSpace], "space"),
    (&[Action::PreviousChange, Action::NextChange], "changes"),
    (&[Action::NextPoison], "poison"),
    (&[Action::GoTo], "address"),
];

impl Default for Hex {
    fn default() -> Self {
        Self {
            view: View {
                space: Space::CodeScratch,
                core: CoreId::FIRST,
            },
            cursor: Addr(0),
            anchor: None,
            is_following: true,
            pin: None,
            theirs: None,
            row_size: 16,
            top: Addr(0),
            tile: None,
            group: 1,
        }
    }
}

impl Hex {
    fn span(&self, timeline: &Timeline) -> Span {
        self.view
            .locate(timeline, self.range().base)
            .span(self.range().size)
    }

    pub fn show(&mut self, Span { bank, region }: Span, core: CoreId) {
        self.tile
            .take_if(|tile| !bank.is_on_a_core() || !tile.holds(region.base));
        self.view = View::of(bank, core);
        self.cursor = region.base;
        self.anchor = (region.size > 1).then(|| region.base + (region.size - 1));
        self.is_following = false;
    }

    fn move_by(&mut self, bytes: i64, debugger: &Debugger) -> Result<()> {
        let extents = self
            .view
            .extents(debugger.timeline(), &debugger.moment()?.after);
        let wanted = i64::from(self.cursor.0) + bytes;
        let candidates = extents
            .iter()
            .map(|extent| wanted.clamp(extent.base.0.into(), extent.end() as i64 - 1));
        // The cursor crosses a gap between two memories in the direction of the move.
        let falls_short = |address: i64| (address - wanted) * bytes < 0;
        let nearest =
            candidates.min_by_key(|&address| (falls_short(address), address.abs_diff(wanted)));
        self.cursor = nearest.map_or(self.cursor, |address| Addr(address as u32));
        self.is_following = false;
        Ok(())
    }

    /// Shows memory as a tile. `words` are any of a place, `ROW:PITCH` and a type, or else `off`.
    pub fn show_tile(&mut self, words: &str, timeline: &Timeline) -> Result<()> {
        if words.eq_ignore_ascii_case("off") {
            self.tile = None;
            return Ok(());
        }
        let tile = self
            .tile
            .unwrap_or_else(|| Tile::near(self.cursor, timeline))
            .with(words, timeline)?;
        self.view.space = Space::Memory;
        self.anchor = None;
        self.cursor = tile.element_from(self.cursor, 0, 0).base;
        self.tile = Some(tile);
        Ok(())
    }

    /// Shows the tile with the next element type, or goes back to bytes after the last.
    fn next_element(&mut self, timeline: &Timeline) -> Result<()> {
        let Some(tile) = self.tile else {
            return self.show_tile("", timeline);
        };
        let later = Element::VARIANTS
            .iter()
            .skip_while(|&&element| element != tile.element)
            .skip(1);
        let next = later
            .copied()
            .find(|element| element.size() <= tile.rows.size);
        self.show_tile(
            &next.map_or("off".into(), |element| element.to_string()),
            timeline,
        )
    }

    fn next_space(&mut self, debugger: &Debugger) -> Result<()> {
        self.tile = None;
        let state = &debugger.moment()?.after;
        let from_this_one = Space::iter()
            .chain(Space::iter())
            .skip_while(|&space| space != self.view.space);
        for space in from_this_one.skip(1) {
            let view = View { space, ..self.view };
            let extents = view.extents(debugger.timeline(), state);
            let Some(first) = extents.first() else {
                continue;
            };
            if !extents.iter().any(|extent| extent.contains(self.cursor)) {
                self.cursor = first.base;
            }
            self.view = view;
            self.anchor = None;
            self.is_following = false;
            break;
        }
        Ok(())
    }

    /// Takes the pane's shape, and scrolls only if the cursor is out of sight.
    fn fit(&mut self, row_size: u32, rows: u32) {
        self.row_size = row_size;
        let row = self.cursor.0 / row_size;
        let top = self.top.0 / row_size;
        // A write often runs into the next row, so that one is kept in sight too.
        let last = rows - 1 - u32::from(self.is_following && rows > 1);
        let top = match row.checked_sub(top) {
            Some(offset) if offset <= last => top,
            Some(offset) if offset == last + 1 && !self.is_following => top + 1,
            None if top - row == 1 => row,
            _ => row.saturating_sub(last / 3),
        };
        self.top = Addr(top * row_size);
    }

    /// Selects `length` bytes at the address that `find` gives.
    fn search(
        &self,
        find: impl FnOnce(&Timeline) -> Result<Option<Addr>, TraceError> + Send + 'static,
        length: u32,
        otherwise: String,
    ) -> Request {
        let view = self.view;
        Request::work("Searching", move |timeline| {
            Ok(match find(timeline)? {
                Some(address) => {
                    Request::Select(Place::Bytes(view.locate(timeline, address).span(length)))
                }
                None => Request::Tell(Notice::warning(otherwise)),
            })
        })
    }

    /// Searches for `needle` from the cursor, wrapping round the end of the space if need be.
    pub fn find_bytes(
        &self,
        needle: Vec<u8>,
        direction: Direction,
        debugger: &Debugger,
    ) -> Request {
        let view = self.view;
        let from = self.cursor;
        let next = debugger.cursor() + 1;
        let length = needle.len() as u32;
        let find = move |timeline: &Timeline| match view.find_bytes(
            timeline,
            next,
            &needle,
            Some(from),
            direction,
        )? {
            None => view.find_bytes(timeline, next, &needle, None, direction),
            found => Ok(found),
        };
        self.search(
            find,
            length,
            format!("{} does not hold those bytes.", view.space),
        )
    }

    fn find_change(&self, direction: Direction, cursor: EventIndex) -> Request {
        let view = self.view;
        let from = self.cursor;
        let moments = [self.before(cursor), cursor + 1];
        let theirs = self.compared_image().cloned();
        let find = move |timeline: &Timeline| {
            let Some(theirs) = theirs else {
                return view.find_change(timeline, moments, Some(from), direction);
            };
            let size = timeline
                .state_after(cursor)?
                .host
                .image_size
                .min(theirs.len() as u32);
            let ours = view.read(timeline, cursor + 1, Region::new(Addr(0), size))?;
            let beyond = if direction == Direction::Forward {
                from.0 + 1..size
            } else {
                0..from.0.min(size)
            };
            Ok(direction
                .order(beyond)
                .find(|&at| ours[at as usize].value != theirs[at as usize])
                .map(Addr))
        };
        self.search(
            find,
            1,
            format!("No byte {} {from} differs from before.", side(direction)),
        )
    }

    fn toggle_pin(&mut self, cursor: EventIndex) -> Request {
        self.pin = self.pin.xor(Some(cursor));
        match self.pin {
            Some(pin) => Request::say(format!("Before is pinned at event {pin}.")),
            None => Request::say("Before is the previous event again."),
        }
    }
}

impl Pane for Hex {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        if let Some(tile) = self.tile {
            return tile.content(scene, self);
        }
        let (row_size, rows) = hex_rows::shape(scene, self);
        self.fit(row_size, rows);
        hex_rows::content(scene, self)
    }

    fn scroll(&mut self, rows: i32, debugger: &Debugger) -> Result<Request> {
        match self.tile {
            Some(tile) => self.cursor = tile.element_from(self.cursor, rows, 0).base,
            None => self.move_by(i64::from(rows) * i64::from(self.row_size), debugger)?,
        }
        Ok(Request::Nothing)
    }

    fn follow(&mut self, debugger: &Debugger) {
        let (Ok(moment), timeline) = (debugger.moment(), debugger.timeline()) else {
            return;
        };
        if self.is_following || self.view.space != Space::Memory {
            self.view.core = debugger.core();
        }
        if !self.is_following {
            return;
        }
        self.anchor = None;
        if let Some(tile) = self.tile {
            let touched = moment.bytes(timeline).map(|span| span.region.base);
            return self.cursor = touched
                .filter(|&address| tile.holds(address))
                .unwrap_or(self.cursor);
        }
        if let Some(span) = moment.bytes(timeline) {
            self.view = View::of(span.bank, debugger.core());
            self.cursor = span.region.base;
            return;
        }
        // An event that touches no bytes leaves the pane where it was, unless that was in another
        // phase's space.
        let target = timeline.target();
        let has_image = moment.after.host.image_size > 0;
        (self.view.space, self.cursor) = match (moment.after.phase, self.view.space) {
            (Phase::Prelink, Space::CodeScratch | Space::DataScratch) => return,
            (Phase::Prelink, Space::Image) if has_image => return,
            (Phase::Prelink, _) => (Space::CodeScratch, target.code_window.base),
            (Phase::Stage, _) => (Space::Image, Addr(0)),
            (_, Space::Memory) => return,
            _ => {
                let stack = moment
                    .after
                    .core(debugger.core())
                    .a(AddressRegister::STACK_POINTER);
                (
                    Space::Memory,
                    if stack == 0 {
                        target.dram.base
                    } else {
                        Addr(stack)
                    },
                )
            }
        };
    }

    fn perform(
        &mut self,
        Keypress { action, is_focused }: Keypress,
        debugger: &Debugger,
    ) -> Result<Option<Request>> {
        let cursor = debugger.cursor();
        match action {
            Action::Pin => return Ok(Some(self.toggle_pin(cursor))),
            Action::PreviousChange => {
                return Ok(Some(self.find_change(Direction::Backward, cursor)));
            }
            Action::NextChange => return Ok(Some(self.find_change(Direction::Forward, cursor))),
            Action::GoTo if is_focused => return Ok(Some(Request::Ask(PromptKind::Address))),
            Action::Search if is_focused => return Ok(Some(Request::Ask(PromptKind::Bytes))),
            Action::Confirm if is_focused => {
                self.is_following = true;
                self.follow(debugger);
            }
            Action::Group => self.group = if self.group == 4 { 1 } else { 2 * self.group },
            Action::Tile => self.next_element(debugger.timeline())?,
            Action::ByteLeft | Action::ByteRight if let Some(tile) = self.tile => {
                self.cursor = tile
                    .element_from(
                        self.cursor,
                        0,
                        if action == Action::ByteLeft { -1 } else { 1 },
                    )
                    .base
            }
            Action::ByteLeft => self.move_by(-1, debugger)?,
            Action::ByteRight => self.move_by(1, debugger)?,
            Action::NextSpace => self.next_space(debugger)?,
            Action::Select => {
                self.anchor = self.anchor.xor(Some(self.cursor));
                self.is_following = false;
            }
            _ => return Ok(None),
        }
        Ok(Some(Request::Focus(PaneId::Hex)))
    }

    fn click(&mut self, target: ClickTarget) {
        if let ClickTarget::Byte(address) = target {
            self.cursor = address;
            self.anchor = None;
            self.is_following = false;
        }
    }

    fn selection(&self, debugger: &Debugger) -> Option<Place> {
        Some(Place::Bytes(self.span(debugger.timeline())))
    }

    fn breakpoint(&self, _: &Debugger) -> Option<String> {
        let Region { base, size } = self.range();
        Some(format!("write:{}@{base}:{size}", self.view.space))
    }

    fn explanation(&self, debugger: &Debugger) -> Option<List> {
        let at = self.span(debugger.timeline()).start();
        let cell = *debugger
            .timeline()
            .read(debugger.cursor() + 1, at.span(1))
            .ok()?
            .first()?;
        let lead = Item::new(
            "",
            format!("{at} holds {:#04x}: {}.", cell.value, cell.origin),
        );
        let origin = match cell.origin {
            Origin::Poison => "poison",
            Origin::Copied | Origin::Zeroed => "segment",
            Origin::Relocated => "splice",
            Origin::Header => "header",
            Origin::Firmware => "firmware",
            Origin::Unwritten | Origin::Host | Origin::Stored => "",
        };
        Some(lists::terms(
            vec![lead.inked(Ink::Value), Item::gap()],
            &[origin, &self.view.space.to_string()],
        ))
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(HINTS)
    }
}
