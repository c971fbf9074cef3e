//! Time, races, waits and tiles, on the kernels in `tests/kernels`.

use crate::common::*;
use serde_json::Value;

const TILES: &str = "--tile sync=zeros:uint32:40@0xD0000000 --tile x=x.npy@0xD0000200";
const Y: &str = "--tile y=int32:32x16@0xD0000400 --expect-tile y=y.npy";
const TOTAL: &str = "--tile total=int32:1@0xD0000600 --expect-tile total=total.npy";
const WINDOWS: &str = "--memory 0xD0000000:0x2000000 --memory 0xE0000000:0x1000000";

fn shell() -> Shell {
    let shell = Shell::new();
    for entry in in_project("tests/kernels")
        .read_dir()
        .unwrap()
        .map(Result::unwrap)
    {
        shell.write(
            entry.file_name().to_str().unwrap(),
            std::fs::read(entry.path()).unwrap(),
        );
    }
    shell
}

fn call(library: &str, kernel: &str, output: &str) -> String {
    format!("{library}.so --kernel {kernel} {TILES} {output}")
}

fn passes_under_any_schedule(library: &str, kernels: &[&str]) {
    let shell = shell();
    for kernel in kernels {
        let call = call(
            library,
            kernel,
            if kernel.starts_with("sum") { TOTAL } else { Y },
        );
        for schedule in (1..=20)
            .map(|seed| format!("--schedule {seed}"))
            .chain([String::new()])
        {
            shell
                .run(&format!("q7dbg run {call} {schedule}"))
                .expect(0, &["0 errors, 0 warnings"]);
        }
    }
}

#[test]
fn kernels_that_scale_are_right() {
    passes_under_any_schedule(
        "right",
        &["scale_by_dma", "scale_by_bytes", "scale_by_mode"],
    );
    passes_under_any_schedule("more", &["scale_by_queue"]);
}

#[test]
fn kernels_that_add_up_are_right() {
    passes_under_any_schedule(
        "right",
        &[
            "sum_by_barrier",
            "sum_by_dma_barrier",
            "sum_by_lock",
            "sum_by_chain",
            "sum_by_pausing",
            "sum_by_peterson",
        ],
    );
    passes_under_any_schedule("more", &["sum_by_tree", "sum_by_mailbox"]);
}

#[test]
fn each_wrong_kernel_gets_its_error_first() {
    let shell = shell();
    let cases: [(&str, &str, &str, &str, &[&str]); 15] = [
        (
            "wrong",
            "no_barrier",
            TOTAL,
            "data-race",
            &["core 7 loads sync[24]", "core 0 stores to it", "wrong.c:5"],
        ),
        ("wrong", "no_lock", TOTAL, "data-race", &["total[0]"]),
        (
            "wrong",
            "overlapping_rows",
            Y,
            "data-race",
            &["stores to y[28][0]"],
        ),
        (
            "wrong",
            "copy_past_barrier",
            TOTAL,
            "data-race",
            &[
                "core 0 loads",
                "iDMA writes it at wrong.c:26",
                "not waited for",
            ],
        ),
        (
            "wrong",
            "skipped_barrier",
            TOTAL,
            "spin-wait",
            &["sync[5]", "no core has written", "core 5 returned"],
        ),
        (
            "wrong",
            "lock_kept",
            TOTAL,
            "spin-wait",
            &[
                "sync[19]",
                "core 3 last wrote",
                "in lock",
                "cores 0 to 3 returned",
            ],
        ),
        (
            "wrong",
            "gives_up",
            Y,
            "spin-wait",
            &["sync[33]", "cores 1 to 7 gave up after 100 turns"],
        ),
        (
            "wrong",
            "status_once",
            Y,
            "dma-unwaited",
            &["STATUS said busy"],
        ),
        (
            "wrong",
            "past_the_row",
            Y,
            "outside-tile",
            &["just past y[7][15], the end of a row of y"],
        ),
        (
            "wrong",
            "last_row_missed",
            Y,
            "unset-output",
            &["16 elements", "y[31][0]"],
        ),
        (
            "wrong",
            "one_wrong_element",
            Y,
            "wrong-output",
            &["y[21][6] is -531165, not -1593494", "wrong.c:81"],
        ),
        ("more", "bad_last_round", TOTAL, "data-race", &["sync[25]"]),
        ("more", "bad_mailbox", TOTAL, "data-race", &["sync[24]"]),
        (
            "more",
            "bad_early_flag",
            TOTAL,
            "data-race",
            &["core 0 loads"],
        ),
        (
            "more",
            "bad_ring",
            TOTAL,
            "spin-wait",
            &["sync[32]", "sync[39]", "no core returned"],
        ),
    ];
    for (library, kernel, output, code, words) in cases {
        let call = call(library, kernel, output);
        shell.run(&format!("q7dbg run {call}")).expect(1, &[code]);
        shell
            .run(&format!("q7dbg record {call} -o a.q7t"))
            .expect(1, &[code]);
        shell.run("q7dbg check a.q7t").expect(1, &[code]);
        shell.run("q7dbg verify a.q7t").expect(0, &[]);
        let first = shell
            .run("q7dbg log a.q7t --kind finding --json")
            .json()
            .remove(0);
        let text = first["text"].as_str().unwrap();
        assert!(
            first["code"] == code && words.iter().all(|word| text.contains(word)),
            "{first}"
        );
    }
}

