//! Events: the only way that state changes. Each is typed data, with a decision's operands and its
//! effects.

mod core;
mod edit;
mod effect;
mod finding;
mod host;
mod image;
mod kernel;
mod kind;
mod payload;
mod prelink;
mod rejection;
mod splice;
mod step;

pub use core::*;
pub use edit::EditId;
pub use edit::{EditEffect, Edited, RelaField};
pub use effect::{DataOffset, Effect, EffectKind, SlotId};
pub(crate) use effect::{EffectKinds, Effects, FlatEffect, MOST_EFFECTS, Shape};
pub use finding::*;
pub use host::*;
pub use image::*;
pub use kernel::*;
pub use kind::{Kind, KindSet, Phase};
pub use payload::Payload;
pub use prelink::*;
pub use rejection::{OrderHint, Rejection};
pub use splice::*;
pub(crate) use step::Body;
pub use step::{Executed, Step};

use super::{Bank, Cell, Contents, Data, Location, Origin, Register, Span, Write};
use crate::address::{Addr, CoreId, Region};
use crate::formats::elf::{Rela, RelocId};
use crate::isa::{AddressRegister, Code, Special};
use crate::target::Side;

/// One thing that happens in a run: a step of the loader, of the host or of a core.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The loader fills a scratch buffer, its host copy of a window, with the poison byte 0xA5.
    Poison {
        /// Whether the buffer is for code or for data.
        side: Side,
        /// The device addresses that the buffer stands for.
        window: Region,
    },
    /// The loader accepts the blob's headers.
    Validate(Box<Validation>),
    /// The loader decides where a segment goes in its window.
    Place(Placement),
    /// The loader gathers the addresses and tables that it will need.
    Descriptor(Box<Descriptor>),
    /// The loader copies or zero-fills part of a segment in a scratch buffer.
    Segment(Box<SegmentWrite>),
    /// The loader reads a RELA entry.
    Reloc(Rela),
    /// The loader picks the window for a link address, and so moves it to a device address.
    WindowSelect(Decision),
    /// The loader writes a relocated value into a word or an instruction.
    Splice(Box<Splice>),
    /// A library's bytes are copied into the image, to device memory, or into a window.
    Transfer(Box<Transfer>),
    /// The loader writes the image's header.
    Header(Box<Header>),
    /// The model notices a mistake.
    Finding(Box<Finding>),
    /// The loader gives up and returns a status.
    Status(Box<Rejection>),
    /// The host takes a step in staging, which puts the image in device memory.
    Stage(Stage),
    /// The host writes part of the firmware to one memory.
    Firmware(Box<FirmwareWrite>),
    /// The cores are let out of their stall, unless an injection holds them.
    Release(Release),
    /// A core leaves reset.
    Start {
        /// The core that starts.
        core: CoreId,
        /// The address of its first instruction.
        pc: Addr,
    },
    /// A core completes an instruction.
    Step(Step),
    /// A frame's registers are saved to the stack.
    Spill(Box<FrameMove>),
    /// A frame's registers are restored from the stack.
    Fill(Box<FrameMove>),
    /// An instruction faults.
    Fault(Box<Fault>),
    /// A core stops running.
    Stop(Stop),
    /// An injected failure overwrites a word.
    Inject(InjectedWrite),
    /// The host takes a step in claiming a core.
    Claim(Claim),
    /// A library is loaded, checked or unloaded.
    Load(Load),
    /// The host posts a request to the built-in firmware on core 0.
    Request(Box<HostRequest>),
    /// A core goes on after a `waiti` or a sleep.
    Wake(CoreId),
    /// The host reads the outcome of its request.
    Reply(Reply),
    /// A core writes to the console.
    Console(Box<ConsoleOutput>),
    /// A core enters the dispatch vector.
    Vector(VectorEntry),
    /// A timer makes its interrupt pending.
    Timer(Tick),
    /// A core goes to sleep until something wakes it.
    Sleep(Box<Sleep>),
    /// The host writes part of an input file to memory.
    Input(Box<InputWrite>),
    /// A `MEMSET` record fills part of SBUF.
    Memset(Box<SbufFill>),
    /// The host asks the cores to call a kernel.
    KernelCall(Box<KernelCall>),
    /// A kernel's call ends, whether or not it returned on every core.
    KernelEnd(Box<KernelEnd>),
    /// A core's iDMA engine copies bytes.
    Copy(Box<DmaCopy>),
    /// One of the user's edits takes effect.
    Edit(Box<Edited>),
}

