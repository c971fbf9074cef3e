//! Plays a walkthrough in a session. Every other key goes on working, but for letters and digits
//! while a question waits for a typed answer.

use super::{Goal, LeftRun, Stage, Step, Tour};
use crate::tui::action::Action;
use crate::tui::branches::BranchId;
use crate::tui::keymap::Key;
use crate::tui::layout::PaneId;
use crate::tui::panes::{Lines, prose};
use crate::tui::prompt::Purpose;
use crate::tui::theme::Ink;
use crate::tui::{Session, Settings};
use color_eyre::eyre::{Result, eyre};
use crossterm::event::KeyCode;
use q7dbg::expr::View;
use q7dbg::model::Place;
use q7dbg::search::{At, Query};
use q7dbg::session::debugger::Debugger;
use q7dbg::text;
use q7dbg::timeline::Probe;

pub struct Story {
    pub title: String,
    pub lines: Lines,
}

/// A number may be typed in decimal or hex, hex without its 0x, and beside a word: `core 5`.
fn is_right(typed: &str, answer: &str) -> bool {
    let Ok(number) = text::number::<u64>(answer) else {
        return typed.eq_ignore_ascii_case(answer);
    };
    let mut numbers = typed
        .split(' ')
        .filter(|word| word.contains(|letter: char| letter.is_ascii_digit()));
    let typed = numbers
        .next()
        .filter(|_| numbers.next().is_none())
        .unwrap_or(typed);
    let spells_it =
        |spelling: &str| text::number::<u64>(spelling).is_ok_and(|value| value == number);
    spells_it(typed) || (answer.starts_with("0x") && spells_it(&format!("0x{typed}")))
}

impl Session {
    pub fn touring(tour: Tour) -> Result<Self> {
        let mut session = Self::on_run_of(&tour, &tour.steps[0])?;
        session.tour = Some(tour);
        session.enter_step(0);
        Ok(session)
    }

    fn on_run_of(tour: &Tour, step: &Step) -> Result<Self> {
        Self::new(
            Debugger::new(tour.runs[step.run].clone()),
            tour.inputs.clone(),
            Some(At::Event(step.event)),
        )
    }

    fn active_tour(&self) -> Option<&Tour> {
        self.tour.as_ref().filter(|tour| !tour.is_paused)
    }

    fn tour_step(&self) -> Option<&Step> {
        self.active_tour()
            .and_then(|tour| tour.steps.get(tour.position))
    }

    pub(in crate::tui) fn is_touring(&self) -> bool {
        self.active_tour().is_some()
    }

    pub(in crate::tui) fn tour_panes(&self) -> Option<&[PaneId]> {
        self.tour_step()
            .map(|step| &step.panes[..])
            .filter(|panes| !panes.is_empty())
    }

    pub(in crate::tui) fn highlights(&self) -> Vec<Place> {
        self.tour_step()
            .map(|step| step.highlights.clone())
            .unwrap_or_default()
    }

    /// The bookmarks that quitting would lose, in words for a warning.
    pub(in crate::tui) fn unsaved_bookmarks(&self) -> Option<String> {
        if self.debugger.marks.has_unsaved_bookmarks() {
            return Some("bookmarks".into());
        }
        if let Some((id, _)) = self
            .branches
            .parked
            .iter()
            .find(|(_, branch)| branch.debugger.marks.has_unsaved_bookmarks())
        {
            return Some(format!("bookmarks on branch {id}"));
        }
        let left = self
            .tour
            .as_ref()?
            .left_runs
            .values()
            .find(|left| left.marks.has_unsaved_bookmarks())?;
        Some(format!("bookmarks at step {}", left.step + 1))
    }

