//! Reads the built-in tables of formats, slots, operations and splices, each encoding's when it is
//! first needed.

use super::{Encoding, Format, Immediate, gather, scatter};
use crate::isa::operand::{BRANCH_CONSTANTS, Coding, UNSIGNED_BRANCH_CONSTANTS};
use crate::isa::{Anchor, Argument, Grade, Op, Operation, RegisterFile, Role};
use std::cmp::Reverse;
use std::sync::LazyLock;

/// Marks a branch or loop with a longer reach than the scalar one of that name.
pub(super) const LONG_REACH: &str = ".w15";

/// A test of a bundle's bits: those under `mask` must equal `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// The bundle bits that the pattern fixes.
    pub mask: u128,
    /// What the fixed bits must be. All its other bits are 0.
    pub value: u128,
}

impl Pattern {
    fn parse(mask: &str, value: &str) -> Option<Self> {
        Some(Self {
            mask: hex(mask)?,
            value: hex(value)?,
        })
    }

    /// Whether a bundle with these bits fits the pattern.
    pub fn matches(self, bits: u128) -> bool {
        bits & self.mask == self.value
    }
}

/// What is known of one bundle format in one encoding.
#[derive(Debug)]
pub struct FormatTable {
    /// The format that the table describes.
    pub format: Format,
    /// The length of the format's bundles, in bytes.
    pub length: u32,
    /// The bits that mark a bundle as being in this format.
    pub pattern: Pattern,
    /// The format's slots, from slot 0 on.
    pub slots: Vec<SlotTable>,
    /// Where a relocation puts its half of an address, or `None` in a format that no loader
    /// patches.
    pub immediate: Option<Immediate>,
}

/// The operations that one slot of a format is known to take.
#[derive(Debug)]
pub struct SlotTable {
    /// The bits that are known to belong to the slot.
    pub mask: u128,
    /// The slot's operations. Those that fix the most bits come first, so the first match is the
    /// right one.
    pub rows: Vec<OperationRow>,
}

/// Whether the model runs a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Runs {
    /// It always does.
    Yes,
    /// No known answer has reached the row, so it runs only with `--unconfirmed`.
    Unconfirmed,
    /// Its effect is in doubt, so it only lists.
    No,
}

/// How one operation is encoded in one slot.
#[derive(Debug)]
pub struct OperationRow {
    /// The operation's name in assembly.
    pub mnemonic: &'static str,
    /// The scalar instruction that does the same, or `None` if it exists only in bundles.
    pub op: Option<Op>,
    /// The bundle bits that select this operation.
    pub pattern: Pattern,
    /// The operand fields, in assembly order.
    pub fields: Vec<Field>,
    /// How far the row can be trusted.
    pub grade: Grade,
    /// Whether the model runs it.
    pub runs: Runs,
    /// How many times the row was seen in real code.
    pub seen: u32,
    /// A short note on why the row is believed.
    pub evidence: &'static str,
}

/// Where a bundle keeps an operand.
#[derive(Debug)]
pub struct Field {
    /// What the operand means.
    pub role: Role,
    /// The numbers of the bundle bits that hold the operand, from its lowest bit up.
    pub positions: Vec<u8>,
    coding: Coding,
}

impl Field {
    /// Reads a field written as `KIND:BITS`, such as `u*4:12-15,21`.
    fn parse(text: &str) -> Option<Self> {
        let (kind, positions) = text.split_once(':')?;
        let positions = bit_positions(positions)?;
        let (kind, offset) = kind.split_once('+').unwrap_or((kind, "0"));
        let (kind, scale) = kind.split_once('*').unwrap_or((kind, "1"));
        let scale = scale.parse().ok()?;
        let offset = offset.parse().ok()?;
        let half_of_all = 1 << (positions.len() - 1);
        let linear = |negatives, offset| Coding::Linear {
            negatives,
            scale,
            offset,
        };
        let (role, coding) = match kind {
            // Which way an operation uses a register is known only from its scalar twin.
            "a" => (Role::Update, linear(0, offset)),
            "al" => (Role::Wide(RegisterFile::ALIGNMENT), linear(0, offset)),
            "u" => (Role::Number, linear(0, offset)),
            "m" => (Role::Number, linear(32, offset)),
            "s" => (Role::Number, linear(half_of_all, offset)),
            "j" => (Role::Target(Anchor::Pc), linear(half_of_all, 4)),
            "l" => (Role::Target(Anchor::Pc), linear(0, 4)),
            "b4c" => (Role::Number, Coding::Table(&BRANCH_CONSTANTS)),
            "b4cu" => (Role::Number, Coding::Table(&UNSIGNED_BRANCH_CONSTANTS)),
            _ => (
                Role::Wide(RegisterFile::wide().find(|file| file.row().name == kind)?),
                linear(0, offset),
            ),
        };
        Some(Self {
            role,
            positions,
            coding,
        })
    }

    fn width(&self) -> u32 {
        self.positions.len() as u32
    }

    /// The operand's value in a bundle with these bits.
    pub fn read(&self, bundle: u128) -> i32 {
        self.coding
            .value(gather(&self.positions, bundle), self.width())
    }

    /// The bundle bits that encode `value`, or `None` if the field cannot hold it.
    pub fn write(&self, value: i32) -> Option<u128> {
        Some(scatter(
            &self.positions,
            self.coding.raw(value, self.width())?,
        ))
    }

