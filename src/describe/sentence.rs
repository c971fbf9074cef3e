//! Each event in one line, and what goes with it.

use crate::address::{Addr, LinkAddr};
use crate::elf::{Rela, RelocKind};
use crate::isa::flix::{self, Bundle};
use crate::isa::mpu::Ring;
use crate::isa::{Code, Instruction, Op, Operation, Syntax, TokenKind};
use crate::model::event::*;
use crate::symbols::Symbols;
use crate::text::{self, counted};

impl Event {
    /// What to try, for a problem.
    pub fn advice(&self) -> Option<&'static str> {
        match self {
            Self::Status(rejection) => Some(rejection.advice()),
            Self::Finding(finding) => Some(finding.code().advice()),
            Self::Fault(fault) => Some(fault.cause.advice()),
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
            Self::Validate(valid) => {
                let roles: Vec<_> = valid
                    .split
                    .roles()
                    .map(|(role, _)| role.to_string())
                    .collect();
                format!(
                    "{} ELF32; headers in order: {}",
                    valid.order,
                    roles.join(", ")
                )
            }
            Self::Place(place) => {
                format!(
                    "{} {} → {}, lead {}",
                    place.side,
                    place.linked_at,
                    place.destination(),
                    place.lead()
                )
            }
            Self::Descriptor(descriptor) => {
                format!(
                    "{}, bias {:#x}",
                    counted(descriptor.relocations(), "relocation"),
                    descriptor.bias()
                )
            }
            Self::Segment(segment) => format!(
                "{}: {} at {}",
                segment.side,
                payload(&segment.payload),
                segment.to
            ),
            Self::Reloc(rela) => reloc(rela, symbols),
            Self::WindowSelect(Decision {
                role,
                address,
                window,
                result,
                ..
            }) => {
                format!("{role} {address} → {window} {result}")
            }
            Self::Splice(splice) => match splice.form.field() {
                Some(_) if splice.form.layout().is_some() => {
                    format!(
                        "{} at {}",
                        splice.instruction(&splice.after(), symbols),
                        splice.site
                    )
                }
                Some(_) => format!(
                    "scalar {} at {}",
                    splice.instruction(&splice.after(), symbols),
                    splice.site
                ),
                None if splice.shift() == 0 => format!("word {} at {}", splice.value, splice.site),
                None => format!("word {} at {}, straddling", splice.value, splice.site),
            },
            Self::Transfer(transfer) => {
                let from = transfer
                    .from
                    .map_or(String::new(), |from| format!(" from {from}"));
                format!(
                    "{}, {}, to {}{from}",
                    transfer.part,
                    counted(transfer.cells.len() as u64, "byte"),
                    transfer.to
                )
            }
            Self::Header(header) => {
                format!(
                    "UCPL image of {}, start {}",
                    counted(header.image_size(), "byte"),
                    header.start
                )
            }
            Self::Finding(finding) => {
                format!(
                    "{} {}: {}",
                    finding.code().severity(),
                    finding.code(),
                    finding.message()
                )
            }
            Self::Status(rejection) => {
                format!("status {}: {}", rejection.status(), rejection.cause())
            }
            Self::Stage(Stage::Done(step)) => format!("step {}: {step}", step.number()),
            Self::Stage(Stage::Failed(step)) => format!("step {} fails: {step}", step.number()),
            Self::Stage(Stage::Freed(allocation)) => format!("free the {allocation}"),
            Self::Stage(Stage::Returned(returned)) => format!("staging returns {returned}"),
            Self::Firmware(write) => format!("{} at {}", payload(&write.payload), write.to),
            Self::Release(Release::RunStall) => "the host writes 0x00 over run-stall 0xff".into(),
            Self::Release(Release::Semaphore) => {
                "the sequencer core releases the cores through a semaphore".into()
            }
            Self::Release(Release::Held) => {
                "run-stall stays 0xff: no core is released (injected)".into()
            }
            Self::Start { core, pc } => {
                format!("core {core} leaves reset at {}", symbols.describe(*pc))
            }
            Self::Step(step) => instruction(step, symbols),
            Self::Spill(frame) => format!("the oldest frame's a0-a7 go to {}", frame.at.address),
            Self::Fill(frame) => format!("the caller's a0-a7 come back from {}", frame.at.address),
            Self::Fault(fault) => {
                let core = fault.core;
                let at = symbols.describe(fault.pc);
                format!(
                    "core {core} faults at {at}: {} (EXCCAUSE {:#05x})",
                    fault.explanation(),
                    fault.cause.exccause()
                )
            }
            Self::Stop(stop) => stopped(stop, symbols),
            Self::Inject(InjectedWrite {
                injection,
                at,
                word,
            }) => format!("{injection}: {word:#010x} is put in {at}"),
            Self::Claim(claim) => claimed(claim),
            Self::Load(Load::Record { size, .. }) => {
                format!(
                    "the host sends the load record for {}",
                    counted(*size, "byte")
                )
            }
            Self::Load(Load::Checked { start, .. }) if start.0 == 0 => {
                "the device refuses the library: its start symbol is 0".into()
            }
            Self::Load(Load::Checked { start, .. }) => {
                format!("loaded; the start symbol is {}", symbols.describe(*start))
            }
            Self::Request(request) => match request.task {
                Task::Start { .. } => {
                    "the host asks core 0 to call init and the start symbol".into()
                }
                Task::Kernel { id, .. } => format!("the host asks core 0 to run kernel {id}"),
            },
            Self::Console(output) => format!(
                "core {} writes \"{}\"",
                output.core,
                text::name(&output.bytes)
            ),
            Self::Wake(core) => format!("core {core} wakes"),
            Self::Reply(Reply { kernel, answer }) => {
                let subject = kernel.map_or("the start symbol".into(), |id| format!("kernel {id}"));
                match answer {
                    Answer::Returned(value) => format!("{subject} returned {value:#x}"),
                    Answer::Miss => format!("miss: {subject} is not in kernel_info_table"),
                    Answer::NoTable { has_sections: true } => {
                        format!(
                            "miss: {subject} cannot be looked up, as the library has no \
                             kernel_info_table section"
                        )
                    }
                    Answer::NoTable {
                        has_sections: false,
                    } => format!(
                        "miss: {subject} cannot be looked up, as kernel_info_table cannot be \
                         found without section headers"
                    ),
                    Answer::Silence => format!("no answer for {subject}: core 0 is not waiting"),
                }
            }
        }
    }
}

