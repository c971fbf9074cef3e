use super::args::FileArgs;
use super::{Exit, Out, progress};
use crate::streams::note;
use color_eyre::eyre::{Result, bail};
use q7dbg::analysis::{CallCycles, Cost, Profile};
use q7dbg::program::dwarf::SourceLine;
use q7dbg::session::{Debugger, RunDepth};
use q7dbg::target::Target;
use q7dbg::text::{self, grouped, number};
use serde_json::{Value, json};
use std::io::Write;

/// Estimate each call's cycles, and say where they go
#[derive(clap::Args)]
#[command(after_help = "Examples:
  q7dbg profile sample:tiles
  q7dbg profile sample:devices --by line
  q7dbg profile sample:tiles --folded > stacks.txt")]
pub struct Args {
    /// What a row is
    #[arg(
        long,
        ignore_case = true,
        default_value = "function",
        conflicts_with = "folded"
    )]
    by: By,
    /// Count only this core's work in the rows [default: that of all]
    #[arg(long, value_name = "C", value_parser = number::<u8>)]
    core: Option<u8>,
    /// A line for each call stack, for flame graphs
    #[arg(long, conflicts_with = "json")]
    folded: bool,
    /// One JSON object a call, and then one a row
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    subject: FileArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Function,
    Line,
}

/// A function or a line. Only a function has a total.
struct Row<'a> {
    function: &'a str,
    line: Option<&'a SourceLine>,
    own: Cost,
    total: Option<u64>,
}

fn slowest(call: &CallCycles, target: &Target) -> (u64, Option<f64>) {
    let cycles = call.cores.iter().copied().max().unwrap_or(0);
    (
        cycles,
        target
            .cycles
            .map(|table| cycles as f64 / f64::from(table.megahertz)),
    )
}

fn write_json(out: &mut Out, calls: &[CallCycles], rows: &[Row], target: &Target) -> Result<()> {
    let calls = calls.iter().map(|call| {
        let (cycles, microseconds) = slowest(call, target);
        json!({"kind": "call", "kernel": call.kernel, "cycles": cycles, "cores": call.cores, "microseconds": microseconds})
    });
    let rows = rows.iter().map(|row| {
        let mut keys = json!({
            "kind": if row.total.is_some() { "function" } else { "line" },
            "function": row.function,
            "file": row.line.map(|line| &*line.path),
            "line": row.line.map(|line| line.number),
            "cycles": row.own.cycles,
            "instructions": row.own.instructions,
        });
        row.total
            .into_iter()
            .for_each(|total| keys["total"] = total.into());
        keys
    });
    Ok(calls
        .chain(rows)
        .try_for_each(|keys: Value| writeln!(out, "{}", text::json(&keys)))?)
}

fn write_table(
    out: &mut Out,
    calls: &[CallCycles],
    rows: &[Row],
    by: By,
    target: &Target,
) -> Result<()> {
    for call in calls {
        let (cycles, microseconds) = slowest(call, target);
        let time = microseconds
            .map(|time| format!(", or {time:.1} microseconds,"))
            .unwrap_or_default();
        writeln!(
            out,
            "{}: {}{time} on the slowest core",
            call.kernel,
            text::counted(cycles, "cycle")
        )?;
        writeln!(
            out,
            "  by core: {}",
            Vec::from_iter(call.cores.iter().map(|&cycles| grouped(cycles))).join("  ")
        )?;
    }
    let all: u64 = rows.iter().map(|row| row.own.cycles).sum();
    let last_titles = if let By::Function = by {
        "  with callees  function"
    } else {
        "  line"
    };
    writeln!(out, "\n{:>13}  share  instructions{last_titles}", "cycles")?;
    for Row {
        function,
        line,
        own,
        total,
    } in rows
    {
        let share = 100.0 * own.cycles as f64 / all.max(1) as f64;
        let place = match (total, line) {
            (Some(total), _) => format!("{:>12}  {function}", grouped(*total)),
            (None, Some(line)) => format!("{line} in {function}"),
            (None, None) => format!("no line, in {function}"),
        };
        writeln!(
            out,
            "{:>13} {share:5.1}%  {:>12}  {place}",
            grouped(own.cycles),
            grouped(own.instructions)
        )?;
    }
    Ok(writeln!(out, "\n{}", basis(target))?)
}

fn basis(target: &Target) -> String {
    match target.cycles {
        Some(_) => format!(
            "This is an estimate from the [cycles] table of {}, with no caches and no contention.",
            target.name
        ),
        None => format!(
            "This is an estimate of one cycle an instruction, since {} has no [cycles] table.",
            target.name
        ),
    }
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let subject = self.subject.subject(RunDepth::Whole)?;
        if subject.recipe().options.schedule.is_some() {
            bail!(
                "--schedule adds random delays, which would count as cycles; profile a run without it"
            );
        }
        let timeline = super::args::finished(subject)?;
        super::report::early_stops(&timeline)?;
        let core = self
            .core
            .map(|number| Debugger::new(timeline.clone()).core_numbered(number.into()))
            .transpose()?;
        let profile = progress::reading("profiling", &timeline, |timeline| {
            Profile::of(timeline, core)
        })?;
        let rows = match self.by {
            By::Function => Vec::from_iter(profile.functions.iter().map(|own| Row {
                function: &own.name,
                line: own.line.as_ref(),
                own: own.own,
                total: Some(own.total),
            })),
            By::Line => Vec::from_iter(profile.lines.iter().map(|own| Row {
                function: &own.function,
                line: own.line.as_ref(),
                own: own.own,
                total: None,
            })),
        };
        if self.folded {
            profile
                .stacks
                .iter()
                .try_for_each(|(stack, cycles)| writeln!(out, "{} {cycles}", stack.join(";")))?;
        } else if self.json {
            write_json(out, &profile.calls, &rows, timeline.target())?;
        } else {
            return write_table(out, &profile.calls, &rows, self.by, timeline.target())
                .map(|()| Exit::Fine);
        }
        note(basis(timeline.target()));
        Ok(Exit::Fine)
    }
}
