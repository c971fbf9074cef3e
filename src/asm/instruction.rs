//! Scalar instructions, and the operands of any operation.

use super::layout::{Line, OutputKind};
use super::pass::Pass;
use super::source::Cursor;
use super::{AsmProblem, SourcePosition};
use crate::address::Addr;
use crate::formats::elf::Content;
use crate::isa::{Instruction, Op, Operand, Role, Special, TABLE};
use crate::text;

const R_XTENSA_SLOT0_OP: u32 = 20;
const R_XTENSA_SLOT0_ALT: u32 = 35;

impl Pass<'_> {
    pub fn instruction(
        &mut self,
        at: SourcePosition,
        mnemonic: &str,
        cursor: &mut Cursor,
    ) -> Result<(), AsmProblem> {
        // GNU as takes a leading underscore to mean "do not transform", which is all that we do.
        let mnemonic = mnemonic.strip_prefix('_').unwrap_or(mnemonic);
        // On a little-endian core these count bits as the plain ones do.
        let mnemonic = mnemonic
            .strip_suffix(".l")
            .filter(|plain| ["bbci", "bbsi"].contains(plain))
            .unwrap_or(mnemonic);
        if self.open_bundle.is_some() {
            return self.slot(at, mnemonic, cursor);
        }
        let (op, special) = operation(mnemonic).ok_or_else(|| {
            if self.encoding().rows().any(|row| row.is_named(mnemonic)) {
                return at.problem(format!(
                    "`{mnemonic}` exists only in bundles; put it in {{ }}"
                ));
            }
            let hint = match mnemonic.eq_ignore_ascii_case("call12") {
                true => "; this core has only call0 and call8".into(),
                false => text::suggestion(mnemonic, TABLE.iter().map(|row| row.mnemonic)),
            };
            at.problem(format!(
                "there is no instruction `{}`{hint}",
                text::name(mnemonic.as_bytes())
            ))
        })?;
        if let Some(instruction) = self.other_spelling(op, cursor)? {
            return self.emit_instruction(at, instruction);
        }
        let mut instruction = Instruction {
            op,
            operands: [0; 4],
        };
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
        if op == Op::Extui && instruction.operands[2] + instruction.operands[3] > 32 {
            self.report(
                at.problem(
                    "this field passes bit 31; the shift and the width add up to at most 32",
                ),
            );
        }
        self.emit_instruction(at, instruction)
    }

    /// What GNU as makes of a comparison with 0 or of a shift by 16 or more, which `op` itself
    /// cannot encode.
    fn other_spelling(
        &mut self,
        op: Op,
        cursor: &mut Cursor,
    ) -> Result<Option<Instruction>, AsmProblem> {
        let with_zero = match op {
            Op::Beqi => Op::Beqz,
            Op::Bnei => Op::Bnez,
            Op::Blti => Op::Bltz,
            Op::Bgei => Op::Bgez,
            Op::Srli => Op::Extui,
            _ => return Ok(None),
        };
        let mut ahead = cursor.clone();
        let first = register(&mut ahead, "a", 16)? as i32;
        ahead.expect(",")?;
        let second = self.operand_value(op.row().operands[1].role, &mut ahead)? as i32;
        ahead.expect(",")?;
        let operands = match op {
            Op::Srli => match self.operand_value(Role::Number, &mut ahead)? as i32 {
                shift @ 16..32 => [first, second, shift, 32 - shift],
                _ => return Ok(None),
            },
            _ if second == 0 => [
                first,
                self.operand(with_zero, &with_zero.row().operands[1], &mut ahead)?,
                0,
                0,
            ],
            _ => return Ok(None),
        };
        *cursor = ahead;
        Ok(Some(Instruction {
            op: with_zero,
            operands,
        }))
    }

    fn emit_instruction(
        &mut self,
        at: SourcePosition,
        instruction: Instruction,
    ) -> Result<(), AsmProblem> {
        // An operand that does not fit has been reported; the instruction still takes its room.
        let row = instruction.op.row();
        let word = instruction.encode().unwrap_or(row.pattern);
        self.emit_code(at, &word.to_le_bytes()[..row.length() as usize])?;
        self.section().falls_through = !instruction.operation().ends_flow();
        Ok(())
    }

    pub fn emit_code(&mut self, at: SourcePosition, bytes: &[u8]) -> Result<(), AsmProblem> {
        if self.section().kind != OutputKind::Code {
            return Err(at.problem("an instruction outside a code section; add .text before it"));
        }
        self.output.lines.push(Line {
            address: self.here().number as u32,
            number: self.listed_at().line - 1,
        });
        self.emit(bytes, 1, Content::Instructions)
    }

    /// Reads an operand, whether or not it fits. A target comes as its distance.
    pub fn operand_value(&mut self, role: Role, cursor: &mut Cursor) -> Result<i64, AsmProblem> {
        let at = cursor.at();
        Ok(match role {
            Role::Read | Role::Write | Role::Update => register(cursor, "a", 16)?,
            Role::Boolean => register(cursor, "b", 16)?,
            Role::Wide(file) => register(cursor, file.row().name, file.row().count.into())?,
            Role::Half => self.half(cursor)?,
            Role::Target(anchor) => {
                let target = self.expression(cursor)?.number as u32;
                i64::from((Addr(target) - anchor.of(Addr(self.here().number as u32))) as i32)
            }
            Role::Special | Role::Number => match special_name(cursor)
                .filter(|_| role == Role::Special)
            {
                Some(special) => cursor.word("a special register").map(|_| special as i64)?,
                None => {
                    let value = self.expression(cursor)?;
                    self.forbid_address(at, value);
                    // 0xffffffff is another way to write -1.
                    u32::try_from(value.number).map_or(value.number, |word| (word as i32).into())
                }
            },
        })
    }

    fn operand(
        &mut self,
        op: Op,
        operand: &Operand,
        cursor: &mut Cursor,
    ) -> Result<i32, AsmProblem> {
        let at = cursor.at();
        let value = self.operand_value(operand.role, cursor)?;
        let fitting = i32::try_from(value)
            .ok()
            .filter(|&value| operand.write(value).is_some());
        Ok(fitting.unwrap_or_else(|| {
            self.report(at.problem(misfit(
                op.row().mnemonic,
                operand.role,
                value,
                &operand.allowed(),
            )));
            0
        }))
    }

    /// Reads a 16-bit immediate. `address@h` and `address@l` are the halves of an address, and get
    /// a relocation.
    pub fn half(&mut self, cursor: &mut Cursor) -> Result<i64, AsmProblem> {
        let at = cursor.at();
        let value = self.expression(cursor)?;
        let (info, half) = if cursor.eat("@h") || cursor.eat("@H") {
            (R_XTENSA_SLOT0_ALT, value.number >> 16)
        } else if cursor.eat("@l") || cursor.eat("@L") {
            (R_XTENSA_SLOT0_OP, value.number)
        } else {
            self.forbid_address(at, value);
            return Ok(if (-0x8000..0).contains(&value.number) {
                value.number & 0xFFFF
            } else {
                value.number
            });
        };
        match value.addresses {
            1 => self.relocate(info, value.number as u32),
            _ => self.forbid_address(at, value),
        }
        Ok(half & 0xFFFF)
    }
}

