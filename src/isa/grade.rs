//! How far a fact can be trusted.

use serde::Deserialize;
use strum::{Display, EnumString};

/// The kind of evidence behind a fact. The grades are ordered from the firmest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    /// It agrees with real Vision Q7 binaries, GNU binutils or QEMU.
    Checked,
    /// Others measured it on a Trainium 3 device.
    Measured,
    /// It fits its uses in real code, but nothing confirms it directly.
    Inferred,
    /// It comes from a published analysis or source.
    Reported,
    /// It is the model's own choice, where nothing is published.
    Assumed,
    /// The operation's name and operands are known, but its effect is not.
    Listed,
}

impl Grade {
    /// The grade's definition, worded to follow a subject such as "What is checked".
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Checked => "agrees with real Vision Q7 binaries, GNU binutils or QEMU",
            Self::Measured => "was measured on a Trainium 3 device, by others",
            Self::Inferred => "fits its uses in real code, but nothing confirms it directly",
            Self::Reported => "comes from a published analysis or source",
            Self::Assumed => "is the model's own choice, where nothing is published",
            Self::Listed => "has a known name and operands, and no known effect",
        }
    }
}
