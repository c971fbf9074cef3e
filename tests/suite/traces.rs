use crate::common::*;
use crate::forge::{self, blocks, forged};
use proptest::prelude::*;
use q7dbg::address::Addr;
use q7dbg::model::{Bank, Bookmark, EventIndex};
use q7dbg::run::{Recording, Verdict, verify};
use q7dbg::timeline::Timeline;
use q7dbg::trace::{Ending, Store, TraceError};
use std::sync::LazyLock;

/// Three chunks.
static SHORT: LazyLock<Timeline> = LazyLock::new(|| {
    run_code("li a2, 0x80000; li a3, 33000; loop a3, 1f; s8i a3, a2, 0; addi a2, a2, 1; 1: halt 0")
});

#[test]
fn the_same_run_gives_the_same_bytes_however_it_is_saved() {
    let one = sample("pool", &["0x7c"]);
    let other = sample("pool", &["0x7c"]);
    let copy = Store::temporary();
    one.save(copy.clone(), Vec::new()).unwrap();
    assert!(
        trace_bytes(&one) == trace_bytes(&other)
            && trace_bytes(&one) == copy.read(0, u64::MAX).unwrap()
    );
}

#[test]
fn a_trace_is_a_valid_mcap_file() {
    let bytes = trace_bytes(&SHORT);
    let topics: Vec<_> = mcap::MessageStream::new(&bytes)
        .unwrap()
        .map(|message| message.unwrap().channel.topic.clone())
        .collect();
    assert_eq!(
        topics.join(" "),
        format!(
            "version manifest {}index locator",
            "events patch footprint entry ".repeat(3)
        )
    );
}

#[test]
fn values_that_do_not_compress_are_stored_whole() {
    let file = tempfile::tempfile().unwrap();
    let run = Recording::start(vector_loop(), Store::file("a.q7t", file))
        .unwrap()
        .finish()
        .unwrap();
    let (bytes, copy) = (trace_bytes(&run), Store::temporary());
    assert!(
        (3_840_000..3_900_000).contains(&bytes.len()),
        "{}",
        bytes.len()
    );
    assert!(
        mcap::MessageStream::new(&bytes)
            .unwrap()
            .all(|message| message.is_ok())
    );
    let reopened = open_trace(bytes.clone()).unwrap();
    assert_eq!(verify(&reopened).unwrap(), Verdict::Same);
    reopened.save(copy.clone(), Vec::new()).unwrap();
    assert!(copy.read(0, u64::MAX).unwrap() == bytes);

    let cut = open_trace(bytes[..3_000_000].to_vec()).unwrap();
    assert!((30_000..run.count()).contains(&cut.count()));
    let mut flipped = bytes;
    flipped[500_000] ^= 1;
    assert!(
        open_trace(flipped)
            .unwrap()
            .event(EventIndex(9000))
            .is_err()
    );
}

#[test]
fn the_values_of_a_loop_that_repeats_itself_take_little_room() {
    let code = "li a2, 50000; { ivp_seqnx16 v1 }; 1: { ivp_addnx16 v2, v1, v1 }; addi a2, a2, -1; bnez a2, 1b; halt 0";
    assert!(trace_bytes(&run_code(code)).len() < 100_000);
}

#[test]
fn bookmarks_are_saved_as_text() {
    let copy = Store::temporary();
    let note = "see \x1b[2Jthis".to_owned();
    SHORT
        .save(
            copy.clone(),
            vec![Bookmark {
                event: EventIndex(7),
                name: "here".into(),
                note,
            }],
        )
        .unwrap();
    let reopened = Timeline::open(copy).unwrap();
    assert_eq!(
        reopened.bookmarks(),
        [Bookmark {
            event: EventIndex(7),
            name: "here".into(),
            note: "see \\u{1b}[2Jthis".into()
        }]
    );
    assert_eq!(verify(&reopened).unwrap(), Verdict::Same);
}

#[test]
fn a_trace_of_an_earlier_engine_is_checked_and_not_compared() {
    let mut trace = std::fs::read(in_project("tests/fixtures/version-1/pool.q7t")).unwrap();
    let shell = Shell::new();
    shell.write("old.q7t", &trace);
    shell
        .run("q7dbg verify old.q7t")
        .expect(0, &["every checksum holds", "not comparable"]);
    shell
        .run("q7dbg record old.q7t -o copy.q7t; q7dbg verify copy.q7t")
        .expect(0, &["not comparable"]);
    let events = blocks(&trace)
        .into_iter()
        .find(|block| block.channel == forge::EVENTS)
        .unwrap();
    trace[events.at.end - 1] ^= 1;
    shell
        .write("old.q7t", &trace)
        .run("q7dbg verify old.q7t")
        .expect(1, &["damaged"]);
}

#[test]
fn a_newer_format_is_refused_with_the_version_needed() {
    let bytes = forged(&trace_bytes(&SHORT), forge::VERSION, |version| {
        *version = b"\x03\0\0\x000.9.0".to_vec()
    });
    let message = open_trace(bytes).err().unwrap().to_string();
    assert!(
        message.contains("trace format 3") && message.contains("q7dbg 0.9.0 or later"),
        "{message}"
    );
}

