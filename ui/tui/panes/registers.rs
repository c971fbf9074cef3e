//! A core's registers: a0 to a15 in a grid, then the special registers with their fields decoded.

use super::Pane;
use super::pane::Keypress;
use super::rows::RowCursor;
use crate::tui::action::{Action, Hint};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::isa::Special;
use q7dbg::model::{Activity, CoreState, Place, Register};
use q7dbg::query::Direction;
use q7dbg::session::Debugger;
use q7dbg::timeline::Probe;
use q7dbg::trace::TraceError;
use ratatui::text::{Line, Span};
use std::ops::Range;

const ADDRESS_REGISTERS: usize = 16;

const CELL_WIDTH: usize = 15;

/// The special registers that are listed first, because they matter most during boot.
const LEADING: [Special; 10] = {
    use Special::*;
    [
        Ps, Wb, Memctl, Isl, Mpuenb, Exccause, Sar, Lcount, Lbeg, Lend,
    ]
};

pub const HINTS: &[Hint] = &[
    (&[Action::Up, Action::Down], "select"),
    (&[Action::Why], "why"),
    (&[Action::PreviousWrite, Action::NextWrite], "writes"),
    (&[Action::Explain], "explain"),
    (&[Action::Break], "watch"),
    (&[Action::NextPane], "pane"),
    (&[Action::StepBack, Action::Step], "step"),
];

fn specials() -> impl Iterator<Item = Special> {
    let others = Special::ALL
        .iter()
        .copied()
        .filter(|special| !LEADING.contains(special));
    LEADING.into_iter().chain(others)
}

/// The pane's registers in order: a0 to a15, the words of each vector that is not 0, and the rest.
fn all(core: &CoreState) -> impl Iterator<Item = Register> {
    let vectors = core
        .wide_in_use()
        .filter(|&register| core.wide(register).iter().any(|&byte| byte != 0));
    let words = vectors.flat_map(|register| Register::from(register).words());
    (0..ADDRESS_REGISTERS as u8)
        .map(|number| core.window().register(number))
        .chain(words)
        .chain(specials().map(Register::Special))
}

fn at(number: usize, core: &CoreState) -> Register {
    all(core).nth(number).unwrap_or(core.window().register(0))
}

fn number_of(register: Register, core: &CoreState) -> Option<usize> {
    all(core).position(|part| register.includes(part))
}

#[derive(Default)]
pub struct RegistersPane {
    cursor: RowCursor,
}

impl RegistersPane {
    pub fn select(&mut self, register: Register, core: &CoreState) {
        self.cursor.row = number_of(register, core).unwrap_or(self.cursor.row);
    }

    fn cell(&self, scene: &Scene, number: usize) -> [Span<'static>; 3] {
        let theme = scene.theme;
        let core = scene.core();
        let id = scene.debugger.core();
        let register = at(number, core);
        let place = Place::Register(id, register);
        let is_written = place.matches(
            scene.timeline(),
            scene.moment.event.index,
            &scene.moment.event,
        );
        let value = core.get(register);
        let ink = match value {
            _ if scene.is_focused && number == self.cursor.row => Ink::Selection,
            _ if scene.highlights.contains(&place) => Ink::Highlight,
            _ if is_written => Ink::Changed,
            0 => Ink::Dim,
            _ => Ink::Text,
        };
        let width = match register {
            Register::Wide(lanes) => {
                let starts_line = usize::from(lanes.word.unwrap_or(0)) % words_across(scene) == 0;
                let name = if starts_line {
                    format!("{:6}", register.name(core.window()))
                } else {
                    String::new()
                };
                return [
                    theme.address(name),
                    theme.paint(ink, format!("{value:08x}")),
                    theme.value(if is_written { "*" } else { " " }),
                ];
            }
            Register::Address(_) => 3,
            _ => 11,
        };
        [
            theme.address(format!("{:width$} ", register.name(core.window()))),
            theme.paint(ink, format!("{value:08x}")),
            theme.value(if is_written { "*  " } else { "   " }),
        ]
    }
}

fn words_across(scene: &Scene) -> usize {
    1 << (scene.width.saturating_sub(6) / 9).clamp(1, 16).ilog2()
}

