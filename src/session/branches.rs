//! A session and its branches. An edit extends its branch, unless it changes that branch's past.

use super::branch::{Branch, BranchId};
use super::debugger::{Heading, matches_before};
use super::error::Result;
use super::open::OTHER_ENGINE;
use super::saving::{self, Save, TraceFile};
use super::{Debugger, Motion, Provenance, RunDepth, Sources, Subject, output};
use crate::files::Output;
use crate::model::{EditId, EventIndex};
use crate::recipe::{EditOption, Recipe};
use crate::run::{self, Remedy};
use crate::search::{At, Position, Query};
use crate::symbols::Symbols;
use crate::text;
use crate::timeline::{Gravity, Timeline};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ScriptFile;
use crate::files;
use crate::recipe::Edit;
use std::collections::BTreeMap;

/// A run that records within this opens whole. A longer one opens while it records.
const OPENING_WAIT: Duration = Duration::from_millis(30);
/// A branch that records within this opens at its outcome.
const BRANCH_WAIT: Duration = Duration::from_millis(60);

/// The runs that a user has made from one subject, of which one is current.
pub struct Session {
    /// The current branch, with its number.
    current: (BranchId, Branch),
    others: BTreeMap<BranchId, Branch>,
    last_id: BranchId,
    /// The files that a save must not replace.
    inputs: Vec<PathBuf>,
    /// What the user should know about how it was opened, such as the target that was chosen.
    pub remark: Option<String>,
}

/// What a reload has left to do.
pub struct Reloaded {
    /// A sentence about the new branch.
    pub report: String,
    /// The old run, the cursor in it, and a query for the cursor's place in each of the two runs.
    place: Option<(Timeline, EventIndex, [Query; 2])>,
}

impl Reloaded {
    /// The move to the place at which the user was in the old run. Finding it may take long.
    pub fn way_back(self) -> Result<Option<Motion>> {
        let Some((old, cursor, [before, now])) = self.place else {
            return Ok(None);
        };
        Ok(Some(Motion::Nth(
            now,
            matches_before(&old, &before, cursor + 2)?,
        )))
    }
}

impl Session {
    /// Opens `subject` at `at`, or else at its newest bookmark, or else at its first failure.
    pub fn open(
        mut subject: Subject,
        provenance: Option<Provenance>,
        at: Option<Position>,
    ) -> Result<Self> {
        let remark = subject.take_remark().map(|remark| format!("{remark}."));
        let path = provenance.as_ref().and_then(|own| own.file.as_deref());
        let trace_file = path
            .filter(|_| matches!(subject, Subject::Trace(_)))
            .and_then(TraceFile::at);
        let inputs = provenance
            .iter()
            .flat_map(|own| own.inputs.clone())
            .collect();
        let debugger = subject.into_debugger()?;
        let (at, landing) = at
            .map(|at| at.resolve(debugger.timeline()))
            .transpose()?
            .unzip();
        let mut session = Self::new(debugger, inputs, at)?;
        session.remark = remark.or(session.remark);
        let first = session.branch_mut();
        (first.provenance, first.trace_file) = (provenance, trace_file);
        landing
            .flatten()
            .inspect(|&landing| first.debugger.land(landing));
        Ok(session)
    }

    /// Opens a session on a run that has been started, at the event that [`Session::open`] would
    /// choose. No save will replace one of `inputs`.
    pub fn new(mut debugger: Debugger, inputs: Vec<PathBuf>, at: Option<At>) -> Result<Self> {
        let last = debugger.timeline().last();
        let newest = debugger
            .marks
            .bookmarks
            .last()
            .filter(|mark| at.is_none() && mark.event <= last);
        let remark =
            newest.map(|mark| format!("Opened at the bookmark {}. {}", mark.name, mark.note));
        let at = at.or(newest.map(|bookmark| At::Event(bookmark.event)));
        debugger.head_for(at.map_or(Heading::FirstFailure, Heading::At), OPENING_WAIT)?;
        Ok(Self {
            current: (BranchId::FIRST, Branch::new(debugger, None)),
            others: BTreeMap::new(),
            last_id: BranchId::FIRST,
            inputs,
            remark,
        })
    }

    /// The number of the current branch.
    pub fn current(&self) -> BranchId {
        self.current.0
    }

