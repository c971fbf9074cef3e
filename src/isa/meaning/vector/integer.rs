//! Arithmetic, shifts, comparisons and reductions on lanes of 8, 16 or 32 bits.

use super::lanes::{I8, I16, I32, I64, Integer, U16, U32, fill_mask, mask_of, put_mask};
use super::{Operands, Reach, Results, VectorOp, moves};
use crate::isa::LaneType;

/// An operation whose lane is a formula of the same lanes of the operands after the result.
macro_rules! by_lanes {
    ($of:ty, |$a:pat_param, $b:pat_param $(, $operands:ident)?| $lane:expr) => {
        VectorOp::new(<$of>::TYPE, <$of>::TYPE, |operands, [result, _]| {
            let (first, second) = (operands.bytes(1), operands.bytes(2));
            $(let $operands = operands;)?
            <$of>::fill(result, |lane| {
                let ($a, $b) = (<$of>::get(first, lane), <$of>::get(second, lane));
                $lane
            })
        })
    };
}

fn comparison<L: Integer, const IF_LESS: bool, const IF_EQUAL: bool, const IF_GREATER: bool>()
-> VectorOp {
    VectorOp::new(L::TYPE.mask(), L::TYPE, |operands, [result, _]| {
        fill_mask::<L>(result, |lane| {
            let (a, b) = (
                L::get(operands.bytes(1), lane),
                L::get(operands.bytes(2), lane),
            );
            (IF_LESS & (a < b)) | (IF_EQUAL & (a == b)) | (IF_GREATER & (a > b))
        })
    })
}

/// `value` shifted left by `count`, or right if that is negative, by at most the width of `L`.
#[inline(always)]
fn shifted<L: Integer>(value: i64, count: i64) -> i64 {
    let distance = count.abs().min(L::BITS.into());
    if count < 0 {
        value >> distance
    } else {
        value << distance
    }
}

/// The low bits of `value`, as a lane of type `L` that has no sign.
#[inline(always)]
fn unsigned<L: Integer>(value: i64) -> i64 {
    value & L::Unsigned::MOST
}

/// The operation for `verb` on lanes of the signed type `L`.
pub fn named<L: Integer>(verb: &str) -> Option<VectorOp> {
    Some(match verb {
        "add" => by_lanes!(L, |a, b| a + b),
        "sub" => by_lanes!(L, |a, b| a - b),
        "neg" => by_lanes!(L, |a, _| -a),
        "adds" => by_lanes!(L, |a, b| L::saturated(a + b)),
        "subs" => by_lanes!(L, |a, b| L::saturated(a - b)),
        "min" => by_lanes!(L, |a, b| a.min(b)).reaching(Reach::Chosen),
        "max" => by_lanes!(L, |a, b| a.max(b)).reaching(Reach::Chosen),
        "minu" => by_lanes!(L::Unsigned, |a, b| a.min(b)).reaching(Reach::Chosen),
        "maxu" => by_lanes!(L::Unsigned, |a, b| a.max(b)).reaching(Reach::Chosen),
        "abssubu" => by_lanes!(L::Unsigned, |a, b| a.max(b) - a.min(b)),
        "avgu" => by_lanes!(L::Unsigned, |a, b| (a + b) >> 1),
        "avgru" => by_lanes!(L::Unsigned, |a, b| (a + b + 1) >> 1),
        "and" => by_lanes!(L, |a, b| a & b).reaching(Reach::Bytes),
        "xor" => by_lanes!(L, |a, b| a ^ b).reaching(Reach::Bytes),
        "or" => by_lanes!(L, |a, b| a | b),

        "slli" => by_lanes!(L, |a, _, all| ((a as u32) << (all.number(2) % L::BITS))
            .into())
        .reaching(Reach::Bytes),
        "srli" => by_lanes!(L::Unsigned, |a, _, all| (a as u32
            >> (all.number(2) % L::BITS))
            .into())
        .reaching(Reach::Bytes),
        "srai" => by_lanes!(L, |a, _, all| (a as i32 >> (all.number(2) % L::BITS))
            .into())
        .reaching(Reach::Bytes),
        "sll" => by_lanes!(L, |a, b| shifted::<L>(unsigned::<L>(a), b)),
        "srl" => by_lanes!(L, |a, b| shifted::<L>(unsigned::<L>(a), -b)),
        "sra" => by_lanes!(L, |a, b| shifted::<L>(a, -b)),
        "sls" => by_lanes!(L, |a, b| L::saturated(shifted::<L>(a, b))),
        "srs" => by_lanes!(L, |a, b| L::saturated(shifted::<L>(a, -b))),

        "eq" => comparison::<L, false, true, false>(),
        "neq" => comparison::<L, true, false, true>(),
        "lt" => comparison::<L, true, false, false>(),
        "le" => comparison::<L, true, true, false>(),
        "ltu" => comparison::<L::Unsigned, true, false, false>(),
        "leu" => comparison::<L::Unsigned, true, true, false>(),
        _ => return moves::of_lanes::<L>(verb),
    })
}

