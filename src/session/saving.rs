//! Saves a run as a trace, and keeps work that was never saved.

use super::error::Result;
use crate::files::{FileError, Output};
use crate::model::Bookmark;
use crate::text;
use crate::timeline::Timeline;
use crate::trace::{Ending, FORMAT_VERSION, Store};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::model::Annotations;

/// The trace that holds a run, as it was when the session last read or wrote it.
#[derive(Clone, PartialEq)]
pub(super) struct TraceFile {
    pub path: PathBuf,
    size: u64,
    modified: SystemTime,
}

impl TraceFile {
    pub fn at(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(Self {
            path: path.to_owned(),
            size: metadata.len(),
            modified: metadata.modified().ok()?,
        })
    }

    /// Says why saving over it would change more than its bookmarks.
    pub fn obstacle(&self, timeline: &Timeline, is_ours: bool) -> Option<&'static str> {
        match timeline.ending() {
            _ if Self::at(&self.path).as_ref() != Some(self) => Some("has changed on disk"),
            _ if is_ours => None,
            _ if timeline.format() != FORMAT_VERSION => Some("is in an older format"),
            ending => (ending == Ending::Truncated).then_some("is cut short"),
        }
    }
}

/// The first of `NAME.q7t`, `NAME-2.q7t` and so on that is not in `folder` yet.
pub fn free_name(folder: &Path, timeline: &Timeline) -> PathBuf {
    let stem = Path::new(timeline.recipe().subject()).file_stem();
    let stem = String::from_iter(stem.unwrap_or_default().to_string_lossy().chars().take(60));
    let numbered = (2..).map(|number| format!("{stem}-{number}.q7t"));
    let names = [format!("{stem}.q7t")].into_iter().chain(numbered);
    names
        .map(|name| folder.join(name))
        .find(|path| !path.exists())
        .unwrap_or_default()
}

/// A save that is ready to run, on any thread.
pub struct Save {
    pub(super) output: Output,
    pub(super) path: PathBuf,
    pub(super) annotations: Annotations,
}

/// A save that has ended.
pub struct Saved {
    /// A sentence that says what was saved, and where.
    pub report: String,
    pub(super) bookmarks: Vec<Bookmark>,
    /// The file that now holds the run. It is `None` if the run was still being recorded.
    pub(super) file: Option<TraceFile>,
}

impl Save {
    /// Writes the file, which appears whole or not at all.
    pub fn run(self, timeline: &Timeline) -> Result<Saved> {
        let name = text::path(&self.path);
        timeline.save(
            Store::file(&name, self.output.handle()?),
            self.annotations.clone(),
        )?;
        self.output.commit()?;
        let is_whole = timeline.ending() != Ending::Recording;
        let so_far = if is_whole { "" } else { " so far" };
        let events = text::counted(timeline.count(), "event");
        Ok(Saved {
            report: format!("Saved {name}: {events}{so_far}."),
            bookmarks: self.annotations.bookmarks,
            file: TraceFile::at(&self.path).filter(|_| is_whole),
        })
    }
}

/// Writes a run into the user's state folder, and gives the file's name.
pub(super) fn keep(timeline: &Timeline, annotations: Annotations) -> Result<String> {
    let state = dirs::state_dir().or_else(dirs::data_local_dir);
    let folder = state
        .ok_or_else(|| refusal!("there is no home folder"))?
        .join("q7dbg");
    std::fs::create_dir_all(&folder).map_err(|cause| FileError::write(&folder, cause))?;
    let path = free_name(&folder, timeline);
    let (output, name) = (Output::create(&path, &[])?, text::path(&path));
    Save {
        output,
        path,
        annotations,
    }
    .run(timeline)
    .map(|_| name)
}

/// Keeps bookmarks that were not saved, and says where. If that fails, the sentence lists them.
pub fn keep_bookmarks(timeline: &Timeline, marks: &super::Marks) -> String {
    let describe =
        |Bookmark { event, name, note }: &Bookmark| format!("\n  event {event}: {name} {note}");
    match keep(timeline, marks.annotations()) {
        Ok(path) => format!("your unsaved bookmarks are kept in {path}"),
        Err(error) => {
            let listed = String::from_iter(marks.bookmarks.iter().map(describe));
            format!("your bookmarks could not be kept ({error}). They were:{listed}")
        }
    }
}
