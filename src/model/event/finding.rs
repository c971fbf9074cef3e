//! Findings: what is wrong although the loader, the host or the core carries on.

use super::core::Polled;
use super::prelink::Purpose;
use super::splice::Half;
use crate::address::{Addr, CoreId, LinkAddr, Region};
use crate::formats::elf::RelocId;
use crate::isa::mpu::Access;
use crate::isa::pool::Opcode;
use crate::model::{EventIndex, Location};
use crate::target::{Chip, Side};
use serde::{Deserialize, Serialize};
use strum::Display;

/// Whether a finding fails the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// The finding is reported, but does not fail the run.
    Warning,
    /// The finding makes the run count as failed.
    Error,
}

/// A mistake that the real loader, host or core overlooks, with the values that show it.
#[derive(Clone, Debug, PartialEq, Eq, strum::EnumDiscriminants)]
#[strum_discriminants(name(FindingCode), doc = "The name of a finding.")]
#[strum_discriminants(derive(
    PartialOrd,
    Ord,
    Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames
))]
#[strum_discriminants(derive(Serialize, Deserialize))]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum_discriminants(strum(serialize_all = "kebab-case", ascii_case_insensitive))]
pub enum Finding {
    /// A word's site is outside both windows. The runtime logs that, and still reports success.
    InvalidAccess {
        /// The relocation at fault.
        reloc: RelocId,
        /// The device address of the site.
        site: Addr,
        /// The relocated value that could not be stored.
        value: Addr,
    },
    /// The site does not look like a `const16` that is waiting for this relocation.
    NotConst16 {
        /// The relocation at fault.
        reloc: RelocId,
        /// Where the instruction lies in scratch.
        site: Location,
        /// The half of the value that the relocation writes.
        half: Half,
        /// What the immediate held before.
        held: u16,
        /// That half of `r_addend`. The immediate should hold this or 0.
        expected: u16,
        /// The low nibble of a 3-byte site that is not a `const16`.
        opcode: Option<u8>,
    },
    /// A relocation lands in a bundle of another FLIX encoding than the loader's tables are for.
    WrongEncoding {
        /// The relocation at fault.
        reloc: RelocId,
        /// Where the bundle lies in scratch.
        site: Location,
    },
    /// A segment's lead pushes its tail past the length in the image's header.
    SegmentCut {
        /// Whether it is the code or the data segment.
        side: Side,
        /// How many bytes of the window lie before the segment.
        lead: u32,
        /// How many bytes at the segment's end are missing from the image.
        lost: u32,
    },
    /// A site is in a window, on bytes that no segment filled.
    PoisonSite {
        /// The relocation at fault.
        reloc: RelocId,
        /// Where the site lies in scratch.
        site: Location,
    },
    /// Two relocations put bits into the same byte.
    Overlap {
        /// The later of the two relocations.
        reloc: RelocId,
        /// The relocation that had changed the byte already.
        earlier: RelocId,
        /// The first byte that both change.
        site: Location,
    },
    /// The bias moves an address in the code segment to the data side.
    BiasedCode {
        /// The relocation at fault.
        reloc: RelocId,
        /// Whether the address is its site or its value.
        role: Purpose,
        /// The link address that went to the wrong window.
        address: LinkAddr,
    },
    /// An addend has high halves and no low half, or the reverse.
    UnpairedHalf {
        /// The first relocation with that addend.
        reloc: RelocId,
        /// The link address of which only one half is relocated.
        addend: LinkAddr,
        /// The half that is there.
        half: Half,
    },
    /// A relocated value is in no segment, nor just past one, nor in the bias band.
    StrayPointer {
        /// The relocation at fault.
        reloc: RelocId,
        /// The link address that it points to.
        value: LinkAddr,
    },
    /// The blob is big-endian.
    BigEndian,
    /// A core executes or loads a byte that is still scratch poison.
    PoisonUse {
        /// The core that uses the byte.
        core: CoreId,
        /// The address of the instruction.
        pc: Addr,
        /// Whether it is a fetch or a load.
        access: Access,
        /// Where the poison lies.
        at: Location,
    },
    /// Staging failed and freed its allocations, but reported success.
    UseAfterFree,
    /// The claim succeeded although no core had been released.
    ClaimedUnbooted,
    /// A core follows a pointer into the library's scratch segment, which is never copied.
    ScratchPointer {
        /// The core that follows the pointer.
        core: CoreId,
        /// The address of the instruction.
        pc: Addr,
        /// Whether it is a load, a store or a fetch.
        access: Access,
        /// The device address that it reaches.
        address: Addr,
    },
    /// The NEFF's archive does not have the checksum that its header gives.
    BadChecksum,
    /// The NEFF is for that chip, and runs on the model of trn3.
    OtherChip(Chip),
    /// A library has no GNU build id note.
    NoBuildId {
        /// The library's name.
        #[serde(deserialize_with = "crate::text::printable_field")]
        library: String,
    },
    /// A library has a note that implements a Pool opcode, as only the runtime's own modules may.
    OpcodeNote {
        /// The library's name.
        #[serde(deserialize_with = "crate::text::printable_field")]
        library: String,
        /// The opcode that the note implements.
        opcode: Opcode,
        /// Whether the library is one of the runtime's own modules, in a file of its own.
        is_module: bool,
    },
    /// The start symbol called a service of its context, and returned something other than 0.
    StartRefused {
        /// The value that it returned.
        result: u32,
    },
    /// The libraries exceed the budget for code or data, or one image exceeds the firmware's
    /// buffer.
    OverBudget {
        /// Which limit is exceeded.
        part: BudgetPart,
        /// How many bytes are needed.
        needed: u64,
        /// How many bytes are allowed.
        limit: u32,
    },
    /// A kernel cannot be called as its library or the NEFF describes it.
    BadKernel {
        /// The kernel's name, or that of the record whose call is past the list.
        #[serde(deserialize_with = "crate::text::printable_field")]
        name: String,
        /// What is wrong with it.
        flaw: KernelFlaw,
    },
    /// A library lists a constructor that has not run when `_start` returns.
    ConstructorsNotRun {
        /// The constructor's device address.
        function: Addr,
    },
    /// A core reaches a bundle that was encoded for trn1.
    ForeignBundle {
        /// The core and the bundle's address.
        site: Site,
        /// Whether the bundle is the compiler's padding of a loop.
        is_padding: bool,
    },
    /// A kernel runs `l32ex`, `s32ex` or `getex`.
    ExclusiveAccess {
        /// The exclusive instruction.
        site: Site,
    },
    /// An access or an iDMA row touches no RAM and no window.
    NoWindow {
        /// The instruction that makes the access or starts the copy.
        site: Site,
        /// The access that reaches nothing.
        touch: Touch,
    },
    /// A kernel reaches into one of the runtime's own windows, which are SBUF only on trn1.
    RuntimeWindow {
        /// The instruction that makes the access or starts the copy.
        site: Site,
        /// The access that reaches the window.
        touch: Touch,
    },
    /// A kernel reads bytes of a window that no file, `MEMSET` or store has filled.
    UnloadedInput {
        /// The instruction that makes the read or starts the copy.
        site: Site,
        /// The read, at its first unfilled byte.
        touch: Touch,
    },
    /// A vector access is off a multiple of 64, and the kernel has no handler of its own for that.
    VectorMisaligned {
        /// The vector instruction.
        site: Site,
        /// The misaligned access.
        touch: Touch,
    },
    /// The stack grows past its limit, or iDMA uses too deep a part of it.
    StackOverflow {
        /// The instruction that moves the stack pointer or starts the copy.
        site: Site,
        /// The new stack pointer, or the address that iDMA touches.
        address: Addr,
        /// The lowest address that is allowed.
        limit: Addr,
        /// Which of the two mistakes it is.
        kind: StackProblem,
    },
    /// A kernel stores to the firmware's code, or leaves the firmware's data changed on return.
    FirmwareOverwritten {
        /// The instruction that made the store.
        site: Site,
        /// The address that was overwritten.
        address: Addr,
        /// Whether the address is in the firmware's code, rather than its data.
        is_code: bool,
    },
    /// A kernel returns with iDMA's `CURR_DESC` not as it found it.
    DmaNotRestored {
        /// The instruction at which the kernel returns.
        site: Site,
        /// The value of `CURR_DESC` when the kernel was called.
        on_entry: Addr,
        /// The value of `CURR_DESC` when it returns.
        on_return: Addr,
    },
    /// A core touches a copy's destination, writes its source or returns, before waiting for it.
    DmaUnwaited {
        /// The instruction that comes too early.
        site: Site,
        /// The address of the copy's descriptor.
        descriptor: Addr,
        /// The access, or `None` if the kernel returned.
        touch: Option<Touch>,
        /// What the core last read about the channel since it started the copy, if anything.
        #[serde(default)]
        last_read: Option<ChannelRead>,
    },
    /// An iDMA descriptor cannot be fetched, is of no known kind, or has a null address.
    DmaError {
        /// The instruction that starts the descriptor.
        site: Site,
        /// The descriptor's address.
        descriptor: Addr,
        /// The descriptor's first word, or `None` if it could not be fetched.
        control: Option<u32>,
        /// The end of the copy whose address is 0, if that is the error.
        null_end: Option<Access>,
    },
    /// No `memw` lies between a store to a copy's descriptor or source and the start of the copy.
    DmaNoMemw {
        /// The instruction that starts the copy.
        site: Site,
        /// The address of the copy's descriptor.
        descriptor: Addr,
        /// The address of a byte that iDMA reads, and that was stored since the last `memw`.
        stored: Addr,
    },
    /// A kernel hangs, because every core that has not returned waits; or some cores gave up a wait.
    SpinWait {
        /// The kernel's name.
        #[serde(deserialize_with = "crate::text::printable_field")]
        kernel: String,
        /// The cores that are polling, and what each waits on.
        waiters: Vec<Waiter>,
        /// The cores on which the kernel has returned.
        returned: Vec<CoreId>,
        /// After how many turns the waiters went on regardless, if they did.
        #[serde(default)]
        gave_up_after: Option<u32>,
    },
    /// A call goes through a register that holds 0.
    NullCall {
        /// The call instruction.
        site: Site,
    },
    /// Some partitions of a `MEMSET` record reach beyond the windows.
    MemsetCut {
        /// The record's position in the NEFF's program.
        record: u32,
        /// How many partitions reach beyond the windows.
        outside: u8,
        /// How many partitions the record fills in all.
        partitions: u8,
        /// The start of the first run of bytes that does not fit.
        address: Addr,
    },
    /// A local variable is used before its call has written it.
    UninitialisedLocal {
        /// The instruction that uses the value.
        site: Site,
        /// The names of the variable and of its function.
        #[serde(deserialize_with = "crate::text::printable_field")]
        name: String,
        /// What the value is used for.
        usage: Usage,
    },
    /// Two cores access one byte, one of them changes it, and nothing orders the two.
    DataRace(Race),
    /// In a window that has a tile, a kernel touches a byte that is in no tile and that nothing filled.
    OutsideTile {
        /// The instruction that makes the access or starts the copy.
        site: Site,
        /// The access, at its first byte outside.
        touch: Touch,
        /// How many bytes the access has from there on.
        size: u32,
        /// Whether it is a copy or a vector access, whose reads often take more than they use.
        is_bulk: bool,
    },
    /// After the last call, an output has elements that nothing wrote.
    UnsetOutput {
        /// The first such element.
        bytes: Region,
        /// How many there are.
        elements: u32,
    },
    /// After the last call, a tile has elements that differ from what is expected.
    WrongOutput {
        /// The first such element.
        bytes: Region,
        /// How many there are.
        elements: u32,
        /// The bits of the first.
        found: u64,
        /// The bits that it should have.
        expected: u64,
        /// The instruction that last wrote it, if one did.
        writer: Option<Site>,
    },
    /// A core sleeps after it has started a device that the model lacks, so nothing will answer.
    UnmodelledDevice {
        /// The instruction at which it sleeps.
        site: Site,
        /// The addresses of the last external registers that it wrote.
        registers: Vec<u32>,
    },
    /// An `expect` line of a host script does not hold.
    FailedExpect {
        /// The line, as `FILE:LINE`.
        #[serde(deserialize_with = "crate::text::printable_field")]
        line: String,
        /// What was expected, and what was found.
        #[serde(deserialize_with = "crate::text::printable_field")]
        found: String,
    },
    /// The run ended before its host script did.
    UnreachedLine {
        /// The first line that was not done, as `FILE:LINE`.
        #[serde(deserialize_with = "crate::text::printable_field")]
        line: String,
        /// What that line says.
        #[serde(deserialize_with = "crate::text::printable_field")]
        command: String,
        /// How many lines come after it.
        later: u32,
    },
}

