//! A search that filters steps, on many threads, finds what trying every event finds.

use crate::common::*;
use proptest::prelude::*;
use q7dbg::model::EventIndex;
use q7dbg::model::event::Event;
use q7dbg::search::Query;
use q7dbg::timeline::Direction::{Backward, Forward};
use q7dbg::timeline::{Probe, Timeline, find, visit};
use std::sync::LazyLock;

struct Run {
    timeline: Timeline,
    events: Vec<Event>,
}

/// Windowed calls, vectors and iDMA on eight cores, bundles, C with DWARF, and a long loop on vectors.
static RUNS: LazyLock<Vec<Run>> = LazyLock::new(|| {
    let shell = Shell::new();
    shell.assemble_benchmark("bundles", "bundles.elf");
    let recorded = |arguments: &str| {
        shell.run(&format!("q7dbg record {arguments} -o run.q7t"));
        open_trace(shell.read("run.q7t")).unwrap()
    };
    let others = [
        "sample:tiles",
        "sample:devices",
        "sample:pool --dispatch 0x7c",
        "bundles.elf --target generic --max-steps 110000",
    ]
    .map(recorded);
    let busy = busy_for(130_000);
    let run = |timeline: Timeline| Run {
        events: timeline
            .events()
            .iter()
            .map(|index| Event::clone(&timeline.event(index).unwrap()))
            .collect(),
        timeline,
    };
    let vectors = vector_loop().record().unwrap();
    others.into_iter().chain([busy, vectors]).map(run).collect()
});

fn busy_for(max_steps: u64) -> Timeline {
    let mut recipe = BUSY.recipe().clone();
    recipe.options.max_steps = max_steps;
    recipe.record().unwrap()
}

/// Words that the event at `position` matches, or nearly does.
fn words_for(run: &Run, position: usize, start: prop::sample::Index, length: usize) -> Vec<String> {
    let event = &run.events[position];
    let sentence = run.timeline.sentence(EventIndex(position as u64), event);
    let letters: Vec<char> = sentence.chars().filter(|&letter| letter != '"').collect();
    let quoted = String::from_iter(letters.iter().skip(start.index(letters.len())).take(length));
    let operations = event
        .code()
        .into_iter()
        .flat_map(|code| code.decoded().operations())
        .flatten();
    let mut words = vec![format!("\"{quoted}\"")];
    words.extend(event.value().map(|value| format!("value:{value}")));
    words.extend(
        event
            .read()
            .map(|span| format!("read:{}:1", span.region.base + (span.region.size - 1))),
    );
    words.extend(
        operations
            .take(1)
            .map(|operation| format!("op:{}", operation.mnemonic)),
    );
    let others = Vec::from_iter(words.iter().skip(1).map(|word| format!("not {word}")));
    words.extend(others);
    words
}

proptest! {
 #![proptest_config(seeded(30))]

 #[test]
 fn a_filter_holds_back_no_match(run in 0..6usize, event: prop::sample::Index, start: prop::sample::Index, length in 1..24usize) {
  let run = &RUNS[run];
  let position = run.events.len() - 1 - event.index(run.events.len());
  for word in words_for(run, position, start, length) {
   let query = Query::parse(&word, &run.timeline).unwrap();
   let tried = run.timeline.events().iter().zip(&run.events).filter(|(index, event)| query.matches(&run.timeline, *index, event));
   let tried: Vec<_> = tried.map(|(index, _)| index).collect();
   // The text of a log ring shares the number of the store that made it.
   let found = matching(&run.timeline, &word).into_iter().filter(|(index, event)| *event == run.events[index.0 as usize]);
   let found: Vec<_> = found.map(|(index, _)| index).collect();
   prop_assert!(found == tried, "{word}: {} of {}", found.len(), tried.len());
  }
 }
}

/// Checks that a search finds what trying the query on each event in turn does, and gives the number of matches.
fn matches_agree(timeline: &Timeline, typed: &str) -> usize {
    let [slow, quick] = [(); 2].map(|()| Query::parse(typed, timeline).unwrap());
    let is_match =
        |&index: &EventIndex| slow.matches(timeline, index, &timeline.event(index).unwrap());
    let tried = Vec::from_iter(timeline.events().iter().filter(is_match));
    let mut found = Vec::new();
    visit(timeline, &quick, timeline.events(), |index, _| {
        found.push(index)
    })
    .unwrap();
    assert!(
        found == tried,
        "{typed}: {} of {}",
        found.len(),
        tried.len()
    );
    let [slow, quick] = [slow, quick].map(|query| query.unevaluated().map(|own| own.to_string()));
    assert_eq!(quick, slow, "{typed}");
    found.len()
}

