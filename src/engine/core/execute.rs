//! Turns an operation's action into effects, for the actions that `common.rs` leaves.

use super::common::values_for;
use super::vector::Operands;
use super::{Consequence, Cpu, Trap};
use crate::address::Addr;
use crate::isa::External;
use crate::isa::meaning::{self, Action, Meaning, Values, replace_bits};
use crate::isa::mpu::{self, Access, Attributes, Match};
use crate::isa::{AddressRegister, Field, Special};
use crate::model::event::{Effect, FaultCause, Finding, SlotId, StopReason};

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
    /// Adds to the effects of the instruction.
    pub(super) fn execute_rarer(
        &mut self,
        slot: SlotId,
        meaning: &Meaning,
        length: u32,
    ) -> Result<(), Trap> {
        let values = values_for(self.state(), self.state().window(), meaning);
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
            Action::LoadExclusive | Action::StoreExclusive | Action::GetExclusive
                if self.runtime.is_some() =>
            {
                return Err(Finding::ExclusiveAccess { site: self.site() }.into());
            }
            Action::Lanes(..) | Action::LoadVector { .. } | Action::StoreVector { .. } => {
                return self.execute_lanes(slot, meaning, values);
            }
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
            Action::Entry => return self.enter(register, first.wrapping_sub(second)),
            Action::WindowReturn => return self.leave(),
            Action::Return => {
                self.add(Effect::Return);
                self.jump_through_register(Addr(self.state().a(AddressRegister::RETURN_ADDRESS)));
                &[]
            }
            Action::Jump => {
                self.jump_through_register(Addr(first));
                &[]
            }
            Action::MoveStackPointer => &[self.move_stack_pointer(register, second)?],
            Action::SpillWindows => return self.spill_all_but(old),
            Action::TossWindows => &[Effect::Implicit {
                special: Special::Wb,
                value: self.with_oldest_moved(self.callers() as i8 - (old % 8) as i8),
            }],
            Action::RotateWindow => &[Effect::Implicit {
                special: Special::Wb,
                value: self.rotated_base(first as i8),
            }],
            Action::Dispatch(op) => {
                return self.dispatch(
                    op,
                    Operands {
                        register,
                        value: self.state().a(register),
                        base: Addr(second),
                        immediate: third,
                    },
                );
            }
            Action::ReadExternal => &[set(self.read_external(External(second)))],
            Action::WriteExternal => {
                self.write_external(External(second), first);
                &[]
            }
            Action::LoadExclusive => {
                self.load_word(register, Addr(second))?;
                &[Effect::Arm {
                    address: Addr(second),
                }]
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

            Action::ReadSpecial => {
                if meaning.special == Some(Special::Ccount) {
                    self.abandon_watch();
                }
                &[set(old)]
            }
            Action::WriteSpecial(formula) => {
                return self.write_special(meaning, formula(operands, old));
            }
            Action::ExchangeSpecial(formula) => {
                self.write_special(meaning, formula(operands, old))?;
                &[set(old)]
            }
            Action::WriteMpu => {
                self.afterwards(Consequence::NewRights);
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

            Action::Wait => {
                self.wait_for_interrupt(first);
                &[]
            }
            Action::Halt => {
                self.afterwards(Consequence::Halt);
                &[]
            }
            Action::Simcall => return self.simcall(),
            Action::Trap(trap) => return Err(FaultCause::from(trap).into()),
            _ => return Err(Trap::NotModelled),
        };
        self.effects
            .extend(effects.iter().map(|effect| effect.flat(slot)));
        Ok(())
    }

    /// Only `waiti 0` is known to end: the other level that occurs is in `_exit`.
    fn wait_for_interrupt(&mut self, level: u32) {
        if level != 0 {
            return self.afterwards(Consequence::Stop(StopReason::Waiti));
        }
        let ps = self.special(Special::Ps);
        if Field::PS_INTERRUPTS_OFF.of(ps) == 1 {
            self.set_special(Special::Ps, Field::PS_INTERRUPTS_OFF.with(ps, 0));
        }
        self.abandon_watch();
        self.afterwards(Consequence::Wait(StopReason::Waiti, Vec::new()));
    }

    fn write_special(&mut self, meaning: &Meaning, new: u32) -> Result<(), Trap> {
        let special = meaning.special.ok_or(FaultCause::IllegalOpcode)?;
        let value = replace_bits(self.special(special), new, special.writable_bits());
        self.add(Effect::Special { special, value });
        match special {
            Special::Mpuenb | Special::Vecbase => self.afterwards(Consequence::NewRights),
            Special::Ccount => self.abandon_watch(),
            _ => self.clear_timer(special),
        }
        Ok(())
    }

    fn probe_mpu(&self, address: Addr) -> Result<u32, Trap> {
        let mpu = self.state().mpu();
        match mpu.lookup(address, self.overlap()) {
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
