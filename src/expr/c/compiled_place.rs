//! Where a value lies at one instruction: in memory, or in pieces that registers and formulas give.

use super::compiled::{CompiledNode, Shifted};
use super::scalar::Representation;

/// The most bytes that one node gives.
const LONGEST_PIECE: usize = 8;

#[derive(Clone)]
pub(super) enum CompiledPlace {
    /// It lies at this address.
    Memory(CompiledNode),
    /// A byte that none of these holds has no value.
    Pieces(Vec<Piece>),
}

/// The low `size` bytes of `bits`, which lie so far from the start of a value.
#[derive(Clone)]
pub(super) struct Piece {
    start: i64,
    size: i64,
    bits: CompiledNode,
}

impl CompiledPlace {
    pub const ABSENT: Self = Self::Pieces(Vec::new());

    pub fn word(bits: CompiledNode) -> Self {
        Self::Pieces(vec![Piece {
            start: 0,
            size: 4,
            bits,
        }])
    }

    pub fn constant(bytes: &[u8]) -> Self {
        let piece = |(start, bytes): (i64, &[u8])| {
            let bits = bytes
                .iter()
                .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            Piece {
                start,
                size: bytes.len() as i64,
                bits: CompiledNode::constant(bits, Representation::ADDRESS),
            }
        };
        Self::Pieces(
            (0..)
                .step_by(LONGEST_PIECE)
                .zip(bytes.chunks(LONGEST_PIECE))
                .map(piece)
                .collect(),
        )
    }

    /// So many bytes of each of `parts`, end to end. It is `None` if a long part lies in memory.
    pub fn joined(parts: Vec<(Self, u32)>) -> Option<Self> {
        let (mut all, mut end) = (Vec::new(), 0);
        for (part, size) in parts {
            let pieces = match part {
                Self::Pieces(pieces) => pieces,
                Self::Memory(_) if size as usize > LONGEST_PIECE => return None,
                Self::Memory(address) => {
                    vec![Piece {
                        start: 0,
                        size: size.into(),
                        bits: address.load(size, 0, Representation::ADDRESS),
                    }]
                }
            };
            all.extend(pieces.into_iter().map(
                |Piece {
                     start,
                     size: own,
                     bits,
                 }| Piece {
                    start: end + start,
                    size: own.min(i64::from(size) - start),
                    bits,
                },
            ));
            end += i64::from(size);
        }
        Some(Self::Pieces(all))
    }

    /// This place where `test` holds, and else the `other`. The two must be laid out alike.
    pub fn or_else(self, test: CompiledNode, other: Self) -> Option<Self> {
        let either = |(one, other): (Piece, Piece)| {
            let is_alike = (one.start, one.size) == (other.start, other.size);
            let bits = test
                .copy()
                .filter(|_| is_alike)?
                .choice(one.bits, other.bits);
            Some(Piece { bits, ..one })
        };
        match (self, other) {
            (Self::Memory(one), Self::Memory(other)) => Some(Self::Memory(test.choice(one, other))),
            (Self::Pieces(one), Self::Pieces(other)) if one.len() == other.len() => one
                .into_iter()
                .zip(other)
                .map(either)
                .collect::<Option<_>>()
                .map(Self::Pieces),
            _ => None,
        }
    }

    /// The place that lies so many bytes on. Among pieces, that must be the same each time.
    pub fn moved_by(self, distance: CompiledNode) -> Option<Self> {
        match self {
            Self::Memory(address) => Some(Self::Memory(address.on_addresses("+", distance))),
            Self::Pieces(mut pieces) => {
                for piece in &mut pieces {
                    piece.start -= i64::from(distance.constant_bits()? as u32);
                }
                Some(Self::Pieces(pieces))
            }
        }
    }

    pub fn address(self) -> Option<CompiledNode> {
        match self {
            Self::Memory(address) => Some(address),
            Self::Pieces(pieces) => pieces.is_empty().then_some(CompiledNode::NO_VALUE),
        }
    }

    /// The number that starts at bit `low` of its first `size` bytes.
    pub fn read(self, size: u32, low: u32, held_as: Representation) -> CompiledNode {
        let pieces = match self {
            Self::Memory(address) => return address.load(size, low, held_as),
            Self::Pieces(pieces) => pieces,
        };
        let (mut parts, mut missing) = (Vec::new(), i64::from(size));
        for Piece {
            start,
            size: own,
            bits,
        } in pieces
        {
            let (first, end) = (start.max(0), (start + own).min(size.into()));
            if first < end {
                missing -= end - first;
                parts.push(Shifted {
                    bits,
                    right: 8 * (first - start) as u32,
                    mask: u64::MAX >> (64 - 8 * (end - first)),
                    left: 8 * first as u32,
                });
            }
        }
        match missing {
            0 => CompiledNode::joined(parts, low, held_as),
            _ => CompiledNode::NO_VALUE,
        }
    }
}
