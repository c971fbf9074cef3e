//! NEFFs: the archives in which a model's programs and kernel libraries reach a Trainium.

mod archive;
mod container;
mod graph;
mod json;
mod program;

pub use container::pack;
pub(crate) use container::{HEAD_SIZE, is_neff};
pub use program::{Memset, Record};

use crate::files::MIB;
use crate::isa::pool::Opcode;
use crate::target::Chip;
use std::collections::BTreeMap;
use strum::{Display, VariantArray};

/// Of the members that are read: libraries, Pool programs and JSON, but no weights.
const MAX_NEEDED: u64 = 128 * MIB;
const MAX_MEMBERS: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Neff {
    /// The kelf's `target`, as it is written there.
    pub chip: Option<String>,
    /// The version of the compiler that made it.
    pub compiler: Option<String>,
    pub graphs: Vec<Graph>,
    /// Those that a graph names and the archive holds, in the order in which they are first named.
    pub libraries: Vec<Library>,
    pub has_wrong_digest: bool,
}

impl Neff {
    /// `None` if the file names none, or one that is not known.
    pub(crate) fn known_chip(&self) -> Option<Chip> {
        self.chip.as_ref()?.parse().ok()
    }
}

/// What one physical core runs.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Such as `sg00`.
    pub name: String,
    pub kernels: Vec<ListedKernel>,
    /// The Pool engine's program. It is read only where there are kernels to call.
    pub program: Vec<Record>,
    /// How many records each engine's program has.
    pub records: BTreeMap<Engine, u64>,
    /// How many of the Pool engine's records have each opcode.
    pub pool_opcodes: BTreeMap<Opcode, u64>,
}

/// One of a NeuronCore's five engines. The GPSIMD cores belong to Pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Engine {
    Act,
    Dve,
    Pe,
    Pool,
    Sp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    pub path: String,
    pub bytes: Vec<u8>,
    /// The functions of a trn1 custom op, which is only listed.
    pub custom_op: Option<Vec<String>>,
}

/// A row of the kernel list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedKernel {
    pub name: String,
    /// A member's path, or the name of a file outside the NEFF.
    pub library: String,
    pub(crate) is_external: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum NeffError {
    #[error("it cannot be read: {0}")]
    Read(#[from] std::io::Error),
    #[error("it is cut short: its header promises {promised} bytes of archive, and {found} follow")]
    CutShort { promised: u64, found: u64 },
    #[error("its header gives its own size as {0} bytes, which is more than the file has")]
    HeaderSize(u64),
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
