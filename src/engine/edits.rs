//! Makes the user's edits. Until one is due, a run is the same as without it, so that a fork can
//! share the past.

use super::Plan;
use super::plan::{HostWork, is_made_once};
use crate::address::{Addr, CoreId};
use crate::engine::progress::Progress;
use crate::engine::recorder::Recorder;
use crate::isa::{AddressRegister, Lane, LaneType, Line, Special, flix};
use crate::model::event::{Event, StopReason};
use crate::model::{Activity, Bank, EditEffect, Edited, EventIndex, RegisterName};
use crate::recipe::{Change, Edit, MOST_EDITED_BYTES, When};
use crate::target::{Sharing, Side};

use super::plan::pieces;
use crate::recipe::LoadedFile;

/// What the host has just written. An edit that came before its bytes were written would be lost.
#[derive(Clone, Copy, PartialEq)]
pub enum Filled {
    Firmware,
    Library,
    Inputs,
}

pub struct Editor<'a> {
    pub plan: &'a Plan<'a>,
    pub recorder: &'a mut Recorder,
    pub progress: &'a mut Progress,
}

impl Editor<'_> {
    pub(super) fn cores(&self) -> impl Iterator<Item = CoreId> + use<> {
        CoreId::first(self.plan.recipe.target.cores)
    }

    /// The first event after which an edit is still to be made.
    pub fn next_due(&self) -> Option<EventIndex> {
        self.plan
            .edits
            .next(&self.progress.edits_made)
            .map(|(event, _)| event)
    }

    /// How many instructions may run before the next edit could be due.
    pub fn instructions_until_next(&self) -> u64 {
        // An instruction that has more events than this also makes the core pause.
        const MOST_EVENTS: u64 = 16;
        self.next_due().map_or(u64::MAX, |event| {
            ((event - self.recorder.next()) / MOST_EVENTS).max(1)
        })
    }

    /// Makes the stub or the skip that stands in for the core's next instruction, which ends at
    /// `end`. Says whether there is one.
    pub fn replace(&mut self, core: CoreId, end: Addr, is_entry: bool) -> bool {
        let (state, next) = (self.recorder.state.core(core), self.recorder.next());
        let replaces = |edit: &&Edit| {
            edit.last_unchanged().is_none_or(|event| event < next)
                && self.has_played(edit)
                && edit
                    .change
                    .replaced_code()
                    .is_some_and(|code| code.contains(state.pc))
        };
        let Some(edit) = self.plan.edits.replacing.iter().copied().rfind(replaces) else {
            return false;
        };
        let Change::Stub {
            mut value,
            ref rest,
            zeroed,
            ..
        } = edit.change
        else {
            let loop_count = state
                .special(Special::Lcount)
                .checked_sub(1)
                .filter(|_| end.0 == state.special(Special::Lend));
            let to = loop_count.map_or(end, |_| Addr(state.special(Special::Lbeg)));
            self.emit(
                edit,
                Some(core),
                EditEffect::Skip {
                    pc: state.pc,
                    to,
                    loop_count,
                },
            );
            return true;
        };
        // Before its `entry`, a windowed function still sees its caller's registers.
        let link = if is_entry {
            AddressRegister::FIRST_OUTGOING
        } else {
            AddressRegister::RETURN_ADDRESS
        };
        let (window, register) = (state.window(), AddressRegister::from(link.number() + 2));
        let further = (register.number() + 1..).zip(rest.iter().take(3));
        let mut effects = Vec::from_iter(further.map(|(number, &value)| EditEffect::Register {
            window,
            register: RegisterName::Named(number.into()),
            value,
        }));
        if zeroed > 0 {
            value = state.a(register);
            let to = Bank::of(self.plan.memory_map.sharing_at(Addr(value)), core).at(Addr(value));
            effects.push(EditEffect::Bytes {
                to,
                bytes: vec![0; zeroed.min(MOST_EDITED_BYTES) as usize],
            });
        }
        effects.push(EditEffect::Stub {
            function: state.pc,
            to: Addr(state.a(link)),
            window,
            register,
            value,
        });
        effects
            .into_iter()
            .for_each(|effect| self.emit(edit, Some(core), effect));
        true
    }

    fn emit(&mut self, edit: &Edit, core: Option<CoreId>, effect: EditEffect) {
        self.recorder.emit(Event::Edit(Box::new(Edited {
            id: edit.id,
            core,
            effect,
        })));
    }

    fn set_lane(&mut self, edit: &Edit, core: CoreId, lane: Lane, value: u32) {
        let (window, register) = (
            self.recorder.state.core(core).window(),
            RegisterName::Lane(lane),
        );
        self.emit(
            edit,
            Some(core),
            EditEffect::Register {
                window,
                register,
                value,
            },
        );
    }

    /// Without a core, private memory is edited on all, and anything else on the first.
    fn make(&mut self, edit: &Edit, core: Option<CoreId>) {
        let id = core.unwrap_or_default();
        let state = self.recorder.state.core(id);
        let effect = match edit.change.clone() {
            Change::Load { address, file } => return self.load(edit, core, address, &file),
            Change::Nothing | Change::Core(_) | Change::Expect | Change::ExpectConsole(_) => {
                return self.emit(edit, core, EditEffect::Mark);
            }
            Change::Bytes { address, .. }
                if core.is_none()
                    && self.plan.memory_map.sharing_at(address) == Sharing::Private =>
            {
                return self.cores().for_each(|core| self.make(edit, Some(core)));
            }
            Change::Bytes {
                address,
                mut bytes,
                kept,
            } => {
                let to = Bank::of(self.plan.memory_map.sharing_at(address), id).at(address);
                let old = self.recorder.memory.cells(to, kept.len() as u32);
                for ((byte, kept), old) in bytes.iter_mut().zip(kept).zip(old) {
                    *byte |= old.value & kept;
                }
                return self.emit(edit, core, EditEffect::Bytes { to, bytes });
            }
            Change::HostBytes { to, bytes } => {
                return self.emit(edit, None, EditEffect::Bytes { to, bytes });
            }
            Change::Register {
                register: RegisterName::Wide(register),
                value,
            } => {
                return register
                    .lanes(LaneType::U32)
                    .for_each(|word| self.set_lane(edit, id, word, value));
            }
            Change::Lane { lane, bytes } => {
                // An event has room for one word, so a wider lane is set in pieces.
                let piece = match lane.of_type {
                    LaneType::I48 => LaneType::U16,
                    LaneType::I64 | LaneType::I96 => LaneType::U32,
                    own => own,
                };
                for bit in lane.bits().step_by(piece.bits()) {
                    let value = flix::bits_of(&bytes) >> (bit - lane.bits().start)
                        & ((1 << piece.bits()) - 1);
                    self.set_lane(edit, id, lane.register.lane_at(piece, bit), value as u32);
                }
                return;
            }
            Change::Register { register, value } => EditEffect::Register {
                window: state.window(),
                register,
                value,
            },
            Change::Pc(to) => EditEffect::Jump { to },
            Change::Pulse(line) => EditEffect::Pulse {
                line,
                word: Line::PENDING.with(state.externals.get(line.register()), 1),
            },
            Change::Stub { .. } | Change::Skip { .. } | Change::Rela { .. } => return,
        };
        let ends_wait = match (state.activity, &effect) {
            (Activity::Stopped(stop), EditEffect::Pulse { line, .. })
                if stop.reason == StopReason::Waiti =>
            {
                state.externals.would_wake(*line)
            }
            (Activity::Asleep(stop) | Activity::Stopped(stop), EditEffect::Jump { .. }) => {
                matches!(
                    stop.reason,
                    StopReason::Waiti | StopReason::Spin | StopReason::Polling
                )
            }
            (Activity::Asleep(stop) | Activity::Stopped(stop), _) => {
                matches!(stop.reason, StopReason::Spin | StopReason::Polling)
            }
            _ => false,
        };
        self.emit(edit, Some(id), effect);
        self.progress.checks.polling[id.index()].give_up();
        if ends_wait {
            self.recorder.emit(Event::Wake(id));
        }
    }

    fn load(&mut self, edit: &Edit, core: Option<CoreId>, address: Addr, file: &LoadedFile) {
        for piece in pieces(0, file, address, &self.plan.memory_map).unwrap_or_default() {
            let bytes = &file.input.bytes[piece.offset as usize..][..piece.region.size as usize];
            let is_for = |own| {
                core.map_or(
                    piece.sharing == Sharing::Private || own == CoreId::FIRST,
                    |core| core == own,
                )
            };
            for own in self.cores().filter(|&own| is_for(own)) {
                let to = Bank::of(piece.sharing, own).at(piece.region.base);
                self.emit(
                    edit,
                    core,
                    EditEffect::Bytes {
                        to,
                        bytes: bytes.to_vec(),
                    },
                );
            }
        }
    }

    /// Makes `edit`, and has each core that had given up on some bytes look at them again.
    pub(super) fn make_and_wake(&mut self, edit: &Edit, core: Option<CoreId>) {
        self.make(edit, core);
        for core in self.cores().filter(|_| edit.change.address().is_some()) {
            let activity = self.recorder.state.core(core).activity;
            if matches!(activity, Activity::Stopped(stop) if stop.reason == StopReason::Polling) {
                self.recorder.emit(Event::Wake(core));
            }
        }
    }

    /// Says whether it was still to be made for `once_for`.
    fn make_once(&mut self, edit: &Edit, core: Option<CoreId>, once_for: Option<CoreId>) -> bool {
        let is_new = is_made_once(edit) && self.progress.edits_made.insert((edit.id, once_for));
        if is_new {
            self.make_and_wake(edit, core);
        }
        is_new
    }

    /// Those whose event has happened. Says whether there were any.
    pub fn make_due(&mut self) -> bool {
        let mut has_edited = false;
        while let Some((event, edit)) = self.plan.edits.next(&self.progress.edits_made)
            && event < self.recorder.next()
            && let When::After { core, .. } = edit.when
        {
            has_edited |= self.make_once(edit, core.or_else(|| self.recorder.core_of(event)), None);
        }
        has_edited
    }

    pub fn make_on_reaching(&mut self, core: CoreId, pc: Addr) -> bool {
        let mut has_edited = false;
        for edit in self
            .plan
            .edits
            .reaching
            .iter()
            .filter(|edit| edit.when == When::Reaching(pc))
        {
            let is_shared = matches!(edit.change, Change::Bytes { address, .. } if self.plan.memory_map.sharing_at(address) == Sharing::Shared);
            has_edited |= self.make_once(edit, Some(core), (!is_shared).then_some(core));
        }
        has_edited | self.play_on_arrival(core, pc)
    }

    /// Makes the edits of memory that have no time of their own, and whose bytes have now been filled.
    pub fn make_usual_in_memory(&mut self, filled: Filled) {
        let plan = self.plan;
        let filled_at = |address| {
            let holds = |work: &HostWork| matches!(work, HostWork::Input(piece) if piece.region.contains(address));
            if plan.is_built_in() && plan.work.iter().any(holds) {
                Filled::Inputs
            } else if plan.recipe.blob.is_some()
                && Side::BOTH
                    .into_iter()
                    .any(|side| plan.recipe.target.window(side).contains(address))
            {
                Filled::Library
            } else {
                Filled::Firmware
            }
        };
        for edit in &plan.edits.usual {
            if edit.change.address().map(filled_at) == Some(filled) {
                self.make_once(edit, None, None);
            }
        }
    }

    /// Registers are edited as a core starts, and lines are pulsed when it first waits.
    #[inline]
    pub fn make_usual_on(&mut self, core: CoreId) {
        for edit in &self.plan.edits.usual {
            let waits = matches!(self.recorder.state.core(core).activity, Activity::Asleep(stop) | Activity::Stopped(stop) if matches!(stop.reason, StopReason::Waiti | StopReason::Spin | StopReason::Polling));
            if matches!(
                edit.change,
                Change::Register { .. } | Change::Lane { .. } | Change::Pc(_)
            ) || (waits && matches!(edit.change, Change::Pulse(_)))
            {
                self.make_once(edit, Some(core), Some(core));
            }
        }
    }
}
