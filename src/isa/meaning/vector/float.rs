//! Halves and singles, rounded once, with the same bits on every host.
//!
//! Lanes are worked out as singles. A single has more than twice the bits of a half, so rounding a sum,
//! a product, a quotient or a root first to the one and then to the other changes nothing. That is not
//! so for a fused product, which is therefore rounded to odd on the way: an inexact result gets its
//! last bit set, and the second rounding then sees on which side of a tie it lay.

use super::lanes::{Bytes, I16, I32, Integer, U16, U32, fill_mask};
use super::{Formula, Reach, VectorOp};
use crate::isa::LaneType;
use half::f16;
use half::slice::HalfFloatSliceExt;
use std::array::from_fn;
use std::hint::select_unpredictable as select;

/// The lanes of a register as singles. A register of singles uses the first 16.
type Singles = [f32; 32];

/// Makes `sum` odd if it is not exactly what was wanted, which is `sum + error`.
macro_rules! to_odd {
    ($of:ident, $sum:expr, $error:expr) => {{
        let (sum, error): ($of, _) = ($sum, $error);
        let is_too_large = sum.is_sign_negative() != error.is_sign_negative();
        let bits = sum.to_bits();
        $of::from_bits(if error.abs() > 0.0 {
            (bits - if is_too_large { 1 } else { 0 }) | 1
        } else {
            bits
        })
    }};
}

/// `one + other`, rounded to odd. The error is that of Knuth's two-sum.
macro_rules! odd_sum {
    ($of:ident, $one:expr, $other:expr) => {{
        let (one, other): ($of, $of) = ($one, $other);
        let sum = one + other;
        let part = sum - one;
        to_odd!($of, sum, (one - (sum - part)) + (other - part))
    }};
}

/// A type of floating-point lane, as a type.
trait Float: 'static {
    const TYPE: LaneType;
    /// The integer lanes of the same width.
    type Bits: Integer;

    fn read(bytes: &Bytes) -> Singles;

    /// Hosts differ in their NaNs, so this writes only one. It tests the bits, because the compiler takes
    /// any NaN to be as good as another, and drops a choice between two floats that both are one.
    fn write(bytes: &mut Bytes, lanes: &Singles);

    /// A single that rounds to this type as `value` does.
    fn narrowed(value: f64) -> f32;

    /// The same for `a * b + c`.
    fn fused(a: f32, b: f32, c: f32) -> f32;

    /// Sets each lane to what `formula` gives for its number.
    #[inline(always)]
    fn fill(bytes: &mut Bytes, formula: impl Fn(usize) -> f32) {
        let mut lanes = [0.0; _];
        for (lane, value) in lanes[..Self::Bits::COUNT].iter_mut().enumerate() {
            *value = formula(lane);
        }
        Self::write(bytes, &lanes);
    }
}

/// The bits of the nearest half. The library's conversion is a call for every eight lanes, which takes longer than all
/// of this does in vectors.
#[inline(always)]
fn half_of(single: f32) -> u16 {
    const SMALLEST_NORMAL: u32 = 113 << 23;
    const TOO_LARGE: u32 = 143 << 23;
    let (sign, size) = (
        single.to_bits() >> 16 & 0x8000,
        single.to_bits() & 0x7FFF_FFFF,
    );
    // The last place of 0.5 is that of a subnormal half, so this sum does the rounding.
    let subnormal = (f32::from_bits(size) + 0.5)
        .to_bits()
        .wrapping_sub(0.5_f32.to_bits());
    let normal = (size.min(TOO_LARGE) + 0xFFF + (size >> 13 & 1)).wrapping_sub(112 << 23) >> 13;
    let finite = select(size < SMALLEST_NORMAL, subnormal, normal);
    select(size > f32::INFINITY.to_bits(), 0x7E00, sign | finite) as u16
}

struct Half;

impl Float for Half {
    const TYPE: LaneType = LaneType::F16;
    type Bits = I16;

    #[inline(always)]
    fn read(bytes: &Bytes) -> Singles {
        let (halves, mut lanes): ([f16; 32], _) = (
            from_fn(|lane| f16::from_bits(I16::get(bytes, lane) as u16)),
            [0.0; _],
        );
        halves.convert_to_f32_slice(&mut lanes);
        lanes
    }

    #[inline(always)]
    fn write(bytes: &mut Bytes, lanes: &Singles) {
        I16::fill(bytes, |lane| half_of(lanes[lane]).into());
    }

    #[inline(always)]
    fn narrowed(value: f64) -> f32 {
        to_odd!(f32, value as f32, value - f64::from(value as f32))
    }

