//! Sentences for what a core does.

use crate::address::Addr;
use crate::isa::flix::{Bundle, Slot};
use crate::isa::mpu::{Access, Ring};
use crate::isa::{Code, Decoded, Grade};
use crate::model::Span;
use crate::model::event::*;
use crate::symbols::Symbols;
use crate::target::Unpublished;
use crate::text::counted;

impl Code {
    /// With names for its targets.
    pub fn text(&self, pc: Addr, symbols: &Symbols) -> String {
        self.decoded()
            .syntax(pc, &|target| symbols.name(target))
            .to_string()
    }
}

/// What came of some effects, where that is worth saying. A vector shows its first words.
pub fn outcomes(step: &Step, effects: &[Effect], symbols: &Symbols) -> Vec<String> {
    effects
        .iter()
        .filter_map(|&effect| outcome(step, effect, symbols))
        .collect()
}

fn outcome(step: &Step, effect: Effect, symbols: &Symbols) -> Option<String> {
    let words = || {
        Vec::from_iter(
            step.data_of(effect)
                .chunks(4)
                .take(4)
                .map(|word| format!("{:#x}", crate::isa::word_of(word))),
        )
        .join(" ")
    };
    match effect {
        Effect::SetWide { register, .. } => Some(format!("{register} = {} ...", words())),
        Effect::StoreWide { address, .. } => Some(format!("[{address}] = {} ...", words())),
        Effect::External { register, value } => Some(format!("{register} = {value:#x}")),
        Effect::ExternalAccess {
            register,
            is_modelled: false,
        } => Some(format!(
            "{register} is not modelled: it reads 0 and ignores writes"
        )),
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
        Effect::Call { .. }
        | Effect::Return
        | Effect::WindowReturn { .. }
        | Effect::EnterHandler
        | Effect::Resume => Some(format!("→ {}", symbols.name(step.next))),
        Effect::Store {
            address,
            value,
            width,
            ..
        } => {
            let member = symbols.member_at(crate::address::Region::new(address, width.into()));
            Some(format!(
                "[{address}{}] = {value:#x}",
                member.map_or(String::new(), |member| format!(" <{member}>"))
            ))
        }
        _ => step
            .result_of(effect)
            .map(|(register, value)| format!("{register} = {value:#x}")),
    }
}

pub fn instruction(step: &Step, symbols: &Symbols) -> String {
    let decoded = step.code().decoded();
    let text = decoded
        .syntax(step.pc, &|target| symbols.name(target))
        .to_string();
    let is_news = |outcome: &String| {
        !outcome
            .strip_prefix("→ ")
            .is_some_and(|target| text.ends_with(target))
    };
    let mut outcomes: Vec<_> = outcomes(step, &Vec::from_iter(step.effects()), symbols)
        .into_iter()
        .filter(is_news)
        .collect();
    if let Decoded::Bundle(bundle) = decoded {
        let assumed = bundle
            .slots()
            .enumerate()
            .filter(|(_, slot)| slot.has_grade(Grade::Assumed));
        outcomes.extend(assumed.map(|(number, _)| format!("slot {number} is assumed")));
    }
    match outcomes.is_empty() {
        true => format!("{} {text}", step.pc),
        false => format!("{} {text} ; {}", step.pc, outcomes.join(", ")),
    }
}

pub fn vector_entry(entry: &VectorEntry, symbols: &Symbols) -> String {
    let cause = match entry.cause {
        EntryCause::Fault => "an exception".into(),
        EntryCause::DoubleFault => "a double exception".into(),
        EntryCause::Interrupt(line) => format!("an interrupt on line {line}"),
        EntryCause::Overflow => "a window overflow".into(),
        EntryCause::SpillAll => "a spill for spillw".into(),
        EntryCause::Underflow => "a window underflow".into(),
    };
    format!(
        "core {} takes {cause} at {}, and goes to {}",
        entry.core,
        symbols.describe(entry.from),
        symbols.name(entry.to)
    )
}

pub fn tick(
    Tick {
        timer,
        line,
        skipped_to,
        ..
    }: &Tick,
) -> String {
    let verb = if skipped_to.is_some() {
        "runs on to"
    } else {
        "reaches"
    };
    format!("CCOUNT {verb} {timer}, so line {line} is pending")
}

pub fn sleep(sleep: &Sleep, symbols: &Symbols) -> String {
    let Stop { core, pc, reason } = sleep.stop;
    let at = symbols.describe(pc);
    match reason {
        StopReason::Polling => format!(
            "core {core} polls at {at}, and sleeps: {}",
            awaited(&sleep.polled, symbols)
        ),
        _ => format!("core {core} sleeps at {at} until an interrupt"),
    }
}

