//! The vector and floating-point operations.
//!
//! A mnemonic is a verb and a shape, such as `add` and `nx16` for 32 lanes of 16 bits. Each family of
//! verbs is written once, for every type of lane, as a plain loop that the compiler vectorises. What
//! many operations share is applied here afterwards: a final `t` for a mask, and `.s` or `.h` for lane 0
//! alone. `docs/vectors.md` says what each does, and what is assumed.

/// Makes a [`Formula`] of a closure, and compiles it a second time for hosts with wider vectors. Choosing between the
/// two takes a few instructions, so a formula that needs only a few is better without this.
macro_rules! vectorised {
    ($formula:expr) => {
        |operands, results| {
            super::with_host_vectors(
                operands,
                results,
                #[inline(always)]
                $formula,
            )
        }
    };
}

mod float;
mod integer;
mod lanes;
mod moves;
mod sources;
mod transfer;
mod wide;

pub use sources::LaneSource;
pub use transfer::{Gather, Movement, Transfer};

use super::{Action, Meaning};
use crate::isa::{LaneType, Operation, RegisterFile, WideRegister};
use lanes::{Bytes, I8, I16, I32, mask_of};

/// The bytes of a vector register, with lane 0 first.
pub type Vector = [u8; 64];

/// The bytes of all wide registers, with room to read past the last.
pub type WideSpace = [u8; 4096 + size_of::<Bytes>()];

/// The bytes of an operation's results, each from its start. Most operations have one.
pub type Results = [Bytes; 2];

type Formula = fn(&Operands, &mut Results);

#[multiversion::multiversion(targets("x86_64+avx2+bmi2+f16c"))]
fn with_host_vectors(
    operands: &Operands,
    results: &mut Results,
    formula: impl Fn(&Operands, &mut Results),
) {
    formula(operands, results)
}

/// What a formula works on. Operands go by their positions in assembly, so that 0 is the result.
struct Operands<'a> {
    space: &'a WideSpace,
    meaning: &'a Meaning,
    /// The value of the address register that the operation reads, if it reads one.
    scalar: u32,
    part: usize,
}

impl Operands<'_> {
    #[inline(always)]
    fn bytes(&self, position: usize) -> &Bytes {
        let rest = &self.space[usize::from(self.meaning.offsets[position]) % 4096..];
        rest.first_chunk().unwrap_or(&[0; _])
    }

    #[inline(always)]
    fn number(&self, position: usize) -> u32 {
        self.meaning.numbers[position]
    }

    /// The mask that is the last operand.
    #[inline(always)]
    fn mask(&self) -> u64 {
        mask_of(self.bytes(usize::from(self.meaning.count).saturating_sub(1)))
    }
}

/// Which parts of the operands reach a lane of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    /// Each byte comes from a few bytes, so the formula itself can be asked which.
    Bytes,
    /// The lane at the same place in each operand does. Where an operand has twice as many lanes,
    /// `part` chooses the even or the odd one.
    Lanes,
    /// It is the lane at the same place in one of the operands.
    Chosen,
    /// Lane 0 is made of all lanes.
    Sum,
    /// Lane 0 is one of the lanes.
    Extreme,
}

/// One operation that works out wide registers from others.
#[derive(Clone, Copy, Debug)]
pub struct VectorOp {
    formula: Formula,
    reach: Reach,
    /// The type of the result's lanes.
    pub result: LaneType,
    /// The type of the first input's lanes, and that of the others'.
    inputs: [LaneType; 2],
    /// How many results it has. They are its first operands.
    pub results: u8,
    /// Which lanes or which half a formula takes, where its name says that.
    part: u8,
    /// How many bytes of a register of scalars go into each result.
    scalar_bytes: u8,
    /// Whether the old value of the result is an input.
    accumulates: bool,
    /// Whether the false lanes of a mask keep their values.
    is_masked: bool,
    /// Whether all but lane 0 of the result is 0.
    is_scalar: bool,
    /// Whether each lane of the result is a copy of some other lane.
    pub is_selection: bool,
    /// Whether it only stands in for a step of a division or a square root.
    pub is_stand_in: bool,
}

impl VectorOp {
    /// An operation from lanes of type `input` to those of type `result` at the same places.
    fn new(result: LaneType, input: LaneType, formula: Formula) -> Self {
        Self {
            formula,
            reach: Reach::Lanes,
            result,
            inputs: [input; 2],
            results: 1,
            part: 0,
            scalar_bytes: 0,
            accumulates: false,
            is_masked: false,
            is_scalar: false,
            is_selection: false,
            is_stand_in: false,
        }
    }

    /// An operation that only moves bytes about, or the bits within them.
    fn moving(result: LaneType, input: LaneType, formula: Formula) -> Self {
        Self::new(result, input, formula).reaching(Reach::Bytes)
    }

