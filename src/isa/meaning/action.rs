//! The kinds of thing that an operation can do.

use super::{AddressRegister, Special};
use crate::isa::dispatch::DispatchOp;

/// What an operation works on: for a register operand its contents, and for any other its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OperandValues {
    /// In assembly order.
    pub operands: [u32; 4],
    /// What [`Meaning::special`] holds.
    pub special: u32,
}

pub type Formula = fn([u32; 4], u32) -> u32;

pub type Test = fn([u32; 4], u32) -> bool;

/// How the bits of a formula's operands reach its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taint {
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
pub enum TrapKind {
    Ill,
    IllegalOpcode,
    Break,
    BreakNarrow,
    Syscall,
}

/// Where an action writes an address register, it is the first operand unless it says otherwise.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Compute(Formula, Taint),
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
    Vector(VectorFormula, Taint),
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
    Trap(TrapKind),
    NotModelled,
}

impl Action {
    pub(crate) fn can_jump(self) -> bool {
        use Action::*;
        matches!(
            self,
            Branch(_) | CountDown | Loop(_) | Jump | Call { .. } | Return | WindowReturn
        )
    }
}

/// The bytes of a vector register, with lane 0 first.
pub type Vector = [u8; 64];

/// Works out a whole result.
pub type VectorFormula = fn(&VectorOperands) -> Vector;

/// What a vector operation works on, in assembly order.
pub struct VectorOperands<'a> {
    /// The contents of each operand that is a wide register. The others are empty.
    pub registers: [&'a [u8]; 4],
    /// The value of each other operand.
    pub(crate) numbers: [u32; 4],
}
