//! Whole screens, at every size.

use super::*;
use crate::tui::guide;
use q7dbg::run::{Firmware, FirmwareFile, Input, Options, Recipe};
use q7dbg::search::At;
use q7dbg::session::Session;
use q7dbg::target::Target;
use q7dbg::timeline::Timeline;
use q7dbg::trace::Store;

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
        insta::assert_snapshot!(
            format!("status_{}", area.width),
            Screen::open("sample:null-headers", area).text()
        );
        insta::assert_snapshot!(
            format!("why_{}", area.width),
            Screen::open("sample:bad-addend --dispatch 0x7e", area)
                .press("w")
                .text()
        );
    }
    insta::assert_snapshot!(
        "menu",
        Screen {
            app: App::with_menu(settings(), crate::tui::Menu::main(RunArgs::default())),
            area: NARROW
        }
        .text()
    );
}

fn sizes() -> impl Iterator<Item = Rect> {
    const WIDTHS: [u16; 12] = [0, 1, 2, 9, 23, 24, 25, 40, 61, 109, 110, 300];
    const HEIGHTS: [u16; 11] = [0, 1, 2, 5, 6, 7, 12, 13, 14, 26, 90];
    WIDTHS
        .into_iter()
        .flat_map(|width| HEIGHTS.map(|height| Rect::new(0, 0, width, height)))
}

/// Draws it at every size. It must always say where it is, and show `words` from a usable size on.
fn check_sizes(screen: &mut Screen, words: &[&str]) {
    let position = screen
        .app
        .session
        .as_ref()
        .map(|session| format!("event {}", session.debugger().cursor()));
    for area in sizes() {
        screen.area = area;
        let is_usable = area.width >= 61 && area.height >= 12;
        let is_too_small = area.width < 24 || area.height < 6;
        match &position {
            Some(position) if area.width >= 23 && area.height >= 2 => {
                assert_eq!(
                    screen.shows(position).text().contains("window too small"),
                    is_too_small,
                    "{area}"
                );
            }
            _ => _ = screen.text(),
        }
        words
            .iter()
            .filter(|_| is_usable)
            .for_each(|words| _ = screen.shows(words));
    }
    screen.area = NARROW;
}

#[test]
fn every_size_shows_what_it_has_room_for() {
    let mut menu = Screen {
        app: App::with_menu(settings(), crate::tui::Menu::main(RunArgs::default())),
        area: NARROW,
    };
    check_sizes(&mut menu, &["basics", "q quit"]);
    menu.press("?").shows("A row up").press("?").shows("basics");
    let mut touring = Screen::of(
        guide::start(Tour::load(Path::new("boot")).unwrap()).unwrap(),
        NARROW,
    );
    check_sizes(&mut touring, &["1/", "Enter next"]);

    let mut screen = Screen::open(POOL, NARROW);
    for query in ["format:f0", "stage", "mpu-write"] {
        screen.enter(&format!("/{query}")).press("esc");
        let selected_row = format!("▶{:>3} ", screen.session().debugger().cursor());
        check_sizes(
            &mut screen,
            &[&selected_row[3..], "prelink", "●", "? help", "q quit"],
        );
        for _ in screen.session().layout().visible_panes() {
            let focused = screen.press("tab").session().focused();
            // The detail pane goes by its drawing's title.
            let name = if focused == crate::tui::content::PaneId::Detail {
                String::new()
            } else {
                focused.to_string()
            };
            screen.press("Z");
            screen.area = WIDE;
            screen.shows(&name).press("Z");
            check_sizes(&mut screen, &["q quit"]);
        }
    }
    check_sizes(screen.press("?"), &["One event back", "Esc close"]);
    check_sizes(screen.press("esc E"), &["pool.elf", "Esc close"]);
    check_sizes(screen.press("esc / x enter"), &["`x` is not", "search: x"]);
}

