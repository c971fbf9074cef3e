//! Drawings of what a core does.

use super::pieces::drawing;
use super::{Drawing, mpu};
use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::address::{Addr, CoreId};
use q7dbg::isa::meaning::Action;
use q7dbg::isa::mpu::{Attributes, Ring};
use q7dbg::isa::{AddressRegister, Field, Role, Special};
use q7dbg::model::event::{Effect, Executed, FrameMove, Mover, Step, Stop, StopReason};
use q7dbg::model::event::{Event, FindingCode};
use q7dbg::model::{Span, State};
use q7dbg::run::Remedy;
use q7dbg::text::counted;
use ratatui::text::Line;

pub fn start(scene: &Scene, core: CoreId) -> Drawing {
    let facts = vec![
        scene.fact(
            "pc",
            scene.symbols().describe(scene.moment.after.core(core).pc),
            "",
        ),
        scene.fact("PRID", core, "the only thing that tells the cores apart"),
    ];
    drawing(
        format!("Core {core} leaves reset"),
        [
            facts,
            scene.remark(
                "Its registers are 0 (assumed), its MPU is disabled, and register windows are off.",
            ),
        ],
    )
}

pub fn step(scene: &Scene, step: &Step) -> Drawing {
    let symbols = scene.symbols();
    let operations =
        step.operations()
            .into_iter()
            .flat_map(|executed| match executed.effects.first() {
                Some(&Effect::Special { special, value }) => {
                    special_write(scene, step, special, value)
                }
                Some(&Effect::Mpu {
                    attributes,
                    address,
                }) => mpu_write(scene, step, attributes, address),
                Some(Effect::Entry { .. } | Effect::WindowReturn { .. }) => {
                    [operands(scene, step, &executed), rotation(scene, step)].concat()
                }
                _ => operands(scene, step, &executed),
            });
    let effect: Lines = operations
        .chain(
            symbols
                .whereabouts(step.pc)
                .map(|place| row![scene.theme.dim(format!("in     {place}"))]),
        )
        .collect();
    let source = symbols.source_at(step.pc);
    let comment = source
        .and_then(|source| source.comment())
        .map(|comment| scene.prose(Ink::Comment, &format!("# {comment}")))
        .unwrap_or_default();
    let topic = source
        .map(|source| {
            // The topic is about all the code under the label, not just this instruction.
            let place = scene.symbols().name(step.pc);
            let label = place.split('+').next().unwrap_or_default();
            scene.remark(&if source.topic().is_empty() {
                String::new()
            } else {
                format!("{label}: {}", source.topic().join(" "))
            })
        })
        .unwrap_or_default();
    let fits = effect.len() + comment.len() + topic.len() <= scene.height || scene.is_focused;
    let gap = if effect.len() + comment.len() + topic.len() < scene.height {
        vec![Line::default()]
    } else {
        Vec::new()
    };
    let title = format!(
        "{} at {}",
        step.code().text(step.pc, symbols),
        symbols.name(step.pc)
    );
    drawing(
        title,
        [effect, comment, gap, if fits { topic } else { Vec::new() }],
    )
}

