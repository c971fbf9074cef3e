//! The map of what the MPU allows.

use super::Scene;
use crate::tui::theme::Ink;
use q7dbg::address::Addr;
use q7dbg::isa::mpu::Match;
use q7dbg::model::event::Effect;
use ratatui::text::Line;

/// Draws all 4 GiB in one line. Each column shows the entry at its first address, as a hex digit.
pub fn map(scene: &Scene) -> Line<'static> {
    let mpu = scene.core().mpu();
    let columns = (scene.width as u64).saturating_sub(8).clamp(16, 64) / 16 * 16;
    let column = |column: u64| match mpu.lookup(
        Addr(((column << 32) / columns) as u32),
        scene.timeline().target().mpu_overlap,
    ) {
        Match::Background => scene.theme.paint(Ink::Border, '·'),
        Match::Double(..) => scene.theme.paint(Ink::Error, '!'),
        Match::Entry(entry) => {
            let entry = entry.index();
            let ink = [Ink::Code, Ink::Data][entry % 2];
            scene.theme.paint(
                if written_entry(scene) == Some(entry) {
                    Ink::Changed
                } else {
                    ink
                },
                format!("{entry:x}"),
            )
        }
    };
    [scene.theme.dim("0 ")]
        .into_iter()
        .chain((0..columns).map(column))
        .chain([scene.theme.dim(" 4 GiB")])
        .collect()
}

pub fn written_entry(scene: &Scene) -> Option<usize> {
    let step = scene
        .moment
        .event
        .step()
        .filter(|step| step.core == scene.debugger.core())?;
    step.effects().find_map(|effect| {
        if let Effect::Mpu { attributes, .. } = effect {
            Some(attributes.entry())
        } else {
            None
        }
    })
}
