//! A line for each operation. In a formula, `x`, `y`, `z` and `w` are the operands' values in
//! assembly order.

use super::Action;
use super::action::{Formula, Taint, Test, TrapKind};
use crate::isa::bits::{replace_bits, sign_extend};
use crate::isa::dispatch::DispatchOp;
use crate::isa::{AddressRegister, Op, Operation, Special};

/// A definition as a type, so that code can be compiled for its formula.
pub(crate) trait Defined {
    const ACTION: Action;
    const DEFINITION: Definition;
}

/// A type that stands for one value.
pub(crate) trait Constant<T> {
    const VALUE: T;
}

/// Something that exists once for each definition, such as its handler.
pub(crate) trait PerDefinition {
    type Item: Copy;
    type Of<D: Defined>: Constant<Self::Item>;
}

/// Makes [`Definition`] from a line for each group of operations. Those after the semicolon exist
/// only in bundles, and go by their mnemonics.
macro_rules! definitions {
    ($($op:ident $(| $twin:ident)* => $action:expr,)* ; $($name:ident $mnemonic:literal => $own:expr,)*) => {
        /// A line of the table of scalar operations. It is one byte, so an interpreter can match on it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Definition { $($op,)* $($name,)* }

        impl Definition {
            fn of(operation: &Operation) -> Option<Self> {
                match (operation.op, operation.mnemonic) {
                    $((Some(Op::$op $(| Op::$twin)*), _) => Some(Self::$op),)*
                    $((None, $mnemonic) => Some(Self::$name),)*
                    (None, _) => None,
                }
            }

            pub const fn action(self) -> Action {
                match self {
                    $(Self::$op => $action,)*
                    $(Self::$name => $own,)*
                }
            }

            /// How many definitions there are.
            pub const COUNT: usize = [$(Self::$op,)* $(Self::$name,)*].len();

            /// An item for each definition, by its number. Every other number gets `other`.
            pub const fn table<T: PerDefinition>(other: T::Item) -> [T::Item; 256] {
                let mut table = [other; 256];
                $(table[Self::$op as usize] = <T::Of<types::$op>>::VALUE;)*
                $(table[Self::$name as usize] = <T::Of<types::$name>>::VALUE;)*
                table
            }
        }

        mod types {
            $(pub struct $op;)*
            $(pub struct $name;)*
        }
        $(impl Defined for types::$op {
            const ACTION: Action = $action;
            const DEFINITION: Definition = Definition::$op;
        })*
        $(impl Defined for types::$name {
            const ACTION: Action = $own;
            const DEFINITION: Definition = Definition::$name;
        })*
    };
}

impl Definition {
    /// Whether the value and the address of its effect are each some bits of a sum of multiples of its
    /// registers. A trace needs no bytes for those. It is always safe to say that they are not.
    pub const fn sums(self) -> [bool; 2] {
        use Definition::*;
        match self.action() {
            Action::Load { .. } => [false, true],
            Action::Store { .. } => [true, true],
            Action::Compute(_, Taint::Sum { .. }) => [true, false],
            _ => [
                matches!(
                    self,
                    Movi | Neg | Const16 | Slli | Srli | Extui | Entry | CountDown
                ),
                false,
            ],
        }
    }
}

/// The operation's action, its line in the table, and the special register that it reads or names.
pub fn of(operation: &Operation) -> (Action, Option<Definition>, Option<Special>) {
    use Op::*;
    let number = |position: usize| {
        operation
            .arguments()
            .get(position)
            .map_or(0, |argument| argument.value as u32)
    };
    let definition = Definition::of(operation);
    let action = definition.map(Definition::action);
    let action = action
        .or_else(|| super::vector::action_of(operation))
        .unwrap_or(Action::NotModelled);
    let Some(op) = operation.op else {
        return (action, definition, None);
    };
    let special = match op {
        Src | Srl | Sll | Sra | Spillw | Tossw => Some(Special::Sar),
        L32e | S32e | S32stk | L32disEpc | L32disIt | L32disIt4 | S32disH | S32siX8 => {
            Some(Special::Ms)
        }
        Rur | Wur => Special::of_user(number(1)),
        Movf | Movt | Bf | Bt | Andb | Andbc | Orb | Orbc | Xorb | Any4 | All4 | Any8 | All8 => {
            Some(Special::Br)
        }
        Rsr | Wsr | Xsr => Special::numbered(number(1) as u8),
        RurThreadptr | WurThreadptr => Some(Special::Threadptr),
        Xps => Some(Special::Ps),
        S32ex | Getex => Some(Special::Atomctl),
        _ => None,
    };
    let exception = match op {
        Rsr | Wsr | Xsr if special.is_none() => Action::Trap(TrapKind::IllegalOpcode),
        // The architecture leaves a shift by 32 undefined, and a field that passes bit 31.
        Slli if number(2) == 32 => Action::NotModelled,
        Depbits if number(2) + number(3) > 32 => Action::NotModelled,
        Rur | Wur if special.is_none() => Action::NotModelled,
        _ => return (action, definition, special),
    };
    (exception, None, special)
}

