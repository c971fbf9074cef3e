//! What a command or a session is about: `FILE`, told apart by content, and the run options.

mod contents;
mod edits;
mod given;
mod host;
mod kernels;
mod neff;
mod options;
mod origin;
pub mod output;
mod target;
mod tiles;
mod values;

pub use contents::{OpenedFile, read, sample_name};
pub use edits::EditArgs;
pub use host::HostFile;
pub use kernels::KernelArgs;
pub use neff::NeffFile;
pub use options::RunArgs;
pub use origin::Provenance;
pub use values::choice;

use crate::run::{Recipe, Recording};
use crate::session::debugger::Debugger;
use crate::session::error::Result;
use crate::timeline::Timeline;
use crate::trace::Store;

pub(crate) const OTHER_ENGINE: &str = "another revision of the engine made this trace, so it runs again \
                                from the start, and event numbers may differ";

/// How far a command needs the run to go.
#[derive(Clone, Copy, PartialEq)]
pub enum RunDepth {
    /// Nothing runs: the files are only read.
    Listing,
    /// The loader runs, and nothing boots.
    Prelink,
    /// The run goes to its end.
    Whole,
}

/// A run, or the means to make one.
pub enum Subject {
    /// A run that has been recorded already.
    Trace(Timeline),
    /// A run that is still to be made.
    Recipe {
        /// The inputs and the options of the run.
        recipe: Box<Recipe>,
        /// A remark on what was chosen for the user, such as the target.
        remark: Option<String>,
        /// The earlier run that this one forks, if any.
        past: Option<Timeline>,
    },
}

impl From<Recipe> for Subject {
    fn from(recipe: Recipe) -> Self {
        Self::remarked(recipe, None)
    }
}

impl Subject {
    fn remarked(recipe: Recipe, remark: Option<String>) -> Self {
        Self::Recipe {
            recipe: Box::new(recipe),
            remark,
            past: None,
        }
    }
    /// The inputs and the options of the run.
    pub fn recipe(&self) -> &Recipe {
        match self {
            Self::Trace(timeline) => timeline.recipe(),
            Self::Recipe { recipe, .. } => recipe,
        }
    }

    /// Whether its files came out of a trace, and so may be anyone's.
    pub fn is_from_trace(&self) -> bool {
        matches!(self, Self::Trace(_) | Self::Recipe { past: Some(_), .. })
    }

    /// Takes out the remark on what was chosen for the user, so that it is shown only once.
    pub fn take_remark(&mut self) -> Option<String> {
        if let Self::Recipe { remark, .. } = self {
            remark.take()
        } else {
            None
        }
    }

    /// Puts a cursor on the run, which it starts if need be. It does not wait for the run to end.
    pub(crate) fn into_debugger(self) -> Result<Debugger> {
        Ok(match self {
            Self::Trace(timeline) => Debugger::new(timeline),
            Self::Recipe { recipe, past, .. } => Debugger::of_recording(start(*recipe, past)?),
        })
    }

    /// Gives the whole run, which it records first if need be.
    pub fn into_timeline(self) -> Result<Timeline> {
        Ok(match self {
            Self::Trace(timeline) => timeline,
            Self::Recipe { recipe, past, .. } => start(*recipe, past)?.finish()?,
        })
    }
}

/// Starts to record `recipe`, as a fork of `past` if that is given.
pub fn start(recipe: Recipe, past: Option<Timeline>) -> Result<Recording, crate::run::RunError> {
    match past {
        Some(past) => Recording::fork(&past, recipe),
        None => Recording::start(recipe, Store::temporary()),
    }
}
