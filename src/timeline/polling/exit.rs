//! Puts into words the values that end a polling loop.

/// How many of the loop's numbers are tried, and how many of those in every position of the word.
const MOST_CONSTANTS: usize = 24;
const MOST_SHIFTED: usize = 6;

/// The values that make a loop's branch go the other way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitTest {
    /// Those in which certain bits equal `value`, or those in which they do not.
    Bits {
        /// The bits that count, or `None` if all do.
        mask: Option<u32>,
        /// What those bits are compared with.
        value: u32,
        /// Whether they must equal it, rather than differ.
        is_equal: bool,
    },
    /// Those from this number up.
    AtLeast(i64),
    /// Those up to this number.
    AtMost(i64),
    /// Some values, which follow none of the other patterns.
    Other,
}

impl ExitTest {
    /// Finds the test that fits all the values tried, for `size` bytes that hold `held` now. It is `None` if no
    /// value `ends` the loop.
    pub(super) fn find(
        held: u32,
        size: u32,
        constants: &[u32],
        ends: impl Fn(u32) -> bool,
    ) -> Option<Self> {
        let (bits, all) = (8 * size, u32::MAX >> (32 - 8 * size));
        let near = |number: u32| {
            [
                number,
                number.wrapping_add(1),
                number.wrapping_sub(1),
                number.wrapping_neg(),
            ]
        };
        let mut tried = Vec::from_iter(
            constants
                .iter()
                .take(MOST_CONSTANTS)
                .copied()
                .chain([held, 0, all / 2])
                .flat_map(near),
        );
        tried.extend(
            constants
                .iter()
                .take(MOST_SHIFTED)
                .flat_map(|number| (1..bits).map(move |shift| number << shift)),
        );
        tried.extend((0..bits).map(|bit| held ^ 1 << bit));
        tried.extend((1..32_u32).map(|number| number.wrapping_mul(0x9E37_79B9)));
        tried.iter_mut().for_each(|value| *value &= all);
        let results = Vec::from_iter(tried.into_iter().map(|value| (value, ends(value))));
        let ending = || {
            results
                .iter()
                .filter(|(_, is_end)| *is_end)
                .map(|&(value, _)| value)
        };

        // The bits that matter are those that change the result when they alone are flipped.
        let bits_test = |value: u32, is_equal| {
            let flips = (0..bits)
                .map(|bit| 1 << bit)
                .filter(|bit| ends(value ^ bit) != is_equal);
            let mask = flips.sum();
            Self::Bits {
                mask: (mask != all).then_some(mask),
                value: value & mask,
                is_equal,
            }
        };
        let mut tests = vec![
            (bits_test(held, false), false),
            (bits_test(ending().next()?, true), false),
        ];
        let number = |value: u32, is_signed| match is_signed {
            true => i64::from((value << (32 - bits)) as i32 >> (32 - bits)),
            false => i64::from(value),
        };
        for is_signed in [false, true] {
            let numbers = || ending().map(|value| number(value, is_signed));
            tests.extend(
                [
                    Self::AtLeast(numbers().min()?),
                    Self::AtMost(numbers().max()?),
                ]
                .map(|test| (test, is_signed)),
            );
        }
        let fits = |&(test, is_signed): &(Self, bool)| {
            let holds = |value: u32| match test {
                Self::Bits {
                    mask,
                    value: wanted,
                    is_equal,
                } => (value & mask.unwrap_or(all) == wanted) == is_equal,
                Self::AtLeast(least) => number(value, is_signed) >= least,
                Self::AtMost(most) => number(value, is_signed) <= most,
                Self::Other => false,
            };
            // A limit is exact only if the value just beyond it does not end the loop.
            let beyond = match test {
                Self::AtLeast(limit) => Some(limit - 1),
                Self::AtMost(limit) => Some(limit + 1),
                _ => None,
            };
            results
                .iter()
                .all(|&(value, is_end)| holds(value) == is_end)
                && beyond.is_none_or(|beyond| !ends(beyond as u32 & all))
        };
        // "At least 4" is the same test as "some bit but the lowest two is set", and reads better.
        tests.sort_by_key(|(test, _)| matches!(test, Self::Bits { mask: Some(mask), .. } if !mask.is_power_of_two()));
        Some(
            tests
                .into_iter()
                .find(fits)
                .map_or(Self::Other, |(test, _)| test),
        )
    }

    /// Says what must become of `name`, as in `bit 5 of status is set`.
    pub fn of(self, name: &str) -> String {
        let number = |value: i64| {
            if value < 10 {
                value.to_string()
            } else {
                format!("{value:#x}")
            }
        };
        match self {
            Self::Bits {
                mask: Some(mask),
                value,
                is_equal,
            } if mask.is_power_of_two() => {
                let state = if (value != 0) == is_equal {
                    "set"
                } else {
                    "clear"
                };
                format!("bit {} of {name} is {state}", mask.ilog2())
            }
            Self::Bits {
                mask,
                value,
                is_equal,
            } => {
                let masked = mask.map(|mask| format!(" & {mask:#x}")).unwrap_or_default();
                format!(
                    "{name}{masked} is {}{}",
                    if is_equal { "" } else { "not " },
                    number(value.into())
                )
            }
            Self::AtLeast(least) => format!("{name} is at least {}", number(least)),
            Self::AtMost(most) => format!("{name} is at most {}", number(most)),
            Self::Other => format!("{name} has a value that the loop's test accepts"),
        }
    }
}
