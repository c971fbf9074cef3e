//! Explains a line of the listing. For a bundle that is a drawing of which bits are which slot and
//! operand.

use super::reference::{all_terms, special_register, terms};
use super::{Item, List, ListKind, explanation};
use crate::tui::glossary;
use crate::tui::theme::Ink;
use q7dbg::address::Addr;
use q7dbg::isa::flix::{Bundle, Slot};
use q7dbg::isa::{Decoded, Grade};
use q7dbg::model::Register;
use q7dbg::program::{self, Pointee};
use q7dbg::session::Debugger;
use q7dbg::symbols::Symbols;
use q7dbg::text::counted;

const BITS_A_ROW: u32 = 64;
const BITS_A_GROUP: u32 = 16;
const SLOT_INKS: [Ink; 5] = [
    Ink::Code,
    Ink::Data,
    Ink::Symbol,
    Ink::Number,
    Ink::Register,
];

/// Explains a line of the listing. Returns `None` if there is nothing more to say about it.
pub fn item_explanation(item: &program::Item, symbols: &Symbols) -> Option<List> {
    match item.decoded? {
        Decoded::Bundle(bundle) => {
            let name_of =
                |address| symbols.describe_target(item.operand(symbols.program(), address));
            Some(drawing(&bundle, item.spot.address, &name_of))
        }
        Decoded::Scalar(operation) => Some(explanation(
            Vec::new(),
            &[glossary::find(operation.mnemonic)?],
        )),
        Decoded::Unknown { .. } | Decoded::Foreign { .. } => None,
    }
}

pub(super) fn of_bundle(bundle: &Bundle, pc: Addr, symbols: &Symbols) -> List {
    drawing(bundle, pc, &|address| {
        symbols.describe_target(Pointee::At(symbols.spot(address)))
    })
}

fn slot_ink(number: usize) -> Ink {
    SLOT_INKS[number % SLOT_INKS.len()]
}

/// Operands are lettered by their position in their own operation.
fn operand_letter(position: usize) -> char {
    char::from(b'a' + position as u8)
}

/// What the drawing shows under one bit.
struct Meaning {
    ink: Ink,
    slot: char,
    field: char,
}

fn meaning_of(bundle: &Bundle, bit: u32) -> Meaning {
    let has = |mask: u128| mask >> bit & 1 == 1;
    let field_in = |slot: &Slot| {
        let row = slot.row?;
        let operand = row
            .fields
            .iter()
            .position(|field| field.positions.contains(&(bit as u8)));
        operand
            .map(operand_letter)
            .or((has(row.pattern.mask) && has(slot.table.mask)).then_some('o'))
    };
    let mut slots = bundle.slots().enumerate();
    match slots.find(|(_, slot)| has(slot.table.mask) || field_in(slot).is_some()) {
        _ if bundle.table.is_some_and(|table| has(table.pattern.mask)) => Meaning {
            ink: Ink::Value,
            slot: 'F',
            field: ' ',
        },
        Some((number, slot)) => Meaning {
            ink: slot_ink(number),
            slot: char::from(b'0' + number as u8),
            field: field_in(&slot).unwrap_or(if slot.row.is_some() { '.' } else { '?' }),
        },
        None => Meaning {
            ink: Ink::Dim,
            slot: '.',
            field: ' ',
        },
    }
}

/// Draws one row's worth of a bundle's bits from `low` up, with the highest on the left.
fn bit_rows(bundle: &Bundle, low: u32) -> Vec<Item> {
    let high = (low + BITS_A_ROW).min(8 * bundle.length);
    let row = |head: &str, letter: &dyn Fn(u32, &Meaning) -> char| {
        let cell = |bit: u32| {
            let meaning = meaning_of(bundle, bit);
            let gap = if bit.is_multiple_of(BITS_A_GROUP) && bit > low {
                " "
            } else {
                ""
            };
            (meaning.ink, format!("{}{gap}", letter(bit, &meaning)))
        };
        Item::drawn(format!("{head:7}"), (low..high).rev().map(cell))
    };
    let group = |start: u32| {
        (
            Ink::Dim,
            format!("{:<8}{start:>8} ", start + BITS_A_GROUP - 1),
        )
    };
    vec![
        Item::drawn(
            format!("{:7}", "bit"),
            (low..high).step_by(BITS_A_GROUP as usize).rev().map(group),
        ),
        row("value", &|bit, _| {
            if bundle.bits >> bit & 1 == 1 {
                '1'
            } else {
                '0'
            }
        }),
        row("slot", &|_, meaning| meaning.slot),
        row("field", &|_, meaning| meaning.field),
    ]
}

