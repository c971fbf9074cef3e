//! The NEFF reader: the archives that it takes, and those that it refuses.

use crate::common::*;
use proptest::prelude::*;
use q7dbg::neff::{self, Neff};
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
