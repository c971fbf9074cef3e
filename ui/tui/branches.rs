//! Forks and reloads. Each starts a new branch, and the old one stays.

use super::lists::{self, BranchRow};
use super::panes::Panes;
use super::prompt::Purpose;
use super::request::Request;
use super::saving::TraceFile;
use super::{Session, Settings};
use crate::comparison;
use crate::subject::{OTHER_ENGINE, Origin, Reach};
use crate::tui::action::Action;
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::analysis;
use q7dbg::model::event::{Event, StopReason};
use q7dbg::model::{Cell, EditId, Place};
use q7dbg::recipe::EditOption;
use q7dbg::run::{self, Recipe};
use q7dbg::search::Query;
use q7dbg::session::Motion;
use q7dbg::session::debugger::{self, Debugger, Destination};
use q7dbg::timeline::{self, Timeline};
use std::collections::BTreeMap;
use std::time::Duration;

/// A branch that records within this opens at its outcome.
const PATIENCE: Duration = Duration::from_millis(60);

/// As users count them, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BranchId(pub usize);

pub struct Parked {
    pub debugger: Debugger,
    origin: Option<Origin>,
    trace_file: Option<TraceFile>,
    has_saved: bool,
}

pub struct Branches {
    pub current: BranchId,
    /// All but the current one.
    pub parked: BTreeMap<BranchId, Parked>,
}

impl Default for Branches {
    fn default() -> Self {
        Self {
            current: BranchId(1),
            parked: BTreeMap::new(),
        }
    }
}

impl std::fmt::Display for BranchId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Session {
    fn show_branch(&mut self, id: BranchId, branch: Parked) {
        use std::mem::replace;
        let left = Parked {
            debugger: replace(&mut self.debugger, branch.debugger),
            origin: replace(&mut self.origin, branch.origin),
            trace_file: replace(&mut self.trace_file, branch.trace_file),
            has_saved: replace(&mut self.has_saved, branch.has_saved),
        };
        self.branches
            .parked
            .insert(replace(&mut self.branches.current, id), left);
        // What was found belongs to the other run.
        self.jobs.clear();
        self.bar = Default::default();
        self.recall.why = None;
        self.recall.search = match self.recall.search.take() {
            Some(super::session::Sought::Events(wanted)) => {
                Query::parse(&wanted.to_string(), self.debugger.timeline())
                    .ok()
                    .map(super::session::Sought::Events)
            }
            other => other,
        };
        self.panes.hex.pin = None;
        Panes::follow(&mut self.panes, &self.debugger);
    }

    /// Those with an edit that was made in this session, and that no saved trace holds.
    pub(super) fn unsaved_branches(&self) -> impl Iterator<Item = (BranchId, &Debugger)> {
        let parked = self
            .branches
            .parked
            .iter()
            .map(|(&id, branch)| (id, &branch.debugger, branch.has_saved));
        let mut all: Vec<_> = parked
            .chain([(self.branches.current, &self.debugger, self.has_saved)])
            .collect();
        all.sort_by_key(|&(id, ..)| id);
        let edits = |debugger: &Debugger| {
            Vec::from_iter(
                debugger
                    .timeline()
                    .recipe()
                    .options
                    .edits
                    .iter()
                    .map(ToString::to_string),
            )
        };
        // The first branch is the one that the command line makes again.
        let saved = all
            .iter()
            .filter(|&&(id, _, has_saved)| has_saved || id == BranchId(1));
        let saved: Vec<_> = saved.map(|(_, debugger, _)| edits(debugger)).collect();
        let is_lost = move |own: Vec<String>| {
            !saved
                .iter()
                .any(|kept| own.iter().all(|edit| kept.contains(edit)))
        };
        all.into_iter()
            .map(|(id, debugger, _)| (id, debugger))
            .filter(move |(_, debugger)| is_lost(edits(debugger)))
    }

    fn add_branch(&mut self, debugger: Debugger, origin: Option<Origin>) -> BranchId {
        let id = BranchId(self.branches.parked.len() + 2);
        self.show_branch(
            id,
            Parked {
                debugger,
                origin,
                trace_file: None,
                has_saved: false,
            },
        );
        id
    }

