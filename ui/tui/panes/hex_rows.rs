//! The hex pane's drawing: the same bytes before and after, each marked with where it came from.

use super::hex::Hex;
use super::{Content, Scene, Target};
use crate::tui::theme::Ink;
use q7dbg::address::{Addr, Region};
use q7dbg::model::{Cell, Origin, Place};
use q7dbg::query::Space;
use q7dbg::text::grouped;
use q7dbg::trace::TraceError;

use ratatui::text::{Line, Span};

/// How far it reads ahead to count a run of poison.
const LOOKAHEAD: u32 = 0x1_0000;
const LARGEST_MAPPED: u32 = 1 << 26;
const ADDRESS_WIDTH: usize = 8;

/// Bytes in a row, a power of two, and rows of bytes.
pub fn shape(scene: &Scene) -> (u32, u32) {
    let per_side = (scene.width.saturating_sub(ADDRESS_WIDTH + 4) / 6).clamp(1, 32);
    (
        1 << per_side.ilog2(),
        scene
            .height
            .saturating_sub(chrome_rows(scene.height))
            .max(1) as u32,
    )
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

pub fn content(scene: &Scene, hex: &Hex) -> Result<Content, TraceError> {
    let timeline = scene.timeline();
    let theme = scene.theme;
    let cursor = scene.debugger.cursor();
    let at = hex.view.locate(timeline, hex.cursor);
    let mut content = Content {
        title: at.bank.to_string(),
        ..Content::default()
    };
    let Some(extent) = hex
        .view
        .extents(timeline, &scene.moment.after)
        .into_iter()
        .find(|extent| extent.contains(hex.cursor))
    else {
        content.lines = scene.prose(
            Ink::Dim,
            &format!("There is nothing at {at} at this event."),
        );
        return Ok(content);
    };
    let chrome = chrome_rows(scene.height);
    let size = hex.row_size as usize;
    let base = hex
        .top
        .max(Addr(extent.base.0 / hex.row_size * hex.row_size));
    let wanted = if hex.view.space == Space::Memory {
        (scene.height * size) as u32
    } else {
        LOOKAHEAD
    };
    let region = Region::new(
        base,
        extent
            .end()
            .saturating_sub(base.0.into())
            .min(wanted.into()) as u32,
    );
    let rows = Rows {
        scene,
        hex,
        base,
        sides: [
            hex.view.read(timeline, hex.before(cursor), region)?,
            hex.view.read(timeline, cursor + 1, region)?,
        ],
    };

    let under_cursor = rows.sides[1]
        .get((hex.cursor - base) as usize)
        .copied()
        .unwrap_or_default();
    let name = Some(hex.view.space)
        .filter(|space| !matches!(space, Space::Image | Space::Staged))
        .and_then(|_| scene.symbols().known_name(hex.cursor));
    let place = if hex.anchor.is_some() {
        hex.range().to_string()
    } else {
        hex.cursor.to_string()
    };
    content.title += &format!(
        " {place}{}",
        name.map_or(String::new(), |name| format!(" <{name}>"))
    );
    content.note = format!(
        "{}{}",
        under_cursor.origin,
        if hex.is_following {
            ""
        } else {
            ", not following"
        }
    );

    if chrome > 0 {
        let before = hex
            .pin
            .map_or("before".into(), |pin| format!("pinned at {pin}"));
        content.lines.push(row![theme.dim(format!(
            "{:ADDRESS_WIDTH$}  {before:width$.width$}  after",
            "",
            width = 3 * size
        ))]);
    }
    let has_map = chrome > 1 && extent.size <= LARGEST_MAPPED;
    let has_legend = chrome > 2;
    let last_line = scene.height - usize::from(has_map) - usize::from(has_legend);
    let mut offset = 0;
    while offset < rows.sides[1].len() && content.lines.len() < last_line {
        let poison = rows.poison_from(offset);
        if offset >= size && rows.poison_from(offset - size) > 0 && poison > size {
            let least = if offset + poison == rows.sides[1].len() && region.end() < extent.end() {
                "at least "
            } else {
                ""
            };
            content.lines.push(row![theme.paint(
                Ink::Poison,
                format!(
                    "{:ADDRESS_WIDTH$} ░ {least}{} more bytes of poison",
                    "",
                    grouped(poison as u64)
                )
            )]);
            offset += poison;
        } else {
            rows.push(offset, &mut content);
            offset += size;
        }
    }
    content.lines.resize(last_line, Line::default());
    if has_map {
        content.lines.push(map(scene, hex, extent)?);
    }
    content.lines.extend(has_legend.then(|| legend(scene)));
    Ok(content)
}

fn legend(scene: &Scene) -> Line<'static> {
    let samples = [
        (Origin::Poison, "a5", "poison"),
        (Origin::Copied, "36", "copied"),
        (Origin::Zeroed, "00", "zero-filled"),
        (Origin::Relocated, "0b", "relocated"),
        (Origin::Stored, "01", "stored"),
    ];
    let mut legend = row![
        scene.theme.paint(Ink::Changed, "[0b]"),
        scene.theme.dim(" changed")
    ];
    for (origin, byte, meaning) in samples {
        let (mark, ink) = look(origin);
        let entry = row![
            "  ",
            scene.theme.paint(ink, format!("{mark}{byte}")),
            scene.theme.dim(format!(" {meaning}"))
        ];
        if legend.width() + entry.width() <= scene.width {
            legend.extend(entry);
        }
    }
    legend
}

