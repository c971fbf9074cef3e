//! Questions that one command answers, at both sizes of the screen.

use super::*;

#[test]
fn one_command_answers_each_question_about_the_prelink_and_the_mpu() {
    for area in [NARROW, WIDE] {
        let snapshot = |name: &str, screen: &mut Screen| {
            insta::assert_snapshot!(format!("{name}_{}", area.width), screen.text())
        };
        let mut screen = Screen::open(POOL, area);
        snapshot(
            "relocations",
            screen.enter(":relocations").shows("By the windows"),
        );
        snapshot(
            "biased",
            screen
                .press("enter")
                .shows("only reloc biased")
                .shows("1 of "),
        );
        snapshot(
            "poison",
            screen
                .press("esc home")
                .enter(":poison")
                .shows("the window's unused end"),
        );
        snapshot(
            "mpu",
            screen
                .press("esc")
                .enter(":mpu")
                .shows("DRAM: entries 2-5; at 0x80000, entry 2: read, write; bypass"),
        );
    }
}

#[test]
fn every_row_of_the_relocations_filters_to_as_many_entries_as_it_counts() {
    let timeline = Screen::open(POOL, NARROW)
        .session()
        .debugger()
        .timeline()
        .clone();
    let counts = q7dbg::analysis::RelocationCounts::of(&timeline).unwrap();
    let count = |words: &str| {
        let mut count = 0;
        timeline::visit(
            &timeline,
            &Query::parse(words, &timeline).unwrap(),
            timeline.events(),
            |_, _| count += 1,
        )
        .unwrap();
        count
    };
    for tally in counts
        .types
        .iter()
        .chain(&counts.formats)
        .chain(&counts.windows)
    {
        assert_eq!(count(&tally.query), tally.count, "{}", tally.query);
    }
    assert_eq!(
        [
            count("reloc"),
            count("reloc biased"),
            count("reloc format:straddling")
        ],
        [counts.total, counts.biased, counts.straddling]
    );
    assert!(counts.biased > 0 && counts.straddling > 0 && counts.windows.len() > 2);
}

#[test]
fn a_relocation_is_one_row_until_the_cursor_steps_into_it() {
    let mut screen = Screen::open("sample:tiny", WIDE);
    screen
        .enter("g#1")
        .is_at("reloc", 1)
        .press("down")
        .is_at("reloc", 2)
        .press("up up")
        .is_at("reloc", 0);
    assert!(
        !screen
            .shows("#0 _start+0x3 ← kernels = high 0x000b")
            .text()
            .contains(" window ")
    );
    screen
        .press("enter")
        .is_at("window-select", 0)
        .press("down down")
        .is_at("splice", 0)
        .press("down")
        .is_at("reloc", 1);
}

#[test]
fn a_search_counts_its_matches_and_a_list_can_be_searched() {
    let mut screen = Screen::open("sample:tiny", NARROW);
    screen
        .enter("/splice")
        .press("n n")
        .shows(" 3 of 6 ")
        .press("home")
        .shows(" 6 matches ")
        .shows("▲");
    assert!(!screen.press("esc").text().contains("matches"));
    screen
        .press("E")
        .enter("/relative")
        .shows(" rows ")
        .press("enter")
        .is_at("reloc type:relative", 0);
    screen
        .press("?")
        .shows("Start here")
        .enter("/BOOKMARK list")
        .shows("List the bookmarks")
        .press("esc")
        .shows("Help");
}

#[test]
fn a_key_goes_round_the_stretches_of_poison() {
    let mut screen = Screen::open("sample:segment-cut", NARROW);
    screen
        .enter("/header")
        .press("~")
        .press("~")
        .press("~")
        .press("~")
        .shows("of poison: ");
    screen
        .enter(":poison")
        .shows("! data scratch 0xbe000..0xbe028, 40 bytes: the lead");
}

#[test]
fn why_in_the_console_is_about_the_selected_character() {
    Screen::open("sample:tiles", WIDE)
        .press("end")
        .enter(":console")
        .press("w")
        .shows("Why `a`");
}

#[test]
fn a_pane_stays_in_sight_and_cores_lie_beside_the_console() {
    let mut screen = Screen::open(
        "sample:mailbox --set handshake=0x101 --set request=\"ping\" --interrupt 3",
        WIDE,
    );
    screen
        .is_at("stop", 1)
        .enter(":cores")
        .shows("[Cores]")
        .shows("[Console]")
        .shows("pong");
    screen
        .enter(":mpu")
        .enter(":events")
        .press("left left left")
        .shows("[MPU]")
        .shows("[Cores]");
}

#[test]
fn an_image_is_compared_in_the_hex_pane() {
    let (folder, mut screen) = (
        tempfile::tempdir().unwrap(),
        Screen::open("sample:tiny", NARROW),
    );
    let mut image = q7dbg::model::Cell::values(
        &q7dbg::search::image(screen.session().debugger().timeline())
            .unwrap()
            .unwrap(),
    );
    (image[36], image[60]) = (2, !image[60]);
    let path = folder.path().join("theirs.ucpl");
    std::fs::write(&path, image).unwrap();
    screen
        .enter(&format!(":diff {}", path.display()))
        .shows("0x0024: expected 0b, found 02");
    screen
        .press("enter")
        .shows("theirs")
        .shows("[0b]")
        .press(">")
        .shows("image 0x3c");
}

#[test]
fn bookmarks_become_a_lesson_and_a_trace_keeps_all_the_marks() {
    let (folder, mut screen) = (tempfile::tempdir().unwrap(), Screen::open(POOL, NARROW));
    let [lesson, trace] =
        ["a.toml", "a.q7t"].map(|name| folder.path().join(name).display().to_string());
    screen
        .enter("/splice reloc:3")
        .enter("mfirst A {brace} and \"quotes\"")
        .press("left right")
        .shows("◆ first: A {brace}");
    screen
        .enter("/mpu-write core:2")
        .press("n")
        .enter("msecond")
        .enter(":break splice")
        .enter(":display a2");
    screen
        .enter(&format!(":lesson {lesson}"))
        .shows("Wrote 2 steps")
        .enter(&format!(":save {trace}"));
    let tour = crate::tui::tour::Tour::load(lesson.as_ref()).unwrap();
    let mut played = Screen::of(crate::tui::guide::start(tour).unwrap(), NARROW);
    played
        .shows("A {brace} and \"quotes\"")
        .is_at("splice", 3)
        .press("enter")
        .is_at("mpu-write core:2", 1);
    Screen::open(&trace, WIDE)
        .enter(":variables")
        .shows("a2 = ")
        .press("B")
        .shows("1  splice");
}

#[test]
fn the_end_of_a_walkthrough_starts_the_next() {
    let tour = crate::tui::tour::Tour::load("interrupt".as_ref()).unwrap();
    let last = tour.steps.len();
    let mut screen = Screen::of(crate::tui::guide::start(tour).unwrap(), NARROW);
    crate::tui::guide::enter_step(screen.session(), last).unwrap();
    screen
        .shows("Enter starts the next")
        .press("enter")
        .shows("1/6  The firmware waits");
}
