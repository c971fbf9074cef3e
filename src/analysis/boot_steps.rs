//! Names the steps of a boot from what its code does, since real firmware has no symbols.
//!
//! Most steps show in a single instruction, such as a write to the MPU. The clearing of `.bss` is
//! the first sweep of zeros once there is a stack. A program's later sweeps look the same, so a
//! core's boot ends at the first call that follows, or once it has long shown no step.

use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::isa::{Op, Special};
use crate::model::event::{Effect, Event, Phase, Step};
use crate::model::{EventIndex, EventRange, Scanned};
use crate::program::SectionKind;
use crate::text::counted;
use crate::timeline::Timeline;
use crate::trace::Ending;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

/// A core that runs this many instructions and takes no step has booted.
const LONGEST_PAUSE: u32 = 10_000;
/// How many events of the boot are examined. Looking further would delay the first frame.
const MOST_EVENTS: u64 = 1_000_000;
/// A run of fewer zero bytes than this is taken to clear a variable, and not a section.
const SHORTEST_SWEEP: u32 = 16;

/// What a step of a boot sets up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum BootStepKind {
    /// The dispatch vector, by a write to VECBASE or ISB.
    Vector,
    /// The cache, by a cache operation or a write to MEMCTL or PREFCTL.
    Cache,
    /// The register windows, by a write to WB.
    Windows,
    /// The memory protection unit, by a write to an entry or to MPUENB.
    #[strum(to_string = "MPU")]
    Mpu,
    /// The stack, by loading a constant into a1 or by a write to ISL or KSL.
    Stack,
    /// The variables that start at 0, by a sweep of stores that clears them.
    #[strum(to_string = ".bss")]
    Bss,
}

/// A stretch of one core's boot that sets up one thing.
#[derive(Clone, Debug)]
pub struct BootStep {
    /// What the step sets up.
    pub kind: BootStepKind,
    /// The core that takes the step.
    pub core: CoreId,
    /// The events from the step's first instruction to its last. Other cores' may lie among them.
    pub events: EventRange,
    /// How many cache lines, MPU entries or bytes it dealt with.
    count: u32,
    /// The stack pointer, or where the zeros start.
    address: Option<Addr>,
}

impl BootStep {
    /// Says what the step does, as in "set up the MPU, in 3 writes".
    pub fn sentence(&self) -> String {
        let at = |word| {
            self.address
                .map(|address| format!(" {word} {address}"))
                .unwrap_or_default()
        };
        match (self.kind, self.count) {
            (BootStepKind::Vector, _) => "set up the dispatch vector".into(),
            (BootStepKind::Cache, 0) => "set the cache's controls".into(),
            (BootStepKind::Cache, count) => {
                format!("set up the cache, in {}", counted(count, "operation"))
            }
            (BootStepKind::Windows, _) => "turn on the register windows".into(),
            (BootStepKind::Mpu, count) => format!("set up the MPU, in {}", counted(count, "write")),
            (BootStepKind::Stack, _) => format!("set up the stack{}", at("at")),
            (BootStepKind::Bss, count) => {
                format!("clear .bss, {}{}", counted(count, "byte"), at("from"))
            }
        }
    }
}

/// Each core's steps, in order.
#[derive(Debug, Default)]
pub struct BootSteps([Vec<BootStep>; MAX_CORES]);

impl BootSteps {
    /// The steps that `core` took, in order.
    pub fn of_core(&self, core: CoreId) -> &[BootStep] {
        &self.0[core.index()]
    }

    /// The step that an instruction belongs to.
    pub fn holding(&self, index: EventIndex, event: &Event) -> Option<&BootStep> {
        let steps = self.of_core(event.step()?.core);
        steps
            .get(steps.partition_point(|step| step.events.end <= index))
            .filter(|step| step.events.contains(index))
    }
}

/// Whether `step` loads a constant. Only that places the stack: a function that makes room on the
/// stack works from the old a1.
fn loads_a_constant(step: &Step) -> bool {
    let mut operations = step.code().decoded().operations().into_iter().flatten();
    operations.any(|operation| matches!(operation.op, Some(Op::Const16 | Op::L32r | Op::Movi)))
}

/// One core's boot so far.
#[derive(Default)]
struct Boot {
    steps: Vec<BootStep>,
    /// The zeros that it has just stored side by side, with the event of the first.
    sweep: Option<(EventIndex, Region)>,
    /// How many instructions the core has run since its last step.
    pause: u32,
    is_over: bool,
}

impl Boot {
    fn has(&self, kind: BootStepKind) -> bool {
        self.steps.iter().rev().any(|step| step.kind == kind)
    }

    /// Records a step, or extends the last step if that is of the same kind.
    fn note(
        &mut self,
        kind: BootStepKind,
        core: CoreId,
        events: EventRange,
        count: u32,
        address: Option<Addr>,
    ) {
        self.pause = 0;
        match self.steps.last_mut() {
            Some(last) if last.kind == kind => {
                last.events.end = events.end;
                last.count += count;
                last.address = if kind == BootStepKind::Stack {
                    address.or(last.address)
                } else {
                    last.address
                };
            }
            _ => self.steps.push(BootStep {
                kind,
                core,
                events,
                count,
                address,
            }),
        }
    }

