//! A session, and all that the screen shows of it.

use super::action::Action;
use super::content::PaneId;
use super::jobs::Jobs;
use super::layout::{Arrangement, Layout};
use super::lists::List;
use super::notice::Notice;
use super::panes::Panes;
use super::player::Player;
use super::prompt::{History, Prompt, PromptKind};
use super::timeline_bar::TimelineBar;
use super::tour::Tour;
use color_eyre::eyre::{Result, eyre};
use q7dbg::analysis::Chain;
use q7dbg::model::{EventIndex, Place};
use q7dbg::run::Remedy;
use q7dbg::search::Query;
use q7dbg::session::{Debugger, Session};
use q7dbg::text;
use q7dbg::trace::Ending;

/// What `n` looks for.
pub enum Sought {
    Events(Query),
    Bytes(Vec<u8>),
}

/// What the user asked before, and can have again.
#[derive(Default)]
pub struct Recall {
    pub search: Option<Sought>,
    /// The last answer to "why", with its title.
    pub why: Option<(String, Chain)>,
    pub typed: History,
    pub action: Option<Action>,
    /// Whether the last key was answered with the warning that quitting loses bookmarks.
    pub is_warned: bool,
}

pub struct State {
    pub session: Session,
    pub panes: Panes,
    pub arrangement: Arrangement,
    pub bar: TimelineBar,
    pub list: Option<List>,
    pub prompt: Option<Prompt>,
    pub notice: Option<Notice>,
    pub recall: Recall,
    pub player: Player,
    pub jobs: Jobs,
    pub tour: Option<Tour>,
    /// Copied text that has not yet been sent to the terminal's clipboard.
    pub clipboard: Option<String>,
    pub has_quit: bool,
}

impl From<Session> for State {
    fn from(mut session: Session) -> Self {
        let remark = session.remark.take().map(Notice::plain);
        let debugger = &session.branch().debugger;
        let events = text::counted(debugger.timeline().count(), "event");
        let notice = match debugger.timeline().ending() {
            Ending::Truncated => Some(Notice::warning(format!(
                "This trace is truncated; it opens up to its last whole chunk, {events}."
            ))),
            Ending::Interrupted if remark.is_none() => Some(Notice::warning(format!(
                "This recording was interrupted after {events}."
            ))),
            _ => remark,
        };
        Self {
            panes: Panes::new(debugger),
            session,
            arrangement: Arrangement::default(),
            bar: TimelineBar::default(),
            list: None,
            prompt: None,
            notice,
            recall: Recall::default(),
            player: Player::default(),
            jobs: Jobs::default(),
            tour: None,
            clipboard: None,
            has_quit: false,
        }
    }
}

impl State {
    pub fn debugger(&self) -> &Debugger {
        &self.session.branch().debugger
    }

    pub fn debugger_mut(&mut self) -> &mut Debugger {
        &mut self.session.branch_mut().debugger
    }

    /// The walkthrough, unless the learner has left it to explore.
    pub fn touring(&self) -> Option<&Tour> {
        self.tour.as_ref().filter(|tour| !tour.is_paused)
    }

    pub fn layout(&self) -> Layout<'_> {
        let step = self.touring().and_then(Tour::step);
        Layout {
            debugger: self.debugger(),
            arrangement: &self.arrangement,
            tour_panes: step
                .map(|step| &step.panes[..])
                .filter(|panes| !panes.is_empty()),
        }
    }

    pub fn focused(&self) -> PaneId {
        self.layout().focused()
    }

    /// The remedy to offer here. There is none in a walkthrough, which stays on its own runs.
    pub fn remedy(&self) -> Option<Remedy> {
        self.debugger().remedy().filter(|_| self.tour.is_none())
    }

    /// Names what quitting would lose, as in "your bookmarks".
    pub fn unsaved_work(&self) -> Option<String> {
        let left = self.tour.iter().flat_map(Tour::unsaved_runs).next();
        let in_tour = left.map(|(_, left)| format!("bookmarks at step {}", left.step + 1));
        self.session.unsaved_work().or(in_tour)
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice::plain(text));
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice::warning(text));
    }

    pub fn ask(&mut self, kind: PromptKind, suggestion: &str) {
        self.prompt = Some(Prompt::new(kind, suggestion));
    }

    /// Changes the debugger, and lets the panes follow it.
    pub fn moving<T>(&mut self, change: impl FnOnce(&mut Debugger) -> T) -> T {
        let debugger = &mut self.session.branch_mut().debugger;
        let result = change(debugger);
        self.panes.follow(debugger);
        result
    }

    pub fn jump(&mut self, index: EventIndex) {
        self.moving(|debugger| debugger.jump(index));
    }

    /// Forgets what was found on the last branch, and says `report` about the new one.
    pub fn show_branch(&mut self, report: String) {
        (self.jobs, self.bar, self.recall.why) = Default::default();
        if let Some(Sought::Events(wanted)) = &self.recall.search {
            let again = Query::parse(&wanted.to_string(), self.debugger().timeline());
            self.recall.search = again.ok().map(Sought::Events);
        }
        self.panes.hex.pin = None;
        self.moving(|_| {});
        self.say(report);
    }

    /// What the focused pane has selected, or else what the event is about.
    pub fn selected(&self) -> Result<Place> {
        let (pane, debugger) = (self.panes.get(self.focused()), self.debugger());
        if let Some(expression) = pane.expression(debugger) {
            let context = debugger.source_context()?;
            return Ok(context.place(&context.value_of(&expression)?)?);
        }
        let of_event = || debugger.moment().ok()?.place(debugger.timeline());
        let advice = "Focus the bytes or the registers, and select one.";
        let place = pane.selection(debugger).or_else(of_event);
        place.ok_or_else(|| eyre!("This event writes nothing. {advice}"))
    }

    /// Puts a place under the cursor of the pane that shows it.
    pub fn select(&mut self, place: Place) {
        let debugger = &mut self.session.branch_mut().debugger;
        match place {
            Place::Bytes(span) => {
                self.panes.hex.show(span, debugger.core());
                self.arrangement.focus = PaneId::Hex;
            }
            Place::Register(core, register) => {
                debugger.pick_core(debugger.picked_core().and(Some(core)));
                if let Ok(moment) = debugger.moment() {
                    self.panes
                        .registers
                        .select(register, moment.after.core(core));
                }
            }
        }
    }

    /// Makes the panes show one core. Picking it again lets them follow each event's core.
    pub fn pick_core(&mut self, number: usize) -> Result<()> {
        let core = Some(self.debugger().core_numbered(number)?);
        let core = core.filter(|_| self.debugger().picked_core() != core);
        self.moving(|debugger| debugger.pick_core(core));
        self.say(
            core.map_or("The panes follow each event's core again.".into(), |core| {
                format!("The panes show core {core}.")
            }),
        );
        Ok(())
    }
}
