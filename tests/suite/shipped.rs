//! Look-alikes of the blobs, modules, host libraries and firmware that AWS ships.

use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::Addr;
use q7dbg::analysis;
use q7dbg::host_library::HostLibrary;
use q7dbg::run::{Firmware, FirmwareFile, Input, Recipe};
use q7dbg::search::Outcome;
use serde_json::{Value, json};

/// What each dispatched kernel returned.
fn results(shell: &Shell, run: &str) -> Vec<u64> {
    let replies = shell
        .run(&format!("q7dbg log --json --kind reply {run}"))
        .json();
    let of_kernels = replies.iter().filter(|reply| reply.get("opcode").is_some());
    of_kernels
        .map(|reply| reply["value"].as_u64().unwrap())
        .collect()
}

fn word(shell: &Shell, run: &str, address: u32, core: u32) -> u32 {
    let dumped = shell.run(&format!(
        "q7dbg dump {run} --range {address}:4 --core {core} --raw"
    ));
    q7dbg::isa::word_of(&dumped.expect_bytes())
}

fn checked(shell: &Shell, options: &str) -> Value {
    shell
        .run(&format!("q7dbg check --json {options}"))
        .json()
        .remove(0)
}

#[test]
fn a_start_symbol_registers_its_kernels_through_its_context() {
    let shell = look_alikes();
    assert_eq!(checked(&shell, "context.elf")["target"], "cayman");
    shell
        .run("q7dbg run context.elf --dispatch 0x7e")
        .expect(0, &["returned 0x111", "0 warnings"]);
    let calls_of = |service: &str| {
        let run = format!("q7dbg log context.elf --dispatch 0x7e --where pc:service_{service}");
        shell.run(&run).out.lines().count()
    };
    assert_eq!(["share", "register", "abort"].map(calls_of), [1, 7, 0]);
    assert_eq!(
        results(
            &shell,
            "context.elf --dispatch 0xf0:1 --dispatch 752 --dispatch 0x41 --dispatch iota"
        ),
        [0x122, 0x133, 0x144, 0x111]
    );
}

#[test]
fn what_is_not_published_is_a_stop_on_every_target() {
    let shell = look_alikes();
    for options in [
        "",
        "--target generic",
        "--target sunda",
        "--memory 0x7A000000:0x1000000",
    ] {
        for (opcode, words) in [("0x46", "share service"), ("0x47", "word 5")] {
            let run = format!("context.elf {options} --dispatch {opcode}");
            shell
                .run(&format!("q7dbg run {run}"))
                .expect(3, &[words, "0 errors"]);
            assert_eq!(
                shell.run(&format!("q7dbg state --json {run}")).json()[0]["stop"]["reason"],
                "not-modelled"
            );
        }
    }
    shell
        .run("q7dbg run context.elf --dispatch 0x45")
        .expect(1, &["service_abort", "code 1"]);
}

#[test]
fn a_start_symbols_result_counts_only_if_it_used_its_context() {
    let findings = |body: &str| {
        let blob = assemble(&format!(
            "_start: entry a1, 32; {body}; movi a2, 4; retw
             .align 4; first: entry a1, 32; movi a2, 1; retw
             .align 4; second: entry a1, 32; movi a2, 2; retw"
        ));
        let run = recipe(blob, &["0x7e"]).record().unwrap();
        (
            finding_codes(&run, "finding"),
            matching(&run, "reply")[1].1.value(),
        )
    };
    let register = |name: &str| {
        format!(
            "movi a11, 0x7e; const16 a12, {name}@h; const16 a12, {name}@l; l32i a3, a2, 28; callx8 a3"
        )
    };
    assert_eq!(findings("nop"), (vec![], None));
    let twice = [register("first"), register("second")].join(";");
    assert_eq!(findings(&twice), (vec!["start-refused".into()], Some(2)));
}

#[test]
fn the_unload_calls_fini_where_the_start_symbol_ran() {
    let shell = look_alikes();
    let run = "context.elf --dispatch 0x7e --unload";
    assert_eq!(
        word(&shell, &format!("{run} --at 'load \"unload\"'"), 0xBE054, 0),
        0x100
    );
    assert_eq!(word(&shell, run, 0xBE054, 0), 0xFFFF_FFFF);
    assert_eq!(word(&shell, "context.elf --unload", 0xBE054, 0), 0);
    shell
        .run("q7dbg log context.elf --unload --kind load")
        .expect(0, &["unload record for library 0"]);
    shell
        .run("q7dbg run host-stripped.so --boot CAYMAN_Q7_POOL_PERF --blob 2 --unload")
        .expect(2, &["built-in firmware"]);
}

