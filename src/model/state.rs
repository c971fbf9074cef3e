//! All state but memory: the cores and the host. A keyframe is one of these.

use super::event::{
    Allocation, Claim, ClaimAction, Event, Header, Phase, Release, Route, Stage, StageReturn,
    StageStep,
};
use super::{Activity, CoreState, EventIndex};
use crate::address::{CoreId, MAX_CORES};

/// What has become of one of the allocations that the host makes while staging.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
pub enum AllocationState {
    /// The host has not made the allocation.
    #[default]
    #[strum(to_string = "not allocated")]
    Unallocated,
    /// The host holds the allocation.
    #[strum(to_string = "allocated")]
    Allocated,
    /// The host made the allocation and has freed it again.
    #[strum(to_string = "freed")]
    Freed,
}

/// How far the host has got with prelinking, staging, and releasing and claiming the cores.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostState {
    /// The latest image header that the loader wrote, or `None` before the first.
    pub header: Option<Header>,
    /// How many bytes of the image have been written. `staged_size` counts those of its staged
    /// copy.
    pub image_size: u32,
    pub(crate) staged_size: u32,
    pub(crate) allocations: [AllocationState; 4],
    /// The last staging step that was done, if any.
    pub staged_through: Option<StageStep>,
    /// The staging step that failed, if any.
    pub stage_failure: Option<StageStep>,
    /// What staging returned, or `None` if it has not returned yet.
    pub stage_return: Option<StageReturn>,
    /// Whether the cores have been released to run.
    pub released: bool,
    /// The host's `boot_state` for each core.
    pub(crate) claimed: [bool; MAX_CORES],
}

impl HostState {
    /// Whether staging has made `allocation`, and whether it has freed it since.
    pub fn allocation(&self, allocation: Allocation) -> AllocationState {
        self.allocations[allocation as usize]
    }

    /// The host's `boot_state` for `core`: 1 once it has claimed the core, and 0 before.
    pub fn boot_state(&self, core: CoreId) -> u8 {
        self.claimed[core.index()].into()
    }

    /// The run-stall register, with one bit a core: 0xFF until the cores are released, then 0.
    pub fn run_stall(&self) -> u8 {
        if self.released { 0x00 } else { 0xFF }
    }

    fn apply(&mut self, event: &Event) {
        match event {
            Event::Header(header) => {
                (self.header, self.image_size) =
                    (Some(**header), (header.at + header.image_size()).0)
            }
            Event::Transfer(transfer) => {
                let end = (transfer.to.address + transfer.size()).0;
                match transfer.route {
                    Route::Image => self.image_size = end,
                    Route::Upload => self.staged_size = end,
                    Route::Dma => {}
                }
            }
            Event::Stage(Stage::Done(step)) => {
                self.staged_through = Some(*step);
                if let Some(allocation) = step.allocates() {
                    self.allocations[allocation as usize] = AllocationState::Allocated;
                }
            }
            Event::Stage(Stage::Failed(step)) => self.stage_failure = Some(*step),
            Event::Stage(Stage::Freed(allocation)) => {
                self.allocations[*allocation as usize] = AllocationState::Freed
            }
            Event::Stage(Stage::Returned(returned)) => self.stage_return = Some(*returned),
            Event::Release(release) => self.released = *release != Release::Held,
            Event::Claim(Claim {
                core,
                action: ClaimAction::Write(_),
                ..
            }) => self.claimed[core.index()] = true,
            _ => {}
        }
    }
}

/// The state of the whole machine between two events, apart from its memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// The phase that the run is in.
    pub phase: Phase,
    /// What the host has done so far.
    pub host: HostState,
    pub(crate) cores: Box<[CoreState; MAX_CORES]>,
}

impl Default for State {
    fn default() -> Self {
        let at_reset =
            |number: usize| CoreState::at_reset(CoreId::try_from(number as u8).unwrap_or_default());
        Self {
            phase: Phase::default(),
            host: HostState::default(),
            cores: Box::new(std::array::from_fn(at_reset)),
        }
    }
}

impl State {
    /// The state of one core.
    #[inline]
    pub fn core(&self, core: CoreId) -> &CoreState {
        &self.cores[core.index()]
    }

    #[inline]
    pub(crate) fn core_mut(&mut self, core: CoreId) -> &mut CoreState {
        &mut self.cores[core.index()]
    }

    /// A copy that costs the same however deep the cores' calls go.
    pub(crate) fn without_scopes(&mut self) -> Self {
        let scopes = self
            .cores
            .each_mut()
            .map(|core| std::mem::take(&mut core.scopes));
        let copy = self.clone();
        for (core, scopes) in self.cores.iter_mut().zip(scopes) {
            core.scopes = scopes;
        }
        copy
    }

    /// Whether `keyframe` is this state, but for the outer scopes that a keyframe leaves out.
    pub(crate) fn agrees_with(&mut self, keyframe: &Self) -> bool {
        let is_innermost = |(own, stored): (&CoreState, &CoreState)| {
            own.depth() == stored.depth() && own.scopes.kept.ends_with(&stored.scopes.kept)
        };
        self.cores.iter().zip(&*keyframe.cores).all(is_innermost)
            && self.without_scopes() == keyframe.clone().without_scopes()
    }

    /// How many calls and loops `event`, the next to be applied, lies in. An event that the user
    /// must see has depth 0.
    #[inline]
    pub(crate) fn depth_of(&self, event: &Event) -> u32 {
        let inside = || self.core(event.core().unwrap_or_default()).depth();
        match event {
            Event::Step(step) => self.core(step.core).depth(),
            Event::Spill(_)
            | Event::Fill(_)
            | Event::Console(_)
            | Event::Vector(_)
            | Event::Timer(_) => inside(),
            Event::Fault(_) if !event.is_failure() => inside(),
            Event::Sleep(_) | Event::Copy(_) => inside(),
            Event::Edit(edited)
                if matches!(
                    edited.effect,
                    super::EditEffect::Stub { .. } | super::EditEffect::Skip { .. }
                ) =>
            {
                inside()
            }
            Event::Wake(core) if matches!(self.core(*core).activity, Activity::Asleep(_)) => {
                inside()
            }
            _ => 0,
        }
    }

    /// Moves the state past `event`, whose number is `index`.
    #[inline(always)]
    pub fn apply(&mut self, index: EventIndex, event: &Event) {
        match event {
            Event::Step(step) => _ = self.core_mut(step.core).apply_step(index, step),
            _ => self.apply_other(index, event),
        }
    }

    #[inline(never)]
    fn apply_other(&mut self, index: EventIndex, event: &Event) {
        self.phase = event.opens().unwrap_or(self.phase);
        self.host.apply(event);
        if let Some(core) = event.core() {
            self.cores[core.index()].apply(index, event);
        }
    }
}
