//! A bundle, taken apart into its slots.

use super::{Encoding, Format, FormatTable, LONGEST, OperationRow, Runs, SlotTable, bits_of};
use crate::address::Addr;
use crate::isa::meaning::Action;
use crate::isa::{Grade, Operation, Syntax, TokenKind, word_of};

/// One FLIX bundle, with the format that its bits match.
#[derive(Clone, Copy, Debug)]
pub struct Bundle {
    /// The encoding in which the bundle is read.
    pub encoding: Encoding,
    /// The bundle's bytes, as one little-endian number.
    pub bits: u128,
    /// The bundle's length in bytes.
    pub length: u32,
    /// The table of the bundle's format, or `None` when it matches no format.
    pub table: Option<&'static FormatTable>,
}

/// One slot of a bundle, with the operation that it was found to hold.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The table of the operations that this slot is known to take.
    pub table: &'static SlotTable,
    /// The row for the operation in the slot, or `None` when no row matches.
    pub row: Option<&'static OperationRow>,
}

impl Slot {
    /// Whether the slot holds a known operation whose row has exactly this grade.
    pub fn has_grade(&self, grade: Grade) -> bool {
        self.row.is_some_and(|row| row.grade == grade)
    }

    /// Whether its row runs only with `--unconfirmed`.
    pub fn is_unconfirmed(&self) -> bool {
        self.row.is_some_and(|row| row.runs == Runs::Unconfirmed)
    }
}

/// Why the operation in a slot does not run.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    /// No row matches it.
    Unknown,
    /// Its row only lists.
    NotModelled(&'static OperationRow),
    /// It is a selection or a constant, and nobody knows what this number stands for.
    Pattern(&'static OperationRow, i32),
    /// Its row runs only with `--unconfirmed`.
    Unconfirmed(&'static OperationRow),
}

impl Bundle {
    /// The slot that keeps the bundle from running, by its number. An unconfirmed row is named only if
    /// nothing else stands in the way.
    pub fn obstacle(&self) -> Option<(usize, Obstacle)> {
        let of_slot = |slot: Slot| {
            let Some(row) = slot.row else {
                return Some(Obstacle::Unknown);
            };
            let operation = row.read(self.bits);
            let is_modelled = !matches!(operation.meaning().action, Action::NotModelled);
            match (row.runs, operation.arguments().last()) {
                (Runs::Yes, _) if is_modelled => None,
                (Runs::Unconfirmed, _) if is_modelled => Some(Obstacle::Unconfirmed(row)),
                (Runs::Yes | Runs::Unconfirmed, Some(last)) if row.op.is_none() => {
                    Some(Obstacle::Pattern(row, last.value))
                }
                _ => Some(Obstacle::NotModelled(row)),
            }
        };
        let all = self
            .slots()
            .enumerate()
            .filter_map(|(number, slot)| Some((number, of_slot(slot)?)));
        all.min_by_key(|(_, obstacle)| matches!(obstacle, Obstacle::Unconfirmed(_)))
    }

    /// Finds the format of `bytes`, which must be the whole bundle and no more.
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

    /// The bundle's format, or `None` when it matches none.
    pub fn format(&self) -> Option<Format> {
        self.table.map(|table| table.format)
    }

    /// The slots, from slot 0 on. A bundle in no known format has none.
    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        let bits = self.bits;
        let tables = self.table.into_iter().flat_map(|table| &table.slots);
        tables.map(move |table| Slot {
            table,
            row: table.row_for(bits),
        })
    }

    /// The operation in each slot, or `None` where it is unknown. A bundle in no format counts as
    /// one unknown slot.
    pub fn operations(&self) -> Vec<Option<Operation>> {
        match self.table {
            Some(_) => self
                .slots()
                .map(|slot| slot.row.map(|row| row.read(self.bits)))
                .collect(),
            None => vec![None],
        }
    }

    /// The bundle at `pc` as assembly text, such as `{ l32i a2, a3, 8; nop; ? } N1`. `name_of`
    /// gives the text for a target address.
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
