//! A compiled expression, which is only arithmetic on registers and on memory.

use super::Absence;
use super::scalar::{Interval, Operator, Representation, Scalar};
use crate::address::{Addr, Region};
use crate::isa::AddressRegister;
use crate::model::{CoreState, Register};

/// The moment at which a compiled expression is tried. Each answer is `None` where that is not known.
pub(crate) trait Inputs {
    fn register(&self, register: AddressRegister) -> Option<u32>;

    /// All of the core's registers, which are dearer to follow than a0 to a15.
    fn core(&mut self) -> Option<&CoreState>;

    /// The number in at most eight bytes of memory.
    fn load(&mut self, bytes: Region) -> Option<u64>;

    /// What `register` held when `function` was called, if that call's frame lies below `top`.
    fn at_call(&mut self, function: Addr, top: Addr, register: AddressRegister) -> Option<u32>;

    /// Takes note of a read of a `local`, whose frame lies below `top`. Its call may not have set it yet.
    fn note_local(&mut self, local: Region, top: Addr) -> Option<()>;
}

struct NoInputs;

impl Inputs for NoInputs {
    fn register(&self, _: AddressRegister) -> Option<u32> {
        None
    }

    fn core(&mut self) -> Option<&CoreState> {
        None
    }

    fn load(&mut self, _: Region) -> Option<u64> {
        None
    }

    fn at_call(&mut self, _: Addr, _: Addr, _: AddressRegister) -> Option<u32> {
        None
    }

    fn note_local(&mut self, _: Region, _: Addr) -> Option<()> {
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

    /// Whether its answer can depend on `register`.
    pub fn reads(&self, register: AddressRegister) -> bool {
        self.0.reads(register)
    }
}

/// A part of an expression. It gives bits and not a [`Scalar`], since those fit in the host's registers.
#[derive(Clone, PartialEq)]
pub(super) struct CompiledNode {
    bits: Bits,
    held_as: Representation,
}

/// What a place in a frame depends on.
#[derive(Clone, PartialEq)]
pub(super) struct FrameShape {
    /// How far above a1 the frame ends, if it matters whether its call has written the place.
    pub size: Option<u32>,
    /// The place stays as long as each of these frame pointers is still so far above a1.
    pub pointers: Vec<(AddressRegister, u32)>,
}

#[derive(Clone, PartialEq)]
enum Bits {
    Constant(u64),
    Register(AddressRegister),
    /// A register or a lane that is the same in every window.
    Fixed(Register),
    /// They start at that bit of these bytes.
    Global(Region, u32),
    /// They start at bit `low` of the `size` bytes at an address. Those of a local come with the size of its frame.
    Load {
        address: Box<CompiledNode>,
        size: u32,
        low: u32,
        frame_size: Option<u32>,
    },
    /// A word plus a constant, which is what most addresses are.
    Offset(Box<CompiledNode>, u32),
    /// An address so far above a1.
    InFrame(u32, FrameShape),
    /// A register when the function at this address was called. The operand is the top of its frame.
    AtCall(Addr, AddressRegister, Box<CompiledNode>),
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

    const fn of_word(bits: Bits) -> Self {
        Self {
            bits,
            held_as: Representation::ADDRESS,
        }
    }

