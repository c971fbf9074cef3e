//! One core during its turn, as the checks, the devices and the rarer instructions see it.

use super::plan::Plan;
use super::recorder::Recorder;
use crate::address::{Addr, CoreId, Region};
use crate::isa::Special;
use crate::isa::meaning::Results;
use crate::isa::mpu::Access;
use crate::model::event::*;
use crate::model::{Bank, CoreState, Location, Memory};
use crate::target::{Runtime, Sharing, Unpublished};
use std::collections::BTreeSet;

/// A run that has written to more than this, apart from its inputs, stops before it can exhaust the host.
pub const MAX_WRITTEN_MEMORY: usize = 96 << 20;

/// Why an instruction did not complete.
pub enum Trap {
    /// It faulted, at that address if the cause has one.
    Fault(FaultCause, Addr),
    /// The dispatch vector must move a frame first.
    Window(EntryCause),
    /// The model cannot go on with this core.
    Stop(StopReason),
    /// Two slots of a bundle write one register, or both branch.
    Clash([SlotId; 2]),
    /// It made a mistake that ends the whole run.
    Mistake(Box<Finding>),
    /// Another core is behind in time, and must run first.
    Yield,
    /// Nobody knows what it does.
    NotModelled,
}

impl From<FaultCause> for Trap {
    fn from(cause: FaultCause) -> Self {
        Self::Fault(cause, Addr(0))
    }
}

impl From<Finding> for Trap {
    fn from(finding: Finding) -> Self {
        Self::Mistake(Box::new(finding))
    }
}

/// What must happen once an instruction has completed.
pub enum FollowUp {
    Stop(StopReason),
    Halt,
    /// The core waits for an interrupt, or for one of these words to change.
    Wait(StopReason, Vec<Polled>),
    Emit(Event),
    StartCopies,
    /// The instruction stored to these bytes of the log ring.
    Log(Region),
    /// The instruction was the kernel's last.
    Return,
    /// The instruction changed something that decides which accesses are allowed.
    NewRights,
    /// The instruction wrote what a sleeping core polls, so that core may be the next to run.
    EndTurn,
}

/// The effects of one instruction so far. Adding one needs no test for room.
pub struct Pending {
    effects: [FlatEffect; MOST_EFFECTS.next_power_of_two()],
    count: usize,
    pub kinds: EffectKinds,
    pub jump: Option<Addr>,
    /// The values of the wide effects, end to end.
    pub data: Vec<u8>,
}

impl Default for Pending {
    fn default() -> Self {
        Self {
            effects: [FlatEffect::default(); _],
            count: 0,
            jump: None,
            kinds: EffectKinds::default(),
            data: Vec::new(),
        }
    }
}

impl Pending {
    #[inline(always)]
    pub fn push(&mut self, effect: FlatEffect) {
        self.effects[self.count % self.effects.len()] = effect;
        (self.count, self.kinds) = (self.count + 1, self.kinds.with(effect.shape));
    }

    #[inline(always)]
    pub fn keep(&mut self, bytes: &[u8]) -> DataOffset {
        self.data.extend_from_slice(bytes);
        DataOffset::of_last(bytes, &self.data)
    }

    #[inline(always)]
    pub fn list(&self) -> &[FlatEffect] {
        &self.effects[..self.count % self.effects.len()]
    }

    /// The effects, the values of the wide ones, and where the instruction jumps to.
    #[inline(always)]
    pub fn outcome(&self) -> (&[FlatEffect], &[u8], Option<Addr>) {
        (self.list(), &self.data, self.jump)
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        (self.count, self.kinds, self.jump) = Default::default();
        self.data.clear();
    }
}

/// The instruction that is being worked out. It changes nothing until it completes.
#[derive(Default)]
pub struct Underway {
    pub pc: Addr,
    pub slot: SlotId,
    pub effects: Pending,
    pub follow_ups: Vec<FollowUp>,
    /// Whether the operation loads or stores a wide register.
    pub is_vector: bool,
    /// Whether the core's turn is over, although it has instructions left.
    pub ends_turn: bool,
    pub results: SlotResults,
}

/// The wide results of each slot, until the bundle completes.
#[repr(align(64))]
pub struct SlotResults(pub [Results; SlotId::COUNT]);

impl Default for SlotResults {
    fn default() -> Self {
        Self([[[0; _]; _]; _])
    }
}

/// The findings that have been made, so that a loop gives one and not one a turn.
pub type Reported = BTreeSet<(FindingCode, CoreId, Addr)>;

pub struct Core<'a> {
    pub plan: &'a Plan<'a>,
    pub recorder: &'a mut Recorder,
    pub id: CoreId,
    /// The runtime's rules, while a kernel runs on a target that has them.
    pub runtime: Option<&'a Runtime>,
    pub reported: &'a mut Reported,
    pub underway: &'a mut Underway,
    pub timing: &'a mut super::timing::Timing,
}

impl Core<'_> {
    #[inline(always)]
    pub fn state(&self) -> &CoreState {
        self.recorder.state.core(self.id)
    }

    #[inline(always)]
    pub fn special(&self, special: Special) -> u32 {
        self.state().special(special)
    }

    #[inline(always)]
    pub fn memory(&self) -> &Memory {
        &self.recorder.memory
    }

    pub fn site(&self) -> Site {
        Site {
            core: self.id,
            pc: self.underway.pc,
        }
    }

    #[inline]
    pub fn locate(&self, sharing: Sharing, address: Addr) -> Location {
        Bank::of(sharing, self.id).at(address)
    }

    /// Where this core finds `address`, by the memory map.
    #[inline]
    pub fn find(&self, address: Addr) -> Location {
        self.locate(self.plan.memory_map.sharing_at(address), address)
    }

    /// Adds to the effects of the instruction.
    #[inline(always)]
    pub fn add(&mut self, effect: Effect) {
        self.underway.effects.push(effect.flat(self.underway.slot));
    }

    #[inline]
    pub fn set_special(&mut self, special: Special, value: u32) {
        self.add(Effect::Implicit { special, value });
    }

    pub fn afterwards(&mut self, follow_up: FollowUp) {
        self.underway.follow_ups.push(follow_up);
    }

    pub fn stop(&mut self, reason: StopReason) {
        self.recorder.emit(Event::Stop(Stop {
            core: self.id,
            pc: self.underway.pc,
            reason,
        }));
    }

    /// Makes a finding once in the run for each core and `key`, such as an instruction's address.
    pub fn report(&mut self, core: CoreId, key: Addr, finding: Finding) {
        if self.reported.insert((finding.code(), core, key)) {
            self.recorder.emit(Event::Finding(Box::new(finding)));
        }
    }

    /// An access to what nobody has published is the model's gap, and no fault of the code.
    pub fn check_published(&self, access: Access, address: Addr) -> Result<(), Trap> {
        let shipped = self.plan.recipe.options.shipped;
        let is_shipped_code =
            shipped.firmware || (shipped.blob && self.recorder.state.phase == Phase::Dispatch);
        let outside = || {
            (is_shipped_code && self.plan.memory_map.at(address).is_none())
                .then_some(Unpublished::Outside)
        };
        match self
            .plan
            .unpublished
            .and_then(|blocks| blocks.at(address))
            .or_else(outside)
        {
            Some(what) => Err(Trap::Stop(StopReason::Unpublished {
                what,
                access,
                address,
            })),
            None => Ok(()),
        }
    }
}
