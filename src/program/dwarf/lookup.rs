//! What DWARF says about a program's spots, wherever its files have been moved.

use super::lines::{Lines, Row};
use super::{BlockId, BlockKind, Entities, Locator, SourceLine};
use crate::address::{Addr, LinkAddr, Region};
use crate::elf::FileKind;
use crate::program::{FileId, Program, SectionId, SectionKind, Spot, Target};
use std::collections::BTreeMap;

/// Every section of an object file starts at 0, so its DWARF is relocated as if they lay this far
/// apart.
const OBJECT_SECTION_PITCH: u32 = 1 << 20;

/// A function, or a call that is inlined into one, at some address.
#[derive(Clone)]
pub struct Activation<'a> {
    pub file: FileId,
    pub entities: &'a Entities,
    /// As the debug sections have it.
    pub address: Addr,
    /// The function that is not inlined.
    pub function: BlockId,
    /// Its own block, and then those inside that which hold the address.
    pub blocks: Vec<BlockId>,
    pub line: Option<&'a SourceLine>,
}

impl<'a> Activation<'a> {
    pub fn name(&self) -> &'a str {
        self.entities.function_name(self.blocks[0])
    }
    pub fn is_inlined(&self) -> bool {
        self.blocks[0] != self.function
    }
}

impl Program {
    pub fn has_dwarf(&self) -> bool {
        self.files().any(|(_, file)| file.dwarf.is_present())
    }

    fn debug_base(&self, id: SectionId) -> Addr {
        let section = &self[id];
        let file = &self[section.file];
        match (file.kind, section.kind) {
            (FileKind::Object, SectionKind::Table) => Addr(0),
            (FileKind::Object, _) => {
                Addr(OBJECT_SECTION_PITCH.saturating_mul((id.0 + 1 - file.sections[0].0) as u32))
            }
            _ => Addr(section.linked_at.0),
        }
    }

    fn debug_address(&self, spot: Spot) -> Option<(FileId, Addr)> {
        let section = &self[spot.section?];
        self[section.file].dwarf.is_present().then(|| {
            (
                section.file,
                self.debug_base(section.id) + (spot.address - section.region.base),
            )
        })
    }

    /// Where an address of a linked file's DWARF has ended up.
    pub fn spot_of_debug_address(&self, file: FileId, address: Addr) -> Option<Spot> {
        self.spot_linked_at(file, LinkAddr(address.0))
            .or((!self[file].is_moved).then_some(Spot::bare(address)))
    }

    fn relocate_debug(&self, file: FileId, name: &str, bytes: &mut [u8]) {
        let sections = self[file].sections.iter().map(|&id| &self[id]);
        for relocation in sections
            .filter(|section| self[file].kind == FileKind::Object && section.name == name)
            .flat_map(|section| &section.relocations)
        {
            if let Some(word) = bytes
                .get_mut(relocation.site.0 as usize..)
                .and_then(|rest| rest.first_chunk_mut())
                && relocation.kind.adds_to_word()
                && let Target::At(spot) = self.target_of(file, relocation, Some(*word))
                && let Some((_, address)) = self.debug_address(spot)
            {
                *word = address.0.to_le_bytes();
            }
        }
    }

    fn lines(&self, file: FileId) -> &Lines {
        let dwarf = &self[file].dwarf;
        dwarf.lines.get_or_init(|| {
            dwarf.read(
                |name, bytes| self.relocate_debug(file, name, bytes),
                Lines::read,
            )
        })
    }

    pub fn entities(&self, file: FileId) -> &Entities {
        let dwarf = &self[file].dwarf;
        dwarf.entities.get_or_init(|| {
            dwarf.read(
                |name, bytes| self.relocate_debug(file, name, bytes),
                Entities::read,
            )
        })
    }

    pub fn all_entities(&self) -> impl Iterator<Item = (FileId, &Entities)> {
        self.files()
            .filter(|(_, file)| file.dwarf.is_present())
            .map(|(id, _)| (id, self.entities(id)))
    }

    /// A sentence for each file whose DWARF, as far as it has been read, is damaged.
    pub fn dwarf_damage(&self) -> impl Iterator<Item = String> {
        self.files().filter_map(|(_, file)| {
            let cause = file
                .dwarf
                .lines
                .get()
                .and_then(|lines| lines.damage)
                .or(file
                    .dwarf
                    .entities
                    .get()
                    .and_then(|entities| entities.damage))?;
            Some(format!(
                "the DWARF of {} is damaged ({cause}), so source lines or variables are missing; \
                 build it again",
                file.name
            ))
        })
    }

