//! Searching a whole trace for what it seldom or never holds.

use crate::measure::*;
use crate::recording::record_line;
use crate::toolchain::{compile_firmware, compile_workload};
use std::path::Path;

/// Adds the row of one search, which must take `most` seconds or less.
fn search_row(folder: &Path, trace: &str, name: &str, query: &str, most: f64) {
    let cost = cost_of(folder, &format!("log {trace} --where {query}"));
    // Among so many values, a few have some digits by chance.
    assert!(cost.printed < 10_000, "{query} matches");
    let measure = format!("{name}: a search for `{}`", query.replace('\t', " "));
    row(
        &measure,
        format!("{:.1} s", cost.seconds),
        &format!("{most:.0} s"),
        cost.seconds <= most,
    );
}

/// Searches the trace of 1,000 million instructions, and then those of other kinds of program.
pub fn searching(folder: &Path) {
    for (query, most) in [
        ("value:0xfeedf00d", 3.0),
        ("read:written_once", 3.0),
        ("op:nsau", 3.0),
        ("write:written_once\tvalue:2", 3.0),
        ("value:0xfeedf00d,0xdeadbeef", 3.0),
        ("format:N2", 3.0),
        ("not\thost\tnot\tin:0x100000:0x10000\tnot\tstart", 3.0),
        ("\"nowhere\"", 15.0),
        ("\"0xfeedf00d\"", 15.0),
        ("write:seed\tif\tseed==0", 15.0),
        ("pc:qsort\tif\t$a3==-7", 15.0),
        ("store\tif\t$a2==-7", 15.0),
        ("store\tif\tseed==0", 15.0),
        ("a2\tif\t$a2==-7777", 15.0),
        ("exec\tif\t$a2==-7777", 15.0),
        ("exec\tif\tseed==0", 15.0),
        ("exec\tif\t$sar==77", 15.0),
    ] {
        search_row(folder, "huge.q7t", "1,000 million", query, most);
    }
    let elf = compile_workload(folder, 100_000, "-O2 -g");
    std::fs::rename(elf, folder.join("described.elf")).expect("it is renamed");
    cost_of(folder, &record_line("described.elf", 1, HUGE, "huge.q7t"));
    // Both run the check for uninitialised locals.
    for (query, most) in [("\"0xfeedf00d\"", 15.0), ("warning", 3.0)] {
        search_row(
            folder,
            "huge.q7t",
            "1,000 million, built with `-g`",
            query,
            most,
        );
    }
    for (name, source, options) in [
        (
            "in bundles",
            include_str!("../bundles.s"),
            "--target generic",
        ),
        (
            "with interrupts",
            include_str!("../interrupts.s"),
            "--dispatch 0x7e",
        ),
        (
            "through windows",
            include_str!("../windows.s"),
            "--dispatch 0x7e",
        ),
    ] {
        assemble(folder, "endless.elf", source);
        cost_of(
            folder,
            &format!("record endless.elf {options} --cores 1 --max-steps {HUGE} -o huge.q7t"),
        );
        for (query, most) in [
            ("value:0xfeedf00d", 3.0),
            ("read:0x89000", 3.0),
            ("\"nowhere\"", 15.0),
            ("\"feedf02\"", 15.0),
            ("exec\tif\t$a8==-7777", 15.0),
            ("store\tif\t*(int*)$a1==-7777", 15.0),
        ] {
            search_row(
                folder,
                "huge.q7t",
                &format!("1,000 million {name}"),
                query,
                most,
            );
        }
    }
    let in_project = |path| Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    let record = |source, options: &str| {
        let options = format!("-g -DROUNDS=100000000 {options}");
        let elf = compile_firmware(folder, &[in_project(source)], &options);
        std::fs::rename(elf, folder.join("endless.elf")).expect("it is renamed");
        cost_of(folder, &record_line("endless.elf", 1, HUGE, "huge.q7t"));
    };
    let script = in_project("tests/vectors/source/overlays.ld");
    record(
        "benches/overlays.c",
        &format!("-O1 -T {}", script.display()),
    );
    for (query, most) in [
        ("in:unused", 3.0),
        ("\"nowhere\"", 15.0),
        ("exec\tif\ttotal==7", 15.0),
        ("in:weigh\tif\ttotal==7", 15.0),
    ] {
        search_row(
            folder,
            "huge.q7t",
            "1,000 million with overlays",
            query,
            most,
        );
    }
    for level in ["-O0", "-O2"] {
        record(
            "tests/vectors/source/conditions.cpp",
            &format!("-fno-exceptions -fno-rtti {level}"),
        );
        let name = format!("1,000 million of C++ at `{level}`");
        for query in [
            "in:mixer::mix\tif\tcount==-1",
            "in:narrow\tif\tpair==7",
            "in:climb\tif\tobject->deep==-1",
            "exec\tif\tmixers[1].other->deep==-1",
        ] {
            search_row(folder, "huge.q7t", &name, query, 15.0);
        }
    }
}
