//! Edits at the cursor, and the same place in another build.

use super::{DebugError, Debugger, Destination, Where};
use crate::model::event::{Event, Polled, StopReason};
use crate::model::{Activity, EditId, EditOption, EventIndex, Place, Register};
use crate::query::{Direction, Query, View};
use crate::run::{self, Recipe, Recording, RunError};
use crate::timeline::Timeline;
use std::time::Duration;

impl Debugger {
    /// The event that an edit made here follows. A fault, a mistake or a stop by the model cannot
    /// be undone, so there it is the core's last instruction.
    fn edit_time(&self) -> Result<EventIndex, DebugError> {
        let event = &self.moment()?.event;
        let is_too_late = match &**event {
            Event::Stop(stop) => !matches!(
                stop.reason,
                StopReason::Waiti | StopReason::Spin | StopReason::Polling
            ),
            Event::Fault(_) | Event::Finding(_) | Event::KernelEnd(_) => {
                self.core_state()?.instructions > 0
            }
            _ => false,
        };
        let last = crate::query::find(
            &self.timeline,
            &Query::instructions_of(self.core()),
            self.cursor.past(),
            Direction::Backward,
        )?;
        Ok(last
            .filter(|_| is_too_late)
            .map_or(self.cursor, |last| last.index))
    }

    /// What `--set` calls a place.
    pub fn word_for(&self, place: Place) -> Result<String, DebugError> {
        match place {
            Place::Bytes(span) => Ok(format!(
                "{}@{}:{}",
                View::of(span.bank, self.core()).space,
                span.region.base,
                span.region.size
            )
            .replace("memory@", "")),
            Place::Register(core, register @ (Register::Address(_) | Register::Special(_))) => {
                Ok(register
                    .name(self.moment()?.after.core(core).window())
                    .to_lowercase())
            }
            Place::Register(..) => Err(DebugError::NoSuchPlace(
                "only memory, a0 to a15 and special registers can be set".into(),
            )),
        }
    }

    /// The first bytes that the core waits on, if it polls.
    pub fn awaited(&self) -> Option<Place> {
        let core = self
            .core_state()
            .ok()
            .filter(|core| matches!(core.activity, Activity::Asleep(_) | Activity::Stopped(_)))?;
        Polled::awaited_among(&core.polled)
            .first()
            .map(|&(span, _)| Place::Bytes(span))
    }

    /// `PLACE=VALUE`, with what only this frame can tell worked out.
    fn settled(&self, assignment: &str) -> Result<String, DebugError> {
        let Some((place, value)) = assignment
            .split_once('=')
            .map(|(place, value)| (place.trim(), value.trim()))
        else {
            return Ok(assignment.into());
        };
        let context = self.source_context()?;
        let is_local = |typed| {
            crate::query::c::Expression::parse(typed, self.timeline.symbols().program()).is_ok_and(
                |expression| {
                    expression
                        .names()
                        .iter()
                        .any(|name| context.local_names().contains(&name.as_str()))
                },
            )
        };
        if !is_local(place) && !is_local(value) {
            return Ok(assignment.into());
        }
        let variable = context.value_of(place)?;
        let found = self.place(place, Where::Usual)?;
        if matches!(found, Place::Register(..)) && self.frame_with_source()?.waits_in.is_some() {
            return Err(DebugError::NoSuchPlace(format!(
                "{place} is in a caller's register; step back to that call, and set it there"
            )));
        }
        let bytes = context.bytes_for(&context.value_of(value)?, &variable)?;
        Ok(format!(
            "{}={:#x}",
            self.word_for(found)?,
            bytes
                .iter()
                .rev()
                .fold(0_u64, |number, &byte| number << 8 | u64::from(byte))
        ))
    }

    /// This run's recipe with an edit at the cursor. Of the edits from `droppable` on, those that
    /// come later are left out.
    pub fn edited(
        &self,
        option: EditOption,
        typed: &str,
        droppable: EditId,
    ) -> Result<Recipe, DebugError> {
        let mut recipe = self.timeline.recipe().clone();
        let time = self.edit_time()?;
        let (what, when) = run::split_when(typed.trim());
        let what = if option == EditOption::Set {
            self.settled(what)?
        } else {
            what.to_owned()
        };
        let is_other_core = self.timeline.event(time)?.core() != Some(self.core())
            && self.core_state()?.instructions > 0
            && self.timeline.target().cores > 1;
        let typed = match when {
            Some(when) => format!("{what}@{when}"),
            None if what.to_ascii_lowercase().starts_with("reloc:") => what,
            None => {
                recipe
                    .options
                    .edits
                    .retain(|edit| edit.id < droppable || edit.last_unchanged() < Some(time + 1));
                if is_other_core {
                    format!("{what}@{time}/{}", self.core())
                } else {
                    format!("{what}@{time}")
                }
            }
        };
        recipe
            .add_edit(option, &typed, self.timeline.symbols())
            .map_err(RunError::from)?;
        Ok(recipe)
    }

    /// A debugger on the run of `recipe`, which goes to its outcome once that is known.
    pub fn fork(&self, recipe: Recipe, patience: Duration) -> Result<Self, DebugError> {
        let is_new =
            |edit: &&crate::model::Edit| !self.timeline.recipe().options.edits.contains(edit);
        let shared = recipe
            .options
            .edits
            .iter()
            .filter(is_new)
            .map(|edit| edit.last_unchanged().unwrap_or_default())
            .min()
            .unwrap_or(self.cursor);
        let mut fork = Self::of_recording(Recording::fork(&self.timeline, recipe)?);
        fork.seek(shared);
        fork.sources = self.sources.clone();
        fork.marks.adopt_breakpoints(&self.marks, &fork.timeline);
        let is_shared = |bookmark: &&crate::model::Bookmark| {
            bookmark.event <= shared && run::is_by_this_engine(&self.timeline)
        };
        fork.marks.bookmarks = self
            .marks
            .bookmarks
            .iter()
            .filter(is_shared)
            .cloned()
            .collect();
        fork.marks.note_saved(fork.marks.bookmarks.clone());
        fork.head_for(Destination::Outcome(shared), patience)?;
        Ok(fork)
    }

    /// Queries that name the cursor's place without numbers that a rebuild changes, the most exact
    /// first.
    pub fn place_by_name(&self) -> Vec<String> {
        let Ok(moment) = self.moment() else {
            return Vec::new();
        };
        let Some(pc) = moment.event.step().map(|step| step.next) else {
            return vec![
                moment
                    .event
                    .reloc()
                    .map_or(String::new(), |number| format!("reloc:{number} "))
                    + &format!("kind:{}", moment.event.kind()),
            ];
        };
        let symbols = &moment.symbols;
        let line = symbols.line_at(pc).map(ToString::to_string);
        let function = symbols
            .program()
            .symbol_at(symbols.spot(pc))
            .map(|symbol| symbol.name.replace(' ', ""));
        [line, function]
            .into_iter()
            .flatten()
            .map(|name| format!("pc:{name} core:{}", self.core()))
            .collect()
    }
}

/// How many events before `index` match, not counting the last of them.
pub fn matches_before(
    timeline: &Timeline,
    wanted: &Query,
    index: EventIndex,
) -> Result<u64, crate::trace::TraceError> {
    let mut count = 0_u64;
    crate::query::for_each(timeline, wanted, index.past(), |_, _| {
        count += 1;
        Ok::<_, crate::trace::TraceError>(())
    })?;
    Ok(count.saturating_sub(1))
}