#[test]
fn staging_follows_the_number_of_libraries() {
    let shell = look_alikes();
    let log = |options: &str| {
        shell.run(&format!(
            "q7dbg log context.elf --kind stage,finding {options}"
        ))
    };
    log("").expect(0, &["under a lock"]);
    log("--num-libs 9").expect(0, &["step 6", "a copy for this model"]);
    assert_eq!(
        log("--num-libs 10 --json")
            .json()
            .iter()
            .map(|line| &line["status"])
            .collect::<Vec<_>>(),
        [1]
    );
    log("--num-libs 0").expect(2, &["at least one"]);
    shell
        .run("q7dbg run context.elf --num-libs 10")
        .expect(1, &["at most 9"]);
    let defect = "--shipped-defect --inject stage-table";
    log(defect).expect(0, &["use-after-free", "the NeuronCore's result"]);
    log(&format!("{defect} --num-libs 2")).expect(0, &["use-after-free", "the model's own result"]);
}

#[test]
fn sundas_blob_chooses_its_target_and_loads_under_stock_rules() {
    let shell = look_alikes();
    let line = checked(&shell, "sunda.elf");
    assert_eq!(
        [&line["target"], &line["status"], &line["findings"]],
        [&json!("sunda"), &json!(0), &json!([])]
    );
    assert_eq!(checked(&shell, "sunda.elf --target cayman")["status"], 13);
    shell
        .run("Q7DBG_TARGET=generic q7dbg check sunda.elf")
        .expect(0, &["on sunda, since", "encoding A"]);
    shell
        .run("q7dbg prelink sunda.elf -o a.ucpl && sha256sum a.ucpl")
        .expect(
            0,
            &[
                "the model's own",
                "708ba0b9811328872df3dbe5e02bd835d94ef4f2a856b47eb1fc66e8c44c9820",
            ],
        );
    let header = shell
        .run("q7dbg log sunda.elf --json --kind header")
        .json()
        .remove(0);
    assert_eq!(
        [
            &header["code_length"],
            &header["data_length"],
            &header["start"]
        ],
        [0x81FC, 0x74, 0x551C]
    );
    assert_eq!(
        results(
            &shell,
            "sunda.elf --dispatch 0x49 --dispatch 0x68 --dispatch 0x7e"
        ),
        [0x166, 0x177, 0x188]
    );
}

#[test]
fn functions_are_named_by_their_property_sections_and_their_opcodes() {
    let items = look_alikes().run("q7dbg disasm --json sunda.elf").json();
    let at = |address: u32| {
        items
            .iter()
            .find(|item| item["address"] == address)
            .unwrap()
    };
    for (address, name) in [
        (0x100_8184, "fill_rows<true>"),
        (0x100_81AC, "tiles::gather"),
        (0x100_81D4, "IOTA"),
    ] {
        assert_eq!(at(address)["symbols"], json!([name]));
    }
    assert_eq!(at(0x100_001C)["text"], "entry a1, 32");
}

#[test]
fn a_module_runs_on_every_core_of_trn3() {
    let shell = look_alikes();
    let line = shell
        .run("q7dbg check --json module.elf")
        .expect(0, &[])
        .json()
        .remove(0);
    assert_eq!(
        (&line["target"], &line["status"], codes_of(&line)),
        (&json!("trn3"), &json!(0), vec!["opcode-note"])
    );
    assert_eq!(line["findings"][0]["severity"], "warning");
    for file in [
        "module.elf",
        "host-modules.so --blob cross_lane_reduce_arith",
    ] {
        shell
            .run(&format!(
                "q7dbg record {file} --memory 0xD0000000:0x1000 --dispatch 0x7d -o a.q7t"
            ))
            .expect(0, &[]);
        assert_eq!(
            shell
                .run("q7dbg log a.q7t --where pc:0x3644")
                .out
                .lines()
                .count(),
            8
        );
        for core in 0..8 {
            assert_eq!(
                word(&shell, "a.q7t", 0xD000_0000 + 4 * core, 0),
                0x3100 + core
            );
        }
    }
    shell
        .run("q7dbg run module.elf --dispatch iota")
        .expect(1, &["bad-kernel", "IOTA"]);
    shell
        .run("q7dbg check module-inside.neff")
        .expect(1, &["error opcode-note"]);
    // Nothing says what AWS's own code expects to find outside its memories.
    shell
        .run("q7dbg run host-modules.so --blob iota --dispatch iota")
        .expect(3, &["--memory 0xd0000000", "no fault of the blob"]);
}

