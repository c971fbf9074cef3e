//! What is known about a run's addresses: symbols, sections, source lines, and which bytes are code.

use crate::address::{Addr, LinkAddr, Region};
use crate::elf::{Blob, Elf, ElfError, RelocKind};
use crate::isa::flix::Encoding;
use crate::isa::listing::{Block, Code};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    pub region: Region,
    pub is_code: bool,
}

/// Both lists are sorted by address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Names {
    pub sections: Vec<Named>,
    pub symbols: Vec<Named>,
}

fn covering(list: &[Named], address: Addr) -> Option<&Named> {
    list[..list.partition_point(|named| named.region.base <= address)]
        .last()
        .filter(|named| named.region.contains(address))
}

/// The part of a sorted list whose addresses lie in `region`.
fn within<T>(list: &[T], region: Region, address: impl Fn(&T) -> Addr) -> &[T] {
    let list = &list[list.partition_point(|item| address(item) < region.base)..];
    &list[..list.partition_point(|item| u64::from(address(item).0) < region.end())]
}

impl Names {
    /// `moved` gives the device address for a link address, if it has one.
    pub fn of(elf: &Elf, moved: impl Fn(LinkAddr) -> Option<Addr>) -> Result<Self, ElfError> {
        let named =
            |name, address, size, is_code| Some(Named { name, region: Region::new(moved(address)?, size), is_code });
        let loaded = elf.sections.iter().filter(|section| section.is_loaded());
        let mut sections: Vec<_> =
            loaded.filter_map(|s| named(s.name.clone(), s.address, s.size, s.is_code())).collect();
        let mut symbols: Vec<_> =
            elf.symbols()?.into_iter().filter_map(|s| named(s.name, s.address, s.size, s.is_code)).collect();
        sections.sort_by_key(|section| section.region.base);
        // Of several at one address the last names it, so a sized one wins over a bare label.
        symbols.sort_by_key(|symbol| (symbol.region.base, symbol.region.size > 0));

        // A label without a size reaches to the next one, or to the end of its section.
        let (mut next, mut current) = (u64::MAX, u64::MAX);
        for symbol in symbols.iter_mut().rev() {
            let start = u64::from(symbol.region.base.0);
            if start != current {
                next = std::mem::replace(&mut current, start);
            }
            if symbol.region.size == 0 {
                let section_end = covering(&sections, symbol.region.base).map_or(start, |section| section.region.end());
                symbol.region.size = (next.min(section_end) - start) as u32;
            }
        }
        Ok(Self { sections, symbols })
    }

    pub fn symbol_at(&self, address: Addr) -> Option<&Named> {
        covering(&self.symbols, address)
    }

    pub fn symbols_in(&self, region: Region) -> &[Named] {
        within(&self.symbols, region, |symbol| symbol.region.base)
    }

    /// `main+0x12`, or else `.text+0x43`.
    pub fn name(&self, address: Addr) -> Option<String> {
        let named = self.symbol_at(address).or_else(|| covering(&self.sections, address))?;
        Some(match address - named.region.base {
            0 => named.name.clone(),
            offset => format!("{}+{offset:#x}", named.name),
        })
    }

    fn all(&self) -> impl Iterator<Item = &Named> {
        self.symbols.iter().chain(&self.sections)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Statement {
    address: Addr,
    line: u32,
}

/// The firmware or the library.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    pub names: Names,
    pub encoding: Encoding,
    blocks: Vec<Block>,
    /// The instructions that relocations point at, sorted.
    sites: Vec<Addr>,
    source: Vec<String>,
    statements: Vec<Statement>,
}

/// An instruction's line of source, with the lines above it.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub line: &'a str,
    above: &'a [String],
    /// A macro makes several instructions of one line.
    is_first: bool,
}

fn comment_in(line: &str) -> Option<&str> {
    line.split_once("//").or_else(|| line.split_once('#')).map(|(_, comment)| comment.trim())
}

impl<'a> Source<'a> {
    /// The comment at the end of its line.
    pub fn comment(&self) -> Option<&'a str> {
        comment_in(self.line)
    }

    /// The comment lines directly above it, looking past labels and directives.
    pub fn preface(&self) -> Vec<&'a str> {
        let lines = self.above.iter().rev().map(|line| line.trim()).take_while(|_| self.is_first);
        Self::comments(lines.skip_while(|line| line.ends_with(':') || line.starts_with('.')))
    }

    /// The nearest comment lines above it, which tell what this stretch of code does.
    pub fn topic(&self) -> Vec<&'a str> {
        Self::comments(
            self.above.iter().rev().take(40).map(|line| line.trim()).skip_while(|line| !line.starts_with(['#', '/'])),
        )
    }

    fn comments(upwards: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let mut comments: Vec<_> =
            upwards.take_while(|line| line.starts_with(['#', '/'])).take(12).filter_map(comment_in).collect();
        comments.reverse();
        comments
    }
}

