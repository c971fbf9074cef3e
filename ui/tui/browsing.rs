//! The code browser's keys in a session.

use super::Session;
use super::action::Action;
use super::code::{Code, CodeCursor, Request};
use super::layout::Pane;
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::program::Spot;
use q7dbg::query::{Direction, Query};

impl Session {
    /// Lends the cursor to `work`, with the code as it is at this event.
    pub(super) fn browse<T>(&mut self, work: impl FnOnce(&mut CodeCursor, &dyn Code) -> Result<T>) -> Result<T> {
        let mut cursor = std::mem::take(&mut self.code);
        let code = self.live_code().ok_or_else(|| eyre!("The code cannot be read at a damaged event."));
        let outcome = code.and_then(|code| work(&mut cursor, &code));
        self.code = cursor;
        outcome
    }

    /// Says whether the action was the browser's.
    pub(super) fn perform_in_code(&mut self, action: Action) -> Result<bool> {
        let in_listing = self.focused() == Pane::Listing && !self.is_touring();
        match action {
            Action::NextExecution => self.go_to_execution()?,
            Action::Symbols | Action::Callers | Action::References => return self.ask_of_code(action),
            _ if !in_listing => return Ok(false),
            Action::GoTo | Action::Explain => return self.ask_of_code(action),
            Action::Confirm if !self.browse(|cursor, code| cursor.follow(code))? => self.go_to_execution()?,
            Action::Confirm => {}
            Action::JumpBack | Action::TourBack => return Ok(self.code.retrace(true)),
            Action::JumpForward => return Ok(self.code.retrace(false)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn ask_of_code(&mut self, action: Action) -> Result<bool> {
        match self.browse(|cursor, code| cursor.ask(code, action))? {
            Some(Request::Show(list)) => self.list = Some(list),
            Some(Request::Search(search)) => self.spawn(
                Some("Reading the code"),
                move |timeline| Ok(search(timeline.symbols().program())),
                |session, list| session.list = Some(list),
            ),
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Reading takes room, so the listing gets the whole screen.
    pub(super) fn show_code(&mut self, spot: Spot) {
        if self.is_touring() {
            return self.warn("Leave the walkthrough first, to read the code.");
        }
        self.code.go_to(spot);
        (self.focus, self.is_maximised) = (Pane::Listing, true);
    }

    pub(super) fn selected_code(&self) -> Option<Spot> {
        self.code.item(&self.live_code()?).ok().map(|item| item.spot)
    }

    fn go_to_execution(&mut self) -> Result<()> {
        let spot = self.browse(|cursor, code| cursor.item(code))?.spot;
        let program = self.timeline.symbols().program();
        if spot.section.is_some_and(|id| !program[id].is_on_device) {
            bail!("This code is never loaded, so it does not run.");
        }
        self.find_event_or(Query::execution_of(spot), Direction::Forward, "This line never runs.".into());
        Ok(())
    }
}
