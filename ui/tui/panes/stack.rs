//! A core's call stack, innermost first.

use super::rows::RowCursor;
use super::{Content, Input, Pane, Scene, Target};
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::debugger::Debugger;
use q7dbg::model::Scope;
use q7dbg::trace::TraceError;

#[derive(Default)]
pub struct Stack {
    cursor: RowCursor,
}

impl Pane for Stack {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let theme = scene.theme;
        let symbols = scene.symbols();
        let core = scene.core();
        let line = |(number, call): (usize, &Scope)| {
            let from = format!("  from {}, event {}", symbols.name(call.from), call.event);
            row![
                theme.dim(format!("{number:2} ")),
                theme.value(symbols.name(call.to)),
                theme.dim(from)
            ]
        };
        let mut content = self
            .cursor
            .selectable(scene, core.calls().enumerate().map(line).collect());
        if core.has_forgotten_calls() {
            content
                .lines
                .extend(scene.prose(Ink::Dim, "More calls lie further out."));
        } else if content.lines.is_empty() {
            content
                .lines
                .extend(scene.prose(Ink::Dim, "No call is under way."));
        }
        if core.spilled_callers > 0 {
            content.note = format!("{} spilled", core.spilled_callers);
        }
        content.title = format!("core {}", scene.debugger.core());
        Ok(content)
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        self.cursor.move_by(rows);
        Ok(Request::Nothing)
    }

    fn follow(&mut self, _: &Debugger) {
        self.cursor = RowCursor::default();
    }

    fn perform(&mut self, input: Input, debugger: &Debugger) -> Result<Option<Request>> {
        if !input.is_confirm() {
            return Ok(None);
        }
        let call = debugger.core_state()?.calls().nth(self.cursor.row);
        Ok(call.map(|call| Request::Jump(call.event)))
    }

    fn click(&mut self, target: Target) {
        self.cursor.click(target);
    }

    fn explanation(&self, _: &Debugger) -> Option<List> {
        Some(lists::terms(Vec::new(), &["call", "register windows"]))
    }
}
