//! One completed instruction: a list of operations, each with its effects.

use crate::address::{Addr, CoreId};
use crate::isa::mpu::{Attributes, EntryId};
use crate::isa::{AddressRegister, Code, Operation, Special};
use crate::model::{Bank, Register, Span, Window};
use crate::target::Sharing;
use arrayvec::ArrayVec;

/// The most effects that one instruction has.
pub const MOST_EFFECTS: usize = 8;

/// An operation's position in its bundle; 0 for a scalar instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotId(pub u8);

/// One change of state. It carries every new value, so that applying it needs no knowledge of the
/// instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Set {
        register: AddressRegister,
        value: u32,
    },
    Load {
        register: AddressRegister,
        width: u8,
        sharing: Sharing,
        address: Addr,
        value: u32,
    },
    Store {
        width: u8,
        sharing: Sharing,
        address: Addr,
        value: u32,
    },
    /// A write by an instruction that is there to write it, such as `wsr`.
    Special {
        special: Special,
        value: u32,
    },
    /// A write by any other instruction, as of `SAR` by `ssl`.
    Implicit {
        special: Special,
        value: u32,
    },
    /// `LBEG` becomes the address of the next instruction.
    Loop {
        count: u32,
        end: Addr,
    },
    /// The register takes the return address.
    Call {
        register: AddressRegister,
    },
    Return,
    WindowReturn {
        window_base: u32,
    },
    /// `register` is one of the new window.
    Entry {
        register: AddressRegister,
        value: u32,
        window_base: u32,
    },
    Mpu {
        attributes: Attributes,
        address: u32,
    },
    Cache {
        address: Addr,
    },
    /// The monitor for exclusive stores.
    Arm {
        address: Addr,
    },
    Disarm,
}

/// The effects of an instruction that is still being worked out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    list: ArrayVec<Effect, MOST_EFFECTS>,
    slots: ArrayVec<SlotId, MOST_EFFECTS>,
}

impl Effects {
    #[inline]
    pub fn push(&mut self, slot: SlotId, effect: Effect) {
        self.list.push(effect);
        self.slots.push(slot);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.list.clear();
        self.slots.clear();
    }

    #[inline]
    pub fn as_slice(&self) -> &[Effect] {
        &self.list
    }
}

/// An instruction's code and its effects. Nearly all are short, and keeping those inline keeps an
/// event small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Short { word: u32, effect: Option<Effect> },
    Long(Box<LongBody>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LongBody {
    code: Code,
    effects: Effects,
}

impl Body {
    #[inline]
    pub fn new(code: Code, effects: &Effects) -> Self {
        match (code, effects.as_slice()) {
            (Code::Scalar(word), [] | [_]) => Self::Short {
                word,
                effect: effects.list.first().copied(),
            },
            _ => Self::Long(Box::new(LongBody {
                code,
                effects: effects.clone(),
            })),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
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

/// One operation of a step.
#[derive(Clone, Debug)]
pub struct Executed {
    pub slot: SlotId,
    pub operation: Operation,
    pub effects: Vec<Effect>,
}

impl Step {
    #[inline]
    pub fn code(&self) -> Code {
        match &self.body {
            Body::Short { word, .. } => Code::Scalar(*word),
            Body::Long(long) => long.code,
        }
    }

    /// Of all its operations, in the order in which they apply.
    #[inline]
    pub fn effects(&self) -> &[Effect] {
        match &self.body {
            Body::Short { effect, .. } => effect.as_slice(),
            Body::Long(long) => long.effects.as_slice(),
        }
    }

    /// Which operation has the effect at `position`.
    #[inline]
    pub fn slot_of(&self, position: usize) -> SlotId {
        match &self.body {
            Body::Short { .. } => SlotId(0),
            Body::Long(long) => long.effects.slots[position],
        }
    }

    pub fn operations(&self) -> Vec<Executed> {
        let executed = |(slot, operation): (SlotId, Option<Operation>)| {
            let own = self
                .effects()
                .iter()
                .enumerate()
                .filter(|&(position, _)| self.slot_of(position) == slot);
            Some(Executed {
                slot,
                operation: operation?,
                effects: own.map(|(_, &effect)| effect).collect(),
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
        self.effects()
            .iter()
            .any(|effect| matches!(effect, Effect::Call { .. }))
    }

    #[inline]
    pub fn is_return(&self) -> bool {
        self.effects()
            .iter()
            .any(|effect| matches!(effect, Effect::Return | Effect::WindowReturn { .. }))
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
        self.effects()
            .iter()
            .filter_map(|&effect| self.result_of(effect))
    }

    /// The bytes that `effect` loads or stores.
    #[inline]
    pub fn bytes_of(&self, effect: Effect) -> Option<Span> {
        let (Effect::Load {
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
        }) = effect
        else {
            return None;
        };
        Some(Bank::of(sharing, self.core).at(address).span(width.into()))
    }

    pub fn loads(&self) -> impl Iterator<Item = Span> {
        let loads = self
            .effects()
            .iter()
            .filter(|effect| matches!(effect, Effect::Load { .. }));
        loads.filter_map(|&effect| self.bytes_of(effect))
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
            Effect::Store { .. }
            | Effect::Return
            | Effect::Cache { .. }
            | Effect::Arm { .. }
            | Effect::Disarm => {}
        }
    }

    #[inline]
    pub fn register_writes(&self, mut each: impl FnMut(Register, Option<u32>)) {
        self.effects()
            .iter()
            .for_each(|&effect| self.registers_written_by(effect, &mut each));
        if self.looped {
            each(Register::Special(Special::Lcount), None);
        }
    }

    /// The numbers that it produces.
    pub fn values(&self) -> impl Iterator<Item = u32> {
        self.effects().iter().filter_map(|&effect| match effect {
            Effect::Special { value, .. }
            | Effect::Implicit { value, .. }
            | Effect::Store { value, .. } => Some(value),
            Effect::Mpu { attributes, .. } => Some(attributes.0),
            _ => self.result_of(effect).map(|(_, value)| value),
        })
    }
}
