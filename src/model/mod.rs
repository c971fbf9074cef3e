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
mod patch;
mod place;
mod programs;
mod ranges;
mod recipe;
mod scopes;
mod sink;
mod state;
mod summary;

pub use cell::{Cell, Contents, Data, Origin, POISON, Write};
pub use chunk::{Aside, Bookmark, CHUNK_EVENTS, Checkpoint};
pub(crate) use chunk::{Chunk, ChunkHead};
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
pub(crate) use memory::{Memory, PageId};
pub(crate) use patch::{Changes, Patch, Run};
pub use place::{
    Bank, Location, PAGE_BITS, PAGE_SIZE, Physical, Place, Register, Span, WidePart, Window,
};
pub use programs::PlacedProgram;
pub(crate) use sink::{ChunkEnd, Sink};

pub use ranges::RangeSet;
pub use recipe::{
    DEFAULT_MAX_STEPS, EngineRevision, Input, InputError, MAX_INPUT, Manifest, Options, Recipe,
    Shipped,
};
pub(crate) use scopes::Flow;
pub use scopes::{Scope, ScopeKind, Scopes};
pub use state::{AllocationState, HostState, State};
pub use summary::{Footprint, Summary};
