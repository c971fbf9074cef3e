//! What keys and the mouse do.

use super::*;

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
    screen
        .press("end")
        .is_at("reply", 2)
        .press("home")
        .is_at("poison", 0);
    screen
        .enter("gmain")
        .is_at("pc:main", 0)
        .enter("g0x80000")
        .is_at("claim write:0x80000", 0)
        .enter("g12")
        .is_at("splice", 0);
    screen
        .enter("g100%")
        .is_at("reply", 2)
        .enter("g999999")
        .shows("there is no event 999999");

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
    screen
        .press("home 5 s")
        .is_at("exec core:5", 0)
        .shows("core 5 (picked)");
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
    for (direction, query, nth) in [
        (Direction::Forward, "reg:ps core:2", 0),
        (Direction::Backward, "format:f11", 11),
    ] {
        screen.session().player.start(direction);
        screen.go(Motion::Play {
            events: 5000,
            direction,
        });
        screen.settle();
        assert!(
            screen
                .is_at(query, nth)
                .session()
                .player
                .direction
                .is_none()
        );
    }
    screen
        .press("B d d esc")
        .session()
        .player
        .start(Direction::Forward);
    screen.go(Motion::Play {
        events: 50_000,
        direction: Direction::Forward,
    });
    screen.settle();
    assert!(
        screen.is_at("reply", 2).app.next_tick().is_none(),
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
    screen
        .press(".")
        .is_at("claim write:0x80000", 0)
        .press("home");
    assert_eq!(
        screen.text().lines().nth(34).unwrap().matches('•').count(),
        2
    );

    screen
        .press("esc esc esc esc")
        .enter("/reloc")
        .press("p ] [ ] h")
        .enter(":hex data-scratch@0xbe000")
        .press(">")
        .shows("<buffers+0x1>")
        .shows("pinned at 9");
    screen
        .enter("/\"pool\"")
        .shows("0xbe010..0xbe014 <name>")
        .enter("/0x6099cb34")
        .shows("<globstruct>");
}

#[test]
fn lists_jump_to_their_events() {
    Screen::open(POOL, NARROW)
        .press("E down enter")
        .is_at("segment window:data", 0)
        .press("E end enter")
        .is_at("reloc:239", 0);
    Screen::open("sample:poison-site", NARROW)
        .press("! down enter")
        .is_at("stray-pointer", 0);
    let mut screen = Screen::open("sample:tiny", WIDE);
    screen
        .enter(":diff sample:overlap")
        .is_at("validate", 0)
        .shows("The runs part at event 2")
        .press("esc")
        .enter(":diff sample:tiny")
        .shows("the same");
    screen
        .enter("g7")
        .enter("mcopy the data")
        .press("home M enter")
        .is_at("segment", 1)
        .press("q")
        .shows("not saved");
    assert!(screen.press("q").app.has_quit());
}

#[test]
fn the_command_line_completes_recalls_and_points() {
    let mut screen = Screen::open(POOL, NARROW);
    screen
        .press(": f i n tab space f o r m tab n tab tab tab")
        .shows(":find format:N1")
        .press("enter")
        .is_at("format:n1", 0);
    screen
        .press(": up")
        .shows(":find format:N1")
        .press("esc")
        .enter(":break core:0 mian");
    let text = screen.shows("`main`?").text();
    assert!(
        text.ends_with("              ↓↓↓↓\n:break core:0 mian"),
        "{text}"
    );
}

#[test]
fn the_mouse_and_the_zoom() {
    let click = MouseEventKind::Down(MouseButton::Left);
    let mut screen = Screen::open(POOL, NARROW);
    screen
        .mouse(click, 10, 4)
        .is_at("validate", 0)
        .mouse(MouseEventKind::ScrollDown, 10, 4)
        .is_at("descriptor", 0);
    screen
        .mouse(click, 15, 17)
        .shows("code scratch 0x18001")
        .mouse(click, 78, 22)
        .shows("dispatch  0 errors");
    screen
        .enter(":500")
        .press("+ + +")
        .shows("prelink 457..543");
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
            click.into_iter().for_each(|(column, row)| {
                _ = screen.mouse(MouseEventKind::Down(MouseButton::Left), column, row)
            });
            let session = screen.press(&key).session();
            prop_assert!(session.debugger().moment().is_ok());
        }
    }
}

#[test]
fn hex_of_a_register_shows_what_it_points_to() {
    let mut screen = Screen::open(POOL, WIDE);
    let stack_pointer = screen
        .press("end")
        .session()
        .debugger()
        .core_state()
        .unwrap()
        .a(1);
    screen
        .enter(":hex a1")
        .shows(&format!("core 0 DRAM {stack_pointer:#x}"));
}