impl Event {
    /// Drops the event, without a call if it owns nothing.
    #[inline(always)]
    pub(crate) fn discard(self) {
        if let Self::Step(Step {
            body: Body::Short { .. },
            ..
        }) = self
        {
            std::mem::forget(self)
        }
    }

    /// The completed instruction, if the event is one.
    #[inline]
    pub fn step(&self) -> Option<&Step> {
        if let Self::Step(step) = self {
            Some(step)
        } else {
            None
        }
    }

    /// The core that it happens on or to.
    #[inline]
    pub fn core(&self) -> Option<CoreId> {
        match self {
            Self::Step(Step { core, .. })
            | Self::Start { core, .. }
            | Self::Stop(Stop { core, .. })
            | Self::Claim(Claim { core, .. })
            | Self::Vector(VectorEntry { core, .. })
            | Self::Timer(Tick { core, .. })
            | Self::Wake(core) => Some(*core),
            Self::Sleep(sleep) => Some(sleep.stop.core),
            Self::Spill(frame) | Self::Fill(frame) => Some(frame.core),
            Self::Fault(fault) => Some(fault.core),
            Self::Console(output) => Some(output.core),
            Self::Finding(finding) => finding.core(),
            Self::Transfer(transfer) => core_owning(transfer.to.bank),
            Self::Firmware(write) => core_owning(write.to.bank),
            Self::Copy(copy) => Some(copy.core),
            Self::Edit(edited) => edited.core,
            Self::Input(input) => core_owning(input.to.bank),
            Self::Request(_) | Self::Reply(_) => Some(CoreId::FIRST),
            _ => None,
        }
    }

    /// The address of the instruction that it concerns.
    #[inline]
    pub fn pc(&self) -> Option<Addr> {
        match self {
            Self::Step(step) => Some(step.pc),
            Self::Fault(fault) => Some(fault.pc),
            Self::Stop(stop) if !stop.reason.follows_its_instruction() => Some(stop.pc),
            _ => None,
        }
    }

    /// The instruction that ran, faulted, or could not be run.
    #[inline]
    pub fn code(&self) -> Option<Code> {
        match self {
            Self::Step(step) => Some(step.code()),
            Self::Fault(fault) => fault.code,
            Self::Stop(stop) => stop.reason.code(),
            _ => None,
        }
    }

    /// The number of the RELA entry that it belongs to.
    pub fn reloc(&self) -> Option<RelocId> {
        match self {
            Self::Reloc(rela) => Some(rela.number),
            Self::WindowSelect(decision) => Some(decision.reloc),
            Self::Splice(splice) => Some(splice.reloc),
            Self::Finding(finding) => finding.reloc(),
            Self::Status(rejection) => rejection.reloc(),
            _ => None,
        }
    }

    /// The number that the event produces. If a bundle produces several, this is the first.
    pub fn value(&self) -> Option<u32> {
        match self {
            Self::Step(step) => step.values().next(),
            Self::Place(placement) => Some(placement.destination().0),
            Self::WindowSelect(decision) => Some(decision.result.0),
            Self::Splice(splice) => Some(splice.value.0),
            Self::Status(rejection) => Some(rejection.status().into()),
            Self::Fault(fault) => Some(fault.cause.exccause()),
            Self::Claim(claim) => claim.action.word(),
            Self::Inject(InjectedWrite { word, .. })
            | Self::Reply(Reply {
                answer: Answer::Returned(word),
                ..
            }) => Some(*word),
            _ => None,
        }
    }