/// Folds the lanes of the first input into lane 0, of type `R`. If `part` is 1, the last operand is a
/// mask, and only its true lanes count.
#[inline(always)]
fn reduce<L: Integer, R: Integer>(
    operands: &Operands,
    [result, _]: &mut Results,
    none: i64,
    fold: impl Fn(i64, i64) -> i64,
) {
    let mask = if operands.part == 1 {
        operands.mask()
    } else {
        u64::MAX
    };
    let counted = |lane: usize| {
        if mask >> (lane * L::BYTES) & 1 == 1 {
            L::get(operands.bytes(1), lane)
        } else {
            none
        }
    };
    R::put(result, 0, (0..L::COUNT).map(counted).fold(none, fold));
}

/// The reduction of lanes of type `L` that `verb` names. A sum has the type `Sum`.
fn reduction_of<L: Integer, Sum: Integer>(verb: &str) -> Option<VectorOp> {
    let extreme = |formula| VectorOp::new(L::TYPE, L::TYPE, formula).reaching(Reach::Extreme);
    Some(match verb {
        "rmin" => extreme(|operands, results| reduce::<L, L>(operands, results, L::MOST, i64::min)),
        "rmax" => {
            extreme(|operands, results| reduce::<L, L>(operands, results, L::LEAST, i64::max))
        }
        "radd" => VectorOp::new(Sum::TYPE, L::TYPE, |operands, results| {
            reduce::<L, Sum>(operands, results, 0, |a, b| a + b)
        })
        .reaching(Reach::Sum),
        _ => return None,
    })
}

pub fn reduction(name: &str) -> Option<VectorOp> {
    let plain = name.strip_suffix('t').unwrap_or(name);
    let op = match plain {
        _ if let Some(verb) = plain.strip_suffix("unx16") => reduction_of::<U16, U32>(verb),
        _ if let Some(verb) = plain.strip_suffix("nx16") => reduction_of::<I16, I32>(verb),
        _ => reduction_of::<I32, I64>(plain.strip_suffix("n_2x32")?),
    };
    Some(op?.scalar().of_part((plain != name).into()))
}

/// The operations on masks, and the products that keep their low half.
pub fn with_own_name(name: &str) -> Option<VectorOp> {
    macro_rules! of_masks {
        (|$a:pat_param, $b:pat_param| $mask:expr) => {
            VectorOp::new(LaneType::B8, LaneType::B8, |operands, [result, _]| {
                let ($a, $b) = (mask_of(operands.bytes(1)), mask_of(operands.bytes(2)));
                put_mask(result, $mask)
            })
        };
    }
    fn below<L: Integer>() -> VectorOp {
        VectorOp::new(L::TYPE.mask(), L::TYPE, |operands, [result, _]| {
            let count = (operands.scalar as i32).clamp(0, L::COUNT as i32) as u32;
            put_mask(result, !u64::MAX.unbounded_shl(count * L::BYTES as u32))
        })
    }
    Some(match name {
        "mb" => of_masks!(|a, _| a),
        "notb" => of_masks!(|a, _| !a),
        "andb" => of_masks!(|a, b| a & b),
        "orb" => of_masks!(|a, b| a | b),
        "andnotb" => of_masks!(|a, b| a & !b),
        "ltrs2n" => below::<I8>(),
        "ltrsn" => below::<I16>(),
        "ltrsn_2" => below::<I32>(),
        "mulnx16packl" => by_lanes!(I16, |a, b| a * b),
        "mulanx16packl" => VectorOp::new(I16::TYPE, I16::TYPE, |operands, [result, _]| {
            let lane_of = |position, lane| I16::get(operands.bytes(position), lane);
            I16::fill(result, |lane| {
                lane_of(0, lane) + lane_of(1, lane) * lane_of(2, lane)
            })
        })
        .accumulating(),
        _ => return None,
    })
}