    /// Goes to a step, and puts the view back as the step has it. Bookmarks and breakpoints stay
    /// with their run.
    pub(in crate::tui) fn enter_step(&mut self, position: usize) {
        // A step shows its own run, whatever the learner has forked from it.
        if self.branches.current != BranchId(1) {
            _ = self.switch_branch(BranchId(1));
        }
        let Some(mut tour) = self.tour.take() else {
            return;
        };
        let left = tour.position.min(tour.steps.len() - 1);
        tour.position = position;
        tour.stage = Stage::Telling;
        tour.is_paused = false;
        tour.has_missed = false;
        tour.wants_keys = false;
        if let Some(step) = tour.steps.get(position) {
            let fresh = Self::on_run_of(&tour, step).map(|fresh| std::mem::replace(self, fresh));
            match fresh {
                Ok(Self {
                    debugger,
                    recall,
                    branches,
                    ..
                }) => {
                    self.branches = branches;
                    self.recall.typed = recall.typed;
                    tour.left_runs.insert(
                        tour.steps[left].run,
                        LeftRun {
                            step: left,
                            marks: debugger.marks,
                        },
                    );
                    if let Some(left) = tour.left_runs.remove(&step.run) {
                        self.debugger.marks = left.marks;
                    }
                }
                Err(error) => self.report(Err(error)),
            }
            if let Some(Place::Bytes(span)) = step
                .highlights
                .iter()
                .find(|place| matches!(place, Place::Bytes(_)))
            {
                self.panes.hex.view = View::of(span.bank, self.debugger.core());
                self.panes.hex.cursor = span.region.base;
            }
        }
        self.tour = Some(tour);
    }

    pub(super) fn conclude_question(&mut self, stage: Stage) {
        // A learner who has found a matching event stays on the one that they found.
        if let Some(question) = self.tour_step().and_then(|step| step.question.as_ref())
            && (stage == Stage::Shown || matches!(question.goal, Goal::Predict(_)))
        {
            self.jump(question.event);
        }
        if let Some(tour) = &mut self.tour {
            tour.stage = stage;
        }
    }

    pub(in crate::tui) fn advance_tour(&mut self) {
        let Some(tour) = &mut self.tour else { return };
        let Some(step) = tour.steps.get(tour.position) else {
            return tour.is_paused = true;
        };
        let is_here = |wanted: &Query| {
            self.debugger.moment().is_ok_and(|moment| {
                wanted.matches(self.debugger.timeline(), moment.event.index, &moment.event)
            })
        };
        match step
            .question
            .as_ref()
            .filter(|_| tour.stage == Stage::Telling)
            .map(|question| &question.goal)
        {
            Some(Goal::Predict(_)) => self.ask(Purpose::Answer, ""),
            Some(Goal::Find(wanted)) if is_here(wanted) => self.conclude_question(Stage::Right),
            Some(Goal::Find(_))
                if tour.has_missed && self.recall.action == Some(Action::Confirm) =>
            {
                self.conclude_question(Stage::Shown)
            }
            Some(Goal::Find(_)) => {
                tour.has_missed = true;
                self.warn("Not this one. Keep looking, or press that key again to be shown.");
            }
            None => {
                let next = tour.position + 1;
                self.enter_step(next);
            }
        }
    }

    /// The answer that the learner is expected to be typing.
    pub(in crate::tui) fn awaited_answer(&self) -> Option<&str> {
        self.active_tour()
            .filter(|tour| tour.stage == Stage::Telling && !tour.wants_keys)?;
        match &self.tour_step()?.question.as_ref()?.goal {
            Goal::Predict(answer) => Some(answer),
            Goal::Find(_) => None,
        }
    }

    /// Says whether it has taken the key.
    pub(in crate::tui) fn begin_answer(&mut self, key: Key, action: Option<Action>) -> bool {
        let Some(answer) = self.awaited_answer() else {
            return false;
        };
        match key.code {
            _ if action == Some(Action::Close) => {
                self.tour.iter_mut().for_each(|tour| tour.wants_keys = true);
                self.say("Letters and digits are keys again, until the next step.");
            }
            KeyCode::Char(letter) if letter.is_alphanumeric() && key.modifiers.is_empty() => {
                let begins_it = answer
                    .to_lowercase()
                    .starts_with(letter.to_ascii_lowercase());
                // The ways out must work at every step.
                if matches!(action, Some(Action::Quit | Action::Tour)) && !begins_it {
                    return false;
                }
                self.ask_for_more(Purpose::Answer, &letter.to_string());
            }
            _ => return false,
        }
        true
    }

