//! Events: the only way that state changes. Each is typed data, with a decision's operands and its effects.
//!
//! The order of variants and fields in these modules is part of the trace format.

mod core;
mod finding;
mod host;
mod kind;
mod prelink;
mod rejection;

pub use core::{Effect, Fault, FaultCause, FrameMove, Step, Stop, StopReason};
pub use finding::{Finding, FindingCode, Severity};
pub use host::*;
pub use kind::{Kind, KindSet, Phase};
pub use prelink::*;
pub use rejection::{OrderHint, Rejection};

use super::{Bank, Cell, Data, Location, Origin, Physical, Register, Span, Write};
use crate::address::{Addr, CoreId, Region};
use crate::elf::Rela;
use crate::isa::Special;
use crate::target::Side;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    Poison {
        side: Side,
        window: Region,
    },
    Validate(Box<Validation>),
    Place(Placement),
    Descriptor(Box<Descriptor>),
    Segment(Box<SegmentWrite>),
    Reloc(Rela),
    WindowSelect(Decision),
    Splice(Box<Splice>),
    Transfer(Box<Transfer>),
    Header(Box<Header>),
    Finding(Box<Finding>),
    Status(Box<Rejection>),
    Stage(Stage),
    Firmware(Box<FirmwareWrite>),
    Release(Release),
    /// A core leaves reset.
    Start {
        core: CoreId,
        pc: Addr,
    },
    Step(Step),
    Spill(Box<FrameMove>),
    Fill(Box<FrameMove>),
    Fault(Fault),
    Stop(Stop),
    Inject(InjectedWrite),
    Claim(Claim),
    Load(Load),
    Request(Box<Request>),
    /// A core resumes after its `waiti`.
    Wake(CoreId),
    Reply(Reply),
}

impl Event {
    #[inline]
    pub fn step(&self) -> Option<&Step> {
        if let Self::Step(step) = self { Some(step) } else { None }
    }

    /// The core that it happens on or to.
    #[inline]
    pub fn core(&self) -> Option<CoreId> {
        match self {
            Self::Step(Step { core, .. })
            | Self::Start { core, .. }
            | Self::Fault(Fault { core, .. })
            | Self::Stop(Stop { core, .. })
            | Self::Claim(Claim { core, .. })
            | Self::Wake(core) => Some(*core),
            Self::Spill(frame) | Self::Fill(frame) => Some(frame.core),
            Self::Finding(finding) => finding.core(),
            Self::Transfer(transfer) => core_owning(transfer.to.bank),
            Self::Firmware(write) => core_owning(write.to.bank),
            Self::Request(_) | Self::Reply(_) => Some(CoreId::FIRST),
            _ => None,
        }
    }

    /// The address of the instruction that it concerns.
    #[inline]
    pub fn pc(&self) -> Option<Addr> {
        match self {
            Self::Step(Step { pc, .. }) | Self::Fault(Fault { pc, .. }) => Some(*pc),
            Self::Stop(stop) if !stop.reason.follows_its_instruction() => Some(stop.pc),
            _ => None,
        }
    }

    /// The number of the RELA entry that it belongs to.
    pub fn reloc(&self) -> Option<u32> {
        match self {
            Self::Reloc(rela) => Some(rela.number),
            Self::WindowSelect(decision) => Some(decision.reloc),
            Self::Splice(splice) => Some(splice.reloc),
            Self::Finding(finding) => finding.reloc(),
            Self::Status(rejection) => rejection.reloc(),
            _ => None,
        }
    }

    /// The one number that it produces, for an event that has one.
    pub fn value(&self) -> Option<u32> {
        match self {
            Self::Step(step) => match step.effect {
                Effect::Special { value, .. } | Effect::Exchange { value, .. } | Effect::Implicit { value, .. } => {
                    Some(value)
                }
                Effect::Mpu { attributes, .. } => Some(attributes.0),
                _ => step.result().map(|(_, value)| value).or(step.stored().map(|(_, value)| value)),
            },
            Self::Place(placement) => Some(placement.destination().0),
            Self::WindowSelect(decision) => Some(decision.result.0),
            Self::Splice(splice) => Some(splice.value.0),
            Self::Status(rejection) => Some(rejection.status().into()),
            Self::Fault(fault) => Some(fault.cause.exccause()),
            Self::Claim(Claim {
                action: ClaimAction::Read(word) | ClaimAction::Decide(word, _) | ClaimAction::Write(word),
                ..
            })
            | Self::Inject(InjectedWrite { word, .. })
            | Self::Reply(Reply { answer: Answer::Returned(word), .. }) => Some(*word),
            _ => None,
        }
    }

    /// Whether it makes the run count as failed.
    pub fn is_failure(&self) -> bool {
        match self {
            Self::Status(_) | Self::Fault(_) | Self::Load(Load::Checked { start: Addr(0), .. }) => true,
            Self::Finding(finding) => finding.code().severity() == Severity::Error,
            Self::Stage(stage) => *stage == Stage::Returned(StageReturn::OutOfResources),
            Self::Claim(claim) => claim.is_refusal(),
            _ => false,
        }
    }

