//! One operation as its handler wants it, with its operands resolved for one register window.

use crate::address::Addr;
use crate::engine::checks::StackUse;
use crate::isa::meaning::Definition;
use crate::isa::meaning::{Action, Meaning};
use crate::isa::{AddressRegister, Special};
use crate::model::event::{Effect, FlatEffect, SlotId};
use crate::model::{CoreState, InstructionKey, Physical, WideSlot, Window};
use deranged::RangedU16;

use crate::isa::{WideRegister, meaning::Vector};

/// Which handler runs an operation. The low byte is the number of its definition, or one that none has. The high
/// byte says how many of its operands are registers if those come first, and is 0 if the operation needs more care.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct HandlerId(RangedU16<0, 1023>);

const _: () = assert!(Definition::COUNT <= HandlerId::STORE_WHOLE.index());

impl HandlerId {
    pub const NONE: Self = Self::new(255, 0);
    pub const BUNDLE: Self = Self::new(254, 0);
    /// An operation of the dispatch vector, which has several effects.
    pub const IN_FULL: Self = Self::new(253, 0);
    // These are for operations on wide registers. Those that are *whole* do nothing but set or move all of one vector.
    pub const TO_SCALAR: Self = Self::new(252, 0);
    pub const COMPUTE: Self = Self::new(251, 0);
    pub const COMPUTE_WHOLE: Self = Self::new(250, 0);
    pub const LOAD: Self = Self::new(249, 0);
    pub const LOAD_WHOLE: Self = Self::new(248, 0);
    pub const STORE: Self = Self::new(247, 0);
    pub const STORE_WHOLE: Self = Self::new(246, 0);

    fn of(meaning: &Meaning, registers: u8) -> Self {
        let size = meaning.wide(0).map(WideRegister::size);
        match (meaning.definition, meaning.action) {
            (_, Action::Dispatch(_)) => Self::IN_FULL,
            (_, Action::Vector(_)) if size.is_none() => Self::TO_SCALAR,
            (_, Action::Vector(op)) if op.results == 1 && size == Some(size_of::<Vector>()) => {
                Self::COMPUTE_WHOLE
            }
            (_, Action::Vector(_)) => Self::COMPUTE,
            (_, Action::Transfer(transfer)) if size.is_some() => {
                match (transfer.is_store, transfer.is_whole()) {
                    (false, false) => Self::LOAD,
                    (false, true) => Self::LOAD_WHOLE,
                    (true, false) => Self::STORE,
                    (true, true) => Self::STORE_WHOLE,
                }
            }
            (Some(definition), _) => Self::new(definition as u8, registers),
            _ => Self::NONE,
        }
    }

    const fn new(definition: u8, registers: u8) -> Self {
        Self(RangedU16::new_saturating(u16::from_le_bytes([
            definition, registers,
        ])))
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0.get() as usize
    }
}

/// One operation, as the interpreter wants it.
pub struct Resolved {
    pub handler: HandlerId,
    pub undefined: Option<Box<Undefined>>,
    /// An operand is its register's value under its mask, which is all ones or 0, plus its constant.
    /// The second operand of a load or a store is its whole address. An operation on wide registers has
    /// [`Meaning::scalars`] as its second and third.
    pub registers: [Physical; 3],
    pub masks: [i8; 3],
    /// If the operation has a target, that is also the last of these.
    pub constants: [u32; 4],
    /// The register that it sets, by the instruction's name for it and by its own.
    pub result: AddressRegister,
    pub written: Physical,
    pub special: Special,
    pub slot: SlotId,
    pub has_target: bool,
    pub stack_use: StackUse,
    /// What a sink finds it by, if it is a slot.
    pub key: InstructionKey,
}

impl Resolved {
    /// The operands' values. `REGISTERS` is the high byte of [`Resolved::handler`], or 0 for any operation.
    #[inline(always)]
    pub fn operands<const REGISTERS: usize>(
        &self,
        core: &CoreState,
        has_address: bool,
    ) -> [u32; 4] {
        let value = |at: usize| {
            let (held, constant) = (core.physical(self.registers[at]), self.constants[at]);
            match REGISTERS {
                0 => (held & self.masks[at] as u32).wrapping_add(constant),
                _ if at >= REGISTERS => constant,
                _ if at == 1 && has_address => held.wrapping_add(constant),
                _ => held,
            }
        };
        [value(0), value(1), value(2), self.constants[3]]
    }

