//! Moves the cursor, and tells the user where it has got to.

use super::action::Action;
use super::branches;
use super::content::PaneId;
use super::lists::{self, Choice};
use super::notice::{Notice, hints_of, side};
use super::request::Request;
use super::state::{Sought, State};
use super::timeline_bar::Tracked;
use color_eyre::eyre::{Result, bail};
use q7dbg::search::Query;
use q7dbg::session::{Arrival, Debugger, Motion, Stride};
use q7dbg::timeline::Direction::{self, Backward, Forward};
use q7dbg::timeline::match_at;

/// Looks for where `motion` leads. `otherwise` is what to say if it leads nowhere.
pub fn search(debugger: &Debugger, motion: Motion, otherwise: Option<&'static str>) -> Request {
    let label = match motion {
        Motion::Continue(_) => "Continuing",
        Motion::Play { .. } => "Playing",
        _ => "Searching",
    };
    let search = debugger.search(motion);
    Request::work(label, move |timeline| {
        Ok(Request::Arrive(search.run(timeline)?, otherwise))
    })
}

pub fn arrive(state: &mut State, arrival: &Arrival, otherwise: Option<&str>) {
    if arrival.landing.is_none() {
        let own = otherwise.map(Notice::warning);
        return state.notice = Some(own.unwrap_or_else(|| nowhere_to_go(state, &arrival.motion)));
    }
    state.moving(|debugger| debugger.arrive(arrival));
    state.notice = remark_on(state, arrival).or(state.notice.take());
    if let Motion::Play { direction, .. } = arrival.motion {
        state
            .player
            .stop_if_done(&state.session.branch().debugger, direction);
    }
}

fn nowhere_to_go(state: &State, motion: &Motion) -> Notice {
    let core = state.debugger().core();
    Notice::warning(match *motion {
        Motion::Step(way) if state.debugger().filter.is_some() => {
            format!("The filter passes no event {} this one.", side(way))
        }
        Motion::Step(Backward) => return Notice::plain("This is the first event."),
        Motion::Line(Stride::Out, Forward) => {
            format!("Core {core} is in no call that returns after here.")
        }
        Motion::Line(Stride::Out, Backward) => {
            format!("Core {core} is in no call that began before here.")
        }
        Motion::Line(_, way) => format!(
            "Core {core} begins no source line {} this event.",
            side(way)
        ),
        Motion::Stride(_, way) => {
            format!("Core {core} runs no instruction {} this event.", side(way))
        }
        Motion::Find(ref wanted, _) => format!("No event matches {wanted}.{}", hints_of(wanted)),
        Motion::First(ref wanted) if wanted.to_string().starts_with('#') => {
            format!("There is no relocation {wanted}. :relocations counts them.")
        }
        Motion::First(ref wanted) => format!("The run has no event for that ({wanted})."),
        Motion::Write(_, way) => format!(
            "{} is not written {} this event.",
            state.bar.tracked_name(),
            side(way)
        ),
        _ => return Notice::plain("This is the last event."),
    })
}

fn remark_on(state: &State, Arrival { motion, from, .. }: &Arrival) -> Option<Notice> {
    let debugger = state.debugger();
    let (timeline, index) = (debugger.timeline(), debugger.cursor());
    let hit = debugger.breakpoint_here().filter(|_| index != *from);
    let wanted = match motion {
        Motion::Find(wanted, _) => Some(wanted),
        _ => hit.map(|(_, breakpoint)| breakpoint),
    };
    // An aside has no row of its own in the event list.
    let matched = wanted.and_then(|wanted| match_at(timeline, wanted, index).ok()?);
    if let Some(aside) =
        matched.filter(|own| timeline.event(index).is_ok_and(|event| *event != *own))
    {
        return Some(Notice::warning(timeline.sentence(index, &aside)));
    }
    let mut breakpoints = debugger.marks.breakpoints.values();
    Some(Notice::plain(match (motion, hit) {
        (Motion::Continue(_), None)
            if let Some(remark) = breakpoints.find_map(Query::unevaluated) =>
        {
            return Some(Notice::warning(format!(
                "No breakpoint was hit, but {remark}."
            )));
        }
        (Motion::Continue(_) | Motion::Play { .. }, Some((id, own))) => {
            format!("Breakpoint {id}: {own}")
        }
        (Motion::Continue(Forward), None) => {
            "No breakpoint was hit: this is the end of the run.".into()
        }
        (Motion::Continue(Backward), None) => {
            "No breakpoint was hit: this is the start of the run.".into()
        }
        (Motion::Find(wanted, _), _) if !wanted.hints().is_empty() => {
            return Some(Notice::warning(hints_of(wanted).trim_start()));
        }
        (&Motion::Find(_, way), _) if !timeline.beyond(*from, way).contains(index) => format!(
            "No match {} event {from}, so the search went round.",
            side(way)
        ),
        (Motion::Write(..), _) => format!(
            "A write of {}; • marks all of them on the timeline.",
            state.bar.tracked_name()
        ),
        _ => return None,
    }))
}

