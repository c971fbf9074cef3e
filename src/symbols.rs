//! Names for a run's addresses. They are derived from its files on opening, and never stored.

use crate::address::{Addr, LinkAddr, Region};
use crate::inputs::PlacedProgram;
use crate::isa::Dialect;
use crate::model::event::Descriptor;
use crate::program::dwarf::SourceLine;
use crate::program::{Activation, FileId, Named, Pointee, Program, SectionId, Source, Spot};
use crate::recipe::{Recipe, Tile};
use std::sync::Arc;

/// A program, and which of its overlays are in memory. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Symbols {
    placed: Arc<PlacedProgram>,
    resident: Arc<[SectionId]>,
    /// The library whose link addresses count: the one that is being prelinked.
    library: usize,
}

impl Symbols {
    /// The names of `placed`, with no overlay in memory and the first library as the current one.
    pub fn new(placed: PlacedProgram) -> Self {
        Self {
            placed: Arc::new(placed),
            resident: Arc::default(),
            library: 0,
        }
    }

    /// The names of a recipe's files. If an earlier release took a file that this one would refuse,
    /// there are no names, so that its trace still opens.
    pub fn of(recipe: &Recipe) -> Self {
        Self::placed_by(recipe, Vec::new())
    }

    pub(crate) fn placed(&self) -> &PlacedProgram {
        &self.placed
    }

    /// The names of a run whose loader recorded these descriptors.
    pub(crate) fn placed_by(recipe: &Recipe, recorded: Vec<Descriptor>) -> Self {
        let placed = recipe.program_placed_by(recorded);
        Self::new(placed.unwrap_or_else(|_| recipe.empty_program()))
    }

    /// The current library, whose link addresses count, or `None` if the run has no library.
    pub fn library(&self) -> Option<FileId> {
        self.placed.libraries.get(self.library).copied()
    }

    /// All the run's libraries, in the order in which they are placed.
    pub fn libraries(&self) -> &[FileId] {
        &self.placed.libraries
    }

    pub(crate) fn library_name(&self) -> &str {
        self.library()
            .map_or("", |file| &self.placed.program[file].name)
    }

    pub(crate) fn with_library(&self, library: usize) -> Self {
        Self {
            library,
            ..self.clone()
        }
    }

    /// Whether `address` lies in the built-in firmware.
    pub(crate) fn is_built_in(&self, address: Addr) -> bool {
        let file = self
            .spot(address)
            .section
            .map(|id| self.placed.program[id].file);
        file.is_some() && file == self.placed.built_in_firmware
    }

    /// A copy of these names for a moment at which the `resident` overlays are in memory.
    pub(crate) fn with_resident(&self, resident: Arc<[SectionId]>) -> Self {
        Self {
            resident,
            ..self.clone()
        }
    }

    /// Whether both have the same overlays in memory.
    pub fn has_same_overlays(&self, other: &Self) -> bool {
        self.resident == other.resident
    }

    /// The program that holds all the run's files, at their device addresses.
    pub fn program(&self) -> &Program {
        &self.placed.program
    }

    /// Whether the section is in memory now. Only an overlay may not be.
    pub fn is_resident(&self, section: SectionId) -> bool {
        !self.placed.program[section].is_overlay || self.resident.contains(&section)
    }

    /// Pairs `address` with the section that is in memory there, if there is one.
    pub fn spot(&self, address: Addr) -> Spot {
        Spot {
            section: self
                .placed
                .program
                .sections_at(address)
                .find(|&section| self.is_resident(section)),
            address,
        }
    }

    /// Gives a `spot` that has no section the one that is in memory at its address.
    pub fn settle(&self, spot: Spot) -> Spot {
        if spot.section.is_some() {
            spot
        } else {
            self.spot(spot.address)
        }
    }

    /// The dialect in which to decode the code at `address`.
    pub fn dialect_at(&self, address: Addr) -> Dialect {
        self.placed.dialect_at(address)
    }

