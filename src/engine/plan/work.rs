//! What the host does once the libraries are loaded, in order.

use crate::address::{Addr, CoreId, Region, Rows};
use crate::formats::neff::Memset;
use crate::inputs::{InputError, Inventory, KernelTask, NamedKernel};
use crate::model::event::KernelId;
use crate::model::{Bank, PAGE_SIZE, RangeSet};
use crate::recipe::{LoadedFile, Recipe};
use crate::target::{MemoryMap, Sharing};

/// The most bytes of an input that one event writes.
const LARGEST_PIECE: u32 = 1 << 20;
const MOST_ROWS: u32 = 1 << 20;

pub enum HostWork {
    /// A request that core 0 serves from the kernel table. `None` asks for init and the start
    /// symbol.
    Request(Option<KernelId>),
    Call {
        kernel: NamedKernel,
        argument: u32,
        starts: Option<usize>,
    },
    Input(InputPiece),
    Memset {
        record: u32,
        memset: Memset,
    },
    /// The record that unloads the library with that number.
    Unload(usize),
}

#[derive(Clone, Copy)]
pub struct InputPiece {
    pub file: usize,
    pub offset: u32,
    pub region: Region,
    pub sharing: Sharing,
}

pub fn of(
    recipe: &Recipe,
    inventory: &Inventory,
    address_of: impl Fn(&str) -> Result<Addr, String>,
    memory_map: &MemoryMap,
) -> Result<Vec<HostWork>, InputError> {
    // Where kernels are called by address, the inventory has found the functions for the opcodes.
    let dispatch = if recipe.target.runtime.is_some() {
        &[][..]
    } else {
        &recipe.options.dispatch
    };
    let mut work = Vec::new();
    match &recipe.target.runtime {
        _ if !recipe.has_built_in_firmware() => {}
        Some(runtime) => {
            for (number, header) in inventory
                .libraries
                .iter()
                .filter_map(|library| library.header())
                .enumerate()
            {
                let kernel = NamedKernel {
                    name: "_start".into(),
                    address: header.start,
                };
                work.push(HostWork::Call {
                    kernel,
                    argument: runtime.context.0,
                    starts: Some(number),
                });
            }
        }
        None => work.extend(
            (dispatch.len() + inventory.tasks.len() > 0).then_some(HostWork::Request(None)),
        ),
    }
    let is_started = !work.is_empty();
    for (file, load) in recipe.options.loads.iter().enumerate() {
        let refused = |cause| InputError::Place {
            option: "--load",
            cause,
        };
        let start = address_of(&load.place).map_err(refused)?;
        work.extend(
            pieces(file, load, start, memory_map)
                .map_err(refused)?
                .into_iter()
                .map(HostWork::Input),
        );
    }
    work.extend(dispatch.iter().map(|&id| HostWork::Request(Some(id))));
    let argument = recipe
        .target
        .runtime
        .as_ref()
        .map_or(0, |runtime| runtime.arguments.a2);
    work.extend(inventory.tasks.iter().cloned().map(|task| match task {
        KernelTask::Call(kernel) => HostWork::Call {
            kernel,
            argument,
            starts: None,
        },
        KernelTask::Memset { record, memset } => HostWork::Memset { record, memset },
    }));
    let unloaded = inventory
        .libraries
        .iter()
        .enumerate()
        .rev()
        .filter(|_| recipe.options.unload);
    for (number, library) in unloaded {
        work.push(HostWork::Unload(number));
        let fini = library
            .header()
            .map(|header| header.fini)
            .filter(|&fini| is_started && fini != Addr(0));
        work.extend(fini.map(|address| HostWork::Call {
            kernel: NamedKernel {
                name: "fini".into(),
                address,
            },
            argument: 0,
            starts: None,
        }));
    }
    Ok(work)
}

/// The size of all the pages that the inputs touch.
pub fn filled_bytes(work: &[HostWork], cores: u8) -> usize {
    let inputs = work.iter().filter_map(|work| {
        if let HostWork::Input(piece) = work {
            Some(piece)
        } else {
            None
        }
    });
    let pages = |piece: &InputPiece| {
        let banks = CoreId::first(cores).map(|core| Bank::of(piece.sharing, core));
        Vec::from_iter(banks.map(|bank| bank.span(piece.region).pages()))
    };
    let filled: RangeSet = inputs.flat_map(pages).collect();
    (filled.ranges().flatten().count() * PAGE_SIZE).min(2 * crate::recipe::MAX_LOADED as usize)
}

/// Cuts `load`, which starts at `start`, into pieces that each lie in one memory.
pub fn pieces(
    file: usize,
    load: &LoadedFile,
    start: Addr,
    memory_map: &MemoryMap,
) -> Result<Vec<InputPiece>, String> {
    let name = &load.input.name;
    let length = load.input.bytes.len() as u32;
    let whole = Rows {
        size: LARGEST_PIECE,
        pitch: LARGEST_PIECE,
    };
    let rows = load.rows.unwrap_or(whole);
    if length == 0 {
        return Err(format!("{name} is empty"));
    }
    if length / rows.size.max(1) > MOST_ROWS {
        return Err(format!(
            "{name} has more than {MOST_ROWS} rows; make them longer"
        ));
    }
    let mut offset = 0;
    let regions = rows
        .regions(start, length)
        .flat_map(|row| whole.regions(row.base, row.size));
    regions.flat_map(|region| memory_map.split(region)).map(|region| {
        let sharing = memory_map.ram_holding(region).ok_or_else(|| format!("offset {offset:#x} of {name} would lie at {}, \
                                                                            where there is no memory; map some with --memory \
                                                                            ADDRESS:SIZE", region.base))?;
        offset += region.size;
        Ok(InputPiece { file, offset: offset - region.size, region, sharing })
    }).collect()
}
