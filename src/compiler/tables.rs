//! The assembly that a build adds to the compiler's.

use goblin::elf::dynamic::{DT_RELA, DT_RELAENT, DT_RELASZ};
use goblin::elf::section_header::{SHN_ABS, SHN_UNDEF};
use goblin::elf::{Elf, sym};

const R_XTENSA_32: u32 = 1;
const R_XTENSA_RELATIVE: u32 = 5;

/// Makes the compiler's output fit the assembler, which lacks `rer` and `wer`, and refuses `.cfi_` lines.
pub fn for_the_assembler(compiled: &str) -> String {
    let numbers = (0..16).map(|number| format!(".set .Lnumber_a{number}, {number}"));
    let macros = [("rer", 0x60), ("wer", 0x70)].map(|(name, opcode)| {
        format!(".macro {name} t, s\n.byte .Lnumber_\\t << 4, {opcode} | .Lnumber_\\s, 0x40\n.endm")
    });
    let code = compiled
        .lines()
        .filter(|line| !line.trim_start().starts_with(".cfi_"))
        .map(str::to_owned);
    numbers
        .chain(macros)
        .chain(code)
        .map(|line| line + "\n")
        .collect()
}

/// What the loader needs beside a file that was linked with its relocations kept: a note for each kernel,
/// the dynamic table, and a relocation for each loaded word that holds an address.
pub fn for_the_loader(linked: &[u8]) -> goblin::error::Result<String> {
    let elf = Elf::parse(linked)?;
    let mut lines = vec![".section .kernels, \"a\", @note".to_owned()];
    let functions = elf
        .syms
        .iter()
        .filter(|symbol| symbol.is_function() && symbol.st_bind() == sym::STB_GLOBAL);
    let mut kernels =
        Vec::from_iter(functions.filter_map(|symbol| elf.strtab.get_at(symbol.st_name)));
    kernels
        .retain(|name| !name.starts_with("_Z") && !["_start", "memcpy", "memset"].contains(name));
    kernels.sort();
    for name in kernels {
        lines.push(format!(".balign 4\n.long 7, {}, 2\n.asciz \"Neuron\"\n.balign 4\n.long {name}\n.asciz \"{name}\"", name.len() + 5));
    }

    let is_loaded = |table: usize| {
        elf.section_headers
            .get(elf.section_headers[table].sh_info as usize)
            .is_some_and(|own| own.is_alloc())
    };
    let moves = |symbol: usize| {
        elf.syms
            .get(symbol)
            .is_some_and(|own| ![SHN_UNDEF, SHN_ABS].contains(&(own.st_shndx as u32)))
    };
    let entries = elf
        .shdr_relocs
        .iter()
        .filter(|(table, _)| is_loaded(*table))
        .flat_map(|(_, entries)| entries);
    let mut sites = Vec::from_iter(
        entries
            .filter(|entry| entry.r_type == R_XTENSA_32 && moves(entry.r_sym))
            .map(|entry| entry.r_offset),
    );
    sites.sort();
    lines.push(format!(".balign 4\n.section .loader, \"aw\"\n.balign 4\n.long {DT_RELA}, .Lrelocations, {DT_RELASZ}, {}, {DT_RELAENT}, 12, 0, 0", 12 * sites.len()));
    lines.push(".section .relocations, \"a\"\n.balign 4\n.Lrelocations:".into());
    lines.extend(
        sites
            .iter()
            .map(|site| format!(".long {site:#x}, {R_XTENSA_RELATIVE}, 0")),
    );
    Ok(lines.join("\n") + "\n")
}