#[test]
fn a_missing_kernel_and_a_firmware_of_another_chip_are_called_what_they_are() {
    let shell = Shell::new();
    let missed = shell
        .run("q7dbg run sample:host --blob 1 --dispatch pool")
        .expect(1, &["is not in kernel_info_table", "its table has IOTA"]);
    assert!(!missed.err.contains("no fault of the blob"));
    shell
        .run("q7dbg run sample:host --boot mariana_q7_pool_perf --blob 0")
        .expect(
            0,
            &["since the firmware is for Mariana (trn3), although the blob is not"],
        );
    // The blob has a `.bss` too, which says nothing about the firmware's.
    shell
        .run("q7dbg run sample:host --boot cayman_q7_pool_perf --blob 0")
        .expect(0, &["stack, .bss;"]);
}

#[test]
fn on_trn3_a_stop_at_another_service_gives_its_word() {
    let library = assemble(
        ".note \"GNU\", 3, 1\n.note \"Neuron\", 2, _start, \"k\"\n.text\n_start: entry a1, 32; l32i a3, a2, 8; callx8 a3; retw",
    );
    let run = Recipe::new(library, target("trn3"))
        .unwrap()
        .record()
        .unwrap();
    assert_eq!(matching(&run, "stop \"word 2\"").len(), 8);
    assert_eq!(Outcome::of(&run).failures, 0);
}

/// The name and the target of each blob, and of each firmware.
fn names_in(shell: &Shell, file: &str) -> [Vec<String>; 2] {
    let mut lines = shell
        .run(&format!("q7dbg blobs --json {file}"))
        .expect(0, &[])
        .json();
    let last = lines.pop().unwrap();
    let named = |one: &Value| format!("{} {}", one["name"], one["target"]).replace('"', "");
    [&lines, last["firmware"].as_array().unwrap()].map(|list| list.iter().map(named).collect())
}

const FIRMWARE_OF_BOTH: [&str; 4] = [
    "SUNDA_NX_ACT_RELEASE null",
    "SUNDA_Q7_POOL_RELEASE sunda",
    "CAYMAN_Q7_POOL_PERF cayman",
    "CAYMAN_Q7_POOL_DEBUG cayman",
];

