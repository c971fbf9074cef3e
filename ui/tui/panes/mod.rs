//! The panes. Each turns a [`Scene`] into lines; the screen puts them in a frame.

pub mod bars;
mod cores;
mod events;
pub mod hex;
mod host;
pub mod listing;
pub mod mpu;
pub mod registers;
mod stack;
pub mod timeline;

use super::keymap::Keymap;
use super::layout::Pane;
use super::moment::Moment;
use super::theme::{Ink, Theme};
use super::{Session, drawings};
use q7dbg::address::Addr;
use q7dbg::model::{CoreState, EventIndex};
use q7dbg::program::Spot;
use q7dbg::symbols::Symbols;
use q7dbg::timeline::Timeline;
use q7dbg::trace::TraceError;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};
use std::borrow::Cow;

pub type Lines = Vec<Line<'static>>;

/// What a pane draws from.
pub struct Scene<'a> {
    pub session: &'a Session,
    pub moment: &'a Moment,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub width: usize,
    pub height: usize,
    /// The pane's selected row, or how far it is scrolled.
    pub row: i32,
    pub is_focused: bool,
}

impl Scene<'_> {
    pub fn timeline(&self) -> &Timeline {
        &self.session.timeline
    }

    pub fn symbols(&self) -> &Symbols {
        &self.moment.symbols
    }

    /// The shown core, after the event.
    pub fn core(&self) -> &CoreState {
        self.moment.after.core(self.session.core())
    }

    pub fn prose(&self, ink: Ink, text: &str) -> Lines {
        prose(self.theme, ink, text, self.width)
    }

    pub fn selected(&self, line: Line<'static>) -> Line<'static> {
        selected(self.theme, line, self.width)
    }

    /// Rows of which the user selects one, scrolled so that it shows.
    pub fn selectable(&self, rows: impl ExactSizeIterator<Item = Line<'static>>) -> Content {
        let mut content = Content::default();
        let first = (self.row as usize + 1).saturating_sub(self.height);
        content.note = if rows.len() > first + self.height { "↓ more".into() } else { String::new() };
        for (number, line) in rows.enumerate().skip(first).take(self.height) {
            content.push_target(Target::Row(number as i32));
            content.lines.push(if self.is_focused && number as i32 == self.row { self.selected(line) } else { line });
        }
        content
    }

    /// Lines that scroll as a whole.
    pub fn scrolled(&self, title: String, mut lines: Lines) -> Content {
        let first = (self.row as usize).min(lines.len().saturating_sub(self.height));
        let note = if lines.len() > first + self.height { "↓ more".into() } else { String::new() };
        Content { title, note, lines: lines.split_off(first), row: Some(first as i32), targets: Vec::new() }
    }
}

/// What a click lands on.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Tab(Pane),
    Event(EventIndex),
    Row(i32),
    Byte(Addr),
    Code(Spot),
}

#[derive(Default)]
pub struct Content {
    pub title: String,
    /// Shown at the right of the frame, where there is room.
    pub note: String,
    pub lines: Lines,
    /// Relative to the pane's first line.
    pub targets: Vec<(Rect, Target)>,
    /// Where the pane had to move its row to keep it in range.
    pub row: Option<i32>,
}

impl Content {
    /// Its targets on the screen, once its lines are drawn in `area`.
    pub fn targets_in(&self, area: Rect) -> impl Iterator<Item = (Rect, Target)> {
        let place = move |part: Rect| Rect { x: area.x + part.x, y: area.y + part.y, ..part }.intersection(area);
        self.targets.iter().map(move |&(part, target)| (place(part), target))
    }
    /// Makes the line that is pushed next a target.
    pub fn push_target(&mut self, target: Target) {
        self.targets.push((Rect::new(0, self.lines.len() as u16, u16::MAX / 2, 1), target));
    }
}

pub fn content(pane: Pane, scene: &Scene) -> Result<Content, TraceError> {
    Ok(match pane {
        Pane::Events => events::content(scene)?,
        Pane::Detail => {
            let drawing = drawings::of(scene).with_background(scene);
            scene.scrolled(drawing.title, drawing.lines)
        }
        Pane::Hex => hex::content(scene)?,
        Pane::Listing => listing::content(scene)?,
        Pane::Registers => registers::content(scene),
        Pane::Mpu => mpu::content(scene),
        Pane::Stack => stack::content(scene),
        Pane::Cores => cores::content(scene),
        Pane::Host => scene.scrolled(String::new(), host::lines(scene)),
    })
}

/// `line` as the selected row, filled out to `width`.
pub fn selected(theme: &Theme, line: Line<'static>, width: usize) -> Line<'static> {
    row![theme.paint(Ink::Selection, format!("{line}{}", " ".repeat(width.saturating_sub(line.width()))))]
}

/// Hyphens are no place to break: they are inside names and options.
pub fn wrap(text: &str, width: usize) -> Vec<Cow<'_, str>> {
    textwrap::wrap(text, textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation))
}

pub fn prose(theme: &Theme, ink: Ink, text: &str, width: usize) -> Lines {
    wrap(text, width.max(1)).iter().map(|line| row![theme.paint(ink, line)]).collect()
}

/// Draws `lines` from the top of `area`. One that is too long ends in an ellipsis.
pub fn put(lines: &[Line], area: Rect, buffer: &mut Buffer) {
    for (line, row) in lines.iter().zip(area.intersection(buffer.area).rows()).filter(|(_, row)| row.width > 0) {
        line.render(row, buffer);
        if line.width() > row.width.into() {
            buffer[(row.right() - 1, row.y)].set_char('…');
        }
    }
}

pub fn clear(area: Rect, buffer: &mut Buffer, theme: &Theme) {
    Clear.render(area, buffer);
    buffer.set_style(area, theme.style(Ink::Base));
}
