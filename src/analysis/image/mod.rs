//! Explains how another loader's image differs from the model's.

mod causes;
mod groups;
mod mismatch;

pub use groups::{MismatchGroup, mismatch_groups};
pub use mismatch::{ByteCause, Mismatch, image_mismatches};
