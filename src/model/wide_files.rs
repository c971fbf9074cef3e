//! A core's wide registers: the vectors, the masks and the like.

use crate::isa::meaning::{Vector, WideSpace};
use crate::isa::{LaneType, RegisterFile, WideRegister};

/// Each vector lies in one of the host's cache lines.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
struct Contents {
    space: WideSpace,
    /// The type of each register that has been written.
    types: [Option<LaneType>; WideRegister::COUNT.next_power_of_two()],
}

static AT_RESET: Contents = Contents {
    space: [0; _],
    types: [None; _],
};

/// Where a wide register lies, worked out ahead for an instruction that runs again and again.
#[derive(Clone, Copy, Default)]
pub(crate) struct WideSlot {
    pub offset: u16,
    pub size: u8,
    index: u8,
}

impl WideSlot {
    /// The same slot. If it `is_vector`, the compiler then knows its size.
    #[inline(always)]
    pub fn known(self, is_vector: bool) -> Self {
        if is_vector {
            Self {
                size: size_of::<Vector>() as u8,
                ..self
            }
        } else {
            self
        }
    }
}

impl From<WideRegister> for WideSlot {
    #[inline(always)]
    fn from(register: WideRegister) -> Self {
        Self {
            offset: register.offset() as u16,
            size: register.size() as u8,
            index: register.index() as u8,
        }
    }
}

/// The wide registers of one core. They take no memory until one is written.
#[derive(Clone, Debug, Default)]
pub struct WideFiles(Option<Box<Contents>>);

/// A register below one that has been written counts as in use, whether it has been written or not.
impl PartialEq for WideFiles {
    fn eq(&self, other: &Self) -> bool {
        let is_same = |own| {
            self.bytes(own) == other.bytes(own) && self.lane_type(own) == other.lane_type(own)
        };
        self.in_use().eq(other.in_use()) && self.in_use().all(is_same)
    }
}

impl Eq for WideFiles {}

impl WideFiles {
    #[inline(always)]
    fn contents(&self) -> &Contents {
        self.0.as_deref().unwrap_or(&AT_RESET)
    }

    /// The bytes of all the registers.
    #[inline(always)]
    pub fn space(&self) -> &WideSpace {
        &self.contents().space
    }

    /// The bytes of one register.
    #[inline(always)]
    pub fn bytes(&self, register: WideRegister) -> &[u8] {
        &self.space()[register.offset()..][..register.size()]
    }

    /// The type of lane that the last operation gave a register.
    pub fn lane_type(&self, register: WideRegister) -> LaneType {
        self.contents().types[register.index()].unwrap_or_default()
    }

    /// The registers of each file, up to the highest that has been written.
    pub fn in_use(&self) -> impl Iterator<Item = WideRegister> {
        let of_file = |file: RegisterFile| {
            let count = if self.0.is_some() {
                file.row().count as u8
            } else {
                0
            };
            let highest = (0..count)
                .rfind(|&number| self.contents().types[file.register(number).index()].is_some());
            (0..highest.map_or(0, |highest| highest + 1)).map(move |number| file.register(number))
        };
        RegisterFile::wide().flat_map(of_file)
    }

    /// The registers that hold anything but zeros.
    pub fn not_zero(&self) -> impl Iterator<Item = WideRegister> {
        self.in_use()
            .filter(|&register| self.bytes(register).iter().any(|&byte| byte != 0))
    }

    /// Sets a register to the first of `bytes`.
    #[inline(always)]
    pub(crate) fn set(&mut self, register: impl Into<WideSlot>, of_type: LaneType, bytes: &[u8]) {
        let own = self.write_as(register, of_type);
        // A copy whose size is known needs no call.
        match (<&mut Vector>::try_from(&mut *own), bytes.first_chunk()) {
            (Ok(own), Some(bytes)) => *own = *bytes,
            _ => own.copy_from_slice(&bytes[..own.len()]),
        }
    }

    /// Gives the register a type, and its bytes for writing.
    #[inline(always)]
    pub(crate) fn write_as(
        &mut self,
        register: impl Into<WideSlot>,
        of_type: LaneType,
    ) -> &mut [u8] {
        #[cold]
        fn at_reset() -> Box<Contents> {
            Box::new(AT_RESET.clone())
        }
        let (
            contents,
            WideSlot {
                offset,
                size,
                index,
            },
        ) = (self.0.get_or_insert_with(at_reset), register.into());
        contents.types[usize::from(index) % contents.types.len()] = Some(of_type);
        &mut contents.space[usize::from(offset) % 4096..][..size.into()]
    }
}
