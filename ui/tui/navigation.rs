//! Moving through the run, and the questions that a key can ask of it.

use super::Session;
use super::layout::Pane;
use super::lists::{self, Choice};
use super::panes::registers;
use super::session::Search;
use color_eyre::eyre::{Result, eyre};
use q7dbg::address::Addr;
use q7dbg::model::{Place, Register};
use q7dbg::query::{self, Direction, Outline, Probe, Query, Question, Stride};
use q7dbg::timeline::Timeline;

fn side(direction: Direction) -> &'static str {
    if direction == Direction::Forward { "after" } else { "before" }
}

impl Session {
    /// One event, or one that passes the filter.
    pub(super) fn step(&mut self, direction: Direction) {
        let beyond = direction.beyond(self.cursor, self.timeline.count());
        match (self.filter.clone(), direction.order(beyond.clone()).next()) {
            (None, Some(next)) => self.seek(next),
            (None, None) => self.say(if direction == Direction::Forward {
                "This is the last event."
            } else {
                "This is the first event."
            }),
            (Some(filter), _) => self.search_for(
                move |timeline| Ok(query::find(timeline, &filter, beyond, direction)?.map(|event| event.index)),
                Self::seek,
                format!("The filter passes no event {} this one.", side(direction)),
            ),
        }
    }

