//! The hex pane's drawing: the same bytes before and after, each marked with where it came from.

use super::hex_view::Hex;
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::theme::Ink;
use q7dbg::address::{Addr, Region};
use q7dbg::expr::Space;
use q7dbg::model::{Cell, Origin, Place};
use q7dbg::text::grouped;
use q7dbg::trace::TraceError;
use ratatui::text::{Line, Span};

/// How many bytes the pane reads ahead to count a run of poison.
const LOOKAHEAD: u32 = 0x1_0000;
const LARGEST_MAPPED: u32 = 1 << 26;
const ADDRESS_WIDTH: usize = 8;
/// Stored bytes come in runs, which are bracketed as a whole so that they still read as hex.
const STORED: [char; 2] = ['(', ')'];

/// The number of bytes in a row, which is a power of two, and the number of such rows.
pub fn shape(scene: &Scene, hex: &Hex) -> (u32, u32) {
    let widest = |with_text| {
        [32, 16, 8, 4, 2]
            .into_iter()
            .find(|&bytes| row_width(bytes, hex.group, with_text) <= scene.width)
            .unwrap_or(1)
            .max(hex.group)
    };
    // Text is worth its columns in a program's memory. The loader's buffers show more
    // bytes instead.
    let has_text = hex.view.space == Space::Memory && widest(true) >= 8;
    (
        widest(has_text),
        scene
            .height
            .saturating_sub(chrome_rows(scene.height))
            .max(1) as u32,
    )
}

fn side_width(bytes: u32, group: u32) -> usize {
    (2 * bytes + bytes / group) as usize
}

fn row_width(bytes: u32, group: u32, with_text: bool) -> usize {
    ADDRESS_WIDTH + 4 + 2 * side_width(bytes, group) + if with_text { bytes as usize } else { 0 }
}

/// How many rows do not show bytes: the legend, then the headings, then the map, as room allows.
fn chrome_rows(height: usize) -> usize {
    [3, 5, 9].iter().filter(|&&needed| height >= needed).count()
}

/// The mark and ink for a byte's origin. The mark is there so that nothing rests on colour alone.
fn look(origin: Origin) -> (char, Ink) {
    match origin {
        Origin::Unwritten => (' ', Ink::Dim),
        Origin::Poison => ('░', Ink::Poison),
        Origin::Copied | Origin::Firmware | Origin::Header => (' ', Ink::Copied),
        Origin::Zeroed => ('·', Ink::Zeroed),
        Origin::Relocated => ('*', Ink::Relocated),
        Origin::Host | Origin::Stored => (STORED[0], Ink::Written),
    }
}

struct Rows<'a> {
    scene: &'a Scene<'a>,
    hex: &'a Hex,
    base: Addr,
    /// The bytes before and after, in that order.
    sides: [Vec<Cell>; 2],
    /// Whether more bytes follow those that were read.
    goes_on: bool,
}

pub fn content(scene: &Scene, hex: &Hex) -> Result<Content, TraceError> {
    let at = hex.view.locate(scene.timeline(), hex.cursor);
    let mut content = Content {
        title: at.bank.to_string(),
        ..Content::default()
    };
    let extents = hex.view.extents(scene.timeline(), &scene.moment.after);
    let Some(&extent) = extents.iter().find(|extent| extent.contains(hex.cursor)) else {
        content.lines = scene.prose(
            Ink::Dim,
            &format!("There is nothing at {at} at this event."),
        );
        return Ok(content);
    };
    let rows = Rows::read(scene, hex, extent)?;
    content.title += &format!(" {}", rows.selection_name());
    content.note = rows.note();

    let chrome = chrome_rows(scene.height);
    let mut footer = Vec::new();
    if chrome > 2 && extent.size <= LARGEST_MAPPED {
        footer.push(map(scene, hex, extent)?);
    }
    footer.extend((chrome > 0).then(|| legend(scene, hex)));

    content.lines.extend((chrome > 1).then(|| rows.headings()));
    rows.fill(&mut content, scene.height - footer.len());
    content.lines.extend(footer);
    Ok(content)
}