/// The special or vector register that the event is about.
fn special_of_interest(scene: &Scene) -> Option<Register> {
    match scene.moment.register(scene.timeline()) {
        Some((_, register @ (Register::Special(_) | Register::Wide(_)))) => Some(register),
        _ => matches!(scene.core().activity, Activity::Faulted(_))
            .then_some(Register::Special(Special::Exccause)),
    }
}

/// The numbers of the registers on each line.
fn arrange(scene: &Scene) -> Vec<Range<usize>> {
    let across = 1 << ((scene.width + 2) / CELL_WIDTH).clamp(1, 8).ilog2();
    let grid = (0..ADDRESS_REGISTERS)
        .step_by(across)
        .map(|first| first..first + across);
    let count = all(scene.core()).count();
    let first_special = count - Special::ALL.len();
    let words = words_across(scene);
    let vectors = (ADDRESS_REGISTERS..first_special)
        .step_by(words)
        .map(|first| first..first + words);
    let mut lines: Vec<_> = grid
        .chain(vectors)
        .chain((first_special..count).map(|number| number..number + 1))
        .collect();
    // A register that the event writes moves up into sight.
    let wanted = special_of_interest(scene).and_then(|register| number_of(register, scene.core()));
    if let Some(position) = lines.iter().position(|line| Some(line.start) == wanted)
        && !scene.is_focused
    {
        let height = if wanted < Some(first_special) {
            16 / words
        } else {
            1
        };
        let top = (ADDRESS_REGISTERS / across)
            .max(scene.height.saturating_sub(height))
            .min(position);
        lines[top..position + height].rotate_right(height);
    }
    lines
}

impl Pane for RegistersPane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let core = scene.core();
        let lines = arrange(scene);
        let selected = lines
            .iter()
            .position(|line| scene.is_focused && line.contains(&self.cursor.row));
        let first = (selected.unwrap_or(0) + 1).saturating_sub(scene.height);
        let mut content = Content {
            title: format!("core {}", scene.debugger.core()),
            note: format!("next pc {}", core.pc),
            ..Content::default()
        };
        for numbers in lines.into_iter().skip(first).take(scene.height) {
            let mut line = Line::default();
            for number in numbers.clone() {
                let cell = self.cell(scene, number);
                let width = if numbers.len() > 1 {
                    cell.iter().map(Span::width).sum()
                } else {
                    scene.width
                };
                content.push_part(line.width(), width, ClickTarget::Row(number));
                line.extend(cell);
            }
            if let Register::Special(special) = at(numbers.start, core) {
                line.push_span(scene.theme.dim(special.decoded(core.special(special))));
            } else if line.width() > scene.width
                && let Some(gap) = line.spans.last_mut()
            {
                gap.content.to_mut().truncate(1);
            }
            content.lines.push(line);
        }
        Ok(content)
    }

    fn scroll(&mut self, rows: i32, debugger: &Debugger) -> Result<Request> {
        self.cursor
            .move_within(rows, all(debugger.core_state()?).count());
        Ok(Request::Nothing)
    }

    fn perform(&mut self, input: Keypress, _: &Debugger) -> Result<Option<Request>> {
        Ok(input
            .is_confirm()
            .then_some(Request::GoToWrite(Direction::Backward)))
    }

    fn click(&mut self, target: ClickTarget) {
        self.cursor.click(target);
    }

    fn selection(&self, debugger: &Debugger) -> Option<Place> {
        let register = at(self.cursor.row, debugger.core_state().ok()?);
        Some(Place::Register(debugger.core(), register))
    }

    fn breakpoint(&self, debugger: &Debugger) -> Option<String> {
        let core = debugger.core_state().ok()?;
        let name = at(self.cursor.row, core).name(core.window());
        Some(format!(
            "reg:{} core:{}",
            name.to_lowercase(),
            debugger.core()
        ))
    }

    fn explanation(&self, debugger: &Debugger) -> Option<List> {
        let core = debugger.core_state().ok()?;
        Some(match at(self.cursor.row, core) {
            Register::Special(special) => lists::terms(
                lists::special_register(special, Some(core.special(special))),
                &[special.name()],
            ),
            Register::Wide(_) => lists::terms(Vec::new(), &["vector registers"]),
            _ => lists::terms(Vec::new(), &["address registers", "register windows"]),
        })
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(HINTS)
    }
}
