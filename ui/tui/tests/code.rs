//! Reading code.

use super::*;

#[test]
fn a_function_that_never_ran_can_be_found_followed_and_left() {
    for area in [NARROW, WIDE] {
        let mut screen = Screen::open("sample:pool", area);
        screen
            .press("y")
            .shows("type part of a name")
            .enter("_start")
            .shows("_start:")
            .shows("[Listing]");
        screen
            .press("y")
            .enter("no such thing")
            .shows("No symbol has that")
            .press("esc");
        screen
            .enter(":list main")
            .shows("main:")
            .press("K")
            .shows("Who calls")
            .shows("calls")
            .press("enter");
        screen
            .shows("→")
            .press("enter")
            .shows("main:")
            .press("( ( a")
            .is_at("pc:main", 0);
    }
}

#[test]
fn an_inlined_function_is_among_the_symbols() {
    Screen::open("sample:race", WIDE)
        .press("y")
        .enter("add_my_rows")
        .shows("[Listing]")
        .shows("hasty_sum");
}

#[test]
fn the_listing_follows_the_loader() {
    let mut screen = Screen::open("sample:tiny", WIDE);
    screen
        .enter("/reloc:0")
        .enter(":listing")
        .shows("const16 a2, 0x0200")
        .shows("^ #0 R_XTENSA_SLOT0_ALT");
    screen
        .enter(":find splice reloc:0")
        .shows("const16 a2, 0x000b");
}

#[test]
fn a_bundle_is_drawn_bit_by_bit() {
    let mut screen = Screen::open(POOL, NARROW);
    screen.enter("/splice format:N2").press("e");
    insta::assert_snapshot!("bundle-explained", screen.text());
}

#[test]
fn one_key_applies_the_remedy() {
    let mut screen = Screen::open("sample:null-headers", NARROW);
    screen
        .shows("status 7")
        .shows("Press R to run it again with --target generic")
        .shows("link addresses");
    screen
        .press("R")
        .shows("generic")
        .shows("0 errors")
        .press("R")
        .shows("No other option");
}

#[test]
fn the_listing_shows_the_overlay_that_is_in_memory() {
    let mut screen = Screen::open(&vector("overlays.elf"), WIDE);
    screen
        .enter("gtwo")
        .shows("two:")
        .shows("9003 addi a3, a3, 22");
    assert!(!screen.text().contains("done"));
    screen
        .enter(":list done")
        .shows("done:")
        .shows("nop.n")
        .press("a")
        .shows("This line never runs");
    screen
        .enter(":list 0xdeadbeef")
        .shows("No file has bytes at 0xdeadbeef");
    screen.press("E").shows(".ov2").shows("Program headers");
}

#[test]
fn an_archive_is_browsed() {
    let mut screen = Screen::browse("objects.a", NARROW);
    screen
        .shows("an archive of")
        .shows("FLIX encoding B")
        .shows("can be read, but not run");
    screen
        .press("y")
        .enter("twice")
        .press("K")
        .shows("Who calls 0x0 <twice>: 1 call")
        .press("enter");
    insta::assert_snapshot!("archive", screen.text());
    screen
        .press("enter")
        .shows("twice:")
        .press("backspace")
        .shows("→   21")
        .press("w")
        .shows("cannot run");
    screen
        .press("end")
        .shows("ret.n")
        .press("home")
        .shows(".literal.first, 0x0")
        .press("q");
    assert!(screen.app.has_quit());
}

#[test]
fn a_narrow_screen_shows_both_accesses_of_a_race() {
    let line = "sample:race --kernel hasty_sum --tile sync=zeros:uint32:24@0xD0000000 --tile parts=zeros:int32:8@0xD0000100 \
        --tile x=zeros:int32:32x16@0xD0000200 --tile total=int32:1@0xD0000300 --set x[0][0]=5";
    let mut screen = Screen::open(line, NARROW);
    screen
        .enter("/finding:data-race")
        .shows("core 7 loads")
        .shows("core 0 stores");
}
