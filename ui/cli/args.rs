//! Arguments that several commands share.

use super::{progress, report};
use crate::subject::{Reach, RunArgs, Subject};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use color_eyre::eyre::Result;
use q7dbg::debugger::Debugger;
use q7dbg::query::At;
use q7dbg::run::Recording;
use q7dbg::timeline::Timeline;
use q7dbg::trace::Store;
use std::path::PathBuf;

pub fn number<T: TryFrom<u64>>(word: &str) -> Result<T, String> {
    q7dbg::text::number(word).map_err(|error| error.to_string())
}

/// One of an enum's names, which help and completions list.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames
        + std::str::FromStr<Err = strum::ParseError>
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|word| word.parse::<T>())
}

#[derive(clap::Args)]
pub struct FileArgs {
    /// A blob, a NEFF, firmware, a saved trace, a host library, or sample:NAME
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunArgs,
}

impl FileArgs {
    pub fn subject(&self, reach: Reach) -> Result<Subject> {
        self.run.subject(self.file.as_deref(), reach)
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        self.run.inputs(self.file.as_deref())
    }

    pub fn timeline(&self) -> Result<Timeline> {
        let timeline = finished(self.subject(Reach::Whole)?)?;
        report::early_stops(&timeline)?;
        Ok(timeline)
    }
}

/// The whole run, with a progress bar while it records and a word if its trace is not whole.
pub fn finished(subject: Subject) -> Result<Timeline> {
    report::remark(&subject);
    let timeline = match subject {
        Subject::Trace(timeline) => timeline,
        Subject::Recipe { recipe, .. } => {
            progress::finish(Recording::start(*recipe, Store::temporary())?, || false)?
        }
    };
    report::ending(&timeline);
    Ok(timeline)
}

#[derive(clap::Args)]
pub struct MomentArgs {
    /// The state after this event: a number, a percentage or `end`
    #[arg(long, value_name = "N", default_value = "end")]
    at: At,
    /// Which core
    #[arg(long, value_name = "C", default_value = "0", value_parser = number::<u8>)]
    core: u8,
}

impl MomentArgs {
    pub fn debugger(&self, timeline: Timeline) -> Result<Debugger> {
        let mut debugger = Debugger::at(timeline, &self.at)?;
        debugger.pick_core(Some(debugger.core_numbered(self.core.into())?));
        Ok(debugger)
    }
}
