//! The host's and the cores' events, and the list of all kinds.

use super::*;

choice!(Injection = event::Injection {
    0 StageRecord, 1 StageLibrary, 2 StageTable, 3 StageExtramLookup, 4 StageExtramAlloc,
    5 StageCopy, 6 SecondClaim, 7 BadMagic, 8 ClaimRead, 9 ClaimWrite, 10 StallHeld,
});

choice!(Allocation = event::Allocation { 0 Record, 1 Library, 2 Table, 3 Extram });

choice!(StageStep = event::StageStep {
    0 Record, 1 Library, 2 Table, 3 ExtramLookup, 4 ExtramAlloc, 5 Copy,
});

choice!(StageReturn = event::StageReturn {
    0 Success, 1 OutOfResources, 2 FalseSuccess, 3 TooManyLibraries,
});

choice!(Stage = event::Stage {
    0 Done(0 step: StageStep),
    1 Failed(0 step: StageStep),
    2 Freed(0 allocation: Allocation),
    3 Returned(0 returned: StageReturn),
});

record!(FirmwareWrite = event::FirmwareWrite { 0 file: u32, 1 to: Location, 2 payload: Payload });
choice!(Release = event::Release { 0 RunStall, 1 Semaphore, 2 Held });

record!(InjectedWrite = event::InjectedWrite {
    0 injection: Injection,
    1 at: Location,
    2 word: u32,
});

choice!(ClaimVerdict = event::ClaimVerdict { 0 Ready, 1 Taken, 2 Incompatible });

choice!(ClaimAction = event::ClaimAction {
    0 Read(0 word: u32),
    1 Decide(0 word: u32, 1 verdict: ClaimVerdict),
    2 Write(0 word: u32),
    3 ReadFailed,
    4 WriteFailed,
});

record!(Claim = event::Claim { 0 core: CoreId, 1 at: Location, 2 action: ClaimAction });

choice!(Load = event::Load {
    0 Record { 0 image_address: u64, 1 selector: u32, 2 size: u32 },
    1 Checked { 0 init: Addr, 1 start: Addr },
    2 Unload { 0 selector: u32 },
});

record!(KernelId = event::KernelId { 0 opcode: Opcode, 1 spec: u8 });

choice!(Task = event::Task {
    0 Start { 0 init: Addr, 1 start: Addr },
    1 Kernel { 0 id: KernelId, 1 table: Region },
});

record!(Request = event::HostRequest { 0 mailbox: Location, 1 task: Task });

choice!(Answer = event::Answer {
    0 Returned(0 value: u32),
    1 Miss,
    2 Silence,
    3 NoTable { 0 has_sections: bool },
});

record!(Reply = event::Reply { 0 kernel: Option<KernelId>, 1 answer: Answer });

record!(FrameMove = event::FrameMove {
    0 core: CoreId,
    1 window: Window,
    2 at: Location,
    3 values: [u32; 8],
    4 mover: Mover,
});

choice!(Ring = mpu::Ring { 0 Kernel, 1 User });

choice!(FaultCause = event::FaultCause {
    0 Ill,
    1 IllegalOpcode,
    2 DivideByZero,
    3 WindowsOff,
    4 Break,
    5 BreakNarrow,
    6 Syscall,
    7 Unaligned { 0 width: u8 },
    8 NoMemory(0 access: Access),
    9 StackLimit { 0 limit: Addr },
    10 MpuRights { 0 access: Access, 1 ring: Ring, 2 entry: Option<EntryId> },
    11 MpuDoubleMatch(0 one: EntryId, 1 other: EntryId),
    12 Privileged,
    13 UnalignedVector(0 access: Access),
});

choice!(Code = isa::Code {
    0 Scalar(0 word: u32),
    1 Bundle { 0 encoding: Encoding, 1 bytes: Bytes16 },
});

record!(Fault = event::Fault {
    0 core: CoreId,
    1 pc: Addr,
    2 code: Option<Code>,
    3 cause: FaultCause,
    4 address: Addr,
    5 handling: Handling,
});

