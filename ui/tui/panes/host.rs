//! What the host holds: its allocations, the run-stall register and `boot_state`.

use super::Pane;
use super::rows::RowCursor;
use crate::tui::content::{Content, Lines, Scene};
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::address::CoreId;
use q7dbg::model::AllocationState;
use q7dbg::model::event::{Allocation, StageReturn};
use q7dbg::session::Debugger;
use q7dbg::target::Releaser;
use q7dbg::trace::TraceError;
use strum::VariantArray;

#[derive(Default)]
pub struct HostPane {
    cursor: RowCursor,
}

impl Pane for HostPane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        Ok(self.cursor.scrolled(scene, String::new(), lines(scene)))
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        self.cursor.move_by(rows);
        Ok(Request::Nothing)
    }

    fn follow(&mut self, _: &Debugger) {
        self.cursor = RowCursor::default();
    }

    fn explanation(&self, _: &Debugger) -> Option<List> {
        Some(lists::terms(Vec::new(), &["stage", "claim"]))
    }
}

fn lines(scene: &Scene) -> Lines {
    let theme = scene.theme;
    let host = &scene.moment.after.host;
    let target = scene.timeline().target();
    let line = |name: &str, ink: Ink, value: String| {
        row![theme.dim(format!("{name:19}")), theme.paint(ink, value)]
    };
    let allocation = |&allocation: &Allocation| {
        let state = host.allocation(allocation);
        let ink = match state {
            AllocationState::Unallocated => Ink::Dim,
            AllocationState::Allocated => Ink::Good,
            AllocationState::Freed => Ink::Warning,
        };
        line(&allocation.to_string(), ink, state.to_string())
    };
    let (ink, returned) = match host.stage_return {
        None => (Ink::Dim, "not yet"),
        Some(StageReturn::Success) => (Ink::Good, "0, result set"),
        Some(StageReturn::OutOfResources) => (Ink::Error, "4, result unset"),
        Some(StageReturn::FalseSuccess) => (Ink::Error, "0, result unwritten"),
        Some(StageReturn::TooManyLibraries) => (Ink::Error, "1, too many libraries"),
    };
    let boot_states: Vec<_> = CoreId::first(target.cores)
        .map(|core| host.boot_state(core).to_string())
        .collect();
    let release = match target.released_by {
        Releaser::Host => line(
            "run-stall",
            Ink::Value,
            format!("{:#04x}", host.run_stall()),
        ),
        Releaser::Sequencer => line(
            "cores",
            Ink::Value,
            if host.released { "released" } else { "stalled" }.into(),
        ),
    };
    let rest = [
        line("staging returned", ink, returned.into()),
        release,
        line("boot_state", Ink::Value, boot_states.join(" ")),
    ];
    Allocation::VARIANTS
        .iter()
        .map(allocation)
        .chain(rest)
        .collect()
}
