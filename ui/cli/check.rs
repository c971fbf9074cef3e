use super::args::finished;
use super::prelink::end_of_prelink;
use super::{Exit, Out, report};
use crate::streams::note;
use color_eyre::eyre::{Result, bail};
use q7dbg::formats::neff::Graph;
use q7dbg::inputs::PlacedLibrary;
use q7dbg::model::EventIndex;
use q7dbg::model::event::{Event, FindingCode, Kind, KindSet, Severity};
use q7dbg::recipe::Recipe;
use q7dbg::search::Query;
use q7dbg::session::{self, HostFile, NeffFile, OpenedFile, RunArgs, RunDepth, Subject};
use q7dbg::{describe, text, timeline};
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

/// One thing to check in a file.
#[derive(Clone, Copy)]
enum Part<'a> {
    Whole,
    Blob(&'a HostFile, usize),
    Graph(&'a NeffFile, &'a Graph),
}

impl Part<'_> {
    /// The text that follows the file's name to identify this part.
    fn label(self) -> String {
        match self {
            Self::Blob(_, number) => format!(" blob {number}"),
            Self::Graph(file, graph) if file.neff.graphs.len() > 1 => format!(" {}", graph.name),
            _ => String::new(),
        }
    }

    fn description(self) -> Vec<String> {
        match self {
            Self::Graph(file, graph) => [format!("a NEFF {}", file.neff.origin())]
                .into_iter()
                .chain(graph.description())
                .collect(),
            _ => Vec::new(),
        }
    }

    fn keys(self) -> Value {
        match self {
            Self::Whole => json!({}),
            Self::Blob(host, number) => {
                json!({"blob": number, "name": host.library.blobs[number].name})
            }
            Self::Graph(file, graph) => {
                let engines = graph
                    .records
                    .iter()
                    .map(|(engine, &count)| (engine.to_string(), count));
                let pool = graph.pool_opcodes.iter().map(|(opcode, count)| {
                    json!({"opcode": opcode.0, "name": opcode.name(), "count": count})
                });
                json!({
                    "graph": graph.name,
                    "chip": file.neff.chip,
                    "compiler": file.neff.compiler,
                    "engines": Value::from_iter(engines),
                    "pool": Value::from_iter(pool),
                })
            }
        }
    }
}

