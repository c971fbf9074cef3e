//! Whole screens, and what keys do to them.

use super::action::TABLE;
use super::keymap::Key;
use super::tour::{self, Goal, Stage, Tour};
use super::{App, LookArgs, Session, Settings, glossary, theme};
use crate::subject::{Reach, RunArgs};
use clap::Parser;
use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use q7dbg::query::{self, Direction, Query};
use q7dbg::timeline::event::{FindingCode, Kind};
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

impl Screen {
    fn of(session: Session, area: Rect) -> Self {
        let mut screen = Self { app: App::with_session(settings(), session), area };
        screen.settle();
        screen
    }

    fn open(line: &str, area: Rect) -> Self {
        let Line { file, run } = Line::parse_from(line.split(' '));
        let timeline = run.subject(Some(&file), Reach::Whole).unwrap().into_timeline().unwrap();
        Self::of(Session::new(crate::subject::Run { timeline, recording: None }, Vec::new(), None).unwrap(), area)
    }

    fn session(&mut self) -> &mut Session {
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
        while self.app.session.as_ref().is_some_and(|session| !session.jobs.is_empty()) {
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
        line.chars().for_each(|c| self.app.key(Key::try_from(c.to_string()).unwrap()));
        self.press("enter")
    }

    fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        self.app.handle(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
        self.settle();
        self
    }

    fn text(&mut self) -> String {
        let buffer = self.buffer();
        let rows = buffer.content.chunks(self.area.width.max(1).into());
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned())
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
        let (timeline, wanted) = (&session.timeline, Query::parse(query, &session.timeline).unwrap());
        let next = |from| {
            query::find(timeline, &wanted, from..timeline.count(), Direction::Forward).unwrap().map(|event| event.index)
        };
        assert_eq!(Some(session.cursor), std::iter::successors(next(0), |index| next(index + 1)).nth(nth), "{query}");
        self
    }
}

#[test]
fn screens() {
    let stops = [
        ("poison", "poison window:code"),
        ("descriptor", "descriptor"),
        ("window", "biased"),
        ("bundle", "format:n2"),
        ("straddling", "straddling"),
        ("header", "header"),
        ("stage", "stage"),
        ("special", "reg:memctl"),
        ("mpu", "mpu-write in:mpu_from_table"),
        ("claim", "claim write:0x80000"),
        ("spill", "spill"),
    ];
    for area in [NARROW, WIDE] {
        let mut screen = Screen::open(POOL, area);
        for (name, query) in stops {
            insta::assert_snapshot!(
                format!("{name}_{}", area.width),
                screen.enter(&format!("/{query}")).press("esc").text()
            );
        }
        insta::assert_snapshot!(format!("status_{}", area.width), Screen::open("sample:null-headers", area).text());
        insta::assert_snapshot!(
            format!("why_{}", area.width),
            Screen::open("sample:bad-addend --dispatch 0x7e", area).press("w").text()
        );
    }
    insta::assert_snapshot!("menu", Screen { app: App::menu(settings(), RunArgs::default()), area: NARROW }.text());
}

#[test]
fn every_size_down_to_nothing() {
    let mut screen = Screen::open(POOL, NARROW);
    let mut menu = Screen { app: App::menu(settings(), RunArgs::default()), area: NARROW };
    let mut touring = Screen::of(Session::touring(Tour::load(Path::new("boot")).unwrap()).unwrap(), NARROW);
    let sizes = || {
        [0, 1, 2, 9, 23, 24, 25, 40, 61, 109, 110, 300]
            .into_iter()
            .flat_map(|width| [0, 1, 2, 5, 6, 7, 12, 13, 14, 26, 90].map(|height| Rect::new(0, 0, width, height)))
    };
    let check = |screen: &mut Screen| {
        for area in sizes() {
            screen.area = area;
            assert!(screen.text().lines().count() <= area.height.into());
        }
    };
    check(&mut menu);
    check(&mut touring);
    for query in ["format:f0", "stage", "mpu-write"] {
        screen.enter(&format!("/{query}"));
        (0..screen.session().panes().len()).for_each(|_| check(screen.press("tab")));
    }
    ["?", "esc E", "esc / x enter"].iter().for_each(|keys| check(screen.press(keys)));
}