#[test]
fn a_long_search_tries_a_condition_as_a_short_one_does() {
    let timeline = busy_for(250_000);
    for typed in [
        "store if $a2 % 61 == 7",
        "op:entry if (short)a2 < -30000 && a3",
        "return if (a10 & 0xff) == 3 || !a2",
        "store if *(unsigned char *)($a4 + 1) == 7",
        "op:l16ui if ((short *)0x81000)[a2 >> 29] >> 13 == (signed char)a6 >> 5",
        "call if (float)a10 / 7 > 6e8",
        "op:xsr if ar3 == 5",
        "exec if $misc0 % 509 == 7",
        "store if ($wb & 0x70) == 0x10 && a2 % 61 == 7",
        "op:entry or exec if (a3 & 0x3ff) == 7",
        "exec if *(unsigned char *)(a2 & 1 ? 0x81000 + (a2 >> 24) : a2) == 7",
        "exec if $ccount % 1000 == 7 && ($wb & 0x70) != 0",
        "in:0:0x7fffffff not store if $ar9 % 509 == $sar",
        "call,return if ((unsigned)$pc + a2) % 61 == 7",
        "exec core:0 not op:addi if (a2 & 0x3ff) == 7",
        "load,store if (a2 & 1 ? a3 : (signed char)a4 / 2.0) < -50",
        "op:extui if a2 > 0xfff00000u || (int)a2 <= -2140000000LL",
        "not host if *(unsigned char *)0x81235 >= 20 && (unsigned short)a2 < 999",
        "op:extui if 100 / (a4 & 3) == 50 && *(long long *)0x81ffc",
    ] {
        assert!(matches_agree(&timeline, typed) > 10, "{typed}");
    }
}

/// The benchmarks of interrupts and of windows.
static THROUGH_THE_VECTOR: LazyLock<[Timeline; 2]> = LazyLock::new(|| {
    let shell = Shell::new();
    ["interrupts", "windows"].map(|name| {
        shell.assemble_benchmark(name, "a.so");
        shell.run("q7dbg record a.so --dispatch 0x7e --cores 1 --max-steps 90000 -o a.q7t");
        open_trace(shell.read("a.q7t")).unwrap()
    })
});

#[test]
fn a_long_search_sees_the_window_that_the_vector_turns_to() {
    for timeline in &*THROUGH_THE_VECTOR {
        for typed in [
            "exec,call,return,store if $a9 > $a1",
            "exec,call,return,store if $a0 < $a8",
            "store if *(int *)($a1 - 4) == 0",
        ] {
            assert!(matches_agree(timeline, typed) > 100, "{typed}");
        }
    }
}

#[test]
fn a_long_search_finds_numbers_and_text_among_windows_and_interrupts() {
    for timeline in &*THROUGH_THE_VECTOR {
        let mut kinds = Vec::new();
        // The last event of each kind, and each of the last instructions, lies in a chunk that is scanned.
        for index in timeline.events().iter().rev().skip(2).take(600) {
            let event = timeline.event(index).unwrap();
            if kinds.contains(&(event.kind(), event.pc())) {
                continue;
            }
            kinds.push((event.kind(), event.pc()));
            let sentence = timeline.sentence(index, &event);
            let text = Some(format!("\"{sentence}\"")).filter(|_| event.step().is_none());
            let values = event
                .step()
                .into_iter()
                .flat_map(|step| step.values().last());
            let read = event
                .read()
                .map(|span| format!("read:{}:1", span.region.base));
            let words = values
                .map(|value| format!("value:{value}"))
                .chain(read)
                .chain(text);
            for typed in words {
                assert!(matches_agree(timeline, &typed) > 0, "{typed}");
            }
        }
        assert!(kinds.len() > 20);
    }
}

