//! The FLIX tables, in both directions, and the loader's splices.

use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::Addr;
use q7dbg::asm::{self, SourcePosition};
use q7dbg::formats::elf::{Blob, Elf};
use q7dbg::isa::flix::{
    self, Bundle, Encoding, Format, FormatTable, Immediate, Request, Written, bits_of,
};
use q7dbg::isa::{self, Op};
use q7dbg::text::{self, bytes_from_hex};

fn listed(bytes: &[u8], encoding: Encoding, pc: Addr) -> String {
    Bundle::decode(bytes, encoding)
        .syntax(pc, &|target| target.to_string())
        .to_string()
}

/// The words of a listing, with every number in decimal.
fn by_value(listing: &str) -> Vec<String> {
    let spaced = listing.replace(',', " , ").replace(';', " ; ");
    let word =
        |word: &str| text::number::<u32>(word).map_or(word.to_owned(), |number| number.to_string());
    spaced.split_whitespace().map(word).collect()
}

fn assembled(source: &str, encoding: Encoding, pc: Addr) -> Vec<u8> {
    let input = assemble(&format!(
        ".firmware\n.flix {encoding}\n.place .text, {pc}\n{source}"
    ));
    Elf::parse(&input.bytes)
        .unwrap()
        .section(".text")
        .unwrap()
        .bytes
        .to_vec()
}

fn patched_formats() -> Vec<&'static FormatTable> {
    let tables = Encoding::BOTH.into_iter().flat_map(Encoding::formats);
    tables.filter(|table| table.immediate.is_some()).collect()
}

#[test]
fn every_bundle_vector_decodes_and_assembles() {
    for (encoding, file, count) in [
        (Encoding::A, "flix/bundles-a.tsv", 468),
        (Encoding::B, "flix/bundles-b.tsv", 2934),
    ] {
        let rows = table(file);
        assert_eq!((rows.len(), encoding.rows().count()), (count, count));
        for row in rows {
            let bytes = bytes_from_hex(&row[0]).unwrap();
            let pc = Addr(text::number(&row[1]).unwrap());
            let written = &row[2];
            assert_eq!(encoding.length(isa::word_of(&bytes)), bytes.len() as u32);
            assert_eq!(by_value(&listed(&bytes, encoding, pc)), by_value(written));
            if !written.contains('?') {
                assert_eq!(
                    by_value(&listed(&assembled(written, encoding, pc), encoding, pc)),
                    by_value(written)
                );
            }
        }
    }
}

#[test]
fn the_assembler_takes_the_smallest_format_unless_one_is_named() {
    let cases = [
        (
            Encoding::B,
            "{ l32i a2, a3, 8; add a4, a4, a5 }",
            "{ l32i a2, a3, 8; nop; add a4, a4, a5 } N1",
        ),
        (
            Encoding::B,
            "{ l32i a2, a3, 8; l32i a4, a3, 12 }",
            "{ l32i a2, a3, 8; l32i a4, a3, 12 } N2",
        ),
        (
            Encoding::B,
            "{ add a4, a4, a5; s32i a2, a3, 0 } n2",
            "{ s32i a2, a3, 0; add a4, a4, a5 } N2",
        ),
        (
            Encoding::B,
            "{ movi a2, 1 } F0",
            "{ movi a2, 1; nop; nop; nop } F0",
        ),
        (
            Encoding::B,
            "1: { beqz a2, 1b; mov a3, a4 }",
            "{ beqz.w15 a2, 0x100; or a3, a4, a4 } N2",
        ),
        (
            Encoding::A,
            "{\n movi a2, 1 # one\n movi a3, 2\n movi a4, 3\n}",
            "{ movi a2, 1; movi a3, 2; movi a4, 3; nop } F0",
        ),
    ];
    for (encoding, source, expected) in cases {
        assert_eq!(
            listed(
                &assembled(source, encoding, Addr(0x100)),
                encoding,
                Addr(0x100)
            ),
            expected
        );
    }
}

