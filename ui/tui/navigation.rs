//! Moving the debugger's cursor, with the panes following it, and the questions that a key can ask
//! there.

use super::Session;
use super::action::Action;
use super::layout::PaneId;
use super::lists::{self, Choice};
use super::panes::timeline::Tracked;
use super::request::Request;
use super::session::{Notice, Sought};
use color_eyre::eyre::{Result, eyre};
use q7dbg::analysis;
use q7dbg::expr::Question;
use q7dbg::model::{EventIndex, Place};
use q7dbg::query::Direction;
use q7dbg::search::Query;
use q7dbg::session::{Arrival, Motion, Stride};
use q7dbg::timeline::{self, Timeline};

pub fn side(direction: Direction) -> &'static str {
    match direction {
        Direction::Forward => "after",
        Direction::Backward => "before",
    }
}

/// Each of a query's hints as a sentence, with a space before it.
pub fn hints_of(query: &Query) -> String {
    let unevaluated = query.unevaluated().map(|remark| remark.to_string());
    query
        .hints()
        .iter()
        .chain(&unevaluated)
        .map(|hint| format!(" {hint}."))
        .collect()
}

impl Session {
    pub(super) fn seek(&mut self, index: EventIndex) {
        self.debugger.seek(index);
        self.panes.follow(&self.debugger);
    }

    pub(super) fn jump(&mut self, index: EventIndex) {
        self.debugger.jump(index);
        self.panes.follow(&self.debugger);
    }

    pub(super) fn retrace(&mut self, direction: Direction) {
        match self.debugger.retrace(direction) {
            true => self.panes.follow(&self.debugger),
            false => self.say("There are no more jumps that way."),
        }
    }

    pub(super) fn go(&mut self, motion: Motion) {
        self.go_or(motion, None);
    }

    pub(super) fn go_or(&mut self, motion: Motion, otherwise: Option<&'static str>) {
        let label = match motion {
            Motion::Continue(_) => "Continuing",
            Motion::Play { .. } => "Playing",
            _ => "Searching",
        };
        let search = self.debugger.search(motion);
        let work = move |timeline: &Timeline| Ok(Request::Arrive(search.run(timeline)?, otherwise));
        self.spawn(Some(label), Box::new(work));
    }

    pub(super) fn arrive(&mut self, arrival: &Arrival, otherwise: Option<&str>) {
        let Some(index) = arrival.landing.map(|landing| landing.event) else {
            self.notice = Some(
                otherwise.map_or_else(|| self.nowhere_to_go(&arrival.motion), Notice::warning),
            );
            return;
        };
        self.debugger.arrive(arrival);
        self.panes.follow(&self.debugger);
        if let Some(remark) = self.remark_on(arrival, index) {
            self.notice = Some(remark);
        }
        if let Motion::Play { direction, .. } = arrival.motion {
            self.stop_playing_if_done(direction);
        }
    }

    fn nowhere_to_go(&self, motion: &Motion) -> Notice {
        let core = self.debugger.core();
        Notice::warning(match *motion {
            Motion::Step(direction) if self.debugger.filter.is_some() => {
                format!("The filter passes no event {} this one.", side(direction))
            }
            Motion::Step(Direction::Backward) => return Notice::plain("This is the first event."),
            Motion::Line(Stride::Out, Direction::Forward) => {
                format!("Core {core} is in no call that returns after here.")
            }
            Motion::Line(Stride::Out, Direction::Backward) => {
                format!("Core {core} is in no call that began before here.")
            }
            Motion::Line(_, direction) => format!(
                "Core {core} begins no source line {} this event.",
                side(direction)
            ),
            Motion::Stride(_, direction) => format!(
                "Core {core} runs no instruction {} this event.",
                side(direction)
            ),
            Motion::Find(ref wanted, _) => {
                format!("No event matches {wanted}.{}", hints_of(wanted))
            }
            Motion::First(ref wanted) => format!("The run has no event for that ({wanted})."),
            Motion::Write(_, direction) => {
                format!(
                    "{} is not written {} this event.",
                    self.bar.tracked_name(),
                    side(direction)
                )
            }
            _ => return Notice::plain("This is the last event."),
        })
    }

