//! An operation with its operands, whether it stands alone or in a bundle's slot.

use super::{Op, Role, Special, Syntax, TokenKind};
use crate::address::Addr;

const MOST_OPERANDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    pub role: Role,
    /// A target is kept as a distance.
    pub value: i32,
}

impl Argument {
    /// As assembly has it; `name_of` words a target.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub mnemonic: &'static str,
    /// `None` for one that exists only in bundles.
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

    /// In assembly order.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments[..self.count]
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

    /// GNU syntax; `name_of` words a target.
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
