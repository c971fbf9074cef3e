//! An event's operands by name: the keys of `log --json`, and the values that a walkthrough can
//! quote.

use q7dbg::address::Addr;
use q7dbg::isa::flix;
use q7dbg::model::EventIndex;
use q7dbg::model::event::*;
use q7dbg::symbols::Symbols;
use q7dbg::timeline::Timeline;
use serde_json::{Map, Value, json};

pub fn of(event: &Event) -> Map<String, Value> {
    let mut fields = Map::new();
    let mut add = |more: Value| {
        fields.extend(if let Value::Object(more) = more {
            more
        } else {
            Map::new()
        })
    };
    let optional = [
        ("core", event.core().map(|core| core.index() as u32)),
        ("pc", event.pc().map(|pc| pc.0)),
        ("reloc", event.reloc().map(|reloc| reloc.0)),
        ("value", event.value()),
    ];
    add(optional
        .into_iter()
        .filter_map(|(key, number)| Some((key, number?)))
        .collect());
    if let Some(span) = event.written().or(event.read()) {
        add(json!({"address": span.region.base, "size": span.region.size}));
    }
    add(particulars(event));
    fields
}

fn particulars(event: &Event) -> Value {
    match event {
        Event::Poison { side, .. } => json!({"window": side.to_string()}),
        Event::Place(place) => json!({
            "window": place.side.to_string(),
            "linked": place.linked_at,
            "size": place.size,
            "lead": place.lead(),
            "delta": place.delta(),
        }),
        Event::Descriptor(descriptor) => {
            json!({
                "relocations": descriptor.relocations(),
                "bias": descriptor.bias(),
                "start": descriptor.start(),
            })
        }
        Event::Segment(segment) => {
            json!({
                "window": segment.side.to_string(),
                "address": segment.to,
                "size": segment.payload.size(),
            })
        }
        Event::Reloc(rela) => json!({
            "type": rela.reloc_type().0,
            "info": rela.info,
            "site": rela.site,
            "addend": rela.addend,
            "offset": rela.file_offset,
        }),
        Event::WindowSelect(decision) => json!({
            "role": decision.role.to_string(),
            "window": decision.window.to_string(),
            "linked": decision.address,
            "bias": decision.bias,
            "boundary": decision.boundary,
            "delta": decision.delta(),
        }),
        Event::Splice(splice) => {
            let immediate = splice
                .form
                .field()
                .map(|(immediate, _)| immediate.read(flix::bits_of(&splice.after())));
            json!({"format": splice.form.to_string(), "site": splice.site, "immediate": immediate})
        }
        Event::Header(header) => json!({
            "code_length": header.code_length,
            "data_offset": header.data_offset(),
            "data_length": header.data_length,
            "init": header.init,
            "fini": header.fini,
            "start": header.start,
            "image_size": header.image_size(),
        }),
        Event::Finding(finding) => {
            json!({
                "code": finding.code().to_string(),
                "severity": finding.severity().to_string(),
            })
        }
        Event::Status(rejection) => json!({"status": rejection.status()}),
        Event::Stage(Stage::Done(step) | Stage::Failed(step)) => json!({"step": step.number()}),
        Event::Stage(Stage::Returned(returned)) => json!({"status": returned.status()}),
        Event::Load(Load::Unload { selector }) => json!({"action": "unload", "library": selector}),
        Event::Start { pc, .. } => json!({"pc": pc}),
        Event::Step(step) => step
            .effects()
            .find_map(|effect| of_effect(step, effect))
            .unwrap_or_default(),
        Event::Console(output) => json!({"output": String::from_utf8_lossy(&output.bytes)}),
        Event::Fault(fault) => {
            json!({"exccause": fault.cause.exccause(), "address": fault.address})
        }
        Event::Stop(Stop {
            pc,
            reason: StopReason::Exit(code),
            ..
        }) => json!({"reason": "exit", "pc": pc, "code": code}),
        Event::Stop(Stop {
            pc,
            reason: StopReason::Fault { cause, .. },
            ..
        }) => json!({"reason": "fault", "pc": pc, "exccause": cause.exccause()}),
        Event::Stop(stop) => json!({"reason": <&str>::from(stop.reason), "pc": stop.pc}),
        Event::Sleep(sleep) => {
            json!({"reason": <&str>::from(sleep.stop.reason), "pc": sleep.stop.pc})
        }
        Event::Timer(tick) => json!({"interrupt": tick.line.number()}),
        Event::Vector(VectorEntry {
            cause: EntryCause::Interrupt(line),
            from,
            to,
            ..
        }) => json!({"pc": from, "target": to, "interrupt": line.number()}),
        Event::Vector(entry) => json!({"pc": entry.from, "target": entry.to}),
        Event::Spill(frame) | Event::Fill(frame) => {
            json!({"address": frame.at.address, "size": FrameMove::SIZE})
        }
        Event::Claim(claim) => match claim.action {
            ClaimAction::Read(_) | ClaimAction::ReadFailed => json!({"action": "read"}),
            ClaimAction::Decide(..) => {
                json!({"action": "decide", "status": if claim.is_refusal() { 8 } else { 0 }})
            }
            ClaimAction::Write(_) | ClaimAction::WriteFailed => json!({"action": "write"}),
        },
        Event::Edit(edited) => json!({"edit": edited.id.0}),
        Event::KernelCall(call) => json!({"kernel": call.name, "target": call.address}),
        Event::KernelEnd(end) => json!({"kernel": end.name, "returned": end.missing.is_empty()}),
        Event::Input(input) => json!({"offset": input.offset}),
        Event::Memset(fill) => json!({"value": fill.value, "record": fill.record}),
        Event::Copy(copy) => {
            json!({
                "descriptor": copy.descriptor.at,
                "source": copy.descriptor.source.start,
                "destination": copy.descriptor.destination.start,
                "row_size": copy.descriptor.row_size,
                "rows": copy.descriptor.rows,
                "source_pitch": copy.descriptor.source.pitch,
                "destination_pitch": copy.descriptor.destination.pitch,
            })
        }
        Event::Reply(Reply {
            kernel: Some(id), ..
        }) => json!({"opcode": id.opcode.0, "spec": id.spec}),
        _ => Value::Null,
    }
}

