//! Writes a run's edits as a host script.
//!
//! An edit that was made in the session has an event's number, and a script has none. So each is
//! put after the `wait` or the `until` that comes to the same moment. The script is then played,
//! to see that it does.

use super::error::{Result, SessionError};
use crate::address::{Addr, CoreId};
use crate::expr::{self, PlaceText};
use crate::files::{self, Output};
use crate::isa::Special;
use crate::model::event::{Event, Kind, KindSet};
use crate::model::{Activity, EventIndex, State};
use crate::recipe::{Change, Edit, EditOption, When};
use crate::run::{self, RunError};
use crate::search::Query;
use crate::symbols::Symbols;
use crate::text;
use crate::timeline::{Timeline, visit};

use std::path::{Path, PathBuf};

/// How often a script may repeat a `wait` or an `until` to come to one edit.
const MOST_REPEATS: u64 = 50;

/// An edit, with the event before which it was made, and its core.
type Made<'a> = (EventIndex, Option<CoreId>, &'a Edit);

/// The edits in the order in which they were made. A script's lines that were not reached come last.
fn made(timeline: &Timeline) -> Result<Vec<Made<'_>>> {
    let recipe = timeline.recipe();
    let mut all: Vec<Made> = Vec::new();
    visit(
        timeline,
        &KindSet::of(&[Kind::Edit]),
        timeline.events(),
        |index, event| {
            if let Event::Edit(edited) = event
                && let Some(edit) = recipe
                    .edit(edited.id)
                    .filter(|edit| edit.change.replaced_code().is_none())
                && all
                    .last()
                    .is_none_or(|&(_, core, last)| (core, last.id) != (edited.core, edit.id))
            {
                all.push((index, edited.core, edit));
            }
        },
    )?;
    let times =
        std::collections::BTreeMap::from_iter(all.iter().map(|&(index, _, edit)| (edit.id, index)));
    let mut last_step = EventIndex::FIRST;
    for edit in &recipe.options.edits {
        let holds = edit.change.replaced_code().is_some();
        match times.get(&edit.id) {
            Some(&index) if edit.when.is_step() => last_step = index,
            None if edit.when.is_step() => {
                last_step = if holds { last_step } else { timeline.end() };
                all.push((last_step, None, edit));
            }
            None if holds => all.push((
                edit.last_unchanged()
                    .map_or(EventIndex::FIRST, |event| event + 1),
                None,
                edit,
            )),
            _ => {}
        }
    }
    all.sort_by_key(|&(index, ..)| index);
    Ok(all)
}

/// A name for the instruction at `pc` that outlives a rebuild, if it has one.
fn code_name(pc: Addr, symbols: &Symbols) -> String {
    let names = [
        symbols.function_name(pc),
        symbols.line_at(pc).map(ToString::to_string),
        symbols.known_name(pc),
    ];
    let means_it =
        |name: &String| PlaceText::parse(name, symbols).and_then(|place| place.entry()) == Ok(pc);
    names
        .into_iter()
        .flatten()
        .find(means_it)
        .unwrap_or(pc.to_string())
}

/// `ADDRESS:LENGTH=VALUE` with a symbol for the address, if there is one.
fn with_symbol(assignment: &str, symbols: &Symbols) -> Option<String> {
    let (address, rest) = assignment.split_once(':')?;
    let address = Addr(text::number(address).ok()?);
    let name = symbols.known_name(address)?;
    (expr::parse_range(&name, symbols).ok()?.base == address).then(|| format!("{name}:{rest}"))
}

struct Writer<'a> {
    timeline: &'a Timeline,
    /// The script's folder.
    folder: &'a Path,
    lines: Vec<String>,
    core: CoreId,
    /// Where the script has got to: an event, and how many instructions all the cores had run by then.
    since: EventIndex,
    instructions: u64,
    /// Whether the last line that waited was an `until`.
    has_arrived: bool,
}

