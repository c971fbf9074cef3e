//! Random inputs for each routine, with the host's answers.

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use q7dbg::address::Addr;
use std::cmp::Ordering;

/// It has room for several vectors, so that routines reach their main loops.
pub const BUFFER: usize = 1024;
const HALF: usize = BUFFER / 2;

pub enum Expected {
    Word(u32),
    Long(u64),
    Double(f64),
    Sign(Ordering),
}

impl Expected {
    pub fn accepts(&self, result: u64) -> bool {
        match *self {
            Self::Word(word) => result as u32 == word,
            Self::Long(long) => result == long,
            Self::Double(double) if double.is_nan() => f64::from_bits(result).is_nan(),
            Self::Double(double) => result == double.to_bits(),
            Self::Sign(order) => (result as i32).cmp(&0) == order,
        }
    }
}

pub struct Case {
    pub arguments: [u32; 4],
    pub expected: Expected,
    pub before: [u8; BUFFER],
    pub after: [u8; BUFFER],
}

pub struct Routine {
    pub name: &'static str,
    /// It is given the address of the case's buffer.
    pub case: fn(&mut TestRng, Addr) -> Case,
}

fn of_longs(x: u64, y: u64, expected: Expected) -> Case {
    Case {
        arguments: [x, x >> 32, y, y >> 32].map(|half| half as u32),
        expected,
        before: [0; BUFFER],
        after: [0; BUFFER],
    }
}

/// Often with near exponents, so that both operands matter, and sometimes at an edge.
fn doubles(random: &mut TestRng, operation: fn(f64, f64) -> f64) -> Case {
    const EDGES: [f64; 7] = [
        0.0,
        -0.0,
        1.0,
        f64::INFINITY,
        f64::NAN,
        f64::MAX,
        f64::MIN_POSITIVE,
    ];
    let [x, y] = [(); 2].map(|()| match random.random_range(0..10) {
        0 => EDGES[random.random_range(0..EDGES.len())],
        1 => f64::from_bits(random.random::<u64>() >> 12),
        2..5 => f64::from_bits(random.random()),
        _ => random.random_range(-1e6..1e6),
    });
    of_longs(x.to_bits(), y.to_bits(), Expected::Double(operation(x, y)))
}

fn longs(random: &mut TestRng, operation: fn(u64, u64) -> u64) -> Case {
    let [x, y] = [(); 2].map(|()| (random.random::<u64>() >> random.random_range(0..64)).max(1));
    of_longs(x, y, Expected::Long(operation(x, y)))
}

fn words(random: &mut TestRng, operation: fn(u32, u32) -> u64) -> Case {
    let [x, y] =
        [(); 2].map(|()| ((random.random::<i32>() >> random.random_range(0..32)) as u32).max(1));
    of_longs(
        u64::from(x) | u64::from(y) << 32,
        0,
        Expected::Word(operation(x, y) as u32),
    )
}

/// `div` and `ldiv` return both parts.
fn quotient_and_remainder(random: &mut TestRng, _: Addr) -> Case {
    let case = words(random, |_, _| 0);
    let [x, y, ..] = case.arguments.map(|word| word as i32);
    Case {
        expected: Expected::Long(
            u64::from(x.wrapping_div(y) as u32) | u64::from(x.wrapping_rem(y) as u32) << 32,
        ),
        ..case
    }
}

/// Two strings in one buffer, at any alignment, that often start alike.
struct Strings {
    base: Addr,
    bytes: [u8; BUFFER],
    first: usize,
    second: usize,
    count: usize,
    letter: u8,
}

impl Strings {
    fn new(random: &mut TestRng, base: Addr) -> Self {
        let letter = |random: &mut TestRng| b"abcdefgh\x80\xfe"[random.random_range(0..10)];
        let mut bytes = [0; BUFFER].map(|_| letter(random));
        let first = random.random_range(0..64);
        let second = HALF + random.random_range(0..64);
        bytes.copy_within(first..first + random.random_range(0..100), second);
        for start in [first, second] {
            bytes[start + random.random_range(0..100)] = 0;
        }
        Self {
            base,
            bytes,
            first,
            second,
            count: random.random_range(0..HALF - 64) >> random.random_range(0..3),
            letter: letter(random),
        }
    }