    fn remark_on(
        &self,
        Arrival { motion, from, .. }: &Arrival,
        index: EventIndex,
    ) -> Option<Notice> {
        let hit = self.debugger.breakpoint_here().filter(|_| index != *from);
        let breakpoints = &self.debugger.marks.breakpoints;
        let wanted = if let Motion::Find(wanted, _) = motion {
            Some(wanted)
        } else {
            hit.map(|(_, breakpoint)| breakpoint)
        };
        // An aside has no row of its own in the event list.
        let timeline = self.debugger.timeline();
        let matched = wanted.and_then(|wanted| timeline::match_at(timeline, wanted, index).ok()?);
        if let Some(aside) =
            matched.filter(|matched| timeline.event(index).is_ok_and(|event| *event != *matched))
        {
            return Some(Notice::warning(timeline.sentence(index, &aside)));
        }
        let text = match (motion, hit) {
            (Motion::Continue(_), None)
                if let Some(remark) = breakpoints.iter().find_map(Query::unevaluated) =>
            {
                return Some(Notice::warning(format!(
                    "No breakpoint was hit, but {remark}."
                )));
            }
            (Motion::Continue(_) | Motion::Play { .. }, Some((id, breakpoint))) => {
                format!("Breakpoint {id}: {breakpoint}")
            }
            (Motion::Continue(Direction::Forward), None) => {
                "No breakpoint was hit: this is the end of the run.".into()
            }
            (Motion::Continue(Direction::Backward), None) => {
                "No breakpoint was hit: this is the start of the run.".into()
            }
            (Motion::Find(wanted, _), _) if !wanted.hints().is_empty() => {
                return Some(Notice::warning(hints_of(wanted).trim_start()));
            }
            (&Motion::Find(_, direction), _)
                if !self
                    .debugger
                    .timeline()
                    .beyond(*from, direction)
                    .contains(index) =>
            {
                format!(
                    "No match {} event {from}, so the search went round.",
                    side(direction)
                )
            }
            (Motion::Write(..), _) => {
                format!(
                    "A write of {}; • marks all of them on the timeline.",
                    self.bar.tracked_name()
                )
            }
            _ => return None,
        };
        Some(Notice::plain(text))
    }

    pub(super) fn repeat_search(&mut self, direction: Direction) -> Result<()> {
        let request = match &self.recall.search {
            Some(Sought::Events(wanted)) => Request::Move(Motion::Find(wanted.clone(), direction)),
            Some(Sought::Bytes(needle)) => {
                self.panes
                    .hex
                    .find_bytes(needle.clone(), direction, &self.debugger)
            }
            None => return Err(eyre!("There is no search to repeat yet.")),
        };
        self.fulfil(request)
    }

    /// What the focused pane has selected, or else what the event is about.
    pub(super) fn selected(&self) -> Result<Place> {
        if let Some(expression) = self.panes.get(self.focused()).expression(&self.debugger) {
            let context = self.debugger.source_context()?;
            return Ok(context.place(&context.value_of(&expression)?)?);
        }
        let of_event = || self.debugger.moment().ok()?.place(self.debugger.timeline());
        let place = self
            .panes
            .get(self.focused())
            .selection(&self.debugger)
            .or_else(of_event);
        place.ok_or_else(|| {
            eyre!("This event writes nothing. Focus the bytes or the registers, and select one.")
        })
    }

    /// Puts a place under the cursor of the pane that shows it.
    pub(super) fn select(&mut self, place: Place) {
        match place {
            Place::Bytes(span) => {
                self.panes.hex.show(span, self.debugger.core());
                self.arrangement.focus = PaneId::Hex;
            }
            Place::Register(core, register) => {
                self.debugger
                    .pick_core(self.debugger.picked_core().and(Some(core)));
                if let Ok(moment) = self.debugger.moment() {
                    self.panes
                        .registers
                        .select(register, moment.after.core(core));
                }
            }
        }
    }

    /// Straight after another such move it keeps that one's place, whatever the event here is
    /// about.
    pub(super) fn go_to_write(&mut self, direction: Direction) -> Result<()> {
        let follows_another = matches!(
            self.recall.action,
            Some(Action::PreviousWrite | Action::NextWrite)
        );
        let place = match &self.bar.tracked {
            Some(tracked) if follows_another => tracked.place,
            _ => {
                let place = self.selected()?;
                self.bar.tracked = Some(Tracked {
                    place,
                    name: self.debugger.name_of(place),
                });
                place
            }
        };
        if self.focused() == PaneId::Hex {
            self.panes.hex.is_following = false;
        }
        self.go(Motion::Write(place, direction));
        Ok(())
    }

    pub(super) fn ask_why(&mut self, name: &str, question: Question) {
        let title = format!("Why {name}");
        let work = move |timeline: &Timeline| {
            Ok(Request::ShowWhy(
                title,
                analysis::follow(timeline, question)?,
            ))
        };
        self.spawn(Some("Tracing back"), Box::new(work));
    }

    /// Acts on a row that was picked from a list.
    pub(super) fn choose(&mut self, choice: Choice) {
        self.list = None;
        match choice {
            Choice::Event(index, place) => {
                let focus = self.arrangement.focus;
                self.panes.hex.is_following = true;
                self.jump(index);
                place.into_iter().for_each(|place| self.select(place));
                self.panes.hex.is_following = true;
                self.arrangement.focus = focus;
            }
            Choice::First(wanted) => self.go(Motion::First(wanted)),
            Choice::Next(wanted) => self.go(Motion::Find(wanted, Direction::Forward)),
            Choice::Follow(label, question) => self.ask_why(&label, question),
            Choice::Term(term) => self.list = Some(lists::explanation(Vec::new(), &[term])),
            Choice::Code(_) if self.is_touring() => {
                self.warn("Leave the walkthrough first, to read the code.")
            }
            Choice::Code(spot) => {
                // Reading takes room, so the listing gets the whole screen.
                self.panes.listing.cursor.go_to(spot);
                self.arrangement.maximise(PaneId::Listing);
            }
            Choice::Branch(id) => {
                let outcome = self.switch_branch(id);
                self.report(outcome);
            }
            Choice::Action(action) => {
                let outcome = self.perform_own(action);
                self.report(outcome);
            }
            Choice::Launch(_) => {}
        }
    }
}
