use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::{Addr, Region};
use q7dbg::isa::flix::Encoding;
use q7dbg::model::event::Event;
use q7dbg::model::{Bank, Cell, Origin};
use q7dbg::run::{Input, Options, Recipe};
use q7dbg::target::{Side, Target};

fn vector(name: &str) -> Option<Vec<u8>> {
    std::fs::read(in_project("tests/vectors").join(name)).ok()
}

fn blob(name: &str) -> Input {
    Input::new(name, vector(&format!("{name}.elf")).unwrap())
}

#[test]
fn every_prelink_vector() {
    let rows = table("prelink/expected.tsv");
    assert_eq!(rows.len(), 20);
    for row in rows {
        let run = prelink(blob(&format!("prelink/{}", row[0])), target("cayman"));
        assert_eq!(status(&run).to_string(), row[1], "{row:?}");
        assert_eq!(
            finding_codes(&run, "error").join(","),
            row[2].trim_start_matches('-'),
            "{row:?}"
        );
        assert_eq!(
            image(&run),
            vector(&format!("prelink/{}.ucpl", row[0])),
            "{row:?}"
        );
    }
}

#[test]
fn the_image_is_what_gnu_ld_links_at_those_addresses() {
    let run = prelink(blob("gnu/lib"), target("cayman"));
    let header = run.state_after(run.last()).unwrap().host.header.unwrap();
    for (side, expected) in [(Side::Code, "gnu/code.bin"), (Side::Data, "gnu/data.bin")] {
        assert!(
            image(&run).unwrap()[header.part(side).base.0 as usize..]
                .starts_with(&vector(expected).unwrap()),
            "{side}"
        );
    }
    assert_eq!(finding_codes(&run, "finding"), [""; 0]);
}

#[test]
fn each_relocation_makes_two_decisions_and_one_splice() {
    let run = prelink(blob("prelink/all-formats"), target("cayman"));
    let count = |query| matching(&run, query).len();
    let working = count("reloc") - count("type:none");
    assert!(working > 0);
    assert_eq!(
        [count("role:site"), count("role:value"), count("splice")],
        [working; 3]
    );
}

#[test]
fn a_big_endian_blob_is_warned_of_and_cannot_patch_code() {
    assert_eq!(
        finding_codes(
            &prelink(blob("prelink/big-endian-words"), target("cayman")),
            "warning"
        ),
        ["big-endian"]
    );
    let mut input = blob("prelink/big-endian-words");
    let run = prelink(input.clone(), target("cayman"));
    let Event::Reloc(rela) = matching(&run, "type:5")[0].1 else {
        unreachable!()
    };
    input.bytes[rela.file_offset as usize + 7] = 20;
    assert_eq!(status(&prelink(input, target("cayman"))), 12);
}

#[test]
fn stock_rules_count_the_lead_and_have_no_cap() {
    let run = prelink(blob("prelink/segment-cut"), target("generic"));
    assert_eq!(
        run.state_after(run.last())
            .unwrap()
            .host
            .header
            .unwrap()
            .data_length,
        0x28 + 0x10
    );
    assert_eq!(finding_codes(&run, "error"), [""; 0]);

    let large = assemble(".space 0x10000");
    let roomy = Target {
        code_window: Region::new(Addr(0x8000), 0x1_8000),
        ..target("cayman")
    };
    assert_eq!(
        image(&prelink(large.clone(), target("generic")))
            .unwrap()
            .len(),
        0x1_0020
    );
    let refused = matching(&prelink(large, roomy), "status").remove(0).1;
    assert_eq!(
        (refused.value(), refused.log_lines()),
        (
            Some(7),
            vec!["Prelinked library would be larger than the available buffer on device".into()]
        )
    );
}

