//! Products in wide lanes of 24, 48 or 96 bits, and the ways into and out of those lanes.

use super::lanes::{Bytes, I8, I16, I24, I32, I48, Integer, U8, U16};
use super::moves::pool;
use super::{Formula, Operands, VectorOp};
use crate::isa::LaneType::{self, I96};

/// The host has no cheap integer of 96 bits, so these lanes are no [`Integer`].
#[inline(always)]
fn get_96(bytes: &Bytes, lane: usize) -> i128 {
    bytes[12 * lane..]
        .first_chunk()
        .map_or(0, |&own| i128::from_le_bytes(own))
        << 32
        >> 32
}

/// `formula` gives each lane of a product from the lanes of type `L`, which it gets by their positions.
/// If `part` is 1, the product is added to the result.
macro_rules! product {
    ($wide:ty, $of:ty, |$operands:ident, $input:ident, $lane:ident| $formula:expr) => {
        VectorOp::new(
            <$wide>::TYPE,
            <$of>::TYPE,
            vectorised!(|$operands, [result, _]| {
                let product = std::convert::identity(
                    #[inline(always)]
                    |$lane| {
                        let $input = |position| <$of>::get($operands.bytes(position), $lane);
                        $formula
                    },
                );
                match $operands.part {
                    1 => <$wide>::fill(result, |lane| {
                        <$wide>::get($operands.bytes(0), lane) + product(lane)
                    }),
                    _ => <$wide>::fill(result, product),
                }
            }),
        )
    };
}

/// Each even lane of type `A` times a lane of 32 bits, which is added to the result if `ADDS`.
fn product_96<A: Integer, const ADDS: bool>() -> VectorOp {
    let formula: Formula = |operands, [result, _]| {
        for lane in 0..16 {
            let old = if ADDS {
                get_96(operands.bytes(0), lane)
            } else {
                0
            };
            let product = A::get(operands.bytes(1), 2 * lane) * I32::get(operands.bytes(2), lane);
            result[12 * lane..][..16].copy_from_slice(&(old + i128::from(product)).to_le_bytes());
        }
    };
    VectorOp {
        inputs: [A::TYPE, I32::TYPE],
        accumulates: ADDS,
        ..VectorOp::new(I96, A::TYPE, formula)
    }
}

/// Adds to the operand at `position` four vectors, from the one at `first` back, each times one of
/// the four scalars from number `scalar` on.
#[inline(always)]
fn add_four_products(
    operands: &Operands,
    result: &mut Bytes,
    position: usize,
    first: usize,
    scalar: usize,
) {
    let scalars = [0, 1, 2, 3].map(|k| I8::get(operands.bytes(first + 1), scalar + k));
    let mut sums = [0; 64];
    for (k, factor) in scalars.into_iter().enumerate() {
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += i32::from(I8::get(operands.bytes(first - k), lane) as i16 * factor as i16);
        }
    }
    I24::fill(result, |lane| {
        I24::get(operands.bytes(position), lane) + i64::from(sums[lane])
    });
}

/// `value >> count`, which is rounded to the nearest if `ROUNDS`.
macro_rules! shifted {
    ($value:expr, $count:expr, $rounds:expr) => {
        ($value + if $rounds { 1 << $count >> 1 } else { 0 }) >> $count
    };
}

/// Shifts wide lanes right by an address register. If `ROUNDS`, they are rounded and saturated. Where
/// the result has half as many lanes, `part` chooses the even or the odd ones.
fn pack<W: Integer, L: Integer, const ROUNDS: bool>() -> VectorOp {
    VectorOp::new(
        L::TYPE,
        W::TYPE,
        vectorised!(|operands, [result, _]| {
            let (count, step) = (operands.scalar.min(W::BITS - 1), W::COUNT / L::COUNT);
            L::fill(result, |lane| {
                let value = shifted!(
                    W::get(operands.bytes(1), step * lane + operands.part % step),
                    count,
                    ROUNDS
                );
                if ROUNDS { L::saturated(value) } else { value }
            })
        }),
    )
}

fn pack_96<const ROUNDS: bool>() -> VectorOp {
    VectorOp::new(I32::TYPE, I96, |operands, [result, _]| {
        I32::fill(result, |lane| {
            let value = shifted!(
                get_96(operands.bytes(1), lane),
                operands.scalar.min(95),
                ROUNDS
            );
            (if ROUNDS {
                value.clamp(I32::LEAST.into(), I32::MOST.into())
            } else {
                value
            }) as i64
        })
    })
}

/// The wide lanes of one half or one quarter, which `part` gives, as lanes of type `L`.
fn unpack<W: Integer, L: Integer>(part: u8) -> VectorOp {
    let formula: Formula = vectorised!(|operands, [result, _]| {
        let first = operands.part * L::COUNT % W::COUNT;
        L::fill(result, |lane| W::get(operands.bytes(1), first + lane))
    });
    VectorOp::moving(L::TYPE, W::TYPE, formula).of_part(part)
}

/// Sets the half of the wide lanes that `part` gives. `formula` gets their numbers within that half.
#[inline(always)]
fn fill_half<W: Integer>(operands: &Operands, result: &mut Bytes, formula: impl Fn(usize) -> i64) {
    let half = W::COUNT / 2;
    W::fill(result, |lane| {
        if lane / half == operands.part {
            formula(lane % half)
        } else {
            W::get(operands.bytes(0), lane)
        }
    })
}

