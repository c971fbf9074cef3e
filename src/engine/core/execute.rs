//! What each instruction does.

use super::{Cpu, Trap};
use crate::address::Addr;
use crate::isa::mpu::{self, Access, Attributes, Match};
use crate::isa::{Anchor, Instruction, Op, Special};
use crate::model::event::{Effect, FaultCause, StopReason};

/// The service number of exit, in a2 at `simcall`.
const SIMCALL_EXIT: u32 = 1;

pub(super) struct Outcome {
    pub effect: Effect,
    pub jump: Option<Addr>,
    pub stop: Option<StopReason>,
}

impl Cpu<'_> {
    /// Operands are named by their position: `x`, `y`, `z` as written, and `ax`, `ay`, `az` for what those registers hold.
    #[inline]
    pub(super) fn execute(&mut self, Instruction { op, operands }: Instruction) -> Result<Outcome, Trap> {
        use Op::*;
        let [x, y, z, w] = operands.map(|operand| operand as u32);
        let (state, pc, register) = (self.state(), self.pc, x as u8);
        let (ax, ay, az) = (state.a(x as u8), state.a(y as u8), state.a(z as u8));
        let boolean = |number: u32| state.special(Special::Br) >> (number % 16) & 1 == 1;
        let set = |value| Effect::Set { register, value };
        let set_if = |condition, value| if condition { set(value) } else { Effect::None };
        let set_sar = |value| Effect::Implicit { special: Special::Sar, value };
        let set_boolean = |value: bool| Effect::Implicit {
            special: Special::Br,
            value: state.special(Special::Br) & !(1 << (x % 16)) | u32::from(value) << (x % 16),
        };
        let booleans = |count: u32| state.special(Special::Br) >> (y % 16) & ((1 << count) - 1);
        let funnel = |high: u32, low: u32| {
            ((u64::from(high) << 32 | u64::from(low)) >> (state.special(Special::Sar) % 64)) as u32
        };
        let jump = |effect, to| Ok(Outcome { effect, jump: Some(to), stop: None });
        let branch = |taken: bool, distance| {
            Ok(Outcome { effect: Effect::None, jump: taken.then_some(pc + distance), stop: None })
        };
        let stop = |reason| Ok(Outcome { effect: Effect::None, jump: None, stop: Some(reason) });

        let effect = match op {
            Add | AddN | AddA => set(ay.wrapping_add(az)),
            Addx2 | Addx2A => set((ay << 1).wrapping_add(az)),
            Addx4 | Addx4A => set((ay << 2).wrapping_add(az)),
            Addx8 | Addx8A => set((ay << 3).wrapping_add(az)),
            Sub | SubA => set(ay.wrapping_sub(az)),
            Subx2 => set((ay << 1).wrapping_sub(az)),
            Subx4 => set((ay << 2).wrapping_sub(az)),
            Subx8 => set((ay << 3).wrapping_sub(az)),
            And => set(ay & az),
            Or => set(ay | az),
            Xor => set(ay ^ az),
            Neg => set(ay.wrapping_neg()),
            Abs => set((ay as i32).unsigned_abs()),
            Addi | Addmi | AddiN | AddiA | AddmiA => set(ay.wrapping_add(z)),
            Movi | MoviN => set(y),
            MovN | MovA => set(ay),
            Const16 => set(ax << 16 | y),
            Min => set((ay as i32).min(az as i32) as u32),
            Max => set((ay as i32).max(az as i32) as u32),
            Minu => set(ay.min(az)),
            Maxu => set(ay.max(az)),
            Salt => set(((ay as i32) < az as i32).into()),
            Saltu => set((ay < az).into()),
            Nsa => set(redundant_sign_bits(ay)),
            Nsau => set(ay.leading_zeros()),
            Sext => set(sign_extend(ay, z)),
            Clamps => set((ay as i32).clamp(-1 << z, (1 << z) - 1) as u32),
            Mul16u => set((ay & 0xFFFF) * (az & 0xFFFF)),
            Mul16s => set(sign_extend(ay, 15).wrapping_mul(sign_extend(az, 15))),
            Mull => set(ay.wrapping_mul(az)),
            Muluh => set(((u64::from(ay) * u64::from(az)) >> 32) as u32),
            Mulsh => set(((i64::from(ay as i32) * i64::from(az as i32)) >> 32) as u32),
            Quou | Quos | Remu | Rems if az == 0 => return Err(FaultCause::DivideByZero.into()),
            Quou => set(ay / az),
            Remu => set(ay % az),
            Quos => set((ay as i32).wrapping_div(az as i32) as u32),
            Rems => set((ay as i32).wrapping_rem(az as i32) as u32),
            Moveqz => set_if(az == 0, ay),
            Movnez => set_if(az != 0, ay),
            Movltz => set_if((az as i32) < 0, ay),
            Movgez => set_if(az as i32 >= 0, ay),
            Movf => set_if(!boolean(z), ay),
            Movt => set_if(boolean(z), ay),

            // The architecture leaves a shift by 32 undefined.
            Slli => set(ay.checked_shl(z).ok_or_else(|| self.not_modelled())?),
            Srli => set(ay >> z),
            Srai => set((ay as i32 >> z) as u32),
            Extui => set(ay >> z & ((1 << w) - 1)),
            // And a field that passes bit 31.
            Depbits if z + w > 32 => return Err(self.not_modelled()),
            Depbits => set(replace_bits(ax, ay << z, ((1 << w) - 1) << z)),
            Src => set(funnel(ay, az)),
            Srl => set(funnel(0, ay)),
            Sll => set(funnel(ay, 0)),
            Sra => set((ay as i32 >> state.special(Special::Sar).min(31)) as u32),
            Ssr => set_sar(ax & 31),
            Ssl => set_sar(32 - (ax & 31)),
            Ssa8l => set_sar(8 * (ax & 3)),
            Ssa8b => set_sar(32 - 8 * (ax & 3)),
            Ssai => set_sar(x),

            Andb => set_boolean(boolean(y) && boolean(z)),
            Andbc => set_boolean(boolean(y) && !boolean(z)),
            Orb => set_boolean(boolean(y) || boolean(z)),
            Orbc => set_boolean(boolean(y) || !boolean(z)),
            Xorb => set_boolean(boolean(y) != boolean(z)),
            Any4 => set_boolean(booleans(4) != 0),
            All4 => set_boolean(booleans(4) == 0xF),
            Any8 => set_boolean(booleans(8) != 0),
            All8 => set_boolean(booleans(8) == 0xFF),

            L8ui => self.load_into::<1>(register, Addr(ay) + z, |value| value)?,
            L16ui => self.load_into::<2>(register, Addr(ay) + z, |value| value)?,
            L16si => self.load_into::<2>(register, Addr(ay) + z, |value| sign_extend(value, 15))?,
            L32i | L32iN | L32ai => self.load_into::<4>(register, Addr(ay) + z, |value| value)?,
            L32r => self.load_into::<4>(register, Anchor::WordAbove.of(pc) + y, |value| value)?,
            S8i => self.store(Addr(ay) + z, 1, ax & 0xFF)?,
            S16i => self.store(Addr(ay) + z, 2, ax & 0xFFFF)?,
            S32i | S32iN | S32ri | S32nb => self.store(Addr(ay) + z, 4, ax)?,
            L32ex => {
                let (ram, value) = self.load::<4>(Addr(ay))?;
                Effect::LoadExclusive { register, ram, address: Addr(ay), value }
            }
            S32ex => {
                let (is_armed, ram) = (state.monitor == Some(Addr(ay)), self.check(Access::Store, Addr(ay), 4)?);
                if is_armed {
                    Effect::StoreExclusive { ram, address: Addr(ay), value: ax }
                } else {
                    Effect::Disarm { failed: true }
                }
            }
            Getex => set(state.exclusive_stored.into()),
            Clrex => Effect::Disarm { failed: false },

            Beq => return branch(ax == ay, z),
            Bne => return branch(ax != ay, z),
            Blt => return branch((ax as i32) < ay as i32, z),
            Bge => return branch(ax as i32 >= ay as i32, z),
            Bltu => return branch(ax < ay, z),
            Bgeu => return branch(ax >= ay, z),
            Bnone => return branch(ax & ay == 0, z),
            Bany => return branch(ax & ay != 0, z),
            Ball => return branch(!ax & ay == 0, z),
            Bnall => return branch(!ax & ay != 0, z),
            Bbc => return branch(ax >> (ay % 32) & 1 == 0, z),
            Bbs => return branch(ax >> (ay % 32) & 1 == 1, z),
            Bbci => return branch(ax >> y & 1 == 0, z),
            Bbsi => return branch(ax >> y & 1 == 1, z),
            Beqi => return branch(ax == y, z),
            Bnei => return branch(ax != y, z),
            Blti => return branch((ax as i32) < y as i32, z),
            Bgei => return branch(ax as i32 >= y as i32, z),
            Bltui => return branch(ax < y, z),
            Bgeui => return branch(ax >= y, z),
            Beqz | BeqzN => return branch(ax == 0, y),
            Bnez | BnezN => return branch(ax != 0, y),
            Bltz => return branch((ax as i32) < 0, y),
            Bgez => return branch(ax as i32 >= 0, y),
            Bf => return branch(!boolean(x), y),
            Bt => return branch(boolean(x), y),
            Loop | Loopnez | Loopgtz => {
                let skips = (op == Loopnez && ax == 0) || (op == Loopgtz && ax as i32 <= 0);
                return Ok(Outcome {
                    effect: Effect::Loop { count: ax.wrapping_sub(1), end: pc + y },
                    jump: skips.then_some(pc + y),
                    stop: None,
                });
            }

            J => return jump(Effect::None, pc + x),
            Jx => return jump(Effect::None, Addr(ax)),
            Call0 => return jump(Effect::Call { register: 0 }, Anchor::WordBelow.of(pc) + x),
            Call8 => return jump(Effect::Call { register: 8 }, Anchor::WordBelow.of(pc) + x),
            Callx0 => return jump(Effect::Call { register: 0 }, Addr(ax)),
            Callx8 => return jump(Effect::Call { register: 8 }, Addr(ax)),
            Ret | RetN => return jump(Effect::Return { rotates: false }, Addr(state.a(0))),
            Retw | RetwN => {
                self.require_windows()?;
                self.fill_caller()?;
                return jump(Effect::Return { rotates: true }, Addr(self.state().a(0)));
            }
            Entry => {
                self.require_windows()?;
                self.check_stack_limit(ax.wrapping_sub(y))?;
                self.spill_if_full()?;
                Effect::Entry { register, value: ax.wrapping_sub(y) }
            }
            Movsp => {
                self.check_stack_limit(ay)?;
                // The caller's save area hangs from this stack pointer, so it must be emptied before that moves.
                self.fill_caller()?;
                set(ay)
            }

            Rsr | Wsr | Xsr => {
                let special = Special::numbered(y as u8).ok_or(FaultCause::IllegalOpcode)?;
                let old = state.special(special);
                let value = replace_bits(old, ax, special.writable_bits());
                match op {
                    Rsr => set(old),
                    Wsr => Effect::Special { special, value },
                    _ => Effect::Exchange { register, special, old, value },
                }
            }
            Xps => {
                let (special, old) = (Special::Ps, state.special(Special::Ps));
                let value = replace_bits(old, ax, ay & special.writable_bits());
                Effect::Exchange { register, special, old, value }
            }
            RurThreadptr => set(state.special(Special::Threadptr)),
            WurThreadptr => Effect::Special { special: Special::Threadptr, value: ax },
            Wptlb => Effect::Mpu { attributes: Attributes(ax), address: ay },
            Rptlb0 | Rptlb1 => {
                let (mpu, number) = (state.mpu(), Attributes(ay).entry());
                let entry: mpu::Entry = mpu.entries.get(number).copied().unwrap_or_default();
                set(if op == Rptlb0 { entry.start.0 | u32::from(mpu.is_enabled(number)) } else { entry.attributes.0 })
            }
            Pptlb => match state.mpu().lookup(Addr(ay)) {
                Match::Entry(entry) => {
                    set(1 << 31 | state.mpu().entries[usize::from(entry)].attributes.0 | u32::from(entry))
                }
                Match::Background => set(1 << 30 | Attributes::BACKGROUND.0),
                Match::Double(one, other) => return Err(Trap::Fault(FaultCause::MpuDoubleMatch(one, other), Addr(ay))),
            },

            Isync | Rsync | Esync | Dsync | Excw | Memw | Extw | Nop | NopN | Fsync => Effect::None,
            Ipf | Ihi | Iii | Ipfl | Ihu | Iiu | Dpfr | Dpfw | Dpfro | Dpfwo | Dhwb | Dhwbi | Dhi | Dii | Dpfl
            | Dhu | Diu | Diwb | Diwbi => Effect::Cache { address: Addr(ax) + y },

            Waiti => return stop(StopReason::Waiti),
            Halt | HaltN => return stop(StopReason::Halt),
            Simcall if state.a(2) == SIMCALL_EXIT => return stop(StopReason::Exit(state.a(3))),
            Syscall => return Err(FaultCause::Syscall.into()),
            Ill | IllN => return Err(FaultCause::Ill.into()),
            Break => return Err(FaultCause::Break.into()),
            BreakN => return Err(FaultCause::BreakNarrow.into()),
            Call4 | Callx4 | Callx12 | S32c1i => return Err(FaultCause::IllegalOpcode.into()),
            Simcall | Break1 | Rotw | Setw | Spillw | Tossw | Exit | L32e | S32e | S32stk | Rer | Wer | Rur | Wur
            | Rbtb0 | Rbtb1 | Rbtb2 | Wbtb0 | Lict | Sict | Licw | Sicw | Lddr32P | Sddr32P | Rfdo | L32disEpc
            | L32disIt | L32disIt4 | S32disH | S32siX8 => {
                return Err(self.not_modelled());
            }
        };
        Ok(Outcome { effect, jump: None, stop: None })
    }

    #[inline]
    fn load_into<const WIDTH: usize>(
        &mut self,
        register: u8,
        address: Addr,
        extend: fn(u32) -> u32,
    ) -> Result<Effect, Trap> {
        let (ram, value) = self.load::<WIDTH>(address)?;
        Ok(Effect::Load { register, width: WIDTH as u8, ram, address, value: extend(value) })
    }

    #[inline]
    fn store(&mut self, address: Addr, width: u8, value: u32) -> Result<Effect, Trap> {
        Ok(Effect::Store { width, ram: self.check(Access::Store, address, width)?, address, value })
    }
}

/// `old`, with the bits under `mask` taken from `new`.
fn replace_bits(old: u32, new: u32, mask: u32) -> u32 {
    old & !mask | new & mask
}

/// Copies bit `sign` into all above it.
fn sign_extend(value: u32, sign: u32) -> u32 {
    ((value << (31 - sign)) as i32 >> (31 - sign)) as u32
}

fn redundant_sign_bits(value: u32) -> u32 {
    value.leading_zeros().max(value.leading_ones()) - 1
}
