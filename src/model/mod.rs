//! What a run is made of: its inputs, its events, and the state and memory that they fold into.
//!
//! Nothing here knows how a run is stored, recorded or worded.

mod cell;
mod chunk;
mod core_state;
mod edit;
pub mod event;
mod externals;
mod firmware;
mod index;
mod kernels;
mod memory;
mod place;
mod programs;
mod progress;
mod ranges;
mod recipe;
mod scopes;
mod state;
mod summary;

pub use cell::{Cell, Data, Origin, POISON, Write};
pub use chunk::{Aside, Batch, Bookmark, CHUNK_EVENTS, Checkpoint, Chunk};
pub use core_state::{Activity, CoreState, OpenFault};
pub use edit::{
    Change, Edit, EditEffect, EditId, EditOption, Edited, MOST_EDITED_BYTES, RegisterName,
    RelaField, When,
};
pub use externals::Externals;
pub use firmware::{Crt, Firmware, FirmwareFile, MpuPath, Reset, Variant};
pub use index::{EventIndex, EventRange};
pub use kernels::{
    Budget, Inventory, KernelTask, LoadedFile, LogRing, NamedKernel, NeffRun, PlacedLibrary,
};
pub use memory::{Changes, Contents, Memory, PAGE_BITS, PAGE_SIZE, Patch, Run};
pub use place::{Bank, Lanes, Location, Physical, Place, Register, Span, Window};
pub use programs::PlacedProgram;
pub use progress::{
    Borrowed, Conduct, EditMade, HostTask, LoopWatch, Pacing, Progress, Reported, Uart, Visit,
};
pub use ranges::RangeSet;
pub use recipe::{
    DEFAULT_MAX_STEPS, EngineRevision, Input, InputError, MAX_INPUT, Manifest, Options, Recipe,
    Shipped,
};
pub use scopes::{Scope, ScopeKind, Scopes};
pub use state::{AllocationState, HostState, State};
pub use summary::{Footprint, Summariser, Summary};
