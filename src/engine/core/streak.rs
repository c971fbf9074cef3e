//! The quick way through a run of ordinary instructions.
//!
//! The whole core must be ready for a fault, a finding or a device at every instruction, and that
//! costs more than the instruction does. A streak takes only what needs none of it: code that has
//! been fetched before, and RAM that has been allowed before. It ends, having changed nothing, at
//! any other instruction, and the whole core then runs that one.

use super::bundle::written_by;
use super::cache::{CodeCache, Fetched, PageCache, Slots};
use super::common::{self, Outcome, Ports, Successor, hardware_loop};
use super::polling::{self, Touch};
use super::stack::StackUse;
use super::{Cpu, MAX_WRITTEN_MEMORY, access};
use crate::address::Addr;
use crate::engine::recorder::CoreRecorder;
use crate::isa::mpu::Access;
use crate::isa::{Code, Special, dispatch};
use crate::model::event::{Body, EffectKind, FlatEffect, LongBody, SlotId, Step};
use crate::model::{Bank, Cell, Conduct, CoreState, LoopWatch, Pacing, Window};
use crate::target::Sharing;

struct Streak<'a> {
    recorder: CoreRecorder<'a>,
    pages: &'a PageCache,
    conduct: &'a mut Conduct,
    /// Of a loop that may be polling.
    watch: Option<&'a mut LoopWatch>,
    /// No common action changes these two.
    window: Window,
    vector: Addr,
}

/// The instruction is one for the whole core.
struct NotOrdinary;

#[derive(PartialEq)]
enum Course {
    Onwards,
    JumpedBack { is_idle: bool },
    AtBundle,
    NotRun,
}

impl Ports for Streak<'_> {
    type Refusal = NotOrdinary;
    #[inline(always)]
    fn state(&self) -> &CoreState {
        self.recorder.state()
    }
    #[inline(always)]
    fn window(&self) -> Window {
        Window::at(self.window.pane())
    }
    #[inline(always)]
    fn conduct(&mut self) -> &mut Conduct {
        self.conduct
    }

    #[inline(always)]
    fn load(
        &mut self,
        address: Addr,
        width: u8,
        is_literal: bool,
    ) -> Result<(Sharing, u32), NotOrdinary> {
        let sharing = self.allowed(Access::Load, address, width)?;
        let word = self.word_at(sharing, address);
        if access::has_poison(&word) {
            return Err(NotOrdinary);
        }
        self.note(Touch::loading(is_literal), sharing, address, width)?;
        Ok((sharing, access::part_of(word, address, width)))
    }

    #[inline(always)]
    fn store(&mut self, address: Addr, width: u8, _: u32) -> Result<Sharing, NotOrdinary> {
        if self.recorder.memory().bytes_on_cores() > MAX_WRITTEN_MEMORY {
            return Err(NotOrdinary);
        }
        let sharing = self.allowed(Access::Store, address, width)?;
        self.note(Touch::Store, sharing, address, width)
            .map(|()| sharing)
    }

    #[inline(always)]
    fn may_be_tail_chain(&self, target: Addr) -> bool {
        dispatch::is_handlers_return(target - self.vector)
    }
}

