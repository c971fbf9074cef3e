//! Instructions and bundles.

use super::layout::{Line, SectionKind};
use super::pass::Pass;
use super::source::Cursor;
use super::{Position, Problem};
use crate::address::Addr;
use crate::isa::flix::{self, Encoding, Format};
use crate::isa::listing::Content;
use crate::isa::{self, Instruction, Op, Operand, Role, Special, TABLE};
use crate::text;

const R_XTENSA_SLOT0_OP: u32 = 20;
const R_XTENSA_SLOT0_ALT: u32 = 35;

impl Pass<'_> {
    pub fn instruction(&mut self, at: Position, mnemonic: &str, cursor: &mut Cursor) -> Result<(), Problem> {
        // GNU as takes a leading underscore to mean "do not transform", which is all that we do.
        let mnemonic = mnemonic.strip_prefix('_').unwrap_or(mnemonic);
        let (op, special) = operation(mnemonic).ok_or_else(|| {
            let hint = text::suggestion(mnemonic, TABLE.iter().map(|row| row.mnemonic));
            at.problem(format!("there is no instruction `{}`{hint}", text::name(mnemonic.as_bytes())))
        })?;
        let mut instruction = Instruction { op, operands: [0; 4] };
        for (position, operand) in op.row().operands.iter().enumerate() {
            instruction.operands[position] = match special {
                Some(special) if operand.role == Role::Special => special as i32,
                _ if mnemonic == "mov" && position == 2 => instruction.operands[1],
                _ if op == Op::Simcall && cursor.rest().is_empty() => 0,
                _ => {
                    if position > 0 {
                        cursor.expect(",")?;
                    }
                    self.operand(op, operand, cursor)?
                }
            };
        }
        // An operand that does not fit has been reported; the instruction still takes its room.
        let word = instruction.encode().unwrap_or(op.row().pattern);
        self.emit_code(at, &word.to_le_bytes()[..op.row().length() as usize])?;
        self.section().falls_through = !instruction.ends_flow();
        Ok(())
    }

    fn emit_code(&mut self, at: Position, bytes: &[u8]) -> Result<(), Problem> {
        if self.section().kind != SectionKind::Code {
            return Err(at.problem("an instruction outside a code section; add .text before it"));
        }
        self.output.lines.push(Line { address: self.here().number as u32, number: self.listed_at().line - 1 });
        self.emit(bytes, 1, Content::Instructions)
    }

    fn operand(&mut self, op: Op, operand: &Operand, cursor: &mut Cursor) -> Result<i32, Problem> {
        let at = cursor.at();
        let value = match operand.role {
            Role::Read | Role::Write | Role::Update => register(cursor, 'a')?,
            Role::Boolean => register(cursor, 'b')?,
            Role::Half => self.half(cursor)?,
            Role::Target(anchor) => {
                let target = self.expression(cursor)?.number as u32;
                i64::from((Addr(target) - anchor.of(Addr(self.here().number as u32))) as i32)
            }
            Role::Special | Role::Number => match special_name(cursor).filter(|_| operand.role == Role::Special) {
                Some(special) => cursor.word("a special register").map(|_| special as i64)?,
                None => {
                    let value = self.expression(cursor)?;
                    self.forbid_address(at, value);
                    // 0xffffffff is another way to write -1.
                    u32::try_from(value.number).map_or(value.number, |word| (word as i32).into())
                }
            },
        };
        let fitting = i32::try_from(value).ok().filter(|&value| operand.write(value).is_some());
        Ok(fitting.unwrap_or_else(|| {
            let (mnemonic, allowed) = (op.row().mnemonic, operand.allowed());
            self.report(at.problem(match (operand.role, op) {
                (Role::Target(_), _) => format!("the target is {value} bytes away, and {mnemonic} reaches {allowed}"),
                (_, Op::Movi) => format!("movi takes {allowed}, not {value}; load it with two const16"),
                _ => format!("{mnemonic} takes {allowed} here, not {value}"),
            }));
            0
        }))
    }

    /// A 16-bit immediate. `address@h` and `address@l` are its halves, and get a relocation.
    fn half(&mut self, cursor: &mut Cursor) -> Result<i64, Problem> {
        let (at, value) = (cursor.at(), self.expression(cursor)?);
        let (info, half) = if cursor.eat("@h") || cursor.eat("@H") {
            (R_XTENSA_SLOT0_ALT, value.number >> 16)
        } else if cursor.eat("@l") || cursor.eat("@L") {
            (R_XTENSA_SLOT0_OP, value.number)
        } else {
            self.forbid_address(at, value);
            return Ok(if (-0x8000..0).contains(&value.number) { value.number & 0xFFFF } else { value.number });
        };
        match value.addresses {
            1 => self.relocate(info, value.number as u32),
            _ => self.forbid_address(at, value),
        }
        Ok(half & 0xFFFF)
    }

    /// `.bundle "HEX BYTES"`, optionally with the immediate of the `const16` in slot 0.
    pub fn bundle(&mut self, at: Position, cursor: &mut Cursor) -> Result<(), Problem> {
        let wrong = cursor.expected("the bundle's bytes, as pairs of hex digits in quotes");
        let mut bytes = text::bytes_from_hex(&String::from_utf8_lossy(&cursor.quoted('"')?)).ok_or(wrong)?;
        let encoding = self.output.encoding.unwrap_or(Encoding::B);
        let length = match encoding.length(isa::word_of(&bytes)) {
            Some(length @ 8..) if length as usize == bytes.len() => bytes.len(),
            Some(length @ 8..) => {
                return Err(
                    at.problem(format!("in encoding {encoding} this bundle is {length} bytes, not {}", bytes.len()))
                );
            }
            _ => return Err(at.problem(format!("these bytes do not start a bundle in encoding {encoding}"))),
        };
        if cursor.eat(",") {
            let format = Format::of(&bytes).filter(|_| encoding == Encoding::B);
            let format =
                format.ok_or_else(|| at.problem("this bundle has no known format; use .reloc for its relocation"))?;
            let (half_at, half) = (cursor.at(), self.half(cursor)?);
            let half = u16::try_from(half).map_err(|_| half_at.problem("the immediate must be 0 to 65535"))?;
            bytes = format.immediate().write(flix::bits_of(&bytes), half).to_le_bytes()[..length].to_vec();
        }
        self.emit_code(at, &bytes)
    }
}

fn operation(mnemonic: &str) -> Option<(Op, Option<Special>)> {
    match (Op::named(mnemonic), mnemonic.split_once('.')) {
        (Some(op), _) => Some((op, None)),
        (None, Some((access @ ("rsr" | "wsr" | "xsr"), name))) => {
            Some((Op::named(access)?, Some(Special::numbered(name.parse::<Special>().ok()? as u8)?)))
        }
        _ => (mnemonic == "mov").then_some((Op::Or, None)),
    }
}

fn special_name(cursor: &Cursor) -> Option<Special> {
    Special::numbered(cursor.clone().word("").ok()?.parse::<Special>().ok()? as u8)
}

fn register(cursor: &mut Cursor, prefix: char) -> Result<i64, Problem> {
    let before = cursor.clone();
    let name = cursor.word("a register").unwrap_or_default().to_ascii_lowercase();
    let number = if name == "sp" && prefix == 'a' { Some("1") } else { name.strip_prefix(prefix) };
    let number = number.and_then(|number| number.parse().ok()).filter(|number| (0..16).contains(number));
    number.ok_or_else(|| before.expected(&format!("a register, {prefix}0 to {prefix}15")))
}