/// Says that an operand is not among the `allowed` values.
pub fn misfit(mnemonic: &str, role: Role, value: i64, allowed: &str) -> String {
    match role {
        Role::Target(_) => {
            format!("the target is {value} bytes away, and {mnemonic} reaches {allowed}")
        }
        _ if mnemonic == "movi" => {
            format!("movi takes {allowed}, not {value}; load it with two const16")
        }
        _ => format!("{mnemonic} takes {allowed} here, not {value}"),
    }
}

fn operation(mnemonic: &str) -> Option<(Op, Option<Special>)> {
    match (Op::named(mnemonic), mnemonic.split_once('.')) {
        (Some(op), _) => Some((op, None)),
        (None, Some((access @ ("rsr" | "wsr" | "xsr"), name))) => Some((
            Op::named(access)?,
            Some(Special::numbered(name.parse::<Special>().ok()? as u8)?),
        )),
        _ => (mnemonic == "mov").then_some((Op::Or, None)),
    }
}

fn special_name(cursor: &Cursor) -> Option<Special> {
    Special::numbered(cursor.clone().word("").ok()?.parse::<Special>().ok()? as u8)
}

fn register(cursor: &mut Cursor, prefix: &str, count: i64) -> Result<i64, AsmProblem> {
    let before = cursor.clone();
    let name = cursor
        .word("a register")
        .unwrap_or_default()
        .to_ascii_lowercase();
    let number = if name == "sp" && prefix == "a" {
        Some("1")
    } else {
        name.strip_prefix(prefix)
    };
    let number = number
        .and_then(|number| number.parse().ok())
        .filter(|number| (0..count).contains(number));
    number
        .ok_or_else(|| before.expected(&format!("a register, {prefix}0 to {prefix}{}", count - 1)))
}
