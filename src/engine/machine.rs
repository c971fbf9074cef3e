//! The whole machine as a value, which goes on a turn at a time.

use super::core::Interpreter;
use super::edits::Editor;
use super::host::{self, Host};
use super::prelink::{Loader, Prelink};
use super::{Plan, Recorder};
use crate::address::CoreId;
use crate::model::event::Event;
use crate::model::{Activity, Batch, Checkpoint, EventIndex, HostTask, Memory, Progress, State};

/// How many instructions a core runs in one turn.
pub const TURN_LENGTH: u32 = 1000;

pub struct Machine<'a> {
    plan: &'a Plan<'a>,
    recorder: Recorder,
    progress: Progress,
    /// While the prelink is under way.
    loader: Option<Box<Loader<'a>>>,
    interpreter: Interpreter,
}

impl<'a> Machine<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let state = State::default();
        let memory = Memory::default();
        let progress = Progress::default();
        Self::resume(
            plan,
            Checkpoint {
                next: EventIndex::FIRST,
                state,
                memory,
                progress,
            },
        )
    }

    /// It goes on as the machine did that recorded the checkpoint.
    pub fn resume(
        plan: &'a Plan<'a>,
        Checkpoint {
            next,
            state,
            memory,
            progress,
        }: Checkpoint,
    ) -> Self {
        Self {
            plan,
            recorder: Recorder::new(next, state, memory),
            progress,
            loader: None,
            interpreter: Interpreter::default(),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.progress.host == HostTask::Finished
    }

    /// Lets the loader, the host or one core do a bounded piece of work.
    pub fn turn(&mut self) {
        // The loader's state is in no checkpoint: it is quicker to prelink again than to store it.
        if self.loader.is_none() {
            self.recorder.begin_turn(&self.progress);
        }
        let task = self.progress.host;
        match task {
            HostTask::Prelink => self.prelink(),
            _ if self.is_host_waiting() && self.run_next_core() => {}
            _ => {
                if matches!(task, HostTask::AwaitReply { .. }) && self.is_host_waiting() {
                    self.stop_sleepers();
                    if self.editor().make_due() {
                        return;
                    }
                }
                match task {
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
                if (task, self.progress.host)
                    == (
                        HostTask::Load {
                            done: self.plan.libraries.len() as u32,
                        },
                        HostTask::AwaitEnd,
                    )
                {
                    self.editor().make_usual_in_memory(true);
                }
                if self.is_finished() {
                    self.stop_sleepers();
                }
            }
        }
        // An edit may wake a core that had come to its end.
        if self.editor().make_due() && task == HostTask::AwaitEnd {
            self.progress.host = task;
        }
        if self.is_finished() {
            self.recorder.seal();
        }
    }

    fn editor(&mut self) -> Editor<'_> {
        Editor {
            plan: self.plan,
            recorder: &mut self.recorder,
            progress: &mut self.progress,
        }
    }

    fn cores(&self) -> impl Iterator<Item = CoreId> + Clone + use<> {
        CoreId::first(self.plan.recipe.target.cores)
    }

    fn is_host_waiting(&self) -> bool {
        self.recorder.state().host.released
            && match self.progress.host {
                HostTask::AwaitBoot => !self
                    .cores()
                    .all(|core| self.progress.cores[core.index()].has_rested),
                HostTask::AwaitReply { done } => !host::has_reply(self.plan, &self.recorder, done),
                task => task == HostTask::AwaitEnd,
            }
    }

    /// Nothing is left that could wake them.
    fn stop_sleepers(&mut self) {
        for core in self.cores() {
            if let Activity::Asleep(stop) = self.recorder.state().core(core).activity {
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
                let is_edit_near = self.plan.next_edit(&self.progress).is_some();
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
            .cores()
            .cycle()
            .skip(self.progress.next_core.index())
            .take(count);
        let Some(core) = in_order.find(|&core| self.run(core)) else {
            return false;
        };
        self.progress.next_core = self
            .cores()
            .cycle()
            .nth(core.index() + 1)
            .unwrap_or_default();
        self.progress.cores[core.index()].has_rested |=
            self.recorder.state().core(core).activity != Activity::Running;
        true
    }

    fn run(&mut self, core: CoreId) -> bool {
        if let (Activity::Stalled, Some(firmware)) = (
            self.recorder.state().core(core).activity,
            &self.plan.recipe.firmware,
        ) {
            self.recorder.emit(Event::Start {
                core,
                pc: firmware.entry,
            });
            self.editor().make_usual_on(core);
        }
        let has_run = self.interpreter.turn(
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

impl Iterator for Machine<'_> {
    type Item = Batch;

    /// Runs until a chunk is complete.
    fn next(&mut self) -> Option<Batch> {
        while !self.is_finished() && !self.recorder.has_batches() {
            self.turn();
        }
        self.recorder.take_batch()
    }
}
