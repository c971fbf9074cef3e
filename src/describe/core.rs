//! Sentences for what a core does.

use crate::address::Addr;
use crate::isa::Code;
use crate::isa::flix::Bundle;
use crate::isa::mpu::Ring;
use crate::model::event::*;
use crate::symbols::Symbols;

impl Code {
    /// With names for its targets.
    pub fn text(&self, pc: Addr, symbols: &Symbols) -> String {
        self.decoded()
            .syntax(pc, &|target| symbols.name(target))
            .to_string()
    }
}

pub fn instruction(step: &Step, symbols: &Symbols) -> String {
    let text = step.code().text(step.pc, symbols);
    let outcome = |effect: Effect| match effect {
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
        .filter_map(outcome)
        .collect::<Vec<_>>()
        .join(", ")
    {
        outcomes if outcomes.is_empty() => format!("{} {text}", step.pc),
        outcomes => format!("{} {text} ; {outcomes}", step.pc),
    }
}

pub fn fault(fault: &Fault, symbols: &Symbols) -> String {
    let at = symbols.describe(fault.pc);
    let cause = fault.explanation();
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
