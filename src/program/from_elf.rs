//! Reads an ELF file's sections, symbols, relocations and notes into a program.

use super::build::Stretch;
use super::pointee::{Referent, ReferentId};
use super::section::Statement;
use super::{Builder, FileId, Placing, Program, Relocation, SectionId, SectionKind, Spot, Symbol};
use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::{
    self, Content, Definition, Elf, ElfError, FileKind, Rela, RelocType, SymbolKind,
};
use std::collections::{BTreeMap, HashMap};

const PROPERTY_ROW: usize = 12;
/// A file with no code in its sections has few of them, so comparing each segment with these stays
/// quick.
const MOST_COMPARED: usize = 256;

impl Builder {
    pub(crate) fn add_elf(
        &mut self,
        name: &str,
        elf: &Elf,
        debug_files: &[Elf],
        kind: FileKind,
        placing: Placing,
    ) -> Result<FileId, ElfError> {
        let mut symbol_tables = elf.symbol_tables()?;
        // A debug file keeps the sections' numbers, so its symbols serve the file that was stripped.
        if let Some(linked) = debug_files.iter().find(|file| !file.is_unlinked)
            && elf.section(".symtab").is_none()
        {
            symbol_tables.splice(..0, linked.symbol_tables()?.into_iter().take(1));
        }
        let file = self.add_file(name.to_owned(), kind, placing);
        let mut reader = ElfReader {
            builder: self,
            elf,
            file,
            sections: HashMap::new(),
            tables: HashMap::new(),
        };
        reader.read_sections(placing);
        for (number, table) in symbol_tables.iter().enumerate() {
            reader.read_symbols(table, number == 0);
        }
        reader.name_functions();
        reader.read_relocations();
        reader.read_properties();
        reader.read_source();

        let entry = self.program.spot_linked_at(file, elf.entry);
        let added = &mut self.program.files[file.0];
        added.order = elf.order;
        added.core = elf.core_info();
        added.entry = entry;
        added.dwarf = super::dwarf::Dwarf::of(elf, debug_files);
        self.decide_dialect(file);
        Ok(file)
    }
}

struct ElfReader<'a> {
    builder: &'a mut Builder,
    elf: &'a Elf<'a>,
    file: FileId,
    /// The sections that have been added, by the index of their headers.
    sections: HashMap<usize, SectionId>,
    /// Where each symbol table's entries lie among the file's referents, by the index of the
    /// table's header.
    tables: HashMap<usize, std::ops::Range<usize>>,
}

