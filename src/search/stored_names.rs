//! Tells whether the name of a place that is stored to can be part of a match for quoted text.
//!
//! A store's sentence names its member, as in `[0x1004d0 <samples[245]>] = 0x7`. A loop over a large array would so have
//! new words at every turn. But most of those names share nothing with the text, and then any one of them stands for all.

use crate::address::{Addr, Region};
use crate::symbols::Symbols;
use foldhash::HashMap;

/// So many neighbouring addresses are kept together.
const ROW: usize = 256;

#[derive(Clone, Copy)]
enum Name {
    None,
    Irrelevant,
    Relevant,
}

pub(super) struct StoredNames<'a> {
    /// The text to look for, in lower case.
    text: &'a str,
    symbols: &'a Symbols,
    /// What is known of the places of each width, by their row.
    rows: HashMap<(u32, u8), Box<[Option<Name>; ROW]>>,
}

impl<'a> StoredNames<'a> {
    pub fn new(text: &'a str, symbols: &'a Symbols) -> Self {
        Self {
            text,
            symbols,
            rows: HashMap::default(),
        }
    }

    /// A number that is the same for two places only if their names do the same for a match.
    #[inline]
    pub fn wording(&mut self, address: u32, width: u8) -> u32 {
        let place = Region::new(Addr(address), width.into());
        let row = self.rows.entry((address / ROW as u32, width));
        let known = &mut row.or_insert_with(|| Box::new([None; ROW]))[address as usize % ROW];
        match known.get_or_insert_with(|| name_of(place, self.text, self.symbols)) {
            Name::None => u32::MAX,
            Name::Irrelevant => u32::MAX - 1,
            Name::Relevant => address,
        }
    }
}

#[cold]
fn name_of(place: Region, text: &str, symbols: &Symbols) -> Name {
    const BRACKETS: [char; 2] = ['<', '>'];
    let mut sections = symbols.program().sections_at(place.base);
    // In an overlay, the name depends on the moment.
    if sections.any(|own| !symbols.is_resident(own)) {
        return Name::Relevant;
    }
    let Some(name) = symbols.member_at(place).map(|name| name.to_lowercase()) else {
        return Name::None;
    };
    // Text that reaches beyond the name has one of the brackets around it.
    let mut pieces = text.split(BRACKETS).filter(|piece| !piece.is_empty());
    match name.contains(BRACKETS) || pieces.any(|piece| name.contains(piece)) {
        true => Name::Relevant,
        false => Name::Irrelevant,
    }
}