    #[inline(always)]
    fn fused(a: f32, b: f32, c: f32) -> f32 {
        odd_sum!(f32, a * b, c)
    }
}

struct Single;

impl Float for Single {
    const TYPE: LaneType = LaneType::F32;
    type Bits = I32;

    #[inline(always)]
    fn read(bytes: &Bytes) -> Singles {
        let mut lanes = [0.0; _];
        for (lane, value) in lanes[..I32::COUNT].iter_mut().enumerate() {
            *value = f32::from_bits(I32::get(bytes, lane) as u32);
        }
        lanes
    }

    #[inline(always)]
    fn write(bytes: &mut Bytes, lanes: &Singles) {
        let bits = std::hint::black_box(lanes).map(f32::to_bits);
        I32::fill(bytes, |lane| {
            if bits[lane] << 1 > 0xFF00_0000 {
                0x7FC0_0000
            } else {
                bits[lane].into()
            }
        });
    }

    #[inline(always)]
    fn narrowed(value: f64) -> f32 {
        value as f32
    }

    #[inline(always)]
    fn fused(a: f32, b: f32, c: f32) -> f32 {
        odd_sum!(f64, f64::from(a) * f64::from(b), c.into()) as f32
    }
}

/// Integers of type `L`, divided by a power of two.
fn from_integers<F: Float, L: Integer>() -> VectorOp {
    VectorOp::new(
        F::TYPE,
        L::TYPE,
        vectorised!(|operands, [result, _]| {
            let scale = f64::from(1_u32 << (operands.number(2) % 32));
            F::fill(result, |lane| {
                F::narrowed(L::get(operands.bytes(1), lane % L::COUNT) as f64 / scale)
            })
        }),
    )
}

fn to_integers<F: Float, L: Integer>() -> VectorOp {
    VectorOp::new(
        L::TYPE,
        F::TYPE,
        vectorised!(|operands, [result, _]| {
            let (lanes, scale) = (
                F::read(operands.bytes(1)),
                f64::from(1_u32 << (operands.number(2) % 32)),
            );
            L::fill(result, |lane| {
                if lanes[lane].is_nan() {
                    L::MOST
                } else {
                    L::saturated((f64::from(lanes[lane]) * scale) as i64)
                }
            })
        }),
    )
}

