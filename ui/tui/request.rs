//! What a pane, a list or a finished job asks the session to do.

use super::Session;
use super::action::Action;
use super::layout::PaneId;
use super::lists::{self, List};
use super::panes::timeline::Marked;
use super::prompt::Purpose;
use super::saving::TraceFile;
use super::session::Notice;
use color_eyre::eyre::Result;
use q7dbg::analysis::Chain;
use q7dbg::model::{Bookmark, EventIndex, Place};
use q7dbg::query::Direction;
use q7dbg::session::{Arrival, Motion};
use q7dbg::timeline::Timeline;

/// Runs on another thread.
pub type Work = Box<dyn FnOnce(&Timeline) -> Result<Request> + Send>;

pub enum Request {
    Nothing,
    Several(Vec<Request>),
    Perform(Action),
    Seek(EventIndex),
    Jump(EventIndex),
    Move(Motion),
    /// The same, with its own words for when it finds nothing.
    MoveOr(Motion, &'static str),
    Arrive(Arrival, Option<&'static str>),
    /// To a write of what is selected.
    GoToWrite(Direction),
    Select(Place),
    Focus(PaneId),
    PickFrame(usize),
    Undisplay(String),
    Show(List),
    ShowWhy(String, Chain),
    Ask(Purpose),
    Tell(Notice),
    /// The label says what the user is waiting for.
    Work(&'static str, Work),
    NoteSaved(Vec<Bookmark>, Option<TraceFile>),
    Mark(Marked),
}

impl Request {
    pub fn work(
        label: &'static str,
        work: impl FnOnce(&Timeline) -> Result<Self> + Send + 'static,
    ) -> Self {
        Self::Work(label, Box::new(work))
    }

    pub fn say(text: impl Into<String>) -> Self {
        Self::Tell(Notice::plain(text))
    }
}

impl Session {
    pub(super) fn fulfil(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Nothing => {}
            Request::Several(requests) => requests
                .into_iter()
                .try_for_each(|request| self.fulfil(request))?,
            Request::Perform(action) => self.perform_own(action)?,
            Request::Seek(index) => self.seek(index),
            Request::Jump(index) => self.jump(index),
            Request::Move(motion) => self.go(motion),
            Request::MoveOr(motion, otherwise) => self.go_or(motion, Some(otherwise)),
            Request::Arrive(arrival, otherwise) => self.arrive(&arrival, otherwise),
            Request::GoToWrite(direction) => self.go_to_write(direction)?,
            Request::Select(place) => self.select(place),
            Request::Focus(pane) => self.arrangement.focus = pane,
            Request::PickFrame(number) => {
                self.debugger.pick_frame(number)?;
                self.panes.source = Default::default();
            }
            Request::Undisplay(expression) => self
                .debugger
                .marks
                .displays
                .retain(|known| *known != expression),
            Request::Show(list) => self.list = Some(list),
            Request::ShowWhy(title, chain) => {
                self.list = Some(lists::why(&title, &chain));
                self.recall.why = Some((title, chain));
            }
            Request::Ask(purpose) => self.ask(purpose, ""),
            Request::Tell(notice) => self.notice = Some(notice),
            Request::Work(label, work) => self.spawn(Some(label), work),
            Request::NoteSaved(bookmarks, file) => self.note_saved(bookmarks, file),
            Request::Mark(marked) => self.bar.show(marked),
        }
        Ok(())
    }
}