#[test]
fn a_mistake_in_a_bundle_is_shown_where_it_is() {
    let cases = [
        (
            "{ addi a2, a2, 500; nop }",
            16,
            "addi takes -128 to 127 here, not 500",
        ),
        (
            "{ nop; retw }",
            8,
            "no slot of encoding B is known to take `retw`",
        ),
        (
            "{ nop; beqz a2, . } N0",
            8,
            "no slot of format N0 of encoding B",
        ),
        ("{ s32i a2, a3, 0; s32i a2, a3, 4 }", 1, "split them up"),
        ("{ nop } N7", 9, "expected a format of encoding B"),
        ("{ nop; nop", 1, "never closed"),
        ("nop }", 5, "closes no bundle"),
        ("{ .word 1 }", 3, "only operations"),
        ("byteswap a2, a3", 1, "only in bundles"),
    ];
    for (source, column, words) in cases {
        let problem = asm::assemble("test.s", source, &[])
            .unwrap_err()
            .problems
            .remove(0);
        assert!(
            problem.at == SourcePosition { line: 1, column } && problem.message.contains(words),
            "{source}: {problem:?}"
        );
    }
}

#[test]
fn stock_rules_splice_with_the_files_own_encoding() {
    let bundles = ["N0", "N1", "N2", "F0"]
        .map(|format| format!("{{ const16 a2, x@h }} {format}; {{ const16 a2, x@l }} {format}"));
    let library = assemble(&format!(
        ".flix a\n_start: {}\nret\n.data\n.space 0x1234\nx: .word 0",
        bundles.join("\n")
    ));
    assert_eq!(
        Blob::lenient(&Elf::parse(&library.bytes).unwrap())
            .unwrap()
            .relocations()
            .len(),
        8
    );

    let run = prelink(library.clone(), target("generic"));
    assert_eq!(
        (status(&run), finding_codes(&run, "finding")),
        (0, Vec::new())
    );
    let linked = bundles
        .join("\n")
        .replace("x@h", "0x2000")
        .replace("x@l", "0x1234");
    let expected = assembled(&linked, Encoding::A, Addr(0x1000_0000));
    assert_eq!(image(&run).unwrap()[0x20..][..expected.len()], expected);
    assert_eq!(
        sentences(&run, "splice format:n2")[1],
        "{ const16 a2, 0x1234; nop } N2 at 0x10000028"
    );

    assert_eq!(
        finding_codes(&prelink(library, target("cayman")), "error")[0],
        "wrong-encoding"
    );
}

#[test]
fn every_splice_vector() {
    let rows = table("splices.tsv");
    assert_eq!(rows.len(), 33);
    for row in rows {
        let [before, after] = [&row[1], &row[3]].map(|hex| bytes_from_hex(hex).unwrap());
        let table = Encoding::B.format_of(&before).unwrap();
        assert_eq!(table.format.to_string(), row[0]);
        let spliced = table
            .immediate
            .unwrap()
            .write(bits_of(&before), text::number(&row[2]).unwrap());
        assert_eq!(spliced, bits_of(&after), "{row:?}");
    }
}

#[test]
fn the_formats_clear_the_bits_that_the_loaders_masks_do() {
    let masks = [
        (Format::F0, 0xFFA0_FFFF_DFFF_FFFF_u64),
        (Format::F1, 0xFFF0_7FFF_DFFF_FFF7),
        (Format::F2, 0xFFE0_7FFF_9FFF_FFFF),
        (Format::F3, 0x3FF9_BFFF_DFFF_FFFF),
        (Format::F6, 0xFFE8_7F7F_9FFF_FFFF),
    ];
    for (format, kept) in masks {
        assert_eq!(
            !(Encoding::B.table(format).unwrap().immediate.unwrap().mask() >> 32) as u64,
            kept,
            "{format}"
        );
    }
}

