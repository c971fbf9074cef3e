//! What a comparison of two runs comes to.

use crate::model::EventIndex;

pub struct Witness {
    pub text: String,
    /// For bytes, their last write.
    pub event: Option<EventIndex>,
}

pub struct Difference {
    pub subject: String,
    pub sides: [Witness; 2],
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
    /// With the reason.
    Unknown(&'static str),
    Different,
}
