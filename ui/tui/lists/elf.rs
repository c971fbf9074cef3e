//! The files of a run: segments, sections, tables and relocations. Each row jumps to its event or
//! its code.

use super::{Choice, Item, List, ListKind};
use crate::tui::theme::Ink;
use color_eyre::eyre::{Result, eyre};
use q7dbg::formats::elf::{
    Blob, Dynamic, Elf, HeaderRole, KERNEL_TABLE_SECTION, Rela, RelocKind, Segment,
};
use q7dbg::model::event::Event;
use q7dbg::program::{File, Program, Section, SectionKind};
use q7dbg::search::Query;
use q7dbg::text::{counted, grouped};
use q7dbg::timeline::Timeline;
use std::collections::HashMap;

const MOST_KERNELS: usize = 0x1_0000;

fn section_item(section: &Section) -> Item {
    let mut facts = vec![counted(section.region.size, "byte")];
    for (count, noun) in [
        (section.symbols.len(), "symbol"),
        (section.relocations.len(), "relocation"),
    ] {
        facts.extend((count > 0).then(|| counted(count as u64, noun)));
    }
    let text = format!("{:22} {}", section.name, facts.join(", "));
    let ink = if section.kind == SectionKind::Code {
        Ink::Symbol
    } else {
        Ink::Text
    };
    let start = Choice::Code(section.id.at(section.region.base));
    Item::new(format!("  {:#}  ", section.linked_at), text)
        .inked(ink)
        .choosing(start)
}

/// What a file is, and its sections.
fn file_items(program: &Program, file: &File) -> Vec<Item> {
    let heading = Item::heading(format!("{}: {}", file.name, file.dialect_sentence()));
    let kind = Item::new("", file.kind_sentences().join(" ")).inked(Ink::Dim);
    let sections = file.sections.iter().map(|&id| &program[id]);
    let listed = sections.filter(|section| section.kind != SectionKind::Table);
    let mut items = vec![heading, kind];
    items.extend(listed.map(section_item));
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

/// Lists files that do not run, each with its sections.
pub fn files_view(name: &str, program: &Program) -> List {
    let warning = |sentence| Item::new("", sentence).inked(Ink::Warning);
    let mut items: Vec<_> = program.left_out.iter().map(warning).collect();
    for (_, file) in program.files() {
        items.extend(file_items(program, file));
    }
    List::new(name, ListKind::Choices, items)
}

/// The rows about the user's own firmware. The built-in firmware has none.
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
        .filter(|(id, _)| !symbols.libraries().contains(id));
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

fn first(timeline: &Timeline, query: &str) -> Result<Choice> {
    Ok(Choice::First(Query::parse(query, timeline)?))
}

fn program_headers(timeline: &Timeline, elf: &Elf, blob: Option<&Blob>) -> Result<Vec<Item>> {
    let heading = format!("Program headers; the entry point is {}", elf.entry);
    let mut items = vec![Item::heading(heading)];
    for (number, header) in elf.segments.iter().enumerate() {
        let mut roles = blob.iter().flat_map(|blob| blob.split.roles());
        let role = roles
            .find(|(_, known)| known == header)
            .map(|(role, _)| role);
        let (ink, event) = match role {
            Some(role @ (HeaderRole::Code | HeaderRole::Data)) => {
                (Ink::Text, format!("segment window:{role}"))
            }
            Some(_) => (Ink::Text, "descriptor".into()),
            None => (Ink::Dim, "validate".into()),
        };
        let role = role.map(|role| role.to_string()).unwrap_or_default();
        let choice = first(timeline, &format!("{event} or status"))?;
        items.push(
            header_item(number, header, &role)
                .inked(ink)
                .choosing(choice),
        );
    }
    items.push(Item::gap());
    Ok(items)
}

fn dynamic_table(timeline: &Timeline, tags: Dynamic) -> Result<Vec<Item>> {
    let addresses = [
        ("DT_INIT", tags.init),
        ("DT_FINI", tags.fini),
        ("0x70000002", tags.text),
        ("DT_HASH", tags.hash),
        ("DT_SYMTAB", tags.symbols),
        ("DT_STRTAB", tags.strings),
        ("DT_RELA", tags.rela),
    ];
    let descriptor = first(timeline, "descriptor or status")?;
    let row =
        |tag: &str, value| Item::new(format!("  {tag:12}"), value).choosing(descriptor.clone());
    let mut items = vec![Item::heading(
        "Dynamic table: the tags that the loader reads",
    )];
    for (tag, address) in addresses {
        let Some(address) = address else { continue };
        let name = timeline
            .symbols()
            .known_link_name(address)
            .unwrap_or_default();
        items.push(row(tag, format!("{address:#}  {name}")));
    }
    items.extend([row("DT_RELASZ", grouped(tags.rela_size)), Item::gap()]);
    Ok(items)
}

fn kernel_table(timeline: &Timeline, elf: &Elf, relocations: &[Rela]) -> Result<Vec<Item>> {
    let kernels = elf.kernels();
    let is_wanted = |rela: &&Rela| rela.kind() == RelocKind::Word && !kernels.is_empty();
    let words = relocations.iter().filter(is_wanted);
    let by_site: HashMap<_, _> = words.map(|rela| (rela.site, rela.number)).collect();

    let rows = counted(kernels.len() as u64, "row");
    let mut items = vec![Item::heading(format!("kernel_info_table: {rows}"))];
    let table = elf.section(KERNEL_TABLE_SECTION).map(|table| table.address);
    for (row, offset) in kernels.iter().take(MOST_KERNELS).zip((4..).step_by(8)) {
        let head = format!(
            "  {:8}{:28}",
            row.id.to_string(),
            row.id.opcode.name().unwrap_or_default()
        );
        let name = timeline.symbols().link_name(row.function);
        items.push(
            match table.and_then(|table| by_site.get(&(table + offset))) {
                Some(&number) => {
                    Item::new(head, name).choosing(Choice::First(Query::relocation(number)))
                }
                None => Item::new(head, format!("{name}: it has no relocation"))
                    .inked(Ink::Warning)
                    .choosing(first(timeline, "segment window:data")?),
            },
        );
    }
    items.push(Item::gap());
    Ok(items)
}

/// The rows that list libraries, kernels, budgets and calls.
fn inventory(timeline: &Timeline) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for line in q7dbg::describe::inventory(timeline.recipe()) {
        let kernel = line
            .trim_start()
            .strip_prefix("kernel ")
            .and_then(|rest| rest.rsplit(' ').next());
        let wanted = kernel.map_or("request".into(), |address| format!("pc:{address}"));
        items.push(Item::new("  ", &line).choosing(first(timeline, &wanted)?));
    }
    if !items.is_empty() {
        items.insert(0, Item::heading("Libraries, kernels and calls"));
        items.push(Item::gap());
    }
    Ok(items)
}

