//! What every front end needs: opening a file, moving through its run, branching and saving.
//!
//! A [`Session`] holds the branches of one subject. Each has a [`Debugger`], which is a cursor in
//! one run. Nothing here knows about a screen.

#[macro_use]
mod error;

mod boundaries;
mod branch;
mod branches;
pub mod config;
mod debugger;
mod lines;
mod open;
mod rows;
mod saving;
mod script;
mod stepping;

pub use branch::{Branch, BranchId};
pub use branches::{Reloaded, Session};
pub use debugger::{
    Arrival, BreakpointId, Debugger, Jumps, LiveCode, Marks, Moment, Motion, Search, SourceText,
    Sources, Where,
};
pub use error::SessionError;
pub use open::{
    EditArgs, HostFile, KernelArgs, NeffFile, OpenedFile, Provenance, RunArgs, RunDepth, Subject,
    choice, output, read, sample_name, start,
};
pub use rows::{Outline, Row};
pub use saving::{Save, Saved, free_name, keep_bookmarks};
pub use script::{ScriptFile, script_of};
pub use stepping::{Stride, handler_of, step};
