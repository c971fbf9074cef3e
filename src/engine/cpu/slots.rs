//! Runs the slots of a bundle on registers and plain pages.
//!
//! All slots read the old state, and a fault in one undoes them all. So each handler works out its
//! result and then runs the slots after it. Only when those have returned does it write.

use super::datapath::Datapath;
use super::handlers::{Chain, Handler, Outcome, Position, handle};
use super::resolved::{HandlerId, Resolved, Undefined};
use crate::address::Addr;
use crate::isa::meaning::{Action, Movement, VectorOp};
use crate::isa::mpu::Access;
use crate::isa::word_of;
use crate::model::Sink;
use crate::model::event::{Effect, EffectKind, FlatEffect};
use std::marker::PhantomData;

/// The slots of one bundle. The exit says whether all could be done, and none is if one could not.
pub struct Slots<S>(PhantomData<S>);

impl<S: Sink + 'static> Chain for Slots<S> {
    type Sink = S;
    type Link = Resolved;
    type Exit = bool;
    const POSITION: Position = Position::InBundle;
    const OTHERS: &[(HandlerId, Handler<Self>)] = &[
        (HandlerId::TO_SCALAR, compute_scalar),
        (HandlerId::COMPUTE, compute::<S, false>),
        (HandlerId::COMPUTE_WHOLE, compute::<S, true>),
        (HandlerId::LOAD, move_bytes::<S, false, false>),
        (HandlerId::LOAD_WHOLE, move_bytes::<S, false, true>),
        (HandlerId::STORE, move_bytes::<S, true, false>),
        (HandlerId::STORE_WHOLE, move_bytes::<S, true, true>),
    ];

    #[inline(always)]
    fn then(sink: &mut S, path: &mut Datapath, slots: &[Resolved], outcome: Outcome) -> bool {
        let [slot, rest @ ..] = slots else {
            return false;
        };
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

    fn refuse(_: &mut S, _: &mut Datapath, _: &[Resolved]) -> bool {
        false
    }
}

/// Runs `slots`, and says whether it could.
#[inline(always)]
pub fn run<S: Sink + 'static>(sink: &mut S, path: &mut Datapath, slots: &[Resolved]) -> bool {
    slots.is_empty() || handle::<Slots<S>>(sink, path, slots)
}

/// Works out the results of an operation, and leaves them in the slot's place.
#[inline(always)]
fn evaluate(path: &mut Datapath, slot: &Resolved, own: &Undefined, op: &VectorOp) {
    let scalar = path.core.physical(slot.registers[1]);
    op.evaluate(
        &own.meaning,
        path.core.wide.space(),
        scalar,
        &mut path.results[slot.slot.index()],
    );
}

/// An operation whose result is an address register.
fn compute_scalar<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    slots: &[Resolved],
) -> bool {
    let Some((slot, own, _)) = Undefined::first_of(slots) else {
        return false;
    };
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
            slots,
            Outcome {
                effect,
                ..Outcome::default()
            },
        )
}

fn compute<S: Sink + 'static, const IS_WHOLE: bool>(
    sink: &mut S,
    path: &mut Datapath,
    slots: &[Resolved],
) -> bool {
    let Some((slot, own, rest)) = Undefined::first_of(slots) else {
        return false;
    };
    let Action::Vector(op) = &own.meaning.action else {
        return false;
    };
    let effect = FlatEffect {
        shape: own.effect.shape.known_as(EffectKind::SetWide),
        ..own.effect
    };
    if !sink.short_slot(&slot.key, effect, [true; 2]) {
        return false;
    }
    evaluate(path, slot, own, op);
    let (results, second) = (
        &path.results[slot.slot.index()],
        (!IS_WHOLE && op.results == 2).then_some(own.registers[1]),
    );
    sink.add_data(&results[0], own.registers[0].known(IS_WHOLE).size);
    if let Some(second) = second {
        sink.add_data(&results[1], second.size);
    }
    let is_done = run(sink, path, rest);
    if is_done {
        let results = &path.results[slot.slot.index()];
        path.core
            .wide
            .set(own.registers[0].known(IS_WHOLE), op.result, &results[0]);
        if let Some(second) = second {
            path.core.wide.set(second, op.result, &results[1]);
        }
    }
    is_done
}

fn move_bytes<S: Sink + 'static, const IS_STORE: bool, const IS_WHOLE: bool>(
    sink: &mut S,
    path: &mut Datapath,
    slots: &[Resolved],
) -> bool {
    let Some((slot, own, rest)) = Undefined::first_of(slots) else {
        return false;
    };
    let Action::Transfer(transfer) = own.meaning.action else {
        return false;
    };
    let (transfer, register) = (transfer.known(IS_WHOLE), own.registers[0].known(IS_WHOLE));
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
        transfer.to_memory(
            &path.core.wide.space()[usize::from(register.offset) % 4096..],
            bytes,
        );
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
