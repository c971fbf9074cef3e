//! Orders the accesses of one call with vector clocks, and finds those that have no order.

use super::accesses::WindowAccess;
use super::contention::{PAGE, cut_at};
use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::isa::mpu::Access;
use crate::model::event::{Race, Racer};
use crate::model::{Bank, Cell, EventIndex, Origin, RangeSet};
use crate::timeline::Timeline;
use crate::trace::Result;
use foldhash::HashMap;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::rc::Rc;

/// Each core is a thread, and so is each core's channel.
const THREADS: usize = 2 * MAX_CORES;
const MOST_RACES: usize = 16;
/// A core that leaves more copies unwaited than this is taken to wait for the oldest with the next.
const MOST_UNWAITED: usize = 256;

/// For each thread, how much of its past is known to come before.
type VectorClock = [u64; THREADS];

fn join(into: &mut VectorClock, other: &VectorClock) {
    into.iter_mut()
        .zip(other)
        .for_each(|(own, &other)| *own = other.max(*own));
}

fn thread_of(racer: &Racer) -> usize {
    racer.site.core.index() + usize::from(racer.is_by_dma) * MAX_CORES
}

/// An access, with its thread's own time, and that of its core.
#[derive(Clone, Copy)]
struct Stamp {
    racer: Racer,
    time: u64,
    core_time: u64,
}

/// What a byte has been through. The bytes of one access mostly share one of these.
#[derive(Default)]
struct History {
    /// The write that gave it its value, if that was in this call.
    change: Option<Stamp>,
    /// Each thread's first write of the same value since then, and its last read and write.
    rewrites: Vec<Stamp>,
    latest: Vec<Stamp>,
    /// For a flag, all that came before its last change.
    released: Option<Box<VectorClock>>,
}

/// A byte's history, which is `None` until the call has touched it.
type Shared = Option<Rc<History>>;

struct Page {
    cells: Vec<Cell>,
    histories: [Shared; PAGE],
}

pub struct Order<'a> {
    timeline: &'a Timeline,
    start: EventIndex,
    contended: &'a RangeSet,
    flags: &'a RangeSet,
    clocks: [VectorClock; THREADS],
    /// The clock of each copy that its core has not waited for.
    unwaited: [VecDeque<VectorClock>; MAX_CORES],
    pages: HashMap<Addr, Box<Page>>,
    /// The first race of each pair of instructions.
    pub races: Vec<Race>,
}

impl History {
    /// The earlier access that races with this one, by a thread that has `clock`.
    fn rival(&self, racer: &Racer, changes: bool, clock: &VectorClock) -> Option<Stamp> {
        let is_before = |stamp: &Stamp| {
            stamp.racer.site.core == racer.site.core || stamp.time <= clock[thread_of(&stamp.racer)]
        };
        match racer.access {
            Access::Store if changes => self
                .change
                .iter()
                .chain(&self.latest)
                .find(|stamp| !is_before(stamp))
                .copied(),
            Access::Store => None,
            _ => self
                .change
                .filter(|change| !is_before(change) && !self.rewrites.iter().any(is_before)),
        }
    }

    fn after(&self, stamp: Stamp, changes: bool) -> Self {
        if changes {
            return Self {
                change: Some(stamp),
                ..Self::default()
            };
        }
        let is_own = |known: &Stamp| thread_of(&known.racer) == thread_of(&stamp.racer);
        let is_first_write =
            stamp.racer.access == Access::Store && !self.rewrites.iter().any(is_own);
        let others = self
            .latest
            .iter()
            .filter(|known| !is_own(known) || known.racer.access != stamp.racer.access);
        Self {
            change: self.change,
            rewrites: self
                .rewrites
                .iter()
                .copied()
                .chain(is_first_write.then_some(stamp))
                .collect(),
            latest: others.copied().chain([stamp]).collect(),
            released: None,
        }
    }
}

impl<'a> Order<'a> {
    /// Starts on the call whose first event is `start`.
    pub fn new(
        timeline: &'a Timeline,
        start: EventIndex,
        contended: &'a RangeSet,
        flags: &'a RangeSet,
    ) -> Self {
        let clocks =
            std::array::from_fn(|own| std::array::from_fn(|thread| (thread == own).into()));
        Self {
            timeline,
            start,
            contended,
            flags,
            clocks,
            unwaited: Default::default(),
            pages: HashMap::default(),
            races: Vec::new(),
        }
    }

    /// A copy comes after all that its core has done.
    pub fn start_copy(&mut self, core: CoreId) {
        let (own, channel) = (self.clocks[core.index()], core.index() + MAX_CORES);
        join(&mut self.clocks[channel], &own);
        self.clocks[channel][channel] += 1;
        self.clocks[core.index()][core.index()] += 1;
        let unwaited = &mut self.unwaited[core.index()];
        unwaited.drain(..unwaited.len().saturating_sub(MOST_UNWAITED));
        unwaited.push_back(self.clocks[channel]);
    }

