//! Tries a query's conditions during a scan, without opening the chunk.
//!
//! A condition is compiled the first time that it is tried at an instruction. From then on it reads the registers that
//! the trace's reader follows anyway, and copies of a few pages that the scan keeps up to date. If it names another
//! register, the scan follows the state too. A compiled condition is trusted only where it says no. Any match, and
//! anything that it cannot tell, is worked out in full.
//!
//! Most instructions change nothing that a condition reads. Once one is known to be idle in that way, the reader only
//! counts it wherever the answer before it was no.

use super::calls::{CALLING, Call, Calls};
use super::condition::Condition;
use super::followed_state::{FollowedState, Following};
use super::sites::Sites;
use super::term::Term;
use crate::address::{Addr, CoreId, Region};
use crate::expr::{Anchors, Compiled, Inputs, Unanswered};
use crate::isa::{AddressRegister, Code};
use crate::model::event::{Body, EffectKind, EffectKinds, Step};
use crate::model::{CoreState, EventIndex, Register, Repeats, Scanned, Selector, Summary};
use crate::timeline::{PageCopies, Reading, Timeline};
use crate::trace::TraceError;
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
    anchors: Anchors,
    /// Whether it is tried before the instruction, and not after it.
    is_before: bool,
    /// Whether it is tried after the instruction and in the innermost frame, which is how the next instruction finds things.
    is_handed_on: bool,
    /// The code that has been seen here, and whether that leaves the answer as it was.
    idle: Option<(Code, bool)>,
    /// Whether it has ever had no value here, so that the reason has been noted.
    has_failed: bool,
    /// How often it has had no value without being worked out in full, and how often it has been false.
    counts: [u64; 2],
}

impl Site<'_> {
    /// Asks the evaluator.
    #[cold]
    fn work_out(&mut self, timeline: &Timeline, &Scanned { index, event, .. }: &Scanned) -> bool {
        let landing = self.condition.landing(timeline, index, event);
        let value = self.condition.value(timeline, landing);
        if self.anchors.are_several() {
            self.anchors
                .keep_common(&self.condition.anchors(timeline, landing));
        }
        self.has_failed |= value.is_err();
        self.condition.settle(index, value)
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        self.condition.count(self.counts);
    }
}

/// All that settled words can ask about a short step, and where that goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
struct StepKey {
    pc: Addr,
    distance: u32,
    word: u32,
    kind: EffectKind,
    core: CoreId,
}

impl StepKey {
    #[inline(always)]
    fn of(step: &Step) -> Option<Self> {
        let Body::Short { word, effect } = step.body else {
            return None;
        };
        Some(Self {
            pc: step.pc,
            distance: step.next - step.pc,
            word,
            kind: effect.shape.kind(),
            core: step.core,
        })
    }
}

/// What the words of the query have come to at a step, so that they need not be tried there again.
#[derive(Clone, Copy)]
struct Shortcut {
    key: StepKey,
    /// The step matches only if the condition of this site holds. Without one it does not match.
    site: Option<u32>,
}

/// An event at which the compiled condition of a site has told that it does not hold.
#[derive(Clone, Copy)]
struct Refutation {
    index: EventIndex,
    site: usize,
    has_value: bool,
}

/// What a compiled condition reads at one instruction of a scan.
struct ScanInputs<'a> {
    timeline: &'a Timeline,
    scanned: &'a Scanned<'a>,
    step: &'a Step,
    is_before: bool,
    pages: &'a mut PageCopies,
    anchors: &'a Anchors,
    calls: &'a mut Calls,
    state: &'a mut Option<FollowedState>,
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

    #[inline(always)]
    fn core(&mut self, register: Register) -> Option<&CoreState> {
        self.state
            .as_mut()?
            .core(self.step.core, register, self.scanned, self.is_before)
    }

    #[inline(always)]
    fn load(&mut self, bytes: Region) -> Result<u64, Unanswered> {
        let reading = self.reading(bytes);
        self.pages.load(self.timeline, reading).ok_or_else(|| {
            match self.timeline.memory_map().at(bytes.base) {
                Some(_) => Unanswered::TooHard,
                None => Unanswered::NoValue,
            }
        })
    }

    #[inline(always)]
    fn frame_top(&mut self) -> Option<Addr> {
        self.anchors.top(|register| self.register(register))
    }

    fn at_call(&mut self, function: Region, register: AddressRegister) -> Result<u32, Unanswered> {
        let timeline = self.timeline;
        match self.call() {
            Some(call) if call.to == function.base => {
                call.register(timeline, register).ok_or(Unanswered::TooHard)
            }
            Some(call) if !function.contains(call.to) => Err(Unanswered::NoValue),
            _ => Err(Unanswered::TooHard),
        }
    }

    fn note_local(&mut self, local: Region) -> Option<()> {
        let call = self.call()?.event;
        let reading = self.reading(local);
        self.has_read_unset |= !self.pages.is_written_since(self.timeline, reading, call)?;
        Some(())
    }
}

