//! Host libraries, on a stand-in that is compiled here: no AWS binary is available.

#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use crate::common::*;
use q7dbg::samples;

pub fn stand_in(flags: &str) -> Shell {
    let shell = Shell::new();
    ["tiny", "overlap"].iter().for_each(|name| {
        _ = shell.write(
            &format!("{name}.elf"),
            samples::find(name).unwrap().input().bytes,
        )
    });
    shell.write("stand_in.c", include_str!("../fixtures/stand_in.c"));
    shell
        .run(&format!("cc -shared -fPIC {flags} stand_in.c -o host.so"))
        .expect(0, &[]);
    shell
}

#[test]
fn blobs_are_found_past_the_decoys() {
    let shell = stand_in("-O1");
    let lines = shell
        .run("q7dbg blobs host.so --json --extract out")
        .expect(0, &[])
        .json();
    let library = shell.read("host.so");
    assert_eq!(lines.len(), 4);
    for (number, name) in ["tiny", "overlap", "tiny"].iter().enumerate() {
        let line = &lines[number];
        let elf = samples::find(name).unwrap().input().bytes;
        assert_eq!(
            (&line["blob"], &line["size"]),
            (&number.into(), &elf.len().into())
        );
        assert!(
            library[line["offset"].as_u64().unwrap() as usize..].starts_with(&elf)
                && shell.read(&format!("out/blob-{number}.elf")) == elf
        );
        assert_eq!(
            line["sha256"],
            shell.run(&format!("sha256sum {name}.elf")).out[..64]
        );
    }
    shell
        .run("q7dbg blobs host.so")
        .expect(0, &["3 blobs", "same as blob 0"]);
}