    fn parked(&self, id: BranchId) -> Result<&Parked> {
        self.branches.parked.get(&id).ok_or_else(|| {
            if id == self.branches.current {
                eyre!("this is branch {id}; choose another")
            } else {
                eyre!(
                    "there is no branch {id}; there are 1 to {}",
                    self.branches.parked.len() + 1
                )
            }
        })
    }

    pub(super) fn switch_branch(&mut self, id: BranchId) -> Result<()> {
        if id != self.branches.current {
            self.parked(id)?;
        }
        if let Some(branch) = self.branches.parked.remove(&id) {
            self.show_branch(id, branch);
        }
        self.say(format!("This is branch {id}."));
        Ok(())
    }

    fn fork(&mut self, recipe: Recipe, what: &str) -> Result<()> {
        let remark = if run::is_by_this_engine(self.debugger.timeline()) {
            String::new()
        } else {
            format!(" But {OTHER_ENGINE}.")
        };
        let id = self.add_branch(self.debugger.fork(recipe, PATIENCE)?, self.origin.clone());
        self.say(format!("Branch {id}: {what}.{remark}"));
        Ok(())
    }

    pub(super) fn edit(&mut self, option: EditOption, typed: &str) -> Result<()> {
        let recipe = self.debugger.edited(
            option,
            typed,
            self.origin
                .as_ref()
                .map_or(EditId(0), |origin| origin.first_own_edit),
        )?;
        let what = recipe
            .options
            .edits
            .last()
            .map(ToString::to_string)
            .unwrap_or_default();
        self.fork(recipe, &what)
    }

    fn is_at_step_limit(&self) -> bool {
        self.debugger.moment().is_ok_and(|moment| matches!(*moment.event, Event::Stop(stop) if stop.reason == StopReason::StepLimit))
    }