#[test]
fn findings_have_their_keys() {
    let shell = shell();
    let first = |kernel, output| {
        shell
            .run(&format!(
                "q7dbg log {} --kind finding --json",
                call("wrong", kernel, output)
            ))
            .json()
            .remove(0)
    };
    let keys = |finding: &Value, keys: &str| {
        Vec::from_iter(keys.split(' ').map(|key| finding[key].to_string())).join(" ")
    };
    let race = first("no_barrier", TOTAL);
    // The part's top byte is 0, as it was before, so the store does not change that one.
    assert_eq!(
        keys(&race, "core address size place"),
        "7 3489661024 3 \"sync[24]\""
    );
    assert_eq!(keys(&race["other"], "core line"), "0 5");
    assert_eq!(keys(&first("lock_kept", TOTAL), "place"), "\"sync[19]\"");
    assert_eq!(
        keys(&first("last_row_missed", Y), "place elements"),
        "\"y[31][0]\" 16"
    );
    assert_eq!(
        keys(&first("past_the_row", Y), "address place"),
        "3491497024 null"
    );
}

#[test]
fn a_flag_never_races_and_a_race_explains_an_unfilled_read() {
    let shell = shell();
    let racing = call("wrong", "no_barrier", "--tile total=int32:1@0xD0000600");
    shell
        .run(&format!("q7dbg run {racing} --flag sync"))
        .expect(0, &[]);
    shell
        .run(&format!("q7dbg run {racing} --flag 0xD0000060"))
        .expect(1, &["sync[25]"]);
    shell
        .run(&format!("q7dbg run {racing} --flag nowhere"))
        .expect(2, &["--flag"]);
    let unfilled = "wrong.so --kernel no_barrier --tile parts=int32:8@0xD0000060 --tile x=x.npy@0xD0000200 --tile total=int32:1@0xD0000600";
    for seed in 1..8 {
        shell
            .run(&format!("q7dbg run {unfilled} --schedule {seed}"))
            .expect(1, &["data-race", "0 warnings"]);
    }
}

