//! All state but memory: the cores and the host. A keyframe is one of these.

use super::event::{
    Allocation, Claim, ClaimAction, Event, Header, Phase, Release, Route, Stage, StageReturn,
    StageStep,
};
use super::{Activity, CoreState, EventIndex};
use crate::address::{CoreId, MAX_CORES};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
pub enum AllocationState {
    #[default]
    #[strum(to_string = "not allocated")]
    Unallocated,
    #[strum(to_string = "allocated")]
    Allocated,
    #[strum(to_string = "freed")]
    Freed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostState {
    pub header: Option<Header>,
    /// How far the image and its staged copy have been written.
    pub image_size: u32,
    pub(crate) staged_size: u32,
    pub(crate) allocations: [AllocationState; 4],
    /// The last staging step that was done, and the one that failed.
    pub staged_through: Option<StageStep>,
    pub stage_failure: Option<StageStep>,
    pub stage_return: Option<StageReturn>,
    pub released: bool,
    /// The host's `boot_state` for each core.
    pub(crate) claimed: [bool; MAX_CORES],
}

impl HostState {
    pub fn allocation(&self, allocation: Allocation) -> AllocationState {
        self.allocations[allocation as usize]
    }

    pub fn boot_state(&self, core: CoreId) -> u8 {
        self.claimed[core.index()].into()
    }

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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub phase: Phase,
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

    /// How many calls and loops `event`, the next to be applied, lies in. What a user must see is
    /// in none.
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

    #[inline]
    pub fn apply(&mut self, index: EventIndex, event: &Event) {
        if let Event::Step(step) = event {
            return self.core_mut(step.core).apply_step(index, step);
        }
        self.phase = event.opens().unwrap_or(self.phase);
        self.host.apply(event);
        if let Some(core) = event.core() {
            self.cores[core.index()].apply(index, event);
        }
    }
}
