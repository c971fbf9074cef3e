//! The top of the screen's state: a menu, a session, or a browser for files that cannot run.

use super::action::Action;
use super::jobs::SAVING;
use super::keymap::Key;
use super::notice::Notice;
use super::state::State;
use super::theme::{self, Ink};
use super::{Browser, Menu, Settings, screen, workspace};
use crossterm::event::{Event, KeyEventKind, MouseEventKind};
use ratatui::buffer::Buffer;
use std::collections::VecDeque;
use std::time::Duration;

pub struct App {
    pub(super) settings: Settings,
    menu: Option<Menu>,
    pub(super) session: Option<State>,
    browser: Option<Browser>,
    /// Keys and pastes that came while a search was running, to be taken when it ends.
    typed_ahead: VecDeque<Typed>,
    /// A session that the user left without being asked to confirm. It may have unsaved work.
    abandoned: Option<State>,
    pub(super) wants_to_suspend: bool,
}

enum Typed {
    Key(Key),
    Paste(String),
}

impl App {
    pub fn with_session(settings: Settings, session: State) -> Self {
        Self {
            session: Some(session),
            ..Self::empty(settings)
        }
    }

    pub fn with_browser(settings: Settings, browser: Browser) -> Self {
        Self {
            browser: Some(browser),
            ..Self::empty(settings)
        }
    }

    fn empty(settings: Settings) -> Self {
        Self {
            settings,
            menu: None,
            session: None,
            browser: None,
            typed_ahead: VecDeque::new(),
            abandoned: None,
            wants_to_suspend: false,
        }
    }

    pub fn with_menu(settings: Settings, menu: Menu) -> Self {
        Self {
            menu: Some(menu),
            ..Self::empty(settings)
        }
    }

    pub fn has_quit(&self) -> bool {
        self.menu.is_none() && self.session.is_none() && self.browser.is_none()
    }

    /// Keeps what an open or abandoned session has not saved, and says where.
    pub fn rescue(self) -> Vec<String> {
        self.session
            .into_iter()
            .chain(self.abandoned)
            .flat_map(workspace::rescue)
            .collect()
    }

    pub fn next_tick(&self) -> Option<Duration> {
        workspace::next_tick(self.session.as_ref()?)
    }

    pub fn tick(&mut self) {
        if let Some(session) = &mut self.session {
            workspace::tick(session);
        }
        while !self.session.as_ref().is_some_and(is_busy)
            && let Some(typed) = self.typed_ahead.pop_front()
        {
            match typed {
                Typed::Key(key) => self.key(key),
                Typed::Paste(text) => _ = self.handle(Event::Paste(text)),
            }
        }
    }

    /// Handles an event from the terminal, and says whether the screen may have changed.
    pub fn handle(&mut self, event: Event) -> bool {
        match (event, &mut self.session) {
            (Event::Key(key), _) if key.kind != KeyEventKind::Release => self.key(key.into()),
            (Event::Mouse(mouse), _)
                if matches!(mouse.kind, MouseEventKind::Moved | MouseEventKind::Up(_)) =>
            {
                return false;
            }
            (Event::Mouse(mouse), Some(session)) => workspace::mouse(session, mouse),
            (Event::Mouse(mouse), None) => {
                self.browser
                    .iter_mut()
                    .for_each(|browser| browser.mouse(mouse));
                self.session = self.menu.as_mut().and_then(|menu| menu.mouse(mouse));
            }
            (Event::Paste(text), Some(session)) if is_busy(session) => {
                self.typed_ahead.push_back(Typed::Paste(text))
            }
            (Event::Paste(text), Some(session)) => workspace::paste(session, &text),
            (Event::Paste(text), None) => {
                let list = self
                    .browser
                    .as_mut()
                    .and_then(|browser| browser.list.as_mut());
                return list.is_some_and(|list| list.paste(text.trim()));
            }
            // Redraw when the focus returns too, since the user may be coming back from a rebuild.
            (Event::Resize(..) | Event::FocusGained, _) => {}
            _ => return false,
        }
        true
    }

    pub(super) fn key(&mut self, key: Key) {
        // A letter typed into a prompt is text, whatever action it is bound to.
        let is_typed = key.modifiers.is_empty() && self.session.as_ref().is_some_and(is_typing);
        let action = self.settings.keymap.action(key).filter(|_| !is_typed);
        if action == Some(Action::Suspend) {
            self.wants_to_suspend = has_job_control();
            if let Some(session) = self.session.as_mut().filter(|_| !self.wants_to_suspend) {
                session.warn(
                    "No shell with job control started this session, so nothing could resume it.",
                );
            }
            return;
        }
        if let Some(browser) = &mut self.browser {
            browser.key(key, &mut self.settings);
            self.browser
                .take_if(|browser| browser.has_quit || action == Some(Action::Abort));
            return;
        }
        if self.session.is_none()
            && self
                .menu
                .as_mut()
                .is_some_and(|menu| menu.list.type_key(key))
        {
            return;
        }
        if action == Some(Action::Close)
            && self.session.is_none()
            && self.menu.as_mut().is_some_and(Menu::go_back)
        {
            return;
        }
        match (&mut self.session, &mut self.menu, action) {
            (Some(session), _, Some(Action::Abort)) if session.prompt.is_some() => {
                session.prompt = None
            }
            (.., Some(Action::Abort)) | (None, _, Some(Action::Quit | Action::Close)) => {
                self.abandoned = self.session.take();
                self.menu = None;
            }
            (Some(session), _, Some(Action::Quit)) if session.jobs.has(Some(SAVING)) => {
                self.typed_ahead.push_back(Typed::Key(key))
            }
            (Some(session), _, Some(Action::Close | Action::Quit)) if is_busy(session) => {
                session.jobs.cancel_awaited();
                session.player.stop();
                session.say("Cancelled.");
                self.typed_ahead.clear();
            }
            (Some(session), ..) if is_busy(session) => self.typed_ahead.push_back(Typed::Key(key)),
            (Some(session), ..) => {
                workspace::key(session, key, &mut self.settings);
                self.session.take_if(|session| session.has_quit);
            }
            (None, Some(menu), Some(Action::Theme)) => {
                menu.notice = self.settings.next_theme().err().map(Notice::error)
            }
            (None, Some(menu), Some(Action::Help)) => menu.toggle_help(&self.settings),
            (None, Some(menu), Some(action)) => self.session = menu.perform(action),
            _ => {}
        }
    }

    pub fn draw(&mut self, buffer: &mut Buffer) {
        buffer.set_style(buffer.area, self.settings.theme.style(Ink::Base));
        if let Some(session) = &mut self.session {
            screen::draw(session, buffer, &self.settings);
            workspace::refresh_marks(session);
        } else if let Some(browser) = &mut self.browser {
            browser.draw(buffer, &self.settings);
        } else if let Some(menu) = &mut self.menu {
            menu.draw(buffer, &self.settings);
        }
        self.settings.palette.reduce(buffer);
        if self.settings.ascii {
            theme::make_ascii(buffer);
        }
    }
}

/// A shell with job control puts each job in a process group of its own. Without one, nothing
/// would ever resume a session that stops. In a container either id may lie outside, and read as 0.
pub fn has_job_control() -> bool {
    use nix::unistd::{getpgrp, getsid};
    getsid(None).is_ok_and(|session| session != getpgrp())
}

fn is_busy(state: &State) -> bool {
    state.jobs.awaited().is_some()
}

/// Whether letters are text, rather than keys.
fn is_typing(State { prompt, list, .. }: &State) -> bool {
    prompt.is_some() || list.iter().any(|list| list.is_typing())
}