impl Splice {
    /// The instruction at the site, when that holds `bytes`: [`Splice::before`] or
    /// [`Splice::after`].
    ///
    /// The loader never looks whether it patches a `const16`. Where it does not, or misjudges the
    /// encoding, this gives the `const16` that it takes the bits for, and no meaning to the rest.
    pub fn instruction(&self, bytes: &[u8; flix::LONGEST], symbols: &Symbols) -> Syntax {
        let bits = flix::bits_of(bytes);
        let name_of = |target| symbols.name(target);
        let half = self
            .form
            .field()
            .map_or(0, |(immediate, _)| immediate.read(bits));
        let taken_for = Instruction {
            op: Op::Const16,
            operands: [(bits >> 4 & 0xF) as i32, half.into(), 0, 0],
        };
        let taken_for = taken_for.operation().syntax(self.site, &name_of);
        let Some((encoding, format)) = self.form.layout() else {
            return taken_for;
        };
        if symbols.dialect_at(self.site).encoding() != Some(encoding) {
            let mut syntax = Syntax::of(TokenKind::Punctuation, "{ ");
            syntax.append(taken_for);
            syntax.push(
                TokenKind::Unknown,
                format!("; ... }} taken for {format} of encoding {encoding}"),
            );
            return syntax;
        }
        let bundle = Bundle::at_start_of(bytes, encoding);
        let mut syntax = bundle.syntax(self.site, &name_of);
        if !matches!(
            bundle.operations()[..],
            [
                Some(Operation {
                    op: Some(Op::Const16),
                    ..
                }),
                ..
            ]
        ) {
            syntax.push(TokenKind::Punctuation, ", taken for ");
            syntax.append(taken_for);
        }
        syntax
    }
}

fn payload(payload: &Payload) -> String {
    let size = counted(payload.size(), "byte");
    match payload {
        Payload::File { .. } => format!("copy {size}"),
        Payload::Zeros(_) => format!("zero-fill {size}"),
    }
}

fn reloc(rela: &Rela, symbols: &Symbols) -> String {
    // Without its prefix, R_XTENSA_32 would read as a number.
    let name = rela.reloc_type().to_string();
    let name = name
        .strip_prefix("R_XTENSA_")
        .filter(|short| !short.starts_with("32"))
        .unwrap_or(&name);
    let number = rela.number;
    let site = symbols.link_name(rela.site);
    match rela.kind() {
        RelocKind::None => format!("#{number} {name}"),
        RelocKind::LowHalf | RelocKind::HighHalf => {
            format!(
                "#{number} {name} {site} ← {}",
                symbols.link_name(LinkAddr(rela.addend))
            )
        }
        _ => format!("#{number} {name} {site}"),
    }
}

