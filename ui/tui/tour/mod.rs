//! Walkthroughs. `file.rs` reads one and finds its events, `player.rs` plays it, and `print.rs`
//! makes Markdown of it.

mod file;
mod player;
mod print;
mod values;

pub use file::catalogue;
pub use print::markdown;

use super::layout::PaneId;
use q7dbg::model::{EventIndex, Place};
use q7dbg::search::Query;
use q7dbg::session::Marks;
use q7dbg::timeline::Timeline;
use std::collections::BTreeMap;
use std::path::PathBuf;

macro_rules! walkthroughs {
    ($($name:literal),*) => {
        /// Names and files, in the order in which they are best taken.
        pub const BUILT_IN: &[(&str, &str)] = &[$(
            ($name, include_str!(concat!("../../../samples/walkthroughs/", $name, ".toml")))
        ),*];
    };
}

walkthroughs!(
    "basics",
    "prelink",
    "windows",
    "splices",
    "boot",
    "claim",
    "detective",
    "staging",
    "bundles",
    "interrupt",
    "hang",
    "repair",
    "aws"
);

pub enum Goal {
    /// Type this.
    Predict(String),
    /// Move to an event that this matches.
    Find(Query),
}

pub struct Question {
    pub text: String,
    pub goal: Goal,
    /// Where the answer can be seen, and what to say about it.
    pub event: EventIndex,
    pub then: String,
}

pub struct Step {
    pub title: String,
    pub text: String,
    /// Which of the tour's runs it shows.
    run: usize,
    pub event: EventIndex,
    panes: Vec<PaneId>,
    highlights: Vec<Place>,
    pub question: Option<Question>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Telling,
    Right,
    Shown,
}

/// What the learner has put on a run, kept while the walkthrough shows another.
struct LeftRun {
    /// The step at which it was left.
    step: usize,
    marks: Marks,
}

pub struct Tour {
    pub title: String,
    summary: String,
    runs: Vec<Timeline>,
    /// By run, for those that are not on the screen.
    left_runs: BTreeMap<usize, LeftRun>,
    inputs: Vec<PathBuf>,
    pub steps: Vec<Step>,
    /// One past the last step once it is finished.
    pub position: usize,
    pub stage: Stage,
    /// Whether the learner has left it to explore.
    is_paused: bool,
    /// Whether the learner has tried this step's question and missed.
    has_missed: bool,
    /// Whether the learner wants letters to be keys, although this step waits for an answer.
    wants_keys: bool,
}

impl Tour {
    /// The runs that are not on the screen, with what the learner has put on them.
    pub fn left_runs(&self) -> impl Iterator<Item = (&Timeline, &Marks)> {
        self.left_runs
            .iter()
            .map(|(&run, left)| (&self.runs[run], &left.marks))
    }
}