impl ElfReader<'_> {
    fn program(&mut self) -> &mut Program {
        &mut self.builder.program
    }

    fn read_sections(&mut self, placing: Placing) {
        let elf = self.elf;
        let file = self.file;
        let relocated: std::collections::HashSet<_> = elf
            .rela_sections()
            .filter_map(|rela| rela.applies_to)
            .collect();
        for (index, section) in elf.sections.iter().enumerate() {
            let takes_addresses = section.is_loaded() && !section.is_thread_template();
            if takes_addresses || (relocated.contains(&index) && !section.is_empty()) {
                self.sections.insert(
                    index,
                    self.builder
                        .add_section(file, Stretch::of(section), placing),
                );
            }
        }
        if !elf
            .sections
            .iter()
            .any(|section| section.is_code() && !section.bytes.is_empty())
        {
            self.read_segments(placing);
        }
        if !elf.is_unlinked {
            self.builder.index_link_addresses(file);
        }
    }

    /// Adds the segments in place of sections, for a file whose section headers describe no code.
    fn read_segments(&mut self, placing: Placing) {
        let elf = self.elf;
        let mut room = 2 * self.elf.bytes.len();
        // Every segment of a library may have the X flag, but only the first is code.
        let mut may_be_code = true;
        for (number, segment) in elf
            .segments
            .iter()
            .enumerate()
            .filter(|(_, segment)| segment.is_load())
        {
            let bytes = elf.contents(segment);
            let address = segment.virtual_address;
            let is_described = |section: &elf::ElfSection| {
                section.is_loaded() && section.address - address < segment.file_size
            };
            if bytes.is_empty()
                || bytes.len() > room
                || elf.sections.iter().take(MOST_COMPARED).any(is_described)
            {
                continue;
            }
            let is_code = may_be_code && segment.is_executable();
            let kind = if is_code {
                SectionKind::Code
            } else {
                SectionKind::Data
            };
            self.builder.add_section(
                self.file,
                Stretch::stand_in(format!("segment {number}"), kind, address, bytes),
                placing,
            );
            may_be_code &= !is_code || elf.dynamic_segment().is_none();
            room -= bytes.len();
        }
    }

    /// A symbol's value counts from its section in an object file, and from 0 in a linked one.
    fn spot_in(&self, index: usize, value: u32) -> Option<Spot> {
        let section = &self.builder.program[*self.sections.get(&index)?];
        let offset = if self.elf.is_unlinked {
            value
        } else {
            LinkAddr(value) - section.linked_at
        };
        Some(section.id.at(section.region.base + offset))
    }

    fn read_symbols(&mut self, table: &elf::SymbolTable, names_addresses: bool) {
        let file = self.file;
        let first = self.builder.program[self.file].referents.len();
        for symbol in &table.symbols {
            let spot = match symbol.definition {
                _ if symbol.kind == SymbolKind::ThreadLocal => None,
                Definition::Section(index) => self.spot_in(index, symbol.value),
                Definition::Absolute => Some(Spot::bare(Addr(symbol.value))),
                Definition::Elsewhere => None,
            };
            self.program().files[file.0].referents.push(Referent {
                name: symbol.name.clone(),
                spot,
            });
            match (symbol.kind, spot) {
                _ if !names_addresses || symbol.name.is_empty() => {}
                (SymbolKind::ThreadLocal, _) => {
                    self.program().thread_locals.push(symbol.name.clone())
                }
                (SymbolKind::Label | SymbolKind::Object | SymbolKind::Function, Some(spot)) => {
                    self.add_symbol(symbol, spot)
                }
                _ => {}
            }
        }
        self.tables
            .insert(table.index, first..first + table.symbols.len());
        if names_addresses {
            self.index_symbols();
        }
    }

    fn index_symbols(&mut self) {
        let file = self.file;
        let Program {
            files, sections, ..
        } = self.program();
        files[file.0]
            .sections
            .iter()
            .for_each(|id| sections[id.0].index_symbols());
    }

    /// Makes symbols for the functions that have none, where the file shows their names otherwise.
    fn name_functions(&mut self) {
        let mut named = BTreeMap::new();
        for function in super::function_names::of(self.elf) {
            let program = &self.builder.program;
            let spot = program
                .spot_linked_at(self.file, function.start)
                .filter(|&spot| {
                    let symbol = program.symbol_at(spot);
                    spot.section
                        .is_some_and(|id| program[id].kind == SectionKind::Code)
                        && symbol.is_none_or(|symbol| symbol.is_label && symbol.spot != spot)
                });
            if let Some(spot) = spot {
                named.entry(spot).or_insert(function);
            }
        }
        if named.is_empty() {
            return;
        }
        for (spot, function) in named {
            let symbol = elf::ElfSymbol {
                name: function.name,
                value: function.start.0,
                size: function.size,
                kind: SymbolKind::Function,
                definition: Definition::Absolute,
                is_global: false,
            };
            self.add_symbol(&symbol, spot);
        }
        self.index_symbols();
    }

    fn add_symbol(&mut self, found: &elf::ElfSymbol, spot: Spot) {
        let Program {
            sections,
            loose_symbols,
            ..
        } = self.program();
        let section = spot.section.map(|id| &mut sections[id.0]);
        let is_function = found.kind == SymbolKind::Function;
        let in_code = section
            .as_ref()
            .is_some_and(|section| section.kind == SectionKind::Code);
        let original = crate::text::cloned_function(&found.name).filter(|_| is_function);
        let demangled =
            crate::text::demangled(original.unwrap_or(&found.name)).or(original.map(str::to_owned));
        let symbol = Symbol {
            mangled: demangled.is_some().then(|| found.name.clone()),
            name: demangled.unwrap_or_else(|| found.name.clone()),
            spot,
            size: found.size,
            is_label: found.size == 0,
            is_function,
            is_code: is_function || (in_code && found.kind == SymbolKind::Label),
            is_global: found.is_global,
        };
        match section {
            Some(section) if section.kind == SectionKind::Table => {}
            Some(section) if section.region.contains(spot.address) => section.symbols.push(symbol),
            // A symbol that marks a section's end, such as `_end`, lies just past it.
            Some(section) if !section.is_on_device => {}
            _ => loose_symbols.push(Symbol {
                spot: Spot::bare(spot.address),
                ..symbol
            }),
        }
    }

    fn read_relocations(&mut self) {
        let elf = self.elf;
        let file = self.file;
        let dynamic = elf.dynamic_rela_table();
        let dynamic_symbols = elf.dynamic_symbol_table().unwrap_or_default();
        for rela in dynamic.into_iter().flat_map(|table| elf.entries(table)) {
            let site = self.builder.program.spot_linked_at(file, rela.site);
            self.add_relocation(&rela, site, dynamic_symbols);
        }
        for section in elf
            .rela_sections()
            .filter(|section| !dynamic.is_some_and(|table| table.holds(section.table)))
        {
            for rela in elf.entries(section.table) {
                let site = match section.applies_to {
                    Some(index) => self.spot_in(index, rela.site.0),
                    None => self.builder.program.spot_linked_at(file, rela.site),
                };
                self.add_relocation(&rela, site, section.symbols);
            }
        }

        let program = self.program();
        let mut pointed_at = Vec::new();
        for id in program[file].sections.clone() {
            program.sections[id.0]
                .relocations
                .sort_by_key(|relocation| relocation.site);
            let section = &program[id];
            let relocations = section
                .relocations
                .iter()
                .filter(|_| section.kind != SectionKind::Table);
            let target = |found: &Relocation| {
                program
                    .target_of(file, found, section.word_at(found.site))
                    .spot()
            };
            pointed_at.extend(
                relocations
                    .filter_map(target)
                    .filter_map(|spot| Some((spot.section?, spot.address))),
            );
        }
        pointed_at.sort_unstable();
        pointed_at.dedup();
        pointed_at
            .into_iter()
            .for_each(|(id, address)| program.sections[id.0].pointed_at.push(address));
    }

    fn add_relocation(&mut self, rela: &Rela, site: Option<Spot>, symbol_table: usize) {
        // A linker leaves unused entries in a loader's table.
        if rela.info == u32::from(RelocType::NONE.0) && !self.elf.is_unlinked {
            return;
        }
        let referent = self
            .tables
            .get(&symbol_table)
            .and_then(|table| table.clone().nth(rela.symbol()));
        let relocation = Relocation {
            number: rela.number,
            site: site.map_or(Addr(rela.site.0), |site| site.address),
            kind: rela.reloc_type(),
            addend: rela.addend,
            referent: referent
                .filter(|_| rela.symbol() != 0)
                .map(|position| ReferentId(position as u32)),
        };
        let file = self.file;
        let program = self.program();
        match site
            .and_then(|site| site.section)
            .filter(|&id| program[id].region.contains(relocation.site))
        {
            Some(id) => program.sections[id.0].relocations.push(relocation),
            None => program.files[file.0].stray_relocations.push(relocation),
        }
    }

    fn read_properties(&mut self) {
        let elf = self.elf;
        let file = self.file;
        for (index, table) in elf
            .sections
            .iter()
            .enumerate()
            .filter(|(_, section)| section.is_property_table())
        {
            for (offset, [address, size, flags]) in
                (0..).step_by(PROPERTY_ROW).zip(elf.order.rows(table.bytes))
            {
                let start = match elf.is_unlinked {
                    true => self.relocated_word(index, offset),
                    false => self
                        .builder
                        .program
                        .owner_of_row(file, LinkAddr(address), size),
                };
                if let (Some(start), Some(content)) = (start, Content::of_flags(flags)) {
                    self.program().add_block(start, size, content);
                }
            }
        }
        self.program().settle_blocks(file);
    }

    /// What a word in a section of an object file will point at.
    fn relocated_word(&self, index: usize, offset: u32) -> Option<Spot> {
        let program = &self.builder.program;
        let site = self.spot_in(index, offset)?;
        let section = &program[site.section?];
        let relocation = section
            .relocations_in(Region::new(site.address, 1))
            .first()?;
        program
            .target_of(self.file, relocation, section.word_at(site.address))
            .spot()
    }

    fn read_source(&mut self) {
        let source = self.elf.source();
        let file = self.file;
        let program = self.program();
        for (address, line) in source.statements {
            if let Some(Spot {
                section: Some(id),
                address,
            }) = program.spot_linked_at(file, address)
            {
                program.sections[id.0]
                    .statements
                    .push(Statement { address, line });
            }
        }
        for id in &program.files[file.0].sections {
            program.sections[id.0]
                .statements
                .sort_by_key(|statement| statement.address);
        }
        program.files[file.0].source = source.lines;
    }
}
