//! The exit codes, and what each means.

use crate::streams::note;
use color_eyre::eyre::Report;
use q7dbg::run::RunError;
use q7dbg::search::Outcome;
use q7dbg::session::SessionError;
use q7dbg::timeline::Timeline;
use q7dbg::trace::{Ending, TraceError};
use std::io;

/// How a command ends. The variants are ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Fine,
    NoVerdict,
    SubjectFailed,
    CouldNotRun,
    Signal(i32),
}

impl Exit {
    /// The verdict on a run.
    pub fn of(timeline: &Timeline) -> Self {
        let outcome = Outcome::of(timeline);
        if outcome.failures > 0 || timeline.ending() != Ending::Complete {
            Self::SubjectFailed
        } else if outcome.unfinished > 0 {
            Self::NoVerdict
        } else {
            Self::Fine
        }
    }
    pub fn code(self) -> u8 {
        match self {
            Self::Fine => 0,
            Self::SubjectFailed => 1,
            Self::CouldNotRun => 2,
            Self::NoVerdict => 3,
            Self::Signal(number) => 128 + number as u8,
        }
    }

    pub fn failed_if(failed: bool) -> Self {
        if failed {
            Self::SubjectFailed
        } else {
            Self::Fine
        }
    }

    /// Says what went wrong, and gives the exit code for it.
    pub fn reporting(error: &Report) -> Self {
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return Self::Fine;
        }
        note(format_args!("q7dbg: {error}"));
        let trace_error = match error.downcast_ref() {
            Some(RunError::Trace(error)) => Some(error),
            _ => match error.downcast_ref() {
                Some(SessionError::Trace(error)) => Some(error),
                _ => error.downcast_ref::<TraceError>(),
            },
        };
        if trace_error.is_some_and(TraceError::is_damage) {
            Self::SubjectFailed
        } else {
            Self::CouldNotRun
        }
    }
}