choice!(StopReason = event::StopReason {
    0 Waiti,
    1 Halt,
    2 Spin,
    3 Exit(0 code: u32),
    4 Bundle { 0 length: u8, 1 format: Option<Format> },
    5 NotModelled { 0 word: u32 },
    6 StepLimit,
    7 MemoryLimit,
    8 AtBundle { 0 encoding: Encoding, 1 bytes: Bytes16 },
    9 SlotsClash { 0 encoding: Encoding, 1 bytes: Bytes16, 2 slots: [SlotId; 2] },
    10 Polling,
    11 Fault { 0 cause: FaultCause, 1 pc: Addr, 2 address: Addr },
    12 Service(0 number: u32),
    13 Descriptor { 0 at: Addr, 1 control: u32 },
    14 FirmwareCode,
    15 Unpublished { 0 what: Unpublished, 1 access: Access, 2 address: Addr },
});
choice!(Unpublished = target::Unpublished { 0 ContextWord(0 number: u8), 1 Shared, 2 Outside });

record!(Stop = event::Stop { 0 core: CoreId, 1 pc: Addr, 2 reason: StopReason });
record!(ConsoleOutput = event::ConsoleOutput {
    0 core: CoreId, 1 bytes: Bytes, 2 from: Option<Location>,
});

choice!(Mover = event::Mover { 0 Model { 0 window_base: Option<u32> }, 1 Vector });
choice!(Handling = event::Handling { 0 Stops, 1 Dispatched, 2 KeepsPc });
choice!(EntryCause = event::EntryCause {
    0 Fault, 1 DoubleFault, 2 Interrupt(0 line: Line), 3 Overflow, 4 SpillAll, 5 Underflow,
});
record!(VectorEntry = event::VectorEntry {
    0 core: CoreId, 1 cause: EntryCause, 2 from: Addr, 3 to: Addr, 4 state: u32,
});
record!(Tick = event::Tick {
    0 core: CoreId, 1 timer: Special, 2 line: Line, 3 word: u32, 4 skipped_to: Option<u32>,
});
record!(Polled = event::Polled {
    0 at: Location, 1 value: u32, 2 touched: u8, 3 awaited: u8, 4 age: u32,
});
record!(Sleep = event::Sleep { 0 stop: Stop, 1 polled: Vec<Polled> });

choice!(Event = event::Event {
    0 Poison { 0 side: Side, 1 window: Region },
    1 Validate(0 validation: Box<Validation>),
    2 Place(0 placement: Placement),
    3 Descriptor(0 descriptor: Box<Descriptor>),
    4 Segment(0 write: Box<SegmentWrite>),
    5 Reloc(0 rela: Rela),
    6 WindowSelect(0 decision: Decision),
    7 Splice(0 splice: Box<Splice>),
    8 Transfer(0 transfer: Box<Transfer>),
    9 Header(0 header: Box<Header>),
    10 Finding(0 finding: Box<Finding>),
    11 Status(0 rejection: Box<Rejection>),
    12 Stage(0 stage: Stage),
    13 Firmware(0 write: Box<FirmwareWrite>),
    14 Release(0 release: Release),
    15 Start { 0 core: CoreId, 1 pc: Addr },
    16 Step(0 step: InColumns),
    17 Spill(0 frame: Box<FrameMove>),
    18 Fill(0 frame: Box<FrameMove>),
    19 Fault(0 fault: Box<Fault>),
    20 Stop(0 stop: Stop),
    21 Inject(0 write: InjectedWrite),
    22 Claim(0 claim: Claim),
    23 Load(0 load: Load),
    24 Request(0 request: Box<Request>),
    25 Wake(0 core: CoreId),
    26 Reply(0 reply: Reply),
    27 Console(0 output: Box<ConsoleOutput>),
    28 Vector(0 entry: VectorEntry),
    29 Timer(0 tick: Tick),
    30 Sleep(0 sleep: Box<Sleep>),
    31 Input(0 write: Box<InputWrite>),
    32 Memset(0 fill: Box<SbufFill>),
    33 KernelCall(0 call: Box<KernelCall>),
    34 KernelEnd(0 end: Box<KernelEnd>),
    35 Copy(0 copy: Box<DmaCopy>), 36 Edit(0 edited: Box<Edited>),
});

// Steps are in the columns, and never among the other events.
converted!(InColumns(u8) = event::Step, |_| None, |_| 0);