    /// Whether it makes the run count as failed, whatever comes before or after it.
    pub fn is_failure(&self) -> bool {
        match self {
            Self::Status(_) | Self::Load(Load::Checked { start: Addr(0), .. }) => true,
            Self::Fault(fault) => fault.handling == Handling::Stops,
            Self::Finding(finding) => finding.severity() == Severity::Error,
            Self::KernelEnd(end) => !end.missing.is_empty() && !end.is_explained,
            Self::Stage(Stage::Returned(returned)) => returned.status() != 0,
            Self::Claim(claim) => claim.is_refusal(),
            _ => false,
        }
    }

    /// Calls `each` with what the event writes to memory.
    #[inline]
    pub fn writes(&self, mut each: impl FnMut(Write)) {
        let mut write = |to: Location, data: Data| each(Write { to, data });
        match self {
            Self::Step(step) => {
                for &effect in step.flat_effects() {
                    effect.memory_write(step.core, step.data(), &mut write);
                }
            }
            Self::Poison { side, window } => write(
                Bank::Scratch(*side).at(window.base),
                Data::Fill(Cell::POISON, window.size),
            ),
            Self::Segment(segment) => write(
                Bank::Scratch(segment.side).at(segment.to),
                segment.payload.data(Origin::Copied),
            ),
            Self::Firmware(firmware) => write(firmware.to, firmware.payload.data(Origin::Firmware)),
            Self::Splice(splice) => splice.writes(write),
            Self::Copy(copy) => copy.writes(write),
            Self::Edit(edited) => {
                if let EditEffect::Bytes { to, bytes } = &edited.effect {
                    write(*to, Data::Bytes(bytes, Origin::Host))
                }
            }
            Self::Memset(fill) => fill.writes(write),
            Self::Input(input) => write(input.to, Data::Bytes(&input.bytes, Origin::Host)),
            Self::KernelCall(call) => {
                for core in CoreId::first(call.cores) {
                    write(
                        Bank::Private(core).at(call.mailbox),
                        Data::Bytes(
                            call.words().map(u32::to_le_bytes).as_flattened(),
                            Origin::Host,
                        ),
                    );
                }
            }
            Self::Transfer(transfer) => transfer.writes(write),
            Self::Header(header) => write(
                Bank::Image.at(header.at),
                Data::Bytes(&header.bytes(), Origin::Header),
            ),
            Self::Spill(frame) if frame.mover != Mover::Vector => write(
                frame.at,
                Data::Bytes(
                    frame.values.map(u32::to_le_bytes).as_flattened(),
                    Origin::Stored,
                ),
            ),
            Self::Claim(Claim {
                at,
                action: ClaimAction::Write(word),
                ..
            })
            | Self::Inject(InjectedWrite { at, word, .. }) => {
                write(*at, Data::Bytes(&word.to_le_bytes(), Origin::Host));
            }
            Self::Request(request) => {
                write(
                    request.mailbox,
                    Data::Bytes(
                        request.words().map(u32::to_le_bytes).as_flattened(),
                        Origin::Host,
                    ),
                );
            }
            _ => {}
        }
    }

    /// The first run of bytes that the event writes. For a splice, it reaches from the first byte
    /// written to the last.
    pub fn written(&self) -> Option<Span> {
        let mut whole: Option<Span> = None;
        self.writes(|write| {
            if whole.is_some_and(|so_far| so_far.keys().end != write.to.key())
                && !matches!(self, Self::Splice(_))
            {
                return;
            }
            let part = write.span();
            let start = whole.map_or(write.to, Span::start);
            whole = Some(start.span((part.region.end() - u64::from(start.address.0)) as u32));
        });
        whole.filter(|span| span.region.size > 0)
    }

