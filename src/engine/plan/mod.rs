//! A run's inputs, read and checked.

mod admission;
mod firmware;
mod schedule;
mod work;

pub(crate) use firmware::Piece;
pub use schedule::{is_made_once, misfit};
pub use work::{HostWork, InputPiece, pieces};

use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::{Blob, RelocKind};
use crate::inputs::{InputError, PlacedLibrary, PlacedProgram};
use crate::isa::flix::Encoding;
use crate::model::event::{Finding, Injection, LibraryCount};
use crate::recipe::{Change, Edit, Recipe};
use crate::target::{MemoryMap, Runtime, UnpublishedBlocks};
use admission::Admission;
use schedule::EditSchedule;
use std::collections::BTreeSet;

/// Gives the address of a place that a user has typed.
type PlaceReader = fn(&str, &PlacedProgram) -> Result<Addr, String>;

/// All that a machine needs and never changes.
pub struct Plan<'a> {
    pub(super) recipe: &'a Recipe,
    pub(super) placed: PlacedProgram,
    pub memory_map: MemoryMap,
    pub(super) libraries: Vec<PlannedLibrary<'a>>,
    /// What is wrong before anything is loaded.
    pub(super) findings: Vec<Finding>,
    pub(super) pieces: Vec<Piece<'a>>,
    pub(super) work: Vec<HostWork>,
    /// Where relocated pointers into a lone library's scratch segment point.
    pub(super) scratch: Option<Region>,
    pub(super) ring: Option<RingLayout>,
    /// The address of the built-in firmware's mailbox, where the host posts requests.
    pub(super) mailbox: Option<Addr>,
    /// The address of a word in the built-in firmware that is not 0 once a service of the context
    /// has run.
    pub(super) context_used: Option<Addr>,
    /// The blocks to which the built-in firmware points in place of what is not published.
    pub(super) unpublished: Option<UnpublishedBlocks>,
    /// The ends of sections and of data objects, in rising order.
    pub(super) data_ends: Vec<Addr>,
    /// Whether a function other than the entry point starts at 0, so that a call may mean to go there.
    pub(super) has_function_at_null: bool,
    pub(super) edits: EditSchedule<'a>,
    /// How many bytes of the cores' memory may be written, with the pages that the inputs fill.
    pub(super) memory_limit: usize,
}

pub(super) struct PlannedLibrary<'a> {
    pub placed: PlacedLibrary<'a>,
    pub admission: Admission<'a>,
    pub encoding: Encoding,
    pub constructors: BTreeSet<Addr>,
}

#[derive(Clone, Copy)]
pub(super) struct RingLayout {
    pub text: Region,
    pub count: Addr,
}

