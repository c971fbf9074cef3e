use super::args::FileArgs;
use super::{Exit, Out, progress, report};
use crate::fields;
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::address::CoreId;
use q7dbg::analysis::{self, BootSteps};
use q7dbg::model::EventIndex;
use q7dbg::model::event::{Event, Kind, KindSet};
use q7dbg::search::{At, Query};
use q7dbg::session::choice;
use q7dbg::timeline::{self, Timeline};
use serde_json::{Map, Value, json};
use std::io::{IsTerminal, Write};
use std::sync::Arc;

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
            report::hints(&typed);
            wanted = wanted.and(typed);
        }
        let events = first.until(last + 1);

        let mut printer = Printer {
            out,
            timeline: &timeline,
            boot_steps: analysis::boot_steps(&timeline),
            is_json: self.json,
            width: timeline.last().to_string().len(),
            last: None,
        };
        let mut work = |timeline: &Timeline| {
            timeline::for_each(timeline, &wanted, events, |index, event| {
                printer.event(index, event)
            })
        };
        // A bar would get in the way of lines on the same terminal.
        if std::io::stdout().is_terminal() {
            work(&timeline)
        } else {
            progress::reading("listing", &timeline, work)
        }?;
        report::dwarf_gaps(timeline.symbols().program());
        report::unevaluated(&wanted)?;
        Ok(Exit::Fine)
    }
}

struct Printer<'a> {
    out: &'a mut Out,
    timeline: &'a Timeline,
    boot_steps: Arc<BootSteps>,
    is_json: bool,
    width: usize,
    /// The number of the last line. An event's asides share its number, and this keeps its
    /// bookmarks from being printed again for each.
    last: Option<EventIndex>,
}

impl Printer<'_> {
    fn event(&mut self, index: EventIndex, event: &Event) -> Result<()> {
        let symbols = self.timeline.symbols_at(index);
        let mut text = self.timeline.sentence(index, event);
        let mut keys = Map::new();
        let boot_step = self.boot_steps.holding(index, event);
        if self.is_json {
            keys = fields::of(event);
            keys.extend(boot_step.map(|step| ("boot_step".into(), json!(step.kind.to_string()))));
            keys.extend(fields::source_of(event, &symbols));
            keys.extend(fields::of_finding(self.timeline, index, event));
        } else {
            text.extend(
                event
                    .step()
                    .and_then(|step| symbols.whereabouts(step.pc))
                    .map(|place| format!("  ({place})")),
            );
            let begun = boot_step.filter(|step| step.events.start == index);
            text.extend(begun.map(|step| format!("  [boot: {}]", step.sentence())));
        }
        self.line(index, event.core(), event.kind(), &text, keys)
    }

    fn line(
        &mut self,
        index: EventIndex,
        core: Option<CoreId>,
        kind: Kind,
        text: &str,
        keys: Map<String, Value>,
    ) -> Result<()> {
        let is_first = self.last.replace(index) != Some(index);
        let Self { out, width, .. } = self;
        let phase = self.timeline.phase_of(index).unwrap_or_default();
        let mut bookmarks = self
            .timeline
            .bookmarks()
            .iter()
            .filter(|bookmark| bookmark.event == index && is_first)
            .peekable();
        if self.is_json {
            write!(
                out,
                "{{\"index\":{index},\"phase\":\"{phase}\",\"kind\":\"{kind}\",\"text\":{}",
                q7dbg::text::json(&json!(text))
            )?;
            keys.iter().try_for_each(|(key, value)| {
                write!(out, ",\"{key}\":{}", q7dbg::text::json(value))
            })?;
            if bookmarks.peek().is_some() {
                write!(
                    out,
                    ",\"bookmarks\":{}",
                    q7dbg::text::json(&Value::from_iter(
                        bookmarks
                            .map(|bookmark| json!({"name": bookmark.name, "note": bookmark.note}))
                    ))
                )?;
            }
            return Ok(writeln!(out, "}}")?);
        }
        let core = core.map_or(String::new(), |core| format!("c{core}"));
        writeln!(out, "{index:>width$}  {phase:8} {core:2} {kind:13} {text}")?;
        Ok(bookmarks.try_for_each(|bookmark| {
            writeln!(
                out,
                "{:width$}  {:11} bookmark      {}",
                "",
                "",
                format!("{} {}", bookmark.name, bookmark.note).trim_end()
            )
        })?)
    }
}
