//! Debugging in C: lines, frames, variables, and the mistakes that a recording can see.

use crate::common::*;
use proptest::prelude::*;
use q7dbg::query::Direction::{Backward, Forward};
use q7dbg::search::Query;
use q7dbg::session::{Debugger, Motion, Stride};
use q7dbg::timeline::Timeline;
use q7dbg::trace::Store;

fn built(name: &str, options: &str) -> Shell {
    let shell = Shell::new();
    shell.write(
        "a.elf",
        compile_case(&[&format!("source/{name}")], &format!("-g {options}")),
    );
    shell
}

fn sample_elf() -> Vec<u8> {
    q7dbg::samples::find("devices").unwrap().input().bytes
}

fn lines_after(debugger: &mut Debugger, motion: Motion, count: usize) -> Vec<u32> {
    let mut step = || {
        debugger.go(motion.clone()).unwrap();
        debugger
            .frame()
            .unwrap()
            .line(debugger.timeline().symbols())
            .unwrap()
            .number
    };
    (0..count).map(|_| step()).collect()
}

#[test]
fn lines_are_stepped_in_both_directions() {
    let mut debugger = Debugger::new(run_elf(sample_elf()));
    debugger
        .go(Motion::First(
            Query::parse("main", debugger.timeline()).unwrap(),
        ))
        .unwrap();
    assert_eq!(
        lines_after(&mut debugger, Motion::Line(Stride::Over, Forward), 4),
        [46, 47, 48, 49]
    );
    assert_eq!(
        lines_after(&mut debugger, Motion::Line(Stride::Instruction, Forward), 4),
        [37, 38, 17, 18]
    );
    assert_eq!(
        lines_after(
            &mut debugger,
            Motion::Line(Stride::Instruction, Backward),
            4
        ),
        [17, 38, 37, 49]
    );
    assert_eq!(
        lines_after(&mut debugger, Motion::Line(Stride::Over, Backward), 3),
        [48, 47, 46]
    );
}

/// Makes the moves from the first stop at `line` of `inlined.c`, and gives the function and the line after each.
fn stops_in_inlined(timeline: &Timeline, line: u32, keys: &str) -> String {
    let mut debugger = Debugger::new(timeline.clone());
    let start = Query::parse(&format!("inlined.c:{line}"), timeline).unwrap();
    debugger.go(Motion::First(start)).unwrap();
    let stop = |key: char| {
        let stride = match key {
            '{' | '}' => Stride::Over,
            'i' | 'I' => Stride::Instruction,
            _ => Stride::Out,
        };
        let direction = if "}iu".contains(key) {
            Forward
        } else {
            Backward
        };
        debugger.go(Motion::Line(stride, direction)).unwrap();
        let (frame, symbols) = (debugger.frame().unwrap(), timeline.symbols());
        format!(
            "{}:{}",
            frame.name(symbols),
            frame.line(symbols).map_or(0, |line| line.number)
        )
    };
    Vec::from_iter(keys.chars().map(stop)).join(" ")
}

#[test]
#[ignore = "needs gcc-xtensa-lx106, clang-22 and binutils-xtensa-lx106"]
fn inlined_calls_are_stepped_like_real_ones() {
    let shell = built("inlined.c", "-O2");
    shell.write(
        "inlined.c",
        [
            b"#include \"kernel.h\"\n#line 1\n",
            &include_bytes!("../vectors/source/inlined.c")[..],
        ]
        .concat(),
    );
    shell.run("q7dbg cc inlined.c -o a.so").expect(0, &[]);
    for run in ["a.elf", "a.so --kernel work --cores 1"] {
        shell
            .run(&format!("q7dbg record {run} -o a.q7t"))
            .expect(0, &[]);
        let trace = std::fs::read(shell.path("a.q7t")).unwrap();
        let timeline = Timeline::open(Store::bytes("a.q7t", trace)).unwrap();
        for (line, keys, expected) in [
            (22, "}}}}", "work:23 work:24 work:25 work:23"),
            (22, "}}{{", "work:23 work:24 work:23 work:22"),
            (
                22,
                "iiiiii",
                "put:11 work:23 work:24 put_two:15 put:11 put_two:16",
            ),
            (
                24,
                "iiIIiU",
                "put_two:15 put:11 put_two:15 work:24 put_two:15 work:24",
            ),
            (24, "iiiU", "put_two:15 put:11 put_two:16 work:24"),
            (24, "iu", "put_two:15 work:25"),
        ] {
            assert_eq!(
                stops_in_inlined(&timeline, line, keys),
                expected,
                "{run}, {keys}"
            );
        }
        assert!(!stops_in_inlined(&timeline, 27, "}}").contains(":0"));
        for (line, passes) in [(24, 3), (25, 3), (27, 1)] {
            let matches = shell
                .run(&format!("q7dbg log a.q7t --where inlined.c:{line}"))
                .expect(0, &[]);
            assert_eq!(matches.out.lines().count(), passes, "{run}, line {line}");
        }
    }
}