impl Rows<'_> {
    /// The length of the whole rows from `offset` on that are poison after, alike before, and
    /// without the cursor.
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

    /// A first fill of poison does not count: brackets around all of it would only hide what it is.
    fn is_changed(&self, offset: usize) -> bool {
        let [Some(old), Some(new)] = self.sides.each_ref().map(|cells| cells.get(offset)) else {
            return false;
        };
        let was_blank = matches!(old.origin, Origin::Unwritten | Origin::Poison);
        old != new && *new != Cell::POISON && (was_blank || old.value != new.value)
    }

    fn digits(&self, address: Addr, cell: Cell, is_bracketed: bool) -> Span<'static> {
        let scene = self.scene;
        let at = self.hex.view.locate(self.scene.timeline(), address);
        let text = if cell.origin == Origin::Unwritten {
            "..".into()
        } else {
            format!("{:02x}", cell.value)
        };
        if self.hex.range().contains(address) && (scene.is_focused || !self.hex.is_following) {
            Span::styled(text, scene.theme.style(Ink::Selection).underlined())
        } else if scene
            .highlights
            .iter()
            .copied()
            .any(|place| matches!(place, Place::Bytes(span) if span.contains(at)))
        {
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
        let mut line = row![theme.address(format!(
            "{:>ADDRESS_WIDTH$x} ",
            (self.base + start as u32).0
        ))];
        for (cells, is_after) in self.sides.iter().zip([false, true]) {
            let mut was_bracketed = false;
            for offset in start..end {
                let address = self.base + offset as u32;
                let is_bracketed = is_after && self.is_changed(offset);
                let (mark, ink) = cells
                    .get(offset)
                    .map_or((' ', Ink::Text), |cell| look(cell.origin));
                content.push_part(line.width(), 3, Target::Byte(address));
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
                line.push_span(cells.get(offset).map_or("  ".into(), |&cell| {
                    self.digits(address, cell, is_bracketed)
                }));
            }
            line.push_span(if was_bracketed {
                theme.paint(Ink::Changed, ']')
            } else {
                " ".into()
            });
            line.push_span(theme.paint(Ink::Border, if is_after { "" } else { "│" }));
        }
        content.lines.push(line);
    }
}

/// The whole buffer in one line, from a few bytes for each column.
fn map(scene: &Scene, hex: &Hex, extent: Region) -> Result<Line<'static>, TraceError> {
    const SAMPLES: u64 = 3;
    let timeline = scene.timeline();
    let next = scene.debugger.cursor() + 1;
    let ends = [
        format!("{:>ADDRESS_WIDTH$x} ", extent.base.0),
        format!(" {:x}", extent.end()),
    ];
    let columns = scene
        .width
        .saturating_sub(ends[0].len() + ends[1].len())
        .max(1) as u64;
    let column_of = |address: Addr| {
        (u64::from(address - extent.base) * columns / u64::from(extent.size)) as usize
    };

    let written = hex.view.pages(timeline, next.past());
    let points = (0..columns * SAMPLES).map(|point| {
        extent.base
            + (point * u64::from(extent.size))
                .div_ceil(columns * SAMPLES)
                .min(u64::from(extent.size) - 1) as u32
    });
    let points: Vec<Addr> = points
        .filter(|point| {
            written
                .binary_search_by_key(&(point.0 & !0xFFF), |page| page.base.0)
                .is_ok()
        })
        .collect();
    let mut origins = vec![Origin::Unwritten; columns as usize];
    for (point, cell) in points.iter().zip(timeline.sample(
        next,
        hex.view.locate(timeline, extent.base).bank,
        &points,
    )?) {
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
            origins[column] = if origins[column] == Origin::Unwritten {
                origins[column - 1]
            } else {
                origins[column]
            }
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
    Ok([start]
        .into_iter()
        .chain(origins.into_iter().enumerate().map(block))
        .chain([end])
        .collect())
}
