//! A core's registers: a0 to a15 in a grid, then the special registers with their fields decoded.

use super::{Content, Scene, Target};
use crate::tui::theme::Ink;
use q7dbg::isa::Special;
use q7dbg::model::{Activity, CoreState, Place, Register};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

pub const COUNT: i32 = 16 + Special::ALL.len() as i32;
const CELL_WIDTH: usize = 15;
/// Those that boot is about come first.
const LEADING: [Special; 10] = {
    use Special::*;
    [Ps, Wb, Memctl, Isl, Mpuenb, Exccause, Sar, Lcount, Lbeg, Lend]
};

fn specials() -> impl Iterator<Item = Special> {
    LEADING.into_iter().chain(Special::ALL.iter().copied().filter(|special| !LEADING.contains(special)))
}

/// The register that has this number in the pane.
pub fn at(row: i32, core: &CoreState) -> Register {
    let special = usize::try_from(row - 16).ok().and_then(|position| specials().nth(position));
    special.map_or(core.window().register(row as u8), Register::Special)
}

pub fn row_of(register: Register, core: &CoreState) -> Option<i32> {
    (0..COUNT).find(|&row| at(row, core) == register)
}

fn cell(scene: &Scene, row: i32) -> [Span<'static>; 3] {
    let (theme, core, id) = (scene.theme, scene.core(), scene.session.core());
    let register = at(row, core);
    let mut is_written = false;
    if scene.moment.event.core() == Some(id) {
        scene.moment.event.register_writes(|written, _| is_written |= written == register);
    }
    let (value, width) = (core.get(register), if row < 16 { 3 } else { 11 });
    let ink = if scene.is_focused && row == scene.row {
        Ink::Selection
    } else if scene.session.highlights().any(|place| place == Place::Register(id, register)) {
        Ink::Highlight
    } else if is_written {
        Ink::Changed
    } else if value == 0 {
        Ink::Dim
    } else {
        Ink::Text
    };
    let name = format!("{:width$} ", register.name(core.window()));
    [theme.address(name), theme.paint(ink, format!("{value:08x}")), theme.value(if is_written { "*  " } else { "   " })]
}

pub fn content(scene: &Scene) -> Content {
    let (core, across) = (scene.core(), 1 << ((scene.width + 2) / CELL_WIDTH).clamp(1, 8).ilog2());
    let mut rows: Vec<Vec<i32>> = (0..16 / across).map(|line| (line * across..(line + 1) * across).collect()).collect();
    rows.extend((16..COUNT).map(|row| vec![row]));
    // A special register that the event writes moves up into sight.
    let written = scene
        .moment
        .register(scene.timeline())
        .and_then(|(_, register)| row_of(register, core))
        .filter(|&row| row >= 16);
    let written = written.or(matches!(core.activity, Activity::Faulted(_))
        .then(|| row_of(Register::Special(Special::Exccause), core))
        .flatten());
    if let Some(position) = rows
        .iter()
        .position(|line| Some(line[0]) == written)
        .filter(|&position| position >= scene.height && !scene.is_focused)
    {
        rows[(16 / across as usize).max(scene.height.saturating_sub(1))..=position].rotate_right(1);
    }
    let selected = rows.iter().position(|line| line.contains(&scene.row)).filter(|_| scene.is_focused).unwrap_or(0);

    let mut content = Content {
        title: format!("core {}", scene.session.core()),
        note: format!("next pc {}", core.pc),
        ..Content::default()
    };
    for numbers in rows.iter().skip((selected + 1).saturating_sub(scene.height)).take(scene.height) {
        let mut line = Line::default();
        for &row in numbers {
            let width = if row < 16 { CELL_WIDTH } else { scene.width };
            content
                .targets
                .push((Rect::new(line.width() as u16, content.lines.len() as u16, width as u16, 1), Target::Row(row)));
            line.extend(cell(scene, row));
        }
        match at(numbers[0], core) {
            Register::Special(special) => line.push_span(scene.theme.dim(special.decoded(core.special(special)))),
            _ if line.width() > scene.width => _ = line.spans.last_mut().map(|last| last.content.to_mut().truncate(1)),
            _ => {}
        }
        content.lines.push(line);
    }
    content
}
