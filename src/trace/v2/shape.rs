//! An effect as four bytes that seldom change, and two words that often do.

use crate::address::Addr;
use crate::isa::Special;
use crate::isa::mpu::Attributes;
use crate::model::event::{Effect, SlotId};
use crate::target::Sharing;

/// Its tag, the number of a register, a width, and its slot with [`PRIVATE`].
pub type Shape = [u8; 4];

const PRIVATE: u8 = 0x80;

#[inline]
pub fn flatten(effect: Effect, SlotId(slot): SlotId) -> (Shape, [u32; 2]) {
    let in_memory = |sharing| {
        slot | if sharing == Sharing::Private {
            PRIVATE
        } else {
            0
        }
    };
    match effect {
        Effect::Set { register, value } => ([1, register.number(), 0, slot], [value, 0]),
        Effect::Load {
            register,
            width,
            sharing,
            address,
            value,
        } => (
            [2, register.number(), width, in_memory(sharing)],
            [value, address.0],
        ),
        Effect::Store {
            width,
            sharing,
            address,
            value,
        } => ([3, 0, width, in_memory(sharing)], [value, address.0]),
        Effect::Special { special, value } => ([4, special as u8, 0, slot], [value, 0]),
        Effect::Implicit { special, value } => ([5, special as u8, 0, slot], [value, 0]),
        Effect::Loop { count, end } => ([6, 0, 0, slot], [count, end.0]),
        Effect::Call { register } => ([7, register.number(), 0, slot], [0, 0]),
        Effect::Return => ([8, 0, 0, slot], [0, 0]),
        Effect::WindowReturn { window_base } => ([9, 0, 0, slot], [0, window_base]),
        Effect::Entry {
            register,
            value,
            window_base,
        } => ([10, register.number(), 0, slot], [value, window_base]),
        Effect::Mpu {
            attributes,
            address,
        } => ([11, 0, 0, slot], [attributes.0, address]),
        Effect::Cache { address } => ([12, 0, 0, slot], [0, address.0]),
        Effect::Arm { address } => ([13, 0, 0, slot], [0, address.0]),
        Effect::Disarm => ([14, 0, 0, slot], [0, 0]),
    }
}

/// The inverse of [`flatten`].
#[inline]
pub fn unflatten(
    [tag, number, width, slot]: Shape,
    [value, second]: [u32; 2],
) -> Option<(Effect, SlotId)> {
    let register = number.into();
    let address = Addr(second);
    let sharing = if slot & PRIVATE == 0 {
        Sharing::Shared
    } else {
        Sharing::Private
    };
    let width = matches!(width, 1 | 2 | 4).then_some(width);
    let effect = match tag {
        1 => Effect::Set { register, value },
        2 => Effect::Load {
            register,
            width: width?,
            sharing,
            address,
            value,
        },
        3 => Effect::Store {
            width: width?,
            sharing,
            address,
            value,
        },
        4 => Effect::Special {
            special: Special::from_repr(number)?,
            value,
        },
        5 => Effect::Implicit {
            special: Special::from_repr(number)?,
            value,
        },
        6 => Effect::Loop {
            count: value,
            end: address,
        },
        7 => Effect::Call { register },
        8 => Effect::Return,
        9 => Effect::WindowReturn {
            window_base: second,
        },
        10 => Effect::Entry {
            register,
            value,
            window_base: second,
        },
        11 => Effect::Mpu {
            attributes: Attributes(value),
            address: second,
        },
        12 => Effect::Cache { address },
        13 => Effect::Arm { address },
        14 => Effect::Disarm,
        _ => return None,
    };
    Some((effect, SlotId(slot & !PRIVATE)))
}
