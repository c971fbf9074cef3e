//! Turns an operation's action into effects.

use super::{Consequence, Cpu, Trap};
use crate::address::Addr;
use crate::isa::meaning::{self, Action, Meaning, Values, replace_bits, sign_extend};
use crate::isa::mpu::{self, Access, Attributes, Match};
use crate::isa::{AddressRegister, Special};
use crate::model::event::{Effect, FaultCause, SlotId, StopReason};

/// The service number of exit, in a2 at `simcall`.
const SIMCALL_EXIT: u32 = 1;
/// The bit of `ATOMCTL` that holds the outcome of the last exclusive store.
const EXCLUSIVE_BIT: u32 = 8;

impl From<meaning::Trap> for FaultCause {
    fn from(trap: meaning::Trap) -> Self {
        match trap {
            meaning::Trap::Ill => Self::Ill,
            meaning::Trap::IllegalOpcode => Self::IllegalOpcode,
            meaning::Trap::Break => Self::Break,
            meaning::Trap::BreakNarrow => Self::BreakNarrow,
            meaning::Trap::Syscall => Self::Syscall,
        }
    }
}

impl Cpu<'_> {
    /// The common actions; the others are kept out of the interpreter's loop.
    #[inline]
    pub(super) fn execute(&mut self, slot: SlotId, meaning: &Meaning) -> Result<(), Trap> {
        let state = self.state();
        let register = meaning.register(0);
        let values = meaning.values(
            |register| state.a(register),
            |special| state.special(special),
        );
        let Values {
            operands: operands @ [first, second, third, _],
            special,
        } = values;
        let effect = match meaning.action {
            Action::Compute(formula, _) => Effect::Set {
                register,
                value: formula(operands, special),
            },
            Action::Load { width, is_signed } => {
                let address = meaning.target(self.pc).unwrap_or(Addr(second) + third);
                let (sharing, value) = self.load(address, width)?;
                let value = if is_signed {
                    sign_extend(value, 8 * u32::from(width) - 1)
                } else {
                    value
                };
                Effect::Load {
                    register,
                    width,
                    sharing,
                    address,
                    value,
                }
            }
            Action::Store { width } => self.store(Addr(second) + third, width, first)?,
            Action::Branch(test) => {
                self.jump = self
                    .jump
                    .or(meaning.target(self.pc).filter(|_| test(operands, special)));
                return Ok(());
            }
            Action::Jump => {
                self.jump = Some(meaning.target(self.pc).unwrap_or(Addr(first)));
                return Ok(());
            }
            Action::Call { link } => {
                self.jump = Some(meaning.target(self.pc).unwrap_or(Addr(first)));
                Effect::Call { register: link }
            }
            Action::Return => {
                self.jump = Some(Addr(state.a(AddressRegister::RETURN_ADDRESS)));
                Effect::Return
            }
            Action::MoveIf(test) if test(operands, special) => Effect::Set {
                register,
                value: second,
            },
            Action::MoveIf(_) | Action::Nothing => return Ok(()),
            Action::SetImplicit(written, formula) => Effect::Implicit {
                special: written,
                value: formula(operands, special),
            },
            _ => return self.execute_rarer(slot, meaning, values),
        };
        self.effects.push(slot, effect);
        Ok(())
    }

    #[inline(never)]
    fn execute_rarer(
        &mut self,
        slot: SlotId,
        meaning: &Meaning,
        values: Values,
    ) -> Result<(), Trap> {
        let Values {
            operands: operands @ [first, second, third, _],
            special: old,
        } = values;
        let pc = self.pc;
        let register = meaning.register(0);
        let set = |value| Effect::Set { register, value };
        let set_exclusive_bit = |bit: u32| Effect::Implicit {
            special: Special::Atomctl,
            value: replace_bits(old, bit << EXCLUSIVE_BIT, 1 << EXCLUSIVE_BIT),
        };
        let effects: &[Effect] = match meaning.action {
            Action::Divide(_) if third == 0 => return Err(FaultCause::DivideByZero.into()),
            Action::Divide(formula) => &[set(formula(operands, old))],
            Action::Loop(runs) => {
                let end = meaning.target(pc).unwrap_or(pc);
                self.jump = self.jump.or(Some(end).filter(|_| !runs(operands, old)));
                &[Effect::Loop {
                    count: first.wrapping_sub(1),
                    end,
                }]
            }
            Action::Entry => &[self.enter(register, first.wrapping_sub(second))?],
            Action::WindowReturn => &[self.leave()?],
            Action::MoveStackPointer => &[self.move_stack_pointer(register, second)?],

            Action::LoadExclusive => {
                let address = Addr(second);
                let (sharing, value) = self.load(Addr(second), 4)?;
                &[
                    Effect::Load {
                        register,
                        width: 4,
                        sharing,
                        address,
                        value,
                    },
                    Effect::Arm { address },
                ]
            }
            Action::StoreExclusive => {
                let is_armed = self.state().monitor == Some(Addr(second));
                if is_armed {
                    let store = self.store(Addr(second), 4, first)?;
                    self.effects.push(slot, store);
                } else {
                    self.check(Access::Store, Addr(second), 4)?;
                }
                &[
                    set(old >> EXCLUSIVE_BIT & 1),
                    set_exclusive_bit(is_armed.into()),
                    Effect::Disarm,
                ]
            }
            Action::GetExclusive => &[set(old >> EXCLUSIVE_BIT & 1), set_exclusive_bit(first)],
            Action::ClearExclusive => &[Effect::Disarm],

            Action::ReadSpecial => &[set(old)],
            Action::WriteSpecial(formula) => {
                &[self.write_special(meaning, formula(operands, old))?]
            }
            Action::ExchangeSpecial(formula) => &[
                self.write_special(meaning, formula(operands, old))?,
                set(old),
            ],
            Action::WriteMpu => {
                self.consequence = Some(Consequence::NewRights);
                &[Effect::Mpu {
                    attributes: Attributes(first),
                    address: second,
                }]
            }
            Action::ReadMpuAddress | Action::ReadMpuAttributes => {
                let mpu = self.state().mpu();
                let number = Attributes(second).entry();
                let entry: mpu::Entry = mpu.entries.get(number).copied().unwrap_or_default();
                let address = entry.start.0 | u32::from(mpu.is_enabled(number));
                &[set(if matches!(meaning.action, Action::ReadMpuAddress) {
                    address
                } else {
                    entry.attributes.0
                })]
            }
            Action::ProbeMpu => &[set(self.probe_mpu(Addr(second))?)],
            Action::Cache => &[Effect::Cache {
                address: Addr(first) + second,
            }],

            Action::Wait => self.stop_afterwards(StopReason::Waiti),
            Action::Halt => self.stop_afterwards(StopReason::Halt),
            Action::Simcall if self.state().a(2) == SIMCALL_EXIT => {
                self.stop_afterwards(StopReason::Exit(self.state().a(3)))
            }
            Action::Trap(trap) => return Err(FaultCause::from(trap).into()),
            _ => return Err(self.not_modelled()),
        };
        effects
            .iter()
            .for_each(|&effect| self.effects.push(slot, effect));
        Ok(())
    }

    fn stop_afterwards(&mut self, reason: StopReason) -> &'static [Effect] {
        self.consequence = Some(Consequence::Stop(reason));
        &[]
    }

    fn write_special(&mut self, meaning: &Meaning, new: u32) -> Result<Effect, Trap> {
        let special = meaning.special.ok_or(FaultCause::IllegalOpcode)?;
        self.consequence = Some(Consequence::NewRights);
        Ok(Effect::Special {
            special,
            value: replace_bits(self.state().special(special), new, special.writable_bits()),
        })
    }

    fn probe_mpu(&self, address: Addr) -> Result<u32, Trap> {
        let mpu = self.state().mpu();
        match mpu.lookup(address) {
            Match::Entry(entry) => {
                Ok(1 << 31 | mpu.entries[entry.index()].attributes.0 | entry.index() as u32)
            }
            Match::Background => Ok(1 << 30 | Attributes::BACKGROUND.0),
            Match::Double(one, other) => {
                Err(Trap::Fault(FaultCause::MpuDoubleMatch(one, other), address))
            }
        }
    }
}
