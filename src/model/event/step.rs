//! One completed instruction: a list of operations, each with its effects.

use super::{Effect, EffectKind, Effects, FlatEffect, SlotId};
use crate::address::{Addr, CoreId};
use crate::isa::mpu::EntryId;
use crate::isa::{AddressRegister, Code, Operation, Special};
use crate::model::{Bank, Lanes, Register, Span, Window};
use smallvec::SmallVec;

/// An instruction's code and its effects. Nearly all are short, and keeping those inline keeps an
/// event small.
#[derive(Debug, PartialEq, Eq)]
pub enum Body {
    Short { word: u32, effect: FlatEffect },
    Long(Box<LongBody>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LongBody {
    code: Code,
    /// One bit for each kind that its effects have.
    kinds: u32,
    effects: SmallVec<[FlatEffect; 4]>,
}

impl LongBody {
    #[inline(always)]
    pub fn of(code: Code) -> Box<Self> {
        // `Box::new` would build it on the stack first.
        Box::write(
            Box::new_uninit(),
            Self {
                code,
                kinds: 0,
                effects: SmallVec::new(),
            },
        )
    }

    #[inline(always)]
    pub fn push(&mut self, effect: FlatEffect) {
        self.kinds |= 1 << effect.shape.kind() as u8;
        self.effects.push(effect);
    }

    #[inline(always)]
    pub fn has(&self, kind: EffectKind) -> bool {
        self.kinds >> kind as u8 & 1 == 1
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.kinds == 0
    }

    /// Whether it only sets address registers, loads and stores.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.kinds < 2 << EffectKind::Load as u8
    }
}

impl Body {
    #[inline(always)]
    pub fn new(code: Code, effects: &Effects) -> Self {
        match (code, effects.as_slice()) {
            (Code::Scalar(word), []) => Self::Short {
                word,
                effect: FlatEffect::default(),
            },
            (Code::Scalar(word), &[effect]) => Self::Short { word, effect },
            _ => {
                let mut long = LongBody::of(code);
                long.effects.reserve_exact(effects.len());
                effects.iter().for_each(|&effect| long.push(effect));
                Self::Long(long)
            }
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Step {
    pub core: CoreId,
    /// Before the instruction. Its effects name registers as seen through this.
    pub window: Window,
    pub pc: Addr,
    pub next: Addr,
    /// Whether the hardware loop sent it back to `LBEG`, and counted `LCOUNT` down.
    pub looped: bool,
    pub body: Body,
}

/// Written out, so that it is always inlined: the loops over millions of steps rely on that.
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
    pub slot: SlotId,
    pub operation: Operation,
    pub effects: Vec<Effect>,
}

impl Step {
    #[inline(always)]
    pub fn code(&self) -> Code {
        match &self.body {
            Body::Short { word, .. } => Code::Scalar(*word),
            Body::Long(long) => long.code,
        }
    }

    /// Of all its operations, in the order in which they apply.
    #[inline]
    pub fn effects(&self) -> impl Iterator<Item = Effect> {
        self.flat_effects().iter().filter_map(|flat| flat.effect())
    }

    #[inline]
    pub fn flat_effects(&self) -> &[FlatEffect] {
        match &self.body {
            Body::Short { effect, .. } if effect.shape.is(EffectKind::Nothing) => &[],
            Body::Short { effect, .. } => std::slice::from_ref(effect),
            Body::Long(long) => &long.effects,
        }
    }

    #[inline]
    pub fn has_effect(&self, kind: EffectKind) -> bool {
        match &self.body {
            Body::Short { effect, .. } => effect.shape.is(kind),
            Body::Long(long) => long.has(kind),
        }
    }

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

    #[inline]
    pub fn is_call(&self) -> bool {
        self.has_effect(EffectKind::Call) || self.has_effect(EffectKind::EnterHandler)
    }

    #[inline]
    pub fn is_return(&self) -> bool {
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

    #[inline]
    pub fn results(&self) -> impl Iterator<Item = (AddressRegister, u32)> {
        self.effects().filter_map(|effect| self.result_of(effect))
    }

    /// The bytes that `effect` loads or stores.
    #[inline]
    pub fn bytes_of(&self, effect: Effect) -> Option<Span> {
        let (width, sharing, address) = match effect {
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
            } => (width, sharing, address),
            Effect::LoadLane {
                sharing, address, ..
            } => (4, sharing, address),
            _ => return None,
        };
        Some(Bank::of(sharing, self.core).at(address).span(width.into()))
    }

    pub fn loads(&self) -> impl Iterator<Item = Span> {
        let loads = self
            .effects()
            .filter(|effect| matches!(effect, Effect::Load { .. } | Effect::LoadLane { .. }));
        loads.filter_map(|effect| self.bytes_of(effect))
    }

    /// Calls `each` with the registers that `effect` writes, and their new values where it has them
    /// whole.
    #[inline]
    pub fn registers_written_by(
        &self,
        effect: Effect,
        mut each: impl FnMut(Register, Option<u32>),
    ) {
        let special = Register::Special;
        match effect {
            Effect::Set { register, value }
            | Effect::Load {
                register, value, ..
            } => each(self.window.register(register), Some(value)),
            Effect::Call { register } => each(self.window.register(register), Some(self.end().0)),
            Effect::Special {
                special: written,
                value,
            }
            | Effect::Implicit {
                special: written,
                value,
            } => each(special(written), Some(value)),
            Effect::Loop { count, end } => {
                each(special(Special::Lbeg), Some(self.end().0));
                each(special(Special::Lend), Some(end.0));
                each(special(Special::Lcount), Some(count));
            }
            Effect::Entry {
                register,
                value,
                window_base,
            } => {
                each(Window::of(window_base).register(register), Some(value));
                each(special(Special::Wb), Some(window_base));
            }
            Effect::WindowReturn { window_base } => each(special(Special::Wb), Some(window_base)),
            Effect::Mpu { attributes, .. } => {
                if let Some(entry) = EntryId::numbered(attributes.entry()) {
                    each(special(Special::Mpuenb), None);
                    each(Register::MpuEntry(entry), Some(attributes.0));
                }
            }
            Effect::Lane {
                register, value, ..
            }
            | Effect::LoadLane {
                register, value, ..
            } => each(
                Lanes::word(register, effect.word().unwrap_or(0)),
                Some(value),
            ),
            Effect::External { register, value } => each(Register::External(register), Some(value)),
            Effect::Reach { .. }
            | Effect::EnterHandler
            | Effect::LeaveHandler
            | Effect::Resume
            | Effect::Store { .. }
            | Effect::Return
            | Effect::Cache { .. }
            | Effect::Arm { .. }
            | Effect::Disarm => {}
        }
    }

    #[inline]
    pub fn register_writes(&self, mut each: impl FnMut(Register, Option<u32>)) {
        self.effects()
            .for_each(|effect| self.registers_written_by(effect, &mut each));
        if self.looped {
            each(Register::Special(Special::Lcount), None);
        }
    }

    /// The numbers that it produces.
    pub fn values(&self) -> impl Iterator<Item = u32> {
        self.effects().filter_map(|effect| match effect {
            Effect::Special { value, .. }
            | Effect::Implicit { value, .. }
            | Effect::Lane { value, .. }
            | Effect::LoadLane { value, .. }
            | Effect::External { value, .. }
            | Effect::Store { value, .. } => Some(value),
            Effect::Mpu { attributes, .. } => Some(attributes.0),
            _ => self.result_of(effect).map(|(_, value)| value),
        })
    }
}