    /// The core has seen that all but its last `left` copies have ended.
    pub fn wait_for_copies(&mut self, core: CoreId, left: usize) {
        let unwaited = &mut self.unwaited[core.index()];
        for copy in unwaited.drain(..unwaited.len().saturating_sub(left)) {
            join(&mut self.clocks[core.index()], &copy);
        }
    }

    fn report(&mut self, bytes: Region, later: Racer, earlier: Stamp) {
        let pair = |one: &Racer, other: &Racer| {
            (
                one.site.pc.min(other.site.pc),
                one.site.pc.max(other.site.pc),
            )
        };
        let is_known = self
            .races
            .iter()
            .any(|race| pair(&race.later, &race.earlier) == pair(&later, &earlier.racer));
        if !is_known && self.races.len() < MOST_RACES {
            let has_started = earlier.core_time
                <= self.clocks[thread_of(&later)][earlier.racer.site.core.index()];
            self.races.push(Race {
                bytes,
                later,
                earlier: earlier.racer,
                is_unwaited: earlier.racer.is_by_dma && has_started,
            });
        }
    }

    pub fn see(&mut self, racer: Racer, access: &WindowAccess) -> Result<()> {
        let (thread, core, is_write) = (
            thread_of(&racer),
            racer.site.core.index(),
            racer.access == Access::Store,
        );
        let (mut has_released, mut rivals) = (false, Vec::new());
        let stamp = Stamp {
            racer,
            time: self.clocks[thread][thread],
            core_time: self.clocks[thread][core],
        };
        // What became of the last byte. Its neighbour mostly has the same history, and so the same future.
        let mut last: Option<(Shared, [bool; 2], Shared, bool)> = None;
        for (base, offsets) in cut_at::<PAGE>(access.bytes) {
            let keys =
                u64::from(base.0) + offsets.start as u64..u64::from(base.0) + offsets.end as u64;
            if !self.contended.overlaps(&keys) {
                continue;
            }
            let page = match self.pages.entry(base) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let cells = self
                        .timeline
                        .read(self.start, Bank::Shared.at(base).span(PAGE as u32))?;
                    new.insert(Box::new(Page {
                        cells,
                        histories: [const { None }; _],
                    }))
                }
            };
            for (offset, key) in offsets
                .zip(keys)
                .filter(|&(_, key)| self.contended.contains(key))
            {
                let (address, old) = (Addr(key as u32), &mut page.histories[offset]);
                let written = access
                    .values
                    .get((address - access.bytes.base) as usize)
                    .filter(|_| is_write)
                    .map(|&value| Cell {
                        value,
                        origin: Origin::Stored,
                    });
                let changes = written.is_some_and(|new| {
                    let old = std::mem::replace(&mut page.cells[offset], new);
                    old.value != new.value || old.origin == Origin::Unwritten
                });
                let case @ [is_flag, _] = [self.flags.contains(key), changes];
                let is_alike = |(before, known, ..): &(Shared, _, _, _)| {
                    *known == case
                        && before.as_ref().map(Rc::as_ptr) == old.as_ref().map(Rc::as_ptr)
                };
                if let Some((_, _, new, has_raced)) = last.as_ref().filter(|last| is_alike(last)) {
                    old.clone_from(new);
                    if let Some((Region { base, size }, _)) =
                        rivals.last_mut().filter(|_| *has_raced)
                    {
                        *size = address - *base + 1;
                    }
                    continue;
                }
                let (blank, mut rival) = (History::default(), None);
                let history = old.as_deref().unwrap_or(&blank);
                let new = if !is_flag {
                    rival = history.rival(&racer, changes, &self.clocks[thread]);
                    Some(Rc::new(history.after(stamp, changes)))
                } else if is_write && !changes {
                    // A reader cannot tell this write from the last, so it learns nothing from it.
                    old.clone()
                } else if is_write {
                    has_released = true;
                    Some(Rc::new(History {
                        released: Some(Box::new(self.clocks[thread])),
                        ..History::default()
                    }))
                } else {
                    // What a copy learns, its core learns too.
                    history.released.iter().for_each(|released| {
                        [thread, core]
                            .into_iter()
                            .for_each(|own| join(&mut self.clocks[own], released))
                    });
                    old.clone()
                };
                rivals.extend(rival.map(|rival| (Region::new(address, 1), rival)));
                last = Some((
                    std::mem::replace(old, new.clone()),
                    case,
                    new,
                    rival.is_some(),
                ));
            }
        }
        rivals
            .into_iter()
            .for_each(|(bytes, earlier)| self.report(bytes, racer, earlier));
        self.clocks[core][core] += u64::from(has_released && !racer.is_by_dma);
        Ok(())
    }
}
