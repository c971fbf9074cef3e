//! What an operation read, and which bits of that reached what it wrote.

use super::action::{Formula, Taint};
use super::{Action, Meaning, OperandValues};
use crate::isa::dispatch::{DispatchOp, Saved};
use crate::isa::{AddressRegister, Special, WideRegister};

const ALL: u32 = u32::MAX;

/// Something that an operation writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Produced {
    /// An address register.
    Register,
    /// This special register.
    Special(Special),
    /// The bytes that the operation stored.
    Memory,
    /// An entry of the MPU.
    MpuEntry,
    /// An external register.
    External,
    /// Some lanes of a wide register.
    Wide,
    /// The program counter, which says where execution went next.
    Pc,
}

/// Something that an operation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadFrom {
    /// This address register.
    Register(AddressRegister),
    /// This special register.
    Special(Special),
    /// The bytes that the operation loaded.
    Memory,
    /// The MPU entry that the operation read or matched.
    MpuEntry,
    /// Some lanes of this wide register.
    Wide(WideRegister),
    /// The external register that the operation read.
    External,
    /// The 16 bits of a `const16`.
    Immediate,
    /// A constant, or an address, that follows from the instruction itself.
    Instruction,
}

/// One input of an operation, and how much of it reached the bits that were asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// Where the input was read.
    pub source: ReadFrom,
    /// The bits of the input that reached the wanted ones. None do if the input only steered the
    /// operation, as an address or a condition does.
    pub bits: u32,
}

/// All the inputs of an operation.
pub type Dependencies = smallvec::SmallVec<[Dependency; 4]>;

/// The bits of each operand, and of the special register, that reach some bits of a result.
#[derive(Default)]
struct Reached {
    operands: [u32; 4],
    special: u32,
    other: Option<Dependency>,
}

impl Reached {
    fn operand(position: usize, bits: u32) -> Self {
        let mut reached = Self::default();
        reached.operands[position] = bits;
        reached
    }

    fn other(source: ReadFrom, bits: u32) -> Self {
        Self {
            other: Some(Dependency { source, bits }),
            ..Self::default()
        }
    }
}

/// A mask of all the bits up to the highest of `bits`.
fn and_below(bits: u32) -> u32 {
    ALL.unbounded_shr(bits.leading_zeros())
}

impl Meaning {
    /// The registers that it reads, each once.
    pub fn registers_read(&self) -> Vec<AddressRegister> {
        let named = (0..4)
            .filter(|&position| self.is_read[position])
            .map(|position| self.register(position));
        let mut read: Vec<_> = named.collect();
        read.extend(
            matches!(self.action, Action::Return | Action::WindowReturn)
                .then_some(AddressRegister::RETURN_ADDRESS),
        );
        read.dedup();
        read
    }

    /// Everything that the operation read, given these `values`, and how each input reached the
    /// `wanted` bits of `output`. For lanes, ask [`super::VectorOp::sources`] or the [`super::Transfer`].
    pub fn inputs(&self, output: Produced, values: OperandValues, wanted: u32) -> Dependencies {
        let reached = self.reached(output, values, wanted);
        let mut inputs = Dependencies::from_iter(reached.other);
        if self.has_half {
            inputs.push(Dependency {
                source: ReadFrom::Immediate,
                bits: reached.operands[1],
            });
        }
        for position in (0..4).filter(|&position| self.is_read[position]) {
            let source = ReadFrom::Register(self.register(position));
            let bits = reached.operands[position];
            match inputs.iter_mut().find(|known| known.source == source) {
                Some(known) => known.bits |= bits,
                None => inputs.push(Dependency { source, bits }),
            }
        }
        let reads_special = !matches!(self.action, Action::WriteSpecial(_));
        let special = self.special.filter(|_| reads_special);
        inputs.extend(special.map(|special| Dependency {
            source: ReadFrom::Special(special),
            bits: reached.special,
        }));
        if inputs.is_empty() {
            inputs.push(Dependency {
                source: ReadFrom::Instruction,
                bits: wanted,
            });
        }
        inputs
    }

