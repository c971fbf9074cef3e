//! The words of a link.

use crate::isa::{Decoded, LaneType, Special};
use crate::model::event::*;
use crate::model::{CoreState, EventIndex, Location, Place, Register, Span, State};
use crate::target::Side;
use crate::timeline::Timeline;

/// The name of `place`. A register is named as the register window in `state` sees it.
pub fn name(place: Place, state: &State) -> String {
    match place {
        Place::Register(core, _) => place.name(state.core(core).window()),
        Place::Bytes(span) => span.to_string(),
    }
}

pub fn initial(place: Place, state: &State) -> String {
    match place {
        Place::Bytes(span) => format!("{span} was never written, and reads 0"),
        Place::Register(_, Register::Special(Special::Ccount)) => {
            "CCOUNT counts the core's instructions from 0".into()
        }
        Place::Register(core, register) => {
            let name = register.name(state.core(core).window());
            let value = CoreState::at_reset(core).get(register);
            format!("{name} still has its value from reset, {value:#x}")
        }
    }
}

/// `of_lanes` stands in place of the step's sentence, which for a bundle of vectors is too long to read.
pub(crate) fn of_step(
    timeline: &Timeline,
    index: EventIndex,
    step: &Step,
    of_lanes: Option<String>,
    is_loop_count: bool,
) -> String {
    if is_loop_count {
        return format!("the hardware loop counted LCOUNT down at {}", step.pc);
    }
    let symbols = timeline.symbols_at(index);
    let mut text = of_lanes.unwrap_or_else(|| Event::Step(step.clone()).sentence(&symbols));
    text.extend(
        symbols
            .whereabouts(step.pc)
            .or_else(|| symbols.known_name(step.pc))
            .map(|name| format!(" in {name}")),
    );
    text.extend(caller(timeline, index, step).map(|caller| format!(", called from {caller}")));
    text.extend((step.core.index() != 0).then(|| format!(", on core {}", step.core)));
    text
}

/// The lane with the lowest of the `wanted` bits of `place`, or the bytes with them all, and the operation that wrote
/// that, if it is one on wide registers. Several bytes that were only moved are shown as the lane that they are `read_as`.
pub fn of_lanes(
    step: &Step,
    slot: SlotId,
    place: Place,
    wanted: u32,
    read_as: Option<LaneType>,
) -> Option<String> {
    let executed = step
        .operations()
        .into_iter()
        .find(|executed| executed.slot == slot)?;
    let lowest = wanted.trailing_zeros();
    let size = wanted.checked_ilog2()? / 8 - lowest / 8 + 1;
    let of_effect = |&effect: &Effect| match (effect, place) {
        (
            Effect::SetWide {
                register, lanes, ..
            },
            Place::Register(_, Register::Lane(word)),
        ) if register == word.register => {
            let by_size = if size == 2 {
                LaneType::I16
            } else {
                LaneType::I32
            };
            let lanes = match lanes {
                LaneType::I8 if size > 1 => read_as.filter(|own| own.bits() > 8).unwrap_or(by_size),
                own => own,
            };
            let lane = register.lane_at(lanes, word.bits().start + lowest as usize);
            Some(format!("{lane} = {}", lane.text(step.data_of(effect))))
        }
        (Effect::StoreWide { address, .. }, Place::Bytes(word)) => {
            let own = word.region.base + lowest / 8;
            Some(format!(
                "[{own}] = {:#x}",
                crate::isa::word_of(
                    step.data_of(effect)
                        .get((own - address) as usize..)?
                        .get(..size as usize)?
                )
            ))
        }
        _ => None,
    };
    let written = executed.effects.iter().rev().find_map(of_effect)?;
    let caveat = match step.code().decoded() {
        Decoded::Bundle(bundle) => {
            crate::describe::caveat(bundle.slots().nth(slot.index())?, bundle.bits)
        }
        _ => None,
    };
    let caveat = caveat
        .map(|caveat| format!(" ({caveat})"))
        .unwrap_or_default();
    Some(format!(
        "{written}, by {}{caveat} at {}",
        executed
            .operation
            .syntax(step.pc, &|target| target.to_string()),
        step.pc
    ))
}

/// Finds the nearest call from another source file, which explains a store in a library routine.
fn caller(timeline: &Timeline, index: EventIndex, step: &Step) -> Option<String> {
    let symbols = timeline.symbols_at(index);
    if !symbols.program().has_dwarf() || !step.has_effect(EffectKind::Store) {
        return None;
    }
    let site = Site {
        core: step.core,
        pc: step.pc,
    };
    let is_compiled = |path: &str| !path.ends_with(['S', 's']);
    let call = timeline.call_from_another_file(index, site, &symbols, is_compiled);
    symbols.whereabouts(call.ok()??)
}

