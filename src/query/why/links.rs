//! For each kind of event: what it took a value from, and how to say so.

use super::{Definition, Input, Question, Tracer};
use crate::isa::meaning::{self, Output, Source};
use crate::isa::{Op, Special};
use crate::model::event::*;
use crate::model::{CoreState, EventIndex, Location, Place, Register, Span};
use crate::query::{Direction, find};
use crate::target::Side;
use crate::trace::TraceError;

fn input(label: impl Into<String>, question: Question, is_followed: bool) -> Input {
    Input {
        label: label.into(),
        question,
        is_followed,
    }
}

/// The bytes at `from` that match `span` at `to`.
fn source_of(span: Span, to: Location, from: Location) -> Span {
    from.bank
        .at(from.address + (span.region.base - to.address))
        .span(span.region.size)
}

/// The operation that wrote a place, or that chose the next instruction.
fn writer_of(step: &Step, place: Option<Place>) -> Option<(Executed, Output)> {
    let output = match place {
        None => Output::Pc,
        Some(Place::Bytes(_)) => Output::Memory,
        Some(Place::Register(_, Register::Address(_))) => Output::Register,
        Some(Place::Register(_, Register::Special(special))) => Output::Special(special),
        Some(Place::Register(_, Register::MpuEntry(_))) => Output::MpuEntry,
    };
    let writes = |&effect: &Effect| match place {
        Some(Place::Bytes(span)) => {
            matches!(effect, Effect::Store { .. })
                && step
                    .bytes_of(effect)
                    .is_some_and(|stored| stored.intersection(span).is_some())
        }
        _ => {
            let mut is_written = false;
            step.registers_written_by(effect, |register, _| {
                is_written |= place == Some(Place::Register(step.core, register))
            });
            is_written
        }
    };
    let is_writer = |executed: &Executed| match place {
        None => executed.operation.ends_flow() || executed.operation.is_call(),
        Some(_) => executed.effects.iter().any(writes),
    };
    Some((step.operations().into_iter().rfind(is_writer)?, output))
}