    /// Whether it is a stop that the model chose rather than the program: no failure, but the user must know.
    pub fn is_early_stop(&self) -> bool {
        matches!(self, Self::Stop(stop) if !stop.reason.follows_its_instruction())
    }

    /// Calls `each` with what the event writes to memory.
    #[inline]
    pub fn writes(&self, mut each: impl FnMut(Write)) {
        let mut write = |to: Location, data: Data| each(Write { to, data });
        match self {
            Self::Step(step) => {
                if let Some((span, value)) = step.stored() {
                    write(
                        span.start(),
                        Data::Bytes(&value.to_le_bytes()[..span.region.size.min(4) as usize], Origin::Stored),
                    );
                }
            }
            Self::Poison { side, window } => {
                write(Bank::Scratch(*side).at(window.base), Data::Fill(Cell::POISON, window.size))
            }
            Self::Segment(segment) => {
                write(Bank::Scratch(segment.side).at(segment.to), segment.payload.data(Origin::Copied))
            }
            Self::Firmware(firmware) => write(firmware.to, firmware.payload.data(Origin::Firmware)),
            Self::Splice(splice) => splice.writes(write),
            Self::Transfer(transfer) => write(transfer.to, Data::Cells(&transfer.cells)),
            Self::Header(header) => write(Bank::Image.at(Addr(0)), Data::Bytes(&header.bytes(), Origin::Header)),
            Self::Spill(frame) => {
                write(frame.at, Data::Bytes(frame.values.map(u32::to_le_bytes).as_flattened(), Origin::Stored))
            }
            Self::Claim(Claim { at, action: ClaimAction::Write(word), .. })
            | Self::Inject(InjectedWrite { at, word, .. }) => {
                write(*at, Data::Bytes(&word.to_le_bytes(), Origin::Host));
            }
            Self::Request(request) => {
                write(request.mailbox, Data::Bytes(request.words().map(u32::to_le_bytes).as_flattened(), Origin::Host));
            }
            _ => {}
        }
    }

    /// From the first byte that it writes to the last.
    pub fn written(&self) -> Option<Span> {
        let mut whole: Option<Span> = None;
        self.writes(|write| {
            let (part, start) = (write.span(), whole.map_or(write.to, Span::start));
            whole = Some(start.span((part.region.end() - u64::from(start.address.0)) as u32));
        });
        whole.filter(|span| span.region.size > 0)
    }

    /// The bytes that it reads as data.
    pub fn read(&self) -> Option<Span> {
        match self {
            Self::Step(step) => step.loaded(),
            Self::Fill(frame) => Some(frame.at.span(FrameMove::SIZE)),
            Self::Transfer(transfer) => transfer.from.map(|from| from.span(transfer.cells.len() as u32)),
            Self::Claim(Claim { at, action: ClaimAction::Read(_), .. }) => Some(at.span(4)),
            _ => None,
        }
    }

    /// Calls `each` with the registers of [`Event::core`] that the event writes, and their new values.
    /// `CCOUNT`'s steady count is left out, and so are the new values that depend on the old (`None`).
    #[inline]
    pub fn register_writes(&self, mut each: impl FnMut(Register, Option<u32>)) {
        match self {
            Self::Step(step) => step.register_writes(each),
            Self::Fill(frame) => {
                for (number, value) in (0..).zip(frame.values) {
                    each(Register::Address(Physical::of(frame.window, number)), Some(value));
                }
            }
            Self::Fault(fault) => {
                each(Register::Special(Special::Exccause), Some(fault.cause.exccause()));
                each(Register::Special(Special::Epc), Some(fault.pc.0));
                each(Register::Special(Special::Excvaddr), Some(fault.address.0));
            }
            _ => {}
        }
    }

    /// Roughly how many bytes it carries beyond its fixed size.
    #[inline]
    pub fn bulk(&self) -> usize {
        match self {
            Self::Segment(_) | Self::Firmware(_) | Self::Transfer(_) => {
                self.written().map_or(0, |span| span.region.size as usize)
            }
            _ => 0,
        }
    }
}

fn core_owning(bank: Bank) -> Option<CoreId> {
    if let Bank::Dram(core) = bank { Some(core) } else { None }
}

/// What a copy from a file or a zero-fill puts in memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Payload {
    File {
        offset: u32,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    Zeros(u32),
}

impl Payload {
    fn data(&self, origin: Origin) -> Data<'_> {
        match self {
            Self::File { bytes, .. } => Data::Bytes(bytes, origin),
            Self::Zeros(length) => Data::Fill(Cell::ZEROED, *length),
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Self::File { bytes, .. } => bytes.len() as u32,
            Self::Zeros(length) => *length,
        }
    }
}