    fn reached(&self, output: Produced, values: OperandValues, wanted: u32) -> Reached {
        let from_special = |bits| Reached {
            special: bits,
            ..Reached::default()
        };
        match (self.action, output) {
            (Action::Transfer(_), Produced::Register) => {
                Reached::operand(self.base_position().unwrap_or(0), and_below(wanted))
            }
            (Action::Compute(formula, reach), _) => self.through(formula, reach, values, wanted),
            (Action::Divide(formula), _) => self.through(formula, Taint::Whole, values, wanted),
            (Action::MoveIf(_) | Action::MoveStackPointer, _) => Reached::operand(1, wanted),
            (Action::SetImplicit(..), _) => Reached {
                operands: [0xFF; 4],
                special: ALL,
                other: None,
            },
            (Action::Load { width, is_signed }, _) => {
                let sign = if is_signed && wanted > crate::isa::low_bytes(ALL, width) {
                    1 << (8 * width - 1)
                } else {
                    0
                };
                Reached::other(
                    ReadFrom::Memory,
                    wanted & crate::isa::low_bytes(ALL, width) | sign,
                )
            }
            (Action::LoadExclusive, _) => Reached::other(ReadFrom::Memory, wanted),
            (Action::Store { .. } | Action::StoreExclusive, Produced::Memory) => {
                Reached::operand(0, wanted)
            }
            (Action::StoreExclusive | Action::GetExclusive, Produced::Register) => {
                from_special(wanted << 8 & 1 << 8)
            }
            (Action::GetExclusive, _) => Reached {
                special: wanted & !(1 << 8),
                ..Reached::operand(0, wanted >> 8 & 1)
            },
            (Action::StoreExclusive, _) => from_special(wanted & !(1 << 8)),
            (Action::Loop(_), Produced::Special(Special::Lcount))
            | (Action::Entry, Produced::Register) => Reached::operand(0, and_below(wanted)),
            (Action::Loop(_), _) | (Action::Call { .. }, Produced::Register) => {
                Reached::other(ReadFrom::Instruction, wanted)
            }
            (Action::Jump | Action::Call { .. }, Produced::Pc) => Reached::operand(0, wanted),
            (Action::Return | Action::WindowReturn, Produced::Pc) => {
                Reached::other(ReadFrom::Register(AddressRegister::RETURN_ADDRESS), wanted)
            }
            (Action::Entry | Action::WindowReturn, _) => {
                Reached::other(ReadFrom::Special(Special::Wb), 0)
            }
            (Action::ReadSpecial, _) | (Action::ExchangeSpecial(_), Produced::Register) => {
                from_special(wanted)
            }
            (Action::WriteSpecial(formula) | Action::ExchangeSpecial(formula), _) => {
                let special =
                    changing_bits(wanted, |bit| formula(values.operands, values.special ^ bit));
                Reached {
                    special,
                    ..Reached::operand(
                        0,
                        self.through(formula, Taint::Bits, values, wanted).operands[0],
                    )
                }
            }
            (Action::WriteMpu, Produced::MpuEntry) => Reached::operand(0, wanted),
            (Action::WriteMpu, _) => Reached::operand(1, ALL),
            (Action::ReadMpuAddress | Action::ReadMpuAttributes | Action::ProbeMpu, _) => {
                Reached::other(ReadFrom::MpuEntry, wanted)
            }
            (Action::CountDown, _) | (Action::WriteExternal, Produced::External) => {
                Reached::operand(0, and_below(wanted))
            }
            (Action::ReadExternal, _) => Reached::other(ReadFrom::External, wanted),
            (Action::Dispatch(op), _) => self.through_the_vector(op, output, values, wanted),
            _ => Reached::default(),
        }
    }

