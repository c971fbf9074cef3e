//! What we look for in a host library's code: getters, tables' addresses, and constants.
//!
//! Disassembling all of a large library takes most of a minute. So a search of the bytes finds the
//! few places that could hold what is wanted, and capstone decides at each.

use super::file::{HostElf, Part};
use crate::formats::elf::ElfError;
use capstone::arch::x86::{ArchMode, X86OperandType, X86Reg};
use capstone::prelude::*;
use capstone::{Insn, RegId};
use memchr::memmem;
use std::collections::BTreeMap;

/// The start of `movq $SIZE, (%rsi)`, which every getter has.
const STORE_OF_SIZE: &[u8] = b"\x48\xc7\x06";
/// How far a getter reaches on either side of that store.
const GETTER_REACH: usize = 24;
const MAX_GETTERS: usize = 32_768;
const RET: u8 = 0xC3;
const LEA: u8 = 0x8D;
/// Decoding that starts inside an instruction falls into step within this many bytes.
const RUN_UP: usize = 48;
const LONGEST_INSTRUCTION: usize = 15;
/// Real code has far fewer places that look like a use of one constant and are none.
const MOST_TRIES: usize = 20_000;

/// What a getter stores through its two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Getter {
    pub address: u64,
    pub size: u64,
}

/// The getters, by each address at which one can be entered.
pub type Getters = BTreeMap<u64, Getter>;

/// An instruction that has some constant as an operand.
#[derive(Clone, Debug)]
pub struct Use {
    /// The instruction's virtual address in the host library.
    pub address: u64,
    /// The instruction's mnemonic and operands, as text.
    pub instruction: String,
}

/// The addresses that `lea ADDRESS(%rip), REGISTER` takes in `code`, which lies at `address`. A few
/// may be bytes that only look so, so the caller checks what lies at each.
pub(crate) fn taken_addresses(code: &[u8], address: u64) -> impl Iterator<Item = u64> {
    memchr::memchr_iter(LEA, code).filter_map(move |at| {
        match *code.get(at.checked_sub(1)?..)?.first_chunk()? {
            [0x48 | 0x4C, _, mode, a, b, c, d] if mode & 0xC7 == 5 => Some(
                address
                    .wrapping_add(at as u64 + 6)
                    .wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()),
            ),
            _ => None,
        }
    })
}

/// Whether `before` can end with the part of an instruction that precedes a 32-bit or 64-bit
/// immediate.
fn may_precede_an_immediate(before: &[u8]) -> bool {
    let operand_length = |mode: u8, index: u8| {
        let has_index = mode < 0xC0 && mode & 7 == 4;
        let displacement = match mode >> 6 {
            0 if mode & 7 == 5 || (has_index && index & 7 == 5) => 4,
            1 => 1,
            2 => 4,
            _ => 0,
        };
        1 + usize::from(has_index) + displacement
    };
    (0..before.len().min(7)).any(|length| match before[before.len() - length - 1..] {
        [opcode] => opcode & 0xC7 == 5 || matches!(opcode, 0x68 | 0xA9 | 0xB8..=0xBF),
        [0x69 | 0x81 | 0xC7 | 0xF7, mode, ref rest @ ..] => {
            operand_length(mode, rest.first().copied().unwrap_or(0)) == length
        }
        _ => false,
    })
}

pub struct Disassembler(Capstone);

impl Disassembler {
    pub fn new() -> Result<Self, ElfError> {
        let mut capstone = Capstone::new()
            .x86()
            .mode(ArchMode::Mode64)
            .detail(true)
            .build();
        if let Ok(capstone) = &mut capstone {
            _ = capstone.set_skipdata(true);
        }
        capstone
            .map(Self)
            .map_err(|error| ElfError::Malformed(error.to_string()))
    }

    /// An instruction's operands, with the destination first. Bytes that are no instruction have
    /// none.
    fn operands(&self, instruction: &Insn) -> Vec<X86OperandType> {
        let detail = (instruction.id().0 != 0)
            .then(|| self.0.insn_detail(instruction).ok())
            .flatten();
        let Some(architecture) = detail.as_ref().map(|detail| detail.arch_detail()) else {
            return Vec::new();
        };
        architecture
            .x86()
            .map(|x86| x86.operands().map(|operand| operand.op_type).collect())
            .unwrap_or_default()
    }

