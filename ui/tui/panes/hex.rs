//! The hex pane: the same bytes before and after, each marked with where it came from.

use super::{Content, Scene, Target};
use crate::tui::moment::Moment;
use crate::tui::theme::Ink;
use q7dbg::address::{Addr, CoreId, Region};
use q7dbg::query::{Space, View};
use q7dbg::text::grouped;
use q7dbg::timeline::event::Phase;
use q7dbg::timeline::{Cell, EventIndex, Origin, Place, Span, State, Timeline};
use q7dbg::trace::TraceError;
use ratatui::layout::Rect;
use ratatui::text::Line;
use strum::IntoEnumIterator;

/// How far it reads ahead to count a run of poison.
const LOOKAHEAD: u32 = 0x1_0000;
const LARGEST_MAPPED: u32 = 1 << 26;
const ADDRESS_WIDTH: usize = 8;

pub struct Hex {
    pub view: View,
    pub cursor: Addr,
    /// The other end of a range that is being selected.
    pub anchor: Option<Addr>,
    pub is_following: bool,
    /// The event after which "before" is taken, when that is not the previous one.
    pub pin: Option<EventIndex>,
    pub row_size: u32,
    top: Addr,
}

impl Hex {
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

    fn range(&self) -> Region {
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

    /// Picks the row size for `area`, and scrolls only if the cursor is out of sight.
    pub fn fit(&mut self, area: Rect) {
        let per_side = (usize::from(area.width).saturating_sub(ADDRESS_WIDTH + 4) / 6).clamp(1, 32) as u32;
        self.row_size = 1 << per_side.ilog2();
        let rows = u32::from(area.height).saturating_sub(chrome_rows(area.height.into()) as u32).max(1);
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

/// The headings, then the map, then the legend, as there is room.
fn chrome_rows(height: usize) -> usize {
    [4, 7, 9].iter().filter(|&&needed| height >= needed).count()
}

/// The mark before a byte says what it is, so that nothing rests on colour.
fn look(origin: Origin) -> (char, Ink) {
    match origin {
        Origin::Unwritten => (' ', Ink::Dim),
        Origin::Poison => ('░', Ink::Poison),
        Origin::Copied | Origin::Firmware | Origin::Header => (' ', Ink::Copied),
        Origin::Zeroed => ('·', Ink::Zeroed),
        Origin::Relocated => ('*', Ink::Relocated),
        Origin::Host | Origin::Stored => ('+', Ink::Written),
    }
}

struct Rows<'a> {
    scene: &'a Scene<'a>,
    hex: &'a Hex,
    base: Addr,
    sides: [Vec<Cell>; 2],
}

pub fn content(scene: &Scene) -> Result<Content, TraceError> {
    let (hex, timeline, theme, cursor) = (&scene.session.hex, scene.timeline(), scene.theme, scene.session.cursor);
    let at = hex.view.locate(timeline, hex.cursor);
    let mut content = Content { title: at.bank.to_string(), ..Content::default() };
    let Some(extent) =
        hex.view.extents(timeline, &scene.moment.after).into_iter().find(|extent| extent.contains(hex.cursor))
    else {
        content.lines = scene.prose(Ink::Dim, &format!("There is nothing at {at} at this event."));
        return Ok(content);
    };
    let (chrome, size) = (chrome_rows(scene.height), hex.row_size as usize);
    let base = hex.top.max(Addr(extent.base.0 / hex.row_size * hex.row_size));
    let wanted = if hex.view.space == Space::Memory { (scene.height * size) as u32 } else { LOOKAHEAD };
    let region = Region::new(base, extent.end().saturating_sub(base.0.into()).min(wanted.into()) as u32);
    let rows = Rows {
        scene,
        hex,
        base,
        sides: [hex.view.read(timeline, hex.before(cursor), region)?, hex.view.read(timeline, cursor + 1, region)?],
    };

    let under_cursor = rows.sides[1].get((hex.cursor - base) as usize).copied().unwrap_or_default();
    let name = Some(hex.view.space)
        .filter(|space| !matches!(space, Space::Image | Space::Staged))
        .and_then(|_| scene.symbols().known_name(hex.cursor));
    let place = if hex.anchor.is_some() { hex.range().to_string() } else { hex.cursor.to_string() };
    content.title += &format!(" {place}{}", name.map_or(String::new(), |name| format!(" <{name}>")));
    content.note = format!("{}{}", under_cursor.origin, if hex.is_following { "" } else { ", not following" });

    if chrome > 0 {
        let before = hex.pin.map_or("before".into(), |pin| format!("pinned at {pin}"));
        content.lines.push(row![theme.dim(format!(
            "{:ADDRESS_WIDTH$}  {before:width$.width$}  after",
            "",
            width = 3 * size
        ))]);
    }
    let (has_map, has_legend) = (chrome > 1 && extent.size <= LARGEST_MAPPED, chrome > 2);
    let (last_line, mut offset) = (scene.height - usize::from(has_map) - usize::from(has_legend), 0);
    while offset < rows.sides[1].len() && content.lines.len() < last_line {
        let poison = rows.poison_from(offset);
        if offset >= size && rows.poison_from(offset - size) > 0 && poison > size {
            let least =
                if offset + poison == rows.sides[1].len() && region.end() < extent.end() { "at least " } else { "" };
            content.lines.push(row![theme.paint(
                Ink::Poison,
                format!("{:ADDRESS_WIDTH$} ░ {least}{} more bytes of poison", "", grouped(poison as u64))
            )]);
            offset += poison;
        } else {
            rows.push(offset, &mut content);
            offset += size;
        }
    }
    content.lines.resize(last_line, Line::default());
    if has_map {
        content.lines.push(map(scene, extent)?);
    }
    if has_legend {
        let samples = [
            (Origin::Poison, "a5", "poison"),
            (Origin::Copied, "36", "copied"),
            (Origin::Zeroed, "00", "zero-filled"),
            (Origin::Relocated, "0b", "relocated"),
            (Origin::Stored, "01", "stored"),
        ];
        let mut legend = row![theme.paint(Ink::Changed, "[0b]"), theme.dim(" changed")];
        for (origin, byte, meaning) in samples {
            let entry = row![
                "  ",
                theme.paint(look(origin).1, format!("{}{byte}", look(origin).0)),
                theme.dim(format!(" {meaning}"))
            ];
            if legend.width() + entry.width() <= scene.width {
                legend.extend(entry);
            }
        }
        content.lines.push(legend);
    }
    Ok(content)
}

impl Rows<'_> {
    /// The length of the whole rows from `offset` on that are poison after, alike before, and without the cursor.
    fn poison_from(&self, offset: usize) -> usize {
        let ([before, after], size) = (&self.sides, self.hex.row_size as usize);
        let cursor_row = (self.hex.cursor - self.base) as usize / size * size;
        let is_plain = |&start: &usize| {
            let row = start..(start + size).min(after.len());
            (start != cursor_row || start == offset && offset + size > after.len())
                && after[row.clone()].iter().all(|&cell| cell == Cell::POISON)
                && before[row].iter().all(|&cell| cell == before[offset])
        };
        let rows = (offset..after.len()).step_by(size).take_while(is_plain).count();
        (rows * size).min(after.len() - offset)
    }

    fn push(&self, offset: usize, content: &mut Content) {
        let (scene, theme, size) = (self.scene, self.scene.theme, self.hex.row_size as usize);
        let [before, after] = &self.sides;
        // A first fill of poison changes every byte, and brackets would only hide what it is.
        let is_changed = |at: usize| {
            before.get(at).zip(after.get(at)).is_some_and(|(old, new)| {
                old != new
                    && *new != Cell::POISON
                    && (old.value != new.value || old.origin == Origin::Unwritten || old.origin == Origin::Poison)
            })
        };
        let mut line = row![theme.address(format!("{:>ADDRESS_WIDTH$x} ", (self.base + offset as u32).0))];
        for (side, cells) in self.sides.iter().enumerate() {
            let is_bracketed = |at: usize| side == 1 && (offset..offset + size).contains(&at) && is_changed(at);
            for at in offset..=offset + size {
                let (address, cell) = (self.base + at as u32, cells.get(at).filter(|_| at < offset + size));
                let (mark, ink) = cell.map_or((' ', Ink::Text), |cell| look(cell.origin));
                line.push_span(match (is_bracketed(at.wrapping_sub(1)), is_bracketed(at)) {
                    (false, true) => theme.paint(Ink::Changed, '['),
                    (true, true) => theme.paint(Ink::Changed, mark),
                    (true, false) => theme.paint(Ink::Changed, ']'),
                    (false, false) => theme.paint(ink, mark),
                });
                let Some(cell) = cell else {
                    line.push_span(if at < offset + size { "  " } else { "" });
                    continue;
                };
                content.targets.push((
                    Rect::new(line.width() as u16 - 1, content.lines.len() as u16, 3, 1),
                    Target::Byte(address),
                ));
                let is_lit = scene.session.highlights().any(|place| matches!(place, Place::Bytes(span) if span.contains(self.hex.view.locate(scene.timeline(), address))));
                let mut span = theme.paint(
                    if is_lit {
                        Ink::Highlight
                    } else if is_bracketed(at) {
                        Ink::Changed
                    } else {
                        ink
                    },
                    match cell.origin {
                        Origin::Unwritten => "..".into(),
                        _ => format!("{:02x}", cell.value),
                    },
                );
                if self.hex.range().contains(address) && (scene.is_focused || !self.hex.is_following) {
                    span.style = theme.style(Ink::Selection).underlined();
                }
                line.push_span(span);
            }
            line.push_span(theme.paint(Ink::Border, if side == 0 { "│" } else { "" }));
        }
        content.lines.push(line);
    }
}

/// The whole buffer in one line, from a few bytes for each column.
fn map(scene: &Scene, extent: Region) -> Result<Line<'static>, TraceError> {
    const SAMPLES: u64 = 3;
    let (hex, timeline, count) = (&scene.session.hex, scene.timeline(), scene.session.cursor + 1);
    let ends = [format!("{:>ADDRESS_WIDTH$x} ", extent.base.0), format!(" {:x}", extent.end())];
    let columns = scene.width.saturating_sub(ends[0].len() + ends[1].len()).max(1) as u64;
    let column_of = |address: Addr| (u64::from(address - extent.base) * columns / u64::from(extent.size)) as usize;

