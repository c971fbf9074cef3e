//! The vector operations that were measured on a device. Each family is written once, for every
//! type of lane.

use super::Action;
use super::action::{Taint, Vector, VectorFormula, VectorOperands};

/// An unsigned integer that fills one lane.
trait Lane: Copy + Ord {
    const BITS: u32;
    const BYTES: usize = Self::BITS as usize / 8;

    fn read(bytes: &[u8]) -> Self;
    fn write(self, bytes: &mut [u8]);
    fn wrap(value: u32) -> Self;
    fn unsigned(self) -> u32;
    fn signed(self) -> i32;
}

macro_rules! lane {
    ($unsigned:ty, $signed:ty) => {
        impl Lane for $unsigned {
            const BITS: u32 = Self::BITS;

            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().unwrap_or_default())
            }
            fn write(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }
            fn wrap(value: u32) -> Self {
                value as Self
            }
            fn unsigned(self) -> u32 {
                self.into()
            }
            fn signed(self) -> i32 {
                (self as $signed).into()
            }
        }
    };
}

lane!(u8, i8);
lane!(u16, i16);
lane!(u32, i32);

/// Applies `formula` to each pair of lanes of the second and third operands. An operand that is a
/// number has no lanes, and gives zeros.
#[inline(always)]
fn by_lanes<L: Lane>(operands: &VectorOperands, formula: impl Fn(L, L) -> u32) -> Vector {
    let [one, other] = [1, 2].map(|at| operands.registers[at].first_chunk().unwrap_or(&[0; 64]));
    let mut result = [0; 64];
    let pairs = one.chunks_exact(L::BYTES).zip(other.chunks_exact(L::BYTES));
    for (lane, (one, other)) in result.chunks_exact_mut(L::BYTES).zip(pairs) {
        L::wrap(formula(L::read(one), L::read(other))).write(lane);
    }
    result
}

/// One word of a result, from the operands' words at the same place. No lane here crosses a word.
pub(super) fn of_words(formula: VectorFormula, numbers: [u32; 4]) -> u32 {
    let repeated = numbers.map(|word| [word.to_le_bytes(); 16]);
    let registers = repeated.each_ref().map(|words| words.as_flattened());
    u32::read(&formula(&VectorOperands { registers, numbers })[..4])
}

/// The action for `verb` on lanes of type `L`. A mnemonic is `ivp_`, a verb, and the lanes' shape.
fn of_lanes<L: Lane>(verb: &str) -> Option<Action> {
    let (mixed, chosen) = (
        Taint::Lanes { bits: L::BITS },
        Taint::ChosenLanes { bits: L::BITS },
    );
    macro_rules! unsigned {
        (|$y:ident, $z:ident| $lane:expr) => {
            |operands| {
                by_lanes::<L>(operands, |y, z| {
                    let ($y, $z) = (y.unsigned(), z.unsigned());
                    $lane
                })
            }
        };
    }
    let (reach, formula): (_, VectorFormula) = match verb {
        "add" => (mixed, unsigned!(|y, z| y.wrapping_add(z))),
        "sub" => (mixed, unsigned!(|y, z| y.wrapping_sub(z))),
        "abssubu" => (mixed, unsigned!(|y, z| y.abs_diff(z))),
        "avgu" => (mixed, unsigned!(|y, z| (y & z) + (y ^ z) / 2)),
        "avgru" => (mixed, unsigned!(|y, z| (y | z) - (y ^ z) / 2)),
        "maxu" => (chosen, unsigned!(|y, z| y.max(z))),
        "minu" => (chosen, unsigned!(|y, z| y.min(z))),
        "max" => (chosen, |all| {
            by_lanes::<L>(all, |y, z| y.signed().max(z.signed()) as u32)
        }),
        "min" => (chosen, |all| {
            by_lanes::<L>(all, |y, z| y.signed().min(z.signed()) as u32)
        }),
        "and" => (Taint::And, unsigned!(|y, z| y & z)),
        "or" => (Taint::Or, unsigned!(|y, z| y | z)),
        "xor" => (Taint::Bits, unsigned!(|y, z| y ^ z)),
        "slli" if L::BITS == 32 => (Taint::Bits, |all| {
            by_lanes::<L>(all, |y, _| y.unsigned() << all.numbers[2])
        }),
        "srai" if L::BITS == 32 => (Taint::Bits, |all| {
            by_lanes::<L>(all, |y, _| (y.signed() >> all.numbers[2]) as u32)
        }),
        "srli" if L::BITS >= 16 => (Taint::Bits, |all| {
            by_lanes::<L>(all, |y, _| y.unsigned() >> all.numbers[2])
        }),
        _ => return None,
    };
    Some(Action::Vector(formula, reach))
}

pub(super) fn action_of(mnemonic: &str) -> Option<Action> {
    match mnemonic.strip_prefix("ivp_")? {
        "lv2nx8" => Some(Action::LoadVector { advances: false }),
        "lv2nx8_p" => Some(Action::LoadVector { advances: true }),
        "sv2nx8" => Some(Action::StoreVector { advances: false }),
        "sv2nx8_p" => Some(Action::StoreVector { advances: true }),
        name if let Some(verb) = name.strip_suffix("2nx8") => of_lanes::<u8>(verb),
        name if let Some(verb) = name.strip_suffix("nx16") => of_lanes::<u16>(verb),
        name => of_lanes::<u32>(name.strip_suffix("n_2x32")?),
    }
}
