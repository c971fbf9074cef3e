//! The NEFF reader: the archives that it takes, and those that it refuses.

use crate::common::*;
use proptest::prelude::*;
use q7dbg::formats::neff::{self, Neff};
use serde_json::json;
use std::io::{Read, Write};

fn model() -> Vec<u8> {
    std::fs::read(in_project("tests/vectors/trn3/model.neff")).unwrap()
}

fn plain_tar() -> Vec<u8> {
    let mut tar = Vec::new();
    flate2::read::GzDecoder::new(&model()[1024..])
        .read_to_end(&mut tar)
        .unwrap();
    tar
}

fn members() -> Vec<(String, Vec<u8>)> {
    let member = |entry: std::io::Result<tar::Entry<&[u8]>>| {
        let mut entry = entry.unwrap();
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        (entry.path().unwrap().display().to_string(), bytes)
    };
    tar::Archive::new(&plain_tar()[..])
        .entries()
        .unwrap()
        .map(member)
        .filter(|(_, bytes)| !bytes.is_empty())
        .collect()
}

fn packed(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    neff::pack(&Vec::from_iter(
        members
            .iter()
            .map(|(path, bytes)| (path.as_str(), &bytes[..])),
    ))
    .unwrap()
}

fn with_header(packaging: u64, payload: &[u8]) -> Vec<u8> {
    let mut bytes = [packaging, 1024, payload.len() as u64, 2]
        .map(u64::to_le_bytes)
        .concat();
    bytes.resize(1024, 0);
    [&bytes, payload].concat()
}

#[test]
fn a_plain_archive_with_a_wrong_checksum_runs_with_a_warning() {
    Shell::new()
        .write("a.neff", with_header(1, &plain_tar()))
        .run("q7dbg check a.neff")
        .expect(0, &["bad-checksum", "2 calls: add_k, total"]);
}

#[test]
fn damage_is_named() {
    let shell = Shell::new();
    shell
        .write("cut.neff", &model()[..1500])
        .run("q7dbg check cut.neff")
        .expect(2, &["cut.neff", "cut short"]);
    let mut members = members();
    members
        .iter_mut()
        .find(|(path, _)| path.ends_with("def.json"))
        .unwrap()
        .1
        .truncate(9);
    shell
        .write("json.neff", packed(&members))
        .run("q7dbg json.neff")
        .expect(2, &["json.neff", "sg00/def.json"]);
}

#[test]
fn an_archive_that_expands_to_gigabytes_is_refused_by_its_first_header() {
    let mut header = tar::Header::new_gnu();
    header.set_path("sg00/huge.bin").unwrap();
    header.set_size(6 << 30);
    header.set_cksum();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(header.as_bytes()).unwrap();
    gzip.write_all(&[0; 1 << 20]).unwrap();
    Shell::new()
        .write("big.neff", with_header(2, &gzip.finish().unwrap()))
        .run("q7dbg check big.neff")
        .expect(2, &["sg00/huge.bin", "limit"]);
}

