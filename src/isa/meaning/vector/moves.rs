//! Copies, constants and selections, which move lanes without working anything out.

use super::lanes::{Bytes, I8, I16, I32, I64, Integer, U16, choose};
use super::{Formula, Operands, Vector, VectorOp};
use crate::isa::LaneType;

const VECTOR: usize = size_of::<Vector>();

/// The lanes of `lo`, and then those of `hi`, which is the operand at `position` and stands before `lo`.
#[inline(always)]
pub fn pool(operands: &Operands, position: usize) -> Bytes {
    let mut pool = [0; _];
    pool[..VECTOR].copy_from_slice(&operands.bytes(position + 1)[..VECTOR]);
    pool[VECTOR..2 * VECTOR].copy_from_slice(&operands.bytes(position)[..VECTOR]);
    pool
}

/// Sets each lane to the lane of the pool that `index` gives for it.
#[inline(always)]
fn select<L: Integer>(pool: &Bytes, result: &mut Bytes, index: impl Fn(usize) -> usize) {
    L::fill(result, |lane| L::get(pool, index(lane) % (2 * L::COUNT)));
}

/// The pool's index for lane `i`, where the lanes of `lo` and `hi` take turns from their lane `first` on.
#[inline(always)]
fn interleaved<L: Integer>(first: usize, i: usize) -> usize {
    first + i / 2 + i % 2 * L::COUNT
}

/// The fixed selection that has `number` in `sel2nx8i` or, if `is_short`, in its forms for one slot.
fn fixed_selection(is_short: bool, number: u32) -> Option<VectorOp> {
    macro_rules! of {
        ($of:ty, |$i:ident| $index:expr) => {
            VectorOp::moving(
                <$of>::TYPE,
                <$of>::TYPE,
                vectorised!(|operands, [result, _]| {
                    select::<$of>(&pool(operands, 1), result, |$i| $index)
                }),
            )
        };
    }
    Some(match (is_short, number) {
        (true, 0) => of!(I16, |i| i + 1),
        (true, 1) => of!(I16, |i| i + 2),
        (true, 3) => of!(I16, |i| i + 4),
        (false, 4) => of!(I16, |i| i + 8),
        (false, 6) => of!(I16, |i| i + 16),
        (false, 16) | (true, 8) => of!(I16, |i| 2 * i),
        (false, 63) | (true, 18) => of!(I8, |i| 2 * i),
        (false, 17) => of!(I16, |i| 2 * i + 1),
        (false, 32) | (true, 10) => of!(I16, |i| interleaved::<I16>(0, i)),
        (false, 59) | (true, 14) => of!(I8, |i| interleaved::<I8>(0, i)),
        (false, 33) | (true, 11) => of!(I16, |i| interleaved::<I16>(16, i)),
        (true, 15) => of!(I8, |i| interleaved::<I8>(32, i)),
        (false, 34) | (true, 12) => of!(I16, |i| i + i % 2 * 31),
        (false, 61) | (true, 16) => of!(I8, |i| i + i % 2 * 63),
        _ => return None,
    })
}

/// The operation for `verb` on lanes of type `L`.
pub fn of_lanes<L: Integer>(verb: &str) -> Option<VectorOp> {
    let op = |formula: Formula| VectorOp::moving(L::TYPE, L::TYPE, formula);
    let repeated = op(|operands, [result, _]| {
        let value = L::get(operands.bytes(1), operands.number(2) as usize % L::COUNT);
        L::fill(result, |_| value)
    });
    Some(match verb {
        "seq" => op(|_, [result, _]| L::fill(result, |lane| lane as i64)),
        "rep" => repeated.selecting(),
        "sels" => repeated.selecting().scalar(),
        "sel" => op(|operands, [result, _]| {
            select::<L>(&pool(operands, 1), result, |lane| {
                L::get(operands.bytes(3), lane) as usize
            })
        })
        .selecting(),
        _ => return None,
    })
}

fn copy(lanes: LaneType) -> VectorOp {
    VectorOp::moving(lanes, lanes, |operands, [result, _]| {
        *result = *operands.bytes(1)
    })
}

/// Every lane is the address register.
fn from_register<L: Integer>() -> VectorOp {
    VectorOp::moving(L::TYPE, L::TYPE, |operands, [result, _]| {
        L::fill(result, |_| (operands.scalar as i32).into())
    })
}

fn from_number<L: Integer>() -> VectorOp {
    VectorOp::moving(L::TYPE, L::TYPE, |operands, [result, _]| {
        L::fill(result, |_| operands.number(1).into())
    })
}

fn to_register<L: Integer>() -> VectorOp {
    VectorOp::moving(I32::TYPE, L::TYPE, |operands, [result, _]| {
        I32::put(result, 0, L::get(operands.bytes(1), 0))
    })
}

