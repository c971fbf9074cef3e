//! Compiles an expression for one instruction, so that a search can try it millions of times.
//!
//! Evaluating an expression finds its frame, its names, their places and their types. At one instruction all of that
//! comes out the same each time. So it is done once, in a real context there, and what is left is arithmetic on
//! registers and on memory. Whatever is not that simple, such as a variable that lies in pieces, is left to the evaluator.

use super::ValueError;
use super::arithmetic::{operator_between, target_of};
use super::compiled::{Compiled, CompiledNode, FrameShape, Unanswered};
use super::context::{Context, Storage, Value};
use super::scalar::Representation;
use super::syntax::{Expression, Name, Node};
use crate::address::Addr;
use crate::isa::AddressRegister;
use crate::model::{Register, RegisterName};
use crate::program::dwarf::{Type, TypeForm, Variable};
use crate::program::{Found, NameMeaning};

/// The frame pointer is a7 with register windows, and a15 without.
const FRAME_POINTERS: [u8; 2] = [7, 15];

/// A pointer moves when it is converted between a class and its base.
fn may_move(from: Type, to: Type) -> bool {
    let class = |pointer| match target_of(pointer)?.form() {
        TypeForm::Record { name, .. } => Some(name),
        _ => None,
    };
    class(from)
        .zip(class(to))
        .is_some_and(|(one, other)| one != other)
}

fn is_reference(of_type: Type) -> bool {
    matches!(of_type.form(), TypeForm::Reference(_))
}

/// The address of what a variable or a member stands for, if that is `declared` so and lies at `address`.
fn behind_reference(address: CompiledNode, declared: Type) -> CompiledNode {
    match is_reference(declared) {
        true => address.load(declared.size(), 0, Representation::ADDRESS),
        false => address,
    }
}

impl<'a> Context<'a> {
    pub(crate) fn compile(&self, condition: &Expression) -> Compiled {
        let is_running = self.machine().is_ok_and(|own| own.frame.waits_in.is_none());
        // With overlays, a name may stand for something else the next time.
        if !is_running || (self.symbols.program().has_overlays() && !condition.is_of_registers()) {
            return Compiled::TOO_HARD;
        }
        Compiled(match self.node(&condition.root) {
            Err(ValueError::Unknown(_)) => CompiledNode::unanswered(Unanswered::NoValue),
            _ => self.compile_number(&condition.root),
        })
    }

    fn compile_number(&self, node: &Node) -> CompiledNode {
        self.try_number(node).unwrap_or(CompiledNode::TOO_HARD)
    }

    fn try_number(&self, node: &Node) -> Option<CompiledNode> {
        let value = self.node(node).ok()?;
        if let TypeForm::Array { .. } | TypeForm::Function = value.of_type.form() {
            return self.try_address(node);
        }
        if !value.of_type.is_scalar() || value.of_type.is_big_endian() || value.size() > 8 {
            return None;
        }
        let held_as = Representation::of(value.of_type, value.bits);
        let unary = |operator, operand| self.compile_number(operand).unary(operator, held_as);
        Some(match node {
            Node::Literal(_) => self.try_constant(&value)?,
            Node::SizeOf(operand) if matches!(**operand, Node::Cast(..)) => {
                self.try_constant(&value)?
            }
            Node::Name(name) if let Storage::Held { .. } = value.storage => {
                self.try_held(name, &value)?
            }
            Node::Member(..) | Node::Binary("[", _)
                if let Some((lane @ Register::Lane(_), _)) = value.register() =>
            {
                self.is_one_place(node)
                    .then(|| CompiledNode::fixed(lane, held_as))?
            }
            Node::Name(_) | Node::Member(..) | Node::Unary('*', _) | Node::Binary("[", _) => {
                let low = value.bits.map_or(0, |field| field.low);
                self.try_address(node)?.load(value.size(), low, held_as)
            }
            Node::Unary('&', operand) => self.try_address(operand)?,
            Node::Unary(operator, operand) => unary(*operator, operand),
            Node::Cast(_, operand)
                if !may_move(self.node(operand).ok()?.of_type, value.of_type) =>
            {
                unary('+', operand)
            }
            Node::Binary(symbol, operands) => self.try_binary(symbol, operands)?,
            Node::Choice(parts) if target_of(value.of_type).is_none() => {
                let [test, one, other] = &**parts;
                self.compile_number(test)
                    .choice(unary('+', one), unary('+', other))
            }
            _ => return None,
        })
    }

