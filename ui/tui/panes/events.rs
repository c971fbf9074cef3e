//! The event list, around the cursor.

use super::Pane;
use super::pane::Keypress;
use super::shorten::keeping_result;
use crate::tui::action::Action;
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::analysis::{self, BootStep};
use q7dbg::model::event::{Event, Kind, Phase};
use q7dbg::query::Direction;
use q7dbg::session::{Debugger, Motion, Outline, Row};
use q7dbg::text::counted;
use q7dbg::timeline::{EventRef, Gravity, Lookup};
use q7dbg::trace::TraceError;
use ratatui::text::Line;

use q7dbg::describe::Consequence;

/// How many chunks a filter may search for one row. Drawing must stay quick, so a filter that
/// passes few events may leave the list short.
const PATIENCE: usize = 3;
const DEEPEST_INDENT: u32 = 4;

pub struct Events {
    folds: bool,
}

impl Default for Events {
    fn default() -> Self {
        Self { folds: true }
    }
}

/// The rows on one side of the cursor.
struct Side {
    rows: Vec<Row>,
    is_cut_short: bool,
}

impl Side {
    fn of(outline: &Outline, current: &Row, direction: Direction, most: usize) -> Self {
        let mut rows = Vec::new();
        while rows.len() < most {
            match outline.neighbour(rows.last().unwrap_or(current), direction) {
                Ok(Lookup::Found(row)) => rows.push(row),
                Ok(Lookup::Nothing) => break,
                // Damage further on shows when the cursor gets there.
                Ok(Lookup::GaveUp) | Err(_) => {
                    return Self {
                        rows,
                        is_cut_short: true,
                    };
                }
            }
        }
        Self {
            rows,
            is_cut_short: false,
        }
    }
}

impl Pane for Events {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let filter = scene.debugger.filter.as_ref();
        let event = &scene.moment.event;
        let outline = Outline {
            timeline: scene.timeline(),
            filter,
            folds: self.folds,
            patience: PATIENCE,
        };
        let current = outline.row(event.index).unwrap_or_else(|_| Row {
            event: event.clone(),
            hidden: 0,
        });

        let room = scene.height.saturating_sub(1);
        let mut below = Side::of(&outline, &current, Direction::Forward, room - room / 2);
        let above = Side::of(
            &outline,
            &current,
            Direction::Backward,
            room - below.rows.len(),
        );
        if above.rows.len() + below.rows.len() < room {
            below = Side::of(
                &outline,
                &current,
                Direction::Forward,
                room - above.rows.len(),
            );
        }

        let is_booting = scene.timeline().phase_of(event.index) == Some(Phase::Boot);
        let steps = if is_booting {
            analysis::boot_steps(scene.timeline())
        } else {
            Default::default()
        };
        let step_of = |event: &EventRef| steps.holding(event.index, event);
        let mut content = Content {
            title: filter
                .map(|filter| format!("only {filter}"))
                .or(step_of(event).map(BootStep::sentence))
                .unwrap_or_default(),
            note: match event.core() {
                _ if above.is_cut_short || below.is_cut_short => "more lie further off".into(),
                Some(core) => format!("core {core}"),
                None => String::new(),
            },
            ..Content::default()
        };
        let rows: Vec<Row> = above
            .rows
            .into_iter()
            .rev()
            .chain([current])
            .chain(below.rows)
            .collect();
        let depth = |row: &Row| row.event.step().map(|_| row.event.depth());
        let shallowest = rows.iter().filter_map(depth).min().unwrap_or(0);
        let digits = rows
            .last()
            .map_or(1, |last| last.event.index.to_string().len())
            .max(3);
        let mut cores = rows.iter().filter_map(|row| row.event.core());
        let has_several_cores = cores
            .next()
            .is_some_and(|first| cores.any(|core| core != first));
        let mut last_core = None;
        for row in &rows {
            let is_change = row
                .event
                .core()
                .is_some_and(|core| last_core.replace(core) != Some(core));
            let core = match row.event.core() {
                Some(core) if has_several_cores && is_change => format!("c{core} "),
                _ => " ".repeat(3 * usize::from(has_several_cores)),
            };
            let indent = depth(row).map_or(0, |depth| (depth - shallowest).min(DEEPEST_INDENT));
            let line = line(
                scene,
                row,
                step_of(&row.event),
                digits,
                core + &" ".repeat(indent as usize),
            );
            content.push_target(ClickTarget::Event(row.event.index));
            content.lines.push(if row.event.index == event.index {
                scene.selected(line)
            } else {
                line
            });
        }
        Ok(content)
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        let count = rows.unsigned_abs();
        let direction = Direction::of(rows);
        Ok(Request::Move(Motion::Rows {
            count,
            direction,
            folds: self.folds,
        }))
    }

    fn perform(&mut self, input: Keypress, _: &Debugger) -> Result<Option<Request>> {
        Ok(Some(match input.action {
            Action::Fold => {
                self.folds = !self.folds;
                Request::say(if self.folds {
                    "Relocations, calls and loops are folded."
                } else {
                    "Every event has a row of its own."
                })
            }
            _ if input.is_confirm() => Request::Perform(Action::Step),
            _ => return Ok(None),
        }))
    }
}

