use super::args::finished;
use super::prelink::end_of_prelink;
use super::{Exit, Out, report};
use crate::subject::{self, Contents, Reach, RunArgs, Subject};
use color_eyre::eyre::Result;
use q7dbg::model::event::{Event, Kind, KindSet};
use q7dbg::query::{self, Outcome};
use q7dbg::text;
use serde_json::json;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Prelink each blob, with no boot, and list its status and findings
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  q7dbg check sample:pool sample:overlap\n  q7dbg check --target \
                  generic --json sample:null-headers"
)]
pub struct Args {
    /// Blobs, traces or host libraries
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// One JSON object a blob
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        self.run.target()?;
        self.run.refuse_ignored(Reach::Prelink)?;
        let mut worst = Exit::Fine;
        for file in &self.files {
            // One file that cannot be read does not hide the others.
            let exit = self.file(file, out);
            out.flush()?;
            worst = worst.max(exit.unwrap_or_else(|error| Exit::reporting(&error)));
        }
        Ok(worst)
    }

    fn file(&self, file: &Path, out: &mut Out) -> Result<Exit> {
        match subject::read(file)? {
            Contents::HostLibrary(library) if self.run.blob.is_none() => {
                let mut worst = Exit::Fine;
                for (number, blob) in subject::embedded(&library)?.iter().enumerate() {
                    let recipe = self.run.recipe(
                        Some(subject::embedded_input(&library, number, blob)),
                        Reach::Prelink,
                    )?;
                    let exit = self.blob(file, Some(number), recipe.into(), out);
                    worst = worst.max(exit.unwrap_or_else(|error| Exit::reporting(&error)));
                }
                Ok(worst)
            }
            contents => self.blob(
                file,
                self.run.blob,
                self.run.subject_of(Some(contents), Reach::Prelink)?,
                out,
            ),
        }
    }

    fn blob(
        &self,
        file: &Path,
        number: Option<usize>,
        subject: Subject,
        out: &mut Out,
    ) -> Result<Exit> {
        let timeline = finished(subject)?;
        // A trace is judged as a whole, and one of firmware alone has no prelink.
        let has_prelink = timeline.recipe().blob.is_some();
        let end = has_prelink.then(|| end_of_prelink(&timeline)).transpose()?;
        let events = timeline.events();
        let outcome = Outcome::of(&timeline);
        let rejection = if let Some(Event::Status(rejection)) = end.as_deref() {
            Some(rejection)
        } else {
            None
        };
        let status = rejection.map_or(0, |rejection| rejection.status());

        if !self.json {
            let blob = number.map_or(String::new(), |number| format!(" blob {number}"));
            writeln!(
                out,
                "{}{blob}: status {status}, {}",
                text::path(file),
                report::tally(outcome)
            )?;
            report::all_problems(&timeline)?
                .iter()
                .try_for_each(|line| writeln!(out, "  {line}"))?;
            return Ok(Exit::of(&timeline));
        }
        let message =
            rejection.map(|rejection| format!("{}. {}", rejection.cause(), rejection.advice()));
        write!(out, "{{\"file\":{},", json_text(&file.to_string_lossy()))?;
        number.map_or(Ok(()), |number| write!(out, "\"blob\":{number},"))?;
        write!(
            out,
            "\"status\":{status},\"message\":{},\"log\":{},\"findings\":[",
            json!(message),
            json!(rejection.and_then(|rejection| rejection.log_line()))
        )?;
        // Streamed, because there can be one for each relocation.
        let mut separator = "";
        query::for_each(
            &timeline,
            &KindSet::of(&[Kind::Finding]),
            events,
            |index, event| -> Result<()> {
                let Event::Finding(finding) = event else {
                    return Ok(());
                };
                let code = finding.code();
                let object = json!({
                    "code": code.to_string(),
                    "severity": code.severity().to_string(),
                    "event": index,
                    "message": finding.message(),
                });
                Ok(write!(
                    out,
                    "{}{object}",
                    std::mem::replace(&mut separator, ",")
                )?)
            },
        )?;
        writeln!(out, "]}}")?;
        Ok(Exit::of(&timeline))
    }
}

/// JSON escapes only the first 32 control characters, and terminals obey more.
fn json_text(text: &str) -> String {
    let escaped = |c: char| {
        if c.is_control() {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    json!(text).to_string().chars().map(escaped).collect()
}
