//! Which lanes of its operands reach a lane of a vector operation's result.

use super::{Reach, Results, VectorOp, WideSpace};
use crate::isa::meaning::Meaning;
use crate::isa::{Lane, LaneType, RegisterFile, WideRegister};
use std::ops::Range;

/// Some bits of an operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaneSource {
    /// The wide register, or `None` for the address register that the operation reads.
    pub register: Option<WideRegister>,
    /// The bits of that register.
    pub bits: Range<usize>,
}

impl From<Lane> for LaneSource {
    /// Only the lowest bit of a mask's lane is ever tested.
    fn from(lane: Lane) -> Self {
        let Range { start, end } = lane.bits();
        Self {
            register: Some(lane.register),
            bits: start..if lane.of_type.is_mask() {
                start + 1
            } else {
                end
            },
        }
    }
}

/// One execution of an operation, and the bits of one result that are asked about.
struct Inquiry<'a> {
    op: &'a VectorOp,
    meaning: &'a Meaning,
    space: WideSpace,
    scalar: u32,
    result: usize,
    wanted: Range<usize>,
}

impl Inquiry<'_> {
    fn results(&self) -> Results {
        let mut results = [[0; _]; _];
        self.op
            .evaluate(self.meaning, &self.space, self.scalar, &mut results);
        results
    }

    fn answer(&self) -> u128 {
        let Range { start, end } = self.wanted;
        crate::isa::flix::bits_of(&self.results()[self.result][start / 8..]) >> (start % 8)
            & ((1 << (end - start)) - 1)
    }

    fn flip(&mut self, LaneSource { register, bits }: &LaneSource) {
        match register.map(WideRegister::offset) {
            None => self.scalar ^= u32::MAX >> (32 - bits.len()) << bits.start,
            Some(offset) if bits.len() < 8 => {
                self.space[offset + bits.start / 8] ^= ((1 << bits.len()) - 1) << (bits.start % 8)
            }
            Some(offset) => self.space[offset..][bits.start / 8..bits.end / 8]
                .iter_mut()
                .for_each(|byte| *byte ^= 0xFF),
        }
    }

    /// Adds the bytes of `source`, or the bits of a mask, whose flipping changes the `answer`. Halving
    /// finds them in a few tries.
    fn find(&mut self, source: LaneSource, answer: u128, found: &mut Vec<LaneSource>) {
        self.flip(&source);
        let matters = self.answer() != answer;
        self.flip(&source);
        let least = if source
            .register
            .is_some_and(|own| own.file() == RegisterFile::MASK)
        {
            1
        } else {
            8
        };
        if matters && source.bits.len() > least {
            let Range { start, end } = source.bits;
            let middle = start + (end - start) / least / 2 * least;
            for bits in [start..middle, middle..end] {
                self.find(LaneSource { bits, ..source }, answer, found);
            }
        } else if matters {
            found.push(source);
        }
    }

    fn by_trial(mut self) -> Vec<LaneSource> {
        let (answer, mut found) = (self.answer(), Vec::new());
        let wide = self.meaning.wide_inputs().into_iter();
        let wide = wide.map(|(_, register, _)| (Some(register), 8 * register.size()));
        for (register, bits) in
            wide.chain(self.meaning.registers_read().first().map(|_| (None, 32)))
        {
            if !found
                .iter()
                .any(|known: &LaneSource| known.register == register)
            {
                self.find(
                    LaneSource {
                        register,
                        bits: 0..bits,
                    },
                    answer,
                    &mut found,
                );
            }
        }
        found
    }

    fn value(&self, lane: Lane) -> u128 {
        lane.read(&self.space[lane.register.offset()..])
    }

    /// The sources of one lane of the result.
    fn of_lane(&self, own: Lane) -> Vec<LaneSource> {
        let (op, mut inputs) = (self.op, self.meaning.wide_inputs());
        let (count, number) = (
            own.register.lane_count(own.of_type),
            usize::from(own.number),
        );
        let result = || own.read(&self.results()[self.result]);
        let lane_of = |register: WideRegister, of_type: LaneType, number: usize| Lane {
            register,
            of_type,
            number: number as u8,
        };
        // A reduction has its mask here too.
        let has_mask =
            op.is_masked || (matches!(op.reach, Reach::Sum | Reach::Extreme) && op.part == 1);
        let mask = inputs.pop_if(|_| has_mask);
        let mask = |number| mask.map(|(_, register, of_type)| lane_of(register, of_type, number));
        let is_true = |number| mask(number).is_none_or(|lane| self.value(lane) & 1 == 1);
        let mut lanes = Vec::new();
        match (op.reach, &inputs[..]) {
            _ if op.is_scalar && number > 0 => {}
            (_, []) => {
                return Vec::from_iter(self.meaning.registers_read().first().map(|_| LaneSource {
                    register: None,
                    bits: 0..32,
                }));
            }
            (Reach::Sum | Reach::Extreme, &[(_, register, of_type)]) => {
                let counted = register
                    .lanes(of_type)
                    .filter(|lane| is_true(lane.number.into()));
                let result = result();
                match op.reach {
                    Reach::Sum => lanes.extend(counted),
                    _ => lanes.extend(counted.filter(|&lane| self.value(lane) == result).take(1)),
                }
            }
            _ if !is_true(number) => lanes.extend([own].into_iter().chain(mask(number))),
            _ => {
                for &(position, register, of_type) in &inputs {
                    let total = register.lane_count(of_type);
                    let odd = if total > count {
                        usize::from(op.part) % 2
                    } else {
                        0
                    };
                    if register.file() == RegisterFile::SCALARS {
                        let size = 8 * usize::from(op.scalar_bytes) / of_type.bits();
                        let first = size * (usize::from(op.results) - 1 - self.result);
                        lanes.extend(register.lanes(of_type).skip(first).take(size));
                    } else if position >= op.results.into()
                        || (position == self.result && op.accumulates)
                    {
                        lanes.push(lane_of(register, of_type, number * total / count + odd));
                    }
                }
                // A bound that every lane shares explains less than the value that it has clamped.
                let is_bound = |own: Lane| {
                    own.register
                        .lanes(own.of_type)
                        .all(|lane| self.value(lane) == self.value(own))
                };
                if op.reach == Reach::Chosen
                    && let Some(&chosen) = lanes.iter().find(|&&lane| self.value(lane) == result())
                    && !is_bound(chosen)
                {
                    lanes = vec![chosen];
                }
                lanes.extend(mask(number));
            }
        }
        lanes.into_iter().map(LaneSource::from).collect()
    }
}

impl VectorOp {
    /// The bits of the operands that reach the bits `wanted`, at most 96, of the result at position
    /// `result`. The other arguments are those of [`VectorOp::evaluate`].
    pub fn sources(
        &self,
        meaning: &Meaning,
        space: &WideSpace,
        scalar: u32,
        result: usize,
        wanted: Range<usize>,
    ) -> Vec<LaneSource> {
        let inquiry = Inquiry {
            op: self,
            meaning,
            space: *space,
            scalar,
            result,
            wanted: wanted.clone(),
        };
        match meaning.wide(result) {
            Some(register) if self.reach != Reach::Bytes => {
                let lanes = register.lanes(self.result).filter(|lane| {
                    lane.bits().start < wanted.end && wanted.start < lane.bits().end
                });
                lanes.flat_map(|lane| inquiry.of_lane(lane)).collect()
            }
            _ => inquiry.by_trial(),
        }
    }
}
