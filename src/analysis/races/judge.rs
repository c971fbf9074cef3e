//! Decides which of a call's unordered accesses are races.
//!
//! A flag may be set before anyone looks, and a lock may never be contended, so a run need not show every
//! wait. Before a word is said to race, each of its readers is therefore tried with each of its values. If
//! one then waits, the word is a flag after all, and the call is judged again.

use super::Contended;
use super::accesses::{self, WindowAccess};
use super::order::Order;
use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::expr::PlaceText;
use crate::isa::mpu::Access;
use crate::isa::{idma, word_of};
use crate::model::event::{Effect, Event, Finding, Race, Racer, Site};
use crate::model::{Aside, Bank, Cell, EventIndex, RangeSet};
use crate::timeline::Timeline;
use crate::trace::Result;
use foldhash::HashMap;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

const MOST_READS: usize = 8;
const MOST_VALUES: usize = 4;

/// A question for the engine: does `core` wait, if `word` has one of `values` just before event `read`?
pub struct Trial<'a> {
    /// The instruction that reads the word, or that starts the copy which does.
    pub read: EventIndex,
    /// The core that runs that instruction.
    pub core: CoreId,
    /// The word's address.
    pub word: Addr,
    /// The values to try, one after another.
    pub values: &'a [u32],
}

/// Runs trials until one waits, and gives the bytes that its wait reads.
type Runner = fn(&Timeline, &[Trial]) -> Result<Vec<Region>>;

/// A timeline's way to run trials. An analysis knows no engine, so whoever makes or opens a run supplies it.
#[derive(Default)]
pub struct Trials(OnceLock<Runner>);

impl Trials {
    pub(crate) fn allow(timeline: &Timeline, runner: Runner) {
        _ = timeline.memo::<Self>().0.set(runner);
    }

    pub(crate) fn runner(timeline: &Timeline) -> Option<Runner> {
        timeline.memo::<Self>().0.get().copied()
    }
}

enum Seen<'a> {
    /// An access, and the instruction that made it or started its copy.
    Access(Racer, EventIndex, &'a WindowAccess<'a>),
    CopyStarts(CoreId),
    /// A core has read that all but so many of its copies have ended.
    CopiesLeft(CoreId, usize),
}

/// Shows `each` all that the order of a call's accesses depends on.
fn replay(
    call: &Contended,
    timeline: &Timeline,
    mut each: impl FnMut(Seen) -> Result<()>,
) -> Result<()> {
    let (target, mut outcome) = (timeline.target(), Ok(()));
    let mut last_steps = [(EventIndex::FIRST, Addr(0)); MAX_CORES];
    // A descriptor whose rows overlap is several events, and all of them leave the same count pending.
    let mut last_copy = None;
    for summary in timeline.summaries_in(call.events) {
        let chunk = timeline.chunk(summary.events.start)?;
        for (index, event) in chunk.within(call.events) {
            let mut show = |seen: Seen| {
                if outcome.is_ok() {
                    outcome = each(seen);
                }
            };
            let racer = |core, pc, access: &WindowAccess, is_by_dma| Racer {
                event: index,
                site: Site { core, pc },
                access: access.access,
                is_by_dma,
            };
            match event {
                Event::Step(step) => {
                    (last_steps[step.core.index()], last_copy) = ((index, step.pc), None);
                    accesses::of_step(step, target, |access| {
                        show(Seen::Access(
                            racer(step.core, step.pc, &access, false),
                            index,
                            &access,
                        ))
                    });
                    for effect in step.effects() {
                        if let Effect::ExternalAccess { register, .. } = effect
                            && let Some((_, value)) = step.results().next()
                            && let Some(left) = idma::copies_left(register, value)
                        {
                            show(Seen::CopiesLeft(step.core, left));
                        }
                    }
                }
                Event::Copy(copy) => {
                    let (start, pc) = last_steps[copy.core.index()];
                    if last_copy.replace(copy.pending) != Some(copy.pending) {
                        show(Seen::CopyStarts(copy.core));
                    }
                    accesses::of_copy(copy, target, |access| {
                        show(Seen::Access(
                            racer(copy.core, pc, &access, true),
                            start,
                            &access,
                        ))
                    });
                }
                _ => {}
            }
        }
        std::mem::replace(&mut outcome, Ok(()))?;
    }
    Ok(())
}

fn keys(bytes: Region) -> Range<u64> {
    bytes.base.0.into()..bytes.end()
}

