//! Tells code from literals, data and padding.
//!
//! Decoding straight through fails on Xtensa: instructions have five lengths, and literals and
//! padding lie between them, so one wrong step garbles all that follows. `.xt.prop` settles what it
//! covers. The rest is found by following the control flow, from the surest starts to the least
//! sure, and a doubtful start must first pass a trial decode.

use super::nested::within;
use super::section::PropertyBlock;
use crate::address::{Addr, Region};
use crate::formats::elf::Content;
use crate::isa::{Decoded, Dialect, Op, Operation};

/// A trial passes once it has decoded this many valid instructions in a row.
const LONGEST_TRIAL: usize = 200;
const TELLING_START: usize = 6;
const ILL_LENGTH: usize = 3;

/// What is known about some bytes before they are decoded.
#[derive(Default)]
pub(super) struct Hints<'a> {
    pub blocks: &'a [PropertyBlock],
    /// The sorted addresses that have run. These are instructions, whatever speaks against it.
    pub executed: Vec<Addr>,
    pub entry: Option<Addr>,
    pub(crate) starts: Vec<Addr>,
    /// The sorted addresses of labels and of relocations' targets, which may also be data.
    pub(crate) likely_starts: Vec<Addr>,
    pub data: Vec<Region>,
    pub words: Vec<Addr>,
    /// The sorted addresses of instructions whose targets the linker has yet to fill in.
    pub(crate) unlinked: Vec<Addr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Free,
    /// The byte is free, but no instruction may run across it.
    Boundary,
    First(Content),
    Rest,
}

#[derive(Clone, Copy, PartialEq)]
enum Trial {
    /// Code is likely here, so anything that is not plainly wrong passes.
    Lenient,
    /// Amid data, only known instructions that lead to a return pass.
    Strict,
}

/// Works out what each byte is, and gives one mark for each.
pub(super) fn mark(base: Addr, bytes: &[u8], dialect: Dialect, hints: &Hints) -> Vec<Mark> {
    let pass = |known_literals: &[Addr]| {
        let marks = vec![Mark::Free; bytes.len()];
        let mut flow = Flow {
            base,
            bytes,
            dialect,
            hints,
            marks,
            surer_marks: Vec::new(),
            sure: Vec::new(),
            doubtful: Vec::new(),
            literals: Vec::new(),
        };
        flow.run(known_literals);
        flow
    };
    // A literal lies before the code that loads it, so the first pass may have taken it for code.
    let first = pass(&[]);
    if first.literals.is_empty() {
        first.marks
    } else {
        pass(&first.literals).marks
    }
}

struct Flow<'a> {
    base: Addr,
    bytes: &'a [u8],
    dialect: Dialect,
    hints: &'a Hints<'a>,
    marks: Vec<Mark>,
    /// The marks from starts that are surer than the ones being followed.
    surer_marks: Vec<Mark>,
    /// Offsets that are still to be followed.
    sure: Vec<usize>,
    doubtful: Vec<usize>,
    literals: Vec<Addr>,
}

