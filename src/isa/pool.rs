//! The opcodes of the Pool engine, whose instructions the GPSIMD cores carry out.

use crate::text;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The opcodes that have a kernel in one of AWS's blobs, or a module of like name.
const WITH_KERNELS: [(u8, &str); 28] = [
    (0x41, "TENSOR_TENSOR_ARITH_OP"),
    (0x42, "TENSOR_REDUCE_ARITH_OP"),
    (0x43, "TENSOR_SCALAR_ARITH_OP"),
    (0x44, "TENSOR_SCALAR_PTR_ARITH_OP"),
    (0x45, "POOL"),
    (0x46, "COPY"),
    (0x47, "CAST"),
    (0x49, "MEMSET"),
    (0x51, "TENSOR_TENSOR_BITVEC_OP"),
    (0x52, "TENSOR_REDUCE_BITVEC_OP"),
    (0x67, "POOL_BUFFER_LOAD"),
    (0x68, "GATHER"),
    (0x74, "TENSOR_SCALAR_ADDR"),
    (0x79, "EMBEDDING_UPDATE"),
    (0x7A, "LOAD_POOL_ARGUMENT"),
    (0x7B, "TENSOR_DEQUANTIZE"),
    (0x7C, "CROSS_LANE_REDUCE_ARITH"),
    (0x7D, "CROSS_LANE_REDUCE_BITVEC"),
    (0x7E, "IOTA"),
    (0x92, "TENSOR_SCALAR_AFFINE_SELECT"),
    (0x96, "SORT"),
    (0xB8, "DMAMEMCPY"),
    (0xBB, "DMA_INDIRECT"),
    (0xBE, "GET_SEQUENCE_BOUNDS"),
    (0xE4, "CONV_LUT_LOAD"),
    (0xE7, "INDIRECT_COPY"),
    (0xF0, "EXTENDED_INST"),
    (0xF2, "NONZERO_WITH_COUNT"),
];

const WITHOUT_KERNELS: [(u8, &str); 16] = [
    (0x85, "KERNEL_CALL"),
    (0x86, "CUSTOM_OP_PAYLOAD"),
    (0x95, "MODIFY_POOL_CONFIG"),
    (0xA0, "EVENT_SEMAPHORE"),
    (0xA2, "DRAIN"),
    (0xA4, "NOP"),
    (0xA7, "MOVE"),
    (0xA8, "ALU_OP"),
    (0xA9, "COMPARE_BRANCH"),
    (0xB1, "SET_ORDERING_MODE"),
    (0xC1, "PSEUDO_DMATRIGGER"),
    (0xCC, "PSEUDO_BRANCH_LABEL"),
    (0xD4, "PSEUDO_DMA_DIRECT2D"),
    (0xD5, "PSEUDO_SYNC_BARRIER"),
    (0xD8, "PSEUDO_CORE_BARRIER"),
    (0xDA, "PSEUDO_EXTENSION"),
];

/// The first byte of a Pool instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Opcode(pub u8);

impl Opcode {
    fn named() -> impl Iterator<Item = (Self, &'static str)> {
        let rows = WITH_KERNELS.into_iter().chain(WITHOUT_KERNELS);
        rows.map(|(number, name)| (Self(number), name))
    }

    /// The opcode's name, such as `IOTA`, or `None` if it is not known.
    pub fn name(self) -> Option<&'static str> {
        Self::named().find_map(|(opcode, name)| (opcode == self).then_some(name))
    }

    /// Whether one of AWS's own kernels serves it.
    pub(crate) fn has_shipped_kernel(self) -> bool {
        WITH_KERNELS.iter().any(|&(number, _)| number == self.0)
    }

    /// The opcode's name, or its number in hex if it has no known name.
    pub fn label(self) -> String {
        self.name().map_or_else(|| self.to_string(), str::to_owned)
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#04x}", self.0)
    }
}

/// What selects a kernel: an opcode and, for 0xF0, a spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelId {
    /// The opcode of the Pool instructions that the kernel serves.
    pub opcode: Opcode,
    /// The number that tells apart kernels of one opcode. It is 0 where none is given.
    pub spec: u8,
}

impl KernelId {
    /// The first word of the kernel's row in `kernel_info_table`.
    pub fn key(self) -> u32 {
        u32::from_le_bytes([0, 0, self.spec, self.opcode.0])
    }

    /// The kernel's name as `--dispatch` takes it, such as `IOTA` or `EXTENDED_INST:2`.
    pub fn label(self) -> String {
        match self.spec {
            0 => self.opcode.label(),
            spec => format!("{}:{spec}", self.opcode.label()),
        }
    }
}

impl std::str::FromStr for KernelId {
    type Err = String;

    /// Reads `OPCODE[:SPEC]`, or one number that is `spec << 8 | opcode`.
    fn from_str(word: &str) -> Result<Self, String> {
        let (first, spec) = word.split_once(':').unzip();
        let first = first.unwrap_or(word).trim();
        let named = Opcode::named().find(|(_, name)| name.eq_ignore_ascii_case(first));
        let [high, opcode] = match named {
            Some((opcode, _)) => [0, opcode.0],
            None if first.starts_with(char::is_alphabetic) => {
                return Err(format!(
                    "`{}` is not a number or an opcode's name{}",
                    text::name(first.as_bytes()),
                    text::suggestion(first, Opcode::named().map(|(_, name)| name))
                ));
            }
            None => text::number::<u16>(first)
                .map_err(|error| error.to_string())?
                .to_be_bytes(),
        };
        let spec = match spec {
            None => high,
            Some(_) if high != 0 => {
                return Err(format!("{first} is above 255, so it holds a spec already"));
            }
            Some(spec) => text::number(spec).map_err(|error| error.to_string())?,
        };
        Ok(Self {
            opcode: Opcode(opcode),
            spec,
        })
    }
}

impl fmt::Display for KernelId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.opcode, self.spec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_has_three_spellings() {
        for word in ["0xf0:2", "752", "0x2F0", "extended_inst:2"] {
            assert_eq!(word.parse::<KernelId>().unwrap().key(), 0xF002_0000);
        }
        for word in ["752:1", "65536", "iotta", "0x7e:256", ""] {
            assert!(word.parse::<KernelId>().is_err(), "{word}");
        }
    }
}
