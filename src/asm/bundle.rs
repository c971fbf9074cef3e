//! Bundles: `{ op; op }`, and `.bundle` for those that the tables cannot make.

use super::instruction::misfit;
use super::pass::{OpenBundle, Pass, WrittenOperand, WrittenSlot};
use super::source::Cursor;
use super::{AsmProblem, SourcePosition};
use crate::isa::flix::{self, Bundle, EncodeError, Encoding, Format, Request, Written};
use crate::isa::{self, Operation};
use crate::text;

/// The most operations that a bundle can hold, because no format has more slots.
const MOST_OPERATIONS: usize = 5;
/// The length of the shortest bundle. A bundle with a mistake takes up this many bytes unless it
/// names a format, so that later addresses settle.
const SHORTEST: usize = 8;

impl Pass<'_> {
    pub fn encoding(&self) -> Encoding {
        self.output.encoding.unwrap_or(Encoding::B)
    }

    pub fn begin_bundle(&mut self, at: SourcePosition) -> Result<(), AsmProblem> {
        match self.open_bundle.replace(OpenBundle {
            at,
            listed_at: self.listed_at(),
            slots: Vec::new(),
        }) {
            Some(unclosed) => Err(unclosed
                .at
                .problem("this bundle is not closed before the next begins; add }")),
            None => Ok(()),
        }
    }

    /// Adds an operation to the open bundle.
    pub fn slot(
        &mut self,
        at: SourcePosition,
        typed: &str,
        cursor: &mut Cursor,
    ) -> Result<(), AsmProblem> {
        let encoding = self.encoding();
        let mnemonic = if typed == "mov" { "or" } else { typed };
        let row = encoding
            .rows()
            .find(|row| row.is_named(mnemonic))
            .ok_or_else(|| {
                let hint = text::suggestion(mnemonic, encoding.rows().map(|row| row.mnemonic));
                at.problem(format!(
                    "no slot of encoding {encoding} is known to take `{}`{hint}",
                    text::name(typed.as_bytes())
                ))
            })?;
        let relocations_before = self.output.relocations.len();
        let mut operands: Vec<WrittenOperand> = Vec::new();
        for field in &row.fields {
            if let ("mov", [_, source]) = (typed, &operands[..]) {
                operands.push(WrittenOperand { ..*source });
                continue;
            }
            if !operands.is_empty() {
                cursor.expect(",")?;
            }
            let at = cursor.at();
            let role = field.role;
            operands.push(WrittenOperand {
                at,
                role,
                value: self.operand_value(role, cursor)?,
            });
        }
        let written = Written {
            mnemonic: mnemonic.to_owned(),
            operands: operands
                .iter()
                .map(|operand| i32::try_from(operand.value).unwrap_or(i32::MAX))
                .collect(),
            is_relocated: self.output.relocations.len() > relocations_before,
        };
        let Some(bundle) = self
            .open_bundle
            .as_mut()
            .filter(|bundle| bundle.slots.len() < MOST_OPERATIONS)
        else {
            return Err(at.problem(format!(
                "a bundle holds at most {MOST_OPERATIONS} operations"
            )));
        };
        bundle.slots.push(WrittenSlot {
            at,
            written,
            operands,
        });
        Ok(())
    }

    /// Encodes and emits the open bundle. `cursor` stands after the `}`, where a format may be
    /// named.
    pub fn end_bundle(
        &mut self,
        at: SourcePosition,
        cursor: &mut Cursor,
    ) -> Result<(), AsmProblem> {
        let bundle = self
            .open_bundle
            .take()
            .ok_or_else(|| at.problem("this } closes no bundle"))?;
        let encoding = self.encoding();
        let format = self.format_name(cursor)?;
        let operations: Vec<_> = bundle
            .slots
            .iter()
            .map(|slot| slot.written.clone())
            .collect();
        let request = Request {
            encoding,
            format,
            operations: &operations,
        };
        let bytes = flix::encode(&request).unwrap_or_else(|error| {
            self.report(bundle.problem(&request, error));
            let named = format.and_then(|format| encoding.table(format));
            vec![0; named.map_or(SHORTEST, |table| table.length as usize)]
        });
        self.emit_bundle(bundle.at, &bytes)?;
        if let Some(line) = self.output.lines.last_mut() {
            line.number = bundle.listed_at.line - 1;
        }
        cursor.end()
    }

    fn format_name(&self, cursor: &mut Cursor) -> Result<Option<Format>, AsmProblem> {
        if cursor.rest().is_empty() {
            return Ok(None);
        }
        let encoding = self.encoding();
        let names: Vec<_> = encoding
            .formats()
            .iter()
            .map(|table| table.format.to_string())
            .collect();
        let wrong = cursor.expected(&format!(
            "a format of encoding {encoding} ({})",
            names.join(", ")
        ));
        let format = cursor
            .word("a format")
            .ok()
            .and_then(|name| name.parse().ok());
        format
            .filter(|&format| encoding.table(format).is_some())
            .map(Some)
            .ok_or(wrong)
    }

    /// Handles `.bundle "HEX BYTES"`, which may go on to give the immediate of the `const16` in
    /// slot 0.
    pub fn raw_bundle(
        &mut self,
        at: SourcePosition,
        cursor: &mut Cursor,
    ) -> Result<(), AsmProblem> {
        let wrong = cursor.expected("the bundle's bytes, as pairs of hex digits in quotes");
        let mut bytes =
            text::bytes_from_hex(&String::from_utf8_lossy(&cursor.quoted('"')?)).ok_or(wrong)?;
        let encoding = self.encoding();
        let length = encoding.length(isa::word_of(&bytes)) as usize;
        if length < SHORTEST {
            return Err(at.problem(format!(
                "these bytes do not start a bundle in encoding {encoding}"
            )));
        } else if length != bytes.len() {
            return Err(at.problem(format!(
                "in encoding {encoding} this bundle is {length} bytes, not {}",
                bytes.len()
            )));
        }
        if cursor.eat(",") {
            let immediate = encoding.format_of(&bytes).and_then(|table| table.immediate);
            let immediate = immediate.ok_or_else(|| {
                at.problem("this bundle has no known format; use .reloc for its relocation")
            })?;
            let half_at = cursor.at();
            let half = self.half(cursor)?;
            let half = u16::try_from(half)
                .map_err(|_| half_at.problem("the immediate must be 0 to 65535"))?;
            bytes = immediate.write(flix::bits_of(&bytes), half).to_le_bytes()[..length].to_vec();
        }
        self.emit_bundle(at, &bytes)
    }

    fn emit_bundle(&mut self, at: SourcePosition, bytes: &[u8]) -> Result<(), AsmProblem> {
        self.emit_code(at, bytes)?;
        let operations = Bundle::decode(bytes, self.encoding()).operations();
        self.section().falls_through = !operations.iter().flatten().any(Operation::ends_flow);
        Ok(())
    }
}

impl OpenBundle {
    pub fn problem(&self, request: &Request, error: EncodeError) -> AsmProblem {
        let encoding = request.encoding;
        let allowed_formats = match request.format {
            Some(format) => format!("format {format} of encoding {encoding}"),
            None => format!("encoding {encoding}"),
        };
        match error {
            EncodeError::NoSlot(operation) => {
                let WrittenSlot { at, written, .. } = &self.slots[operation];
                at.problem(format!(
                    "no slot of {allowed_formats} is known to take `{}`",
                    written.mnemonic
                ))
            }
            EncodeError::BadOperand {
                operation,
                operand,
                allowed,
            } => {
                let slot = &self.slots[operation];
                let WrittenOperand { at, role, value } = slot.operands[operand];
                at.problem(misfit(&slot.written.mnemonic, role, value, &allowed))
            }
            EncodeError::NoCombination => self.at.problem(format!(
                "{allowed_formats} has no known bundle with a slot for each of these and a nop \
                 for the rest; split them up, or fill the other slots"
            )),
        }
    }
}
