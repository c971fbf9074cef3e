//! Writes the assembled sections as an ELF file: a split-load blob, or firmware with a segment for
//! each section.

use super::AsmProblem;
use super::error::MAX_OUTPUT;
use super::layout::{Output, OutputKind, OutputSection};
use super::pass::Settled;
use crate::address::{Addr, Region};
use crate::formats::elf::{LINES_SECTION, MAGIC, PROPERTY_SECTION, SOURCE_SECTION, XTENSA};
use goblin::elf::dynamic::{DT_FINI, DT_INIT, DT_NULL, DT_RELA, DT_RELAENT, DT_RELASZ};
use goblin::elf::header::ET_EXEC;
use goblin::elf::sym::{STB_GLOBAL, STT_FUNC, STT_OBJECT};
use goblin::elf32::program_header::{
    PF_R, PF_W, PF_X, PT_DYNAMIC, PT_LOAD, PT_NOTE, ProgramHeader,
};
use goblin::elf32::section_header::*;

const HEADER_SIZE: usize = 52;
const SCRATCH_ADDRESS: u32 = 0x0300_0000;

fn words(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn add_name(table: &mut Vec<u8>, name: &str) -> u32 {
    let offset = table.len() as u32;
    table.extend(name.bytes().chain([0]));
    offset
}

/// A section with the address that it got.
#[derive(Clone, Copy)]
struct Placed<'a> {
    /// The section's index among the file's section headers.
    index: usize,
    section: &'a OutputSection,
    region: Region,
}

struct Writer {
    bytes: Vec<u8>,
    segments: Vec<ProgramHeader>,
    sections: Vec<SectionHeader>,
    section_names: Vec<u8>,
}

pub fn write(output: &Output, settled: &Settled, source: &str) -> Result<Vec<u8>, AsmProblem> {
    if output
        .sections
        .iter()
        .all(|section| section.bytes.is_empty())
    {
        return Err(output.sections[0]
            .at
            .problem("there is no instruction and no data in this source"));
    }
    let placed = place(output, &settled.bases)?;
    let is_note = |one: &&Placed| one.section.kind == OutputKind::Note;
    let segment_count = if output.is_firmware {
        placed.len()
    } else {
        4 + usize::from(output.overrides.null_segments) + 2 * placed.iter().filter(is_note).count()
    };
    let mut writer = Writer {
        bytes: vec![0; HEADER_SIZE + 32 * segment_count],
        segments: Vec::new(),
        sections: vec![SectionHeader::default(); 1 + placed.len()],
        section_names: vec![0],
    };
    let symbol = |name: &str| settled.symbols.get(name).map(|value| value.number as u32);
    if output.is_firmware {
        for &one in &placed {
            let flags = if one.section.kind == OutputKind::Code {
                PF_R | PF_X
            } else {
                PF_R | PF_W
            };
            writer.segment(&[one], flags, one.region.base)?;
        }
    } else {
        let (code, data): (Vec<_>, Vec<_>) = placed
            .iter()
            .filter(|one| !is_note(one))
            .partition(|one| one.section.kind == OutputKind::Code);
        writer.segment(&code, PF_R | PF_X, Addr(0x0100_0000))?;
        for &note in placed.iter().filter(is_note) {
            writer.segment(&[note], PF_R, note.region.base)?;
            writer
                .segments
                .extend(writer.segments.last().map(|&load| ProgramHeader {
                    p_type: PT_NOTE,
                    ..load
                }));
        }
        writer.segments.extend(vec![
            ProgramHeader::default();
            output.overrides.null_segments.into()
        ]);
        writer.segment(&data, PF_R | PF_W | PF_X, Addr(0x0200_0000))?;
        writer.scratch_segment(output, symbol("_init"), symbol("_fini"));
    }
    writer.notes(output, &placed, source);
    let entry = output
        .entry
        .or(symbol("_start"))
        .unwrap_or(settled.bases[0] as u32);
    Ok(writer.finish(entry, output.overrides.class.unwrap_or(1)))
}