fn relocation_item(timeline: &Timeline, rela: Rela) -> Item {
    let sentence = Event::Reloc(rela).sentence(timeline.symbols());
    let choice = Choice::First(Query::relocation(rela.number));
    Item::new(format!("  {:#}  ", rela.site), sentence).choosing(choice)
}

pub fn elf_view(timeline: &Timeline) -> Result<List> {
    let firmware = firmware_items(timeline)?;
    let Some(input) = &timeline.recipe().blob else {
        return Ok(List::new(
            timeline.recipe().subject(),
            ListKind::Choices,
            firmware,
        ));
    };
    let unreadable = |cause| eyre!("{} has no tables to show: {cause}.", input.name);
    let elf = Elf::parse(&input.bytes).map_err(unreadable)?;
    let blob = Blob::lenient(&elf);
    let relocations: Vec<Rela> = blob.iter().flat_map(Blob::relocations).collect();

    let mut items = inventory(timeline)?;
    items.extend(program_headers(timeline, &elf, blob.as_ref())?);
    if let Some(blob) = &blob {
        items.extend(dynamic_table(timeline, blob.dynamic)?);
    }
    if timeline.target().runtime.is_none() {
        items.extend(kernel_table(timeline, &elf, &relocations)?);
    }
    for &library in timeline.symbols().libraries() {
        let program = timeline.symbols().program();
        items.extend(file_items(program, &program[library]));
    }
    items.extend(firmware);
    let heading = format!("Relocations: {}", grouped(relocations.len() as u64));
    items.push(Item::heading(heading));

    let count = items.len() + relocations.len();
    let title = timeline.recipe().subject().to_owned();
    let timeline = timeline.clone();
    let item = move |number: usize| match number.checked_sub(items.len()) {
        Some(entry) => relocation_item(&timeline, relocations[entry]),
        None => items[number].clone(),
    };
    Ok(List::lazy(title, ListKind::Choices, count, item))
}
