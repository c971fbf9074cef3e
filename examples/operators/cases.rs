//! Six calls, each with its inputs and the output that the library must give.
//!
//! A library's first parameter is a plan, which the host's compiler makes. Each family of libraries has
//! its own. The offsets here were read from their code, and the bytes that no case names are 0.

use half::f16;

// These are a plan's numbers for the type of a tensor.
const INT8: i32 = 1;
const INT16: i32 = 3;
const HALF: i32 = 9;

pub struct Case {
    pub name: &'static str,
    pub plan: Vec<u8>,
    pub inputs: Vec<Vec<u8>>,
    pub expected: Vec<u8>,
}

/// A plan of `size` bytes, with some words from each of several offsets on.
fn plan(size: usize, parts: &[(usize, &[i32])]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    for (offset, words) in parts {
        let own = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        bytes[*offset..][..own.len()].copy_from_slice(&own);
    }
    bytes
}

/// The bytes in a row, the rows, the tiles and four pitches, for tiles of one row that lie end to end.
fn transfer(size: i32, tiles: i32) -> [i32; 7] {
    [size, 1, tiles, size, size, size, size]
}

fn one_input(size: i32, of_type: i32, lane: i32, more: &[(usize, &[i32])]) -> Vec<u8> {
    let whole = &transfer(size, 1)[..];
    let common: [(_, &[_]); 6] = [
        (32, &[of_type]),
        (72, &[of_type]),
        (124, &[1, 1, 0, 0, lane]),
        (156, whole),
        (228, whole),
        (264, whole),
    ];
    plan(304, &[&common, more].concat())
}

/// `rule` has the upper and the lower bound, a factor and a shift.
fn two_inputs(size: i32, of_type: i32, lane: i32, rule: [i32; 4]) -> Vec<u8> {
    let whole = &transfer(size, 1)[..];
    let types = [32, 72, 112].map(|offset| (offset, std::slice::from_ref(&of_type)));
    let rest: [(_, &[_]); 6] = [
        (132, &[lane, 0, 1]),
        (332, &[1, 1]),
        (604, whole),
        (640, whole),
        (676, whole),
        (704, &rule),
    ];
    plan(744, &[&types[..], &rest].concat())
}

/// Numbers from -128 to 127, in no simple order.
fn noise(count: i64, step: i64) -> impl Iterator<Item = i64> + Clone {
    (0..count).map(move |i| (i * i + i * step) % 256 - 128)
}

fn bytes(values: impl Iterator<Item = i64>) -> Vec<u8> {
    values.map(|value| value as u8).collect()
}

fn shorts(values: impl Iterator<Item = i64>) -> Vec<u8> {
    values
        .flat_map(|value| (value as i16).to_le_bytes())
        .collect()
}

fn halves(values: impl Iterator<Item = f32>) -> Vec<u8> {
    values
        .flat_map(|value| f16::from_f32(value).to_le_bytes())
        .collect()
}

fn relu() -> Case {
    let x = noise(1000, 37);
    Case {
        name: "es_onnx_relu_s8s8",
        plan: one_input(1000, INT8, 1, &[]),
        expected: bytes(x.clone().map(|x| x.max(0))),
        inputs: vec![bytes(x)],
    }
}

fn leaky_relu() -> Case {
    let x = noise(1000, 37).map(|x| x as f32 / 16.0);
    Case {
        name: "es_onnx_leaky_relu",
        plan: one_input(
            2000,
            HALF,
            2,
            &[(88, &[0.25_f32.to_bits() as i32]), (292, &[2, 2])],
        ),
        expected: halves(x.clone().map(|x| if x > 0.0 { x } else { x / 4.0 })),
        inputs: vec![halves(x)],
    }
}

fn add() -> Case {
    let (x, y) = (noise(1000, 37), noise(1000, 101));
    let scaled = |(x, y): (i64, i64)| (((x + y) * 11585 + (1 << 13)) >> 14).clamp(-100, 100);
    Case {
        name: "es_onnx_add_s8s8_clip",
        plan: two_inputs(1000, INT8, 1, [100, -100, 11585, 14]),
        expected: bytes(x.clone().zip(y.clone()).map(scaled)),
        inputs: vec![bytes(x), bytes(y)],
    }
}

/// This library stores too few bytes of a last, partial vector, so it gets a multiple of 32 elements.
fn multiply() -> Case {
    let (x, y) = (
        noise(992, 37).map(|x| x * 251),
        noise(992, 101).map(|y| y * 199),
    );
    let scaled = |(x, y): (i64, i64)| ((x * y * 11585 + (1 << 27)) >> 28).clamp(-30000, 30000);
    Case {
        name: "es_onnx_mul_s16s16_clip",
        plan: two_inputs(1984, INT16, 2, [30000, -30000, 11585, 28]),
        expected: shorts(x.clone().zip(y.clone()).map(scaled)),
        inputs: vec![shorts(x), shorts(y)],
    }
}

/// Finds the greatest value in each of 37 rows of 100.
fn reduce_max() -> Case {
    let x = Vec::from_iter(noise(3700, 37).map(|x| x * (x.rem_euclid(7) + 100)));
    let scale = 1_f32.to_bits() as i32;
    Case {
        name: "es_onnx_reduce_max_s16s16",
        plan: plan(
            280,
            &[
                (8, &[1]),
                (88, &[scale, 1, 0x8000]),
                (120, &[100, 100, 37]),
                (212, &transfer(200, 37)),
                (248, &transfer(74, 1)),
            ],
        ),
        expected: shorts(x.chunks(100).filter_map(|row| row.iter().copied().max())),
        inputs: vec![shorts(x.into_iter())],
    }
}

fn divide() -> Case {
    let x = noise(1000, 37).map(|x| x as f32);
    let y = noise(1000, 101).map(|y| (y.rem_euclid(13) + 1) as f32);
    let (whole, bounds) = (
        &transfer(2000, 1)[..],
        [6e4, -6e4].map(|bound| f16::from_f32(bound).to_bits().into()),
    );
    Case {
        name: "es_onnx_div_f16f16",
        plan: plan(
            824,
            &[
                (32, &[HALF]),
                (204, &[2]),
                (216, &[1]),
                (412, &[1, 1]),
                (684, whole),
                (720, whole),
                (756, whole),
                (784, &bounds),
            ],
        ),
        expected: halves(x.clone().zip(y.clone()).map(|(x, y)| x / y)),
        inputs: vec![halves(x), halves(y)],
    }
}

pub fn all() -> [Case; 6] {
    [
        relu(),
        leaky_relu(),
        add(),
        multiply(),
        reduce_max(),
        divide(),
    ]
}