    fn address(&self, offset: usize) -> u32 {
        (self.base + offset as u32).0
    }

    fn text(&self, start: usize) -> &[u8] {
        self.bytes[start..]
            .split(|&byte| byte == 0)
            .next()
            .unwrap_or_default()
    }

    fn counted(&self, start: usize) -> &[u8] {
        &self.bytes[start..][..self.count]
    }

    /// The arguments are the first string, `second` and the count.
    fn case(&self, second: u32, expected: Expected) -> Case {
        Case {
            arguments: [self.address(self.first), second, self.count as u32, 0],
            expected,
            before: self.bytes,
            after: self.bytes,
        }
    }

    fn search(&self, position: Option<usize>) -> Case {
        self.case(
            self.letter.into(),
            Expected::Word(position.map_or(0, |position| self.address(self.first + position))),
        )
    }

    fn copy(&self, from: usize) -> Case {
        let mut case = self.case(self.address(from), Expected::Word(self.address(self.first)));
        case.after.copy_within(from..from + self.count, self.first);
        case
    }

    fn fill(&self) -> Case {
        let mut case = self.case(self.letter.into(), Expected::Word(self.address(self.first)));
        case.after[self.first..][..self.count].fill(self.letter);
        case
    }
}

macro_rules! numbers {
    ($name:literal, $inputs:ident, $operation:expr) => {
        Routine {
            name: $name,
            case: |random, _| $inputs(random, $operation),
        }
    };
}

macro_rules! strings {
    ($name:literal, $case:expr) => {
        Routine {
            name: $name,
            case: |random, base| ($case as fn(Strings) -> Case)(Strings::new(random, base)),
        }
    };
}

pub const ROUTINES: &[Routine] = &[
    numbers!("__adddf3", doubles, |x, y| x + y),
    numbers!("__subdf3", doubles, |x, y| x - y),
    numbers!("__muldf3", doubles, |x, y| x * y),
    numbers!("__divdf3", doubles, |x, y| x / y),
    numbers!("__divsi3", words, |x, y| (x as i32).wrapping_div(y as i32)
        as u64),
    numbers!("__modsi3", words, |x, y| (x as i32).wrapping_rem(y as i32)
        as u64),
    numbers!("__udivsi3", words, |x, y| (x / y).into()),
    numbers!("__umodsi3", words, |x, y| (x % y).into()),
    numbers!("__udivdi3", longs, |x, y| x / y),
    numbers!("__umoddi3", longs, |x, y| x % y),
    Routine {
        name: "div",
        case: quotient_and_remainder,
    },
    Routine {
        name: "ldiv",
        case: quotient_and_remainder,
    },
    strings!("strlen", |s| s
        .case(0, Expected::Word(s.text(s.first).len() as u32))),
    strings!("strnlen", |s| s.case(
        s.count as u32,
        Expected::Word(s.text(s.first).len().min(s.count) as u32)
    )),
    strings!("strnlen_s", |s| s.case(
        s.count as u32,
        Expected::Word(s.text(s.first).len().min(s.count) as u32)
    )),
    strings!("strcmp", |s| s.case(
        s.address(s.second),
        Expected::Sign(s.text(s.first).cmp(s.text(s.second)))
    )),
    strings!("memcmp", |s| s.case(
        s.address(s.second),
        Expected::Sign(s.counted(s.first).cmp(s.counted(s.second)))
    )),
    strings!("strchr", |s| s
        .search(memchr::memchr(s.letter, s.text(s.first)))),
    strings!("strrchr", |s| s
        .search(memchr::memrchr(s.letter, s.text(s.first)))),
    strings!("memchr", |s| s
        .search(memchr::memchr(s.letter, s.counted(s.first)))),
    strings!("memcpy", |s| s.copy(s.second)),
    strings!("memmove", |s| s.copy(s.second - HALF)),
    strings!("memset", |s| s.fill()),
    strings!("__vec_memcpy", |s| s.copy(s.second)),
    strings!("__vec_memset", |s| s.fill()),
];
