//! A core's registers, the window through which it sees them, and their names.

use crate::isa::dispatch::DispatchState;
use crate::isa::mpu::EntryId;
use crate::isa::{AddressRegister, External, Field, Lane, LaneType, Special, WideRegister};
use deranged::RangedU8;
use std::ops::Range;

/// One of the 64 address registers. The window decides which of them a0 to a15 are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Physical(RangedU8<0, 63>);

impl Default for Physical {
    fn default() -> Self {
        Self::FIRST
    }
}

impl Physical {
    pub(crate) const COUNT: usize = 64;
    const FIRST: Self = Self(RangedU8::MIN);

    /// The register with this number, or `None` if the number is above 63.
    pub fn numbered(number: u8) -> Option<Self> {
        RangedU8::new(number).map(Self)
    }

    /// The register's number, from 0 to 63.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get().into()
    }
}

/// Which of the 64 address registers an instruction sees as a0 to a15: two panes of eight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window(u8);

impl Window {
    pub(crate) const PANES: u8 = 8;
    const SWAPPED: u8 = 8;

    /// The window whose a0 is the first register of `pane`.
    #[inline]
    pub fn at(pane: u8) -> Self {
        Self(pane % Self::PANES)
    }

    /// The window that a value of `WB` selects.
    #[inline]
    pub fn of(window_base: u32) -> Self {
        Self::at(Field::WB_POSITION.of(window_base) as u8)
    }

    /// The window that `WB` and `MS` select together. While the vector moves a frame, a0 to a7 are
    /// that frame's callee's, and a8 to a15 are the frame's own.
    #[inline]
    pub(crate) fn in_state(window_base: u32, ms: u32) -> Self {
        if ms == 0 {
            return Self::of(window_base);
        }
        let pane = match DispatchState::of(ms) {
            Some(DispatchState::Overflow | DispatchState::SpillAll) => {
                Field::WB_OLDEST.of(window_base) + 1
            }
            Some(DispatchState::Underflow) => Field::WB_CURRENT.of(window_base),
            _ => return Self::of(window_base),
        };
        Self(Self::at(pane as u8).0 | Self::SWAPPED)
    }

    /// The number of the pane that holds a0 to a7, from 0 to 7.
    #[inline]
    pub fn pane(self) -> u8 {
        self.0 % Self::PANES
    }

    /// The window as one number: its pane, plus 8 if a8 to a15 lie in the pane below that.
    #[inline]
    pub fn number(self) -> u8 {
        self.0
    }

    /// The window that has this [`Window::number`].
    #[inline]
    pub fn numbered(number: u8) -> Self {
        Self(number % (2 * Self::PANES))
    }

    /// The window of the callee that is `calls` calls further in, or of a caller if it is negative.
    pub(crate) fn rotated(self, calls: i8) -> Self {
        Self::at(self.pane().wrapping_add_signed(calls))
    }

    /// Which of the 64 address registers `register` names in this window.
    #[inline]
    pub fn physical(self, register: AddressRegister) -> Physical {
        const NUMBERS: [[Physical; 16]; 16] = {
            let (mut numbers, mut next) = ([[Physical::FIRST; _]; _], 0);
            while next < 256 {
                let (window, name) = (next / 16, next % 16);
                // Adding 48 goes two panes back.
                let swap = 6 * (window & name & Window::SWAPPED as usize);
                let number = (8 * window + name + swap) % Physical::COUNT;
                numbers[window][name] = Physical(RangedU8::new_saturating(number as u8));
                next += 1;
            }
            numbers
        };
        NUMBERS[usize::from(self.0 % 16)][usize::from(register.number() % 16)]
    }

    /// The [`Register`] that one of a0 to a15 names in this window.
    #[inline]
    pub fn register(self, register: impl Into<AddressRegister>) -> Register {
        Register::Address(self.physical(register.into()))
    }

    /// The two panes that the window shows: the one for a0 to a7, then the one for a8 to a15.
    #[inline(always)]
    pub(crate) fn panes(self) -> [usize; 2] {
        [self.pane().into(), self.physical(8.into()).index() / 8]
    }

    /// Which of a0 to a15 `physical` is in this window, or `None` if it is out of view.
    pub fn name_of(self, physical: Physical) -> Option<AddressRegister> {
        AddressRegister::all().find(|&register| self.physical(register) == physical)
    }
}

/// Any register of a core, identified in a way that does not depend on the window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    /// One of the 64 address registers.
    Address(Physical),
    /// A special register, such as `PS`.
    Special(Special),
    /// One entry of the memory protection unit.
    MpuEntry(EntryId),
    /// An external register, such as the control word of an interrupt line.
    External(External),
    /// A whole wide register, such as `v3`.
    Wide(WideRegister),
    /// One lane of a wide register. An event that writes the whole writes each of its words.
    Lane(Lane),
}

