//! The source around the selected frame's line.

use super::Pane;
use super::pane::Keypress;
use crate::tui::action::{Action, Hint};
use crate::tui::code::highlight;
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::program::dwarf::SourceLine;
use q7dbg::query::Direction;
use q7dbg::search::Query;
use q7dbg::session::{Debugger, Motion};
use q7dbg::trace::TraceError;

const HINTS: &[Hint] = &[
    (&[Action::LineOverBack, Action::LineOver], "line"),
    (&[Action::Line], "into"),
    (&[Action::Out], "out"),
    (&[Action::Up, Action::Down], "select"),
    (&[Action::Confirm], "run to"),
    (&[Action::Break], "break"),
    (&[Action::Print], "print"),
    (&[Action::NextPane], "pane"),
];

#[derive(Default)]
pub struct SourcePane {
    /// The line that the user has moved to.
    selected: Option<u32>,
}

/// The selected frame's source line or, if it has none, the line of the nearest caller with one.
pub fn current_line(debugger: &Debugger) -> Option<SourceLine> {
    let symbols = &debugger
        .moment()
        .ok()
        .filter(|moment| moment.symbols.program().has_dwarf())?
        .symbols;
    debugger.frame_with_source().ok()?.line(symbols)
}

impl SourcePane {
    fn place(&self, debugger: &Debugger) -> Option<String> {
        let line = current_line(debugger)?;
        Some(format!(
            "pc:{}:{}",
            line.file_name(),
            self.selected.unwrap_or(line.number)
        ))
    }
}

impl Pane for SourcePane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let theme = scene.theme;
        let Some(line) = current_line(scene.debugger) else {
            let damage = scene
                .symbols()
                .program()
                .dwarf_gaps()
                .next()
                .map(|sentence| format!("No source: {sentence}."));
            return Ok(Content {
                lines: scene.prose(
                    Ink::Dim,
                    &damage.unwrap_or("This code has no source lines.".into()),
                ),
                ..Content::default()
            });
        };
        let mut content = Content {
            title: line.to_string(),
            ..Content::default()
        };
        let Some(text) = scene.debugger.source_of(&line) else {
            content.lines = scene.prose(
                Ink::Dim,
                &format!(
                    "Line {} of {}. {}; --source-dir DIR says where to look.",
                    line.number,
                    line.path,
                    scene.debugger.sources.why_missing()
                ),
            );
            return Ok(content);
        };
        let frame = scene
            .debugger
            .frame()
            .ok()
            .filter(|frame| frame.line(scene.symbols()).is_some());
        content.note = frame.map_or("in a call with no source".into(), |frame| {
            frame.name(scene.symbols())
        });
        if scene.debugger.sources.doubt(&line.path).is_some() {
            content.note = "source is newer than the build, or differs".into();
        }
        self.selected = self
            .selected
            .map(|number| number.clamp(1, text.len().max(1) as u32));
        let selected = self.selected.unwrap_or(line.number) as usize;
        // The state is that after the event, so the current line may be the next one already.
        let own = scene
            .moment
            .event
            .pc()
            .and_then(|pc| scene.symbols().line_at(pc));
        let own = own
            .filter(|own| {
                own.path == line.path
                    && own.number != line.number
                    && scene.debugger.frame_number() == 0
            })
            .map(|own| own.number as usize);
        let centred = selected.saturating_sub(scene.height / 2 + 1);
        // The view shifts to show that line too, if both fit.
        let near =
            own.filter(|own| self.selected.is_none() && own.abs_diff(selected) < scene.height);
        let first = near
            .map_or(centred, |own| {
                centred
                    .min(own.saturating_sub(1))
                    .max(own.saturating_sub(scene.height))
            })
            .min(text.len().saturating_sub(scene.height));
        let digits = text.len().to_string().len();
        let mut cycles = std::collections::HashMap::<usize, u64>::new();
        let profile = q7dbg::analysis::Profile::if_ready(scene.timeline());
        for cost in profile.iter().flat_map(|profile| &profile.lines) {
            if let Some(own) = cost.line.as_ref().filter(|own| own.path == line.path) {
                *cycles.entry(own.number as usize).or_default() += cost.own.cycles;
            }
        }
        let column = cycles
            .values()
            .max()
            .map(|&most| q7dbg::text::grouped(most).len());
        content.title.extend(column.map(|_| ", with cycles"));
        content
            .title
            .extend(own.map(|own| format!("; • this event is on line {own}")));
        let mut is_in_comment = highlight::starts_in_comment(&text[..first]);
        for (number, code) in (1..).zip(text.iter()).skip(first).take(scene.height) {
            let mark = if number == line.number as usize {
                '▶'
            } else if number == selected {
                '→'
            } else if Some(number) == own {
                '•'
            } else {
                ' '
            };
            let mut row = row![theme.value(mark), theme.dim(format!("{number:digits$} "))];
            let spent = cycles
                .get(&number)
                .map(|&cycles| q7dbg::text::grouped(cycles))
                .unwrap_or_default();
            row.extend(column.map(|width| theme.address(format!("{spent:>width$}│"))));
            row.extend(highlight::spans(code, &mut is_in_comment, theme));
            content.push_target(ClickTarget::Row(number));
            content.lines.push(if number == selected {
                scene.selected(row)
            } else {
                row
            });
        }
        Ok(content)
    }

    fn scroll(&mut self, rows: i32, debugger: &Debugger) -> Result<Request> {
        self.selected = self
            .selected
            .or_else(|| Some(current_line(debugger)?.number))
            .map(|number| number.saturating_add_signed(rows));
        Ok(Request::Nothing)
    }

    fn follow(&mut self, _: &Debugger) {
        self.selected = None;
    }

    fn perform(&mut self, input: Keypress, debugger: &Debugger) -> Result<Option<Request>> {
        let is_run_to = input.is_confirm() || input.action == Action::NextExecution;
        let Some(place) = self.place(debugger).filter(|_| is_run_to) else {
            return Ok(None);
        };
        Ok(Some(Request::MoveOr(
            Motion::Find(
                Query::parse(&place, debugger.timeline())?,
                Direction::Forward,
            ),
            "This line never runs.",
        )))
    }

    fn click(&mut self, target: ClickTarget) {
        if let ClickTarget::Row(number) = target {
            self.selected = Some(number as u32);
        }
    }

    fn breakpoint(&self, debugger: &Debugger) -> Option<String> {
        self.place(debugger)
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(HINTS)
    }
}
