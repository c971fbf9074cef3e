//! Findings, which this format stores by tag and position. The last fields of `OpcodeNote`,
//! `DmaUnwaited`, `DmaError` and `SpinWait` are never there.

use crate::model::event;
use crate::trace::tables::*;

record!(Site = event::Site { 0 core: CoreId, 1 pc: Addr });
record!(Reaching = event::Touch { 0 access: Access, 1 address: Addr, 2 is_by_dma: bool });
choice!(@read BudgetPart = event::BudgetPart { 0 Code, 1 Data, 2 Image });
choice!(@read KernelFlaw = event::KernelFlaw {
    0 OutsideCode(0 address: LinkAddr),
    1 NoEntry(0 address: LinkAddr),
    2 NoSuchKernel,
    3 NoSuchLibrary(0 path: Name),
    4 PastTheList { 0 row: u8, 1 rows: u32 },
});
choice!(@read StackProblem = event::StackProblem { 0 Below { 0 calls: u32 }, 1 TooDeepForDma });
record!(ChannelRead = event::ChannelRead { 0 is_status: bool, 1 value: u32 });
record!(Waiter = event::Waiter { 0 site: Site, 1 polled: Vec<Polled> });
choice!(@read Finding = event::Finding {
    0 InvalidAccess { 0 reloc: RelocId, 1 site: Addr, 2 value: Addr },
    1 NotConst16 {
        0 reloc: RelocId,
        1 site: Location,
        2 half: Half,
        3 held: u16,
        4 expected: u16,
        5 opcode: Option<u8>,
    },
    2 WrongEncoding { 0 reloc: RelocId, 1 site: Location },
    3 SegmentCut { 0 side: Side, 1 lead: u32, 2 lost: u32 },
    4 PoisonSite { 0 reloc: RelocId, 1 site: Location },
    5 Overlap { 0 reloc: RelocId, 1 earlier: RelocId, 2 site: Location },
    6 BiasedCode { 0 reloc: RelocId, 1 role: Purpose, 2 address: LinkAddr },
    7 UnpairedHalf { 0 reloc: RelocId, 1 addend: LinkAddr, 2 half: Half },
    8 StrayPointer { 0 reloc: RelocId, 1 value: LinkAddr },
    9 BigEndian,
    10 PoisonUse { 0 core: CoreId, 1 pc: Addr, 2 access: Access, 3 at: Location },
    11 UseAfterFree,
    12 ClaimedUnbooted,
    13 ScratchPointer { 0 core: CoreId, 1 pc: Addr, 2 access: Access, 3 address: Addr },
    14 BadChecksum,
    15 NoBuildId { 0 library: Name },
    16 OpcodeNote { 0 library: Name, 1 opcode: Opcode, 2 is_module: Added<bool> },
    17 OverBudget { 0 part: BudgetPart, 1 needed: u64, 2 limit: u32 },
    18 BadKernel { 0 name: Name, 1 flaw: KernelFlaw },
    19 ConstructorsNotRun { 0 function: Addr },
    20 ForeignBundle { 0 site: Site, 1 is_padding: bool },
    21 ExclusiveAccess { 0 site: Site },
    22 NoWindow { 0 site: Site, 1 touch: Reaching },
    23 RuntimeWindow { 0 site: Site, 1 touch: Reaching },
    24 UnloadedInput { 0 site: Site, 1 touch: Reaching },
    25 VectorMisaligned { 0 site: Site, 1 touch: Reaching },
    26 StackOverflow { 0 site: Site, 1 address: Addr, 2 limit: Addr, 3 kind: StackProblem },
    27 FirmwareOverwritten { 0 site: Site, 1 address: Addr, 2 is_code: bool },
    28 DmaNotRestored { 0 site: Site, 1 on_entry: Addr, 2 on_return: Addr },
    29 DmaUnwaited { 0 site: Site, 1 descriptor: Addr, 2 touch: Option<Reaching>, 3 last_read: Option<ChannelRead> },
    30 DmaError { 0 site: Site, 1 descriptor: Addr, 2 control: Option<u32>, 3 null_end: Option<Access> },
    31 DmaNoMemw { 0 site: Site, 1 descriptor: Addr, 2 stored: Addr },
    32 SpinWait { 0 kernel: Name, 1 waiters: Vec<Waiter>, 2 returned: Vec<CoreId>, 3 gave_up_after: Option<u32> },
});
