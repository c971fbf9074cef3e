//! Special registers and their fields.

/// A special register, by its number.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::EnumString,
    strum::FromRepr,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[repr(u8)]
pub enum Special {
    /// The address of the first instruction of the hardware loop.
    Lbeg = 0,
    /// The address just past the hardware loop.
    Lend = 1,
    /// How many more times the hardware loop goes round.
    Lcount = 2,
    /// The amount for variable shifts.
    Sar = 3,
    /// The sixteen boolean registers, b0 to b15.
    Br = 4,
    /// Prefetch control.
    Prefctl = 40,
    /// Where the register window stands, and whether windows are on.
    Wb = 72,
    /// An id for the trace port. The model only stores it.
    Mmid = 89,
    /// One enable bit for each MPU entry.
    Mpuenb = 90,
    /// The number of MPU entries.
    Mpucfg = 92,
    /// Access control for the external registers. The model only stores it.
    Eraccess = 95,
    /// The settings for cache ways, the loop buffer and branch prediction.
    Memctl = 97,
    /// Turns the cache off for ranges of addresses. The model only stores it.
    Cacheadrdis = 98,
    /// Control of atomic operations. Bit 8 holds the outcome of the last exclusive store.
    Atomctl = 99,
    /// The debug data register. The model only stores it.
    Ddr = 104,
    /// The configuration of instruction RAM 0. The model only stores it.
    Iram0cfg = 105,
    /// The configuration of data RAM 0. The model only stores it.
    Dram0cfg = 106,
    /// A register that the model stores and reads back, with no other effect.
    Ieextern = 114,
    /// A register that the model stores and reads back, with no other effect.
    Ievec = 116,
    /// The address of instruction breakpoint 0. The model only stores it.
    Ibreaka0 = 128,
    /// The address of instruction breakpoint 1. The model only stores it.
    Ibreaka1 = 129,
    /// The address of data breakpoint 0. The model only stores it.
    Dbreaka0 = 144,
    /// The address of data breakpoint 1. The model only stores it.
    Dbreaka1 = 145,
    /// The control word of data breakpoint 0. The model only stores it.
    Dbreakc0 = 160,
    /// The control word of data breakpoint 1. The model only stores it.
    Dbreakc1 = 161,
    /// The first of two words that identify the core's configuration.
    Configid0 = 176,
    /// The address at which the core goes on after an exception, an interrupt or a spill.
    Epc = 177,
    /// The control word of instruction breakpoint 0. The model only stores it.
    Ibreakc0 = 192,
    /// The control word of instruction breakpoint 1. The model only stores it.
    Ibreakc1 = 193,
    /// The second of two words that identify the core's configuration.
    Configid1 = 208,
    /// The enable bits of the coprocessors. The model does not test them.
    Cpenable = 224,
    /// The state of exception dispatch, which decides what the vector's instructions do.
    Ms = 229,
    /// The processor state: the ring, the interrupt masks and which stack is in use.
    Ps = 230,
    /// The address of the dispatch vector.
    Vecbase = 231,
    /// Why the last fault happened.
    Exccause = 232,
    /// The cycle counter. The model counts instructions in it.
    Ccount = 234,
    /// The processor id, which says which core this is.
    Prid = 235,
    /// The address of the interrupt table.
    Isb = 236,
    /// The address that the last fault concerned.
    Excvaddr = 238,
    /// The value of `CCOUNT` at which the line of timer 0 becomes pending.
    Ccompare0 = 240,
    /// The value of `CCOUNT` at which the line of timer 1 becomes pending.
    Ccompare1 = 241,
    /// The value of `CCOUNT` at which the line of timer 2 becomes pending.
    Ccompare2 = 242,
    /// The first of two words that are free for software to use.
    Misc0 = 244,
    /// The second of two words that are free for software to use.
    Misc1 = 245,
    /// The stack limit, below which `entry` and `movsp` trap.
    Isl = 248,
    /// The stack limit that applies while `PS.STACK` names a kernel stack.
    Ksl = 249,
    /// Floating-point control. This and the next two are user registers, kept in slots that `rsr`
    /// and `wsr` cannot reach.
    Fcr = 253,
    /// Floating-point status, a user register.
    Fsr = 254,
    /// A pointer that software keeps for the running thread, in a user register.
    Threadptr = 255,
}