#[test]
fn each_broken_sample_opens_at_its_cause() {
    for sample in q7dbg::samples::BROKEN_LIBRARIES {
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
fn a_damaged_chunk_is_named_and_can_be_passed() {
    let target = Target::built_in("generic").unwrap();
    let elf = q7dbg::asm::assemble("", ".firmware; 1: addi a2, a2, 1; j 1b", &[]).unwrap();
    let firmware = Firmware::new(
        vec![FirmwareFile {
            input: Input::new("count.elf", elf),
            at: None,
        }],
        None,
    )
    .ok();
    let options = Options {
        max_steps: 70_000,
        ..Options::default()
    };
    let whole = Recipe {
        neff: None,
        blob: None,
        firmware,
        options,
        target,
    }
    .record()
    .unwrap();
    let mut bytes = whole.store().read(0, u64::MAX).unwrap();
    let lost = whole.summaries().nth(1).unwrap().events;
    // An MCAP message's two times are the number of its chunk's first event, and its block follows
    // them.
    let second_chunk =
        memchr::memmem::find(&bytes, [lost.start.0.to_le_bytes(); 2].as_flattened()).unwrap();
    bytes[second_chunk + 30] ^= 1;

    let run = Debugger::new(Timeline::open(Store::bytes("bad.q7t", bytes)).unwrap());
    let mut screen = Screen::of(
        Session::new(run, Vec::new(), Some(At::Event(lost.start - 1))).unwrap(),
        NARROW,
    );
    screen
        .shows("addi a2, a2, 1")
        .press("l")
        .shows(&format!("events {} to {}", lost.start, lost.end - 1))
        .press("down")
        .shows(&format!("event {}/", lost.end))
        .shows("addi a2, a2, 1");
}

#[test]
fn kernels() {
    for area in [NARROW, WIDE] {
        insta::assert_snapshot!(
            format!("hang_{}", area.width),
            Screen::open("sample:skipped-barrier", area).text()
        );
    }
    let mut screen = Screen::open("sample:tiles", WIDE);
    insta::assert_snapshot!("idma", screen.enter("/idma").text());
    screen
        .enter("/store in:square")
        .enter(":tile 0xD0000100 32:0x40000")
        .shows("int32 tile")
        .shows("[9]")
        .press("#")
        .shows("uint32 tile");
    screen
        .press("E")
        .shows("code budget")
        .shows("2 calls: square, sum");
}

#[test]
fn lanes() {
    for area in [NARROW, WIDE] {
        let mut screen = Screen::open("sample:vectors --dispatch 0x7e", area);
        insta::assert_snapshot!(
            format!("lanes_{}", area.width),
            screen.enter("/pc:clip").text()
        );
    }
}

#[test]
fn the_vector_walkthrough_shows_what_it_speaks_of() {
    let tour = Tour::load("vectors".as_ref()).unwrap();
    let mut screen = Screen::of(guide::start(tour).unwrap(), NARROW);
    screen
        .press("Enter")
        .shows("v0.i16")
        .shows("v1.i16")
        .shows("v2.i16");
    screen
        .press("Enter Enter Enter")
        .shows("v6.i16")
        .press("Enter")
        .shows("4/5")
        .press("Tab #")
        .shows("v7.0")
        .shows("v7.12");
}

#[test]
fn why_at_a_wild_jump_leads_to_the_pointer() {
    Screen::open("sample:devices", WIDE)
        .press("w")
        .shows("Why the pc")
        .shows("copy_text");
}

#[test]
fn why_at_a_failure_that_writes_nothing_explains_it() {
    let pressing = |key| {
        Screen::open("sample:segment-too-large", WIDE)
            .press(key)
            .text()
    };
    assert_eq!(pressing("w"), pressing("e"));
}

#[test]
fn reading_c() {
    for area in [NARROW, WIDE] {
        let mut screen = Screen::open("sample:devices", area);
        insta::assert_snapshot!(format!("c_fault_{}", area.width), screen.text());
        screen
            .enter("gdevices.c:37")
            .press("} }")
            .shows("devices.c:39")
            .shows("* result = 1");
        screen
            .enter("Ddevices[1]")
            .press("enter")
            .shows("handler = ");
        insta::assert_snapshot!(format!("c_variables_{}", area.width), screen.text());
        screen
            .press("down down w")
            .shows("copy_text at devices.c:24")
            .press("esc d")
            .enter(":frame 1")
            .shows("round = 0");
        screen
            .enter(":watch devices[0].served if devices[0].served == 3")
            .press("c")
            .enter("Pvalue")
            .shows("value = (int) 2");
    }
}