#[test]
fn an_instruction_that_clang_gives_no_line_has_that_of_the_one_before_in_its_frame() {
    Shell::new()
        .run("q7dbg run sample:race --memory 0xD0000000:0x2000000 --kernel hasty_sum")
        .expect(1, &["add_the_parts at race.c:21, inlined"]);
}

#[test]
fn expressions_have_the_values_that_c_gives_them() {
    let shell = Shell::new();
    shell.run("q7dbg record sample:devices -o a.q7t");
    for (arguments, expected) in [
        (
            "'devices[0]'",
            r#"(struct device) {name = "uart0", handler = 0x100"#,
        ),
        ("'devices[0].served * 2 + 1'", "(unsigned int) 7"),
        ("'devices[1].state'", "BUSY"),
        ("'&devices[1].handler'", "(int (**)(int)) 0x"),
        ("'&devices[1].handler'", "<devices[1].handler>"),
        ("'&devices[1] - devices'", "(int) 1"),
        ("'sizeof(struct device)'", " 20"),
        ("'(char)0x141'", "65 'A'"),
        ("'(-7) / 2 < 0u'", "(int) 0"),
        ("'total / 4.0'", "(double) 1.5"),
        (
            "'*(short *)devices[0].name == 0x6175 ? BUSY : IDLE'",
            "BUSY",
        ),
        ("'device->name[1]' --at devices.c:38", "'a'"),
        ("result --at devices.c:38", "<not set yet>"),
        ("result --at 'devices.c:40 if value == 2'", "(int) 3"),
        (
            "round --frame 1 --at 'devices.c:40 if value == 2'",
            "(int) 2",
        ),
        ("'$a1 % 16'", " 0"),
    ] {
        shell
            .run(&format!("q7dbg print a.q7t {arguments}"))
            .expect(0, &[expected]);
    }
    for (arguments, expected) in [
        ("totl", "did you mean `total`"),
        ("'devices[0].nme'", "`name`"),
        ("'total +'", "at the end"),
        ("'1/0'", "zero"),
        ("total --frame 40", "no frame 40"),
        ("name --at main", "in this frame"),
    ] {
        shell
            .run(&format!("q7dbg print a.q7t {arguments}"))
            .expect(2, &[expected]);
    }
}

#[test]
fn source_is_found_beside_the_file_or_in_a_folder_and_embedded_on_request() {
    let mut elf = sample_elf();
    while let Some(at) = memchr::memmem::find(&elf, b"sample:") {
        elf[at..at + 7].copy_from_slice(b"/gone/x");
    }
    let source = q7dbg::samples::find("devices")
        .unwrap()
        .source
        .replace('\n', "\r\n");
    let shell = Shell::new();
    let line = "# devices.c:17  return value + 1;\n";
    shell
        .write("bin/a.elf", elf)
        .write("src/devices.c", &source);
    shell
        .run("q7dbg disasm bin/a.elf --source")
        .expect(0, &["# devices.c:17\n"]);
    shell
        .run("q7dbg disasm bin/a.elf --source --source-dir src")
        .expect(0, &[line]);
    shell
        .run(
            "q7dbg record bin/a.elf -o with.q7t --embed-source --source-dir src; q7dbg disasm \
             with.q7t --source",
        )
        .expect(0, &[line]);
    shell
        .write("bin/devices.c", &source)
        .run("q7dbg disasm bin/a.elf --source")
        .expect(0, &[line]);
    shell
        .run("q7dbg record bin/a.elf -o without.q7t; q7dbg disasm without.q7t --source")
        .expect(0, &["# devices.c:17\n"]);
}

#[test]
fn damaged_dwarf_costs_only_the_source_view() {
    let mut elf = sample_elf();
    let section = q7dbg::formats::elf::Elf::parse(&elf)
        .unwrap()
        .section(".debug_abbrev")
        .unwrap()
        .bytes
        .as_ptr_range();
    let [start, end] =
        [section.start, section.end].map(|pointer| pointer.addr() - elf.as_ptr().addr());
    elf[start..end].fill(0xFF);
    Shell::new()
        .write("a.elf", elf)
        .run("q7dbg state a.elf")
        .expect(0, &["serve, called from", "the DWARF of a.elf is damaged"]);
}

