//! Values, and the moment and the frame in which they are read.

use super::{Absence, ValueError, wrong};
use crate::address::{Addr, CoreId, Region};
use crate::expr::question::Question;
use crate::model::{Cell, CoreState, EventIndex, Place, Register, State};
use crate::program::Activation;
use crate::program::dwarf::{BitField, Type, TypeForm};
use crate::symbols::Symbols;
use crate::timeline::{SourceFrame, Timeline};
use crate::trace::TraceError;
use foldhash::HashMap;
use smallvec::SmallVec;
use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::Entry;
use std::sync::Arc;

/// Memory is read in blocks, since a read costs much the same whatever its size.
const BLOCK: u32 = 256;

#[derive(Clone)]
pub(super) enum Storage {
    Memory(Addr),
    /// The bytes are in a register, in several pieces, or nowhere but in the debugger.
    Held {
        bytes: SmallVec<[Option<u8>; 8]>,
        /// The register that holds the bytes, and how many of its own bytes come before these.
        register: Option<(Register, u32)>,
    },
    Absent(Absence),
}

/// The result of a C expression: a type, and where its bytes are or why they cannot be had.
#[derive(Clone)]
pub struct Value<'a> {
    /// The value's C type.
    pub of_type: Type<'a>,
    pub(super) storage: Storage,
    pub(super) bits: Option<BitField>,
    /// C gives an enumerator the type `int`, though it is shown by its name.
    pub(super) is_enumerator: bool,
    /// Whether it is a member or an element of something else.
    pub(super) is_part: bool,
    /// For a tile with gaps between its rows, the distance from one row to the next.
    pub(super) pitch: Option<u32>,
}

pub(super) struct FrameState<'a> {
    pub timeline: &'a Timeline,
    pub core: CoreId,
    /// The first event that has not happened.
    pub next: EventIndex,
    pub frame: SourceFrame,
    /// For an outer frame, this is the state in which it made its call.
    state: Arc<State>,
}

impl FrameState<'_> {
    pub fn registers(&self) -> &CoreState {
        self.state.core(self.core)
    }
}

/// The names in scope, and the frame and moment of a run in which expressions are evaluated.
pub struct Context<'a> {
    pub(super) symbols: &'a Symbols,
    /// The frame and the moment. If there is none, only addresses and types can be worked out.
    pub(super) machine: Option<FrameState<'a>>,
    /// It is looked up when a name needs it, which those of registers do not.
    activation: OnceCell<Option<Activation<'a>>>,
    blocks: RefCell<HashMap<Addr, Vec<Cell>>>,
    /// The locals that have been looked up, with whether this call has written each byte.
    pub(super) locals: RefCell<Vec<(Addr, Vec<bool>)>>,
    pub(super) untyped: RefCell<Vec<String>>,
}

impl<'a> Value<'a> {
    pub(super) fn new(of_type: Type<'a>, storage: Storage) -> Self {
        Self {
            of_type,
            storage,
            bits: None,
            is_enumerator: false,
            is_part: false,
            pitch: None,
        }
    }

    /// Makes a value, which keeps its type even if its bytes cannot be had.
    pub(super) fn or_absent(
        of_type: Type<'a>,
        storage: Result<Storage, ValueError>,
    ) -> Result<Self, ValueError> {
        match storage {
            Err(ValueError::Unavailable(absence)) => {
                Ok(Self::new(of_type, Storage::Absent(absence)))
            }
            other => Ok(Self::new(of_type, other?)),
        }
    }

    pub(super) fn at(of_type: Type<'a>, address: Addr) -> Self {
        Self::new(of_type, Storage::Memory(address))
    }

    #[inline]
    pub(super) fn of(of_type: Type<'a>, bits: u64) -> Self {
        let unused = 64 - 8 * of_type.size().clamp(1, 8);
        let bits = if of_type.is_big_endian() {
            bits.swap_bytes() >> unused
        } else {
            bits
        };
        Self::new(
            of_type,
            Storage::Held {
                bytes: bits.to_le_bytes().map(Some).into(),
                register: None,
            },
        )
    }

