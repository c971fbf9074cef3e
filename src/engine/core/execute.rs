//! Turns an operation's action into effects.

use super::{Consequence, Cpu, Trap};
use crate::address::Addr;
use crate::isa::meaning::{self, Action, Meaning, Values, replace_bits, sign_extend};
use crate::isa::mpu::{self, Access, Attributes, Match};
use crate::isa::{AddressRegister, Field, Special};
use crate::model::event::{Effect, FaultCause, FlatEffect, SlotId, StopReason};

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
    /// The effect of a common action; `None` for the others, which are kept out of the
    /// interpreter's loop.
    #[inline(always)]
    pub(super) fn execute_common(
        &mut self,
        slot: SlotId,
        meaning: &Meaning,
    ) -> Result<Option<FlatEffect>, Trap> {
        let state = self.state();
        let register = meaning.register(0);
        let values = self.values_for(meaning);
        let Values {
            operands: operands @ [first, second, third, _],
            special,
        } = values;
        let set = |value| Effect::Set { register, value }.flat(slot);
        Ok(Some(match meaning.action {
            Action::Compute(formula, _) => set(formula(operands, special)),
            Action::Load { width, is_signed } => {
                let address = meaning.target(self.pc).unwrap_or(Addr(second) + third);
                let (sharing, mut value) = self.load(address, width)?;
                if is_signed {
                    value = sign_extend(value, 8 * u32::from(width) - 1);
                }
                Effect::Load {
                    register,
                    width,
                    sharing,
                    address,
                    value,
                }
                .flat(slot)
            }
            Action::Store { width } => self.store(Addr(second) + third, width, first)?.flat(slot),
            Action::Branch(test) => {
                if test(operands, special) {
                    self.jump = meaning.target(self.pc);
                }
                FlatEffect::default()
            }
            Action::Jump => {
                self.jump = Some(meaning.target(self.pc).unwrap_or(Addr(first)));
                FlatEffect::default()
            }
            Action::Call { link } => {
                self.jump = Some(meaning.target(self.pc).unwrap_or(Addr(first)));
                Effect::Call { register: link }.flat(slot)
            }
            Action::Return => {
                self.jump = Some(Addr(state.a(AddressRegister::RETURN_ADDRESS)));
                Effect::Return.flat(slot)
            }
            Action::MoveIf(test) if test(operands, special) => set(second),
            Action::MoveIf(_) | Action::Nothing => FlatEffect::default(),
            Action::SetImplicit(written, formula) => Effect::Implicit {
                special: written,
                value: formula(operands, special),
            }
            .flat(slot),
            _ => return Ok(None),
        }))
    }

    /// Adds to the effects of the instruction.
    pub(super) fn execute_rarer(
        &mut self,
        slot: SlotId,
        meaning: &Meaning,
        length: u32,
    ) -> Result<(), Trap> {
        let values = self.values_for(meaning);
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
                // It counts as a jump either way, so that it is never the end of another loop.
                self.jump = Some(if runs(operands, old) {
                    pc + length
                } else {
                    end
                });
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
                    self.effects.push(store.flat(slot));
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
            _ => return Err(Trap::NotModelled),
        };
        self.effects
            .extend(effects.iter().map(|effect| effect.flat(slot)));
        Ok(())
    }

    #[inline(always)]
    fn values_for(&self, meaning: &Meaning) -> Values {
        let state = self.state();
        meaning.values(
            |register| state.a(register),
            |special| state.special(special),
        )
    }

    fn stop_afterwards(&mut self, reason: StopReason) -> &'static [Effect] {
        self.consequence = Some(Consequence::Stop(reason));
        &[]
    }

    fn write_special(&mut self, meaning: &Meaning, new: u32) -> Result<Effect, Trap> {
        let special = meaning.special.ok_or(FaultCause::IllegalOpcode)?;
        let old = self.state().special(special);
        let value = replace_bits(old, new, special.writable_bits());
        let changes_ring = special == Special::Ps && Field::PS_RING.of(old ^ value) != 0;
        if changes_ring || special == Special::Mpuenb {
            self.consequence = Some(Consequence::NewRights);
        }
        Ok(Effect::Special { special, value })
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