impl Code {
    /// With names for its targets.
    pub fn text(&self, pc: Addr, symbols: &Symbols) -> String {
        self.decoded()
            .syntax(pc, &|target| symbols.name(target))
            .to_string()
    }
}

fn instruction(step: &Step, symbols: &Symbols) -> String {
    let text = step.code().text(step.pc, symbols);
    let outcome = |&effect: &Effect| match effect {
        Effect::Mpu {
            attributes,
            address,
        } => {
            let state = if address & 1 == 1 {
                attributes.rights(Ring::Kernel).to_string()
            } else {
                "off".into()
            };
            Some(format!(
                "entry {} from {:#x} {state}",
                attributes.entry(),
                address & !0xFFF
            ))
        }
        Effect::Special { special, value } | Effect::Implicit { special, value } => {
            Some(format!("{special} = {value:#x}"))
        }
        Effect::Loop { count, .. } => Some(format!("LCOUNT = {count:#x}")),
        Effect::Call { .. } | Effect::Return | Effect::WindowReturn { .. } => {
            let target = symbols.name(step.next);
            (!text.ends_with(&target)).then(|| format!("→ {target}"))
        }
        Effect::Store { address, value, .. } => Some(format!("[{address}] = {value:#x}")),
        _ => step
            .result_of(effect)
            .map(|(register, value)| format!("{register} = {value:#x}")),
    };
    match step
        .effects()
        .iter()
        .filter_map(outcome)
        .collect::<Vec<_>>()
        .join(", ")
    {
        outcomes if outcomes.is_empty() => format!("{} {text}", step.pc),
        outcomes => format!("{} {text} ; {outcomes}", step.pc),
    }
}

fn stopped(Stop { core, pc, reason }: &Stop, symbols: &Symbols) -> String {
    let at = symbols.describe(*pc);
    match reason {
        StopReason::Waiti => format!("core {core} waits (waiti) at {at}"),
        StopReason::Halt => format!("core {core} halts at {at}"),
        StopReason::Spin => format!("core {core} jumps to itself at {at}"),
        StopReason::Exit(code) => format!("core {core} exits (simcall) with code {code} at {at}"),
        StopReason::Bundle { length, format } => {
            let format = format.map_or(String::new(), |format| format!(", format {format}"));
            format!(
                "core {core} stops at {at}: a FLIX bundle ({length} bytes{format}), which the \
                 model does not run"
            )
        }
        StopReason::AtBundle { encoding, bytes } => {
            let bundle =
                Bundle::at_start_of(bytes, *encoding).syntax(*pc, &|target| symbols.name(target));
            format!("core {core} stops at {at}: the model does not run the FLIX bundle {bundle}")
        }
        StopReason::NotModelled { word } => {
            format!(
                "core {core} stops at {at}: {} is not modelled",
                Code::Scalar(*word).text(*pc, symbols)
            )
        }
        StopReason::StepLimit => {
            format!(
                "core {core} stops at {at}: it reached the step limit; raise it with --max-steps"
            )
        }
        StopReason::MemoryLimit => {
            format!(
                "core {core} stops at {at}: the run has written to more memory than the model keeps"
            )
        }
    }
}

fn claimed(Claim { core, action, .. }: &Claim) -> String {
    match action {
        ClaimAction::Read(word) => format!("read {word:#010x} from DRAM[0] of core {core}"),
        ClaimAction::Decide(_, ClaimVerdict::Ready) => {
            format!("core {core} shows the ready word: claim it")
        }
        ClaimAction::Decide(_, ClaimVerdict::Taken) => {
            format!("status 8: another instance holds core {core}")
        }
        ClaimAction::Decide(word, ClaimVerdict::Incompatible) => {
            format!(
                "status 8: the image on core {core} is incompatible, with {word:#010x} in DRAM[0]"
            )
        }
        ClaimAction::Write(word) => {
            format!("write {word:#010x} to DRAM[0] of core {core}; boot_state = 1")
        }
        ClaimAction::ReadFailed => {
            format!("the read of DRAM[0] of core {core} fails; boot_state stays 0")
        }
        ClaimAction::WriteFailed => {
            format!("the write to DRAM[0] of core {core} fails; boot_state stays 0")
        }
    }
}