/// Two accesses that have no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Race {
    /// The first bytes that both access.
    pub bytes: Region,
    /// The access that came first in this run.
    pub earlier: Racer,
    /// The access that came second.
    pub later: Racer,
    /// Whether the earlier is a copy whose start comes before the later, but whose end does not.
    pub is_unwaited: bool,
}

/// One of the two accesses of a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Racer {
    /// The event that makes it.
    pub event: EventIndex,
    /// The instruction that makes it or starts the copy.
    pub site: Site,
    pub(crate) access: Access,
    /// Whether a copy makes it.
    pub is_by_dma: bool,
}

/// What a core read in one of the two registers that say whether its copies have ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChannelRead {
    /// Whether the register is `STATUS`, rather than `NUM_DESC`.
    pub is_status: bool,
    /// The value that it read.
    pub value: u32,
}

/// What is done with a value that was never set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Usage {
    /// The value decides a branch or a loop.
    Branch,
    /// The value is the address of a load, a store, a jump or a call.
    Address,
    /// The value is returned from a function.
    Result,
}

/// An instruction on a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// The core that runs the instruction.
    pub core: CoreId,
    /// The instruction's address.
    pub pc: Addr,
}

/// An access by an instruction, or by the copy that it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Touch {
    pub(crate) access: Access,
    /// The address that is accessed.
    pub address: Addr,
    pub(crate) is_by_dma: bool,
}

