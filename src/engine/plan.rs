//! A run's inputs, read and checked.

use super::host::Piece;
use super::prelink::{self, Admission};
use crate::address::Region;
use crate::elf::Blob;
use crate::isa::flix::Encoding;
use crate::model::event::{Descriptor, Injection};
use crate::model::{Input, InputError, PlacedProgram, Recipe};
use crate::target::{MemoryMap, Target};

/// All that a machine needs and never changes.
pub struct Plan<'a> {
    pub(super) recipe: &'a Recipe,
    pub(super) placed: PlacedProgram,
    pub(super) memory_map: MemoryMap,
    pub(super) blob: Option<Admission<'a>>,
    pub(super) pieces: Vec<Piece<'a>>,
    /// Where relocated pointers into the library's scratch segment point.
    pub(super) scratch: Option<Region>,
}

impl<'a> Plan<'a> {
    /// Refuses inputs that cannot be run.
    pub fn new(recipe: &'a Recipe) -> Result<Self, InputError> {
        recipe.check_options()?;
        let admit = |input: &'a Input| {
            prelink::admit(&input.bytes, recipe.target.rules).map_err(|cause| input.refused(cause))
        };
        let blob = recipe.blob.as_ref().map(admit).transpose()?;
        let pieces = recipe
            .firmware
            .as_ref()
            .map(|firmware| firmware.pieces(&recipe.target))
            .transpose()?;
        let admitted = blob.as_ref().and_then(|admission| admission.as_ref().ok());
        Ok(Self {
            recipe,
            scratch: admitted.and_then(|blob| scratch_of(blob, &recipe.target)),
            blob,
            memory_map: recipe.target.memory_map(),
            pieces: pieces.unwrap_or_default(),
            placed: recipe.placed_program()?,
        })
    }

    pub fn placed_program(&self) -> &PlacedProgram {
        &self.placed
    }

    pub(super) fn library_encoding(&self) -> Encoding {
        let dialect = self
            .placed
            .library
            .map(|file| self.placed.program[file].dialect);
        dialect
            .and_then(|dialect| dialect.encoding())
            .unwrap_or(self.recipe.target.flix)
    }
}

fn scratch_of(blob: &Blob, target: &Target) -> Option<Region> {
    let segment = blob.split.scratch?;
    let start = Descriptor::of(blob, target)
        .data
        .moved(segment.physical_address);
    Some(Region::new(start, segment.memory_size))
}

impl Recipe {
    fn check_options(&self) -> Result<(), InputError> {
        let options = &self.options;
        let has_blob = self.blob.is_some();
        let is_users = self
            .firmware
            .as_ref()
            .is_some_and(|firmware| firmware.variant.is_none());
        let injects = |range: std::ops::RangeInclusive<Injection>| {
            options.inject.range(range).next().is_some()
        };
        let complaint = if !has_blob && self.firmware.is_none() {
            "there is nothing to run; give a blob, --firmware or --image"
        } else if !options.dispatch.is_empty() && is_users {
            "--dispatch needs the built-in firmware: how a host talks to any other is not published"
        } else if !has_blob && injects(Injection::StageRecord..=Injection::StageCopy) {
            "a staging failure needs a blob to stage; give one"
        } else if is_users
            && self.target.sparse
            && injects(Injection::SecondClaim..=Injection::ClaimWrite)
        {
            "on this target only the built-in firmware is claimed, so there is no claim to fail; \
             choose another --target"
        } else {
            return Ok(());
        };
        Err(InputError::Options(complaint))
    }
}
