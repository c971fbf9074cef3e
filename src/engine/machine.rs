//! The whole machine as a value, which goes on a turn at a time.

use super::checks::{ENDLESS, KernelRules};
use super::cpu::Cores;
use super::edits::{Editor, Filled};
use super::host::{self, Host};
use super::loader::{Loader, Prelink};
use super::plan::{HostWork, Plan};
use super::progress::{HostTask, Progress};
use super::recorder::Recorder;
use crate::address::{CoreId, Region};
use crate::model::event::{Event, Polled, Sleep, Stop, StopReason};
use crate::model::{Activity, Checkpoint, EventIndex, Memory, Sink, State};

/// How many instructions a core runs in one turn.
const TURN_LENGTH: u32 = 1000;
/// How many instructions a trial may run, and after how many it looks for a wait each time.
const TRIAL_LENGTH: u32 = 100_000;
const TRIAL_TURN: u32 = 25;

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
    cores: Cores<S>,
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
            cores: Cores::new(),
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

    /// The same without a copy of the memory, which can be very large.
    pub fn into_checkpoint(self) -> Option<Checkpoint> {
        Some(Checkpoint {
            progress: self.saved_progress()?,
            next: self.recorder.next(),
            state: self.recorder.state,
            memory: self.recorder.memory,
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

    /// Runs `core` with no other, until it waits or comes to rest, and gives the bytes that its wait reads.
    /// The state may be from any event, so the checks forget what they knew.
    pub fn run_alone(mut self, core: CoreId) -> Vec<Region> {
        self.progress.checks.kernel = KernelRules::default();
        (self.progress.checks.polling, self.progress.timing) = Default::default();
        for _ in 0..TRIAL_LENGTH / TRIAL_TURN {
            self.cores.turn(
                self.plan,
                &mut self.recorder,
                &mut self.progress,
                core,
                TRIAL_TURN,
            );
            self.recorder.end_turn(false);
            let state = self.recorder.state.core(core);
            if state.activity != Activity::Running || self.progress.host == HostTask::Finished {
                return Polled::awaited_among(&state.polled)
                    .iter()
                    .map(|(span, _)| span.region)
                    .collect();
            }
            if let Some(waits) = self
                .progress
                .checks
                .kernel
                .hangs
                .review([core].into_iter(), 0)
            {
                return waits.into_iter().flat_map(|(_, wait)| wait.read).collect();
            }
        }
        Vec::new()
    }

    /// Puts the running cores to sleep once all of them wait. Nothing wakes them, so the host finds the hang.
    fn end_endless_waits(&mut self) {
        let state = &self.recorder.state;
        let running = self
            .ids()
            .filter(|&core| state.core(core).activity == Activity::Running);
        let Some(waits) = self.progress.checks.kernel.hangs.review(running, ENDLESS) else {
            return;
        };
        for (core, wait) in waits {
            let stop = Stop {
                core,
                pc: wait.pc,
                reason: StopReason::Polling,
            };
            let polled = vec![Polled::of(wait.last.bytes, wait.last.value)];
            self.recorder
                .emit(Event::Sleep(Box::new(Sleep { stop, polled })));
        }
    }

    /// Lets the loader, the host or one core do a bounded piece of work.
    fn turn(&mut self) {
        let task = self.progress.host;
        match task {
            HostTask::Prelink => self.prelink(),
            _ if self.is_host_waiting() && self.run_next_core() => self.end_endless_waits(),
            _ if self.is_at_rest(task) && self.editor().play_at_rest() => {}
            _ => self.run_host(task),
        }
        // An edit may wake a core that had come to its end.
        if !self.plan.edits().is_empty() && self.editor().make_due() && task == HostTask::AwaitEnd {
            self.progress.host = task;
        }
    }

    /// Whether a script's `wait` ends here, where no core has had a turn. The built-in firmware's host has work
    /// of its own, and then a `wait` lasts until the next request, or the end.
    fn is_at_rest(&mut self, task: HostTask) -> bool {
        match task {
            HostTask::Request { done } => match self.plan.work.get(done as usize) {
                Some(HostWork::Input(_)) => false,
                Some(_) => self.editor().has_run_since_a_step(),
                None => true,
            },
            HostTask::AwaitReply { .. } | HostTask::AwaitEnd => self.is_host_waiting(),
            _ => false,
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
            HostTask::Release => self.editor().make_usual_in_memory(Filled::Firmware),
            HostTask::Request { done: 0 } => self.editor().make_usual_in_memory(Filled::Library),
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
                self.editor().make_usual_in_memory(Filled::Library)
            }
            HostTask::Request { done: done @ 1.. }
                if matches!(
                    self.plan.work.get(done as usize - 1..).unwrap_or_default(),
                    [HostWork::Input(_)]
                        | [
                            HostWork::Input(_),
                            HostWork::Request(_)
                                | HostWork::Call { .. }
                                | HostWork::Memset { .. }
                                | HostWork::Unload(_),
                            ..
                        ]
                ) =>
            {
                self.editor().make_usual_in_memory(Filled::Inputs)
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
        let core = if self.plan.recipe.target.cycles.is_some() {
            self.run_earliest()
        } else {
            self.run_in_rotation()
        };
        let Some(core) = core else { return false };
        self.progress.has_rested[core.index()] |=
            self.state().core(core).activity != Activity::Running;
        true
    }

    fn run_in_rotation(&mut self) -> Option<CoreId> {
        let count = self.plan.recipe.target.cores.into();
        let mut in_order = self
            .ids()
            .cycle()
            .skip(self.progress.next_core.index())
            .take(count);
        let core = in_order.find(|&core| self.run_core(core, TURN_LENGTH))?;
        self.progress.next_core = self.ids().cycle().nth(core.index() + 1).unwrap_or_default();
        Some(core)
    }

    /// Runs the core with the lowest clock, once those that can wake have done so.
    fn run_earliest(&mut self) -> Option<CoreId> {
        if !std::mem::take(&mut self.progress.timing.has_yielded) {
            for core in self.ids() {
                if matches!(self.state().core(core).activity, Activity::Asleep(_)) {
                    self.run_core(core, 0);
                }
            }
        }
        const RANKS: u64 = crate::address::MAX_CORES as u64;
        // A rank is a core's clock, and below that its number.
        let (mut lowest, mut next, mut are_all_awake) = (u64::MAX, u64::MAX, true);
        let cores = self
            .state()
            .cores
            .iter()
            .zip(&self.progress.timing.clocks.cores);
        for (number, (core, clock)) in (0..self.plan.recipe.target.cores).zip(cores) {
            match core.activity {
                Activity::Running | Activity::Stalled => {
                    let rank = clock.now * RANKS + u64::from(number);
                    (lowest, next) = (lowest.min(rank), next.min(lowest.max(rank)));
                }
                Activity::Asleep(_) => are_all_awake = false,
                _ => {}
            }
        }
        self.progress.timing.are_all_awake = are_all_awake;
        self.progress.timing.horizon = (next != u64::MAX).then_some(next / RANKS);
        let earliest = CoreId::try_from((lowest % RANKS) as u8)
            .ok()
            .filter(|_| lowest != u64::MAX);
        earliest.filter(|&core| self.run_core(core, TURN_LENGTH))
    }

    fn run_core(&mut self, core: CoreId, instructions: u32) -> bool {
        if let (Activity::Stalled, Some(firmware)) =
            (self.state().core(core).activity, &self.plan.recipe.firmware)
        {
            self.recorder.emit(Event::Start {
                core,
                pc: firmware.entry,
            });
            self.editor().make_usual_on(core);
            self.editor().play();
        }
        self.progress.timing.is_held = self.editor().awaits_rest();
        let has_run = self.cores.turn(
            self.plan,
            &mut self.recorder,
            &mut self.progress,
            core,
            instructions,
        );
        self.editor().make_usual_on(core);
        has_run
    }
}
