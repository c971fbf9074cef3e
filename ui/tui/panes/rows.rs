//! The state that many panes share: a selected row, or how far they are scrolled.

use crate::tui::content::{ClickTarget, Content, Lines, Scene};
use ratatui::text::Line;

fn more_note(has_more: bool) -> String {
    if has_more {
        "↓ more".into()
    } else {
        String::new()
    }
}

/// A pane's selected row or scroll position. The pane brings it back into range when it is drawn,
/// since only then does it know how many rows it has.
#[derive(Clone, Copy, Default)]
pub struct RowCursor {
    pub row: usize,
}

impl RowCursor {
    pub fn move_by(&mut self, rows: i32) {
        self.row = self.row.saturating_add_signed(rows as isize);
    }

    /// Moves among `count` rows.
    pub fn move_within(&mut self, rows: i32, count: usize) {
        self.move_by(rows);
        self.row = self.row.min(count.saturating_sub(1));
    }

    pub fn click(&mut self, target: ClickTarget) {
        if let ClickTarget::Row(row) = target {
            self.row = row;
        }
    }

    /// Draws rows of which the user selects one, scrolled so that the selected row shows.
    pub fn selectable(&mut self, scene: &Scene, rows: Lines) -> Content {
        self.selectable_among(scene, rows.len(), |number| rows[number].clone())
    }

    /// Draws like [`Self::selectable`], but makes only the rows that show.
    pub fn selectable_among(
        &mut self,
        scene: &Scene,
        count: usize,
        line: impl Fn(usize) -> Line<'static>,
    ) -> Content {
        self.move_within(0, count);
        let first = (self.row + 1).saturating_sub(scene.height);
        let mut content = Content {
            note: more_note(count > first + scene.height),
            wanted: Some(count),
            ..Content::default()
        };
        for number in (first..count).take(scene.height) {
            let line = line(number);
            let is_selected = scene.is_focused && number == self.row;
            content.push_target(ClickTarget::Row(number));
            content.lines.push(if is_selected {
                scene.selected(line)
            } else {
                line
            });
        }
        content
    }

    /// Draws lines that scroll as a whole, with none selected.
    pub fn scrolled(&mut self, scene: &Scene, title: String, mut lines: Lines) -> Content {
        self.row = self.row.min(lines.len().saturating_sub(scene.height));
        let note = more_note(lines.len() > self.row + scene.height);
        Content {
            title,
            note,
            wanted: Some(lines.len()),
            lines: lines.split_off(self.row),
            targets: Vec::new(),
        }
    }
}
