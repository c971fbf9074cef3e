//! A core's registers: a0 to a15 in a grid, the wide registers by lanes, and then the special registers
//! with their fields decoded.

use super::Pane;
use super::pane::Keypress;
use super::rows::RowCursor;
use crate::tui::action::{Action, Hint};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::isa::{Lane, LaneType, RegisterFile, Special, WideRegister};
use q7dbg::model::{Activity, CoreState, Place, Register};
use q7dbg::query::Direction;
use q7dbg::session::Debugger;
use q7dbg::timeline::Probe;
use q7dbg::trace::TraceError;
use ratatui::text::{Line, Span};
use std::ops::Range;

const ADDRESS_REGISTERS: usize = 16;
const CELL_WIDTH: usize = 15;
/// The width of a name such as `v31.f16[16]`.
const LANE_NAME_WIDTH: usize = 11;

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
    (&[Action::Tile], "lane type"),
];

fn specials() -> impl Iterator<Item = Special> {
    let others = Special::ALL
        .iter()
        .copied()
        .filter(|special| !LEADING.contains(special));
    LEADING.into_iter().chain(others)
}

#[derive(Default)]
pub struct RegistersPane {
    cursor: RowCursor,
    /// The type that the user has chosen for the lanes of every register that can have it.
    lanes: Option<LaneType>,
    /// The lane that is selected. It stays so as other registers come and go.
    lane: Option<Lane>,
}

impl RegistersPane {
    fn type_of(&self, register: WideRegister, core: &CoreState) -> LaneType {
        let chosen = self
            .lanes
            .filter(|chosen| LaneType::of_file(register.file()).contains(chosen));
        chosen.unwrap_or(core.wide.lane_type(register))
    }

    /// The pane's registers in order: a0 to a15, the lanes of each wide register in use, and the rest.
    fn all(&self, core: &CoreState) -> Vec<Register> {
        let is_shown = |&own: &WideRegister| {
            core.wide.lane_type(own) != LaneType::U32
                || core.wide.not_zero().any(|other| other == own)
        };
        let lanes = core
            .wide
            .in_use()
            .filter(is_shown)
            .flat_map(|register| register.lanes(self.type_of(register, core)));
        let address = (0..ADDRESS_REGISTERS as u8).map(|number| core.window().register(number));
        address
            .chain(lanes.map(Register::Lane))
            .chain(specials().map(Register::Special))
            .collect()
    }

    /// The position of the selected register among `all`.
    fn position(&self, all: &[Register]) -> usize {
        let of_lane = |lane| {
            all.iter()
                .position(|own| own.overlaps(Register::Lane(lane)))
        };
        self.lane
            .and_then(of_lane)
            .unwrap_or(self.cursor.row)
            .min(all.len() - 1)
    }

    fn selected(&self, core: &CoreState) -> Register {
        let all = self.all(core);
        all[self.position(&all)]
    }

    pub fn select(&mut self, register: Register, core: &CoreState) {
        self.select_among(&self.all(core), register);
    }

    fn select_among(&mut self, all: &[Register], register: Register) {
        if let Some(position) = all.iter().position(|own| own.overlaps(register)) {
            self.cursor.row = position;
            self.lane = if let Register::Lane(lane) = all[position] {
                Some(lane)
            } else {
                None
            };
        }
    }

    /// Shows the lanes as the next type that the selected register can have, and at last as their own again.
    fn next_type(&mut self, core: &CoreState) {
        let types = LaneType::of_file(
            self.selected(core)
                .wide_bits()
                .map_or(RegisterFile::VECTOR, |own| own.0.file()),
        );
        let position = self
            .lanes
            .and_then(|chosen| types.iter().position(|&own| own == chosen));
        self.lanes = types
            .get(position.map_or(0, |position| position + 1))
            .copied();
    }
}

fn cell(
    scene: &Scene,
    register: Register,
    is_selected: bool,
    starts_line: bool,
) -> [Span<'static>; 3] {
    let (theme, core, id) = (scene.theme, scene.core(), scene.debugger.core());
    let is_highlighted = |place: &Place| matches!(*place, Place::Register(core, own) if core == id && own.overlaps(register));
    let read = |lane: Lane, core: &CoreState| lane.read(core.wide.bytes(lane.register));
    let is_marked = match register {
        Register::Lane(lane) => read(lane, core) != read(lane, scene.moment.before.core(id)),
        _ => Place::Register(id, register).matches(
            scene.timeline(),
            scene.moment.event.index,
            &scene.moment.event,
        ),
    };
    let value = core.get(register);
    let ink = match value {
        _ if is_selected => Ink::Selection,
        _ if scene.highlights.iter().any(is_highlighted) => Ink::Highlight,
        _ if is_marked => Ink::Changed,
        0 => Ink::Dim,
        _ => Ink::Text,
    };
    let (name, mark) = (
        register.name(core.window()),
        if is_marked { "*" } else { " " },
    );
    let width = match register {
        Register::Lane(lane) => {
            let name = if starts_line {
                format!("{name:LANE_NAME_WIDTH$}")
            } else {
                String::new()
            };
            let text = format!(
                "{:>1$}",
                lane.text(core.wide.bytes(lane.register)),
                lane.of_type.widest()
            );
            // Marks alone would run changed lanes together.
            let (count, room) = lanes_across(scene, lane);
            let gap = if count * (lane.of_type.widest() + 2) <= room {
                " "
            } else {
                ""
            };
            return [
                theme.address(name),
                theme.paint(ink, text),
                theme.value(format!("{mark}{gap}")),
            ];
        }
        Register::Address(_) => 3,
        _ => 11,
    };
    [
        theme.address(format!("{name:width$} ")),
        theme.paint(ink, format!("{value:08x}")),
        theme.value(format!("{mark}  ")),
    ]
}

