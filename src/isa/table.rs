//! The instruction table: a row is a mnemonic, its fixed bits and its operand fields.

use super::operand::{Anchor, BRANCH_CONSTANTS, Bits, Operand, Role, UNSIGNED_BRANCH_CONSTANTS};

/// One scalar instruction of the table: its name and its encoding.
#[derive(Debug)]
pub struct Row {
    /// The instruction that the row describes.
    pub op: Op,
    /// The instruction's name in assembly, in lower case.
    pub mnemonic: &'static str,
    /// The instruction with every operand field at 0.
    pub pattern: u32,
    /// The operand fields, in assembly order.
    pub operands: &'static [Operand],
}

impl Row {
    /// A mask of the bits that belong to no operand, and so must equal those of the pattern.
    pub fn fixed_bits(&self) -> u32 {
        self.operands
            .iter()
            .fold(u32::MAX, |fixed, operand| fixed & !operand.mask())
    }

    /// The instruction's length in bytes, which is 2 or 3.
    pub fn length(&self) -> u32 {
        if self.pattern & 8 == 0 { 3 } else { 2 }
    }
}

impl Op {
    /// The instruction's row in [`TABLE`].
    pub fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// Whether the instruction's word means the same on every Xtensa core that has it. Other cores
    /// use the remaining words for MAC16, floating point, `call12`, `rsil`, their MMU or extensions
    /// of their own.
    pub fn is_universal(self) -> bool {
        use Op::*;
        let is_address_form = matches!(
            self,
            AddA | SubA | Addx2A | Addx4A | Addx8A | AddiA | AddmiA | MovA
        );
        let is_dispatch = matches!(
            self,
            Xps | L32disEpc | L32disIt | L32disIt4 | S32disH | S32siX8 | S32stk
        );
        let is_window = matches!(self, Setw | Spillw | Tossw | Exit);
        let is_mpu = matches!(
            self,
            Rptlb0 | Rptlb1 | Pptlb | Wptlb | Rbtb0 | Rbtb1 | Rbtb2 | Wbtb0
        );
        !(is_address_form
            || is_dispatch
            || is_window
            || is_mpu
            || matches!(self, Const16 | Depbits | Break1))
    }

    /// The instruction with this mnemonic, in either case, or `None` if the table lacks it.
    pub fn named(mnemonic: &str) -> Option<Self> {
        TABLE
            .iter()
            .find(|row| row.mnemonic.eq_ignore_ascii_case(mnemonic))
            .map(|row| row.op)
    }
}

const fn bits(shift: u32, width: u32) -> Bits {
    Bits { shift, width }
}

const fn number(pieces: &'static [Bits]) -> Operand {
    Operand::new(Role::Number, pieces)
}

const fn target(pieces: &'static [Bits]) -> Operand {
    Operand::new(Role::Target(Anchor::Pc), pieces)
}

const T: Bits = bits(4, 4);
const S: Bits = bits(8, 4);
const R: Bits = bits(12, 4);
const OP2: Bits = bits(20, 4);
const IMM8: Bits = bits(16, 8);

// Register operands. The first letter is Read, Written, Updated or Boolean, and the second is the
// field: R, S or T.
const RS: Operand = Operand::new(Role::Read, &[S]);
const RT: Operand = Operand::new(Role::Read, &[T]);
const WR: Operand = Operand::new(Role::Write, &[R]);
const WS: Operand = Operand::new(Role::Write, &[S]);
const WT: Operand = Operand::new(Role::Write, &[T]);
const US: Operand = Operand::new(Role::Update, &[S]);
const UT: Operand = Operand::new(Role::Update, &[T]);
const BR: Operand = Operand::new(Role::Boolean, &[R]);
const BS: Operand = Operand::new(Role::Boolean, &[S]);
const BT: Operand = Operand::new(Role::Boolean, &[T]);
const BS_4: Operand = Operand::new(Role::Boolean, &[bits(10, 2)]).linear(0, 4, 0);
const BS_8: Operand = Operand::new(Role::Boolean, &[bits(11, 1)]).linear(0, 8, 0);
const SPECIAL: Operand = Operand::new(Role::Special, &[S, R]);
const USER_REGISTER_READ: Operand = number(&[T, S]);
const USER_REGISTER_WRITE: Operand = number(&[S, R]);