impl<'a> Plan<'a> {
    /// Reads and checks the inputs of `recipe`, and refuses those that cannot be run.
    pub fn new(
        recipe: &'a Recipe,
        program: Option<PlacedProgram>,
        address_of: PlaceReader,
    ) -> Result<Self, InputError> {
        let inventory = recipe.inventory();
        recipe.check_options(inventory.has_module)?;
        let admit = |library: &PlacedLibrary<'a>| {
            admission::admit(&library.input.bytes, recipe.target.rules)
                .map_err(|cause| library.input.refused(cause))
        };
        let admissions = inventory
            .libraries
            .iter()
            .map(admit)
            .collect::<Result<Vec<_>, _>>()?;
        let pieces = recipe
            .firmware
            .as_ref()
            .map(|firmware| firmware.pieces(&recipe.target))
            .transpose()?;
        recipe.check_windows_are_free(pieces.as_deref().unwrap_or_default())?;
        let placed = program.map_or_else(|| recipe.placed_program(), Ok)?;
        let memory_map = recipe.target.memory_map();
        // Places in a library that is refused have no address, and the refusal is what matters.
        let will_run = admissions.iter().all(Result::is_ok) && recipe.firmware.is_some();
        let work = if will_run {
            work::of(
                recipe,
                &inventory,
                |word| address_of(word, &placed),
                &memory_map,
            )?
        } else {
            Vec::new()
        };
        let library = |(number, (library, admission)): (usize, (PlacedLibrary<'a>, _))| {
            let encoding = placed
                .libraries
                .get(number)
                .and_then(|&file| placed.program[file].dialect.encoding());
            PlannedLibrary {
                constructors: constructors_of(&library),
                placed: library,
                admission,
                encoding: encoding.unwrap_or(recipe.target.flix),
            }
        };
        let libraries: Vec<_> = inventory
            .libraries
            .into_iter()
            .zip(admissions)
            .enumerate()
            .map(library)
            .collect();
        let plan = Self {
            recipe,
            memory_limit: super::core::MAX_WRITTEN_MEMORY
                + work::filled_bytes(&work, recipe.target.cores),
            scratch: libraries
                .first()
                .and_then(|library| scratch_of(&library.placed)),
            ring: if will_run {
                ring_of(recipe, |word| address_of(word, &placed), &memory_map)?
            } else {
                None
            },
            data_ends: placed.program.data_ends(),
            has_function_at_null: recipe
                .firmware
                .as_ref()
                .is_some_and(|firmware| firmware.entry != Addr(0))
                && placed
                    .program
                    .symbol_at(placed.program.spot_at(Addr(0)))
                    .is_some_and(|symbol| symbol.is_function),
            edits: EditSchedule::of(&recipe.options.edits),
            mailbox: built_in_symbol(&placed, "host_mailbox"),
            context_used: built_in_symbol(&placed, "context_used"),
            unpublished: recipe
                .has_built_in_firmware()
                .then(|| UnpublishedBlocks::of(&recipe.target)),
            libraries,
            findings: inventory.findings,
            memory_map,
            pieces: pieces.unwrap_or_default(),
            work,
            placed,
        };
        plan.check_edits().map(|()| plan)
    }

    pub fn placed_program(&self) -> &PlacedProgram {
        &self.placed
    }

    pub(super) fn is_built_in(&self) -> bool {
        self.recipe.has_built_in_firmware()
    }

    /// The target's description of the runtime, which only a target for kernel libraries has.
    #[inline]
    pub(super) fn runtime(&self) -> Option<&'a Runtime> {
        self.recipe.target.runtime.as_deref()
    }
}

fn built_in_symbol(placed: &PlacedProgram, name: &str) -> Option<Addr> {
    let sections = placed.program[placed.built_in_firmware?].sections.iter();
    let mut symbols = sections.flat_map(|&id| &placed.program[id].symbols);
    symbols
        .find(|symbol| symbol.name == name)
        .map(|symbol| symbol.spot.address)
}

fn scratch_of(library: &PlacedLibrary) -> Option<Region> {
    let segment = library.blob.as_ref()?.split.scratch?;
    Some(Region::new(
        library.descriptor()?.data.moved(segment.physical_address),
        segment.memory_size,
    ))
}

/// The functions in a library's code that `.init_array` and `.ctors` name.
fn constructors_of(library: &PlacedLibrary) -> BTreeSet<Addr> {
    let (Some(blob), Some(descriptor)) = (&library.blob, library.descriptor()) else {
        return BTreeSet::new();
    };
    let tables = blob.elf.sections.iter().filter(|section| {
        section.name.starts_with(".init_array") || section.name.starts_with(".ctors")
    });
    let named = tables.take(64).flat_map(|table| words_in(blob, table));
    named
        .filter(|&address| blob.split.code.contains(address))
        .map(|address| descriptor.code.moved(address))
        .collect()
}

fn words_in<'a>(
    blob: &'a Blob,
    table: &'a crate::formats::elf::ElfSection,
) -> impl Iterator<Item = LinkAddr> {
    blob.relocations()
        .filter(|rela| rela.kind() == RelocKind::Word)
        .filter_map(|rela| {
            let word = table
                .bytes
                .get((rela.site - table.address) as usize..)?
                .first_chunk()?;
            Some(LinkAddr(blob.elf.order.read(*word)) + rela.addend)
        })
}

