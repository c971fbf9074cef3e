//! Checks a host script against its run: each `expect` must hold, and each line must be reached.

use super::pass::{Analysis, Setting};
use crate::address::{CoreId, MAX_CORES};
use crate::expr::{Context, Expression, ValueError};
use crate::model::event::{Event, Finding, Kind, KindSet};
use crate::model::{Aside, EventIndex};
use crate::recipe::{Change, Edit};
use crate::text;
use crate::timeline::{Timeline, for_each};
use crate::trace::{Ending, Result, TraceError};

/// How many frames of inlined calls are tried for an expression's names.
const MOST_FRAMES: usize = 16;
/// How many of the console's last bytes a message shows.
const MOST_SHOWN: usize = 160;

struct Expectations;

pub fn start(setting: &Setting) -> Option<Box<dyn Analysis>> {
    setting
        .recipe
        .has_script()
        .then(|| Box::new(Expectations) as _)
}

/// What each core has printed since the last `expect console`.
#[derive(Default)]
struct Printed {
    text: [Vec<u8>; MAX_CORES],
    /// Whether nothing has run since that line. The next one then goes on after its match.
    is_being_checked: bool,
}

impl Printed {
    fn go_on(&mut self) {
        if self.is_being_checked {
            *self = Self::default();
        }
    }

    /// Says what is wrong, unless some core has printed `wanted`. Without a CR in that, CRs do not count.
    fn check(&mut self, wanted: &[u8], typed: &str) -> Option<String> {
        self.is_being_checked = true;
        let has_return = wanted.contains(&b'\r');
        for own in &mut self.text {
            let kept = || (0..own.len()).filter(|&position| has_return || own[position] != b'\r');
            let plain = Vec::from_iter(kept().map(|position| own[position]));
            if let Some(last) = memchr::memmem::find(&plain, wanted)
                .and_then(|start| kept().nth(start + wanted.len() - 1))
            {
                own.drain(..=last);
                return None;
            }
        }
        let all = self.text.concat();
        let (cut, shown) = all.split_at(all.len().saturating_sub(MOST_SHOWN));
        let found = match (cut, shown) {
            (_, []) => "nothing".into(),
            ([], _) => format!("\"{}\"", shown.escape_ascii()),
            _ => format!(
                "{}, ending in \"{}\"",
                text::counted(all.len() as u64, "byte"),
                shown.escape_ascii()
            ),
        };
        Some(format!("expected {typed}, but it printed {found}"))
    }
}

/// Says what is wrong, unless the expression `typed` is true on `core` just after event `at`.
fn check(timeline: &Timeline, at: EventIndex, core: CoreId, typed: &str) -> Result<Option<String>> {
    let symbols = timeline.symbols_at(at);
    let frames = timeline.source_frames(&timeline.state_after(at)?, core, &symbols, MOST_FRAMES)?;
    let no_value =
        |cause: &dyn std::fmt::Display| Some(format!("`{typed}` has no value here: {cause}"));
    let expression = match Expression::parse(typed, symbols.program()) {
        Ok(expression) => expression,
        Err(cause) => return Ok(no_value(&cause)),
    };
    // A line that starts with an inlined call is in several frames at once.
    let mut complaint = None;
    for &frame in frames.iter().take_while(|frame| frame.waits_in.is_none()) {
        let context = Context::new(timeline, &symbols, at, core, frame)?;
        match context.holds(&expression) {
            Ok(true) => return Ok(None),
            Ok(false) => {
                return Ok(Some(format!(
                    "`{typed}` is false; with its values, it is {}",
                    context.with_values(&expression)
                )));
            }
            Err(ValueError::Trace(error)) => return Err(error),
            Err(ValueError::Unknown(name)) => {
                let place = symbols.describe(frame.pc);
                complaint = complaint.or(no_value(&format_args!(
                    "`{name}` is not in scope at {place}"
                )));
            }
            Err(error) => return Ok(no_value(&error)),
        }
    }
    Ok(complaint.or_else(|| no_value(&"its frame is not known")))
}

fn line_of(step: &Edit) -> String {
    step.line
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default()
}

impl Analysis for Expectations {
    fn conclude(&mut self, timeline: &Timeline) -> Result<Vec<Aside>> {
        let recipe = timeline.recipe();
        let reads_console = recipe
            .options
            .edits
            .iter()
            .any(|edit| matches!(edit.change, Change::ExpectConsole(_)));
        let kinds = KindSet::of(if reads_console {
            &[Kind::Edit, Kind::Console]
        } else {
            &[Kind::Edit]
        });
        let (mut found, mut printed, mut last) = (Vec::new(), Printed::default(), None);
        for_each(timeline, &kinds, timeline.events(), |index, event| {
            match event {
                Event::Console(output) => {
                    printed.go_on();
                    printed.text[output.core.index()].extend(&output.bytes);
                }
                Event::Edit(edited)
                    if let Some(step) =
                        recipe.edit(edited.id).filter(|edit| edit.when.is_step()) =>
                {
                    last = last.max(Some(step.id));
                    let complaint = match &step.change {
                        Change::Expect => {
                            check(timeline, index, edited.core.unwrap_or_default(), &step.text)?
                        }
                        Change::ExpectConsole(wanted) if !wanted.is_empty() => {
                            printed.check(wanted, &step.text)
                        }
                        Change::Nothing => {
                            printed.go_on();
                            None
                        }
                        _ => None,
                    };
                    found.extend(complaint.map(|found| {
                        Aside::finding(
                            index,
                            Finding::FailedExpect {
                                line: line_of(step),
                                found,
                            },
                        )
                    }));
                }
                _ => {}
            }
            Ok::<_, TraceError>(())
        })?;
        // A stub or a skip has no event until it is used, and was played if the step before it was.
        let later = recipe
            .options
            .edits
            .iter()
            .filter(|edit| edit.when.is_step() && Some(edit.id) > last);
        let mut unreached = later.skip_while(|step| step.change.replaced_code().is_some());
        if let Some(step) = unreached
            .next()
            .filter(|_| timeline.ending() == Ending::Complete)
        {
            let finding = Finding::UnreachedLine {
                line: line_of(step),
                command: step.command(),
                later: unreached.count() as u32,
            };
            found.push(Aside::finding(timeline.last(), finding));
        }
        Ok(found)
    }
}