impl ScanInputs<'_> {
    /// The call of the running function.
    #[inline(always)]
    fn call(&mut self) -> Option<&mut Call> {
        // Calls are followed in the same chunks as the writes.
        if !self.pages.keep_following() {
            return None;
        }
        if !self.is_before {
            self.calls.follow(self.scanned);
        }
        let top = self.frame_top()?;
        self.calls
            .of_frame(self.timeline, self.scanned.index, self.step.core, top)
    }
    /// Brings the pages to the moment of the condition, and gives the reading of `bytes` then.
    #[inline(always)]
    fn reading(&mut self, bytes: Region) -> Reading {
        if !self.is_before {
            self.pages.follow(self.scanned.index, self.scanned.event);
        }
        Reading {
            core: self.step.core,
            bytes,
            next: self.scanned.index + u64::from(!self.is_before),
        }
    }
}

/// One thread's compiled conditions.
pub(super) struct CompiledConditions<'a> {
    term: &'a Term,
    sites: Vec<Site<'a>>,
    positions: HashMap<SiteKey, usize>,
    has_settled_words: bool,
    shortcuts: Sites<Shortcut>,
    /// Whether instructions can be idle. That needs a sole condition, and words that say the same each time.
    has_idle_steps: bool,
    /// The latest refutation. Its index moves on with the instructions that the reader counts.
    refuted: Option<Refutation>,
    /// The one that the event at hand has added.
    just_refuted: Option<Refutation>,
    pages: PageCopies,
    calls: Calls,
    state: Option<FollowedState>,
}