    /// Describes the values that fit, for an error message.
    pub(crate) fn allowed(&self) -> String {
        self.coding.allowed(self.width())
    }
}

impl OperationRow {
    fn parse(
        [mnemonic, mask, value, operands, grade, runs, seen, evidence]: [&'static str; 8],
    ) -> Option<Self> {
        let op = Op::named(mnemonic.trim_end_matches(LONG_REACH));
        let mut fields: Vec<Field> = operands
            .split_whitespace()
            .map(Field::parse)
            .collect::<Option<_>>()?;
        for (field, operand) in fields
            .iter_mut()
            .zip(op.iter().flat_map(|op| op.row().operands))
        {
            field.role = operand.role;
        }
        // An operation that has no scalar twin writes an address register only if that comes first. A
        // branch updates it, and the base of a load or a store counts as read.
        if op.is_none()
            && !fields
                .iter()
                .any(|field| matches!(field.role, Role::Target(_)))
        {
            for (position, field) in fields
                .iter_mut()
                .enumerate()
                .filter(|(_, field)| field.role == Role::Update)
            {
                field.role = if position == 0 {
                    Role::Write
                } else {
                    Role::Read
                };
            }
        }
        let pattern = Pattern::parse(mask, value)?;
        let grade = grade.parse().ok()?;
        let seen = seen.parse().ok()?;
        Some(Self {
            mnemonic,
            op,
            pattern,
            fields,
            grade,
            runs: runs.parse().ok()?,
            seen,
            evidence,
        })
    }

    /// The operation with its operands, read from a bundle that matches this row.
    pub fn read(&self, bundle: u128) -> Operation {
        let argument = |field: &Field| Argument {
            role: field.role,
            value: field.read(bundle),
        };
        Operation::new(self.mnemonic, self.op, self.fields.iter().map(argument))
    }
}

impl SlotTable {
    pub(crate) fn row_for(&self, bundle: u128) -> Option<&OperationRow> {
        self.rows.iter().find(|row| row.pattern.matches(bundle))
    }
}

/// The four files of one encoding.
struct Files {
    formats: &'static str,
    slots: &'static str,
    operations: &'static str,
    splices: &'static str,
}

macro_rules! files {
    ($folder:literal) => {
        Files {
            formats: include_str!(concat!($folder, "/formats.tsv")),
            slots: include_str!(concat!($folder, "/slots.tsv")),
            operations: include_str!(concat!($folder, "/operations.tsv")),
            splices: include_str!(concat!($folder, "/splices.tsv")),
        }
    };
}

impl Files {
    fn parse(&self) -> Option<Vec<FormatTable>> {
        fn named<'a>(tables: &'a mut [FormatTable], name: &str) -> Option<&'a mut FormatTable> {
            let format = name.parse().ok()?;
            tables.iter_mut().find(|table| table.format == format)
        }
        let mut tables = Vec::new();
        for [format, length, mask, value] in rows(self.formats)? {
            let format = format.parse().ok()?;
            let length = length.parse().ok()?;
            let pattern = Pattern::parse(mask, value)?;
            tables.push(FormatTable {
                format,
                length,
                pattern,
                slots: Vec::new(),
                immediate: None,
            });
        }
        for [format, _, mask] in rows(self.slots)? {
            named(&mut tables, format)?.slots.push(SlotTable {
                mask: hex(mask)?,
                rows: Vec::new(),
            });
        }
        for [format, slot, row @ ..] in rows::<10>(self.operations)? {
            let slot = named(&mut tables, format)?
                .slots
                .get_mut(slot.parse::<usize>().ok()?)?;
            slot.rows.push(OperationRow::parse(row)?);
        }
        for [format, positions] in rows(self.splices)? {
            named(&mut tables, format)?.immediate =
                Some(Immediate(bit_positions(positions)?.try_into().ok()?));
        }
        for slot in tables.iter_mut().flat_map(|table| &mut table.slots) {
            slot.rows
                .sort_by_key(|row| Reverse(row.pattern.mask.count_ones()));
        }
        tables.sort_by_key(|table| table.length);
        Some(tables)
    }
}

impl Encoding {
    /// The tables of all this encoding's formats, with the shortest first.
    pub fn formats(self) -> &'static [FormatTable] {
        // A test shows that the files are valid.
        static A: LazyLock<Vec<FormatTable>> =
            LazyLock::new(|| files!("a").parse().unwrap_or_default());
        static B: LazyLock<Vec<FormatTable>> =
            LazyLock::new(|| files!("b").parse().unwrap_or_default());
        match self {
            Self::A => &A,
            Self::B => &B,
        }
    }
}

/// The cells of each line under the heading.
fn rows<const COLUMNS: usize>(table: &'static str) -> Option<Vec<[&'static str; COLUMNS]>> {
    table
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect::<Vec<_>>().try_into().ok())
        .collect()
}

fn hex(text: &str) -> Option<u128> {
    u128::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

/// Expands a list such as `8-15,26` into single bit numbers.
fn bit_positions(text: &str) -> Option<Vec<u8>> {
    let mut positions = Vec::new();
    for run in text.split(',') {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        positions.extend(first.parse::<u8>().ok()?..=last.parse().ok()?);
    }
    Some(positions)
}