const HALF: Operand = Operand::new(Role::Half, &[bits(8, 16)]);
const NUMBER_S: Operand = number(&[S]);
const NUMBER_T: Operand = number(&[T]);
const SIGNED_8: Operand = number(&[IMM8]).linear(128, 1, 0);
const SIGNED_8_X256: Operand = number(&[IMM8]).linear(128, 256, 0);
const SIGNED_12: Operand = number(&[IMM8, S]).linear(2048, 1, 0);
const SHORT_VALUE: Operand = number(&[R, bits(4, 3)]).linear(32, 1, 0);
const SHORT_ADDEND: Operand =
    number(&[T]).table(&[-1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
const CONSTANT: Operand = number(&[R]).table(&BRANCH_CONSTANTS);
const UNSIGNED_CONSTANT: Operand = number(&[R]).table(&UNSIGNED_BRANCH_CONSTANTS);
const SIGN_BIT: Operand = number(&[T]).linear(0, 1, 7);
const BIT_NUMBER: Operand = number(&[T, bits(12, 1)]);
const LEFT_SHIFT: Operand = number(&[T, bits(20, 1)]).linear(0, -1, 32);
const RIGHT_SHIFT: Operand = number(&[S, bits(20, 1)]);
const SHIFT_AMOUNT: Operand = number(&[S, bits(4, 1)]);
const FIELD_START: Operand = number(&[S, bits(16, 1)]);
const FIELD_WIDTH: Operand = number(&[OP2]).linear(0, 1, 1);
const DEPOSIT_START: Operand = number(&[OP2, bits(16, 1)]);
const DEPOSIT_WIDTH: Operand = number(&[R]).linear(0, 1, 1);
const FRAME: Operand = number(&[bits(12, 12)]).linear(0, 8, 0);
const ROTATION: Operand = number(&[T]).linear(8, 1, 0);
const SYNC_KIND: Operand = number(&[bits(8, 3)]);

const OFFSET_1: Operand = number(&[IMM8]);
const OFFSET_2: Operand = number(&[IMM8]).linear(0, 2, 0);
const OFFSET_4: Operand = number(&[IMM8]).linear(0, 4, 0);
const SHORT_OFFSET: Operand = number(&[R]).linear(0, 4, 0);
const LINE_OFFSET: Operand = number(&[OP2]).linear(0, 16, 0);
const SPILL_OFFSET: Operand = number(&[R]).linear(0, 4, -64);
const STACK_SIZE: Operand = number(&[bits(12, 3)]).linear(0, -16, 192);
const BRANCH_6: Operand = target(&[R, bits(4, 2)]).linear(0, 1, 4);
const BRANCH_8: Operand = target(&[IMM8]).linear(1 << 7, 1, 4);
const BRANCH_12: Operand = target(&[bits(12, 12)]).linear(1 << 11, 1, 4);
const LOOP_END: Operand = target(&[IMM8]).linear(0, 1, 4);
const JUMP: Operand = target(&[bits(6, 18)]).linear(1 << 17, 1, 4);
const CALL: Operand =
    Operand::new(Role::Target(Anchor::WordBelow), &[bits(6, 18)]).linear(1 << 17, 4, 4);
const LITERAL: Operand =
    Operand::new(Role::Target(Anchor::WordAbove), &[bits(8, 16)]).linear(0, 4, -0x40000);

macro_rules! instructions {
    ($($op:ident $mnemonic:literal $pattern:literal [$($operand:ident),*];)*) => {
        /// An operation: one for each row of [`TABLE`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $(#[doc = concat!("The `", $mnemonic, "` instruction.")] $op),*
        }

        /// Every known scalar instruction. The first row that matches a word decodes it.
        pub static TABLE: &[Row] =
            &[$(Row {
                op: Op::$op,
                mnemonic: $mnemonic,
                pattern: $pattern,
                operands: &[$($operand),*],
            }),*];
    };
}

instructions! {
    // Arithmetic and logic
    Add          "add"           0x800000 [WR, RS, RT];
    Addx2        "addx2"         0x900000 [WR, RS, RT];
    Addx4        "addx4"         0xa00000 [WR, RS, RT];
    Addx8        "addx8"         0xb00000 [WR, RS, RT];
    Sub          "sub"           0xc00000 [WR, RS, RT];
    Subx2        "subx2"         0xd00000 [WR, RS, RT];
    Subx4        "subx4"         0xe00000 [WR, RS, RT];
    Subx8        "subx8"         0xf00000 [WR, RS, RT];
    And          "and"           0x100000 [WR, RS, RT];
    Or           "or"            0x200000 [WR, RS, RT];
    Xor          "xor"           0x300000 [WR, RS, RT];
    Neg          "neg"           0x600000 [WR, RT];
    Abs          "abs"           0x600100 [WR, RT];
    Addi         "addi"          0x00c002 [WT, RS, SIGNED_8];
    Addmi        "addmi"         0x00d002 [WT, RS, SIGNED_8_X256];
    Movi         "movi"          0x00a002 [WT, SIGNED_12];
    Const16      "const16"       0x000004 [UT, HALF];
    Min          "min"           0x430000 [WR, RS, RT];
    Max          "max"           0x530000 [WR, RS, RT];
    Minu         "minu"          0x630000 [WR, RS, RT];
    Maxu         "maxu"          0x730000 [WR, RS, RT];
    Salt         "salt"          0x720000 [WR, RS, RT];
    Saltu        "saltu"         0x620000 [WR, RS, RT];
    Nsa          "nsa"           0x40e000 [WT, RS];
    Nsau         "nsau"          0x40f000 [WT, RS];
    Sext         "sext"          0x230000 [WR, RS, SIGN_BIT];
    Clamps       "clamps"        0x330000 [WR, RS, SIGN_BIT];
    Mul16u       "mul16u"        0xc10000 [WR, RS, RT];
    Mul16s       "mul16s"        0xd10000 [WR, RS, RT];
    Mull         "mull"          0x820000 [WR, RS, RT];
    Muluh        "muluh"         0xa20000 [WR, RS, RT];
    Mulsh        "mulsh"         0xb20000 [WR, RS, RT];
    Quou         "quou"          0xc20000 [WR, RS, RT];
    Quos         "quos"          0xd20000 [WR, RS, RT];
    Remu         "remu"          0xe20000 [WR, RS, RT];
    Rems         "rems"          0xf20000 [WR, RS, RT];
    Moveqz       "moveqz"        0x830000 [WR, RS, RT];
    Movnez       "movnez"        0x930000 [WR, RS, RT];
    Movltz       "movltz"        0xa30000 [WR, RS, RT];
    Movgez       "movgez"        0xb30000 [WR, RS, RT];
    Movf         "movf"          0xc30000 [WR, RS, BT];
    Movt         "movt"          0xd30000 [WR, RS, BT];
    // The forms for address arithmetic
    AddA         "add.a"         0x700000 [WR, RS, RT];
    Addx2A       "addx2.a"       0x520000 [WR, RS, RT];
    Addx4A       "addx4.a"       0x920000 [WR, RS, RT];
    Addx8A       "addx8.a"       0xf90000 [WR, RS, RT];
    SubA         "sub.a"         0x510000 [WR, RS, RT];
    AddiA        "addi.a"        0x000035 [WR, RS, SIGNED_8];
    AddmiA       "addmi.a"       0x000075 [WR, RS, SIGNED_8_X256];
    MovA         "mov.a"         0xff0050 [WR, RS];
    // Shifts
    Slli         "slli"          0x010000 [WR, RS, LEFT_SHIFT];
    Srli         "srli"          0x410000 [WR, RT, NUMBER_S];
    Srai         "srai"          0x210000 [WR, RT, RIGHT_SHIFT];
    Extui        "extui"         0x040000 [WR, RT, FIELD_START, FIELD_WIDTH];
    Depbits      "depbits"       0x0a0000 [UT, RS, DEPOSIT_START, DEPOSIT_WIDTH];
    Src          "src"           0x810000 [WR, RS, RT];
    Srl          "srl"           0x910000 [WR, RT];
    Sll          "sll"           0xa10000 [WR, RS];
    Sra          "sra"           0xb10000 [WR, RT];
    Ssr          "ssr"           0x400000 [RS];
    Ssl          "ssl"           0x401000 [RS];
    Ssa8l        "ssa8l"         0x402000 [RS];
    Ssa8b        "ssa8b"         0x403000 [RS];
    Ssai         "ssai"          0x404000 [SHIFT_AMOUNT];
    // Booleans
    Andb         "andb"          0x020000 [BR, BS, BT];
    Andbc        "andbc"         0x120000 [BR, BS, BT];
    Orb          "orb"           0x220000 [BR, BS, BT];
    Orbc         "orbc"          0x320000 [BR, BS, BT];
    Xorb         "xorb"          0x420000 [BR, BS, BT];
    Any4         "any4"          0x008000 [BT, BS_4];
    All4         "all4"          0x009000 [BT, BS_4];
    Any8         "any8"          0x00a000 [BT, BS_8];
    All8         "all8"          0x00b000 [BT, BS_8];
    // Memory
    L8ui         "l8ui"          0x000002 [WT, RS, OFFSET_1];
    L16ui        "l16ui"         0x001002 [WT, RS, OFFSET_2];
    L16si        "l16si"         0x009002 [WT, RS, OFFSET_2];
    L32i         "l32i"          0x002002 [WT, RS, OFFSET_4];
    L32ai        "l32ai"         0x00b002 [WT, RS, OFFSET_4];
    L32r         "l32r"          0x000001 [WT, LITERAL];
    S8i          "s8i"           0x004002 [RT, RS, OFFSET_1];
    S16i         "s16i"          0x005002 [RT, RS, OFFSET_2];
    S32i         "s32i"          0x006002 [RT, RS, OFFSET_4];
    S32ri        "s32ri"         0x00f002 [RT, RS, OFFSET_4];
    S32nb        "s32nb"         0x590000 [RT, RS, SHORT_OFFSET];
    L32ex        "l32ex"         0xf14000 [WT, RS];
    S32ex        "s32ex"         0xf15000 [UT, RS];
    Getex        "getex"         0x40a000 [UT];
    Clrex        "clrex"         0x003120 [];
    // Branches and loops
    Bnone        "bnone"         0x000007 [RS, RT, BRANCH_8];
    Beq          "beq"           0x001007 [RS, RT, BRANCH_8];
    Blt          "blt"           0x002007 [RS, RT, BRANCH_8];
    Bltu         "bltu"          0x003007 [RS, RT, BRANCH_8];
    Ball         "ball"          0x004007 [RS, RT, BRANCH_8];
    Bbc          "bbc"           0x005007 [RS, RT, BRANCH_8];
    Bbci         "bbci"          0x006007 [RS, BIT_NUMBER, BRANCH_8];
    Bany         "bany"          0x008007 [RS, RT, BRANCH_8];
    Bne          "bne"           0x009007 [RS, RT, BRANCH_8];
    Bge          "bge"           0x00a007 [RS, RT, BRANCH_8];
    Bgeu         "bgeu"          0x00b007 [RS, RT, BRANCH_8];
    Bnall        "bnall"         0x00c007 [RS, RT, BRANCH_8];
    Bbs          "bbs"           0x00d007 [RS, RT, BRANCH_8];
    Bbsi         "bbsi"          0x00e007 [RS, BIT_NUMBER, BRANCH_8];
    Beqz         "beqz"          0x000016 [RS, BRANCH_12];
    Bnez         "bnez"          0x000056 [RS, BRANCH_12];
    Bltz         "bltz"          0x000096 [RS, BRANCH_12];
    Bgez         "bgez"          0x0000d6 [RS, BRANCH_12];
    Beqi         "beqi"          0x000026 [RS, CONSTANT, BRANCH_8];
    Bnei         "bnei"          0x000066 [RS, CONSTANT, BRANCH_8];
    Blti         "blti"          0x0000a6 [RS, CONSTANT, BRANCH_8];
    Bgei         "bgei"          0x0000e6 [RS, CONSTANT, BRANCH_8];
    Bltui        "bltui"         0x0000b6 [RS, UNSIGNED_CONSTANT, BRANCH_8];
    Bgeui        "bgeui"         0x0000f6 [RS, UNSIGNED_CONSTANT, BRANCH_8];
    Bf           "bf"            0x000076 [BS, BRANCH_8];
    Bt           "bt"            0x001076 [BS, BRANCH_8];
    Loop         "loop"          0x008076 [RS, LOOP_END];
    Loopnez      "loopnez"       0x009076 [RS, LOOP_END];
    Loopgtz      "loopgtz"       0x00a076 [RS, LOOP_END];
    // Jumps, calls and windows
    J            "j"             0x000006 [JUMP];
    Jx           "jx"            0x0000a0 [RS];
    Call0        "call0"         0x000005 [CALL];
    Call8        "call8"         0x000025 [CALL];
    Callx0       "callx0"        0x0000c0 [RS];
    Callx8       "callx8"        0x0000e0 [RS];
    Ret          "ret"           0x000080 [];
    Retw         "retw"          0x000090 [];
    Entry        "entry"         0x000036 [US, FRAME];
    Movsp        "movsp"         0x001000 [WT, RS];
    // Density
    L32iN        "l32i.n"        0x0008   [WT, RS, SHORT_OFFSET];
    S32iN        "s32i.n"        0x0009   [RT, RS, SHORT_OFFSET];
    AddN         "add.n"         0x000a   [WR, RS, RT];
    AddiN        "addi.n"        0x000b   [WR, RS, SHORT_ADDEND];
    MoviN        "movi.n"        0x000c   [WS, SHORT_VALUE];
    BeqzN        "beqz.n"        0x008c   [RS, BRANCH_6];
    BnezN        "bnez.n"        0x00cc   [RS, BRANCH_6];
    MovN         "mov.n"         0x000d   [WT, RS];
    RetN         "ret.n"         0xf00d   [];
    RetwN        "retw.n"        0xf01d   [];
    NopN         "nop.n"         0xf03d   [];
    // Special registers and the MPU
    Rsr          "rsr"           0x030000 [WT, SPECIAL];
    Wsr          "wsr"           0x130000 [RT, SPECIAL];
    Xsr          "xsr"           0x610000 [UT, SPECIAL];
    Xps          "xps"           0x006000 [UT, RS];
    RurThreadptr "rur.threadptr" 0xe30e70 [WR];
    WurThreadptr "wur.threadptr" 0xf3e700 [RT];
    Rptlb0       "rptlb0"        0x50b000 [WT, RS];
    Pptlb        "pptlb"         0x50d000 [WT, RS];
    Wptlb        "wptlb"         0x50e000 [RT, RS];
    Rptlb1       "rptlb1"        0x50f000 [WT, RS];
    // Barriers and caches
    Isync        "isync"         0x002000 [];
    Rsync        "rsync"         0x002010 [];
    Esync        "esync"         0x002020 [];
    Dsync        "dsync"         0x002030 [];
    Excw         "excw"          0x002080 [];
    Memw         "memw"          0x0020c0 [];
    Extw         "extw"          0x0020d0 [];
    Nop          "nop"           0x0020f0 [];
    Fsync        "fsync"         0x002800 [SYNC_KIND];
    Ipf          "ipf"           0x0070c2 [RS, OFFSET_4];
    Ihi          "ihi"           0x0070e2 [RS, OFFSET_4];
    Iii          "iii"           0x0070f2 [RS, OFFSET_4];
    Ipfl         "ipfl"          0x0070d2 [RS, LINE_OFFSET];
    Ihu          "ihu"           0x0270d2 [RS, LINE_OFFSET];
    Iiu          "iiu"           0x0370d2 [RS, LINE_OFFSET];
    Dpfr         "dpfr"          0x007002 [RS, OFFSET_4];
    Dpfw         "dpfw"          0x007012 [RS, OFFSET_4];
    Dpfro        "dpfro"         0x007022 [RS, OFFSET_4];
    Dpfwo        "dpfwo"         0x007032 [RS, OFFSET_4];
    Dhwb         "dhwb"          0x007042 [RS, OFFSET_4];
    Dhwbi        "dhwbi"         0x007052 [RS, OFFSET_4];
    Dhi          "dhi"           0x007062 [RS, OFFSET_4];
    Dii          "dii"           0x007072 [RS, OFFSET_4];
    Dpfl         "dpfl"          0x007082 [RS, LINE_OFFSET];
    Dhu          "dhu"           0x027082 [RS, LINE_OFFSET];
    Diu          "diu"           0x037082 [RS, LINE_OFFSET];
    Diwb         "diwb"          0x047082 [RS, LINE_OFFSET];
    Diwbi        "diwbi"         0x057082 [RS, LINE_OFFSET];
    // Stops and traps
    Waiti        "waiti"         0x007000 [NUMBER_S];
    Halt         "halt"          0x005200 [NUMBER_T];
    HaltN        "halt.n"        0xf16d   [];
    Simcall      "simcall"       0x005100 [NUMBER_T];
    Syscall      "syscall"       0x005000 [];
    Ill          "ill"           0x000000 [];
    IllN         "ill.n"         0xf06d   [];
    Break        "break"         0x004000 [NUMBER_S, NUMBER_T];
    BreakN       "break.n"       0xf02d   [NUMBER_S];
    // Exception dispatch, and what is only named
    Break1       "break1"        0x0000f5 [NUMBER_S];
    Rotw         "rotw"          0x408000 [ROTATION];
    Setw         "setw"          0x408100 [NUMBER_T];
    Spillw       "spillw"        0x003600 [];
    Tossw        "tossw"         0x003700 [];
    Exit         "exit"          0x0001b0 [];
    L32e         "l32e"          0x090000 [WT, RS, SPILL_OFFSET];
    S32e         "s32e"          0x490000 [RT, RS, SPILL_OFFSET];
    L32disEpc    "l32dis.epc"    0x290000 [WT, RS];
    L32disIt     "l32dis.it"     0x292000 [WT, RS];
    L32disIt4    "l32dis.it4"    0x293000 [WT, RS];
    S32disH      "s32dis.h"      0x690000 [UT, RS];
    S32siX8      "s32si.x8"      0x697000 [UT, RS];
    S32stk       "s32stk"        0x698000 [RT, RS, STACK_SIZE];
    Rer          "rer"           0x406000 [WT, RS];
    Wer          "wer"           0x407000 [RT, RS];
    Rur          "rur"           0xe30000 [WR, USER_REGISTER_READ];
    Wur          "wur"           0xf30000 [RT, USER_REGISTER_WRITE];
    Rbtb0        "rbtb0"         0x508000 [WT, RS];
    Rbtb1        "rbtb1"         0x509000 [WT, RS];
    Rbtb2        "rbtb2"         0x50a000 [WT, RS];
    Wbtb0        "wbtb0"         0x500000 [RT, RS];
    Lict         "lict"          0xf10000 [WT, RS];
    Sict         "sict"          0xf11000 [RT, RS];
    Licw         "licw"          0xf12000 [WT, RS];
    Sicw         "sicw"          0xf13000 [RT, RS];
    Lddr32P      "lddr32.p"      0x0070e0 [US];
    Sddr32P      "sddr32.p"      0x0070f0 [US];
    Rfdo         "rfdo"          0xf1e000 [NUMBER_S];
    // On other Xtensa cores; illegal on this one
    Call4        "call4"         0x000015 [CALL];
    Callx4       "callx4"        0x0000d0 [RS];
    Callx12      "callx12"       0x0000f0 [RS];
    S32c1i       "s32c1i"        0x00e002 [UT, RS, OFFSET_4];
}
