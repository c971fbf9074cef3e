//! What the cores have printed up to the cursor. Each character leads to its instruction.

use super::Pane;
use super::pane::Keypress;
use crate::tui::action::{Action, Hint};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::{Result, eyre};
use q7dbg::address::CoreId;
use q7dbg::expr::Question;
use q7dbg::model::Place;
use q7dbg::query::Direction;
use q7dbg::session::Debugger;
use q7dbg::timeline::{self, ConsoleLine, Glyph};
use q7dbg::trace::TraceError;
use ratatui::text::{Line, Span};

const HINTS: &[Hint] = &[
    (&[Action::Up, Action::Down], "line"),
    (&[Action::ByteLeft, Action::ByteRight], "character"),
    (&[Action::Confirm], "who wrote it"),
    (&[Action::Why], "why"),
    (&[Action::NextPane], "pane"),
    (&[Action::StepBack, Action::Step], "step"),
];

#[derive(Default)]
pub struct Console {
    /// The selected row, counted from the last.
    rows_up: usize,
    column: usize,
    /// The selected character, as of the last time that the pane was drawn.
    selected: Option<Glyph>,
}

/// As much of a line as fits the pane.
struct Row<'a> {
    core: CoreId,
    glyphs: &'a [Glyph],
}

fn wrapped(line: &ConsoleLine, width: usize) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0;
    for (position, glyph) in line.glyphs.iter().enumerate() {
        let own = Span::raw(&glyph.text).width();
        if used + own > width && position > start {
            rows.push(Row {
                core: line.core,
                glyphs: &line.glyphs[start..position],
            });
            start = position;
            used = 0;
        }
        used += own;
    }
    rows.push(Row {
        core: line.core,
        glyphs: &line.glyphs[start..],
    });
    rows
}

fn go_to_writer(Glyph { event, from, .. }: Glyph) -> Request {
    let Some(from) = from else {
        return Request::Jump(event - 1);
    };
    Request::work("Searching", move |timeline| {
        let store = timeline::find(
            timeline,
            &Place::Bytes(from.span(1)),
            event.past(),
            Direction::Backward,
        )?;
        Ok(Request::Jump(store.map_or(event, |store| store.index)))
    })
}

/// Asks about the byte that a character was stored in, as it was when the character was printed.
fn why(Glyph { text, event, from }: Glyph) -> Request {
    Request::work("Tracing back", move |timeline| {
        let mut byte = from;
        if byte.is_none() {
            timeline
                .event(event - 1)?
                .writes(|write| byte = Some(write.to));
        }
        let advice = "A simcall printed it. Go there with Enter, and ask about its buffer.";
        let place = Place::Bytes(byte.ok_or_else(|| eyre!(advice))?.span(1));
        Ok(Request::why(
            &format!("`{text}`"),
            Question::before(event + 1, place),
        ))
    })
}

impl Console {
    fn draw(&mut self, scene: &Scene, row: &Row, is_selected: bool, content: &mut Content) {
        let mut line = Line::default();
        if scene.timeline().target().cores > 1 {
            line.push_span(scene.theme.dim(format!("{}│ ", row.core)));
        }
        let chosen = is_selected.then(|| self.column.min(row.glyphs.len().saturating_sub(1)));
        self.column = chosen.unwrap_or(self.column);
        for (position, glyph) in row.glyphs.iter().enumerate() {
            let is_chosen = chosen == Some(position);
            let ink = match glyph.event {
                _ if is_chosen && scene.is_focused => Ink::Selection,
                event if event == scene.debugger.cursor() => Ink::Changed,
                _ => Ink::Text,
            };
            if is_chosen {
                self.selected = Some(glyph.clone());
            }
            let span = scene.theme.paint(ink, &glyph.text);
            content.push_part(
                line.width(),
                span.width(),
                ClickTarget::Event(glyph.event - 1),
            );
            line.push_span(span);
        }
        content.lines.push(line);
    }
}

impl Pane for Console {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let lines = scene
            .timeline()
            .console(scene.debugger.cursor() + 1, self.rows_up + scene.height)?;
        let margin = if scene.timeline().target().cores > 1 {
            3
        } else {
            0
        };
        let rows: Vec<_> = lines
            .iter()
            .flat_map(|line| wrapped(line, scene.width.saturating_sub(margin)))
            .collect();
        self.rows_up = self.rows_up.min(rows.len().saturating_sub(1));
        self.selected = None;
        let mut content = Content::default();
        let Some(selected) = rows.len().checked_sub(1 + self.rows_up) else {
            content.lines = scene.prose(Ink::Dim, "Nothing has been printed yet.");
            return Ok(content);
        };
        let first = rows.len().saturating_sub(scene.height).min(selected);
        for (number, row) in rows.iter().enumerate().skip(first).take(scene.height) {
            self.draw(scene, row, number == selected, &mut content);
        }
        if scene.is_focused {
            content.note = format!("column {}", self.column + 1);
        }
        Ok(content)
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        self.rows_up = self.rows_up.saturating_add_signed(-rows as isize);
        Ok(Request::Nothing)
    }

    fn follow(&mut self, _: &Debugger) {
        self.rows_up = 0;
    }

    fn perform(&mut self, input: Keypress, _: &Debugger) -> Result<Option<Request>> {
        match input.action {
            Action::ByteLeft => self.column = self.column.saturating_sub(1),
            Action::ByteRight => self.column += 1,
            Action::Confirm => return Ok(self.selected.clone().map(go_to_writer)),
            Action::Why => return Ok(self.selected.clone().map(why)),
            _ => return Ok(None),
        }
        Ok(Some(Request::Nothing))
    }

    fn explanation(&self, _: &Debugger) -> Option<List> {
        Some(lists::terms(Vec::new(), &["console"]))
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(HINTS)
    }
}