#[test]
fn the_encoding_comes_from_the_option_then_the_file_then_the_target() {
    let is_wrong = |blob: Input, name, flix| {
        let run = Recipe {
            neff: None,
            target: Target {
                rules: target("cayman").rules,
                ..target(name)
            },
            blob: Some(blob),
            firmware: None,
            options: Options {
                flix,
                ..Options::default()
            },
        }
        .record()
        .unwrap();
        !matching(&run, "finding:wrong-encoding").is_empty()
    };
    let shows_b = || q7dbg::samples::find("pool").unwrap().input();
    let shows_nothing = || blob("prelink/all-formats");
    assert!(is_wrong(shows_b(), "cayman", Some(Encoding::A)));
    assert!(!is_wrong(shows_b(), "sunda", None));
    assert!(is_wrong(shows_nothing(), "sunda", None));
    assert!(!is_wrong(shows_nothing(), "sunda", Some(Encoding::B)));
}

#[test]
fn a_word_outside_both_windows_loads_as_all_ones() {
    let blob = assemble(".data\nx: .space 0x2000\n.reloc x + 0x1ffd, 5, x + 9");
    let run = prelink(blob, target("cayman"));
    assert_eq!(matching(&run, "role:value")[0].1.value(), Some(0xBE008));
}

#[test]
fn sites_at_the_edge_of_a_window() {
    let run = |source: &str| prelink(assemble(source), target("cayman"));
    assert_eq!(
        finding_codes(&run(".data\nx: .space 0x1ffc\n.word x"), "finding"),
        [""; 0]
    );
    assert_eq!(
        finding_codes(
            &run(".data\nx: .space 0x2000\n.reloc x + 0x1ffd, 5"),
            "finding"
        ),
        ["invalid-access"]
    );
    assert_eq!(status(&run("x: .space 0x7ffd\nconst16 a2, x@l")), 0);
    assert_eq!(
        status(&run(
            "x: .space 0x7ff8\n.reloc ., 20, x\n.byte 0x0e, 0, 0, 0"
        )),
        8
    );
}

#[test]
fn warnings_compare_sets_and_spare_the_bias_band_and_the_scratch_segment() {
    let warnings = |source: &str| {
        finding_codes(
            &prelink(
                assemble(&format!("{source}\n.data\nx: .word 0")),
                target("cayman"),
            ),
            "warning",
        )
    };
    assert_eq!(
        warnings("const16 a2, x@h\nconst16 a2, x@l\nconst16 a3, x@l"),
        [""; 0]
    );
    assert_eq!(warnings("const16 a2, x@h"), ["unpaired-half"]);
    assert_eq!(warnings(".word x - 0x400, x + 4, x + 0x1000000"), [""; 0]);
    assert_eq!(warnings(".word x - 0x401"), ["stray-pointer"]);
}

#[test]
fn data_that_is_0xa5_is_not_poison() {
    let run = sample("tiny", &[]);
    let read = |address| {
        run.read(run.end(), Bank::Scratch(Side::Data).at(address).span(1))
            .unwrap()[0]
    };
    assert_eq!(
        read(symbol(&run, "marker").base),
        Cell {
            value: 0xA5,
            origin: Origin::Copied
        }
    );
    assert_eq!(read(Addr(0xBE100)), Cell::POISON);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_word_anywhere_is_a_plain_unaligned_write(
        before in prop::collection::vec(any::<u8>(), 1..9),
        after: u32,
        offset in 0..8u32,
    ) {
        let bytes = before
            .iter()
            .map(u8::to_string)
            .collect::<Vec<_>>()
            .join(", ");
        let run = prelink(
            assemble(&format!(
                ".data\nx: .byte {bytes}\n.word x + {offset}, {after}"
            )),
            target("cayman"),
        );
        let expected = [
            &before[..],
            &(0xBE000 + offset).to_le_bytes(),
            &after.to_le_bytes(),
        ]
        .concat();
        prop_assert!(image(&run).unwrap()[0x20..].starts_with(&expected));
    }
}

#[test]
fn a_copy_of_several_mebibytes_is_in_pieces_that_join_up() {
    let source = "nop\n.data\n.space 0x180000, 0x11\nhere: .word here\n.space 0x100000, 0x22";
    let run = prelink(assemble(source), target("generic"));
    let image = image(&run).unwrap();
    let pointer = (0x2018_0000_u32).to_le_bytes();
    let data = [&vec![0x11; 0x18_0000][..], &pointer, &vec![0x22; 0x10_0000]].concat();
    assert!(image[0x40..] == data);
    assert_eq!(matching(&run, "segment window:data").len(), 3);
}
