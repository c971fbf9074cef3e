//! Finding events. A probe can rule out a chunk from its summary, so most chunks are never decoded.
//! A search that goes far scans those that are left on all of the machine's cores.

use super::asides::Asides;
use super::direction::Direction;
use super::probe::{Interest, Probe, StepFilter};
use super::{EventRef, OpenChunk, Timeline, ahead};
use crate::model::event::{Event, Kind, KindSet};
use crate::model::{EventIndex, EventRange, Footprint, Repeats, Scanned, Selector, Summary};
use crate::trace::{Descriptions, Result, TraceError};
use std::ops::ControlFlow;

/// How many chunks are opened before any is scanned, since most searches end in them. A probe that works out the state
/// is quicker in a scan even there.
fn near_chunks(probe: &impl Probe) -> usize {
    if probe.follows_the_state() { 0 } else { 2 }
}

fn is_candidate(timeline: &Timeline, probe: &impl Probe, summary: &Summary) -> Result<bool> {
    // A probe that passes even the empty footprint has no use for the real one.
    Ok(probe.may_match(summary, timeline.bound_of(summary))
        && (probe.may_match(summary, Some(&Footprint::default()))
            || timeline.is_decoded(summary)
            || probe.may_match(summary, Some(&timeline.footprint(summary)?))))
}

/// The nearest match in `range`, coming from its start or from its end.
pub fn find(
    timeline: &Timeline,
    probe: &impl Probe,
    range: impl Into<EventRange>,
    direction: Direction,
) -> Result<Option<EventRef>> {
    find_within(timeline, probe, range.into(), direction, usize::MAX).map(Lookup::found)
}

/// The run's first event of that kind.
pub(crate) fn first_of_kind(timeline: &Timeline, kind: Kind) -> Result<Option<EventRef>> {
    find(
        timeline,
        &KindSet::of(&[kind]),
        timeline.events(),
        Direction::Forward,
    )
}

/// How a search ended that was given only so much time.
pub enum Lookup<T> {
    /// The search found this.
    Found(T),
    /// The search looked everywhere, and nothing matches.
    Nothing,
    /// The search reached its limit, so there may be a match further on.
    GaveUp,
}

impl<T> Lookup<T> {
    /// What was found, if anything.
    pub fn found(self) -> Option<T> {
        if let Self::Found(found) = self {
            Some(found)
        } else {
            None
        }
    }

    pub(crate) fn try_map<U, E>(
        self,
        change: impl FnOnce(T) -> Result<U, E>,
    ) -> Result<Lookup<U>, E> {
        Ok(match self {
            Self::Found(found) => Lookup::Found(change(found)?),
            Self::Nothing => Lookup::Nothing,
            Self::GaveUp => Lookup::GaveUp,
        })
    }
}

/// Does what [`find`] does, but gives up rather than look into more than `most_chunks`. An aside
/// that matches gives the event that it belongs to.
pub(crate) fn find_within(
    timeline: &Timeline,
    probe: &impl Probe,
    range: EventRange,
    direction: Direction,
    most_chunks: usize,
) -> Result<Lookup<EventRef>> {
    let found = find_event(timeline, probe, range, direction, most_chunks)?;
    let nearer = match (&found, direction) {
        (Lookup::GaveUp, _) => return Ok(found),
        (Lookup::Nothing, _) => range,
        (Lookup::Found(event), Direction::Forward) => range.start.until(event.index),
        (Lookup::Found(event), Direction::Backward) => (event.index + 1).until(range.end),
    };
    let mut asides = Asides::new(timeline, probe, nearer, Interest::Named);
    let mut nearest = None;
    while (nearest.is_none() || direction == Direction::Backward)
        && let Some(aside) = asides.next_before(nearer.end)?
    {
        nearest = Some(aside.index);
    }
    nearest.map_or(Ok(found), |index| timeline.event(index).map(Lookup::Found))
}

