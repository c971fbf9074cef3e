//! Loads, stores and gathers of wide registers.

use super::lanes::{Bytes, I8, I16, I32, Integer, U8, U16};
use super::{Vector, WideSpace};
use crate::address::Addr;
use crate::isa::meaning::{Action, Meaning};
use crate::isa::{Lane, LaneType};

/// What becomes of the base register, and of the register or number that follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Addressing {
    /// The address is their sum.
    Offset,
    /// The base goes on by the second.
    Step,
    /// The base goes on by the bytes that were moved.
    Stream,
}

/// How the bytes in memory lie in the register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    /// They come first, and the rest is 0.
    Plain,
    /// They are in every lane.
    Repeated,
    /// Each value of this type has a lane of twice its width.
    Narrow(LaneType),
}

/// A load or a store of a wide register, which is the first operand.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// Whether it is a store.
    pub is_store: bool,
    /// Whether the address must be a multiple of the size.
    pub is_aligned: bool,
    /// The type of the register's lanes.
    pub lanes: LaneType,
    size: u8,
    /// Whether the operand after the base says how many of those bytes to move.
    is_counted: bool,
    addressing: Addressing,
    layout: Layout,
}

/// The bytes that one execution of a [`Transfer`] moves.
#[derive(Clone, Copy)]
pub struct Movement {
    /// The address of the first byte.
    pub address: Addr,
    /// How many there are, which may be none.
    pub size: u8,
    /// The new value of the base register, if it changes.
    pub base: Option<Addr>,
}

/// The `bytes`, with zeros after them. Most loads need none, and a copy whose size is known needs no call.
#[inline(always)]
fn padded<const SIZE: usize>(bytes: &[u8]) -> [u8; SIZE] {
    bytes.try_into().unwrap_or_else(|_| {
        let mut all = [0; SIZE];
        all[..bytes.len()].copy_from_slice(bytes);
        all
    })
}

impl Transfer {
    /// What it moves, given its base register and the register or number after that.
    #[inline(always)]
    pub fn movement(&self, base: u32, second: u32) -> Movement {
        let (base, mut size) = (Addr(base), self.size);
        if self.is_counted {
            size = (second as i32).clamp(0, size.into()) as u8;
        }
        let distance = match self.addressing {
            Addressing::Stream => size.into(),
            _ => second,
        };
        Movement {
            address: if self.advances() {
                base
            } else {
                base + distance
            },
            size,
            base: self.advances().then_some(base + distance),
        }
    }

    /// Whether it always moves the 64 bytes of a vector as they are.
    pub(crate) fn is_whole(&self) -> bool {
        usize::from(self.size) == size_of::<Vector>()
            && self.layout == Layout::Plain
            && !self.is_counted
    }

    /// The same transfer. If it `is_whole`, the compiler then knows that.
    #[inline(always)]
    pub(crate) fn known(self, is_whole: bool) -> Self {
        if is_whole {
            Self {
                size: size_of::<Vector>() as u8,
                layout: Layout::Plain,
                is_counted: false,
                ..self
            }
        } else {
            self
        }
    }

    /// Whether it changes its base register.
    pub fn advances(&self) -> bool {
        self.addressing != Addressing::Offset
    }

    /// Whether the base register goes on by the operand after it, rather than by the bytes that are moved.
    pub(crate) fn steps_by_operand(&self) -> bool {
        self.addressing == Addressing::Step
    }

    /// Gives the bytes of the register, for those that were `loaded`.
    #[inline(always)]
    pub(crate) fn to_register(self, loaded: &[u8], bytes: &mut Bytes) {
        #[inline(always)]
        fn widen<Narrow: Integer, L: Integer>(loaded: &[u8], bytes: &mut Bytes) {
            let loaded: [u8; size_of::<Vector>() / 2] = padded(loaded);
            L::fill(bytes, |lane| Narrow::get(&loaded, lane));
        }
        fn repeat<L: Integer>(loaded: &[u8], bytes: &mut Bytes) {
            let value = L::get(loaded, 0);
            L::fill(bytes, |_| value);
        }
        match self.layout {
            Layout::Plain => bytes[..size_of::<Vector>()]
                .copy_from_slice(&padded::<{ size_of::<Vector>() }>(loaded)),
            Layout::Repeated if self.size == 2 => repeat::<I16>(loaded, bytes),
            Layout::Repeated => repeat::<I32>(loaded, bytes),
            Layout::Narrow(LaneType::I8) => widen::<I8, I16>(loaded, bytes),
            Layout::Narrow(LaneType::U8) => widen::<U8, I16>(loaded, bytes),
            Layout::Narrow(LaneType::I16) => widen::<I16, I32>(loaded, bytes),
            Layout::Narrow(_) => widen::<U16, I32>(loaded, bytes),
        }
    }