/// Draws what the operation read, and what came of it.
fn operands(scene: &Scene, step: &Step, executed: &Executed) -> Lines {
    let theme = scene.theme;
    let symbols = scene.symbols();
    let before = scene.moment.before.core(step.core);
    let meaning = executed.operation.meaning();
    let operation = executed.operation;
    // Small numbers get no name, because they would all be named after the reset vector.
    let name = |value: u32| {
        symbols
            .known_name(Addr(value))
            .filter(|name| value >= 0x1000 || (value > 0xFF && !name.contains('+')))
            .unwrap_or_default()
    };
    let line = |verb: &str, place: String, ink, value: u32| {
        row![
            theme.dim(format!("{verb:7}")),
            theme.address(format!("{place:3} ")),
            theme.paint(ink, format!("{value:#010x}")),
            theme.dim(format!("  {}", name(value)))
        ]
    };
    let reads = |register: AddressRegister| {
        line("reads", register.to_string(), Ink::Text, before.a(register))
    };
    let mut lines: Lines = meaning.registers_read().into_iter().map(reads).collect();
    let memory = |verb: &str, span: Span| {
        row![
            theme.dim(format!("{verb:7}")),
            format!("{} at ", counted(span.region.size, "byte")),
            theme.address(span.start()),
            theme.dim(format!(
                "  {}",
                symbols.name_of_bytes(span.region).unwrap_or_default()
            ))
        ]
    };
    let told = |verb: &str, text: String| row![theme.dim(format!("{verb:7}")), text];
    for &effect in &executed.effects {
        let verb = if matches!(effect, Effect::Store { .. } | Effect::StoreWide { .. }) {
            "stores"
        } else {
            "loads"
        };
        lines.extend(step.bytes_of(effect).map(|span| memory(verb, span)));
        lines.extend(
            step.result_of(effect)
                .map(|(register, value)| line("sets", register.to_string(), Ink::Changed, value)),
        );
        lines.extend(match effect {
            Effect::Implicit { special, value } => {
                Some(line("sets", special.to_string(), Ink::Changed, value))
            }
            Effect::External { register, value } => {
                Some(line("sets", register.to_string(), Ink::Changed, value))
            }
            Effect::ExternalAccess {
                register,
                is_modelled: false,
            } => Some(told(
                "",
                format!("{register} is not modelled, and reads 0 (assumed)"),
            )),
            Effect::Loop { count, end } if step.next != end => Some(told(
                "loops",
                format!("{} up to {end}", counted(u64::from(count) + 1, "time")),
            )),
            Effect::Cache { address } => Some(told(
                "line",
                format!("{address}; the model keeps no cache, so nothing changes"),
            )),
            _ => None,
        });
    }
    let has_stored = executed
        .effects
        .iter()
        .any(|effect| matches!(effect, Effect::Store { .. }));
    lines.extend(match (meaning.action, operation.arguments()) {
        (Action::StoreExclusive, _) if !has_stored => Some(told(
            "fails",
            "the monitor is not armed for this address".into(),
        )),
        (_, [_, half]) if half.role == Role::Half => Some(told(
            "",
            format!("{} << 16 | {:#06x}", meaning.register(0), half.value),
        )),
        _ => None,
    });
    match meaning
        .target(step.pc)
        .filter(|_| matches!(meaning.action, Action::Branch(_)))
    {
        _ if step.looped => lines.push(told(
            "loops",
            format!(
                "back to {}; LCOUNT is now {}",
                step.next,
                before.special(Special::Lcount).wrapping_sub(1)
            ),
        )),
        _ if step.next != step.end() => {
            lines.push(told("goes", format!("to {}", symbols.describe(step.next))))
        }
        Some(target) if target != step.next => {
            lines.push(told("", "the branch is not taken".into()))
        }
        _ => {}
    }
    lines
}

fn special_write(scene: &Scene, step: &Step, special: Special, value: u32) -> Lines {
    let theme = scene.theme;
    let old = scene.moment.before.core(step.core).special(special);
    let change = row![
        theme.address(special),
        format!("  {old:#010x} → "),
        theme.paint(Ink::Changed, format!("{value:#010x}"))
    ];
    let meaning = |field: &Field| match field.meaning(value) {
        word @ ("on" | "off") => word.to_owned(),
        meaning => format!("{} {meaning}", field.of(value)),
    };
    match special.fields() {
        [] => [
            vec![change],
            scene.remark(&format!("{special}: {}.", special.purpose())),
        ]
        .concat(),
        fields => [
            vec![change],
            scene.bit_fields(value, &fields.iter().collect::<Vec<_>>(), meaning),
        ]
        .concat(),
    }
}

fn mpu_write(scene: &Scene, step: &Step, attributes: Attributes, address: u32) -> Lines {
    let mpu = scene.moment.after.core(step.core).mpu();
    let number = attributes.entry();
    let [kernel, user] = [Ring::Kernel, Ring::User].map(|ring| attributes.rights(ring));
    let covers = match (number < mpu.entries.len(), address & 1 == 1) {
        (false, _) => "there is no such entry, so nothing changes".into(),
        (true, false) => "disabled".into(),
        (true, true) => format!("enabled: {}", mpu.range_of(number)),
    };
    let rights = format!(
        "rights {}: kernel {kernel}, user {user}",
        Attributes::RIGHTS.of(attributes.0)
    );
    let mut lines = vec![
        scene.fact(
            "attributes",
            format!("{:#010x}", attributes.0),
            format!("entry {number}, {}", attributes.memory_type()),
        ),
        scene.fact("", "", rights),
        scene.fact("address", format!("{address:#010x}"), covers),
    ];
    lines.extend((scene.debugger.core() == step.core).then(|| mpu::map(scene)));
    lines
}

/// The eight groups of eight registers, and which are in view before and after.
fn rotation(scene: &Scene, step: &Step) -> Lines {
    let line = |label: &str, state: &State| {
        let core = state.core(step.core);
        let group = |group: u8| match (group + 8 - core.window().pane()) % 8 {
            0 => scene.theme.paint(Ink::Focus, "[a0-7 "),
            1 => scene.theme.paint(Ink::Focus, "a8-15]"),
            behind if 8 - behind <= core.resident_callers => scene.theme.address(" ▒▒▒▒ "),
            _ => scene.theme.dim(" ···· "),
        };
        [scene.theme.dim(format!("{label:7}"))]
            .into_iter()
            .chain((0..8).map(group))
            .collect()
    };
    vec![
        line("before", &scene.moment.before),
        line("after", &scene.moment.after),
        row![
            scene
                .theme
                .dim("       the 64 registers; ▒ is a caller's frame")
        ],
    ]
}