pub fn repeat_search(state: &mut State, direction: Direction) -> Result<Request> {
    let debugger = &state.session.branch().debugger;
    Ok(match &state.recall.search {
        Some(Sought::Events(wanted)) => {
            state.bar.shows_search = true;
            Request::Move(Motion::Find(wanted.clone(), direction))
        }
        Some(Sought::Bytes(needle)) => {
            state
                .panes
                .hex
                .find_bytes(needle.clone(), direction, debugger)
        }
        None => bail!("There is no search to repeat yet."),
    })
}

/// Moves to a write of the selected place. Straight after another such move, it keeps to that
/// move's place, whatever the event here is about.
pub fn go_to_write(state: &mut State, direction: Direction) -> Result<Request> {
    let follows_another = matches!(
        state.recall.action,
        Some(Action::PreviousWrite | Action::NextWrite)
    );
    let place = match &state.bar.tracked {
        Some(tracked) if follows_another => tracked.place,
        _ => {
            let place = state.selected()?;
            let name = state.debugger().name_of(place);
            state.bar.tracked.insert(Tracked { place, name }).place
        }
    };
    state.panes.hex.is_following &= state.focused() != PaneId::Hex;
    Ok(Request::Move(Motion::Write(place, direction)))
}

/// Selects the next stretch of poison after the hex pane's cursor, or else the first.
pub fn next_poison(state: &State) -> Request {
    let (at, hex) = (state.debugger().cursor(), &state.panes.hex);
    let here = hex.view.locate(state.debugger().timeline(), hex.cursor);
    Request::work("Searching", move |timeline| {
        let all = q7dbg::analysis::poison_after(&lists::prelinked(timeline)?, at)?;
        let mut in_order = all.iter().skip_while(|own| own.bytes.bank != here.bank);
        let Some(next) = in_order
            .find(|own| own.bytes.bank != here.bank || own.bytes.region.base > here.address)
            .or(all.first())
        else {
            return Ok(Request::Tell(Notice::warning(
                "No poison is left in scratch at this event.",
            )));
        };
        let size = q7dbg::text::counted(next.bytes.region.size, "byte");
        let reach = if next.reaches_image {
            ". It reaches the image"
        } else {
            ""
        };
        let sentence = format!("{size} of poison: {}{reach}.", next.cause);
        Ok(Request::Several(vec![
            Request::Select(q7dbg::model::Place::Bytes(next.bytes.start().span(1))),
            Request::say(sentence),
        ]))
    })
}

/// Acts on a row that was picked from a list.
pub fn choose(state: &mut State, choice: Choice) -> Result<Request> {
    state.list = None;
    match choice {
        Choice::Event(index, place) => {
            let focus = state.arrangement.focus;
            state.panes.hex.is_following = true;
            state.jump(index);
            place.into_iter().for_each(|place| state.select(place));
            state.panes.hex.is_following = true;
            state.arrangement.focus = focus;
        }
        Choice::First(wanted) => return Ok(Request::Move(Motion::First(wanted))),
        Choice::Filter(wanted) => {
            (state.debugger_mut().filter, state.bar.shows_search) = (Some(wanted.clone()), false);
            state.arrangement.focus = PaneId::Events;
            return Ok(Request::Move(Motion::First(wanted)));
        }
        Choice::Bytes(span) => state.select(q7dbg::model::Place::Bytes(span)),
        Choice::Next(wanted) => return Ok(Request::Move(Motion::Find(wanted, Forward))),
        Choice::Follow(label, question) => return Ok(Request::why(&label, question)),
        Choice::Action(action) => return Ok(Request::Perform(action)),
        Choice::Term(term) => state.list = Some(lists::explanation(Vec::new(), &[term])),
        Choice::Code(_) if state.touring().is_some() => {
            state.warn("Leave the walkthrough first, to read the code.")
        }
        Choice::Code(spot) => {
            // Reading takes room, so the listing gets the whole screen.
            state.panes.listing.cursor.go_to(spot);
            state.arrangement.maximise(PaneId::Listing);
        }
        Choice::Branch(id) => branches::switch(state, id)?,
        Choice::Launch(_) => {}
    }
    Ok(Request::Nothing)
}
