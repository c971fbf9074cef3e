//! The interactive session: a screen over a [`q7dbg::session::Session`].
//!
//! A key becomes an action. The panes are offered it first, and answer with a request for whatever
//! lies outside them; what none of them takes is the session's.

/// Builds a line from values that can each become a span.
macro_rules! row {
    ($($span:expr),* $(,)?) => {
        ratatui::text::Line::from(vec![$(ratatui::text::Span::from($span)),*])
    };
}

mod action;
mod actions;
mod activity;
mod app;
mod bars;
mod branches;
mod browser;
mod code;
mod command;
mod commands;
mod comparing;
mod completion;
mod content;
mod drawings;
mod floor_plan;
pub mod glossary;
pub mod guide;
pub mod handout;
mod jobs;
mod keymap;
mod layout;
mod lists;
mod matches;
mod menu;
mod navigation;
mod notice;
mod palette;
mod panes;
mod player;
mod prompt;
mod request;
mod saving;
mod screen;
mod settings;
mod state;
mod terminal;
#[cfg(test)]
mod tests;
pub mod theme;
mod timeline_bar;
pub mod tour;
mod workspace;

pub use app::App;
pub use browser::Browser;
pub use menu::Menu;
pub use settings::{LookArgs, Settings};
pub use terminal::run;
