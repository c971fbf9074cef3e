//! Lists of places in the code: symbols, callers and references.

use super::{Choice, Filter, Item, List, ListKind};
use crate::tui::theme::Ink;
use q7dbg::address::Addr;
use q7dbg::program::{Function, Pointee, Program, ReferenceUse, Referrer, SectionKind, Spot};
use q7dbg::symbols::Symbols;
use q7dbg::text::{self, counted, grouped};
use std::sync::Arc;

const NAME_COLUMN: usize = 34;

#[derive(Clone)]
struct Entry {
    name: String,
    /// The name in lower case, for matching what the user types.
    key: String,
    spot: Spot,
    what: String,
    is_code: bool,
    /// Whether a symbol in the file gives the name. It is false for an inlined function, and for
    /// one that no symbol names.
    is_in_file: bool,
}

impl Entry {
    fn new(name: String, spot: Spot, what: String, is_code: bool) -> Self {
        Self {
            key: name.to_lowercase(),
            name,
            spot,
            what,
            is_code,
            is_in_file: true,
        }
    }

    /// How well the entry matches, where lower is better, or `None` if it lacks a typed word.
    fn rank(&self, typed: &str) -> Option<u8> {
        let has_all = typed.split_whitespace().all(|word| self.key.contains(word));
        let closeness = [self.key == typed, self.key.starts_with(typed), true]
            .iter()
            .position(|&holds| holds)?;
        has_all.then_some(2 * closeness as u8 + u8::from(!self.is_code))
    }

    fn item(&self, program: &Program) -> Item {
        let section = self.spot.section.map(|id| &program[id]);
        // The name in brackets is enough to identify a member of an archive.
        let file = section
            .filter(|_| program.files().len() > 1)
            .map(|section| {
                let name = &program[section.file].name;
                format!(
                    ", {}",
                    name.rsplit('(')
                        .next()
                        .unwrap_or(name)
                        .trim_end_matches(')')
                )
            });
        let name = (
            if self.is_code { Ink::Symbol } else { Ink::Text },
            format!("{:NAME_COLUMN$}", self.name),
        );
        let about = (
            Ink::Dim,
            format!(" {}{}", self.what, file.unwrap_or_default()),
        );
        Item::drawn(format!("{:08x}  ", self.spot.address.0), [name, about])
            .choosing(Choice::Code(self.spot))
    }
}

fn entries(program: &Program) -> Vec<Entry> {
    let mut entries = Vec::new();
    for section in program
        .sections()
        .filter(|section| section.kind != SectionKind::Table)
    {
        let first = entries.len();
        let what = format!("section, {}", counted(section.region.size, "byte"));
        entries.push(Entry::new(
            section.name.clone(),
            section.id.at(section.region.base),
            what,
            false,
        ));
        for symbol in &section.symbols {
            let what = if symbol.is_label {
                "label".into()
            } else {
                counted(symbol.size, "byte")
            };
            entries.push(Entry::new(
                symbol.name.clone(),
                symbol.spot,
                what,
                symbol.is_code,
            ));
        }
        let unnamed = |spot| Entry {
            is_in_file: false,
            ..Entry::new(
                program.unnamed_function_name(spot),
                spot,
                "no symbol".into(),
                true,
            )
        };
        entries.extend(program.unnamed_functions(section.id).map(unnamed));
        entries[first..].sort_by_key(|entry| entry.spot);
    }
    for (name, copies) in program.inlined_functions() {
        let what = format!("inlined in {}", counted(copies.len() as u64, "place"));
        entries.extend(copies.iter().min().map(|&first| Entry {
            is_in_file: false,
            ..Entry::new(name.into(), first, what, true)
        }));
    }
    entries
}

/// What `typed` means as an address, or as a symbol and an offset.
fn places(symbols: &Symbols, typed: &str) -> Vec<Entry> {
    let program = symbols.program();
    let entry = |spot: Spot, what: &str| {
        Entry::new(
            program
                .name(spot)
                .unwrap_or_else(|| spot.address.to_string()),
            spot,
            what.into(),
            true,
        )
    };
    if let Some((name, offset)) = typed.split_once('+') {
        let moved =
            |spot: Spot| Some(spot.with_address(spot.address + text::number::<u32>(offset).ok()?));
        let is_inside = |spot: &Spot| {
            spot.section
                .is_some_and(|id| program[id].region.contains(spot.address))
        };
        let spots = program
            .find(name)
            .into_iter()
            .filter_map(|named| moved(named.spot))
            .filter(is_inside);
        return spots.map(|spot| entry(spot, "that address")).collect();
    }
    // A listing shows addresses in hex without 0x.
    let has_prefix = typed.starts_with("0x");
    let Ok(number) = u32::from_str_radix(typed.trim_start_matches("0x"), 16) else {
        return Vec::new();
    };
    let mut spots = program.spots_numbered(Addr(number));
    spots.retain(|_| has_prefix || typed.contains(|letter: char| letter.is_ascii_digit()));
    spots.extend((spots.is_empty() && has_prefix).then_some(Spot::bare(Addr(number))));
    let what = |spot: Spot| {
        if spot.address.0 == number {
            "that address"
        } else {
            "linked at that address"
        }
    };
    spots
        .into_iter()
        .map(|spot| entry(spot, what(spot)))
        .collect()
}

