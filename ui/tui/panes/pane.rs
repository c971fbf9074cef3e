//! What every pane must do.

use crate::tui::action::{Action, Hint};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::lists::List;
use crate::tui::request::Request;
use color_eyre::eyre::Result;
use q7dbg::model::Place;
use q7dbg::session::Debugger;
use q7dbg::trace::TraceError;

#[derive(Clone, Copy)]
pub struct Keypress {
    pub action: Action,
    pub is_focused: bool,
}

impl Keypress {
    /// Whether the key is Enter, pressed with the focus on this pane.
    pub fn is_confirm(self) -> bool {
        self.is_focused && self.action == Action::Confirm
    }
}

pub trait Pane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError>;

    /// Scrolls down by `rows`, or up for a negative number.
    fn scroll(&mut self, rows: i32, debugger: &Debugger) -> Result<Request>;

    /// Updates the pane after the debugger's cursor has moved.
    fn follow(&mut self, _debugger: &Debugger) {}

    /// Performs an action. Returns `None` if the action is not this pane's.
    fn perform(&mut self, _input: Keypress, _debugger: &Debugger) -> Result<Option<Request>> {
        Ok(None)
    }

    fn click(&mut self, _target: ClickTarget) {}

    /// The place that `why` and the history are about. If this method or one below returns `None`,
    /// the event at the cursor decides.
    fn selection(&self, _debugger: &Debugger) -> Option<Place> {
        None
    }

    /// A C expression for what is selected, if it has one.
    fn expression(&self, _debugger: &Debugger) -> Option<String> {
        None
    }

    /// A query to suggest for a breakpoint.
    fn breakpoint(&self, _debugger: &Debugger) -> Option<String> {
        None
    }

    fn explanation(&self, _debugger: &Debugger) -> Option<List> {
        None
    }

    /// The keys that matter most while the pane has the focus.
    fn hints(&self) -> Option<&'static [Hint]> {
        None
    }
}
