//! One completed instruction: a list of operations, each with its effects.

use super::effect::{Effect, EffectKind, EffectKinds, Effects, FlatEffect, SlotId};
use super::kind::Kind;
use crate::address::{Addr, CoreId};
use crate::isa::{AddressRegister, Code, Operation, Special};
use crate::model::{Bank, Register, Span, Window};

/// An instruction's code and its effects. Nearly all are short, and keeping those inline keeps an
/// event small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Body {
    Short { word: u32, effect: FlatEffect },
    Long(Box<(Code, Effects)>),
}

impl Body {
    #[inline]
    pub fn new(code: Code, effects: &[FlatEffect], data: &[u8]) -> Self {
        let long = || Self::Long(Box::new((code, Effects::of(effects, data))));
        Self::short(code, effects, data).unwrap_or_else(long)
    }

    /// The same if it is short.
    #[inline(always)]
    pub fn short(code: Code, effects: &[FlatEffect], data: &[u8]) -> Option<Self> {
        let (Code::Scalar(word), [] | [_], []) = (code, effects, data) else {
            return None;
        };
        let effect = effects.first().copied().unwrap_or_default();
        Some(Self::Short { word, effect })
    }
}

/// An instruction that has completed.
#[derive(Debug, PartialEq, Eq)]
pub struct Step {
    /// The core that ran it.
    pub core: CoreId,
    /// The window before the instruction. Its effects name registers as seen through this.
    pub window: Window,
    /// The instruction's address.
    pub pc: Addr,
    /// The address of the instruction that comes next.
    pub next: Addr,
    /// Whether the hardware loop sent it back to `LBEG`, and counted `LCOUNT` down.
    pub looped: bool,
    pub(crate) body: Body,
}

/// This is written out so that it is always inlined, which the loops over millions of steps rely on.
impl Clone for Step {
    #[inline(always)]
    fn clone(&self) -> Self {
        let body = match &self.body {
            &Body::Short { word, effect } => Body::Short { word, effect },
            Body::Long(long) => Body::Long(long.clone()),
        };
        Self { body, ..*self }
    }
}

/// One operation of a step.
#[derive(Clone, Debug)]
pub struct Executed {
    /// Its position in the bundle.
    pub slot: SlotId,
    /// What it is, with its operands.
    pub operation: Operation,
    /// What it did.
    pub effects: Vec<Effect>,
}

impl Step {
    /// The instruction's bytes.
    #[inline(always)]
    pub fn code(&self) -> Code {
        match &self.body {
            Body::Short { word, .. } => Code::Scalar(*word),
            Body::Long(long) => long.0,
        }
    }

    #[inline(always)]
    pub(crate) fn has_code(&self, code: &Code) -> bool {
        match &self.body {
            Body::Short { word, .. } => matches!(code, Code::Scalar(own) if own == word),
            Body::Long(long) => long.0 == *code,
        }
    }

    /// The effects of all its operations, in the order in which they apply.
    #[inline]
    pub fn effects(&self) -> impl Iterator<Item = Effect> {
        self.flat_effects().iter().filter_map(|flat| flat.effect())
    }

    #[inline]
    pub(crate) fn flat_effects(&self) -> &[FlatEffect] {
        match &self.body {
            Body::Short { effect, .. } if effect.shape.is(EffectKind::Nothing) => &[],
            Body::Short { effect, .. } => std::slice::from_ref(effect),
            Body::Long(long) => long.1.list(),
        }
    }

    /// Whether an effect passes `test`, which may also be shown the effect of no kind. The commonest steps then need no
    /// branch on whether they have one, and can stay in registers.
    #[inline(always)]
    pub(crate) fn any_effect(&self, test: impl Fn(FlatEffect) -> bool) -> bool {
        match &self.body {
            &Body::Short { effect, .. } => test(effect),
            Body::Long(long) => long.1.list().iter().any(|&effect| test(effect)),
        }
    }

