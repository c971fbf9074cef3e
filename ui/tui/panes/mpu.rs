//! A core's MPU: its entries as a table, and all of memory as a map.

use super::pane::Keypress;
use super::rows::RowCursor;
use super::{Pane, registers};
use crate::tui::action::Hint;
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::drawings::map;
use crate::tui::drawings::mpu::written_entry;
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::isa::mpu::{ENTRIES, EntryId, Ring};
use q7dbg::model::{Place, Register};
use q7dbg::query::Direction;
use q7dbg::session::Debugger;
use q7dbg::trace::TraceError;
use ratatui::text::Span;

const NARROWEST_COLUMN: usize = 26;

#[derive(Default)]
pub struct MpuPane {
    cursor: RowCursor,
}

impl Pane for MpuPane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        Ok(table(scene, scene.is_focused.then_some(self.cursor.row)))
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        self.cursor.move_within(rows, ENTRIES);
        Ok(Request::Nothing)
    }

    fn perform(&mut self, input: Keypress, _: &Debugger) -> Result<Option<Request>> {
        Ok(input
            .is_confirm()
            .then_some(Request::GoToWrite(Direction::Backward)))
    }

    fn click(&mut self, target: ClickTarget) {
        self.cursor.click(target);
    }

    fn selection(&self, debugger: &Debugger) -> Option<Place> {
        let entry = EntryId::numbered(self.cursor.row)?;
        Some(Place::Register(debugger.core(), Register::MpuEntry(entry)))
    }

    fn breakpoint(&self, debugger: &Debugger) -> Option<String> {
        Some(format!("mpu-write core:{}", debugger.core()))
    }

    fn explanation(&self, _: &Debugger) -> Option<List> {
        Some(lists::terms(Vec::new(), &["MPU"]))
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(registers::HINTS)
    }
}

fn abbreviated(text: &str) -> String {
    text.replace("write-back", "WB")
        .replace("write-through", "WT")
        .replace(", no allocate", " NA")
        .replace("type ", "")
}

pub fn entry(scene: &Scene, number: usize, width: usize, is_selected: bool) -> Span<'static> {
    let mpu = scene.core().mpu();
    let is_written = written_entry(scene) == Some(number);
    let entry = mpu.entries[number];
    let state = if mpu.is_enabled(number) {
        format!(
            "{} {}",
            entry.attributes.rights(Ring::Kernel),
            entry.attributes.memory_type()
        )
    } else {
        "off".into()
    };
    let ink = if is_selected {
        Ink::Selection
    } else if is_written {
        Ink::Changed
    } else if mpu.is_enabled(number) {
        Ink::Text
    } else {
        Ink::Dim
    };
    let is_narrow = width < "15 f0000000 RWX write-back, no allocate".len();
    let text = format!(
        "{number:2}{}{:08x} {state}",
        if is_written { '*' } else { ' ' },
        entry.start.0
    );
    scene.theme.paint(
        ink,
        format!(
            "{:width$.width$}",
            if is_narrow { abbreviated(&text) } else { text }
        ),
    )
}

fn table(scene: &Scene, selected: Option<usize>) -> Content {
    // The map gives way to the entries.
    let fewest_rows = ENTRIES.div_ceil((scene.width / NARROWEST_COLUMN).max(1));
    let room = (scene.height - usize::from(scene.height > fewest_rows)).max(1);
    let columns = ENTRIES
        .div_ceil(room)
        .min(scene.width / NARROWEST_COLUMN)
        .max(1);
    let down = ENTRIES.div_ceil(columns);
    let width = scene.width / columns;
    let wanted = selected.or(written_entry(scene)).unwrap_or(0);

    let mut content = Content {
        title: format!("core {}", scene.debugger.core()),
        note: "start, kernel rights, type".into(),
        wanted: Some(down + 1),
        ..Content::default()
    };
    for line in (0..down)
        .skip((wanted % down + 1).saturating_sub(room))
        .take(room)
    {
        let mut spans = Vec::new();
        for (column, number) in (line..ENTRIES).step_by(down).enumerate() {
            content.push_part(column * width, width, ClickTarget::Row(number));
            spans.extend([
                entry(
                    scene,
                    number,
                    width.saturating_sub(1),
                    selected == Some(number),
                ),
                " ".into(),
            ]);
        }
        content.lines.push(spans.into());
    }
    content.lines.push(map(scene));
    content
}