/// Each entry is its meaning, marked as the bytes are.
fn legend(scene: &Scene, hex: &Hex) -> Line<'static> {
    let changed = if hex.compared_image().is_some() {
        "[differs]"
    } else {
        "[changed]"
    };
    let mut entries = [
        (Ink::Changed, changed),
        (Ink::Written, "(stored)"),
        (Ink::Dim, "..unwritten"),
        (Ink::Zeroed, "·zeroed"),
        (Ink::Relocated, "*relocated"),
        (Ink::Poison, "░poison"),
        (Ink::Copied, "copied"),
    ];
    // What does not fit is left out, so the origins that are commonest in the loader's buffers go first there.
    if hex.view.space != Space::Memory {
        entries[1..].reverse();
    }
    let mut legend = row![];
    for (ink, words) in entries {
        if legend.width() + words.chars().count() <= scene.width {
            legend.extend([scene.theme.paint(ink, words), " ".into()]);
        }
    }
    legend
}

impl<'a> Rows<'a> {
    fn read(scene: &'a Scene, hex: &'a Hex, extent: Region) -> Result<Self, TraceError> {
        let first_row = Addr(extent.base.0 / hex.row_size * hex.row_size);
        let base = hex.top.max(first_row);
        let wanted = match hex.view.space {
            Space::Memory => scene.height as u32 * hex.row_size,
            _ => LOOKAHEAD,
        };
        let left = extent.end().saturating_sub(base.0.into());
        let region = Region::new(base, left.min(wanted.into()) as u32);
        let read = |next| hex.view.read(scene.timeline(), next, region);
        let cursor = scene.debugger.cursor();
        let of_theirs = |image: &[u8]| {
            let cell = |offset| {
                image
                    .get(offset as usize)
                    .map_or(Cell::default(), |&value| Cell {
                        value,
                        origin: Origin::Copied,
                    })
            };
            (base.0..base.0 + region.size).map(cell).collect()
        };
        let before = hex
            .compared_image()
            .map_or_else(|| read(hex.before(cursor)), |image| Ok(of_theirs(image)))?;
        let sides = [before, read(cursor + 1)?];
        Ok(Self {
            scene,
            hex,
            base,
            sides,
            goes_on: region.end() < extent.end(),
        })
    }

    fn selection_name(&self) -> String {
        let hex = self.hex;
        let place = if hex.anchor.is_some() {
            hex.range().to_string()
        } else {
            hex.cursor.to_string()
        };
        let has_device_addresses = !matches!(hex.view.space, Space::Image | Space::Staged);
        match self.scene.symbols().known_name(hex.cursor) {
            Some(name) if has_device_addresses => format!("{place} <{name}>"),
            _ => place,
        }
    }

    fn note(&self) -> String {
        let under_cursor = self.sides[1].get((self.hex.cursor - self.base) as usize);
        let origin = under_cursor.copied().unwrap_or_default().origin;
        if self.hex.is_following {
            origin.to_string()
        } else {
            format!("{origin}, not following")
        }
    }

