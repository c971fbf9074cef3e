//! Reads the CBOR of a trace in format 2 by docs/trace-types.md alone, and notes each variant that it meets.

use crate::forge;
use minicbor::Decoder;
use minicbor::data::Type;
use std::collections::{BTreeMap, BTreeSet};

struct Variant {
    name: String,
    fields: Vec<String>,
}

enum Layout {
    Record(Vec<String>),
    Choice(BTreeMap<u32, Variant>),
}

pub struct Schema(BTreeMap<String, Layout>);

/// Such as `Access::Load`.
pub type Variants = BTreeSet<String>;

/// The parts of a list in brackets.
fn items(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_joint = |letter: char| {
        depth += i32::from("({[".contains(letter)) - i32::from(")}]".contains(letter));
        letter == ',' && depth == 0
    };
    list.get(1..list.len().saturating_sub(1))
        .map_or(Vec::new(), |inside| {
            inside.split(is_joint).map(str::trim).collect()
        })
}

fn field_types(list: &str) -> Vec<String> {
    items(list)
        .iter()
        .map(|field| field.split_once(": ").unwrap().1.to_owned())
        .collect()
}

fn variant(text: &str) -> (u32, Variant) {
    let (tag, rest) = text.split_once(' ').unwrap();
    let (name, fields) = rest.split_at(rest.find([' ', '(']).unwrap_or(rest.len()));
    (
        tag.parse().unwrap(),
        Variant {
            name: name.into(),
            fields: field_types(fields.trim()),
        },
    )
}

fn length(cbor: &mut Decoder) -> usize {
    cbor.array().unwrap().unwrap() as usize
}

impl Schema {
    pub fn of(page: &str) -> Self {
        // Format 2's own types come last, and so replace their namesakes.
        let tables = String::from_iter(
            page.split("```")
                .skip(1)
                .step_by(2)
                .map(|block| &block["text\n".len()..]),
        )
        .replace("\n    ", " ");
        let entry = |line: &str| {
            let (sort, rest) = line.split_once(' ').unwrap();
            let (name, body) = rest.split_once(' ').unwrap();
            let layout = match sort {
                "record" => Layout::Record(field_types(body)),
                _ => Layout::Choice(items(body).into_iter().map(variant).collect()),
            };
            (name.to_owned(), layout)
        };
        Self(tables.lines().map(entry).collect())
    }

    pub fn variants(&self) -> Variants {
        let mut all = Variants::new();
        for (name, layout) in &self.0 {
            if let Layout::Choice(variants) = layout {
                all.extend(
                    variants
                        .values()
                        .map(|variant| format!("{name}::{}", variant.name)),
                );
            }
        }
        all
    }

    fn note(&self, choice: &str, tag: u32, met: &mut Variants) -> &[String] {
        let Layout::Choice(variants) = &self.0[choice] else {
            panic!("{choice} is a record")
        };
        met.insert(format!("{choice}::{}", variants[&tag].name));
        &variants[&tag].fields
    }

    fn read(&self, name: &str, cbor: &mut Decoder, met: &mut Variants) {
        let inner = name
            .split_once(['<', '['])
            .map(|(_, rest)| rest.rsplit_once([';', '>']).unwrap().0);
        match (name, inner, self.0.get(name)) {
            _ if cbor.datatype().unwrap() == Type::Null => cbor.skip().unwrap(),
            (_, Some(inner), _) if name.starts_with("Option") || name.starts_with("Added") => {
                self.read(inner, cbor, met)
            }
            (_, Some(inner), _) => (0..length(cbor)).for_each(|_| self.read(inner, cbor, met)),
            ("KindSet", ..) => {
                (0..length(cbor)).for_each(|_| _ = self.note("Kind", cbor.u32().unwrap(), met))
            }
            ("Cells", ..) => {
                assert_eq!(length(cbor), 2);
                cbor.skip().unwrap();
                for &tag in BTreeSet::from_iter(cbor.bytes().unwrap()) {
                    self.note("Origin", tag.into(), met);
                }
            }
            (.., Some(Layout::Record(fields))) => fields[..length(cbor)]
                .iter()
                .for_each(|field| self.read(field, cbor, met)),
            (.., Some(Layout::Choice(_))) => {
                let count = length(cbor) - 1;
                let fields = self.note(name, cbor.u32().unwrap(), met);
                fields[..count]
                    .iter()
                    .for_each(|field| self.read(field, cbor, met));
            }
            _ => cbor.skip().unwrap(),
        }
    }

    fn read_events(&self, raw: &[u8], met: &mut Variants) {
        let (lengths, parts) = raw.split_at(7 * 4);
        let others = u32::from_le_bytes(*lengths.last_chunk().unwrap()) as usize;
        let head = &mut Decoder::new(parts);
        length(head);
        self.read("State", head, met);
        let events = &mut Decoder::new(&parts[parts.len() - others..]);
        while events.position() < others {
            self.read("Event", events, met);
        }
    }

    pub fn variants_in(&self, trace: &[u8]) -> Variants {
        let mut met = Variants::new();
        for block in forge::blocks(trace) {
            let name = match block.channel {
                2 => "Manifest",
                3 => "events",
                4 => "Vec<Vec<Run>>",
                5 => "Footprint",
                6 => "Entry",
                7 => "Index",
                _ => continue,
            };
            let raw = zstd::decode_all(&trace[block.at][8..]).unwrap();
            match name {
                "events" => self.read_events(&raw, &mut met),
                _ => self.read(name, &mut Decoder::new(&raw), &mut met),
            }
        }
        met
    }
}
