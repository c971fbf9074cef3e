use super::args::{FileArgs, MomentArgs, choice};
use super::dump::require_within;
use super::{Exit, Out, note, progress, report};
use crate::subject::RunArgs;
use color_eyre::eyre::{Result, eyre};
use q7dbg::address::CoreId;
use q7dbg::model::event::Phase;
use q7dbg::model::{Bank, Place, State};
use q7dbg::query::{self, Direction, Query, Question, Space, View};
use q7dbg::target::Side;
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
    /// The file, then a register (a3, ps, pc), an address, a symbol or START:LENGTH
    #[arg(required = true, num_args = 1..=2, value_name = "PLACE", action = clap::ArgAction::Append)]
    words: Vec<OsString>,
    /// Where the address lies [default: memory, or scratch until the library is loaded]
    #[arg(long, value_name = "S", ignore_case = true, value_parser = choice::<Space>())]
    space: Option<Space>,
    #[command(flatten)]
    moment: MomentArgs,
    /// One JSON object a link
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let (file, word) = match &self.words[..] {
            [place] if self.run.has_firmware() => (None, place),
            [file, place] => (Some(file.into()), place),
            _ => return Err(eyre!("why takes a file and one place, such as: q7dbg why sample:tiny pointer")),
        };
        let (timeline, space) = (FileArgs { file, run: self.run }.timeline()?, self.space);
        let (at, core) = self.moment.resolve(&timeline)?;
        let (state, word) = (timeline.state_after(at)?, word.to_string_lossy());
        let (name, question) = if word.eq_ignore_ascii_case("pc") {
            let last = query::find(&timeline, &Query::instructions_of(core), 0..at + 1, Direction::Backward)?;
            let last =
                last.ok_or_else(|| eyre!("core {core} has run no instruction by event {at}; try a later --at"))?;
            (format!("the pc of core {core}"), Question::Event(last.index))
        } else {
            report::link_address_hint(&word, &timeline);
            let place = place(&word, &timeline, &state, space, core)?;
            (place.name(state.core(core).window()), Question::Place { place, count: at + 1 })
        };

        let chain = progress::reading("tracing back", &timeline, |timeline| query::follow(timeline, question))?;
        if !self.json {
            writeln!(out, "{name} after event {at}:")?;
        }
        let width = at.to_string().len();
        for link in &chain.links {
            let others: Vec<_> =
                link.inputs.iter().filter(|input| !input.is_followed).map(|input| input.label.as_str()).collect();
            if self.json {
                writeln!(
                    out,
                    "{}",
                    json!({"event": link.event, "kind": link.kind.to_string(), "text": link.sentence(), "other_inputs": others})
                )?;
            } else {
                writeln!(out, "  {:>width$}  {:13} {}", link.event, link.kind, link.sentence())?;
            }
        }
        if chain.is_cut {
            note("the chain goes further back; ask again with --at and the place of its last link");
        }
        Ok(Exit::Fine)
    }
}

/// Without a space, an address in a window means the scratch until the library has been loaded there.
fn place(word: &str, timeline: &Timeline, state: &State, space: Option<Space>, core: CoreId) -> Result<Place> {
    let view = View { space: space.unwrap_or(Space::Memory), core };
    let place = query::parse_place(word, timeline, view, state.core(core).window()).map_err(|error| eyre!(error))?;
    let Place::Bytes(span) = place else { return Ok(place) };
    require_within(span.region, &view.extents(timeline, state), view.space)?;
    let is_unloaded = space.is_none() && timeline.recipe().blob.is_some() && state.phase < Phase::Load;
    let side = Side::BOTH.into_iter().find(|&side| is_unloaded && timeline.target().window(side).holds(span.region));
    Ok(side.map_or(place, |side| Place::Bytes(Bank::Scratch(side).span(span.region))))
}
