//! Tries a query's conditions during a scan, without opening the chunk.
//!
//! A condition is compiled the first time that it is tried at an instruction. From then on it reads the registers that
//! the trace's reader follows anyway, and copies of a few pages that the scan keeps up to date. It is trusted only where
//! it says no. Any match, and anything that it cannot tell, is worked out in full.

use super::calls::{CALLING, Calls};
use super::condition::Condition;
use super::term::Term;
use crate::address::{Addr, Region};
use crate::expr::{Compiled, Inputs, Unanswered};
use crate::isa::AddressRegister;
use crate::model::event::{EffectKind, EffectKinds, Step};
use crate::model::{Scanned, Selector, Summary};
use crate::timeline::{PageCopies, Reading, Timeline};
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

/// One condition at one instruction.
struct Site<'a> {
    condition: &'a Condition,
    compiled: Compiled,
    /// Whether it is tried before the instruction, and not after it.
    is_before: bool,
    /// Whether it has ever had no value here, so that the reason has been noted.
    has_failed: bool,
    /// How often it has had no value without being worked out in full, and how often it has been false.
    counts: [u64; 2],
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        self.condition.count(self.counts);
    }
}

/// What a compiled condition reads at one instruction of a scan.
struct ScanInputs<'a> {
    timeline: &'a Timeline,
    scanned: &'a Scanned<'a>,
    step: &'a Step,
    is_before: bool,
    pages: &'a mut PageCopies,
    calls: &'a mut Calls,
    has_read_unset: bool,
}

impl Inputs for ScanInputs<'_> {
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
        self.pages.load(self.timeline, self.reading(bytes))
    }

    fn note_local(&mut self, local: Region, top: Addr) -> Option<()> {
        let call = self
            .calls
            .of_frame(self.timeline, self.scanned.index, self.step.core, top)?;
        self.has_read_unset |=
            !self
                .pages
                .is_written_since(self.timeline, self.reading(local), call)?;
        Some(())
    }
}

impl<'a> ScanInputs<'a> {
    fn reading(&self, bytes: Region) -> Reading<'a> {
        Reading {
            core: self.step.core,
            bytes,
            next: self.scanned.index,
            after: (!self.is_before).then_some(self.scanned.event),
        }
    }
}

/// One thread's compiled conditions.
pub(super) struct CompiledConditions<'a> {
    term: &'a Term,
    sites: HashMap<SiteKey, Site<'a>>,
    pages: PageCopies,
    calls: Calls,
}

impl<'a> CompiledConditions<'a> {
    pub fn new(term: &'a Term) -> Self {
        Self {
            term,
            sites: HashMap::default(),
            pages: PageCopies::default(),
            calls: Calls::default(),
        }
    }

    pub fn begin_chunk(&mut self, timeline: &Timeline, summary: &Summary) -> Result<()> {
        self.calls.begin_chunk();
        self.pages.begin_chunk(timeline, summary)
    }

    /// The instructions that it must follow if it reads memory.
    pub const FOR_MEMORY: Selector =
        Selector::of(EffectKinds(Selector::STORES.kinds.0 | CALLING.0));

    /// Whether it must be shown those in this chunk.
    pub fn follows_memory(&self) -> bool {
        self.pages.are_followed()
    }

    #[inline(always)]
    pub fn follow(&mut self, scanned: &Scanned) {
        if self.follows_memory() {
            self.pages.follow(scanned.index, scanned.event);
            self.calls.follow(scanned);
        }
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
            let mut inputs = ScanInputs {
                timeline,
                scanned,
                step,
                is_before: site.is_before,
                pages: &mut self.pages,
                calls: &mut self.calls,
                has_read_unset: false,
            };
            let has_value = match site.compiled.holds(&mut inputs) {
                Ok(false) if !inputs.has_read_unset => Some(true),
                Ok(false) | Err(Unanswered::NoValue) if site.has_failed => Some(false),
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
            counts: [0; 2],
        });
        let value = condition.value(timeline, landing);
        site.has_failed |= value.is_err();
        condition.settle(index, value)
    }
}