#[test]
fn each_width_of_access_to_a_window_gives_the_same_on_a_later_turn() {
    // The first turn finds the page through the bus, and the others need not.
    let source = r#"
        .note "GNU", 3, 1
        .note "Neuron", 2, widths, "widths"
_start: entry a1, 32; movi a2, 0; retw
        .align 4
widths: entry a1, 32; rsr.prid a7; slli a7, a7, 18; const16 a8, 0xD000; const16 a8, 0; add a7, a7, a8
        movi a6, 3; movi a3, -2
1:      s32i a3, a7, 0; movi a4, 0x185; s8i a4, a7, 1; l16si a4, a7, 0; l16ui a5, a7, 0; l8ui a8, a7, 1
        s16i a6, a7, 2; l32i a9, a7, 0; addi a6, a6, -1; bnez a6, 1b
        retw
        .data
        .word 0"#;
    let shell = shell();
    shell.write("widths.s", source);
    shell.run("q7dbg asm widths.s -o widths.so").expect(0, &[]);
    shell
        .run(&format!(
            "q7dbg record widths.so --kernel widths {WINDOWS} -o run.q7t"
        ))
        .expect(0, &[]);
    shell.run("q7dbg verify run.q7t").expect(0, &[]);
    let timeline = open_trace(shell.read("run.q7t")).unwrap();
    let count = |query: &str| matching(&timeline, &format!("core:1 {query}")).len();
    let loads = [
        "op:l16si value:0xffff85fe",
        "op:l16ui value:0x85fe",
        "op:l8ui value:0x85",
        "op:l32i value:0x185fe",
    ];
    assert_eq!(loads.map(count), [3, 3, 3, 1]);
}

#[test]
#[ignore = "needs clang-22 and binutils-xtensa-lx106"]
fn a_barrier_whose_number_was_used_before_orders_nothing() {
    let shell = shell();
    // Core 7 dawdles, so it reads every part and every flag after they have been written.
    let source = |second| {
        format!(
            r#"#include "tiles.h"
        void twice(void) {{
            barrier(1);
            PARTS[core_id()] = my_sum();
            if (core_id() == 7) for (uint32_t start = cycles(); cycles() - start < 50000;) {{}}
            barrier({second});
            if (core_id() == 7) *TOTAL = sum_of_parts();
        }}"#
        )
    };
    let call = call("twice", "twice", "--tile total=int32:1@0xD0000600");
    for (second, exit, words) in [(1, 1, "data-race"), (2, 0, "0 errors")] {
        shell.write("twice.c", source(second));
        shell.run("q7dbg cc twice.c -o twice.so").expect(0, &[]);
        shell
            .run(&format!("q7dbg run {call}"))
            .expect(exit, &[words]);
    }
    shell
        .run(&format!(
            "q7dbg run {}",
            call.replace("kernel twice", "kernel twise")
        ))
        .expect(1, &["did you mean `twice`?"]);
}

#[test]
fn the_timings_are_the_models() {
    let shell = shell();
    let cases = [
        ("local_chain", 1024, 6),
        ("sbuf_load", 1024, 300),
        ("sbuf_store", 1024, 22),
        ("sbuf_load_store", 1024, 317),
        ("hbm_load", 1024, 395),
        ("hbm_store", 1024, 145),
        ("copy_16", 16, 444),
        ("copy_4k", 16, 654),
        ("copy_16k", 16, 1248),
        ("copy_16_rows", 16, 1245),
        ("copy_hbm_16k", 16, 2769),
        ("barriers", 16, 2707),
        ("dma_barriers", 16, 846),
        ("locks", 16, 16831),
    ];
    for (kernel, repeats, expected) in cases {
        let rows = shell
            .run(&format!(
                "q7dbg profile timings.so {WINDOWS} --kernel {kernel} --json"
            ))
            .json();
        let ratio = rows[0]["cycles"].as_f64().unwrap() / f64::from(repeats * expected);
        let margin = if kernel.ends_with("barriers") || kernel == "locks" {
            0.15
        } else {
            0.05
        };
        assert!(
            (ratio - 1.0).abs() <= margin,
            "{kernel} takes {ratio} of the model's time"
        );
        let sum = |values: Vec<&Value>| {
            values
                .into_iter()
                .map(|value| value.as_u64().unwrap())
                .sum::<u64>()
        };
        assert_eq!(
            sum(rows[0]["cores"].as_array().unwrap().iter().collect()),
            sum(rows[1..].iter().map(|row| &row["cycles"]).collect())
        );
    }
}