    fn through_the_vector(
        &self,
        op: DispatchOp,
        output: Produced,
        values: OperandValues,
        wanted: u32,
    ) -> Reached {
        let from = |source| Reached::other(source, wanted);
        match (op, output) {
            (_, Produced::Special(Special::Ms | Special::Wb)) => Reached::default(),
            (_, Produced::Memory) => Reached::operand(0, wanted),
            (DispatchOp::Save | DispatchOp::Restore, Produced::Pc) => {
                from(ReadFrom::Special(Special::Epc))
            }
            (DispatchOp::Save, Produced::Register) => match Saved::read_by(values.operands[2]) {
                Some(Saved::Special(special)) => from(ReadFrom::Special(special)),
                Some(Saved::Register(register)) => from(ReadFrom::Register(register)),
                Some(Saved::StatusWord) if wanted >> 24 == 0 => {
                    from(ReadFrom::Special(Special::Ps))
                }
                _ => Reached::other(ReadFrom::Special(Special::Sar), wanted >> 24),
            },
            (DispatchOp::Restore, Produced::Special(Special::Sar)) => Reached::other(
                ReadFrom::Register(self.register(0)),
                wanted << 24 & 0x3F00_0000,
            ),
            (DispatchOp::Restore, Produced::Special(_)) => {
                from(ReadFrom::Register(self.register(0)))
            }
            (DispatchOp::Restore | DispatchOp::LoadFromTable { .. } | DispatchOp::LoadPc, _) => {
                from(ReadFrom::Memory)
            }
            (DispatchOp::NewStack, Produced::Register)
            | (DispatchOp::EnterHandler, Produced::Pc) => Reached::operand(1, wanted),
            (DispatchOp::EnterHandler, Produced::Register) => {
                from(ReadFrom::Special(Special::Vecbase))
            }
            (_, Produced::Special(Special::Ps)) => from(ReadFrom::Special(Special::Ps)),
            _ => Reached::default(),
        }
    }

    fn through(
        &self,
        formula: Formula,
        reach: Taint,
        OperandValues { operands, special }: OperandValues,
        wanted: u32,
    ) -> Reached {
        let [_, second, third, _] = operands;
        let is_input = |position: usize| self.is_read[position] || (self.has_half && position == 1);
        let changing = |position: usize| {
            changing_bits(wanted, |bit| {
                let mut flipped = operands;
                flipped[position] ^= bit;
                formula(flipped, special)
            })
        };
        let operands = match reach {
            Taint::Bits => std::array::from_fn(|position| {
                if is_input(position) {
                    changing(position)
                } else {
                    0
                }
            }),
            Taint::And | Taint::Or if self.numbers[1] == self.numbers[2] => [0, wanted, 0, 0],
            Taint::And => [0, wanted & third, wanted & second, 0],
            Taint::Or => [0, wanted & (second | !third), wanted & (third | !second), 0],
            Taint::Sum { shift } => {
                // Lower bits count only where a carry or a borrow came up from them.
                let shifted = second << shift;
                let result = formula(operands, special);
                let carries = shifted ^ third ^ result;
                let mut bits = wanted;
                while bits & carries & !(bits << 1) != 0 {
                    bits |= (bits & carries) >> 1;
                }

                [0, bits >> shift, bits, 0]
            }
            Taint::Chosen if formula(operands, special) == second => [0, wanted, 0, 0],
            Taint::Chosen if self.is_read[2] => [0, 0, wanted, 0],
            Taint::Chosen | Taint::Whole => [ALL; 4],
        };
        Reached {
            operands,
            ..Reached::default()
        }
    }
}

/// The bits whose flipping changes a wanted bit of the result. `flipping` gives the result with
/// some bits flipped.
fn changing_bits(wanted: u32, flipping: impl Fn(u32) -> u32) -> u32 {
    let result = flipping(0);
    (0..32)
        .map(|number| 1 << number)
        .filter(|&bit| (flipping(bit) ^ result) & wanted != 0)
        .sum()
}
