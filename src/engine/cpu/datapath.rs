//! The parts of the machine that an ordinary operation touches: registers, and pages without flags.

use super::analysed::Tally;
use super::pages::{AllowedPage, PageCache};
use crate::address::{Addr, CoreId, Region};
use crate::engine::checks::{KernelRules, PollDetector, StackGuard, StackUse, Suspect};
use crate::engine::core::Pending;
use crate::engine::timing::Timing;
use crate::isa::meaning::Results;
use crate::isa::mpu::Access;
use crate::isa::{Special, dispatch};
use crate::model::event::{EffectKind, FlatEffect, SlotId};
use crate::model::{CoreState, EventIndex, Memory, Physical, Straight, Summary, Window, Write};
use crate::recipe::Recipe;
use crate::target::Runtime;

/// Why the runner has returned. The core's pc says where.
pub enum Break {
    /// The budget is used up.
    Done,
    /// No block is known here.
    Fetch,
    /// The instruction at this position among the blocks has not run, and needs the bus.
    Bus(u32),
    /// Another core is behind in time, and must run first.
    Yield,
    /// The instruction at that address jumps to itself.
    Spin(Addr),
    /// The instruction at that address closes a loop that may be polling.
    Suspect(Addr, Suspect),
}

/// What the runner works on.
pub struct Datapath<'a> {
    pub core: &'a mut CoreState,
    pub memory: &'a mut Memory,
    pub polling: &'a mut PollDetector,
    pub stack: &'a mut StackGuard,

    pub kernel: &'a mut KernelRules,
    pub summary: &'a mut Summary,
    pub pages: &'a PageCache,
    pub timing: &'a mut Timing,
    pub recipe: &'a Recipe,
    /// The effects of an instruction that is run in full. It is taken out while they are being added.
    pub pending: Option<&'a mut Pending>,
    /// The wide results of a bundle's slots, and where the bundle jumps to.
    pub results: &'a mut [Results; SlotId::COUNT],
    pub jump: Option<Addr>,
    pub id: CoreId,
    pub runtime: Option<&'a Runtime>,
    /// The register window and the innermost loop, cached because no block changes them before its end.
    pub window: Window,
    pub straight: Straight,
    /// The flags that every page has for now.
    pub watched: u32,
    /// How many instructions will have run by the end of the block, and how many may run.
    pub done: u32,
    pub budget: u32,
    pub reason: Break,
    /// How many of the instructions the core's clock has been moved past, and how many jumps have been taken since.
    pub clocked: u32,
    pub taken: u32,
    /// What the instructions add to their chunk, and have still to add to the clock.
    pub tally: Tally,
    /// Whether the checks that come between instructions are due.
    pub must_stop: bool,
}

impl<'a> Datapath<'a> {
    /// Makes the runner return at the end of this block.
    #[inline(always)]
    pub fn pause(&mut self, reason: Break) {
        (self.reason, self.budget) = (reason, 0);
    }

    /// The same, for the checks between instructions.
    #[inline(always)]
    pub fn stop(&mut self) {
        (self.must_stop, self.budget) = (true, 0);
    }

    /// Moves the core's clock past the first `done` instructions.
    #[inline(always)]
    pub fn advance_clock(&mut self, done: u32) {
        if let Some(cycles) = &self.recipe.target.cycles {
            let plain = done - std::mem::replace(&mut self.clocked, done)
                + std::mem::take(&mut self.tally.stall);
            let jumps = u64::from(std::mem::take(&mut self.taken)) * u64::from(cycles.taken_branch);
            self.timing.clocks.cores[self.id.index()].now += u64::from(plain) + jumps;
        }
    }

    /// Whether a `memw` would have to wait.
    #[inline(always)]
    pub fn has_store_in_flight(&self) -> bool {
        self.timing.clocks.cores[self.id.index()].store_lands != 0
    }

    /// How many bytes beyond `pc` an instruction may start, with no loop that could end before it.
    #[inline(always)]
    pub fn reach_from(&self, pc: Addr) -> u32 {
        let loop_end = Addr(self.core.special(Special::Lend)) - pc;
        self.straight.beyond(pc).min(loop_end.wrapping_sub(1))
    }

