//! What DWARF says about a program's spots, wherever its files have been moved.

use super::Program;
use super::dwarf::{BlockId, BlockKind, Entities, LineTable, Loaded, SourceDigest, SourceLine};
use super::pointee::Pointee;
use super::section::{SectionKind, Symbol};
use super::spot::{FileId, SectionId, Spot};
use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::FileKind;
use crate::text;
use std::collections::HashSet;
use std::sync::Arc;

/// Every section of an object file starts at 0, so its DWARF is relocated as if they lay this far
/// apart.
const OBJECT_SECTION_PITCH: u32 = 1 << 20;

/// A function, or a call that is inlined into one, at some address.
#[derive(Clone)]
pub struct Activation<'a> {
    /// The file whose DWARF describes it.
    pub file: FileId,
    pub(crate) entities: &'a Entities,
    /// The address as the debug sections have it, which need not be the device address.
    pub address: Addr,
    /// The enclosing function, which is not inlined.
    pub(crate) function: BlockId,
    /// The activation's own block, and then the blocks inside it that hold the address.
    pub(crate) blocks: Vec<BlockId>,
    /// The source line that it is at, if known. For an outer one, this is the inlined call's line.
    pub line: Option<&'a SourceLine>,
}

impl<'a> Activation<'a> {
    /// The name of the function, as DWARF gives it.
    pub fn name(&self) -> &'a str {
        self.entities.function_name(self.block())
    }
    /// Whether the instruction at its address was made for it, and does not only follow its start.
    pub(crate) fn has_instruction(&self) -> bool {
        self.entities[self.block()].contains(self.address)
    }

    pub(crate) fn block(&self) -> BlockId {
        self.blocks[0]
    }

    /// Whether its address is that of its first instruction.
    pub(crate) fn is_at_entry(&self) -> bool {
        self.entities[self.block()].entry == self.address
    }

    /// Whether it is an inlined call, which has no stack frame of its own.
    pub fn is_inlined(&self) -> bool {
        self.block() != self.function
    }
}

impl Program {
    /// Whether any of the program's files has debug sections.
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

    /// DWARF gives only an address, so it does not say which overlay's code it describes.
    pub(super) fn is_overlaid_code(&self, section: Option<SectionId>) -> bool {
        section.is_some_and(|id| self[id].is_overlay && self[id].kind == SectionKind::Code)
    }

    fn debug_address(&self, spot: Spot) -> Option<(FileId, Addr)> {
        let section = &self[spot.section?];
        (self[section.file].dwarf.is_present() && !self.is_overlaid_code(spot.section)).then(|| {
            (
                section.file,
                self.debug_base(section.id) + (spot.address - section.region.base),
            )
        })
    }

    /// Where an address of a linked file's DWARF has ended up.
    pub(crate) fn spot_of_debug_address(&self, file: FileId, address: Addr) -> Option<Spot> {
        self.spot_linked_at(file, LinkAddr(address.0))
            .or((!self[file].is_moved).then_some(Spot::bare(address)))
            .filter(|spot| !self.is_overlaid_code(spot.section))
    }

    fn relocate_debug(&self, file: FileId, name: &str, position: usize, bytes: &mut [u8]) {
        let sections = self[file].sections.iter().map(|&id| &self[id]);
        for relocation in sections
            .filter(|section| self[file].kind == FileKind::Object && section.name == name)
            .skip(position)
            .take(1)
            .flat_map(|section| &section.relocations)
        {
            if let Some(word) = bytes
                .get_mut(relocation.site.0 as usize..)
                .and_then(|rest| rest.first_chunk_mut())
                && relocation.kind.adds_to_word()
                && let Pointee::At(spot) = self.target_of(file, relocation, Some(*word))
                && let Some((_, address)) = self.debug_address(spot)
            {
                *word = address.0.to_le_bytes();
            }
        }
    }

    fn debug_sections(&self, file: FileId) -> &Arc<Loaded> {
        let dwarf = &self[file].dwarf;
        let relocate = |name: &str, position, bytes: &mut [u8]| {
            self.relocate_debug(file, name, position, bytes)
        };
        dwarf
            .loaded
            .get_or_init(|| dwarf.sections.load(relocate).into())
    }

    pub(super) fn lines(&self, file: FileId) -> &LineTable {
        self[file].dwarf.lines.get_or_init(|| {
            LineTable::read(self.debug_sections(file).clone(), |table, sequence| {
                self.entities(file).has_discarded(table, sequence)
            })
        })
    }

    pub(crate) fn entities(&self, file: FileId) -> &Entities {
        let dwarf = &self[file].dwarf;
        dwarf.entities.get_or_init(|| {
            let split: Vec<_> = dwarf
                .split
                .iter()
                .map(|sections| sections.load(|_, _, _| {}))
                .collect();
            let split = split.iter().map(|loaded| loaded.dwarf()).collect();
            Entities::read(self.debug_sections(file).dwarf(), split, |name, is_code| {
                self.is_linked_at_zero(file, name, is_code)
            })
        })
    }

