use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::Addr;
use q7dbg::analysis::{self, Chain};
use q7dbg::expr::{PlaceText, Space, View};
use q7dbg::isa::Special;
use q7dbg::isa::mpu::EntryId;
use q7dbg::model::{Bank, EventIndex, Place, Register, Window};
use q7dbg::query::Direction::{Backward, Forward};
use q7dbg::search::{self, Query};
use q7dbg::session::{self, Outline, Stride};
use q7dbg::timeline::{self, Probe, Timeline};

fn why(run: &Timeline, place: &str, space: Space, at: EventIndex) -> Chain {
    let window = run.state_after(at).unwrap().core(core(0)).window();
    analysis::why(
        run,
        PlaceText::parse(place, run.symbols())
            .unwrap()
            .place(
                run,
                View {
                    space,
                    core: core(0),
                },
                window,
            )
            .unwrap(),
        at,
    )
    .unwrap()
}

fn kinds(chain: &Chain) -> String {
    chain
        .links
        .iter()
        .map(|link| link.kind.to_string())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_pointer_in_a_kernel_leads_to_its_two_relocations() {
    let run = sample("pool", &["0x7c"]);
    let chain = why(
        &run,
        "a3",
        Space::Memory,
        matching(&run, "in:reduce_sum op:l32i")[5].0,
    );
    assert_eq!(
        kinds(&chain),
        "exec exec exec dma dma upload upload image image splice window-select reloc splice \
         window-select reloc"
    );
    assert!(
        chain
            .links
            .is_sorted_by(|newer, older| newer.event >= older.event)
    );
    assert_eq!(chain.links[0].repeats, 4);
    assert_eq!(
        chain.links[11].text,
        "RELA entry #5 at offset 0x7494 of pool.elf: R_XTENSA_SLOT0_OP, r_offset 0x1000042, \
         r_addend 0x200030c"
    );
    assert_eq!(
        chain.links[14].text,
        "RELA entry #4 at offset 0x7488 of pool.elf: R_XTENSA_SLOT0_ALT, r_offset 0x100003f, \
         r_addend 0x200030c"
    );
    assert_eq!(
        q7dbg::samples::find("pool").unwrap().input().bytes[0x7494..][..8],
        [0x42, 0, 0, 1, 20, 0, 0, 0]
    );
}

#[test]
fn each_kind_of_origin() {
    let run = sample("tiny", &["0x7e"]);
    let cases = [
        (
            "pointer",
            Space::Memory,
            "dma upload image splice window-select reloc segment",
            "copied from offset 0xdc of tiny.elf",
        ),
        (
            "0xbe01a",
            Space::Memory,
            "dma upload image poison",
            "is poison",
        ),
        ("spare:1", Space::DataScratch, "segment", "zero-filled"),
        ("0x1c", Space::Image, "header", "start symbol, 0x18000"),
        (
            "ps",
            Space::Memory,
            "sr-write exec firmware",
            "firmware image",
        ),
        ("0xb0000", Space::Memory, "initial", "never written"),
        ("prid", Space::Memory, "initial", "from reset"),
        (
            "0xbe012:4",
            Space::DataScratch,
            "splice window-select reloc segment segment",
            "copied from offset 0xe4",
        ),
    ];
    for (place, space, expected, words) in cases {
        let chain = why(&run, place, space, run.last());
        assert_eq!(kinds(&chain), expected, "{place}");
        assert!(
            chain.links.last().unwrap().text.contains(words),
            "{chain:#?}"
        );
    }
}

#[test]
fn why_goes_through_a_spill() {
    let run = sample("pool", &["0xf0:2"]);
    let outermost_add = matching(&run, "in:sum_down op:add").last().unwrap().0;
    assert_eq!(
        kinds(&why(&run, "a2", Space::Memory, outermost_add - 1)),
        "exec store exec dma upload image segment"
    );
}

#[test]
fn a_base_address_is_followed_beside_data_and_a_small_constant_is_offered() {
    let run = run_code(
        "movi a3, 8; li a4, 0x80000; l32i a5, a4, 0; add a2, a5, a4; add a2, a2, a3; halt 0",
    );
    let chain = why(&run, "a2", Space::Memory, run.last());
    assert_eq!(
        kinds(&chain),
        "exec exec exec exec exec firmware firmware initial"
    );
    let other = &chain.links[0].other_inputs[0];
    assert_eq!(other.label, "a3");
    assert_eq!(
        analysis::follow(&run, other.question).unwrap().links[0].event,
        first(&run, "op:movi")
    );
}

#[test]
fn the_words_of_a_query() {
    let run = sample("pool", &["0x7c"]);
    let cases = [
        ("main", 8),
        ("PC:main CORE:3", 1),
        ("pc:main not core:0,1", 6),
        ("0x80000 core:1", 2),
        ("splice format:N2", 12),
        ("type:R_XTENSA_RELATIVE or type:none", 38),
        ("reloc:#4", 4),
        ("memctl value:0xffffff09", 8),
        ("reg:a5 in:reduce_sum value:-160", 1),
        ("read:input+4:4 and phase:dispatch", 1),
        ("write:image@8:4", 1),
        ("biased", 2),
        ("\"DRAM[0] of core 2\"", 2),
        ("poison window:data", 1),
        ("error or warning", 0),
    ];
    for (text, count) in cases {
        assert_eq!(matching(&run, text).len(), count, "{text}");
    }
}

#[test]
fn an_error_points_at_the_bad_word() {
    let run = sample("tiny", &[]);
    let cases = [
        ("splice fromat:n2", "fromat", "did you mean `format`"),
        ("kind:splice,rleoc", "rleoc", "did you mean `reloc`"),
        ("core:0 mian", "mian", "did you mean `main`"),
        ("core:9", "9", "0 to 7"),
        ("or splice", "or", "expected"),
        ("splice \"open", "\"open", "never closed"),
    ];
    for (text, word, message) in cases {
        let error = Query::parse(text, &run).unwrap_err();
        assert_eq!(&text[error.at], word);
        assert!(error.message.contains(message), "{}", error.message);
    }
    assert_eq!(
        search::vocabulary("kind:splice,mp", &run),
        ["kind:splice,mpu-write"]
    );
    assert_eq!(search::vocabulary("form", &run), ["format:"]);
}

#[test]
fn stepping_over_and_out_both_ways() {
    let run = sample("pool", &["0xf0:2"]);
    let step =
        |from, stride, direction| session::step(&run, from, core(0), stride, direction).unwrap();
    let call = first(&run, "in:triangle call");
    let after = first(&run, "in:triangle op:or");
    assert_eq!(step(call, Stride::Instruction, Forward), Some(call + 1));
    assert_eq!(step(call, Stride::Over, Forward), Some(after));
    assert_eq!(step(after, Stride::Over, Backward), Some(call));
    assert_eq!(step(call + 2, Stride::Out, Forward), Some(after));
    assert_eq!(step(call + 2, Stride::Out, Backward), Some(call));
    assert_eq!(
        step(first(&run, "spill") - 1, Stride::Instruction, Forward),
        Some(first(&run, "spill") + 1)
    );
    assert_eq!(step(EventIndex::FIRST, Stride::Instruction, Backward), None);
}

#[test]
fn a_long_clear_folds_to_one_row_both_ways() {
    let run = run_code(
        "li a2, 0x100000; li a3, 25000; loop a3, 1f; s32i a0, a2, 0; addi a2, a2, 4; 1: call0 \
         2f; halt 0; .align 4; 2: ret",
    );
    let outline = Outline {
        timeline: &run,
        filter: None,
        folds: true,
        patience: usize::MAX,
    };
    let walk = |from, direction| {
        let rows = std::iter::successors(Some(outline.row(from).unwrap()), |row| {
            outline.neighbour(row, direction).unwrap().found()
        });
        rows.map(|row| (row.event.index, row.hidden))
            .collect::<Vec<_>>()
    };
    let rows = walk(EventIndex::FIRST, Forward);
    assert_eq!(
        rows.iter()
            .map(|(_, hidden)| *hidden)
            .filter(|&hidden| hidden > 0)
            .collect::<Vec<_>>(),
        [49_998, 1]
    );
    assert_eq!(
        walk(run.last(), Backward)
            .into_iter()
            .rev()
            .collect::<Vec<_>>(),
        rows
    );
    assert_eq!(
        outline.row(EventIndex(1000)).unwrap().hidden,
        0,
        "a loop is open while the cursor is in it"
    );
}

#[test]
fn searches_through_bytes() {
    let run = sample("pool", &[]);
    let view = |space| View {
        space,
        core: core(2),
    };
    let find = |space, needle: &[u8], from, direction| {
        view(space)
            .find_bytes(&run, run.end(), needle, from, direction)
            .unwrap()
    };
    assert_eq!(
        find(Space::DataScratch, b"pool sample", None, Forward),
        Some(symbol(&run, "name").base)
    );
    assert_eq!(
        find(
            Space::Memory,
            &[0xA1, 0x2D, 0x2B, 0x50],
            Some(Addr(0xB_0000)),
            Backward
        ),
        Some(Addr(0x8_0000))
    );
    assert_eq!(find(Space::Image, b"UCPL", Some(Addr(0)), Forward), None);

    let counts = [first(&run, "reloc"), run.end()];
    let change = |from, direction| {
        view(Space::DataScratch)
            .find_change(&run, counts, from, direction)
            .unwrap()
    };
    assert_eq!(
        change(None, Forward),
        Some(symbol(&run, "buffers").base + 1)
    );
    assert_eq!(
        change(None, Backward),
        Some(symbol(&run, "globstruct").base - 1)
    );
}

#[test]
fn two_runs_part_at_their_first_difference() {
    let good = sample("tiny", &[]);
    let mut blob = q7dbg::samples::find("tiny").unwrap().input();
    assert!(
        analysis::first_divergence(&good, &sample("tiny", &[]))
            .unwrap()
            .is_none()
    );
    let longer = analysis::first_divergence(&good, &sample("tiny", &["0x7e"]))
        .unwrap()
        .unwrap();
    assert_eq!(
        (longer.index, longer.events[0].is_none()),
        (good.end(), true)
    );
    blob.bytes[0x13c + 8] = 4;
    assert_eq!(
        analysis::first_divergence(&good, &recipe(blob, &[]).record().unwrap())
            .unwrap()
            .unwrap()
            .index,
        first(&good, "reloc:4")
    );
}

fn physical(number: u8) -> Register {
    Window::at(number / 8).register(number % 8)
}

fn place() -> impl Strategy<Value = Place> {
    let bytes = (0x80ff0..0x85010u32, 1..6u32)
        .prop_map(|(start, size)| Place::Bytes(Bank::Private(core(0)).at(Addr(start)).span(size)));
    let special = prop::sample::select(Special::ALL).prop_map(Register::Special);
    let register = prop_oneof![
        (0..64u8).prop_map(physical),
        special,
        (14..16usize).prop_map(|number| Register::MpuEntry(EntryId::numbered(number).unwrap()))
    ];
    prop_oneof![
        bytes,
        register.prop_map(|register| Place::Register(core(0), register))
    ]
}

fn query_text() -> impl Strategy<Value = String> {
    let fixed = [
        "spill",
        "mpu-write",
        "store",
        "host",
        "core:0",
        "core:1",
        "in:churn",
        "reg:a7",
        "reg:a9",
        "misc0",
        "mpuenb",
        "op:halt",
        "phase:boot",
        "error",
    ];
    let word = prop_oneof![
        prop::sample::select(fixed.to_vec()).prop_map(str::to_owned),
        (0..140u32).prop_map(|pc| format!("pc:{pc}")),
        (0x80ff0..0x85010u32).prop_map(|address| format!("write:{address}:2")),
        (0x81000..0x85000u32).prop_map(|address| format!("read:{address}:8")),
        (0..16u32).prop_map(|value| format!("value:{value}")),
    ];
    (
        word.clone(),
        prop::sample::select(vec![" ", " or ", " not ", " and "]),
        word,
    )
        .prop_map(|(one, joint, other)| format!("{one}{joint}{other}"))
}

fn agrees_with_a_scan(probe: &impl Probe, from: EventIndex) -> Result<(), TestCaseError> {
    // A fresh reader, so that no chunk is at hand and each is judged by its summary.
    let run = open_trace(trace_bytes(&BUSY)).unwrap();
    for direction in [Forward, Backward] {
        let range = run.beyond(from, direction);
        let naive = direction
            .order(range.iter())
            .find(|&index| probe.matches(&run, index, &BUSY_EVENTS[index.0 as usize]));
        prop_assert_eq!(
            timeline::find(&run, probe, range, direction)
                .unwrap()
                .map(|event| event.index),
            naive
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_search_agrees_with_a_scan_of_the_log(text in query_text(), from in busy_event()) {
        agrees_with_a_scan(&Query::parse(&text, &BUSY).unwrap(), from)?;
    }

    #[test]
    fn history_and_why_agree_with_a_scan_of_the_log(place in place(), from in busy_event()) {
        agrees_with_a_scan(&place, from)?;
        let writes = || {
            BUSY.events()
                .iter()
                .zip(&*BUSY_EVENTS)
                .filter(|(index, event)| place.matches(&BUSY, *index, event))
                .map(|(index, _)| index)
        };
        let marks =
            timeline::marks(&BUSY, &place, &[from.past(), BUSY.onwards(from, Forward)]).unwrap();
        prop_assert_eq!(
            marks,
            writes()
                .find(|&index| index < from)
                .into_iter()
                .chain(writes().find(|&index| index >= from))
                .collect::<Vec<_>>()
        );

        let near_start = EventIndex(from.0 % 5000);
        let last_write = writes()
            .take_while(|&index| index <= EventIndex(from.0 % 5000))
            .last();
        prop_assert_eq!(
            analysis::why(&BUSY, place, near_start).unwrap().links[0].event,
            last_write.unwrap_or_default()
        );
    }

    #[test]
    fn a_value_changes_only_at_a_write_of_its_place(number in 0..64u8, from in busy_event()) {
        let register = physical(number);
        let next = timeline::find(
            &BUSY,
            &Place::Register(core(0), register),
            BUSY.beyond(from, Forward),
            Forward,
        )
        .unwrap();
        let until = next.map_or(BUSY.last(), |write| write.index - 1);
        let value = |index| BUSY.state_after(index).unwrap().core(core(0)).get(register);
        prop_assert_eq!(value(from), value(until));
    }
}
