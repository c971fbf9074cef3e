//! The stack, and the values in its frames.

use super::handles::{Frame, Handles, Subject, core_of};
use color_eyre::Result;
use color_eyre::eyre::{bail, eyre};
use q7dbg::expr::{self, Context, Part, Question};
use q7dbg::isa::Special;
use q7dbg::session::{Debugger, Where};
use serde::Deserialize;
use serde_json::{Value, json};

/// A deeper stack is cut. It is a runaway recursion, whose innermost frames say it all.
const MOST_FRAMES: usize = 10_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackTrace {
    thread_id: usize,
    start_frame: Option<usize>,
    levels: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scopes {
    frame_id: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variables {
    variables_reference: usize,
    start: Option<usize>,
    count: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluate {
    expression: String,
    frame_id: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataBreakpointInfo {
    name: String,
    variables_reference: Option<usize>,
    frame_id: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceText {
    source_reference: usize,
}

/// The protocol takes a count of 0 for all.
fn at_most(count: Option<usize>) -> usize {
    count.filter(|&count| count > 0).unwrap_or(usize::MAX)
}

pub fn stack(
    StackTrace {
        thread_id,
        start_frame,
        levels,
    }: StackTrace,
    debugger: &mut Debugger,
    handles: &mut Handles,
) -> Result<Value> {
    let (core, moment) = (core_of(debugger, thread_id)?, debugger.moment()?);
    let mut frames =
        debugger
            .timeline()
            .source_frames(&moment.after, core, &moment.symbols, MOST_FRAMES)?;
    frames.truncate(MOST_FRAMES);
    let innermost = debugger.innermost_frame(core);
    let wanted = frames
        .iter()
        .enumerate()
        .skip(innermost.saturating_add(start_frame.unwrap_or(0)))
        .take(at_most(levels));
    let described = Vec::from_iter(wanted.map(|(number, frame)| {
        let (source, line) = frame
            .line(&moment.symbols)
            .and_then(|line| handles.place(&line, debugger))
            .unzip();
        json!({
            "id": handles.add(Frame { core, number }, Subject::Locals),
            "name": frame.name(&moment.symbols),
            "line": line.unwrap_or(0),
            "column": line.map_or(0, |_| handles.first_column),
            "source": source,
            "instructionPointerReference": frame.pc.to_string(),
        })
    }));
    Ok(json!({"stackFrames": described, "totalFrames": frames.len().saturating_sub(innermost)}))
}

pub fn scopes(
    Scopes { frame_id }: Scopes,
    debugger: &mut Debugger,
    handles: &mut Handles,
) -> Result<Value> {
    let (frame, _) = handles.select(frame_id, debugger)?;
    let scope = |(name, subject): (&str, Subject)| json!({"name": name, "presentationHint": name.to_lowercase(), "variablesReference": handles.add(frame, subject), "expensive": false});
    Ok(
        json!({"scopes": ([("Locals", Subject::Locals), ("Registers", Subject::Registers)].map(scope))}),
    )
}

/// One child of a subject, with the subject for its own children.
struct Child<'a> {
    label: String,
    expression: String,
    value: Result<expr::Value<'a>, expr::ValueError>,
    subject: Subject,
}

fn children<'a>(
    subject: &Subject,
    context: &Context<'a>,
    debugger: &Debugger,
) -> Result<Vec<Child<'a>>> {
    let root = |label: String, expression: String| Child {
        label,
        value: context.value_of(&expression),
        subject: Subject::Value(expression.clone(), Vec::new()),
        expression,
    };
    Ok(match subject {
        Subject::Locals => context
            .local_names()
            .into_iter()
            .map(|name| root(name.into(), name.into()))
            .collect(),
        Subject::Registers => {
            let specials = [
                Special::Ps,
                Special::Sar,
                Special::Lbeg,
                Special::Lend,
                Special::Lcount,
                Special::Ccount,
            ];
            let names = ["pc".into()]
                .into_iter()
                .chain((0..16).map(|number| format!("a{number}")))
                .chain(specials.map(|own| own.name().to_owned()));
            names
                .chain(
                    debugger
                        .core_state()?
                        .wide
                        .in_use()
                        .map(|own| own.to_string()),
                )
                .map(|name| root(name.clone(), format!("${name}")))
                .collect()
        }
        Subject::Value(whole, path) => {
            let mut parts = context.parts(&context.value_of(whole)?, whole);
            for &position in path {
                parts = parts
                    .get(position)
                    .map(|part| context.parts(&part.value, &part.expression))
                    .unwrap_or_default();
            }
            let child = |(
                position,
                Part {
                    label,
                    expression,
                    value,
                },
            )| Child {
                label,
                expression,
                value: Ok(value),
                subject: Subject::Value(whole.clone(), [path, &[position][..]].concat()),
            };
            parts.into_iter().enumerate().map(child).collect()
        }
    })
}

/// The fields that a variable and the result of `evaluate` share. `key` names the one with the value's text.
fn describe<'a>(
    key: &str,
    value: &expr::Value<'a>,
    context: &Context<'a>,
    handle: impl FnOnce() -> usize,
) -> Value {
    let of_type = value.of_type.to_string();
    let address = if of_type.ends_with('*') {
        context
            .integer(value)
            .ok()
            .map(|number| format!("{number:#x}"))
    } else {
        context
            .region(value)
            .ok()
            .map(|region| region.base.to_string())
    };
    let reference = if context.parts(value, "").is_empty() {
        0
    } else {
        handle()
    };
    json!({key: context.text(value), "type": of_type, "variablesReference": reference, "memoryReference": address})
}

pub fn list(
    Variables {
        variables_reference,
        start,
        count,
    }: Variables,
    debugger: &mut Debugger,
    handles: &mut Handles,
) -> Result<Value> {
    let (frame, subject) = handles.select(variables_reference, debugger)?;
    let context = debugger.context()?;
    let wanted = children(&subject, &context, debugger)?
        .into_iter()
        .skip(start.unwrap_or(0))
        .take(at_most(count));
    let described = wanted.map(
        |Child {
             label,
             expression,
             value,
             subject,
         }| {
            let mut fields = match value {
                Ok(value) => describe("value", &value, &context, || handles.add(frame, subject)),
                Err(error) => json!({"value": format!("<{error}>"), "variablesReference": 0}),
            };
            (fields["name"], fields["evaluateName"]) = (label.into(), expression.into());
            fields
        },
    );
    Ok(json!({"variables": Value::from_iter(described)}))
}

/// Selects the frame with that id, or else the innermost of the core that has stopped.
fn frame_of(id: Option<usize>, debugger: &mut Debugger, handles: &Handles) -> Result<Frame> {
    let Some(id) = id else {
        debugger.pick_core(None);
        let (core, number) = (debugger.core(), debugger.innermost_frame(debugger.core()));
        debugger.pick_frame(number)?;
        return Ok(Frame { core, number });
    };
    Ok(handles.select(id, debugger)?.0)
}

pub enum Evaluated {
    Value(Value),
    Why(String, Question),
}

pub fn evaluate(
    Evaluate {
        expression,
        frame_id,
    }: Evaluate,
    debugger: &mut Debugger,
    handles: &mut Handles,
) -> Result<Evaluated> {
    let frame = frame_of(frame_id, debugger, handles)?;
    let context = debugger.context()?;
    let value = context.value_of(&expression);
    // A variable may be called `why`.
    if let Some(place) = expression
        .trim()
        .strip_prefix("why ")
        .filter(|_| value.is_err())
    {
        let (name, question) = debugger.question(place.trim(), Where::Usual)?;
        return Ok(Evaluated::Why(name, question));
    }
    Ok(Evaluated::Value(describe(
        "result",
        &value?,
        &context,
        || handles.add(frame, Subject::Value(expression.clone(), Vec::new())),
    )))
}

/// Says how a variable can be watched. Its id is a query for its writes.
pub fn watchable(
    DataBreakpointInfo {
        name,
        variables_reference,
        frame_id,
    }: DataBreakpointInfo,
    debugger: &mut Debugger,
    handles: &Handles,
) -> Result<Value> {
    let parent = match variables_reference.filter(|&handle| handle > 0) {
        Some(handle) => Some(handles.select(handle, debugger)?.1),
        None => frame_of(frame_id, debugger, handles).map(|_| None)?,
    };
    let context = debugger.context()?;
    let writes = || -> Result<_> {
        let value = match &parent {
            Some(parent) => {
                children(parent, &context, debugger)?
                    .into_iter()
                    .find(|child| child.label == name)
                    .ok_or_else(|| eyre!("there is no variable {name}"))?
                    .value?
            }
            None => context.value_of(&name)?,
        };
        Ok(debugger.writes_of(context.place(&value)?))
    };
    Ok(match writes() {
        Ok(writes) => {
            let is_in_memory = writes.as_ref().is_some_and(|own| own.starts_with("write:"));
            let accesses = if is_in_memory {
                &["write", "read", "readWrite"][..]
            } else {
                &["write"]
            };
            json!({"dataId": writes, "description": name, "accessTypes": accesses})
        }
        Err(error) => json!({"dataId": null, "description": error.to_string()}),
    })
}

pub fn source(
    SourceText { source_reference }: SourceText,
    debugger: &Debugger,
    handles: &Handles,
) -> Result<Value> {
    let Some(text) = handles
        .file(source_reference)
        .and_then(|path| debugger.source_text(path))
    else {
        bail!("this code's source was not found; give --source-dir among the args");
    };
    Ok(json!({"content": text.join("\n") + "\n"}))
}
