use super::args::{MomentArgs, file_and_word};
use super::{Exit, Out, progress, report};
use crate::streams::note;
use color_eyre::eyre::{Result, eyre};
use q7dbg::analysis::{self, Chain};
use q7dbg::expr::{Question, Space, View};
use q7dbg::model::{Place, Register, Span};
use q7dbg::session::{RunArgs, Where, choice};
use q7dbg::text::number;
use q7dbg::timeline::Timeline;
use serde_json::json;
use std::ffi::OsString;
use std::io::Write;

/// Explain where a byte or a register got its value
#[derive(clap::Args)]
#[command(
    override_usage = "q7dbg why [OPTIONS] [FILE] <PLACE>",
    after_help = "Examples:
  q7dbg why sample:tiny pointer
  q7dbg why sample:tiny 0x24 --space image
  q7dbg why sample:bad-addend a4 --dispatch 0x7e"
)]
pub struct Args {
    /// The file, then a register (a3, ps, pc), an address, a symbol, START:LENGTH or a C expression
    #[arg(
        required = true,
        num_args = 1..=2,
        value_name = "PLACE",
        action = clap::ArgAction::Append
    )]
    words: Vec<OsString>,
    /// Where the address lies [default: memory, or scratch until the library is loaded]
    #[arg(long, value_name = "S", ignore_case = true, value_parser = choice::<Space>())]
    space: Option<Space>,
    #[command(flatten)]
    moment: MomentArgs,
    /// Whose variables a C expression names, from 0 for the innermost call
    #[arg(long, value_name = "N", value_parser = number::<usize>)]
    frame: Option<usize>,
    /// One JSON object a link
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let (subject, word) = file_and_word(&self.words, self.run).ok_or_else(|| {
            eyre!("why takes a file and one place, such as: q7dbg why sample:tiny pointer")
        })?;
        let mut debugger = self.moment.debugger(subject.timeline()?)?;
        self.frame
            .map(|frame| debugger.pick_frame(frame))
            .transpose()?;
        let timeline = debugger.timeline();
        let at = debugger.cursor();

        report::link_address_hint(&word, timeline);
        let (name, question) =
            debugger.question(&word, self.space.map_or(Where::Usual, Where::Only))?;
        let chain = progress::reading("tracing back", timeline, |timeline| {
            analysis::follow(timeline, question)
        })?;

        if self.json {
            print_json(out, &chain, timeline)?;
        } else {
            write!(out, "{}", crate::answers::why(&name, at, &chain))?;
        }
        if !chain.rest.is_empty() {
            out.flush()?;
            note("q7dbg: the answer is cut, as it has too many links. To go on, ask about any of:");
            chain
                .rest
                .iter()
                .filter_map(|rest| arguments_for(rest.question))
                .for_each(note);
        }
        Ok(Exit::Fine)
    }
}

fn print_json(out: &mut Out, chain: &Chain, timeline: &Timeline) -> Result<()> {
    for (id, link) in chain.links.iter().enumerate() {
        let others: Vec<_> = link.other_inputs.iter().map(|input| &input.label).collect();
        let mut object = json!({
            "event": link.event,
            "kind": link.kind.to_string(),
            "text": link.sentence(),
            "other_inputs": others,
            "id": id,
            "sources": link.sources,
            "unconfirmed": link.unconfirmed.is_some(),
        });
        if link.kind != analysis::LinkKind::Initial {
            for (key, value) in crate::fields::source_of(
                &*timeline.event(link.event)?,
                &timeline.symbols_at(link.event),
            ) {
                object[key] = value;
            }
        }
        writeln!(out, "{}", q7dbg::text::json(&object))?;
    }
    Ok(())
}

/// The arguments with which this command would ask `question`.
fn arguments_for(question: Question) -> Option<String> {
    let Question::Place { place, core, next } = question else {
        return None;
    };
    let word = match place {
        Place::Register(_, Register::Address(physical)) => format!("ar{}", physical.index()),
        Place::Register(_, Register::Special(special)) => format!("reg:{}", special.name()),
        Place::Register(_, lanes @ (Register::Wide(_) | Register::Lane(_))) => {
            format!("reg:{}", lanes.name(Default::default()))
        }
        Place::Register(_, Register::MpuEntry(_) | Register::External(_)) => return None,
        Place::Bytes(Span { bank, region }) => format!(
            "{}@{}:{}",
            View::of(bank, core).space,
            region.base,
            region.size
        ),
    };
    Some(format!("  {word} --core {core} --at {}", next - 1))
}