impl Flow<'_> {
    fn run(&mut self, known_literals: &[Addr]) {
        let hints = self.hints;
        hints
            .starts
            .iter()
            .rev()
            .for_each(|&start| self.expect_code(start));
        let symbol_starts = std::mem::take(&mut self.sure);
        let surest = || hints.executed.iter().chain(&hints.entry);
        surest().for_each(|&start| self.expect_code(start));
        self.sure = surest()
            .rev()
            .filter_map(|&start| self.offset_of(start))
            .collect();

        hints.blocks.iter().for_each(|block| self.take_block(block));
        for &word in hints.words.iter().chain(known_literals) {
            self.claim_data(Region::new(word, 4), Content::Literals);
        }
        hints
            .data
            .iter()
            .for_each(|&region| self.claim_data(region, Content::Data));
        if self
            .marks
            .iter()
            .zip(self.bytes)
            .any(|(&mark, &byte)| mark == Mark::Free && byte != 0)
        {
            self.follow_blocks();
        }
        self.follow();
        self.surer_marks = self.marks.clone();
        self.sure = symbol_starts;
        self.follow();
        self.surer_marks = self.marks.clone();
        self.doubtful = (0..self.bytes.len())
            .rev()
            .filter(|&offset| self.is_aligned_entry(offset))
            .collect();
        self.follow();
        self.doubtful = hints
            .likely_starts
            .iter()
            .rev()
            .filter_map(|&start| self.offset_of(start))
            .collect();
        self.follow();
        self.surer_marks = self.marks.clone();
        self.fill_gaps();
    }

    fn is_surely_code(&self, address: Addr) -> bool {
        let mark = self.surer_marks.get((address - self.base) as usize);
        matches!(mark, Some(Mark::First(Content::Instructions) | Mark::Rest))
    }

    fn offset_of(&self, address: Addr) -> Option<usize> {
        Some((address - self.base) as usize).filter(|&offset| offset < self.bytes.len())
    }

    fn is_open(&self, offset: usize) -> bool {
        matches!(self.marks.get(offset), Some(Mark::Free | Mark::Boundary))
    }

    fn has_room(&self, offset: usize, length: usize) -> bool {
        let rest = self.marks.get(offset + 1..offset + length);
        self.is_open(offset) && rest.is_some_and(|rest| rest.iter().all(|&mark| mark == Mark::Free))
    }

    fn claim(&mut self, offset: usize, length: usize, content: Content) {
        if length > 0 {
            self.marks[offset..][..length].fill(Mark::Rest);
            self.marks[offset] = Mark::First(content);
        }
    }

    fn claim_data(&mut self, region: Region, content: Content) {
        let has_run = self.hints.executed.binary_search(&region.base).is_ok();
        let is_free = |&offset: &usize| !has_run && self.has_room(offset, region.size as usize);
        if let Some(offset) = self.offset_of(region.base).filter(is_free) {
            self.claim(offset, region.size as usize, content);
        }
    }

    fn expect_code(&mut self, address: Addr) {
        if let Some(offset) = self
            .offset_of(address)
            .filter(|&offset| self.marks[offset] == Mark::Free)
        {
            self.marks[offset] = Mark::Boundary;
            self.sure.push(offset);
        }
    }

    /// The length of the instruction at `offset`. Another core's bundle has no known length, so it
    /// is taken to reach to the next thing that is known.
    fn length_at(&self, offset: usize, limit: usize) -> usize {
        let is_end = |&end: &usize| self.marks[end] != Mark::Free || self.is_aligned_entry(end);
        match self.dialect.length(&self.bytes[offset..]) {
            Some(length) => length as usize,
            None => (offset + 1..limit).find(is_end).unwrap_or(limit) - offset,
        }
    }

    fn take_block(&mut self, block: &PropertyBlock) {
        let Some(mut offset) = self.offset_of(block.region.base) else {
            return;
        };
        let end = self.bytes.len().min(offset + block.region.size as usize);
        while block.content == Content::Instructions && offset < end {
            let length = self.length_at(offset, end);
            if offset + length > end {
                break;
            }
            self.claim(offset, length, Content::Instructions);
            offset += length;
        }
        let content = match block.content {
            Content::Padding if self.bytes[offset..end].iter().all(|&byte| byte == 0) => {
                Content::Padding
            }
            Content::Literals => Content::Literals,
            _ => Content::Data,
        };
        self.claim(offset, end - offset, content);
    }

    /// Code that `.xt.prop` covers may lead to code that it does not.
    fn follow_blocks(&mut self) {
        for offset in 0..self.bytes.len() {
            if self.marks[offset] == Mark::First(Content::Instructions) {
                let rest = self.marks[offset + 1..]
                    .iter()
                    .take_while(|&&mark| mark == Mark::Rest)
                    .count();
                self.note_targets(offset, &self.decode(offset, 1 + rest));
            }
        }
    }

    fn decode(&self, offset: usize, length: usize) -> Vec<Option<Operation>> {
        Decoded::new(&self.bytes[offset..][..length], self.dialect).operations()
    }

    fn target_of(&self, offset: usize, operation: &Operation) -> Option<Addr> {
        let pc = self.base + offset as u32;
        operation
            .target(pc)
            .filter(|_| self.hints.unlinked.binary_search(&pc).is_err())
    }

    fn note_targets(&mut self, offset: usize, operations: &[Option<Operation>]) {
        for operation in operations.iter().flatten() {
            match self.target_of(offset, operation) {
                Some(literal) if operation.op == Some(Op::L32r) => self
                    .literals
                    .extend(Some(literal).filter(|&word| !self.is_surely_code(word))),
                Some(target) => self.expect_code(target),
                None => {}
            }
        }
    }

    /// Whether an aligned `entry a1, N` lies at `offset`. Every windowed function starts with one.
    fn is_aligned_entry(&self, offset: usize) -> bool {
        let rest = self.bytes.get(offset..);
        let is_entry = matches!(rest, Some([0x36, register, _, ..]) if register & 0xF == 1);
        is_entry && self.is_word_start(offset)
    }

    fn is_word_start(&self, offset: usize) -> bool {
        (self.base + offset as u32).0.is_multiple_of(4)
    }

    fn zeros_at(&self, offset: usize) -> usize {
        let is_zero =
            |&at: &usize| self.bytes[at] == 0 && (at == offset || self.marks[at] == Mark::Free);
        (offset..self.bytes.len()).take_while(is_zero).count()
    }

    fn follow(&mut self) {
        loop {
            if let Some(start) = self.sure.pop() {
                self.trace(start);
            } else if let Some(start) = self.doubtful.pop() {
                if self.passes(start, Trial::Lenient) {
                    self.trace(start);
                }
            } else {
                return;
            }
        }
    }

    /// Claims instructions from `start` for as long as one leads to the next.
    fn trace(&mut self, start: usize) {
        let mut offset = start;
        while self.is_open(offset) {
            let zeros = self.zeros_at(offset);
            let is_padding =
                self.is_aligned_entry(offset + zeros) || (zeros > ILL_LENGTH && offset != start);
            if zeros > 0
                && is_padding
                && self
                    .hints
                    .executed
                    .binary_search(&(self.base + offset as u32))
                    .is_err()
            {
                return;
            }
            let length = self.length_at(offset, self.bytes.len());
            if !self.has_room(offset, length) {
                return;
            }
            self.claim(offset, length, Content::Instructions);
            let operations = self.decode(offset, length);
            self.note_targets(offset, &operations);
            offset += length;
            if operations
                .iter()
                .flatten()
                .any(|known| known.ends_flow() || known.op == Some(Op::Ill))
            {
                return;
            }
            // A call may never return and an unknown slot may jump, so a zero after either may be
            // padding.
            let may_end = operations
                .iter()
                .any(|operation| operation.is_none_or(|known| known.is_call()));
            if may_end && self.bytes.get(offset) == Some(&0) {
                return self.doubtful.push(offset);
            }
        }
    }

    fn passes(&self, start: usize, trial: Trial) -> bool {
        let mut offset = start;
        for count in 0..LONGEST_TRIAL {
            if !self.is_open(offset) {
                let meets_code = self
                    .marks
                    .get(offset)
                    .is_none_or(|&mark| mark == Mark::First(Content::Instructions));
                return count > 0 && meets_code && trial == Trial::Lenient;
            }
            let Some(length) = self
                .dialect
                .length(&self.bytes[offset..])
                .map(|length| length as usize)
            else {
                return count > 0 && trial == Trial::Lenient;
            };
            // A function may end in a call or in a bundle with an unknown jump, and then padding.
            if self.bytes[offset..].starts_with(&[0; ILL_LENGTH]) || !self.has_room(offset, length)
            {
                let is_enough = count > 1 || (count == 1 && self.bytes[start] == 0);
                return is_enough && self.bytes[offset] == 0 && trial == Trial::Lenient;
            }
            let decoded = Decoded::new(&self.bytes[offset..][..length], self.dialect);
            // A table of words soon gives an opcode that has no name, and code seldom starts with
            // one.
            let is_odd = matches!(decoded, Decoded::Unknown { .. })
                && count < TELLING_START
                && self.is_word_start(start)
                && !self.is_aligned_entry(start);
            if is_odd
                || self.crosses_a_label(offset, length)
                || !self.is_plausible(offset, &decoded)
                || (trial == Trial::Strict && !decoded.is_known())
            {
                return false;
            }
            let ends = |known: &Operation| {
                known.is_return() || (known.ends_flow() && trial == Trial::Lenient)
            };
            if decoded.operations().iter().flatten().any(ends) {
                return trial == Trial::Lenient || count > 1;
            }
            offset += length;
        }
        true
    }

    fn crosses_a_label(&self, offset: usize, length: usize) -> bool {
        let inside = Region::new(self.base + offset as u32 + 1, length as u32 - 1);
        !within(&self.hints.likely_starts, inside, |&start| start).is_empty()
    }

    fn is_plausible(&self, offset: usize, decoded: &Decoded) -> bool {
        let splits_an_instruction = |operation: &Operation| {
            let target = self
                .target_of(offset, operation)
                .filter(|_| operation.op != Some(Op::L32r));
            target
                .and_then(|target| self.offset_of(target))
                .is_some_and(|target| self.marks[target] == Mark::Rest)
        };
        match decoded {
            Decoded::Unknown { family: None, .. } => false,
            Decoded::Bundle(bundle) if bundle.format().is_none() => false,
            _ => !decoded
                .operations()
                .iter()
                .flatten()
                .any(splits_an_instruction),
        }
    }

    /// Marks what nothing leads to: padding, data, and code that only a pointer or an unknown slot
    /// reaches.
    fn fill_gaps(&mut self) {
        let mut offset = 0;
        let mut trial = Trial::Lenient;
        while offset < self.bytes.len() {
            if !self.is_open(offset) {
                offset += 1;
                trial = Trial::Lenient;
                continue;
            }
            let zeros = self.zeros_at(offset);
            let after = offset + zeros;
            let fills_gap =
                self.marks.get(after) != Some(&Mark::Free) || self.is_aligned_entry(after);
            if zeros > 0 && fills_gap && trial == Trial::Lenient {
                self.claim(offset, zeros, Content::Padding);
                continue;
            }
            // An instruction may itself begin with up to two zeros.
            let mut starts = (after - zeros.min(2)..=after).rev();

            match starts.find(|&start| {
                (trial == Trial::Lenient || self.is_word_start(start)) && self.passes(start, trial)
            }) {
                Some(start) => {
                    self.claim(offset, start - offset, Content::Padding);
                    self.sure.push(start);
                    self.follow();
                    offset = start + 1;
                }
                None => (offset, trial) = (after.max(offset + 1), Trial::Strict),
            }
        }
    }
}