    fn try_binary(&self, symbol: &'static str, operands: &[Node; 2]) -> Option<CompiledNode> {
        let (left, right) = (self.node(&operands[0]).ok()?, self.node(&operands[1]).ok()?);
        let [first, second] = operands.each_ref().map(|own| self.compile_number(own));
        Some(
            match (symbol, target_of(left.of_type), target_of(right.of_type)) {
                ("&&" | "||", ..) => first.logical(symbol == "||", second),
                ("+" | "-", Some(to), None) => {
                    let step = CompiledNode::of_address(to.size().max(1));
                    first.on_addresses(symbol, second.on_addresses("*", step))
                }
                ("+" | "-", _, Some(_)) => return None,
                _ if may_move(left.of_type, right.of_type) => return None,
                _ => {
                    let (operator, of_type) = operator_between(symbol, &left, &right);
                    first.binary(operator, second, Representation::of(of_type, None))
                }
            },
        )
    }

    fn try_constant(&self, value: &Value) -> Option<CompiledNode> {
        let held_as = Representation::of(value.of_type, value.bits);
        Some(CompiledNode::constant(self.raw(value).ok()?, held_as))
    }

    /// What `name` stands for without a run, which is the same at every moment.
    fn timeless(&self, name: &Name) -> Option<Value<'a>> {
        let context = Context::in_scope(self.symbols, self.activation().cloned());
        context.name(name).ok()
    }

    /// Whether it picks the same part of the same name each time.
    fn is_one_place(&self, node: &Node) -> bool {
        match node {
            Node::Member(record, _) => self.is_one_place(record),
            Node::Binary("[", operands) => {
                self.is_one_place(&operands[0]) && self.compile_number(&operands[1]).is_constant()
            }
            _ => matches!(node, Node::Name(_)),
        }
    }

    fn local_named(&self, word: &str) -> Option<Found<'a>> {
        self.activation()?.local(word, |_| true)
    }

    /// Compiles a name whose `value` is not in memory.
    fn try_held(&self, name: &Name, value: &Value) -> Option<CompiledNode> {
        let window = self.machine().ok()?.registers().window();
        let held_as = Representation::of(value.of_type, None);
        let is_local = self.local_named(&name.word).is_some();
        match (value.register(), name.register.filter(|_| !is_local)) {
            (Some((held, _)), Some(RegisterName::Physical(_) | RegisterName::Special(_))) => {
                Some(CompiledNode::fixed(held, held_as))
            }
            (Some((held @ Register::Address(_), 0)), _) if value.size() <= 4 => {
                let named = AddressRegister::all().find(|&own| window.register(own) == held)?;
                Some(CompiledNode::register(named, held_as))
            }
            _ if !is_local && RegisterName::is_pc(&name.word) => self.try_constant(value),
            _ => {
                let constant = self.timeless(name).filter(|own| !own.is_in_memory())?;
                self.try_constant(&constant)
            }
        }
    }

    fn try_address(&self, node: &Node) -> Option<CompiledNode> {
        match node {
            Node::Name(name) => self.try_address_of_name(name),
            Node::Unary('*', pointer) => self.try_number(pointer),
            Node::Binary("[", operands) => {
                let (base, [start, index]) = (self.node(&operands[0]).ok()?, &**operands);
                let step = base.pitch.unwrap_or(target_of(base.of_type)?.size());
                let distance = self
                    .try_number(index)?
                    .on_addresses("*", CompiledNode::of_address(step));
                Some(self.try_number(start)?.on_addresses("+", distance))
            }
            Node::Member(record, name) => {
                let of_type = self.node(record).ok()?.of_type;
                let (record, start) = match target_of(of_type) {
                    Some(to) => (to, self.try_number(record)?),
                    None => (of_type, self.try_address(record)?),
                };
                self.try_member(record, start, name)
            }
            _ => None,
        }
    }

    /// The address of a member of the `record` at `start`, unless it lies in a virtual base.
    fn try_member(
        &self,
        record: Type<'a>,
        start: CompiledNode,
        name: &str,
    ) -> Option<CompiledNode> {
        let context = Context::in_scope(self.symbols, self.activation().cloned());
        let within = |start| {
            context
                .member_as_declared(&Value::at(record, Addr(start)), name)
                .ok()?
        };
        let (member, moved) = (within(0)?, within(1)?);
        let address = match (&member.storage, moved.storage) {
            // A static member does not move with its record.
            (&Storage::Memory(one), Storage::Memory(other)) if one == other => {
                CompiledNode::of_address(one.0)
            }
            (Storage::Memory(offset), _) => {
                start.on_addresses("+", CompiledNode::of_address(offset.0))
            }
            _ => return None,
        };
        Some(behind_reference(address, member.of_type))
    }

    fn try_address_of_name(&self, name: &Name) -> Option<CompiledNode> {
        let storage = self.name(name).ok()?.storage;
        if let (Storage::Memory(now), Some(Storage::Memory(always))) =
            (&storage, self.timeless(name).map(|own| own.storage))
        {
            return (*now == always).then(|| CompiledNode::of_address(always.0));
        }
        let Some(local) = self.local_named(&name.word) else {
            let this = Node::Name(Name::new("this".into()));
            let class = target_of(self.node(&this).ok()?.of_type)?;
            return self.try_member(class, self.try_number(&this)?, &name.word);
        };
        let NameMeaning::Variable(variable) = local.meaning else {
            return None;
        };
        let value = self.variable(local.file, local.entities, variable).ok()?;
        let declared = local.entities.type_of(variable);
        match value.storage {
            Storage::Held { .. } if is_reference(declared) => self.try_held(name, &value),
            storage => Some(behind_reference(
                self.try_address_of_local(variable, declared, storage)?,
                declared,
            )),
        }
    }

    fn try_address_of_local(
        &self,
        variable: &Variable,
        declared: Type,
        storage: Storage,
    ) -> Option<CompiledNode> {
        let has_fixed_size = matches!(declared.with_lengths(&|_| Ok::<_, ()>(0)), Ok(None));
        let core = self.machine().ok()?.registers();
        let location = variable.locator.at(self.debug_address());
        // In the prologue, an argument is looked for in the events to come.
        let is_in_frame = variable.locator.frame_offset().is_some() && !variable.is_argument;
        match (location, storage) {
            (_, Storage::Absent(_)) if location.is_none() || is_in_frame => {
                Some(CompiledNode::unanswered(Unanswered::NoValue))
            }
            _ if !has_fixed_size => None,
            (Some(location), Storage::Memory(address)) => match location.only_operation()? {
                gimli::Operation::FrameOffset { .. } => {
                    self.try_in_frame(address, variable.locator.frame_offset().is_some())
                }
                gimli::Operation::RegisterOffset {
                    register, offset, ..
                } => {
                    let base = AddressRegister::all().nth(register.0.into())?;
                    let is_plain = Addr(core.a(base)) + offset as u32 == address;
                    is_plain.then(|| {
                        CompiledNode::register(base, Representation::ADDRESS)
                            .on_addresses("+", CompiledNode::of_address(offset as u32))
                    })
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// A local lies at a fixed distance from a1, unless `alloca` has moved that. A function that can do so has a frame
    /// pointer, which lies within its frame.
    fn try_in_frame(&self, address: Addr, may_be_unset: bool) -> Option<CompiledNode> {
        let machine = self.machine().ok()?;
        let core = machine.registers();
        let stack = Addr(core.a(AddressRegister::STACK_POINTER));
        let size = machine.frame.call?.stack_pointer - stack;
        let pointers = FRAME_POINTERS
            .map(AddressRegister::from)
            .map(|pointer| (pointer, Addr(core.a(pointer)) - stack))
            .into_iter()
            .filter(|&(_, above)| above < size);
        Some(CompiledNode::in_frame(
            address - stack,
            FrameShape {
                // An argument above the frame was written by the caller.
                size: (may_be_unset && address < stack + size).then_some(size),
                pointers: pointers.collect(),
            },
        ))
    }
}
