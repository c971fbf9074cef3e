//! What a comparison of two runs comes to.

use crate::model::EventIndex;

/// What one of the two runs shows at a difference.
pub struct Witness {
    /// The value or the output that this run has, in words.
    pub text: String,
    /// The event that produced it, if one did. For bytes in memory, that is their last write.
    pub event: Option<EventIndex>,
}

/// One thing that the two runs did differently.
pub struct Difference {
    /// What differs, such as a member of an object or the console of a core.
    pub subject: String,
    /// What the first run and the second run have there.
    pub sides: [Witness; 2],
}

/// Something that the builds may or may not have alike.
pub struct Uncompared {
    /// What was left out, such as the name of an object.
    pub subject: String,
    /// Why it could not be compared.
    pub reason: String,
}

/// The result of comparing two runs by what they did.
#[derive(Default)]
pub struct Behaviour {
    /// The things that are known to differ.
    pub differences: Vec<Difference>,
    /// The things that could not be compared.
    pub uncompared: Vec<Uncompared>,
    /// How many data objects were found in both builds and compared.
    pub objects_compared: usize,
}

impl Behaviour {
    pub(crate) fn leave_out(&mut self, subject: String, reason: impl Into<String>) {
        self.uncompared.push(Uncompared {
            subject,
            reason: reason.into(),
        });
    }
}

/// How two values compare, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Same,
    /// The comparison cannot decide, for the reason given.
    Unknown(&'static str),
    Different,
}
