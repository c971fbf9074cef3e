use crate::common::*;
use q7dbg::formats::elf::{Blob, Elf};
use q7dbg::isa::flix::Format;
use q7dbg::model::event::{Answer, Event, Reply};
use q7dbg::run::Recipe;
use q7dbg::samples;
use q7dbg::search::Outcome;
use strum::VariantArray;

#[test]
fn each_elf_matches_its_source() {
    for sample in samples::LIBRARIES.iter().chain(samples::BROKEN_LIBRARIES) {
        assert!(
            assemble(sample.source).bytes == sample.input().bytes,
            "{} is stale; run samples/rebuild",
            sample.name
        );
    }
}

#[test]
fn pool_has_the_shape_of_the_real_library() {
    let pool = samples::find("pool").unwrap().input();
    let elf = Elf::parse(&pool.bytes).unwrap();
    let split = Blob::lenient(&elf).unwrap().split;
    assert_eq!(
        [
            elf.entry.0,
            split.code.file_size,
            split.data.file_size,
            split.data.memory_size
        ],
        [0x0100_5610, 0x6F1E, 0x450, 0x48C]
    );
    assert_eq!(elf.kernels().len(), 17);

    let run = sample("pool", &[]);
    let count = |query: &str| matching(&run, query).len();
    assert_eq!(
        [
            "reloc",
            "type:35",
            "type:20",
            "type:5",
            "type:0",
            "straddling",
            "finding"
        ]
        .map(count),
        [240, 101, 101, 30, 8, 3, 0]
    );
    assert!(
        Format::VARIANTS
            .iter()
            .filter(|&&format| format != Format::X10)
            .all(|format| count(&format!("format:{format}")) > 0)
    );
}

#[test]
fn the_kernels_compute_through_their_relocated_pointers() {
    let input = [7, -2, 300, 41, 5, 18, -160, 9];
    let weights = [3, -1, 4, 1, -5, 9, 2, 6];
    let expected: [(&str, i32); 11] = [
        ("0x7e", 8),
        ("0x7c", input.iter().sum()),
        ("0x7d", 300),
        (
            "0x45",
            input.chunks(2).map(|pair| pair[0].max(pair[1])).sum(),
        ),
        ("0x46", input[7]),
        (
            "0x47",
            i32::from_le_bytes([7, -2, 127, 41].map(|byte: i8| byte as u8)),
        ),
        (
            "0xf0",
            input
                .iter()
                .zip(weights)
                .map(|(value, weight)| value * weight)
                .sum(),
        ),
        ("0xf0:1", "pool sample".len() as i32),
        ("0xf0:2", (1..=12).sum()),
        ("0xf0:3", 400),
        ("0xf0:4", weights[0]),
    ];
    for name in ["cayman", "mariana", "sunda", "generic"] {
        let mut recipe = Recipe::new(samples::find("pool").unwrap().input(), target(name)).unwrap();
        recipe.options.dispatch = expected
            .iter()
            .map(|(kernel, _)| kernel.parse().unwrap())
            .collect();
        let run = recipe.record().unwrap();
        let results: Vec<_> = matching(&run, "reply")
            .iter()
            .skip(1)
            .map(|(_, reply)| reply.value().unwrap() as i32)
            .collect();
        assert_eq!(results, expected.map(|(_, result)| result), "{name}");
        assert_eq!(Outcome::of(&run), Outcome::default());
    }
}

#[test]
fn a_miss_is_logged_and_an_unknown_slot_is_a_stop() {
    let run = sample("pool", &["0x99", "0x7e", "0x51", "0x7e"]);
    let answer = |(_, event)| {
        if let Event::Reply(Reply { answer, .. }) = event {
            answer
        } else {
            unreachable!()
        }
    };
    let answers: Vec<_> = matching(&run, "reply")
        .into_iter()
        .skip(1)
        .map(answer)
        .collect();
    assert_eq!(
        answers,
        [Answer::Miss, Answer::Returned(8), Answer::Silence]
    );
    assert_eq!(matching(&run, "stop format:f2 in:vector_add").len(), 1);
    assert_eq!(
        (Outcome::of(&run).failures, Outcome::of(&run).unfinished),
        (1, 1)
    );
}

#[test]
fn the_same_kernel_faults_without_one_relocation() {
    let good = sample("pool", &["0x7c"]);
    let number = matching(&good, "splice write:reduce_sum")[0]
        .1
        .reloc()
        .unwrap();
    let Event::Reloc(rela) = matching(&good, &format!("reloc:{number}"))[0].1 else {
        unreachable!()
    };
    let mut blob = samples::find("pool").unwrap().input();
    blob.bytes[rela.file_offset as usize + 4] = 0;

    let run = recipe(blob, &["0x7c"]).record().unwrap();
    let Event::Fault(fault) = matching(&run, "fault in:reduce_sum").remove(0).1 else {
        unreachable!()
    };
    assert_eq!(
        (fault.cause.exccause(), fault.address.0),
        (0x103, 0x0200_0000 | symbol(&run, "input").base.0 & 0xFFFF)
    );
}

#[test]
fn each_broken_sample_first_fails_as_its_name_says() {
    let statuses = [
        ("not-elf32", 1),
        ("names-symbol", 5),
        ("null-headers", 7),
        ("unknown-type", 8),
        ("site-outside", 8),
        ("unknown-signature", 8),
        ("unknown-format", 12),
        ("segment-too-large", 13),
    ];
    for broken in samples::BROKEN_LIBRARIES {
        let run = sample(broken.name, &["0x7e"]);
        let failure = Outcome::first_failure(&run).unwrap().unwrap();
        match (
            &*failure,
            statuses.iter().find(|(name, _)| *name == broken.name),
        ) {
            (Event::Status(rejection), Some((_, status))) => {
                assert_eq!((rejection.status(), failure.index), (*status, run.last()))
            }
            (Event::Finding(finding), None) => {
                assert_eq!(finding.code().to_string(), broken.name);
                assert_eq!(
                    matching(&run, "claim").len(),
                    24,
                    "a finding does not end the run"
                );
            }
            (other, _) => assert!(
                broken.name == "bad-addend" && matches!(other, Event::Fault(_)),
                "{}",
                broken.name
            ),
        }
    }
    assert_eq!(
        status(&prelink(
            samples::find("null-headers").unwrap().input(),
            target("generic")
        )),
        0
    );
}
