//! Works out the effects of an operation on wide registers, with the whole bus.

use super::bus::Bus;
use crate::address::Addr;
use crate::engine::checks::Touch;
use crate::engine::core::Trap;
use crate::isa::meaning::{Gather, Meaning, Movement, Results, Transfer, Vector, VectorOp};
use crate::isa::mpu::Access;
use crate::isa::{LaneType, WideRegister, word_of};
use crate::model::event::{Effect, FaultCause};
use crate::target::Sharing;

fn set_wide(bus: &mut Bus, register: WideRegister, lanes: LaneType, bytes: &[u8]) {
    let data = bus.underway.effects.keep(&bytes[..register.size()]);
    bus.core.add(Effect::SetWide {
        register,
        lanes,
        data,
    });
}

pub fn compute(bus: &mut Bus, meaning: &Meaning, op: &VectorOp, scalar: u32) {
    let mut results: Results = [[0; _]; _];
    op.evaluate(meaning, bus.state().wide.space(), scalar, &mut results);
    if meaning.wide(0).is_none() {
        bus.core.add(Effect::Set {
            register: meaning.register(0),
            value: word_of(&results[0][..4]),
        });
    }
    for (register, bytes) in meaning.wide_results().zip(&results) {
        set_wide(bus, register, op.result, bytes);
    }
}

/// Loads `bytes`, or checks their store, and adds an effect for each stretch that lies in one bank. The
/// checks see a word or a byte at a time.
fn access(bus: &mut Bus, access: Access, start: Addr, bytes: &mut [u8]) -> Result<(), Trap> {
    let mut stretches: Vec<(Sharing, usize)> = Vec::new();
    let mut done = 0;
    while done < bytes.len() {
        let address = start + done as u32;
        let size = if address.0.is_multiple_of(4) && done + 4 <= bytes.len() {
            4
        } else {
            1
        };
        let own = &mut bytes[done..done + size];
        let sharing = if access == Access::Store {
            bus.begin_store(address, size as u8, word_of(own))?
        } else {
            let (sharing, value) = bus.load(Touch::Load, address, size as u8)?;
            own.copy_from_slice(&value.to_le_bytes()[..size]);
            sharing
        };
        match stretches.last_mut() {
            Some((last, length)) if *last == sharing => *length += size,
            _ => stretches.push((sharing, size)),
        }
        done += size;
    }
    let mut done = 0;
    for (sharing, length) in stretches {
        let (address, width) = (start + done as u32, length as u8);
        let effect = match access {
            Access::Store => Effect::StoreWide {
                width,
                sharing,
                address,
                data: bus.underway.effects.keep(&bytes[done..][..length]),
            },
            _ => Effect::Read {
                width,
                sharing,
                address,
            },
        };
        bus.core.add(effect);
        done += length;
    }
    Ok(())
}

pub fn transfer(
    bus: &mut Bus,
    meaning: &Meaning,
    transfer: &Transfer,
    base: u32,
    second: u32,
) -> Result<(), Trap> {
    let register = meaning.wide(0).ok_or(Trap::NotModelled)?;
    let Movement {
        address,
        size,
        base,
    } = transfer.movement(base, second);
    let kind = if transfer.is_store {
        Access::Store
    } else {
        Access::Load
    };
    if transfer.is_aligned && !address.0.is_multiple_of(size.into()) {
        return Err(Trap::Fault(FaultCause::UnalignedVector(kind), address));
    }
    let [mut moved, mut loaded]: Results = [[0; _]; _];
    transfer.to_memory(&bus.state().wide.space()[register.offset()..], &mut moved);
    access(bus, kind, address, &mut moved[..size.into()])?;
    if !transfer.is_store {
        transfer.to_register(&moved[..size.into()], &mut loaded);
        set_wide(bus, register, transfer.lanes, &loaded);
    }
    if let Some((position, Addr(value))) = meaning.base_position().zip(base) {
        bus.core.add(Effect::Set {
            register: meaning.register(position),
            value,
        });
    }
    Ok(())
}

pub fn gather(bus: &mut Bus, meaning: &Meaning, gather: &Gather, base: u32) -> Result<(), Trap> {
    let (register, mut bytes): (_, Vector) = (meaning.wide(0).ok_or(Trap::NotModelled)?, [0; _]);
    let addresses = gather.addresses(meaning, bus.state().wide.space(), Addr(base));
    for (lane, address) in bytes.chunks_mut(gather.lanes.bits() / 8).zip(addresses) {
        if let Some(address) = address {
            access(bus, Access::Load, address, &mut lane[..gather.width.into()])?;
        }
    }
    set_wide(bus, register, gather.lanes, &bytes);
    Ok(())
}
