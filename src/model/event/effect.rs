//! What an instruction changes, and the flat form in which a step keeps that.

use super::Kind;
use crate::address::{Addr, CoreId, Region};
use crate::isa::mpu::{Access, Attributes, EntryId};
use crate::isa::{AddressRegister, External, LaneType, Special, WideRegister};
use crate::model::{Bank, Data, Location, Origin, Register, Window};
use crate::target::Sharing;
use smallvec::SmallVec;

/// The most effects that one instruction has.
pub(crate) const MOST_EFFECTS: usize = 96;

/// An operation's position in its bundle. A scalar instruction has position 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotId(pub u8);

impl SlotId {
    /// No bundle has more slots.
    pub(crate) const COUNT: usize = 8;

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }
}

/// Where the bytes of a wide value start, among all those of its instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DataOffset(u32);

impl DataOffset {
    /// Where the wide value lies that has just been added to an instruction's `data`.
    #[inline(always)]
    pub(crate) fn of_last(bytes: &[u8], data: &[u8]) -> Self {
        Self((data.len() - bytes.len()) as u32)
    }
}

/// Makes [`Effect`], [`EffectKind`] and the conversions to and from [`FlatEffect`]. Each field says
/// in which part of the flat form it lies. Traces store the tags, so a tag never changes.
macro_rules! effects {
    ($(
        $(#[$doc:meta])*
        $tag:literal $name:ident $({ $($field:ident: $of:ty = $part:ident),* })? $(=> $kind:ident)?,
    )*) => {
        /// One change of state. It carries every new value, so that applying it needs no knowledge
        /// of the instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Effect {
            $($(#[$doc])* $name $({ $(#[doc = concat!("The effect's `", stringify!($field), "`.")] $field: $of),* })?,)*
        }

        /// Which variant of [`Effect`].
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::FromRepr)]
        #[repr(u8)]
        pub enum EffectKind {
            /// Stands in for the effect of an instruction that has none.
            #[default]
            Nothing = 0,
            $($(#[$doc])* $name = $tag,)*
        }

        impl Shape {
            /// Whether an effect of this shape has a `value` that is a number, and whether it has a
            /// `second`.
            #[inline(always)]
            pub(crate) fn operands(self) -> [bool; 2] {
                const HAVING: Parts = {
                    let mut having = Parts { number: 0, width: 0, wide: 0, lanes: 0, sharing: 0, value: 0, second: 0, data: 0 };
                    $($($(having.$part |= 1 << $tag;)*)?)*
                    having
                };
                [HAVING.value, HAVING.second].map(|kinds| kinds >> (self.0 % 32) & 1 == 1)
            }
        }

        impl EffectKind {
            /// The kind of event that it makes of its instruction, if not a plain one.
            #[inline]
            pub(crate) fn event_kind(self) -> Option<Kind> {
                match self {
                    $($(Self::$name => Some(Kind::$kind),)?)*
                    _ => None,
                }
            }
        }

        impl Effect {
            /// The same effect in its flat form, as an effect of `slot`.
            #[inline(always)]
            pub(crate) fn flat(self, slot: SlotId) -> FlatEffect {
                let mut parts = Parts::default();
                let tag: u32 = match self {
                    $(Self::$name $({ $($field),* })? => {
                        $($(parts.$part = Packed::pack($field);)*)?
                        $tag
                    })*
                };
                let named = parts.number | parts.width << 8 | parts.wide;
                let shape = Shape(tag | named << 8 | u32::from(slot.0) << 24 | parts.lanes << 27 | parts.sharing << 31);
                FlatEffect { shape, value: parts.value | parts.data, second: parts.second }
            }
        }

        impl FlatEffect {
            /// The inverse of [`Effect::flat`]. It is `None` for no effect.
            #[inline(always)]
            pub fn effect(self) -> Option<Effect> {
                let Self { shape: Shape(bits), value, second } = self;
                let (number, width, wide) = (bits >> 8 & 0xFF, bits >> 16 & 0xFF, bits >> 8 & 0xFFFF);
                let (lanes, sharing) = (bits >> 27 & 0xF, bits >> 31);
                let parts = Parts { number, width, wide, lanes, sharing, value, second, data: value };
                Some(match bits as u8 {
                    $($tag => Effect::$name $({ $($field: Packed::unpack(parts.$part)?),* })?,)*
                    _ => return None,
                })
            }
        }
    };
}

effects! {
    /// An address register takes a value.
    1 Set { register: AddressRegister = number, value: u32 = value },
    /// An address register takes a value from memory.
    2 Load {
        register: AddressRegister = number, width: u8 = width, sharing: Sharing = sharing,
        address: Addr = second, value: u32 = value
    },
    /// Memory takes one, two or four bytes.
    3 Store {
        width: u8 = width, sharing: Sharing = sharing, address: Addr = second, value: u32 = value
    } => Store,
    /// A special register is written by an instruction that is there to write it, such as `wsr`.
    4 Special { special: Special = number, value: u32 = value } => SrWrite,
    /// A special register is written by any other instruction, as `SAR` is by `ssl`.
    5 Implicit { special: Special = number, value: u32 = value },
    /// A hardware loop starts. `LBEG` becomes the address of the next instruction.
    6 Loop { count: u32 = value, end: Addr = second },
    /// The register takes the return address.
    7 Call { register: AddressRegister = number } => Call,
    /// A function returns, without a register window.
    8 Return => Return,
    /// A function returns, and the register window goes back to its caller's.
    9 WindowReturn { window_base: u32 = second } => Return,
    /// A function gets its register window. `register` is one of the new window.
    10 Entry { register: AddressRegister = number, value: u32 = value, window_base: u32 = second },
    /// An entry of the MPU is written.
    11 Mpu { attributes: Attributes = value, address: u32 = second } => MpuWrite,
    /// An operation on a cache, which changes nothing in the model.
    12 Cache { address: Addr = second } => Cache,
    /// The monitor for exclusive stores starts to watch an address.
    13 Arm { address: Addr = second },
    /// The monitor for exclusive stores stops watching.
    14 Disarm,
    /// An external register takes a value.
    15 External { register: External = second, value: u32 = value },
    /// `rer` or `wer` names an external register. One that is not modelled reads 0 and ignores writes.
    16 ExternalAccess { register: External = second, is_modelled: bool = value } => External,
    /// The dispatch vector calls a handler.
    17 EnterHandler => Call,
    /// A handler returns to the dispatch vector.
    18 LeaveHandler,
    /// The dispatch vector goes back to the code that it interrupted.
    19 Resume => Return,
    /// A wide register takes a value, whose lanes have a type.
    20 SetWide { register: WideRegister = wide, lanes: LaneType = lanes, data: DataOffset = data },
    /// Memory is read for a wide register, which a later effect sets.
    21 Read { width: u8 = width, sharing: Sharing = sharing, address: Addr = second },
    /// Memory takes bytes of a wide register.
    22 StoreWide {
        width: u8 = width, sharing: Sharing = sharing, address: Addr = second, data: DataOffset = data
    } => Store,
}

/// The parts of a flat effect. `wide` is `number` and `width` together, and `data` lies in `value`.
#[derive(Default)]
struct Parts {
    number: u32,
    width: u32,
    wide: u32,
    lanes: u32,
    sharing: u32,
    value: u32,
    second: u32,
    data: u32,
}

/// A field of an effect, as a number.
trait Packed: Sized {
    fn pack(self) -> u32;
    fn unpack(bits: u32) -> Option<Self>;
}

macro_rules! packed {
    ($($of:ty: |$field:ident| $pack:expr, |$bits:ident| $unpack:expr;)*) => {$(
        impl Packed for $of {
            #[inline(always)]
            fn pack(self) -> u32 {
                let $field = self;
                $pack
            }
            #[inline(always)]
            fn unpack($bits: u32) -> Option<Self> {
                $unpack
            }
        }
    )*};
}

packed! {
    u32: |word| word, |bits| Some(bits);
    u8: |byte| byte.into(), |bits| Some(bits as u8);
    bool: |flag| flag.into(), |bits| Some(bits != 0);
    Addr: |address| address.0, |bits| Some(Addr(bits));
    External: |register| register.0, |bits| Some(External(bits));
    Attributes: |word| word.0, |bits| Some(Attributes(bits));
    DataOffset: |offset| offset.0, |bits| Some(DataOffset(bits));
    AddressRegister: |register| register.number().into(), |bits| Some((bits as u8).into());
    LaneType: |lanes| lanes as u32, |bits| LaneType::from_repr(bits as u8);
    Special: |special| special as u32, |bits| Special::from_repr(bits as u8);
    Sharing: |sharing| (sharing == Sharing::Private).into(),
        |bits| Some(if bits == 0 { Sharing::Shared } else { Sharing::Private });
    WideRegister: |register| u32::from(register.number()) | (register.file().index() as u32) << 8,
        |bits| WideRegister::numbered((bits >> 8) as u8, bits as u8);
}

impl Effect {
    /// Calls `each` with the registers that it writes, and with their new values where it has them
    /// whole. `window` is its instruction's, and `end` the address after that.
    #[inline(always)]
    pub(crate) fn register_writes(
        self,
        window: Window,
        end: Addr,
        mut each: impl FnMut(Register, Option<u32>),
    ) {
        let special = Register::Special;
        match self {
            Self::Set { register, value }
            | Self::Load {
                register, value, ..
            } => each(window.register(register), Some(value)),
            Self::Call { register } => each(window.register(register), Some(end.0)),
            Self::Special {
                special: written,
                value,
            }
            | Self::Implicit {
                special: written,
                value,
            } => each(special(written), Some(value)),
            Self::Loop {
                count,
                end: loop_end,
            } => {
                each(special(Special::Lbeg), Some(end.0));
                each(special(Special::Lend), Some(loop_end.0));
                each(special(Special::Lcount), Some(count));
            }
            Self::Entry {
                register,
                value,
                window_base,
            } => {
                each(Window::of(window_base).register(register), Some(value));
                each(special(Special::Wb), Some(window_base));
            }
            Self::WindowReturn { window_base } => each(special(Special::Wb), Some(window_base)),
            Self::Mpu { attributes, .. } => {
                if let Some(entry) = EntryId::numbered(attributes.entry()) {
                    each(special(Special::Mpuenb), None);
                    each(Register::MpuEntry(entry), Some(attributes.0));
                }
            }
            Self::SetWide { register, .. } => {
                (0..register.words()).for_each(|word| each(Register::word_of(register, word), None))
            }
            Self::External { register, value } => each(Register::External(register), Some(value)),
            _ => {}
        }
    }
}

/// The part of an effect that seldom changes from one run of an instruction to the next: its kind,
/// a register, a width and a slot, a byte each. The last byte also has the type of a wide register's
/// lanes, and its top bit marks the core's own memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape(u32);

impl Shape {
    /// The shape of no effect.
    pub(crate) const NOTHING: Self = Self(0);

    /// The inverse of [`Shape::bytes`]. It is `None` for bytes that no effect has.
    pub(crate) fn from_bytes(bytes: [u8; 4]) -> Option<Self> {
        let shape = Self(u32::from_le_bytes(bytes));
        let is_possible = match (FlatEffect {
            shape,
            ..FlatEffect::default()
        })
        .effect()?
        {
            Effect::Load { width, .. } | Effect::Store { width, .. } => matches!(width, 1 | 2 | 4),
            Effect::Set { register, .. } => register.number() == shape.number(),
            _ => true,
        };
        is_possible.then_some(shape)
    }

    pub(crate) fn bytes(self) -> [u8; 4] {
        self.0.to_le_bytes()
    }

    /// Which variant of [`Effect`] has it.
    #[inline(always)]
    pub fn kind(self) -> EffectKind {
        EffectKind::from_repr(self.0 as u8).unwrap_or_default()
    }

    /// Whether it is of that kind.
    #[inline(always)]
    pub(crate) fn is(self, kind: EffectKind) -> bool {
        self.0 as u8 == kind as u8
    }

    /// The same shape, which must be of that kind already. The compiler then knows the kind too.
    #[inline(always)]
    pub(crate) fn known_as(self, kind: EffectKind) -> Self {
        Self(self.0 & !0xFF | kind as u32)
    }

    /// The set that has its kind alone.
    #[inline(always)]
    pub(crate) fn kinds(self) -> EffectKinds {
        EffectKinds(1 << (self.0 % 32))
    }

    /// The number of the register that it names.
    #[inline(always)]
    pub fn number(self) -> u8 {
        (self.0 >> 8) as u8
    }

    /// How many bytes it loads or stores.
    #[inline(always)]
    pub fn width(self) -> u8 {
        (self.0 >> 16) as u8
    }

    /// Whether those bytes are the core's own.
    #[inline(always)]
    pub(crate) fn sharing(self) -> Sharing {
        if self.0 >> 31 == 0 {
            Sharing::Shared
        } else {
            Sharing::Private
        }
    }

    /// The slot of the operation that has the effect.
    #[inline(always)]
    pub fn slot(self) -> SlotId {
        SlotId((self.0 >> 24) as u8 & 7)
    }

    /// How many bytes of [`Effects::data`] belong to the effect, if it is a wide one.
    #[inline]
    pub(crate) fn data_size(self) -> Option<usize> {
        if self.is(EffectKind::SetWide) {
            return WideRegister::numbered(self.width(), self.number()).map(WideRegister::size);
        }
        self.is(EffectKind::StoreWide)
            .then_some(self.width().into())
    }
}

/// An effect with its fields in fixed places, so that the loops over millions of them need not
/// branch on its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FlatEffect {
    /// What it does, and to which register.
    pub(crate) shape: Shape,
    /// The value that it writes.
    pub value: u32,
    /// An address, or a new `WB`.
    pub second: u32,
}

impl FlatEffect {
    /// Calls `write` with what it stores, if anything. `effects` has the values of wide effects.
    #[inline(always)]
    pub(crate) fn memory_write(
        self,
        core: CoreId,
        data: &[u8],
        write: impl FnOnce(Location, Data),
    ) {
        let word = self.value.to_le_bytes();
        let bytes = match self.shape.kind() {
            EffectKind::Store => &word[..usize::from(self.shape.width()).min(4)],
            EffectKind::StoreWide => self.bytes_in(data),
            _ => return,
        };
        write(
            Bank::of(self.shape.sharing(), core).at(Addr(self.second)),
            Data::Bytes(bytes, Origin::Stored),
        );
    }

    /// The direction and the bytes of a load or a store, unless it is of the core's own memory.
    #[inline(always)]
    pub(crate) fn shared_access(&self) -> Option<(Access, Region)> {
        use EffectKind::{Load, Read};
        let is_among = |kinds| self.shape.kinds().intersects(kinds);
        let access = if is_among(const { EffectKinds::of(&[Load, Read]) }) {
            Access::Load
        } else {
            Access::Store
        };
        (is_among(EffectKinds::ACCESSES) && self.shape.sharing() == Sharing::Shared).then(|| {
            (
                access,
                Region::new(Addr(self.second), self.shape.width().into()),
            )
        })
    }

    /// The window that the effect of an `entry` or a `retw` gives.
    #[inline(always)]
    pub(crate) fn new_window(self) -> Option<Window> {
        let kinds = const { EffectKinds::of(&[EffectKind::Entry, EffectKind::WindowReturn]) };
        self.shape
            .kinds()
            .intersects(kinds)
            .then(|| Window::of(self.second))
    }

    /// The value of a wide effect, among the `data` of its instruction. Any other effect has none.
    #[inline]
    pub(crate) fn bytes_in(self, data: &[u8]) -> &[u8] {
        let own = |size| data.get(self.value as usize..)?.get(..size);
        self.shape.data_size().and_then(own).unwrap_or_default()
    }
}

/// A set of kinds of effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct EffectKinds(pub u32);

impl EffectKinds {
    /// Those that set one of a0 to a15.
    pub(crate) const RESULTS: Self = Self::of(&[
        EffectKind::Set,
        EffectKind::Load,
        EffectKind::Call,
        EffectKind::Entry,
    ]);
    /// Those that read or write memory.
    pub(crate) const ACCESSES: Self = Self::of(&[
        EffectKind::Load,
        EffectKind::Read,
        EffectKind::Store,
        EffectKind::StoreWide,
    ]);

    pub const fn of(kinds: &[EffectKind]) -> Self {
        match kinds {
            [] => Self(0),
            [first, rest @ ..] => Self(Self::of(rest).0 | 1 << *first as u8),
        }
    }

    #[inline(always)]
    pub fn has(self, kind: EffectKind) -> bool {
        self.0 >> kind as u8 & 1 == 1
    }

    #[inline(always)]
    pub(crate) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline(always)]
    pub(crate) fn with(self, shape: Shape) -> Self {
        Self(self.0 | shape.kinds().0)
    }

    #[inline(always)]
    pub(crate) fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

/// The effects of one instruction, in the order in which they apply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    kinds: EffectKinds,
    list: SmallVec<[FlatEffect; 4]>,
    /// The wide values, end to end. Most instructions that have any have one vector.
    data: SmallVec<[u8; 64]>,
}

impl Effects {
    /// The effects in `list`, whose wide values are in `data`.
    #[inline]
    pub(crate) fn of(list: &[FlatEffect], data: &[u8]) -> Self {
        let mut effects = Self::default();
        list.iter().for_each(|&effect| effects.push(effect));
        effects.keep(data);
        effects
    }

    /// Empties it, and keeps its room.
    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.kinds = EffectKinds::default();
        self.list.clear();
        self.data.clear();
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, effect: FlatEffect) {
        self.kinds = self.kinds.with(effect.shape);
        self.list.push(effect);
    }

    /// Keeps a wide value, for the effect that comes next.
    #[inline]
    pub(crate) fn keep(&mut self, bytes: &[u8]) -> DataOffset {
        self.data.extend_from_slice(bytes);
        DataOffset::of_last(bytes, &self.data)
    }

    #[inline(always)]
    pub(crate) fn kinds(&self) -> EffectKinds {
        self.kinds
    }

    #[inline(always)]
    pub(crate) fn list(&self) -> &[FlatEffect] {
        &self.list
    }

    /// The bytes of all the wide values, end to end.
    #[inline]
    pub(crate) fn all_data(&self) -> &[u8] {
        &self.data
    }
}
