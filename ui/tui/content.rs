//! What a pane draws from, what it gives back, and how lines get onto the screen.

use super::keymap::Keymap;
use super::theme::{Ink, Theme};
use q7dbg::address::Addr;
use q7dbg::model::{CoreState, EventIndex, Place};
use q7dbg::program::Spot;
use q7dbg::run::Remedy;
use q7dbg::session::{Debugger, Moment};
use q7dbg::symbols::Symbols;
use q7dbg::timeline::Timeline;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};
use serde::Deserialize;
use std::borrow::Cow;
use strum::{Display, EnumIter};

pub type Lines = Vec<Line<'static>>;

/// What a pane draws from.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub debugger: &'a Debugger,
    pub moment: &'a Moment,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub width: usize,
    pub height: usize,
    pub is_focused: bool,
    pub is_touring: bool,
    /// What a walkthrough points at.
    pub highlights: &'a [Place],
    pub remedy: Option<Remedy>,
}

impl Scene<'_> {
    pub fn timeline(&self) -> &Timeline {
        self.debugger.timeline()
    }

    pub fn symbols(&self) -> &Symbols {
        &self.moment.symbols
    }

    /// The shown core, after the event.
    pub fn core(&self) -> &CoreState {
        self.moment.after.core(self.debugger.core())
    }

    pub fn prose(&self, ink: Ink, text: &str) -> Lines {
        prose(self.theme, ink, text, self.width)
    }

    pub fn selected(&self, line: Line<'static>) -> Line<'static> {
        selected(self.theme, line, self.width)
    }
}

/// What a click lands on.
#[derive(Clone, Copy, PartialEq)]
pub enum ClickTarget {
    Tab(PaneId),
    Event(EventIndex),
    Row(usize),
    Byte(Addr),
    Code(Spot),
}

#[derive(Default)]
pub struct Content {
    pub title: String,
    /// A remark that is shown at the right of the frame, if there is room.
    pub note: String,
    pub lines: Lines,
    /// How many lines the pane needs to show everything, or `None` for a pane that never ends.
    pub wanted: Option<usize>,
    /// The areas that can be clicked, relative to the pane's first line.
    pub targets: Vec<(Rect, ClickTarget)>,
}

impl Content {
    /// The click targets in screen coordinates, for content that is drawn in `area`.
    pub fn targets_in(&self, area: Rect) -> impl Iterator<Item = (Rect, ClickTarget)> {
        let place = move |part: Rect| {
            Rect {
                x: area.x + part.x,
                y: area.y + part.y,
                ..part
            }
            .intersection(area)
        };
        self.targets
            .iter()
            .map(move |&(part, target)| (place(part), target))
    }
    /// Makes the next line that is pushed a click target.
    pub fn push_target(&mut self, target: ClickTarget) {
        self.push_part(0, (u16::MAX / 2).into(), target);
    }

    /// Makes some columns of the next line that is pushed a click target.
    pub fn push_part(&mut self, column: usize, width: usize, target: ClickTarget) {
        let area = Rect::new(column as u16, self.lines.len() as u16, width as u16, 1);
        self.targets.push((area, target));
    }
}

/// Styles `line` as the selected row, and pads it to `width`.
pub fn selected(theme: &Theme, line: Line<'static>, width: usize) -> Line<'static> {
    row![theme.paint(
        Ink::Selection,
        format!("{line}{}", " ".repeat(width.saturating_sub(line.width())))
    )]
}

/// Wraps `text` to `width`. It does not break at hyphens, which occur inside names and options.
pub fn wrap(text: &str, width: usize) -> Vec<Cow<'_, str>> {
    textwrap::wrap(
        text,
        textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}

pub fn prose(theme: &Theme, ink: Ink, text: &str, width: usize) -> Lines {
    wrap(text, width.max(1))
        .iter()
        .map(|line| row![theme.paint(ink, line)])
        .collect()
}

/// Draws `lines` from the top of `area`. One that is too long ends in an ellipsis.
pub fn put(lines: &[Line], area: Rect, buffer: &mut Buffer) {
    for (line, row) in lines
        .iter()
        .zip(area.intersection(buffer.area).rows())
        .filter(|(_, row)| row.width > 0)
    {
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

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Display, EnumIter, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum PaneId {
    Events,
    Detail,
    Hex,
    Listing,
    Registers,
    #[strum(to_string = "MPU")]
    Mpu,
    Stack,
    Cores,
    Host,
    Console,
    Source,
    Variables,
    Interrupts,
}