/// A named run of bits in a register.
#[derive(Debug)]
pub struct Field {
    /// The name under which the field is shown.
    pub name: &'static str,
    /// The number of the field's highest bit.
    pub high: u32,
    /// The number of the field's lowest bit.
    pub low: u32,
    /// What each value means, where that is known.
    meanings: &'static [&'static str],
}

impl Field {
    /// A field of bits `low` to `high` inclusive. `meanings` describes its values, from 0 up.
    pub const fn new(
        name: &'static str,
        high: u32,
        low: u32,
        meanings: &'static [&'static str],
    ) -> Self {
        Self {
            name,
            high,
            low,
            meanings,
        }
    }

    /// The field's value in `register`, shifted down to bit 0.
    #[inline]
    pub fn of(&self, register: u32) -> u32 {
        register >> self.low & u32::MAX >> (31 - (self.high - self.low))
    }

    /// `register`, with this field set to `value`.
    #[inline]
    pub fn with(&self, register: u32, value: u32) -> u32 {
        super::bits::replace_bits(register, value << self.low, self.of(u32::MAX) << self.low)
    }

    /// What the field's value in `register` means, or an empty string if that is not known.
    pub fn meaning(&self, register: u32) -> &'static str {
        self.meanings
            .get(self.of(register) as usize)
            .copied()
            .unwrap_or_default()
    }

    /// The field's bit numbers as text, such as `7:5`, or `3` for one bit.
    pub fn position(&self) -> String {
        if self.high == self.low {
            self.low.to_string()
        } else {
            format!("{}:{}", self.high, self.low)
        }
    }

    pub(crate) const PS_RING: Self = Self::new("RING", 4, 4, &["kernel", "user"]);
    pub(crate) const PS_ENTRY_NO_ROTATE: Self = Self::new("ENTRYNR", 22, 22, &[]);
    pub(crate) const PS_SINGLE_STEP: Self = Self::new("SS", 21, 20, &[]);
    pub(crate) const PS_STACK: Self = Self::new("STACK", 7, 5, STACKS);
    pub(crate) const PS_INTERRUPTS_OFF: Self = Self::new("DI", 3, 3, &[]);
    pub(crate) const MS_STATE: Self = Self::new("DISPST", 4, 0, DISPATCH_STATES);
    pub(crate) const MS_DOUBLE: Self = Self::new("DE", 5, 5, &[]);
    pub(crate) const CAUSE: Self = Self::new("cause", 3, 0, &[]);
    pub(crate) const WB_OLDEST: Self = Self::new("N", 10, 8, &[]);
    pub(crate) const WB_CURRENT: Self = Self::new("C", 6, 4, &[]);
    pub(crate) const WB_POSITION: Self = Self::new("P", 2, 0, &[]);
    pub(crate) const WB_STATE: Self = Self::new("S", 31, 30, &["windows off", "windows on"]);
}

const OFF_ON: &[&str] = &["off", "on"];
const STACKS: &[&str] = &[
    "interrupt",
    "cross",
    "idle",
    "kernel",
    "first interrupt",
    "first kernel",
    "",
    "page",
];
const DISPATCH_STATES: &[&str] = &[
    "normal",
    "first",
    "first, no interrupt",
    "first, interrupt",
    "",
    "chain",
    "chain, no interrupt",
    "chain, interrupt",
    "",
    "completed",
    "save",
    "restore",
    "spillw",
    "",
    "overflow",
    "underflow",
];
const MS: &[Field] = &[Field::MS_DOUBLE, Field::MS_STATE];
const PS: &[Field] = &[
    Field::PS_ENTRY_NO_ROTATE,
    Field::PS_SINGLE_STEP,
    Field::PS_STACK,
    Field::PS_RING,
    Field::PS_INTERRUPTS_OFF,
    Field::new("DIEXC", 2, 2, &[]),
];
const WB: &[Field] = &[
    Field::WB_STATE,
    Field::WB_OLDEST,
    Field::WB_CURRENT,
    Field::WB_POSITION,
];
const MEMCTL: &[Field] = &[
    Field::new("invalidate on enable", 23, 23, OFF_ON),
    Field::new("I ways", 22, 18, &[]),
    Field::new("D ways (upper)", 17, 13, &[]),
    Field::new("D ways (lower)", 12, 8, &[]),
    Field::new("branch prediction", 3, 3, OFF_ON),
    Field::new("I-snoop", 2, 2, OFF_ON),
    Field::new("D-snoop", 1, 1, OFF_ON),
    Field::new("loop buffer", 0, 0, OFF_ON),
];
const EXCCAUSE: &[Field] = &[
    Field::new("subtype", 11, 8, &[]),
    Field::new("type", 7, 4, &[]),
    Field::CAUSE,
];
const PRID: &[Field] = &[Field::new("core", 3, 0, &[])];

