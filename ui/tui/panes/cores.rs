//! All the cores at a glance.

use super::{Content, Scene};
use crate::tui::theme::Ink;
use q7dbg::address::CoreId;
use q7dbg::model::Activity;
use q7dbg::text::grouped;

pub fn content(scene: &Scene) -> Content {
    let (theme, state) = (scene.theme, &scene.moment.after);
    let line = |id: CoreId| {
        let core = state.core(id);
        let (ink, activity, pc) = match core.activity {
            Activity::Stalled => (Ink::Dim, if state.host.released { "released" } else { "stalled" }, None),
            Activity::Running => (Ink::Value, "running", Some(core.pc)),
            Activity::Stopped(stop) => (
                if stop.reason.follows_its_instruction() { Ink::Good } else { Ink::Warning },
                stop.reason.into(),
                Some(stop.pc),
            ),
            Activity::Faulted(fault) => (Ink::Error, "fault", Some(fault.pc)),
        };
        let claim =
            if state.host.boot_state(id) == 1 { theme.paint(Ink::Good, "claimed ") } else { theme.dim("        ") };
        row![
            theme.value(format!("{}{id} ", if id == scene.session.core() { '▶' } else { ' ' })),
            theme.paint(ink, format!("{activity:10} ")),
            claim,
            theme.dim(format!("{:>7} ran ", grouped(core.instructions))),
            theme.address(pc.map_or(String::new(), |pc| scene.symbols().name(pc))),
        ]
    };
    scene.selectable(CoreId::first(scene.timeline().target().cores).map(line).collect::<Vec<_>>().into_iter())
}
