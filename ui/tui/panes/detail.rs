//! The drawing of the event at the cursor.

use super::Pane;
use super::rows::RowCursor;
use crate::tui::content::{Content, Scene};
use crate::tui::drawings;
use crate::tui::request::Request;
use color_eyre::eyre::Result;
use q7dbg::session::Debugger;
use q7dbg::trace::TraceError;

#[derive(Default)]
pub struct Detail {
    cursor: RowCursor,
}

impl Pane for Detail {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let drawing = drawings::of(scene);
        let wanted = Some(drawing.lines.len());
        let drawing = drawing.with_background(scene);
        Ok(Content {
            wanted,
            ..self.cursor.scrolled(scene, drawing.title, drawing.lines)
        })
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        self.cursor.move_by(rows);
        Ok(Request::Nothing)
    }

    fn follow(&mut self, _: &Debugger) {
        self.cursor = RowCursor::default();
    }
}
