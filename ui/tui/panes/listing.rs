//! The code around the current instruction or relocation.

use super::Pane;
use super::pane::Keypress;
use crate::tui::action::{Action, Hint};
use crate::tui::code::{CodeCursor, CodeReply, LineMarks, Look};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::request::Request;
use color_eyre::eyre::{Result, bail};
use q7dbg::query::Direction;
use q7dbg::search::Query;
use q7dbg::session::LiveCode;
use q7dbg::session::{Debugger, Motion};
use q7dbg::trace::TraceError;

const HINTS: &[Hint] = &[
    (&[Action::Confirm], "follow"),
    (&[Action::JumpBack], "back"),
    (&[Action::Symbols], "symbols"),
    (&[Action::Callers], "callers"),
    (&[Action::References], "uses"),
    (&[Action::Explain], "explain"),
    (&[Action::NextExecution], "run to"),
    (&[Action::Maximise], "zoom"),
    (&[Action::StepBack, Action::Step], "step"),
    (&[Action::NextPane], "pane"),
];

#[derive(Default)]
pub struct Listing {
    pub cursor: CodeCursor,
}

impl Listing {
    fn ask(&self, action: Action, debugger: &Debugger) -> Result<Option<Request>> {
        let answer = self.cursor.ask(&LiveCode::of(debugger)?, action)?;
        Ok(answer.map(|answer| match answer {
            CodeReply::Show(list) => Request::Show(list),
            CodeReply::Search(search) => Request::work("Reading the code", move |timeline| {
                Ok(Request::Show(search(timeline.symbols().program())))
            }),
        }))
    }

    fn go_to_execution(&self, debugger: &Debugger) -> Result<Request> {
        let spot = self.cursor.item(&LiveCode::of(debugger)?)?.spot;
        let program = debugger.timeline().symbols().program();
        if spot.section.is_some_and(|id| !program[id].is_on_device) {
            bail!("This code is never loaded, so it does not run.");
        }
        let motion = Motion::Find(Query::execution_of(spot), Direction::Forward);
        Ok(Request::MoveOr(motion, "This line never runs."))
    }

    /// Retraces a jump in the listing. If none is left, the key goes on to the jumps through time.
    fn retrace(&mut self, direction: Direction) -> Option<Request> {
        self.cursor.retrace(direction).then_some(Request::Nothing)
    }
}

impl Pane for Listing {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let core = scene.debugger.core();
        let code = LiveCode {
            timeline: scene.timeline(),
            moment: scene.moment,
            core,
        };
        let marks = match code.is_loading() {
            true => LineMarks {
                current: code.relocation_site(),
                next: None,
            },
            false => LineMarks {
                current: code.home(),
                next: Some(scene.symbols().spot(scene.core().pc)),
            },
        };
        let Scene {
            theme,
            width,
            height,
            is_focused,
            ..
        } = *scene;
        let look = Look {
            theme,
            width,
            height,
            is_focused,
            shows_relocations: code.is_loading(),
            marks,
            source: &|line| scene.debugger.source_of(line),
        };
        let title = match self.cursor.spot(&code).and_then(|spot| spot.section) {
            Some(section) if !scene.symbols().program()[section].is_on_device => {
                "link addresses".into()
            }
            _ if code.is_loading() => "device addresses".into(),
            _ if scene.debugger.picked_core().is_some() => format!("core {core} (picked)"),
            _ => format!("core {core}"),
        };
        Ok(Content {
            title,
            ..self.cursor.content(&code, &look)?
        })
    }

    fn scroll(&mut self, rows: i32, debugger: &Debugger) -> Result<Request> {
        self.cursor.move_by(&LiveCode::of(debugger)?, rows)?;
        Ok(Request::Nothing)
    }

    fn follow(&mut self, _: &Debugger) {
        self.cursor = CodeCursor::default();
    }

    fn perform(
        &mut self,
        Keypress { action, is_focused }: Keypress,
        debugger: &Debugger,
    ) -> Result<Option<Request>> {
        Ok(match action {
            Action::NextExecution => Some(self.go_to_execution(debugger)?),
            Action::Symbols | Action::Callers | Action::References => self.ask(action, debugger)?,
            _ if !is_focused => None,
            Action::GoTo | Action::Explain => self.ask(action, debugger)?,
            Action::Confirm if self.cursor.follow(&LiveCode::of(debugger)?)? => {
                Some(Request::Nothing)
            }
            Action::Confirm => Some(self.go_to_execution(debugger)?),
            Action::JumpBack | Action::TourBack => self.retrace(Direction::Backward),
            Action::JumpForward => self.retrace(Direction::Forward),
            _ => None,
        })
    }

    fn click(&mut self, target: ClickTarget) {
        if let ClickTarget::Code(spot) = target {
            self.cursor.select(spot);
        }
    }

    fn breakpoint(&self, debugger: &Debugger) -> Option<String> {
        let item = self.cursor.item(&LiveCode::of(debugger).ok()?).ok()?;
        Some(format!("pc:{}", item.spot.address))
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(HINTS)
    }
}