    pub(super) fn getters(&self, elf: &HostElf) -> Result<Getters, ElfError> {
        let mut getters = Getters::new();
        let mut count = 0;
        for Part { address, bytes, .. } in elf.code() {
            for store in memmem::find_iter(bytes, STORE_OF_SIZE) {
                let first = store.saturating_sub(GETTER_REACH);
                let end = bytes.len().min(store + GETTER_REACH);
                if !bytes[store..end].contains(&RET)
                    || taken_addresses(&bytes[first..end], 0).next().is_none()
                {
                    continue;
                }
                count += 1;
                if count > MAX_GETTERS {
                    return Err(ElfError::TooMany {
                        what: "or more getters",
                        count,
                        limit: MAX_GETTERS,
                    });
                }
                getters.extend((first..=store).filter_map(|start| {
                    let entry = address.wrapping_add(start as u64);
                    Some((entry, self.getter(&bytes[start..end], entry)?))
                }));
            }
        }
        Ok(getters)
    }

    /// Follows the instructions in `code` for as long as they could be a getter's.
    fn getter(&self, mut code: &[u8], mut at: u64) -> Option<Getter> {
        use X86OperandType::{Imm, Mem, Reg};
        let is = |register: RegId, wanted: X86Reg::Type| u32::from(register.0) == wanted;
        let (mut taken, mut address, mut size) = (None, None, None);
        loop {
            let decoded = self.0.disasm_count(code, at, 1).ok()?;
            let instruction = decoded.first()?;
            code = &code[instruction.len()..];
            at = at.wrapping_add(instruction.len() as u64);
            let operands = self.operands(instruction);
            let stored_through = |wanted| matches!(operands.first(), Some(Mem(to)) if is(to.base(), wanted) && to.index().0 == 0 && to.disp() == 0);
            match (instruction.mnemonic()?, &operands[..]) {
                ("endbr64", _) => {}
                // Some distributions keep the frame pointer in every function.
                ("push" | "pop" | "mov", &[Reg(to), ..]) if is(to, X86Reg::X86_REG_RBP) => {}
                ("lea", &[Reg(to), Mem(from)]) if is(from.base(), X86Reg::X86_REG_RIP) => {
                    taken = Some((to, at.wrapping_add_signed(from.disp())));
                }
                ("mov", &[_, Reg(from)]) if stored_through(X86Reg::X86_REG_RDI) => {
                    address = Some(taken.filter(|&(holder, _)| holder == from)?.1);
                }
                ("mov", &[_, Imm(value)]) if stored_through(X86Reg::X86_REG_RSI) => {
                    size = Some(value as u64)
                }
                ("ret", []) => {
                    return Some(Getter {
                        address: address?,
                        size: size?,
                    });
                }
                _ => return None,
            }
        }
    }

    /// The first instruction that has `value` as an immediate operand. It must not fit a signed byte.
    pub(crate) fn first_use(&self, elf: &HostElf, value: u64) -> Option<Use> {
        let bytes = value.to_le_bytes();
        let immediate = &bytes[..if value >> 32 == 0 { 4 } else { 8 }];
        let places = elf.code().flat_map(|part| {
            let found = memmem::find_iter(part.bytes, immediate);
            found
                .filter(|&at| may_precede_an_immediate(&part.bytes[..at]))
                .map(move |at| (part, at))
        });
        places
            .take(MOST_TRIES)
            .find_map(|(part, at)| self.use_at(part, at, value))
    }

    /// The instruction whose immediate is `value` and lies at offset `at` in the part, if any.
    fn use_at(&self, part: &Part, at: usize, value: u64) -> Option<Use> {
        let address_of = |offset: usize| part.address.wrapping_add(offset as u64);
        let start = at.saturating_sub(RUN_UP);
        let code = &part.bytes[start..part.bytes.len().min(at + LONGEST_INSTRUCTION)];
        let decoded = self.0.disasm_all(code, address_of(start)).ok()?;
        let instruction = decoded
            .iter()
            .rfind(|instruction| instruction.address() < address_of(at))?;
        let mnemonic = instruction.mnemonic()?;
        // A jump's operand is an address, and a 32-bit operand may come sign-extended.
        let is_jump = mnemonic.starts_with('j') || mnemonic == "call";
        let is_wanted = |operand: &X86OperandType| matches!(*operand, X86OperandType::Imm(found) if value == i32::try_from(found).map_or(found as u64, |word| (word as u32).into()));
        (!is_jump && self.operands(instruction).iter().any(is_wanted)).then(|| Use {
            address: instruction.address(),
            instruction: format!("{mnemonic} {}", instruction.op_str().unwrap_or_default()),
        })
    }
}