pub fn of_event(
    timeline: &Timeline,
    index: EventIndex,
    event: &Event,
    place: Option<Place>,
) -> String {
    if let Some(Place::Bytes(span)) = place
        && let Some(text) = of_bytes(timeline, index, event, span)
    {
        return text;
    }
    let sentence = timeline.sentence(index, event);
    match event {
        Event::Splice(splice) => {
            let Splice {
                reloc, value, form, ..
            } = **splice;
            match form.field() {
                Some((_, half)) => {
                    format!("relocation #{reloc} spliced the {half} half of {value}: {sentence}")
                }
                None => format!("relocation #{reloc} wrote {sentence}"),
            }
        }
        Event::WindowSelect(own) => {
            let relation = if own.window == Side::Data { ">=" } else { "<" };
            let test = format!(
                "{} + {:#x} {relation} {}",
                own.address, own.bias, own.boundary
            );
            let (role, window, result) = (own.role, own.window, own.result);
            format!("{role} {test}, so it moves with the {window} to {result}")
        }
        Event::Reloc(rela) => {
            let symbols = timeline.symbols_at(index);
            let (blob, kind, site) = (symbols.library_name(), rela.reloc_type(), rela.site);
            let (number, offset, addend) = (rela.number, rela.file_offset, rela.addend);
            let entry = format!("RELA entry #{number} at offset {offset:#x} of {blob}");
            format!("{entry}: {kind}, r_offset {site}, r_addend {addend:#x}")
        }
        _ => sentence,
    }
}

/// Says where `event` took the bytes of `span` from, or `None` if its own sentence says that.
fn of_bytes(timeline: &Timeline, index: EventIndex, event: &Event, span: Span) -> Option<String> {
    let recipe = timeline.recipe();
    let named = match timeline.symbols().name_of_bytes(span.region) {
        Some(name) if span.bank.is_on_a_core() => format!("{span} <{name}>"),
        _ => span.to_string(),
    };
    let from_file = |to: Location, payload: &Payload, file: &str| match payload {
        Payload::File { offset, .. } => {
            let offset = offset.wrapping_add(span.region.base - to.address);
            format!("{named} was copied from offset {offset:#x} of {file}")
        }
        Payload::Zeros(_) => format!("{named} was zero-filled, past the bytes that {file} holds"),
    };
    Some(match event {
        Event::Poison { .. } => {
            format!("{span} is poison: the loader filled its scratch with 0xa5")
        }
        Event::Segment(segment) => from_file(
            span.bank.at(segment.to),
            &segment.payload,
            timeline.symbols_at(index).library_name(),
        ),
        Event::Firmware(write) => {
            let file = recipe.firmware.as_ref()?.files.get(write.file as usize)?;
            format!(
                "firmware image: {}",
                from_file(write.to, &write.payload, &file.input.name)
            )
        }
        Event::Transfer(transfer) => match transfer
            .from
            .map(|from| source_of(span, transfer.to, from).start())
        {
            Some(source) if transfer.route == Route::Dma => {
                format!("{named} came by DMA from {source}")
            }
            Some(source) => format!("{span} came from {source}"),
            None => format!("{span} is the zero padding before the data"),
        },
        Event::Input(input) => format!(
            "{named} was loaded from offset {:#x} of {}",
            input.offset + (span.region.base - input.to.address),
            recipe.options.loads.get(input.file as usize)?.input.name
        ),
        Event::Memset(fill) => format!(
            "{named} was filled with {:#x} by the MEMSET in record {}",
            fill.value, fill.record
        ),
        Event::Copy(copy) => format!(
            "{named} came by core {}'s iDMA from {}",
            copy.core,
            copied_from(copy, span).next()?.1.start()
        ),
        Event::Header(header) => {
            let field = &header.fields()[span.region.base.0 as usize / 4 % 8];
            format!(
                "{span} is in the header's {}, {:#x}: {}",
                field.name, field.value, field.source
            )
        }
        _ => return None,
    })
}

/// The bytes at `from` that match `span` at `to`.
pub fn source_of(span: Span, to: Location, from: Location) -> Span {
    let start = from.address + (span.region.base - to.address);
    from.bank.at(start).span(span.region.size)
}

/// Lists each part of `span` that a copy wrote: how far into `span` it starts, and where it came
/// from. Where rows overlap, the one that was written last comes first.
pub(crate) fn copied_from(copy: &DmaCopy, span: Span) -> impl Iterator<Item = (usize, Span)> {
    copy.runs.iter().rev().filter_map(move |run| {
        let part = run.to.span(run.size).intersection(span)?;
        Some((
            (part.region.base - span.region.base) as usize,
            source_of(part, run.to, run.from),
        ))
    })
}