    /// The current branch.
    pub fn branch(&self) -> &Branch {
        &self.current.1
    }

    /// The current branch, to be changed.
    pub fn branch_mut(&mut self) -> &mut Branch {
        &mut self.current.1
    }

    /// Every branch, in order.
    pub fn branches(&self) -> impl Iterator<Item = (BranchId, &Branch)> + Clone {
        let (id, current) = &self.current;
        let all = self
            .others
            .range(..id)
            .chain([(id, current)])
            .chain(self.others.range(id..));
        all.map(|(&id, branch)| (id, branch))
    }

    /// Takes in what the branches that are not current have recorded.
    pub fn catch_up_others(&mut self) {
        self.others
            .values_mut()
            .for_each(|branch| _ = branch.debugger.catch_up());
    }

    /// The branch with that number.
    pub fn find(&self, id: BranchId) -> Result<&Branch> {
        let found = self.branches().find(|&(own, _)| own == id);
        found
            .map(|(_, branch)| branch)
            .ok_or_else(|| self.unknown(&id.to_string()))
    }

    fn unknown(&self, word: &str) -> super::SessionError {
        let all = Vec::from_iter(
            self.branches()
                .map(|(id, branch)| format!("{id} {}", branch.name).trim_end().to_owned()),
        );
        refusal!(
            "there is no branch {word}; the branches are {}",
            all.join(", ")
        )
    }

    /// The branch that has `word` as its number or its name.
    pub fn named(&self, word: &str) -> Result<BranchId> {
        let is_meant = |(id, branch): &(BranchId, &Branch)| {
            text::number(word).is_ok_and(|number: usize| number == id.0)
                || branch.name.eq_ignore_ascii_case(word)
        };
        self.branches()
            .find(is_meant)
            .map(|(id, _)| id)
            .ok_or_else(|| self.unknown(&text::printable(word)))
    }

    /// Gives the current branch a name.
    pub fn name_branch(&mut self, name: &str) -> Result<()> {
        if text::number::<u64>(name).is_ok()
            || self.named(name).is_ok_and(|id| id != self.current())
        {
            refuse!("that would mean another branch; choose another name");
        }
        self.branch_mut().name = text::name(name.as_bytes());
        Ok(())
    }

    /// Makes that branch the current one.
    pub fn switch(&mut self, id: BranchId) -> Result<()> {
        self.find(id)?;
        if let Some(other) = self.others.remove_entry(&id) {
            self.others
                .extend([std::mem::replace(&mut self.current, other)]);
        }
        Ok(())
    }

    /// Drops a branch. If it is the current one, the one before it takes its place.
    pub fn delete(&mut self, id: BranchId) -> Result<()> {
        if self.find(id)?.debugger.marks.has_unsaved_bookmarks() {
            refuse!("branch {id} has bookmarks that are not saved; save or delete them first");
        }
        let Some((&before, _)) = self.branches_before(id) else {
            refuse!("branch {id} is the run that the session opened with, and stays");
        };
        if id == self.current() {
            self.switch(before)?;
        }
        self.others.remove(&id);
        Ok(())
    }

    fn branches_before(&self, id: BranchId) -> Option<(&BranchId, &Branch)> {
        self.others
            .range(..id)
            .next_back()
            .or((self.current.0 < id).then_some((&self.current.0, &self.current.1)))
    }

    fn add(&mut self, debugger: Debugger, provenance: Option<Provenance>) -> BranchId {
        self.last_id.0 += 1;
        self.others.extend([std::mem::replace(
            &mut self.current,
            (self.last_id, Branch::new(debugger, provenance)),
        )]);
        self.last_id
    }

    /// Runs `recipe` as a fork of the current branch. It takes that branch's place if it `extends` it, and no
    /// bookmark would be lost.
    fn fork(&mut self, recipe: Recipe, what: &str, extends: bool) -> Result<String> {
        let old = self.branch();
        let remark = (!run::is_by_this_engine(old.debugger.timeline()))
            .then(|| format!(" But {OTHER_ENGINE}."));
        let (mut debugger, provenance) = (
            old.debugger.fork(recipe, BRANCH_WAIT)?,
            old.provenance.clone(),
        );
        let keeps_bookmarks = debugger.marks.bookmarks == old.debugger.marks.bookmarks;
        let lead = if extends && old.is_made_by_edits && keeps_bookmarks {
            debugger.marks.replace(&old.debugger.marks);
            self.current.1 = Branch {
                name: old.name.clone(),
                ..Branch::new(debugger, provenance)
            };
            format!("Still branch {}", self.current())
        } else {
            format!("Branch {}", self.add(debugger, provenance))
        };
        self.branch_mut().is_made_by_edits = true;
        Ok(format!("{lead}: {what}.{}", remark.unwrap_or_default()))
    }