    /// The bytes that the event reads as data. If a bundle has several loads, these are the
    /// first's.
    pub fn read(&self) -> Option<Span> {
        match self {
            Self::Step(step) => step.loads().next(),
            Self::Copy(copy) => copy.sources().next(),
            Self::Fill(frame) if frame.mover != Mover::Vector => {
                Some(frame.at.span(FrameMove::SIZE))
            }
            Self::Transfer(transfer) => transfer.from.map(|from| from.span(transfer.size())),
            Self::Claim(Claim {
                at,
                action: ClaimAction::Read(_),
                ..
            }) => Some(at.span(4)),
            _ => None,
        }
    }

    /// Calls `each` with the registers of [`Event::core`] that the event writes, and their new
    /// values. A value that depends on the old one is `None`. `CCOUNT`'s steady count is left out.
    #[inline]
    pub fn register_writes(&self, mut each: impl FnMut(Register, Option<u32>)) {
        let special = Register::Special;
        match self {
            Self::Step(step) => step.register_writes(each),
            Self::Spill(frame) | Self::Fill(frame)
                if let Mover::Model { window_base } = frame.mover =>
            {
                for (register, value) in AddressRegister::all()
                    .zip(frame.values)
                    .filter(|_| matches!(self, Self::Fill(_)))
                {
                    each(frame.window.register(register), Some(value));
                }
                if window_base.is_some() {
                    each(special(Special::Wb), window_base);
                }
            }
            Self::Fault(fault) => {
                each(special(Special::Exccause), Some(fault.cause.exccause()));
                if fault.handling != Handling::KeepsPc {
                    each(special(Special::Epc), Some(fault.pc.0));
                }
                if fault.handling == Handling::Stops || fault.cause.has_address() {
                    each(special(Special::Excvaddr), Some(fault.address.0));
                }
            }
            Self::Vector(entry) => {
                each(special(Special::Ms), Some(entry.state));
                if !matches!(entry.cause, EntryCause::Fault | EntryCause::DoubleFault) {
                    each(special(Special::Epc), Some(entry.from.0));
                }
                if let EntryCause::Interrupt(_) = entry.cause {
                    each(special(Special::Exccause), Some(0));
                }
            }
            Self::Copy(copy) => {
                for (register, value) in copy.registers() {
                    each(Register::External(register), Some(value));
                }
            }
            Self::Edit(edited) => {
                if let Some((register, value)) = edited.effect.register_write() {
                    each(register, Some(value))
                }
            }
            Self::Timer(tick) => {
                each(Register::External(tick.line.register()), Some(tick.word));
                if tick.skipped_to.is_some() {
                    each(special(Special::Ccount), tick.skipped_to);
                }
            }
            _ => {}
        }
    }

    /// Roughly how much memory it takes.
    #[inline(always)]
    pub(crate) fn weight(&self) -> usize {
        const BOXED: usize = 128;
        let is_inline = matches!(
            self,
            Self::Step(Step {
                body: Body::Short { .. },
                ..
            }) | Self::Reloc(_)
                | Self::WindowSelect(_)
        );
        size_of::<Self>()
            + if is_inline {
                0
            } else {
                BOXED + 2 * self.bulk()
            }
    }

    /// Roughly how many bytes it carries beyond its fixed size.
    #[inline]
    pub fn bulk(&self) -> usize {
        const RUN_OF_A_PATCH: usize = 32;
        match self {
            Self::Console(output) => output.bytes.len(),
            Self::Step(Step {
                body: Body::Long(long),
                ..
            }) => long.1.all_data().len(),
            Self::Input(input) => input.bytes.len(),
            Self::Edit(edited) if let EditEffect::Bytes { bytes, .. } = &edited.effect => {
                bytes.len()
            }
            Self::Copy(copy) => copy.cells.len() + size_of_val(&copy.runs[..]),
            Self::Memset(fill) => fill.regions.len() * RUN_OF_A_PATCH,
            Self::Transfer(transfer) => transfer.contents.iter().map(Contents::bulk).sum(),
            Self::Segment(_) | Self::Firmware(_) => {
                self.written().map_or(0, |span| span.region.size as usize)
            }
            _ => 0,
        }
    }
}