    let written = hex.view.pages(timeline, 0..count);
    let points = (0..columns * SAMPLES).map(|point| {
        extent.base
            + (point * u64::from(extent.size)).div_ceil(columns * SAMPLES).min(u64::from(extent.size) - 1) as u32
    });
    let points: Vec<Addr> =
        points.filter(|point| written.binary_search_by_key(&(point.0 & !0xFFF), |page| page.base.0).is_ok()).collect();
    let mut origins = vec![Origin::Unwritten; columns as usize];
    for (point, cell) in
        points.iter().zip(timeline.sample(count, hex.view.locate(timeline, extent.base).bank, &points)?)
    {
        let origin = &mut origins[column_of(*point)];
        *origin = if matches!(origin, Origin::Unwritten | Origin::Poison | Origin::Zeroed)
            && cell.origin != Origin::Unwritten
        {
            cell.origin
        } else {
            *origin
        };
    }
    if extent.size < columns as u32 {
        (1..origins.len()).for_each(|column| {
            origins[column] = if origins[column] == Origin::Unwritten { origins[column - 1] } else { origins[column] }
        });
    }
    let block = |(column, origin): (usize, Origin)| match origin {
        _ if column == column_of(hex.cursor) => scene.theme.value('▲'),
        Origin::Unwritten => scene.theme.paint(Ink::Border, '·'),
        Origin::Poison => scene.theme.paint(Ink::Poison, '░'),
        Origin::Zeroed => scene.theme.paint(Ink::Zeroed, '─'),
        _ => scene.theme.address('▒'),
    };
    let [start, end] = ends.map(|end| scene.theme.dim(end));
    Ok([start].into_iter().chain(origins.into_iter().enumerate().map(block)).chain([end]).collect())
}
