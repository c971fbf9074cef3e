//! For each kind of event: what it took a value from, and how to say so.

use super::{Definition, Input, Question, Tracer};
use crate::isa::{Instruction, Op, Special};
use crate::model::event::*;
use crate::model::{CoreState, EventIndex, Location, Physical, Place, Register, Span};
use crate::query::{Direction, find};
use crate::target::Side;
use crate::trace::TraceError;

fn input(label: impl Into<String>, question: Question, is_followed: bool) -> Input {
    Input { label: label.into(), question, is_followed }
}

/// The bytes at `from` that match `span` at `to`.
fn source_of(span: Span, to: Location, from: Location) -> Span {
    from.bank.at(from.address + (span.region.base - to.address)).span(span.region.size)
}

impl Tracer<'_> {
    /// The last event of `kind` before `index`.
    fn previous(&self, kind: Kind, index: EventIndex) -> Result<Option<EventIndex>, TraceError> {
        Ok(find(self.timeline, &KindSet::of(&[kind]), 0..index, Direction::Backward)?.map(|event| event.index))
    }

    pub(super) fn inputs(&mut self, definition: &Definition) -> Result<Vec<Input>, TraceError> {
        let index = definition.event.index;
        let before = |place| Question::Place { place, count: index };
        Ok(match (&*definition.event, definition.place) {
            (Event::Step(step), Some(place)) => self.inputs_of_step(definition, step, place)?,
            (Event::Step(step), None) => {
                let number = match step.instruction().map(|instruction| (instruction.op, instruction.operands[0] as u8))
                {
                    Some((Op::Jx | Op::Callx0 | Op::Callx8, number)) => Some(number),
                    _ => matches!(step.effect, Effect::Return { .. }).then_some(0),
                };
                let target = |number| {
                    input(format!("a{number}"), before(Place::Register(step.core, step.register(number))), true)
                };
                number.map(target).into_iter().collect()
            }
            (Event::Transfer(transfer), Some(Place::Bytes(span))) => {
                let source = transfer.from.map(|from| source_of(span, transfer.to, from));
                source.map(|source| input(source.to_string(), before(Place::Bytes(source)), true)).into_iter().collect()
            }
            (Event::Splice(splice), Some(place)) => {
                let value = self.previous(Kind::WindowSelect, index)?;
                let site = self.previous(Kind::WindowSelect, value.unwrap_or(0))?;
                let decision = |label, event: Option<_>, is_followed| {
                    event.map(|event| input(label, Question::Event(event), is_followed))
                };
                // A word holds its own target; an immediate is simply replaced.
                let earlier = input("the bytes before the splice", before(place), splice.form.field().is_none());
                [decision("the value's window", value, true), decision("the site's window", site, false), Some(earlier)]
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
                let register = |number: u32| {
                    Place::Register(frame.core, Register::Address(Physical::of(frame.window, number as u8)))
                };
                let numbers = first / 4..(first + span.region.size).div_ceil(4);
                numbers
                    .map(|number| input(format!("a{number} of the spilled frame"), before(register(number)), true))
                    .collect()
            }
            (Event::Fill(frame), Some(Place::Register(_, Register::Address(physical)))) => {
                let number = physical.seen_from(frame.window).unwrap_or_default();
                let saved = frame.at.bank.at(frame.at.address + 4 * u32::from(number)).span(4);
                vec![input(saved.to_string(), before(Place::Bytes(saved)), true)]
            }
            _ => Vec::new(),
        })
    }

    fn inputs_of_step(
        &mut self,
        definition: &Definition,
        step: &Step,
        written: Place,
    ) -> Result<Vec<Input>, TraceError> {
        let Some(instruction) = step.instruction() else { return Ok(Vec::new()) };
        let count = definition.event.index;
        let before = |place| Question::Place { place, count };
        let register = |number| Place::Register(step.core, step.register(number));
        let special = |special: Special, is_followed| {
            input(special.to_string(), before(Place::Register(step.core, Register::Special(special))), is_followed)
        };
        let bytes = |offset, size| before(Place::Bytes(self.timeline.locate(step.core, step.pc + offset).span(size)));
        let operands = |followed: Option<u8>| {
            let mut read: Vec<u8> = instruction.registers_read().collect();
            read.dedup();
            read.into_iter()
                .map(|number| input(format!("a{number}"), before(register(number)), Some(number) == followed))
                .collect::<Vec<_>>()
        };
        let first = instruction.registers_read().next();

        if let Place::Register(_, Register::Special(which)) = written {
            match (which, step.effect) {
                (
                    _,
                    Effect::Special { special, .. }
                    | Effect::Exchange { special, .. }
                    | Effect::Implicit { special, .. },
                ) if special == which => {}
                (Special::Lcount, Effect::Loop { .. }) => {}
                (Special::Mpuenb, _) => return Ok(operands(instruction.registers_read().last())),
                (Special::Lbeg | Special::Lend, _) => {
                    return Ok(vec![input("the instruction", bytes(0, step.length()), true)]);
                }
                // The hardware loop counts down, and the window rotates, whatever the instruction's operands are.
                _ => return Ok(vec![special(which, which == Special::Lcount)]),
            }
        }
        let is_register = matches!(written, Place::Register(_, Register::Address(_)));
        Ok(match (instruction.op, step.loaded()) {
            (_, Some(source)) => {
                [vec![input(source.to_string(), before(Place::Bytes(source)), true)], operands(None)].concat()
            }
            (Op::Const16, _) => {
                let upper = Question::LowHalf { place: register(instruction.operands[0] as u8), count };
                let upper =
                    (!definition.only_low_half).then(|| input("the upper half, from the register", upper, true));
                std::iter::once(input("the immediate", bytes(1, 2), true)).chain(upper).collect()
            }
            (Op::Rsr | Op::Xsr, _) if is_register => {
                Special::numbered(instruction.operands[1] as u8).map(|which| special(which, true)).into_iter().collect()
            }
            (Op::Xps, _) if is_register => vec![special(Special::Ps, true)],
            (Op::RurThreadptr, _) => vec![special(Special::Threadptr, true)],
            (Op::Call0 | Op::Call8 | Op::Callx0 | Op::Callx8 | Op::Getex, _) => Vec::new(),
            (Op::Sll | Op::Srl | Op::Sra | Op::Src, _) => {
                [operands(self.carrying_operand(definition, step, instruction)?), vec![special(Special::Sar, false)]]
                    .concat()
            }
            (Op::Moveqz | Op::Movnez | Op::Movltz | Op::Movgez | Op::Movf | Op::Movt, _) => operands(first),
            _ if first.is_none() && matches!(step.effect, Effect::Implicit { special: Special::Br, .. }) => {
                vec![special(Special::Br, true)]
            }
            _ if first.is_none() => vec![input("the instruction", bytes(0, step.length()), true)],
            _ if is_register => operands(self.carrying_operand(definition, step, instruction)?),
            _ => operands(first),
        })
    }

    /// Of several operands, the one nearest to the result: the pointer, where a pointer and an index are added.
    fn carrying_operand(
        &mut self,
        definition: &Definition,
        step: &Step,
        instruction: Instruction,
    ) -> Result<Option<u8>, TraceError> {
        if instruction.registers_read().count() < 2 {
            return Ok(instruction.registers_read().next());
        }
        if let Some(&known) = self.followed_operands.get(&step.pc) {
            return Ok(Some(known));
        }
        let (state, result) =
            (self.timeline.state_before(definition.event.index)?, step.result().map_or(0, |(_, value)| value));
        let distance = |&number: &u8| (state.core(step.core).a(number).wrapping_sub(result) as i32).unsigned_abs();
        let nearest = instruction.registers_read().min_by_key(distance);
        self.followed_operands.extend(nearest.map(|number| (step.pc, number)));
        Ok(nearest)
    }

    pub(super) fn text(&self, definition: &Definition) -> Result<String, TraceError> {
        let (recipe, event) = (self.timeline.recipe(), &*definition.event);
        let symbols = self.timeline.symbols_at(definition.event.index);
        let (sentence, blob) = (event.sentence(&symbols), recipe.subject());
        let from_file = |span: Span, to: Location, payload: &Payload, file: &str| match payload {
            Payload::File { offset, .. } => format!(
                "{span} was copied from offset {:#x} of {file}",
                offset.wrapping_add(span.region.base - to.address)
            ),
            Payload::Zeros(_) => format!("{span} was zero-filled, past the bytes that {file} holds"),
        };
        Ok(match (event, definition.place) {
            (Event::Poison { .. }, Some(Place::Bytes(span))) => {
                format!("{span} is poison: the loader filled its scratch with 0xa5")
            }
            (Event::Segment(segment), Some(Place::Bytes(span))) => {
                from_file(span, span.bank.at(segment.to), &segment.payload, blob)
            }
            (Event::Firmware(write), Some(Place::Bytes(span))) => {
                let file = recipe.firmware.as_ref().and_then(|firmware| firmware.files.get(write.file as usize));
                format!(
                    "firmware image: {}",
                    from_file(span, write.to, &write.payload, file.map_or("", |file| &file.input.name))
                )
            }
            (Event::Transfer(transfer), Some(Place::Bytes(span))) => {
                match transfer.from.map(|from| source_of(span, transfer.to, from).start()) {
                    Some(source) if transfer.route == Route::Dma => format!("{span} came by DMA from {source}"),

                    Some(source) => format!("{span} came from {source}"),
                    None => format!("{span} is the zero padding before the data"),
                }
            }
            (Event::Header(header), Some(Place::Bytes(span))) => {
                let field = &header.fields()[span.region.base.0 as usize / 4 % 8];
                format!("{span} is in the header's {}, {:#x}: {}", field.name, field.value, field.source)
            }
            (Event::Splice(splice), _) => match splice.form.field() {
                Some((_, half)) => {
                    format!("relocation #{} spliced the {half} half of {}: {sentence}", splice.reloc, splice.value)
                }
                None => format!("relocation #{} wrote {sentence}", splice.reloc),
            },
            (Event::WindowSelect(decision), _) => {
                let Decision { role, address, bias, boundary, window, result, .. } = decision;
                let relation = if *window == Side::Data { ">=" } else { "<" };
                format!("{role} {address} + {bias:#x} {relation} {boundary}, so it moves with the {window} to {result}")
            }
            (Event::Reloc(rela), _) => {
                let name = rela.reloc_type().to_string();
                let (number, offset, site, addend) = (rela.number, rela.file_offset, rela.site, rela.addend);
                format!(
                    "RELA entry #{number} at offset {offset:#x} of {blob}: {name}, r_offset {site}, r_addend {addend:#x}"
                )
            }
            (Event::Step(step), Some(Place::Register(_, Register::Special(Special::Lcount)))) if step.looped => {
                format!("the hardware loop counted LCOUNT down at {}", step.pc)
            }
            (Event::Step(step), _) => match symbols.known_name(step.pc) {
                Some(name) => format!("{sentence} in {name}"),
                None => sentence,
            },
            _ => sentence,
        })
    }

    pub(super) fn initial_text(&self, place: Place, count: u64) -> Result<String, TraceError> {
        let Place::Register(core, register) = place else {
            return Ok(format!("{} was never written, and reads 0", place.name(0)));
        };
        let state = self.timeline.state_before(count.min(self.timeline.last()))?;
        let name = register.name(state.core(core).window());
        Ok(match register {
            Register::Special(Special::Ccount) => "CCOUNT counts the core's instructions from 0".into(),
            _ => format!("{name} still has its value from reset, {:#x}", CoreState::at_reset(core).get(register)),
        })
    }
}
