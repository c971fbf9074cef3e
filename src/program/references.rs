//! The functions of a program, and who refers to a place in it.

use super::{
    Item, ItemShape, Named, Pointee, Program, ReferenceUse, Section, SectionId, SectionKind, Spot,
    Symbol,
};
use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::FileKind;
use crate::isa::{Instruction, Op, word_of};
use crate::text;
use rayon::prelude::*;

/// How many bytes a compiler may put between loading an address and calling it.
const NEAR_CALL: u32 = 256;

/// A stretch of code or data that goes by one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    /// Where its first byte lies.
    pub start: Spot,
    /// How many bytes it covers.
    pub size: u32,
}

impl Function {
    /// The addresses that it covers.
    pub fn region(self) -> Region {
        Region::new(self.start.address, self.size)
    }
}

/// An item that refers to some place, and how it does.
#[derive(Clone, Debug)]
pub struct Referrer {
    /// The instruction or the word that makes the reference.
    pub item: Item,
    /// What the item does with the address.
    pub usage: ReferenceUse,
}

/// Cuts a section into stretches that can be read apart. What code refers to depends on the code before it.
fn stretches_of(section: &Section) -> impl Iterator<Item = (SectionId, Region)> {
    let Region { base, size } = section.region;
    let longest = if section.kind == SectionKind::Code {
        u32::MAX
    } else {
        1 << 16
    };
    let starts = (0..size).step_by(longest as usize);
    starts.map(move |start| {
        (
            section.id,
            Region::new(base + start, longest.min(size - start)),
        )
    })
}

impl Program {
    /// The names that stand above an item in a listing.
    pub fn labels(&self, item: &Item) -> Vec<String> {
        let Some(section) = item.spot.section.map(|id| &self[id]) else {
            return Vec::new();
        };
        let label = |symbol: &Symbol| match symbol.spot.address - item.spot.address {
            0 => symbol.name.clone(),
            offset => format!("{} (at +{offset})", symbol.name),
        };
        let is_unnamed =
            item.shape == ItemShape::Instruction && self.starts_unnamed_function(item.spot);
        let unnamed = is_unnamed.then(|| format!("<{}>", self.unnamed_function_name(item.spot)));
        section
            .symbols_in(item.region())
            .iter()
            .map(label)
            .chain(unnamed)
            .collect()
    }

    /// What to call a function that has no symbol: `function at ADDRESS` or
    /// `entry point at ADDRESS`.
    pub fn unnamed_function_name(&self, spot: Spot) -> String {
        let is_entry = spot
            .section
            .is_some_and(|id| self.file_of(id).entry == Some(spot));
        format!(
            "{} at {}",
            if is_entry { "entry point" } else { "function" },
            spot.address
        )
    }

    /// Every place that a number may mean: a device address, a link address, or an offset in an
    /// object's section.
    pub fn spots_numbered(&self, address: Addr) -> Vec<Spot> {
        let linked = self
            .files()
            .filter_map(|(file, _)| self.spot_linked_at(file, LinkAddr(address.0)));
        let unlinked = self.sections().filter(|section| {
            let is_object = self[section.file].kind == FileKind::Object;
            is_object && section.kind == SectionKind::Code && section.region.contains(address)
        });
        let mut spots: Vec<_> = self.sections_at(address).map(|id| id.at(address)).collect();
        spots.reverse();
        let moved: Vec<_> = linked.filter(|spot| !spots.contains(spot)).collect();
        spots
            .into_iter()
            .chain(moved)
            .chain(unlinked.map(|section| section.id.at(address)))
            .collect()
    }

    /// The functions that `word` means, whether it is a symbol, a section's name or an address.
    pub fn functions_named(&self, word: &str) -> Vec<Function> {
        if let Ok(address) = text::number(word) {
            return self
                .spots_numbered(Addr(address))
                .into_iter()
                .filter_map(|spot| self.function_at(spot))
                .collect();
        }
        let in_section = self
            .find(word)
            .into_iter()
            .filter(|named| named.spot.section.is_some());
        // A label that shares its address with a function means all of it.
        let whole = |named: Named| match self.function_at(named.spot) {
            Some(function) if function.start == named.spot && function.size > named.size => {
                function
            }
            _ => Function {
                start: named.spot,
                size: named.size,
            },
        };
        in_section.map(whole).collect()
    }

