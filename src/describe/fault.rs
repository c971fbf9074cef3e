//! Why a core faulted, and what to try.

use crate::model::event::{Fault, FaultCause};

impl FaultCause {
    pub fn advice(self) -> &'static str {
        match self {
            Self::Ill => "Zeros decode as ill, so look at the jump or call that led here.",
            Self::IllegalOpcode => {
                "Build for this core: it has call0 and call8 only, and neither MAC16 nor s32c1i."
            }
            Self::DivideByZero => "Ask why of the divisor.",
            Self::WindowsOff => "Write 1 << 30 to WB before the first entry.",
            Self::Break | Self::BreakNarrow | Self::Syscall => {
                "The code asked for this trap; the model runs no handlers."
            }
            Self::Unaligned { .. } | Self::NoMemory(_) => {
                "Ask why of the address. A link address here means a missing relocation."
            }
            Self::StackLimit { .. } => {
                "Look at the call stack for runaway recursion, or give the stack more room."
            }
            Self::MpuRights { .. } => {
                "Ask why of the address, or look at the MPU entry that covers it."
            }
            Self::MpuDoubleMatch(..) => {
                "Keep the start addresses of MPU entries in rising order at every write."
            }
        }
    }
}

impl Fault {
    pub fn explanation(&self) -> String {
        let address = self.address;
        match self.cause {
            FaultCause::Ill => "the ill instruction".into(),
            FaultCause::IllegalOpcode => "an opcode that this core does not have".into(),
            FaultCause::DivideByZero => "division by zero".into(),
            FaultCause::WindowsOff => {
                "entry or retw while register windows are off (WB.S is 0)".into()
            }
            FaultCause::Break | FaultCause::BreakNarrow => "a breakpoint instruction".into(),
            FaultCause::Syscall => "a system call".into(),
            FaultCause::Unaligned { width } => {
                format!("unaligned {width}-byte access at {address}")
            }
            FaultCause::NoMemory(access) => {
                format!("{access} at {address}, where there is no memory")
            }
            FaultCause::StackLimit { limit } => {
                format!("the stack pointer would be {address}, below the limit {limit}")
            }
            FaultCause::MpuRights {
                access,
                ring,
                entry: Some(entry),
            } => {
                format!("MPU entry {entry} allows no {ring} {access} at {address}")
            }
            FaultCause::MpuRights {
                access,
                ring,
                entry: None,
            } => {
                format!("the MPU's background allows no {ring} {access} at {address}")
            }
            FaultCause::MpuDoubleMatch(one, other) => {
                format!("MPU entries {one} and {other} both cover {address}")
            }
        }
    }
}