impl Register {
    /// One word of a wide register.
    #[inline]
    pub fn word_of(register: WideRegister, number: u8) -> Self {
        Self::Lane(Lane {
            register,
            of_type: LaneType::U32,
            number,
        })
    }

    /// The wide register that it is, or is a lane of, and its bits there.
    pub fn wide_bits(self) -> Option<(WideRegister, Range<usize>)> {
        match self {
            Self::Wide(register) => Some((register, 0..8 * register.size())),
            Self::Lane(lane) => Some((lane.register, lane.bits())),
            _ => None,
        }
    }

    /// Each word that has some of the `bits` of a wide register, with a mask of those.
    pub fn words_with(
        register: WideRegister,
        bits: Range<usize>,
    ) -> impl Iterator<Item = (Self, u32)> {
        let below =
            |end: usize, word: usize| !u32::MAX.unbounded_shl(end.saturating_sub(32 * word) as u32);
        let own = move |word| {
            (
                Self::word_of(register, word as u8),
                below(bits.end, word) & !below(bits.start, word),
            )
        };
        (bits.start / 32..bits.end.div_ceil(32)).map(own)
    }

    /// The words in which it lies, each with a mask of its bits. Most registers are one word.
    pub fn words(self) -> Vec<(Self, u32)> {
        self.wide_bits()
            .map_or(vec![(self, u32::MAX)], |(register, bits)| {
                Self::words_with(register, bits).collect()
            })
    }

    /// Whether the two have a bit in common.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        let share = |((one, own), (other, theirs)): ((_, Range<_>), (_, Range<_>))| {
            one == other && own.start < theirs.end && theirs.start < own.end
        };
        self == other || self.wide_bits().zip(other.wide_bits()).is_some_and(share)
    }

    /// The register's name in `window`. An address register out of view is `ar0` to `ar63`.
    pub fn name(self, window: Window) -> String {
        match self {
            Self::Address(physical) => window
                .name_of(physical)
                .map_or(format!("ar{}", physical.index()), |register| {
                    register.to_string()
                }),
            Self::Special(special) => special.to_string(),
            Self::MpuEntry(entry) => format!("MPU entry {entry}"),
            Self::External(external) => external.to_string(),
            Self::Wide(register) => register.to_string(),
            Self::Lane(lane) => lane.to_string(),
        }
    }
}

/// A register as users name it, before a window says which `a2` that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterName {
    /// One of a0 to a15, in whichever window is current.
    Named(AddressRegister),
    /// A special register, such as `PS`.
    Special(Special),
    /// One of `ar0` to `ar63`, which do not depend on the window.
    Physical(Physical),
    /// A whole wide register, such as `v3`.
    Wide(WideRegister),
    /// One lane, such as `v3.f16[5]`, or one word, such as `v3.15`.
    Lane(Lane),
}

impl RegisterName {
    fn bare(word: &str) -> String {
        let word = word.to_ascii_lowercase();
        word.trim_start_matches("reg:")
            .trim_start_matches('$')
            .to_owned()
    }

    /// Whether `word` can only mean a register, as `$ms` and `reg:ms` do.
    pub(crate) fn is_marked(word: &str) -> bool {
        Self::bare(word).len() < word.len()
    }

    pub(crate) fn is_pc(word: &str) -> bool {
        ["pc", "$pc", "reg:pc", "reg:$pc"]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(word))
    }

    /// Reads `a2`, a special register, `v3`, a lane of it, or `ar0` to `ar63` for the
    /// address registers whatever the window. `$` or `reg:` may come first.
    pub fn parse(word: &str) -> Option<Self> {
        let word = Self::bare(word);
        let physical = || Physical::numbered(word.strip_prefix("ar")?.parse().ok()?);
        let named = word.parse().ok().map(Self::Named);
        named
            .or_else(|| word.parse().ok().map(Self::Special))
            .or_else(|| physical().map(Self::Physical))
            .or_else(|| word.parse().ok().map(Self::Wide))
            .or_else(|| {
                word.contains('.')
                    .then(|| word.parse().ok())
                    .flatten()
                    .map(Self::Lane)
            })
    }

    pub(crate) fn in_window(self, window: Window) -> Register {
        match self {
            Self::Named(name) => window.register(name),
            Self::Special(special) => Register::Special(special),
            Self::Physical(physical) => Register::Address(physical),
            Self::Wide(register) => Register::Wide(register),
            Self::Lane(lane) => Register::Lane(lane),
        }
    }
}