fn find_event(
    timeline: &Timeline,
    probe: &impl Probe,
    range: EventRange,
    direction: Direction,
    most_chunks: usize,
) -> Result<Lookup<EventRef>> {
    let mut summaries = direction.order(
        timeline
            .summaries_in(range)
            .filter(|summary| probe.may_match(summary, None)),
    );
    let near = if most_chunks == usize::MAX {
        near_chunks(probe)
    } else {
        usize::MAX
    };
    let mut opened = 0;
    let nearest_in = |chunk: &OpenChunk| {
        let matches = matches_in_open(timeline, probe, chunk, range);
        let nearest = match direction {
            Direction::Backward if probe.follows_the_state() => {
                matches.fold(None, |_, found| Some(found))
            }
            _ => direction.nearest(matches),
        };
        nearest.map(|(index, _)| index)
    };
    for summary in summaries.by_ref().take(near) {
        if !is_candidate(timeline, probe, summary)? {
            continue;
        }
        if opened == most_chunks {
            return Ok(Lookup::GaveUp);
        }
        opened += 1;
        if let Some(index) = nearest_in(&*timeline.chunk(summary.events.start)?) {
            return timeline.event(index).map(Lookup::Found);
        }
    }

    let nearest = || {
        let mut scanner = scanner(timeline, probe, range);
        move |summary| {
            let mut nearest = None;
            scanner
                .each_match(summary, |index, _| {
                    nearest = Some(index);
                    if direction == Direction::Forward {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    }
                })
                .map(|()| nearest)
        }
    };
    super::first_answer(summaries, nearest)?.map_or(Ok(Lookup::Nothing), |index| {
        timeline.event(index).map(Lookup::Found)
    })
}

fn matches_in_open<'a>(
    timeline: &'a Timeline,
    probe: &'a impl Probe,
    chunk: &'a OpenChunk,
    range: EventRange,
) -> impl DoubleEndedIterator<Item = (EventIndex, &'a Event)> {
    let mut filter = probe.filter(timeline);
    chunk.within(range).filter(
        #[inline(always)]
        move |(index, event)| filter.passes(event) && probe.matches(timeline, *index, event),
    )
}

/// One thread of a search.
struct Scanner<'a, P, F> {
    timeline: Timeline,
    probe: &'a P,
    filter: F,
    descriptions: Option<Descriptions>,
    range: EventRange,
}

fn scanner<'a, P: Probe>(
    timeline: &'a Timeline,
    probe: &'a P,
    range: EventRange,
) -> Scanner<'a, P, impl StepFilter> {
    Scanner {
        timeline: timeline.for_worker(),
        probe,
        filter: probe.filter(timeline),
        descriptions: None,
        range,
    }
}

impl<P: Probe, F: StepFilter> Scanner<'_, P, F> {
    /// Shows `each` the matches of one chunk, until it breaks off.
    fn each_match(
        &mut self,
        summary: &Summary,
        mut each: impl FnMut(EventIndex, &Event) -> ControlFlow<()>,
    ) -> Result<()> {
        let Self {
            timeline,
            probe,
            filter,
            descriptions,
            range,
        } = self;
        if !is_candidate(timeline, *probe, summary)? {
            return Ok(());
        }
        filter.begin_chunk(timeline, summary)?;
        let only_steps =
            !probe.follows_the_state() && !probe.may_match(&summary.without_steps(), None);
        let selector = filter.selector();
        if only_steps && selector == Selector::NONE {
            return Ok(());
        }
        timeline.scan_on(
            descriptions,
            summary,
            Selector {
                only_steps,
                ..selector
            },
            |scanned @ &Scanned { index, event, .. }| {
                let held_back = event.step().filter(|step| !filter.passes_step(step));
                let is_match = held_back.is_none()
                    && range.contains(index)
                    && filter
                        .decide(timeline, scanned)
                        .unwrap_or_else(|| probe.matches(timeline, index, event));
                let repeats = filter.follow(scanned);
                if is_match {
                    each(index, event)?;
                }
                ControlFlow::Continue(match held_back {
                    Some(step) => filter.repeats(step),
                    // What the reader only counts must all lie in the range.
                    None if range.end < summary.events.end => Repeats::Wanted,
                    None => repeats,
                })
            },
        )
    }
}