#[test]
fn custom_ops_for_trn1_are_listed_and_extracted_but_not_run() {
    let list =
        br#"{"ucode_lib": [{"library": "op0.so", "cpu_id": 0, "functions": [{"name": "my_op"}]}]}"#;
    let shell = Shell::new();
    shell.write(
        "old.neff",
        neff::pack(&[
            ("sg00/def.json", br#"{"ucode_lib": "lib.json"}"#),
            ("sg00/lib.json", list),
            ("sg00/op0.so", b"bytes"),
        ])
        .unwrap(),
    );
    shell
        .run("q7dbg blobs old.neff --extract out")
        .expect(0, &["sg00/op0.so", "trn1 custom op: my_op"]);
    assert_eq!(shell.read("out/blob-0.elf"), b"bytes");
    shell
        .run("q7dbg run old.neff")
        .expect(2, &["q7dbg blobs old.neff"]);
}

#[test]
fn each_form_of_a_real_neff_runs_its_kernel() {
    let shell = look_alikes();
    for (name, codes) in [
        ("padded", &[][..]),
        ("swapped-checksum", &[]),
        ("wrong-checksum", &["bad-checksum"]),
        ("big-member", &[]),
        ("gzip-as-plain", &[]),
        ("header-size", &[]),
        ("named-graph", &[]),
        ("sparse", &[]),
        ("for-trn1", &["other-chip"]),
    ] {
        let line = shell
            .run(&format!("q7dbg check --json {name}.neff"))
            .expect(0, &[])
            .json()
            .remove(0);
        assert_eq!(codes_of(&line), codes, "{name}");
        assert_eq!(line["calls"], json!(["mark"]), "{name}");
        assert_eq!(
            line["chip"],
            if name == "for-trn1" {
                "sunda"
            } else {
                "mariana"
            }
        );
        shell
            .run(&format!("q7dbg record {name}.neff -o a.q7t"))
            .expect(0, &[]);
        for core in 0..8 {
            let word = shell.run(&format!(
                "q7dbg dump a.q7t --range marked:4 --raw --core {core}"
            ));
            assert_eq!(word.expect_bytes(), 77u32.to_le_bytes(), "{name}");
        }
    }
    shell
        .run("cat padded.neff | q7dbg run /dev/stdin")
        .expect(0, &["mark returned on cores 0 to 7"]);
    shell
        .run("q7dbg run for-trn1.neff")
        .expect(0, &["no kernel library is known to load on trn1"]);
}

#[test]
fn a_neff_with_no_library_is_described() {
    let shell = look_alikes();
    let words = [
        "trn2",
        "compiler look-alike",
        "sg01",
        "2 IOTA",
        "serve IOTA",
        "libnrtucode_extisa.so",
    ];
    shell.run("q7dbg check no-kernel.neff").expect(3, &words);
    shell.run("q7dbg run no-kernel.neff").expect(2, &words);
    assert_eq!(
        shell
            .run("q7dbg blobs --json no-kernel.neff")
            .expect(0, &[])
            .out,
        ""
    );
    let lines = shell
        .run("q7dbg check --json no-kernel.neff")
        .expect(3, &[])
        .json();
    assert_eq!(
        Vec::from_iter(lines.iter().map(|line| &line["graph"])),
        ["sg00", "sg01"]
    );
    for line in lines {
        assert_eq!(
            (&line["chip"], &line["findings"]),
            (&json!("cayman"), &json!([]))
        );
        assert_eq!(
            line["engines"],
            json!({"act": 2, "dve": 2, "pe": 2, "pool": 5, "sp": 2})
        );
        assert_eq!(
            line["pool"],
            json!([
                {"opcode": 0x7E, "name": "IOTA", "count": 2},
                {"opcode": 0xA4, "name": "NOP", "count": 1},
                {"opcode": 0xB1, "name": "SET_ORDERING_MODE", "count": 1},
                {"opcode": 0xD4, "name": "PSEUDO_DMA_DIRECT2D", "count": 1},
            ])
        );
    }
    let mut session = crate::terminal::session(&shell, &["no-kernel.neff"]);
    session.wait_for("Cayman (trn2)");
    session.wait_for("libnrtucode_extisa.so");
    session.press("q");
    assert_eq!(session.finish(), 0);
}

#[test]
fn custom_ops_may_be_listed_in_the_definition() {
    let line = look_alikes()
        .run("q7dbg blobs --json custom-op-array.neff")
        .expect(0, &[])
        .json()
        .remove(0);
    assert_eq!(
        [&line["member"], &line["custom_op"], &line["functions"]],
        [&json!("sg00/op.so"), &json!(true), &json!(["my_op"])]
    );
}

#[test]
fn members_that_do_not_look_useful_are_fetched_once_they_are_named() {
    let library = members()
        .into_iter()
        .find(|(path, _)| path.ends_with(".so"))
        .unwrap()
        .1;
    let bytes = neff::pack(&[
        ("a/list", br#"[{"name": "total", "lib": "/lib"}]"#),
        ("a/code", &[[0x85; 1].as_slice(), &[0; 63]].concat()),
        (
            "a/engine",
            br#"{"instr": "code", "gpsimd_kernels_def": "list"}"#,
        ),
        ("lib", &library),
        ("a/graph", br#"{"pool": "engine"}"#),
        (
            "kelf",
            br#"{"target": "*", "graphs": [{"name": "one", "definition": "a/graph"}]}"#,
        ),
        (
            "neff.json",
            br#"{"nodes": [{"attrs": {"func_name": "__kelf", "kelf": "kelf"}}]}"#,
        ),
    ]);
    Shell::new()
        .write("a.neff", bytes.unwrap())
        .run("q7dbg check a.neff")
        .expect(0, &["1 call: total", "does not say which chip"]);
}

#[test]
fn a_tar_may_span_gzip_streams_and_anything_may_follow_the_last() {
    let gzipped = |part: &[u8]| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(part).unwrap();
        gzip.finish().unwrap()
    };
    let tar = plain_tar();
    let mut payload = [
        gzipped(&tar[..3000]),
        gzipped(&tar[3000..]),
        b"\x1f\x8b is no stream".to_vec(),
    ]
    .concat();
    assert_eq!(
        Neff::parse(&with_header(2, &payload)).unwrap().graphs[0]
            .kernels
            .len(),
        2
    );
    let checksum = payload.len() - 20;
    payload[checksum] ^= 1;
    assert!(
        Neff::parse(&with_header(2, &payload))
            .unwrap_err()
            .to_string()
            .contains("damaged")
    );
}

proptest! {
 #![proptest_config(seeded(300))]

 #[test]
 fn damaged_bytes_give_an_error_or_a_neff(is_gzipped: bool, changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..8)) {
  let mut bytes = if is_gzipped { model() } else { with_header(1, &plain_tar()) };
  for (at, value) in changes { *at.get_mut(&mut bytes) = value; }
  match Neff::parse(&bytes) {
   Ok(neff) => prop_assert!(!neff.graphs.is_empty()),
   Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
  }
 }
}

proptest! {
 #![proptest_config(seeded(40))]

 #[test]
 fn a_damaged_member_gives_a_verdict_or_a_message(changes in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index, u8)>(), 1..4)) {
  let mut members = members();
  for (member, at, value) in changes { *at.get_mut(&mut member.get_mut(&mut members).1) = value; }
  let ran = Shell::new().write("a.neff", packed(&members)).run("q7dbg run a.neff --memory 0xD0000000:0x2000000 \
                                                                --max-steps 20000");
  prop_assert!((0..=3).contains(&ran.code) && ran.err.contains("a.neff") || ran.code == 2, "{}", ran.err);
 }
}
