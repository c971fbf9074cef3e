use super::args::{MomentArgs, file_and_word};
use super::{Exit, Out, report};
use crate::streams::note;
use color_eyre::eyre::{Result, eyre};
use q7dbg::address::CoreId;
use q7dbg::expr::PlaceText;
use q7dbg::session::{Debugger, RunArgs};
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
    /// The file, then variables, members, indexes, slices (y[2:5]), casts, arithmetic and registers ($a2)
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
    pub fn run(mut self, out: &mut Out) -> Result<Exit> {
        let is_for_all = self.moment.take_all_cores();
        let (subject, typed) = file_and_word(&self.words, std::mem::take(&mut self.run)).ok_or_else(|| {
            eyre!(
                "print takes a file and one expression, such as: q7dbg print sample:devices total"
            )
        })?;
        let mut debugger = self.moment.debugger(subject.timeline()?)?;
        if !is_for_all {
            let answer = self.answer(&mut debugger, &typed, true)?;
            return self.write(out, "", answer).map(|()| Exit::Fine);
        }
        let mut answers = Vec::new();
        for core in CoreId::first(debugger.timeline().target().cores) {
            debugger.pick_core(Some(core));
            answers.push((
                core,
                self.answer(&mut debugger, &typed, core == CoreId::FIRST),
            ));
        }
        // The cores may be in different functions, so a name need not have a value on all.
        if answers.iter().all(|(_, answer)| answer.is_err()) {
            return answers.swap_remove(0).1.map(|_| Exit::Fine);
        }
        for (core, answer) in answers {
            let mut answer = answer.unwrap_or_else(
                |error| json!({"type": null, "text": format!("<{error}>"), "value": null}),
            );
            answer["core"] = core.index().into();
            self.write(out, &format!("core {core}: "), answer)?;
        }
        Ok(Exit::Fine)
    }

    fn write(&self, out: &mut Out, lead: &str, answer: Value) -> Result<()> {
        let text = answer["text"].as_str().unwrap_or_default();
        match answer["type"].as_str() {
            _ if self.json => writeln!(out, "{}", q7dbg::text::json(&answer))?,
            Some(of_type) => writeln!(out, "{lead}({of_type}) {text}")?,
            None => writeln!(out, "{lead}{text}")?,
        }
        Ok(())
    }

    /// The type, the text and the value of `typed` on the debugger's core.
    fn answer(&self, debugger: &mut Debugger, typed: &str, with_notes: bool) -> Result<Value> {
        self.frame
            .map(|frame| debugger.pick_frame(frame))
            .transpose()?;
        let context = debugger.context()?;
        let value = context.value_of(typed)?;
        if with_notes {
            report::dwarf_gaps(debugger.timeline().symbols().program());
        }
        if let Some(name) = context
            .untyped_names()
            .first()
            .filter(|_| with_notes && !PlaceText::looks_like_c(typed))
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
        Ok(json!({"type": of_type, "text": text, "value": number}))
    }
}
