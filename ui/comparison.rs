//! Two runs side by side where they part, as lines of text for the command and the session alike.

use q7dbg::analysis::{Divergence, Uncompared};
use q7dbg::formats::elf::{HeaderRole, Segment};
use q7dbg::model::event::Event;
use q7dbg::model::{Cell, EventIndex};
use q7dbg::symbols::Symbols;
use q7dbg::timeline::Timeline;
use q7dbg::trace::TraceError;
use std::collections::BTreeMap;

const CONTEXT: u64 = 3;
pub const GUTTER: usize = 12;

pub struct Pair {
    /// The number of the events compared, or `None` for the row that names the runs.
    pub index: Option<EventIndex>,
    /// The two columns, which may take several lines.
    pub lines: Vec<String>,
}

pub fn side_by_side(
    runs: [&Timeline; 2],
    divergence: &Divergence,
    width: usize,
) -> Result<Vec<Pair>, TraceError> {
    let column = (width.saturating_sub(GUTTER + 3) / 2).max(10);
    let columns = |texts: [String; 2]| {
        let [left, right] = texts.each_ref().map(|text| textwrap::wrap(text, column));
        let part = |lines: &[std::borrow::Cow<str>], row: usize| {
            lines
                .get(row)
                .map(|line| line.to_string())
                .unwrap_or_default()
        };
        (0..left.len().max(right.len()))
            .map(|row| format!("{:column$} │ {}", part(&left, row), part(&right, row)))
            .collect()
    };
    let names = runs.map(|run| format!("{} on {}", run.recipe().title(), run.target().name));
    let mut pairs = vec![Pair {
        index: None,
        lines: columns(names),
    }];
    let longest = runs[0].end().max(runs[1].end());
    for index in divergence
        .index
        .around(CONTEXT)
        .intersection(longest.past())
        .iter()
    {
        let text = |run: &Timeline| {
            if index < run.end() {
                run.event(index)
                    .map(|event| describe(Some(&event), &run.symbols_at(index)))
            } else {
                Ok(describe(None, run.symbols()))
            }
        };
        pairs.push(Pair {
            index: Some(index),
            lines: columns([text(runs[0])?, text(runs[1])?]),
        });
    }
    Ok(pairs)
}

pub fn describe(event: Option<&Event>, symbols: &Symbols) -> String {
    event.map_or("(the run has ended)".into(), |event| {
        format!("{}: {}", event.kind(), event.sentence(symbols))
    })
}

/// What exactly differs between two events, which their sentences may not show.
pub fn particulars(a: &Event, b: &Event) -> Vec<String> {
    if a.kind() != b.kind() {
        return Vec::new();
    }
    let [ours, theirs] = [a, b].map(crate::fields::of);
    let shown = |value: &serde_json::Value| {
        value
            .as_u64()
            .map_or(value.to_string(), |number| format!("{number:#x}"))
    };
    let differing = ours.iter().filter_map(|(key, value)| {
        Some((key, value, theirs.get(key).filter(|other| *other != value)?))
    });
    let mut found: Vec<_> = differing
        .map(|(key, a, b)| format!("{key}: {} against {}", shown(a), shown(b)))
        .collect();

    if let Some(span) = a
        .written()
        .filter(|&span| Some(span) == b.written() && a.step().is_none())
    {
        let [ours, theirs] = [a, b].map(|event| {
            let mut cells = vec![Cell::default(); span.region.size as usize];
            event.writes(|write| write.apply_to(span.start(), &mut cells));
            cells
        });
        let first = (0..)
            .zip(ours.iter().zip(&theirs))
            .find(|(_, (ours, theirs))| ours.value != theirs.value);
        found.extend(first.map(|(offset, (a, b))| {
            format!(
                "the byte at {}: {:#04x} against {:#04x}",
                span.region.base + offset,
                a.value,
                b.value
            )
        }));
    }
    let hidden = finer_fields(a).into_iter().zip(finer_fields(b));
    let first = hidden.filter(|_| found.is_empty()).find(|(a, b)| a != b);
    found.extend(first.map(|((name, a), (_, b))| format!("{name}: {a:#x} against {b:#x}")));
    found
}

/// The numbers of an event that neither its sentence nor its JSON shows.
fn finer_fields(event: &Event) -> Vec<(String, u32)> {
    let of_segment = |(role, header): (HeaderRole, Segment)| {
        let values = [
            header.flags,
            header.offset,
            header.physical_address.0,
            header.file_size,
            header.memory_size,
        ];
        let names = ["flags", "offset", "address", "file size", "memory size"];
        names
            .map(|name| format!("{role} {name}"))
            .into_iter()
            .zip(values)
    };
    match event {
        Event::Validate(own) => own.split.roles().flat_map(of_segment).collect(),
        Event::Descriptor(own) => own
            .fields()
            .map(|field| (field.name.into(), field.value))
            .into(),
        Event::Step(step) => vec![
            ("next pc".into(), step.next.0),
            ("window".into(), step.window.number().into()),
        ],
        _ => Vec::new(),
    }
}

/// Describes what two builds did differently, with the last write on each side. The flag says
/// whether they differ at all.
pub fn behaviour(runs: [&Timeline; 2]) -> Result<(Vec<String>, bool), TraceError> {
    const MOST_LISTED: usize = 50;
    let q7dbg::analysis::Behaviour {
        differences,
        uncompared,
        objects_compared,
    } = q7dbg::analysis::compare_behaviour(runs)?;
    let objects = q7dbg::text::counted(objects_compared as u64, "data object");
    let mut by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Uncompared { subject, reason } in uncompared {
        by_reason.entry(reason).or_default().push(subject);
    }
    let left_out = by_reason.into_iter().map(|(reason, mut subjects)| {
        if subjects.len() > MOST_LISTED {
            let more = format!("{} more", subjects.len() - MOST_LISTED);
            subjects.splice(MOST_LISTED.., [more]);
        }
        format!("not compared: {} ({reason})", subjects.join(", "))
    });
    if differences.is_empty() {
        let verdict = format!(
            "the runs behave the same: their consoles, ends, replies and windows, {objects}, and the last store to each other address"
        );
        return Ok(([verdict].into_iter().chain(left_out).collect(), false));
    }
    let mut lines = vec![format!(
        "the runs behave differently, in {}",
        q7dbg::text::counted(differences.len() as u64, "place")
    )];
    let mut names = runs.map(|run| run.recipe().title());
    if names[0] == names[1] {
        names = ["first", "second"].map(|which| format!("the {which} {}", names[0]));
    }
    for difference in differences.iter().take(MOST_LISTED) {
        lines.push(format!("{}:", difference.subject));
        for ((run, name), side) in runs.iter().zip(&names).zip(&difference.sides) {
            lines.push(format!("  {name}: {}", side.text));
            if let Some(index) = side.event {
                let event = run.event(index)?;
                let place = event
                    .step()
                    .and_then(|step| {
                        run.symbols()
                            .whereabouts(step.pc)
                            .or_else(|| run.symbols().known_name(step.pc))
                    })
                    .map_or(String::new(), |place| format!(" in {place}"));
                lines.push(format!(
                    "    event {index}: {}{place}",
                    run.sentence(index, &event)
                ));
            }
        }
    }
    lines.extend(left_out);
    Ok((lines, true))
}
