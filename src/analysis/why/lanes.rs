//! Where an operation on wide registers took the wanted bits from.

use crate::address::Addr;
use crate::isa::meaning::{Action, LaneSource, Meaning};
use crate::isa::{AddressRegister, WideRegister};
use crate::model::{CoreState, Place, Register};
use std::ops::Range;

/// Some bits that reached the wanted ones.
pub enum Source {
    Wide(WideRegister, Range<usize>),
    Scalar(AddressRegister, u32),
    /// The bits of the byte at this address.
    Memory(Addr, u8),
}

/// The stretches of neighbouring bits in a word whose bit 0 is bit `first` of its register.
fn stretches(first: usize, mut bits: u32) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = (bits != 0).then(|| bits.trailing_zeros())?;
        let end = start + (bits >> start).trailing_ones();
        bits &= u32::MAX.unbounded_shl(end);
        Some(first + start as usize..first + end as usize)
    })
}

/// The sources of the bits `wanted` of `place`, which is one word that the operation wrote. `core` is as
/// it was before. The result is `None` if no lane is involved.
pub fn sources(
    meaning: &Meaning,
    core: &CoreState,
    place: Place,
    wanted: u32,
) -> Option<Vec<Source>> {
    if !matches!(
        meaning.action,
        Action::Vector(_) | Action::Transfer(_) | Action::Gather(_)
    ) {
        return None;
    }
    let ([base, second], space) = (meaning.scalars(|name| core.a(name)), core.wide.space());
    let word = match place {
        Place::Register(_, Register::Lane(lane)) => Some(lane),
        _ => None,
    };
    let first = word.map_or(0, |word| word.bits().start);
    let bytes = (0..)
        .zip(wanted.to_le_bytes())
        .filter(|&(_, bits)| bits != 0);
    Some(match (meaning.action, place) {
        (Action::Vector(op), _) => {
            // Where both results name one register, the second stands.
            let is_second = op.results == 2 && meaning.wide(1) == word.map(|word| word.register);
            let all = stretches(first, wanted)
                .flat_map(|bits| op.sources(meaning, space, base, is_second.into(), bits));
            let source = |LaneSource { register, bits }| match register {
                Some(register) => Some(Source::Wide(register, bits)),
                None => Some(Source::Scalar(
                    meaning.register(meaning.base_position()?),
                    u32::MAX >> (32 - bits.len()) << bits.start,
                )),
            };
            all.filter_map(source).collect()
        }
        (Action::Transfer(transfer), Place::Bytes(span)) => {
            let (register, offset) = (
                meaning.wide(0)?,
                span.region.base - transfer.movement(base, second).address,
            );
            let of_byte = |(byte, bits): (usize, u8)| {
                stretches(
                    8 * transfer.register_byte(offset as usize + byte),
                    bits.into(),
                )
            };
            bytes
                .flat_map(of_byte)
                .map(|bits| Source::Wide(register, bits))
                .collect()
        }
        (Action::Transfer(transfer), _) if word.is_some() => {
            let moved = transfer.movement(base, second);
            let of_byte = |(byte, bits): (usize, u8)| {
                let offset = transfer
                    .memory_byte(first / 8 + byte)
                    .filter(|&offset| offset < moved.size.into())?;
                let is_sign =
                    byte > 0 && transfer.memory_byte(first / 8 + byte - 1) == Some(offset);
                Some(Source::Memory(
                    moved.address + offset as u32,
                    if is_sign { 0x80 } else { bits },
                ))
            };
            bytes.filter_map(of_byte).collect()
        }
        (Action::Gather(gather), _) => {
            let (addresses, size) = (
                gather.addresses(meaning, space, Addr(base)),
                gather.lanes.bits() / 8,
            );
            let mut found = Vec::new();
            for (byte, bits) in bytes.map(|(byte, bits)| (first / 8 + byte, bits)) {
                if let Some(address) =
                    addresses[byte / size].filter(|_| byte % size < gather.width.into())
                {
                    // In a table lookup, the offset is the data.
                    let offset = meaning.wide(2)?.lane_at(gather.lanes, 8 * byte);
                    found.extend([
                        Source::Memory(address + (byte % size) as u32, bits),
                        Source::Wide(offset.register, offset.bits()),
                    ]);
                }
            }
            found
        }
        _ => return None,
    })
}