pub fn named(name: &str) -> Option<VectorOp> {
    let adding = |op: VectorOp| op.of_part(1).accumulating();
    let with_scalars = |scalar_bytes, op| VectorOp {
        scalar_bytes,
        ..adding(op)
    };
    let moving =
        |result: LaneType, input, formula: Formula| VectorOp::moving(result, input, formula);
    let is_high = name.ends_with('h').into();
    Some(match name {
        "mul2nx8" => product!(I24, I8, |operands, input, lane| input(1) * input(2)),
        "mulnx16" | "mulanx16" => {
            let plain = product!(I48, I16, |operands, input, lane| input(1) * input(2));
            if name == "mulnx16" {
                plain
            } else {
                adding(plain)
            }
        }
        "mulusnx16" => VectorOp {
            inputs: [U16::TYPE, I16::TYPE],
            ..product!(I48, I16, |operands, input, lane| (input(1) & U16::MOST)
                * input(2))
        },
        "mulpa2nx8" => adding(product!(I24, I8, |operands, input, lane| input(1)
            * input(2)
            + input(3) * input(4))),
        "mula2n8xr16" => with_scalars(
            2,
            product!(I24, I8, |operands, input, lane| input(1)
                * I16::get(operands.bytes(2), 0)),
        ),
        "mulpan16xr16" => with_scalars(
            4,
            product!(I48, I16, |operands, input, lane| {
                input(1) * I16::get(operands.bytes(3), 1)
                    + input(2) * I16::get(operands.bytes(3), 0)
            }),
        ),
        "mulqa2n8xr8" => with_scalars(
            4,
            VectorOp::new(
                I24::TYPE,
                I8::TYPE,
                vectorised!(|operands, [result, _]| {
                    add_four_products(operands, result, 0, 4, 0)
                }),
            ),
        ),
        "dmulqa2n8xr8" => VectorOp {
            results: 2,
            ..with_scalars(
                4,
                VectorOp::new(
                    I24::TYPE,
                    I8::TYPE,
                    vectorised!(|operands, [upper, lower]| {
                        add_four_products(operands, upper, 0, 5, 4);
                        add_four_products(operands, lower, 1, 5, 0);
                    }),
                ),
            )
        },
        "muln_2x16x32_0" => product_96::<I16, false>(),
        "mulusn_2x16x32_0" => product_96::<U16, false>(),
        "mulan_2x16x32_0" => product_96::<I16, true>(),

        "cvt48snx32" => moving(I48::TYPE, I32::TYPE, |operands, [result, _]| {
            let pool = pool(operands, 1);
            I48::fill(result, |lane| I32::get(&pool, lane))
        }),
        "cvt24unx32l" | "cvt24unx32h" => moving(I24::TYPE, I32::TYPE, |operands, [result, _]| {
            let pool = pool(operands, 1);
            fill_half::<I24>(operands, result, |lane| I32::get(&pool, lane))
        })
        .of_part(is_high)
        .accumulating(),
        "cvtg48n_2x32l" | "cvtg48n_2x32h" => VectorOp {
            inputs: [I16::TYPE, I32::TYPE],
            ..moving(I48::TYPE, I32::TYPE, |operands, [result, _]| {
                let top = |lane| I16::get(operands.bytes(1), operands.part % 2 * 16 + lane);
                fill_half::<I48>(operands, result, |lane| {
                    top(lane) << 32 | I32::get(operands.bytes(2), lane) & 0xFFFF_FFFF
                })
            })
            .of_part(is_high)
            .accumulating()
        },
        "cvt32snx48l" | "cvt32snx48h" | "cvt32unx48l" | "cvt32unx48h" => {
            unpack::<I48, I32>(is_high)
        }
        "cvt16s2nx24l" | "cvt16s2nx24h" => unpack::<I24, I16>(is_high),
        "cvt32s2nx24ll" | "cvt32s2nx24lh" => unpack::<I24, I32>(is_high),
        "cvt32s2nx24hl" | "cvt32s2nx24hh" => unpack::<I24, I32>(2 + is_high),
        "packlnx48" => unpack::<I48, I16>(0),
        "packhnx48" => moving(I16::TYPE, I48::TYPE, |operands, [result, _]| {
            I16::fill(result, |lane| I16::get(operands.bytes(1), 3 * lane + 2))
        }),
        "packln_2x96" => moving(I32::TYPE, I96, |operands, [result, _]| {
            I32::fill(result, |lane| I32::get(operands.bytes(1), 3 * lane))
        }),
        "packl2nx24_1" => moving(I16::TYPE, I24::TYPE, |operands, [result, _]| {
            I16::fill(result, |lane| I24::get(operands.bytes(1), 2 * lane + 1))
        }),

        "packvr2nx24" => pack::<I24, I8, true>(),
        "packvru2nx24" => pack::<I24, U8, true>(),
        "packvr2nx24_0" | "packvr2nx24_1" => {
            pack::<I24, I16, true>().of_part(name.ends_with('1').into())
        }
        "packvrnr2nx24_0" => pack::<I24, I16, false>(),
        "packvrnx48" => pack::<I48, I16, true>(),
        "packvrnrnx48" => pack::<I48, I16, false>(),
        "packvrnx48_0" | "packvrnx48_1" => {
            pack::<I48, I32, true>().of_part(name.ends_with('1').into())
        }
        "packvrn_2x64w" => pack_96::<true>(),
        "packvrnrn_2x64w" => pack_96::<false>(),
        "packvnx48" => VectorOp {
            inputs: [I48::TYPE, U16::TYPE],
            ..VectorOp::new(I16::TYPE, I48::TYPE, |operands, [result, _]| {
                I16::fill(result, |lane| {
                    let count = U16::get(operands.bytes(2), lane).min(47);
                    I16::saturated(shifted!(I48::get(operands.bytes(1), lane), count, true))
                })
            })
        },
        _ => return None,
    })
}
