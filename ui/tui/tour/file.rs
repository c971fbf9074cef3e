//! Reads a walkthrough, records its runs and finds every step's event, so that any mistake in it
//! shows at once.

use super::lesson::{Goal, Quiz, Tour, TourStep};
use super::values::Values;
use crate::tui::content::PaneId;
use clap::Parser;
use color_eyre::eyre::{Report, Result, eyre};
use q7dbg::files::{self, MAX_TOML};
use q7dbg::model::EventIndex;
use q7dbg::query::Direction;
use q7dbg::search::Query;
use q7dbg::session::{self, RunArgs, RunDepth};
use q7dbg::text;
use q7dbg::timeline::{self, Timeline};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use toml::Spanned;

macro_rules! walkthroughs {
    ($($name:literal),*) => {
        /// Each built-in walkthrough's name and text, in the order in which they are best taken.
        pub const BUILT_IN: &[(&str, &str)] = &[$(
            ($name, include_str!(concat!("../../../samples/walkthroughs/", $name, ".toml")))
        ),*];
    };
}

walkthroughs!(
    "basics",
    "prelink",
    "windows",
    "splices",
    "boot",
    "claim",
    "detective",
    "staging",
    "bundles",
    "vectors",
    "interrupt",
    "mailbox",
    "hang",
    "race",
    "repair",
    "aws"
);

use q7dbg::session::SessionError;

const MAX_STEPS: usize = 500;
const MAX_RUNS: usize = 32;

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    title: String,
    #[serde(default)]
    summary: String,
    file: Option<Text>,
    options: Option<Spanned<Vec<String>>>,
    script: Option<Text>,
    #[serde(default)]
    step: Vec<Spanned<StepFile>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StepFile {
    title: String,
    file: Option<Text>,
    options: Option<Spanned<Vec<String>>>,
    script: Option<Text>,
    at: Text,
    nth: Option<std::num::NonZeroU32>,
    #[serde(default)]
    from: SearchFrom,
    #[serde(default)]
    panes: Vec<PaneId>,
    #[serde(default)]
    highlight: Vec<Text>,
    text: Text,
    ask: Option<Text>,
    answer: Option<Text>,
    answer_at: Option<Text>,
    find: Option<Text>,
    then: Option<Text>,
}

/// Where the search for a step's event begins.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SearchFrom {
    #[default]
    Start,
    Previous,
    End,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Options {
    #[command(flatten)]
    run: RunArgs,
}

/// What is wrong, and where in the file.
struct Mistake {
    offset: usize,
    cause: String,
}

fn mistake<T>(at: &Spanned<T>, cause: impl ToString) -> Mistake {
    Mistake {
        offset: at.span().start,
        cause: cause.to_string(),
    }
}

pub struct Entry {
    pub name: &'static str,
    pub title: String,
}

pub fn catalogue() -> Result<Vec<Entry>> {
    BUILT_IN
        .iter()
        .map(|&(name, source)| {
            Ok(Entry {
                name,
                title: toml::from_str::<File>(source)?.title,
            })
        })
        .collect()
}

impl Tour {
    /// Loads a walkthrough, given a built-in one's name or number, or else the path of a file.
    pub fn load(name_or_path: &Path) -> Result<Self> {
        let name = text::path(name_or_path);
        let built_in = (1..).zip(BUILT_IN).find(|(number, (known, _))| {
            known.eq_ignore_ascii_case(&name) || number.to_string() == name
        });
        match built_in {
            Some((_, (_, source))) => Self::parse(&name, source, Path::new("")),
            None if files::looks_like_path(name_or_path) => {
                let mut tour = Self::parse(
                    &name,
                    &files::read_text(name_or_path, MAX_TOML)?,
                    name_or_path.parent().unwrap_or(Path::new("")),
                )?;
                tour.inputs.push(name_or_path.to_owned());
                Ok(tour)
            }
            None => Err(eyre!(
                "there is no walkthrough `{name}`{} (q7dbg tour --list lists them)",
                text::suggestion(&name, BUILT_IN.iter().map(|(name, _)| name))
            )),
        }
    }

