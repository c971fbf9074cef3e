//! Sentences for what a core does.

use super::parts::{Consequence, Sentence};
use crate::address::{Addr, Region};
use crate::isa::flix::{Bundle, Obstacle, OperationRow, Slot};
use crate::isa::meaning::Action;
use crate::isa::mpu::{Access, Ring};
use crate::isa::{Code, Decoded, Grade, word_of};
use crate::model::event::*;
use crate::model::{CoreState, Span};
use crate::symbols::Symbols;
use crate::target::Unpublished;
use crate::text::counted;

impl Code {
    /// The instruction at `pc` in assembly syntax, with names for its targets.
    pub fn text(&self, pc: Addr, symbols: &Symbols) -> String {
        self.decoded()
            .syntax(pc, &|target| symbols.name(target))
            .to_string()
    }
}

/// What came of some effects, where that is worth saying. A vector shows its first words.
pub fn outcomes(step: &Step, effects: &[Effect], symbols: &Symbols) -> Vec<Consequence> {
    effects
        .iter()
        .filter_map(|&effect| outcome(step, effect, symbols))
        .collect()
}

fn outcome(step: &Step, effect: Effect, symbols: &Symbols) -> Option<Consequence> {
    let words = || {
        step.data_of(effect)
            .chunks(4)
            .take(4)
            .map(word_of)
            .collect()
    };
    let set = |name: &dyn ToString, value| Consequence::Set(name.to_string(), vec![value]);
    Some(match effect {
        Effect::SetWide { register, .. } => Consequence::Set(register.to_string(), words()),
        Effect::StoreWide { address, .. } => Consequence::Store(address, None, words()),
        Effect::External { register, value } => set(&register, value),
        Effect::ExternalAccess {
            register,
            is_modelled: false,
        } => Consequence::Remark(format!(
            "{register} is not modelled: it reads 0 and ignores writes"
        )),
        Effect::Mpu {
            attributes,
            address,
        } => {
            let rights = (address & 1 == 1).then(|| attributes.rights(Ring::Kernel).to_string());
            let (entry, state) = (attributes.entry(), rights.unwrap_or("off".into()));
            Consequence::Remark(format!(
                "entry {entry} from {:#x} {state}",
                address & !0xFFF
            ))
        }
        Effect::Special { special, value } | Effect::Implicit { special, value } => {
            set(&special, value)
        }
        Effect::Loop { count, .. } => set(&"LCOUNT", count),
        Effect::Call { .. }
        | Effect::Return
        | Effect::WindowReturn { .. }
        | Effect::EnterHandler
        | Effect::Resume => Consequence::Remark(format!("→ {}", symbols.name(step.next))),
        Effect::Store {
            address,
            value,
            width,
            ..
        } => {
            let member = symbols.member_at(Region::new(address, width.into()));
            Consequence::Store(address, member, vec![value])
        }
        _ => step
            .result_of(effect)
            .map(|(register, value)| set(&register, value))?,
    })
}

/// Why the operation in a slot of the bundle with these `bits` may do something else on a device.
pub fn caveat(slot: Slot, bits: u128) -> Option<&'static str> {
    let is_stand_in = |row: &OperationRow| matches!(row.read(bits).meaning().action, Action::Vector(op) if op.is_stand_in);
    match (slot.is_unconfirmed(), slot.has_grade(Grade::Assumed)) {
        (true, _) if is_stand_in(slot.row?) => {
            Some("an unconfirmed stand-in for a step of division")
        }
        (true, _) => Some("unconfirmed"),
        (_, true) if is_stand_in(slot.row?) => Some("a stand-in for a step of division"),
        (_, is_assumed) => is_assumed.then_some("assumed"),
    }
}

