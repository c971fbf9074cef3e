//! Names for a run's addresses. They are derived from its files on opening, and never stored.

use crate::address::{Addr, LinkAddr, Region};
use crate::inputs::PlacedProgram;
use crate::isa::Dialect;
use crate::model::event::Descriptor;
use crate::program::dwarf::SourceLine;
use crate::program::{Activation, FileId, Named, Pointee, Program, SectionId, Source, Spot};
use crate::recipe::Recipe;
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
    pub fn new(placed: PlacedProgram) -> Self {
        Self {
            placed: Arc::new(placed),
            resident: Arc::default(),
            library: 0,
        }
    }

    /// A file that an earlier release took and this one would refuse has no names, and does not
    /// keep its trace shut.
    pub fn of(recipe: &Recipe) -> Self {
        Self::placed_by(recipe, Vec::new())
    }

    /// The names of a run whose loader recorded these descriptors.
    pub(crate) fn placed_by(recipe: &Recipe, recorded: Vec<Descriptor>) -> Self {
        let placed = recipe.program_placed_by(recorded);
        Self::new(placed.unwrap_or_else(|_| recipe.empty_program()))
    }

    pub fn library(&self) -> Option<FileId> {
        self.placed.libraries.get(self.library).copied()
    }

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

    /// The same names, while these overlays are in memory.
    pub(crate) fn with_resident(&self, resident: Arc<[SectionId]>) -> Self {
        Self {
            resident,
            ..self.clone()
        }
    }

    pub fn has_same_overlays(&self, other: &Self) -> bool {
        self.resident == other.resident
    }

    pub fn program(&self) -> &Program {
        &self.placed.program
    }

    /// Whether the section's addresses are its own now.
    pub fn is_resident(&self, section: SectionId) -> bool {
        !self.placed.program[section].is_overlay || self.resident.contains(&section)
    }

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

    /// `spot`, in the overlay that is in memory if it could be in several.
    pub fn settle(&self, spot: Spot) -> Spot {
        if spot.section.is_some() {
            spot
        } else {
            self.spot(spot.address)
        }
    }

    pub fn dialect_at(&self, address: Addr) -> Dialect {
        self.placed.dialect_at(address)
    }

    pub fn source_at(&self, address: Addr) -> Option<Source<'_>> {
        self.placed.program.source_at(self.spot(address))
    }

    pub fn known_name(&self, address: Addr) -> Option<String> {
        let spot = self.spot(address);
        self.program()
            .member_at(spot, None)
            .or_else(|| self.program().name(spot))
    }

    /// Down to the member that is no larger than `region`.
    pub fn name_of_bytes(&self, region: Region) -> Option<String> {
        self.member_at(region)
            .or_else(|| self.known_name(region.base))
    }

    pub(crate) fn member_at(&self, region: Region) -> Option<String> {
        self.program()
            .member_at(self.spot(region.base), Some(region.size))
    }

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

    /// `set_name at overrun.c:6`, where DWARF has the line.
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

    /// Its number, and a name and a source line where there are any.
    pub fn describe(&self, address: Addr) -> String {
        let name = self
            .known_name(address)
            .map_or(String::new(), |name| format!(" <{name}>"));
        let line = self
            .line_at(address)
            .map_or(String::new(), |line| format!(" ({line})"));
        format!("{address}{name}{line}")
    }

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

    pub fn known_link_name(&self, address: LinkAddr) -> Option<String> {
        self.placed.program.name(self.linked(address)?)
    }

    pub fn link_name(&self, address: LinkAddr) -> String {
        self.known_link_name(address)
            .unwrap_or_else(|| address.to_string())
    }

    fn is_on_device(&self, spot: Spot) -> bool {
        spot.section
            .is_none_or(|section| self.placed.program[section].is_on_device)
    }

    /// For a number that may have been copied from the library's listing: what it is on the device.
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

    /// All on the device that have this name: the library and the firmware may both.
    pub fn find(&self, name: &str) -> Vec<Named<'_>> {
        let mut found = self.placed.program.find(name);
        found.retain(|named| self.is_on_device(named.spot));
        found
    }
}