/// Whether the operation faults in the user ring. The list of such operations is assumed.
pub(crate) fn is_privileged(op: Option<Op>, special: Option<Special>) -> bool {
    use Op::*;
    match op {
        Some(Rsr | Wsr | Xsr) => special.is_some_and(|special| special as u8 >= 64),
        Some(Wptlb | Rptlb0 | Rptlb1 | Pptlb | Rer | Wer | Waiti | Xps | Rotw) => true,
        Some(L32e | S32e | S32stk | L32disEpc | L32disIt | L32disIt4 | S32disH | S32siX8) => true,
        Some(Iii | Iiu | Dii | Diu | Diwb | Diwbi) => true,
        _ => false,
    }
}

const fn bits(formula: Formula) -> Action {
    Action::Compute(formula, Taint::Bits)
}

const fn sum(shift: u32, formula: Formula) -> Action {
    Action::Compute(formula, Taint::Sum { shift })
}

const fn chosen(formula: Formula) -> Action {
    Action::Compute(formula, Taint::Chosen)
}

const fn whole(formula: Formula) -> Action {
    Action::Compute(formula, Taint::Whole)
}

const fn set_sar(formula: Formula) -> Action {
    Action::SetImplicit(Special::Sar, formula)
}

const fn set_br(formula: Formula) -> Action {
    Action::SetImplicit(Special::Br, formula)
}

const fn branch(test: Test) -> Action {
    Action::Branch(test)
}

fn bit(word: u32, number: u32) -> bool {
    word >> (number % 32) & 1 == 1
}

fn with_bit(word: u32, number: u32, value: bool) -> u32 {
    replace_bits(word, u32::from(value) << number, 1 << number)
}

fn funnel(high: u32, low: u32, sar: u32) -> u32 {
    ((u64::from(high) << 32 | u64::from(low)) >> (sar % 64)) as u32
}