    fn row_at(&self, spot: Spot) -> Option<&Row> {
        let (file, address) = self.debug_address(spot).filter(|_| {
            spot.section
                .is_some_and(|id| self[id].kind == SectionKind::Code)
        })?;
        self.lines(file).at(address)
    }

    pub fn line_at(&self, spot: Spot) -> Option<&SourceLine> {
        self.row_at(spot).map(|row| &row.line)
    }

    /// Every source file that has code.
    pub fn source_paths(&self) -> std::collections::BTreeSet<&str> {
        self.files()
            .flat_map(|(file, _)| &self.lines(file).rows)
            .map(|row| &*row.line.path)
            .collect()
    }

    /// The innermost first. All but the last are inlined.
    pub fn activations(&self, spot: Spot) -> Vec<Activation<'_>> {
        let Some((file, address)) = self.debug_address(spot) else {
            return Vec::new();
        };
        let entities = self.entities(file);
        let all = entities.blocks_at(address);
        let mut line = self.line_at(spot);
        let groups = all.chunk_by(|_, &inner| matches!(entities[inner].kind, BlockKind::Lexical));
        groups
            .rev()
            .map(|blocks| {
                let caller = if let BlockKind::Inlined { called_at } = &entities[blocks[0]].kind {
                    called_at.as_ref()
                } else {
                    None
                };
                Activation {
                    file,
                    entities,
                    address,
                    function: all[0],
                    blocks: blocks.to_vec(),
                    line: std::mem::replace(&mut line, caller),
                }
            })
            .collect()
    }

    /// For a function that stores its arguments on the stack before it begins, the code that does
    /// so.
    pub fn prologue_around(&self, spot: Spot) -> Option<Region> {
        let (file, address) = self.debug_address(spot)?;
        let entities = self.entities(file);
        let function = &entities[*entities.functions.covering(address).next()?];
        let whole = *function.regions.first()?;
        let first = self.lines(file).at(whole.base)?.region;
        let is_on_stack = |locator: &Locator| {
            matches!(
                locator.only_operation(),
                Some(gimli::Operation::FrameOffset { .. })
            ) || locator.fixed_address().is_some()
        };
        let is_plain = !function.variables.is_empty()
            && function
                .variables
                .iter()
                .all(|variable| is_on_stack(&variable.locator));
        (is_plain && first.end() < whole.end())
            .then(|| Region::new(spot.address - (address - first.base), first.size))
    }

    /// The code of the first line from `number` on that has any, for each function or inlined call
    /// that holds some: the lowest first.
    pub fn code_of_line(&self, typed: &str, number: u32) -> Result<Vec<Vec<(Spot, u32)>>, String> {
        let mut is_wanted = std::collections::HashMap::new();
        let mut rows = Vec::new();
        for (file, _) in self.files() {
            for row in &self.lines(file).rows {
                if *is_wanted
                    .entry(row.line.path.as_ptr())
                    .or_insert_with(|| row.line.is_in(typed))
                    && let Some(spot) = self.spot_linked_at(file, LinkAddr(row.region.base.0))
                {
                    rows.push((row, spot));
                }
            }
        }
        let Some((first, _)) = rows.first() else {
            let names = self
                .source_paths()
                .into_iter()
                .filter_map(|path| path.rsplit(['/', '\\']).next());
            let hint = if self.has_dwarf() {
                crate::text::suggestion(typed, names)
            } else {
                "; no file has DWARF, so build with -g".into()
            };
            return Err(format!(
                "no code comes from a file `{}`{hint}",
                crate::text::name(typed.as_bytes())
            ));
        };
        let found = rows
            .iter()
            .map(|(row, _)| row.line.number)
            .filter(|&other| other >= number)
            .min();
        let found = found.ok_or_else(|| {
            format!(
                "{} has no code from line {number} on",
                first.line.file_name()
            )
        })?;
        rows.retain(|(row, _)| row.line.number == found);
        rows.sort_by_key(|(_, spot)| *spot);
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (row, spot) in rows {
            let block = self
                .activations(spot)
                .first()
                .map(|inner| (inner.file, inner.blocks[0].0));
            groups
                .entry(block)
                .or_default()
                .push((spot, row.region.size));
        }
        Ok(groups.into_values().collect())
    }

    /// `devs[1].handler`. With a `size`, it goes in as far as a part of that size.
    pub fn member_at(&self, spot: Spot, size: Option<u32>) -> Option<String> {
        let symbol = self.symbol_at(spot).filter(|symbol| !symbol.is_code)?;
        let is_whole = symbol.spot == spot && size.is_none_or(|size| size >= symbol.size);
        let (file, address) = self.debug_address(spot).filter(|_| !is_whole)?;
        self.entities(file).member_at(address, size)
    }
}