    /// Whether the code or data called `name` really lies at address 0. The symbols say, and where
    /// there are none the kind of the section at 0 has to do.
    fn is_linked_at_zero(&self, file: FileId, name: &str, is_code: bool) -> bool {
        let Some(Spot {
            section: Some(id),
            address,
        }) = self.spot_linked_at(file, LinkAddr(0))
        else {
            return false;
        };
        let is_it = |symbol: &Symbol| {
            let own = text::without_suffix(&symbol.name);
            text::ends_in_name(own, name) || text::ends_in_name(name, own)
        };
        match self[id].symbols.is_empty() {
            true => is_code == (self[id].kind == SectionKind::Code),
            false => self[id]
                .symbols_in(Region::new(address, 1))
                .iter()
                .any(is_it),
        }
    }

    pub(crate) fn all_entities(&self) -> impl Iterator<Item = (FileId, &Entities)> {
        self.files()
            .filter(|(_, file)| file.dwarf.is_present())
            .map(|(id, _)| (id, self.entities(id)))
    }

    /// A sentence for each part of the DWARF that is damaged or unread, as far as any was needed.
    pub fn dwarf_gaps(&self) -> impl Iterator<Item = String> {
        self.files().flat_map(|(_, file)| {
            let is_overlaid = |&id: &SectionId| self.is_overlaid_code(Some(id));
            let overlays =
                (file.dwarf.is_present() && file.sections.iter().any(is_overlaid)).then(|| {
                    "does not tell its overlays apart, so their code has no lines or variables"
                        .into()
                });
            file.dwarf
                .gaps()
                .chain(overlays)
                .map(|gap| format!("the DWARF of {} {gap}", file.name))
        })
    }

    pub(super) fn code_address(&self, spot: Spot) -> Option<(FileId, Addr)> {
        self.debug_address(spot).filter(|_| {
            spot.section
                .is_some_and(|id| self[id].kind == SectionKind::Code)
        })
    }

    /// The line that the instruction at `spot` was made for.
    pub fn line_at(&self, spot: Spot) -> Option<&SourceLine> {
        let (file, address) = self.code_address(spot)?;
        let own = self.lines(file).at(address).filter(|row| !row.is_borrowed);
        own.map(|row| &row.line)
    }

    /// The recorded path of every file that the line tables name.
    pub(crate) fn source_files(&self) -> impl Iterator<Item = &str> {
        let all = self
            .files()
            .flat_map(|(file, _)| self.lines(file).files().keys());
        all.map(|path| &**path)
    }

    /// Those of them that have code, each once, in the order in which they were linked.
    pub(crate) fn files_with_code(&self) -> impl Iterator<Item = &str> {
        let mut seen = HashSet::new();
        let rows = self.files().flat_map(|(file, _)| self.lines(file).rows());
        let mut last = None;
        rows.map(|row| &*row.line.path)
            .filter(move |&path| last.replace(path) != Some(path) && seen.insert(path))
    }

    pub(crate) fn source_digest(&self, recorded: &str) -> SourceDigest {
        self.files()
            .find_map(|(file, _)| *self.lines(file).files().get(recorded)?)
    }

    /// An activation for each block of each function.
    pub(crate) fn all_activations(&self) -> impl Iterator<Item = Activation<'_>> {
        self.all_entities().flat_map(move |(file, entities)| {
            let starts = entities
                .all_blocks()
                .map(|block| entities[block].regions[0].base);
            let spots = starts.filter_map(move |start| self.spot_of_debug_address(file, start));
            spots.flat_map(|spot| self.activations(spot))
        })
    }

    /// The activations at `spot`, with the innermost first. All but the last are inlined.
    pub(crate) fn activations(&self, spot: Spot) -> Vec<Activation<'_>> {
        let Some((file, address)) = self.debug_address(spot) else {
            return Vec::new();
        };
        let starting = self
            .statement_at(spot)
            .filter(|&(_, starts_here)| starts_here);
        let entities = self.entities(file);
        let all = entities.blocks_at(address);
        let mut line = starting
            .map(|(line, _)| line)
            .or_else(|| Some(&self.lines(file).at(self.code_address(spot)?.1)?.line));
        let groups = all.chunk_by(|_, &inner| matches!(entities[inner].kind, BlockKind::Lexical));
        groups
            .rev()
            .map(|blocks| {
                let caller = if let BlockKind::Inlined { called_at, .. } = &entities[blocks[0]].kind
                {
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

    pub(crate) fn begins_inlined_call(&self, spot: Spot) -> bool {
        self.code_address(spot)
            .is_some_and(|(file, address)| self.entities(file).inlined_entries.contains(&address))
    }

    /// Frames are numbered from the innermost, so a frame's number changes when an inlined call begins or
    /// ends. This gives the number at `to` of the frame that has the number `inner` at `from`.
    pub(crate) fn same_frame_at(&self, inner: usize, from: Spot, to: Spot) -> usize {
        let [before, after] = [from, to].map(|spot| self.activations(spot).len());
        after.saturating_sub(before.saturating_sub(inner).max(1))
    }

    /// Names the part of a variable at `spot`, such as `devs[1].handler`. If `size` is given, it
    /// goes in as far as a part of that size.
    pub(crate) fn member_at(&self, spot: Spot, size: Option<u32>) -> Option<String> {
        let symbol = self.symbol_at(spot).filter(|symbol| !symbol.is_code)?;
        let is_whole = symbol.spot == spot && size.is_none_or(|size| size >= symbol.size);
        let (file, address) = self.debug_address(spot).filter(|_| !is_whole)?;
        self.entities(file).member_at(address, size)
    }
}