#[test]
fn each_broken_sample_opens_at_its_cause() {
    for sample in &q7dbg::samples::ALL[2..] {
        let mut screen = Screen::open(&format!("sample:{} --dispatch 0x7e", sample.name), NARROW);
        screen.is_at("error", 0).shows("What to try:");
    }
    let mut screen = Screen::open("sample:bad-addend --dispatch 0x7e", WIDE);
    screen
        .press("w end")
        .shows("RELA entry #0 at offset 0x110")
        .press("enter")
        .is_at("reloc:0", 0)
        .press("(")
        .is_at("fault", 0)
        .press(")")
        .is_at("reloc:0", 0);
}

#[test]
fn moving_through_time() {
    let mut screen = Screen::open(POOL, NARROW);
    screen
        .press("l right h")
        .is_at("poison", 1)
        .press("] ]")
        .is_at("phase:boot", 0)
        .press("l [")
        .is_at("phase:boot", 0);
    screen.press("end").is_at("reply", 2).press("home").is_at("poison", 0);
    screen
        .enter("gmain")
        .is_at("pc:main", 0)
        .enter("g0x80000")
        .is_at("claim write:0x80000", 0)
        .enter("g12")
        .is_at("splice", 0);
    screen.enter("g100%").is_at("reply", 2).enter("g999999").shows("there is no event 999999");

    screen
        .press("esc")
        .enter("/in:triangle call")
        .press("o")
        .is_at("in:triangle op:or", 0)
        .press("O")
        .is_at("in:triangle call", 0);
    screen
        .press("down")
        .is_at("in:triangle op:or", 0)
        .press("up s s u")
        .is_at("in:triangle op:or", 0)
        .press("S U")
        .is_at("in:triangle call", 0);
    screen.press("home 5 s").is_at("exec core:5", 0).shows("core 5 (picked)");
    screen
        .enter("fmpu-write core:1")
        .is_at("mpu-write core:1", 0)
        .press("l j")
        .is_at("mpu-write core:1", 2)
        .shows("only mpu-write core:1");
}

#[test]
fn breakpoints_stop_continue_and_play_both_ways() {
    let mut screen = Screen::open(POOL, NARROW);
    screen.enter("bformat:f11").enter(":watch ps core:2");
    screen
        .press("c")
        .is_at("format:f11", 0)
        .shows("Breakpoint 1")
        .press("end C")
        .is_at("reg:ps core:2", 0)
        .press("C")
        .is_at("format:f11", 11);
    for (direction, query, nth) in [(Direction::Forward, "reg:ps core:2", 0), (Direction::Backward, "format:f11", 11)] {
        screen.session().play(direction, 5000);
        screen.settle();
        assert!(screen.is_at(query, nth).session().playing.is_none());
    }
    screen.press("B d d esc").session().play(Direction::Forward, 50_000);
    screen.settle();
    assert!(
        screen.is_at("reply", 2).session().next_tick().is_none(),
        "play stops at the end, and then nothing wakes the loop"
    );
}

#[test]
fn history_search_and_changes_in_the_hex_pane() {
    let mut screen = Screen::open(POOL, WIDE);
    screen
        .press("end")
        .enter(":hex 0x80000:4")
        .press(",")
        .is_at("claim write:0x80000", 0)
        .press(",")
        .is_at("firmware write:0x80000", 0);
    screen.press(".").is_at("claim write:0x80000", 0).press("home");
    assert_eq!(screen.text().lines().nth(34).unwrap().matches('•').count(), 2);

    screen
        .press("esc esc esc esc")
        .enter("/reloc")
        .press("p ] [ ] h")
        .enter(":hex data-scratch@0xbe000")
        .press(">")
        .shows("<buffers+0x1>")
        .shows("pinned at 9");
    screen.enter("/\"pool\"").shows("0xbe010..0xbe014 <name>").enter("/0x6099cb34").shows("<globstruct>");
}

