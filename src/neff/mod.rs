//! NEFFs: the archives in which a model's programs and kernel libraries reach a Trainium.

mod archive;
mod graph;
mod program;

pub use archive::{is_neff, pack};
pub use graph::{Graph, Library, ListedKernel, Neff};
pub use program::{Memset, Record};

use crate::files::MIB;

/// Of the file, and of all that its archive expands to.
pub const MAX_SIZE: u64 = 1024 * MIB;
/// Of all the members that are kept: libraries, programs and JSON, but no weights.
const MAX_KEPT: u64 = 128 * MIB;
const MAX_MEMBERS: usize = 100_000;

#[derive(Debug, thiserror::Error)]
pub enum NeffError {
    #[error("it is cut short: its header promises {promised} bytes of archive, and {found} follow")]
    CutShort { promised: u64, found: usize },
    #[error("its version is {0}, and the newest that is known is 2")]
    Version(u64),
    #[error("its archive is damaged {place}: {cause}")]
    Archive { place: String, cause: String },
    #[error("with {member} its archive passes the limit of {limit}")]
    TooLarge { member: String, limit: String },
    #[error("its member {member} {cause}")]
    Member { member: String, cause: String },
    #[error("it has no member sg00/def.json or the like, so it describes no core")]
    NoGraph,
}
