//! Finds data races between a kernel's cores, and waits that a core gave up.
//!
//! Kernels have no atomic instructions, so nothing marks the words through which they synchronise. Those
//! words, the *flags*, are found by what the cores do: a flag is what a wait reads. The first pass, which is
//! here, finds the waits, and the bytes that one core writes and another touches. Only a call that has such
//! bytes is read again, by `judge.rs`.

mod accesses;
mod contention;
mod judge;
mod order;
mod patience;

pub use judge::{Trial, Trials};

use super::pass::{Analysis, Setting, Watch};
use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::model::event::{Event, Finding, Kind, KindSet, Step};
use crate::model::{
    Aside, Bank, CoreState, EventIndex, EventRange, Footprint, RangeSet, Summary, Wait, WaitFinder,
};
use crate::target::Target;
use crate::timeline::Timeline;
use crate::trace::Result;
use contention::Contention;
use patience::OpenWaits;
use std::collections::BTreeSet;

/// A call that is under way.
#[derive(Default)]
struct Call {
    name: String,
    start: EventIndex,
    finders: [WaitFinder; MAX_CORES],
    contention: Contention,
    open_waits: OpenWaits,
    /// The start and the size of all that waits have read.
    flags: BTreeSet<(Addr, u32)>,
    /// Whether some copy has reached another core's own memory.
    crosses_cores: bool,
}

/// A call in which some core writes a byte that another touches.
struct Contended {
    events: EventRange,
    bytes: RangeSet,
    flags: Vec<Region>,
}

struct Races {
    target: Target,
    call: Option<Box<Call>>,
    contended: Vec<Contended>,
    found: Vec<Aside>,
    unchecked: BTreeSet<String>,
}

pub fn start(setting: &Setting) -> Option<Box<dyn Analysis>> {
    let target = &setting.recipe.target;
    let races = || Races {
        target: target.clone(),
        call: None,
        contended: Vec::new(),
        found: Vec::new(),
        unchecked: BTreeSet::new(),
    };
    (setting.can_fork && target.has_kernel_windows()).then(|| Box::new(races()) as _)
}

impl Call {
    #[inline(always)]
    fn leave(&mut self, core: CoreId, wait: Option<Wait>) {
        if let Some(wait) = wait {
            self.flags
                .extend(wait.read.iter().map(|bytes| (bytes.base, bytes.size)));
            self.open_waits.add(core, wait);
        }
    }
}

impl Races {
    /// `returned` says on which cores the kernel has.
    fn end_call(&mut self, end: EventIndex, returned: impl Fn(CoreId) -> bool) {
        let Some(mut call) = self.call.take() else {
            return;
        };
        for core in CoreId::first(self.target.cores) {
            let wait = call.finders[core.index()].wait();
            call.leave(core, wait);
        }
        self.found
            .extend(call.open_waits.given_up(&call.name, returned));
        let bytes = call.contention.bytes();
        if call.crosses_cores {
            self.unchecked.insert(call.name);
        } else if bytes != RangeSet::default() {
            let flags = call
                .flags
                .iter()
                .map(|&(base, size)| Region::new(base, size))
                .collect();
            self.contended.push(Contended {
                events: call.start.until(end),
                bytes,
                flags,
            });
        }
    }
}

impl Analysis for Races {
    fn must_see(&self, summary: &Summary, _: &Footprint) -> bool {
        const KINDS: KindSet = KindSet::of(&[Kind::Request, Kind::Reply, Kind::Idma, Kind::Sleep]);
        summary.touches_windows || summary.kinds.intersects(KINDS)
    }

    fn watch(&self, core: CoreId) -> Watch {
        match &self.call {
            Some(call) if call.finders[core.index()].is_following() => Watch::ALL,
            call => Watch {
                shared: call.is_some(),
                ..Watch::default()
            },
        }
    }

    fn see_step(
        &mut self,
        index: EventIndex,
        step: &Step,
        before: &CoreState,
        _: &mut dyn FnMut(Finding),
    ) -> bool {
        let Some(call) = &mut self.call else {
            return false;
        };
        let finder = &mut call.finders[step.core.index()];
        let (was_following, left) = (
            finder.is_following(),
            finder.see_step(index, step, before, &self.target),
        );
        let has_changed = finder.is_following() != was_following;
        call.leave(step.core, left);
        accesses::of_step(step, &self.target, |access| {
            call.contention.note(step.core, &access);
            call.open_waits.note(step.core, &access);
        });
        has_changed
    }

    fn see_event(&mut self, index: EventIndex, event: &Event) {
        match (event, &mut self.call) {
            (Event::KernelCall(call), _) => {
                self.call = Some(Box::new(Call {
                    name: call.name.clone(),
                    start: index,
                    ..Call::default()
                }))
            }
            (Event::KernelEnd(end), _) => self.end_call(index, |core| !end.missing.contains(&core)),
            (Event::Finding(finding), _) if let Finding::SpinWait { returned, .. } = &**finding => {
                self.end_call(index, |core| returned.contains(&core))
            }
            (Event::Sleep(sleep), Some(call)) => call.flags.extend(
                accesses::polled(&sleep.polled, &self.target).map(|bytes| (bytes.base, bytes.size)),
            ),
            (Event::Copy(copy), Some(call)) => {
                let left = call.finders[copy.core.index()].see_copy(copy, &self.target);
                call.leave(copy.core, left);
                let mut banks = copy
                    .runs
                    .iter()
                    .flat_map(|run| [run.from.bank, run.to.bank]);
                call.crosses_cores |=
                    banks.any(|bank| matches!(bank, Bank::Private(owner) if owner != copy.core));
                accesses::of_copy(copy, &self.target, |access| {
                    call.contention.note(copy.core, &access);
                    call.open_waits.note(copy.core, &access);
                });
            }
            _ => {}
        }
    }

    fn needs_every_event(&self) -> bool {
        true
    }

    fn conclude(&mut self, timeline: &Timeline) -> Result<Vec<Aside>> {
        self.end_call(timeline.end(), |_| false);
        while let Some(call) = self.contended.last() {
            self.found.extend(judge::races_in(call, timeline)?);
            self.contended.pop();
        }
        Ok(std::mem::take(&mut self.found))
    }

    fn remarks(&self) -> Vec<String> {
        let remark = |name| {
            format!("{name} is not checked for races, since its iDMA reaches another core's memory")
        };
        self.unchecked.iter().map(remark).collect()
    }
}