/// Something whose size the Trainium 3 runtime limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum BudgetPart {
    /// The code of all the libraries together.
    Code,
    /// The data of all the libraries together.
    Data,
    /// One library's image, which should fit the firmware's buffer.
    Image,
}

/// Why a kernel cannot be called.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum KernelFlaw {
    /// The kernel's address is outside its library's code.
    OutsideCode(LinkAddr),
    /// There is no `entry` instruction at the kernel's address.
    NoEntry(LinkAddr),
    /// The kernel's library does not name it.
    NoSuchKernel,
    /// The kernel is listed in the library with this path, which the NEFF does not hold.
    NoSuchLibrary(#[serde(deserialize_with = "crate::text::printable_field")] String),
    /// A call names a row beyond the end of the NEFF's kernel list.
    PastTheList {
        /// The row that the call names.
        row: u8,
        /// How many rows the list has.
        rows: u32,
    },
}

/// The way in which a stack is too deep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StackProblem {
    /// The stack pointer fell below the limit.
    Below {
        /// How many calls deep the core was.
        calls: u32,
    },
    /// iDMA touched the stack below the lowest address that it may use.
    TooDeepForDma,
}

/// A core that is stuck in a polling loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiter {
    /// The core, and where in the loop it stopped.
    pub site: Site,
    /// The words that the loop touches.
    pub polled: Vec<Polled>,
}

