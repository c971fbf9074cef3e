//! What each operation does, written once.
//!
//! The interpreter executes a [`Meaning`]; `why`, the queries and the drawings ask it what an
//! operation read, and which bits of that reached its result. `actions.rs` has a line for each
//! operation.

mod actions;
mod inputs;
mod vector;

pub(crate) use actions::Definition;
pub use inputs::{Input, Output, Source};
pub use vector::{Vector, VectorFormula, VectorOperands};

use super::dispatch::DispatchOp;
use super::{AddressRegister, Anchor, Operation, Role, Special, WideRegister};
use crate::address::Addr;
use crate::isa::RegisterFile;

/// What an operation works on: for a register operand its contents, and for any other its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Values {
    /// In assembly order.
    pub operands: [u32; 4],
    /// What [`Meaning::special`] holds.
    pub special: u32,
}

pub type Formula = fn([u32; 4], u32) -> u32;
pub type Test = fn([u32; 4], u32) -> bool;

/// How the bits of a formula's operands reach its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Each bit of the result copies or combines single bits, so the formula itself can be asked
    /// which.
    Bits,
    /// A bit of one operand counts unless the other's is 0.
    And,
    /// A bit of one operand counts unless the other's alone is 1.
    Or,
    /// The second operand, shifted left, plus or minus the third.
    Sum { shift: u32 },
    /// The result is one of the operands.
    Chosen,
    /// Every bit of a lane may reach every other of that lane.
    Lanes { bits: u32 },
    /// Each lane is that of one of the operands.
    ChosenLanes { bits: u32 },
    /// Every bit may reach every other.
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    Ill,
    IllegalOpcode,
    Break,
    BreakNarrow,
    Syscall,
}

/// Where an action writes an address register, it is the first operand unless it says otherwise.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Compute(Formula, Reach),
    /// It faults when the third operand is 0.
    Divide(Formula),
    /// The first operand takes the second.
    MoveIf(Test),
    /// An ordinary instruction writes `SAR` or `BR`.
    SetImplicit(Special, Formula),
    /// From its target, or from the second operand plus the third.
    Load {
        width: u8,
        is_signed: bool,
    },
    Store {
        width: u8,
    },
    LoadExclusive,
    StoreExclusive,
    /// Swaps its register's bit 0 with the outcome of the last exclusive store.
    GetExclusive,
    ClearExclusive,
    Branch(Test),
    /// Takes 1 from its register, and branches unless that gives 0.
    CountDown,
    /// The test says whether the body runs at all.
    Loop(Test),
    /// To its target, or to its first operand.
    Jump,
    Call {
        link: AddressRegister,
    },
    Return,
    WindowReturn,
    Entry,
    MoveStackPointer,
    ReadSpecial,
    WriteSpecial(Formula),
    ExchangeSpecial(Formula),
    WriteMpu,
    ReadMpuAddress,
    ReadMpuAttributes,
    ProbeMpu,
    Dispatch(DispatchOp),
    /// Spills all but `SAR` callers.
    SpillWindows,
    /// Forgets all but `SAR` callers.
    TossWindows,
    RotateWindow,
    ReadExternal,
    WriteExternal,
    /// The formula gives a whole vector register.
    Vector(VectorFormula, Reach),
    /// One that advances adds 64 to its address register.
    LoadVector {
        advances: bool,
    },
    StoreVector {
        advances: bool,
    },
    /// Earlier stores are done before anything later.
    Fence,
    Cache,
    Nothing,
    Wait,
    Halt,
    Simcall,
    Trap(Trap),
    NotModelled,
}

impl Action {
    pub fn can_jump(self) -> bool {
        use Action::*;
        matches!(
            self,
            Branch(_) | CountDown | Loop(_) | Jump | Call { .. } | Return | WindowReturn
        )
    }
}

/// An operation, ready to be executed or asked about.
#[derive(Clone, Copy, Debug)]
pub struct Meaning {
    pub action: Action,
    /// Its line in the table of scalar operations, if that gives its action.
    pub(crate) definition: Option<Definition>,
    /// The special register that it reads, or that it names.
    pub special: Option<Special>,
    /// The operands as they are encoded.
    numbers: [u32; 4],
    /// Which of them are address registers that it reads.
    is_read: [bool; 4],
    /// The file of each operand that is a wide register.
    files: [Option<RegisterFile>; 4],
    target: Option<(Anchor, u32)>,
    has_half: bool,
    /// Whether it faults in the user ring.
    pub is_privileged: bool,
}

impl Operation {
    pub fn meaning(&self) -> Meaning {
        let (action, definition, special) = actions::of(self);
        let is_privileged = actions::is_privileged(self.op, special);
        let mut meaning = Meaning {
            definition,
            special,
            is_privileged,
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
            }
            meaning.has_half |= argument.role == Role::Half;
        }
        meaning
    }
}

impl Meaning {
    pub const fn without_operands(action: Action) -> Self {
        Self {
            action,
            special: None,
            numbers: [0; 4],
            is_read: [false; 4],
            files: [None; 4],
            definition: None,
            target: None,
            has_half: false,
            is_privileged: false,
        }
    }

    /// Whether it is a `const16`.
    pub fn has_half(&self) -> bool {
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

    /// `values`, with one word of each vector register in place of its number.
    pub fn with_lanes(&self, mut values: Values, word_of: impl Fn(WideRegister) -> u32) -> Values {
        for (position, operand) in values.operands.iter_mut().enumerate() {
            *operand = self.wide(position).map_or(*operand, &word_of);
        }
        values
    }

    /// The address that it names, at `pc`.
    #[inline]
    pub fn target(&self, pc: Addr) -> Option<Addr> {
        self.target
            .map(|(anchor, distance)| anchor.of(pc) + distance)
    }

    #[inline]
    pub fn values(
        &self,
        register: impl Fn(AddressRegister) -> u32,
        special: impl Fn(Special) -> u32,
    ) -> Values {
        let value = |position: usize| {
            // Reading it either way spares the interpreter a branch that it cannot predict.
            let held = register(self.register(position));
            std::hint::select_unpredictable(self.is_read[position], held, self.numbers[position])
        };
        Values {
            operands: [value(0), value(1), value(2), self.numbers[3]],
            special: self.special.map_or(0, special),
        }
    }
}

/// Copies bit `sign` into all above it.
#[inline]
pub fn sign_extend(value: u32, sign: u32) -> u32 {
    ((value << (31 - sign)) as i32 >> (31 - sign)) as u32
}

/// `old`, with the bits under `mask` taken from `new`.
#[inline]
pub fn replace_bits(old: u32, new: u32, mask: u32) -> u32 {
    old & !mask | new & mask
}
