//! The actions that most instructions have. A streak and the whole core both execute them here.

use super::{Cpu, Trap};
use crate::address::Addr;
use crate::isa::AddressRegister;
use crate::isa::meaning::{Action, Meaning, Values, sign_extend};
use crate::model::event::{Effect, FlatEffect, SlotId};
use crate::model::{Conduct, CoreState, Window};
use crate::target::Sharing;

/// What a common action needs of a core.
pub(super) trait Ports {
    /// Why an access was not made.
    type Refusal;

    fn state(&self) -> &CoreState;
    fn window(&self) -> Window;
    fn conduct(&mut self) -> &mut Conduct;
    fn load(
        &mut self,
        address: Addr,
        width: u8,
        is_literal: bool,
    ) -> Result<(Sharing, u32), Self::Refusal>;
    /// Only checks: the store is made when its effect is applied.
    fn store(&mut self, address: Addr, width: u8, value: u32) -> Result<Sharing, Self::Refusal>;
    fn may_be_tail_chain(&self, target: Addr) -> bool;
}

#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub effect: FlatEffect,
    pub jump: Option<Addr>,
}

impl Ports for Cpu<'_> {
    type Refusal = Trap;
    #[inline(always)]
    fn state(&self) -> &CoreState {
        self.state()
    }
    #[inline(always)]
    fn window(&self) -> Window {
        self.state().window()
    }
    #[inline(always)]
    fn conduct(&mut self) -> &mut Conduct {
        self.conduct()
    }
    #[inline(always)]
    fn load(&mut self, address: Addr, width: u8, is_literal: bool) -> Result<(Sharing, u32), Trap> {
        self.load(address, width, is_literal)
    }
    #[inline(always)]
    fn store(&mut self, address: Addr, width: u8, value: u32) -> Result<Sharing, Trap> {
        self.allow_store(address, width, value)
    }
    #[inline(always)]
    fn may_be_tail_chain(&self, target: Addr) -> bool {
        self.is_tail_chain(target)
    }
}

#[inline(always)]
pub(super) fn values_for(state: &CoreState, window: Window, meaning: &Meaning) -> Values {
    meaning.values(
        |register| state.physical(window.physical(register)),
        |special| state.special(special),
    )
}

#[inline(always)]
pub(super) fn low_bytes(value: u32, width: u8) -> u32 {
    value & u32::MAX >> (32 - 8 * u32::from(width))
}

/// `None` for a rarer action. The outcome goes to `then`, so that each action gets a copy of that
/// which is compiled for its own kind of effect.
#[inline(always)]
pub(super) fn execute<P: Ports, T>(
    ports: &mut P,
    pc: Addr,
    slot: SlotId,
    meaning: &Meaning,
    mut then: impl FnMut(&mut P, Outcome) -> T,
) -> Result<Option<T>, P::Refusal> {
    let register = meaning.register(0);
    let Values {
        operands: operands @ [first, second, third, _],
        special,
    } = values_for(ports.state(), ports.window(), meaning);
    let only = |effect: Effect| Outcome {
        effect: effect.flat(slot),
        jump: None,
    };
    let set = |value| only(Effect::Set { register, value });
    let going = |jump| Outcome {
        effect: FlatEffect::default(),
        jump,
    };
    Ok(Some(match meaning.action {
        Action::Compute(formula, _) => then(ports, set(formula(operands, special))),
        Action::Load { width, is_signed } => {
            let literal = meaning.target(pc);
            let address = literal.unwrap_or(Addr(second) + third);
            let (sharing, mut value) = ports.load(address, width, literal.is_some())?;
            if is_signed {
                value = sign_extend(value, 8 * u32::from(width) - 1);
            }
            then(
                ports,
                only(Effect::Load {
                    register,
                    width,
                    sharing,
                    address,
                    value,
                }),
            )
        }
        Action::Store { width } => {
            let address = Addr(second) + third;
            let value = low_bytes(first, width);
            let sharing = ports.store(address, width, value)?;
            then(
                ports,
                only(Effect::Store {
                    width,
                    sharing,
                    address,
                    value,
                }),
            )
        }
        Action::Branch(test) if test(operands, special) => then(ports, going(meaning.target(pc))),
        Action::CountDown => {
            let jump = meaning.target(pc).filter(|_| first != 1);
            then(
                ports,
                Outcome {
                    jump,
                    ..set(first.wrapping_sub(1))
                },
            )
        }
        Action::Jump => {
            let named = meaning.target(pc);
            if named.is_none() && ports.may_be_tail_chain(Addr(first)) {
                return Ok(None);
            }
            then(ports, going(named.or(Some(Addr(first)))))
        }
        Action::Call { link } => {
            let jump = meaning.target(pc).or(Some(Addr(first)));
            then(
                ports,
                Outcome {
                    jump,
                    ..only(Effect::Call { register: link })
                },
            )
        }
        Action::Return => {
            let link = ports.window().physical(AddressRegister::RETURN_ADDRESS);
            let target = Addr(ports.state().physical(link));
            if ports.may_be_tail_chain(target) {
                return Ok(None);
            }
            then(
                ports,
                Outcome {
                    jump: Some(target),
                    ..only(Effect::Return)
                },
            )
        }
        Action::MoveIf(test) if test(operands, special) => then(ports, set(second)),
        Action::Fence => {
            ports.conduct().unfenced.clear();
            then(ports, going(None))
        }
        Action::Branch(_) | Action::MoveIf(_) | Action::Nothing => then(ports, going(None)),
        Action::SetImplicit(written, formula) => {
            let value = formula(operands, special);
            then(
                ports,
                only(Effect::Implicit {
                    special: written,
                    value,
                }),
            )
        }
        _ => return Ok(None),
    }))
}

/// Where a core goes on after an instruction.
pub(super) struct Successor {
    pub next: Addr,
    /// Whether the hardware loop sends it round.
    pub looped: bool,
}

impl Successor {
    /// `end` is the address after the instruction, and the three are `LBEG`, `LEND` and `LCOUNT`.
    #[inline(always)]
    pub fn of(end: Addr, jump: Option<Addr>, [loop_start, loop_end, count]: [u32; 3]) -> Self {
        if end == Addr(loop_end) && jump.is_none() && count != 0 {
            std::hint::cold_path();
            return Self {
                next: Addr(loop_start),
                looped: true,
            };
        }
        Self {
            next: jump.unwrap_or(end),
            looped: false,
        }
    }
}

#[inline(always)]
pub(super) fn hardware_loop(state: &CoreState) -> [u32; 3] {
    use crate::isa::Special::{Lbeg, Lcount, Lend};
    [
        state.special(Lbeg),
        state.special(Lend),
        state.special(Lcount),
    ]
}
