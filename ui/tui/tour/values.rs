//! Fills a step's `{names}` with values from the run.

use q7dbg::address::CoreId;
use q7dbg::expr::{PlaceText, Space, View};
use q7dbg::model::{Cell, EventIndex, Place, State};
use q7dbg::text;
use q7dbg::timeline::{EventRef, Timeline};
use q7dbg::trace::TraceError;
use serde_json::{Map, Value};

/// The fields that count things. Other numbers are addresses or bit patterns, and are shown in hex.
const DECIMAL: [&str; 10] = [
    "index",
    "events",
    "instructions",
    "core",
    "reloc",
    "relocations",
    "type",
    "entry",
    "step",
    "status",
];

/// The text of `line` after its bullet, if it is the item of a list.
pub fn list_item(line: &str) -> Option<&str> {
    line.strip_prefix("- ").or(line.strip_prefix("* "))
}

pub struct Values<'a> {
    timeline: &'a Timeline,
    event: EventRef,
    state: State,
    core: CoreId,
    fields: Map<String, Value>,
}

impl<'a> Values<'a> {
    pub fn at(timeline: &'a Timeline, index: EventIndex) -> Result<Self, TraceError> {
        let event = timeline.event(index)?;
        let state = timeline.state_after(index)?;
        let core = event.core().unwrap_or_default();
        let mut fields = crate::fields::of(&event);
        fields.insert("index".into(), index.0.into());
        fields.insert("events".into(), timeline.count().into());
        fields.insert("instructions".into(), state.core(core).instructions.into());
        fields.insert("text".into(), timeline.sentence(index, &event).into());
        Ok(Self {
            timeline,
            event,
            state,
            core,
            fields,
        })
    }

    /// Parses `word` as a register, or as `[SPACE@]RANGE`.
    pub fn place(&self, word: &str) -> Result<Place, String> {
        let view = View {
            space: Space::Memory,
            core: self.core,
        };
        let window = self.state.core(self.core).window();
        PlaceText::parse(word, self.timeline.symbols())?.place(self.timeline, view, window)
    }

    fn value(&self, name: &str) -> Result<Value, String> {
        if let Some(value) = self
            .fields
            .get(&name.to_ascii_lowercase())
            .filter(|value| !value.is_null())
        {
            return Ok(value.clone());
        }
        let unknown = |_| {
            let known: Vec<_> = self.fields.keys().map(String::as_str).collect();
            format!(
                "this {} event has no {{{name}}}; it has {}, and any register or place",
                self.event.kind(),
                known.join(", ")
            )
        };
        Ok(match self.place(name).map_err(unknown)? {
            // A lane has a type, so it reads as the panes show it, with its sign or as a float.
            Place::Register(core, q7dbg::model::Register::Lane(lane)) => lane
                .text(self.state.core(core).wide.bytes(lane.register))
                .into(),
            Place::Register(core, register) => self.state.core(core).get(register).into(),
            Place::Bytes(span) => {
                let cells = self.timeline.read(
                    self.event.index + 1,
                    span.start().span(span.region.size.min(4)),
                );
                q7dbg::isa::word_of(&Cell::values(&cells.map_err(|error| error.to_string())?))
                    .into()
            }
        })
    }

    /// Fills in the template's `{names}`. Single line breaks become spaces, but before the item of a list, and `{{` is a brace.
    pub fn fill(&self, template: &str) -> Result<String, String> {
        let mut filled = String::new();
        let mut rest = template.trim();
        while let Some((before, after)) = rest.split_once('{') {
            filled += before;
            if let Some(after) = after.strip_prefix('{') {
                filled.push('{');
                rest = after;
                continue;
            }
            let (name, after) = after
                .split_once('}')
                .ok_or("a { is never closed; write {{ for a brace")?;
            let (name, is_decimal) = name
                .strip_suffix(":d")
                .map_or((name, DECIMAL.contains(&name)), |name| (name, true));
            filled += &match self.value(name.trim())? {
                Value::Number(number) if !is_decimal => {
                    format!("{:#x}", number.as_u64().unwrap_or_default())
                }
                Value::String(text) => text,
                other => other.to_string(),
            };
            rest = after;
        }
        let filled = text::printable_lines(&(filled + rest));
        let lines = Vec::from_iter(filled.lines().map(str::trim));
        let paragraphs = lines
            .chunk_by(|one, next| !one.is_empty() && !next.is_empty() && list_item(next).is_none());
        let joined = paragraphs.map(|lines| {
            Vec::from_iter(lines.iter().flat_map(|line| line.split_whitespace())).join(" ")
        });
        Ok(Vec::from_iter(joined.filter(|paragraph| !paragraph.is_empty())).join("\n"))
    }
}