/// The bytes that a polling loop reads, with their values.
pub fn awaited(polled: &[Polled], symbols: &Symbols) -> String {
    const MOST_NAMED: usize = 8;
    let words = Polled::awaited_among(polled);
    let name = |(span, value): &(Span, u32)| {
        format!(
            "{} at {} = {value:#x}",
            counted(span.region.size, "byte"),
            symbols.describe(span.region.base)
        )
    };
    let mut names: Vec<_> = words.iter().take(MOST_NAMED).map(name).collect();
    names.extend(
        (words.len() > MOST_NAMED)
            .then(|| counted((words.len() - MOST_NAMED) as u64, "further word")),
    );
    if names.is_empty() {
        "it reads no data, so only an interrupt could end its loop".into()
    } else {
        format!("it waits on {}", names.join(", "))
    }
}

fn obstacle(bundle: &Bundle) -> String {
    match bundle.obstacle() {
        None => "its format is not known".into(),
        Some((number, Slot { row: None, .. })) => {
            format!("the operation in slot {number} is not known")
        }
        Some((number, Slot { row: Some(row), .. })) => {
            format!("{} in slot {number} is not modelled", row.mnemonic)
        }
    }
}

pub fn fault(fault: &Fault, symbols: &Symbols) -> String {
    let at = symbols.describe(fault.pc);
    let cause = fault.cause.explanation(fault.address);
    let code = fault.cause.exccause();
    format!(
        "core {} faults at {at}: {cause} (EXCCAUSE {code:#05x})",
        fault.core
    )
}

pub fn stop(Stop { core, pc, reason }: &Stop, symbols: &Symbols) -> String {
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
        StopReason::AtBundle { encoding, bytes }
        | StopReason::SlotsClash {
            encoding, bytes, ..
        } => {
            let bundle = Bundle::at_start_of(bytes, *encoding);
            let cause = match reason {
                StopReason::SlotsClash {
                    slots: [one, other],
                    ..
                } => format!(
                    "slots {} and {} write one register, or both branch",
                    one.0, other.0
                ),
                _ => obstacle(&bundle),
            };
            format!(
                "core {core} stops at {at}: {cause}, in the FLIX bundle {}",
                bundle.syntax(*pc, &|target| symbols.name(target))
            )
        }
        StopReason::Polling => format!("core {core} polls at {at}"),
        StopReason::FirmwareCode => {
            format!("core {core} stops at {at}: the real firmware's code there is not modelled")
        }
        &StopReason::Unpublished {
            what,
            access,
            address,
        } => {
            format!(
                "core {core} stops at {at}: {}",
                unpublished(what, access, address)
            )
        }
        StopReason::Descriptor {
            at: descriptor,
            control,
        } => format!(
            "core {core} stops at {at}: the iDMA descriptor at {descriptor}, with control word \
             {control:#x}, is of a kind that is not modelled"
        ),
        StopReason::Fault { cause, pc, address } => format!(
            "core {core} halts at {at}, since no handler returned from the fault at {}: {}",
            symbols.describe(*pc),
            cause.explanation(*address)
        ),
        StopReason::Service(number) => format!(
            "core {core} stops at {at}: simcall service {number} is not modelled, other than \
             exit (1), a write (4) or a close (6) of the console, and the start-up calls"
        ),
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

fn unpublished(what: Unpublished, access: Access, address: Addr) -> String {
    match (what, access) {
        (Unpublished::ContextWord(number), Access::Fetch) => format!(
            "it calls word {number} of the start symbol's context, a service that is not modelled"
        ),
        (Unpublished::ContextWord(number), _) => format!(
            "a {access} at {address} goes through word {number} of the start symbol's context, which is not modelled"
        ),
        (Unpublished::Shared, _) => format!(
            "a {access} at {address} goes through a pointer from the context's share service, whose data is not modelled"
        ),
        (Unpublished::Outside, _) => format!(
            "a {access} at {address} is outside IRAM and DRAM, and what lies there is not modelled; --memory {:#x}:0x1000 maps it as RAM",
            address.0 & !0xFFF
        ),
    }
}

impl EntryCause {
    /// For a call stack.
    pub fn name(self) -> String {
        match self {
            Self::Fault => "<exception>".into(),
            Self::DoubleFault => "<double exception>".into(),
            Self::Interrupt(line) => format!("<interrupt {line}>"),
            Self::Overflow | Self::SpillAll => "<window overflow>".into(),
            Self::Underflow => "<window underflow>".into(),
        }
    }
}
