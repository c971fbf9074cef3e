//! The interactive session: a screen over a [`q7dbg::debugger::Debugger`].
//!
//! A key becomes an action. The panes are offered it first, and answer with a request for whatever
//! lies outside them; what none of them takes is the session's.

/// A line from anything that can be a span.
macro_rules! row {
    ($($span:expr),* $(,)?) => {
        ratatui::text::Line::from(vec![$(ratatui::text::Span::from($span)),*])
    };
}

mod action;
mod activity;
mod app;
mod branches;
mod browser;
mod code;
mod commands;
mod completion;
mod drawings;
pub mod glossary;
mod jobs;
mod keymap;
mod layout;
mod lists;
mod menu;
mod mouse;
mod navigation;
mod palette;
mod panes;
mod player;
mod prompt;
mod request;
mod saving;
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
pub use menu::Menu;
pub use session::Session;
pub use settings::{LookArgs, Settings};
pub use terminal::run;
