//! Why a core faulted, and what to try.

use crate::address::{Addr, LinkAddr};
use crate::isa::mpu::Access;
use crate::isa::{Code, Op};
use crate::model::event::{Fault, FaultCause};
use crate::symbols::Symbols;

impl Fault {
    /// What to try about this fault.
    pub fn advice(&self, symbols: &Symbols) -> &'static str {
        let is_listed_code = symbols
            .program()
            .symbol_at(symbols.spot(self.pc))
            .is_some_and(|symbol| symbol.is_code);
        let is_link_address = symbols.linked(LinkAddr(self.address.0)).is_some();
        match self.cause {
            FaultCause::Ill if is_listed_code => {
                "The code traps here, as abort and a failed assertion do, or its bytes are \
                 zeros. Step back to see what led here."
            }
            FaultCause::Ill => "Zeros decode as ill, so ask why of pc, for the jump that led here.",
            FaultCause::IllegalOpcode => illegal_opcode_advice(self.code),
            FaultCause::Privileged => "Run it in the kernel ring: PS.RING is set. Ask why of PS.",
            FaultCause::DivideByZero => "Ask why of the divisor.",
            FaultCause::WindowsOff => "Write 1 << 30 to WB before the first entry.",
            FaultCause::Break | FaultCause::BreakNarrow | FaultCause::Syscall => {
                "The code asked for this trap, and no handler returned from it. Look at the call \
                 stack."
            }
            FaultCause::Unaligned { .. } => {
                "Ask why of the address. It must be a multiple of the size, so look for a cast \
                 or a packed struct."
            }
            FaultCause::UnalignedVector(_) => {
                "Ask why of the address. It must be a multiple of 64, or of the bytes that are moved \
                 if those are fewer."
            }
            FaultCause::NoMemory(_) if is_link_address => {
                "This is a link address, so a relocation is missing. Ask why of the address."
            }
            FaultCause::NoMemory(Access::Fetch) => {
                "Ask why of pc, for the jump or return that led here."
            }
            FaultCause::NoMemory(_) => {
                "Ask why of the address. If memory should be there, choose another --target."
            }
            FaultCause::StackLimit { .. } => {
                "Look at the call stack for runaway recursion, or give the stack more room."
            }
            FaultCause::MpuRights { entry: None, .. } => {
                "The background allows the user ring nothing. Give the address an MPU entry."
            }
            FaultCause::MpuRights { .. } => {
                "Ask why of the address, or look at the MPU entry that covers it."
            }
            FaultCause::MpuDoubleMatch(..) => {
                "Keep the start addresses of all MPU entries, disabled ones too, in rising order \
                 at every write."
            }
        }
    }
}

fn illegal_opcode_advice(code: Option<Code>) -> &'static str {
    let op = code.and_then(|code| code.decoded().operations().into_iter().next()??.op);
    match op {
        Some(Op::Rsr | Op::Wsr | Op::Xsr) => {
            "This core has no special register of that number. Build for this core."
        }
        Some(Op::S32c1i) => "This core has no s32c1i. Build for it, with l32ex and s32ex.",
        Some(_) => "Build for this core: it has call0 and call8 only.",
        None => {
            "Ask why of pc if these bytes are no code. If they are, build for this core, which \
             has no MAC16."
        }
    }
}

impl FaultCause {
    /// The cause in words. `address` is the address that the fault is about, if it has one.
    pub fn explanation(self, address: Addr) -> String {
        match self {
            FaultCause::Ill => "the ill instruction".into(),
            FaultCause::IllegalOpcode => "an opcode that this core does not have".into(),
            FaultCause::Privileged => "a privileged instruction in the user ring".into(),
            FaultCause::DivideByZero => "division by zero".into(),
            FaultCause::WindowsOff => {
                "entry or retw while register windows are off (WB.S is 0)".into()
            }
            FaultCause::Break | FaultCause::BreakNarrow => "a breakpoint instruction".into(),
            FaultCause::Syscall => "a system call".into(),
            FaultCause::Unaligned { width } => {
                format!("unaligned {width}-byte access at {address}")
            }
            FaultCause::UnalignedVector(access) => {
                format!("unaligned vector {access} at {address}")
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