/// Checks every part and returns the worst exit code. An error in one does not hide the others.
fn worst<T>(
    parts: impl IntoIterator<Item = T>,
    out: &mut Out,
    mut check: impl FnMut(T, &mut Out) -> Result<Exit>,
) -> Result<Exit> {
    let mut worst = Exit::Fine;
    for part in parts {
        let exit = check(part, out);
        out.flush()?;
        worst = worst.max(exit.unwrap_or_else(|error| Exit::reporting(&error)));
    }
    Ok(worst)
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        self.run.target()?;
        self.run.refuse_ignored(RunDepth::Prelink)?;
        worst(&self.files, out, |file, out| self.file(file, out))
    }

    fn file(&self, file: &Path, out: &mut Out) -> Result<Exit> {
        match session::read(file)? {
            OpenedFile::HostLibrary(host) => {
                host.require_blobs()?;
                let numbers = match &self.run.blob {
                    Some(word) => vec![host.find_blob(Some(word))?],
                    None if self.run.edits.all().next().is_some() => {
                        bail!("an edit is for one blob; choose it with --blob")
                    }
                    None => (0..host.library.blobs.len()).collect(),
                };
                host.library
                    .gaps
                    .iter()
                    .for_each(|gap| note(format_args!("q7dbg: {}: {gap}", host.input.name)));
                worst(numbers, out, |number, out| {
                    let mut run = self.run.clone();
                    run.blob = Some(number.to_string());
                    let subject = run.subject_of(
                        Some(OpenedFile::HostLibrary(host.clone())),
                        RunDepth::Prelink,
                    )?;
                    self.prelink(file, Part::Blob(&host, number), subject, out)
                })
            }
            OpenedFile::Neff(neff) => self.neff(file, &neff, out),
            contents => self.prelink(
                file,
                Part::Whole,
                self.run.subject_of(Some(contents), RunDepth::Prelink)?,
                out,
            ),
        }
    }

    fn neff(&self, file: &Path, neff: &NeffFile, out: &mut Out) -> Result<Exit> {
        if !neff.has_kernels() && !self.json {
            writeln!(
                out,
                "{}: no verdict, since there is no kernel to check",
                text::path(file)
            )?;
            writeln!(out, "  It is a NEFF {}.", neff.neff.origin())?;
            neff.description()
                .iter()
                .try_for_each(|line| writeln!(out, "  {line}"))?;
            return Ok(Exit::NoVerdict);
        }
        let is_one_chosen =
            self.run.kernels.graph.is_some() || self.run.edits.all().next().is_some();
        let graphs = if is_one_chosen && neff.has_kernels() {
            vec![self.run.kernels.graph_of(neff)?]
        } else {
            neff.neff.graphs.iter().collect()
        };
        worst(graphs, out, |graph, out| {
            if graph.kernels.is_empty() {
                return self.graph_without_kernels(file, neff, graph, out);
            }
            let mut run = self.run.clone();
            run.kernels.graph = Some(graph.name.clone());
            self.prelink(
                file,
                Part::Graph(neff, graph),
                run.of_neff(neff, RunDepth::Prelink)?,
                out,
            )
        })
    }

    fn graph_without_kernels(
        &self,
        file: &Path,
        neff: &NeffFile,
        graph: &Graph,
        out: &mut Out,
    ) -> Result<Exit> {
        let part = Part::Graph(neff, graph);
        if self.json {
            let warning = neff.neff.has_wrong_digest.then(|| {
                json_finding(
                    FindingCode::BadChecksum,
                    Severity::Warning,
                    None,
                    describe::BAD_CHECKSUM,
                )
            });
            let verdict = json!({"target": null, "status": null, "message": null, "log": null});
            start_json(file, [part.keys(), verdict], out)?;
            writeln!(
                out,
                "{}]}}",
                warning
                    .map(|warning| warning.to_string())
                    .unwrap_or_default()
            )?;
        } else {
            writeln!(
                out,
                "{}{}: it calls no kernel",
                text::path(file),
                part.label()
            )?;
            graph
                .description()
                .iter()
                .try_for_each(|line| writeln!(out, "  {line}"))?;
        }
        Ok(if neff.has_kernels() {
            Exit::Fine
        } else {
            Exit::NoVerdict
        })
    }

    fn prelink(
        &self,
        file: &Path,
        part: Part,
        mut subject: Subject,
        out: &mut Out,
    ) -> Result<Exit> {
        let remark = subject.take_remark();
        let timeline = finished(subject)?;
        let recipe = timeline.recipe();
        // A trace is judged as a whole, and one of firmware alone has no prelink.
        let end = recipe
            .has_prelink()
            .then(|| end_of_prelink(&timeline))
            .transpose()?;
        let outcome = report::analysed_outcome(&timeline)?;
        let rejection = if let Some(Event::Status(rejection)) = end.as_deref() {
            Some(rejection)
        } else {
            None
        };
        // The statuses of the validator for kernel libraries are not known.
        let status = (!matches!(end.as_deref(), Some(Event::Finding(_))))
            .then(|| rejection.map_or(0, |rejection| rejection.status()));
        if !self.json {
            let status = status.map_or("refused".into(), |status| format!("status {status}"));
            writeln!(
                out,
                "{}{}: {status}, {}",
                text::path(file),
                part.label(),
                report::tally(outcome)
            )?;
            let lines = [
                Vec::from_iter(remark),
                part.description(),
                describe::inventory(recipe),
                report::analysed_problems(&timeline)?,
            ];
            lines
                .concat()
                .iter()
                .try_for_each(|line| writeln!(out, "  {line}"))?;
            return Ok(Exit::of(&timeline));
        }
        let edits = recipe.options.edits.iter().map(ToString::to_string);
        let keys = [
            Some(part.keys()),
            (outcome.edits > 0).then(|| json!({"edits": Value::from_iter(edits)})),
            recipe
                .target
                .runtime
                .is_some()
                .then(|| json_inventory(recipe)),
            Some(json!({
                "target": recipe.target.name,
                "status": status,
                "message": rejection.map(|rejection| format!("{}. {}", rejection.cause(), rejection.advice())),
                "log": rejection.and_then(|rejection| rejection.log_line()),
            })),
        ];
        start_json(file, keys.into_iter().flatten(), out)?;
        // The findings are streamed, because there can be one for each relocation.
        let mut separator = "";
        let mut write = |finding: Value| {
            write!(
                out,
                "{}{}",
                std::mem::replace(&mut separator, ","),
                text::json(&finding)
            )
        };
        timeline::for_each(
            &timeline,
            &Query::kinds(KindSet::of(&[Kind::Finding])),
            timeline.events(),
            |index, event| -> Result<()> {
                if let Event::Finding(finding) = event {
                    let message = finding.message(&timeline.symbols_at(index));
                    write(json_finding(
                        finding.code(),
                        finding.severity(),
                        Some(index),
                        &message,
                    ))?;
                }
                Ok(())
            },
        )?;

        writeln!(out, "]}}")?;
        Ok(Exit::of(&timeline))
    }
}

/// Starts a line's JSON object: the file, the keys of all `objects`, and the opening of `findings`.
fn start_json(
    file: &Path,
    objects: impl IntoIterator<Item = Value>,
    out: &mut Out,
) -> std::io::Result<()> {
    write!(
        out,
        "{{\"file\":{},",
        text::json(&json!(file.to_string_lossy()))
    )?;
    for object in objects {
        for (key, value) in object.as_object().into_iter().flatten() {
            write!(out, "\"{key}\":{},", text::json(value))?;
        }
    }
    write!(out, "\"findings\":[")
}

fn json_finding(
    code: impl ToString,
    severity: Severity,
    event: Option<EventIndex>,
    message: &str,
) -> Value {
    json!({"code": code.to_string(), "severity": severity.to_string(), "event": event, "message": message})
}

fn json_inventory(recipe: &Recipe) -> Value {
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
    json!({
        "libraries": Value::from_iter(inventory.libraries.iter().map(library)),
        "calls": Value::from_iter(inventory.calls().map(|call| call.name.as_str())),
        "budgets": {"code": code, "data": data},
    })
}
