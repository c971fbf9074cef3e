//! NEFFs, kernels and iDMA.

use super::*;

record!(Runtime = target::Runtime {
    0 data: Region, 1 image_buffer: Region, 2 context: Addr, 3 context_words: [u32; 16],
    4 dma_ring: Addr, 5 exception_table: Addr, 6 exception_handlers: [u32; 9], 7 stack: Region,
    8 lowest_stack_for_dma: Addr, 9 return_address: Addr, 10 arguments: Arguments,
    11 dma_view: Region, 12 windows: Vec<Region>, 13 sbuf: Addr,
});
record!(Arguments = target::Arguments { 0 a2: u32, 1 a3: u32, 2 a5: u32, 3 a6: u32, 4 a7: u32 });
record!(Cycles = target::Cycles {
    0 megahertz: u32, 1 taken_branch: u32, 2 local_load: u32, 3 divide: u32, 4 dma_start: u32,
    5 sbuf: WindowCycles, 6 other_windows: WindowCycles,
});
record!(WindowCycles = target::WindowCycles { 0 load: u32, 1 store: u32, 2 dma_kib: u32 });
choice!(Element = crate::formats::element::Element {
    0 Int32, 1 Uint32, 2 Int16, 3 Uint16, 4 Int8, 5 Uint8, 6 Float32, 7 Float16, 8 Bfloat16,
    9 Int64, 10 Uint64,
});
record!(Tile = recipe::Tile {
    0 name: String, 1 element: Element, 2 shape: Vec<u32>, 3 start: Addr, 4 pitch: u32,
    5 is_output: bool,
});
record!(ExpectedTile = recipe::ExpectedTile { 0 tile: Name, 1 input: Input });
record!(NeffRun = recipe::NeffRun {
    0 name: String, 1 further_libraries: Vec<Input>, 2 kernels: Vec<ListedKernel>,
    3 program: Vec<Record>, 4 has_wrong_digest: bool, 5 chip: Option<Chip>,
});
choice!(Chip = target::Chip { 0 Sunda, 1 Cayman, 2 Mariana, 3 MarianaPlus, 4 Maverick });
record!(ListedKernel = neff::ListedKernel {
    0 name: String, 1 library: String, 2 is_external: bool,
});
choice!(Record = neff::Record { 0 Call { 0 row: u8 }, 1 Memset(0 memset: Memset), 2 Other });
record!(Memset = neff::Memset {
    0 width: u8, 1 partitions: u8, 2 value: u32, 3 offset: u32, 4 steps: [u16; 4],
    5 counts: [u16; 4],
});
record!(Rows = address::Rows { 0 size: u32, 1 pitch: u32 });
record!(LoadedFile = recipe::LoadedFile { 0 input: Input, 1 place: Name, 2 rows: Option<Rows> });
record!(LogRing = recipe::LogRing { 0 text: Name, 1 size: u32, 2 count: Name });

record!(InputWrite = event::InputWrite {
    0 file: u32, 1 offset: u32, 2 to: Location, 3 bytes: Bytes,
});
record!(SbufFill = event::SbufFill {
    0 record: u32, 1 width: u8, 2 value: u32, 3 regions: Vec<Region>,
});
record!(KernelCall = event::KernelCall {
    0 name: Name, 1 address: Addr, 2 argument: u32, 3 mailbox: Addr, 4 cores: u8,
});
record!(KernelEnd = event::KernelEnd {
    0 name: Name, 1 cores: u8, 2 missing: Vec<CoreId>, 3 is_explained: bool,
});
record!(DmaEnd = isa::idma::End { 0 start: Addr, 1 pitch: u32 });
record!(DmaDescriptor = isa::idma::DmaDescriptor {
    0 at: Addr, 1 control: u32, 2 source: DmaEnd, 3 destination: DmaEnd, 4 row_size: u32,
    5 rows: u32,
});
record!(CopiedRun = event::CopiedRun { 0 from: Location, 1 to: Location, 2 size: u32 });
record!(DmaCopy = event::DmaCopy {
    0 core: CoreId, 1 descriptor: DmaDescriptor, 2 runs: Vec<CopiedRun>, 3 cells: Cells,
    4 settings: u32, 5 pending: u32, 6 notified: Option<u32>,
});