impl Special {
    /// Every special register, in order of number.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub(crate) const TIMERS: [Self; 3] = [Self::Ccompare0, Self::Ccompare1, Self::Ccompare2];

    /// The register that `rsr`, `wsr` and `xsr` reach by `number`.
    pub fn numbered(number: u8) -> Option<Self> {
        Self::from_repr(number).filter(|&special| (special as u8) < Self::Fcr as u8)
    }

    /// The user register that `rur` and `wur` reach by `number`.
    pub(crate) fn of_user(number: u32) -> Option<Self> {
        match number {
            232 => Some(Self::Fcr),
            233 => Some(Self::Fsr),
            _ => None,
        }
    }

    /// The register's name, in lower case.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The bits that a write changes.
    pub(crate) fn writable_bits(self) -> u32 {
        match self {
            Self::Sar => 0x3F,
            Self::Ps => 0x70_00FC,
            Self::Br | Self::Mpuenb => 0xFFFF,
            Self::Mpucfg | Self::Configid0 | Self::Configid1 | Self::Prid => 0,
            _ => u32::MAX,
        }
    }

    /// The register's fields, from the highest bits down. The list is empty if none is known.
    pub fn fields(self) -> &'static [Field] {
        match self {
            Self::Ps => PS,
            Self::Wb => WB,
            Self::Ms => MS,
            Self::Memctl => MEMCTL,
            Self::Exccause => EXCCAUSE,
            Self::Prid => PRID,
            _ => &[],
        }
    }

    /// Describes the fields of `value` that are not 0.
    pub fn decoded(self, value: u32) -> String {
        let shown = self
            .fields()
            .iter()
            .filter(|field| field.of(value) != 0)
            .map(|field| match field.meaning(value) {
                "on" => field.name.to_owned(),
                "" => format!("{}={}", field.name, field.of(value)),
                meaning => format!("{}={} ({meaning})", field.name, field.of(value)),
            });
        shown.collect::<Vec<_>>().join(", ")
    }

    /// A phrase that tells the user what the register is for.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Lbeg => "the first instruction of the hardware loop",
            Self::Lend => "the address just past the hardware loop",
            Self::Lcount => "how many more times the hardware loop goes round",
            Self::Sar => "the amount for variable shifts",
            Self::Br => "the sixteen boolean registers, b0 to b15",
            Self::Prefctl => "prefetch control",
            Self::Wb => "the register window: where it stands, and whether windows are on",
            Self::Mpuenb => "one enable bit for each MPU entry",
            Self::Mpucfg => "the number of MPU entries",
            Self::Memctl => "cache ways, the loop buffer and branch prediction",
            Self::Configid0 | Self::Configid1 => "identifies the core's configuration",
            Self::Epc => "where the core goes on after an exception, an interrupt or a spill",
            Self::Ps => "processor state: the ring, interrupt masks and which stack is in use",
            Self::Vecbase => "the address of the dispatch vector",
            Self::Exccause => "why the last fault happened",
            Self::Excvaddr => "the address that the last fault concerned",
            Self::Ccount => "counts cycles; the model counts instructions",
            Self::Prid => "which core this is",
            Self::Isb => "the address of the interrupt table",
            Self::Isl => "the stack limit: entry and movsp trap below it",
            Self::Ms => {
                "the state of exception dispatch, which decides what the vector's instructions do"
            }
            Self::Ksl => "the stack limit while PS.STACK is a kernel's",
            Self::Ccompare0 | Self::Ccompare1 | Self::Ccompare2 => {
                "its timer's line becomes pending when CCOUNT reaches this"
            }
            Self::Threadptr => "a pointer that software keeps for the running thread",
            Self::Misc0 | Self::Misc1 => "free for software to use",
            _ => "stored and read back; the model gives it no other effect",
        }
    }
}

impl std::fmt::Display for Special {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&self.name().to_ascii_uppercase())
    }
}
