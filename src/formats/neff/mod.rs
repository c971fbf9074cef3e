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

/// The most bytes in the members that are read: libraries, Pool programs and JSON, but no weights.
const MAX_NEEDED: u64 = 128 * MIB;
const MAX_MEMBERS: usize = 100_000;

/// What we read from a NEFF: its graphs and their libraries, but no weights.
#[derive(Clone, Debug)]
pub struct Neff {
    /// The chip that it was compiled for, as the `target` of its kelf file spells it.
    pub chip: Option<String>,
    /// The version of the compiler that made it.
    pub compiler: Option<String>,
    /// One graph for each physical core.
    pub graphs: Vec<Graph>,
    /// The libraries that a graph names and the archive holds, in the order of their first mention.
    pub libraries: Vec<Library>,
    /// Whether the digest in the header differs from that of the payload.
    pub has_wrong_digest: bool,
}

impl Neff {
    /// The chip that it is for, or `None` if the file names none or one that is not known.
    pub(crate) fn known_chip(&self) -> Option<Chip> {
        self.chip.as_ref()?.parse().ok()
    }
}

/// What one physical core runs.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// The graph's name, such as `sg00`.
    pub name: String,
    /// The kernel list, whose rows the Pool program calls by number.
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
    /// The activation engine.
    Act,
    /// The vector engine.
    Dve,
    /// The tensor engine, an array of processing elements.
    Pe,
    /// The engine whose program calls kernels on the GPSIMD cores.
    Pool,
    /// The sync engine.
    Sp,
}

/// A library that is a member of the NEFF.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    /// The member's path from the root of the archive.
    pub path: String,
    /// The library's ELF file.
    pub bytes: Vec<u8>,
    /// The functions of a trn1 custom op, which is only listed.
    pub custom_op: Option<Vec<String>>,
}

/// A row of the kernel list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedKernel {
    /// The name of the kernel in its library.
    pub name: String,
    /// A member's path, or the name of a file outside the NEFF.
    pub library: String,
    pub(crate) is_external: bool,
}

/// Why a NEFF cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum NeffError {
    /// Reading the file failed.
    #[error("it cannot be read: {0}")]
    Read(#[from] std::io::Error),
    /// The payload is missing, or is shorter than the header says.
    #[error("it is cut short: its header promises {promised} bytes of archive, and {found} follow")]
    CutShort {
        /// The payload's size in bytes, as the header gives it.
        promised: u64,
        /// How many bytes follow the header.
        found: u64,
    },
    /// The size that the header gives for itself is as large as the file, or larger.
    #[error("its header gives its own size as {0} bytes, which is more than the file has")]
    HeaderSize(u64),
    /// The major version is newer than 2.
    #[error("its version is {0}, and the newest that is known is 2")]
    Version(u64),
    /// The tar or its gzip stream is damaged.
    #[error("its archive is damaged {place}: {cause}")]
    Archive {
        /// Where the damage is, in words, such as "after neff.json".
        place: String,
        /// What the tar or gzip reader said.
        cause: String,
    },
    /// The archive passes one of our limits on sizes and counts.
    #[error("with {member} its archive passes the limit of {limit}")]
    TooLarge {
        /// The path of the member with which it passes the limit.
        member: String,
        /// The limit in words, with its unit.
        limit: String,
    },
    /// A member that is needed is absent or malformed.
    #[error("its member {member} {cause}")]
    Member {
        /// The member's path.
        member: String,
        /// What is wrong, worded to follow the path.
        cause: String,
    },
    /// The archive holds no graph's definition.
    #[error("it has no member sg00/def.json or the like, so it describes no core")]
    NoGraph,
}