/// The bytes that each store instruction writes.
fn stores_in(call: &Contended, timeline: &Timeline) -> Result<Vec<RangeSet>> {
    let mut stores = HashMap::<Addr, BTreeSet<(Addr, u32)>>::default();
    replay(call, timeline, |seen| {
        if let Seen::Access(
            racer @ Racer {
                access: Access::Store,
                is_by_dma: false,
                ..
            },
            _,
            access,
        ) = seen
        {
            stores
                .entry(racer.site.pc)
                .or_default()
                .insert((access.bytes.base, access.bytes.size));
        }
        Ok(())
    })?;
    let set_of = |written: BTreeSet<_>| {
        written
            .into_iter()
            .map(|(base, size)| keys(Region::new(base, size)))
            .collect()
    };
    Ok(stores.into_values().map(set_of).collect())
}

fn unordered(call: &Contended, timeline: &Timeline, flags: &RangeSet) -> Result<Vec<Race>> {
    let mut order = Order::new(timeline, call.events.start, &call.bytes, flags);
    replay(call, timeline, |seen| {
        match seen {
            Seen::Access(racer, _, access) => order.see(racer, access)?,
            Seen::CopyStarts(core) => order.start_copy(core),
            Seen::CopiesLeft(core, left) => order.wait_for_copies(core, left),
        }
        Ok(())
    })?;
    Ok(order.races)
}

/// The word of a race, and the core whose reads of it need no trial, since that core is its only writer.
fn suspect_of(race: &Race) -> (Addr, Option<CoreId>) {
    let mut writers = [race.earlier, race.later]
        .into_iter()
        .filter(|racer| racer.access == Access::Store);
    let only = writers.next().filter(|_| writers.next().is_none());
    (
        Addr(race.bytes.base.0 & !3),
        only.map(|writer| writer.site.core),
    )
}

/// Tries the readers of `word`, and gives the bytes that one of them then waits on.
fn try_word(
    call: &Contended,
    timeline: &Timeline,
    (word, writer): (Addr, Option<CoreId>),
) -> Result<Vec<Region>> {
    let bytes = Region::new(word, 4);
    let mut held = Cell::values(&timeline.read(call.events.start, Bank::Shared.span(bytes))?);
    let (mut reads, mut values) = (Vec::<(Site, EventIndex)>::new(), vec![word_of(&held)]);
    replay(call, timeline, |seen| {
        match seen {
            Seen::Access(racer, _, access)
                if racer.access == Access::Store && access.bytes.overlaps(bytes) =>
            {
                for (offset, byte) in (0..).zip(&mut held) {
                    *byte = access
                        .values
                        .get((word + offset - access.bytes.base) as usize)
                        .copied()
                        .unwrap_or(*byte);
                }
                let value = word_of(&held);
                values.extend(
                    (values.len() < MOST_VALUES && !values.contains(&value)).then_some(value),
                );
            }
            Seen::Access(Racer { site, .. }, read, access)
                if access.bytes.overlaps(bytes) && Some(site.core) != writer =>
            {
                reads.extend(
                    (reads.len() < MOST_READS && reads.iter().all(|&(known, _)| known != site))
                        .then_some((site, read)),
                );
            }
            _ => {}
        }
        Ok(())
    })?;
    let trials = Vec::from_iter(reads.iter().map(|&(site, read)| Trial {
        read,
        core: site.core,
        word,
        values: &values,
    }));
    Trials::runner(timeline).map_or(Ok(Vec::new()), |run| run(timeline, &trials))
}

pub fn races_in(call: &Contended, timeline: &Timeline) -> Result<Vec<Aside>> {
    let named = timeline.recipe().options.flags.iter();
    let named = Vec::from_iter(
        named.flat_map(|place| PlaceText::flag(place, timeline.symbols()).unwrap_or_default()),
    );
    let (stores, mut awaited) = (stores_in(call, timeline)?, call.flags.clone());
    let mut tried = BTreeSet::new();
    'judging: loop {
        let writes_a_flag =
            |written: &&RangeSet| awaited.iter().any(|&flag| written.overlaps(&keys(flag)));
        let alike = stores
            .iter()
            .filter(writes_a_flag)
            .flat_map(RangeSet::ranges);
        let flags: RangeSet = awaited
            .iter()
            .chain(&named)
            .copied()
            .map(keys)
            .chain(alike)
            .collect();
        let mut races = unordered(call, timeline, &flags)?;
        for suspect in races
            .iter()
            .map(suspect_of)
            .filter(|&suspect| tried.insert(suspect))
        {
            let found = try_word(call, timeline, suspect)?;
            if found.iter().any(|bytes| !awaited.contains(bytes)) {
                awaited.extend(found);
                continue 'judging;
            }
        }
        for racer in races
            .iter_mut()
            .flat_map(|race| [&mut race.earlier, &mut race.later])
        {
            racer.site = timeline.site_of(racer.event)?.unwrap_or(racer.site);
        }
        return Ok(races
            .into_iter()
            .map(|race| Aside::finding(race.later.event, Finding::DataRace(race)))
            .collect());
    }
}
