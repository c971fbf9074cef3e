//! The names that instructions give to address registers.

use std::fmt;

/// a0 to a15.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AddressRegister(u8);

impl AddressRegister {
    pub const COUNT: u8 = 16;
    pub const RETURN_ADDRESS: Self = Self(0);
    pub const STACK_POINTER: Self = Self(1);
    /// What `call8` leaves its return address in, and the callee's a0.
    pub const FIRST_OUTGOING: Self = Self(8);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    #[inline]
    pub fn number(self) -> u8 {
        self.0
    }
}

/// By the low four bits, as an instruction's field names it.
impl From<u8> for AddressRegister {
    #[inline]
    fn from(number: u8) -> Self {
        Self(number % Self::COUNT)
    }
}

impl std::str::FromStr for AddressRegister {
    type Err = ();

    fn from_str(word: &str) -> Result<Self, ()> {
        let word = word.to_ascii_lowercase();
        let number = if word == "sp" {
            Some(1)
        } else {
            word.strip_prefix('a')
                .and_then(|digits| digits.parse().ok())
        };
        number
            .filter(|&number| number < Self::COUNT)
            .map(Self)
            .ok_or(())
    }
}

impl fmt::Display for AddressRegister {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("a{}", self.0))
    }
}

/// v0 to v31.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorRegister(u8);

impl VectorRegister {
    pub const COUNT: u8 = 32;
    /// Of 32 bits each.
    pub const WORDS: u8 = 16;

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    pub fn number(self) -> u8 {
        self.0
    }
}

impl From<u8> for VectorRegister {
    fn from(number: u8) -> Self {
        Self(number % Self::COUNT)
    }
}

impl std::str::FromStr for VectorRegister {
    type Err = ();
    fn from_str(word: &str) -> Result<Self, ()> {
        let number = word
            .strip_prefix(['v', 'V'])
            .and_then(|digits| digits.parse().ok());
        number
            .filter(|&number| number < Self::COUNT)
            .map(Self)
            .ok_or(())
    }
}

impl fmt::Display for VectorRegister {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("v{}", self.0))
    }
}