    /// Parses a walkthrough's text. The files that it names are looked for in `folder`.
    pub fn parse(name: &str, source: &str, folder: &Path) -> Result<Self> {
        let report = |Mistake { offset, cause }: Mistake, step: Option<usize>| -> Report {
            let before = source.get(..offset).unwrap_or_default();
            let is_step_head = |line: &&str| line.replace(' ', "").starts_with("[[step]]");
            let line_end = offset
                + source
                    .get(offset..)
                    .and_then(|rest| rest.find('\n'))
                    .unwrap_or(0);
            let step = step.unwrap_or(
                source
                    .get(..line_end)
                    .unwrap_or(before)
                    .lines()
                    .filter(is_step_head)
                    .count(),
            );
            let step = if step == 0 {
                String::new()
            } else {
                format!(", step {step}")
            };
            eyre!(
                "{name}, line {}{step}: {}",
                before.matches('\n').count() + 1,
                text::printable_lines(&cause)
            )
        };
        let file: File = toml::from_str(source).map_err(|error| {
            report(
                Mistake {
                    offset: error.span().map_or(0, |span| span.start),
                    cause: error.message().to_owned(),
                },
                None,
            )
        })?;
        if !(1..=MAX_STEPS).contains(&file.step.len()) {
            return Err(report(
                Mistake {
                    offset: 0,
                    cause: format!("a walkthrough has 1 to {MAX_STEPS} [[step]] tables"),
                },
                Some(0),
            ));
        }
        let mut reader = Reader {
            file: &file,
            folder,
            keys: Vec::new(),
            runs: Vec::new(),
            inputs: Vec::new(),
        };
        let mut steps: Vec<TourStep> = Vec::new();
        for (number, step) in (1..).zip(&file.step) {
            steps.push(
                reader
                    .step(step, steps.last())
                    .map_err(|mistake| report(mistake, Some(number)))?,
            );
        }
        let title = text::printable(&file.title);
        let summary = text::printable_lines(&file.summary);

        Ok(Self {
            inputs: reader.inputs,
            ..Self::new(title, summary, reader.runs, steps)
        })
    }
}

struct Reader<'a> {
    file: &'a File,
    folder: &'a Path,
    /// The file, the options and the host script of each of `runs`.
    keys: Vec<(Option<PathBuf>, RunArgs, Option<String>)>,
    runs: Vec<Timeline>,
    inputs: Vec<PathBuf>,
}