/// Calls `each` with every match in `range`, in order. An event's asides follow it.
pub fn for_each<E: From<TraceError>>(
    timeline: &Timeline,
    probe: &impl Probe,
    range: EventRange,
    mut each: impl FnMut(EventIndex, &Event) -> Result<(), E>,
) -> Result<(), E> {
    let mut asides = Asides::new(timeline, probe, range, Interest::Incidental);
    for_each_event(timeline, probe, range, |index, event| {
        asides.each_before(index, &mut each)?;
        each(index, event)
    })?;
    asides.each_before(range.end, &mut each)
}

/// Does what [`for_each`] does, for a caller that cannot fail.
pub fn visit(
    timeline: &Timeline,
    probe: &impl Probe,
    range: EventRange,
    mut each: impl FnMut(EventIndex, &Event),
) -> Result<()> {
    for_each(timeline, probe, range, |index, event| {
        each(index, event);
        Ok(())
    })
}

/// Event `index` if it matches, and else the first of its asides that does.
pub fn match_at(
    timeline: &Timeline,
    probe: &impl Probe,
    index: EventIndex,
) -> Result<Option<Event>> {
    let event = timeline.event(index)?;
    if probe.matches(timeline, index, &event) {
        return Ok(Some(Event::clone(&event)));
    }
    let aside =
        Asides::new(timeline, probe, index.around(0), Interest::Named).next_before(index + 1)?;
    Ok(aside.map(|aside| aside.event))
}

fn for_each_event<E: From<TraceError>>(
    timeline: &Timeline,
    probe: &impl Probe,
    range: EventRange,
    mut each: impl FnMut(EventIndex, &Event) -> Result<(), E>,
) -> Result<(), E> {
    let mut summaries = timeline
        .summaries_in(range)
        .filter(|summary| probe.may_match(summary, None))
        .peekable();
    if summaries.peek().is_none() {
        return Ok(());
    }
    // A scan that wants no instruction is quicker than any look at all the events.
    let is_scan_quick = probe.filter(timeline).selector() == Selector::NONE;
    for summary in summaries
        .by_ref()
        .take(if is_scan_quick { 0 } else { near_chunks(probe) })
    {
        if is_candidate(timeline, probe, summary)? {
            matches_in_open(
                timeline,
                probe,
                &*timeline.chunk(summary.events.start)?,
                range,
            )
            .try_for_each(|(index, event)| each(index, event))?;
        }
    }
    let matches_in = || {
        let mut scanner = scanner(timeline, probe, range);
        move |summary| {
            let mut found = Vec::new();
            scanner
                .each_match(summary, |index, event| {
                    found.push((index, event.clone()));
                    ControlFlow::Continue(())
                })
                .map(|()| found)
        }
    };
    ahead(summaries, matches_in, |all| {
        for matches in all {
            matches?
                .iter()
                .try_for_each(|(index, event)| each(*index, event))?;
        }
        Ok(())
    })
}

/// The first match in each of `stretches` that has one: enough to mark every match on a bar with a
/// column for each.
pub fn marks(
    timeline: &Timeline,
    probe: &impl Probe,
    stretches: &[EventRange],
) -> Result<Vec<EventIndex>> {
    let first =
        |&stretch: &EventRange| find(timeline, probe, stretch, Direction::Forward).transpose();
    stretches
        .iter()
        .filter_map(first)
        .map(|found| found.map(|event| event.index))
        .collect()
}

/// The first match from event `from` on. It waits for a run that is still being recorded.
pub fn first_match(
    timeline: &Timeline,
    probe: &impl Probe,
    from: EventIndex,
) -> Result<Option<EventIndex>> {
    first_match_in(timeline, probe, from.until(EventIndex(u64::MAX)))
}

/// Does what [`first_match`] does, but looks no further than `range`.
pub(crate) fn first_match_in(
    timeline: &Timeline,
    probe: &impl Probe,
    range: EventRange,
) -> Result<Option<EventIndex>> {
    let mut from = range.start;
    let mut timeline = timeline.clone();
    loop {
        if let Some(found) = find(
            &timeline,
            probe,
            from.until(timeline.end().min(range.end)),
            Direction::Forward,
        )? {
            return Ok(Some(found.index));
        }
        from = from.max(timeline.end());
        if from >= range.end {
            return Ok(None);
        }
        let Some(longer) = timeline.longer()? else {
            return Ok(None);
        };
        timeline = longer;
    }
}