/// Writes bit positions as ranges, such as `8-15,26`.
fn bit_runs(positions: &[u8]) -> String {
    let run = |run: &[u8]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(u8::to_string).collect(),
    };
    positions
        .chunk_by(|one, next| one + 1 == *next)
        .map(run)
        .collect::<Vec<_>>()
        .join(",")
}

fn drawing(bundle: &Bundle, pc: Addr, name_of: &dyn Fn(Addr) -> String) -> List {
    let mut items = Vec::new();
    let mut details = Vec::new();
    for (number, slot) in bundle.slots().enumerate() {
        let head = format!("slot {number} ");
        let Some(row) = slot.row else {
            items.push(
                Item::new(head, "? No row of the tables matches these bits.").inked(Ink::Warning),
            );
            continue;
        };
        let operation = row.read(bundle.bits);
        let syntax = operation
            .syntax(pc, name_of)
            .tokens
            .into_iter()
            .map(|token| (token.kind.into(), token.text));
        items.push(Item::drawn(
            &head,
            syntax.chain([(Ink::Dim, format!("  ({})", row.grade))]),
        ));
        let operands = row
            .fields
            .iter()
            .zip(operation.arguments())
            .enumerate()
            .map(|(position, (field, argument))| {
                format!(
                    "{} = {}, bits {}. ",
                    operand_letter(position),
                    argument.text(pc, name_of),
                    bit_runs(&field.positions)
                )
            });
        let evidence = format!(
            "Real code has it {} here; the evidence: {}.",
            counted(row.seen, "time"),
            row.evidence
        );
        details.push(
            Item::new(head, operands.chain([evidence]).collect::<String>()).inked(slot_ink(number)),
        );
    }
    if bundle.table.is_none() {
        items.push(
            Item::new(
                "",
                "It matches no format of this encoding, so its slots are not known.",
            )
            .inked(Ink::Warning),
        );
    }
    for low in (0..8 * bundle.length).step_by(BITS_A_ROW as usize).rev() {
        items.push(Item::gap());
        items.extend(bit_rows(bundle, low));
    }
    let legend = "F selects the format. In a slot, o is the opcode and a, b, c, d are the \
                  operands in order. A dot is a bit whose use is not known.";
    items.extend(
        [Item::new("", legend).inked(Ink::Dim), Item::gap()]
            .into_iter()
            .chain(details)
            .chain([Item::gap()]),
    );

    let mut grades: Vec<Grade> = bundle
        .slots()
        .filter_map(|slot| Some(slot.row?.grade))
        .collect();
    grades.sort();
    grades.dedup();
    let meanings = grades
        .into_iter()
        .map(|grade| format!("What is {grade} {}.", grade.meaning()));
    let source = "No slot encoding is published: these tables were inferred from real code, and \
                  are model-labelled.";
    items.extend(
        meanings
            .chain([source.into()])
            .map(|text| Item::new("", text).inked(Ink::Dim)),
    );
    let format = bundle
        .format()
        .map_or(String::new(), |format| format!("format {format}, "));
    List::new(
        format!(
            "The bundle at {pc}: {format}{} bytes, encoding {}",
            bundle.length, bundle.encoding
        ),
        ListKind::Reading,
        items,
    )
}

/// Explains the event at the cursor.
pub fn event_explanation(debugger: &Debugger) -> List {
    let Ok(moment) = debugger.moment() else {
        return all_terms();
    };
    if let Some((pc, bundle)) = moment.bundle() {
        return super::bundle::of_bundle(&bundle, pc, &moment.symbols);
    }
    let mut words = glossary::words_for(&moment.event);
    let mut lead = Vec::new();
    if let Some((core, Register::Special(special))) = moment.register(debugger.timeline()) {
        lead = special_register(special, Some(moment.after.core(core).special(special)));
        words.insert(0, special.name().into());
    }
    terms(lead, &words)
}