    pub fn new(
        slot: SlotId,
        meaning: &Meaning,
        key: InstructionKey,
        window: Window,
        stack_use: StackUse,
        is_in_kernel: bool,
    ) -> Self {
        let mut read = [0, 1, 2].map(|position| meaning.operand(position).ok());
        let mut result = meaning.register(0);
        match meaning.action {
            Action::Call { link } => result = link,
            Action::Return | Action::WindowReturn => {
                read[0] = Some(AddressRegister::RETURN_ADDRESS)
            }
            _ => {}
        }
        let mut constants =
            [0, 1, 2, 3].map(|position| meaning.operand(position).err().unwrap_or(0));
        if let Action::Vector(_) | Action::Transfer(_) | Action::Gather(_) = meaning.action {
            let base = meaning.base_position();
            let scalar = |after: usize| meaning.operand(base? + after).ok();
            (read, constants) = (
                [None, scalar(0), scalar(1)],
                [0, 0, meaning.scalars(|_| 0)[1], 0],
            );
        }
        let target = meaning.target(key.pc());
        if let Some(Addr(target)) = target {
            constants[3] = target;
        }
        if let Action::Load { .. } | Action::Store { .. } = meaning.action {
            constants[1] = (Addr(constants[1]) + constants[2] + constants[3]).0;
        }
        // No formula looks at the operand that names its result.
        let names_result = matches!(
            meaning.action,
            Action::Compute(..) | Action::MoveIf(_) | Action::Load { .. }
        );
        let registers = match read {
            [first, ..] if stack_use != StackUse::None || !(names_result || first.is_some()) => 0,
            [_, None, Some(_)] => 0,
            _ if is_in_kernel && matches!(meaning.action, Action::Store { .. }) => 0,
            [_, second, third] => 1 + u8::from(second.is_some()) + u8::from(third.is_some()),
        };
        Self {
            handler: HandlerId::of(meaning, registers),
            undefined: matches!(
                meaning.action,
                Action::Dispatch(_) | Action::Vector(_) | Action::Transfer(_)
            )
            .then(|| Undefined::new(slot, meaning).into()),
            registers: read.map(|register| window.physical(register.unwrap_or(result))),
            masks: read.map(|register| -i8::from(register.is_some())),
            constants,
            result,
            written: window.physical(result),
            special: meaning.special.unwrap_or(Special::Sar),
            slot,
            has_target: target.is_some(),
            stack_use,
            key: key.of_slot(slot),
        }
    }

    pub fn has_definition(&self) -> bool {
        self.handler != HandlerId::NONE && self.undefined.is_none()
    }
}

/// What a handler needs to know about an operation that it is not compiled for.
pub struct Undefined {
    pub meaning: Meaning,
    /// Its first two operands, where those are wide registers.
    pub registers: [WideSlot; 2],
    /// The effect of setting the first, if it works that out.
    pub effect: FlatEffect,
}

impl Undefined {
    /// The first of `operations`, what its handler needs, and the others.
    #[inline(always)]
    pub fn first_of(operations: &[Resolved]) -> Option<(&Resolved, &Self, &[Resolved])> {
        let (first, rest) = operations.split_first()?;
        Some((first, first.undefined.as_deref()?, rest))
    }

    fn new(slot: SlotId, meaning: &Meaning) -> Self {
        let effect = match (meaning.action, meaning.wide(0)) {
            (Action::Vector(op), Some(register)) => Effect::SetWide {
                register,
                lanes: op.result,
                data: Default::default(),
            }
            .flat(slot),
            _ => FlatEffect::default(),
        };
        Self {
            meaning: *meaning,
            registers: [0, 1].map(|at| meaning.wide(at).map(WideSlot::from).unwrap_or_default()),
            effect,
        }
    }
}