    fn follow(&mut self, timeline: &Timeline, index: EventIndex, step: &Step) {
        use BootStepKind::*;
        self.pause += 1;
        let this = index.until(index + 1);
        for effect in step.effects() {
            let (kind, count, address) = match effect {
                Effect::Cache { .. } => (Cache, 1, None),
                Effect::Mpu { .. } => (Mpu, 1, None),
                Effect::Special { special, .. } => match special {
                    Special::Vecbase | Special::Isb => (Vector, 0, None),
                    Special::Memctl | Special::Prefctl => (Cache, 0, None),
                    Special::Wb => (Windows, 0, None),
                    Special::Mpuenb => (Mpu, 0, None),
                    Special::Isl | Special::Ksl => (Stack, 0, None),
                    _ => continue,
                },
                Effect::Set { register, value }
                | Effect::Load {
                    register, value, ..
                } if register.number() == 1 && value != 0 && loads_a_constant(step) => {
                    (Stack, 0, Some(Addr(value)))
                }
                Effect::Store {
                    address,
                    width,
                    value,
                    ..
                } => {
                    self.store(
                        timeline,
                        index,
                        step,
                        Region::new(address, width.into()),
                        value,
                    );
                    continue;
                }
                _ => continue,
            };
            self.note(kind, step.core, this, count, address);
        }
        self.is_over = self.pause > LONGEST_PAUSE || (step.is_call() && self.has(Bss));
    }

    fn store(
        &mut self,
        timeline: &Timeline,
        index: EventIndex,
        &Step { core, pc, .. }: &Step,
        stored: Region,
        value: u32,
    ) {
        let known = self
            .sweep
            .take()
            .filter(|(_, sweep)| sweep.base + sweep.size == stored.base);
        if value != 0 || !self.has(BootStepKind::Stack) {
            return;
        }
        let (first, before) = known.unwrap_or((index, Region::new(stored.base, 0)));
        let sweep = Region::new(before.base, before.size + stored.size);
        self.sweep = Some((first, sweep));
        // If the file that this code is in has named sections, they decide whether this can be `.bss`.
        let program = timeline.symbols().program();
        let is_possible = || {
            let mut sections = program.sections_at(sweep.base).map(|id| &program[id]);
            let file = timeline
                .symbols()
                .spot(pc)
                .section
                .map(|id| program[id].file);
            match program.sections().any(|section| {
                Some(section.file) == file
                    && section.has_own_name
                    && section.kind == SectionKind::Zeroed
            }) {
                true => sections.any(|section| section.kind == SectionKind::Zeroed),
                false => !sections.any(|section| section.has_own_name),
            }
        };
        let is_counted = before.size >= SHORTEST_SWEEP
            && self
                .steps
                .last()
                .is_some_and(|last| last.events.end > first);
        if is_counted {
            self.note(
                BootStepKind::Bss,
                core,
                first.until(index + 1),
                stored.size,
                None,
            );
        } else if before.size < SHORTEST_SWEEP && sweep.size >= SHORTEST_SWEEP && is_possible() {
            self.note(
                BootStepKind::Bss,
                core,
                first.until(index + 1),
                sweep.size,
                Some(sweep.base),
            );
        }
    }
}

/// Finds each core's boot steps. A run that is still being recorded gives the steps so far, and a
/// damaged one gives those before the damage.
pub fn boot_steps(timeline: &Timeline) -> Arc<BootSteps> {
    if let Some(known) = timeline.memo::<OnceLock<Arc<BootSteps>>>().get() {
        return known.clone();
    }
    let mut boots: [Boot; MAX_CORES] = Default::default();
    let cores = usize::from(timeline.target().cores);
    let phase = timeline.phase(Phase::Boot);
    let mut is_final =
        timeline.ending() != Ending::Recording || (!phase.is_empty() && phase.end < timeline.end());
    for summary in timeline.summaries_in(phase) {
        if boots[..cores].iter().all(|boot| boot.is_over)
            || summary.events.start - phase.start > MOST_EVENTS
        {
            is_final = true;
            break;
        }
        let scanned = timeline.scan(
            summary,
            crate::model::Selector::ALL,
            |&Scanned { index, event, .. }| {
                match event {
                    Event::Step(step) if !boots[step.core.index()].is_over => {
                        boots[step.core.index()].follow(timeline, index, step)
                    }
                    Event::Stop(_) | Event::Sleep(_) => {
                        boots[event.core().unwrap_or_default().index()].is_over = true
                    }
                    _ => {}
                }
                if boots[..cores].iter().all(|boot| boot.is_over) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(crate::model::Repeats::Wanted)
                }
            },
        );
        if scanned.is_err() {
            is_final = false;
            break;
        }
    }
    let steps = Arc::new(BootSteps(boots.map(|boot| boot.steps)));
    if is_final {
        _ = timeline
            .memo::<OnceLock<Arc<BootSteps>>>()
            .set(steps.clone());
    }
    steps
}
