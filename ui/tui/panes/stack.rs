//! A core's call stack, innermost first.

use super::Pane;
use super::pane::Keypress;
use super::rows::RowCursor;
use crate::tui::action::{Action, Hint};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::session::Debugger;
use q7dbg::text::grouped;
use q7dbg::timeline::SourceFrame;
use q7dbg::trace::TraceError;
use ratatui::text::Line;

/// The most scopes to search for the stack. More would take longer than one redraw of the screen.
const MOST_SCOPES: usize = 20_000;

/// Groups the frames into rows, so that a recursion takes only one.
fn groups(frames: &[SourceFrame]) -> impl Iterator<Item = &[SourceFrame]> {
    let key = |frame: &SourceFrame| frame.call.map(|call| (call.from, call.to, frame.inner));
    frames.chunk_by(move |inner, outer| key(inner) == key(outer))
}

/// The frames to show. The code that the core started in is left out, unless it has source.
fn frames(debugger: &Debugger) -> Vec<SourceFrame> {
    let mut frames = debugger.source_frames(MOST_SCOPES).unwrap_or_default();
    frames.pop_if(|last| {
        last.call.is_none() && debugger.timeline().symbols().line_at(last.pc).is_none()
    });
    frames
}

fn line(scene: &Scene, number: usize, group: &[SourceFrame]) -> Line<'static> {
    let theme = scene.theme;
    let symbols = scene.symbols();
    let frame = group[0];
    let repeats = match group.len() {
        1 => String::new(),
        count => format!(", {} deep", grouped(count as u64)),
    };
    let place = match (frame.line(symbols), frame.call) {
        (Some(line), _) => format!(
            "  {line}{}",
            if frame.is_inlined { ", inlined" } else { "" }
        ),
        (None, Some(call)) => format!("  from {}, event {}", symbols.name(call.from), call.event),
        (None, None) => String::new(),
    };
    let is_picked = number > 0 && number == scene.debugger.frame_number();
    row![
        theme.dim(format!("{}{number} ", if is_picked { '▶' } else { ' ' })),
        theme.value(frame.name(symbols)),
        theme.paint(Ink::Warning, repeats),
        theme.dim(place)
    ]
}

#[derive(Default)]
pub struct StackPane {
    cursor: RowCursor,
}

impl Pane for StackPane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let core = scene.core();
        let id = scene.debugger.core();
        let frames = frames(scene.debugger);
        let groups: Vec<_> = groups(&frames)
            .scan(0, |next, group| {
                Some((std::mem::replace(next, *next + group.len()), group))
            })
            .collect();
        let mut content = self.cursor.selectable_among(scene, groups.len(), |row| {
            line(scene, groups[row].0, groups[row].1)
        });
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

    fn scroll(&mut self, rows: i32, debugger: &Debugger) -> Result<Request> {
        let frames = frames(debugger);
        self.cursor.move_within(rows, groups(&frames).count());
        Ok(Request::PickFrame(
            groups(&frames).take(self.cursor.row).map(<[_]>::len).sum(),
        ))
    }

    fn follow(&mut self, _: &Debugger) {
        self.cursor = RowCursor::default();
    }

    fn perform(&mut self, input: Keypress, debugger: &Debugger) -> Result<Option<Request>> {
        if !input.is_confirm() {
            return Ok(None);
        }
        let frames = frames(debugger);
        let group = groups(&frames).nth(self.cursor.row);
        Ok(group
            .and_then(|group| group[0].call)
            .map(|call| Request::Jump(call.event)))
    }

    fn click(&mut self, target: ClickTarget) {
        self.cursor.click(target);
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(&[
            (&[Action::Up, Action::Down], "frame"),
            (&[Action::Confirm], "go to the call"),
            (&[Action::OutBack, Action::Out], "out"),
            (&[Action::Print], "print"),
            (&[Action::NextPane], "pane"),
            (&[Action::StepBack, Action::Step], "step"),
        ])
    }

    fn explanation(&self, _: &Debugger) -> Option<List> {
        Some(lists::terms(Vec::new(), &["call", "register windows"]))
    }
}