#[test]
fn a_damaged_chunk_is_named_and_the_others_still_read() {
    let mut bytes = trace_bytes(&SHORT);
    let second = blocks(&bytes)
        .into_iter()
        .filter(|block| block.channel == forge::EVENTS)
        .nth(1)
        .unwrap();
    bytes[second.at.end - 1] ^= 1;
    let run = open_trace(bytes).unwrap();
    let lost = &SHORT.summaries().nth(1).unwrap().events;
    assert!(
        matches!(run.event(lost.start), Err(TraceError::DamagedEvents { events, .. }) if events == *lost)
    );
    assert_eq!(final_core(&run, 0), final_core(&SHORT, 0));
}

#[test]
fn verify_reports_the_first_divergence_with_both_values() {
    // One run's events, saved with the inputs of another.
    let run = run_code("nop; movi a2, 5; halt 0");
    let other = run_code("nop; movi a2, 6; halt 0");
    let [ours, theirs] =
        [&run, &other].map(|run| &run.recipe().firmware.as_ref().unwrap().elf().unwrap().bytes);
    let mixed = forged(&trace_bytes(&run), forge::MANIFEST, |manifest| {
        let start = memchr::memmem::find(manifest, ours).unwrap();
        manifest[start..][..theirs.len()].copy_from_slice(theirs);
    });
    let resaved = Store::temporary();
    open_trace(mixed)
        .unwrap()
        .save(resaved.clone(), Vec::new())
        .unwrap();

    let shell = Shell::new();
    shell.write("forged.q7t", resaved.read(0, u64::MAX).unwrap());
    shell
        .run("q7dbg verify forged.q7t")
        .expect(1, &["at event 0", "the byte at 0x5: 0x05 against 0x06"]);
    shell
        .run("q7dbg log forged.q7t")
        .expect(0, &["movi a2, 5 ; a2 = 0x5"]);
}

#[test]
fn verify_finds_the_first_divergence_in_any_part_of_a_run() {
    let mut recipe = firmware_recipe(firmware("1: addi a2, a2, 1; j 1b"), target("generic"));
    recipe.options.max_steps = 400_000;
    let run = recipe.record().unwrap();
    for limit in [70_000u32, 200_000, 220_000, 399_000] {
        // The stored inputs now end the run earlier than its events do.
        let shortened = forged(&trace_bytes(&run), forge::MANIFEST, |manifest| {
            let start = memchr::memmem::find(manifest, &400_000u32.to_be_bytes()).unwrap();
            manifest[start..][..4].copy_from_slice(&limit.to_be_bytes());
        });
        let resaved = open_trace(saved(&open_trace(shortened).unwrap())).unwrap();
        let Verdict::Diverged { index, .. } = verify(&resaved).unwrap() else {
            panic!("{limit} is not found");
        };
        assert_eq!(index, run.last() - u64::from(400_000 - limit));
    }
}

#[test]
fn a_stopped_recording_is_a_valid_trace_and_could_be_read_meanwhile() {
    let mut endless = firmware_recipe(firmware("1: addi a2, a2, 1; j 1b"), target("generic"));
    endless.options.max_steps = u64::MAX;
    let recording = Recording::start(endless, Store::temporary()).unwrap();
    let early = recording.timeline();
    assert_eq!(
        (
            early.ending(),
            early
                .state_after(EventIndex(1002))
                .unwrap()
                .core(core(0))
                .a(2)
        ),
        (Ending::Recording, 500)
    );
    recording.stop();
    let run = open_trace(trace_bytes(&recording.finish().unwrap())).unwrap();
    assert_eq!(
        (run.ending(), verify(&run).unwrap()),
        (Ending::Interrupted, Verdict::Same)
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_flipped_bit_is_found_and_never_gives_wrong_data(
        position: prop::sample::Index,
        bit in 0..8u8,
    ) {
        let mut bytes = trace_bytes(&SHORT);
        let position = position.index(bytes.len() - 8) + 8;
        bytes[position] ^= 1 << bit;
        let Ok(run) = open_trace(bytes) else {
            return Ok(());
        };
        prop_assert!(run.check().is_err_and(|error| error.is_damage()));
        prop_assert!(run.count() == SHORT.count() || run.ending() == Ending::Truncated);
        let span = Bank::Private(core(0)).at(Addr(0x8_0000)).span(0x9000);
        for last in run.summaries().map(|summary| summary.events.end - 1) {
            prop_assert!(run.state_after(last).map_or_else(
                |error| error.is_damage(),
                |state| state == SHORT.state_after(last).unwrap()
            ));
            prop_assert!(run.read(last + 1, span).map_or_else(
                |error| error.is_damage(),
                |cells| cells == SHORT.read(last + 1, span).unwrap()
            ));
        }
    }

    #[test]
    fn a_truncated_trace_opens_up_to_its_last_whole_chunk(length: prop::sample::Index) {
        let mut bytes = trace_bytes(&SHORT);
        let length = length.index(bytes.len());
        let whole = blocks(&bytes)
            .iter()
            .filter(|block| block.channel == forge::ENTRY && block.at.end <= length)
            .count();
        bytes.truncate(length);
        match open_trace(bytes) {
            Ok(run) => {
                prop_assert_eq!(
                    (run.ending(), run.summaries().count()),
                    (Ending::Truncated, whole)
                );
                prop_assert!(
                    run.state_after(run.last()).unwrap() == SHORT.state_after(run.last()).unwrap()
                );
            }
            Err(error) => prop_assert!(whole == 0 && error.is_damage()),
        }
    }
}