/// The special or wide register that the event is about.
fn of_interest(scene: &Scene) -> Option<Register> {
    match scene.moment.register(scene.timeline()) {
        Some((_, register @ (Register::Special(_) | Register::Wide(_)))) => Some(register),
        _ => matches!(scene.core().activity, Activity::Faulted(_))
            .then_some(Register::Special(Special::Exccause)),
    }
}

/// How many lanes like `lane` a line shows, and how many columns it has for them.
fn lanes_across(
    scene: &Scene,
    Lane {
        register, of_type, ..
    }: Lane,
) -> (usize, usize) {
    let room = scene.width.saturating_sub(LANE_NAME_WIDTH);
    let fitting = room / (of_type.widest() + 1);
    (
        1 << fitting.clamp(1, register.lane_count(of_type)).ilog2(),
        room,
    )
}

/// The positions among `all` of the registers on each line.
fn arrange(scene: &Scene, all: &[Register]) -> Vec<Range<usize>> {
    let grid = 1 << ((scene.width + 2) / CELL_WIDTH).clamp(1, 8).ilog2();
    let across = |register| match register {
        Register::Address(_) => grid,
        Register::Lane(lane) => lanes_across(scene, lane).0,
        _ => 1,
    };
    let line_from = |first: usize| Some(first..first + across(*all.get(first)?));
    let mut lines = Vec::from_iter(std::iter::successors(line_from(0), |line| {
        line_from(line.end)
    }));

    // A register that the event writes moves up into sight.
    let wanted = of_interest(scene).filter(|_| !scene.is_focused);
    let is_wanted =
        |line: &Range<usize>| wanted.is_some_and(|wanted| wanted.overlaps(all[line.start]));
    if let Some(position) = lines.iter().position(is_wanted) {
        let height = lines.iter().filter(|line| is_wanted(line)).count();
        let below_grid = (ADDRESS_REGISTERS / grid).min(scene.height.saturating_sub(height.min(2)));
        let top = below_grid
            .max(scene.height.saturating_sub(height))
            .min(position);
        lines[top..position + height].rotate_right(height);
    }
    lines
}

impl Pane for RegistersPane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let core = scene.core();
        let all = self.all(core);
        // The focus then finds the vector that was in sight.
        if let Some(wide) =
            of_interest(scene).filter(|own| own.wide_bits().is_some() && !scene.is_focused)
        {
            self.select_among(&all, wide);
        }
        let (lines, selected) = (
            arrange(scene, &all),
            Some(self.position(&all)).filter(|_| scene.is_focused),
        );
        let line = lines
            .iter()
            .position(|line| selected.is_some_and(|selected| line.contains(&selected)));
        // The further lanes of a selected vector show too, as far as they fit.
        let line = line.unwrap_or(0);
        let wide_of =
            |line: &Range<usize>| all[line.start].wide_bits().map(|(register, _)| register);
        let is_same = |later: &&Range<usize>| {
            wide_of(later).is_some() && wide_of(later) == wide_of(&lines[line])
        };
        let end = line + lines[line..].iter().take_while(is_same).count().max(1);
        let first = end.saturating_sub(scene.height).min(line);
        let mut content = Content {
            title: format!("core {}", scene.debugger.core()),
            note: format!("next pc {}", core.pc),
            ..Content::default()
        };
        for numbers in lines.into_iter().skip(first).take(scene.height) {
            let mut line = Line::default();
            for number in numbers.clone() {
                let cell = cell(
                    scene,
                    all[number],
                    selected == Some(number),
                    number == numbers.start,
                );
                let width = if numbers.len() > 1 {
                    cell.iter().map(Span::width).sum()
                } else {
                    scene.width
                };
                content.push_part(line.width(), width, ClickTarget::Row(number));
                line.extend(cell);
            }
            if let Register::Special(special) = all[numbers.start] {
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
        let core = debugger.core_state()?;
        let all = self.all(core);
        self.cursor.row = self.position(&all);
        self.cursor.move_within(rows, all.len());
        self.select_among(&all, all[self.cursor.row]);
        Ok(Request::Nothing)
    }

    fn perform(&mut self, input: Keypress, debugger: &Debugger) -> Result<Option<Request>> {
        if input.is_focused && input.action == Action::Tile {
            self.next_type(debugger.core_state()?);
            return Ok(Some(Request::Nothing));
        }
        Ok(input
            .is_confirm()
            .then_some(Request::GoToWrite(Direction::Backward)))
    }

    fn click(&mut self, target: ClickTarget) {
        self.lane = None;
        self.cursor.click(target);
    }

    fn selection(&self, debugger: &Debugger) -> Option<Place> {
        Some(Place::Register(
            debugger.core(),
            self.selected(debugger.core_state().ok()?),
        ))
    }

    fn breakpoint(&self, debugger: &Debugger) -> Option<String> {
        debugger.writes_of(self.selection(debugger)?)
    }

    fn explanation(&self, debugger: &Debugger) -> Option<List> {
        let core = debugger.core_state().ok()?;
        Some(match self.selected(core) {
            Register::Special(special) => lists::terms(
                lists::special_register(special, Some(core.special(special))),
                &[special.name()],
            ),
            Register::Lane(_) => lists::terms(Vec::new(), &["vector registers"]),
            _ => lists::terms(Vec::new(), &["address registers", "register windows"]),
        })
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(HINTS)
    }
}
