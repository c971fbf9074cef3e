//! A bundle, taken apart into its slots.

use super::{Encoding, Format, FormatTable, LONGEST, OperationRow, SlotTable, bits_of};
use crate::address::Addr;
use crate::isa::meaning::Action;
use crate::isa::{Grade, Operation, Syntax, TokenKind, word_of};

#[derive(Clone, Copy, Debug)]
pub struct Bundle {
    pub encoding: Encoding,
    pub bits: u128,
    /// In bytes.
    pub length: u32,
    /// `None` when it matches no format.
    pub table: Option<&'static FormatTable>,
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub table: &'static SlotTable,
    /// `None` when no row matches.
    pub row: Option<&'static OperationRow>,
}

impl Slot {
    pub fn has_grade(&self, grade: Grade) -> bool {
        self.row.is_some_and(|row| row.grade == grade)
    }
}

impl Bundle {
    /// The first slot that keeps it from running.
    pub fn obstacle(&self) -> Option<(usize, Slot)> {
        let runs = |row: &OperationRow| {
            row.grade != Grade::Listed
                && !matches!(row.read(self.bits).meaning().action, Action::NotModelled)
        };
        self.slots()
            .enumerate()
            .find(|(_, slot)| !slot.row.is_some_and(runs))
    }

    /// `bytes` are the whole bundle and no more.
    pub fn decode(bytes: &[u8], encoding: Encoding) -> Self {
        Self {
            encoding,
            bits: bits_of(bytes),
            length: bytes.len() as u32,
            table: encoding.format_of(bytes),
        }
    }

    pub(crate) fn at_start_of(bytes: &[u8; LONGEST], encoding: Encoding) -> Self {
        Self::decode(&bytes[..encoding.length(word_of(bytes)) as usize], encoding)
    }

    pub fn format(&self) -> Option<Format> {
        self.table.map(|table| table.format)
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        let bits = self.bits;
        let tables = self.table.into_iter().flat_map(|table| &table.slots);
        tables.map(move |table| Slot {
            table,
            row: table.row_for(bits),
        })
    }

    /// One for each slot, and `None` where it is unknown. A bundle in no format counts as one
    /// unknown slot.
    pub fn operations(&self) -> Vec<Option<Operation>> {
        match self.table {
            Some(_) => self
                .slots()
                .map(|slot| slot.row.map(|row| row.read(self.bits)))
                .collect(),
            None => vec![None],
        }
    }

    /// `{ l32i a2, a3, 8; nop; ? } N1`; `name_of` words a target.
    pub fn syntax(&self, pc: Addr, name_of: &dyn Fn(Addr) -> String) -> Syntax {
        let mut syntax = Syntax::default();
        for (number, operation) in self.operations().into_iter().enumerate() {
            syntax.push(
                TokenKind::Punctuation,
                if number == 0 { "{ " } else { "; " },
            );
            match operation {
                Some(operation) => syntax.append(operation.syntax(pc, name_of)),
                None => syntax.push(TokenKind::Unknown, "?"),
            }
        }
        syntax.push(TokenKind::Punctuation, " } ");
        match self.format() {
            Some(format) => syntax.push(TokenKind::Punctuation, format),
            None => syntax.push(
                TokenKind::Unknown,
                format!("({} bytes, in no known format)", self.length),
            ),
        }
        syntax
    }
}