    /// Forks for `recipe`, whose last edit or script is new.
    fn fork_for_last(&mut self, recipe: Recipe) -> Result<String> {
        let new = Edit::grouped(&recipe.options.edits)
            .next_back()
            .map(|group| group[0].clone());
        let old = &self.branch().debugger.timeline().recipe().options.edits;
        let extends = old.iter().map(Edit::last_unchanged).max().flatten()
            <= new.as_ref().and_then(Edit::last_unchanged);
        self.fork(
            recipe,
            &new.map(|new| new.arguments().join(" ")).unwrap_or_default(),
            extends,
        )
    }

    /// Makes an edit at the cursor, and gives a sentence about it. It extends the branch, or starts a new one if it
    /// comes before the branch's last edit.
    pub fn edit(&mut self, option: EditOption, typed: &str) -> Result<String> {
        let Branch {
            debugger,
            provenance,
            ..
        } = self.branch();
        let droppable = provenance
            .as_ref()
            .map_or(EditId(0), |own| own.first_own_edit);
        let recipe = debugger.edited(option, typed, droppable)?;
        let loaded = files::file_and_place(run::split_when(option, typed.trim()).0.as_ref());
        self.inputs.extend(
            loaded
                .filter(|_| option == EditOption::Load)
                .map(|(file, _)| file),
        );
        self.fork_for_last(recipe)
    }

    /// Plays the host script at `path` from the start of the run, and gives a sentence about it.
    pub fn play(&mut self, path: &Path) -> Result<String> {
        let timeline = self.branch().debugger.timeline();
        let mut recipe = timeline.recipe().clone();
        // The script gives other numbers to the events that these edits name.
        let droppable = self
            .branch()
            .provenance
            .as_ref()
            .map_or(EditId(0), |own| own.first_own_edit);
        recipe.options.edits.retain(|edit| {
            edit.id < droppable || edit.last_unchanged().is_none() && edit.line.is_none()
        });
        recipe.add_script(path, timeline.symbols())?;
        self.inputs.extend(
            run::files_of_script(path)
                .into_iter()
                .chain([path.to_owned()]),
        );
        self.fork(recipe, &format!("--script {}", text::path(path)), false)
    }

    /// Takes back the branch's last edit or script, and gives a sentence about it. A branch that is then the same
    /// as another is dropped.
    pub fn undo(&mut self) -> Result<String> {
        let (id, old) = (self.current(), self.branch());
        let mut recipe = old.debugger.timeline().recipe().clone();
        let own = old
            .provenance
            .as_ref()
            .map_or(&recipe.options.edits[..], |provenance| {
                provenance.own_edits(&recipe)
            });
        let Some(last) = Edit::grouped(own).next_back() else {
            refuse!("this branch has no edit to take back");
        };
        let (what, kept) = (
            format!("took back {}", last[0].arguments().join(" ")),
            recipe.options.edits.len() - last.len(),
        );
        let cursor = last[0].last_unchanged();
        recipe.options.edits.truncate(kept);
        let same = self
            .branches()
            .find(|(_, other)| *other.debugger.timeline().recipe() == recipe)
            .map(|(id, _)| id);
        let report = match same {
            None => self.fork(recipe, &what, true)?,
            Some(same) => {
                let is_gone = old.is_made_by_edits && self.delete(id).is_ok();
                self.switch(same)?;
                format!(
                    "This is branch {same} again: {what}{}.",
                    if is_gone {
                        format!(", and with it branch {id}")
                    } else {
                        String::new()
                    }
                )
            }
        };
        cursor
            .into_iter()
            .for_each(|event| self.branch_mut().debugger.jump(event));
        Ok(report)
    }