/// The engine counts cycles in its handlers, and the profile counts them again from the events.
#[test]
fn the_profile_agrees_with_ccount() {
    let (shell, call) = (shell(), call("more", "own_cycles", ""));
    let cores = shell.run(&format!("q7dbg profile {call} --json")).json()[0]["cores"].clone();
    let rest = |core: usize| {
        let own = &shell
            .run(&format!("q7dbg print {call} 'sync[16 + {core}]' --json"))
            .json()[0];
        cores[core].as_i64().unwrap() - own["value"].as_i64().unwrap()
    };
    let rests = Vec::from_iter((0..8).map(rest));
    assert!(
        rests
            .iter()
            .all(|&own| own == rests[0] && (0..50).contains(&own)),
        "{rests:?}"
    );
    shell
        .run(&format!("q7dbg profile {call} --folded"))
        .expect(0, &["own_cycles;my_sum;sum_of_rows "]);
    shell
        .run(&format!("q7dbg profile {call} --by line"))
        .expect(0, &["tiles.h:16 in sum_of_rows", "estimate"]);
    shell
        .run(&format!("q7dbg profile {call} --schedule 1"))
        .expect(2, &["--schedule"]);
    shell
        .run("q7dbg run sample:pool --schedule 1")
        .expect(2, &["[cycles]"]);
}

#[test]
fn tiles_are_places_and_files() {
    let (shell, call) = (shell(), call("right", "scale_by_dma", Y));
    shell
        .run(&format!("q7dbg record {call} -o a.q7t"))
        .expect(0, &[]);
    shell
        .run("q7dbg dump a.q7t --range y --npy > out.npy")
        .expect(0, &[]);
    assert!(shell.read("out.npy").ends_with(&shell.read("y.npy")[128..]));
    shell
        .run(&format!(
            "q7dbg run {}",
            call.replace("y=y.npy", "y=out.npy")
        ))
        .expect(0, &[]);
    for (expression, text) in [
        ("y[21][6]", "(int) -1593494"),
        ("y[21][6:7]", "{-1593494}"),
        ("y[20:22][1][-10:][0]", "-1593494"),
        ("y[21][6] - 3 * x[21][6]", "(int) 1"),
    ] {
        shell
            .run(&format!("q7dbg print a.q7t '{expression}'"))
            .expect(0, &[text]);
    }
    shell
        .run("q7dbg print a.q7t 'y[32][0]'")
        .expect(2, &["0 to 31"]);
    shell
        .run("q7dbg print a.q7t '$prid' --core all")
        .expect(0, &["core 0: (unsigned int) 0", "core 7: (unsigned int) 7"]);
    shell.run("q7dbg why a.q7t y").expect(2, &["y[0]"]);
    shell
        .run(&format!("q7dbg run {call} --set 'x[1][2]=5'"))
        .expect(1, &["y[1][2] is 16"]);
    let why = shell.run("q7dbg why a.q7t 'y[21][6]'");
    assert_eq!(
        why.expect(0, &["<x[21][6]> was loaded from offset 0x558 of x.npy"])
            .out
            .matches("x.npy")
            .count(),
        1
    );
    shell.run("q7dbg log a.q7t --where 'idma write:y'").expect(
        0,
        &[
            "4 rows of 64 bytes",
            "pitch 0x40000",
            "scale_by_dma at right.c:15",
        ],
    );
    shell.run(&format!("q7dbg dump right.so {WINDOWS} --load total.npy@0xD0000000 --range 0xD0000000:4 --raw > raw.bin")).expect(0, &[]);
    assert_eq!(shell.read("raw.bin"), shell.read("total.npy")[128..]);
}

