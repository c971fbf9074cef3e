//! The dispatch vector's own instructions.

use super::{Consequence, Cpu, Trap};
use crate::address::Addr;
use crate::isa::dispatch::{self, DispatchOp, DispatchState, FRAME_SIZE, Saved, Stack};
use crate::isa::{AddressRegister, External, Field, Line, Special};
use crate::model::event::{Effect, Event, FrameMove, Mover};

// The status word is `PS` with these two. Where `SAR` lies is assumed.
const CAUSE_IN_STATUS: Field = Field::new("EXCCAUSE", 19, 12, &[]);
const SAR_IN_STATUS: Field = Field::new("SAR", 29, 24, &[]);

// Below the interrupted stack pointer.
const SAVED_PC: u32 = 80;
const SAVED_STATUS: u32 = 76;
/// Where a0 would lie if all sixteen registers were spilled.
const SPILLED_REGISTERS: u32 = 64;

/// `at, as, immediate`.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub register: AddressRegister,
    pub value: u32,
    pub base: Addr,
    pub immediate: u32,
}

impl Operands {
    /// Of its register, among sixteen that start so far below the base.
    fn slot(self, below: u32) -> Addr {
        self.base - below + 4 * u32::from(self.register.number())
    }

    fn offset_address(self) -> Addr {
        self.base + self.immediate - SPILLED_REGISTERS
    }

    fn ends_the_sequence(self) -> bool {
        self.register.number() == AddressRegister::COUNT - 1
    }
}