    /// Starts a branch with twice the step limit, and gives a sentence about it.
    pub fn run_further(&mut self) -> Result<String> {
        let mut recipe = self.branch().debugger.timeline().recipe().clone();
        recipe.options.max_steps = recipe.options.max_steps.saturating_mul(2).max(1);
        let what = format!("--max-steps {}", recipe.options.max_steps);
        self.fork(recipe, &what, true)
    }

    /// Starts a branch from the files as they are now, with the breakpoints and edits that still apply.
    pub fn reload(&mut self) -> Result<Reloaded> {
        let Branch {
            debugger: old,
            provenance,
            ..
        } = self.branch();
        let Some(Provenance { file, mut run, .. }) = provenance.clone().filter(|own| !own.is_trace)
        else {
            refuse!(
                "This run comes from a trace or a walkthrough, so there is no file to run again."
            )
        };
        run.edits = Default::default();
        let edits = &old.timeline().recipe().options.edits;
        let scripts = Edit::grouped(edits)
            .filter_map(|group| Some(PathBuf::from(&group[0].line.as_ref()?.file)));
        let mut watched = run.clone();
        watched.edits.script = scripts.collect();
        let provenance = Provenance::new(file.clone(), watched, None);
        let mut recipe = run
            .subject(file.as_deref(), RunDepth::Whole)?
            .recipe()
            .clone();
        let (past, cursor, symbols) = (old.timeline(), old.cursor(), Symbols::of(&recipe));
        recipe.options.max_steps = past.recipe().options.max_steps;
        let mut lost = 0;
        for edit in Edit::grouped(edits).map(|group| &group[0]) {
            match &edit.line {
                Some(line) => recipe.add_script(line.file.as_ref(), &symbols)?,
                None => {
                    lost += usize::from(
                        edit.last_unchanged().is_some()
                            || recipe
                                .add_edit(edit.option(), &edit.text, &symbols)
                                .is_err(),
                    )
                }
            }
        }

        let mut new = Subject::from(recipe).into_debugger()?;
        let timeline = new.timeline().clone();
        new.sources = old.sources.afresh();
        new.marks.adopt_breakpoints(&old.marks, &timeline);
        lost += old.marks.breakpoints.len() - new.marks.breakpoints.len();
        new.head_for(Heading::Outcome(EventIndex::FIRST), BRANCH_WAIT)?;
        let gravity = old
            .moment()
            .ok()
            .and_then(|moment| Gravity::of(past, cursor, &moment.event));
        let in_both = |name: &String| {
            Some([
                Query::parse(name, past).ok()?,
                Query::parse(name, &timeline).ok()?,
            ])
        };
        let place = old.place_by_name().iter().find_map(in_both);
        let place = place.filter(|_| cursor != past.last() && gravity.is_none());
        let place = place.map(|queries| (past.clone(), cursor, queries));
        let id = self.add(new, Some(provenance));
        let mut report = format!("Branch {id} is the file as it is now.");
        if lost > 0 {
            report += &format!(
                " {lost} of the breakpoints and edits name nothing in it, or an event's number."
            );
        }
        Ok(Reloaded { report, place })
    }

    /// A new session on the run that `remedy` makes of this one, with the same breakpoints.
    pub fn remedied(&self, remedy: Remedy) -> Result<Self> {
        let Branch {
            debugger: old,
            provenance,
            ..
        } = self.branch();
        let mut provenance = provenance.clone().filter(|own| !own.is_trace);
        match (&mut provenance, remedy) {
            (Some(own), Remedy::GenericTarget) => own.run.target = Some("generic".into()),
            (Some(own), Remedy::Unconfirmed) => own.run.allow_unconfirmed(),
            (Some(own), Remedy::Uart(address)) => own.run.add_uart(address),
            _ => {}
        }
        let mut next = Self::open(
            remedy.apply(old.timeline().recipe())?.into(),
            provenance,
            None,
        )?;
        next.inputs = self.inputs.clone();
        next.remark = Some(format!("This is a new run, {remedy}."));
        let new = &mut next.branch_mut().debugger;
        new.marks
            .adopt_breakpoints(&old.marks, &new.timeline().clone());
        Ok(next.with_sources(old.sources.clone()))
    }

    /// Says where to look for source files.
    pub fn with_sources(mut self, sources: Sources) -> Self {
        self.branch_mut().debugger.sources = sources;
        self
    }

