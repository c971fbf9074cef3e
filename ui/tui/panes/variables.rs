//! The selected frame's arguments and locals, and the expressions that the user has added.

use super::Pane;
use super::pane::Keypress;
use super::rows::RowCursor;
use crate::tui::action::{Action, Hint};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::expr::{Context, Part};
use q7dbg::session::Debugger;
use q7dbg::trace::TraceError;
use std::collections::BTreeSet;

const MOST_ROWS: usize = 2000;
const HINTS: &[Hint] = &[
    (&[Action::Confirm], "unfold"),
    (&[Action::Why], "why"),
    (&[Action::PreviousWrite, Action::NextWrite], "writes"),
    (&[Action::Edit], "set"),
    (&[Action::Break], "watch"),
    (&[Action::Display], "add"),
    (&[Action::LineOverBack, Action::LineOver], "line"),
    (&[Action::NextPane], "pane"),
];

#[derive(Default)]
pub struct Variables {
    cursor: RowCursor,
    unfolded: BTreeSet<Key>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    expression: String,
    depth: usize,
}

struct Row<'a> {
    key: Key,
    label: String,
    value: Result<q7dbg::expr::Value<'a>, String>,
    is_added: bool,
}

impl Variables {
    fn rows<'a>(&self, context: &Context<'a>, debugger: &Debugger) -> Vec<Row<'a>> {
        let row = |expression, depth, label, value, is_added| Row {
            key: Key { expression, depth },
            label,
            value,
            is_added,
        };
        let root = |name: &str, is_added| {
            let value = context.value_of(name).map_err(|error| error.to_string());
            row(name.into(), 0, name.into(), value, is_added)
        };
        let added = debugger.marks.displays.iter().map(|own| root(own, true));
        let locals = context.local_names().into_iter();
        let mut open = Vec::from_iter(added.chain(locals.map(|name| root(name, false))).rev());
        let mut rows = Vec::new();
        while let Some(outer) = open.pop().filter(|_| rows.len() < MOST_ROWS) {
            if let Ok(value) = &outer.value
                && self.unfolded.contains(&outer.key)
            {
                let (parts, depth) = (
                    context.parts(value, &outer.key.expression),
                    outer.key.depth + 1,
                );
                let inner =
                    |own: Part<'a>| row(own.expression, depth, own.label, Ok(own.value), false);
                open.extend(parts.into_iter().rev().map(inner));
            }
            rows.push(outer);
        }
        rows
    }

    fn selected(&self, debugger: &Debugger) -> Option<Key> {
        self.rows(&debugger.source_context().ok()?, debugger)
            .into_iter()
            .nth(self.cursor.row)
            .map(|row| row.key)
    }
}

impl Pane for Variables {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let theme = scene.theme;
        let (Ok(context), Ok(frame)) = (
            scene.debugger.source_context(),
            scene.debugger.frame_with_source(),
        ) else {
            return Ok(Content::default());
        };
        let previous = scene.debugger.previous_context();
        let rows = self.rows(&context, scene.debugger);
        let line = |number: usize| {
            let row = &rows[number];
            let text = row
                .value
                .as_ref()
                .map_or_else(|error| format!("<{error}>"), |value| context.text(value));
            let before = previous.as_ref().and_then(|previous| {
                Some(previous.text(&previous.value_of(&row.key.expression).ok()?))
            });
            let own = context
                .value_of(&row.key.expression)
                .map(|value| context.text(&value));
            let has_changed = before.is_some_and(|before| own.is_ok_and(|own| own != before))
                && !text.starts_with('<');
            let can_unfold = row
                .value
                .as_ref()
                .is_ok_and(|value| !context.parts(value, "").is_empty());
            let fold = match (can_unfold, self.unfolded.contains(&row.key)) {
                (false, _) => ' ',
                (true, false) => '▸',
                (true, true) => '↓',
            };
            let ink = if has_changed {
                Ink::Changed
            } else if text.starts_with('<') {
                Ink::Dim
            } else {
                Ink::Text
            };
            let mut line = row![
                theme.value(if has_changed { '*' } else { ' ' }),
                "  ".repeat(row.key.depth),
                theme.dim(fold),
                theme.paint(
                    if row.is_added {
                        Ink::Value
                    } else {
                        Ink::Address
                    },
                    &row.label
                ),
                " = ",
                theme.paint(ink, text)
            ];
            let of_type = row
                .value
                .as_ref()
                .map_or(String::new(), |value| format!("  {}", value.of_type));
            line.extend((line.width() + of_type.len() <= scene.width).then(|| theme.dim(of_type)));
            line
        };
        let mut content = self.cursor.selectable_among(scene, rows.len(), line);
        if rows.is_empty() {
            content.lines = scene.prose(
                Ink::Dim,
                &format!(
                    "DWARF gives no variables here. {} adds an expression, such as a global.",
                    scene.keymap.label(Action::Display)
                ),
            );
        }
        content.title = frame.name(scene.symbols());
        Ok(content)
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        self.cursor.move_by(rows);
        Ok(Request::Nothing)
    }

    fn perform(&mut self, input: Keypress, debugger: &Debugger) -> Result<Option<Request>> {
        let Some(key) = matches!(input.action, Action::Confirm | Action::Delete)
            .then(|| self.selected(debugger))
            .flatten()
        else {
            return Ok(None);
        };
        if input.action == Action::Delete {
            return Ok(Some(Request::Undisplay(key.expression)));
        }
        if !self.unfolded.remove(&key) {
            self.unfolded.insert(key);
        }
        Ok(Some(Request::Nothing))
    }

    fn click(&mut self, target: ClickTarget) {
        self.cursor.click(target);
    }

    fn expression(&self, debugger: &Debugger) -> Option<String> {
        self.selected(debugger).map(|key| key.expression)
    }

    fn breakpoint(&self, debugger: &Debugger) -> Option<String> {
        let context = debugger.source_context().ok()?;
        debugger.writes_of(
            context
                .place(&context.value_of(&self.expression(debugger)?).ok()?)
                .ok()?,
        )
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(HINTS)
    }
}
