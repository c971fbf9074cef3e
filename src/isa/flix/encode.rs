//! Puts operations into a bundle: the shortest format that holds them, with `nop` in the slots that
//! are left.

use super::tables::LONG_REACH;
use super::{Encoding, Format, FormatTable, OperationRow, Runs, SlotTable};
use crate::isa::Op;
use std::ptr;

/// An operation as source text has it. A target is its distance from the bundle.
#[derive(Clone, Debug)]
pub struct Written {
    /// The operation's name, in lower case.
    pub mnemonic: String,
    /// The operands' values, in assembly order.
    pub operands: Vec<i32>,
    /// Whether it has a relocation. If so it must go in slot 0, because a loader patches that slot
    /// whatever the relocation says.
    pub is_relocated: bool,
}

/// A description of the bundle that [`encode`] is to build.
pub struct Request<'a> {
    /// The encoding whose tables are used.
    pub encoding: Encoding,
    /// The format to use, or `None` for the shortest that will do.
    pub format: Option<Format>,
    /// The operations to put in the bundle, in the order in which they were written.
    pub operations: &'a [Written],
}

/// Why some operations could not be put into a bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EncodeError {
    /// No slot that is allowed has this operation, by its position among those written.
    NoSlot(usize),
    /// Some slots take this operation, but none has room for this operand.
    BadOperand {
        /// The operation's position among those written, from 0.
        operation: usize,
        /// The operand's position in the operation, from 0.
        operand: usize,
        /// A description of the values that the roomiest slot would take.
        allowed: String,
    },
    /// Each operation has a slot, but no format has slots for all of them at once and a `nop` for
    /// the rest.
    NoCombination,
}

impl OperationRow {
    /// Whether `mnemonic` names this row. The `.w15` that marks a longer reach may be left out.
    pub(crate) fn is_named(&self, mnemonic: &str) -> bool {
        self.mnemonic == mnemonic || self.mnemonic.strip_suffix(LONG_REACH) == Some(mnemonic)
    }

    fn write(&self, operands: &[i32]) -> Option<u128> {
        let mut fields = self.fields.iter().zip(operands);
        fields.try_fold(self.pattern.value, |bits, (field, &value)| {
            Some(bits | field.write(value)?)
        })
    }
}

impl Encoding {
    /// Every row of every slot of every format.
    pub fn rows(self) -> impl Iterator<Item = &'static OperationRow> {
        self.formats()
            .iter()
            .flat_map(|table| &table.slots)
            .flat_map(|slot| &slot.rows)
    }
}

impl FormatTable {
    /// The bits that put a row into `slot`, unless its operands make them another row's.
    fn bits_for(
        &self,
        slot: &SlotTable,
        wanted: impl Fn(&OperationRow) -> bool,
        operands: &[i32],
    ) -> Option<u128> {
        slot.rows.iter().filter(|row| wanted(row)).find_map(|row| {
            let bits = row.write(operands)?;
            let found = slot.row_for(self.pattern.value | bits)?;
            ptr::eq(found, row).then_some(bits)
        })
    }

    /// The bits of the slots from `first` on. Operations keep their order as far as the slots let
    /// them. With `must_run`, only the rows that run by default are taken.
    fn fill(&self, first: usize, waiting: &[&Written], must_run: bool) -> Option<u128> {
        let Some(slot) = self.slots.get(first) else {
            return waiting.is_empty().then_some(0);
        };
        if waiting.len() > self.slots.len() - first {
            return None;
        }
        let placed = waiting.iter().enumerate().find_map(|(position, written)| {
            if written.is_relocated && first > 0 {
                return None;
            }
            let bits = self.bits_for(
                slot,
                |row| row.is_named(&written.mnemonic) && (!must_run || row.runs == Runs::Yes),
                &written.operands,
            )?;
            let others = [&waiting[..position], &waiting[position + 1..]].concat();
            Some(bits | self.fill(first + 1, &others, must_run)?)
        });
        placed.or_else(|| {
            let nop = self.bits_for(slot, |row| row.op == Some(Op::Nop), &[])?;
            Some(nop | self.fill(first + 1, waiting, must_run)?)
        })
    }
}

impl Request<'_> {
    fn tables(&self) -> impl Iterator<Item = &'static FormatTable> {
        self.encoding
            .formats()
            .iter()
            .filter(|table| self.format.is_none_or(|format| format == table.format))
    }

    /// What is wrong with one operation by itself, if anything is.
    fn fault_in(&self, operation: usize) -> Option<EncodeError> {
        let written = &self.operations[operation];
        let rows = self
            .tables()
            .flat_map(|table| &table.slots)
            .flat_map(|slot| &slot.rows);
        let rows: Vec<_> = rows.filter(|row| row.is_named(&written.mnemonic)).collect();
        if rows
            .iter()
            .any(|row| row.write(&written.operands).is_some())
        {
            return None;
        }
        let bits_in = |row: &&OperationRow| {
            row.fields
                .iter()
                .map(|field| field.positions.len())
                .sum::<usize>()
        };
        let Some(roomiest) = rows.into_iter().max_by_key(bits_in) else {
            return Some(EncodeError::NoSlot(operation));
        };
        let mut fields = roomiest.fields.iter().zip(&written.operands);
        let operand = fields.position(|(field, &value)| field.write(value).is_none())?;
        Some(EncodeError::BadOperand {
            operation,
            operand,
            allowed: roomiest.fields[operand].allowed(),
        })
    }
}

/// Builds the bundle that `request` describes, and returns its bytes.
pub fn encode(request: &Request) -> Result<Vec<u8>, EncodeError> {
    let waiting: Vec<_> = request.operations.iter().collect();
    // Someone who has named the format has chosen the rows too.
    let tries = [request.format.is_none(), false];
    for (must_run, table) in tries
        .into_iter()
        .flat_map(|must_run| request.tables().map(move |table| (must_run, table)))
    {
        if let Some(slots) = table.fill(0, &waiting, must_run) {
            return Ok(
                (table.pattern.value | slots).to_le_bytes()[..table.length as usize].to_vec(),
            );
        }
    }
    let fault = (0..waiting.len()).find_map(|operation| request.fault_in(operation));
    Err(fault.unwrap_or(EncodeError::NoCombination))
}