#[test]
fn everything_in_a_host_library_is_named_with_symbols_or_without() {
    let shell = look_alikes();
    let [blobs, firmware] = names_in(&shell, "host-symbols.so");
    assert_eq!(
        blobs,
        [
            "CAYMAN_Q7_POOL_PERF_EXTISA_0 cayman",
            "CAYMAN_Q7_POOL_PERF_EXTISA_1 cayman"
        ]
    );
    assert_eq!(
        firmware,
        [&FIRMWARE_OF_BOTH[..], &["MAVERICK_Q7_POOL_PERF null"]].concat()
    );
    let [blobs, firmware] = names_in(&shell, "host-stripped.so");
    assert_eq!(
        blobs,
        [
            "MARIANA_Q7_POOL_PERF_EXTISA_0 mariana",
            "CAYMAN_Q7_POOL_PERF_EXTISA_1 cayman",
            "CAYMAN_Q7_POOL_PERF_EXTISA_0 cayman",
            "SUNDA_Q7_POOL_RELEASE_EXTISA_0 sunda",
        ]
    );
    assert_eq!(
        firmware,
        [&FIRMWARE_OF_BOTH[..], &["MARIANA_Q7_POOL_PERF mariana"]].concat()
    );
    assert_eq!(
        names_in(&shell, "host-modules.so"),
        [
            &["IOTA trn3", "CROSS_LANE_REDUCE_ARITH trn3"][..],
            &["MARIANA_Q7_POOL_PERF mariana"]
        ]
    );
    assert_eq!(
        shell.run("q7dbg blobs --json host-modules.so").json()[1]["opcodes"],
        json!([
            {"opcode": 0x7C, "spec": 0, "name": "CROSS_LANE_REDUCE_ARITH"},
            {"opcode": 0x7D, "spec": 0, "name": "CROSS_LANE_REDUCE_BITVEC"},
        ])
    );

    let lines = shell
        .run("q7dbg check --json host-*.so")
        .expect(0, &[])
        .json();
    assert_eq!(lines.len(), 8);
    assert!(
        lines
            .iter()
            .all(|line| line["status"] == 0 && codes_of(line).is_empty())
    );
    assert_eq!(
        results(
            &shell,
            "host-symbols.so --blob cayman_q7_pool_perf_extisa_1 --dispatch 0x7e"
        ),
        [0x155]
    );
    shell
        .run("q7dbg run host-symbols.so --blob iota")
        .expect(2, &["CAYMAN_Q7_POOL_PERF_EXTISA_0"]);

    shell
        .run("q7dbg blobs host-stripped.so --extract out")
        .expect(0, &[]);
    assert_eq!(shell.read("out/blob-2.elf"), shell.read("context.elf"));
    assert_eq!(shell.read("out/blob-3.elf"), shell.read("sunda.elf"));
    assert_eq!(shell.read("out/SUNDA_Q7_POOL_RELEASE.extram.bin").len(), 5);
    let maverick =
        &shell.run("q7dbg blobs --json host-symbols.so").json()[2]["firmware"][4]["regions"];
    assert_eq!(
        Vec::from_iter(maverick.as_object().unwrap().keys()),
        ["dram", "sram"]
    );
}

#[test]
fn a_host_librarys_firmware_boots_and_is_claimed() {
    let shell = look_alikes();
    for (files, name, mark, code) in [
        (["symbols", "stripped"], "SUNDA_Q7_POOL_RELEASE", 0xA00, 0),
        (["symbols", "stripped"], "cayman_q7_pool_perf", 0xB00, 0),
        (["symbols", "stripped"], "CAYMAN_Q7_POOL_DEBUG", 0xC00, 3),
        (
            ["symbols", "stripped"],
            "CAYMAN_Q7_POOL_DEBUG --memory 0x100000:0x1000",
            0xC00,
            0,
        ),
        (["stripped", "modules"], "MARIANA_Q7_POOL_PERF", 0xD00, 0),
    ] {
        for file in files {
            let ending = if code == 3 {
                "load at 0x100010"
            } else {
                "0x8004c"
            };
            shell
                .run(&format!("q7dbg run host-{file}.so --boot {name}"))
                .expect(code, &[ending, "claimed cores 0 to 7"]);
            shell
                .run(&format!(
                    "q7dbg record host-{file}.so --boot {name} -o a.q7t; q7dbg verify a.q7t"
                ))
                .expect(0, &[]);
            for core in [0, 7] {
                assert_eq!(
                    [0x80048, 0x80000].map(|address| word(&shell, "a.q7t", address, core)),
                    [mark + core, 0x502B_2DA1]
                );
            }
        }
    }
    let boot = |options: &str| shell.run(&format!("q7dbg run --boot {options}"));
    boot("SUNDA_NX_ACT_RELEASE host-stripped.so").expect(2, &["a sequencer's"]);
    boot("MAVERICK_Q7_POOL_PERF host-symbols.so").expect(2, &["no IRAM"]);
    boot("cayman host-symbols.so").expect(2, &["CAYMAN_Q7_POOL_PERF, CAYMAN_Q7_POOL_DEBUG"]);
    boot("CAYMAN_Q7_POOL_PERF context.elf").expect(2, &["host library"]);
    boot("CAYMAN_Q7_POOL_PERF host-stripped.so --blob 2").expect(0, &[]);
    boot("MARIANA_Q7_POOL_PERF host-modules.so --blob 0").expect(0, &["on trn3"]);
    boot("CAYMAN_Q7_POOL_PERF host-stripped.so --blob 3").expect(2, &["for one chip"]);
}

