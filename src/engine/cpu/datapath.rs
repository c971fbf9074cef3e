//! The parts of the machine that an ordinary operation touches: registers, and pages without flags.

use super::blocks::{Blocks, Resolved};
use super::pages::{AllowedPage, LINE, PageCache};
use crate::address::{Addr, CoreId, Region};
use crate::engine::checks::{Checks, StackUse};
use crate::engine::core::Pending;
use crate::isa::meaning::{Action, Vector, VectorOperands};
use crate::isa::mpu::Access;
use crate::model::event::{Effect, EffectKind, FlatEffect};
use crate::model::{CoreState, Data, Memory, Summary, Window, Write};
use crate::target::Runtime;

/// What the interpreter keeps beside the core's state while it runs blocks.
#[derive(Default)]
pub struct Hot<'a> {
    /// a0 to a15, and then zeros. The core's own copies are stale until they are settled.
    pub registers: [u32; 32],
    pub id: CoreId,
    pub runtime: Option<&'a Runtime>,
    pub window: Window,
    /// It is all ones while some check must see every access.
    pub watched: u32,
    /// How many instructions have run, how many of those the core's state counts, and how many may run.
    pub done: u32,
    pub settled: u32,
    pub budget: u32,
    /// The effect and the jump of an instruction that the sink has still to be told about.
    pub untold: (FlatEffect, Option<Addr>),
}

impl Hot<'_> {
    #[inline(always)]
    pub fn operands(
        &self,
        Resolved {
            registers,
            constants,
            ..
        }: &Resolved,
    ) -> [u32; 4] {
        let sum =
            |at: usize| constants[at].wrapping_add(self.registers[usize::from(registers[at]) % 32]);
        [sum(0), sum(1), sum(2), constants[3]]
    }
}

pub struct Datapath<'a> {
    pub core: &'a mut CoreState,
    pub memory: &'a mut Memory,
    pub checks: &'a mut Checks,
    pub summary: &'a mut Summary,
    pub pages: &'a PageCache,
    pub blocks: &'a Blocks,
    /// The effects of a bundle's slots. It is taken out while they are being added.
    pub pending: Option<&'a mut Pending>,
}

impl Datapath<'_> {
    /// The page of an access, if no check needs to see that.
    #[inline(always)]
    pub fn plain_page(
        &self,
        hot: &Hot,
        access: Access,
        address: Addr,
        size: u8,
    ) -> Option<AllowedPage> {
        let page = self.pages.get(access, address, size.into())?;
        let line = address.0 / LINE % u32::BITS;
        ((page.watched | hot.watched) >> line & 1 == 0).then_some(*page)
    }

    /// Says whether the check of the stack has nothing more to learn from `effect`.
    #[inline(always)]
    pub fn is_routine(&mut self, hot: &Hot, usage: StackUse, effect: FlatEffect) -> bool {
        usage == StackUse::None
            || self.checks.stacks[hot.id.index()].is_routine(usage, effect, hot.runtime)
    }

    #[inline(always)]
    fn load<const N: usize>(&self, page: AllowedPage, address: Addr) -> Option<[u8; N]> {
        self.memory.load(page.id, address, page.must_be_written)
    }

    #[inline(always)]
    pub fn load_word(&self, page: AllowedPage, address: Addr, width: u8) -> Option<u32> {
        Some(match width {
            4 => u32::from_le_bytes(self.load(page, address)?),
            2 => u16::from_le_bytes(self.load(page, address)?).into(),
            _ => u8::from_le_bytes(self.load(page, address)?).into(),
        })
    }

    #[inline(always)]
    pub fn note_store(&mut self, hot: &Hot, address: Addr, width: u8) {
        if hot.runtime.is_some() {
            let bytes = Region::new(address, width.into());
            self.checks.kernel.note_store(hot.id, bytes);
        }
    }

    /// Adds the effects of an operation on wide registers, unless it needs the bus.
    pub fn operate_on_vectors(
        &mut self,
        hot: &Hot,
        operation: &Resolved,
        pending: &mut Pending,
    ) -> Option<()> {
        let meaning = self.blocks.wide_meaning(operation)?;
        let (register, slot, numbers) = (meaning.wide(0)?, operation.slot, hot.operands(operation));
        let (address, width) = (Addr(numbers[1]), size_of::<Vector>() as u8);
        let effect = match meaning.action {
            Action::Vector(formula, _) => {
                let wide = |at| meaning.wide(at).map_or(&[][..], |own| self.core.wide(own));
                let registers = std::array::from_fn(wide);
                let data = pending.keep(&formula(&VectorOperands { registers, numbers }));
                Effect::SetWide { register, data }
            }
            Action::LoadVector { .. } => {
                let page = self.plain_page(hot, Access::Load, address, width)?;
                let (bytes, sharing): (Vector, _) = (self.load(page, address)?, page.sharing);
                pending.push(
                    Effect::Read {
                        width,
                        sharing,
                        address,
                    }
                    .flat(slot),
                );
                let data = pending.keep(&bytes);
                Effect::SetWide { register, data }
            }
            _ => {
                let sharing = self.plain_page(hot, Access::Store, address, width)?.sharing;
                self.note_store(hot, address, width);
                let data = pending.keep(self.core.wide(register));
                Effect::StoreWide {
                    width,
                    sharing,
                    address,
                    data,
                }
            }
        };
        pending.push(effect.flat(slot));
        if let Action::LoadVector { advances: true } | Action::StoreVector { advances: true } =
            meaning.action
        {
            let (register, value) = (meaning.register(1), (address + width.into()).0);
            pending.push(Effect::Set { register, value }.flat(slot));
        }
        Some(())
    }

    /// Applies an effect on a0 to a15, `SAR` or `BR`, and says whether it was one.
    #[inline(always)]
    pub fn apply(&mut self, hot: &mut Hot, effect: FlatEffect, end: Addr) -> bool {
        let (shape, number) = (effect.shape, usize::from(effect.shape.number()));
        if shape.is(EffectKind::Set) | shape.is(EffectKind::Load) {
            hot.registers[number % 16] = effect.value;
        } else if shape.is(EffectKind::Call) {
            hot.registers[number % 16] = end.0;
        } else if shape.is(EffectKind::Implicit) {
            self.core.special_registers[number] = effect.value;
        } else {
            return false;
        }
        true
    }

    /// Applies a store, or a write of a wide register. It gives false if that may have changed code, or
    /// taken the run past its limit of memory.
    #[inline(always)]
    pub fn apply_to_memory(&mut self, hot: &Hot, effect: FlatEffect, data: &[u8]) -> bool {
        let (shape, address) = (effect.shape, Addr(effect.second));
        if shape.is(EffectKind::SetWide)
            && let Some(Effect::SetWide { register, .. }) = effect.effect()
        {
            self.core
                .wide_mut(register)
                .copy_from_slice(effect.bytes_in(data));
        } else if shape.is(EffectKind::Store) | shape.is(EffectKind::StoreWide) {
            let (page, vector) = (
                self.pages.get(Access::Store, address, 1),
                effect.bytes_in(data),
            );
            let stored = page.and_then(|page| match Vector::try_from(vector) {
                Ok(vector) => self.memory.store(page.id, address, vector),
                _ if vector.is_empty() => {
                    self.memory
                        .store_word(page.id, address, shape.width(), effect.value)
                }
                _ => None,
            });
            if stored.is_none() {
                let write = |to, data: Data| self.memory.write(Write { to, data });
                effect.memory_write(hot.id, data, write);
                return false;
            }
        }
        true
    }
}