impl<'a> CompiledConditions<'a> {
    pub fn new(term: &'a Term) -> Self {
        let condition = |word: &'a Term| {
            if let Term::Holds(own) = word {
                Some(own)
            } else {
                None
            }
        };
        let conditions = Vec::from_iter(term.leaves().into_iter().filter_map(condition));
        let following = conditions.iter().filter_map(|own| own.following).max();
        Self {
            has_idle_steps: term.has_settled_words()
                && conditions.len() == 1
                && following != Some(Following::Every),
            refuted: None,
            just_refuted: None,
            term,
            sites: Vec::new(),
            positions: HashMap::default(),
            has_settled_words: term.has_settled_words(),
            shortcuts: Sites::new(),
            pages: PageCopies::default(),
            calls: Calls::default(),
            state: following.map(FollowedState::new),
        }
    }

    pub fn begin_chunk(
        &mut self,
        timeline: &Timeline,
        summary: &Summary,
    ) -> Result<(), TraceError> {
        self.calls.begin_chunk();
        if let Some(state) = &mut self.state {
            state.begin_chunk(timeline, summary)?;
        }
        self.pages.begin_chunk(timeline, summary)
    }

    /// The instructions that it must follow if it reads memory.
    const FOR_MEMORY: Selector = Selector::of(EffectKinds(Selector::STORES.kinds.0 | CALLING.0));

    /// The instructions that it must be shown in this chunk, whether or not they can match.
    pub fn selector(&self) -> Selector {
        self.for_state().union(if self.pages.are_followed() {
            Self::FOR_MEMORY
        } else {
            Selector::NONE
        })
    }

    fn for_state(&self) -> Selector {
        self.state
            .as_ref()
            .map_or(Selector::NONE, FollowedState::selector)
    }

    /// Whether it may have to be shown the later runs of `step`, in any chunk.
    pub fn may_follow(&self, step: &Step) -> bool {
        self.for_state().selects(step) || Self::FOR_MEMORY.selects(step)
    }

    #[inline(always)]
    pub fn follow(&mut self, scanned: &Scanned) -> Repeats {
        if let Some(state) = &mut self.state {
            state.follow(scanned);
        }
        if self.pages.are_followed() {
            self.pages.follow(scanned.index, scanned.event);
            self.calls.follow(scanned);
        }
        let earlier = std::mem::replace(&mut self.refuted, self.just_refuted.take());
        if let Some(Refutation {
            site, has_value, ..
        }) = earlier
        {
            self.sites[site].counts[usize::from(has_value)] += u64::from(scanned.counted);
        }
        let (Some(Refutation { site, .. }), Some(step)) = (self.refuted, scanned.event.step())
        else {
            return Repeats::Wanted;
        };
        let is_adjacent =
            |own: &Refutation| own.index + u64::from(scanned.counted) + 1 == scanned.index;
        let is_idle = match &self.sites[site].idle {
            Some((code, is_idle)) if step.has_code(code) => *is_idle,
            _ => earlier
                .filter(is_adjacent)
                .is_some_and(|earlier| self.judge(step, [earlier.site, site])),
        };
        if is_idle {
            Repeats::Idle
        } else {
            Repeats::Refuted
        }
    }

    /// Works out whether `step` is idle, from the sites before it and after it.
    #[cold]
    fn judge(&mut self, step: &Step, [before, after]: [usize; 2]) -> bool {
        let compiled = &self.sites[after].compiled;
        let is_idle = step.next == step.end()
            && step.sole_register().is_some()
            && step.has_fixed_effects()
            && step.results().all(|(written, _)| !compiled.reads(written))
            && *compiled == self.sites[before].compiled;
        self.sites[after].idle = Some((step.code(), is_idle));
        is_idle
    }

    /// Whether an instruction matches the query. It has not been followed yet.
    #[inline(always)]
    pub fn matches(&mut self, timeline: &Timeline, scanned: &Scanned, step: &Step) -> bool {
        let is_ruled_out = match *self.shortcut_at(step) {
            Some(Shortcut { key, site }) if Some(key) == StepKey::of(step) => match site {
                Some(site) => self.rules_out(site as usize, timeline, scanned, step),
                None => true,
            },
            _ => false,
        };
        !is_ruled_out && self.try_words(timeline, scanned, step)
    }

    /// A step that does not jump keeps its place beside its neighbours, for the sake of the host's cache.
    #[inline(always)]
    fn shortcut_at(&mut self, step: &Step) -> &mut Option<Shortcut> {
        let distance = step.next - step.pc;
        self.shortcuts.place(step, distance / 4)
    }

    #[inline(never)]
    fn try_words(&mut self, timeline: &Timeline, scanned: &Scanned, step: &Step) -> bool {
        let (term, mut site, mut tried, mut has_held) = (self.term, None, 0, false);
        let is_match = term.matches_if(timeline, scanned.index, scanned.event, &mut |condition| {
            let own = self.site_of(condition, timeline, scanned, step);
            let holds = !self.rules_out(own, timeline, scanned, step)
                && self.sites[own].work_out(timeline, scanned);
            (site, tried, has_held) = (Some(own as u32), tried + 1, has_held | holds);
            holds
        });
        self.just_refuted.take_if(|_| is_match);
        if self.has_settled_words && tried <= 1 && !(is_match || has_held) {
            *self.shortcut_at(step) = StepKey::of(step).map(|key| Shortcut { key, site });
        }
        is_match
    }

    /// The position of the site of `condition` at `step`. The first time, this compiles it.
    fn site_of(
        &mut self,
        condition: &'a Condition,
        timeline: &Timeline,
        scanned: &Scanned,
        step: &Step,
    ) -> usize {
        let key = (std::ptr::from_ref(condition), step.pc, step.next);
        *self.positions.entry(key).or_insert_with(|| {
            let landing = condition.landing(timeline, scanned.index, scanned.event);
            self.sites.push(Site {
                condition,
                compiled: condition.compile(timeline, landing),
                anchors: condition.anchors(timeline, landing),
                is_before: landing.event < scanned.index,
                is_handed_on: self.has_idle_steps
                    && (landing.event, landing.frame) == (scanned.index, 0),
                idle: None,
                has_failed: false,
                counts: [0; 2],
            });
            self.sites.len() - 1
        })
    }

    /// Whether the compiled condition of a site can tell that it does not hold. If so, that is counted.
    #[inline(always)]
    fn rules_out(
        &mut self,
        site: usize,
        timeline: &Timeline,
        scanned: &Scanned,
        step: &Step,
    ) -> bool {
        let (position, site) = (site, &mut self.sites[site]);
        let mut inputs = ScanInputs {
            timeline,
            scanned,
            step,
            is_before: site.is_before,
            anchors: &site.anchors,
            pages: &mut self.pages,
            calls: &mut self.calls,
            state: &mut self.state,
            has_read_unset: false,
        };
        let has_value = match site.compiled.holds(&mut inputs) {
            Ok(false) if !inputs.has_read_unset => true,
            Ok(false) | Err(Unanswered::NoValue) if site.has_failed => false,
            _ => return false,
        };
        site.counts[usize::from(has_value)] += 1;
        self.just_refuted = site.is_handed_on.then_some(Refutation {
            index: scanned.index,
            site: position,
            has_value,
        });
        true
    }
}
