//! Tries a query's conditions during a scan, without opening the chunk.
//!
//! A condition is compiled the first time that it is tried at an instruction. From then on it reads the registers that
//! the trace's reader follows anyway, and copies of a few pages that the scan keeps up to date. If it names another
//! register, the scan follows the state too. A compiled condition is trusted only where it says no. Any match, and
//! anything that it cannot tell, is worked out in full.
//!
//! Most instructions change nothing that a condition reads. Once one is known to be idle in that way, the reader only
//! counts it wherever the answer before it was no.

use super::calls::{CALLING, Calls};
use super::condition::Condition;
use super::followed_state::{FollowedState, Following};
use super::scan_inputs::ScanInputs;
use super::sites::Sites;
use super::term::Term;
use crate::address::{Addr, CoreId};
use crate::expr::{Anchors, Compiled, Unanswered};
use crate::isa::Code;
use crate::model::event::{Body, EffectKind, EffectKinds, FlatEffect, Step};
use crate::model::{EventIndex, Repeats, Scanned, Selector, Summary};
use crate::timeline::{PageCopies, Timeline};
use crate::trace::TraceError;
use foldhash::HashMap;

/// A condition, the address of an instruction, and the one that it goes on to. Code can change, so the last part says
/// whether it is an `entry`, which decides where the condition is tried.
type SiteKey = (*const Condition, Addr, Addr, bool);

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
        self.has_failed |= value.is_err();
        self.condition.settle(index, value)
    }

    /// Asks the evaluator where the frame is, and drops the anchors that have said otherwise.
    #[cold]
    fn mend_anchors(&mut self, timeline: &Timeline, &Scanned { index, event, .. }: &Scanned) {
        if self.anchors.are_several() {
            let landing = self.condition.landing(timeline, index, event);
            self.anchors
                .keep_common(&self.condition.anchors(timeline, landing));
        }
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        self.condition.count(self.counts);
    }
}

/// All that settled words can ask about a step beside its code, and where the step goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
struct StepKey {
    pc: Addr,
    distance: u32,
    kinds: EffectKinds,
    /// One bit for each register that a long step sets. The other fields tell that of a short one.
    results: u16,
    core: CoreId,
}

impl StepKey {
    #[inline(always)]
    fn of(step: &Step) -> Self {
        let result = |own: &FlatEffect| {
            u16::from(own.shape.kinds().intersects(EffectKinds::RESULTS))
                << (own.shape.number() % 16)
        };
        Self {
            pc: step.pc,
            distance: step.next - step.pc,
            kinds: step.effect_kinds(),
            results: match &step.body {
                Body::Short { .. } => 0,
                Body::Long(long) => long.1.list().iter().fold(0, |all, own| all | result(own)),
            },
            core: step.core,
        }
    }
}

/// What the words of the query have come to at a step, so that they need not be tried there again.
#[derive(Clone, Copy)]
struct Shortcut {
    key: StepKey,
    code: Code,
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

/// One thread's compiled conditions.
pub(super) struct CompiledConditions<'a> {
    term: &'a Term,
    sites: Vec<Site<'a>>,
    positions: HashMap<SiteKey, usize>,
    has_settled_words: bool,
    shortcuts: Sites<Shortcut>,
    /// The event from which the shortcuts no longer hold, since the words name an overlay.
    shortcuts_end: EventIndex,
    /// Whether instructions can be idle. That needs a sole condition, and words that say the same each time.
    has_idle_steps: bool,
    /// The refutation at the last event that was followed, and that at the event in hand.
    refuted: Option<Refutation>,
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
                && !term.names_an_overlay()
                && conditions.len() == 1
                && following != Some(Following::Every),
            refuted: None,
            just_refuted: None,
            term,
            sites: Vec::new(),
            positions: HashMap::default(),
            has_settled_words: term.has_settled_words(),
            shortcuts: Sites::new(),
            shortcuts_end: EventIndex(u64::MAX),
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
        if self.term.names_an_overlay() {
            self.shortcuts_end = summary.events.start;
        }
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
        self.hand_on(scanned)
    }

    /// Counts the idle instructions before an event, and says whether the next ones may be only counted.
    #[inline(always)]
    fn hand_on(&mut self, scanned: &Scanned) -> Repeats {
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
        use EffectKind::*;
        const ON_REGISTERS: EffectKinds = EffectKinds::of(&[Nothing, Set, Load, SetWide, Read]);
        let compiled = &self.sites[after].compiled;
        let is_idle = step.next == step.end()
            && step.effect_kinds().is_within(ON_REGISTERS)
            && !self.may_follow(step)
            && step.has_fixed_effects()
            && !compiled.may_change(&Vec::from_iter(step.results().map(|(written, _)| written)))
            && *compiled == self.sites[before].compiled;
        self.sites[after].idle = Some((step.code(), is_idle));
        is_idle
    }

    /// Whether an instruction matches the query. It has not been followed yet.
    #[inline(always)]
    pub fn matches(&mut self, timeline: &Timeline, scanned: &Scanned, step: &Step) -> bool {
        if scanned.index >= self.shortcuts_end {
            self.renew_shortcuts(timeline, scanned.index);
        }
        let is_ruled_out = match self.shortcut_at(step) {
            Some(Shortcut { key, code, site })
                if *key == StepKey::of(step) && step.has_code(code) =>
            {
                match *site {
                    Some(site) => self.rules_out(site as usize, timeline, scanned, step),
                    None => true,
                }
            }
            _ => false,
        };
        !is_ruled_out && self.try_words(timeline, scanned, step)
    }

    #[cold]
    fn renew_shortcuts(&mut self, timeline: &Timeline, index: EventIndex) {
        self.shortcuts = Sites::new();
        self.shortcuts_end = timeline.next_overlay_change(index).unwrap_or(index);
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
            *self.shortcut_at(step) = Some(Shortcut {
                key: StepKey::of(step),
                code: step.code(),
                site,
            });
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
        let key = (
            std::ptr::from_ref(condition),
            step.pc,
            step.next,
            step.has_effect(EffectKind::Entry),
        );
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
            has_lost_frame: false,
        };
        let has_value = match site.compiled.holds(&mut inputs) {
            Ok(false) if !inputs.has_read_unset => true,
            Ok(false) | Err(Unanswered::NoValue) if site.has_failed => false,
            _ => {
                if inputs.has_lost_frame {
                    site.mend_anchors(timeline, scanned);
                }
                return false;
            }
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
