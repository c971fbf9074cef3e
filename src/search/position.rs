//! A position in a run, as users type it.

use super::condition::Landing;
use super::query::Query;
use crate::model::EventIndex;
use crate::text;
use crate::timeline::{Timeline, first_match};
use crate::trace::{Ending, TraceError};
use std::str::FromStr;

/// A position in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum At {
    /// The event with this number.
    Event(EventIndex),
    /// The event that lies this percentage, from 0 to 100, of the way through the run.
    Percent(f64),
    /// The last event.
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
    /// Whether the position stays at the same event however much more is recorded.
    pub fn is_settled(&self, timeline: &Timeline) -> bool {
        timeline.ending() != Ending::Recording
            || matches!(*self, Self::Event(index) if index <= timeline.last())
    }

    /// The number of the event at this position. It is an error if the run has no such event.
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

/// What `--at` takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Position {
    /// A position that needs no search: an event's number, a percentage or the end.
    At(At),
    /// A bookmark, or else a query for its first match.
    Named(String),
}

impl FromStr for Position {
    type Err = String;
    fn from_str(word: &str) -> Result<Self, String> {
        let is_number = word.trim().ends_with('%')
            || word.trim().is_empty()
            || word.trim().bytes().all(|byte| byte.is_ascii_digit());
        word.parse().map(Self::At).or_else(|error| {
            if is_number {
                Err(error)
            } else {
                Ok(Self::Named(word.trim().to_owned()))
            }
        })
    }
}

impl Position {
    /// Looks the position up. If the run is still being recorded, it waits until there is a match.
    /// A query also gives the core and the frame that it matched in.
    pub fn resolve(&self, timeline: &Timeline) -> Result<(At, Option<Landing>), String> {
        let word = match self {
            Self::At(at) => return Ok((*at, None)),
            Self::Named(word) => word,
        };
        if let Some(bookmark) = timeline
            .bookmarks()
            .iter()
            .find(|bookmark| bookmark.name == *word)
        {
            return Ok((At::Event(bookmark.event), None));
        }
        let wanted = Query::parse(word, timeline).map_err(|error| {
            format!(
                "--at takes an event's number, a percentage, `end`, a bookmark or a query: {}",
                error.pointing_into(word)
            )
        })?;
        let found =
            first_match(timeline, &wanted, EventIndex::FIRST).map_err(|error| error.to_string())?;
        let remarks = wanted
            .hints()
            .iter()
            .cloned()
            .chain(wanted.unevaluated().map(|remark| remark.to_string()));
        let index = found.ok_or_else(|| {
            remarks.fold(format!("--at: no event matches {wanted}"), |all, remark| {
                all + "; " + &remark
            })
        })?;
        let landing = wanted
            .landing(&timeline.latest(), index)
            .map_err(|error| error.to_string())?;
        Ok((At::Event(landing.event), Some(landing)))
    }
}