    /// Readies a save into the open trace, if that changes nothing but its bookmarks. Otherwise it
    /// gives the reason, unless no trace is open.
    pub fn save_in_place(&self) -> Result<Result<Save, Option<&'static str>>> {
        let Branch {
            debugger,
            trace_file,
            has_saved,
            ..
        } = self.branch();
        let obstacle = |file: &TraceFile| file.obstacle(debugger.timeline(), *has_saved);
        Ok(
            match trace_file.as_ref().map(|file| (&file.path, obstacle(file))) {
                Some((path, None)) => Ok(self.save_through(Output::create(path, &[])?, path)),
                other => Err(other.and_then(|(_, obstacle)| obstacle)),
            },
        )
    }

    /// Readies a save to `path`, which must be no input of the run.
    pub fn save_as(&self, path: &Path, may_replace: bool) -> Result<Save> {
        Ok(self.save_through(self.create(path, may_replace, "save")?, path))
    }

    /// Readies the writing of the branch's edits to `path` as a host script.
    pub fn script_as(&self, path: &Path, may_replace: bool) -> Result<ScriptFile> {
        Ok(ScriptFile {
            output: self.create(path, may_replace, "script")?,
            path: path.into(),
        })
    }

    /// Opens `path` for the session's `command`. It must be no input of the run.
    pub fn create(&self, path: &Path, may_replace: bool, command: &str) -> Result<Output> {
        let debugger = &self.branch().debugger;
        let output = output::create(
            path,
            &self.inputs,
            debugger.timeline().recipe(),
            &debugger.sources,
        )?;
        if path.exists() && !may_replace {
            let name = text::path(path);
            refuse!(
                "{name} is there already; choose another name, or replace it with :{command}! {name}"
            );
        }
        Ok(output)
    }

    fn save_through(&self, output: Output, path: &Path) -> Save {
        Save {
            output,
            path: path.into(),
            annotations: self.branch().debugger.marks.annotations(),
        }
    }

    /// The branches with an edit that was made in this session, and that no saved trace holds.
    fn unsaved_branches(&self) -> impl Iterator<Item = (BranchId, &Branch)> {
        // The command line makes the first branch again.
        let saved = self
            .branches()
            .filter(|&(id, branch)| branch.has_saved || branch.has_script || id == BranchId::FIRST);
        let saved = Vec::from_iter(saved.map(|(_, branch)| branch.edits()));
        self.branches().filter(move |(_, branch)| {
            let own = branch.edits();
            !saved
                .iter()
                .any(|kept| own.iter().all(|edit| kept.contains(edit)))
        })
    }

    /// Names what quitting would lose, as in "your bookmarks".
    pub fn unsaved_work(&self) -> Option<String> {
        let is_marked = |branch: &Branch| branch.debugger.marks.has_unsaved_bookmarks();
        let marked = self.branches().find(|(_, branch)| is_marked(branch));
        let edited = Vec::from_iter(self.unsaved_branches().map(|(id, _)| id.to_string()));
        match (marked, &edited[..]) {
            _ if is_marked(self.branch()) => Some("bookmarks".into()),
            (Some((id, _)), _) => Some(format!("bookmarks on branch {id}")),
            (_, []) => None,
            (_, [only]) => Some(format!("edits on branch {only}")),
            _ => Some(format!("edits on branches {}", edited.join(", "))),
        }
    }

    /// Keeps what is unsaved in the user's state folder, and gives a sentence about each such run.
    pub fn rescue(&self) -> Vec<String> {
        let rescue = |(id, branch): (BranchId, &Branch)| {
            let (timeline, marks) = (branch.debugger.timeline().latest(), &branch.debugger.marks);
            if marks.has_unsaved_bookmarks() {
                return Some(saving::keep_bookmarks(&timeline, marks));
            }
            self.unsaved_branches()
                .find(|&(unsaved, _)| unsaved == id)?;
            let edits = branch.edits().join(" ");
            Some(match saving::keep(&timeline, marks.annotations()) {
                Ok(path) => format!("your unsaved branch {id} is kept in {path}"),
                Err(error) => {
                    format!("branch {id} could not be kept ({error}). Its edits were: {edits}")
                }
            })
        };
        self.branches().filter_map(rescue).collect()
    }
}
