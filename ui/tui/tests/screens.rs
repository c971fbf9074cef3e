//! Whole screens, at every size.

use super::*;
use crate::subject::Run;
use q7dbg::query::At;
use q7dbg::run::{Firmware, FirmwareFile, Input, Options, Recipe};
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
fn a_damaged_chunk_is_named_and_can_be_passed() {
    let target = Target::built_in("generic").unwrap();
    let elf = q7dbg::asm::assemble("", ".firmware; 1: addi a2, a2, 1; j 1b", &[]).unwrap();
    let firmware = Firmware::new(vec![FirmwareFile { input: Input::new("count.elf", elf), at: None }], None).ok();
    let options = Options { max_steps: 70_000, ..Options::default() };
    let whole = Recipe { blob: None, firmware, options, target }.record().unwrap();
    let mut bytes = whole.store().read(0, u64::MAX).unwrap();
    let lost = whole.summaries().nth(1).unwrap().events.clone();
    // An MCAP message's two times are the number of its chunk's first event, and its block follows them.
    let second_chunk = memchr::memmem::find(&bytes, [lost.start.to_le_bytes(); 2].as_flattened()).unwrap();
    bytes[second_chunk + 30] ^= 1;

    let run = Run { timeline: Timeline::open(Store::bytes("bad.q7t", bytes)).unwrap(), recording: None };
    let mut screen = Screen::of(Session::new(run, Vec::new(), Some(At::Event(lost.start - 1))).unwrap(), NARROW);
    screen
        .shows("addi a2, a2, 1")
        .press("l")
        .shows(&format!("events {} to {}", lost.start, lost.end - 1))
        .press("down")
        .shows(&format!("event {}/", lost.end))
        .shows("addi a2, a2, 1");
}