impl Streak<'_> {
    #[inline(always)]
    fn word_at(&self, sharing: Sharing, address: Addr) -> [Cell; 4] {
        self.recorder
            .memory()
            .within_page(Bank::of(sharing, self.recorder.core).at(Addr(address.0 & !3)))
    }

    /// If the whole core notes the same access again, that changes nothing.
    #[inline(always)]
    fn note(
        &mut self,
        touch: Touch,
        sharing: Sharing,
        address: Addr,
        width: u8,
    ) -> Result<(), NotOrdinary> {
        if self.watch.is_none() {
            return Ok(());
        }
        let value = access::part_of(self.word_at(sharing, address), Addr(0), 4);
        let touched = Bank::of(sharing, self.recorder.core)
            .at(address)
            .span(width.into());
        let watch = self
            .watch
            .as_mut()
            .filter(|watch| watch.words.len() < polling::MOST_WORDS)
            .ok_or(NotOrdinary)?;
        polling::note(
            watch,
            touch,
            touched,
            value,
            self.recorder.state().instructions,
        );
        Ok(())
    }

    #[inline(always)]
    fn allowed(&self, access: Access, address: Addr, width: u8) -> Result<Sharing, NotOrdinary> {
        let is_aligned = address.0 & (u32::from(width) - 1) == 0;
        self.pages
            .get(access, address)
            .filter(|_| is_aligned)
            .ok_or(NotOrdinary)
    }

    #[inline(always)]
    fn complete(&mut self, fetched: &Fetched, jump: Option<Addr>, body: impl FnOnce() -> Body) {
        let Successor { next, looped } = Successor::of(
            fetched.pc + fetched.length,
            jump,
            hardware_loop(self.state()),
        );
        self.recorder.emit(Step {
            core: self.recorder.core,
            window: self.window(),
            pc: fetched.pc,
            next,
            looped,
            body: body(),
        });
    }

    #[inline(always)]
    fn is_routine(&mut self, fetched: &Fetched, effect: FlatEffect) -> bool {
        fetched.stack_use == StackUse::None || fetched.stack_use.is_routine(effect, self.conduct)
    }

    #[inline(always)]
    fn scalar(&mut self, fetched: &Fetched, word: u32) -> Course {
        let course = common::execute(
            self,
            fetched.pc,
            SlotId(0),
            &fetched.meaning,
            #[inline(always)]
            |streak, Outcome { effect, jump }| {
                if !streak.is_routine(fetched, effect) {
                    return Course::NotRun;
                }
                streak.complete(fetched, jump, || Body::Short { word, effect });
                if jump.is_some_and(|target| target <= fetched.pc)
                    && effect.shape.is(EffectKind::Nothing)
                {
                    return Course::JumpedBack { is_idle: true };
                }
                Course::Onwards
            },
        );
        course.ok().flatten().unwrap_or(Course::NotRun)
    }

    #[inline(always)]
    fn bundle(&mut self, fetched: &Fetched, slots: &Slots) -> Course {
        let mut body = LongBody::of(fetched.code);
        let mut jump = None;
        let mut written = 0;
        for &(slot, ref meaning) in &slots.operations {
            let fits = common::execute(
                self,
                fetched.pc,
                slot,
                meaning,
                #[inline(always)]
                |streak, outcome| {
                    let clashes = jump.and(outcome.jump).is_some()
                        || written & written_by(&outcome.effect) != 0;
                    jump = jump.or(outcome.jump);
                    if !outcome.effect.shape.is(EffectKind::Nothing) {
                        written |= written_by(&outcome.effect);
                        body.push(outcome.effect);
                    }
                    !clashes && streak.is_routine(fetched, outcome.effect)
                },
            );
            if !matches!(fits, Ok(Some(true))) {
                return Course::NotRun;
            }
        }
        self.recorder.count_assumed(slots.assumed);
        let is_idle = body.is_empty();
        self.complete(fetched, jump, || Body::Long(body));
        if jump.is_some_and(|target| target <= fetched.pc) {
            return Course::JumpedBack { is_idle };
        }
        Course::Onwards
    }

    /// Gives how it ended, and at which instruction. The loop is quicker without the code for
    /// bundles, so it gains that at the first of them.
    #[inline(never)]
    fn run<const HAS_BUNDLES: bool>(mut self, code: &mut CodeCache, most: u64) -> (Course, Addr) {
        let mut pc = self.state().pc;
        let rights_changes = self.pages.changes;
        let mut left = most.min(self.recorder.room());
        while left > 0 {
            left -= 1;
            let fetched = &*code.slot(pc);
            let changes = self.recorder.memory().watched_writes() + rights_changes;
            let course = match (fetched.code, &fetched.slots) {
                _ if fetched.pc != pc || fetched.changes != Some(changes) => Course::NotRun,
                (Code::Scalar(word), _) => self.scalar(fetched, word),
                (_, Some(slots)) if HAS_BUNDLES => self.bundle(fetched, slots),
                (_, Some(_)) => Course::AtBundle,
                (_, None) => Course::NotRun,
            };
            if course != Course::Onwards {
                return (course, pc);
            }
            pc = self.state().pc;
        }
        (Course::NotRun, pc)
    }
}

impl Cpu<'_> {
    /// Runs ordinary instructions, at most until the core has run `end` in all.
    #[inline]
    pub(super) fn run_streaks(&mut self, code: &mut CodeCache, end: u64) {
        let mut has_bundles = false;
        while !(self.is_observed | self.must_pause) && self.special(Special::Ms) == 0 {
            let most = end - self.state().instructions;
            let window = self.state().window();
            let vector = self.in_vector(0);
            let Pacing { conduct, watch, .. } = &mut self.progress.cores[self.core.index()];
            let streak = Streak {
                window,
                vector,
                recorder: self.recorder.of_core(self.core),
                pages: self.pages,
                conduct,
                watch: watch.as_mut().filter(|_| self.is_watched),
            };
            let (course, pc) = if has_bundles {
                streak.run::<true>(code, most)
            } else {
                streak.run::<false>(code, most)
            };
            match course {
                Course::JumpedBack { is_idle } => {
                    self.pc = pc;
                    self.jumped_back(is_idle);
                }
                Course::AtBundle => has_bundles = true,
                Course::Onwards | Course::NotRun => return,
            }
        }
    }
}
