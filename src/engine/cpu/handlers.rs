//! A handler for each operation that needs only registers and a page without flags.
//!
//! Each is compiled for one definition, with its formula inlined, and ends by calling the next
//! operation's. Where registers are not enough it changes nothing, and the operation is worked out with
//! the whole bus.

use super::datapath::Datapath;
use super::dispatch::dispatch;
use super::port::PlainPort;
use super::resolved::{HandlerId, Resolved, Undefined};
use super::windows;
use crate::address::Addr;
use crate::engine::core::Pending;
use crate::isa::meaning::{Action, Constant, Defined, Definition, PerDefinition};
use crate::isa::mpu::{Access, Ring};
use crate::isa::{loaded, low_bytes};
use crate::model::event::{Effect, EffectKind, FlatEffect, SlotId};
use std::marker::PhantomData;

/// What an operation comes to.
#[derive(Default)]
pub struct Outcome {
    pub effect: FlatEffect,
    pub jump: Option<Addr>,
    /// What [`Definition::sums`] says of the operation.
    pub sums: [bool; 2],
    /// Whether it is a load or a division, which may cost more than a cycle.
    pub may_stall: bool,
}

/// How an operation stands among the others.
#[derive(PartialEq, Eq)]
pub enum Position {
    /// It is a whole instruction, so nothing can fail after it.
    Alone,
    /// It is a slot, which writes once the later ones have been worked out.
    InBundle,
    /// Its effect is only collected.
    Apart,
}

/// One of the operations that run in a row.
pub trait Link: 'static {
    fn operation(&self) -> &Resolved;
}

impl Link for Resolved {
    #[inline(always)]
    fn operation(&self) -> &Self {
        self
    }
}

/// What becomes of an operation's outcome.
pub trait Chain: Sized + 'static {
    /// What is told about the outcome.
    type Sink: 'static;
    type Link: Link;
    type Exit: Default + 'static;
    const POSITION: Position;
    /// Its handlers for what has no definition.
    const OTHERS: &'static [(HandlerId, Handler<Self>)];

    #[inline(always)]
    fn handler(link: &Self::Link) -> Handler<Self> {
        handler_for::<Self>(link.operation().handler)
    }

    /// Takes the outcome of the first of `links`, and goes on with the others.
    fn then(
        sink: &mut Self::Sink,
        path: &mut Datapath,
        links: &[Self::Link],
        outcome: Outcome,
    ) -> Self::Exit;

    /// Deals with a first link that no handler can.
    fn refuse(sink: &mut Self::Sink, path: &mut Datapath, links: &[Self::Link]) -> Self::Exit;
}

/// One operation, whose effects are collected. The exit says whether that could be done.
pub struct Collected;

impl Chain for Collected {
    type Sink = Pending;
    type Link = Resolved;
    type Exit = bool;
    const POSITION: Position = Position::Apart;
    const OTHERS: &[(HandlerId, Handler<Self>)] = &[(HandlerId::IN_FULL, collect_dispatch)];

    #[inline(always)]
    fn then(pending: &mut Pending, _: &mut Datapath, _: &[Resolved], outcome: Outcome) -> bool {
        if !outcome.effect.shape.is(EffectKind::Nothing) {
            pending.push(outcome.effect);
        }
        pending.jump = outcome.jump;
        true
    }

    fn refuse(_: &mut Pending, _: &mut Datapath, _: &[Resolved]) -> bool {
        false
    }
}

fn collect_dispatch(pending: &mut Pending, path: &mut Datapath, links: &[Resolved]) -> bool {
    let Some((operation, own, [])) = Undefined::first_of(links) else {
        return false;
    };
    let Action::Dispatch(op) = own.meaning.action else {
        return false;
    };
    path.pages.ring == Ring::Kernel
        && dispatch(&mut PlainPort(path, pending), op, operation).is_ok()
}

pub type Handler<C, L = <C as Chain>::Link> =
    fn(&mut <C as Chain>::Sink, &mut Datapath, &[L]) -> <C as Chain>::Exit;

/// The handlers for operations that start with so many registers.
struct Handlers<C, const REGISTERS: usize>(PhantomData<C>);

impl<C: Chain, const REGISTERS: usize> PerDefinition for Handlers<C, REGISTERS> {
    type Item = Handler<C>;
    type Of<D: Defined> = HandlerOf<C, D, REGISTERS>;
}

struct HandlerOf<C, D, const REGISTERS: usize>(PhantomData<(C, D)>);

impl<C: Chain, D: Defined, const REGISTERS: usize> Constant<Handler<C>>
    for HandlerOf<C, D, REGISTERS>
{
    const VALUE: Handler<C> = |sink, path, links| {
        let Some(link) = links.first() else {
            return Default::default();
        };
        let sums = const { D::DEFINITION.sums() };
        match operate::<C, D, REGISTERS>(path, link.operation()) {
            // Each outcome with no effect gets a copy of `then` that is compiled for it.
            Some((None, None)) => C::then(sink, path, links, Outcome::default()),
            Some((None, jump)) => C::then(
                sink,
                path,
                links,
                Outcome {
                    jump,
                    ..Outcome::default()
                },
            ),
            Some((Some(effect), jump)) => C::then(
                sink,
                path,
                links,
                Outcome {
                    effect,
                    jump,
                    sums,
                    may_stall: matches!(D::ACTION, Action::Load { .. } | Action::Divide(_)),
                },
            ),
            None => {
                std::hint::cold_path();
                C::refuse(sink, path, links)
            }
        }
    };
}

