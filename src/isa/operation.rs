//! An operation with its operands, whether it stands alone or in a bundle's slot.

use super::{Op, Role, Special, Syntax, TokenKind};
use crate::address::Addr;

pub(super) const MOST_OPERANDS: usize = 7;

/// One operand of a decoded operation, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    /// What the operand means.
    pub role: Role,
    /// A register's number, a constant, or a target's distance from its anchor.
    pub value: i32,
}

impl Argument {
    /// The operand as assembly text. `name_of` gives the text for a target address.
    pub fn text(self, pc: Addr, name_of: &dyn Fn(Addr) -> String) -> String {
        let value = self.value;
        match self.role {
            Role::Read | Role::Write | Role::Update => format!("a{value}"),
            Role::Boolean => format!("b{value}"),
            Role::Wide(file) => file.register(value as u8).to_string(),
            Role::Number | Role::Special => value.to_string(),
            Role::Half => format!("{value:#06x}"),
            Role::Target(anchor) => name_of(anchor.of(pc) + value as u32),
        }
    }

    fn token_kind(self) -> TokenKind {
        match self.role {
            Role::Read | Role::Write | Role::Update | Role::Boolean | Role::Wide(_) => {
                TokenKind::Register
            }
            Role::Number | Role::Special | Role::Half => TokenKind::Number,
            Role::Target(_) => TokenKind::Symbol,
        }
    }
}

/// A decoded operation with its operands: a scalar instruction, or one slot of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    /// The operation's name in assembly.
    pub mnemonic: &'static str,
    /// The scalar instruction that does the same, or `None` if it exists only in bundles.
    pub op: Option<Op>,
    arguments: [Argument; MOST_OPERANDS],
    count: usize,
}

impl Operation {
    pub(super) fn new(
        mnemonic: &'static str,
        op: Option<Op>,
        given: impl Iterator<Item = Argument>,
    ) -> Self {
        let mut arguments = [Argument {
            role: Role::Number,
            value: 0,
        }; MOST_OPERANDS];
        let count = arguments
            .iter_mut()
            .zip(given)
            .map(|(place, argument)| *place = argument)
            .count();
        Self {
            mnemonic,
            op,
            arguments,
            count,
        }
    }

    /// The operands, in assembly order.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments[..self.count]
    }

    /// Whether it copies its second operand to its first.
    pub(crate) fn is_move(&self) -> bool {
        match self.op {
            Some(Op::MovN | Op::MovA) => true,
            Some(Op::Or) => self.arguments().get(1) == self.arguments().get(2),
            _ => false,
        }
    }

    /// The address that a branch, jump, call, loop or `l32r` at `pc` refers to.
    pub fn target(&self, pc: Addr) -> Option<Addr> {
        self.arguments()
            .iter()
            .find_map(|argument| match argument.role {
                Role::Target(anchor) => Some(anchor.of(pc) + argument.value as u32),
                _ => None,
            })
    }

    /// Whether execution never goes on to the bytes that follow.
    pub(crate) fn ends_flow(&self) -> bool {
        self.is_return() || matches!(self.op, Some(Op::J | Op::Jx))
    }

    pub(crate) fn is_return(&self) -> bool {
        matches!(self.op, Some(Op::Ret | Op::RetN | Op::Retw | Op::RetwN))
    }

    /// Whether it is a call, either direct or through a register.
    pub fn is_call(&self) -> bool {
        matches!(
            self.op,
            Some(
                Op::Call0
                    | Op::Call4
                    | Op::Call8
                    | Op::Callx0
                    | Op::Callx4
                    | Op::Callx8
                    | Op::Callx12
            )
        )
    }

    /// The operation at `pc` in GNU syntax. `name_of` gives the text for a target address.
    pub fn syntax(&self, pc: Addr, name_of: &dyn Fn(Addr) -> String) -> Syntax {
        let special_in = |argument: &Argument| {
            Special::numbered(argument.value as u8).filter(|_| argument.role == Role::Special)
        };
        let mut syntax = match self.arguments().iter().find_map(special_in) {
            Some(special) => Syntax::of(
                TokenKind::Mnemonic,
                format!("{}.{}", self.mnemonic, special.name()),
            ),
            None => Syntax::of(TokenKind::Mnemonic, self.mnemonic),
        };
        for argument in self
            .arguments()
            .iter()
            .filter(|argument| special_in(argument).is_none())
        {
            syntax.push_operand(argument.token_kind(), argument.text(pc, name_of));
        }
        syntax
    }
}
