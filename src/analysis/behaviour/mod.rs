//! Compares two builds by what they did. Their events part at the first instruction, and their
//! addresses differ.
//!
//! Objects are compared by their types, so padding does not count and a pointer counts as what it
//! points to. What cannot be told apart from a change of layout is named, and is no difference.

mod build;
mod objects;
mod outputs;
mod pointers;
mod strays;
mod values;

use crate::model::EventIndex;
use crate::timeline::Timeline;
use crate::trace::TraceError;
use build::Build;

pub struct Side {
    pub text: String,
    /// For bytes, their last write.
    pub event: Option<EventIndex>,
}

pub struct Difference {
    pub subject: String,
    pub sides: [Side; 2],
}

/// Something that the builds may or may not have alike.
pub struct Uncompared {
    pub subject: String,
    pub reason: String,
}

#[derive(Default)]
pub struct Behaviour {
    pub differences: Vec<Difference>,
    pub uncompared: Vec<Uncompared>,
    pub objects_compared: usize,
}

/// How two values compare, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Same,
    /// With the reason.
    Unknown(&'static str),
    Different,
}

impl Behaviour {
    fn leave_out(&mut self, subject: String, reason: impl Into<String>) {
        self.uncompared.push(Uncompared {
            subject,
            reason: reason.into(),
        });
    }
}

/// One difference for each console, list of replies, window, object and other page that has any.
pub fn compare_behaviour(timelines: [&Timeline; 2]) -> Result<Behaviour, TraceError> {
    let (ours, theirs) = rayon::join(|| Build::of(timelines[0]), || Build::of(timelines[1]));
    let mut builds = [ours?, theirs?];
    let mut behaviour = Behaviour::default();
    let pairs = objects::pair(&mut builds, &mut behaviour);
    outputs::compare(&builds, &mut behaviour)?;
    strays::compare(&builds, &mut behaviour)?;
    for pair in pairs {
        values::compare(&builds, pair, &mut behaviour)?;
    }
    Ok(behaviour)
}
