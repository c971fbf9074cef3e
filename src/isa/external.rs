//! The registers that `rer` and `wer` reach.

use super::Field;
use std::fmt;

/// An interrupt line, always below 128.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(try_from = "u8")]
pub struct Line(u8);

impl Line {
    pub(crate) const COUNT: u8 = 128;

    pub(crate) const ENABLED: Field = Field::new("enabled", 0, 0, &[]);
    pub(crate) const PENDING: Field = Field::new("pending", 1, 1, &[]);
    /// Whether the line's handler is running. Where hardware keeps this is not known, so `rer` does
    /// not show it.
    pub(crate) const ACTIVE: Field = Field::new("active", 2, 2, &[]);
    pub(crate) const PRIORITY: Field = Field::new("priority", 19, 16, &[]);

    /// Each field, and the bit that lets a write change it.
    pub(crate) const WRITABLE: [(Field, u32); 3] =
        [(Self::ENABLED, 8), (Self::PENDING, 9), (Self::PRIORITY, 15)];

    /// The line that iDMA pulses when a descriptor that asks for it is done.
    pub(crate) const IDMA_DONE: Self = Self(35);
    /// The lines of AWS's three timers.
    pub(crate) const USUAL_TIMERS: [Self; 3] = [Self(28), Self(29), Self(30)];

    /// The line's number, from 0 to 127.
    pub fn number(self) -> u8 {
        self.0
    }

    /// The external register that holds the line's enabled and pending bits and its priority.
    pub fn register(self) -> External {
        External(FIRST_LINE + 4 * u32::from(self.0))
    }
}

impl TryFrom<u8> for Line {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        (number < Self::COUNT)
            .then_some(Self(number))
            .ok_or("interrupt lines are numbered 0 to 127")
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

const FIRST_LINE: u32 = 0x12_2000;

/// An external register, by its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct External(pub u32);

impl External {
    /// The core's current priority. Only lines of a higher priority interrupt it.
    pub(crate) const CURRENT_PRIORITY: Self = Self(0x12_0008);
    /// The line that `s32si` chose. Its real address is not known, and no instruction reaches this
    /// one.
    pub(crate) const SELECTED_LINE: Self = Self(1);

    /// The interrupt line that this register controls, or `None` if it is not a line's register.
    pub fn line(self) -> Option<Line> {
        let offset = self
            .0
            .checked_sub(FIRST_LINE)
            .filter(|offset| offset % 4 == 0)?;
        u8::try_from(offset / 4).ok()?.try_into().ok()
    }

    pub(crate) fn at_reset(self) -> u32 {
        if self.line().is_some() {
            Line::PRIORITY.with(0, 1)
        } else {
            0
        }
    }
}
