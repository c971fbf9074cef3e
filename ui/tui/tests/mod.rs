//! A session that tests can press keys in and read.

mod branches;
mod code;
mod glance;
mod keys;
mod screens;
mod teaching;

use super::action::TABLE;
use super::keymap::Key;
use super::request::Request;
use super::state::State;
use super::tour::{self, Goal, Tour};
use super::{App, LookArgs, Settings, glossary, theme};
use clap::Parser;
use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use q7dbg::model::EventIndex;
use q7dbg::model::event::{FindingCode, Kind};
use q7dbg::query::Direction;
use q7dbg::search::Query;
use q7dbg::session::{Debugger, Motion, Provenance, RunArgs, RunDepth, Session};
use q7dbg::timeline;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use std::path::{Path, PathBuf};
use strum::VariantArray;

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Line {
    file: PathBuf,
    #[command(flatten)]
    run: RunArgs,
}

struct Screen {
    app: App,
    area: Rect,
}

const NARROW: Rect = Rect::new(0, 0, 80, 24);
const WIDE: Rect = Rect::new(0, 0, 120, 36);
const POOL: &str = "sample:pool --dispatch 0x7c --dispatch 0xf0:2";

fn settings() -> Settings {
    Settings::from(None, &LookArgs::default(), false).unwrap()
}

fn vector(file: &str) -> String {
    format!("{}/tests/vectors/files/{file}", env!("CARGO_MANIFEST_DIR"))
}

impl Screen {
    fn of(session: impl Into<State>, area: Rect) -> Self {
        let mut screen = Self {
            app: App::with_session(settings(), session.into()),
            area,
        };
        screen.settle();
        screen
    }

    fn open(line: &str, area: Rect) -> Self {
        let Line { file, run } = Line::parse_from(line.split(' '));
        let timeline = run
            .subject(Some(&file), RunDepth::Whole)
            .unwrap()
            .into_timeline()
            .unwrap();
        let mut session = Session::new(Debugger::new(timeline), Vec::new(), None).unwrap();
        session.branch_mut().provenance = Some(Provenance::new(Some(file), run, None));
        Self::of(session, area)
    }

    fn browse(file: &str, area: Rect) -> Self {
        let input = q7dbg::run::Input::new(file, std::fs::read(vector(file)).unwrap());
        let choice = q7dbg::program::FlixChoice {
            option: None,
            target: q7dbg::isa::flix::Encoding::B,
        };
        Self {
            app: App::with_browser(settings(), super::Browser::new(input, choice).unwrap()),
            area,
        }
    }

    fn go(&mut self, motion: Motion) {
        super::workspace::conclude(self.session(), Ok(Request::Move(motion)));
    }

    fn session(&mut self) -> &mut State {
        self.app.session.as_mut().unwrap()
    }

    fn buffer(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(self.area);
        self.app.draw(&mut buffer);
        buffer
    }

    /// Draws, as the real loop does after each key, and waits for all background work.
    fn settle(&mut self) {
        self.buffer();
        while self.app.session.as_ref().is_some_and(|session| {
            !session.jobs.is_empty()
                || session.debugger().is_behind()
                || session.list.iter().any(|list| list.is_searching())
        }) {
            std::thread::yield_now();
            self.app.tick();
        }
    }

    /// Keys by name, separated by spaces.
    fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ') {
            self.app.key(Key::try_from(key.to_owned()).unwrap());
            self.settle();
        }
        self
    }

    /// The key that opens a prompt, then text, then Enter.
    fn enter(&mut self, line: &str) -> &mut Self {
        line.chars()
            .for_each(|c| self.app.key(Key::try_from(c.to_string()).unwrap()));
        self.press("enter")
    }

    fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        self.app.handle(Event::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }));
        self.settle();
        self
    }

    fn text(&mut self) -> String {
        let buffer = self.buffer();
        let rows = buffer.content.chunks(self.area.width.max(1).into());
        rows.map(|row| {
            row.iter()
                .map(|cell| cell.symbol())
                .collect::<String>()
                .trim_end()
                .to_owned()
        })
        .collect::<Vec<_>>()
        .join("\n")
    }

    #[track_caller]
    fn shows(&mut self, words: &str) -> &mut Self {
        let text = self.text();
        assert!(text.contains(words), "no `{words}` in:\n{text}");
        self
    }

    /// Checks that the cursor is at the `nth` match of `query`, from 0.
    #[track_caller]
    fn is_at(&mut self, query: &str, nth: usize) -> &mut Self {
        let session = self.session();
        let timeline = session.debugger().timeline();
        let wanted = Query::parse(query, timeline).unwrap();
        let next = |from: EventIndex| {
            timeline::find(
                timeline,
                &wanted,
                from.until(timeline.end()),
                Direction::Forward,
            )
            .unwrap()
            .map(|event| event.index)
        };
        assert_eq!(
            Some(session.debugger().cursor()),
            std::iter::successors(next(EventIndex::FIRST), |&index| next(index + 1)).nth(nth),
            "{query}"
        );
        self
    }
}
