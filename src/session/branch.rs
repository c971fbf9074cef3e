//! One branch of a session: a run, where it came from, and where it is saved.

use super::error::Result;
use super::saving::{Saved, TraceFile};
use super::{Debugger, Provenance};

/// A branch's number, as users count them: from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BranchId(pub usize);

impl BranchId {
    /// The run that the session opened with.
    pub const FIRST: Self = Self(1);
}

impl std::fmt::Display for BranchId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// One run of a session.
pub struct Branch {
    /// The cursor in it.
    pub debugger: Debugger,
    /// The file and the options that it was made from. A walkthrough's run has none.
    pub provenance: Option<Provenance>,
    pub(super) trace_file: Option<TraceFile>,
    /// Whether this session wrote `trace_file`.
    pub(super) has_saved: bool,
}

impl Branch {
    pub(super) fn new(debugger: Debugger, provenance: Option<Provenance>) -> Self {
        Self {
            debugger,
            provenance,
            trace_file: None,
            has_saved: false,
        }
    }

    pub(super) fn edits(&self) -> Vec<String> {
        let edits = &self.debugger.timeline().recipe().options.edits;
        edits.iter().map(ToString::to_string).collect()
    }

    /// Takes note of a save that has ended.
    pub fn note_saved(&mut self, saved: Saved) {
        self.debugger.marks.note_saved(saved.bookmarks);
        if saved.file.is_some() {
            (self.trace_file, self.has_saved) = (saved.file, true);
        }
    }

    /// The command that opens a session on this run, at the cursor.
    pub fn command_line(&self) -> Result<String> {
        let Some(provenance) = &self.provenance else {
            refuse!("No command line makes this run; save it as a trace.")
        };
        let line = provenance.command_line(self.debugger.timeline().recipe());
        Ok(format!("{line} --at {}", self.debugger.cursor()))
    }
}