#[test]
fn lists_jump_to_their_events() {
    Screen::open(POOL, NARROW)
        .press("E down enter")
        .is_at("segment window:data", 0)
        .press("E end enter")
        .is_at("reloc:239", 0);
    Screen::open("sample:poison-site", NARROW).press("! down enter").is_at("stray-pointer", 0);
    let mut screen = Screen::open("sample:tiny", WIDE);
    screen
        .enter(":diff sample:overlap")
        .is_at("validate", 0)
        .shows("The runs part at event 2")
        .press("esc")
        .enter(":diff sample:tiny")
        .shows("the same");
    screen.enter("g7").enter("mcopy the data").press("home M enter").is_at("segment", 1).press("q").shows("not saved");
    assert!(screen.press("q").app.has_quit());
}

#[test]
fn the_command_line_completes_recalls_and_points() {
    let mut screen = Screen::open(POOL, NARROW);
    screen
        .press(": f i n tab space f o r tab n tab tab tab")
        .shows(":find format:N1")
        .press("enter")
        .is_at("format:n1", 0);
    screen.press(": up").shows(":find format:N1").press("esc").enter(":break core:0 mian");
    let text = screen.shows("`main`?").text();
    assert!(text.ends_with("              ↓↓↓↓\n:break core:0 mian"), "{text}");
}

#[test]
fn the_mouse_and_the_zoom() {
    let click = MouseEventKind::Down(MouseButton::Left);
    let mut screen = Screen::open(POOL, NARROW);
    screen.mouse(click, 10, 4).is_at("validate", 0).mouse(MouseEventKind::ScrollDown, 10, 4).is_at("descriptor", 0);
    screen.mouse(click, 15, 17).shows("code scratch 0x18001").mouse(click, 78, 22).shows("dispatch  0 errors");
    screen.enter(":500").press("+ + +").shows("prelink 458..541");
}

#[test]
fn every_walkthrough_plays_to_its_end() {
    for (name, _) in tour::BUILT_IN {
        let mut screen = Screen::of(Session::touring(Tour::load(Path::new(name)).unwrap()).unwrap(), NARROW);
        for position in 0..screen.session().tour.as_ref().unwrap().steps.len() {
            let step = &screen.session().tour.as_ref().unwrap().steps[position];
            let opening = step.text.split(' ').take(4).collect::<Vec<_>>().join(" ");
            let question = step.question.as_ref().map(|question| match &question.goal {
                Goal::Predict(answer) => (false, answer.clone()),
                Goal::Find(wanted) => (true, wanted.to_string()),
            });
            // The step must fit the smallest screen, and exploring must not lose it.
            screen.shows(&opening).press("T end T").shows(&opening);
            if let Some((is_find, answer)) = question {
                match is_find {
                    true => screen.press("enter").shows("Not this one").enter(&format!("/{answer}")).press("enter"),
                    false => screen
                        .press("enter")
                        .enter("wrong")
                        .shows("It is not wrong")
                        .press("enter")
                        .enter(&answer.to_uppercase()),
                };
                assert_eq!(
                    screen.shows("Right").session().tour.as_ref().unwrap().stage,
                    Stage::Right,
                    "{name}, step {position}"
                );
            }
            screen.press("enter");
        }
        screen.shows("That is the end");
    }
}

#[test]
fn everything_has_an_explanation_with_a_grade() {
    let names =
        Kind::VARIANTS.iter().map(Kind::to_string).chain(FindingCode::VARIANTS.iter().map(FindingCode::to_string));
    for word in names.chain(glossary::terms().iter().flat_map(|term| term.see.clone())) {
        assert!(glossary::find(&word).is_some(), "{word}");
    }
    let mut screen = Screen::open(POOL, NARROW);
    screen
        .press("e")
        .shows("poison (reported)")
        .press("esc")
        .enter("/reg:ps")
        .press("e")
        .shows("STACK = 4")
        .press("esc");
    screen.enter(":explain FLIX").shows("bundle (checked)");
}