pub fn instruction(step: &Step, symbols: &Symbols) -> Sentence {
    let decoded = step.code().decoded();
    let mut consequences = outcomes(step, &Vec::from_iter(step.effects()), symbols);
    let (name, mut brief_verb) = (|target| symbols.name(target), None);
    let mut operation = None;
    match decoded {
        // A direct call has named its target already.
        Decoded::Scalar(own) if step.is_call() && own.meaning().target(step.pc).is_some() => {
            consequences.clear()
        }
        Decoded::Bundle(bundle) => {
            let at_work = bundle
                .operations()
                .into_iter()
                .flatten()
                .filter(|own| own.mnemonic != "nop");
            let texts = Vec::from_iter(at_work.map(|own| own.syntax(step.pc, &name).to_string()));
            let mnemonics = Vec::from_iter(texts.iter().filter_map(|text| text.split(' ').next()));
            operation = (!texts.is_empty()).then(|| format!("{{ {} }}", mnemonics.join("; ")));
            brief_verb = (!texts.is_empty()).then(|| format!("{{ {} }}", texts.join("; ")));
            let remark = |(number, slot): (usize, Slot)| {
                Some(Consequence::Caveat(number, caveat(slot, bundle.bits)?))
            };
            consequences.extend(bundle.slots().enumerate().filter_map(remark));
        }
        _ => {}
    }
    let verb = decoded.syntax(step.pc, &name).to_string();
    Sentence {
        operation: operation.or_else(|| verb.split(' ').next().map(str::to_owned)),
        brief_verb,
        pc: Some(step.pc),
        joint: " ; ",
        consequences,
        ..verb.into()
    }
}