    fn search_for<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Timeline) -> Result<Option<T>> + Send + 'static,
        arrive: impl FnOnce(&mut Self, T) + Send + 'static,
        otherwise: String,
    ) {
        self.spawn(Some("Searching"), work, |session, found| match found {
            Some(found) => arrive(session, found),
            None => session.warn(otherwise),
        });
    }

    /// By rows of the event list, so over what is folded.
    pub(super) fn move_by_rows(&mut self, rows: i32) {
        let (from, filter, folds) = (self.cursor, self.filter.clone(), self.folds);
        let direction = if rows > 0 { Direction::Forward } else { Direction::Backward };
        let work = move |timeline: &Timeline| {
            let outline = Outline { timeline, filter: filter.as_ref(), folds, patience: usize::MAX };
            let mut row = outline.row(from)?;
            for _ in 0..rows.abs() {
                let Some(next) = outline.neighbour(&row, direction)? else { break };
                row = next;
            }
            Ok(row.event.index)
        };
        self.spawn(Some("Searching"), work, Self::seek);
    }

    pub(super) fn jump_to_phase(&mut self, direction: Direction) {
        let beyond = direction.beyond(self.cursor, self.timeline.count());
        let start = direction
            .order(self.timeline.phases().into_iter())
            .map(|(_, events)| events.start)
            .find(|start| beyond.contains(start));
        self.jump(start.unwrap_or(if direction == Direction::Forward { self.timeline.last() } else { 0 }));
    }

    pub(super) fn retrace(&mut self, direction: Direction) {
        let (from, to) = match direction {
            Direction::Backward => (&mut self.jumps_back, &mut self.jumps_forward),
            Direction::Forward => (&mut self.jumps_forward, &mut self.jumps_back),
        };
        let Some(index) = from.pop() else { return self.say("There are no more jumps that way.") };
        to.push(self.cursor);
        self.seek(index);
    }

    pub(super) fn stride(&mut self, stride: Stride, direction: Direction) {
        let (from, core) = (self.cursor, self.core());
        let otherwise = match stride {
            Stride::Out => format!(
                "Core {core} is in no call that {} here.",
                if direction == Direction::Forward { "returns after" } else { "began before" }
            ),
            _ => format!("Core {core} runs no instruction {} this event.", side(direction)),
        };
        self.search_for(
            move |timeline| Ok(query::step(timeline, from, core, stride, direction)?),
            Self::seek,
            otherwise,
        );
    }

    /// Jumps to the next match, going round the end of the run if need be.
    pub(super) fn find_event(&mut self, wanted: Query, direction: Direction) {
        let otherwise = format!("No event matches {wanted}.");
        self.find_event_or(wanted, direction, otherwise);
    }

    pub(super) fn find_event_or(&mut self, wanted: Query, direction: Direction, otherwise: String) {
        let hints: String = wanted.hints().iter().map(|hint| format!(" {hint}.")).collect();
        let (from, otherwise) = (self.cursor, otherwise + &hints);
        let work = move |timeline: &Timeline| {
            let [ahead, rest] = match direction {
                Direction::Forward => [from + 1..timeline.count(), 0..from + 1],
                Direction::Backward => [0..from, from..timeline.count()],
            };
            let found = query::find(timeline, &wanted, ahead, direction).transpose();
            Ok(found
                .or_else(|| query::find(timeline, &wanted, rest, direction).transpose())
                .transpose()?
                .map(|event| event.index))
        };
        let arrive = move |session: &mut Self, index| {
            if !direction.beyond(from, session.timeline.count()).contains(&index) {
                session.say(format!("No match {} event {from}, so the search went round.", side(direction)));
            }
            if !hints.is_empty() {
                session.warn(hints.trim_start());
            }
            session.jump(index);
        };
        self.search_for(work, arrive, otherwise);
    }

    pub(super) fn repeat_search(&mut self, direction: Direction) -> Result<()> {
        match self.search.as_ref().ok_or_else(|| eyre!("There is no search to repeat yet."))? {
            Search::Events(wanted) => self.find_event(wanted.clone(), direction),
            Search::Bytes(needle) => {
                let (needle, view, from, count) = (needle.clone(), self.hex.view, self.hex.cursor, self.cursor + 1);
                let (length, otherwise) = (needle.len() as u32, format!("{} does not hold those bytes.", view.space));
                let work = move |timeline: &Timeline| {
                    let find = |from| view.find_bytes(timeline, count, &needle, from, direction).transpose();
                    Ok(find(Some(from)).or_else(|| find(None)).transpose()?)
                };
                self.find_address(work, length, otherwise);
            }
        }
        Ok(())
    }

    pub(super) fn find_change(&mut self, direction: Direction) {
        let (view, from, counts) = (self.hex.view, self.hex.cursor, [self.hex.before(self.cursor), self.cursor + 1]);
        let otherwise = format!("No byte {} {from} differs from before.", side(direction));
        self.find_address(move |timeline| Ok(view.find_change(timeline, counts, Some(from), direction)?), 1, otherwise);
    }

    fn find_address(
        &mut self,
        work: impl FnOnce(&Timeline) -> Result<Option<Addr>> + Send + 'static,
        length: u32,
        otherwise: String,
    ) {
        let arrive = move |session: &mut Self, address| {
            session.select(Place::Bytes(session.hex.view.locate(&session.timeline, address).span(length)))
        };
        self.search_for(work, arrive, otherwise);
    }

    pub(super) fn continue_to_breakpoint(&mut self, direction: Direction) {
        let (breakpoints, beyond) =
            (Query::any_of(self.breakpoints.iter()), direction.beyond(self.cursor, self.timeline.count()));
        let work =
            move |timeline: &Timeline| Ok(query::find(timeline, &breakpoints, beyond, direction)?.map(|hit| hit.index));
        self.spawn(Some("Continuing"), work, move |session, hit| {
            let (end, word) =
                if direction == Direction::Forward { (session.timeline.last(), "end") } else { (0, "start") };
            session.jump(hit.unwrap_or(end));
            if hit.is_some() {
                session.name_breakpoint()
            } else {
                session.say(format!("No breakpoint was hit: this is the {word} of the run."))
            }
        });
    }

    pub(super) fn name_breakpoint(&mut self) {
        let Ok(moment) = &self.moment else { return };
        let hit = (1..)
            .zip(&self.breakpoints)
            .find(|(_, breakpoint)| breakpoint.matches(&self.timeline, self.cursor, &moment.event));
        if let Some((number, breakpoint)) = hit {
            self.say(format!("Breakpoint {number}: {breakpoint}"));
        }
    }

    /// What the focused pane has selected, or else what the event is about.
    pub(super) fn selection(&self) -> Option<Place> {
        let (moment, core) = (self.moment.as_ref().ok()?, self.core());
        match self.focused() {
            Pane::Hex => Some(Place::Bytes(self.hex.selection(&self.timeline))),
            Pane::Registers => {
                Some(Place::Register(core, registers::at(self.row(Pane::Registers), moment.after.core(core))))
            }
            Pane::Mpu => Some(Place::Register(
                core,
                Register::MpuEntry(q7dbg::isa::mpu::EntryId::numbered(self.row(Pane::Mpu) as usize)?),
            )),
            _ => moment.place(&self.timeline),
        }
    }

    pub(super) fn selected(&self) -> Result<Place> {
        self.selection()
            .ok_or_else(|| eyre!("This event writes nothing. Focus the bytes or the registers, and select one."))
    }

    /// Puts a place under the cursor of the pane that shows it.
    pub(super) fn select(&mut self, place: Place) {
        match place {
            Place::Bytes(span) => {
                self.hex.show(span, self.core());
                self.focus = Pane::Hex;
            }
            Place::Register(core, register) => {
                self.picked_core = self.picked_core.map(|_| core);
                let Ok(moment) = &self.moment else { return };
                self.rows
                    .extend(registers::row_of(register, moment.after.core(core)).map(|row| (Pane::Registers, row)));
            }
        }
    }

    pub(super) fn name_of(&self, place: Place) -> String {
        let core = if let Place::Register(core, _) = place { core } else { self.core() };
        place.name(self.moment.as_ref().map_or(Default::default(), |moment| moment.after.core(core).window()))
    }

    /// `keep` goes on with the place of the last such jump, whatever the event here is about.
    pub(super) fn jump_to_write(&mut self, direction: Direction, keep: bool) -> Result<()> {
        let (place, name) = match self.tracked.clone().filter(|_| keep) {
            Some(tracked) => tracked,
            None => self.selected().map(|place| (place, self.name_of(place)))?,
        };
        if self.focused() == Pane::Hex {
            self.hex.is_following = false;
        }
        self.tracked = Some((place, name.clone()));
        let (beyond, otherwise) = (
            direction.beyond(self.cursor, self.timeline.count()),
            format!("{name} is not written {} this event.", side(direction)),
        );
        let arrive = move |session: &mut Self, index| {
            session.jump(index);
            session.say(format!("A write of {name}; • marks all of them on the timeline."));
        };
        self.search_for(
            move |timeline| Ok(query::find(timeline, &place, beyond, direction)?.map(|write| write.index)),
            arrive,
            otherwise,
        );
        Ok(())
    }

    pub(super) fn ask_why(&mut self, place: Place) {
        self.trace_back(format!("Why {}", self.name_of(place)), Question::Place { place, count: self.cursor + 1 });
    }

    fn trace_back(&mut self, title: String, question: Question) {
        self.spawn(
            Some("Tracing back"),
            move |timeline| Ok(query::follow(timeline, question)?),
            |session, chain| {
                session.list = Some(lists::why(&title, &chain));
                session.last_why = Some((title, chain));
            },
        );
    }

    /// Acts on a row that was picked from a list.
    pub(super) fn choose(&mut self, choice: Choice) {
        self.list = None;
        match choice {
            Choice::Event(index, place) => {
                self.hex.is_following = true;
                self.jump(index);
                let focus = self.focus;
                if let Some(place) = place {
                    self.select(place);
                }
                (self.focus, self.hex.is_following) = (focus, true);
            }
            Choice::First(wanted) => {
                let otherwise = format!("The run has no event for that ({wanted}).");
                let work = move |timeline: &Timeline| {
                    Ok(query::find(timeline, &wanted, 0..timeline.count(), Direction::Forward)?
                        .map(|event| event.index))
                };
                self.search_for(work, Self::jump, otherwise);
            }
            Choice::Next(wanted) => self.find_event(wanted, Direction::Forward),
            Choice::Follow(label, question) => self.trace_back(format!("Why {label}"), question),
            Choice::Term(term) => self.list = Some(lists::explanation(Vec::new(), &[term])),
            Choice::Code(spot) => self.show_code(spot),
            Choice::Launch(_) => {}
        }
    }
}
