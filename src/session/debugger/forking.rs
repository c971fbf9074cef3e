//! Edits at the cursor, and the same place in another build.

use super::{Debugger, Heading, SessionError};
use crate::expr::{self, Assignment, Context, Expression, PlaceText, Value, View};
use crate::model::event::{Event, StopReason};
use crate::model::{Activity, Cell, EditId, EventIndex, Place, Register, RegisterName};
use crate::recipe::EditOption;
use crate::run::{self, Recipe, Recording, RunError};
use crate::search::Query;
use crate::session::error::Result;
use crate::timeline::visit;
use crate::timeline::{Direction, Timeline};
use std::time::Duration;

impl Debugger {
    /// The event that an edit made here follows. A fault, a mistake or a stop by the model cannot
    /// be undone, so there it is the core's last instruction.
    fn edit_time(&self) -> Result<EventIndex> {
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
        let last = crate::timeline::find(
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
    pub fn word_for(&self, place: Place) -> Result<String> {
        match place {
            Place::Bytes(span) => Ok(format!(
                "{}@{}:{}",
                View::of(span.bank, self.core()).space,
                span.region.base,
                span.region.size
            )
            .replace("memory@", "")),
            Place::Register(core, register @ (Register::Address(_) | Register::Special(_) | Register::Wide(_) | Register::Lane(_))) => {
                Ok(register
                    .name(self.moment()?.after.core(core).window())
                    .to_lowercase())
            }
            Place::Register(..) => Err(SessionError::Refused(
                "an MPU entry or an external register cannot be set; set the register that is written to it".into(),
            )),
        }
    }

    /// The bytes that the core waits on, if it polls. The likeliest to end its loop come first.
    pub fn awaited(&self) -> Vec<crate::timeline::Awaited> {
        let polls = |core: &&crate::model::CoreState| {
            !core.polled.is_empty()
                && matches!(core.activity, Activity::Asleep(_) | Activity::Stopped(_))
        };
        let polling = self.core_state().ok().filter(polls);
        polling
            .and_then(|_| self.timeline.awaited(self.cursor + 1, self.core()).ok())
            .unwrap_or_default()
    }

    /// Rewrites `PLACE=VALUE` without locals or anything else that only this frame can work out.
    fn settled(&self, assignment: &str) -> Result<String> {
        let Some((place, value)) = assignment
            .split_once('=')
            .map(|(place, value)| (place.trim(), value.trim()))
            .filter(|(_, value)| !value.is_empty())
        else {
            return Ok(assignment.into());
        };
        let context = self.source_context()?;
        let before_the_run = Context::without_run(self.timeline.symbols());
        let is_local = |typed| {
            Expression::parse(typed, self.timeline.symbols().program()).is_ok_and(|expression| {
                expression
                    .names()
                    .iter()
                    .any(|name| context.local_names().contains(&name.as_str()))
            })
        };
        let variable = context
            .value_of(place)
            .ok()
            .filter(|variable| variable.is_in_memory() || variable.register().is_some());
        let has_type = variable.is_some()
            && context.untyped_names().is_empty()
            && RegisterName::parse(place).is_none();
        // A lone symbol stands for its address where the place has no type.
        let reads_the_run = before_the_run.value_of(value).is_ok_and(|found| {
            let is_c =
                has_type || PlaceText::looks_like_c(value) || RegisterName::parse(value).is_some();
            is_c && found.of_type.is_scalar()
                && !before_the_run.is_known(&found)
                && before_the_run.untyped_names().is_empty()
        });
        let value = match is_local(value) || reads_the_run {
            true => context.literal_of(&context.value_of(value)?)?,
            false => value.to_owned(),
        };
        let is_fixed = || {
            RegisterName::parse(place).is_some()
                || expr::parse_range(place, self.timeline.symbols()).is_ok()
        };
        if !is_local(place) && (variable.is_none() || is_fixed()) {
            return Ok(format!("{place}={value}"));
        }
        let variable = context.value_of(place)?;
        let found = context.place(&variable)?;
        let word = self.word_for(found)?;
        let is_lane = matches!(found, Place::Register(_, Register::Lane(_)));
        if is_lane || value.starts_with(['"', '{']) && !variable.of_type.is_scalar() {
            return Ok(format!("{word}={value}"));
        }
        Ok(format!(
            "{word}={:#x}",
            self.assigned_number(&context, &variable, found, &context.value_of(&value)?)?
        ))
    }

    /// What all of `place` holds once `variable`, which lies in it, has been given `value`.
    fn assigned_number<'a>(
        &self,
        context: &Context<'a>,
        variable: &Value<'a>,
        place: Place,
        value: &Value<'a>,
    ) -> Result<u128> {
        let Assignment { bytes, kept } = context.assignment(variable, value)?;
        let mut whole = match place {
            Place::Register(..) if self.frame_with_source()?.waits_in.is_some() => {
                return Err(SessionError::Refused(
                    "it is in a caller's register; step back to that call, and set it there".into(),
                ));
            }
            Place::Register(core, register) => self
                .moment()?
                .after
                .core(core)
                .get(register)
                .to_le_bytes()
                .to_vec(),
            Place::Bytes(span) => Cell::values(&self.timeline.read(self.cursor + 1, span)?),
        };
        match variable.register() {
            Some((_, 0)) if variable.is_whole_register() => {
                return Ok(context.words(variable.of_type, value)?[0].into());
            }
            register => {
                let old = whole
                    .iter_mut()
                    .skip(register.map_or(0, |(_, skipped)| skipped as usize));
                for (position, (old, new)) in old.zip(bytes).enumerate() {
                    *old = *old & kept.get(position).unwrap_or(&0) | new;
                }
            }
        }
        Ok(whole
            .iter()
            .rfold(0, |number, &byte| number << 8 | u128::from(byte)))
    }

    /// This run's recipe with an edit at the cursor. Of the edits from `droppable` on, those that
    /// come later are left out.
    pub fn edited(&self, option: EditOption, typed: &str, droppable: EditId) -> Result<Recipe> {
        let mut recipe = self.timeline.recipe().clone();
        let time = self.edit_time()?;
        let (what, when) = run::split_when(option, typed.trim());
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
    pub fn fork(&self, recipe: Recipe, patience: Duration) -> Result<Self> {
        let is_new =
            |edit: &&crate::recipe::Edit| self.timeline.recipe().edit(edit.id) != Some(edit);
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
        fork.head_for(Heading::Outcome(shared), patience)?;
        Ok(fork)
    }

    /// Queries that name the cursor's place without numbers that a rebuild changes, the most exact
    /// first.
    pub(crate) fn place_by_name(&self) -> Vec<String> {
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
pub(crate) fn matches_before(
    timeline: &Timeline,
    wanted: &Query,
    index: EventIndex,
) -> Result<u64, crate::trace::TraceError> {
    let mut count = 0_u64;
    visit(timeline, wanted, index.past(), |_, _| {
        count += 1;
    })?;
    Ok(count.saturating_sub(1))
}
