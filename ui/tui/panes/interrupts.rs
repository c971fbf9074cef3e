//! A core's interrupt lines and timers, and why a pending line is not being taken.

use super::pane::{Keypress, Pane};
use super::rows::RowCursor;
use crate::tui::action::{Action, Hint};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::Result;
use q7dbg::isa::{Line, Special};
use q7dbg::model::{Place, Register};
use q7dbg::recipe::EditOption;
use q7dbg::session::Debugger;
use q7dbg::text::counted;
use q7dbg::timeline::LineState;
use q7dbg::trace::TraceError;

const HINTS: &[Hint] = &[
    (&[Action::Up, Action::Down], "select"),
    (&[Action::Confirm], "pulse it here"),
    (&[Action::StepBack, Action::Step], "step"),
    (&[Action::PreviousWrite, Action::NextWrite], "its changes"),
    (&[Action::NextPane], "pane"),
];

#[derive(Default)]
pub struct InterruptsPane {
    cursor: RowCursor,
    /// The line of the selected row, as of the last time that the pane was drawn.
    selected: Option<Line>,
}

fn state_of(own: &LineState) -> (Ink, &'static str) {
    match (own.is_active, own.is_pending) {
        (true, true) => (Ink::Warning, "active+pending"),
        (true, false) => (Ink::Good, "active"),
        (false, true) => (Ink::Warning, "pending"),
        (false, false) => (Ink::Dim, "enabled"),
    }
}

impl Pane for InterruptsPane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let (theme, core) = (scene.theme, scene.debugger.core());
        let all =
            scene
                .timeline()
                .interrupts(&scene.moment.after, scene.debugger.cursor() + 1, core)?;
        let mut rows = Vec::new();
        for own in &all.lines {
            let (ink, state) = state_of(own);
            let handler = own
                .handler
                .map(|handler| format!("  → {}", scene.symbols().name(handler)));
            let row = row![
                theme.value(format!("line {:<3} ", own.line.number())),
                theme.paint(ink, format!("{state:7}")),
                format!("  priority {}", own.priority),
                theme.address(handler.unwrap_or_default()),
            ];
            rows.push((Some(own.line), row));
            let cause = own
                .obstacle
                .as_ref()
                .map_or("the core takes it next".into(), |cause| {
                    format!("not taken: {cause}")
                });
            let lines = crate::tui::content::prose(
                theme,
                Ink::Warning,
                &cause,
                scene.width.saturating_sub(2),
            );
            rows.extend(
                lines
                    .into_iter()
                    .filter(|_| own.is_pending)
                    .map(|mut line| {
                        line.spans.insert(0, "  ".into());
                        (Some(own.line), line)
                    }),
            );
        }
        if rows.is_empty() {
            rows.push((
                None,
                row![theme.dim("No line is enabled, pending or active.")],
            ));
        }
        for timer in &all.timers {
            let is_heard = all
                .lines
                .iter()
                .any(|own| own.line == timer.line && own.is_enabled);
            let due = if is_heard {
                format!(" in {}", counted(timer.due_in, "cycle"))
            } else {
                ", which is not enabled".into()
            };
            let text = format!(
                "{} = {:#x} raises line {}{due}",
                timer.register, timer.compare, timer.line
            );
            rows.push((
                Some(timer.line),
                row![theme.paint(if is_heard { Ink::Text } else { Ink::Dim }, text)],
            ));
        }
        let below = Scene {
            height: scene.height.saturating_sub(1),
            ..*scene
        };
        let mut content = self
            .cursor
            .selectable_among(&below, rows.len(), |number| rows[number].1.clone());
        self.selected = rows[self.cursor.row].0;
        let head = row![
            theme.dim("CURPRI "),
            theme.value(all.current_priority),
            theme.dim("  PS.DI "),
            theme.value(if all.are_off {
                "1, so they are off"
            } else {
                "0"
            }),
            theme.dim("  CCOUNT "),
            theme.value(format!("{:#x}", scene.core().special(Special::Ccount))),
        ];
        content.lines.insert(0, head);
        content.targets.iter_mut().for_each(|(area, _)| area.y += 1);
        Ok(Content {
            title: format!("core {core}"),
            wanted: Some(rows.len() + 1),
            ..content
        })
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        self.cursor.move_by(rows);
        Ok(Request::Nothing)
    }

    fn perform(&mut self, input: Keypress, _: &Debugger) -> Result<Option<Request>> {
        let is_pulse = input.is_confirm() || input.action == Action::Edit;
        Ok(self
            .selected
            .filter(|_| is_pulse)
            .map(|line| Request::Edit(EditOption::Interrupt, line.to_string())))
    }

    fn click(&mut self, target: ClickTarget) {
        self.cursor.click(target);
    }

    fn selection(&self, debugger: &Debugger) -> Option<Place> {
        Some(Place::Register(
            debugger.core(),
            Register::External(self.selected?.register()),
        ))
    }

    fn breakpoint(&self, debugger: &Debugger) -> Option<String> {
        Some(format!("interrupt core:{}", debugger.core()))
    }

    fn explanation(&self, _: &Debugger) -> Option<List> {
        Some(lists::terms(Vec::new(), &["interrupt"]))
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(HINTS)
    }
}
