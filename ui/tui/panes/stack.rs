//! A core's call stack, innermost first.

use super::rows::RowCursor;
use super::{Content, Input, Pane, Scene, Target};
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::debugger::Debugger;
use q7dbg::text::grouped;
use q7dbg::timeline::Frame;
use ratatui::text::Line;

/// More would take longer than a frame of the screen to find.
const MOST_SCOPES: usize = 20_000;

/// A recursion takes one row.
fn groups(frames: &[Frame]) -> impl Iterator<Item = &[Frame]> {
    frames.chunk_by(|inner, outer| {
        (inner.call.from, inner.call.to) == (outer.call.from, outer.call.to)
    })
}

fn line(scene: &Scene, number: usize, group: &[Frame]) -> Line<'static> {
    let theme = scene.theme;
    let symbols = scene.symbols();
    let call = group[0].call;
    let repeats = match group.len() {
        1 => String::new(),
        count => format!(", {} deep", grouped(count as u64)),
    };
    row![
        theme.dim(format!("{number:2} ")),
        theme.value(group[0].name(symbols)),
        theme.paint(Ink::Warning, repeats),
        theme.dim(format!(
            "  from {}, event {}",
            symbols.name(call.from),
            call.event
        )),
    ]
}
use q7dbg::trace::TraceError;

#[derive(Default)]
pub struct Stack {
    cursor: RowCursor,
}

impl Pane for Stack {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let core = scene.core();
        let id = scene.debugger.core();
        let frames = scene
            .timeline()
            .frames(&scene.moment.after, id, MOST_SCOPES)?;
        let mut number = 0;
        let mut rows = Vec::new();
        for group in groups(&frames) {
            rows.push(line(scene, number, group));
            number += group.len();
        }
        let mut content = self.cursor.selectable(scene, rows);
        if core.depth() as usize > MOST_SCOPES {
            content.lines.extend(scene.prose(
                Ink::Dim,
                "More calls may lie further out; q7dbg state lists all.",
            ));
        } else if frames.is_empty() {
            content
                .lines
                .extend(scene.prose(Ink::Dim, "No call is under way."));
        }
        if core.spilled_callers > 0 {
            content.note = format!("{} spilled", core.spilled_callers);
        }
        content.title = format!("core {id}");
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
        let frames = debugger.frames(MOST_SCOPES)?;
        let group = groups(&frames).nth(self.cursor.row);
        Ok(group.map(|group| Request::Jump(group[0].call.event)))
    }

    fn click(&mut self, target: Target) {
        self.cursor.click(target);
    }

    fn explanation(&self, _: &Debugger) -> Option<List> {
        Some(lists::terms(Vec::new(), &["call", "register windows"]))
    }
}