    /// Puts first the bytes that a store takes from its register, which starts `register`.
    #[inline(always)]
    pub(crate) fn to_memory(self, register: &[u8], bytes: &mut Bytes) {
        fn narrow<L: Integer, Narrow: Integer>(bytes: &mut Bytes) {
            let held = *bytes;
            (0..L::COUNT).for_each(|lane| Narrow::put(bytes, lane, L::get(&held, lane)));
        }
        bytes[..size_of::<Vector>()].copy_from_slice(&register[..size_of::<Vector>()]);
        match self.layout {
            Layout::Narrow(LaneType::I8 | LaneType::U8) => narrow::<I16, I8>(bytes),
            Layout::Narrow(_) => narrow::<I32, I16>(bytes),
            _ => {}
        }
    }

    /// Which of the bytes in memory a load's register has its byte `byte` from, if it moves that many.
    pub fn memory_byte(&self, byte: usize) -> Option<usize> {
        match self.layout {
            Layout::Plain => Some(byte),
            Layout::Repeated => Some(byte % usize::from(self.size)),
            Layout::Narrow(narrow) => {
                let width = narrow.bits() / 8;
                let (lane, within) = (byte / (2 * width), byte % (2 * width));
                (within < width || narrow.is_signed()).then(|| lane * width + within.min(width - 1))
            }
        }
    }

    /// Which byte of its register a store puts `offset` bytes from its address.
    pub fn register_byte(&self, offset: usize) -> usize {
        match self.layout {
            Layout::Narrow(narrow) => offset + offset / (narrow.bits() / 8) * (narrow.bits() / 8),
            _ => offset,
        }
    }
}

/// A load of each lane from its own address: a base register plus that lane of a vector.
#[derive(Clone, Copy, Debug)]
pub struct Gather {
    /// The type of the offsets, and of the result's lanes.
    pub lanes: LaneType,
    /// How many bytes each lane reads.
    pub width: u8,
}

impl Gather {
    /// The address that each lane reads, or `None` where the mask is false.
    pub fn addresses(&self, meaning: &Meaning, space: &WideSpace, base: Addr) -> Vec<Option<Addr>> {
        let read = |lane: Lane| lane.read(&space[lane.register.offset()..]);
        let address = |offset: Lane| {
            let mask = meaning.wide(3).map(|register| Lane {
                register,
                of_type: self.lanes.mask(),
                ..offset
            });
            mask.is_none_or(|mask| read(mask) & 1 == 1)
                .then(|| base + read(offset) as u32)
        };
        meaning
            .wide(2)
            .into_iter()
            .flat_map(|offsets| offsets.lanes(self.lanes))
            .map(address)
            .collect()
    }
}

pub fn named(name: &str) -> Option<Action> {
    use LaneType::*;
    if let Some(shape) = name.strip_prefix("gathera") {
        let (lanes, width) = match shape.trim_end_matches('t') {
            "nx8u" => (U16, 1),
            "nx16" => (U16, 2),
            "n_2x32" => (U32, 4),
            _ => return None,
        };
        return Some(Action::Gather(Gather { lanes, width }));
    }
    let (stem, suffix) = name.rsplit_once('_')?;
    // The model moves an unaligned stream's bytes at once, so there is nothing to prime or to flush.
    if matches!(name, "la_pp" | "sapos_fp") {
        return Some(Action::Nothing);
    }
    let (is_store, form) = (stem.starts_with('s'), stem.strip_prefix(['l', 's'])?);
    let whole = |shape| match shape {
        "2nx8" => Some((I8, 64, Layout::Plain)),
        "nx8s" => Some((I16, 32, Layout::Narrow(I8))),
        "nx8u" => Some((I16, 32, Layout::Narrow(U8))),
        "n_2x16s" => Some((I32, 32, Layout::Narrow(I16))),
        "n_2x16u" => Some((I32, 32, Layout::Narrow(U16))),
        _ => None,
    };
    let (lanes, size, layout) = match form {
        "align" => (I8, 64, Layout::Plain),
        "b2n" => (B8, 8, Layout::Plain),
        "snx16" => (I16, 2, Layout::Plain),
        "sn_2x32" => (I32, 4, Layout::Plain),
        "srnx16" => (I16, 2, Layout::Repeated),
        "srn_2x32" => (I32, 4, Layout::Repeated),
        _ => whole(
            ["av", "a", "v"]
                .into_iter()
                .find_map(|kind| form.strip_prefix(kind))?,
        )?,
    };
    let is_aligned = !form.starts_with('a') || form == "align";
    let is_counted = suffix == "xp" && form.starts_with("av");
    let addressing = match suffix {
        "i" | "x" => Addressing::Offset,
        "xp" if is_counted => Addressing::Stream,
        "ip" if !is_aligned => Addressing::Stream,
        "ip" | "xp" => Addressing::Step,
        _ => return None,
    };
    Some(Action::Transfer(Transfer {
        is_store,
        is_aligned,
        lanes,
        size,
        is_counted,
        addressing,
        layout,
    }))
}
