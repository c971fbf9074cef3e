//! The blob as a file: segments, dynamic table, kernel table and relocations. Each row jumps to its event.

use super::{Choice, Item, List, Subject};
use crate::tui::theme::Ink;
use color_eyre::eyre::{Result, eyre};
use q7dbg::address::Addr;
use q7dbg::elf::{Blob, Elf, HeaderRole, Rela, RelocKind};
use q7dbg::query::Query;
use q7dbg::text::grouped;
use q7dbg::timeline::Timeline;
use q7dbg::timeline::event::{Event, KernelId};
use std::collections::HashMap;

pub fn elf_view(timeline: &Timeline) -> Result<List> {
    let (recipe, symbols) = (&timeline.manifest().recipe, &timeline.manifest().symbols);
    let input = recipe.blob.as_ref().ok_or_else(|| eyre!("This run has firmware alone, and no blob to show."))?;
    let elf = Elf::parse(&input.bytes).map_err(|cause| eyre!("{} has no tables to show: {cause}.", input.name))?;
    let blob = Blob::lenient(&elf);
    let first = |query: &str| Query::parse(query, timeline).map(Choice::First);

    let mut items = vec![Item::heading(format!("Program headers; the entry point is {}", elf.entry))];
    for (number, header) in elf.segments.iter().enumerate() {
        let role =
            blob.iter().flat_map(|blob| blob.split.roles()).find(|(_, known)| known == header).map(|(role, _)| role);
        let choice = match role {
            Some(role @ (HeaderRole::Code | HeaderRole::Data)) => first(&format!("segment window:{role} or status"))?,
            Some(_) => first("descriptor or status")?,
            None => first("validate or status")?,
        };
        let (kind, rights, role) =
            (header.kind_name(), header.rights(), role.map(|role| role.to_string()).unwrap_or_default());
        let text = format!(
            "{kind:10} {rights}  {:#}  file {:<#7x} memory {:<#7x} {role}",
            header.physical_address, header.file_size, header.memory_size
        );
        items.push(
            Item::new(format!("{number:5}  "), text)
                .inked(if role.is_empty() { Ink::Dim } else { Ink::Text })
                .choosing(choice),
        );
    }

    let relocations: Vec<Rela> = blob.iter().flat_map(Blob::relocations).collect();
    if let Some(tags) = blob.map(|blob| blob.dynamic) {
        items.extend([Item::gap(), Item::heading("Dynamic table: the tags that the loader reads")]);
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
            Some((tag, format!("{:#}  {}", address?, symbols.linked.name(Addr(address?.0)).unwrap_or_default())))
        });
        for (tag, value) in present.chain([("DT_RELASZ", grouped(tags.rela_size))]) {
            items.push(Item::new(format!("  {tag:12}"), value).choosing(first("descriptor or status")?));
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
        Item::heading(format!("kernel_info_table: {}", q7dbg::text::counted(kernels.len() as u64, "row"))),
    ]);
    for row in kernels.iter().take(0x1_0000) {
        let item = Item::new(
            format!("  {:12}", KernelId { opcode: row.opcode, spec: row.spec }.to_string()),
            symbols.link_name(row.function),
        );
        items.push(match words.get(&(row.address + 4)) {
            Some(&number) => item.choosing(Choice::First(Query::relocation(number))),
            None => Item { text: format!("{}: it has no relocation", item.text), ..item }
                .inked(Ink::Warning)
                .choosing(first("segment window:data")?),
        });
    }

    items.extend([Item::gap(), Item::heading(format!("Relocations: {}", grouped(relocations.len() as u64)))]);
    let (timeline, count) = (timeline.clone(), items.len() + relocations.len());
    Ok(List::lazy(&input.name, Subject::Choices, count, move |number| {
        let Some(&rela) = number.checked_sub(items.len()).and_then(|number| relocations.get(number)) else {
            return items[number].clone();
        };
        let item = Item::new(format!("  {:#}  ", rela.site), Event::Reloc(rela).sentence(&timeline.manifest().symbols));
        item.choosing(Choice::First(Query::relocation(rela.number)))
    }))
}