#[test]
fn numpy_files_are_read_as_numpy_reads_them() {
    let shell = shell();
    let write = |of_type: &str, order: &str, shape: &str, elements: &[u8]| {
        let header =
            format!("{{'descr': '{of_type}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
        shell.write(
            "a.npy",
            [
                b"\x93NUMPY\x01\0",
                &[header.len() as u8, 0][..],
                header.as_bytes(),
                elements,
            ]
            .concat(),
        );
        shell.run("q7dbg print right.so --tile a=a.npy@0xD0000000 a")
    };
    write(
        ">i2",
        "True",
        "(2, 3)",
        &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 255, 250],
    )
    .expect(0, &["{{1, 2, 3}, {4, 5, -6}}"]);
    write("|b1", "False", "(2,)", &[1, 0]).expect(0, &["{1, 0}"]);
    write("|V2", "False", "()", &[0xC0, 0x3F]).expect(0, &["{1.5}"]);
    write("<f8", "False", "(1,)", &[0; 8]).expect(2, &["a.npy", "float64", "astype"]);
    write("<i4", "False", "(4000000000, 4000000000)", &[0; 8]).expect(2, &["a.npy"]);
    write("<i4", "False", "(3,)", &[0; 8]).expect(2, &["cut short"]);
    for (tiles, words) in [
        (
            "a=int32:8@0xD0000000 --tile b=int8:4@0xD000001F",
            "a and b overlap",
        ),
        ("a=int32:129x4@0xD0000000", "its window is"),
        ("a=zeros:int32:100000x100000@0xE0000000", "limit of 289 MiB"),
        ("a=int32:8@0x80000", "none can be mapped"),
        ("a=int33:8@0xD0000000", "not a type"),
        (
            "a=int32:16x32@0xD0000000 --expect-tile a=y.npy",
            "int32:32x16",
        ),
    ] {
        shell
            .run(&format!("q7dbg run right.so --tile {tiles}"))
            .expect(2, &[words]);
    }
}

#[test]
#[ignore = "needs clang-22 and binutils-xtensa-lx106"]
fn cc_builds_kernels() {
    let shell = shell();
    for flags in ["", "-- -O0"] {
        shell
            .run(&format!("q7dbg cc right.c -o built.so {flags}"))
            .expect(0, &[]);
        shell
            .run(&format!(
                "q7dbg run {}",
                call("built", "sum_by_dma_barrier", TOTAL)
            ))
            .expect(0, &["0 warnings"]);
    }
    shell.write("a b.cpp", "#include \"kernel.h\"\nstatic const char *volatile word = \"*\";\nextern \"C\" void put() { *ROW(int, 0, 0) = *word; }");
    shell.run("q7dbg cc 'a b.cpp' -o put.so").expect(0, &[]);
    shell
        .run("q7dbg print put.so --kernel put --tile t=int32:1@0xD0000000 t")
        .expect(0, &["{42}"]);
    shell.write("virtual.cpp", "#include \"kernel.h\"\nstruct A { virtual int get() { return 42; } } a, *volatile any = &a;\nextern \"C\" void put() { *ROW(int, 0, 0) = any->get(); }");
    shell
        .run("q7dbg cc virtual.cpp -o put.so && q7dbg print put.so --kernel put --tile t=int32:1@0xD0000000 t")
        .expect(0, &["{42}"]);
    shell
        .run("q7dbg cc right.c -o tiles.h")
        .expect(2, &["tiles.h"]);
    shell.write("bad.c", "void f(float *x) { *x *= x[1]; }");
    shell
        .run("q7dbg cc bad.c -o bad.so")
        .expect(2, &["no runtime library"]);
    shell.write("bad.c", "void f(void) {}");
    shell
        .run("q7dbg cc bad.c -o bad.so")
        .expect(2, &["no _start", "kernel.h"]);
    shell.write("bad.c", "void f(void) { g }");
    shell
        .run("q7dbg cc bad.c -o bad.so")
        .expect(2, &["bad.c:1:"]);
    shell
        .run("CLANG=no-such-clang q7dbg cc bad.c -o bad.so")
        .expect(2, &["no-such-clang was not found", "clang-22"]);
    assert!(!shell.path("bad.so").exists());
}