impl Writer<'_> {
    fn instructions_in(&self, state: &State) -> u64 {
        CoreId::first(self.timeline.target().cores)
            .map(|core| state.core(core).instructions)
            .sum()
    }

    /// How many `wait` lines come to event `index`. Each sleep that a timer ended takes one more.
    fn waits(&self, index: EventIndex, core: CoreId) -> Result<u64> {
        let (mut wakes, mut last_tick) = (Vec::new(), None);
        visit(
            self.timeline,
            &KindSet::of(&[Kind::Timer, Kind::Wake]),
            self.since.until(index),
            |at, event| match event {
                Event::Wake(own) if *own == core && last_tick == Some(at - 1) => wakes.push(at),
                Event::Timer(_) => last_tick = Some(at),
                _ => {}
            },
        )?;
        let first = wakes
            .first()
            .map(|&at| self.timeline.state_before(at))
            .transpose()?;
        let is_free = first.is_some_and(|state| self.instructions_in(&state) == self.instructions);
        Ok(1 + wakes.len() as u64 - u64::from(is_free))
    }

    /// How many `until` lines come to event `index`, before which a core is about to run `pc`.
    fn arrivals(&self, index: EventIndex, pc: Addr) -> Result<u64> {
        let (timeline, mut count) = (self.timeline, 1);
        let query =
            Query::parse(&format!("pc:{pc}"), timeline).map_err(|error| error.to_string())?;
        let first = crate::timeline::find(
            timeline,
            &KindSet::INSTRUCTIONS,
            self.since.until(index),
            crate::timeline::Direction::Forward,
        )?;
        let from = first
            .filter(|_| self.has_arrived)
            .map_or(self.since, |first| first.index + 1);
        visit(timeline, &query, from.until(index), |_, event| {
            count += u64::from(event.step().is_some())
        })?;
        Ok(count)
    }

    /// Adds the lines that wait for the moment before event `index`, at which `edit` was made for `core`.
    fn go_to(&mut self, index: EventIndex, state: &State, core: CoreId, edit: &Edit) -> Result<()> {
        let cores = || CoreId::first(self.timeline.target().cores);
        let running = [core]
            .into_iter()
            .chain(cores())
            .find(|&own| state.core(own).activity == Activity::Running);
        let (line, count) = match running {
            None => ("wait".into(), self.waits(index, core)?),
            Some(own) => {
                let pc = state.core(own).pc;
                self.core = own;
                (
                    format!("until {}", code_name(pc, self.timeline.symbols())),
                    self.arrivals(index, pc)?,
                )
            }
        };
        if count > MOST_REPEATS {
            refuse!(
                "{edit} would need `{line}` {} times. Make the edit where the core waits, or at code that runs less often",
                text::grouped(count)
            );
        }
        self.has_arrived = running.is_some();
        self.lines.extend(vec![line; count as usize]);
        Ok(())
    }

    fn command(&self, edit: &Edit) -> String {
        let option = edit.option();
        let what = if edit.line.is_some() {
            &edit.text
        } else {
            run::split_when(option, &edit.text).0
        };
        let what = match (option, files::file_and_place(what.as_ref())) {
            (EditOption::Load, Some((file, place))) => {
                let name = text::path(&files::seen_from(self.folder, &file));
                if name.contains('#') {
                    format!("\"{name}\"@{place}")
                } else {
                    format!("{name}@{place}")
                }
            }
            (EditOption::Set, _)
                if let Some(named) = with_symbol(what, self.timeline.symbols()) =>
            {
                named
            }
            _ => what.into(),
        };
        format!("{option} {what}").trim_end().into()
    }

    fn add(&mut self, (index, core, edit): Made) -> Result<()> {
        if let Change::HostBytes { .. } = edit.change {
            refuse!(
                "{edit} changes the loader's bytes, which a script cannot do; save the trace instead"
            );
        }
        let state = self
            .timeline
            .state_before(index.min(self.timeline.last()))?;
        let instructions = self.instructions_in(&state);
        // Without a time, these are made where a script's first lines are.
        let is_leading = edit.when == When::Usual && !matches!(edit.change, Change::Pulse(_));
        match edit.when {
            _ if is_leading && core.is_none() => {
                let position = self.lines.iter().take_while(|line| {
                    !["wait", "until", "core"]
                        .iter()
                        .any(|word| line.starts_with(word))
                });
                self.lines.insert(position.count(), self.command(edit));
                return Ok(());
            }
            When::Rest => self.has_arrived = false,
            When::Arrival(_) => (self.core, self.has_arrived) = (core.unwrap_or_default(), true),
            When::Next => {}
            _ if instructions == self.instructions || is_leading => {}
            _ => self.go_to(index, &state, core.unwrap_or(self.core), edit)?,
        }
        (self.since, self.instructions) = (index, instructions);
        match (&edit.change, core) {
            (&Change::Core(core), _) => self.core = core,
            (_, Some(core)) if std::mem::replace(&mut self.core, core) != core => {
                self.lines.push(format!("core {core}"))
            }
            _ => {}
        }
        self.lines.push(self.command(edit));
        Ok(())
    }
}

/// The text of a host script that makes the edits of `timeline`, for a file in `folder`. It has no line if
/// the run has no edit.
pub fn script_of(timeline: &Timeline, folder: &Path) -> Result<String> {
    let mut writer = Writer {
        timeline,
        folder,
        lines: Vec::new(),
        core: CoreId::FIRST,
        since: EventIndex::FIRST,
        instructions: 0,
        has_arrived: false,
    };
    made(timeline)?
        .into_iter()
        .try_for_each(|made| writer.add(made))?;
    Ok(writer
        .lines
        .iter()
        .map(|line| format!("{line}\n"))
        .collect())
}

/// Whether `source`, as the script at `path`, brings every core to the end that it has in `timeline`.
fn ends_alike(timeline: &Timeline, path: &Path, source: &str) -> Result<bool> {
    let mut recipe = timeline.recipe().clone();
    recipe.options.edits.clear();
    recipe.add_script_text(path, source, timeline.symbols())?;
    let played = recipe.skim(Vec::new(), |_| Ok::<_, RunError>(()))?;
    let end = |run: &Timeline| {
        let state = run.state_after(run.last())?;
        let cores = CoreId::first(run.target().cores).map(|core| state.core(core));
        Ok::<_, SessionError>(Vec::from_iter(
            cores.map(|core| (core.instructions, core.all_registers_but(Special::Ccount))),
        ))
    };
    Ok(end(timeline)? == end(&played)?)
}

/// A script that is about to be written. That takes a run, so a front end does it on another thread.
pub struct ScriptFile {
    pub(super) output: Output,
    pub(super) path: PathBuf,
}

impl ScriptFile {
    /// Writes the edits of `timeline`, and gives a sentence about that.
    pub fn write(self, timeline: &Timeline) -> Result<String> {
        let timeline = &timeline.whole()?;
        let source = script_of(timeline, &self.path.with_file_name(""))?;
        if source.is_empty() {
            refuse!("this branch has made no edit yet; make some with :set, :load or :interrupt");
        }
        let caveat = match ends_alike(timeline, &self.path, &source)? {
            true => "",
            false => {
                " Its run ends differently from this one, since an edit comes at another moment; check its waits."
            }
        };
        self.output.fill(source.as_bytes())?;
        let (name, lines) = (
            text::path(&self.path),
            text::counted(source.lines().count() as u64, "line"),
        );
        Ok(format!(
            "Wrote {lines} to {name}; --script {name} plays them.{caveat}"
        ))
    }
}
