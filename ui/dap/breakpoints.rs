//! The client's breakpoints, each of which is a query of the session.

use super::handles::{Handles, Source};
use super::wire::{Client, Request};
use color_eyre::Result;
use color_eyre::eyre::{bail, eyre};
use q7dbg::expr::{PlaceText, Start};
use q7dbg::search::Query;
use q7dbg::session::{BreakpointId, Debugger};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A breakpoint of any kind, as the client asks for it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    line: Option<u32>,
    name: Option<String>,
    data_id: Option<String>,
    access_type: Option<String>,
    instruction_reference: Option<String>,
    #[serde(default)]
    offset: i64,
    condition: Option<String>,
}

#[derive(Deserialize)]
struct Arguments {
    source: Option<Source>,
    #[serde(default)]
    breakpoints: Vec<Asked>,
}

/// The breakpoints that one request sets, and the next of its kind replaces.
struct Group {
    /// The reason that a stop at one of them gives.
    reason: &'static str,
    source: Option<Source>,
    /// Each with its id, and the session's breakpoints that it has become.
    all: Vec<(u64, Asked, Vec<BreakpointId>)>,
}

#[derive(Default)]
pub struct Breakpoints {
    groups: BTreeMap<(&'static str, String), Group>,
    last_id: u64,
}

impl Asked {
    /// The queries for this breakpoint, and the line that it is really on.
    fn queries(
        &self,
        file: Option<&Source>,
        debugger: &Debugger,
        handles: &Handles,
    ) -> Result<(Vec<Query>, Option<u32>)> {
        let (timeline, mut line) = (debugger.timeline(), None);
        let places = match self {
            Self {
                line: Some(number), ..
            } if let Some(file) = file => {
                let path = handles
                    .recorded_path(file, debugger)
                    .ok_or_else(|| eyre!("no code comes from this file; build it with -g"))?;
                let number = number.saturating_add(1) - handles.first_line;
                let place = format!("{path}:{number}");
                let Start::Line(code) = PlaceText::parse(&place, timeline.symbols())
                    .map_err(|cause| eyre!(cause))?
                    .start
                else {
                    bail!("no code comes from this line");
                };
                line = Some(code.moved_to.map_or(number, |line| line.number));
                vec![format!("pc:\"{place}\"")]
            }
            Self {
                name: Some(name), ..
            } => vec![format!("pc:\"{}\"", name.trim())],
            Self {
                data_id: Some(writes),
                access_type,
                ..
            } => match (access_type.as_deref(), writes.strip_prefix("write:")) {
                (Some("read"), Some(place)) => vec![format!("read:{place}")],
                (Some("readWrite"), Some(place)) => vec![format!("read:{place}"), writes.clone()],
                _ => vec![writes.clone()],
            },
            Self {
                instruction_reference: Some(reference),
                offset,
                ..
            } => vec![format!(
                "pc:{}",
                super::memory::address(reference, *offset)?
            )],
            _ => bail!("the breakpoint names no place"),
        };
        let condition = self
            .condition
            .as_deref()
            .filter(|own| !own.trim().is_empty())
            .map(|own| format!(" if {own}"));
        let parse = |place: String| {
            Query::parse(
                &(place + condition.as_deref().unwrap_or_default()),
                timeline,
            )
        };
        let queries = places
            .into_iter()
            .map(parse)
            .collect::<Result<Vec<_>, _>>()?;
        // An editor stops before an instruction, as it does before a line.
        Ok((
            queries
                .into_iter()
                .map(|query| {
                    if self.instruction_reference.is_some() {
                        query.stopping_before()
                    } else {
                        query
                    }
                })
                .collect(),
            line,
        ))
    }
}

impl Group {
    /// Sets the breakpoints in the session, and describes each for the client.
    fn settle(&mut self, debugger: &mut Debugger, handles: &Handles) -> Vec<Value> {
        let settle = |(id, asked, own): &mut (u64, Asked, Vec<BreakpointId>)| match asked.queries(
            self.source.as_ref(),
            debugger,
            handles,
        ) {
            Ok((queries, line)) => {
                *own = queries
                    .into_iter()
                    .map(|query| debugger.marks.add_breakpoint(query))
                    .collect();
                json!({"id": id, "verified": true, "line": line.map(|line| handles.line(line))})
            }
            Err(error) => {
                json!({"id": id, "verified": false, "reason": "failed", "message": error.to_string(), "line": asked.line})
            }
        };
        self.all.iter_mut().map(settle).collect()
    }
}

impl Breakpoints {
    /// Before the launch there is no `debugger`, and the breakpoints wait for one.
    pub fn set(
        &mut self,
        request: &Request,
        mut debugger: Option<&mut Debugger>,
        handles: &Handles,
    ) -> Result<Value> {
        let Arguments {
            source,
            breakpoints,
        } = request.arguments()?;
        let reason = match &*request.command {
            "setBreakpoints" if source.is_none() => bail!("setBreakpoints needs a source"),
            "setBreakpoints" => "breakpoint",
            "setFunctionBreakpoints" => "function breakpoint",
            "setDataBreakpoints" => "data breakpoint",
            _ => "instruction breakpoint",
        };
        let key = (reason, source.as_ref().map(Source::key).unwrap_or_default());
        for old in self
            .groups
            .remove(&key)
            .into_iter()
            .flat_map(|group| group.all)
            .flat_map(|(_, _, own)| own)
        {
            debugger
                .iter_mut()
                .for_each(|debugger| _ = debugger.marks.breakpoints.remove(&old));
        }
        let all = Vec::from_iter(
            (self.last_id + 1..)
                .zip(breakpoints)
                .map(|(id, asked)| (id, asked, Vec::new())),
        );
        self.last_id += all.len() as u64;
        let group = self.groups.entry(key).or_insert(Group {
            reason,
            source,
            all,
        });
        let described = match debugger {
            Some(debugger) => group.settle(debugger, handles),
            None => group.all.iter().map(|(id, asked, _)| json!({"id": id, "verified": false, "reason": "pending", "line": asked.line})).collect(),
        };
        Ok(json!({"breakpoints": described}))
    }

    /// Sets those that came before the launch, in place of any that a trace holds. Every failure stops the run too.
    pub fn settle(&mut self, debugger: &mut Debugger, handles: &Handles, client: &mut Client) {
        debugger.marks.breakpoints.clear();
        debugger.marks.add_breakpoint(Query::failures());
        for described in self
            .groups
            .values_mut()
            .flat_map(|group| group.settle(debugger, handles))
        {
            client.event(
                "breakpoint",
                json!({"reason": "changed", "breakpoint": described}),
            );
        }
    }

    /// The reason for a stop at the cursor, and the breakpoint's id, if one of the client's is there.
    pub fn hit(&self, debugger: &Debugger) -> Option<(&'static str, u64)> {
        let (hit, _) = debugger.breakpoint_here()?;
        self.groups.values().find_map(|group| {
            Some((
                group.reason,
                group.all.iter().find(|(_, _, own)| own.contains(&hit))?.0,
            ))
        })
    }
}
