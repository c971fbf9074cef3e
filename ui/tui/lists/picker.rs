//! What opens for a host library: its blobs and its firmware by chip, and a blob's kernels.

use super::{Choice, Item, Launch, List, ListKind};
use crate::tui::theme::Ink;
use q7dbg::host_library::HostedFirmware;
use q7dbg::session::HostFile;
use q7dbg::target::Chip;
use q7dbg::text::counted;
use strum::VariantArray;

fn blob_item(file: &HostFile, number: usize) -> Item {
    let blob = &file.library.blobs[number];
    let name = blob
        .name
        .clone()
        .unwrap_or(format!("unnamed, at {:#x}", blob.range.start));
    let copy = file
        .original_of(number)
        .map(|first| format!(", same as blob {first}"));
    let kernels = Vec::from_iter(blob.kernels.iter().map(|id| id.label())).join(", ");
    let text = format!(
        "{name}, {}{}\n{}",
        counted(blob.range.len() as u64, "byte"),
        copy.unwrap_or_default(),
        if kernels.is_empty() {
            "no kernel in its table".into()
        } else {
            format!("kernels: {kernels}")
        }
    );
    Item::new(format!(" {:10}", format!("blob {number}")), text)
        .choosing(Choice::Launch(Launch::Blob(number)))
}

fn firmware_item((number, firmware): (usize, &HostedFirmware)) -> Item {
    let name = firmware.name.as_deref().unwrap_or_default();
    match firmware.boots_on() {
        Ok(_) => Item::new(" firmware  ", name).choosing(Choice::Launch(Launch::Firmware(number))),
        Err(cause) => {
            Item::new(" firmware  ", format!("{name} cannot boot: {cause}")).inked(Ink::Dim)
        }
    }
}

fn items_of(file: &HostFile, chip: Option<Chip>) -> Vec<Item> {
    let library = &file.library;
    let mut blobs: Vec<_> = (0..library.blobs.len())
        .filter(|&number| library.blobs[number].chip == chip)
        .collect();
    // File order is no guide: the runtime's own library holds its bytes backwards.
    blobs.sort_by_key(|&number| {
        library.blobs[number]
            .name
            .as_ref()
            .filter(|_| chip.is_some())
    });
    let firmware = library
        .firmware
        .iter()
        .enumerate()
        .filter(|(_, firmware)| firmware.chip == chip);
    let (others, own): (Vec<_>, Vec<_>) =
        firmware.partition(|(_, firmware)| firmware.is_sequencers() || firmware.name.is_none());
    let mut items: Vec<_> = blobs
        .into_iter()
        .map(|number| blob_item(file, number))
        .collect();
    items.extend(own.into_iter().map(firmware_item));
    if !others.is_empty() {
        let what = if chip.is_some() {
            "for the sequencers"
        } else {
            "with no name"
        };
        let text = format!(
            "{} {what}, which q7dbg blobs lists",
            counted(others.len() as u64, "image")
        );
        items.push(Item::new(" firmware  ", text).inked(Ink::Dim));
    }
    items
}

pub fn host_picker(file: &HostFile) -> List {
    let welcome =
        "Open a blob to watch it load and run its first kernel, or firmware to watch it boot.";
    let mut items = vec![Item::new("", welcome).inked(Ink::Dim)];
    for chip in Chip::VARIANTS.iter().copied().map(Some).chain([None]) {
        let own = items_of(file, chip);
        if !own.is_empty() {
            items.extend([
                Item::gap(),
                Item::heading(chip.map_or("Chip not named".into(), |chip| chip.to_string())),
            ]);
            items.extend(own);
        }
    }
    // The notes come first, since the end of a list shows only beside a row that can be picked.
    let gaps = file
        .library
        .gaps
        .iter()
        .take(3)
        .map(|gap| Item::new("Note: ", gap).inked(Ink::Warning));
    items.splice(1..1, gaps);
    List::new(
        format!("{} holds {}", file.input.name, file.holdings()),
        ListKind::Choices,
        items,
    )
}

pub fn kernel_picker(file: &HostFile, number: usize) -> List {
    let note = "The run opens where the kernel returns. AWS's own kernels get their operands by means that are not published, so expect those to stop early.";
    let mut items = vec![Item::new("", note).inked(Ink::Dim), Item::gap()];
    items.extend(file.library.blobs[number].kernels.iter().map(|&id| {
        Item::new(
            format!(" {:9}", id.to_string()),
            id.opcode.name().unwrap_or("no name"),
        )
        .choosing(Choice::Launch(Launch::Kernel(number, id)))
    }));
    List::new(
        format!("The kernels of {}", file.blob(number).name),
        ListKind::Choices,
        items,
    )
}
