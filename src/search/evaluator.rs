//! Tries a query's conditions during a scan, without opening the chunk.
//!
//! A condition is compiled the first time that it is tried at an instruction. From then on it reads the registers that
//! the trace's reader follows anyway, and copies of a few pages that the scan keeps up to date. It is trusted only where
//! it says no. Any match, and anything that it cannot tell, is worked out in full.

use super::condition::Condition;
use super::term::Term;
use crate::address::{Addr, Region};
use crate::expr::{Absence, Compiled, Inputs, Unanswered, ValueError};
use crate::isa::AddressRegister;
use crate::model::event::{EffectKind, EffectKinds, Event, Step};
use crate::model::{Scanned, Summary};
use crate::timeline::{PageCopies, Timeline};
use crate::trace::Result;
use foldhash::HashMap;

/// After any other effect the core may be in another window, which a reader learns only with the next instruction.
const FOLLOWED: EffectKinds = {
    use EffectKind::*;
    EffectKinds::of(&[
        Nothing,
        Set,
        Load,
        Store,
        Loop,
        Call,
        Return,
        Entry,
        WindowReturn,
        SetWide,
        Read,
        StoreWide,
    ])
};

/// A condition, the address of an instruction, and the one that it goes on to.
type SiteKey = (*const Condition, Addr, Addr);

struct Site<'a> {
    condition: &'a Condition,
    compiled: Compiled,
    /// Whether it is tried before the instruction, and not after it.
    is_before: bool,
    /// Whether it has ever had no value here, and whether that was last for a local that had not been set.
    has_failed: bool,
    is_unset: bool,
    /// How often it has been tried, and how often without being worked out in full it has had no value, or been false.
    tries: u64,
    counts: [u64; 2],
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        self.condition.count(self.counts);
    }
}

struct Moment<'a> {
    timeline: &'a Timeline,
    scanned: &'a Scanned<'a>,
    step: &'a Step,
    is_before: bool,
    pages: &'a mut PageCopies,
}

impl Inputs for Moment<'_> {
    #[inline(always)]
    fn register(&self, register: AddressRegister) -> Option<u32> {
        let [before, after] = self.scanned.registers?;
        let is_followed = || self.step.effect_kinds().is_within(FOLLOWED);
        let all = if self.is_before {
            before
        } else {
            Some(after).filter(|_| is_followed())?
        };
        Some(all[usize::from(register.number()) % 16])
    }

    fn load(&mut self, bytes: Region) -> Option<u64> {
        let Scanned { index, event, .. } = *self.scanned;
        let since = (!self.is_before).then_some(event);
        self.pages
            .load(self.timeline, index, self.step.core, bytes, since)
    }
}

/// One thread's compiled conditions.
pub(super) struct Evaluator<'a> {
    term: &'a Term,
    sites: HashMap<SiteKey, Site<'a>>,
    pages: PageCopies,
}

impl<'a> Evaluator<'a> {
    pub fn new(term: &'a Term) -> Self {
        Self {
            term,
            sites: HashMap::default(),
            pages: PageCopies::default(),
        }
    }

    pub fn begin_chunk(&mut self, timeline: &Timeline, summary: &Summary) -> Result<()> {
        self.pages.begin_chunk(timeline, summary)
    }

    /// Whether it must be shown every store of this chunk.
    pub fn follows_memory(&self) -> bool {
        self.pages.are_followed()
    }

    #[inline(always)]
    pub fn follow(&mut self, event: &Event) {
        self.pages.follow(event);
    }

    /// Whether an instruction matches the query. It has not been followed yet.
    pub fn matches(&mut self, timeline: &Timeline, scanned: &Scanned, step: &Step) -> bool {
        let term = self.term;
        term.matches_if(timeline, scanned.index, scanned.event, &mut |condition| {
            self.holds(condition, timeline, scanned, step)
        })
    }

    #[inline(always)]
    fn holds(
        &mut self,
        condition: &'a Condition,
        timeline: &Timeline,
        scanned: &Scanned,
        step: &Step,
    ) -> bool {
        let key = (std::ptr::from_ref(condition), step.pc, step.next);
        if let Some(site) = self.sites.get_mut(&key) {
            let answer = site.compiled.holds(&mut Moment {
                timeline,
                scanned,
                step,
                is_before: site.is_before,
                pages: &mut self.pages,
            });
            site.tries += 1;
            let has_value = match answer {
                // A local may have been set by now, so that is looked into ever more rarely.
                Ok(false) if site.is_unset => (!site.tries.is_power_of_two()).then_some(false),
                Ok(false) => Some(true),
                Err(Unanswered::NoValue) if site.has_failed => Some(false),
                _ => None,
            };
            if let Some(has_value) = has_value {
                site.counts[usize::from(has_value)] += 1;
                return false;
            }
        }
        self.work_out(condition, key, timeline, scanned)
    }

    #[cold]
    fn work_out(
        &mut self,
        condition: &'a Condition,
        key: SiteKey,
        timeline: &Timeline,
        &Scanned { index, event, .. }: &Scanned,
    ) -> bool {
        let landing = condition.landing(timeline, index, event);
        let site = self.sites.entry(key).or_insert_with(|| Site {
            condition,
            compiled: condition.compile(timeline, landing),
            is_before: landing.event < index,
            has_failed: false,
            is_unset: false,
            tries: 0,
            counts: [0; 2],
        });
        let value = condition.value(timeline, landing);
        site.has_failed |= value.is_err();
        site.is_unset = matches!(value, Err(ValueError::Unavailable(Absence::NotSet)));
        condition.settle(index, value)
    }
}