/// The sections in the order of their addresses, which must not overlap.
fn place<'a>(output: &'a Output, bases: &[u64]) -> Result<Vec<Placed<'a>>, AsmProblem> {
    let mut placed = Vec::new();
    for (index, (section, &base)) in (1..).zip(output.sections.iter().zip(bases)) {
        if base + section.bytes.len() as u64 > 1 << 32 {
            return Err(section
                .at
                .problem(format!("{} passes the top of memory", section.name)));
        }
        placed.push(Placed {
            index,
            section,
            region: Region::new(Addr(base as u32), section.bytes.len() as u32),
        });
    }
    placed.sort_by_key(|one| (one.region.base, one.region.size));
    for (position, later) in placed.iter().enumerate() {
        if let Some(earlier) = placed[..position]
            .iter()
            .find(|earlier| earlier.region.overlaps(later.region))
        {
            let [one, other] =
                [later, earlier].map(|one| format!("{} ({})", one.section.name, one.region));
            return Err(later.section.at.problem(format!("{one} overlaps {other}")));
        }
    }
    Ok(placed)
}

impl Writer {
    fn append(&mut self, bytes: &[u8]) -> u32 {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.bytes.extend(bytes);
        (self.bytes.len() - bytes.len()) as u32
    }

    /// Writes one `PT_LOAD` over `members`, which are in order. An empty segment lies at `default`.
    fn segment(
        &mut self,
        members: &[Placed],
        p_flags: u32,
        default: Addr,
    ) -> Result<(), AsmProblem> {
        let first = members
            .iter()
            .find(|one| one.region.size > 0)
            .or(members.first());
        let base = first.map_or(default, |one| one.region.base);
        let p_offset = self.append(&[]);
        let mut p_memsz = 0;
        for &Placed {
            index,
            section,
            region,
        } in members
        {
            let start = if region.size == 0 {
                0
            } else {
                region.base - base
            };
            if u64::from(start) + u64::from(region.size) > MAX_OUTPUT {
                return Err(section.at.problem(format!(
                    "{} is too far from the rest of its segment",
                    section.name
                )));
            }
            let (sh_type, flag) = match section.kind {
                OutputKind::Code => (SHT_PROGBITS, SHF_EXECINSTR),
                OutputKind::Note => (SHT_NOTE, 0),
                OutputKind::Data => (SHT_PROGBITS, SHF_WRITE),
                OutputKind::Zeroed => (SHT_NOBITS, SHF_WRITE),
            };
            if sh_type != SHT_NOBITS && region.size > 0 {
                self.bytes.resize((p_offset + start) as usize, 0);
                self.bytes.extend(&section.bytes);
            }
            p_memsz = p_memsz.max(start + region.size);
            self.sections[index] = SectionHeader {
                sh_name: add_name(&mut self.section_names, &section.name),
                sh_type,
                sh_flags: SHF_ALLOC | flag,
                sh_addr: region.base.0,
                sh_offset: p_offset + start,
                sh_size: region.size,
                sh_addralign: section.alignment,
                ..SectionHeader::default()
            };
        }
        let p_vaddr = base.0;
        let p_filesz = self.bytes.len() as u32 - p_offset;
        let p_paddr = first
            .and_then(|one| one.section.loaded_at)
            .unwrap_or(p_vaddr);
        self.segments.push(ProgramHeader {
            p_type: PT_LOAD,
            p_offset,
            p_vaddr,
            p_paddr,
            p_filesz,
            p_memsz,
            p_flags,
            p_align: 1,
        });
        Ok(())
    }

    fn section(&mut self, name: &str, sh_type: u32, bytes: &[u8]) -> &mut SectionHeader {
        let sh_name = add_name(&mut self.section_names, name);
        let sh_offset = self.append(bytes);
        let sh_size = bytes.len() as u32;
        self.sections.push_mut(SectionHeader {
            sh_name,
            sh_type,
            sh_offset,
            sh_size,
            sh_addralign: 1,
            ..SectionHeader::default()
        })
    }

