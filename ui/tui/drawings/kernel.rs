//! A kernel's call, its inputs, its copies, and its cores when it hangs.

use super::Drawing;
use super::pieces::drawing;
use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::address::CoreId;
use q7dbg::describe;
use q7dbg::isa::idma::End;
use q7dbg::model::event::{DmaCopy, InputWrite, KernelCall, Waiter};
use q7dbg::text::counted;

pub fn call(scene: &Scene, call: &KernelCall) -> Drawing {
    let cores = describe::cores(&Vec::from_iter(CoreId::first(call.cores)));
    let facts = vec![
        scene.fact("function", call.address, &call.name),
        scene.fact("a2", format!("{:#x}", call.argument), ""),
        scene.fact("on", cores, ""),
    ];
    let order = match scene.timeline().target().cycles {
        Some(_) => "The core with the lowest clock runs next",
        None => "The cores take turns of 1,000 instructions",
    };
    let remark = format!("{order}, and the call ends when all have returned (assumed).");
    drawing(
        format!("The host calls {}", call.name),
        [facts, scene.remark(&remark)],
    )
}

pub fn input(scene: &Scene, input: &InputWrite) -> Drawing {
    let file = scene
        .timeline()
        .recipe()
        .options
        .loads
        .get(input.file as usize)
        .map_or("", |load| &load.input.name);
    let size = input.bytes.len() as u32;
    let name = scene
        .symbols()
        .known_name(input.to.address)
        .unwrap_or_default();
    drawing(
        "The host writes an input",
        [vec![
            scene.fact("from", file, format!("offset {:#x}", input.offset)),
            scene.fact("to", input.to.span(size), name),
            scene.fact("size", counted(size, "byte"), ""),
        ]],
    )
}

pub fn copy(scene: &Scene, copy: &DmaCopy) -> Drawing {
    let theme = scene.theme;
    let descriptor = &copy.descriptor;
    let end = |name: &str, End { start, pitch }: End| {
        let pitch = if descriptor.rows > 1 {
            format!("pitch {pitch:#x}  ")
        } else {
            String::new()
        };
        scene.fact(
            name,
            start,
            pitch + &scene.symbols().known_name(start).unwrap_or_default(),
        )
    };
    let facts = vec![
        scene.fact(
            "control",
            format!("{:#x}", descriptor.control),
            format!(
                "{} of {}",
                counted(descriptor.rows, "row"),
                counted(descriptor.row_size, "byte")
            ),
        ),
        end("source", descriptor.source),
        end("destination", descriptor.destination),
    ];
    let row = |number: u32| {
        let [from, to] =
            [descriptor.source, descriptor.destination].map(|end| descriptor.row(end, number).base);
        row![
            theme.dim(format!("row {number:<8} ")),
            theme.address(format!("{from:#}")),
            theme.paint(Ink::Code, " ▒▒▒▒"),
            " → ",
            theme.paint(Ink::Data, "▒▒▒▒ "),
            theme.address(format!("{to:#}"))
        ]
    };
    let rows: Lines = match descriptor.rows {
        count @ ..=4 => (0..count).map(row).collect(),
        count => vec![row(0), row(1), row![theme.dim("…")], row(count - 1)],
    };
    drawing(
        format!(
            "iDMA of core {} runs the descriptor at {}",
            copy.core,
            scene.symbols().name(descriptor.at)
        ),
        [facts, rows],
    )
}

/// Draws what every core is doing in a hang. Cores that wait in the same way share a line.
pub fn hang(scene: &Scene, waiters: &[Waiter], returned: &[CoreId]) -> Lines {
    let symbols = scene.symbols();
    let groups = scene
        .timeline()
        .wait_groups(scene.moment.event.index, waiters, returned);
    let waits = groups.iter().flat_map(|group| {
        let writer = group
            .writer
            .map_or("no core has written it".into(), |site| {
                format!("core {} wrote it at {}", site.core, symbols.locate(site.pc))
            });
        let bytes = group.awaited.map(|(span, value)| {
            format!(
                " on {}, which holds {value:#x}; {writer}",
                symbols.describe(span.region.base)
            )
        });
        let text = format!(
            "{}: waiting at {}{}",
            describe::cores(&group.cores),
            symbols.name(group.pc),
            bytes.unwrap_or_default()
        );
        scene.prose(Ink::Error, &text)
    });
    waits
        .chain(
            scene
                .prose(
                    Ink::Value,
                    &format!("{}: returned", describe::cores(returned)),
                )
                .into_iter()
                .take(if returned.is_empty() { 0 } else { usize::MAX }),
        )
        .collect()
}