    fn headings(&self) -> Line<'static> {
        let before = self
            .hex
            .pin
            .map_or("before".into(), |pin| format!("pinned at {pin}"));
        let (before, after) = self
            .hex
            .compared_image()
            .map_or((&*before, "after"), |_| ("theirs", "the model's"));
        let width = side_width(self.hex.row_size, self.hex.group);
        let text = format!("{:ADDRESS_WIDTH$}  {before:width$.width$}  {after}", "");
        row![self.scene.theme.dim(text)]
    }

    /// Adds rows until `content` has `height` lines. A run of poison takes only two.
    fn fill(&self, content: &mut Content, height: usize) {
        let size = self.hex.row_size as usize;
        let end = self.sides[1].len();
        let mut offset = 0;
        while offset < end && content.lines.len() < height {
            let poison = self.poison_from(offset);
            let follows_poison = offset >= size && self.poison_from(offset - size) > 0;
            if follows_poison && poison > size {
                let least = if offset + poison == end && self.goes_on {
                    "at least "
                } else {
                    ""
                };
                let count = grouped(poison as u64);
                let text = format!(
                    "{:ADDRESS_WIDTH$} ░ {least}{count} more bytes of poison",
                    ""
                );
                content
                    .lines
                    .push(row![self.scene.theme.paint(Ink::Poison, text)]);
                offset += poison;
            } else {
                self.push(offset, content);
                offset += size;
            }
        }
        content.lines.resize(height, Line::default());
    }
    /// The length in bytes of the whole rows from `offset` on that are all poison after, were all
    /// alike before, and do not hold the cursor.
    fn poison_from(&self, offset: usize) -> usize {
        let [before, after] = &self.sides;
        let size = self.hex.row_size as usize;
        let is_plain = |&start: &usize| {
            let row = start..(start + size).min(after.len());
            !row.contains(&((self.hex.cursor - self.base) as usize))
                && after[row.clone()].iter().all(|&cell| cell == Cell::POISON)
                && before[row].iter().all(|&cell| cell == before[offset])
        };
        let rows = (offset..after.len())
            .step_by(size)
            .take_while(is_plain)
            .count();
        (rows * size).min(after.len() - offset)
    }

    /// Whether a byte is marked as changed. A fill of poison does not count, because brackets
    /// around all of it would only hide what it is.
    fn is_changed(&self, offset: usize) -> bool {
        let [Some(old), Some(new)] = self.sides.each_ref().map(|cells| cells.get(offset)) else {
            return false;
        };
        let was_blank = matches!(old.origin, Origin::Unwritten | Origin::Poison);
        old != new
            && (*new != Cell::POISON || self.hex.compared_image().is_some())
            && (was_blank || old.value != new.value)
    }

    fn digits(&self, address: Addr, cell: Cell, is_bracketed: bool) -> Span<'static> {
        let scene = self.scene;
        let at = self.hex.view.locate(self.scene.timeline(), address);
        let text = if cell.origin == Origin::Unwritten {
            "..".into()
        } else {
            format!("{:02x}", cell.value)
        };
        let is_highlighted = scene
            .highlights
            .iter()
            .any(|place| matches!(place, Place::Bytes(span) if span.contains(at)));
        if self.hex.range().contains(address)
            && (scene.is_focused && !is_highlighted || !self.hex.is_following)
        {
            Span::styled(text, scene.theme.style(Ink::Selection).underlined())
        } else if is_highlighted {
            scene.theme.paint(Ink::Highlight, text)
        } else {
            scene.theme.paint(
                if is_bracketed {
                    Ink::Changed
                } else {
                    look(cell.origin).1
                },
                text,
            )
        }
    }

    fn push(&self, start: usize, content: &mut Content) {
        let theme = self.scene.theme;
        let end = start + self.hex.row_size as usize;
        let group = self.hex.group as usize;
        let mut line = row![theme.address(format!(
            "{:>ADDRESS_WIDTH$x} ",
            (self.base + start as u32).0
        ))];
        for (cells, is_after) in self.sides.iter().zip([false, true]) {
            let (mut was_bracketed, mut is_open) = (false, false);
            for first in (start..end).step_by(group) {
                let address = self.base + first as u32;
                let offsets = first..first + group;
                let is_bracketed =
                    is_after && offsets.clone().any(|offset| self.is_changed(offset));
                let (mark, ink) = cells
                    .get(first)
                    .map_or((' ', Ink::Text), |cell| look(cell.origin));
                let is_stored = mark == STORED[0] && !is_bracketed && !was_bracketed;
                let (mark, ink) = match (std::mem::replace(&mut is_open, is_stored), mark) {
                    (true, ' ') => (STORED[1], Ink::Written),
                    (was_open, _) if mark == STORED[0] && (was_open || !is_stored) => (' ', ink),
                    _ => (mark, ink),
                };
                content.push_part(line.width(), 1 + 2 * group, ClickTarget::Byte(address));
                line.push_span(
                    match (
                        std::mem::replace(&mut was_bracketed, is_bracketed),
                        is_bracketed,
                    ) {
                        (false, true) => theme.paint(Ink::Changed, '['),
                        (true, true) => theme.paint(Ink::Changed, mark),
                        (true, false) => theme.paint(Ink::Changed, ']'),
                        (false, false) => theme.paint(ink, mark),
                    },
                );
                // A group reads as a little-endian number.
                line.extend(offsets.rev().map(|offset| {
                    cells.get(offset).map_or("  ".into(), |&cell| {
                        self.digits(self.base + offset as u32, cell, is_bracketed)
                    })
                }));
            }
            line.push_span(if was_bracketed {
                theme.paint(Ink::Changed, ']')
            } else {
                theme.paint(Ink::Written, if is_open { STORED[1] } else { ' ' })
            });
            line.push_span(theme.paint(Ink::Border, if is_after { "" } else { "│" }));
        }
        if row_width(self.hex.row_size, self.hex.group, true) <= self.scene.width {
            let letter = |cell: &Cell| {
                if cell.value.is_ascii_graphic() || cell.value == b' ' {
                    char::from(cell.value)
                } else {
                    '.'
                }
            };
            line.push_span(theme.dim(String::from_iter(
                self.sides[1].iter().take(end).skip(start).map(letter),
            )));
        }
        content.lines.push(line);
    }
}

