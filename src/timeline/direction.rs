//! The two ways through a run.

use super::Timeline;
use crate::model::{EventIndex, EventRange};

/// One of the two ways through a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Towards later events.
    Forward,
    /// Towards earlier events.
    Backward,
}

impl Direction {
    /// The direction of a signed distance, which is backward if that is negative.
    pub fn of(distance: i32) -> Self {
        if distance < 0 {
            Self::Backward
        } else {
            Self::Forward
        }
    }

    pub(crate) fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }

    /// Gives `items` in the order in which they are met going this way.
    pub fn order<'a, T>(
        self,
        items: impl DoubleEndedIterator<Item = T> + 'a,
    ) -> Box<dyn Iterator<Item = T> + 'a> {
        match self {
            Self::Forward => Box::new(items),
            Self::Backward => Box::new(items.rev()),
        }
    }

    /// The first of `items` that is met going this way.
    #[inline]
    pub fn nearest<T>(self, mut items: impl DoubleEndedIterator<Item = T>) -> Option<T> {
        match self {
            Self::Forward => items.next(),
            Self::Backward => items.next_back(),
        }
    }
}

impl Timeline {
    /// The indices of all the run's events.
    pub fn events(&self) -> EventRange {
        self.end().past()
    }

    /// The last event going that way, which is the run's first when going backward.
    pub fn edge(&self, direction: Direction) -> EventIndex {
        match direction {
            Direction::Forward => self.last(),
            Direction::Backward => EventIndex::FIRST,
        }
    }

    /// The events on one side of `index`.
    pub fn beyond(&self, index: EventIndex, direction: Direction) -> EventRange {
        match direction {
            Direction::Forward => (index + 1).until(self.end()),
            Direction::Backward => index.past(),
        }
    }

    /// Event `index` and those on one side of it.
    pub fn onwards(&self, index: EventIndex, direction: Direction) -> EventRange {
        match direction {
            Direction::Forward => index.until(self.end()),
            Direction::Backward => (index + 1).past(),
        }
    }
}
