//! A bundle that ran: each slot, with what it read and what came of it.

use super::Drawing;
use super::lanes;
use super::pieces::drawing;
use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::describe;
use q7dbg::isa::flix::Bundle;
use q7dbg::isa::meaning::Action;
use q7dbg::model::event::{Effect, Executed, Step};
use ratatui::text::Line;

pub fn slots(scene: &Scene, step: &Step, bundle: &Bundle) -> Drawing {
    let operations = step.operations();
    let text = |executed: &Executed| {
        executed
            .operation
            .syntax(step.pc, &|target| scene.symbols().name(target))
            .to_string()
    };
    let width = operations
        .iter()
        .map(|executed| text(executed).len())
        .max()
        .unwrap_or(0)
        .min(scene.width / 3);
    let (mut lines, mut further) = (Lines::new(), Lines::new());
    let mut idle = Vec::new();
    let has_lanes = step.effects().any(|effect| is_wide(&effect));
    for (executed, slot) in operations.iter().zip(bundle.slots()) {
        // Lanes need the room, so the empty slots share a line below them.
        if has_lanes && executed.operation.mnemonic == "nop" {
            idle.push(executed.slot.0.to_string());
            continue;
        }
        let ink = if matches!(executed.operation.meaning().action, Action::Nothing) {
            Ink::Dim
        } else {
            Ink::Value
        };
        let mut head = row![
            scene.theme.dim(format!("{} ", executed.slot.0)),
            scene
                .theme
                .paint(ink, format!("{:width$} ", text(executed)))
        ];
        let caveat = describe::caveat(slot, bundle.bits);
        head.extend(caveat.map(|caveat| scene.theme.paint(Ink::Warning, format!("({caveat}) "))));
        let flow = flow(scene, step, executed);
        if head.width() + flow.width() > scene.width {
            lines.push(std::mem::replace(&mut head, row!["    "]));
        }
        head.extend(flow);
        lines.push(head);
        // The first lanes of every slot come before the further lanes of any.
        let mut bands = lanes::bands(scene, step, &executed.operation.meaning()).into_iter();
        lines.extend(bands.next().unwrap_or_default());
        if bands.len() > 0 {
            further.push(row![scene.theme.dim(format!(
                "{} {}, further lanes",
                executed.slot.0,
                text(executed)
            ))]);
            further.extend(bands.flatten());
        }
    }
    if !idle.is_empty() {
        lines.push(row![scene.theme.dim(format!("{} nop", idle.join(", ")))]);
    }
    lines.extend(step.looped.then(|| {
        row![
            scene
                .theme
                .dim(format!("The hardware loop goes back to {}.", step.next))
        ]
    }));
    let format = bundle
        .format()
        .map(|format| format.to_string())
        .unwrap_or_default();
    drawing(
        format!("Bundle {format} at {}", scene.symbols().name(step.pc)),
        [
            lines,
            scene.remark("All slots read, and then all write."),
            further,
        ],
    )
}

fn is_wide(effect: &Effect) -> bool {
    matches!(effect, Effect::SetWide { .. } | Effect::StoreWide { .. })
}

/// Draws what an operation read and wrote, as in `a3 0x80000 → a2 = 0x5`.
fn flow(scene: &Scene, step: &Step, executed: &Executed) -> Line<'static> {
    let theme = scene.theme;
    let before = scene.moment.before.core(step.core);
    let meaning = executed.operation.meaning();
    let mut line = Line::default();
    for register in meaning.registers_read() {
        line.extend([
            theme.address(format!(" {register}")),
            format!("={:#x}", before.a(register)).into(),
        ]);
    }
    // The lanes of a wide value are drawn below.

    let (_, effects): (Vec<Effect>, Vec<_>) =
        executed.effects.iter().partition(|effect| is_wide(effect));
    let outcomes = describe::outcomes(step, &effects, scene.symbols());
    let mut results = Vec::from_iter(outcomes.iter().map(ToString::to_string));
    for &effect in &executed.effects {
        match effect {
            Effect::Load { address, .. } => line.push_span(format!(" [{address}]")),
            Effect::Read { address, width, .. } if !matches!(meaning.action, Action::Gather(_)) => {
                line.push_span(format!(" [{address}:{width}]"))
            }
            Effect::StoreWide { address, width, .. } => {
                results.insert(0, format!("[{address}:{width}]"))
            }
            _ => {}
        }
    }
    match meaning.action {
        Action::Branch(_) | Action::CountDown => results.push(
            if step.next == step.end() || step.looped {
                "not taken"
            } else {
                "taken"
            }
            .into(),
        ),
        Action::MoveIf(_) if results.is_empty() => results.push("no move".into()),
        _ => {}
    }
    if !results.is_empty() {
        line.extend([
            theme.dim(" → "),
            theme.paint(Ink::Changed, results.join(", ")),
        ]);
    }
    line
}
