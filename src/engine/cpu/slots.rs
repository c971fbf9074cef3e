//! Runs the slots of a bundle on registers and plain pages.
//!
//! All slots read the old state, and a fault in one undoes them all. So each handler works out its
//! result and then runs the slots after it. Only when those have returned does it write.

use super::blocks::{Resolved, Unhandled};
use super::datapath::Datapath;
use super::handlers::{Chain, Outcome, Position, handle};
use crate::address::Addr;
use crate::isa::meaning::{Action, Movement, Transfer, VectorOp};
use crate::isa::mpu::Access;
use crate::isa::word_of;
use crate::model::Sink;
use crate::model::event::{Effect, EffectKind};
use std::marker::PhantomData;

/// The slots of one bundle. The exit says whether all could be done, and none is if one could not.
pub struct Slots<S>(PhantomData<S>);

impl<S: Sink + 'static> Chain for Slots<S> {
    type Sink = S;
    type Link = Resolved;
    type Exit = bool;
    const POSITION: Position = Position::InBundle;

    #[inline(always)]
    fn then(
        sink: &mut S,
        path: &mut Datapath,
        slot: &Resolved,
        rest: &[Resolved],
        outcome: Outcome,
    ) -> bool {
        let Outcome {
            effect, jump, sums, ..
        } = outcome;
        if jump.is_some() {
            path.jump = jump;
        }
        let is_done = sink.short_slot(&slot.key, effect, sums) && run(sink, path, rest);
        if is_done && effect.shape.is(EffectKind::Store) {
            path.store(&effect, &[]);
        } else if is_done {
            path.set_register(effect, slot.written, Addr(0));
        }
        is_done
    }

    fn refuse(sink: &mut S, path: &mut Datapath, slot: &Resolved, rest: &[Resolved]) -> bool {
        let Some(own) = path.blocks.unhandled(slot) else {
            return false;
        };
        match own.meaning.action {
            Action::Vector(_) if own.registers[0].is_none() => {
                compute_scalar(sink, path, slot, rest, own)
            }
            Action::Vector(_) => compute(sink, path, slot, rest, own),
            Action::Transfer(Transfer { is_store: true, .. }) => {
                move_bytes::<S, true>(sink, path, slot, rest, own)
            }
            _ => move_bytes::<S, false>(sink, path, slot, rest, own),
        }
    }
}

/// Runs `slots`, and says whether it could.
#[inline(always)]
pub fn run<S: Sink + 'static>(sink: &mut S, path: &mut Datapath, slots: &[Resolved]) -> bool {
    slots
        .split_first()
        .is_none_or(|(first, rest)| handle::<Slots<S>>(sink, path, first, rest))
}

/// Works out the results of an operation, and leaves them in the slot's place.
#[inline(always)]
fn evaluate(path: &mut Datapath, slot: &Resolved, own: &Unhandled, op: &VectorOp) {
    let scalar = path.core.physical(slot.registers[1]);
    op.evaluate(
        &own.meaning,
        path.core.wide.space(),
        scalar,
        &mut path.results[slot.slot.index()],
    );
}

/// An operation whose result is an address register.
#[inline(never)]
fn compute_scalar<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    slot: &Resolved,
    rest: &[Resolved],
    own: &Unhandled,
) -> bool {
    let Action::Vector(op) = &own.meaning.action else {
        return false;
    };
    evaluate(path, slot, own, op);
    let value = word_of(&path.results[slot.slot.index()][0][..4]);
    let effect = Effect::Set {
        register: slot.result,
        value,
    }
    .flat(slot.slot);
    path.is_routine(slot.stack_use, effect)
        && Slots::then(
            sink,
            path,
            slot,
            rest,
            Outcome {
                effect,
                ..Outcome::default()
            },
        )
}

#[inline(never)]
fn compute<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    slot: &Resolved,
    rest: &[Resolved],
    own: &Unhandled,
) -> bool {
    let (Action::Vector(op), [Some(first), second]) = (&own.meaning.action, own.registers) else {
        return false;
    };
    if !sink.short_slot(&slot.key, own.effect, [true; 2]) {
        return false;
    }
    evaluate(path, slot, own, op);
    let (results, second) = (
        &path.results[slot.slot.index()],
        second.filter(|_| op.results == 2),
    );
    sink.add_data(&results[0], first.size);
    if let Some(second) = second {
        sink.add_data(&results[1], second.size);
    }
    let is_done = run(sink, path, rest);
    if is_done {
        let results = &path.results[slot.slot.index()];
        path.core.wide.set(first, op.result, &results[0]);
        if let Some(second) = second {
            path.core.wide.set(second, op.result, &results[1]);
        }
    }
    is_done
}

#[inline(never)]
fn move_bytes<S: Sink + 'static, const IS_STORE: bool>(
    sink: &mut S,
    path: &mut Datapath,
    slot: &Resolved,
    rest: &[Resolved],
    own: &Unhandled,
) -> bool {
    let (Action::Transfer(transfer), Some(register)) = (&own.meaning.action, own.registers[0])
    else {
        return false;
    };
    let [_, base, second, _] = slot.operands::<0>(path.core, false);
    let Movement {
        address,
        size: width,
        base,
    } = transfer.movement(base, second);
    let access = if IS_STORE {
        Access::Store
    } else {
        Access::Load
    };
    let Some(page) =
        path.pages
            .unwatched_span(access, address, width, transfer.is_aligned, path.watched)
    else {
        return false;
    };
    let ([bytes, _], sharing) = (&mut path.results[slot.slot.index()], page.sharing);
    let (first, size) = if IS_STORE {
        transfer.to_memory(&path.core.wide.space()[register.offset.into()..], bytes);
        (
            Effect::StoreWide {
                width,
                sharing,
                address,
                data: Default::default(),
            }
            .flat(slot.slot),
            width,
        )
    } else {
        let Some(loaded) = path.memory.bytes(page.id, address, width) else {
            return false;
        };
        transfer.to_register(loaded, bytes);
        (
            Effect::Read {
                width,
                sharing,
                address,
            }
            .flat(slot.slot),
            register.size,
        )
    };
    if !sink.short_slot(&slot.key, first, [true; 2]) {
        return false;
    }
    sink.add_data(bytes, size);
    if !run(sink, path, rest) {
        return false;
    }
    let [bytes, _] = &path.results[slot.slot.index()];
    if IS_STORE {
        if path
            .memory
            .store_bytes(page.id, address, &bytes[..size.into()])
            .is_none()
        {
            path.store_anywhere(&first, &{ *bytes });
        }
        path.note_store(address, width);
    } else {
        path.core.wide.set(register, transfer.lanes, bytes);
    }
    if let Some(Addr(base)) = base {
        path.core.address_registers[slot.registers[1].index()] = base;
    }
    true
}
