//! Symbol tables.

use super::file::name_at;
use super::{Elf, ElfError, ElfSection};
use goblin::elf::Symtab;
use goblin::elf::section_header::{
    SHN_ABS, SHN_LORESERVE, SHN_UNDEF, SHN_XINDEX, SHT_DYNSYM, SHT_SYMTAB, SHT_SYMTAB_SHNDX,
};
use goblin::elf::sym::{self, STB_LOCAL};

const MAX_SYMBOLS: usize = 1_000_000;
const SYMBOL_SIZE: usize = 16;

/// What a symbol names, as its ELF type says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// A symbol that has no type.
    Label,
    /// A variable or other data.
    Object,
    /// A function's code.
    Function,
    /// A thread's own variable. Its value is an offset in each thread's block, not an address.
    ThreadLocal,
    /// A symbol that stands for its section in relocations.
    Section,
    /// The name of the source file from which the following symbols come.
    SourceFile,
}

/// What a symbol's value counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// The index of a section header.
    Section(usize),
    Absolute,
    Elsewhere,
}

/// An entry of a symbol table.
#[derive(Clone, Debug)]
pub struct ElfSymbol {
    /// The name as the file spells it, still mangled. A section's symbol has the section's name.
    pub name: String,
    /// Usually a link address, or in an object file an offset in the symbol's section.
    pub value: u32,
    /// The size in bytes, or 0 if the file gives none.
    pub size: u32,
    /// What the symbol names.
    pub kind: SymbolKind,
    pub(crate) definition: Definition,
    pub(crate) is_global: bool,
}

/// The full or the dynamic symbol table of a file.
pub struct SymbolTable {
    /// The index of the table's section header.
    pub index: usize,
    /// Every entry, so that a relocation's number finds its symbol.
    pub symbols: Vec<ElfSymbol>,
}

impl Elf<'_> {
    fn first_section_of_type(&self, wanted: u32) -> Option<usize> {
        self.sections
            .iter()
            .position(|section| section.header.sh_type == wanted)
    }

    /// The index of the section that holds the dynamic symbol table.
    pub(crate) fn dynamic_symbol_table(&self) -> Option<usize> {
        self.first_section_of_type(SHT_DYNSYM)
    }

    /// The full table, then the dynamic one, where the file has them.
    pub fn symbol_tables(&self) -> Result<Vec<SymbolTable>, ElfError> {
        let indexes = [
            self.first_section_of_type(SHT_SYMTAB),
            self.dynamic_symbol_table(),
        ];
        indexes
            .into_iter()
            .flatten()
            .map(|index| {
                Ok(SymbolTable {
                    index,
                    symbols: self.symbols_in(index)?,
                })
            })
            .collect()
    }

    fn symbols_in(&self, index: usize) -> Result<Vec<ElfSymbol>, ElfError> {
        let table = &self.sections[index];
        let count = table.bytes.len() / SYMBOL_SIZE;
        if count > MAX_SYMBOLS {
            return Err(ElfError::TooMany {
                what: "symbols",
                count,
                limit: MAX_SYMBOLS,
            });
        }
        let names = self
            .sections
            .get(table.header.sh_link as usize)
            .map(|names| names.bytes)
            .unwrap_or_default();
        // A file with very many sections keeps each symbol's section number in a table of its own.
        let extends_table = |section: &&ElfSection| {
            section.header.sh_type == SHT_SYMTAB_SHNDX && section.header.sh_link as usize == index
        };
        let long_numbers = self
            .sections
            .iter()
            .find(extends_table)
            .map(|section| section.bytes)
            .unwrap_or_default();
        let long_numbers = long_numbers.as_chunks::<4>().0;

        let symbol = |(number, entry): (usize, sym::Sym)| {
            let definition = match entry.st_shndx as u32 {
                SHN_ABS => Definition::Absolute,
                SHN_XINDEX => match long_numbers.get(number) {
                    Some(&word) => Definition::Section(self.order.read(word) as usize),
                    None => Definition::Elsewhere,
                },
                SHN_UNDEF | SHN_LORESERVE.. => Definition::Elsewhere,
                section => Definition::Section(section as usize),
            };
            let kind = match entry.st_type() {
                sym::STT_FUNC => SymbolKind::Function,
                sym::STT_OBJECT | sym::STT_COMMON => SymbolKind::Object,
                sym::STT_TLS => SymbolKind::ThreadLocal,
                sym::STT_SECTION => SymbolKind::Section,
                sym::STT_FILE => SymbolKind::SourceFile,
                _ => SymbolKind::Label,
            };
            let name = match (kind, definition) {
                (SymbolKind::Section, Definition::Section(section)) => self
                    .sections
                    .get(section)
                    .map(|section| section.name.clone())
                    .unwrap_or_default(),
                _ => mangled_name_at(names, entry.st_name)
                    .unwrap_or_else(|| name_at(names, entry.st_name)),
            };
            let value = entry.st_value as u32;
            let size = entry.st_size as u32;
            let is_global = entry.st_bind() != STB_LOCAL;
            ElfSymbol {
                name,
                value,
                size,
                kind,
                definition,
                is_global,
            }
        };
        Ok(Symtab::parse(table.bytes, 0, count, self.context)?
            .iter()
            .enumerate()
            .map(symbol)
            .collect())
    }
}

/// Reads a mangled C++ name in full, since one that was cut could not be demangled.
fn mangled_name_at(table: &[u8], offset: usize) -> Option<String> {
    const LONGEST: usize = 1024;
    let rest = table.get(offset..).filter(|rest| rest.starts_with(b"_Z"))?;
    let length = memchr::memchr(0, &rest[..rest.len().min(LONGEST)])?;
    Some(crate::text::printable(&String::from_utf8_lossy(
        &rest[..length],
    )))
}
