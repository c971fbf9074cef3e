//! What each operation does, written once.
//!
//! The interpreter executes a [`Meaning`]; `why`, the queries and the drawings ask it what an
//! operation read, and which bits of that reached its result. `definitions.rs` has a line for each
//! scalar operation.

mod action;
mod definitions;
mod inputs;
mod vector;

pub use action::{Action, OperandValues, Taint, TrapKind};
pub(crate) use definitions::{Constant, Defined, Definition, PerDefinition};
pub use inputs::{Dependencies, Dependency, Produced, ReadFrom};
pub use vector::{Gather, LaneSource, Movement, Results, Transfer, Vector, VectorOp, WideSpace};

use super::{AddressRegister, Anchor, Operation, Role, Special, WideRegister};
use crate::address::Addr;
use crate::isa::RegisterFile;
use crate::isa::operation::MOST_OPERANDS;

/// An operation, ready to be executed or asked about.
#[derive(Clone, Copy, Debug)]
pub struct Meaning {
    /// What the operation does.
    pub action: Action,
    /// The operation's line in the table of scalar operations, if that gives its action.
    pub(crate) definition: Option<Definition>,
    /// The special register that it reads, or that it names.
    pub special: Option<Special>,
    /// The operands as they are encoded.
    numbers: [u32; MOST_OPERANDS],
    count: u8,
    /// Which operands are address registers that the operation reads.
    is_read: [bool; MOST_OPERANDS],
    /// The file of each operand that is a wide register, and where that register's bytes lie.
    files: [Option<RegisterFile>; MOST_OPERANDS],
    offsets: [u16; MOST_OPERANDS],
    target: Option<(Anchor, u32)>,
    has_half: bool,
    /// Whether it faults in the user ring.
    pub(crate) is_privileged: bool,
}

impl Operation {
    /// Works out what the operation does, in a form that can be executed or asked about.
    pub fn meaning(&self) -> Meaning {
        let (action, definition, special) = definitions::of(self);
        let is_privileged = definitions::is_privileged(self.op, special);
        let mut meaning = Meaning {
            definition,
            special,
            is_privileged,
            count: self.arguments().len() as u8,
            ..Meaning::without_operands(action)
        };
        for (position, argument) in self.arguments().iter().enumerate() {
            match argument.role {
                Role::Target(anchor) => meaning.target = Some((anchor, argument.value as u32)),
                _ => meaning.numbers[position] = argument.value as u32,
            }
            meaning.is_read[position] = matches!(argument.role, Role::Read | Role::Update);
            if let Role::Wide(file) = argument.role {
                meaning.files[position] = Some(file);
                meaning.offsets[position] = file.register(argument.value as u8).offset() as u16;
            }
            meaning.has_half |= argument.role == Role::Half;
        }
        meaning
    }
}

impl Meaning {
    pub(crate) const fn without_operands(action: Action) -> Self {
        Self {
            action,
            special: None,
            numbers: [0; _],
            count: 0,
            is_read: [false; _],
            files: [None; _],
            offsets: [0; _],
            definition: None,
            target: None,
            has_half: false,
            is_privileged: false,
        }
    }

    /// Whether it is a `const16`.
    pub(crate) fn has_half(&self) -> bool {
        self.has_half
    }

    /// The register that its operand at `position` names.
    #[inline]
    pub fn register(&self, position: usize) -> AddressRegister {
        (self.numbers[position] as u8).into()
    }

    /// The wide register that its operand at `position` names, if it names one.
    #[inline]
    pub fn wide(&self, position: usize) -> Option<WideRegister> {
        Some(self.files[position]?.register(self.numbers[position] as u8))
    }

    /// The address register that it reads at `position`, or else the number that stands there.
    pub(crate) fn operand(&self, position: usize) -> Result<AddressRegister, u32> {
        self.is_read[position]
            .then(|| self.register(position))
            .ok_or(self.numbers[position])
    }

    /// The position of the first address register that it reads, which is the base of a wide access.
    pub fn base_position(&self) -> Option<usize> {
        self.is_read.iter().position(|&is_read| is_read)
    }

    /// The values of that register and of the register or number after it. They are 0 where it has none.
    pub fn scalars(&self, register: impl Fn(AddressRegister) -> u32) -> [u32; 2] {
        let value = |position: usize| match self.operand(position) {
            Ok(read) => register(read),
            Err(number) => {
                if self.files[position].is_none() {
                    number
                } else {
                    0
                }
            }
        };
        self.base_position()
            .map_or([0; 2], |base| [value(base), value(base + 1)])
    }

    /// The address that the operation refers to when it lies at `pc`, if it has a target.
    #[inline]
    pub fn target(&self, pc: Addr) -> Option<Addr> {
        self.target
            .map(|(anchor, distance)| anchor.of(pc) + distance)
    }

    /// Gathers the values that the operation works on. The two functions read the registers.
    #[inline]
    pub fn values(
        &self,
        register: impl Fn(AddressRegister) -> u32,
        special: impl Fn(Special) -> u32,
    ) -> OperandValues {
        let value = |position: usize| {
            // Reading it either way spares the interpreter a branch that it cannot predict.
            let held = register(self.register(position));
            std::hint::select_unpredictable(self.is_read[position], held, self.numbers[position])
        };
        OperandValues {
            operands: [value(0), value(1), value(2), self.numbers[3]],
            special: self.special.map_or(0, special),
        }
    }
}
