//! Does a host library's loader match the model? Looks for the model's constants among the operands
//! of its x86-64 instructions, and for target geometries in its read-only data.
//!
//! A byte search would not do: the blobs and the data hold the same numbers, and prove nothing
//! about the code.

use crate::address::{Addr, Region};
use crate::elf::ElfError;
use crate::isa::flix::{Encoding, Format};
use crate::model::event::{Claim, Header};
use crate::target::Target;
use capstone::arch::x86::{ArchMode, X86OperandType};
use capstone::prelude::*;
use goblin::container::{Container, Ctx, Endian};
use goblin::elf::program_header::{PF_W, PF_X, PT_LOAD};
use goblin::elf::section_header::SHT_PROGBITS;
use goblin::elf::{ProgramHeader, SectionHeader};
use strum::VariantArray;

const MAX_GEOMETRIES: usize = 64;
/// Capstone decodes this many instructions for each call.
const BATCH: usize = 4096;

#[derive(Clone, Debug)]
pub struct Use {
    pub address: u64,
    pub instruction: String,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub value: u64,
    /// The first instruction that has it as an operand.
    pub found: Option<Use>,
}

/// Eight qwords that describe a target's memories.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub address: u64,
    pub iram: Region,
    pub code_window: Region,
    pub dram: Region,
    pub data_window: Region,
}

impl Geometry {
    fn at(address: u64, qwords: &[[u8; 8]; 8]) -> Option<Self> {
        let region = |index: usize| {
            let [base, size] = [index, index + 1]
                .map(|index| u32::try_from(u64::from_le_bytes(qwords[index])).ok());
            Some(Region::new(Addr(base?), size?))
                .filter(|region| region.size > 0 && (region.base.0 | region.size) % 4 == 0)
        };
        let iram = region(0)?;
        let code_window = region(2)?;
        let dram = region(4)?;
        let data_window = region(6)?;
        let in_pages = [iram, dram]
            .iter()
            .all(|memory| (memory.base.0 | memory.size) % 0x1000 == 0);
        (in_pages
            && iram.holds(code_window)
            && dram.holds(data_window)
            && iram.end() <= dram.base.0.into())
        .then_some(Self {
            address,
            iram,
            code_window,
            dram,
            data_window,
        })
    }

    pub fn is_that_of(&self, target: &Target) -> bool {
        [self.iram, self.code_window, self.dram, self.data_window]
            == [
                target.iram,
                target.code_window,
                target.dram,
                target.data_window,
            ]
    }
}

#[derive(Clone, Debug)]
pub struct LoaderReport {
    pub constants: Vec<Constant>,
    pub geometries: Vec<Geometry>,
}

impl LoaderReport {
    pub fn matches_model(&self) -> bool {
        self.constants
            .iter()
            .all(|constant| constant.found.is_some())
    }
}

fn model_constants() -> Vec<Constant> {
    let mut constants: Vec<Constant> = Vec::new();
    let mut add =
        |name: &str, value: u64| match constants.iter_mut().find(|known| known.value == value) {
            Some(known) => known.name += &format!(", {name}"),
            None => constants.push(Constant {
                name: name.into(),
                value,
                found: None,
            }),
        };
    add(
        "image magic",
        crate::isa::flix::bits_of(Header::MAGIC) as u64,
    );
    add("const16 keep mask", 0xFF00_00F7);
    add("16-byte length test", 0x0100_000F);
    add("8-byte length test", 0x0300_000F);
    // F3's test is on the low nibble, whose numbers are too common to mean anything.
    let tables = Format::VARIANTS
        .iter()
        .filter_map(|&format| Encoding::B.table(format));
    for table in tables.filter(|table| table.immediate.is_some() && table.format != Format::F3) {
        let last_dword = |bits: u128| (bits >> (8 * (table.length - 4))) as u64;
        let format = table.format;
        let mask = last_dword(table.pattern.mask);
        let signature = last_dword(table.pattern.value);
        if signature != 0 {
            add(&format!("{format} signature"), signature);
        }
        if mask != signature {
            add(&format!("{format} mask"), mask);
        }
    }
    add("ready word", Claim::READY.into());
    add("claimed word", Claim::CLAIMED.into());
    constants
}

struct Part<'a> {
    address: u64,
    bytes: &'a [u8],
    is_code: bool,
    is_writable: bool,
}

