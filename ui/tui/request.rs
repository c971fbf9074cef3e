//! What a pane, a list, a command or a finished job asks to have done.

use super::action::Action;
use super::content::PaneId;
use super::lists::{Choice, List};
use super::notice::Notice;
use super::prompt::PromptKind;
use super::timeline_bar::Marked;
use color_eyre::eyre::Result;
use q7dbg::analysis::{self, Chain};
use q7dbg::expr::Question;
use q7dbg::model::{EventIndex, Place};
use q7dbg::session::{Arrival, Motion, Saved};
use q7dbg::timeline::{Direction, Timeline};

/// Work that runs on another thread.
pub type Work = Box<dyn FnOnce(&Timeline) -> Result<Request> + Send>;

pub enum Request {
    Nothing,
    Several(Vec<Request>),
    Perform(Action),
    Choose(Choice),
    Seek(EventIndex),
    Jump(EventIndex),
    Move(Motion),
    /// A move with its own words for when it finds nothing.
    MoveOr(Motion, &'static str),
    Arrive(Arrival, Option<&'static str>),
    /// A move to a write of what is selected.
    GoToWrite(Direction),
    Select(Place),
    Focus(PaneId),
    PickFrame(usize),
    Undisplay(String),
    Show(List),
    ShowWhy(String, Chain),
    Ask(PromptKind),
    Tell(Notice),
    /// Run work on another thread. The label says what the user is waiting for.
    Work(&'static str, Work),
    NoteSaved(Saved),
    /// The branch's edits have been written as a script.
    NoteScript,
    Edit(q7dbg::recipe::EditOption, String),
    Mark(Marked),
    /// Show another loader's image beside ours.
    CompareImage(std::sync::Arc<[u8]>),
    NoteMatches(super::matches::Matches),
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

    pub fn why(name: &str, question: Question) -> Self {
        let title = format!("Why {name}");
        Self::work("Tracing back", move |timeline| {
            Ok(Self::ShowWhy(title, analysis::follow(timeline, question)?))
        })
    }
}
