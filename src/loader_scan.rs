//! Does a host library's loader match the model? Looks for the model's constants among the operands
//! of its x86-64 instructions, and for target geometries in its read-only data.
//!
//! A byte search alone would not do: the blobs and the data hold the same numbers, and prove nothing
//! about the code.

use crate::address::{Addr, Region};
use crate::formats::elf::ElfError;
use crate::host_library::{Disassembler, HostElf, Use};
use crate::isa::flix::{Encoding, Format};
use crate::model::event::{Claim, Header};
use crate::target::Target;
use rayon::prelude::*;
use strum::VariantArray;

const MAX_GEOMETRIES: usize = 64;

/// A number that the model of the loader uses, and so the real loader's code should have.
#[derive(Clone, Debug)]
pub struct Constant {
    /// What the model uses it for. Several uses of one value are joined with commas.
    pub name: String,
    /// The number that is looked for.
    pub value: u64,
    /// The first instruction that has it as an operand.
    pub found: Option<Use>,
}

/// Eight qwords that describe a target's memories.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The virtual address of the first qword in the host library.
    pub address: u64,
    /// The device addresses of the instruction RAM.
    pub iram: Region,
    /// The part of IRAM that is kept for a library's code.
    pub code_window: Region,
    /// The device addresses of the data RAM.
    pub dram: Region,
    /// The part of DRAM that is kept for a library's data.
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

    /// Whether `target` has the same memories and the same windows.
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

/// What a scan found in a host library.
#[derive(Clone, Debug)]
pub struct LoaderReport {
    /// Each of the model's constants, whether or not it was found.
    pub constants: Vec<Constant>,
    /// The geometries in the library's read-only data.
    pub geometries: Vec<Geometry>,
}

impl LoaderReport {
    /// Whether every constant was found in the code. The geometries do not count.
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

/// Searches the file of a host library for the model's constants and for geometries.
pub fn scan(library: &[u8]) -> Result<LoaderReport, ElfError> {
    let elf = HostElf::parse(library)?;
    let mut constants = model_constants();
    constants.par_iter_mut().try_for_each(|constant| {
        constant.found = Disassembler::new()?.first_use(&elf, constant.value);
        Ok::<_, ElfError>(())
    })?;
    let read_only = elf
        .parts
        .iter()
        .filter(|part| !part.is_code && !part.is_writable);
    let geometries = read_only.flat_map(|part| {
        let (start, qwords) = part.aligned();
        (0u64..)
            .zip(qwords.array_windows())
            .filter_map(move |(number, row)| Geometry::at(start.wrapping_add(8 * number), row))
    });
    Ok(LoaderReport {
        constants,
        geometries: geometries.take(MAX_GEOMETRIES).collect(),
    })
}