fn core_owning(bank: Bank) -> Option<CoreId> {
    if let Bank::Private(core) = bank {
        Some(core)
    } else {
        None
    }
}

impl Event {
    /// All the kinds that the event counts as. An instruction has the kind of each of its effects.
    #[inline]
    pub fn kinds(&self) -> KindSet {
        let first = KindSet::default().with(self.kind());
        match self {
            Self::Step(
                step @ Step {
                    body: Body::Long(_),
                    ..
                },
            ) => step.special_kinds().fold(first, KindSet::with),
            _ => first,
        }
    }

    /// The event's main kind. An instruction takes that of the first effect that has one.
    #[inline]
    pub fn kind(&self) -> Kind {
        match self {
            Self::Step(step) => step.special_kinds().next().unwrap_or(Kind::Exec),
            Self::Poison { .. } => Kind::Poison,
            Self::Validate(_) => Kind::Validate,
            Self::Place(_) => Kind::Place,
            Self::Descriptor(_) => Kind::Descriptor,
            Self::Segment(_) => Kind::Segment,
            Self::Reloc(_) => Kind::Reloc,
            Self::WindowSelect(_) => Kind::WindowSelect,
            Self::Splice(_) => Kind::Splice,
            Self::Transfer(transfer) => match transfer.route {
                Route::Image => Kind::Image,
                Route::Upload => Kind::Upload,
                Route::Dma => Kind::Dma,
            },
            Self::Header(_) => Kind::Header,
            Self::Finding(_) => Kind::Finding,
            Self::Status(_) => Kind::Status,
            Self::Stage(_) => Kind::Stage,
            Self::Firmware(_) => Kind::Firmware,
            Self::Release(host::Release::Semaphore) => Kind::Semaphore,
            Self::Release(_) => Kind::RunStall,
            Self::Start { .. } => Kind::Start,
            Self::Spill(_) => Kind::Spill,
            Self::Fill(_) => Kind::Fill,
            Self::Fault(_) => Kind::Fault,
            Self::Stop(_) => Kind::Stop,
            Self::Inject(_) => Kind::Inject,
            Self::Claim(_) => Kind::Claim,
            Self::Load(_) => Kind::Load,
            Self::Request(_) | Self::KernelCall(_) => Kind::Request,
            Self::Input(_) => Kind::Input,
            Self::Memset(_) => Kind::Memset,
            Self::Copy(_) => Kind::Idma,
            Self::Edit(_) => Kind::Edit,
            Self::Wake(_) => Kind::Wake,
            Self::Reply(_) | Self::KernelEnd(_) => Kind::Reply,
            Self::Console(_) => Kind::Console,
            Self::Timer(_) => Kind::Timer,
            Self::Sleep(_) => Kind::Sleep,
            Self::Vector(entry) => match entry.cause {
                EntryCause::Fault | EntryCause::DoubleFault => Kind::Exception,
                EntryCause::Interrupt(_) => Kind::Interrupt,
                EntryCause::Overflow | EntryCause::SpillAll => Kind::Overflow,
                EntryCause::Underflow => Kind::Underflow,
            },
        }
    }

    /// The phase that the event opens. Any other event belongs to the phase before it.
    pub(crate) fn opens(&self) -> Option<Phase> {
        match self {
            Self::Poison { .. } => Some(Phase::Prelink),
            Self::Stage(_) => Some(Phase::Stage),
            Self::Firmware(_) | Self::Release(_) => Some(Phase::Boot),
            Self::Inject(_) | Self::Claim(_) => Some(Phase::Claim),
            Self::Load(host::Load::Unload { .. }) => None,
            Self::Load(_) => Some(Phase::Load),
            Self::Request(_) | Self::KernelCall(_) => Some(Phase::Dispatch),
            _ => None,
        }
    }
}
