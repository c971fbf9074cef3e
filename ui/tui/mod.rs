//! The interactive session. Keys become actions, actions change a [`Session`], and each pane draws from that.
//! Nothing here runs the engine's logic: it reads a timeline.

/// A line from anything that can be a span.
macro_rules! row {
    ($($span:expr),* $(,)?) => {
        ratatui::text::Line::from(vec![$(ratatui::text::Span::from($span)),*])
    };
}

mod action;
mod app;
mod browser;
mod browsing;
mod code;
mod commands;
mod drawings;
mod glossary;
mod hex_cursor;
mod jobs;
mod keymap;
mod layout;
mod lists;
mod moment;
mod mouse;
mod navigation;
mod panes;
mod prompt;
mod screen;
mod session;
mod settings;
mod terminal;
#[cfg(test)]
mod tests;
pub mod theme;
pub mod tour;
mod update;

pub use app::App;
pub use browser::Browser;
pub use session::Session;
pub use settings::{LookArgs, Settings};
pub use terminal::run;
