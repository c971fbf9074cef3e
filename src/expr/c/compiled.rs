//! A compiled expression, which is only arithmetic on registers and on memory.

use super::Absence;
use super::scalar::{Interval, Operator, Representation, Scalar};
use crate::address::{Addr, Region};
use crate::isa::{AddressRegister, LaneType, WideRegister};
use crate::model::{CoreState, Register};

/// The moment at which a compiled expression is tried. Each answer is `None` where that is not known.
pub(crate) trait Inputs {
    fn register(&self, register: AddressRegister) -> Option<u32>;

    /// A state of the core in which `register` is right. That is dearer to follow than a0 to a15.
    fn core(&mut self, register: Register) -> Option<&CoreState>;

    /// The number in at most eight bytes of memory.
    fn load(&mut self, bytes: Region) -> Result<u64, Unanswered>;

    /// The stack pointer at the call of the running function.
    fn frame_top(&mut self) -> Option<Addr>;

    /// What `register` held at that call. It has no value after a tail call, since the call was then not of `function`.
    fn at_call(&mut self, function: Region, register: AddressRegister) -> Result<u32, Unanswered>;

    /// Takes note of a read of a `local`, which that call may not have set yet.
    fn note_local(&mut self, local: Region) -> Option<()>;
}

struct NoInputs;

impl Inputs for NoInputs {
    fn register(&self, _: AddressRegister) -> Option<u32> {
        None
    }

    fn core(&mut self, _: Register) -> Option<&CoreState> {
        None
    }

    fn load(&mut self, _: Region) -> Result<u64, Unanswered> {
        Err(Unanswered::TooHard)
    }

    fn frame_top(&mut self) -> Option<Addr> {
        None
    }

    fn at_call(&mut self, _: Region, _: AddressRegister) -> Result<u32, Unanswered> {
        Err(Unanswered::TooHard)
    }

    fn note_local(&mut self, _: Region) -> Option<()> {
        None
    }
}

/// Why a compiled expression gives no answer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unanswered {
    /// It has no value here, and the evaluator would say why.
    NoValue,
    /// Only the evaluator can tell.
    TooHard,
}

impl From<Absence> for Unanswered {
    fn from(_: Absence) -> Self {
        Self::NoValue
    }
}

/// A condition, for the instruction and the frame of the context that compiled it.
#[derive(PartialEq)]
pub(crate) struct Compiled(pub(super) CompiledNode);

impl Compiled {
    pub const TOO_HARD: Self = Self(CompiledNode::TOO_HARD);

    #[inline(always)]
    pub fn holds(&self, inputs: &mut impl Inputs) -> Result<bool, Unanswered> {
        self.0.is_true(inputs)
    }

    /// Whether its answer can change with an instruction that writes no memory, and no register but those `written`.
    pub fn may_change(&self, written: &[AddressRegister]) -> bool {
        self.0.may_change(written)
    }
}

/// A part of an expression. It gives bits and not a [`Scalar`], since those fit in the host's registers.
#[derive(Clone, PartialEq)]
pub(super) struct CompiledNode {
    bits: Bits,
    held_as: Representation,
}

/// Some bits of a number that lies in pieces: those of one piece, moved to their place.
#[derive(Clone, PartialEq)]
pub(super) struct Shifted {
    pub bits: CompiledNode,
    pub right: u32,
    pub mask: u64,
    pub left: u32,
}

