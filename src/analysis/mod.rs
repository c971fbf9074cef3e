//! Answers that take more than a search: why a place holds its value, how two runs differ, and
//! findings that the engine does not make.

mod behaviour;
mod boot_steps;
mod diff;
mod excerpt;
mod executed;
mod expectations;
mod findings;
mod image;
mod outputs;
mod pass;
mod poison;
mod profile;
mod races;
mod relocations;
mod uart;
mod uninitialised;
mod why;

pub use behaviour::{Behaviour, Difference, Uncompared, Witness, compare_behaviour};
pub use boot_steps::{BootStep, BootStepKind, BootSteps, boot_steps};
pub use diff::{Divergence, first_divergence};
pub use executed::{executed_addresses, spot_in_listing};
pub(crate) use findings::{Analyses, is_analysed};
pub use findings::{can_fail, errors, errors_at, findings, is_withdrawn, remarks};
pub use image::{ByteCause, Mismatch, MismatchGroup, image_mismatches, mismatch_groups};
pub(crate) use pass::Setting;
pub use poison::{PoisonCause, PoisonStretch, end_of_library, poison_after};
pub use profile::{CallCycles, Cost, FunctionCost, LineCost, Profile};
pub(crate) use races::{Trial, Trials};
pub use relocations::{RelocationCounts, Tally};
pub(crate) use uart::may_lack_uart;
pub use uart::{LikelyUart, likely_uart};
pub(crate) use why::MOST_BYTES;
pub use why::{Branch, Chain, Link, LinkId, LinkKind, OtherInput, follow, why};
