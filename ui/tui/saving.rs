//! Saving the session's run as a trace.

use super::Session;
use super::request::Request;
use color_eyre::eyre::{Result, bail};
use q7dbg::files::Output;
use q7dbg::text;
use q7dbg::timeline::Timeline;
use q7dbg::trace::Store;
use std::path::Path;

impl Session {
    pub(super) fn suggested_trace_name(&self) -> String {
        let subject = Path::new(self.debugger.timeline().recipe().subject());
        let stem = subject.file_stem().unwrap_or_default().to_string_lossy();
        let numbered = (2..100).map(|number| format!("{stem}-{number}.q7t"));
        let mut names = [format!("{stem}.q7t")].into_iter().chain(numbered);
        names
            .find(|name| !Path::new(name).exists())
            .unwrap_or_default()
    }

    pub(super) fn save_as_new(&mut self, path: &Path) -> Result<()> {
        if path.exists() {
            // An input or a folder has a reason of its own to be refused.
            Output::create(path, &self.inputs)?;
            bail!(
                "{0} is there already; choose another name, or replace it with :save! {0}",
                text::path(path)
            );
        }
        self.save(path)
    }

    pub(super) fn save(&mut self, path: &Path) -> Result<()> {
        let output = Output::create(path, &self.inputs)?;
        let name = text::path(path);
        let bookmarks = self.debugger.marks.bookmarks.clone();
        let so_far = if self.debugger.is_recording() {
            " so far"
        } else {
            ""
        };
        let work = move |timeline: &Timeline| {
            timeline.save(Store::file(&name, output.handle()?), bookmarks.clone())?;
            output.commit()?;
            let events = text::counted(timeline.count(), "event");
            let report = Request::say(format!("Saved {name}: {events}{so_far}."));
            Ok(Request::Several(vec![
                Request::NoteSaved(bookmarks),
                report,
            ]))
        };
        self.fulfil(Request::work("Saving", work))
    }
}