/// The sections, or the segments of a file that has none.
fn parts(library: &[u8]) -> Result<Vec<Part<'_>>, ElfError> {
    let header = goblin::elf::Elf::parse_header(library)?;
    let context = Ctx::new(Container::Big, Endian::Little);
    let part = |address, offset: u64, size: u64, is_code, is_writable| {
        Some(Part {
            address,
            bytes: library.get(offset as usize..)?.get(..size as usize)?,
            is_code,
            is_writable,
        })
    };
    let sections = SectionHeader::parse(
        library,
        header.e_shoff as usize,
        header.e_shnum.into(),
        context,
    )
    .unwrap_or_default();
    let loaded = sections
        .iter()
        .filter(|section| section.is_alloc() && section.sh_type == SHT_PROGBITS);
    let mut parts: Vec<_> = loaded
        .filter_map(|s| {
            part(
                s.sh_addr,
                s.sh_offset,
                s.sh_size,
                s.is_executable(),
                s.is_writable(),
            )
        })
        .collect();
    if parts.is_empty() {
        let segments = ProgramHeader::parse(
            library,
            header.e_phoff as usize,
            header.e_phnum.into(),
            context,
        )?;
        let loaded = segments.iter().filter(|segment| segment.p_type == PT_LOAD);
        parts.extend(loaded.filter_map(|p| {
            part(
                p.p_vaddr,
                p.p_offset,
                p.p_filesz,
                p.p_flags & PF_X != 0,
                p.p_flags & PF_W != 0,
            )
        }));
    }
    if parts.iter().map(|part| part.bytes.len()).sum::<usize>() > 2 * library.len() {
        return Err(ElfError::Malformed(
            "its sections or segments overlap".into(),
        ));
    }
    Ok(parts)
}

pub fn scan(library: &[u8]) -> Result<LoaderReport, ElfError> {
    let mut report = LoaderReport {
        constants: model_constants(),
        geometries: Vec::new(),
    };
    for part in parts(library)? {
        if part.is_code {
            find_constants(&part, &mut report.constants)
                .map_err(|error| ElfError::Malformed(error.to_string()))?;
        } else if !part.is_writable {
            let skipped = (part.address.wrapping_neg() % 8) as usize;
            let qwords = part.bytes.get(skipped..).unwrap_or_default().as_chunks().0;
            let address = |index: usize| part.address.wrapping_add((skipped + 8 * index) as u64);
            let found = qwords
                .array_windows()
                .enumerate()
                .filter_map(|(index, row)| Geometry::at(address(index), row));
            report
                .geometries
                .extend(found.take(MAX_GEOMETRIES - report.geometries.len()));
        }
    }
    Ok(report)
}

fn find_constants(code: &Part, constants: &mut [Constant]) -> CsResult<()> {
    let mut capstone = Capstone::new()
        .x86()
        .mode(ArchMode::Mode64)
        .detail(true)
        .build()?;
    capstone.set_skipdata(true)?;
    let mut offset = 0;
    while offset < code.bytes.len() {
        let instructions = capstone.disasm_count(
            &code.bytes[offset..],
            code.address.wrapping_add(offset as u64),
            BATCH,
        )?;
        offset += instructions
            .iter()
            .map(|instruction| instruction.len())
            .sum::<usize>()
            .max(1);
        // Skipped bytes have the id 0, and a jump's operand is an address.
        for instruction in instructions
            .iter()
            .filter(|instruction| instruction.id().0 != 0)
        {
            let mnemonic = instruction.mnemonic().unwrap_or_default();
            let detail = capstone.insn_detail(instruction)?;
            let architecture = detail.arch_detail();
            let Some(x86) = architecture
                .x86()
                .filter(|_| !mnemonic.starts_with('j') && mnemonic != "call")
            else {
                continue;
            };
            for operand in x86.operands() {
                let X86OperandType::Imm(immediate) = operand.op_type else {
                    continue;
                };
                // A 32-bit operand may come sign-extended.
                let value =
                    i32::try_from(immediate).map_or(immediate as u64, |word| (word as u32).into());
                if let Some(constant) = constants
                    .iter_mut()
                    .find(|constant| constant.value == value)
                {
                    let text = format!("{mnemonic} {}", instruction.op_str().unwrap_or_default());
                    constant.found.get_or_insert(Use {
                        address: instruction.address(),
                        instruction: text,
                    });
                }
            }
        }
    }
    Ok(())
}
