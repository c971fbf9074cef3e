//! A run's inputs.

use super::*;

record!(Input = recipe::Input { 0 name: String, 1 bytes: Bytes, 2 debug_files: Added<Vec<Bytes>> });
choice!(Reset = recipe::Reset { 0 Shared, 1 Plain });
choice!(MpuPath = recipe::MpuPath { 0 Table, 1 Cacheattr });
choice!(Crt = recipe::Crt { 0 Boards, 1 Tiny });

record!(Variant = recipe::Variant {
    0 reset: Reset,
    1 mpu: MpuPath,
    2 crt: Crt,
    3 rom_unpack: bool,
});

record!(FirmwareFile = recipe::FirmwareFile { 0 input: Input, 1 at: Option<Addr> });

record!(Firmware = recipe::Firmware {
    0 files: Vec<FirmwareFile>,
    1 entry: Addr,
    2 variant: Option<Variant>,
});

record!(Options = recipe::Options {
    0 flix: Option<Encoding>,
    1 dispatch: Vec<KernelId>,
    2 inject: Set<Injection>,
    3 shipped_defect: bool,
    4 max_steps: u64,
    5 kernels: Vec<String>,
    6 loads: Vec<LoadedFile>,
    7 ring: Option<LogRing>, 8 sources: Vec<Input>, 9 edits: Vec<Edit>,
    10 unload: Added<bool>, 11 num_libs: Added<LibraryCount>, 12 shipped: Added<Shipped>,
    13 unconfirmed: Added<bool>, 14 tiles: Added<Vec<Tile>>, 15 expected: Added<Vec<ExpectedTile>>,
    16 flags: Added<Vec<Name>>, 17 schedule: Option<u64>,
});
record!(Shipped = recipe::Shipped { 0 blob: bool, 1 firmware: bool });
converted!(
    LibraryCount(u32) = event::LibraryCount,
    |count| Some(event::LibraryCount(count)),
    |count| count.0
);

choice!(Releaser = target::Releaser { 0 Host, 1 Sequencer });

record!(Target = target::Target {
    0 name: String,
    1 cores: u8,
    2 rules: Rules,
    3 flix: Encoding,
    4 released_by: Releaser,
    5 sparse: bool,
    6 iram: Region,
    7 dram: Region,
    8 code_window: Region,
    9 data_window: Region,
    10 uart: Option<Addr>,
    11 interrupts: Interrupts,
    12 mpu_overlap: Overlap,
    13 memories: Vec<Region>,
    14 runtime: Option<Box<Runtime>>,
    15 cycles: Option<Cycles>,
});
choice!(Overlap = mpu::Overlap { 0 Fault, 1 Lowest });
record!(Interrupts = target::Interrupts { 0 lines: u8, 1 levels: u8, 2 timers: Vec<Line> });

record!(Recipe = recipe::Recipe {
    0 target: Target,
    1 blob: Option<Input>,
    2 firmware: Option<Firmware>,
    3 options: Options,
    4 neff: Option<NeffRun>,
});

record!(Manifest = recipe::Manifest { 0 recipe: Recipe, 1 engine: EngineRevision });

converted!(
    EngineRevision(u32) = recipe::EngineRevision,
    |number| Some(recipe::EngineRevision(number)),
    |engine| engine.0
);