#[test]
fn themes_switch_and_ascii_covers_every_drawing() {
    let mut screen = Screen::open(POOL, WIDE);
    let looks: Vec<_> = theme::BUILT_IN.iter().map(|_| screen.press("t esc").buffer()).collect();
    assert!(looks.iter().enumerate().all(|(number, look)| !looks[..number].contains(look)));
    assert!(
        looks[3]
            .content
            .iter()
            .all(|cell| cell.fg == ratatui::style::Color::Reset && cell.bg == ratatui::style::Color::Reset)
    );
    for kind in Kind::VARIANTS {
        let text = screen.enter(&format!("/{kind}")).text();
        assert_eq!(text.chars().filter(|&c| c != '?' && theme::ascii_for(c) == '?').collect::<String>(), "", "{kind}");
    }
}

#[test]
fn keys_can_be_rebound() {
    let folder = tempfile::tempdir().unwrap();
    let load = |config: &str| {
        std::fs::write(folder.path().join("config.toml"), config).unwrap();
        Settings::from(Some(&folder.path().join("config.toml")), &LookArgs::default(), false)
            .map_err(|error| error.to_string())
    };
    std::fs::write(folder.path().join("mine.toml"), "poison = \"Bold #ff0000 on 17\"").unwrap();
    let mut screen = Screen::open("sample:tiny", NARROW);
    screen.app.settings = load("theme = \"mine.toml\"\n[keys]\nstep = [\"w\", \"Ctrl-N\"]").unwrap();
    screen.press("w ctrl-n l").is_at("validate", 0).press("?").shows("w  Ctrl-N");
    assert_eq!(screen.app.settings.theme.style(theme::Ink::Poison).bg, Some(ratatui::style::Color::Indexed(17)));
    assert!(load("[keys]\nstep = \"x\"\nwhy = \"x\"").err().unwrap().contains("both step and why"));
    assert!(load("[keys]\nstep = \"hyper-x\"").err().unwrap().contains("is no key"));
}

#[test]
fn the_manual_lists_every_action_with_its_keys() {
    let (manual, keymap) =
        (std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/session.md")).unwrap(), settings().keymap);
    for entry in TABLE {
        let keys: Vec<_> = keymap.keys(entry.action).map(|key| format!("`{key}`")).collect();
        let row = format!("| {} | {} | `{}` |", keys.join(" "), entry.help, entry.action);
        assert!(keys.len() == entry.keys.split(' ').count() && manual.contains(&row), "{row}");
    }
}

fn any_key() -> impl Strategy<Value = String> {
    let keys = TABLE
        .iter()
        .flat_map(|entry| entry.keys.split(' '))
        .filter(|key| !["q", "ctrl-c", "ctrl-s", ":"].contains(key));
    prop_oneof![4 => prop::sample::select(keys.collect::<Vec<_>>()), 1 => Just("esc"), 1 => Just("]"), 1 => Just("tab")]
        .prop_map(str::to_owned)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(40) })]

    #[test]
    fn no_keys_or_clicks_break_the_screen(
        line in prop::sample::select(vec![POOL, "sample:not-elf32", "sample:bad-addend --target generic --dispatch 0x7e", "sample:tiny --inject stall-held"]),
        (width, height) in (20..140u16, 4..50u16),
        moves in prop::collection::vec((any_key(), prop::option::weighted(0.2, (0..140u16, 0..50u16))), 120),
    ) {
        let mut screen = Screen::open(line, Rect::new(0, 0, width, height));
        for (key, click) in moves {
            click.into_iter().for_each(|(column, row)| _ = screen.mouse(MouseEventKind::Down(MouseButton::Left), column, row));
            let session = screen.press(&key).session();
            prop_assert!(session.cursor < session.timeline.count() && session.moment.is_ok());
        }
    }
}
