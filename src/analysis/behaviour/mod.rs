//! Compares two builds by what they did. Their events part at the first instruction, and their
//! addresses differ.
//!
//! Objects are compared by their types, so padding does not count and a pointer counts as what it
//! points to. What cannot be told apart from a change of layout is named, and is no difference.

mod build;
mod objects;
mod outputs;
mod pairing;
mod pointers;
mod report;
mod strays;
mod values;

pub use report::{Behaviour, Difference, Uncompared, Witness};

use crate::timeline::Timeline;
use crate::trace::TraceError;
use build::Build;

/// Compares two runs. It reports at most one difference for each console, list of replies, window,
/// object and other stretch of words.
pub fn compare_behaviour(timelines: [&Timeline; 2]) -> Result<Behaviour, TraceError> {
    let (ours, theirs) = rayon::join(|| Build::of(timelines[0]), || Build::of(timelines[1]));
    let mut builds = [ours?, theirs?];
    let mut behaviour = Behaviour::default();
    let pairs = pairing::pair(&mut builds, &mut behaviour);
    outputs::compare(&builds, &mut behaviour)?;
    strays::compare(&builds, &mut behaviour)?;
    for pair in pairs {
        values::compare(&builds, pair, &mut behaviour)?;
    }
    Ok(behaviour)
}
