//! What opens before there is a run: the menu, and the picker of a host library's blobs.

use super::{Choice, Item, Launch, List, Subject};
use crate::subject;
use crate::tui::theme::Ink;
use crate::tui::tour;
use color_eyre::eyre::Result;
use q7dbg::elf::host_library::Embedded;
use q7dbg::elf::{Blob, Elf};
use q7dbg::run::Input;
use q7dbg::samples;
use q7dbg::text::counted;

pub fn menu() -> List {
    let welcome = "A time-travel debugger for the microcode loader and the boot of the AWS \
                   Neuron GPSIMD core. New here? Start with the first walkthrough.";
    let mut items = vec![
        Item::new("", welcome).inked(Ink::Dim),
        Item::gap(),
        Item::heading("Walkthroughs"),
    ];
    let item = |name: &str, text: &str, launch| {
        Item::new(format!(" {name:18}"), text).choosing(Choice::Launch(launch))
    };
    items.extend(
        tour::catalogue()
            .into_iter()
            .flatten()
            .map(|entry| item(entry.name, &entry.title, Launch::Walkthrough(entry.name))),
    );
    items.extend([Item::gap(), Item::heading("Samples")]);
    items.extend(
        samples::all().map(|sample| item(sample.name, sample.summary(), Launch::Sample(sample))),
    );
    List::new("q7dbg", Subject::Choices, items)
}

/// For a NEFF that has nothing to run.
pub fn neff_description(file: &subject::NeffFile) -> List {
    let mut items = vec![Item::heading(file.headline()), Item::gap()];
    items.extend(file.description().iter().map(|line| {
        let text = line.trim_start();
        Item::new(&line[..line.len() - text.len()], text)
    }));
    List::new(&file.name, Subject::Reading, items)
}

pub fn blob_picker(library: &Input) -> Result<List> {
    let blobs = subject::embedded(library)?;
    let item = |(number, blob): (usize, &Embedded)| {
        let mut facts = vec![counted(blob.bytes.len() as u64, "byte")];
        if let Ok(elf) = Elf::parse(blob.bytes) {
            facts.extend(
                Blob::lenient(&elf)
                    .map(|blob| counted(blob.relocations().len() as u64, "relocation")),
            );
            facts.push(counted(elf.kernels().len() as u64, "kernel"));
        }
        facts.extend(
            blobs[..number]
                .iter()
                .position(|earlier| earlier.bytes == blob.bytes)
                .map(|first| format!("same as blob {first}")),
        );
        Item::new(
            format!(" {number:3}  at {:<#9x} ", blob.offset),
            facts.join(", "),
        )
        .choosing(Choice::Launch(Launch::Blob(number)))
    };
    let title = format!(
        "{} holds {}",
        library.name,
        counted(blobs.len() as u64, "blob")
    );
    Ok(List::new(
        title,
        Subject::Choices,
        blobs.iter().enumerate().map(item).collect(),
    ))
}
