//! Works out the effects of an operation that needs the bus: one of the rarer actions, or an access
//! that may fault or that some check must see.

use super::bus::Bus;
use super::dispatch;
use super::port::Port;
use super::resolved::Resolved;
use super::{exceptions, interrupts, vectors, windows};
use crate::address::Addr;
use crate::engine::checks::Touch;
use crate::engine::core::{FollowUp, Trap};
use crate::engine::cpu::Code;
use crate::isa::meaning::{self, Action, Meaning};
use crate::isa::mpu::{self, Access, Attributes, Match, Ring};
use crate::isa::{External, Field, Special, loaded, replace_bits};
use crate::model::event::{Effect, FaultCause, Finding, StopReason};

/// The bit of `ATOMCTL` that holds the outcome of the last exclusive store.
const EXCLUSIVE_BIT: u32 = 8;

impl From<meaning::TrapKind> for FaultCause {
    fn from(trap: meaning::TrapKind) -> Self {
        match trap {
            meaning::TrapKind::Ill => Self::Ill,
            meaning::TrapKind::IllegalOpcode => Self::IllegalOpcode,
            meaning::TrapKind::Break => Self::Break,
            meaning::TrapKind::BreakNarrow => Self::BreakNarrow,
            meaning::TrapKind::Syscall => Self::Syscall,
        }
    }
}

/// Adds to the effects of the instruction, which is `code`.
pub fn execute(
    bus: &mut Bus,
    meaning: &Meaning,
    operation: &Resolved,
    code: &Code,
) -> Result<(), Trap> {
    if meaning.is_privileged && matches!(code, Code::Scalar(_)) && bus.state().ring() == Ring::User
    {
        return Err(FaultCause::Privileged.into());
    }
    bus.underway.is_vector = matches!(meaning.action, Action::Transfer(_) | Action::Gather(_));
    let (state, pc) = (bus.state(), bus.underway.pc);
    let operands @ [first, second, third, _] = operation.operands::<0>(state, false);
    // `CCOUNT` is brought up to the clock whenever an instruction names it.
    let lag = if meaning.special == Some(Special::Ccount) {
        bus.lag()
    } else {
        0
    };
    let old = state.special(operation.special).wrapping_add(lag as u32);
    bus.catch_up(lag);
    let register = meaning.register(0);
    let set = |value| Effect::Set { register, value };
    let set_exclusive_bit = |bit: u32| Effect::Implicit {
        special: Special::Atomctl,
        value: replace_bits(old, bit << EXCLUSIVE_BIT, 1 << EXCLUSIVE_BIT),
    };
    let effects: &[Effect] = match meaning.action {
        Action::LoadExclusive | Action::StoreExclusive | Action::GetExclusive
            if bus.runtime.is_some() =>
        {
            return Err(Finding::ExclusiveAccess { site: bus.site() }.into());
        }
        Action::Load { width, is_signed } => {
            let touch = if operation.has_target {
                Touch::LoadLiteral
            } else {
                Touch::Load
            };
            let address = Addr(second);
            let (sharing, value) = bus.load(touch, address, width)?;
            let value = loaded(value, width, is_signed);
            &[Effect::Load {
                register,
                width,
                sharing,
                address,
                value,
            }]
        }
        Action::Store { width } => return bus.store(Addr(second), width, first),
        Action::Vector(ref op) => {
            vectors::compute(bus, meaning, op, second);
            &[]
        }
        Action::Transfer(ref transfer) => {
            return vectors::transfer(bus, meaning, transfer, second, third);
        }
        Action::Gather(ref gather) => return vectors::gather(bus, meaning, gather, second),
        Action::Divide(_) => return Err(FaultCause::DivideByZero.into()),
        Action::Loop(runs) => {
            let end = meaning.target(pc).unwrap_or(pc);
            // It counts as a jump either way, so that it is never the end of another loop.
            bus.underway.effects.jump = Some(if runs(operands, old) {
                pc + code.length()
            } else {
                end
            });
            &[Effect::Loop {
                count: first.wrapping_sub(1),
                end,
            }]
        }
        Action::Entry => return windows::enter(bus, register, first.wrapping_sub(second)),
        Action::WindowReturn => return windows::leave(bus),
        Action::Return => {
            bus.core.add(Effect::Return);
            exceptions::jump_through_register(bus, Addr(first));
            &[]
        }
        Action::Jump => {
            exceptions::jump_through_register(bus, Addr(first));
            &[]
        }
        Action::MoveStackPointer => &[windows::move_stack_pointer(bus, register, second)?],
        Action::SpillWindows => return windows::spill_all_but(bus, old),
        Action::TossWindows => &[Effect::Implicit {
            special: Special::Wb,
            value: windows::with_oldest_moved(
                bus.state(),
                bus.state().callers() as i8 - (old % 8) as i8,
            ),
        }],
        Action::RotateWindow => &[Effect::Implicit {
            special: Special::Wb,
            value: windows::rotated_base(bus.state(), first as i8),
        }],
        Action::Dispatch(op) => return dispatch::dispatch(bus, op, operation),
        Action::ReadExternal => &[set(interrupts::read_external(bus, External(second)))],
        Action::WriteExternal => return interrupts::write_external(bus, External(second), first),
        Action::Fence => {
            bus.checks.kernel.fence(bus.core.id);
            bus.clock().fence();
            &[]
        }
        Action::LoadExclusive => {
            bus.load_word(register, Addr(second))?;
            &[Effect::Arm {
                address: Addr(second),
            }]
        }
        Action::StoreExclusive => {
            let is_armed = bus.state().monitor == Some(Addr(second));
            if is_armed {
                bus.store(Addr(second), 4, first)?;
            } else {
                bus.allow(Access::Store, Addr(second), 4)?;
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
                bus.polling().give_up();
            }
            let caught_up = Effect::Implicit {
                special: Special::Ccount,
                value: old.wrapping_add(1),
            };
            &[set(old), caught_up][..1 + usize::from(lag > 0)]
        }
        Action::WriteSpecial(formula) => {
            return write_special(bus, meaning, formula(operands, old));
        }
        Action::ExchangeSpecial(formula) => {
            write_special(bus, meaning, formula(operands, old))?;
            &[set(old)]
        }
        Action::WriteMpu => {
            bus.afterwards(FollowUp::NewRights);
            &[Effect::Mpu {
                attributes: Attributes(first),
                address: second,
            }]
        }
        Action::ReadMpuAddress | Action::ReadMpuAttributes => {
            let mpu = bus.state().mpu();
            let number = Attributes(second).entry();
            let entry: mpu::MpuEntry = mpu.entries.get(number).copied().unwrap_or_default();
            let address = entry.start.0 | u32::from(mpu.is_enabled(number));
            &[set(if matches!(meaning.action, Action::ReadMpuAddress) {
                address
            } else {
                entry.attributes.0
            })]
        }
        Action::ProbeMpu => &[set(probe_mpu(bus, Addr(second))?)],
        Action::Cache => &[Effect::Cache {
            address: Addr(first) + second,
        }],

        Action::Wait => {
            wait_for_interrupt(bus, first);
            &[]
        }
        Action::Halt => {
            bus.afterwards(FollowUp::Halt);
            &[]
        }
        Action::Simcall => return super::simcall::serve(bus),
        Action::Trap(trap) => return Err(FaultCause::from(trap).into()),
        _ => return Err(Trap::NotModelled),
    };
    effects.iter().for_each(|&effect| bus.core.add(effect));
    Ok(())
}

