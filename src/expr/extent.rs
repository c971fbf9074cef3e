//! The addresses that a symbol, a function or a source line stands for.

use crate::address::{Addr, Region};
use crate::program::dwarf::{Locator, Variable};
use crate::program::{NameMeaning, NamedCode, SectionId, Spot};
use crate::symbols::Symbols;
use crate::text;

const MOST_CANDIDATES: usize = 12;

/// The first instruction of a line or of a function, before which a user wants to stop.
#[derive(Clone, Copy, Debug)]
pub struct StopPoint {
    pub address: Addr,
    /// The frame to stop in, counted from the innermost of the inlined calls that begin there too.
    pub frame: usize,
    pub(crate) is_line: bool,
}

/// One run of addresses that a name stands for. A line or an inlined function has several.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub region: Region,
    pub is_code: bool,
    /// Whether the thing that is named begins here.
    pub(crate) is_start: bool,
    /// Where a user stops, if this is the beginning of some code that DWARF describes.
    pub stop: Option<StopPoint>,
    /// The name means these addresses only while this overlay is in memory.
    pub(crate) overlay: Option<SectionId>,
}

impl Extent {
    pub fn of(region: Region) -> Self {
        Self {
            region,
            is_code: false,
            is_start: true,
            stop: None,
            overlay: None,
        }
    }

    fn at(spot: Spot, size: u32, is_code: bool, symbols: &Symbols) -> Self {
        let overlay = spot
            .section
            .filter(|&section| symbols.program()[section].is_overlay);
        Self {
            is_code,
            overlay,
            ..Self::of(Region::new(spot.address, size))
        }
    }

    pub(crate) fn of_code(code: &NamedCode, is_line: bool, symbols: &Symbols) -> Vec<Self> {
        let starts = code.entries.iter().map(|entry| {
            let part = code.parts.iter().find(|(spot, _)| *spot == entry.spot);
            let size = part.map_or(0, |&(_, size)| size);
            let stop = Some(StopPoint {
                address: entry.spot.address,
                frame: entry.inner,
                is_line,
            });
            Self {
                stop,
                ..Self::at(entry.spot, size, true, symbols)
            }
        });
        let part = |&(spot, size)| Self {
            is_start: false,
            ..Self::at(spot, size, true, symbols)
        };
        starts.chain(code.parts.iter().map(part)).collect()
    }

    /// Finds every symbol and section of that name, or says why there is none.
    pub(crate) fn of_symbol(name: &str, symbols: &Symbols) -> Result<Vec<Self>, String> {
        if let Some(tile) = symbols.tile(name) {
            let row = |region: Region| Self {
                is_start: region.base == tile.start,
                ..Self::of(region)
            };
            return Ok(tile.regions().map(row).collect());
        }
        let found = symbols.find(name).into_iter();
        let found =
            found.map(|named| Self::at(named.spot, named.size.max(1), named.is_code, symbols));
        let found = Vec::from_iter(found);
        let is_discarded = |meaning| {
            matches!(
                meaning,
                NameMeaning::Variable(Variable {
                    locator: Locator::Discarded,
                    ..
                })
            )
        };
        let program = symbols.program();
        Err(match program.find(name).first() {
            _ if !found.is_empty() => return Ok(found),
            _ if program.is_thread_local(name) => format!(
                "`{name}` is thread-local: its value is an offset from THREADPTR, not an address; \
                 give the address"
            ),
            Some(named) => format!(
                "`{name}`, linked at {}, is never loaded, so it has no device address",
                named.spot.address
            ),
            None if program.meanings(name).any(is_discarded) => {
                format!("the linker has discarded `{name}`, so it has no address")
            }
            None => text::unknown(
                "an address or a symbol",
                name,
                symbols
                    .all()
                    .map(|named| named.name)
                    .chain(symbols.tiles().iter().map(|tile| &*tile.name)),
            ),
        })
    }

    /// Requires `name` to begin in one place. The built-in firmware's names give way to the user's.
    pub(crate) fn only(
        name: &str,
        mut found: Vec<Self>,
        symbols: &Symbols,
    ) -> Result<Region, String> {
        found.retain(|extent| extent.is_start);
        if found
            .iter()
            .any(|extent| !symbols.is_built_in(extent.region.base))
        {
            found.retain(|extent| !symbols.is_built_in(extent.region.base));
        }
        found.sort_by_key(|extent| (extent.region.base, std::cmp::Reverse(extent.region.size)));
        found.dedup_by_key(|extent| extent.region.base);
        for extent in found.iter_mut().filter(|extent| extent.stop.is_some()) {
            extent.region.size = extent.region.size.max(1);
        }
        if let [only] = found[..] {
            return Ok(only.region);
        }
        let program = symbols.program();
        let candidate = |Self { region, .. }: &Self| {
            let section = symbols.spot(region.base).section.map(|id| &program[id]);
            let home =
                section.map(|own| format!(" (in {} of {})", own.name, program[own.file].name));
            format!(
                "{}:{}{}",
                region.base,
                region.size,
                home.unwrap_or_default()
            )
        };
        let listed: Vec<_> = found.iter().take(MOST_CANDIDATES).map(candidate).collect();
        Err(format!(
            "`{name}` names {} places; choose one by its address: {}",
            found.len(),
            listed.join(", or ")
        ))
    }
}