#[derive(Clone, PartialEq)]
enum Bits {
    Constant(u64),
    Register(AddressRegister),
    /// A register that is the same in every window.
    Fixed(Register),
    /// A lane of that register and type, by its number.
    Lane(WideRegister, LaneType, Box<CompiledNode>),
    /// They start at that bit of these bytes.
    Global(Region, u32),
    /// They start at bit `low` of the `size` bytes at an address.
    Load {
        address: Box<CompiledNode>,
        size: u32,
        low: u32,
        may_be_unset: bool,
    },
    /// They start at that bit of these pieces.
    Joined(Vec<Shifted>, u32),
    /// A word plus a constant, which is what most addresses are.
    Offset(Box<CompiledNode>, u32),
    /// An address so far from the top of the frame, and whether the call may have left what lies there unset.
    InFrame(u32, bool),
    /// A register when the function with this code was called.
    AtCall(Region, AddressRegister),
    /// A cast is a `+`.
    Unary(char, Box<CompiledNode>),
    Binary(Operator, Box<[CompiledNode; 2]>),
    /// A comparison of an integer with a constant.
    Within(Interval, Box<CompiledNode>),
    /// The first operand chooses between the others.
    Choice(Box<[CompiledNode; 3]>),
    /// The second operand counts unless the first has this truth value.
    Logical(bool, Box<[CompiledNode; 2]>),
    Unanswered(Unanswered),
}

impl CompiledNode {
    pub const TOO_HARD: Self = Self::unanswered(Unanswered::TooHard);

    pub const NO_VALUE: Self = Self::unanswered(Unanswered::NoValue);

    const fn of_word(bits: Bits) -> Self {
        Self {
            bits,
            held_as: Representation::ADDRESS,
        }
    }

    const fn unanswered(reason: Unanswered) -> Self {
        Self::of_word(Bits::Unanswered(reason))
    }

    pub fn constant(bits: u64, held_as: Representation) -> Self {
        Self {
            bits: Bits::Constant(bits),
            held_as,
        }
    }

    pub fn of_address(address: u32) -> Self {
        Self::of_word(Bits::Constant(address.into()))
    }

    pub fn register(register: AddressRegister) -> Self {
        Self::of_word(Bits::Register(register))
    }

    pub fn fixed(register: Register) -> Self {
        Self::of_word(Bits::Fixed(register))
    }

    /// The lane that has this number.
    pub fn lane(self, register: WideRegister, of_type: LaneType, held_as: Representation) -> Self {
        Self {
            bits: Bits::Lane(register, of_type, self.into()),
            held_as,
        }
    }

    pub fn has_no_value(&self) -> bool {
        self.bits == Bits::Unanswered(Unanswered::NoValue)
    }

    pub fn constant_bits(&self) -> Option<u64> {
        if let Bits::Constant(bits) = self.bits {
            Some(bits)
        } else {
            None
        }
    }

    pub fn in_frame(offset: u32, may_be_unset: bool) -> Self {
        Self::of_word(Bits::InFrame(offset, may_be_unset))
    }

    fn is_word(&self) -> bool {
        matches!(self.held_as, Representation::Integer { bits: 32, .. })
    }

    /// Whether it or any node within it passes `test`.
    fn has(&self, test: &mut impl FnMut(&Bits) -> bool) -> bool {
        test(&self.bits)
            || match &self.bits {
                Bits::Load {
                    address: operand, ..
                }
                | Bits::Offset(operand, _)
                | Bits::Lane(.., operand)
                | Bits::Unary(_, operand)
                | Bits::Within(_, operand) => operand.has(test),
                Bits::Binary(_, operands) | Bits::Logical(_, operands) => {
                    operands.iter().any(|own| own.has(test))
                }
                Bits::Choice(operands) => operands.iter().any(|own| own.has(test)),
                Bits::Joined(pieces, _) => pieces.iter().any(|piece| piece.bits.has(test)),
                Bits::Constant(_)
                | Bits::Register(_)
                | Bits::Fixed(_)
                | Bits::Global(..)
                | Bits::InFrame(..)
                | Bits::AtCall(..)
                | Bits::Unanswered(_) => false,
            }
    }

    /// A frame stays where it is, even if the registers that lead to it change.
    fn may_change(&self, written: &[AddressRegister]) -> bool {
        self.has(&mut |bits| match *bits {
            Bits::Register(own) => written.contains(&own),
            // A physical register may be any of them.
            Bits::Fixed(Register::Address(_)) | Bits::Unanswered(Unanswered::TooHard) => true,
            _ => false,
        })
    }

