//! An entry into the dispatch vector: its cause, the frame, and the handler.

use super::Drawing;
use super::pieces::drawing;
use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::address::Addr;
use q7dbg::isa::dispatch::{FRAME_SIZE, FRAME_WORDS};
use q7dbg::isa::{AddressRegister, Special};
use q7dbg::model::event::{EntryCause, VectorEntry};
use q7dbg::session;

pub fn entry(scene: &Scene, entry: &VectorEntry) -> Drawing {
    let symbols = scene.symbols();
    let core = scene.moment.after.core(entry.core);
    let exccause = core.special(Special::Exccause);
    let fault = core
        .open_fault
        .map(|open| open.fault)
        .filter(|fault| fault.pc == entry.from);
    let explained = fault.map_or(Special::Exccause.decoded(exccause), |fault| {
        fault.cause.explanation(fault.address)
    });
    let (title, cause) = match entry.cause {
        EntryCause::Fault => (
            "Exception".into(),
            scene.fact("cause", format!("{exccause:#05x}"), explained),
        ),
        EntryCause::DoubleFault => (
            "Double exception".into(),
            scene.fact(
                "cause",
                format!("{exccause:#05x}"),
                "a fault inside the vector",
            ),
        ),
        EntryCause::Interrupt(line) => (
            format!("Interrupt {line}"),
            scene.fact(
                "cause",
                format!("line {line}"),
                format!("pending, at priority {}", core.externals.priority(line)),
            ),
        ),
        EntryCause::Overflow | EntryCause::SpillAll => (
            "Window overflow".into(),
            scene.fact("cause", "spill", "the oldest frame must go to the stack"),
        ),
        EntryCause::Underflow => (
            "Window underflow".into(),
            scene.fact("cause", "fill", "the caller's frame must come back"),
        ),
    };
    let mut lines = vec![
        cause,
        scene.fact("from", entry.from, symbols.name(entry.from)),
    ];
    if matches!(entry.cause, EntryCause::Fault | EntryCause::Interrupt(_)) {
        let handler = session::handler_of(scene.timeline(), &scene.moment.event)
            .ok()
            .flatten();
        lines.extend(handler.map(|handler| scene.fact("handler", handler, symbols.name(handler))));
        lines.extend(frame(scene, entry));
    }
    lines.push(scene.fact("vector", entry.to, symbols.name(entry.to)));
    drawing(format!("{title} on core {}", entry.core), [lines])
}

/// What the vector is about to save.
fn frame(scene: &Scene, entry: &VectorEntry) -> Lines {
    let core = scene.moment.after.core(entry.core);
    let start = Addr(core.a(AddressRegister::STACK_POINTER)) - FRAME_SIZE;
    let cell = |(position, &name): (usize, &&str)| {
        let special: Special = if name == "PC" {
            Special::Epc
        } else {
            name.parse().ok()?
        };
        Some([
            scene.theme.dim(format!("  +{:<2} ", 4 * position)),
            scene.theme.address(format!("{name:9}")),
            scene
                .theme
                .paint(Ink::Text, format!("{:08x}", core.special(special))),
        ])
    };
    let mut cells: Vec<_> = FRAME_WORDS.iter().enumerate().filter_map(cell).collect();
    cells.push([
        scene.theme.dim("  +32 "),
        scene.theme.address("a8 to a15"),
        "".into(),
    ]);
    let mut lines = vec![scene.fact("frame", start, "the 96 bytes below a1")];
    lines.extend(
        cells
            .chunks((scene.width / 23).clamp(1, 4))
            .map(|cells| cells.concat().into()),
    );
    lines
}