fn ring_of(
    recipe: &Recipe,
    address_of: impl Fn(&str) -> Result<Addr, String>,
    memory_map: &MemoryMap,
) -> Result<Option<RingLayout>, InputError> {
    let Some(ring) = &recipe.options.ring else {
        return Ok(None);
    };
    let refused = |cause| InputError::Place {
        option: "--ring",
        cause,
    };
    let text = Region::new(address_of(&ring.text).map_err(refused)?, ring.size);
    let count = address_of(&ring.count).map_err(refused)?;
    match [text, Region::new(count, 4)]
        .into_iter()
        .find(|&region| memory_map.ram_holding(region).is_none())
    {
        Some(region) => Err(refused(format!("{region} is not all in one memory"))),
        None if !(1..=1 << 24).contains(&ring.size) || count.0 % 4 != 0 => Err(refused(
            "its size is 1 byte to 16 MiB, and its count lies at a multiple of 4".into(),
        )),
        None => Ok(Some(RingLayout { text, count })),
    }
}

impl Recipe {
    /// Refuses firmware that reaches into a blob's windows. Only AWS's firmware is checked, since
    /// the user's own may mean to be overwritten.
    fn check_windows_are_free(&self, pieces: &[Piece]) -> Result<(), InputError> {
        let Some(blob) = self.blob.as_ref().filter(|_| self.options.shipped.firmware) else {
            return Ok(());
        };
        for side in crate::target::Side::BOTH {
            let window = self.target.window(side);
            if let Some(piece) = pieces.iter().find(|piece| piece.region.overlaps(window)) {
                return Err(InputError::Firmware {
                    file: blob.name.clone(),
                    cause: format!(
                        "the firmware at {} reaches into the {side} window, {window}, so no blob can be loaded beside it. Leave out --blob, or boot firmware that loads blobs, such as a DYNAMIC_KERNEL_LOAD flavor",
                        piece.region
                    ),
                });
            }
        }
        Ok(())
    }

    fn check_options(&self, has_module: bool) -> Result<(), InputError> {
        let options = &self.options;
        let has_blob = self.blob.is_some();
        let is_users = self.firmware.is_some() && !self.has_built_in_firmware();
        let injects = |range: std::ops::RangeInclusive<Injection>| {
            options.inject.range(range).next().is_some()
        };
        let complaint = if !has_blob && self.firmware.is_none() && self.neff.is_none() {
            "there is nothing to run; give a blob, --firmware or --image"
        } else if !options.dispatch.is_empty() && is_users {
            "--dispatch needs the built-in firmware: how a host talks to any other is not published"
        } else if options.unload && is_users {
            "--unload needs the built-in firmware: how a host talks to any other is not published"
        } else if options.schedule.is_some() && self.target.cycles.is_none() {
            "--schedule needs a target with a [cycles] table, such as trn3; leave it out"
        } else if !has_blob && options.num_libs != LibraryCount::default() {
            "--num-libs says how a blob is staged; give one"
        } else if (!options.kernels.is_empty() || self.neff.is_some()) && is_users {
            "--kernel and a NEFF need the built-in firmware: how a host talks to any other is \
             not published"
        } else if !options.dispatch.is_empty() && self.target.runtime.is_some() && !has_module {
            "this target calls kernels by name, not by opcode; use --kernel NAME"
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

impl Plan<'_> {
    pub(super) fn edits(&self) -> &[Edit] {
        &self.recipe.options.edits
    }

    /// Whether some edit has to do with the instruction at `pc`.
    pub(super) fn has_edit_at(&self, pc: Addr) -> bool {
        self.edits.code.iter().any(|region| region.contains(pc))
    }

    pub(super) fn check_edits(&self) -> Result<(), InputError> {
        let relocations = || {
            self.libraries
                .first()
                .and_then(|library| library.admission.as_ref().ok())
                .map_or(0, |blob| blob.relocations().len())
        };
        for edit in self.edits() {
            let cause = match edit.change {
                Change::Rela { number, .. } if number.0 as usize >= relocations() => format!(
                    "the library has {}",
                    crate::text::counted(relocations() as u64, "relocation")
                ),
                _ if let Some(cause) = misfit(edit, &self.recipe.target, &self.memory_map) => cause,
                _ => continue,
            };
            return Err(InputError::Edit {
                edit: edit.to_string(),
                cause,
            });
        }
        Ok(())
    }
}
