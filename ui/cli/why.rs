use super::args::{FileArgs, MomentArgs, choice};
use super::dump::require_within;
use super::{Exit, Out, note};
use crate::subject::RunArgs;
use color_eyre::eyre::{Result, eyre};
use q7dbg::query::{self, Direction, Space, View};
use q7dbg::target::Side;
use q7dbg::timeline::{Bank, Place};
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
    /// The file, then a register (a3, ps), an address, a symbol or START:LENGTH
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
        let timeline = FileArgs { file, run: self.run }.timeline()?;
        let (at, core) = self.moment.resolve(&timeline)?;
        let (state, view) = (timeline.state_after(at)?, View { space: self.space.unwrap_or(Space::Memory), core });
        let window = state.core(core).window();
        let mut place =
            query::parse_place(&word.to_string_lossy(), &timeline, view, window).map_err(|error| eyre!(error))?;
        if let Place::Bytes(span) = place {
            require_within(span.region, &view.extents(&timeline, &state), view.space)?;
            let side = Side::BOTH.into_iter().find(|&side| timeline.target().window(side).holds(span.region));
            let is_unloaded =
                timeline.manifest().recipe.blob.is_some() && state.phase < q7dbg::timeline::event::Phase::Load;
            if let (Some(side), None, true) = (side, self.space, is_unloaded)
                && query::find(&timeline, &place, 0..at + 1, Direction::Backward)?.is_none()
            {
                place = Place::Bytes(Bank::Scratch(side).span(span.region));
            }
        }

        let chain = query::why(&timeline, place, at)?;
        if !self.json {
            writeln!(out, "{} after event {at}:", place.name(window))?;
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