fn line(
    scene: &Scene,
    row: &Row,
    boot_step: Option<&BootStep>,
    digits: usize,
    lead: String,
) -> Line<'static> {
    let marks = &scene.debugger.marks;
    let theme = scene.theme;
    let event = &row.event;
    let symbols = scene.timeline().symbols_at(event.index);
    let is_failure = Gravity::of(scene.timeline(), event.index, event) == Some(Gravity::Failure);
    let mark = match event.index {
        index if index == scene.debugger.cursor() => theme.value('▶'),
        _ if is_failure => theme.paint(Ink::Error, '✗'),
        index if marks.has_bookmark_at(index) => theme.paint(Ink::Warning, '◆'),
        _ if marks.breakpoint_at(scene.timeline(), event.index).is_some() => {
            theme.paint(Ink::Error, '●')
        }
        _ => " ".into(),
    };
    let sentence = || scene.timeline().parts(event.index, event);
    let fold = |what: &str, name: &str, noun| {
        let words = format!("{name}, {}", counted(row.hidden, noun));
        (format!("▸ {what}"), words.into())
    };
    let (kind, mut text) = match (&**event, boot_step) {
        (Event::Step(_), Some(step)) if row.hidden == 0 => (step.kind.to_string(), sentence()),
        (Event::WindowSelect(_), _) => ("window".into(), sentence()),
        _ if row.hidden == 0 => (event.kind().to_string(), sentence()),
        (Event::Reloc(_), _)
            if let Ok(Some(relocation)) = scene.timeline().relocation(event.index) =>
        {
            ("▸ reloc".into(), relocation.sentence(&symbols))
        }
        (Event::Step(step), _) if event.kind() == Kind::Call => {
            fold("call", &symbols.name(step.next), "event")
        }
        (Event::Step(_), Some(step)) => fold(&step.kind.to_string(), "a loop", "more event"),
        (Event::Step(step), _) => fold("loop", &symbols.name(step.next), "more event"),
        (Event::Vector(entry), _) => fold(
            "vector",
            entry.cause.name().trim_matches(['<', '>']),
            "event",
        ),
        _ => (event.kind().to_string(), sentence()),
    };
    let ink = match (&**event, event.kind()) {
        _ if is_failure => Ink::Error,
        _ if row.hidden > 0 => Ink::Focus,
        (Event::Finding(_), _) => Ink::Warning,
        (_, Kind::Poison) => Ink::Poison,
        (_, Kind::Splice | Kind::MpuWrite | Kind::SrWrite) => Ink::Relocated,
        (_, Kind::Exec | Kind::WindowSelect | Kind::Cache | Kind::Store) => Ink::Dim,
        _ => Ink::Address,
    };
    let mut line = row![
        mark,
        theme.dim(format!("{:>digits$} ", event.index)),
        theme.value(lead),
        theme.paint(
            ink,
            format!(
                "{kind:width$} ",
                width = if scene.width < 60 { 6 } else { 10 }
            )
        )
    ];
    let caveats = Vec::from_iter(
        text.consequences
            .extract_if(.., |own| matches!(own, Consequence::Caveat(..))),
    );
    let is_unconfirmed = |own: &Consequence| matches!(own, Consequence::Caveat(_, words) if words.contains("unconfirmed"));
    let grade = if caveats.iter().any(is_unconfirmed) {
        "? "
    } else {
        "≈ "
    };
    line.extend(caveats.first().map(|_| theme.paint(Ink::Warning, grade)));
    line.push_span(keeping_result(
        text,
        scene.width.saturating_sub(line.width()),
    ));
    line
}