impl Finding {
    /// The finding's name, without its values.
    pub fn code(&self) -> FindingCode {
        self.into()
    }

    /// Whether the finding is an error, which fails the run, or a warning.
    pub fn severity(&self) -> Severity {
        match self {
            Self::UnpairedHalf { .. }
            | Self::StrayPointer { .. }
            | Self::ScratchPointer { .. }
            | Self::BigEndian
            | Self::BadChecksum
            | Self::OtherChip(_)
            | Self::OpcodeNote {
                is_module: true, ..
            }
            | Self::StartRefused { .. }
            | Self::OverBudget {
                part: BudgetPart::Image,
                ..
            }
            | Self::ConstructorsNotRun { .. }
            | Self::RuntimeWindow { .. }
            | Self::UnloadedInput { .. }
            | Self::StackOverflow {
                kind: StackProblem::TooDeepForDma,
                ..
            }
            | Self::UninitialisedLocal { .. }
            | Self::OutsideTile {
                touch:
                    Touch {
                        access: Access::Load,
                        ..
                    },
                is_bulk: true,
                ..
            }
            | Self::UnmodelledDevice { .. }
            | Self::DmaNoMemw { .. } => Severity::Warning,
            _ => Severity::Error,
        }
    }

    /// The instruction that the finding is about. If there are several, this is the first.
    pub fn site(&self) -> Option<Site> {
        match *self {
            Self::PoisonUse { core, pc, .. } | Self::ScratchPointer { core, pc, .. } => {
                Some(Site { core, pc })
            }
            Self::ForeignBundle { site, .. }
            | Self::ExclusiveAccess { site }
            | Self::NoWindow { site, .. }
            | Self::RuntimeWindow { site, .. }
            | Self::UnloadedInput { site, .. }
            | Self::VectorMisaligned { site, .. }
            | Self::StackOverflow { site, .. }
            | Self::FirmwareOverwritten { site, .. }
            | Self::DmaNotRestored { site, .. }
            | Self::DmaUnwaited { site, .. }
            | Self::DmaError { site, .. }
            | Self::NullCall { site }
            | Self::UnmodelledDevice { site, .. }
            | Self::OutsideTile { site, .. }
            | Self::DataRace(Race {
                later: Racer { site, .. },
                ..
            })
            | Self::WrongOutput {
                writer: Some(site), ..
            }
            | Self::UninitialisedLocal { site, .. }
            | Self::DmaNoMemw { site, .. } => Some(site),
            Self::SpinWait { ref waiters, .. } => waiters.first().map(|waiter| waiter.site),
            _ => None,
        }
    }

