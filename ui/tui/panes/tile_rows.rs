//! Draws a tile in the hex pane.

use super::hex_view::Hex;
use super::tile::{Position, Tile};
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::address::Region;
use q7dbg::model::{Cell, Origin};
use q7dbg::trace::TraceError;

impl Tile {
    pub(super) fn content(&self, scene: &Scene, hex: &Hex) -> Result<Content, TraceError> {
        let theme = scene.theme;
        let size = self.element.size();
        let selected = self.position(hex.cursor).unwrap_or_default();
        let window = |selected: u32, room: usize, count: u32| {
            let room = room.max(1) as u32;
            let first = selected / room * room;
            first..(first + room).min(count)
        };
        let partitions = window(
            selected.partition,
            scene.height.saturating_sub(1),
            self.partitions,
        );
        let width = self.element.widest() + 2;
        let columns = window(
            selected.column,
            scene.width.saturating_sub(LABEL_WIDTH) / width,
            self.columns(),
        );
        let heading = String::from_iter(
            columns
                .clone()
                .map(|column| format!("{:>width$}", format!("{column} "))),
        );
        let mut content = Content {
            title: format!("{} tile at {}", self.element, self.start),
            note: format!(
                "[{}, {}] at {}",
                selected.partition,
                selected.column,
                self.at(selected).base
            ),
            lines: vec![row![
                theme.dim(format!("{:LABEL_WIDTH$}{heading}", "part."))
            ]],
            ..Content::default()
        };
        let cursor = scene.debugger.cursor();
        for partition in partitions {
            let region = Region::new(
                self.at(Position {
                    partition,
                    column: columns.start,
                })
                .base,
                size * columns.len() as u32,
            );
            let [before, after] = [hex.before(cursor), cursor + 1]
                .map(|next| hex.view.read(scene.timeline(), next, region));
            let mut line = row![theme.address(format!("{partition:>4} "))];
            for (column, (old, new)) in columns.clone().zip(std::iter::zip(
                before?.chunks(size as usize),
                after?.chunks(size as usize),
            )) {
                let text = if new.iter().all(|cell| cell.origin == Origin::Unwritten) {
                    "..".into()
                } else {
                    self.element.text(&Cell::values(new))
                };
                let (ink, text) = if Cell::values(old) == Cell::values(new) {
                    (Ink::Text, format!("{text} "))
                } else {
                    (Ink::Changed, format!("[{text}]"))
                };
                let is_selected = scene.is_focused
                    && (partition, column) == (selected.partition, selected.column);
                content.push_part(
                    line.width(),
                    width,
                    ClickTarget::Byte(self.at(Position { partition, column }).base),
                );
                line.push_span(theme.paint(
                    if is_selected { Ink::Selection } else { ink },
                    format!("{text:>width$}"),
                ));
            }
            content.lines.push(line);
        }
        Ok(content)
    }
}

const LABEL_WIDTH: usize = 5;