/// The origin that stands for each of `columns` parts of `extent`, from a few bytes of each.
fn sampled_origins(
    scene: &Scene,
    hex: &Hex,
    extent: Region,
    columns: u64,
) -> Result<Vec<Origin>, TraceError> {
    const SAMPLES: u64 = 3;
    let timeline = scene.timeline();
    let next = scene.debugger.cursor() + 1;
    let size = u64::from(extent.size);
    let written = hex.view.pages(timeline, next.past());
    let point = |number: u64| {
        extent.base + (number * size).div_ceil(columns * SAMPLES).min(size - 1) as u32
    };
    let is_written = |point: &Addr| {
        written
            .binary_search_by_key(&(point.0 & !0xFFF), |page| page.base.0)
            .is_ok()
    };
    let points: Vec<Addr> = (0..columns * SAMPLES)
        .map(point)
        .filter(is_written)
        .collect();
    let bank = hex.view.locate(timeline, extent.base).bank;

    let mut origins = vec![Origin::Unwritten; columns as usize];
    for (&point, cell) in points.iter().zip(timeline.sample(next, bank, &points)?) {
        let origin = &mut origins[column_of(point, extent, columns)];
        let is_dull = matches!(origin, Origin::Unwritten | Origin::Poison | Origin::Zeroed);
        if is_dull && cell.origin != Origin::Unwritten {
            *origin = cell.origin;
        }
    }
    // If there are fewer bytes than columns, each byte takes several columns.
    for column in (1..origins.len()).filter(|_| size < columns) {
        if origins[column] == Origin::Unwritten {
            origins[column] = origins[column - 1];
        }
    }
    Ok(origins)
}

fn column_of(address: Addr, extent: Region, columns: u64) -> usize {
    (u64::from(address - extent.base) * columns / u64::from(extent.size)) as usize
}

/// Draws a map of the whole buffer in one line.
fn map(scene: &Scene, hex: &Hex, extent: Region) -> Result<Line<'static>, TraceError> {
    let theme = scene.theme;
    let start = format!("{:>ADDRESS_WIDTH$x} ", extent.base.0);
    let end = format!(" {:x}", extent.end());
    let columns = scene.width.saturating_sub(start.len() + end.len()).max(1) as u64;
    let block = |(column, origin): (usize, Origin)| match origin {
        _ if column == column_of(hex.cursor, extent, columns) => theme.value('▲'),
        Origin::Unwritten => theme.paint(Ink::Border, '·'),
        Origin::Poison => theme.paint(Ink::Poison, '░'),
        Origin::Zeroed => theme.paint(Ink::Zeroed, '─'),
        _ => theme.address('▒'),
    };
    let mut line = row![theme.dim(start)];
    line.extend(
        sampled_origins(scene, hex, extent, columns)?
            .into_iter()
            .enumerate()
            .map(block),
    );
    line.push_span(theme.dim(end));
    Ok(line)
}