    /// The core that runs the instruction of [`Finding::site`], if there is one.
    pub fn core(&self) -> Option<CoreId> {
        self.site().map(|site| site.core)
    }

    /// The address that the finding is about, as its core sees it.
    pub fn address(&self) -> Option<Addr> {
        match *self {
            Self::DataRace(Race { bytes, .. })
            | Self::UnsetOutput { bytes, .. }
            | Self::WrongOutput { bytes, .. } => Some(bytes.base),
            Self::OutsideTile { touch, .. }
            | Self::RuntimeWindow { touch, .. }
            | Self::UnloadedInput { touch, .. }
            | Self::VectorMisaligned { touch, .. }
            | Self::DmaUnwaited {
                touch: Some(touch), ..
            } => Some(touch.address),
            Self::StackOverflow { address, .. }
            | Self::FirmwareOverwritten { address, .. }
            | Self::DmaNoMemw {
                stored: address, ..
            }
            | Self::DmaError {
                descriptor: address,
                ..
            } => Some(address),
            _ => None,
        }
    }

    /// The bytes of a window that the finding is about, if it knows how many they are.
    pub fn shared_bytes(&self) -> Option<Region> {
        match *self {
            Self::DataRace(Race { bytes, .. })
            | Self::UnsetOutput { bytes, .. }
            | Self::WrongOutput { bytes, .. } => Some(bytes),
            Self::OutsideTile { touch, size, .. } => Some(Region::new(touch.address, size)),
            _ => None,
        }
    }

    /// The relocation that the finding is about, if any.
    pub fn reloc(&self) -> Option<RelocId> {
        match *self {
            Self::InvalidAccess { reloc, .. }
            | Self::NotConst16 { reloc, .. }
            | Self::WrongEncoding { reloc, .. }
            | Self::PoisonSite { reloc, .. }
            | Self::Overlap { reloc, .. }
            | Self::BiasedCode { reloc, .. }
            | Self::UnpairedHalf { reloc, .. }
            | Self::StrayPointer { reloc, .. } => Some(reloc),
            _ => None,
        }
    }

    /// The byte that it is about.
    pub(crate) fn location(&self) -> Option<Location> {
        match *self {
            Self::NotConst16 { site, .. }
            | Self::WrongEncoding { site, .. }
            | Self::PoisonSite { site, .. }
            | Self::Overlap { site, .. }
            | Self::PoisonUse { at: site, .. } => Some(site),
            _ => None,
        }
    }
}
