//! The four bytes that stand for an effect's shape.

use crate::address::Addr;
use crate::isa::mpu::Attributes;
use crate::isa::{External, Special};
use crate::model::event::{Effect, EffectKind, Shape, SlotId};
use crate::target::Sharing;

/// In the byte that gives the slot.
const PRIVATE: u8 = 0x80;

/// Its tag, the number of a register, a width, and its slot.
pub fn bytes_of(shape: Shape) -> [u8; 4] {
    let tag = match shape.kind() {
        EffectKind::Nothing => 0,
        EffectKind::Set => 1,
        EffectKind::Load => 2,
        EffectKind::Store => 3,
        EffectKind::Special => 4,
        EffectKind::Implicit => 5,
        EffectKind::Loop => 6,
        EffectKind::Call => 7,
        EffectKind::Return => 8,
        EffectKind::WindowReturn => 9,
        EffectKind::Entry => 10,
        EffectKind::Mpu => 11,
        EffectKind::Cache => 12,
        EffectKind::Arm => 13,
        EffectKind::Disarm => 14,
        EffectKind::External => 15,
        EffectKind::Reach => 16,
        EffectKind::EnterHandler => 17,
        EffectKind::LeaveHandler => 18,
        EffectKind::Resume => 19,
        EffectKind::Lane => 20,
        EffectKind::LoadLane => 21,
    };
    let private = if shape.sharing() == Sharing::Private {
        PRIVATE
    } else {
        0
    };
    [tag, shape.number(), shape.width(), shape.slot().0 | private]
}

/// The inverse of [`bytes_of`]; `None` for bytes that it cannot have made.
pub fn shape_of([tag, number, width, slot]: [u8; 4]) -> Option<Shape> {
    let sharing = if slot & PRIVATE == 0 {
        Sharing::Shared
    } else {
        Sharing::Private
    };
    let word = width;
    let width = matches!(width, 1 | 2 | 4).then_some(width);
    let register = number.into();
    let special = Special::from_repr(number);
    // The operands come from the columns.
    let value = 0;
    let address = Addr(0);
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
            special: special?,
            value,
        },
        5 => Effect::Implicit {
            special: special?,
            value,
        },
        6 => Effect::Loop {
            count: value,
            end: address,
        },
        7 => Effect::Call { register },
        8 => Effect::Return,
        9 => Effect::WindowReturn { window_base: value },
        10 => Effect::Entry {
            register,
            value,
            window_base: value,
        },
        11 => Effect::Mpu {
            attributes: Attributes(value),
            address: value,
        },
        12 => Effect::Cache { address },
        13 => Effect::Arm { address },
        14 => Effect::Disarm,
        15 => Effect::External {
            register: External(value),
            value,
        },
        16 => Effect::Reach {
            register: External(value),
            is_modelled: false,
        },
        17 => Effect::EnterHandler,
        18 => Effect::LeaveHandler,
        19 => Effect::Resume,
        20 if word < 16 => Effect::Lane {
            register: number.into(),
            word,
            value,
        },
        21 => Effect::LoadLane {
            register: number.into(),
            sharing,
            address,
            value,
        },
        _ => return None,
    };
    Some(effect.flat(SlotId(slot & !PRIVATE)).shape)
}
