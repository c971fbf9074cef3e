//! Vector operations, a word at a time.

use super::{Cpu, Trap};
use crate::address::Addr;
use crate::isa::VectorRegister;
use crate::isa::meaning::{Action, Meaning, Values};
use crate::isa::mpu::Access;
use crate::model::Lanes;
use crate::model::event::{Effect, FaultCause, SlotId};

const SIZE: u32 = 4 * VectorRegister::WORDS as u32;

impl Cpu<'_> {
    pub(super) fn execute_lanes(
        &mut self,
        slot: SlotId,
        meaning: &Meaning,
        values: Values,
    ) -> Result<(), Trap> {
        let register = meaning.vector(0).ok_or(Trap::NotModelled)?;
        let start = Addr(values.operands[1]);
        for word in 0..VectorRegister::WORDS {
            let operands = meaning
                .with_lanes(values, |register| {
                    self.state().get(Lanes::word(register, word))
                })
                .operands;
            let address = start + 4 * u32::from(word);
            let aligned = |access| {
                if start.0.is_multiple_of(SIZE) {
                    Ok(address)
                } else {
                    Err(Trap::Fault(FaultCause::UnalignedVector(access), start))
                }
            };
            let effect = match meaning.action {
                Action::Lanes(formula, _) => Effect::Lane {
                    register,
                    word,
                    value: formula(operands, 0),
                },
                Action::StoreVector { .. } => {
                    self.store(aligned(Access::Store)?, 4, operands[0])?
                }
                _ => {
                    let (sharing, value) = self.load(aligned(Access::Load)?, 4, false)?;
                    Effect::LoadLane {
                        register,
                        sharing,
                        address,
                        value,
                    }
                }
            };
            self.effects
                .try_push(effect.flat(slot))
                .map_err(|_| Trap::NotModelled)?;
        }
        if let Action::LoadVector { advances: true } | Action::StoreVector { advances: true } =
            meaning.action
        {
            self.effects.push(
                Effect::Set {
                    register: meaning.register(1),
                    value: (start + SIZE).0,
                }
                .flat(slot),
            );
        }
        Ok(())
    }
}
