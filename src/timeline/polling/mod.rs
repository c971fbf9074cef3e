//! What a polling core waits for.
//!
//! The engine lists every word that the loop reads, constant pointers too. To find those that can end
//! the loop, `turn` works the loop's last turn out again with another value in one word, and sees
//! whether a branch goes the other way. `exit` then tries enough values to put the test into words.

mod exit;
mod turn;

pub use exit::ExitTest;

use super::{Direction, Timeline, find};
use crate::address::CoreId;
use crate::model::event::{Event, Kind, KindSet, Polled};
use crate::model::{EventIndex, Span};
use crate::symbols::Symbols;
use crate::text::counted;
use crate::trace::Result;
use std::sync::{Mutex, PoisonError};
use turn::Turn;

/// Only so many of a loop's words are tried.
const MOST_TRIED: usize = 16;

/// Some bytes that a polling loop reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Awaited {
    /// Where they lie.
    pub bytes: Span,
    /// What they hold.
    pub value: u32,
    /// What would send a branch of the loop the other way, or `None` if no branch tests them.
    pub until: Option<ExitTest>,
}

impl Awaited {
    /// Names the bytes with their value, as in `0x80008 <go> = 0x0`.
    pub fn held(&self, symbols: &Symbols) -> String {
        format!(
            "{} = {:#x}",
            symbols.describe(self.bytes.region.base),
            self.value
        )
    }

    /// Says what ends the loop, as in ``until `go` is not 0``.
    pub fn goal(&self, symbols: &Symbols) -> Option<String> {
        let name = symbols
            .name_of_bytes(self.bytes.region)
            .map_or("that".into(), |name| format!("`{name}`"));
        Some(format!("until {}", self.until?.of(&name)))
    }
}

/// The answers for the last few sleeps that were asked about, since a screen asks at every frame.
type Memo = Mutex<Vec<(EventIndex, Vec<Awaited>)>>;

impl Timeline {
    /// What `core` reads in the polling loop that it last slept in before event `next`. The bytes that are
    /// likeliest to end the loop come first.
    pub fn awaited(&self, mut next: EventIndex, core: CoreId) -> Result<Vec<Awaited>> {
        while let Some(found) = find(
            self,
            &KindSet::of(&[Kind::Sleep]),
            next.past(),
            Direction::Backward,
        )? {
            next = found.index;
            let Event::Sleep(sleep) = &*found else {
                continue;
            };
            if sleep.stop.core != core {
                continue;
            }
            let memo = self.memo::<Memo>();
            let mut memo = memo.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some((_, known)) = memo.iter().find(|(index, _)| *index == next) {
                return Ok(known.clone());
            }
            let turn = Turn::before(self, next, sleep)?;
            let judge = |(number, (bytes, value)): (usize, (Span, u32))| {
                let turn = turn.as_ref().filter(|_| number < MOST_TRIED);
                let is_pointer = turn.is_some_and(|turn| turn.is_pointer(bytes, value));
                let is_overwritten = turn.is_some_and(|turn| turn.overwrites(bytes));
                // A device's register is likelier to change than one of the program's own variables.
                let is_variable = self.symbols().spot(bytes.region.base).section.is_some();
                let until = turn.and_then(|turn| {
                    ExitTest::find(value, bytes.region.size, &turn.constants(), |other| {
                        turn.ends_with(bytes, other)
                    })
                });
                (
                    (until.is_none(), is_pointer, is_overwritten, is_variable),
                    Awaited {
                        bytes,
                        value,
                        until,
                    },
                )
            };
            let mut judged = Vec::from_iter(
                Polled::awaited_among(&sleep.polled)
                    .into_iter()
                    .enumerate()
                    .map(judge),
            );
            judged.sort_by_key(|&(rank, _)| rank);
            let all = Vec::from_iter(judged.into_iter().map(|(_, awaited)| awaited));
            memo.insert(0, (next, all.clone()));
            memo.truncate(32);
            return Ok(all);
        }
        Ok(Vec::new())
    }
}

/// The note of a polling stop's sentence: its lead, and the bytes with their test.
pub(super) fn note(all: &[Awaited], symbols: &Symbols) -> Option<(String, String)> {
    let (first, others) = all.split_first()?;
    let mut note = format!("{}, {}", first.held(symbols), first.goal(symbols)?);
    if !others.is_empty() {
        note += &format!(
            "; it reads {} too",
            counted(others.len() as u64, "other word")
        );
    }
    Some((
        format!(
            "it waits on {} at ",
            counted(first.bytes.region.size, "byte")
        ),
        note,
    ))
}
