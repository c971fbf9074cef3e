use super::args::finished;
use super::prelink::end_of_prelink;
use super::{Exit, Out, report};
use crate::subject::{self, Contents, Reach, RunArgs, Subject};
use color_eyre::eyre::Result;
use q7dbg::describe;
use q7dbg::model::event::{Event, Kind, KindSet};
use q7dbg::model::{PlacedLibrary, Recipe};
use q7dbg::query::{self, Outcome};
use q7dbg::text;
use serde_json::{Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};

/// Prelink each blob, with no boot, and list its status and findings
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  q7dbg check sample:pool sample:overlap\n  q7dbg check --target \
                  generic --json sample:null-headers"
)]
pub struct Args {
    /// Blobs, NEFFs, traces or host libraries
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// One JSON object a blob
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunArgs,
}

/// Of a file that holds several things to check.
#[derive(Clone, Copy)]
enum Part<'a> {
    Blob(usize),
    Graph(&'a str),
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
                    if self.run.edits.all().next().is_some() {
                        color_eyre::eyre::bail!("an edit is for one blob; choose it with --blob");
                    }
                    let recipe = self.run.recipe(
                        Some(subject::embedded_input(&library, number, blob)),
                        Reach::Prelink,
                    )?;
                    let exit = self.blob(file, Some(Part::Blob(number)), recipe.into(), out);
                    worst = worst.max(exit.unwrap_or_else(|error| Exit::reporting(&error)));
                }
                Ok(worst)
            }
            Contents::Neff(neff)
                if self.run.edits.all().next().is_none()
                    && self.run.kernels.graph.is_none()
                    && neff.graphs_with_kernels().count() > 1 =>
            {
                let mut worst = Exit::Fine;
                for graph in neff.graphs_with_kernels() {
                    let mut run = self.run.clone();
                    run.kernels.graph = Some(graph.name.clone());
                    let exit = run.of_neff(&neff, Reach::Prelink).and_then(|subject| {
                        self.blob(file, Some(Part::Graph(&graph.name)), subject, out)
                    });
                    worst = worst.max(exit.unwrap_or_else(|error| Exit::reporting(&error)));
                }
                Ok(worst)
            }
            contents => self.blob(
                file,
                self.run.blob.map(Part::Blob),
                self.run.subject_of(Some(contents), Reach::Prelink)?,
                out,
            ),
        }
    }

    fn blob(
        &self,
        file: &Path,
        part: Option<Part>,
        subject: Subject,
        out: &mut Out,
    ) -> Result<Exit> {
        let timeline = finished(subject)?;
        // A trace is judged as a whole, and one of firmware alone has no prelink.
        let has_prelink = timeline.recipe().has_prelink();
        let end = has_prelink.then(|| end_of_prelink(&timeline)).transpose()?;
        let events = timeline.events();
        let mut outcome = Outcome::of(&timeline);
        let derived = report::unset_locals(&timeline, &mut outcome)?;
        let rejection = if let Some(Event::Status(rejection)) = end.as_deref() {
            Some(rejection)
        } else {
            None
        };
        // The statuses of the validator for kernel libraries are not known.
        let status = (!matches!(end.as_deref(), Some(Event::Finding(_))))
            .then(|| rejection.map_or(0, |rejection| rejection.status()));
        if !self.json {
            let part = match part {
                Some(Part::Blob(number)) => format!(" blob {number}"),
                Some(Part::Graph(name)) => format!(" {name}"),
                None => String::new(),
            };
            let status = status.map_or("refused".into(), |status| format!("status {status}"));
            writeln!(
                out,
                "{}{part}: {status}, {}",
                text::path(file),
                report::tally(outcome)
            )?;
            describe::inventory(timeline.recipe())
                .iter()
                .try_for_each(|line| writeln!(out, "  {line}"))?;
            report::all_problems(&timeline)?
                .iter()
                .chain(&derived)
                .try_for_each(|line| writeln!(out, "  {line}"))?;
            return Ok(Exit::of(&timeline));
        }
        let message =
            rejection.map(|rejection| format!("{}. {}", rejection.cause(), rejection.advice()));
        write!(out, "{{\"file\":{},", json_text(&file.to_string_lossy()))?;
        match part {
            Some(Part::Blob(number)) => write!(out, "\"blob\":{number},")?,
            Some(Part::Graph(name)) => write!(out, "\"graph\":{},", json!(name))?,
            None => {}
        }
        if outcome.edits > 0 {
            write!(
                out,
                "\"edits\":{},",
                Value::from_iter(
                    timeline
                        .recipe()
                        .options
                        .edits
                        .iter()
                        .map(ToString::to_string)
                )
            )?;
        }
        if timeline.target().runtime.is_some() {
            write_inventory(timeline.recipe(), out)?;
        }
        write!(
            out,
            "\"status\":{},\"message\":{},\"log\":{},\"findings\":[",
            json!(status),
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
                    "severity": finding.severity().to_string(),
                    "event": index,
                    "message": finding.message(&timeline.symbols_at(index)),
                });
                Ok(write!(
                    out,
                    "{}{object}",
                    std::mem::replace(&mut separator, ",")
                )?)
            },
        )?;
        for one in query::unset_locals(&timeline)?.iter() {
            let object = json!({
                "code": query::UnsetLocal::CODE,
                "severity": "warning",
                "event": one.event,
                "message": one.message,
            });
            write!(out, "{}{object}", std::mem::replace(&mut separator, ","))?;
        }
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

fn write_inventory(recipe: &Recipe, out: &mut Out) -> std::io::Result<()> {
    let inventory = recipe.inventory();
    let library = |library: &PlacedLibrary| {
        json!({
            "name": library.input.name,
            "kernels": Vec::from_iter(library.notes.kernels.iter().map(|note| &note.name)),
        })
    };
    let [code, data] = inventory
        .budgets
        .map(|budget| json!({"used": budget.used, "limit": budget.limit}));
    write!(
        out,
        "\"libraries\":{},\"calls\":{},\"budgets\":{},",
        Value::from_iter(inventory.libraries.iter().map(library)),
        Value::from_iter(inventory.calls().map(|call| call.name.as_str())),
        json!({"code": code, "data": data})
    )
}
