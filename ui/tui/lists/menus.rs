//! What opens before there is a run: the menu, and the description of a NEFF that has no kernel.

use super::{Choice, Item, Launch, List, Subject};
use crate::subject;
use crate::tui::theme::Ink;
use crate::tui::tour;
use q7dbg::samples;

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