    pub(in crate::tui) fn check_answer(&mut self, typed: &str) {
        match self
            .tour_step()
            .and_then(|step| step.question.as_ref())
            .map(|question| &question.goal)
        {
            _ if typed.is_empty() => self.conclude_question(Stage::Shown),
            Some(Goal::Predict(answer)) if is_right(typed, answer) => {
                self.conclude_question(Stage::Right)
            }
            _ => self.warn(format!(
                "It is not {typed}. Try again, or give an empty answer to be shown."
            )),
        }
    }

    pub(in crate::tui) fn previous_tour_step(&mut self) {
        if let Some(tour) = self.active_tour() {
            self.enter_step(tour.position.saturating_sub(1));
        }
    }

    pub(in crate::tui) fn toggle_tour(&mut self) -> Result<()> {
        let tour = self
            .tour
            .as_mut()
            .ok_or_else(|| eyre!("No walkthrough is open. q7dbg tour lists them."))?;
        let position = tour.position;
        let stage = tour.stage;
        if !std::mem::replace(&mut tour.is_paused, true) {
            self.say("Explore as you like. The same key brings you back to the walkthrough.");
            return Ok(());
        }
        self.enter_step(position);
        if stage != Stage::Telling {
            self.conclude_question(stage);
        }
        Ok(())
    }

    /// What the walkthrough says now.
    pub(in crate::tui) fn story(&self, width: usize, settings: &Settings) -> Option<Story> {
        let (tour, say) = (self.active_tour()?, |ink, text: &str| {
            prose(&settings.theme, ink, text, width)
        });
        let [confirm, quit] =
            [Action::Confirm, Action::Quit].map(|action| settings.keymap.label(action));
        let Some(step) = self.tour_step() else {
            let next = super::catalogue()
                .ok()?
                .into_iter()
                .skip_while(|entry| entry.title != tour.title)
                .nth(1);
            let next = next.map_or(String::new(), |next| {
                format!(" The next is \"{}\": q7dbg tour {}", next.title, next.name)
            });
            let text = format!(
                "That is the end of this walkthrough.{next}\n{confirm} lets you explore this \
                 run, and {quit} closes it."
            );
            return Some(Story {
                title: tour.title.clone(),
                lines: say(Ink::Good, &text),
            });
        };
        let lines = match (&step.question, tour.stage) {
            (None, _) => say(Ink::Text, &step.text),
            (Some(question), Stage::Telling) => {
                let how = match question.goal {
                    Goal::Predict(_) if !tour.wants_keys => format!("type it, then {confirm}"),
                    Goal::Predict(_) => format!("{confirm} to answer"),
                    Goal::Find(_) => format!("{confirm} when you are there"),
                };
                [
                    say(Ink::Text, &step.text),
                    say(Ink::Value, &format!("{} ({how})", question.text)),
                ]
                .concat()
            }
            (Some(question), stage) => {
                let verdict = match (&question.goal, stage) {
                    (Goal::Predict(answer), Stage::Right) => format!("Right: {answer}."),
                    (Goal::Predict(answer), _) => format!("The answer is {answer}."),
                    (Goal::Find(_), Stage::Right) => "Right: this is it.".into(),
                    (Goal::Find(_), _) => "Here it is.".into(),
                };
                [say(Ink::Good, &verdict), say(Ink::Text, &question.then)].concat()
            }
        };
        Some(Story {
            title: format!("{}/{}  {}", tour.position + 1, tour.steps.len(), step.title),
            lines,
        })
    }
}
