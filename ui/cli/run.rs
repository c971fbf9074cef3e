use super::args::FileArgs;
use super::{Exit, Out, note, report};
use crate::subject::{Reach, Subject};
use color_eyre::eyre::Result;
use q7dbg::address::CoreId;
use q7dbg::model::event::{Event, Kind, KindSet};
use q7dbg::model::{Activity, EventIndex};
use q7dbg::query::{self, Gravity, Outcome};
use q7dbg::run::Recording;
use q7dbg::text;
use q7dbg::timeline::{Timeline, stop_sentence};
use q7dbg::trace::Store;
use std::io::Write;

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
            Subject::Trace(timeline) => print_console(timeline, out)?,
            Subject::Recipe { recipe, .. } => {
                let recording = Recording::start(*recipe, Store::temporary())?;
                print_console(recording.timeline(), out)?;
                recording.finish()?
            }
        };
        report::all_problems(&timeline)?.iter().for_each(note);
        report::ending(&timeline);
        quiet_endings(&timeline)?.iter().for_each(note);
        note(format_args!(
            "{}: {}, {}",
            timeline.recipe().subject(),
            text::counted(timeline.count(), "event"),
            report::tally(Outcome::of(&timeline))
        ));
        Ok(Exit::of(&timeline))
    }
}

/// Follows the run to its end, and gives all of it.
fn print_console(mut timeline: Timeline, out: &mut Out) -> Result<Timeline> {
    let mut from = EventIndex::FIRST;
    let mut held: Vec<u8> = Vec::new();
    loop {
        query::for_each(
            &timeline,
            &KindSet::of(&[Kind::Console]),
            from.until(timeline.end()),
            |_, event| -> Result<()> {
                if let Event::Console(output) = event {
                    held.extend(&output.bytes);
                }
                // The rest of a character, or of a line's end, may be still to come.
                if held
                    .last()
                    .is_some_and(|&last| last.is_ascii() && last != b'\r')
                {
                    print(&std::mem::take(&mut held), out)?;
                }
                Ok(())
            },
        )?;
        out.flush()?;
        from = timeline.end();
        match timeline.longer()? {
            Some(longer) => timeline = longer,
            None => break,
        }
    }
    print(&held, out)?;
    out.flush()?;
    Ok(timeline)
}

fn print(bytes: &[u8], out: &mut Out) -> std::io::Result<()> {
    for part in String::from_utf8_lossy(bytes)
        .replace("\r\n", "\n")
        .split_inclusive(['\n', '\t'])
    {
        let words = part.trim_end_matches(['\n', '\t']);
        write!(out, "{}{}", text::printable(words), &part[words.len()..])?;
    }
    Ok(())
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