#[test]
fn tables_of_another_shape_cost_only_the_names() {
    let shell = look_alikes();
    let mut bytes = shell.read("host-stripped.so");
    let export = memchr::memmem::find(&bytes, b"nrtucode_get_memory_image").unwrap();
    bytes[export] = b'x';
    shell.write("other.so", bytes);
    let [blobs, firmware] = names_in(&shell, "other.so");
    assert_eq!(
        blobs,
        [
            "null cayman",
            "null cayman",
            "null cayman",
            "SUNDA_Q7_POOL_RELEASE_EXTISA_0 sunda"
        ]
    );
    assert_eq!(firmware, ["null null"; 10]);
    shell
        .run("q7dbg blobs other.so")
        .expect(0, &["10 firmware images cannot be named", "blobs 0, 1, 2"]);
    shell
        .run("q7dbg run other.so --boot CAYMAN_Q7_POOL_PERF")
        .expect(2, &["None of its firmware"]);
}

#[test]
fn a_host_library_that_is_cut_says_so() {
    let shell = look_alikes();
    let bytes = shell.read("host-stripped.so");
    for length in [70, 0x2500, bytes.len() / 2, bytes.len() - 1] {
        shell
            .write("cut.so", &bytes[..length])
            .run("q7dbg blobs cut.so")
            .expect(2, &["cut.so", "cut short"]);
    }
}

#[test]
fn the_picker_leads_to_a_prelink_a_kernels_return_and_a_claim() {
    let shell = look_alikes();
    let mut session = crate::terminal::session(&shell, &["host-stripped.so"]);
    session.wait_for("Sunda (trn1 or inf2)");
    session.wait_for("kernels: MEMSET, GATHER, IOTA");
    session.press("\r");
    session.wait_for("poison");
    session.press("qlj\r");
    session.wait_for("returned 0x177");
    session.press("qhj\r");
    session.wait_for("SUNDA_Q7_POOL_RELEASE");
    session.press("[");
    session.wait_for("Claim core 0");
    session.press("qq");
    assert_eq!(session.finish(), 0);
}

#[test]
fn a_boots_steps_are_named_with_symbols_or_without() {
    let bytes = q7dbg::samples::find("host").unwrap().input().bytes;
    let regions = HostLibrary::read(&bytes)
        .unwrap()
        .firmware
        .remove(0)
        .regions;
    let flat = regions
        .into_values()
        .zip([0, 0x80000])
        .map(|(range, at)| FirmwareFile {
            input: Input::new("image", &bytes[range]),
            at: Some(Addr(at)),
        });
    let mut stripped = recipe(assemble("_start: ill"), &[]);
    let named = stripped.clone().record().unwrap();
    stripped.firmware = Some(Firmware::new(flat.collect(), None).unwrap());
    let stripped = stripped.record().unwrap();
    let bss = symbol(&named, "_bss_start").base;
    assert_eq!(symbol(&named, "_bss_end").base - bss, 348);
    for run in [named, stripped] {
        let steps = analysis::boot_steps(&run);
        let sentences = Vec::from_iter(
            steps
                .of_core(core(5))
                .iter()
                .map(analysis::BootStep::sentence),
        );
        assert_eq!(
            sentences[..6],
            [
                "set up the dispatch vector",
                "set up the cache, in 64 operations",
                "turn on the register windows",
                "set up the MPU, in 31 writes",
                "set the cache's controls",
                "set up the stack at 0x8a000",
            ]
        );
        assert!(
            matches!(&sentences[6..], [last] if last.starts_with("clear .bss, 348 bytes")),
            "{sentences:?}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_damaged_host_library_gives_an_error_or_what_lies_inside_it(
        file in prop::sample::select(&["host-symbols.so", "host-stripped.so"][..]),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..200),
    ) {
        let mut bytes = std::fs::read(in_project("tests/vectors/runtime").join(file)).unwrap();
        for (at, value) in changes {
            *at.get_mut(&mut bytes) = value;
        }
        if let Ok(library) = HostLibrary::read(&bytes) {
            let images = library.firmware.iter().flat_map(|firmware| firmware.regions.values());
            let mut ranges = library.blobs.iter().map(|blob| &blob.range).chain(images);
            prop_assert!(ranges.all(|range| bytes.get(range.clone()).is_some()));
            prop_assert!(q7dbg::loader_scan::scan(&bytes).is_ok());
        }
    }
}
