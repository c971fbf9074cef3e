//! A position in a run, as users type it.

use crate::model::EventIndex;
use crate::text;
use crate::timeline::Timeline;
use crate::trace::{Ending, TraceError};
use std::str::FromStr;

/// A position in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum At {
    Event(EventIndex),
    Percent(f64),
    #[default]
    End,
}

impl FromStr for At {
    type Err = String;
    fn from_str(word: &str) -> Result<Self, String> {
        let percent = |number: &str| {
            number
                .trim()
                .parse()
                .ok()
                .filter(|percent| (0.0..=100.0).contains(percent))
        };
        match word.trim().strip_suffix('%') {
            Some(number) => percent(number)
                .map(Self::Percent)
                .ok_or("a percentage is 0% to 100%".into()),
            None if word.trim().eq_ignore_ascii_case("end") => Ok(Self::End),
            None => text::number(word)
                .map(|number| Self::Event(EventIndex(number)))
                .map_err(|_| "expected an event's number, a percentage or `end`".into()),
        }
    }
}

impl At {
    /// Whether more of a recording cannot change which event it is.
    pub fn is_settled(&self, timeline: &Timeline) -> bool {
        timeline.ending() != Ending::Recording
            || matches!(*self, Self::Event(index) if index <= timeline.last())
    }

    pub fn index(&self, timeline: &Timeline) -> Result<EventIndex, TraceError> {
        match *self {
            Self::Event(index) if index > timeline.last() => Err(TraceError::NoSuchEvent {
                index,
                count: timeline.count(),
            }),
            Self::Event(index) => Ok(index),
            Self::Percent(percent) => Ok(EventIndex(
                (timeline.last().0 as f64 * percent / 100.0) as u64,
            )),
            Self::End => Ok(timeline.last()),
        }
    }
}
