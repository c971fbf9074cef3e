use super::args::{FileArgs, choice};
use super::{Exit, Out, note, progress};
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::model::event::{Event, Kind, KindSet};
use q7dbg::query::{self, At, Query};
use q7dbg::timeline::Timeline;
use serde_json::json;
use std::io::{IsTerminal, Write};

/// Print events
#[derive(clap::Args)]
#[command(after_help = "Examples:
  q7dbg log sample:tiny --to 20
  q7dbg log sample:pool --kind splice,claim --json
  q7dbg log sample:pool --where 'reg:memctl core:0'")]
pub struct Args {
    /// One JSON object an event
    #[arg(long)]
    json: bool,
    /// Only these kinds
    #[arg(
        long,
        value_name = "K,..",
        value_delimiter = ',',
        ignore_case = true,
        value_parser = choice::<Kind>()
    )]
    kind: Vec<Kind>,
    /// Only the events that this query matches
    #[arg(long = "where", value_name = "QUERY")]
    query: Option<String>,
    /// The first event
    #[arg(long, value_name = "N", default_value = "0")]
    from: At,
    /// The last event
    #[arg(long, value_name = "N", default_value = "end")]
    to: At,
    #[command(flatten)]
    subject: FileArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let timeline = self.subject.timeline()?;
        let first = self.from.index(&timeline)?;
        let last = self.to.index(&timeline).unwrap_or(timeline.last());
        if first > last {
            bail!("--from is event {first}, which is after --to, event {last}");
        }
        let mut wanted = if self.kind.is_empty() {
            Query::everything()
        } else {
            Query::kinds(KindSet::of(&self.kind))
        };
        if let Some(text) = &self.query {
            let typed =
                Query::parse(text, &timeline).map_err(|error| eyre!(error.pointing_into(text)))?;
            typed
                .hints()
                .iter()
                .for_each(|hint| note(format_args!("q7dbg: {hint}")));
            wanted = wanted.and(typed);
        }
        let phases = timeline.phases();
        let width = timeline.last().to_string().len();
        let print = |index, event: &Event| -> Result<()> {
            let phase = phases
                .iter()
                .find(|(_, events)| events.contains(index))
                .map(|(phase, _)| *phase)
                .unwrap_or_default();
            let kind = event.kind();
            let text = timeline.sentence(index, event);
            if self.json {
                write!(
                    out,
                    "{{\"index\":{index},\"phase\":\"{phase}\",\"kind\":\"{kind}\",\"text\":{}",
                    json!(text)
                )?;
                crate::fields::of(event)
                    .iter()
                    .try_for_each(|(key, value)| write!(out, ",\"{key}\":{value}"))?;
                return Ok(writeln!(out, "}}")?);
            }
            let core = event
                .core()
                .map_or(String::new(), |core| format!("c{core}"));
            Ok(writeln!(
                out,
                "{index:>width$}  {phase:8} {core:2} {kind:13} {text}"
            )?)
        };
        let work =
            |timeline: &Timeline| query::for_each(timeline, &wanted, first.until(last + 1), print);
        // A bar would get in the way of lines on the same terminal.
        if std::io::stdout().is_terminal() {
            work(&timeline)
        } else {
            progress::reading("listing", &timeline, work)
        }?;
        Ok(Exit::Fine)
    }
}