#[test]
fn a_bundle_that_a_search_stops_in_is_read_from_its_start() {
    // The first bundle exchanges two registers. In the second, a load comes before the result that is looked for.
    let timeline = run_code(
        "li a2, 0xABC00000; li a3, 0x12300000; li a7, 0x90000; li a8, 30000; movi a4, 0
        1: { addi a2, a3, 1; addi a3, a2, 3 }
        { l32i a4, a7, 0; add a5, a4, a2; addi a6, a5, 7 }
        xor a4, a4, a3; s32i a4, a7, 0; addi a8, a8, -1; bnez a8, 1b",
    );
    for index in timeline.events().iter().rev().step_by(6007).take(12) {
        let event = timeline.event(index).unwrap();
        let values = Vec::from_iter(event.step().into_iter().flat_map(|step| step.values()));
        for &value in &values {
            let digits = format!("{value:08x}");
            assert!(matches_agree(&timeline, &format!("value:{value} or value:77")) > 0);
            assert!(
                matches_agree(&timeline, &format!("\"{}\"", &digits[2..])) > 0 || value < 1 << 20
            );
        }
    }
    // These are more values than a scan tells apart.
    let many = Vec::from_iter((1..=12).map(|turn| (100 * turn).to_string()));
    assert!(matches_agree(&timeline, &format!("op:addi value:{}", many.join(","))) >= 12);
}

#[test]
fn a_long_search_reads_the_lanes_of_a_condition() {
    let timeline = vector_loop().record().unwrap();
    for typed in [
        "op:addi if v1.i16[5] < -32000",
        "exec if v2.f16[1 + 2] > 60000 || wv0.i48[3] % 1000 == -7",
        "op:bgei if v1.u8[a2 & 63] == 200",
        "exec if v1.i16[(a2 & 63) - 9] < -32000",
        "op:addi if !((a2 & 63) < 32 && v1.i16[a2 & 63] > -32000)",
        "op:addi if (a2 & 63) > 31 ? 0 : v1.i16[a2 & 63] < -30000",
        "op:ivp_addnx16 if (a2 & 1 ? v1.7 : v2.7) % 100 == 1",
    ] {
        assert!(matches_agree(&timeline, typed) > 10, "{typed}");
    }
}

#[test]
fn an_index_beyond_a_tile_has_no_value_in_a_search() {
    let shell = Shell::new();
    shell.assemble_benchmark("kernel", "a.so");
    shell.run("q7dbg record a.so --kernel mix --tile y=zeros:int32:2x64@0xD0000000 --max-steps 5000 -o a.q7t");
    let timeline = open_trace(shell.read("a.q7t")).unwrap();
    for typed in [
        "y[1][64 + ($a5 & 1)] == -7",
        "y[$a5 & 3][1] == -7",
        "y[$a5 & 1][(int)($a5 & 127) - 9] == -7",
    ] {
        assert_eq!(matches_agree(&timeline, &format!("store if {typed}")), 0);
    }
    shell
        .run("q7dbg run a.q7t --fail-on 'store if y[1][64 + ($a5 & 1)] == -7'")
        .expect(2, &["never had a value", "0 to 63"]);
}