proptest! {
 #![proptest_config(seeded(60))]

 #[test]
 fn any_damage_to_dwarf_leaves_the_run_and_its_stack(changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6)) {
  let mut elf = sample_elf();
  let offset = |name| q7dbg::formats::elf::Elf::parse(&elf).unwrap().section(name).unwrap().bytes.as_ptr().addr() - elf.as_ptr().addr();
  let debug = offset(".debug_info")..offset(".debug_frame");
  for (at, value) in changes { *at.get_mut(&mut elf[debug.clone()]) = value; }
  Shell::new().write("a.elf", elf).run("q7dbg run a.elf; q7dbg print a.elf devices; q7dbg state \
                                        a.elf --at 'store in:serve'").expect(0, &["faults at", "called from"]).err.find("panicked").inspect(|_| panic!("it panicked"));
 }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn an_overrun_is_traced_to_its_line_and_its_text() {
    for level in ["-O0", "-O2"] {
        let shell = built("overrun.c", level);
        let why = shell
            .run("q7dbg why a.elf 'devs[1].handler' --json")
            .expect(
                0,
                &[
                    "strcpy",
                    "called from set_name at overrun.c:6",
                    "<devs[1].handler>",
                ],
            );
        shell
            .run(&format!(
                "q7dbg print a.elf n --frame 1 --at {}",
                why.json()[0]["event"]
            ))
            .expect(0, &["\"dma_engine0\""]);
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn an_uninitialised_local_is_a_warning_with_its_line() {
    let shell = built("uninit.c", "-O0");
    shell
        .run("q7dbg run a.elf")
        .expect(0, &["acc in sum", "is returned", "uninit.c:3", "1 warning"]);
    assert_eq!(
        shell.run("q7dbg log a.elf --kind finding --json").json()[0]["line"],
        3
    );
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn uninitialised_locals_are_found_late_in_a_long_run() {
    for options in ["-O0", "-O2"] {
        let shell = built("late-local.c", options);
        shell.run("q7dbg record a.elf -o a.q7t").expect(0, &[]);
        let findings = shell.run("q7dbg log a.q7t --kind finding --json").json();
        let lines = Vec::from_iter(findings.iter().map(|finding| finding["line"].as_u64()));
        assert_eq!(lines, [Some(15), Some(22)], "{options}");
        // A run that keeps nothing shows the check every instruction as it happens.
        let last = format!("event {}", findings[1]["index"]);
        shell
            .run("q7dbg run a.elf")
            .expect(0, &[&last, "2 warnings"]);
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_stack_that_grows_into_data_is_an_error() {
    let table = symbol(&run_elf(built("stack.c", "-O0").read("a.elf")), "table")
        .base
        .0;
    built(
        "stack.c",
        &format!("-O0 -DSTACK={}", (table + 60_000) & !15),
    )
    .run("q7dbg run a.elf")
    .expect(1, &["stack-overflow", "into table", "at a depth of 2"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106 and picolibc"]
fn correct_code_gets_no_finding() {
    for level in ["-O0", "-Os", "-O2"] {
        built(
            "correct.c",
            &format!("{level} -Wl,--defsym=vfprintf=__i_vfprintf"),
        )
        .run("q7dbg run a.elf && q7dbg print a.elf sink")
        .expect(0, &["0 errors, 0 warnings", ") 1\n"]);
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn types_inlined_calls_and_cpp_names_are_understood() {
    for options in ["-O0", "-O2", "-O2 -gdwarf-2", "-O1 -gdwarf-4 -gz"] {
        let shell = built("types.cpp", &format!("{options} -fno-exceptions"));
        shell.run("q7dbg print a.elf sample").expect(
            0,
            &[
                "shade = GREEN, bits = {low = 5, signed_bits = -3, wide = 70000 (0x11170)}",
                "bytes = {1, 2, 3, 4}",
                "grid = {{1, 2, 3}, {4, -5, 6}}",
                "\"a\\tb\", ratio = 1.5, precise = -0.25, big = -1099511627776, yes = true",
                "<sample>}",
            ],
        );
        let at = "--at 'write:sink in:net::queue::push if length == 22'";
        let calls = &shell.run(&format!("q7dbg state a.elf {at} --json")).json()[0]["calls"];
        assert_eq!(
            [0, 1, 2].map(|frame| calls[frame]["function"].as_str().unwrap()),
            ["net::queue::push", "twice", "run"]
        );
        assert_eq!([&calls[1]["line"], &calls[2]["line"]], [36, 42]);
        shell
            .run(&format!("q7dbg print a.elf round --frame 2 {at}"))
            .expect(
                0,
                &[if options == "-O0" {
                    "(int) 1"
                } else {
                    "(int) "
                }],
            );
        for name in ["'net::queue::push(int)'", "_ZN3net5queue4pushEi", "push"] {
            shell
                .run(&format!("q7dbg disasm a.elf --function {name}"))
                .expect(0, &["net::queue::push:"]);
        }
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn lines_agree_with_gnu_addr2line() {
    for level in ["-O0", "-O2"] {
        let shell = built(
            "correct.c",
            &format!("{level} -Wl,--defsym=vfprintf=__i_vfprintf"),
        );
        let mut items = shell.run("q7dbg disasm a.elf --json").json();
        items.retain(|item| item["kind"] == "instruction");
        shell.write(
            "addresses",
            String::from_iter(
                items
                    .iter()
                    .map(|item| format!("{:x}\n", item["address"].as_u64().unwrap())),
            ),
        );
        let theirs = shell
            .run("xtensa-lx106-elf-addr2line -s -e a.elf < addresses")
            .out;
        let known: Vec<_> = items
            .iter()
            .zip(theirs.lines())
            .filter(|(_, line)| !line.contains('?') && !line.ends_with(":0"))
            .collect();
        assert!(known.len() > 100);
        for (item, line) in known {
            assert_eq!(
                format!(
                    "{}:{}",
                    item["file"]
                        .as_str()
                        .unwrap_or("")
                        .rsplit('/')
                        .next()
                        .unwrap(),
                    item["line"]
                ),
                line.split(' ').next().unwrap(),
                "{item}"
            );
        }
    }
}