pub fn frame(scene: &Scene, frame: &FrameMove, is_spill: bool) -> Drawing {
    let register = |number: usize| {
        [
            scene.theme.address(format!("a{number} ")),
            format!("{:08x}   ", frame.values[number]).into(),
        ]
    };
    let registers = [0..4, 4..8]
        .map(|numbers| numbers.flat_map(register).collect::<Line>())
        .to_vec();
    let (title, story) = if is_spill {
        (
            "Window spill",
            "Seven frames fill the registers. To make room, the oldest goes to the 32 bytes \
             below its callee's stack pointer.",
        )
    } else {
        (
            "Window fill",
            "The caller's frame was spilled, and comes back from the 32 bytes below this stack \
             pointer.",
        )
    };
    let remark = match frame.mover {
        Mover::Vector => "The dispatch vector's last eight instructions did this.",
        Mover::Model { .. } => {
            "This firmware has no dispatch vector to do that, so the model does it (assumed)."
        }
    };
    drawing(
        format!("{title} at {}", frame.at.address),
        [
            registers,
            scene.prose(Ink::Text, story),
            scene.remark(remark),
        ],
    )
}

const MOST_POLLED: usize = 8;

/// What a polling core reads besides the bytes that its sentence names, and how to go on.
fn polling(scene: &Scene) -> Lines {
    let key = scene.keymap.label(crate::tui::action::Action::Remedy);
    let (all, symbols) = (scene.debugger.awaited(), scene.symbols());
    let mut lines = match &scene.debugger.uart {
        Some(uart) => scene.prose(Ink::Focus, &format!("Press {key} to add a UART: {uart}.")),
        None if all.is_empty() => Lines::new(),
        None => scene.prose(
            Ink::Focus,
            &format!("Press {key} to give it a value, and go on."),
        ),
    };
    for other in all.iter().skip(1).take(MOST_POLLED) {
        let test = other
            .goal(symbols)
            .map(|goal| format!(", and goes the same way {goal}"));
        lines.extend(scene.prose(
            Ink::Dim,
            &format!(
                "It also reads {}{}.",
                other.held(symbols),
                test.unwrap_or_default()
            ),
        ));
    }
    lines
}

pub fn sleep(scene: &Scene, stop: Stop) -> Drawing {
    let sentence = match stop.reason {
        StopReason::Polling => scene.prose(
            Ink::Text,
            &scene
                .timeline()
                .stop_sentence(scene.debugger.cursor(), stop)
                .to_string(),
        ),
        _ => scene.sentence(),
    };
    drawing(
        format!("Core {} sleeps", stop.core),
        [sentence, polling(scene)],
    )
}

pub fn stop(scene: &Scene, stop: &Stop) -> Drawing {
    let before = scene.timeline().event(scene.debugger.cursor() - 1);
    let is_after_a_device = before.is_ok_and(|event| matches!(&*event, Event::Finding(finding) if finding.code() == FindingCode::UnmodelledDevice));
    let remark = match stop.reason {
        _ if is_after_a_device => {
            "It has started a device that the model lacks, as the event before says. This is no normal wait."
        }
        StopReason::Waiti => "It sleeps until the host or an interrupt wakes it.",
        StopReason::Polling => {
            "Nothing is left that could change those bytes. In firmware that is a normal end."
        }
        StopReason::Fault { .. } => "The fault is what fails the run.",
        StopReason::Exit(1..) => "An exit code other than 0 fails the run.",
        StopReason::Halt | StopReason::Spin | StopReason::Exit(_) => "This is a normal end.",
        StopReason::Bundle { .. }
        | StopReason::AtBundle { .. }
        | StopReason::SlotsClash { .. }
        | StopReason::Service(_)
        | StopReason::Descriptor { .. }
        | StopReason::FirmwareCode
        | StopReason::NotModelled { .. } => {
            "This is no failure. The model will not guess what the instruction does."
        }
        StopReason::Unpublished { .. } => {
            "This is no failure, and no fault of the code. Nobody has published what it would find there, and the model will not guess."
        }
        StopReason::StepLimit | StopReason::MemoryLimit => {
            "This is no failure; the run is only cut short."
        }
    };
    let key = scene.keymap.label(crate::tui::action::Action::Remedy);
    let offer = match stop.reason {
        StopReason::StepLimit => scene.prose(Ink::Focus, &format!("Press {key} to run further.")),
        StopReason::AtBundle { .. } if let Some(remedy @ Remedy::Unconfirmed) = scene.remedy => {
            scene.prose(
                Ink::Focus,
                &format!(
                    "Press {key} to run it again {remedy}. Such operations have often proved wrong."
                ),
            )
        }
        _ => polling(scene),
    };
    let done = counted(
        scene.moment.after.core(stop.core).instructions,
        "instruction",
    );
    drawing(
        format!("Core {} stops after {done}", stop.core),
        [scene.sentence(), offer, scene.remark(remark)],
    )
}