fn of_effect(step: &Step, effect: Effect) -> Option<Value> {
    Some(match effect {
        Effect::Mpu {
            attributes,
            address,
        } => {
            json!({"entry": attributes.entry(), "address": address, "attributes": attributes.0})
        }
        Effect::ExternalAccess { register, .. } => json!({"external": register.0}),
        Effect::Special { special, .. } => json!({"register": special.name()}),
        Effect::Call { .. } | Effect::Return | Effect::WindowReturn { .. } => {
            json!({"target": step.next})
        }
        _ => return None,
    })
}

/// The instruction that an event is about, also for a finding or a stop that follows one.
pub fn code_address(event: &Event) -> Option<Addr> {
    match event {
        Event::Finding(finding) => finding.site().map(|site| site.pc),
        Event::Stop(stop) => Some(stop.pc),
        _ => event.pc(),
    }
}

/// The keys `function`, `file` and `line` for the code at `pc`, where DWARF has them.
pub fn source_at(pc: Addr, symbols: &Symbols) -> Map<String, Value> {
    let keys = |line: &q7dbg::program::dwarf::SourceLine| {
        [
            ("function", json!(symbols.function_name(pc))),
            ("file", json!(&*line.path)),
            ("line", json!(line.number)),
        ]
    };
    symbols
        .line_at(pc)
        .into_iter()
        .flat_map(keys)
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// The keys of a finding about a window, and the line of a copy. Those take the run around the event.
pub fn of_finding(timeline: &Timeline, index: EventIndex, event: &Event) -> Map<String, Value> {
    let (symbols, mut keys) = (timeline.symbols(), Map::new());
    let finding = match event {
        Event::Finding(finding) => &**finding,
        Event::Copy(_) if let Ok(Some(site)) = timeline.site_of(index) => {
            return source_at(site.pc, symbols);
        }
        _ => return keys,
    };
    let mut bytes = finding.shared_bytes();
    match finding {
        Finding::SpinWait {
            waiters, returned, ..
        } if let Some(root) = timeline.wait_groups(index, waiters, returned).first() => {
            bytes = root.awaited.map(|(span, _)| span.region);
        }
        Finding::DataRace(Race {
            earlier: Racer { event, site, .. },
            ..
        }) => {
            let mut other = Map::from_iter([
                ("event".into(), json!(event.0)),
                ("core".into(), json!(site.core.index())),
                ("pc".into(), json!(site.pc)),
            ]);
            other.extend(source_at(site.pc, symbols));
            keys.insert("other".into(), other.into());
        }
        Finding::UnsetOutput { elements, .. } | Finding::WrongOutput { elements, .. } => {
            _ = keys.insert("elements".into(), json!(elements))
        }
        _ => {}
    }
    let address = bytes.map(|bytes| bytes.base).or(finding.address());
    keys.extend(finding.site().map(|site| ("pc".into(), json!(site.pc))));
    keys.extend(address.map(|address| ("address".into(), json!(address))));
    keys.extend(bytes.map(|bytes| ("size".into(), json!(bytes.size))));
    keys.extend(
        address
            .and_then(|address| symbols.element_at(address))
            .map(|place| ("place".into(), json!(place))),
    );
    keys
}

pub fn source_of(event: &Event, symbols: &Symbols) -> Map<String, Value> {
    code_address(event)
        .map(|pc| source_at(pc, symbols))
        .unwrap_or_default()
}
