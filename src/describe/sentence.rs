//! Each event in one line, and what goes with it.

use super::{core, host, kernel, loader};
use crate::address::Addr;
use crate::model::event::*;
use crate::model::{EditEffect, Edited};
use crate::symbols::Symbols;
use crate::text::{self, counted};

impl Event {
    /// What to try, for a problem.
    pub fn advice(&self, symbols: &Symbols) -> Option<&'static str> {
        match self {
            Self::Status(rejection) => Some(rejection.advice()),
            Self::Finding(finding) => Some(finding.code().advice()),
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

    pub fn on_a_device(&self) -> Option<&'static str> {
        if let Self::Finding(finding) = self {
            finding.code().on_a_device()
        } else {
            None
        }
    }

    /// The lines that the runtime's own log has for it.
    pub fn log_lines(&self) -> Vec<String> {
        match self {
            Self::Status(rejection) => rejection.log_line().into_iter().collect(),
            Self::Finding(finding) => finding.log_lines(),
            _ => Vec::new(),
        }
    }
    pub fn sentence(&self, symbols: &Symbols) -> String {
        match self {
            Self::Poison { side, window } => format!("{side} scratch {window} filled with 0xa5"),
            Self::Validate(validation) => loader::validation(validation),
            Self::Place(placement) => loader::placement(placement),
            Self::Descriptor(descriptor) => loader::descriptor(descriptor),
            Self::Segment(write) => format!(
                "{}: {} at {}",
                write.side,
                payload(&write.payload),
                write.to
            ),
            Self::Reloc(rela) => loader::reloc(rela, symbols),
            Self::WindowSelect(decision) => loader::decision(decision),
            Self::Splice(splice) => loader::splice(splice, symbols),
            Self::Transfer(transfer) => loader::transfer(transfer),
            Self::Header(header) => loader::header(header),
            Self::Finding(finding) => {
                let code = finding.code();
                format!(
                    "{} {code}: {}",
                    finding.severity(),
                    finding.message(symbols)
                )
            }
            Self::Status(rejection) => {
                format!("status {}: {}", rejection.status(), rejection.cause())
            }

            Self::Stage(stage) => host::stage(*stage),
            Self::Firmware(write) => format!("{} at {}", payload(&write.payload), write.to),
            Self::Release(release) => host::release(*release).into(),
            Self::Inject(write) => format!(
                "{}: {:#010x} is put in {}",
                write.injection, write.word, write.at
            ),
            Self::Claim(claim) => host::claim(claim),
            Self::Load(load) => host::load(*load, symbols),
            Self::Request(request) => host::request(request),
            Self::Reply(reply) => host::reply(reply),

            Self::Start { core, pc } => {
                format!("core {core} leaves reset at {}", symbols.describe(*pc))
            }
            Self::Step(step) => core::instruction(step, symbols),
            Self::Spill(frame) => format!("the oldest frame's a0-a7 go to {}", frame.at.address),
            Self::Fill(frame) => format!("the caller's a0-a7 come back from {}", frame.at.address),
            Self::Fault(fault) => core::fault(fault, symbols),
            Self::Stop(stop) => core::stop(stop, symbols),
            Self::Console(output) => format!(
                "core {} writes \"{}\"",
                output.core,
                text::name(&output.bytes)
            ),
            Self::Vector(entry) => core::vector_entry(entry, symbols),
            Self::Timer(tick) => core::tick(tick),
            Self::Sleep(sleep) => core::sleep(sleep, symbols),
            Self::Input(input) => kernel::input(input),
            Self::Memset(fill) => kernel::memset(fill),
            Self::KernelCall(call) => kernel::call(call),
            Self::KernelEnd(end) => kernel::end(end),
            Self::Copy(copy) => kernel::copy(copy, symbols),
            Self::Wake(core) => format!("core {core} wakes"),
            Self::Edit(edited) => edit(edited, symbols),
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

fn edit(edited: &Edited, symbols: &Symbols) -> String {
    let core = edited.core.unwrap_or_default();
    match edited.effect {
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
            format!("an edit sets {span}{name} to {value}")
        }
        EditEffect::Register {
            window,
            register,
            value,
        } => format!(
            "an edit sets {} of core {core} to {value:#x}",
            register.in_window(window).name(window)
        ),
        EditEffect::Jump { to } => format!("an edit sends core {core} to {}", symbols.describe(to)),
        EditEffect::Rela {
            number,
            field,
            old,
            value,
        } => format!(
            "an edit changes the {field} of RELA entry #{number} from {old:#x} to {value:#x}"
        ),
        EditEffect::Stub {
            function, value, ..
        } => format!(
            "an edit makes {} return {value:#x} at once",
            symbols.name(function)
        ),
        EditEffect::Skip { pc, .. } => {
            format!("an edit skips the instruction at {}", symbols.describe(pc))
        }
        EditEffect::Pulse { line, .. } => format!("an edit pulses line {line} of core {core}"),
    }
}