    #[inline(always)]
    pub(crate) fn effect_kinds(&self) -> EffectKinds {
        match &self.body {
            Body::Short { effect, .. } => effect.shape.kinds(),
            Body::Long(long) => long.1.kinds(),
        }
    }

    /// For a step that does no more than go on and set or load a register, the only register that it can write.
    #[inline(always)]
    pub(crate) fn sole_register(&self) -> Option<crate::model::Physical> {
        const PLAIN: EffectKinds =
            EffectKinds::of(&[EffectKind::Nothing, EffectKind::Set, EffectKind::Load]);
        let Body::Short { effect, .. } = self.body else {
            return None;
        };
        let is_plain =
            effect.shape.kinds().is_within(PLAIN) & !self.looped & !self.code().is_indirect_jump();
        is_plain.then(|| self.window.physical(effect.shape.number().into()))
    }

    /// Whether it can begin or end a call.
    #[inline(always)]
    pub(crate) fn may_change_calls(&self) -> bool {
        self.effect_kinds()
            .intersects(crate::model::CoreState::CHANGING_CALLS)
            || self.code().is_indirect_jump()
    }

    /// Whether it has its effects each time that it runs, for as long as a trace describes it alike.
    pub(crate) fn has_fixed_effects(&self) -> bool {
        let varies = |own: &Operation| own.meaning().action.has_varying_effects();
        !self
            .code()
            .decoded()
            .operations()
            .iter()
            .flatten()
            .any(varies)
    }

    /// Whether it has an effect of that kind.
    #[inline]
    pub fn has_effect(&self, kind: EffectKind) -> bool {
        self.effect_kinds().has(kind)
    }

    /// The bytes of one of the step's wide effects. They are empty for an effect that is not wide.
    pub(crate) fn data_of(&self, effect: Effect) -> &[u8] {
        effect.flat(SlotId(0)).bytes_in(self.data())
    }

    /// The values of all its wide effects, end to end.
    #[inline]
    pub(crate) fn data(&self) -> &[u8] {
        match &self.body {
            Body::Short { .. } => &[],
            Body::Long(long) => long.1.all_data(),
        }
    }

    /// The operations that have names, each with its own effects.
    pub fn operations(&self) -> Vec<Executed> {
        let executed = |(slot, operation): (SlotId, Option<Operation>)| {
            let own = self
                .flat_effects()
                .iter()
                .filter(|flat| flat.shape.slot() == slot);
            let effects = own.filter_map(|flat| flat.effect()).collect();
            Some(Executed {
                slot,
                operation: operation?,
                effects,
            })
        };
        (0..)
            .map(SlotId)
            .zip(self.code().decoded().operations())
            .filter_map(executed)
            .collect()
    }

    /// The address after the instruction.
    #[inline]
    pub fn end(&self) -> Addr {
        self.pc + self.code().length()
    }

    /// Whether it calls a function, or the dispatch vector calls a handler with it.
    #[inline]
    pub fn is_call(&self) -> bool {
        self.has_effect(EffectKind::Call) || self.has_effect(EffectKind::EnterHandler)
    }

    /// Whether it is a `ret` or a `retw`.
    #[inline]
    pub(crate) fn is_return(&self) -> bool {
        self.has_effect(EffectKind::Return) || self.has_effect(EffectKind::WindowReturn)
    }

    /// The address register that `effect` sets, by the name that the instruction gives it, and the
    /// value.
    #[inline]
    pub fn result_of(&self, effect: Effect) -> Option<(AddressRegister, u32)> {
        match effect {
            Effect::Set { register, value }
            | Effect::Load {
                register, value, ..
            }
            | Effect::Entry {
                register, value, ..
            } => Some((register, value)),
            Effect::Call { register } => Some((register, self.end().0)),
            _ => None,
        }
    }

    /// The address registers that the instruction sets, as [`Step::result_of`] gives them.
    #[inline]
    pub fn results(&self) -> impl Iterator<Item = (AddressRegister, u32)> {
        self.effects().filter_map(|effect| self.result_of(effect))
    }