/// Runs the first of `links`, and as many more as the chain goes on to.
#[inline(always)]
pub fn handle<C: Chain>(sink: &mut C::Sink, path: &mut Datapath, links: &[C::Link]) -> C::Exit {
    links.first().map_or_else(Default::default, |first| {
        C::handler(first)(sink, path, links)
    })
}

#[inline(always)]
pub fn handler_for<C: Chain>(id: HandlerId) -> Handler<C> {
    let handlers = const {
        let refuse: Handler<C> = C::refuse;
        let (mut general, mut others) = (Definition::table::<Handlers<C, 0>>(refuse), C::OTHERS);
        while let [(id, handler), rest @ ..] = others {
            (general[id.index()], others) = (*handler, rest);
        }
        &match C::POSITION {
            Position::Apart => [general; 4],
            _ => [
                general,
                Definition::table::<Handlers<C, 1>>(refuse),
                Definition::table::<Handlers<C, 2>>(refuse),
                Definition::table::<Handlers<C, 3>>(refuse),
            ],
        }
    };
    handlers.as_flattened()[id.index()]
}

/// It is `None` if the operation needs the bus. If it is alone, its store is made here.
#[inline(always)]
fn operate<C: Chain, D: Defined, const REGISTERS: usize>(
    path: &mut Datapath,
    operation: &Resolved,
) -> Option<(Option<FlatEffect>, Option<Addr>)> {
    let is_alone = C::POSITION == Position::Alone;
    let has_address = const { D::DEFINITION.sums()[1] };
    let operands @ [first, second, third, _] =
        operation.operands::<REGISTERS>(path.core, has_address);
    let (special, register) = (path.core.special(operation.special), operation.result);
    let (named, set) = (Addr(operation.constants[3]), |value| Effect::Set {
        register,
        value,
    });
    let target = if operation.has_target {
        named
    } else {
        Addr(first)
    };
    let address = Addr(second);

    let (effect, jump) = match D::ACTION {
        Action::Compute(formula, _) => (set(formula(operands, special)), None),
        Action::Divide(formula) if third != 0 => (set(formula(operands, special)), None),
        Action::MoveIf(test) if test(operands, special) => (set(second), None),
        Action::MoveIf(_) | Action::Nothing => return Some((None, None)),
        Action::Branch(test) => return Some((None, test(operands, special).then_some(named))),
        Action::Jump if operation.has_target || !path.is_special_return(target) => {
            return Some((None, Some(target)));
        }
        Action::CountDown => (set(first.wrapping_sub(1)), (first != 1).then_some(named)),
        Action::Call { link } => (Effect::Call { register: link }, Some(target)),
        Action::Return if !path.is_special_return(Addr(first)) => {
            (Effect::Return, Some(Addr(first)))
        }
        Action::Entry if is_alone => {
            let value = first.wrapping_sub(second);
            let window_base = windows::plain_entry(path.core, value)?;
            (
                Effect::Entry {
                    register,
                    value,
                    window_base,
                },
                None,
            )
        }
        Action::WindowReturn if is_alone && !path.is_special_return(Addr(first)) => {
            let window_base = windows::plain_return(path.core)?;
            (Effect::WindowReturn { window_base }, Some(Addr(first)))
        }
        Action::SetImplicit(written, formula) => (
            Effect::Implicit {
                special: written,
                value: formula(operands, special),
            },
            None,
        ),
        Action::Load { width, is_signed } => {
            let page = path.plain_page(Access::Load, address, width)?;
            let value = path.memory.load_word(page.id, address, width)?;
            let (value, sharing) = (loaded(value, width, is_signed), page.sharing);
            (
                Effect::Load {
                    register,
                    width,
                    sharing,
                    address,
                    value,
                },
                None,
            )
        }
        Action::Store { width } => {
            let page = path.plain_page(Access::Store, address, width)?;
            let (value, sharing) = (low_bytes(first, width), page.sharing);
            if is_alone {
                path.memory.store_word(page.id, address, width, value)?;
            }
            if REGISTERS == 0 {
                path.note_store(address, width);
            }
            (
                Effect::Store {
                    width,
                    sharing,
                    address,
                    value,
                },
                None,
            )
        }
        Action::Fence if !path.has_store_in_flight() => {
            path.kernel.fence(path.id);
            return Some((None, None));
        }
        _ => return None,
    };
    let effect = effect.flat(if is_alone { SlotId(0) } else { operation.slot });
    let may_set_a1 = C::POSITION != Position::Apart
        && REGISTERS == 0
        && matches!(
            effect.shape.kind(),
            EffectKind::Set | EffectKind::Load | EffectKind::Entry
        );
    (!may_set_a1 || path.is_routine(operation.stack_use, effect)).then_some((Some(effect), jump))
}