    /// What the remedy key does at a stop that is no failure.
    pub(super) fn way_on(&self) -> Option<&'static str> {
        if self.is_at_step_limit() {
            Some("run further")
        } else {
            self.debugger.awaited().map(|_| "give the value")
        }
    }

    pub(super) fn go_on(&mut self) -> Result<()> {
        if let Some(place) = self.debugger.awaited() {
            self.ask_for_more(
                Purpose::Set,
                &format!("{}=", self.debugger.word_for(place)?),
            );
            return Ok(());
        }
        let mut recipe = self.debugger.timeline().recipe().clone();
        recipe.options.max_steps = recipe.options.max_steps.saturating_mul(2).max(1);
        let what = format!("--max-steps {}", recipe.options.max_steps);
        self.fork(recipe, &what)
    }

    /// Opens the prompt with the selection and its present value.
    pub(super) fn ask_for_edit(&mut self) -> Result<()> {
        let moment = self.debugger.moment()?;
        let pane = self.panes.get(self.focused());
        let entry = moment.relocation.iter().find_map(|event| {
            if let Event::Reloc(rela) = **event {
                Some(rela)
            } else {
                None
            }
        });
        let typed = match (
            pane.expression(&self.debugger),
            entry.filter(|_| pane.selection(&self.debugger).is_none()),
        ) {
            (Some(expression), _) => format!("{expression}="),
            (_, Some(rela)) => format!("reloc:{}.addend={:#x}", rela.number, rela.addend),
            _ => {
                let place = self.selected()?;
                let value = match place {
                    Place::Register(core, register) => moment.after.core(core).get(register),
                    Place::Bytes(span) => {
                        q7dbg::isa::word_of(&Cell::values(&self.debugger.timeline().read(
                            self.debugger.cursor() + 1,
                            span.start().span(span.region.size.min(4)),
                        )?))
                    }
                };
                format!("{}={value:#x}", self.debugger.word_for(place)?)
            }
        };
        self.ask_for_more(Purpose::Set, &typed);
        Ok(())
    }

    pub(super) fn list_branches(&mut self) {
        self.branches
            .parked
            .values_mut()
            .for_each(|branch| _ = branch.debugger.catch_up());
        let others = self
            .branches
            .parked
            .iter()
            .map(|(&id, branch)| (id, &branch.debugger));
        let mut rows: Vec<_> = others
            .chain([(self.branches.current, &self.debugger)])
            .map(|(id, debugger)| BranchRow {
                id,
                debugger,
                is_current: id == self.branches.current,
            })
            .collect();
        rows.sort_by_key(|row| row.id);
        self.list = Some(lists::branches(&rows));
    }

    /// Inside the list's frame.
    pub(super) fn comparison_width(&self) -> usize {
        self.bar
            .area
            .width
            .min(lists::WIDTH)
            .saturating_sub(4)
            .into()
    }

    pub(super) fn compare_branches(&mut self, id: BranchId) -> Result<()> {
        let other = self.parked(id)?.debugger.timeline().clone();
        let ours = self.branches.current;
        let width = self.comparison_width();
        self.fulfil(Request::work("Comparing", move |timeline| {
            let runs = [&timeline.whole()?, &other.whole()?];
            let Some(divergence) = analysis::first_divergence(runs[0], runs[1])? else {
                return Ok(Request::say("The branches have the same events."));
            };
            let lead = [
                vec![format!("Branch {ours} comes first, and then branch {id}.")],
                comparison::behaviour(runs)?.0,
            ]
            .concat();
            Ok(Request::Show(lists::comparison(
                runs,
                &divergence,
                width,
                lead,
            )?))
        }))
    }

    pub(super) fn copy_command_line(&mut self) -> Result<()> {
        let origin = self
            .origin
            .as_ref()
            .ok_or_else(|| eyre!("No command line makes this run; save it as a trace."))?;
        let line = format!(
            "{} --at {}",
            origin.command_line(self.debugger.timeline().recipe()),
            self.debugger.cursor()
        );
        self.say(format!("Copied, if the terminal allows it: {line}"));
        self.clipboard = Some(line);
        Ok(())
    }

    pub(super) fn reload(&mut self) -> Result<()> {
        let Some(Origin {
            file,
            mut run,
            is_trace: false,
            ..
        }) = self.origin.clone()
        else {
            bail!("This run comes from a trace or a walkthrough, so there is no file to run again.")
        };
        run.edits = Default::default();
        let origin = Origin::new(file.clone(), run.clone(), None);
        let mut recipe = run.subject(file.as_deref(), Reach::Whole)?.recipe().clone();
        let old = self.debugger.timeline().clone();
        let symbols = q7dbg::symbols::Symbols::of(&recipe);
        recipe.options.max_steps = old.recipe().options.max_steps;
        let by_name = old
            .recipe()
            .options
            .edits
            .iter()
            .filter(|edit| edit.last_unchanged().is_none());
        by_name.for_each(|edit| _ = recipe.add_edit(edit.option(), &edit.text, &symbols));
        let mut lost = old.recipe().options.edits.len() - recipe.options.edits.len();
        let mut debugger = crate::subject::Subject::from(recipe).into_debugger()?;
        debugger.sources = self.debugger.sources.afresh();
        let new = debugger.timeline().clone();
        debugger.marks.adopt_breakpoints(&self.debugger.marks, &new);
        lost += self.debugger.marks.breakpoints.len() - debugger.marks.breakpoints.len();
        debugger.head_for(Destination::Outcome(Default::default()), PATIENCE)?;
        let cursor = self.debugger.cursor();
        let is_at_outcome = cursor == old.last()
            || self
                .debugger
                .moment()
                .is_ok_and(|moment| timeline::Gravity::of(&old, cursor, &moment.event).is_some());
        let place = self
            .debugger
            .place_by_name()
            .iter()
            .find_map(|name| {
                Query::parse(name, &old)
                    .ok()
                    .zip(Query::parse(name, &new).ok())
            })
            .filter(|_| !is_at_outcome);
        let id = self.add_branch(debugger, Some(origin));
        let lost = if lost > 0 {
            format!(
                " {lost} of the breakpoints and edits name nothing in it, or an event's number."
            )
        } else {
            String::new()
        };
        self.say(format!("Branch {id} is the file as it is now.{lost}"));
        let Some((before, now)) = place else {
            return Ok(());
        };
        self.fulfil(Request::work("Finding the place", move |_: &Timeline| {
            Ok(Request::MoveOr(
                Motion::Nth(now, debugger::matches_before(&old, &before, cursor + 2)?),
                "The new run never gets to that place.",
            ))
        }))
    }

    pub(super) fn change_notice(&self, settings: &Settings) -> Option<String> {
        self.origin
            .as_ref()
            .filter(|origin| origin.has_changed())
            .map(|_| format!("changed: {} reloads", settings.keymap.label(Action::Reload)))
    }
}
