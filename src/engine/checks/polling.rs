//! Finds a core that can only go round a loop again.
//!
//! Comparing the whole state at each jump back would cost more than running the loop. So a jump
//! back only hashes the visible registers. When an address sees the same hash twice running, one
//! further turn is watched exactly: all registers, and every word that it touches. Most loops do
//! not even need the hash, because one register, their *witness*, differs turn after turn.

use crate::address::{Addr, Region};
use crate::isa::Special;
use crate::model::event::Polled;
use crate::model::{CoreState, Location, Physical, Span, Window};
use serde::{Deserialize, Serialize};

const VISITS: usize = 64;
/// After so many turns in which its witness changed, a loop is not hashed until that keeps its value.
const BUSY_TURNS: u32 = 3;
/// Watching is slow. So after a turn that is longer than this, no other such is watched for [`REST`]
/// times its length.
const SHORT_TURN: u32 = 64;
const REST: u64 = 128;
/// A loop that touches more words than this is taken to be at work.
const MOST_WORDS: usize = 4096;

/// What an instruction does with some bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Load,
    /// It loads a constant, which nobody waits on.
    LoadLiteral,
    Store,
}

/// The last jump back to some address.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Visit {
    /// The hash of the address and the registers.
    hash: u32,
    /// The low half of the core's count of instructions.
    instructions: u32,
    /// How many jumps in a row have had this hash before.
    repeats: u32,
    /// The witness, its value, and at how many jumps in a row that has been a new one.
    witness: Physical,
    held: u32,
    changes: u32,
}

impl Visit {
    /// A witness that has kept its value gives way to the next register.
    #[inline(always)]
    fn follow_witness(&mut self, core: &CoreState, window: Window) {
        self.changes = (self.changes + 1).min(BUSY_TURNS);
        if core.physical(self.witness) == self.held {
            let next = (self.witness.index() as u8 + 1).wrapping_sub(8 * window.pane());
            (self.witness, self.changes) = (window.physical(next.into()), 0);
        }
        self.held = core.physical(self.witness);
    }
}

/// One turn of a loop that may be polling.
#[derive(Serialize, Deserialize)]
struct WatchedTurn {
    head: Addr,
    /// The count of instructions by which the core must be back at the head.
    deadline: u64,
    registers: Vec<u32>,
    /// The words that the turn has touched, sorted by location.
    words: Vec<Polled>,
}

/// The register that shows a loop to be at work, and where the loop's visit lies.
#[derive(Clone, Copy)]
pub struct Witness {
    pub register: Physical,
    position: usize,
}

/// A jump back that needs a closer look.
#[derive(Clone, Copy)]
pub struct Suspect {
    position: usize,
    /// The length of the loop's last turn, if the next one should be watched.
    period: Option<u32>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct PollDetector {
    /// These are placed by a hash of their addresses.
    visits: Vec<Visit>,
    salt: u32,
    turn: Option<WatchedTurn>,
    /// The count of instructions before which no long turn is watched.
    rested: u64,
}

impl PollDetector {
    /// Whether it must see every access.
    #[inline]
    pub fn is_watching(&self) -> bool {
        self.turn.is_some()
    }

    /// The loop has done something whose outcome the next turn need not share.
    pub fn give_up(&mut self) {
        self.turn = None;
    }

    /// Gives up on a turn that is not back in time. The core has run `done` instructions.
    #[inline]
    pub fn expire(&mut self, done: u64) {
        self.turn.take_if(|turn| done > turn.deadline);
    }

    /// The core starts a turn, by whose end it will have run `done` instructions.
    pub fn begin_turn(&mut self, done: u64) {
        // Two loops that share an entry now will not once the count has doubled.
        self.salt = 0x9E37_79B1_u32.wrapping_mul(2 * (done | 1023).ilog2() + 1);
        self.visits.resize(VISITS, Visit::default());
    }

    #[inline(always)]
    fn position_of(&self, head: Addr) -> usize {
        (head.0.wrapping_mul(self.salt) >> 26) as usize
    }