    #[inline]
    pub(super) fn size(&self) -> u32 {
        self.bits.map_or(self.of_type.size(), |bits| {
            (bits.low + bits.count).div_ceil(8)
        })
    }

    pub(super) fn part(&self, of_type: Type<'a>, offset: u32, bits: Option<BitField>) -> Self {
        let storage = match &self.storage {
            Storage::Memory(address) => Storage::Memory(*address + offset),
            Storage::Held { bytes, register } => Storage::Held {
                bytes: bytes.get(offset as usize..).unwrap_or_default().into(),
                register: register
                    .map(|(register, skipped)| (register, skipped.wrapping_add(offset))),
            },
            absent => absent.clone(),
        };
        Self {
            of_type,
            storage,
            bits,
            is_enumerator: false,
            is_part: true,
            pitch: None,
        }
    }

    /// Which bits of its bytes the value takes up, if it is a bit field.
    pub fn bits(&self) -> Option<BitField> {
        self.bits
    }

    /// The register that holds the value, and how many of that register's bytes come before it.
    pub fn register(&self) -> Option<(Register, u32)> {
        match self.storage {
            // The elements of an array are the lanes of its register, from the one that is given on.
            Storage::Held {
                register: Some((Register::Lane(first), skipped)),
                ..
            } => match self.of_type.form() {
                TypeForm::Array { .. } => Some((Register::Wide(first.register), 0)),
                _ => {
                    let number =
                        usize::from(first.number) + (skipped / self.size().max(1)) as usize;
                    Some((
                        Register::Lane(first.register.lanes(first.of_type).nth(number)?),
                        0,
                    ))
                }
            },
            Storage::Held { register, .. } => register,
            _ => None,
        }
    }

    pub(crate) fn is_whole_register(&self) -> bool {
        self.register().is_some() && !self.is_part
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        matches!(self.storage, Storage::Memory(_))
    }
}

impl<'a> Context<'a> {
    /// A context with no frame and no moment, in which only constants, addresses and types are
    /// known.
    pub fn without_run(symbols: &'a Symbols) -> Self {
        Self::in_scope(symbols, None)
    }

    /// A context that knows the names in `activation`, but none of their values.
    pub(super) fn in_scope(symbols: &'a Symbols, activation: Option<Activation<'a>>) -> Self {
        Self {
            symbols,
            machine: None,
            activation: activation.into(),
            untyped: RefCell::default(),
            blocks: RefCell::default(),
            locals: RefCell::default(),
        }
    }

    /// A context for `frame` of `core`, just after event `at`.
    pub fn new(
        timeline: &'a Timeline,
        symbols: &'a Symbols,
        at: EventIndex,
        core: CoreId,
        frame: SourceFrame,
    ) -> Result<Self, TraceError> {
        let (event, end) = frame
            .waits_in
            .map_or((at, at + 1), |call| (call.event, call.event));
        let machine = FrameState {
            timeline,
            core,
            next: at + 1,
            frame,
            state: timeline.shared_state(event, end)?,
        };
        Ok(Self {
            machine: Some(machine),
            activation: OnceCell::new(),
            ..Self::without_run(symbols)
        })
    }

