//! A walkthrough whose runs have been made, and how far the learner has got in it.

use crate::tui::content::PaneId;
use q7dbg::model::{EventIndex, Place};
use q7dbg::search::Query;
use q7dbg::session::Marks;
use q7dbg::timeline::Timeline;
use std::collections::BTreeMap;
use std::path::PathBuf;

pub enum Goal {
    /// The learner must type this answer.
    Predict(String),
    /// The learner must move to an event that this query matches.
    Find(Query),
}

pub struct Quiz {
    pub text: String,
    pub goal: Goal,
    /// The event at which the answer can be seen. `then` is what to say about it.
    pub event: EventIndex,
    pub then: String,
}

pub struct TourStep {
    pub title: String,
    pub text: String,
    /// Which of the tour's runs this step shows.
    pub run: usize,
    pub event: EventIndex,
    pub panes: Vec<PaneId>,
    pub highlights: Vec<Place>,
    pub question: Option<Quiz>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuizStage {
    Telling,
    Right,
    Shown,
}

/// What the learner has put on a run, kept while the walkthrough shows another.
pub struct LeftRun {
    /// The step at which the learner left the run.
    pub step: usize,
    pub marks: Marks,
}

pub struct Tour {
    pub title: String,
    pub summary: String,
    pub runs: Vec<Timeline>,
    /// The learner's marks on the runs that are not on the screen, by the run's number.
    pub left_runs: BTreeMap<usize, LeftRun>,
    pub inputs: Vec<PathBuf>,
    pub sources: q7dbg::session::Sources,
    pub steps: Vec<TourStep>,
    /// The index of the current step, or one past the last once the walkthrough is finished.
    pub position: usize,
    pub stage: QuizStage,
    /// Whether the learner has left the walkthrough to explore.
    pub is_paused: bool,
    /// Whether the learner has tried this step's question and missed.
    pub has_missed: bool,
    /// Whether the learner wants letters to be keys, although this step waits for an answer.
    pub wants_keys: bool,
}

impl Tour {
    pub(super) fn new(
        title: String,
        summary: String,
        runs: Vec<Timeline>,
        steps: Vec<TourStep>,
    ) -> Self {
        Self {
            title,
            summary,
            runs,
            steps,
            inputs: Vec::new(),
            sources: Default::default(),
            left_runs: Default::default(),
            position: 0,
            stage: QuizStage::Telling,
            is_paused: false,
            has_missed: false,
            wants_keys: false,
        }
    }

    /// The built-in walkthrough that is best taken after this one.
    pub fn successor(&self) -> Option<super::file::Entry> {
        super::catalogue()
            .ok()?
            .into_iter()
            .skip_while(|entry| entry.title != self.title)
            .nth(1)
    }

    /// The current step, or `None` once the walkthrough is finished.
    pub fn step(&self) -> Option<&TourStep> {
        self.steps.get(self.position)
    }

    pub fn question(&self) -> Option<&Quiz> {
        self.step()?.question.as_ref()
    }

    /// The answer that the learner is expected to be typing.
    pub fn awaited_answer(&self) -> Option<&str> {
        let is_open = self.stage == QuizStage::Telling && !self.wants_keys;
        match &self.question()?.goal {
            Goal::Predict(answer) if is_open => Some(answer),
            _ => None,
        }
    }

    /// The runs that are not on the screen, and on which the learner has unsaved bookmarks.
    pub fn unsaved_runs(&self) -> impl Iterator<Item = (&Timeline, &LeftRun)> {
        let all = self
            .left_runs
            .iter()
            .map(|(&run, left)| (&self.runs[run], left));
        all.filter(|(_, left)| left.marks.has_unsaved_bookmarks())
    }
}