impl Module {
    /// For bytes about which nothing is known.
    pub fn bare(encoding: Encoding) -> Self {
        Self {
            names: Names::default(),
            encoding,
            blocks: Vec::new(),
            sites: Vec::new(),
            source: Vec::new(),
            statements: Vec::new(),
        }
    }

    pub fn of(elf: &Elf, encoding: Encoding, moved: impl Fn(LinkAddr) -> Option<Addr>) -> Result<Self, ElfError> {
        let block = |block: Block| {
            Some(Block { region: Region::new(moved(LinkAddr(block.region.base.0))?, block.region.size), ..block })
        };
        let relocations = Blob::lenient(elf).into_iter().flat_map(|blob| blob.relocations());
        let halves = relocations.filter(|rela| matches!(rela.kind(), RelocKind::LowHalf | RelocKind::HighHalf));
        let source = elf.source();
        let statement = |&(address, line)| Some(Statement { address: moved(address)?, line });
        let mut module = Self {
            names: Names::of(elf, &moved)?,
            encoding,
            blocks: elf.blocks().into_iter().filter_map(block).collect(),
            sites: halves.filter_map(|rela| moved(rela.site)).collect(),
            statements: source.statements.iter().filter_map(statement).collect(),
            source: source.lines,
        };
        module.blocks.sort_by_key(|block| block.region.base);
        module.sites.sort_unstable();
        module.statements.sort_by_key(|statement| statement.address);
        Ok(module)
    }

    pub fn is_relocated(&self, address: Addr) -> bool {
        self.sites.binary_search(&address).is_ok()
    }

    pub fn source_at(&self, address: Addr) -> Option<Source<'_>> {
        let position = self.statements.binary_search_by_key(&address, |statement| statement.address).ok()?;
        let number = self.statements[position].line;
        let (line, above) = self.source.get(..=number as usize)?.split_last()?;
        Some(Source {
            line,
            above,
            is_first: self.statements[..position].last().is_none_or(|before| before.line != number),
        })
    }

    /// `bytes`, which lie at `base`, with what this module knows about them.
    pub fn code<'a>(&'a self, base: Addr, bytes: &'a [u8]) -> Code<'a> {
        let region = Region::new(base, bytes.len() as u32);
        let symbols = self.names.symbols_in(region).iter();
        let mut starts: std::collections::BTreeSet<_> =
            symbols.clone().filter(|s| s.is_code).map(|s| s.region.base).collect();
        starts.extend(within(&self.sites, region, |&site| site));
        starts.extend(
            within(&self.statements, region, |statement| statement.address).iter().map(|statement| statement.address),
        );
        let literals = symbols.filter(|symbol| !symbol.is_code).map(|symbol| symbol.region.base).collect();
        Code { base, bytes, encoding: self.encoding, blocks: &self.blocks, starts, literals }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbols {
    pub firmware: Module,
    /// At its device addresses.
    pub library: Module,
    /// The library's names at their link addresses.
    pub linked: Names,
    /// What the library fills of the two windows.
    pub library_regions: Vec<Region>,
}

impl Symbols {
    pub fn module_at(&self, address: Addr) -> &Module {
        if self.library_regions.iter().any(|region| region.contains(address)) { &self.library } else { &self.firmware }
    }

    pub fn known_name(&self, address: Addr) -> Option<String> {
        self.module_at(address).names.name(address)
    }

    /// A name for `address`, or else its number.
    pub fn name(&self, address: Addr) -> String {
        self.known_name(address).unwrap_or_else(|| address.to_string())
    }

    /// Its number, and a name where there is one.
    pub fn describe(&self, address: Addr) -> String {
        self.known_name(address).map_or(address.to_string(), |name| format!("{address} <{name}>"))
    }

    pub fn link_name(&self, address: LinkAddr) -> String {
        self.linked.name(Addr(address.0)).unwrap_or_else(|| address.to_string())
    }

    /// Every symbol and section on the device, the library's first.
    pub fn all(&self) -> impl Iterator<Item = &Named> {
        self.library.names.all().chain(self.firmware.names.all())
    }

    /// All that have this name: the library and the firmware may both. Letter case matters only to choose between names.
    pub fn find(&self, name: &str) -> Vec<&Named> {
        let exact: Vec<_> = self.all().filter(|named| named.name == name).collect();
        if exact.is_empty() {
            self.all().filter(|named| named.name.eq_ignore_ascii_case(name)).collect()
        } else {
            exact
        }
    }
}