    pub(super) fn activation(&self) -> Option<&Activation<'a>> {
        self.activation
            .get_or_init(|| self.machine.as_ref()?.frame.activation(self.symbols))
            .as_ref()
    }

    pub(super) fn machine(&self) -> Result<&FrameState<'a>, ValueError> {
        self.machine
            .as_ref()
            .ok_or(ValueError::Unavailable(Absence::NoMoment))
    }

    #[inline]
    pub(super) fn byte(&self, address: Addr) -> Result<u8, ValueError> {
        let FrameState {
            timeline,
            core,
            next,
            ..
        } = *self.machine()?;
        let is_unset = |(start, is_written): &(Addr, Vec<bool>)| {
            is_written.get((address - *start) as usize) == Some(&false)
        };
        if self.locals.borrow().iter().any(is_unset) {
            return Err(ValueError::Unavailable(Absence::NotSet));
        }
        timeline
            .memory_map()
            .at(address)
            .ok_or(ValueError::Unavailable(Absence::NoMemory))?;
        let base = Addr(address.0 / BLOCK * BLOCK);
        let mut blocks = self.blocks.borrow_mut();
        let cells = match blocks.entry(base) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(timeline.read_as(next, core, Region::new(base, BLOCK))?)
            }
        };
        Ok(cells
            .get((address - base) as usize)
            .map_or(0, |cell| cell.value))
    }

    /// The bits of a scalar, without sign extension.
    pub(super) fn raw(&self, value: &Value) -> Result<u64, ValueError> {
        let (mut bytes, size) = ([0; 16], value.size().min(9) as usize);
        match &value.storage {
            _ if size == 0 => {}
            Storage::Memory(address) => {
                for (offset, byte) in (0..).zip(&mut bytes[..size]) {
                    *byte = self.byte(*address + offset)?;
                }
            }
            Storage::Held { bytes: held, .. } => {
                let Some(known) = held.get(..size).filter(|known| !known.contains(&None)) else {
                    return Err(ValueError::Unavailable(Absence::OptimisedOut));
                };
                for (byte, held) in bytes.iter_mut().zip(known) {
                    *byte = held.unwrap_or(0);
                }
            }
            Storage::Absent(absence) => return Err(ValueError::Unavailable(*absence)),
        }
        let bits = u128::from_le_bytes(bytes);
        if value.of_type.is_big_endian() {
            let swapped = (bits as u64).swap_bytes() >> (64 - 8 * value.size().clamp(1, 8));
            return value.bits.map_or(Ok(swapped), |_| {
                Err(ValueError::Unavailable(Absence::Unread))
            });
        }
        Ok(value
            .bits
            .map_or(bits, |field| bits >> field.low & ((1 << field.count) - 1)) as u64)
    }

    /// The bytes that `value` occupies. A pointer that is kept nowhere gives those that it points
    /// to.
    pub fn region(&self, value: &Value) -> Result<Region, ValueError> {
        match (&value.storage, value.of_type.form()) {
            _ if value.pitch.is_some() => wrong(
                "its rows have gaps between them; name one row or one element, as in y[3] or y[3][5]",
            ),
            (Storage::Memory(address), _) => Ok(Region::new(*address, value.size().max(1))),
            (Storage::Held { register: None, .. }, TypeForm::Pointer(to)) => {
                Ok(Region::new(Addr(self.raw(value)? as u32), to.size().max(1)))
            }
            (Storage::Absent(Absence::NoMoment), _) => {
                wrong("its address depends on the moment; use it with why, print or :watch")
            }
            (Storage::Absent(Absence::Discarded), _) => {
                wrong("the linker has discarded it, so it has no place")
            }
            (Storage::Absent(absence), _) => wrong(format!(
                "it is {absence} here, so it has no place; try an earlier or a later event"
            )),
            _ => wrong(
                "it is a value that is kept nowhere, so it has no place; * makes one of an address",
            ),
        }
    }

    /// The register that holds `value`, or else the bytes that [`Context::region`] gives for it.
    pub fn place(&self, value: &Value) -> Result<Place, ValueError> {
        let FrameState { timeline, core, .. } = *self.machine()?;
        if let Some((register, _)) = value.register() {
            return Ok(Place::Register(core, register));
        }
        let region = self.region(value)?;
        Ok(Place::Bytes(
            timeline.locate(core, region.base).span(region.size),
        ))
    }

    /// The question that asks why `value` is what it is. An outer frame's register is asked about
    /// just before that frame's call.
    pub fn question(&self, value: &Value) -> Result<Question, ValueError> {
        let FrameState {
            core, next, frame, ..
        } = *self.machine()?;
        let place = self.place(value)?;
        let call = frame
            .waits_in
            .filter(|_| matches!(place, Place::Register(..)));
        Ok(Question::Place {
            place,
            core,
            next: call.map_or(next, |call| call.event),
        })
    }
}
