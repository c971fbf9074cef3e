//! The kinds of thing that an operation can do.

use super::{AddressRegister, Gather, Special, Transfer, VectorOp};
use crate::isa::dispatch::DispatchOp;

/// What an operation works on: for a register operand its contents, and for any other its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OperandValues {
    /// The value of each operand, in assembly order.
    pub operands: [u32; 4],
    /// The contents of the special register that [`super::Meaning::special`] names, or else 0.
    pub special: u32,
}

pub type Formula = fn([u32; 4], u32) -> u32;

pub type Test = fn([u32; 4], u32) -> bool;

/// How the bits of a formula's operands reach its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taint {
    /// Each bit of the result copies or combines single bits, so the formula itself can be asked
    /// which. The answer may depend on the special register, but not on the other registers' values.
    Bits,
    /// A bitwise and: a bit of one operand counts unless the other's is 0.
    And,
    /// A bitwise or: a bit of one operand counts unless the other's alone is 1.
    Or,
    /// The result is the second operand, shifted left, plus or minus the third.
    Sum {
        /// How many bits the second operand is shifted by.
        shift: u32,
    },
    /// The result is one of the operands.
    Chosen,
    /// Every bit may reach every other.
    Whole,
}

/// Why an instruction always raises an exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrapKind {
    /// It is `ill` or `ill.n`, which exist in order to be illegal.
    Ill,
    /// This core lacks the instruction, or the special register that it names.
    IllegalOpcode,
    /// It is the breakpoint instruction, `break`.
    Break,
    /// It is the 2-byte breakpoint instruction, `break.n`.
    BreakNarrow,
    /// It is the system call instruction, `syscall`.
    Syscall,
}

/// What an operation does. Where an action writes an address register, that is the first operand
/// unless the variant says otherwise.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Sets a register to the formula's result.
    Compute(Formula, Taint),
    /// Sets a register to the formula's result, or faults if the third operand is 0.
    Divide(Formula),
    /// Copies the second operand to the first if the test holds.
    MoveIf(Test),
    /// Sets `SAR` or `BR` to the formula's result, as a part of an ordinary instruction.
    SetImplicit(Special, Formula),
    /// Loads a register from the operation's target, or from the second operand plus the third.
    Load {
        /// How many bytes are read.
        width: u8,
        /// Whether the value is extended with its sign, rather than with zeros.
        is_signed: bool,
    },
    /// Stores the first operand at the address that is the second operand plus the third.
    Store {
        /// How many bytes are written.
        width: u8,
    },
    /// Loads a word, and arms the exclusive monitor for its address.
    LoadExclusive,
    /// Stores a word only if the exclusive monitor is still armed for its address.
    StoreExclusive,
    /// Swaps its register's bit 0 with the outcome of the last exclusive store.
    GetExclusive,
    /// Disarms the exclusive monitor.
    ClearExclusive,
    /// Jumps to the operation's target if the test holds.
    Branch(Test),
    /// Takes 1 from its register, and branches unless that gives 0.
    CountDown,
    /// Sets up a hardware loop. The test says whether the body runs at all.
    Loop(Test),
    /// Jumps to the operation's target, or else to the address in its first operand.
    Jump,
    /// Jumps as [`Action::Jump`] does, and leaves a return address in a register.
    Call {
        /// The register that gets the return address: a0 for `call0`, or a8 for `call8`.
        link: AddressRegister,
    },
    /// Jumps to the return address in a0.
    Return,
    /// Returns to the caller, and moves the register window back to the caller's registers.
    WindowReturn,
    /// Begins a windowed function: moves the register window on, and makes room on the stack.
    Entry,
    /// Copies the second operand to the first as `movsp` does, with a check of the stack limit.
    MoveStackPointer,
    /// Copies a special register to an address register.
    ReadSpecial,
    /// Sets a special register to the formula's result.
    WriteSpecial(Formula),
    /// Sets a special register to the formula's result, and the first operand to its old value.
    ExchangeSpecial(Formula),
    /// Writes an MPU entry and its enable bit.
    WriteMpu,
    /// Reads the start address of an MPU entry.
    ReadMpuAddress,
    /// Reads the attributes of an MPU entry.
    ReadMpuAttributes,
    /// Looks up which MPU entry governs an address.
    ProbeMpu,
    /// Takes a step of exception dispatch, whose effect depends on the dispatch state.
    Dispatch(DispatchOp),
    /// Spills callers' registers to the stack, until no more than `SAR` callers are left.
    SpillWindows,
    /// Forgets the registers of all but `SAR` callers, without spilling them.
    TossWindows,
    /// Moves the register window by the signed amount in the first operand.
    RotateWindow,
    /// Reads an external register, as `rer` does.
    ReadExternal,
    /// Writes an external register, as `wer` does.
    WriteExternal,
    /// Works out one or two wide registers, or an address register, from wide registers.
    Vector(VectorOp),
    /// Loads or stores a wide register.
    Transfer(Transfer),
    /// Loads each lane of a wide register from its own address.
    Gather(Gather),
    /// Makes earlier stores finish before anything that comes later.
    Fence,
    /// Works on the cache at the address that is the first operand plus the second.
    Cache,
    /// Has no effect in the model.
    Nothing,
    /// Waits for an interrupt.
    Wait,
    /// Stops the core.
    Halt,
    /// Asks the simulator for a service.
    Simcall,
    /// Raises an exception.
    Trap(TrapKind),
    /// The model does not know what the operation does, so it cannot run it.
    NotModelled,
}

impl Action {
    /// Whether it can set a register in one run and not in another, or do more than that.
    pub(crate) fn has_varying_effects(self) -> bool {
        matches!(
            self,
            Self::MoveIf(_) | Self::Dispatch(_) | Self::Jump | Self::Simcall
        )
    }

    pub(crate) fn can_jump(self) -> bool {
        use Action::*;
        matches!(
            self,
            Branch(_) | CountDown | Loop(_) | Jump | Call { .. } | Return | WindowReturn
        )
    }
}
