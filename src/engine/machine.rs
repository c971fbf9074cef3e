//! The whole machine as a value, which goes on a turn at a time.

use super::cpu::Cores;
use super::edits::Editor;
use super::host::{self, Host};
use super::loader::{Loader, Prelink};
use super::plan::Plan;
use super::progress::{HostTask, Progress};
use super::recorder::Recorder;
use crate::address::CoreId;
use crate::model::event::Event;
use crate::model::{Activity, Checkpoint, EventIndex, Memory, Sink, State};

/// How many instructions a core runs in one turn.
const TURN_LENGTH: u32 = 1000;

/// Why [`Machine::run`] has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The sink has been given the end of at least one chunk, and the run goes on.
    ChunkEnded,
    /// The run is over, and the sink has been given the end of its last chunk.
    Finished,
}

pub struct Machine<'a, S> {
    plan: &'a Plan<'a>,
    recorder: Recorder<S>,
    progress: Progress,
    /// The loader, while the prelink is under way.
    loader: Option<Box<Loader<'a>>>,
    cores: Cores,
}

impl<'a, S: Sink + 'static> Machine<'a, S> {
    /// It goes on as the machine did that made the checkpoint. Without one, or with one that this
    /// engine cannot read, it starts from the beginning.
    pub fn new(plan: &'a Plan<'a>, checkpoint: Option<Checkpoint>, sink: S) -> Self {
        let resumed = checkpoint.and_then(|from| {
            Some((
                postcard::from_bytes(&from.progress).ok()?,
                from.next,
                from.state,
                from.memory,
            ))
        });
        let (progress, next, state, memory) = resumed.unwrap_or_else(|| {
            (
                Progress::default(),
                EventIndex::FIRST,
                State::default(),
                Memory::default(),
            )
        });
        Self {
            plan,
            recorder: Recorder::new(next, state, memory, sink),
            progress,
            loader: None,
            cores: Cores::default(),
        }
    }

    pub fn sink(&mut self) -> &mut S {
        &mut self.recorder.sink
    }

    /// The state after the last event.
    pub fn state(&self) -> &State {
        &self.recorder.state
    }

    /// The first event of the chunk that is under way.
    pub fn chunk_start(&self) -> EventIndex {
        self.recorder.summary.events.start
    }

    /// Roughly how many bytes a checkpoint takes.
    pub fn weight(&self) -> usize {
        self.recorder.memory.weight()
    }

    /// The loader's state is in no checkpoint: it is quicker to prelink again than to store it.
    fn saved_progress(&self) -> Option<Vec<u8>> {
        let is_possible = self.loader.is_none() && self.recorder.is_between_chunks();
        is_possible.then(|| postcard::to_stdvec(&self.progress).ok())?
    }

    /// It is `None` unless a chunk is about to start, and the prelink is over.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        let progress = self.saved_progress()?;
        Some(Checkpoint {
            next: self.recorder.next(),
            state: self.state().clone(),
            memory: self.recorder.memory.clone(),
            progress,
        })
    }

    /// Runs whole turns until a chunk has ended.
    pub fn run(&mut self) -> Pause {
        let start = self.chunk_start();
        while self.progress.host != HostTask::Finished {
            if self.chunk_start() != start {
                return Pause::ChunkEnded;
            }
            if let Some(progress) = self.saved_progress() {
                self.recorder.keep_progress(progress);
            }
            self.turn();
            if self.loader.is_none() {
                self.recorder.end_turn(self.progress.host.opens_a_phase());
            }
        }
        self.recorder.end_chunk();
        Pause::Finished
    }

    /// Lets the loader, the host or one core do a bounded piece of work.
    fn turn(&mut self) {
        let task = self.progress.host;
        match task {
            HostTask::Prelink => self.prelink(),
            _ if self.is_host_waiting() && self.run_next_core() => {}
            _ => self.run_host(task),
        }
        // An edit may wake a core that had come to its end.
        if self.editor().make_due() && task == HostTask::AwaitEnd {
            self.progress.host = task;
        }
    }

    fn run_host(&mut self, task: HostTask) {
        match task {
            HostTask::AwaitReply { .. } if self.is_host_waiting() => {
                self.stop_sleepers();
                if self.editor().make_due() {
                    return;
                }
            }
            HostTask::Release => self.editor().make_usual_in_memory(false),
            HostTask::Request { done: 0 } => self.editor().make_usual_in_memory(true),
            _ => {}
        }
        self.progress.host = Host {
            plan: self.plan,
            recorder: &mut self.recorder,
            progress: &mut self.progress,
        }
        .perform(task);
        match self.progress.host {
            HostTask::AwaitEnd
                if task
                    == (HostTask::Load {
                        done: self.plan.libraries.len() as u32,
                    }) =>
            {
                self.editor().make_usual_in_memory(true)
            }
            HostTask::Finished => self.stop_sleepers(),
            _ => {}
        }
    }

    fn editor(&mut self) -> Editor<'_> {
        Editor {
            plan: self.plan,
            recorder: &mut self.recorder,
            progress: &mut self.progress,
        }
    }

    fn ids(&self) -> impl Iterator<Item = CoreId> + Clone + use<S> {
        CoreId::first(self.plan.recipe.target.cores)
    }

    fn is_host_waiting(&self) -> bool {
        self.state().host.released
            && match self.progress.host {
                HostTask::AwaitBoot => !self
                    .ids()
                    .all(|core| self.progress.has_rested[core.index()]),
                HostTask::AwaitReply { done } => !host::has_reply(self.plan, &self.recorder, done),
                task => task == HostTask::AwaitEnd,
            }
    }

    /// Nothing is left that could wake them.
    fn stop_sleepers(&mut self) {
        for core in self.ids() {
            if let Activity::Asleep(stop) = self.state().core(core).activity {
                self.recorder.emit(Event::Stop(stop));
            }
        }
    }

    fn prelink(&mut self) {
        let recipe = self.plan.recipe;
        let outcome = match self.loader.take() {
            None if !recipe.has_prelink() => {
                return self.progress.host = HostTask::WriteFirmware { done: 0 };
            }
            None => Loader::start(&mut self.recorder, self.plan),
            Some(loader) => {
                let is_edit_near = self.editor().next_due().is_some();
                loader.go_on(&mut self.recorder, &recipe.options.edits, is_edit_near)
            }
        };
        match outcome {
            Prelink::GoesOn(loader) => self.loader = Some(loader),
            Prelink::Done if recipe.firmware.is_some() => self.progress.host = HostTask::Stage,
            Prelink::Done | Prelink::Refused => self.progress.host = HostTask::Finished,
        }
    }

    /// Says whether any core could take a turn.
    fn run_next_core(&mut self) -> bool {
        let count = self.plan.recipe.target.cores.into();
        let mut in_order = self
            .ids()
            .cycle()
            .skip(self.progress.next_core.index())
            .take(count);
        let Some(core) = in_order.find(|&core| self.run_core(core)) else {
            return false;
        };
        self.progress.next_core = self.ids().cycle().nth(core.index() + 1).unwrap_or_default();
        self.progress.has_rested[core.index()] |=
            self.state().core(core).activity != Activity::Running;
        true
    }

    fn run_core(&mut self, core: CoreId) -> bool {
        if let (Activity::Stalled, Some(firmware)) =
            (self.state().core(core).activity, &self.plan.recipe.firmware)
        {
            self.recorder.emit(Event::Start {
                core,
                pc: firmware.entry,
            });
            self.editor().make_usual_on(core);
        }
        let has_run = self.cores.turn(
            self.plan,
            &mut self.recorder,
            &mut self.progress,
            core,
            TURN_LENGTH,
        );
        self.editor().make_usual_on(core);
        has_run
    }
}