    /// Gives the witness of the loop at `head`, if that alone shows that the loop is not polling. If it does not, or a
    /// turn is being watched, call [`Self::jump_back`].
    #[inline(always)]
    pub fn changed_witness(&mut self, head: Addr, core: &CoreState) -> Option<Witness> {
        let position = self.position_of(head);
        let visit = self.visits.get(position)?;
        let witness = Witness {
            register: visit.witness,
            position,
        };
        let held = core.physical(witness.register);
        (visit.changes == BUSY_TURNS && visit.held != held)
            .then(|| self.note_witness(witness, held))
            .map(|()| witness)
    }

    /// The witness's loop has gone round, and the witness has changed to `held`.
    #[inline(always)]
    pub fn note_witness(&mut self, witness: Witness, held: u32) {
        if let Some(visit) = self.visits.get_mut(witness.position) {
            (visit.held, visit.hash) = (held, 0);
        }
    }

    /// Takes note of a jump back to `head`, after `done` instructions.
    #[inline(always)]
    pub fn jump_back(
        &mut self,
        head: Addr,
        done: u64,
        core: &CoreState,
        window: Window,
    ) -> Option<Suspect> {
        let mut hash = u64::from(core.special(Special::Lcount)) << 32 | u64::from(head.0);
        for pane in window.panes() {
            for &[low, high] in core.address_registers.as_chunks::<8>().0[pane]
                .as_chunks()
                .0
            {
                hash = hash
                    .rotate_left(11)
                    .wrapping_add(u64::from(high) << 32 | u64::from(low));
            }
        }
        let hash = (hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32;
        let position = self.position_of(head);
        let visit = self.visits.get_mut(position)?;
        visit.follow_witness(core, window);
        let last = std::mem::replace(
            visit,
            Visit {
                hash,
                instructions: done as u32,
                repeats: 0,
                ..*visit
            },
        );
        let mut period = None;
        if last.hash == hash {
            visit.repeats = last.repeats.wrapping_add(1);
            // A loop that counts in memory alone looks the same each time, and is watched ever more rarely.
            let length = (done as u32).wrapping_sub(last.instructions);
            let is_due =
                visit.repeats.is_power_of_two() && (length <= SHORT_TURN || done >= self.rested);
            period = is_due.then_some(length);
        }
        (period.is_some() || self.is_watching()).then_some(Suspect { position, period })
    }

    /// Gives the words that the core touches, if it polls. `peek` reads a word with no effect.
    pub fn look_closely(
        &mut self,
        suspect: Suspect,
        core: &CoreState,
        peek: impl Fn(Location) -> u32,
    ) -> Option<Vec<Polled>> {
        let registers = || core.all_registers_but(Special::Ccount);
        self.expire(core.instructions);
        if let Some(turn) = self.turn.take_if(|turn| turn.head == core.pc)
            && turn.registers == registers()
            && Polled::are_unchanged(&turn.words, peek)
        {
            self.visits[suspect.position] = Visit::default();
            return Some(turn.words);
        }
        if let Some(period) = suspect.period.filter(|_| !self.is_watching()) {
            let deadline = core.instructions + u64::from(period);
            if period > SHORT_TURN {
                self.rested = deadline + REST * u64::from(period);
            }
            self.turn = Some(WatchedTurn {
                head: core.pc,
                deadline,
                registers: registers(),
                words: Vec::new(),
            });
        }
        None
    }

    /// Takes note of an access within one word. `value` is all of that word.
    pub fn note(&mut self, touch: Touch, touched: Span, value: u32, done: u64) {
        let Some(turn) = &mut self.turn else { return };
        let Region { base, size } = touched.region;
        let bytes = ((1 << size) - 1) << (base.0 % 4);
        let at = touched.bank.at(Addr(base.0 & !3));
        let words = &mut turn.words;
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
        word.age = turn.deadline.saturating_sub(done) as u32;
        if words.len() > MOST_WORDS {
            self.give_up();
        }
    }
}