    /// Whether a function starts here that no symbol names: a stripped file still shows them by
    /// their `entry`.
    fn starts_unnamed_function(&self, spot: Spot) -> bool {
        let Some(id) = spot.section else { return false };
        let section = &self[id];
        let is_entry = || {
            let word = word_of(section.bytes_in(Region::new(spot.address, 3)));
            word & 0xFF == Op::Entry.row().pattern
                && Instruction::decode(word).is_some_and(|found| found.op == Op::Entry)
        };
        let is_named = || {
            section
                .symbols_covering(spot.address)
                .any(|symbol| !symbol.is_label || symbol.spot == spot)
        };
        (self.file_of(id).entry == Some(spot) || is_entry()) && !is_named()
    }

    /// The start of each function in a section that no symbol names.
    pub fn unnamed_functions(&self, id: SectionId) -> impl Iterator<Item = Spot> {
        let pieces = if self[id].kind == SectionKind::Code {
            self.pieces(id)
        } else {
            &[]
        };
        let instructions = pieces
            .iter()
            .filter(|piece| piece.shape == ItemShape::Instruction);
        instructions
            .map(move |piece| id.at(piece.region.base))
            .filter(|&spot| self.starts_unnamed_function(spot))
    }

    /// The function or the object that holds `spot`: by its symbol, or else from one `entry` to the
    /// next.
    pub fn function_at(&self, spot: Spot) -> Option<Function> {
        let section = &self[spot.section?];
        if let Some(sized) = section
            .symbols_covering(spot.address)
            .find(|symbol| !symbol.is_label)
        {
            return Some(Function {
                start: sized.spot,
                size: sized.size,
            });
        }
        let labels = section.symbols.iter().map(|symbol| symbol.spot);
        let (before, after): (Vec<_>, Vec<_>) = labels
            .chain(self.unnamed_functions(section.id))
            .partition(|start| start.address <= spot.address);
        let start = before.into_iter().max()?;
        let end = after
            .into_iter()
            .min()
            .map_or(section.region.base + section.region.size, |next| {
                next.address
            });
        Some(Function {
            start,
            size: end - start.address,
        })
    }

    /// Every item that refers to one of the bytes of `wanted`, in address order.
    pub fn referrers(&self, wanted: Function) -> Vec<Referrer> {
        let is_wanted = |target: Pointee| {
            let Pointee::At(spot) = target else {
                return false;
            };
            let is_same_space = match (spot.section, wanted.start.section) {
                (Some(one), Some(other)) => one == other,
                (Some(id), None) | (None, Some(id)) => self[id].is_on_device,
                (None, None) => true,
            };
            is_same_space && wanted.region().contains(spot.address)
        };
        let within = |(section, region): (SectionId, Region)| {
            let referrer = |item: Item| {
                let references = item.references.iter();
                let wanted = references.filter(|reference| is_wanted(reference.target));
                let usage = wanted.map(|reference| reference.usage).min()?;
                Some(Referrer { item, usage })
            };
            let excerpt = self.excerpt_of(section, region);
            Vec::from_iter(self.items(&excerpt).filter_map(referrer))
        };
        let sections = self.sections().filter(|section| !section.bytes.is_empty());
        let stretches = Vec::from_iter(sections.flat_map(stretches_of));
        stretches.into_par_iter().flat_map_iter(within).collect()
    }

    /// The calls of `function` and the jumps to it from outside; then what takes or holds its
    /// address, through which a call may come that no listing can see.
    pub fn callers(&self, function: Function) -> Vec<Referrer> {
        let mut found = self.referrers(Function {
            size: 1,
            ..function
        });
        let is_own = |spot: Spot| {
            spot.section == function.start.section && function.region().contains(spot.address)
        };
        found
            .retain(|referrer| referrer.usage != ReferenceUse::Jump || !is_own(referrer.item.spot));
        // A `const16` pair or a literal that only feeds a call is not listed beside that call.
        let feeds_call = |[one, next]: &[Referrer; 2]| {
            let is_near = next.item.spot.address - one.item.spot.address <= NEAR_CALL;
            one.usage == ReferenceUse::Take
                && next.usage <= ReferenceUse::Jump
                && is_near
                && one.item.spot.section == next.item.spot.section
        };
        let feeders: Vec<_> = found
            .array_windows()
            .filter(|pair| feeds_call(pair))
            .map(|[one, _]| one.item.spot)
            .collect();
        found.retain(|referrer| feeders.binary_search(&referrer.item.spot).is_err());
        found.sort_by_key(|referrer| referrer.usage);
        found
    }
}
