//! The records of the Pool engine's program, as far as the model runs them.

use crate::address::{Addr, Region};
use crate::isa::pool::Opcode;
use crate::isa::word_of;
use crate::target::PARTITION_SIZE;

/// The second byte of every record.
const LENGTH_IN_WORDS: u8 = 0x10;
const KERNEL_CALL: u8 = 0x85;
const MEMSET: u8 = 0x49;
/// The most separate stretches of memory that one `MEMSET` may fill.
const MOST_RUNS: u64 = 1 << 20;
const MOST_FILLED: u64 = 256 << 20;

/// One instruction of the Pool engine's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// A call of a kernel.
    Call {
        /// The kernel's row in the graph's kernel list, from 0.
        row: u8,
    },
    /// A `MEMSET` of elements of one, two or four bytes.
    Memset(Memset),
    /// Any other record, which the model does not run.
    Other,
}

/// Fills elements of SBUF: in each partition, a pattern of up to four dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memset {
    /// The size of an element in bytes.
    pub width: u8,
    /// How many partitions it fills.
    pub partitions: u8,
    /// The value that each element is given.
    pub value: u32,
    /// Where the first element lies, in bytes from the start of SBUF.
    pub offset: u32,
    /// The signed step of each dimension, in elements. The innermost dimension is first.
    pub steps: [u16; 4],
    /// The number of elements in each dimension. The innermost dimension is first.
    pub counts: [u16; 4],
}

impl Record {
    /// The size of a record in bytes.
    pub const SIZE: usize = 64;

    /// Whether a program may start with these bytes.
    pub(super) fn may_start(head: &[u8]) -> bool {
        head.get(1) == Some(&LENGTH_IN_WORDS)
    }

    pub(super) fn split(program: &[u8]) -> Result<&[[u8; Self::SIZE]], String> {
        match program.as_chunks() {
            (records, []) => Ok(records),
            _ => Err(format!(
                "has {} bytes, which is no multiple of {}",
                program.len(),
                Self::SIZE
            )),
        }
    }

    pub(super) fn opcode_of(record: &[u8; Self::SIZE]) -> Opcode {
        Opcode(record[0])
    }

    pub(super) fn parse_all(records: &[[u8; Self::SIZE]]) -> Result<Vec<Self>, String> {
        let records: Vec<_> = records.iter().map(Self::parse).collect();
        match records
            .iter()
            .position(|record| matches!(record, Self::Memset(memset) if !memset.is_within_limits() || memset.size() > MOST_FILLED))
        {
            Some(number) => Err(format!(
                "has a MEMSET of more than {MOST_RUNS} stretches or {} MiB, in record {number}", MOST_FILLED >> 20
            )),
            None => Ok(records),
        }
    }

    fn parse(bytes: &[u8; Self::SIZE]) -> Self {
        let halves = |start: usize| {
            std::array::from_fn(|position| word_of(&bytes[start + 2 * position..][..2]) as u16)
        };
        let width = match (bytes[0], bytes[32]) {
            (KERNEL_CALL, _) => return Self::Call { row: bytes[12] },
            (MEMSET, 2 | 3) => 1,
            (MEMSET, 4..=7) => 2,
            (MEMSET, 8..=10) => 4,
            _ => return Self::Other,
        };
        Self::Memset(Memset {
            width,
            partitions: bytes[34],
            value: word_of(&bytes[40..]),
            offset: word_of(&bytes[44..]),
            steps: halves(48),
            counts: halves(56),
        })
    }

    /// Encodes the record, so that parsing the bytes gives it back.
    pub fn bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes[1] = LENGTH_IN_WORDS;
        match self {
            Self::Call { row } => {
                bytes[0] = KERNEL_CALL;
                bytes[12] = row;
            }
            Self::Memset(memset) => {
                bytes[0] = MEMSET;
                bytes[32] = 2 * memset.width;
                bytes[34] = memset.partitions;
                bytes[40..48].copy_from_slice(
                    [memset.value, memset.offset]
                        .map(u32::to_le_bytes)
                        .as_flattened(),
                );
                bytes[48..].copy_from_slice(
                    [memset.steps, memset.counts]
                        .map(|halves| halves.map(u16::to_le_bytes))
                        .as_flattened()
                        .as_flattened(),
                );
            }
            Self::Other => {}
        }
        bytes
    }
}

impl Memset {
    /// How many elements lie side by side, and the counts of the rest.
    fn shape(&self) -> (u32, [u16; 4]) {
        let [first, rest @ ..] = self.counts;
        if self.steps[0] == 1 {
            (first.into(), [1, rest[0], rest[1], rest[2]])
        } else {
            (1, self.counts)
        }
    }

    /// How many bytes it writes.
    fn size(&self) -> u64 {
        let each = u64::from(self.partitions) * u64::from(self.width);
        self.counts
            .iter()
            .fold(each, |size, &count| size.saturating_mul(count.into()))
    }

    pub(crate) fn is_within_limits(&self) -> bool {
        let runs = self
            .shape()
            .1
            .iter()
            .fold(u64::from(self.partitions), |runs, &count| {
                runs.saturating_mul(count.into())
            });
        runs <= MOST_RUNS && matches!(self.width, 1 | 2 | 4)
    }

    /// The stretches that it fills, with SBUF at `base`.
    pub fn regions(&self, base: Addr) -> Vec<Region> {
        let width = u32::from(self.width);
        let (run, counts) = self.shape();
        if counts.contains(&0) || run == 0 {
            return Vec::new();
        }
        let mut starts: Vec<_> = (0..self.partitions)
            .map(|partition| base + self.offset + u32::from(partition) * PARTITION_SIZE)
            .collect();
        for (step, count) in std::iter::zip(self.steps, counts).rev() {
            let distance = (step as i16 as u32).wrapping_mul(width);
            starts = starts
                .into_iter()
                .flat_map(|start| {
                    (0..count).map(move |number| start + distance.wrapping_mul(number.into()))
                })
                .collect();
        }
        starts
            .into_iter()
            .map(|start| Region::new(start, run * width))
            .collect()
    }
}