pub fn symbols(symbols: Symbols) -> List {
    let all = Arc::new(entries(symbols.program()));
    let narrow = move |typed: &str| {
        let typed = typed.trim().to_lowercase();
        let all = all.clone();
        let symbols = symbols.clone();
        let rank = |entry: &Entry| {
            if typed.is_empty() {
                Some(u8::from(!entry.is_in_file))
            } else {
                entry.rank(&typed)
            }
        };
        let mut ranked: Vec<_> = all
            .iter()
            .enumerate()
            .filter_map(|(number, entry)| Some((rank(entry)?, number)))
            .collect();
        ranked.sort_unstable();
        let places = places(&symbols, &typed);
        let title = format!(
            "Symbols, {} of {}:",
            grouped(ranked.len() as u64),
            grouped(all.len() as u64)
        );
        List::lazy(
            title,
            ListKind::Choices,
            (places.len() + ranked.len()).max(1),
            move |row| {
                let named = || {
                    ranked
                        .get(row - places.len())
                        .map(|&(_, number)| &all[number])
                };
                match places.get(row).or_else(named) {
                    Some(entry) => entry.item(symbols.program()),
                    None => Item::new("", "No symbol has that in its name.").inked(Ink::Dim),
                }
            },
        )
    };
    List::filtered(Filter {
        typed: String::new(),
        narrow: Box::new(narrow),
    })
}

fn referrer_list(program: &Program, title: String, found: &[Referrer], otherwise: &str) -> List {
    let names: Vec<_> = found
        .iter()
        .map(|referrer| program.name(referrer.item.spot).unwrap_or_default())
        .collect();
    let column = names
        .iter()
        .map(|name| name.chars().count())
        .max()
        .unwrap_or(0)
        .min(NAME_COLUMN);
    let short = |target: Pointee| {
        target
            .spot()
            .and_then(|spot| program.name(spot))
            .unwrap_or_else(|| program.describe(target))
    };
    let row = |(Referrer { item, usage }, name): (&Referrer, &String)| {
        let lead = [
            (Ink::Symbol, format!("{name:column$} ")),
            (Ink::Dim, format!("{:7}", usage.to_string())),
        ];
        let syntax = item
            .syntax(program, &short)
            .tokens
            .into_iter()
            .map(|token| (token.kind.into(), token.text));
        Item::drawn(
            format!("{:08x}  ", item.spot.address.0),
            lead.into_iter().chain(syntax),
        )
        .choosing(Choice::Code(item.spot))
    };
    let mut items: Vec<_> = found.iter().zip(&names).map(row).collect();
    items.extend(
        found
            .is_empty()
            .then(|| Item::new("", otherwise).inked(Ink::Dim)),
    );
    List::new(title, ListKind::Choices, items)
}

pub fn callers(program: &Program, function: Function) -> List {
    let found = program.callers(function);
    let calls = found
        .iter()
        .filter(|referrer| referrer.usage <= ReferenceUse::Jump)
        .count();
    let title = format!(
        "Who calls {}: {}",
        program.describe(Pointee::At(function.start)),
        counted(calls as u64, "call")
    );
    let otherwise = "Nothing here calls it or takes its address. A call may still come from \
                     another file, or through a pointer that is worked out as the code runs.";
    referrer_list(program, title, &found, otherwise)
}

pub fn referrers(program: &Program, wanted: Function) -> List {
    let found = program.referrers(wanted);
    let title = format!(
        "Who refers to {}: {}",
        program.describe(Pointee::At(wanted.start)),
        counted(found.len() as u64, "place")
    );
    let otherwise = "Nothing here names this address. Code may still reach it through a pointer \
                     that is worked out as it runs.";
    referrer_list(program, title, &found, otherwise)
}
