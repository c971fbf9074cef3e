//! AWS's chips, by the code names that its files use.

/// A generation of AWS's chips. The variants are in the order of the runtime's core types.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    serde::Serialize,
    serde::Deserialize,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum Chip {
    /// The chip of trn1 and inf2 instances.
    Sunda,
    /// The chip of trn2 instances.
    Cayman,
    /// A chip of trn3 instances.
    Mariana,
    /// The other chip of trn3 instances, which uses Mariana's target.
    MarianaPlus,
    /// A chip whose instances are not known.
    Maverick,
}

impl Chip {
    /// How the names in a host library begin, such as `MARIANA_PLUS`.
    pub(crate) fn prefix(self) -> &'static str {
        self.into()
    }

    /// The name of the built-in target for the chip's blobs and firmware. Maverick's is assumed.
    pub fn target(self) -> &'static str {
        match self {
            Self::Sunda => "sunda",
            Self::Cayman => "cayman",
            Self::Mariana | Self::MarianaPlus | Self::Maverick => "mariana",
        }
    }
}

impl std::fmt::Display for Chip {
    /// Writes the chip's name, with the instances that have it where those are known.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Sunda => "Sunda (trn1 or inf2)",
            Self::Cayman => "Cayman (trn2)",
            Self::Mariana => "Mariana (trn3)",
            Self::MarianaPlus => "Mariana Plus (trn3)",
            Self::Maverick => "Maverick",
        })
    }
}