impl Tracer<'_> {
    /// The last event of `kind` before `index`.
    fn previous(&self, kind: Kind, index: EventIndex) -> Result<Option<EventIndex>, TraceError> {
        Ok(find(
            self.timeline,
            &KindSet::of(&[kind]),
            index.past(),
            Direction::Backward,
        )?
        .map(|event| event.index))
    }

    pub(super) fn inputs(&mut self, definition: &Definition) -> Result<Vec<Input>, TraceError> {
        let index = definition.event.index;
        let before = |place| Question::Place {
            place,
            count: index,
        };
        Ok(match (&*definition.event, definition.place) {
            (Event::Step(step), place) => self.inputs_of_step(definition, step, place)?,
            (Event::Transfer(transfer), Some(Place::Bytes(span))) => {
                let source = transfer.from.map(|from| source_of(span, transfer.to, from));
                source
                    .map(|source| input(source.to_string(), before(Place::Bytes(source)), true))
                    .into_iter()
                    .collect()
            }
            (Event::Splice(splice), Some(place)) => {
                let value = self.previous(Kind::WindowSelect, index)?;
                let site = self.previous(Kind::WindowSelect, value.unwrap_or_default())?;
                let decision = |label, event: Option<_>, is_followed| {
                    event.map(|event| input(label, Question::Event(event), is_followed))
                };
                // A word holds its own target; an immediate is simply replaced.
                let earlier = input(
                    "the bytes before the splice",
                    before(place),
                    splice.form.field().is_none(),
                );
                [
                    decision("the value's window", value, true),
                    decision("the site's window", site, false),
                    Some(earlier),
                ]
                .into_iter()
                .flatten()
                .collect()
            }
            (Event::WindowSelect(_), _) => self
                .previous(Kind::Reloc, index)?
                .map(|entry| input("the RELA entry", Question::Event(entry), true))
                .into_iter()
                .collect(),
            (Event::Spill(frame), Some(Place::Bytes(span))) => {
                let first = span.region.base - frame.at.address;
                let register =
                    |number: u32| Place::Register(frame.core, frame.window.register(number as u8));
                let numbers = first / 4..(first + span.region.size).div_ceil(4);
                numbers
                    .map(|number| {
                        input(
                            format!("a{number} of the spilled frame"),
                            before(register(number)),
                            true,
                        )
                    })
                    .collect()
            }
            (Event::Fill(frame), Some(Place::Register(_, Register::Address(physical)))) => {
                let number = frame.window.name_of(physical).unwrap_or_default().number();
                let saved = frame
                    .at
                    .bank
                    .at(frame.at.address + 4 * u32::from(number))
                    .span(4);
                vec![input(saved.to_string(), before(Place::Bytes(saved)), true)]
            }
            _ => Vec::new(),
        })
    }

    fn inputs_of_step(
        &mut self,
        definition: &Definition,
        step: &Step,
        written: Option<Place>,
    ) -> Result<Vec<Input>, TraceError> {
        let count = definition.event.index;
        let before = |place| Question::Place { place, count };
        let register = |register| Place::Register(step.core, register);
        let Some((executed, output)) = writer_of(step, written) else {
            // No operation wrote it: the hardware loop counted down.
            return Ok(written
                .map(|place| input("LCOUNT", before(place), true))
                .into_iter()
                .collect());
        };
        let state = self.timeline.state_before(count)?;
        let meaning = executed.operation.meaning();
        let core = state.core(step.core);
        let values = meaning.values(|register| core.a(register), |special| core.special(special));
        let inputs = meaning.inputs(
            output,
            values,
            if definition.only_low_half {
                0xFFFF
            } else {
                u32::MAX
            },
        );

        // Of several registers, the one nearest to the result: the pointer, where a pointer and an
        // index are added.
        let result = step.values().next().unwrap_or_default();
        let carriers =
            inputs
                .iter()
                .filter(|input| input.bits != 0)
                .filter_map(|input| match input.source {
                    Source::Register(register) => Some(register),
                    _ => None,
                });
        let nearest = carriers
            .min_by_key(|&register| (core.a(register).wrapping_sub(result) as i32).unsigned_abs());
        let bytes = |offset, size| {
            before(Place::Bytes(
                self.timeline.locate(step.core, step.pc + offset).span(size),
            ))
        };
        let as_input = |found: &meaning::Input| {
            let is_carrier = found.bits != 0;
            Some(match found.source {
                Source::Register(_)
                    if found.bits == 0 && executed.operation.op == Some(Op::Const16) =>
                {
                    return None;
                }
                Source::Register(name)
                    if found.bits == 0xFFFF && executed.operation.op == Some(Op::Const16) =>
                {
                    let place = register(step.window.register(name));
                    input(
                        "the upper half, from the register",
                        Question::LowHalf { place, count },
                        true,
                    )
                }
                Source::Register(name) => input(
                    name.to_string(),
                    before(register(step.window.register(name))),
                    Some(name) == nearest,
                ),
                Source::Special(special) => input(
                    special.to_string(),
                    before(register(Register::Special(special))),
                    is_carrier,
                ),
                Source::Memory => {
                    let loaded = executed
                        .effects
                        .iter()
                        .find_map(|&effect| step.bytes_of(effect))?;
                    input(loaded.to_string(), before(Place::Bytes(loaded)), true)
                }
                Source::Immediate => input("the immediate", bytes(1, 2), true),
                Source::Instruction if !executed.operation.is_call() => {
                    input("the instruction", bytes(0, step.code().length()), true)
                }
                Source::Instruction | Source::MpuEntry => return None,
            })
        };
        Ok(inputs.iter().filter_map(as_input).collect())
    }

    pub(super) fn text(&self, definition: &Definition) -> Result<String, TraceError> {
        let recipe = self.timeline.recipe();
        let event = &*definition.event;
        let symbols = self.timeline.symbols_at(definition.event.index);
        let sentence = event.sentence(&symbols);
        let blob = recipe.subject();
        let from_file = |span: Span, to: Location, payload: &Payload, file: &str| match payload {
            Payload::File { offset, .. } => format!(
                "{span} was copied from offset {:#x} of {file}",
                offset.wrapping_add(span.region.base - to.address)
            ),
            Payload::Zeros(_) => {
                format!("{span} was zero-filled, past the bytes that {file} holds")
            }
        };
        Ok(match (event, definition.place) {
            (Event::Poison { .. }, Some(Place::Bytes(span))) => {
                format!("{span} is poison: the loader filled its scratch with 0xa5")
            }
            (Event::Segment(segment), Some(Place::Bytes(span))) => {
                from_file(span, span.bank.at(segment.to), &segment.payload, blob)
            }
            (Event::Firmware(write), Some(Place::Bytes(span))) => {
                let file = recipe
                    .firmware
                    .as_ref()
                    .and_then(|firmware| firmware.files.get(write.file as usize));
                format!(
                    "firmware image: {}",
                    from_file(
                        span,
                        write.to,
                        &write.payload,
                        file.map_or("", |file| &file.input.name)
                    )
                )
            }
            (Event::Transfer(transfer), Some(Place::Bytes(span))) => {
                match transfer
                    .from
                    .map(|from| source_of(span, transfer.to, from).start())
                {
                    Some(source) if transfer.route == Route::Dma => {
                        format!("{span} came by DMA from {source}")
                    }

                    Some(source) => format!("{span} came from {source}"),
                    None => format!("{span} is the zero padding before the data"),
                }
            }
            (Event::Header(header), Some(Place::Bytes(span))) => {
                let field = &header.fields()[span.region.base.0 as usize / 4 % 8];
                format!(
                    "{span} is in the header's {}, {:#x}: {}",
                    field.name, field.value, field.source
                )
            }
            (Event::Splice(splice), _) => match splice.form.field() {
                Some((_, half)) => {
                    format!(
                        "relocation #{} spliced the {half} half of {}: {sentence}",
                        splice.reloc, splice.value
                    )
                }
                None => format!("relocation #{} wrote {sentence}", splice.reloc),
            },
            (Event::WindowSelect(decision), _) => {
                let Decision {
                    role,
                    address,
                    bias,
                    boundary,
                    window,
                    result,
                    ..
                } = decision;
                let relation = if *window == Side::Data { ">=" } else { "<" };
                format!(
                    "{role} {address} + {bias:#x} {relation} {boundary}, so it moves with the \
                     {window} to {result}"
                )
            }
            (Event::Reloc(rela), _) => {
                let name = rela.reloc_type().to_string();
                let number = rela.number;
                let offset = rela.file_offset;
                let site = rela.site;
                let addend = rela.addend;
                format!(
                    "RELA entry #{number} at offset {offset:#x} of {blob}: {name}, r_offset \
                     {site}, r_addend {addend:#x}"
                )
            }
            (Event::Step(step), Some(Place::Register(_, Register::Special(Special::Lcount))))
                if step.looped =>
            {
                format!("the hardware loop counted LCOUNT down at {}", step.pc)
            }
            (Event::Step(step), _) => match symbols.known_name(step.pc) {
                Some(name) => format!("{sentence} in {name}"),
                None => sentence,
            },
            _ => sentence,
        })
    }

    pub(super) fn initial_text(
        &self,
        place: Place,
        count: EventIndex,
    ) -> Result<String, TraceError> {
        let Place::Register(core, register) = place else {
            return Ok(format!(
                "{} was never written, and reads 0",
                place.name(Default::default())
            ));
        };
        let state = self
            .timeline
            .state_before(count.min(self.timeline.last()))?;
        let name = register.name(state.core(core).window());
        Ok(match register {
            Register::Special(Special::Ccount) => {
                "CCOUNT counts the core's instructions from 0".into()
            }
            _ => format!(
                "{name} still has its value from reset, {:#x}",
                CoreState::at_reset(core).get(register)
            ),
        })
    }
}
