use super::args::FileArgs;
use super::{Exit, Out, console, note, report};
use crate::subject::{Reach, Subject};
use color_eyre::eyre::Result;
use q7dbg::address::CoreId;
use q7dbg::model::Activity;
use q7dbg::model::event::Event;
use q7dbg::query::{Gravity, Outcome};
use q7dbg::run::Recording;
use q7dbg::text;
use q7dbg::timeline::{Timeline, stop_sentence};
use q7dbg::trace::Store;

/// Run, and keep no trace: the console goes to standard output, the outcome to standard error
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  q7dbg run sample:pool --dispatch 0x7c")]
pub struct Args {
    #[command(flatten)]
    subject: FileArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let subject = self.subject.subject(Reach::Whole)?;
        report::remark(&subject);
        let timeline = match subject {
            Subject::Trace(timeline) => console::follow(timeline, out)?,
            Subject::Recipe { recipe, .. } => {
                let recording = Recording::start(*recipe, Store::temporary())?;
                console::follow(recording.timeline(), out)?;
                recording.finish()?
            }
        };
        let mut outcome = Outcome::of(&timeline);
        report::unset_locals(&timeline, &mut outcome)?
            .iter()
            .for_each(note);
        report::all_problems(&timeline)?.iter().for_each(note);
        report::dwarf_damage(timeline.symbols().program());
        if Exit::of(&timeline) == Exit::Fine {
            report::named_kernels(&timeline)?.iter().for_each(note);
        }
        report::ending(&timeline);
        quiet_endings(&timeline)?.iter().for_each(note);
        note(format_args!(
            "{}: {}, {}",
            timeline.recipe().subject(),
            text::counted(timeline.count(), "event"),
            report::tally(outcome)
        ));
        Ok(Exit::of(&timeline))
    }
}

/// Where the user's own firmware came to rest, which is no problem and so is not among them.
fn quiet_endings(timeline: &Timeline) -> Result<Vec<String>> {
    if timeline
        .recipe()
        .firmware
        .as_ref()
        .is_none_or(|firmware| firmware.variant.is_some())
    {
        return Ok(Vec::new());
    }
    let state = timeline.state_after(timeline.last())?;
    let symbols = timeline.symbols_at(timeline.last());
    let ending = |core| match state.core(core).activity {
        Activity::Stopped(stop)
            if Gravity::of(timeline, timeline.last(), &Event::Stop(stop)).is_none() =>
        {
            Some(stop_sentence(stop, state.core(core), &symbols))
        }
        _ => None,
    };
    Ok(CoreId::first(timeline.target().cores)
        .filter_map(ending)
        .collect())
}