    /// It is `None` for a large node, since copies within copies would double an expression's size at each level.
    pub fn copy(&self) -> Option<Self> {
        const LARGEST_COPY: usize = 64;
        let mut nodes = 0..LARGEST_COPY;
        (!self.has(&mut |_| nodes.next().is_none())).then(|| self.clone())
    }

    /// Whether this is an address within a local that may be unset.
    fn may_be_unset(&self) -> bool {
        match &self.bits {
            Bits::InFrame(_, may_be_unset) => *may_be_unset,
            Bits::Unary(_, operand) | Bits::Offset(operand, _) => operand.may_be_unset(),
            Bits::Binary(_, operands) => operands[0].may_be_unset(),
            _ => false,
        }
    }

    /// What lies at this address.
    pub fn load(self, size: u32, low: u32, held_as: Representation) -> Self {
        let bits = match self.bits {
            Bits::Constant(address) if self.is_word() => {
                Bits::Global(Region::new(Addr(address as u32), size), low)
            }
            _ => Bits::Load {
                may_be_unset: self.may_be_unset(),
                address: match self.is_word() {
                    true => self,
                    false => self.unary('+', Representation::ADDRESS),
                }
                .into(),
                size,
                low,
            },
        };
        Self { bits, held_as }
    }

    /// The number that starts at bit `low` of `pieces`, none of which may be a cast.
    pub fn joined(pieces: Vec<Shifted>, low: u32, held_as: Representation) -> Self {
        match &pieces[..] {
            [Shifted { bits, right: 0, .. }] if low == 0 => Self {
                held_as,
                ..bits.clone()
            },
            _ => Self::folded(Bits::Joined(pieces, low), held_as),
        }
    }

    /// What `register` held at the call of `function`.
    pub fn at_call(function: Region, register: AddressRegister) -> Self {
        Self::of_word(Bits::AtCall(function, register))
    }

    pub fn unary(self, operator: char, held_as: Representation) -> Self {
        Self::folded(Bits::Unary(operator, self.into()), held_as)
    }

    pub fn binary(self, operator: Operator, other: Self, held_as: Representation) -> Self {
        if let Bits::Constant(bits) = other.bits
            && let Some(interval) = operator.interval(self.held_as, other.held_as.decode(bits))
        {
            return Self::folded(Bits::Within(interval, self.into()), held_as);
        }
        Self::folded(Bits::Binary(operator, [self, other].into()), held_as)
    }

    pub fn on_addresses(self, symbol: &'static str, other: Self) -> Self {
        let held_as = Representation::ADDRESS;
        match other.bits {
            Bits::Constant(offset) if symbol == "+" && self.is_word() && other.is_word() => {
                let (base, earlier) = match self.bits {
                    Bits::Offset(base, earlier) => (base, earlier),
                    _ => (self.into(), 0),
                };
                Self::folded(
                    Bits::Offset(base, earlier.wrapping_add(offset as u32)),
                    held_as,
                )
            }
            _ => self.binary(Operator::new(symbol, [held_as; 2]), other, held_as),
        }
    }

    /// Its truth value is 0 or 1, which any integer holds alike.
    pub fn logical(self, decisive: bool, other: Self) -> Self {
        Self::of_word(Bits::Logical(decisive, [self, other].into()))
    }

    /// `self ? one : other`, whose two cases are held alike.
    pub fn choice(self, one: Self, other: Self) -> Self {
        let held_as = one.held_as;
        Self::folded(Bits::Choice([self, one, other].into()), held_as)
    }

    /// Works out now what needs no inputs.
    fn folded(bits: Bits, held_as: Representation) -> Self {
        let code = Self { bits, held_as };
        code.run(&mut NoInputs)
            .map_or(code, |bits| Self::constant(bits, held_as))
    }

    /// Most operands are constants, registers or global variables, which need no call.
    #[inline(always)]
    fn bits(&self, inputs: &mut impl Inputs) -> Result<u64, Unanswered> {
        match self.bits {
            Bits::Constant(bits) => Ok(bits),
            Bits::Register(register) if let Some(word) = inputs.register(register) => {
                Ok(word.into())
            }
            Bits::Global(bytes, low) if let Ok(bits) = inputs.load(bytes) => Ok(bits >> low),
            _ => self.run(inputs),
        }
    }