#[test]
fn a_long_search_passes_over_only_what_its_words_rule_out() {
    let timeline = busy_for(250_000);
    for typed in [
        "not exec not store",
        "not kind:exec,call,return not op:s32i,s8i",
        "not core:0",
        "not phase:prelink not exec",
        "not host not event:70000 not a2 not a3",
        "op:entry,l16ui or value:1,0x80000",
        "read:0x81000:64 or read:0x81f00:64",
        "op:xsr.misc0 or format:word",
    ] {
        assert!(matches_agree(&timeline, typed) > 0, "{typed}");
    }
    for typed in ["format:bundle", "not format:F0 not op:addi"] {
        assert!(matches_agree(&RUNS[3].timeline, typed) > 1000, "{typed}");
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_long_search_finds_the_members_of_a_condition() {
    for options in ["-O0", "-O2"] {
        let options = format!("-g -std=c++17 -fno-exceptions -fno-rtti -DROUNDS=4400 {options}");
        let timeline = run_elf(compile_case(&["source/conditions.cpp"], &options));
        assert!(timeline.count() > 100_000);
        let count = |typed| matching(&timeline, typed).len();
        // Two ways lead to the base, and they part where the pointer is null.
        assert_eq!(
            count("op:ret.n if !sometimes || sometimes->deep >= 0"),
            count("op:ret.n")
        );
        assert_eq!(
            count("write:MIXERS[1].count"),
            count("write:mixers[1].count")
        );
        let mistyped = Query::parse("write:mixers[1].COUNT", &timeline).unwrap_err();
        assert!(
            mistyped.to_string().contains("did you mean `count`"),
            "{mistyped}"
        );
        for typed in [
            "in:mixer::mix if count % 97 == 5 && mark < 0",
            "in:mixer::mix if low == 7 || calls == 4321",
            "in:mixer::mix store if far % 97 == 5",
            "in:spread if part.deep % 97 == 5 && total > 9",
            "in:run if round % 97 == 5",
            "in:climb if object->deep % 97 == 5",
            "in:climb if sometimes != 0 && sometimes->deep % 97 == 5",
            "in:climb if ((common *)object)->deep % 97 == 5 && (common *)sometimes == 0",
            "in:mixer::mix if this == (counter *)&mixers[1] && (counter *)&mixers[0] != this && low == 7",
            "in:mixer::mix if ((mixer *)(counter *)this)->low == 7",
            "store if this->mark % 97 == sizeof(*this)",
            "in:mixer::mix if ((counter *)this)->count % 97 == 5 && (counter *)this != 0",
            "in:mixer::mix if (count & 1 ? this : 1 + mixers) - &mixers[1] == -1 && low < 9",
            "in:narrow if pair + half == 5 || byte + sixth == 31",
            "in:narrow if half % 97 == byte && last & 1",
            "in:mixer::mix if this == &mixers[1] && calls % 97 == 5",
            "in:mixer::mix if other->deep % 97 == this->calls % 97",
            "store if mixers[1].count % 97 == mixers[0].low",
        ] {
            assert!(matches_agree(&timeline, typed) > 0, "{options} {typed}");
        }
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_long_search_finds_the_variables_of_a_condition() {
    // An optimised build keeps no place for the array.
    for (options, other) in [("-O0", "row[0]"), ("-O2", "node->rest + sum")] {
        let elf = compile_case(&["source/conditions.c"], &format!("-g {options}"));
        let timeline = run_elf(elf);
        assert!(timeline.count() > 150_000);
        for typed in [
            "pc:visit if depth == 2 && node->flags == -3",
            "in:visit if sum % 97 == 5",
            "in:visit if sometimes % 97 == 5",
            "in:run if late == 650",
            "in:fold if (wide >> 30) % 13 == 5",
            "in:spill if grid[1][1] % 13 == 5",
            "in:spill if (unsigned)&grid[3][0] % 5 < 2",
            "in:fold if pair.whole % 13 == 5 || pair.high == 7",
            "in:fold if copy.high % 13 == 5 || copy.low == step + 1",
            "in:fold if worked % 13 == 5 + small",
            "in:fold if least % 13 == -5 || distance % 97 == least",
            "in:spill if sizeof(grid[0]) == 12 && total % 7 == 1",
            &format!("in:visit store if ({other}) % 53 == 1"),
            "store if nodes[2].next->weight > 0.9 && total & 1",
            "in:mix if (&nodes[1] + 1)->value % 7 == seed % 7 + 6",
        ] {
            assert!(matches_agree(&timeline, typed) > 0, "{options} {typed}");
        }
        let mistyped = Query::parse("pc:visit if dpeth == 2", &timeline).unwrap_err();
        assert!(
            mistyped.to_string().contains("did you mean `depth`"),
            "{mistyped}"
        );
        let unset = Query::parse("in:run if late == 650", &timeline).unwrap();
        visit(&timeline, &unset, timeline.events(), |_, _| {}).unwrap();
        let complaint = unset.unevaluated().unwrap().to_string();
        assert!(complaint.contains("`late` is"), "{complaint}");
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_long_search_follows_the_overlays() {
    let script = in_project("tests/vectors/source/overlays.ld");
    let options = format!("-g -O1 -DROUNDS=3 -T {}", script.display());
    let timeline = run_elf(compile_case(&["../../benches/overlays.c"], &options));
    assert!(timeline.count() > 170_000);
    assert_eq!(matches_agree(&timeline, "in:unused"), 0);
    assert_eq!(matches_agree(&timeline, "pc:weigh"), 3);
    assert_eq!(matches_agree(&timeline, "\"→ fill+\""), 3 * 8 * 256);
    assert_eq!(matches_agree(&timeline, "\"<samples[77]\""), 3 * 8);
    for typed in [
        "\"weigh+0x\"",
        "\"]>] = 0x12\"",
        "in:weigh or pc:fill",
        "in:weigh if total != 0 && $a4 % 97 == 5",
        "in:scramble if word % 97 == 5",
        "store if samples[3] % 5 == 1",
    ] {
        assert!(matches_agree(&timeline, typed) > 0, "{typed}");
    }
}

#[test]
fn a_condition_on_memory_is_found_from_either_end_of_a_long_run() {
    let timeline =
        run_code("li a2, 100000; li a7, 0x90000; 1: addi a2, a2, -1; s32i a2, a7, 0; bnez a2, 1b");
    let query = Query::parse("op:bnez if *(int *)0x90000 == 54321", &timeline).unwrap();
    for direction in [Forward, Backward] {
        let found = find(&timeline, &query, timeline.events(), direction)
            .unwrap()
            .unwrap();
        let state = timeline.state_after(found.index).unwrap();
        assert_eq!(state.core(Default::default()).a(2), 54321);
    }
}

#[test]
fn a_value_is_found_in_narrow_stores_and_in_lanes() {
    // The loop puts all of it in a chunk that is scanned.
    let timeline = run_code(
        "li a2, 50000; li a7, 0x90000; 1: addi a2, a2, -1; bnez a2, 1b
        li a3, 0x1234FF85; s16i a3, a7, 0; s8i a3, a7, 2; { ivp_movva16 v1, a3 }",
    );
    let count = |value| matching(&timeline, &format!("value:{value} not op:addi")).len();
    assert_eq!(
        ["-123", "0xff85", "0x85", "0xffffff85", "-124"].map(count),
        [3, 2, 1, 0, 0]
    );
}

#[test]
fn a_long_search_finds_the_numbers_of_bundles_and_vectors() {
    let timeline = run_code(
        "li a2, 0xABC00000; li a3, 0xABC08000; li a7, 0x90000; li a8, 0x91000; movi a6, 77
        1: { addi a2, a2, 1; addi a8, a8, 64 }
        { ivp_movva32 v1, a2 }
        { ivp_sv2nx8_i v1, a7, 64 }
        { ivp_lv2nx8_i v2, a7, 0 }
        { l32i a9, a7, 68; sub a4, a2, a3 }
        { moveqz a5, a6, a4; addi a10, a10, 1 }
        bnez a4, 1b",
    );
    for (typed, count) in [
        ("value:0xabc07f00", 4),
        ("\"0xabc07f00\"", 4),
        ("value:0x7f00 op:ivp_sv2nx8_i", 0),
        ("read:0x9003f", 0x8000),
        ("read:0x90040:4", 0),
        ("read:0x90047", 0x8000),
        ("write:0x9007f", 0x8000),
        ("write:0x90080 or write:0x9003f", 0),
        ("a5 not op:movi", 1),
        ("a5 if $a10 != 0", 1),
        ("exec,store if $a9 == 0xabc07f00 && $a4 != 0", 7),
        ("exec if $a5 == 77 || $a10 == 9", 8),
        ("\"a5 = 0x4d\"", 1),
    ] {
        assert_eq!(matches_agree(&timeline, typed), count, "{typed}");
    }
}

#[test]
fn text_is_found_in_a_late_run_of_an_instruction_that_has_run_before() {
    // The move happens once, in a chunk in which it has often not happened.
    let timeline = run_code(
        "li a2, 0xABC00000; li a3, 0xABC0C350; li a7, 0x90000; movi a6, 77
        1: addi a2, a2, 1; xor a4, a2, a3; moveqz a5, a6, a4; s32i a2, a7, 0; l32i a8, a7, 0; bnez a4, 1b",
    );
    let lowered = |index| {
        timeline
            .sentence(index, &timeline.event(index).unwrap())
            .to_lowercase()
    };
    let last_turns = Vec::from_iter(
        timeline
            .events()
            .iter()
            .rev()
            .take(30)
            .map(|index| (index, lowered(index))),
    );
    let (_, moved) = last_turns
        .iter()
        .find(|(_, sentence)| sentence.contains("moveqz"))
        .unwrap();
    for (text, count) in [("0xabc0c34e", 3), ("bc0c34f", 3), (&**moved, 1)] {
        let holding = last_turns
            .iter()
            .rev()
            .filter(|(_, sentence)| sentence.contains(text));
        let wanted = Vec::from_iter(holding.map(|&(index, _)| index));
        let found = Vec::from_iter(
            matching(&timeline, &format!("\"{text}\""))
                .into_iter()
                .map(|(index, _)| index),
        );
        assert_eq!((found.len(), found), (count, wanted), "{text}");
    }
}