impl Cpu<'_> {
    pub(super) fn dispatch(&mut self, op: DispatchOp, operands: Operands) -> Result<(), Trap> {
        use DispatchState::*;
        let state = self.dispatch_state().ok_or(Trap::NotModelled)?;
        match (op, state) {
            (DispatchOp::Save, Overflow | SpillAll) | (DispatchOp::Restore, Underflow) => {
                self.move_frame(operands, state == Underflow)
            }
            (DispatchOp::Save, Save) => self.save(operands),
            (DispatchOp::Save, _) => self.store_word(operands.offset_address(), operands.value),
            (DispatchOp::Restore, Restore) => self.restore(operands),
            (DispatchOp::Restore, _) => {
                self.load_word(operands.register, operands.offset_address())
            }
            (DispatchOp::SelectInterrupt, _) => self.select_interrupt(operands, state),
            (DispatchOp::LoadFromTable { offset }, _) if state.has_interrupt() => self.load_word(
                operands.register,
                operands.base + self.special(Special::Isb) + offset,
            ),
            (DispatchOp::LoadFromTable { .. }, _)
            | (DispatchOp::NewStack | DispatchOp::EnterHandler, ChainNoInterrupt) => Ok(()),
            (DispatchOp::NewStack, _) => self.new_stack(operands, state),
            (DispatchOp::EnterHandler, _) => self.enter_handler(operands, state),
            (DispatchOp::LoadPc, _) => {
                self.set_dispatch_state(Restore);
                self.load_word(operands.register, operands.base - SAVED_PC)
            }
        }
    }

    fn store_word(&mut self, address: Addr, value: u32) -> Result<(), Trap> {
        self.store(address, 4, value).map(|effect| self.add(effect))
    }

    pub(super) fn load_word(
        &mut self,
        register: AddressRegister,
        address: Addr,
    ) -> Result<(), Trap> {
        let (sharing, value) = self.load(address, 4, false)?;
        self.add(Effect::Load {
            register,
            width: 4,
            sharing,
            address,
            value,
        });
        Ok(())
    }

    fn resume(&mut self) {
        self.set_dispatch_state(DispatchState::Normal);
        self.add(Effect::Resume);
        self.jump = Some(Addr(self.special(Special::Epc)));
    }

    fn move_frame(&mut self, operands: Operands, is_fill: bool) -> Result<(), Trap> {
        let address = operands.slot(SPILLED_REGISTERS);
        if is_fill {
            self.load_word(operands.register, address)?
        } else {
            self.store_word(address, operands.value)?
        }
        if !operands.ends_the_sequence() {
            return Ok(());
        }
        let access = self.effects[0];
        let mut values = std::array::from_fn(|number| self.state().a(8 + number as u8));
        values[7] = access.value;
        let frame = Box::new(FrameMove {
            core: self.core,
            window: self.state().window().rotated(-1),
            at: self.locate(access.shape.sharing(), operands.base - FrameMove::SIZE),
            values,
            mover: Mover::Vector,
        });
        self.set_special(
            Special::Wb,
            self.with_oldest_moved(if is_fill { -1 } else { 1 }),
        );
        self.resume();
        self.afterwards(Consequence::Emit(if is_fill {
            Event::Fill(frame)
        } else {
            Event::Spill(frame)
        }));
        Ok(())
    }

    fn in_frame(&self, operands: Operands) -> Addr {
        operands.slot(if self.has_windows() {
            FRAME_SIZE
        } else {
            SPILLED_REGISTERS
        })
    }

    fn save(&mut self, operands: Operands) -> Result<(), Trap> {
        self.store_word(self.in_frame(operands), operands.value)?;
        if let Some(saved) = Saved::read_by(operands.immediate) {
            let value = self.read_saved(saved);
            self.add(Effect::Set {
                register: operands.register,
                value,
            });
        }
        if operands.ends_the_sequence() {
            self.set_dispatch_state(DispatchState::First);
        }
        Ok(())
    }

    /// Two of these reads also make the state fit for a handler (assumed).
    fn read_saved(&mut self, saved: Saved) -> u32 {
        match saved {
            Saved::Register(register) => self.state().a(register),
            Saved::Special(special) => {
                if special == Special::Lcount {
                    self.set_special(special, 0);
                }
                self.special(special)
            }
            Saved::StatusWord => {
                let ps = self.special(Special::Ps);
                let cleared = [
                    Field::PS_RING,
                    Field::PS_SINGLE_STEP,
                    Field::PS_ENTRY_NO_ROTATE,
                ]
                .iter()
                .fold(ps, |ps, field| field.with(ps, 0));
                self.set_special(
                    Special::Ps,
                    match Stack::of(ps) {
                        Some(Stack::FirstKernel) => Stack::Kernel.put_in(cleared),
                        Some(Stack::FirstInterrupt | Stack::Cross) => {
                            Stack::Interrupt.put_in(cleared)
                        }
                        _ => cleared,
                    },
                );
                let word = CAUSE_IN_STATUS.with(ps, self.special(Special::Exccause));
                SAR_IN_STATUS.with(word, self.special(Special::Sar))
            }
        }
    }

    fn restore(&mut self, operands: Operands) -> Result<(), Trap> {
        self.load_word(operands.register, self.in_frame(operands))?;
        match Saved::written_by(operands.immediate) {
            Some(Saved::Special(special)) => self.set_special(special, operands.value),
            Some(Saved::StatusWord) => {
                self.set_special(Special::Ps, operands.value & Special::Ps.writable_bits());
                self.set_special(Special::Sar, SAR_IN_STATUS.of(operands.value));
            }
            _ => {}
        }
        if operands.ends_the_sequence() {
            self.resume();
        }
        Ok(())
    }

    fn select_interrupt(&mut self, operands: Operands, state: DispatchState) -> Result<(), Trap> {
        let is_first = state == DispatchState::First;
        if is_first {
            self.store_word(operands.base - SAVED_PC, operands.value)?;
        }
        let line = self.takeable_line();
        if let Some(number) = line.map(|line| u32::from(line.number())) {
            self.add(Effect::Set {
                register: operands.register,
                value: 8 * number,
            });
            self.add(Effect::External {
                register: External::SELECTED_LINE,
                value: number,
            });
        }
        self.set_dispatch_state(match (is_first, line) {
            (true, Some(_)) => DispatchState::FirstInterrupt,
            (true, None) => DispatchState::FirstNoInterrupt,
            (false, Some(_)) => DispatchState::ChainInterrupt,
            (false, None) => DispatchState::ChainNoInterrupt,
        });
        Ok(())
    }

    fn new_stack(&mut self, operands: Operands, state: DispatchState) -> Result<(), Trap> {
        if matches!(
            state,
            DispatchState::FirstNoInterrupt | DispatchState::FirstInterrupt
        ) {
            self.store_word(operands.base - SAVED_STATUS, operands.value)?;
        }
        let mut ps = self.special(Special::Ps);
        let mut value = (operands.base - operands.immediate).0;
        if state.has_interrupt() && Stack::of(ps) == Some(Stack::Kernel) {
            value = self.special(Special::Isb);
            ps = Stack::Cross.put_in(ps);
            self.set_special(Special::Ps, ps);
        }
        self.check_stack_limit(value, ps)?;
        self.add(Effect::Set {
            register: if self.has_windows() { 9 } else { 1 }.into(),
            value,
        });
        Ok(())
    }

    fn enter_handler(&mut self, operands: Operands, state: DispatchState) -> Result<(), Trap> {
        let is_fault = Field::CAUSE.of(self.special(Special::Exccause)) != 0;
        let way_back = match state {
            _ if state.has_interrupt() => {
                let selected = self.state().externals.get(External::SELECTED_LINE);
                let line = Line::try_from(selected as u8).map_err(|_| Trap::NotModelled)?;
                self.change_line(line, |word| {
                    Line::ACTIVE.with(Line::PENDING.with(word, 0), 1)
                });
                self.jump = Some(operands.base);
                dispatch::INTERRUPT_RETURN
            }
            DispatchState::FirstNoInterrupt if is_fault => dispatch::EXCEPTION_RETURN,
            // The interrupt has gone away.
            DispatchState::FirstNoInterrupt => {
                self.set_dispatch_state(DispatchState::Chain);
                self.jump = Some(self.in_vector(dispatch::INTERRUPT_RETURN));
                return Ok(());
            }
            _ => return Err(Trap::NotModelled),
        };
        self.add(Effect::EnterHandler);
        self.add(Effect::Set {
            register: operands.register,
            value: self.in_vector(way_back).0,
        });
        self.set_dispatch_state(DispatchState::Normal);
        self.add(Effect::Disarm);
        if self.has_windows() {
            self.set_special(Special::Wb, self.rotated_base(1));
            self.set_special(
                Special::Ps,
                Field::PS_ENTRY_NO_ROTATE.with(self.special(Special::Ps), 1),
            );
        }
        Ok(())
    }
}
