//! Sentences for races, and for mistakes with tiles.

use crate::address::{Addr, Region};
use crate::isa::mpu::Access;
use crate::model::event::{Race, Racer, Site};
use crate::symbols::Symbols;
use crate::text::counted;

impl Racer {
    /// What it does, as in `core 3 stores` or `core 3's iDMA reads`.
    pub fn deed(&self) -> String {
        let verb = match (self.is_by_dma, self.access) {
            (true, Access::Store) => "'s iDMA writes",
            (true, _) => "'s iDMA reads",
            (false, Access::Store) => " stores to",
            (false, _) => " loads",
        };
        format!("core {}{verb}", self.site.core)
    }
}

pub fn race(
    Race {
        bytes,
        later,
        earlier,
        is_unwaited,
    }: &Race,
    symbols: &Symbols,
) -> String {
    let [now, before] = [later, earlier].map(|racer| symbols.locate(racer.site.pc));
    let cause = if *is_unwaited {
        "the copy was not waited for"
    } else {
        "nothing orders the two"
    };
    format!(
        "{} {} at {now}, and {} it at {before}, in event {}; {cause}",
        later.deed(),
        symbols.name(bytes.base),
        earlier.deed(),
        earlier.event
    )
}

/// Where `address` lies from the nearest tile.
pub fn distance(address: Addr, symbols: &Symbols) -> String {
    let edges = symbols
        .tiles()
        .iter()
        .map(|tile| (tile, tile.nearest_to(address)));
    let Some((tile, edge)) = edges.min_by_key(|(_, edge)| edge.0.abs_diff(address.0)) else {
        return "in no tile".into();
    };
    let element = tile.element_at(edge).unwrap_or_default();
    let (part, whole) = if tile.is_dense() {
        ("", &tile.name)
    } else {
        ("a row of ", &tile.name)
    };
    match (address > edge, edge.0.abs_diff(address.0)) {
        (true, 1) => format!("just past {element}, the end of {part}{whole}"),
        (true, bytes) => format!(
            "{} past {element}, the end of {part}{whole}",
            counted(bytes - 1, "byte")
        ),
        (false, bytes) => format!(
            "{} before {element}, the start of {part}{whole}",
            counted(bytes, "byte")
        ),
    }
}

fn tile_name(address: Addr, symbols: &Symbols) -> &str {
    symbols.tile_at(address).map_or("a tile", |tile| &tile.name)
}

pub fn unset(first: Addr, elements: u32, symbols: &Symbols) -> String {
    format!(
        "nothing wrote {} of {}, from {}",
        counted(elements, "element"),
        tile_name(first, symbols),
        symbols.name(first)
    )
}

pub fn wrong(
    first: Region,
    elements: u32,
    values: [u64; 2],
    writer: Option<Site>,
    symbols: &Symbols,
) -> String {
    let element = symbols
        .tile_at(first.base)
        .map(|tile| tile.element)
        .unwrap_or_default();
    let mut texts = values.map(|bits| element.text(&bits.to_le_bytes()[..element.size() as usize]));
    // Two NaNs read alike.
    if texts[0] == texts[1] {
        texts = values.map(|bits| format!("{bits:#x}"));
    }
    let [found, expected] = texts;
    let writer = writer.map_or("no kernel wrote it".into(), |Site { core, pc }| {
        format!("core {core} last wrote it at {}", symbols.locate(pc))
    });
    let verb = if elements == 1 { "is" } else { "are" };
    format!(
        "{} of {} {verb} wrong: {} is {found}, not {expected}; {writer}",
        counted(elements, "element"),
        tile_name(first.base, symbols),
        symbols.name(first.base)
    )
}