/// Does what `mov.s` does if `moves`, and else keeps the whole register.
#[inline(always)]
fn move_single(operands: &Operands, result: &mut Bytes, moves: bool) {
    *result = *operands.bytes(0);
    if moves {
        I32::fill(result, |lane| {
            if lane == 0 {
                I32::get(operands.bytes(1), 0)
            } else {
                0
            }
        });
    }
}

/// The operation of that name, whose last operand is `last`.
pub fn named(name: &str, last: u32) -> Option<VectorOp> {
    use LaneType::F32;
    let op = |lanes, formula: Formula| VectorOp::moving(lanes, lanes, formula);
    let swapped = op(I8::TYPE, |operands, [result, _]| {
        I8::fill(result, |i| {
            I8::get(operands.bytes(1), (i ^ operands.part) % VECTOR)
        })
    });
    // The low bytes of a gather's lanes go to one half of the result.
    let low_bytes = VectorOp::moving(I8::TYPE, I16::TYPE, |operands, [result, _]| {
        I8::fill(result, |i| match (i / 32, operands.part) {
            (half, part) if half == part => I16::get(operands.bytes(1), i % 32),
            (0, _) => I8::get(operands.bytes(0), i),
            _ => 0,
        })
    });
    Some(match name {
        "movvv" | "malign" | "movgatherd" => copy(I8::TYPE),
        "gatherdnx16" => copy(I16::TYPE),
        "movww" => copy(LaneType::I48),
        "zalign" => op(I8::TYPE, |_, [result, _]| result.fill(0)),
        "movva8" => from_register::<I8>(),
        "movva16" => from_register::<I16>(),
        "movva32" => from_register::<I32>(),
        "movpra32" => VectorOp {
            result: I16::TYPE,
            ..from_register::<I64>()
        },
        "wfr" => VectorOp {
            result: F32,
            ..from_register::<I32>().scalar()
        },
        "movvint8" => from_number::<I8>(),
        "movvint16" => from_number::<I16>(),
        "movvinx16" if last == 1 => from_number::<I16>(),
        "movav16" => to_register::<I16>(),
        "movavu16" => to_register::<U16>(),
        "movav32" | "rfr" => to_register::<I32>(),
        "movab1" => op(I32::TYPE, |operands, [result, _]| {
            I32::put(result, 0, operands.mask() as i64 & 1)
        }),
        "extrprn_2x32" => VectorOp::moving(I8::TYPE, I32::TYPE, |operands, [result, _]| {
            I64::put(
                result,
                0,
                I32::get(operands.bytes(1), operands.number(2) as usize % 16),
            )
        }),
        "dextrprn_2x32" => VectorOp::moving(I8::TYPE, I32::TYPE, |operands, [result, _]| {
            for (half, position) in [(0, 2), (1, 1)] {
                I32::put(
                    result,
                    half,
                    I32::get(
                        operands.bytes(position),
                        operands.number(position + 2) as usize % 16,
                    ),
                );
            }
        }),
        "gatherdnx8s" => op(I16::TYPE, |operands, [result, _]| {
            I16::fill(result, |i| I8::get(operands.bytes(1), 2 * i))
        }),
        "gatherd2nx8_l" => low_bytes,
        "gatherd2nx8_h" => low_bytes.of_part(1).accumulating(),

        "movt.s" => op(F32, |operands, [result, _]| {
            move_single(operands, result, operands.mask() & 1 == 1)
        })
        .accumulating(),
        "movnez.s" => op(F32, |operands, [result, _]| {
            move_single(operands, result, operands.scalar != 0)
        })
        .accumulating(),
        "mov2nx8t" => op(
            I8::TYPE,
            vectorised!(|operands, [result, _]| {
                choose(
                    operands.mask(),
                    operands.bytes(1),
                    operands.bytes(2),
                    result,
                )
            }),
        )
        .selecting(),
        "sel2nx8i" => fixed_selection(false, last)?.selecting(),
        "sel2nx8i_s0" | "sel2nx8i_s2" | "sel2nx8i_s4" => fixed_selection(true, last)?.selecting(),
        "dsel2nx8i" if last == 24 => VectorOp {
            results: 2,
            ..op(I16::TYPE, |operands, [upper, lower]| {
                let pool = pool(operands, 2);
                select::<I16>(&pool, upper, |i| interleaved::<I16>(16, i));
                select::<I16>(&pool, lower, |i| interleaved::<I16>(0, i));
            })
            .selecting()
        },
        "shfl2nx8i" if (9..=11).contains(&last) => swapped.of_part(1 << (last - 7)).selecting(),
        "shfl2nx8i_s0" if last == 0 => swapped.of_part(2).selecting(),
        _ => return None,
    })
}
