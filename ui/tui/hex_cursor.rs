//! Where the hex pane looks, and what is selected in it.

use super::moment::Moment;
use q7dbg::address::{Addr, CoreId, Region};
use q7dbg::model::event::Phase;
use q7dbg::model::{EventIndex, Span, State};
use q7dbg::query::{Space, View};
use q7dbg::timeline::Timeline;
use strum::IntoEnumIterator;

pub struct HexCursor {
    pub view: View,
    pub cursor: Addr,
    /// The other end of a range that is being selected.
    pub anchor: Option<Addr>,
    pub is_following: bool,
    /// The event after which "before" is taken, when that is not the previous one.
    pub pin: Option<EventIndex>,
    pub row_size: u32,
    pub top: Addr,
}

impl HexCursor {
    pub fn new(timeline: &Timeline) -> Self {
        let view = View { space: Space::CodeScratch, core: CoreId::FIRST };
        Self {
            view,
            cursor: timeline.target().code_window.base,
            anchor: None,
            is_following: true,
            pin: None,
            row_size: 16,
            top: Addr(0),
        }
    }

    /// How many events have happened in the "before" half.
    pub fn before(&self, cursor: EventIndex) -> u64 {
        self.pin.map_or(cursor, |pin| pin + 1)
    }

    pub fn range(&self) -> Region {
        let other = self.anchor.unwrap_or(self.cursor);
        Region::new(self.cursor.min(other), self.cursor.0.abs_diff(other.0).saturating_add(1))
    }

    pub fn selection(&self, timeline: &Timeline) -> Span {
        self.view.locate(timeline, self.range().base).span(self.range().size)
    }

    pub fn show(&mut self, span: Span, core: CoreId) {
        (self.view, self.cursor, self.is_following) = (View::of(span.bank, core), span.region.base, false);
        self.anchor = (span.region.size > 1).then(|| span.region.base + (span.region.size - 1));
    }

    pub fn follow(&mut self, timeline: &Timeline, moment: &Moment, core: CoreId) {
        self.view.core = if self.is_following || self.view.space != Space::Memory { core } else { self.view.core };
        if !self.is_following {
            return;
        }
        let (target, phase) = (timeline.target(), moment.after.phase);
        // An event that touches no bytes leaves the pane where it was, unless that was in another phase's space.
        (self.view, self.cursor) = match (moment.bytes(timeline), phase, self.view.space) {
            (Some(span), ..) => (View::of(span.bank, core), span.region.base),
            (None, Phase::Prelink, Space::Staged | Space::Memory) => {
                (View { space: Space::CodeScratch, core }, target.code_window.base)
            }
            (None, Phase::Prelink, Space::Image) if moment.after.host.image_size == 0 => {
                (View { space: Space::CodeScratch, core }, target.code_window.base)
            }
            (None, Phase::Stage, _) => (View { space: Space::Image, core }, Addr(0)),
            (None, Phase::Prelink, _) | (None, _, Space::Memory) => (self.view, self.cursor),
            (None, ..) => (View { space: Space::Memory, core }, target.dram.base),
        };
        self.anchor = None;
    }

    pub fn move_by(&mut self, bytes: i64, timeline: &Timeline, state: &State) {
        let (extents, wanted) = (self.view.extents(timeline, state), i64::from(self.cursor.0) + bytes);
        let nearest = extents.iter().map(|extent| wanted.clamp(extent.base.0.into(), extent.end() as i64 - 1));
        // Across a gap between two memories it goes on in the direction of the move.
        let onward = nearest
            .clone()
            .filter(|&address| (address - wanted) * bytes >= 0)
            .min_by_key(|address| (address - wanted).abs());
        self.cursor = onward
            .or(nearest.min_by_key(|address| (address - wanted).abs()))
            .map_or(self.cursor, |address| Addr(address as u32));
        self.is_following = false;
    }

    pub fn next_space(&mut self, timeline: &Timeline, state: &State) {
        let others = Space::iter().cycle().skip_while(|&space| space != self.view.space).skip(1).take(5);
        let mut views = others.map(|space| View { space, ..self.view });
        if let Some((view, extents)) = views
            .find_map(|view| Some((view, view.extents(timeline, state))).filter(|(_, extents)| !extents.is_empty()))
        {
            let stays = extents.iter().any(|extent| extent.contains(self.cursor));
            (self.view, self.cursor, self.anchor, self.is_following) =
                (view, if stays { self.cursor } else { extents[0].base }, None, false);
        }
    }

    /// Takes the pane's shape, and scrolls only if the cursor is out of sight.
    pub fn fit(&mut self, row_size: u32, rows: u32) {
        self.row_size = row_size;
        let (row, top) = (self.cursor.0 / self.row_size, self.top.0 / self.row_size);
        // A write often runs into the next row, so that one is kept in sight too.
        let last = rows - 1 - u32::from(self.is_following && rows > 1);
        let top = match row.checked_sub(top) {
            Some(offset) if offset <= last => top,
            Some(offset) if offset == last + 1 && !self.is_following => top + 1,
            None if top - row == 1 => row,
            _ => row.saturating_sub(last / 3),
        };
        self.top = Addr(top * self.row_size);
    }
}
