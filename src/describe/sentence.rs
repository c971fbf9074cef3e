//! Each event in one line, and what goes with it.

use super::parts::Sentence;
use super::{core, host, kernel, loader};
use crate::address::Addr;
use crate::isa::LaneType;
use crate::model::RegisterName;
use crate::model::event::*;
use crate::model::{EditEffect, Edited};
use crate::symbols::Symbols;
use crate::text::{self, counted};

impl Event {
    /// What to try, if this event is a problem that has any advice.
    pub fn advice(&self, symbols: &Symbols) -> Option<&'static str> {
        match self {
            Self::Status(rejection) => Some(rejection.advice()),
            Self::Finding(finding) => Some(finding.advice()),
            Self::Fault(fault) => Some(fault.advice(symbols)),
            Self::Claim(Claim {
                action: ClaimAction::Decide(_, ClaimVerdict::Taken),
                ..
            }) => Some(
                "Stop the other instance, or write the firmware again to restore the ready word.",
            ),
            Self::Claim(Claim {
                action: ClaimAction::Decide(_, ClaimVerdict::Incompatible),
                ..
            }) => Some(
                "Firmware must carry 0x6099cb34 in the first word of DRAM. For another chip's, \
                 use --target generic.",
            ),
            Self::Load(Load::Checked { start: Addr(0), .. }) => {
                Some("Link the library with an entry point in its code.")
            }
            _ => None,
        }
    }

    /// What this event would lead to on a Trainium 3, if it is a finding for which that is known.
    pub fn on_a_device(&self) -> Option<&'static str> {
        if let Self::Finding(finding) = self {
            finding.on_a_device()
        } else {
            None
        }
    }

    /// The lines that the runtime's own log has for this event.
    pub fn log_lines(&self) -> Vec<String> {
        match self {
            Self::Status(rejection) => rejection.log_line().into_iter().collect(),
            Self::Finding(finding) => finding.log_lines(),
            _ => Vec::new(),
        }
    }
    /// Says in one line what happened.
    pub fn sentence(&self, symbols: &Symbols) -> String {
        self.parts(symbols).to_string()
    }

    /// The parts of [`Event::sentence`].
    pub fn parts(&self, symbols: &Symbols) -> Sentence {
        match self {
            Self::Place(placement) => loader::placement(placement),
            Self::WindowSelect(decision) => loader::decision(decision),
            Self::Finding(finding) => Sentence {
                label: format!("{} {}: ", finding.severity(), finding.code()),
                ..finding.parts(symbols)
            },
            Self::Step(step) => core::instruction(step, symbols),
            Self::Spill(frame) => Sentence::from("the oldest frame's a0-a7 go".to_owned())
                .leading(" to ", frame.at.address),
            Self::Fault(fault) => core::fault(fault, symbols),
            Self::Stop(stop) => core::stop(stop, symbols),
            Self::Vector(entry) => core::vector_entry(entry, symbols),
            Self::Sleep(sleep) => core::sleep(sleep, symbols),
            Self::Input(input) => kernel::input(input),
            Self::Edit(edited) => edit(edited, symbols),
            Self::Start { core, pc } => {
                Sentence::by(*core, "leaves reset").at(symbols.describe(*pc))
            }
            Self::Console(output) => Sentence::by(
                output.core,
                format!("writes \"{}\"", text::name(&output.bytes)),
            ),
            Self::Wake(core) => Sentence::by(*core, "wakes"),
            Self::Poison { side, window } => {
                format!("{side} scratch {window} filled with 0xa5").into()
            }
            Self::Validate(validation) => loader::validation(validation).into(),
            Self::Descriptor(descriptor) => loader::descriptor(descriptor).into(),
            Self::Segment(write) => format!(
                "{}: {} at {}",
                write.side,
                payload(&write.payload),
                write.to
            )
            .into(),
            Self::Reloc(rela) => loader::reloc(rela, symbols).into(),
            Self::Splice(splice) => loader::splice(splice, symbols).into(),
            Self::Transfer(transfer) => loader::transfer(transfer).into(),
            Self::Header(header) => loader::header(header).into(),
            Self::Status(refusal) => {
                format!("status {}: {}", refusal.status(), refusal.cause()).into()
            }
            Self::Stage(stage) => host::stage(*stage).into(),
            Self::Firmware(write) => format!("{} at {}", payload(&write.payload), write.to).into(),
            Self::Release(release) => host::release(*release).to_owned().into(),
            Self::Inject(write) => format!(
                "{}: {:#010x} is put in {}",
                write.injection, write.word, write.at
            )
            .into(),
            Self::Claim(claim) => host::claim(claim),
            Self::Load(load) => host::load(*load, symbols).into(),
            Self::Request(request) => host::request(request).into(),
            Self::Reply(reply) => host::reply(reply).into(),
            Self::Fill(frame) => {
                format!("the caller's a0-a7 come back from {}", frame.at.address).into()
            }
            Self::Timer(tick) => core::tick(tick).into(),
            Self::Memset(fill) => kernel::memset(fill).into(),
            Self::KernelCall(call) => kernel::call(call).into(),
            Self::KernelEnd(end) => kernel::end(end).into(),
            Self::Copy(copy) => kernel::copy(copy, symbols).into(),
        }
    }
}

fn payload(payload: &Payload) -> String {
    let size = counted(payload.size(), "byte");
    match payload {
        Payload::File { .. } => format!("copy {size}"),
        Payload::Zeros(_) => format!("zero-fill {size}"),
    }
}

fn edit(edited: &Edited, symbols: &Symbols) -> Sentence {
    let core = edited.core.unwrap_or_default();
    let (verb, result) = match edited.effect {
        EditEffect::Mark => return Sentence::from("the host script goes on".to_owned()),
        EditEffect::Bytes { to, ref bytes } => {
            let span = to.span(bytes.len() as u32);
            let name = symbols
                .name_of_bytes(span.region)
                .filter(|_| to.bank.is_on_a_core())
                .map_or(String::new(), |name| format!(" <{name}>"));
            let value = if bytes.len() <= 4 {
                format!("{:#x}", crate::isa::word_of(bytes))
            } else {
                text::hex_bytes(&bytes[..bytes.len().min(16)])
                    + if bytes.len() > 16 { " ..." } else { "" }
            };
            (format!("sets {span}{name}"), Some(value))
        }
        EditEffect::Register {
            window,
            register,
            value,
        } => {
            let name = register.in_window(window).name(window);
            let value = match register {
                RegisterName::Lane(lane) if lane.of_type != LaneType::U32 => {
                    lane.of_type.text(value.into())
                }
                _ => format!("{value:#x}"),
            };
            (format!("sets {name} of core {core}"), Some(value))
        }
        EditEffect::Jump { to } => (format!("sends core {core}"), Some(symbols.describe(to))),
        EditEffect::Rela {
            number,
            field,
            old,
            value,
        } => {
            let verb = format!("changes the {field} of RELA entry #{number} from {old:#x}");
            (verb, Some(format!("{value:#x}")))
        }
        EditEffect::Stub {
            function, value, ..
        } => (
            format!("makes {} return {value:#x} at once", symbols.name(function)),
            None,
        ),
        EditEffect::Skip { pc, .. } => (
            format!("skips the instruction at {}", symbols.describe(pc)),
            None,
        ),
        EditEffect::Pulse { line, .. } => (format!("pulses line {line} of core {core}"), None),
    };
    let sentence = Sentence::from(format!("an edit {verb}"));
    result.into_iter().fold(sentence, |sentence, result| {
        sentence.leading(" to ", result)
    })
}