#[test]
fn a_splice_replaces_the_immediate_of_slot_0s_const16() {
    assert_eq!(patched_formats().len(), 22);
    for table in patched_formats() {
        for row in table.slots[0]
            .rows
            .iter()
            .filter(|row| row.op == Some(Op::Const16))
        {
            assert_eq!(
                row.fields[1].positions,
                table.immediate.unwrap().0,
                "{}",
                table.format
            );
        }
    }
}

#[test]
fn both_length_rules() {
    let lengths = |encoding: Encoding| {
        [
            0x02,
            0x0D,
            0x0E,
            0x0F,
            0x0100_000F,
            0x0300_000F,
            0x0700_000F,
        ]
        .map(|w0| encoding.length(w0))
    };
    assert_eq!(lengths(Encoding::B), [3, 2, 16, 16, 8, 10, 10]);
    assert_eq!(lengths(Encoding::A), [3, 2, 16, 8, 16, 16, 16]);
}

proptest! {
    #![proptest_config(seeded(40))]

    /// Each case gives every row of both encodings random operands, and random bits to the other
    /// slots.
    #[test]
    fn decoding_inverts_encoding_for_every_row(noise: u128) {
        for encoding in Encoding::BOTH {
            for table in encoding.formats() {
                for (number, slot) in table.slots.iter().enumerate() {
                    for row in &slot.rows {
                        let wanted = row.read(noise);
                        let fields = row.fields.iter().zip(wanted.arguments());
                        let operands = fields.fold(0, |bits, (field, argument)| {
                            bits | field.write(argument.value).unwrap()
                        });
                        let others = noise & !slot.mask & !table.pattern.mask & !row.pattern.mask;
                        let bits = table.pattern.value | row.pattern.value | operands | others;
                        let bundle =
                            Bundle::decode(&bits.to_le_bytes()[..table.length as usize], encoding);
                        prop_assert_eq!(bundle.format(), Some(table.format));
                        prop_assert_eq!(bundle.operations()[number], Some(wanted));
                    }
                }
            }
        }
    }

    #[test]
    fn the_encoder_gives_back_any_bundle_whose_slots_are_all_known(
        picks: [prop::sample::Index; 5],
        noise: u128,
    ) {
        for encoding in Encoding::BOTH {
            for table in encoding
                .formats()
                .iter()
                .filter(|table| table.slots.iter().all(|slot| !slot.rows.is_empty()))
            {
                let wanted: Vec<_> = table
                    .slots
                    .iter()
                    .zip(picks)
                    .map(|(slot, pick)| pick.get(&slot.rows).read(noise))
                    .collect();
                let written = |operation: &isa::Operation| Written {
                    mnemonic: operation.mnemonic.into(),
                    operands: operation
                        .arguments()
                        .iter()
                        .map(|argument| argument.value)
                        .collect(),
                    is_relocated: false,
                };
                let operations: Vec<_> = wanted.iter().map(written).collect();
                let bytes = flix::encode(&Request {
                    encoding,
                    format: Some(table.format),
                    operations: &operations,
                })
                .unwrap();
                prop_assert_eq!(
                    Bundle::decode(&bytes, encoding).operations(),
                    wanted.into_iter().map(Some).collect::<Vec<_>>()
                );
            }
        }
    }

    #[test]
    fn a_splice_changes_only_its_own_bits_and_reads_back(bits: u128, value: u16) {
        let in_bundles = patched_formats()
            .into_iter()
            .map(|table| (table.immediate.unwrap(), table.pattern.mask));
        for (immediate, signature) in in_bundles.chain([(Immediate::SCALAR, 0xF)]) {
            let spliced = immediate.write(bits, value);
            prop_assert_eq!(
                (immediate.mask().count_ones(), immediate.mask() & signature),
                (16, 0)
            );
            prop_assert_eq!((spliced ^ bits) & !immediate.mask(), 0);
            prop_assert_eq!(immediate.read(spliced), value);
        }
    }
}
