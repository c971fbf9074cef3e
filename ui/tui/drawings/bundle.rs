//! A bundle that ran: each slot, with what it read and what came of it.

use super::Drawing;
use super::pieces::drawing;
use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::describe;
use q7dbg::isa::Grade;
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
    let mut lines = Lines::new();
    for (executed, slot) in operations.iter().zip(bundle.slots()) {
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
        head.extend(
            slot.has_grade(Grade::Assumed)
                .then(|| scene.theme.paint(Ink::Warning, "(assumed) ")),
        );
        let flow = flow(scene, step, executed);
        if head.width() + flow.width() > scene.width {
            lines.push(std::mem::replace(&mut head, row!["    "]));
        }
        head.extend(flow);
        lines.push(head);
        lines.extend(lanes(scene, step, executed));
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
        [lines, scene.remark("All slots read, and then all write.")],
    )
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
    let outcomes = describe::outcomes(step, &executed.effects, scene.symbols());
    let mut results = Vec::from_iter(outcomes.iter().map(ToString::to_string));
    for &effect in &executed.effects {
        if let Effect::Load { address, .. } = effect {
            line.push_span(format!(" [{address}]"));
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

/// Draws in full each vector register that the operation writes.
fn lanes(scene: &Scene, step: &Step, executed: &Executed) -> Lines {
    let Some(register) = executed.effects.iter().find_map(|effect| match *effect {
        Effect::SetWide { register, .. } => Some(register),
        _ => None,
    }) else {
        return Vec::new();
    };
    let across = if scene.width >= 78 { 8 } else { 4 };
    let line = |(first, words): (usize, &[u32])| {
        row![
            scene
                .theme
                .address(format!("{:>6}", format!("{register}.{first}"))),
            scene.theme.paint(
                Ink::Changed,
                String::from_iter(words.iter().map(|word| format!(" {word:08x}")))
            )
        ]
    };
    (0..)
        .step_by(across)
        .zip(
            scene
                .moment
                .after
                .core(step.core)
                .words(register)
                .chunks(across),
        )
        .map(line)
        .collect()
}
