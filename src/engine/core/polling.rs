//! Finds a core that can only go round a loop again.
//!
//! Comparing the whole state at each jump back would cost more than running the loop. So a jump
//! back only hashes the visible registers. When an address sees the same hash twice running, one
//! further turn is watched exactly: all registers, and every word that it touches.

use super::{Consequence, Cpu};
use crate::address::{Addr, Region};
use crate::isa::Special;
use crate::model::event::{Polled, StopReason};
use crate::model::{Location, LoopWatch, Pacing, Span, Visit};

const VISITS: usize = 64;
/// A loop that touches more words than this is taken to be at work.
pub(super) const MOST_WORDS: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Touch {
    Load,
    /// Of a constant, which nobody waits on.
    LoadLiteral,
    Store,
}

impl Touch {
    #[inline]
    pub fn loading(is_literal: bool) -> Self {
        if is_literal {
            Self::LoadLiteral
        } else {
            Self::Load
        }
    }
}

impl Cpu<'_> {
    #[inline]
    fn pacing(&mut self) -> &mut Pacing {
        &mut self.progress.cores[self.core.index()]
    }

    /// The loop has done something whose outcome the next turn need not share.
    pub(super) fn abandon_watch(&mut self) {
        self.pacing().watch = None;
        self.is_watched = false;
    }

    #[inline]
    pub(super) fn expire_watch(&mut self) {
        let done = self.state().instructions;
        self.is_watched = self
            .pacing()
            .watch
            .as_ref()
            .is_some_and(|watch| done <= watch.deadline);
        if !self.is_watched {
            self.pacing().watch = None;
        }
    }

    /// After an instruction that jumped back. `is_idle` says that it did nothing else.
    #[inline]
    pub(super) fn jumped_back(&mut self, is_idle: bool) {
        let state = self.state();
        let head = state.pc;
        if head == self.pc && is_idle {
            return self.afterwards(Consequence::Wait(StopReason::Spin, Vec::new()));
        }
        let done = state.instructions;
        let hash = state.visible_hash() ^ head.0;
        // Two loops that share an entry now will not once the count has doubled.
        let salt = 0x9E37_79B1_u32.wrapping_mul(2 * (done | 1023).ilog2() + 1);
        let position = (head.0.wrapping_mul(salt) >> 26) as usize % VISITS;
        let visits = &mut self.pacing().visits;
        if visits.len() != VISITS {
            visits.resize(VISITS, Visit::default());
        }
        let last = visits[position];
        let repeats = if last.hash == hash {
            last.repeats.wrapping_add(1)
        } else {
            0
        };
        visits[position] = Visit {
            hash,
            instructions: done as u32,
            repeats,
        };
        if self.is_watched {
            self.expire_watch();
        }
        if self.is_watched && self.conclude_watch(head) {
            self.pacing().visits[position] = Visit::default();
        // A loop that counts in memory alone looks the same each time, and is watched ever more
        // rarely.
        } else if !self.is_watched && repeats.is_power_of_two() {
            let period = (done as u32).wrapping_sub(last.instructions);
            self.pacing().watch = Some(LoopWatch {
                head,
                deadline: done + u64::from(period),
                registers: self.state().all_registers_but(Special::Ccount),
                words: Vec::new(),
            });
            self.is_watched = true;
        }
    }

    /// Says whether the core polls.
    #[cold]
    fn conclude_watch(&mut self, head: Addr) -> bool {
        let Some(watch) = self.pacing().watch.take_if(|watch| watch.head == head) else {
            return false;
        };
        self.is_watched = false;
        let polls = watch.registers == self.state().all_registers_but(Special::Ccount)
            && self.are_unchanged(&watch.words);
        if polls {
            self.afterwards(Consequence::Wait(StopReason::Polling, watch.words));
        }
        polls
    }

    pub(super) fn are_unchanged(&self, words: &[Polled]) -> bool {
        words.iter().all(|word| {
            let changed = (self.peek(word.at) ^ word.value).to_le_bytes();
            (0..4).all(|byte| word.touched >> byte & 1 == 0 || changed[byte] == 0)
        })
    }

    #[cold]
    pub(super) fn note(&mut self, touch: Touch, at: Location, width: u8) {
        let value = self.peek(at.bank.at(Addr(at.address.0 & !3)));
        let done = self.state().instructions;
        if let Some(watch) = &mut self.pacing().watch {
            note(watch, touch, at.span(width.into()), value, done);
            if watch.words.len() > MOST_WORDS {
                self.abandon_watch();
            }
        }
    }
}

/// `value` is the whole word that holds the bytes, and `done` the core's count of instructions.
#[inline(never)]
pub(super) fn note(watch: &mut LoopWatch, touch: Touch, touched: Span, value: u32, done: u64) {
    let Region { base, size } = touched.region;
    let bytes = ((1 << size) - 1) << (base.0 % 4);
    let at = touched.bank.at(Addr(base.0 & !3));
    let words = &mut watch.words;
    let position = words
        .binary_search_by_key(&at.key(), |word| word.at.key())
        .unwrap_or_else(|position| {
            words.insert(
                position,
                Polled {
                    at,
                    value,
                    touched: 0,
                    awaited: 0,
                    age: 0,
                },
            );
            position
        });
    let word = &mut words[position];
    if touch == Touch::Load {
        word.awaited |= bytes & !word.touched;
    }
    word.touched |= bytes;
    word.age = watch.deadline.saturating_sub(done) as u32;
}