#[test]
fn the_changed_constant_alone_is_not_found() {
    let shell = stand_in("-O1");
    let loader = shell.run("q7dbg blobs host.so --json").json()[3]["loader"].clone();
    let library = shell.read("host.so");
    assert_eq!(loader["matches"], false);
    for constant in loader["constants"].as_array().unwrap() {
        assert_eq!(
            constant["found"],
            constant["name"] != "claimed word",
            "{constant}"
        );
        // In this library a code address is also its file offset.
        if let Some(address) = constant["address"].as_u64() {
            let operand = &constant["value"].as_u64().unwrap().to_le_bytes()[..4];
            assert!(
                library[address as usize..][..10]
                    .windows(4)
                    .any(|bytes| bytes == operand),
                "{constant}"
            );
        }
    }
    let mut geometries: Vec<_> = loader["geometries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| format!("{} {}", one["targets"], one["iram"]["size"]))
        .collect();
    geometries.sort();
    assert_eq!(geometries, ["[\"cayman\",\"mariana\"] 131072", "[] 262144"]);
    shell
        .run("q7dbg blobs host.so")
        .expect(0, &["not found", "1 of 16 are missing"]);
    stand_in("-O2 -s -DCLAIMED=0x502B2DA1")
        .run("q7dbg blobs host.so")
        .expect(0, &["Every constant is there"]);
}

#[test]
fn commands_take_a_host_library() {
    let shell = stand_in("-O1");
    let checked = shell
        .run("q7dbg check host.so --json")
        .expect(1, &[])
        .json();
    assert_eq!(
        checked
            .iter()
            .map(|line| line["findings"][0]["code"].as_str())
            .collect::<Vec<_>>(),
        [None, Some("overlap"), None]
    );
    shell
        .run("q7dbg check host.so --blob 2")
        .expect(0, &["host.so blob 2: status 0"]);
    shell
        .run(
            "q7dbg prelink host.so --blob 0 -o a.ucpl && q7dbg diff tiny.elf a.ucpl && q7dbg \
             diff host.so --blob 2 tiny.elf",
        )
        .expect(0, &[]);
    shell
        .run("q7dbg log host.so")
        .expect(2, &["holds 3 blobs", "--blob 0 to 2"]);
    shell
        .run("q7dbg log host.so --blob 3")
        .expect(2, &["--blob 0 to 2"]);
    shell
        .run("q7dbg log tiny.elf --blob 0")
        .expect(2, &["host library"]);
}

#[test]
fn the_session_opens_a_picker() {
    let shell = stand_in("-O1");
    let mut session = crate::terminal::session(&shell, &["host.so"]);
    session.wait_for("host.so holds 3 blobs");
    session.press("j\r");
    session.wait_for("host.so#1");
    session.wait_for("Error: overlap");
    session.press("q");
    session.wait_for("same as blob 0");
    session.press("q");
    assert_eq!(session.finish(), 0);
}

#[test]
fn getters_are_read_in_any_register_and_order_and_one_that_points_outside_is_named() {
    let getter =
        |name: &str, body: &str| format!(".type {name}_get, @function\n{name}_get: {body}; ret\n");
    let source = [
        ".section .rodata\niram: .byte 1, 2, 3\ndram: .long 0x6099CB34\n.text\n".into(),
        getter(
            "CAYMAN_Q7_POOL_TEST_IRAM",
            "movq $3, (%rsi); lea iram(%rip), %r11; mov %r11, (%rdi)",
        ),
        getter(
            "CAYMAN_Q7_POOL_TEST_DRAM",
            "endbr64; lea dram(%rip), %rcx; movq $4, (%rsi); mov %rcx, (%rdi)",
        ),
        getter(
            "CAYMAN_Q7_POOL_TEST_SRAM",
            "lea iram+0x700000(%rip), %rax; mov %rax, (%rdi); movq $0, (%rsi)",
        ),
        getter(
            "MARIANA_PLUS_Q7_POOL_PERF_IRAM",
            "lea iram(%rip), %rax; mov %rax, (%rdi); movq $3, (%rsi)",
        ),
        getter(
            "MARIANA_PLUS_Q7_POOL_PERF_DRAM",
            "lea dram(%rip), %rax; mov %rax, (%rdi); movq $0x700000, (%rsi)",
        ),
    ];
    let shell = Shell::new();
    shell
        .write("host.s", source.concat())
        .run("cc -shared -nostdlib -Wl,-Ttext-segment=0x400000 host.s -o host.so")
        .expect(0, &[]);
    let line = shell
        .run("q7dbg blobs --json --extract out host.so")
        .expect(
            0,
            &["MARIANA_PLUS_Q7_POOL_PERF_DRAM", "points outside the file"],
        )
        .json()
        .remove(0);
    assert_eq!(
        [
            &line["firmware"][0]["target"],
            &line["firmware"][1]["target"]
        ],
        [&"cayman".into(), &serde_json::Value::Null]
    );
    assert_eq!(shell.read("out/CAYMAN_Q7_POOL_TEST.iram.bin"), [1, 2, 3]);
    assert_eq!(
        shell.read("out/CAYMAN_Q7_POOL_TEST.dram.bin"),
        0x6099_CB34u32.to_le_bytes()
    );
    shell
        .run("q7dbg run host.so --boot mariana_plus_q7_pool_perf")
        .expect(2, &["cannot be followed"]);
}

#[test]
fn a_blob_is_refused_beside_firmware_that_reaches_into_its_window() {
    let shell = stand_in("-O1");
    let source = ".section .rodata\n.incbin \"tiny.elf\"\niram: .space 0x18004\n.text\n\
                  .type CAYMAN_Q7_POOL_DEBUG_IRAM_get, @function\n\
                  CAYMAN_Q7_POOL_DEBUG_IRAM_get: lea iram(%rip), %rax; mov %rax, (%rdi); movq $0x18004, (%rsi); ret\n";
    shell
        .write("host.s", source)
        .run("cc -shared -nostdlib host.s -o host.so && q7dbg run host.so --boot CAYMAN_Q7_POOL_DEBUG --blob 0")
        .expect(2, &["reaches into the code window"]);
}