impl Reader<'_> {
    /// The number of the run that a step shows, which is recorded if it is new.
    fn run(&mut self, step: &Spanned<StepFile>) -> Result<usize, Mistake> {
        let file = step.get_ref().file.as_ref().or(self.file.file.as_ref());
        let options = step
            .get_ref()
            .options
            .as_ref()
            .or(self.file.options.as_ref());
        let parse = |options: &Spanned<Vec<String>>| {
            Options::try_parse_from(options.get_ref())
                .map_err(|error| mistake(options, crate::answers::wrong_options(&error)))
        };
        let run = options
            .map(parse)
            .transpose()?
            .map(|options| options.run)
            .unwrap_or_default()
            .relative_to(self.folder);
        let path = file.map(|file| PathBuf::from(file.get_ref())).map(|path| {
            if session::sample_name(&path).is_some() {
                path
            } else {
                self.folder.join(path)
            }
        });
        let script = step.get_ref().script.as_ref().or(self.file.script.as_ref());
        let key = (path, run, script.map(|script| script.get_ref().clone()));
        if let Some(known) = self.keys.iter().position(|known| *known == key) {
            return Ok(known);
        }
        if self.runs.len() == MAX_RUNS {
            return Err(mistake(
                step,
                format!("a walkthrough shows at most {MAX_RUNS} different runs"),
            ));
        }
        let refused =
            |error: SessionError| file.map_or(mistake(step, &error), |file| mistake(file, &error));
        let mut subject = key
            .1
            .subject(key.0.as_deref(), RunDepth::Whole)
            .map_err(refused)?;
        if let Some(script) = script {
            let mut recipe = subject.recipe().clone();
            let symbols = q7dbg::symbols::Symbols::of(&recipe);
            recipe
                .add_script_text(&self.folder.join("script"), script.get_ref(), &symbols)
                .map_err(|error| mistake(script, error))?;
            subject = recipe.into();
        }
        self.runs.push(subject.into_timeline().map_err(refused)?);
        self.inputs.extend(key.1.inputs(key.0.as_deref()));
        self.keys.push(key);
        Ok(self.runs.len() - 1)
    }

    fn step(
        &mut self,
        spanned: &Spanned<StepFile>,
        previous: Option<&TourStep>,
    ) -> Result<TourStep, Mistake> {
        let step = spanned.get_ref();
        let run = self.run(spanned)?;
        let timeline = &self.runs[run];
        let after_previous = previous
            .filter(|previous| previous.run == run && step.from == SearchFrom::Previous)
            .map_or(EventIndex::FIRST, |previous| previous.event + 1);
        let direction = if step.from == SearchFrom::End {
            Direction::Backward
        } else {
            Direction::Forward
        };
        let event = locate(
            timeline,
            &step.at,
            after_previous,
            direction,
            step.nth.map_or(1, u32::from),
        )?;

        let values = |event| Values::at(timeline, event).map_err(|error| mistake(&step.at, error));
        let fill = |text: &Text, event| {
            values(event)?
                .fill(text.get_ref())
                .map_err(|cause| mistake(text, cause))
        };
        let goal = match (&step.ask, &step.answer, &step.find) {
            (None, None, None) if step.answer_at.is_none() && step.then.is_none() => None,
            (Some(ask), Some(answer), None) => {
                let at = step.answer_at.as_ref().map_or(Ok(event), |wanted| {
                    locate(timeline, wanted, event + 1, Direction::Forward, 1)
                })?;
                Some((ask, Goal::Predict(fill(answer, at)?), at))
            }
            (Some(ask), None, Some(find)) => Some((
                ask,
                Goal::Find(parse_query(timeline, find)?),
                locate(timeline, find, event + 1, Direction::Forward, 1).or_else(|_| {
                    locate(timeline, find, EventIndex::FIRST, Direction::Forward, 1)
                })?,
            )),
            _ => {
                return Err(mistake(
                    spanned,
                    "a question has `ask`, and either `answer` or `find`",
                ));
            }
        };
        let question = |(ask, goal, at)| {
            let then = step
                .then
                .as_ref()
                .map_or(Ok(String::new()), |then| fill(then, at))?;
            Ok(Quiz {
                text: fill(ask, event)?,
                goal,
                event: at,
                then,
            })
        };
        let highlight = |word: &Text| {
            values(event)?
                .place(word.get_ref())
                .map_err(|cause| mistake(word, cause))
        };
        let mut panes = Vec::new();
        for pane in &step.panes {
            if !panes.contains(pane) {
                panes.push(*pane);
            }
        }
        Ok(TourStep {
            title: text::printable(&step.title),
            text: fill(&step.text, event)?,
            run,
            event,
            panes,
            highlights: step
                .highlight
                .iter()
                .map(highlight)
                .collect::<Result<_, _>>()?,
            question: goal.map(question).transpose()?,
        })
    }
}

fn parse_query(timeline: &Timeline, wanted: &Text) -> Result<Query, Mistake> {
    let words = wanted.get_ref().to_ascii_lowercase();
    if words.contains("event:") || words.trim().bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(mistake(
            wanted,
            "name the event by what it is, such as `splice format:N2`: its number changes with \
             the blob",
        ));
    }
    Query::parse(wanted.get_ref(), timeline)
        .map_err(|error| mistake(wanted, error.pointing_into(wanted.get_ref())))
}

/// The `nth` match among the events from `first` on.
fn locate(
    timeline: &Timeline,
    wanted: &Text,
    first: EventIndex,
    direction: Direction,
    nth: u32,
) -> Result<EventIndex, Mistake> {
    let query = parse_query(timeline, wanted)?;
    let mut range = first.until(timeline.end());
    let mut found = first;
    // One pass is far quicker than many searches, and a written lesson may count to millions.
    if direction == Direction::Forward && nth > 100 {
        let (mut count, mut last) = (0, None);
        _ = timeline::for_each(timeline, &query, range, |index, _| {
            count += u32::from(last.replace(index) != Some(index));
            if count < nth {
                Ok(())
            } else {
                Err(q7dbg::trace::TraceError::Cancelled)
            }
        });
        if let Some(found) = last.filter(|_| count == nth) {
            return Ok(found);
        }
    }
    for matched in 0..nth {
        let missing = || {
            mistake(
                wanted,
                format!(
                    "`{query}` matches {} here, and the step needs {nth}",
                    text::counted(matched, "event")
                ),
            )
        };
        found = timeline::find(timeline, &query, range, direction)
            .map_err(|error| mistake(wanted, error))?
            .ok_or_else(missing)?
            .index;
        range = range.intersection(timeline.beyond(found, direction));
    }
    Ok(found)
}