    pub const fn unanswered(reason: Unanswered) -> Self {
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

    pub fn register(register: AddressRegister, held_as: Representation) -> Self {
        Self {
            bits: Bits::Register(register),
            held_as,
        }
    }

    pub fn fixed(register: Register, held_as: Representation) -> Self {
        Self {
            bits: Bits::Fixed(register),
            held_as,
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.bits, Bits::Constant(_))
    }

    pub fn in_frame(offset: u32, frame: FrameShape) -> Self {
        Self::of_word(Bits::InFrame(offset, frame))
    }

    fn is_word(&self) -> bool {
        matches!(self.held_as, Representation::Integer { bits: 32, .. })
    }

    fn reads(&self, register: AddressRegister) -> bool {
        let any = |operands: &[Self]| operands.iter().any(|own| own.reads(register));
        match &self.bits {
            Bits::Constant(_) | Bits::Global(..) | Bits::Unanswered(_) => false,
            Bits::Register(own) => *own == register,
            // A physical register may be any of them.
            Bits::Fixed(_) => true,
            Bits::InFrame(_, frame) => {
                register == AddressRegister::STACK_POINTER
                    || frame
                        .pointers
                        .iter()
                        .any(|&(pointer, _)| pointer == register)
            }
            Bits::Load {
                address: operand, ..
            }
            | Bits::Offset(operand, _)
            | Bits::AtCall(_, _, operand)
            | Bits::Unary(_, operand)
            | Bits::Within(_, operand) => operand.reads(register),
            Bits::Binary(_, operands) | Bits::Logical(_, operands) => any(&operands[..]),
            Bits::Choice(operands) => any(&operands[..]),
        }
    }

    /// The size of the frame, if this is an address within a local that may be unset.
    fn frame_size(&self) -> Option<u32> {
        match &self.bits {
            Bits::InFrame(_, frame) => frame.size,
            Bits::Unary(_, operand) | Bits::Offset(operand, _) => operand.frame_size(),
            Bits::Binary(_, operands) => operands[0].frame_size(),
            _ => None,
        }
    }

    /// What lies at this address.
    pub fn load(self, size: u32, low: u32, held_as: Representation) -> Self {
        let bits = match self.bits {
            Bits::Constant(address) if self.is_word() => {
                Bits::Global(Region::new(Addr(address as u32), size), low)
            }
            _ => Bits::Load {
                frame_size: self.frame_size(),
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

    /// The same bits, with another meaning. It must not be a cast.
    pub fn read_as(self, held_as: Representation) -> Self {
        Self { held_as, ..self }
    }

    /// What `register` held at the call of `function`, whose frame lies below this address.
    pub fn register_at_call(self, function: Addr, register: AddressRegister) -> Self {
        Self::of_word(Bits::AtCall(function, register, self.into()))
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
            Bits::Global(bytes, low) if let Some(bits) = inputs.load(bytes) => Ok(bits >> low),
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
            Bits::Register(_) | Bits::Global(..) => Err(Unanswered::TooHard),
            &Bits::Fixed(register) => known(inputs.core().map(|core| {
                match register {
                    Register::Lane(lane) => lane
                        .of_type
                        .integer(lane.read(core.wide.bytes(lane.register)))
                        as u64,
                    _ => core.get(register).into(),
                }
            })),
            Bits::Within(..) => self.is_true(inputs).map(u64::from),
            Bits::Choice(operands) => {
                let [test, one, other] = &**operands;
                if test.is_true(inputs)? { one } else { other }.bits(inputs)
            }
            Bits::Load {
                address,
                size,
                low,
                frame_size,
            } => {
                let bytes = Region::new(Addr(address.word(inputs)?), *size);
                let mut load = || {
                    if let Some(size) = frame_size {
                        let stack = Addr(inputs.register(AddressRegister::STACK_POINTER)?);
                        inputs.note_local(bytes, stack + *size)?;
                    }
                    Some(inputs.load(bytes)? >> low)
                };
                known(load())
            }
            Bits::Offset(..) => self.word(inputs).map(u64::from),
            Bits::InFrame(offset, FrameShape { pointers, .. }) => {
                let is_as_deep = |&stack: &u32| {
                    pointers.iter().all(|&(pointer, above)| {
                        inputs.register(pointer) == Some(stack.wrapping_add(above))
                    })
                };
                let stack = inputs
                    .register(AddressRegister::STACK_POINTER)
                    .filter(is_as_deep);
                known(stack.map(|stack| stack.wrapping_add(*offset).into()))
            }
            Bits::AtCall(function, register, top) => {
                let top = Addr(top.word(inputs)?);
                known(inputs.at_call(*function, top, *register).map(u64::from))
            }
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
