//! One branch of a session: a run, where it came from, and where it is saved.

use super::error::Result;
use super::saving::{Saved, TraceFile};
use super::{Debugger, Provenance};

use crate::recipe::{Edit, EditOption};

/// A branch's number, as users count them: from 1. It stays the same when others are deleted.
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
    /// What the user calls it, if anything.
    pub name: String,
    /// Whether the session made it by an edit. Only such a branch is extended, so the run of the files stays.
    pub(super) is_made_by_edits: bool,
    /// Whether a host script has been written of its edits.
    pub has_script: bool,
}

impl Branch {
    pub(super) fn new(debugger: Debugger, provenance: Option<Provenance>) -> Self {
        Self {
            debugger,
            provenance,
            trace_file: None,
            has_saved: false,
            name: String::new(),
            is_made_by_edits: false,
            has_script: false,
        }
    }

    /// Each of its edits and scripts, as the option that asks for that.
    pub fn edits(&self) -> Vec<String> {
        let edits = &self.debugger.timeline().recipe().options.edits;
        Edit::grouped(edits)
            .map(|group| group[0].arguments().join(" "))
            .collect()
    }

    /// Takes note of a save that has ended.
    pub fn note_saved(&mut self, saved: Saved) {
        self.debugger.marks.note_saved(saved.bookmarks);
        if saved.file.is_some() {
            (self.trace_file, self.has_saved) = (saved.file, true);
        }
    }

    /// Where the run comes from, if a command line can make it again.
    fn typable(&self) -> Result<&Provenance> {
        let Some(provenance) = &self.provenance else {
            refuse!("No command line makes this run; save it as a trace.")
        };
        let recipe = self.debugger.timeline().recipe();
        if provenance
            .own_edits(recipe)
            .iter()
            .any(|edit| edit.line.is_none() && edit.option() == EditOption::Load)
        {
            refuse!(
                "No option loads a file in the middle of a run; write the edits as a script, with :script FILE."
            );
        }
        Ok(provenance)
    }

    /// The file and the options that make this run, for a command or a walkthrough in `folder`.
    pub fn arguments_from(
        &self,
        folder: &std::path::Path,
    ) -> Result<(Option<String>, Vec<String>)> {
        Ok(self
            .typable()?
            .arguments_from(self.debugger.timeline().recipe(), folder))
    }

    /// The command that opens a session on this run, at the cursor.
    pub fn command_line(&self) -> Result<String> {
        let line = self
            .typable()?
            .command_line(self.debugger.timeline().recipe());
        Ok(format!("{line} --at {}", self.debugger.cursor()))
    }
}
