//! The files of a run: segments, sections, tables and relocations. Each row jumps to its event or
//! its code.

use super::{Choice, Item, List, Subject};
use crate::tui::theme::Ink;
use color_eyre::eyre::{Result, eyre};
use q7dbg::elf::{Blob, Elf, HeaderRole, Rela, RelocKind, Segment};
use q7dbg::model::event::{Event, KernelId};
use q7dbg::program::{File, Program, SectionKind};
use q7dbg::query::Query;
use q7dbg::text::{counted, grouped};
use q7dbg::timeline::Timeline;
use std::collections::HashMap;

/// What a file is, and its sections.
fn file_items(program: &Program, file: &File) -> Vec<Item> {
    let mut items = vec![Item::heading(format!(
        "{}: {}",
        file.name,
        file.dialect_sentence()
    ))];
    items.push(Item::new("", file.kind_sentences().join(" ")).inked(Ink::Dim));
    for section in file
        .sections
        .iter()
        .map(|&id| &program[id])
        .filter(|section| section.kind != SectionKind::Table)
    {
        let counts = [
            (section.symbols.len(), "symbol"),
            (section.relocations.len(), "relocation"),
        ];
        let counts = counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| format!(", {}", counted(count as u64, noun)));
        let text = format!(
            "{:22} {}{}",
            section.name,
            counted(section.region.size, "byte"),
            counts.collect::<String>()
        );
        let item = Item::new(format!("  {:#}  ", section.linked_at), text)
            .choosing(Choice::Code(section.id.at(section.region.base)));
        items.push(item.inked(if section.kind == SectionKind::Code {
            Ink::Symbol
        } else {
            Ink::Text
        }));
    }
    items.push(Item::gap());
    items
}

fn header_item(number: usize, header: &Segment, role: &str) -> Item {
    let text = format!(
        "{:10} {}  {:#}  file {:<#7x} memory {:<#7x} {role}",
        header.kind_name(),
        header.rights(),
        header.physical_address,
        header.file_size,
        header.memory_size
    );
    Item::new(format!("{number:5}  "), text)
}

/// Of files that do not run.
pub fn files_view(name: &str, program: &Program) -> List {
    let left_out = program
        .left_out
        .iter()
        .map(|sentence| Item::new("", sentence).inked(Ink::Warning));
    List::new(
        name,
        Subject::Choices,
        left_out
            .chain(
                program
                    .files()
                    .flat_map(|(_, file)| file_items(program, file)),
            )
            .collect(),
    )
}

/// The user's own firmware; none for the built-in one.
fn firmware_items(timeline: &Timeline) -> Result<Vec<Item>> {
    let recipe = timeline.recipe();
    let symbols = timeline.symbols();
    let Some(firmware) = recipe
        .firmware
        .as_ref()
        .filter(|firmware| firmware.variant.is_none())
    else {
        return Ok(Vec::new());
    };
    let files = symbols
        .program()
        .files()
        .filter(|(id, _)| Some(*id) != symbols.library());
    let mut items: Vec<_> = files
        .flat_map(|(_, file)| file_items(symbols.program(), file))
        .collect();
    if let Some(elf) = firmware
        .elf()
        .and_then(|input| Elf::parse(&input.bytes).ok())
    {
        items.push(Item::heading(format!(
            "Program headers; the cores start at {}",
            symbols.describe(firmware.entry)
        )));
        for (number, header) in elf.segments.iter().enumerate() {
            let written = format!("firmware write:memory@{}", header.physical_address);
            let item = header_item(number, header, "")
                .choosing(Choice::First(Query::parse(&written, timeline)?));
            items.push(item.inked(if header.is_load() && header.memory_size > 0 {
                Ink::Text
            } else {
                Ink::Dim
            }));
        }
        items.push(Item::gap());
    }
    Ok(items)
}

