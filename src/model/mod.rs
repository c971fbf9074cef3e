//! What a run is made of: its events, and the state and memory that they build up.
//!
//! Nothing here knows how a run is stored, recorded or worded.

mod byte_set;
mod cell;
mod chunk;
mod clock;
mod core_state;
pub mod event;
mod externals;
mod index;
mod memory;
mod patch;
mod place;
mod ranges;
mod register;
mod scopes;
mod selector;
mod sink;
mod state;
mod summary;
mod waits;
mod wide_files;

pub use cell::{Cell, Contents, Data, Origin, POISON, Write};
pub use chunk::{Annotations, Aside, Bookmark, Checkpoint};
pub(crate) use chunk::{CHUNK_EVENTS, Chunk, ChunkHead, Events};
pub(crate) use clock::{Clock, Clocks, LOOKAHEAD, stall_of};
pub use core_state::{Activity, CoreState, OpenFault};
pub use event::{EditEffect, EditId, Edited, RelaField};
pub use externals::Externals;
pub use index::{EventIndex, EventRange};
pub(crate) use memory::{Memory, PageId};
pub(crate) use patch::{Changes, Patch, Run};
pub use place::{Bank, Location, Place, Span};
pub(crate) use place::{PAGE_BITS, PAGE_SIZE};
pub(crate) use ranges::RangeSet;
pub use register::{Physical, Register, RegisterName, Window};
pub(crate) use scopes::Flow;
pub(crate) use scopes::Straight;
pub use scopes::{Scope, ScopeKind, Scopes};
pub(crate) use selector::{Around, Numbers, Pattern, Values};
pub use selector::{Repeats, Scanned, Selector};
pub(crate) use sink::{ChunkEnd, Completed, InstructionKey, SITES, Sink, Sum, Sums, site_of};
pub use state::{AllocationState, HostState, State};
pub use summary::{Footprint, Summary};
pub(crate) use waits::{Wait, WaitFinder, window_access};
pub use wide_files::WideFiles;
pub(crate) use wide_files::WideSlot;
