//! All the cores at a glance.

use super::Pane;
use super::pane::Keypress;
use super::rows::RowCursor;
use crate::tui::action::{Action, Hint};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::address::CoreId;
use q7dbg::model::Activity;
use q7dbg::model::event::{Event, Finding, Phase, Stop, StopReason};
use q7dbg::search::Query;
use q7dbg::session::{Debugger, Motion};
use q7dbg::text::grouped;
use q7dbg::trace::TraceError;
use ratatui::text::Line;

#[derive(Default)]
pub struct CoresPane {
    cursor: RowCursor,
}

impl Pane for CoresPane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let cores = CoreId::first(scene.timeline().target().cores);
        Ok(self
            .cursor
            .selectable(scene, cores.map(|id| line(scene, id)).collect()))
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        self.cursor.move_by(rows);
        Ok(Request::Nothing)
    }

    fn perform(&mut self, input: Keypress, debugger: &Debugger) -> Result<Option<Request>> {
        if !input.is_confirm() {
            return Ok(None);
        }
        let start = Query::parse(
            &format!("start core:{}", self.cursor.row),
            debugger.timeline(),
        )?;
        Ok(Some(Request::Move(Motion::First(start))))
    }

    fn click(&mut self, target: ClickTarget) {
        self.cursor.click(target);
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(&[
            (&[Action::PickCore], "show that core"),
            (&[Action::Up, Action::Down], "select"),
            (&[Action::Confirm], "go to its reset"),
            (&[Action::NextPane], "pane"),
            (&[Action::StepBack, Action::Step], "step"),
        ])
    }

    fn explanation(&self, _: &Debugger) -> Option<List> {
        Some(lists::terms(Vec::new(), &["core"]))
    }
}

fn line(scene: &Scene, id: CoreId) -> Line<'static> {
    let theme = scene.theme;
    let state = &scene.moment.after;
    let core = state.core(id);
    let has_returned = matches!(&*scene.moment.event, Event::Finding(finding) if matches!(&**finding, Finding::SpinWait { returned, .. } if returned.contains(&id)));
    let (ink, activity, pc) = match core.activity {
        _ if has_returned => (Ink::Good, "returned", None),
        Activity::Stopped(stop) if stop.reason == StopReason::Polling => {
            (Ink::Warning, "polling", Some(stop.pc))
        }
        Activity::Stalled if state.host.released => (Ink::Dim, "released", None),
        Activity::Stalled => (Ink::Dim, "stalled", None),
        Activity::Running => (Ink::Value, "running", Some(core.pc)),
        Activity::Asleep(stop) if stop.reason == StopReason::Polling => {
            (Ink::Warning, "polling", Some(stop.pc))
        }
        Activity::Asleep(stop) => (Ink::Dim, "asleep", Some(stop.pc)),
        Activity::Stopped(Stop {
            reason: StopReason::Fault { pc, .. },
            ..
        }) => (Ink::Error, "fault", Some(pc)),
        Activity::Stopped(stop) if stop.reason.follows_its_instruction() => {
            (Ink::Good, stop.reason.into(), Some(stop.pc))
        }
        Activity::Stopped(stop) => (Ink::Warning, stop.reason.into(), Some(stop.pc)),
        Activity::Faulted(fault) => (Ink::Error, "fault", Some(fault.pc)),
    };
    let mark = if id == scene.debugger.core() {
        '▶'
    } else {
        ' '
    };
    let claim = if state.host.boot_state(id) == 1 && state.phase < Phase::Dispatch {
        "claimed"
    } else {
        ""
    };
    let awaited = core.polled.first().and_then(|_| {
        scene
            .timeline()
            .awaited(scene.debugger.cursor() + 1, id)
            .ok()?
            .into_iter()
            .next()
    });
    let joint = match pc {
        None => "",
        Some(_) if scene.width < 64 => ", ",
        Some(_) => ", now at ",
    };
    row![
        theme.value(format!("{mark}{id} ")),
        theme.paint(ink, format!("{activity:10} ")),
        theme.paint(
            Ink::Good,
            format!(
                "{claim:0$}",
                if state.phase < Phase::Dispatch { 8 } else { 0 }
            )
        ),
        theme.dim(format!("{:>7} ran{joint}", grouped(core.instructions))),
        theme.address(pc.map(|pc| scene.symbols().name(pc)).unwrap_or_default()),
        awaited.map_or(String::new(), |first| format!(
            " on {}",
            scene.symbols().name(first.bytes.region.base)
        )),
    ]
}
