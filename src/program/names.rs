//! Symbols: names for spots, and spots for names.

use super::nested::{Nested, within};
use super::section::Symbol;
use super::{Pointee, Program, Section, SectionKind, Spot};
use crate::address::{Addr, Region};
use crate::text;

/// Below this a number is more likely a count or a flag than an address.
pub(super) const LOWEST_LIKELY_ADDRESS: Addr = Addr(0x100);

/// A symbol or a section.
#[derive(Clone, Copy, Debug)]
pub struct Named<'a> {
    /// The name of the symbol or the section.
    pub name: &'a str,
    /// Where it starts.
    pub spot: Spot,
    /// How many bytes it covers.
    pub size: u32,
    /// Whether it names code rather than data.
    pub is_code: bool,
}

impl Named<'_> {
    /// The addresses that it covers.
    pub fn region(&self) -> Region {
        Region::new(self.spot.address, self.size)
    }

    /// Names `address` by its distance from the start, such as `main+0x12`.
    fn name_for(&self, address: Addr) -> String {
        match address - self.spot.address {
            0 => self.name.to_owned(),
            offset => format!("{}+{offset:#x}", self.name),
        }
    }
}

impl Section {
    fn named(&self) -> Option<Named<'_>> {
        let spot = self.id.at(self.region.base);
        let is_code = self.kind == SectionKind::Code;
        self.has_own_name.then_some(Named {
            name: &self.name,
            spot,
            size: self.region.size,
            is_code,
        })
    }

    /// Sorts the symbols, and gives each label its reach.
    pub(super) fn index_symbols(&mut self) {
        // Where several symbols share an address, the last one names it.
        self.symbols
            .sort_by_key(|symbol| (symbol.spot.address, !symbol.is_label, symbol.is_function));
        let sized = self
            .symbols
            .iter()
            .filter(|symbol| !symbol.is_label)
            .map(|symbol| symbol.named().region());
        let sized = Nested::new(sized.map(|region| (region, region)));
        let mut next = self.region.end();
        for together in self
            .symbols
            .chunk_by_mut(|one, other| one.spot == other.spot)
            .rev()
        {
            let start = together[0].spot.address;
            let end = sized
                .covering(start)
                .next()
                .map_or(next, |outer| outer.end().min(next));
            for label in together.iter_mut().filter(|symbol| symbol.is_label) {
                label.size = end.saturating_sub(start.0.into()) as u32;
            }
            next = start.0.into();
        }
        // A label does not hide a sized symbol that starts with it.
        let is_hidden = |label: &Symbol| {
            let start = label.spot.address;
            label.is_label
                && sized
                    .covering(start)
                    .next()
                    .is_some_and(|outer| outer.base == start)
        };
        let shown = self
            .symbols
            .iter()
            .enumerate()
            .filter(|(_, symbol)| !is_hidden(symbol));
        self.symbol_map =
            Nested::new(shown.map(|(position, symbol)| (symbol.named().region(), position)));
    }
}

impl Program {
    /// Every symbol: those of each section, and then those that lie in none.
    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.sections()
            .flat_map(|section| &section.symbols)
            .chain(&self.loose_symbols)
    }

    /// Where each section and each data object on the device ends, in rising order.
    pub(crate) fn data_ends(&self) -> Vec<Addr> {
        let sections = self
            .sections()
            .filter(|section| section.is_on_device && section.has_own_name);
        let with_objects = sections.flat_map(|section| {
            let objects = section
                .symbols
                .iter()
                .filter(|symbol| !symbol.is_label && !symbol.is_code);
            objects
                .map(|symbol| symbol.named().region())
                .chain([section.region])
        });
        let mut ends: Vec<_> = with_objects
            .map(|region| region.base + region.size)
            .collect();
        ends.sort_unstable();
        ends
    }

    /// Every symbol, then every section.
    pub fn names(&self) -> impl Iterator<Item = Named<'_>> {
        let loaded = self
            .sections()
            .filter(|section| section.kind != SectionKind::Table);
        self.symbols()
            .map(Symbol::named)
            .chain(loaded.filter_map(Section::named))
    }

    /// The symbols and sections that have this name. Letter case matters only to choose between
    /// names.
    pub fn find(&self, name: &str) -> Vec<Named<'_>> {
        let exact: Vec<_> = self.names().filter(|named| named.name == name).collect();
        if !exact.is_empty() {
            return exact;
        }
        let is_spelled = |symbol: &&Symbol| {
            symbol.mangled.as_deref().is_some_and(|mangled| {
                mangled == name
                    || text::ends_in_name(&symbol.name, name)
                    || (name.contains('(') && text::is_signature_of(mangled, name))
            })
        };
        let in_cpp: Vec<_> = self
            .symbols()
            .filter(is_spelled)
            .map(Symbol::named)
            .collect();
        if !in_cpp.is_empty() {
            return in_cpp;
        }
        let is_numbered =
            |named: &Named| !named.is_code && text::cloned_function(named.name) == Some(name);
        self.names()
            .filter(|named| named.name.eq_ignore_ascii_case(name) || is_numbered(named))
            .collect()
    }

    pub(crate) fn is_thread_local(&self, name: &str) -> bool {
        self.thread_locals
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
    }

    /// The symbols at `address` that lie in no section, such as `_end`.
    pub(crate) fn loose_symbols_at(&self, address: Addr) -> &[Symbol] {
        within(&self.loose_symbols, Region::new(address, 1), |symbol| {
            symbol.spot.address
        })
    }

    /// The innermost symbol that covers `spot`.
    pub fn symbol_at(&self, spot: Spot) -> Option<&Symbol> {
        self[spot.section?].symbols_covering(spot.address).next()
    }

    /// Names a spot by its symbol (`main+0x12`), or else by its section (`.text+0x43`). Where
    /// overlays share the address, it gives `one or two`.
    pub fn name(&self, spot: Spot) -> Option<String> {
        let address = spot.address;
        if let Some(section) = spot.section {
            let named = self
                .symbol_at(spot)
                .map(Symbol::named)
                .or_else(|| self[section].named());
            return named.map(|named| named.name_for(address));
        }
        let mut names: Vec<_> = self
            .sections_at(address)
            .take(4)
            .filter_map(|id| self.name(id.at(address)))
            .collect();
        names.reverse();
        if !names.is_empty() {
            return Some(names.join(" or "));
        }
        self.loose_symbols_at(address)
            .last()
            .filter(|_| address >= LOWEST_LIKELY_ADDRESS)
            .map(|symbol| symbol.name.clone())
    }

    /// Writes a target as `0x1006 <main+0x6>`, or as much of that as is known.
    pub fn describe(&self, target: Pointee) -> String {
        match target {
            Pointee::At(spot) => match self.name(spot) {
                Some(name) => format!("{} <{name}>", spot.address),
                None => spot.address.to_string(),
            },
            Pointee::External {
                file,
                symbol,
                addend,
            } => format!("<{}>", self.external_name(file, symbol, addend)),
            Pointee::Number(number) => format!("{number:#x}"),
        }
    }
}

impl Symbol {
    /// The symbol's name and extent, in the form that sections have too.
    pub fn named(&self) -> Named<'_> {
        Named {
            name: &self.name,
            spot: self.spot,
            size: self.size,
            is_code: self.is_code,
        }
    }
}