    /// Writes the dynamic table and the RELA table, in a segment that the loader reads and never
    /// copies.
    fn scratch_segment(&mut self, output: &Output, init: Option<u32>, fini: Option<u32>) {
        let rela = words(
            output
                .relocations
                .iter()
                .flat_map(|entry| [entry.site, entry.info, entry.addend]),
        );
        let hooks = [(DT_INIT, init), (DT_FINI, fini)]
            .into_iter()
            .filter_map(|(tag, value)| Some((tag, value?)));
        let dynamic_size = 8 * (hooks.clone().count() as u32 + 4);
        let rela_address = SCRATCH_ADDRESS + dynamic_size;
        let tags = hooks.chain([
            (DT_RELA, rela_address),
            (DT_RELASZ, rela.len() as u32),
            (DT_RELAENT, 12),
            (DT_NULL, 0),
        ]);

        let names = self.sections.len() as u32;
        self.section(".dynstr", SHT_STRTAB, &[0]);
        let dynamic = self.section(
            ".dynamic",
            SHT_DYNAMIC,
            &words(tags.flat_map(|(tag, value)| [tag as u32, value])),
        );
        (
            dynamic.sh_addr,
            dynamic.sh_flags,
            dynamic.sh_entsize,
            dynamic.sh_link,
        ) = (SCRATCH_ADDRESS, SHF_ALLOC | SHF_WRITE, 8, names);
        let p_offset = dynamic.sh_offset;
        let table = self.section(".rela.got", SHT_RELA, &rela);
        table.sh_addr = rela_address;
        table.sh_flags = SHF_ALLOC;
        table.sh_entsize = 12;

        let p_vaddr = SCRATCH_ADDRESS;
        let p_paddr = SCRATCH_ADDRESS;
        for (p_type, p_flags, size) in [
            (PT_LOAD, PF_W | PF_X, dynamic_size + rela.len() as u32),
            (PT_DYNAMIC, PF_R | PF_W, dynamic_size),
        ] {
            self.segments.push(ProgramHeader {
                p_type,
                p_offset,
                p_vaddr,
                p_paddr,
                p_filesz: size,
                p_memsz: size,
                p_flags,
                p_align: 1,
            });
        }
    }

    /// Writes what a debugger reads: `.xt.prop`, the source with its line table, and the symbols.
    fn notes(&mut self, output: &Output, placed: &[Placed], source: &str) {
        let code = placed
            .iter()
            .filter(|one| one.section.kind == OutputKind::Code);
        let properties = code.flat_map(|one| {
            one.section.runs.iter().flat_map(|run| {
                [
                    (one.region.base + run.start).0,
                    run.end - run.start,
                    run.content as u32,
                ]
            })
        });
        self.section(PROPERTY_SECTION, SHT_PROGBITS, &words(properties));
        self.section(SOURCE_SECTION, SHT_PROGBITS, source.as_bytes());
        self.section(
            LINES_SECTION,
            SHT_PROGBITS,
            &words(
                output
                    .lines
                    .iter()
                    .flat_map(|line| [line.address, line.number]),
            ),
        );

        let mut names = vec![0];
        let mut symbols = vec![0; 16];
        for label in &output.labels {
            let kind = if output.sections[label.section].kind == OutputKind::Code {
                STT_FUNC
            } else {
                STT_OBJECT
            };
            let info_and_section =
                u32::from(STB_GLOBAL << 4 | kind) | (label.section as u32 + 1) << 16;
            let size = output.sizes.get(&label.name).copied().unwrap_or(0);
            symbols.extend(words([
                add_name(&mut names, &label.name),
                label.address,
                size,
                info_and_section,
            ]));
        }
        let names_index = self.sections.len() as u32;
        self.section(".strtab", SHT_STRTAB, &names);
        let table = self.section(".symtab", SHT_SYMTAB, &symbols);
        table.sh_link = names_index;
        table.sh_info = 1;
        table.sh_entsize = 16;
    }

    fn finish(mut self, entry: u32, class: u8) -> Vec<u8> {
        let own_name = ".shstrtab";
        let mut names = self.section_names.clone();
        add_name(&mut names, own_name);
        self.section(own_name, SHT_STRTAB, &names);
        let sections = words(self.sections.iter().flat_map(|s| {
            [
                s.sh_name,
                s.sh_type,
                s.sh_flags,
                s.sh_addr,
                s.sh_offset,
                s.sh_size,
                s.sh_link,
                s.sh_info,
                s.sh_addralign,
                s.sh_entsize,
            ]
        }));
        let section_table = self.append(&sections);

        let segment_count = self.segments.len() as u16;
        let section_count = self.sections.len() as u16;
        let mut head = [&MAGIC[..], &[class, 1, 1], &[0; 9]].concat();
        head.extend([ET_EXEC, XTENSA].into_iter().flat_map(u16::to_le_bytes));
        head.extend(words([1, entry, HEADER_SIZE as u32, section_table, 0x300]));
        head.extend(
            [
                HEADER_SIZE as u16,
                32,
                segment_count,
                40,
                section_count,
                section_count - 1,
            ]
            .into_iter()
            .flat_map(u16::to_le_bytes),
        );
        head.extend(words(self.segments.iter().flat_map(|p| {
            [
                p.p_type, p.p_offset, p.p_vaddr, p.p_paddr, p.p_filesz, p.p_memsz, p.p_flags,
                p.p_align,
            ]
        })));
        self.bytes[..head.len()].copy_from_slice(&head);
        self.bytes
    }
}