    /// The bytes that `effect` loads or stores.
    #[inline]
    pub fn bytes_of(&self, effect: Effect) -> Option<Span> {
        match effect {
            Effect::Load {
                width,
                sharing,
                address,
                ..
            }
            | Effect::Store {
                width,
                sharing,
                address,
                ..
            }
            | Effect::Read {
                width,
                sharing,
                address,
            }
            | Effect::StoreWide {
                width,
                sharing,
                address,
                ..
            } => Some(Bank::of(sharing, self.core).at(address).span(width.into())),
            _ => None,
        }
    }

    /// The bytes that it loads.
    pub fn loads(&self) -> impl Iterator<Item = Span> {
        let loads = self
            .effects()
            .filter(|effect| matches!(effect, Effect::Load { .. } | Effect::Read { .. }));
        loads.filter_map(|effect| self.bytes_of(effect))
    }

    /// Calls `each` with the registers that it writes, and their new values where it has them whole.
    #[inline]
    pub fn register_writes(&self, mut each: impl FnMut(Register, Option<u32>)) {
        self.effects()
            .for_each(|effect| effect.register_writes(self.window, self.end(), &mut each));
        if self.looped {
            each(Register::Special(Special::Lcount), None);
        }
    }

    /// Whether it gives `number` to a word, to a narrower store, or to a lane of the type that it sets a register as.
    pub(crate) fn produces(&self, number: i64) -> bool {
        self.effects().any(|effect| {
            let data = self.data_of(effect);
            let is_narrow = match effect {
                Effect::Store { width, value, .. } => {
                    has_lane(&value.to_le_bytes()[..width.into()], width.into(), number)
                }
                Effect::SetWide { lanes, .. } if !lanes.is_mask() => {
                    has_lane(data, lanes.bits() / 8, number)
                }
                _ => false,
            };
            is_narrow
                || self.scalar_of(effect) == Some(number as u32)
                || has_lane(data, data.len().min(4), number)
        })
    }

    fn scalar_of(&self, effect: Effect) -> Option<u32> {
        match effect {
            Effect::Special { value, .. }
            | Effect::Implicit { value, .. }
            | Effect::External { value, .. }
            | Effect::Store { value, .. } => Some(value),
            Effect::Mpu { attributes, .. } => Some(attributes.0),
            _ => self.result_of(effect).map(|(_, value)| value),
        }
    }

    /// The words that it produces.
    pub fn values(&self) -> impl Iterator<Item = u32> {
        self.effects().flat_map(|effect| {
            let words = self.data_of(effect).chunks(4).map(crate::isa::word_of);
            self.scalar_of(effect).into_iter().chain(words)
        })
    }
}

/// Whether one of the lanes of `size` bytes in `data` holds `number`, with a sign or without.
#[inline]
fn has_lane(data: &[u8], size: usize, number: i64) -> bool {
    // It has no early exit, so that the compiler vectorises it.
    fn has<const N: usize>(data: &[u8], own: &[u8]) -> bool {
        let lanes = data.as_chunks::<N>().0.iter();
        lanes.fold(false, |found, lane| found | (lane[..] == own[..N]))
    }
    let own = i128::from(number).to_le_bytes();
    match size {
        0 => false,
        1..4 if !(-(1 << (8 * size - 1))..1 << (8 * size)).contains(&number) => false,
        1 => has::<1>(data, &own),
        2 => has::<2>(data, &own),
        4 => has::<4>(data, &own),
        _ => data
            .chunks_exact(size)
            .any(|lane| lane[0] == own[0] && *lane == own[..size]),
    }
}

impl Step {
    #[inline]
    pub(crate) fn special_kinds(&self) -> impl Iterator<Item = Kind> {
        self.flat_effects()
            .iter()
            .filter_map(|flat| flat.shape.kind().event_kind())
    }
}