/// Only `waiti 0` is known to end: the other level that occurs is in `_exit`.
fn wait_for_interrupt(bus: &mut Bus, level: u32) {
    if level != 0 {
        return bus.afterwards(FollowUp::Stop(StopReason::Waiti));
    }
    let ps = bus.special(Special::Ps);
    if Field::PS_INTERRUPTS_OFF.of(ps) == 1 {
        bus.core
            .set_special(Special::Ps, Field::PS_INTERRUPTS_OFF.with(ps, 0));
    }
    bus.polling().give_up();
    bus.afterwards(FollowUp::Wait(StopReason::Waiti, Vec::new()));
}

fn write_special(bus: &mut Bus, meaning: &Meaning, new: u32) -> Result<(), Trap> {
    let special = meaning.special.ok_or(FaultCause::IllegalOpcode)?;
    let value = replace_bits(bus.special(special), new, special.writable_bits());
    bus.core.add(Effect::Special { special, value });
    match special {
        Special::Mpuenb | Special::Vecbase => bus.afterwards(FollowUp::NewRights),
        Special::Ccount => bus.polling().give_up(),
        _ => interrupts::clear_timer(bus, special),
    }
    Ok(())
}

fn probe_mpu(bus: &Bus, address: Addr) -> Result<u32, Trap> {
    let mpu = bus.state().mpu();
    match mpu.lookup(address, bus.overlap()) {
        Match::Entry(entry) => {
            Ok(1 << 31 | mpu.entries[entry.index()].attributes.0 | entry.index() as u32)
        }
        Match::Background => Ok(1 << 30 | Attributes::BACKGROUND.0),
        Match::Double(one, other) => {
            Err(Trap::Fault(FaultCause::MpuDoubleMatch(one, other), address))
        }
    }
}
