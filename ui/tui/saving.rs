//! Saving the session's run as a trace, and keeping bookmarks that were not saved.

use super::Session;
use super::prompt::Purpose;
use super::request::Request;
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::files::{FileError, Output};
use q7dbg::model::Bookmark;
use q7dbg::session::Marks;
use q7dbg::text;
use q7dbg::timeline::Timeline;
use q7dbg::trace::{Ending, FORMAT_VERSION, Store};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub const SAVING: &str = "Saving";

/// The trace that holds the session's run, as it was when the session last read or wrote it.
#[derive(Clone, PartialEq)]
pub struct TraceFile {
    path: PathBuf,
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
}

/// The first of `NAME.q7t`, `NAME-2.q7t` and so on that is not in `folder` yet.
fn free_name(folder: &Path, timeline: &Timeline) -> PathBuf {
    let subject = Path::new(timeline.recipe().subject());
    let stem: String = subject
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .chars()
        .take(60)
        .collect();
    let numbered = (2..).map(|number| format!("{stem}-{number}.q7t"));
    let mut paths = [format!("{stem}.q7t")]
        .into_iter()
        .chain(numbered)
        .map(|name| folder.join(name));
    paths.find(|path| !path.exists()).unwrap_or_default()
}

fn write(timeline: &Timeline, bookmarks: Vec<Bookmark>, output: Output, path: &Path) -> Result<()> {
    timeline.save(Store::file(&text::path(path), output.handle()?), bookmarks)?;
    Ok(output.commit()?)
}

/// Writes a run with its bookmarks into the user's state folder.
fn write_recovery(timeline: &Timeline, bookmarks: Vec<Bookmark>) -> Result<PathBuf> {
    let state = dirs::state_dir().or_else(dirs::data_local_dir);
    let folder = state
        .ok_or_else(|| eyre!("there is no home folder"))?
        .join("q7dbg");
    std::fs::create_dir_all(&folder).map_err(|cause| FileError::write(&folder, cause))?;
    let path = free_name(&folder, timeline);
    write(timeline, bookmarks, Output::create(&path, &[])?, &path)?;
    Ok(path)
}

impl Session {
    /// Into the open trace if that changes nothing but its bookmarks; else it asks for a name.
    pub(super) fn save_or_ask(&mut self) -> Result<()> {
        let timeline = self.debugger.timeline();
        let obstacle = match &self.trace_file {
            None => None,
            Some(file) if TraceFile::at(&file.path).as_ref() != Some(file) => {
                Some("has changed on disk")
            }
            Some(_) if timeline.format() != FORMAT_VERSION && !self.has_saved => {
                Some("is in an older format")
            }
            Some(_) if timeline.ending() == Ending::Truncated && !self.has_saved => {
                Some("is cut short")
            }
            Some(TraceFile { path, .. }) => {
                return self.save_with(Output::create(path, &[])?, path.clone());
            }
        };
        let suggestion = text::path(&free_name(Path::new(""), timeline));
        self.ask(Purpose::Save, &suggestion);
        if let Some(obstacle) = obstacle {
            self.say(format!("The open trace {obstacle}, and stays as it is."));
        }
        Ok(())
    }

    pub(super) fn save_as_new(&mut self, path: &Path) -> Result<()> {
        if path.exists() {
            // An input or a folder has a reason of its own to be refused.
            self.output(path)?;
            bail!(
                "{0} is there already; choose another name, or replace it with :save! {0}",
                text::path(path)
            );
        }
        self.save(path)
    }

    pub(super) fn save(&mut self, path: &Path) -> Result<()> {
        self.save_with(self.output(path)?, path.to_owned())
    }

    fn output(&self, path: &Path) -> Result<Output, FileError> {
        crate::subject::output::create(
            path,
            &self.inputs,
            self.debugger.timeline().recipe(),
            &self.debugger.sources,
        )
    }

    /// What quitting would lose, as in "your bookmarks".
    pub(super) fn unsaved_work(&self) -> Option<String> {
        let branches: Vec<_> = self
            .unsaved_branches()
            .map(|(id, _)| id.to_string())
            .collect();
        self.unsaved_bookmarks().or_else(|| match &branches[..] {
            [] => None,
            [only] => Some(format!("edits on branch {only}")),
            _ => Some(format!("edits on branches {}", branches.join(", "))),
        })
    }

    fn save_with(&mut self, output: Output, path: PathBuf) -> Result<()> {
        let bookmarks = self.debugger.marks.bookmarks.clone();
        let work = move |timeline: &Timeline| {
            write(timeline, bookmarks.clone(), output, &path)?;
            let is_whole = timeline.ending() != Ending::Recording;
            let so_far = if is_whole { "" } else { " so far" };
            let events = text::counted(timeline.count(), "event");
            let report = Request::say(format!("Saved {}: {events}{so_far}.", text::path(&path)));
            let file = TraceFile::at(&path).filter(|_| is_whole);
            Ok(Request::Several(vec![
                Request::NoteSaved(bookmarks, file),
                report,
            ]))
        };
        self.fulfil(Request::work(SAVING, work))
    }

    pub(super) fn note_saved(&mut self, bookmarks: Vec<Bookmark>, file: Option<TraceFile>) {
        self.debugger.marks.note_saved(bookmarks);
        if file.is_some() {
            self.trace_file = file;
            self.has_saved = true;
        }
    }

    /// For a session that ends without the user having been asked: lets a save finish, and keeps
    /// what is still unsaved. Gives a sentence about each run that had such bookmarks.
    pub(super) fn rescue(mut self) -> Vec<String> {
        self.finish_jobs(SAVING);
        let mut runs = vec![(self.debugger.timeline(), &self.debugger.marks)];
        runs.extend(self.tour.iter().flat_map(|tour| tour.left_runs()));
        runs.extend(
            self.branches
                .parked
                .values()
                .map(|branch| (branch.debugger.timeline(), &branch.debugger.marks)),
        );
        runs.retain(|(_, marks)| marks.has_unsaved_bookmarks());
        let rescue = |(timeline, marks): (&Timeline, &Marks)| match write_recovery(
            timeline,
            marks.bookmarks.clone(),
        ) {
            Ok(path) => format!("your unsaved bookmarks are kept in {}", text::path(&path)),
            Err(error) => {
                let describe = |mark: &Bookmark| {
                    format!("\n  event {}: {} {}", mark.event, mark.name, mark.note)
                };
                let listed: String = marks.bookmarks.iter().map(describe).collect();
                format!("your bookmarks could not be kept ({error}). They were:{listed}")
            }
        };
        let mut sentences: Vec<_> = runs.into_iter().map(rescue).collect();
        for (id, debugger) in self
            .unsaved_branches()
            .filter(|(_, debugger)| !debugger.marks.has_unsaved_bookmarks())
        {
            let timeline = debugger.timeline().latest();
            sentences.push(
                match write_recovery(&timeline, debugger.marks.bookmarks.clone()) {
                    Ok(path) => {
                        format!("your unsaved branch {id} is kept in {}", text::path(&path))
                    }
                    Err(error) => {
                        let edits: String = timeline
                            .recipe()
                            .options
                            .edits
                            .iter()
                            .map(|edit| format!(" {edit}"))
                            .collect();
                        format!("branch {id} could not be kept ({error}). Its edits were:{edits}")
                    }
                },
            );
        }
        sentences
    }
}
