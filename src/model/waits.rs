//! Finds a core that waits, although it counts its turns and so is not polling.
//!
//! An access is *news* if it tells the core something that it did not know, or does something that it
//! has not done. A core waits when, with no news, one branch keeps testing the same value from one read
//! of a window after another. Following values is slow, so that starts only once a read has repeated.

use super::event::{Body, DmaCopy, Effect, FlatEffect, Step};
use super::{Bank, Cell, CoreState, EventIndex};
use crate::address::{Addr, Region};
use crate::isa::meaning::Action;
use crate::isa::mpu::Access;
use crate::isa::{AddressRegister, Code};
use crate::model::event::SlotId;
use crate::target::Target;
use arrayvec::ArrayVec;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// How often a branch must have tested the same value.
const LEAST_TURNS: u32 = 16;
/// A loop is taken to be at work if a turn makes more accesses to windows than this.
const MOST_SHARED: usize = 256;
/// The same holds if it touches more addresses of its own, or runs longer between two reads.
const MOST_LOCAL: usize = 4096;
const LONGEST_PAUSE: u32 = 20_000;

/// Some bytes of one word of a window, as a core has read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ReadWord {
    pub bytes: Region,
    pub value: u32,
    /// How often the core has read them since its last news from a window.
    reads: u32,
}

impl ReadWord {
    /// Whether `values`, which were read at `start`, give another value to one of these bytes.
    pub fn differs_from(&self, start: Addr, values: &[u8]) -> bool {
        let mut own = (0..self.bytes.size).zip(self.value.to_le_bytes());
        own.any(|(offset, byte)| {
            values
                .get((self.bytes.base + offset - start) as usize)
                .is_some_and(|&other| other != byte)
        })
    }
}

/// A loop in which a core waits.
#[derive(Clone, Debug)]
pub(crate) struct Wait {
    /// The branch that keeps testing, and the event at which it last ran.
    pub pc: Addr,
    pub event: EventIndex,
    pub turns: u32,
    /// All the bytes that its turns read.
    pub read: Vec<Region>,
    /// Those of them that reached a branch, and those that did so last.
    pub tested: Vec<ReadWord>,
    pub last: ReadWord,
}

/// Which reads a value comes from.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Taint {
    /// One bit for each of [`Lull::words`].
    words: u128,
    /// The number of the latest of those reads.
    read: u32,
}