pub(crate) fn vector_entry(entry: &VectorEntry, symbols: &Symbols) -> Sentence {
    let cause = match entry.cause {
        EntryCause::Fault => "an exception".into(),
        EntryCause::DoubleFault => "a double exception".into(),
        EntryCause::Interrupt(line) => format!("an interrupt on line {line}"),
        EntryCause::Overflow => "a window overflow".into(),
        EntryCause::SpillAll => "a spill for spillw".into(),
        EntryCause::Underflow => "a window underflow".into(),
    };
    let verb = format!(
        "takes {cause} at {}, and goes",
        symbols.describe(entry.from)
    );
    Sentence::by(entry.core, verb).leading(" to ", symbols.name(entry.to))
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

pub fn sleep(sleep: &Sleep, symbols: &Symbols) -> Sentence {
    let Stop { core, pc, reason } = sleep.stop;
    let at = symbols.describe(pc);
    match reason {
        StopReason::Polling => Sentence {
            note: Some(awaited(&sleep.polled, symbols)),
            ..Sentence::by(core, "polls").at(format!("{at}, and sleeps"))
        },
        _ => Sentence::by(core, "sleeps").at(format!("{at} until an interrupt")),
    }
}

/// A note on the bytes that a polling loop reads, with their values.
pub fn awaited(polled: &[Polled], symbols: &Symbols) -> (String, String) {
    const MOST_NAMED: usize = 8;
    let words = Polled::awaited_among(polled);
    let size = |(span, _): &(Span, u32)| counted(span.region.size, "byte");
    let held = |(span, value): &(Span, u32)| {
        format!("{} = {value:#x}", symbols.describe(span.region.base))
    };
    let Some((first, others)) = words[..words.len().min(MOST_NAMED)].split_first() else {
        let note = "it reads no data, so only an interrupt could end its loop";
        return (String::new(), note.into());
    };
    let mut note = held(first);
    note.extend(
        others
            .iter()
            .map(|word| format!(", {} at {}", size(word), held(word))),
    );
    if let further @ 1.. = words.len().saturating_sub(MOST_NAMED) as u64 {
        note += &format!(", {}", counted(further, "further word"));
    }
    (format!("it waits on {} at ", size(first)), note)
}

fn obstacle(bundle: &Bundle) -> String {
    let Some((slot, obstacle)) = bundle.obstacle() else {
        return match bundle.table {
            Some(_) => "the release that recorded this could not run it, though this one can",
            None => "its format is not known",
        }
        .into();
    };
    match obstacle {
        Obstacle::Unknown => format!("the operation in slot {slot} is not known"),
        Obstacle::NotModelled(row) => format!("{} in slot {slot} is not modelled", row.mnemonic),
        Obstacle::Pattern(row, number) => format!(
            "pattern {number} of {} in slot {slot} is not known",
            row.mnemonic
        ),
        Obstacle::Unconfirmed(row) => format!(
            "{} in slot {slot} is unconfirmed, and runs only with --unconfirmed",
            row.mnemonic
        ),
    }
}

pub fn fault(fault: &Fault, symbols: &Symbols) -> Sentence {
    let (cause, code) = (
        fault.cause.explanation(fault.address),
        fault.cause.exccause(),
    );
    let sentence = Sentence::by(fault.core, "faults").at(symbols.describe(fault.pc));
    sentence.because(format!("{cause} (EXCCAUSE {code:#05x})"))
}

pub fn stop(&Stop { core, pc, reason }: &Stop, symbols: &Symbols) -> Sentence {
    let does = |verb: &str| Sentence::by(core, verb).at(symbols.describe(pc));
    let cause = match reason {
        StopReason::Waiti => return does("waits (waiti)"),
        StopReason::Halt => return does("halts"),
        StopReason::Spin => return does("jumps to itself"),
        StopReason::Polling => return does("polls"),
        StopReason::Exit(code) => return does(&format!("exits (simcall) with code {code}")),
        StopReason::Fault {
            cause,
            pc: first,
            address,
        } => {
            let [at, first] = [pc, first].map(|pc| symbols.describe(pc));
            let place = format!("{at}, since no handler returned from the fault at {first}");
            return does("halts").at(place).because(cause.explanation(address));
        }
        StopReason::Bundle { length, format } => {
            let format = format.map_or(String::new(), |format| format!(", format {format}"));
            format!("a FLIX bundle ({length} bytes{format}), which the model does not run")
        }
        StopReason::AtBundle { encoding, bytes }
        | StopReason::SlotsClash {
            encoding, bytes, ..
        } => {
            let bundle = Bundle::at_start_of(&bytes, encoding);
            let cause = match reason {
                StopReason::SlotsClash {
                    slots: [SlotId(one), SlotId(other)],
                    ..
                } => format!("slots {one} and {other} write one register, or both branch"),
                _ => obstacle(&bundle),
            };
            let syntax = bundle.syntax(pc, &|target| symbols.name(target));
            format!("{cause}, in the FLIX bundle {syntax}")
        }
        StopReason::FirmwareCode => "the real firmware's code there is not modelled".into(),
        StopReason::Unpublished {
            what,
            access,
            address,
        } => unpublished(what, access, address),
        StopReason::Descriptor { at, control } => format!(
            "the iDMA descriptor at {at}, with control word {control:#x}, is of a kind that is not \
             modelled"
        ),
        StopReason::Service(number) => format!(
            "simcall service {number} is not modelled, other than exit (1), a write (4) or a close \
             (6) of the console, and the start-up calls"
        ),
        StopReason::NotModelled { word } => {
            format!("{} is not modelled", Code::Scalar(word).text(pc, symbols))
        }
        StopReason::StepLimit => "it reached the step limit; raise it with --max-steps".into(),
        StopReason::MemoryLimit => "the run has written to more memory than the model keeps".into(),
    };
    does("stops").because(cause)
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
    /// The name of a frame that was entered for this cause, as a call stack shows it.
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

/// The addresses whose names a step's sentence may have.
pub(crate) fn named_addresses(step: &Step) -> impl Iterator<Item = Addr> {
    let operations = step.code().decoded().operations().into_iter().flatten();
    let stored = |effect| match effect {
        Effect::Store { address, .. } => Some(address),
        _ => None,
    };
    let leaves = step.effect_kinds().intersects(CoreState::CHANGING_CALLS);
    operations
        .filter_map(|own| own.meaning().target(step.pc))
        .chain(step.effects().filter_map(stored))
        .chain(leaves.then_some(step.next))
}

/// All that the sentence of an event depends on beside the names, for the events that come with every few calls or with
/// every interrupt.
pub(crate) fn routine_wording(event: &Event) -> Option<[u32; 5]> {
    let [a, b, c, d] = match event {
        Event::Spill(frame) | Event::Fill(frame) => [frame.at.address.0, 0, 0, 0],
        &Event::Vector(VectorEntry {
            core,
            cause,
            from,
            to,
            ..
        }) => {
            let cause = match cause {
                EntryCause::Interrupt(line) => line.number().into(),
                EntryCause::Overflow | EntryCause::Underflow => 0,
                _ => return None,
            };
            [core.index() as u32, cause, from.0, to.0]
        }
        Event::Timer(tick) => [
            tick.timer as u32,
            tick.line.number().into(),
            tick.skipped_to.is_some().into(),
            0,
        ],
        _ => return None,
    };
    Some([event.kind() as u32, a, b, c, d])
}

/// The operand that decides which words an effect adds to its sentence. Two effects of one shape that
/// agree in it read alike, apart from their numbers.
#[inline(always)]
pub(crate) fn wording(step: &Step, effect: &FlatEffect) -> u32 {
    use EffectKind::*;
    match effect.shape.kind() {
        Nothing | Set | Load | Special | Implicit | Loop | Entry | Cache | Arm | Disarm
        | LeaveHandler | SetWide | Read | StoreWide => 0,

        // These add a member's name, or a register's.
        Store | External | ExternalAccess | Mpu => effect.second,
        Call | Return | WindowReturn | EnterHandler | Resume => step.next.0,
    }
}
