//! The numbers by which the client names cores, frames, variables and source files.

use color_eyre::Result;
use color_eyre::eyre::eyre;
use q7dbg::address::CoreId;
use q7dbg::session::Debugger;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

#[derive(Clone, Copy)]
pub struct Frame {
    pub core: CoreId,
    pub number: usize,
}

#[derive(Clone)]
pub enum Subject {
    /// The frame itself, and its arguments and locals.
    Locals,
    Registers,
    /// An expression, and the way from it to one of its parts.
    Value(String, Vec<usize>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    path: Option<PathBuf>,
    name: Option<String>,
    #[serde(default)]
    source_reference: usize,
}

pub struct Handles {
    /// These hold until the cursor moves.
    subjects: Vec<(Frame, Subject)>,
    /// The recorded paths of the source files whose text the client gets from us.
    files: Vec<String>,
    /// The numbers that the client gives the first line and the first column.
    pub first_line: u32,
    pub first_column: u32,
}

impl Default for Handles {
    fn default() -> Self {
        Self {
            subjects: Vec::new(),
            files: Vec::new(),
            first_line: 1,
            first_column: 1,
        }
    }
}

/// Some clients take a thread's id of 0 for none.
pub fn thread_of(core: CoreId) -> usize {
    core.index() + 1
}

pub fn core_of(debugger: &Debugger, thread: usize) -> Result<CoreId> {
    debugger
        .core_numbered(thread.wrapping_sub(1))
        .map_err(|_| eyre!("there is no thread {thread}"))
}

impl Handles {
    pub fn add(&mut self, frame: Frame, subject: Subject) -> usize {
        self.subjects.push((frame, subject));
        self.subjects.len()
    }

    pub fn forget(&mut self) {
        self.subjects.clear();
    }

    /// Looks `handle` up, and selects its core and its frame.
    pub fn select(&self, handle: usize, debugger: &mut Debugger) -> Result<(Frame, Subject)> {
        let found = self.subjects.get(handle.wrapping_sub(1)).cloned();
        let (frame, subject) = found
            .ok_or_else(|| eyre!("no frame or variable has the number {handle} at this stop"))?;
        debugger.pick_core(Some(frame.core));
        debugger.pick_frame(frame.number)?;
        Ok((frame, subject))
    }

    pub fn line(&self, number: u32) -> u32 {
        (number + self.first_line).saturating_sub(1)
    }

    /// The source and the line's number as the client wants them, if the file can be found.
    pub fn place(
        &mut self,
        line: &q7dbg::program::dwarf::SourceLine,
        debugger: &Debugger,
    ) -> Option<(Value, u32)> {
        Some((self.source(&line.path, debugger)?, self.line(line.number)))
    }

    /// The file that DWARF names `recorded`: by its path if it is on disk, and else by a number.
    fn source(&mut self, recorded: &str, debugger: &Debugger) -> Option<Value> {
        let name = recorded.rsplit(['/', '\\']).next();
        if let Some(path) = debugger.source_path(recorded) {
            return Some(json!({"name": name, "path": path.to_string_lossy()}));
        }
        debugger.source_text(recorded)?;
        let position = self
            .files
            .iter()
            .position(|known| known == recorded)
            .unwrap_or_else(|| {
                self.files.push(recorded.into());
                self.files.len() - 1
            });
        // Some clients give back only the path. Others open it, so it must not lead to a file of the user's.
        let parts = ["(embedded)"].into_iter().chain(
            recorded
                .split(['/', '\\'])
                .filter(|part| !["", ".", ".."].contains(part)),
        );
        Some(
            json!({"name": name, "path": Vec::from_iter(parts).join("/"), "sourceReference": position + 1}),
        )
    }

    pub fn file(&self, reference: usize) -> Option<&str> {
        self.files
            .get(reference.wrapping_sub(1))
            .map(String::as_str)
    }

    /// The path under which DWARF knows `source`.
    pub fn recorded_path(&self, source: &Source, debugger: &Debugger) -> Option<String> {
        let by_path = || {
            debugger.recorded_path(
                &source
                    .path
                    .clone()
                    .or(source.name.as_ref().map(PathBuf::from))?,
            )
        };
        self.file(source.source_reference)
            .map(str::to_owned)
            .or_else(by_path)
    }
}

impl Source {
    /// What tells this file from the others.
    pub fn key(&self) -> String {
        match &self.path {
            Some(path) if self.source_reference == 0 => path.to_string_lossy().into(),
            _ => format!(
                "{} {}",
                self.source_reference,
                self.name.as_deref().unwrap_or_default()
            ),
        }
    }
}