    /// The line of assembly source that produced the bytes at `address`, if it is known.
    pub fn source_at(&self, address: Addr) -> Option<Source<'_>> {
        self.placed.program.source_at(self.spot(address))
    }

    /// The run's tiles.
    pub fn tiles(&self) -> &[Tile] {
        &self.placed.tiles
    }

    /// The tile of that name.
    pub fn tile(&self, name: &str) -> Option<&Tile> {
        self.tiles().iter().find(|tile| tile.name == name)
    }

    /// The tile that holds `address`.
    pub fn tile_at(&self, address: Addr) -> Option<&Tile> {
        self.tiles()
            .iter()
            .find(|tile| tile.holds(Region::new(address, 1)))
    }

    /// The name of the tile's element that holds `address`, as in `y[21][6]`.
    pub fn element_at(&self, address: Addr) -> Option<String> {
        self.tiles()
            .iter()
            .find_map(|tile| tile.element_at(address))
    }

    /// Where the code at `address` is, as in `wrong.c:5 in no_barrier`, or else as [`Symbols::describe`] has it.
    pub fn locate(&self, address: Addr) -> String {
        let line = self.line_at(address).zip(self.function_name(address));
        line.map_or_else(
            || self.describe(address),
            |(line, function)| format!("{line} in {function}"),
        )
    }

    /// The name of `address`, down to a variable's member, or `None` if it has no name.
    pub fn known_name(&self, address: Addr) -> Option<String> {
        if let Some(element) = self.element_at(address) {
            return Some(element);
        }
        let spot = self.spot(address);
        self.program()
            .member_at(spot, None)
            .or_else(|| self.program().name(spot))
    }

    /// The name of the bytes of `region`, down to the member that is no larger than it.
    pub fn name_of_bytes(&self, region: Region) -> Option<String> {
        self.member_at(region)
            .or_else(|| self.known_name(region.base))
    }

    pub(crate) fn member_at(&self, region: Region) -> Option<String> {
        self.element_at(region.base).or_else(|| {
            self.program()
                .member_at(self.spot(region.base), Some(region.size))
        })
    }

    /// The source line that DWARF gives for `address`, if any.
    pub fn line_at(&self, address: Addr) -> Option<&SourceLine> {
        self.program().line_at(self.spot(address))
    }

    /// The innermost function at `address`, which may be inlined.
    pub fn function_name(&self, address: Addr) -> Option<String> {
        let spot = self.spot(address);
        let described = self
            .program()
            .activations(spot)
            .iter()
            .find(|own| own.has_instruction())
            .map(Activation::name)
            .filter(|name| !name.is_empty());
        described
            .or(self
                .program()
                .symbol_at(spot)
                .map(|symbol| symbol.name.as_str()))
            .map(str::to_owned)
    }

    /// The function and line of `address`, as in `set_name at overrun.c:6`, if DWARF has the line.
    pub fn whereabouts(&self, address: Addr) -> Option<String> {
        let line = self.line_at(address)?;
        Some(
            self.function_name(address)
                .map_or(line.to_string(), |function| format!("{function} at {line}")),
        )
    }

    /// A name for `address`, or else its number.
    pub fn name(&self, address: Addr) -> String {
        self.known_name(address)
            .unwrap_or_else(|| address.to_string())
    }

    /// The address as a number, with a name and a source line where there are any.
    pub fn describe(&self, address: Addr) -> String {
        let name = self
            .known_name(address)
            .map_or(String::new(), |name| format!(" <{name}>"));
        let line = self
            .line_at(address)
            .map_or(String::new(), |line| format!(" ({line})"));
        format!("{address}{name}{line}")
    }

    /// Describes what `target` points at, as in `0x1006 <main+0x6>`, given the overlays in memory.
    pub fn describe_target(&self, target: Pointee) -> String {
        self.placed.program.describe(
            target
                .spot()
                .map_or(target, |spot| Pointee::At(self.settle(spot))),
        )
    }

    /// Where an address of the library as it was linked has ended up.
    pub fn linked(&self, address: LinkAddr) -> Option<Spot> {
        self.placed.program.spot_linked_at(self.library()?, address)
    }

    /// The name of a link address of the current library, or `None` if it has no name.
    pub fn known_link_name(&self, address: LinkAddr) -> Option<String> {
        self.placed.program.name(self.linked(address)?)
    }

    /// A name for a link address of the current library, or else its number.
    pub fn link_name(&self, address: LinkAddr) -> String {
        self.known_link_name(address)
            .unwrap_or_else(|| address.to_string())
    }

    fn is_on_device(&self, spot: Spot) -> bool {
        spot.section
            .is_none_or(|section| self.placed.program[section].is_on_device)
    }

    /// A hint for a number that may have been copied from the library's listing, which says what
    /// that link address is on the device.
    pub fn link_address_hint(&self, address: Addr) -> Option<String> {
        let moved = self
            .linked(LinkAddr(address.0))
            .filter(|&spot| self.is_on_device(spot) && spot.address != address)?;
        let moved = self.placed.program.describe(Pointee::At(moved));
        Some(format!(
            "{address} is also a link address in {}; on the device that is {moved}",
            self.placed.program[self.library()?].name
        ))
    }

    /// Every symbol and section on the device.
    pub fn all(&self) -> impl Iterator<Item = Named<'_>> {
        self.placed
            .program
            .names()
            .filter(|named| self.is_on_device(named.spot))
    }

    /// Everything on the device that has this name. The library and the firmware may both have it.
    pub fn find(&self, name: &str) -> Vec<Named<'_>> {
        let mut found = self.placed.program.find(name);
        found.retain(|named| self.is_on_device(named.spot));
        found
    }
}
