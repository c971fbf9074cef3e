use super::args::{MomentArgs, file_and_word};
use super::{Exit, Out, report};
use crate::streams::note;
use color_eyre::eyre::{Result, eyre};
use q7dbg::expr::PlaceText;
use q7dbg::session::RunArgs;
use q7dbg::text::number;
use serde_json::{Value, json};
use std::ffi::OsString;
use std::io::Write;

/// Evaluate a C expression
#[derive(clap::Args)]
#[command(
    override_usage = "q7dbg print [OPTIONS] [FILE] <EXPRESSION>",
    after_help = "Examples:
  q7dbg print sample:devices 'devices[1]'
  q7dbg print sample:devices name --at devices.c:30"
)]
pub struct Args {
    /// The file, then variables, members, indexes, casts, arithmetic and registers ($a2)
    #[arg(
        required = true,
        num_args = 1..=2,
        value_name = "EXPRESSION",
        action = clap::ArgAction::Append,
        allow_negative_numbers = true
    )]
    words: Vec<OsString>,
    #[command(flatten)]
    moment: MomentArgs,
    /// Whose variables, from 0 for the innermost call
    #[arg(long, value_name = "N", value_parser = number::<usize>)]
    frame: Option<usize>,
    /// One JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let (subject, typed) = file_and_word(&self.words, self.run).ok_or_else(|| {
            eyre!(
                "print takes a file and one expression, such as: q7dbg print sample:devices total"
            )
        })?;
        let mut debugger = self.moment.debugger(subject.timeline()?)?;
        self.frame
            .map(|frame| debugger.pick_frame(frame))
            .transpose()?;
        let context = debugger.context()?;
        let value = context.value_of(&typed)?;
        report::dwarf_gaps(debugger.timeline().symbols().program());
        if let Some(name) = context
            .untyped_names()
            .first()
            .filter(|_| !PlaceText::looks_like_c(&typed))
        {
            note(format_args!(
                "q7dbg: DWARF gives `{name}` no type, so it reads as an unsigned number; for another, cast its address"
            ));
        }
        let (of_type, text) = (value.of_type.to_string(), context.text(&value));
        let number = context
            .integer(&value)
            .ok()
            .filter(|_| value.of_type.is_scalar())
            .map(|number| i64::try_from(number).map_or(Value::from(number as u64), Value::from));
        if self.json {
            writeln!(
                out,
                "{}",
                q7dbg::text::json(&json!({"type": of_type, "text": text, "value": number}))
            )?;
        } else {
            writeln!(out, "({of_type}) {text}")?;
        }
        Ok(Exit::Fine)
    }
}