    /// The same for a node of 32 bits.
    #[inline(always)]
    fn word(&self, inputs: &mut impl Inputs) -> Result<u32, Unanswered> {
        let (base, offset) = match &self.bits {
            Bits::Offset(base, offset) => (&**base, *offset),
            _ => (self, 0),
        };
        Ok((base.bits(inputs)? as u32).wrapping_add(offset))
    }

    #[inline(always)]
    fn scalar(&self, inputs: &mut impl Inputs) -> Result<Scalar, Unanswered> {
        Ok(self.held_as.decode(self.bits(inputs)?))
    }

    #[inline(always)]
    fn is_true(&self, inputs: &mut impl Inputs) -> Result<bool, Unanswered> {
        match &self.bits {
            Bits::Within(interval, operand) => Ok(interval.contains(operand.bits(inputs)?)),
            _ => self.scalar(inputs).map(Scalar::is_true),
        }
    }

    /// Works out a node that [`Self::bits`] has not.
    fn run(&self, inputs: &mut impl Inputs) -> Result<u64, Unanswered> {
        let known = |bits: Option<u64>| bits.ok_or(Unanswered::TooHard);
        match &self.bits {
            Bits::Constant(bits) => Ok(*bits),
            Bits::Register(_) => Err(Unanswered::TooHard),
            &Bits::Global(bytes, low) => Ok(inputs.load(bytes)? >> low),
            &Bits::Fixed(register) => {
                known(inputs.core(register).map(|core| core.get(register).into()))
            }
            &Bits::Lane(register, of_type, ref number) => {
                let mut lanes = register.lanes(of_type);
                let lane = match number.scalar(inputs)? {
                    Scalar::Integer(number) => {
                        usize::try_from(number).ok().and_then(|own| lanes.nth(own))
                    }
                    Scalar::Float(_) => None,
                };
                let lane = lane.ok_or(Unanswered::NoValue)?;
                let bits = |core: &CoreState| of_type.integer(lane.read(core.wide.bytes(register)));
                known(
                    inputs
                        .core(Register::Lane(lane))
                        .map(|core| bits(core) as u64),
                )
            }
            Bits::Within(..) => self.is_true(inputs).map(u64::from),
            Bits::Choice(operands) => {
                let [test, one, other] = &**operands;
                if test.is_true(inputs)? { one } else { other }.bits(inputs)
            }
            Bits::Load {
                address,
                size,
                low,
                may_be_unset,
            } => {
                let bytes = Region::new(Addr(address.word(inputs)?), *size);
                if *may_be_unset {
                    inputs.note_local(bytes).ok_or(Unanswered::TooHard)?;
                }
                Ok(inputs.load(bytes)? >> low)
            }
            Bits::Joined(pieces, low) => {
                let mut all = 0;
                for piece in pieces {
                    all |= (piece.bits.bits(inputs)? >> piece.right & piece.mask) << piece.left;
                }
                Ok(all >> low)
            }
            Bits::Offset(..) => self.word(inputs).map(u64::from),
            Bits::InFrame(offset, _) => {
                known(inputs.frame_top().map(|top| (top + *offset).0.into()))
            }
            &Bits::AtCall(function, register) => inputs.at_call(function, register).map(u64::from),
            Bits::Unary(operator, operand) => Ok(self
                .held_as
                .encode(operand.scalar(inputs)?.unary(*operator))?),
            Bits::Binary(operator, operands) => {
                Ok(operator.apply(operands[0].scalar(inputs)?, operands[1].scalar(inputs)?)?)
            }
            &Bits::Logical(decisive, ref operands) => {
                Ok(u64::from(match operands[0].is_true(inputs)? {
                    truth if truth == decisive => truth,
                    _ => operands[1].is_true(inputs)?,
                }))
            }
            Bits::Unanswered(reason) => Err(*reason),
        }
    }
}
