//! A core's call stack, innermost first.

use super::{Content, Scene};
use crate::tui::theme::Ink;

pub fn content(scene: &Scene) -> Content {
    let (theme, symbols, core) = (scene.theme, scene.symbols(), scene.core());
    let calls: Vec<_> = core.calls().collect();
    let mut content = scene.selectable(calls.iter().enumerate().map(|(number, call)| {
        let from = format!("  from {}, event {}", symbols.name(call.from), call.event);
        row![theme.dim(format!("{number:2} ")), theme.value(symbols.name(call.to)), theme.dim(from)]
    }));
    match (calls.is_empty(), core.has_forgotten_calls()) {
        (_, true) => content.lines.extend(scene.prose(Ink::Dim, "More calls lie further out.")),
        (true, false) => content.lines.extend(scene.prose(Ink::Dim, "No call is under way.")),
        (false, false) => {}
    }
    let note = if core.spilled_callers > 0 { format!("{} spilled", core.spilled_callers) } else { content.note };
    Content { title: format!("core {}", scene.session.core()), note, ..content }
}