    fn reaching(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    fn accumulating(self) -> Self {
        Self {
            accumulates: true,
            ..self
        }
    }

    fn of_part(self, part: u8) -> Self {
        Self { part, ..self }
    }

    fn scalar(self) -> Self {
        Self {
            is_scalar: true,
            ..self
        }
    }

    fn selecting(self) -> Self {
        Self {
            is_selection: true,
            ..self
        }
    }

    /// Whether it reads and writes lane 0 alone, as an operation on scalar floats does.
    pub fn has_only_lane_0(&self) -> bool {
        self.is_scalar && !self.is_selection && !matches!(self.reach, Reach::Sum | Reach::Extreme)
    }

    /// Works out the results of `meaning`, whose action this is. `scalar` is the value of the address
    /// register that it reads.
    #[inline(always)]
    pub fn evaluate(
        &self,
        meaning: &Meaning,
        space: &WideSpace,
        scalar: u32,
        results: &mut Results,
    ) {
        let operands = Operands {
            space,
            meaning,
            scalar,
            part: self.part.into(),
        };
        (self.formula)(&operands, results);
        if self.is_scalar | self.is_masked {
            self.keep_lanes(&operands, &mut results[0]);
        }
    }

    #[inline(never)]
    fn keep_lanes(&self, operands: &Operands, result: &mut Bytes) {
        if self.is_masked {
            let (mask, new) = (lanes::spread(operands.mask(), self.result), *result);
            return lanes::choose(mask, &new, operands.bytes(0), result);
        }
        let bits = if self.result.is_mask() {
            1
        } else {
            self.result.bits()
        };
        let first = mask_of(result) & u64::MAX >> (64 - bits);
        result[..size_of::<Vector>()].fill(0);
        result[..8].copy_from_slice(&first.to_le_bytes());
    }
}

/// The operation of that name, which has no `ivp_`. `last` is its last operand, on which a selection
/// depends.
fn named(name: &str, last: u32) -> Option<VectorOp> {
    let of_shape = || match name {
        _ if let Some(verb) = name.strip_suffix("2nx8") => integer::named::<I8>(verb),
        _ if let Some(verb) = name.strip_suffix("nx16") => integer::named::<I16>(verb),
        _ => integer::named::<I32>(name.strip_suffix("n_2x32")?),
    };
    let masked = || {
        let plain = named(name.strip_suffix('t')?, last)?;
        Some(VectorOp {
            is_masked: true,
            ..plain
        })
    };
    moves::named(name, last)
        .or_else(|| wide::named(name))
        .or_else(|| float::named(name))
        .or_else(|| integer::reduction(name))
        .or_else(|| integer::with_own_name(name))
        .or_else(of_shape)
        .or_else(masked)
}

/// It is `None` for a name that the model does not know, and for a selection whose pattern it does not.
pub(super) fn action_of(operation: &Operation) -> Option<Action> {
    let name = operation
        .mnemonic
        .strip_prefix("ivp_")
        .unwrap_or(operation.mnemonic);
    let last = operation
        .arguments()
        .last()
        .map_or(0, |last| last.value as u32);
    transfer::named(name).or_else(|| named(name, last).map(Action::Vector))
}

impl Meaning {
    /// The wide registers that the operation writes, in order.
    pub fn wide_results(&self) -> impl Iterator<Item = WideRegister> {
        let count = match self.action {
            Action::Vector(op) => op.results.into(),
            Action::Transfer(transfer) => usize::from(!transfer.is_store),
            Action::Gather(_) => 1,
            _ => 0,
        };
        (0..count).filter_map(|position| self.wide(position))
    }

    /// The wide registers that the operation reads, each with its position and the type of its lanes.
    pub fn wide_inputs(&self) -> Vec<(usize, WideRegister, LaneType)> {
        let (first, types, result) = match self.action {
            Action::Vector(op) => (
                op.results.into(),
                op.inputs,
                Some(op.result).filter(|_| op.accumulates || op.is_masked),
            ),
            Action::Transfer(transfer) => {
                let stored = self.wide(0).filter(|_| transfer.is_store);
                return Vec::from_iter(stored.map(|register| (0, register, transfer.lanes)));
            }
            Action::Gather(gather) => (1, [gather.lanes; 2], None),
            _ => return Vec::new(),
        };
        let input = |position: usize| {
            let register = self.wide(position)?;
            let of_type = if position < first {
                result?
            } else {
                types[usize::from(position > first)]
            };
            let of_type = match (self.action, register.file()) {
                (Action::Vector(op), RegisterFile::MASK) if op.is_masked => op.result.mask(),
                (_, RegisterFile::MASK) => of_type.mask(),
                (Action::Vector(op), RegisterFile::SCALARS) if op.scalar_bytes == 2 => {
                    LaneType::I16
                }
                _ => of_type,
            };
            Some((position, register, of_type))
        };
        (0..self.count.into()).filter_map(input).collect()
    }
}