pub fn elf_view(timeline: &Timeline) -> Result<List> {
    let recipe = timeline.recipe();
    let symbols = timeline.symbols();
    let Some(input) = &recipe.blob else {
        return Ok(List::new(
            recipe.subject(),
            Subject::Choices,
            firmware_items(timeline)?,
        ));
    };
    let elf = Elf::parse(&input.bytes)
        .map_err(|cause| eyre!("{} has no tables to show: {cause}.", input.name))?;
    let blob = Blob::lenient(&elf);
    let first = |query: &str| Query::parse(query, timeline).map(Choice::First);

    let mut items = vec![Item::heading(format!(
        "Program headers; the entry point is {}",
        elf.entry
    ))];
    for (number, header) in elf.segments.iter().enumerate() {
        let role = blob
            .iter()
            .flat_map(|blob| blob.split.roles())
            .find(|(_, known)| known == header)
            .map(|(role, _)| role);
        let choice = match role {
            Some(role @ (HeaderRole::Code | HeaderRole::Data)) => {
                first(&format!("segment window:{role} or status"))?
            }
            Some(_) => first("descriptor or status")?,
            None => first("validate or status")?,
        };
        let item = header_item(
            number,
            header,
            &role.map(|role| role.to_string()).unwrap_or_default(),
        );
        items.push(
            item.inked(if role.is_none() { Ink::Dim } else { Ink::Text })
                .choosing(choice),
        );
    }

    let relocations: Vec<Rela> = blob.iter().flat_map(Blob::relocations).collect();
    if let Some(tags) = blob.map(|blob| blob.dynamic) {
        items.extend([
            Item::gap(),
            Item::heading("Dynamic table: the tags that the loader reads"),
        ]);
        let addresses = [
            ("DT_INIT", tags.init),
            ("DT_FINI", tags.fini),
            ("0x70000002", tags.text),
            ("DT_HASH", tags.hash),
            ("DT_SYMTAB", tags.symbols),
            ("DT_STRTAB", tags.strings),
            ("DT_RELA", tags.rela),
        ];
        let present = addresses.into_iter().filter_map(|(tag, address)| {
            Some((
                tag,
                format!(
                    "{:#}  {}",
                    address?,
                    symbols.known_link_name(address?).unwrap_or_default()
                ),
            ))
        });
        for (tag, value) in present.chain([("DT_RELASZ", grouped(tags.rela_size))]) {
            items.push(
                Item::new(format!("  {tag:12}"), value).choosing(first("descriptor or status")?),
            );
        }
    }

    let kernels = elf.kernels();
    let words: HashMap<_, _> = relocations
        .iter()
        .filter(|rela| rela.kind() == RelocKind::Word && !kernels.is_empty())
        .map(|rela| (rela.site, rela.number))
        .collect();
    items.extend([
        Item::gap(),
        Item::heading(format!(
            "kernel_info_table: {}",
            counted(kernels.len() as u64, "row")
        )),
    ]);
    for row in kernels.iter().take(0x1_0000) {
        let item = Item::new(
            format!(
                "  {:12}",
                KernelId {
                    opcode: row.opcode,
                    spec: row.spec
                }
                .to_string()
            ),
            symbols.link_name(row.function),
        );
        items.push(match words.get(&(row.address + 4)) {
            Some(&number) => item.choosing(Choice::First(Query::relocation(number))),
            None => Item {
                text: format!("{}: it has no relocation", item.text),
                ..item
            }
            .inked(Ink::Warning)
            .choosing(first("segment window:data")?),
        });
    }

    items.push(Item::gap());
    items.extend(
        symbols
            .library()
            .into_iter()
            .flat_map(|id| file_items(symbols.program(), &symbols.program()[id])),
    );
    items.extend(firmware_items(timeline)?);
    items.extend([Item::heading(format!(
        "Relocations: {}",
        grouped(relocations.len() as u64)
    ))]);
    let timeline = timeline.clone();
    let count = items.len() + relocations.len();
    Ok(List::lazy(
        &input.name,
        Subject::Choices,
        count,
        move |number| {
            let Some(&rela) = number
                .checked_sub(items.len())
                .and_then(|number| relocations.get(number))
            else {
                return items[number].clone();
            };
            let item = Item::new(
                format!("  {:#}  ", rela.site),
                Event::Reloc(rela).sentence(timeline.symbols()),
            );
            item.choosing(Choice::First(Query::relocation(rela.number)))
        },
    ))
}