definitions! {
    Add | AddN | AddA | Addi | Addmi | AddiN | AddiA | AddmiA => sum(0, |[_, y, z, _], _| y.wrapping_add(z)),
    Addx2 | Addx2A => sum(1, |[_, y, z, _], _| (y << 1).wrapping_add(z)),
    Addx4 | Addx4A => sum(2, |[_, y, z, _], _| (y << 2).wrapping_add(z)),
    Addx8 | Addx8A => sum(3, |[_, y, z, _], _| (y << 3).wrapping_add(z)),
    Sub | SubA => sum(0, |[_, y, z, _], _| y.wrapping_sub(z)),
    Subx2 => sum(1, |[_, y, z, _], _| (y << 1).wrapping_sub(z)),
    Subx4 => sum(2, |[_, y, z, _], _| (y << 2).wrapping_sub(z)),
    Subx8 => sum(3, |[_, y, z, _], _| (y << 3).wrapping_sub(z)),
    And => Action::Compute(|[_, y, z, _], _| y & z, Taint::And),
    Or => Action::Compute(|[_, y, z, _], _| y | z, Taint::Or),
    Xor => bits(|[_, y, z, _], _| y ^ z),
    Neg => whole(|[_, y, ..], _| y.wrapping_neg()),
    Abs => whole(|[_, y, ..], _| (y as i32).unsigned_abs()),
    Movi | MoviN | MovN | MovA => bits(|[_, y, ..], _| y),
    Const16 => bits(|[x, y, ..], _| x << 16 | y & 0xFFFF),
    Min => chosen(|[_, y, z, _], _| (y as i32).min(z as i32) as u32),
    Max => chosen(|[_, y, z, _], _| (y as i32).max(z as i32) as u32),
    Minu => chosen(|[_, y, z, _], _| y.min(z)),
    Maxu => chosen(|[_, y, z, _], _| y.max(z)),
    Salt => whole(|[_, y, z, _], _| ((y as i32) < z as i32).into()),
    Saltu => whole(|[_, y, z, _], _| (y < z).into()),
    Nsa => whole(|[_, y, ..], _| y.leading_zeros().max(y.leading_ones()) - 1),
    Nsau => whole(|[_, y, ..], _| y.leading_zeros()),
    Sext => bits(|[_, y, z, _], _| sign_extend(y, z)),
    Clamps => chosen(|[_, y, z, _], _| (y as i32).clamp(-1 << z, (1 << z) - 1) as u32),
    Mul16u => whole(|[_, y, z, _], _| (y & 0xFFFF) * (z & 0xFFFF)),
    Mul16s => whole(|[_, y, z, _], _| sign_extend(y, 15).wrapping_mul(sign_extend(z, 15))),
    Mull => whole(|[_, y, z, _], _| y.wrapping_mul(z)),
    Muluh => whole(|[_, y, z, _], _| ((u64::from(y) * u64::from(z)) >> 32) as u32),
    Mulsh => whole(|[_, y, z, _], _| ((i64::from(y as i32) * i64::from(z as i32)) >> 32) as u32),
    Quou => Action::Divide(|[_, y, z, _], _| y / z),
    Remu => Action::Divide(|[_, y, z, _], _| y % z),
    Quos => Action::Divide(|[_, y, z, _], _| (y as i32).wrapping_div(z as i32) as u32),
    Rems => Action::Divide(|[_, y, z, _], _| (y as i32).wrapping_rem(z as i32) as u32),
    Moveqz => Action::MoveIf(|[_, _, z, _], _| z == 0),
    Movnez => Action::MoveIf(|[_, _, z, _], _| z != 0),
    Movltz => Action::MoveIf(|[_, _, z, _], _| (z as i32) < 0),
    Movgez => Action::MoveIf(|[_, _, z, _], _| z as i32 >= 0),
    Movf => Action::MoveIf(|[_, _, z, _], br| !bit(br, z)),
    Movt => Action::MoveIf(|[_, _, z, _], br| bit(br, z)),
    Slli => bits(|[_, y, z, _], _| y << z),
    Srli => bits(|[_, y, z, _], _| y >> z),
    Srai => bits(|[_, y, z, _], _| (y as i32 >> z) as u32),
    Extui => bits(|[_, y, z, w], _| y >> z & ((1 << w) - 1)),
    Depbits => bits(|[x, y, z, w], _| replace_bits(x, y << z, ((1 << w) - 1) << z)),
    Src => bits(|[_, y, z, _], sar| funnel(y, z, sar)),
    Srl => bits(|[_, y, ..], sar| funnel(0, y, sar)),
    Sll => bits(|[_, y, ..], sar| funnel(y, 0, sar)),
    Sra => bits(|[_, y, ..], sar| (y as i32 >> sar.min(31)) as u32),
    Ssr | Ssai => set_sar(|[x, ..], _| x & 31),
    Ssl => set_sar(|[x, ..], _| 32 - (x & 31)),
    Ssa8l => set_sar(|[x, ..], _| 8 * (x & 3)),
    Ssa8b => set_sar(|[x, ..], _| 32 - 8 * (x & 3)),
    Andb => set_br(|[x, y, z, _], br| with_bit(br, x, bit(br, y) && bit(br, z))),
    Andbc => set_br(|[x, y, z, _], br| with_bit(br, x, bit(br, y) && !bit(br, z))),
    Orb => set_br(|[x, y, z, _], br| with_bit(br, x, bit(br, y) || bit(br, z))),
    Orbc => set_br(|[x, y, z, _], br| with_bit(br, x, bit(br, y) || !bit(br, z))),
    Xorb => set_br(|[x, y, z, _], br| with_bit(br, x, bit(br, y) != bit(br, z))),
    Any4 => set_br(|[x, y, ..], br| with_bit(br, x, br >> y & 0xF != 0)),
    All4 => set_br(|[x, y, ..], br| with_bit(br, x, br >> y & 0xF == 0xF)),
    Any8 => set_br(|[x, y, ..], br| with_bit(br, x, br >> y & 0xFF != 0)),
    All8 => set_br(|[x, y, ..], br| with_bit(br, x, br >> y & 0xFF == 0xFF)),
    L8ui => Action::Load { width: 1, is_signed: false },
    L16ui => Action::Load { width: 2, is_signed: false },
    L16si => Action::Load { width: 2, is_signed: true },
    L32i | L32iN | L32ai | L32r => Action::Load { width: 4, is_signed: false },
    S8i => Action::Store { width: 1 },
    S16i => Action::Store { width: 2 },
    S32i | S32iN | S32ri | S32nb => Action::Store { width: 4 },
    L32ex => Action::LoadExclusive,
    S32ex => Action::StoreExclusive,
    Getex => Action::GetExclusive,
    Clrex => Action::ClearExclusive,
    Beq | Beqi => branch(|[x, y, ..], _| x == y),
    Bne | Bnei => branch(|[x, y, ..], _| x != y),
    Blt | Blti => branch(|[x, y, ..], _| (x as i32) < y as i32),
    Bge | Bgei => branch(|[x, y, ..], _| x as i32 >= y as i32),
    Bltu | Bltui => branch(|[x, y, ..], _| x < y),
    Bgeu | Bgeui => branch(|[x, y, ..], _| x >= y),
    Bnone => branch(|[x, y, ..], _| x & y == 0),
    Bany => branch(|[x, y, ..], _| x & y != 0),
    Ball => branch(|[x, y, ..], _| !x & y == 0),
    Bnall => branch(|[x, y, ..], _| !x & y != 0),
    Bbc | Bbci => branch(|[x, y, ..], _| !bit(x, y)),
    Bbs | Bbsi => branch(|[x, y, ..], _| bit(x, y)),
    Beqz | BeqzN => branch(|[x, ..], _| x == 0),
    Bnez | BnezN => branch(|[x, ..], _| x != 0),
    Bltz => branch(|[x, ..], _| (x as i32) < 0),
    Bgez => branch(|[x, ..], _| x as i32 >= 0),
    Bf => branch(|[x, ..], br| !bit(br, x)),
    Bt => branch(|[x, ..], br| bit(br, x)),
    Loop => Action::Loop(|_, _| true),
    Loopnez => Action::Loop(|[x, ..], _| x != 0),
    Loopgtz => Action::Loop(|[x, ..], _| x as i32 > 0),
    J | Jx => Action::Jump,
    Call0 | Callx0 => Action::Call { link: AddressRegister::RETURN_ADDRESS },
    Call8 | Callx8 => Action::Call { link: AddressRegister::FIRST_OUTGOING },
    Ret | RetN => Action::Return,
    Retw | RetwN => Action::WindowReturn,
    Entry => Action::Entry,
    Movsp => Action::MoveStackPointer,
    Rsr | Rur | RurThreadptr => Action::ReadSpecial,
    Wsr | Wur | WurThreadptr => Action::WriteSpecial(|[x, ..], _| x),
    Xsr => Action::ExchangeSpecial(|[x, ..], _| x),
    Xps => Action::ExchangeSpecial(|[x, y, ..], ps| replace_bits(ps, x, y)),
    Wptlb => Action::WriteMpu,
    Rptlb0 => Action::ReadMpuAddress,
    Rptlb1 => Action::ReadMpuAttributes,
    Pptlb => Action::ProbeMpu,
    Memw | Extw => Action::Fence,
    Isync | Rsync | Esync | Dsync | Excw | Nop | NopN | Fsync => Action::Nothing,
    Ipf | Ihi | Iii | Ipfl | Ihu | Iiu => Action::Cache,
    Dpfr | Dpfw | Dpfro | Dpfwo | Dhwb | Dhwbi | Dhi | Dii | Dpfl | Dhu | Diu | Diwb | Diwbi =>
        Action::Cache,
    Waiti => Action::Wait,
    Halt | HaltN => Action::Halt,
    Simcall => Action::Simcall,
    Syscall => Action::Trap(TrapKind::Syscall),
    Ill | IllN => Action::Trap(TrapKind::Ill),
    Break => Action::Trap(TrapKind::Break),
    BreakN => Action::Trap(TrapKind::BreakNarrow),
    Call4 | Callx4 | Callx12 | S32c1i => Action::Trap(TrapKind::IllegalOpcode),
    S32e => Action::Dispatch(DispatchOp::Save),
    L32e => Action::Dispatch(DispatchOp::Restore),
    S32siX8 => Action::Dispatch(DispatchOp::SelectInterrupt),
    L32disIt => Action::Dispatch(DispatchOp::LoadFromTable { offset: 0 }),
    L32disIt4 => Action::Dispatch(DispatchOp::LoadFromTable { offset: 4 }),
    S32stk => Action::Dispatch(DispatchOp::NewStack),
    S32disH => Action::Dispatch(DispatchOp::EnterHandler),
    L32disEpc => Action::Dispatch(DispatchOp::LoadPc),
    Spillw => Action::SpillWindows,
    Tossw => Action::TossWindows,
    Rotw => Action::RotateWindow,
    Rer => Action::ReadExternal,
    Wer => Action::WriteExternal,
    Break1 | Setw | Exit => Action::NotModelled,
    Rbtb0 | Rbtb1 | Rbtb2 | Wbtb0 | Lict | Sict | Licw | Sicw | Lddr32P | Sddr32P | Rfdo =>
        Action::NotModelled,
    ;
    CountDown "brdec.p" => Action::CountDown,
    Byteswap "byteswap" => bits(|[_, y, ..], _| y.swap_bytes()),
    Bytematch "bytematch" => whole(|[_, y, z, _], _| {
        u32::from_le_bytes((y ^ z).to_le_bytes().map(|byte| if byte == 0 { 0xFF } else { 0 }))
    }),
}