impl Taint {
    fn union(self, other: Self) -> Self {
        Self {
            words: self.words | other.words,
            read: self.read.max(other.read),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Branch {
    operands: [u32; 2],
    read: u32,
    turns: u32,
}

/// What a core has done since a read of a window repeated, as long as no window gives it news.
#[derive(Default, Serialize, Deserialize)]
struct Lull {
    words: Vec<ReadWord>,
    reads: u32,
    pause: u32,
    registers: BTreeMap<u8, Taint>,
    /// The core's own words that hold something from a window.
    memory: BTreeMap<Addr, Taint>,
    touched: BTreeSet<Addr>,
    /// The rest starts afresh at any news.
    branches: BTreeMap<Addr, Branch>,
    read: u128,
    tested: u128,
    /// The waiting branch's address and last event, and the word that it tested.
    waiting: Option<(Addr, u64, usize)>,
}

/// What following values needs to know about one operation.
struct Flow {
    reads: Vec<AddressRegister>,
    stored: AddressRegister,
    is_branch: bool,
    keeps_old: bool,
}

/// One core's finder. Its methods give a wait when the core leaves it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct WaitFinder {
    /// The accesses to windows since the last write that was news, each with the news that it last
    /// came after, and how often it has come since. A key is the direction, address, size and value.
    /// The list is sorted, and so short that it is quicker than a tree.
    seen: Vec<(u128, (u64, u32))>,
    news: u64,
    lull: Option<Box<Lull>>,
    #[serde(skip)]
    flows: HashMap<Code, Vec<Option<Flow>>>,
}

/// The direction and the bytes of an effect that accesses a window.
#[inline(always)]
pub(crate) fn window_access(effect: &FlatEffect, target: &Target) -> Option<(Access, Region)> {
    effect
        .shared_access()
        .filter(|(_, bytes)| target.window_at(bytes.base).is_some())
}

#[inline(always)]
fn key_of(access: Access, bytes: Region, value: u32) -> u128 {
    let parts = [
        (access == Access::Store).into(),
        bytes.base.0,
        bytes.size,
        value,
    ];
    parts
        .iter()
        .fold(0, |key, &part| key << 32 | u128::from(part))
}

impl Lull {
    fn wait(&self) -> Option<Wait> {
        let (pc, event, last) = self.waiting?;
        let among = |bits: u128| {
            (0..)
                .zip(&self.words)
                .filter(move |(bit, _): &(u32, _)| bits >> bit & 1 == 1)
                .map(|(_, word)| *word)
        };
        let last = self.words[last];
        Some(Wait {
            pc,
            event: EventIndex(event),
            turns: last.reads,
            read: among(self.read | self.tested)
                .map(|word| word.bytes)
                .collect(),
            tested: among(self.tested).collect(),
            last,
        })
    }

    fn read(&mut self, word: ReadWord) -> Taint {
        let known = self
            .words
            .iter()
            .position(|known| known.bytes == word.bytes);
        let position = known.unwrap_or(self.words.len());
        let Some(bit) = 1_u128.checked_shl(position as u32) else {
            self.pause = LONGEST_PAUSE;
            return Taint::default();
        };
        self.words
            .splice(position..position + known.iter().len(), [word]);
        (self.read, self.reads) = (self.read | bit, self.reads.wrapping_add(1));
        self.pause *= u32::from(self.pause >= LONGEST_PAUSE);
        Taint {
            words: bit,
            read: self.reads,
        }
    }

    /// Takes note of an access to the core's own memory.
    fn touch(&mut self, address: Addr, left: &mut Option<Wait>) {
        if self.touched.insert(address) {
            *left = left.take().or_else(|| self.wait());
            self.branches.clear();
            (self.read, self.tested, self.waiting) = (0, 0, None);
        }
    }

    fn store(&mut self, address: Addr, width: u32, taint: Taint) {
        let word = Addr(address.0 & !3);
        let old = self.memory.remove(&word).filter(|_| width < 4);
        let taint = taint.union(old.unwrap_or_default());
        self.memory
            .extend((taint.words != 0).then_some((word, taint)));
    }

    fn test(&mut self, index: EventIndex, pc: Addr, operands: [u32; 2], taint: Taint) {
        self.tested |= taint.words;
        let branch = self.branches.entry(pc).or_insert(Branch {
            operands,
            read: 0,
            turns: 0,
        });
        let is_same = std::mem::replace(&mut branch.operands, operands) == operands;
        let is_new = std::mem::replace(&mut branch.read, taint.read) != taint.read;
        branch.turns = (branch.turns * u32::from(is_same)).saturating_add(is_new.into());
        // The first turn came before the lull, so only the count of reads has it.
        let last = taint.words.ilog2() as usize;
        if is_new && branch.turns >= LEAST_TURNS - 1 && self.words[last].reads >= LEAST_TURNS {
            self.waiting = Some((pc, index.0, last));
        }
    }
}

impl WaitFinder {
    /// Whether it must see every instruction of its core, and not only those that access windows.
    pub fn is_following(&self) -> bool {
        self.lull.is_some()
    }

    /// The wait that the core is in.
    pub fn wait(&self) -> Option<Wait> {
        self.lull.as_ref()?.wait()
    }

    /// Takes note of an access to a window. If it is a read that repeats, this says how often it has been made.
    fn shared(
        &mut self,
        access: Access,
        bytes: Region,
        value: u32,
        left: &mut Option<Wait>,
    ) -> Option<u32> {
        let key = key_of(access, bytes, value);
        let found = self.position_of(key);
        if let Ok(position) = found {
            let (news, count) = &mut self.seen[position].1;
            *count = (*count * u32::from(std::mem::replace(news, self.news) == self.news))
                .saturating_add(1);
            return (access == Access::Load).then_some(*count);
        }
        if let Some(lull) = self.lull.take() {
            *left = left.take().or_else(|| lull.wait());
        }
        self.note_news(access, key, found.unwrap_or_else(|position| position));
        None
    }

    #[inline(always)]
    fn position_of(&self, key: u128) -> Result<usize, usize> {
        self.seen.binary_search_by_key(&key, |&(key, _)| key)
    }

    #[inline(always)]
    fn note_news(&mut self, access: Access, key: u128, position: usize) {
        if access == Access::Store || self.seen.len() >= MOST_SHARED {
            self.seen.clear();
        }
        self.news += 1;
        self.seen
            .insert(position.min(self.seen.len()), (key, (self.news, 1)));
    }

    /// Looks at an instruction, and its core as that was before it.
    #[inline(always)]
    pub fn see_step(
        &mut self,
        index: EventIndex,
        step: &Step,
        before: &CoreState,
        target: &Target,
    ) -> Option<Wait> {
        // A core at work mostly makes one scalar access that is news, and then no value needs following.
        if let (None, Body::Short { effect, .. }) = (&self.lull, &step.body)
            && let Some((access, bytes)) = window_access(effect, target)
            && let key = key_of(access, bytes, effect.value)
            && let Err(position) = self.position_of(key)
        {
            self.note_news(access, key, position);
            return None;
        }
        self.see_any_step(index, step, before, target)
    }

    #[inline(never)]
    fn see_any_step(
        &mut self,
        index: EventIndex,
        step: &Step,
        before: &CoreState,
        target: &Target,
    ) -> Option<Wait> {
        let (mut left, mut loaded) = (None, ArrayVec::<_, { SlotId::COUNT }>::new());
        for flat in step.flat_effects() {
            let Some((access, bytes)) = window_access(flat, target) else {
                continue;
            };
            let is_scalar = matches!(
                flat.effect(),
                Some(Effect::Load { .. } | Effect::Store { .. })
            );
            let value = if is_scalar {
                flat.value
            } else {
                crc32fast::hash(step.data())
            };
            let reads = self
                .shared(access, bytes, value, &mut left)
                .filter(|_| is_scalar);
            let taint = reads.map(|reads| {
                self.lull.get_or_insert_default().read(ReadWord {
                    bytes,
                    value,
                    reads,
                })
            });
            loaded.retain(|(slot, _)| *slot != flat.shape.slot());
            loaded.push((flat.shape.slot(), taint.unwrap_or_default()));
        }
        if self.lull.is_none() {
            return left;
        }
        self.follow(index, step, before, &loaded, &mut left);
        let is_at_work =
            |lull: &mut Box<Lull>| lull.pause >= LONGEST_PAUSE || lull.touched.len() > MOST_LOCAL;
        let ended = self.lull.take_if(is_at_work);
        left.or_else(|| ended?.wait())
    }

    /// `in_window` has an entry for each slot that accesses a window, with what it has read there.
    fn follow(
        &mut self,
        index: EventIndex,
        step: &Step,
        before: &CoreState,
        in_window: &[(SlotId, Taint)],
        left: &mut Option<Wait>,
    ) {
        let Some(lull) = &mut self.lull else { return };
        let flows = self.flows.entry(step.code()).or_insert_with(|| {
            let meanings = step
                .code()
                .decoded()
                .operations()
                .into_iter()
                .map(|own| own.map(|own| own.meaning()));
            let flow = |meaning: crate::isa::meaning::Meaning| Flow {
                reads: meaning.registers_read(),
                stored: meaning.register(0),
                is_branch: matches!(meaning.action, Action::Branch(_)),
                keeps_old: matches!(meaning.action, Action::MoveIf(_)),
            };
            meanings.map(|meaning| meaning.map(flow)).collect()
        });
        lull.pause += 1;
        let key = |register: AddressRegister| step.window.physical(register).index() as u8;
        let held = |lull: &Lull, register| {
            lull.registers
                .get(&key(register))
                .copied()
                .unwrap_or_default()
        };
        let inputs = |lull: &Lull, flow: &Flow| {
            flow.reads
                .iter()
                .map(|&register| held(lull, register))
                .fold(Taint::default(), Taint::union)
        };
        let mut results = smallvec::SmallVec::<[_; 4]>::new();
        for flow in flows.iter().flatten() {
            let taint = inputs(lull, flow);
            if flow.is_branch && taint.words != 0 {
                let operands = [0, 1].map(|position| {
                    flow.reads
                        .get(position)
                        .map_or(0, |&register| before.a(register))
                });
                lull.test(index, step.pc, operands, taint);
            } else if flow.keeps_old {
                results.push((flow.stored, taint.union(held(lull, flow.stored))));
            }
        }
        for flat in step.flat_effects() {
            let slot = flat.shape.slot().index();
            let (Some(effect), Some(Some(flow))) = (flat.effect(), flows.get(slot)) else {
                continue;
            };
            let read = in_window
                .iter()
                .find(|(own, _)| own.index() == slot)
                .map(|&(_, taint)| taint);
            match (effect, read) {
                (Effect::Load { register, .. }, Some(taint)) => results.push((register, taint)),
                (
                    Effect::Load {
                        register, address, ..
                    },
                    None,
                ) => {
                    lull.touch(address, left);
                    results.push((
                        register,
                        lull.memory
                            .get(&Addr(address.0 & !3))
                            .copied()
                            .unwrap_or_default(),
                    ));
                }
                (Effect::Store { address, width, .. }, None) => {
                    lull.touch(address, left);
                    lull.store(address, width.into(), held(lull, flow.stored));
                }
                (Effect::Read { address, .. } | Effect::StoreWide { address, .. }, None) => {
                    lull.touch(address, left)
                }
                (Effect::Set { register, .. }, _) => results.push((register, inputs(lull, flow))),
                (Effect::Call { register }, _) => results.push((register, Taint::default())),
                _ => {}
            }
        }
        for (register, taint) in results {
            match taint.words {
                0 => lull.registers.remove(&key(register)),
                _ => lull.registers.insert(key(register), taint),
            };
        }
    }

    /// Looks at a copy by the core's channel.
    pub fn see_copy(&mut self, copy: &DmaCopy, target: &Target) -> Option<Wait> {
        let mut left = None;
        for (run, cells) in copy.runs_with_cells() {
            let values = Cell::values(cells);
            let digest = crc32fast::hash(&values);
            let [from, to] = [run.from, run.to].map(|end| {
                let is_shared = end.bank == Bank::Shared && target.window_at(end.address).is_some();
                is_shared.then(|| Region::new(end.address, run.size))
            });
            let reads = from.and_then(|from| self.shared(Access::Load, from, digest, &mut left));
            if let Some(to) = to {
                self.shared(Access::Store, to, digest, &mut left);
            } else if let Some(reads) = reads {
                let lull = self.lull.get_or_insert_default();
                lull.touch(run.to.address, &mut left);
                for (offset, word) in (0..).step_by(4).zip(values.chunks(4)).take(MOST_SHARED) {
                    let bytes = Region::new(run.from.address + offset, word.len() as u32);
                    let taint = lull.read(ReadWord {
                        bytes,
                        value: crate::isa::word_of(word),
                        reads,
                    });
                    lull.store(run.to.address + offset, 4, taint);
                }
            } else if let Some(lull) = &mut self.lull {
                lull.touch(run.to.address, &mut left);
            }
        }
        left
    }
}