/// The operation for `verb` on lanes of type `F`.
fn of_lanes<F: Float>(verb: &str) -> Option<VectorOp> {
    // Each name stands for the lane of the operand at the position that follows it.
    macro_rules! by_lanes {
        (|$($name:ident $position:literal),*| $lane:expr) => {
            VectorOp::new(F::TYPE, F::TYPE, vectorised!(|operands, [result, _]| {
                $(let $name = F::read(operands.bytes($position));)*
                F::fill(result, |lane| {
                    $(let $name = $name[lane];)*
                    $lane
                })
            }))
        };
    }
    macro_rules! comparison {
        (|$a:ident, $b:ident| $test:expr) => {
            VectorOp::new(
                F::TYPE.mask(),
                F::TYPE,
                vectorised!(|operands, [result, _]| {
                    let (first, second) = (F::read(operands.bytes(1)), F::read(operands.bytes(2)));
                    fill_mask::<F::Bits>(result, |lane| {
                        let ($a, $b) = (first[lane], second[lane]);
                        $test
                    })
                }),
            )
        };
    }
    // These keep a NaN as it is.
    macro_rules! by_bits {
        (|$a:ident| $lane:expr) => {
            VectorOp::moving(F::TYPE, F::TYPE, |operands, [result, _]| {
                F::Bits::fill(result, |lane| {
                    let $a = F::Bits::get(operands.bytes(1), lane);
                    $lane
                })
            })
        };
    }
    let stand_in = |op| VectorOp {
        is_stand_in: true,
        ..op
    };
    Some(match verb {
        "add" => by_lanes!(|a 1, b 2| a + b),
        "sub" => by_lanes!(|a 1, b 2| a - b),
        "mul" => by_lanes!(|a 1, b 2| a * b),
        "mula" | "mulan" | "madd" | "maddn" => {
            by_lanes!(|d 0, a 1, b 2| F::fused(a, b, d)).accumulating()
        }
        "muls" | "mulsn" | "msub" | "msubn" => {
            by_lanes!(|d 0, a 1, b 2| F::fused(-a, b, d)).accumulating()
        }
        "mulsone" => by_lanes!(|a 1, b 2| F::fused(-a, b, 1.0)),
        "min" => by_lanes!(|a 1, b 2| if a < b { a } else { b }).reaching(Reach::Chosen),
        "max" => by_lanes!(|a 1, b 2| if a > b { a } else { b }).reaching(Reach::Chosen),
        "abs" => by_bits!(|a| a & F::Bits::MOST),
        "neg" => by_bits!(|a| a ^ F::Bits::LEAST),
        "mov" => by_bits!(|a| a),
        "const" => VectorOp::new(F::TYPE, F::TYPE, |operands, [result, _]| {
            F::fill(result, |_| {
                [0.0, 1.0, 2.0, 0.5][operands.number(1) as usize % 4]
            })
        }),
        "ficeil" => by_lanes!(|a 1| a.ceil()),
        "fifloor" => by_lanes!(|a 1| a.floor()),
        "fitrunc" => by_lanes!(|a 1| a.trunc()),
        "firound" => by_lanes!(|a 1| a.round()),
        "oeq" => comparison!(|a, b| a == b),
        "olt" => comparison!(|a, b| a < b),
        "ole" => comparison!(|a, b| a <= b),
        "ult" => comparison!(|a, b| (a < b) | a.is_nan() | b.is_nan()),
        "ule" => comparison!(|a, b| (a <= b) | a.is_nan() | b.is_nan()),
        "trunc" | "trunc16" => to_integers::<F, F::Bits>(),
        "utrunc" | "utrunc16" => to_integers::<F, <F::Bits as Integer>::Unsigned>(),
        "float" => from_integers::<F, I32>(),
        "ufloat" => from_integers::<F, U32>(),

        "recip0" => stand_in(by_lanes!(|a 1| 1.0 / a)),
        "rsqrt0" => stand_in(by_lanes!(|a 1| F::narrowed(1.0 / f64::from(a).sqrt()))),
        "mkdadj" => stand_in(by_lanes!(|d 0, a 1| a / d).accumulating()),
        "mksadj" => stand_in(by_lanes!(|a 1| a.sqrt())),
        "div0" | "sqrt0" | "nexp01" | "addexpm" => stand_in(by_lanes!(|a 1| a)),
        "addexp" | "divn" => stand_in(by_lanes!(|d 0| d).accumulating().reaching(Reach::Bytes)),
        _ => return None,
    })
}

pub fn named(name: &str) -> Option<VectorOp> {
    let widened: Formula = vectorised!(|operands, [result, _]| {
        let halves = Half::read(operands.bytes(1));
        Single::fill(result, |lane| halves[2 * lane + operands.part % 2])
    });
    let narrowed: Formula = vectorised!(|operands, [result, _]| {
        let singles = Single::read(operands.bytes(1));
        Half::fill(result, |lane| {
            if lane % 2 == 0 {
                singles[lane / 2]
            } else {
                0.0
            }
        })
    });
    let widened = VectorOp::new(Single::TYPE, Half::TYPE, widened);
    let narrowed = VectorOp::new(Half::TYPE, Single::TYPE, narrowed);
    match name {
        "cvtf32f16" => Some(widened.scalar()),
        "cvtf16f32" => Some(narrowed.scalar()),
        "cvtf32nxf16_0" => Some(widened),
        "cvtf32nxf16_1" => Some(widened.of_part(1)),
        "cvtf16n_2xf32_0" => Some(narrowed),
        "float16nx16" => Some(from_integers::<Half, I16>()),
        "ufloat16nx16" => Some(from_integers::<Half, U16>()),
        "floatn_2x32" => Some(from_integers::<Single, I32>()),
        _ if let Some(verb) = name.strip_suffix("nxf16") => of_lanes::<Half>(verb),
        _ if let Some(verb) = name.strip_suffix("n_2xf32") => of_lanes::<Single>(verb),
        _ if let Some(verb) = name.strip_suffix(".h") => {
            of_lanes::<Half>(verb).map(VectorOp::scalar)
        }
        _ => of_lanes::<Single>(name.strip_suffix(".s")?).map(VectorOp::scalar),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn singles_become_the_librarys_halves() {
        // These are all singles that are a half, a tie or next to one, and many more.
        for high in 0..1_u32 << 20 {
            for single in [0, 1, 0xFFF].map(|low| f32::from_bits(high << 12 | low)) {
                let expected = Some(f16::from_f32(single)).filter(|half| !half.is_nan());
                assert_eq!(
                    half_of(single),
                    expected.map_or(0x7E00, f16::to_bits),
                    "{single}"
                );
            }
        }
    }
}