    /// The event of the last instruction that has been counted.
    #[inline(always)]
    pub fn last_event(&self) -> EventIndex {
        EventIndex(self.summary.events.end.0 + u64::from(self.done) - 1)
    }

    /// Whether a return or a `jx` to `target` may end a handler or a kernel.
    #[inline(always)]
    pub fn is_special_return(&self, target: Addr) -> bool {
        dispatch::is_handlers_return(target - Addr(self.core.special(Special::Vecbase)))
            || self
                .runtime
                .is_some_and(|runtime| runtime.return_address == target)
    }

    /// The page of an access, if no check needs to see that.
    #[inline(always)]
    pub fn plain_page(&self, access: Access, address: Addr, size: u8) -> Option<&'a AllowedPage> {
        self.pages.unwatched(access, address, size, self.watched)
    }

    /// Says whether the check of the stack has nothing more to learn from `effect`.
    #[inline(always)]
    pub fn is_routine(&mut self, usage: StackUse, effect: FlatEffect) -> bool {
        usage == StackUse::None || self.stack.is_routine(usage, effect, self.runtime)
    }

    #[inline(always)]
    pub fn note_store(&mut self, address: Addr, width: u8) {
        if self.runtime.is_some() {
            let bytes = Region::new(address, width.into());
            self.kernel.note_store(self.id, bytes);
        }
    }

    /// Applies the effect of a scalar instruction, whose store has been made. `written` is the address
    /// register that it sets, if it sets one.
    #[inline(always)]
    pub fn set_register(&mut self, effect: FlatEffect, written: Physical, end: Addr) {
        match effect.shape.kind() {
            EffectKind::Set | EffectKind::Load => {
                self.core.address_registers[written.index()] = effect.value
            }
            EffectKind::Call => self.core.address_registers[written.index()] = end.0,
            EffectKind::Implicit => {
                self.core.special_registers[usize::from(effect.shape.number())] = effect.value
            }
            EffectKind::Entry | EffectKind::WindowReturn => {
                self.core.apply_inline(self.window, end, effect, &[]);
                self.window = Window::of(effect.second);
            }
            _ => {}
        }
    }

    /// Applies any effect of the instruction that ends at `end`.
    #[inline(always)]
    pub fn apply(&mut self, effect: &FlatEffect, end: Addr, data: &[u8]) {
        let shape = effect.shape;
        if shape.is(EffectKind::Set) | shape.is(EffectKind::Load) {
            let written = self.window.physical(shape.number().into());
            self.core.address_registers[written.index()] = effect.value;
        } else if shape.is(EffectKind::Store) | shape.is(EffectKind::StoreWide) {
            self.store(effect, data);
        } else if shape.is(EffectKind::Implicit) && shape.number() != Special::Wb as u8 {
            self.core.special_registers[usize::from(shape.number())] = effect.value;
        } else if !shape.is(EffectKind::Read) {
            self.core.apply_effect(self.window, end, *effect, data);
        }
    }

    /// Makes a store that has been checked.
    #[inline(always)]
    pub fn store(&mut self, effect: &FlatEffect, data: &[u8]) {
        let (shape, address) = (effect.shape, Addr(effect.second));
        let stored = match self.pages.get(Access::Store, address, 1) {
            Some(page) if shape.is(EffectKind::Store) => {
                self.memory
                    .store_word(page.id, address, shape.width(), effect.value)
            }
            Some(page) => self
                .memory
                .store_bytes(page.id, address, effect.bytes_in(data)),
            None => None,
        };
        if stored.is_none() {
            self.store_anywhere(effect, data);
        }
    }

    /// Makes a store that may change code, or take the run past its limit of memory.
    #[cold]
    pub fn store_anywhere(&mut self, effect: &FlatEffect, data: &[u8]) {
        effect.memory_write(self.id, data, |to, data| {
            self.memory.write(Write { to, data })
        });
        self.stop();
    }
}
