//! Conditions, lines, variables, debug information, start-up code and consoles, on compiled C.

use crate::common::*;
use q7dbg::query::Direction::{Backward, Forward};
use q7dbg::search::Query;
use q7dbg::session::{Debugger, Motion, Stride};

fn shop() -> Shell {
    workshop(
        "values",
        "-nostartfiles -Wl,-Ttext=0,-Tdata=0x80000,-e,_start start.s",
    )
}

fn count(shell: &Shell, query: &str) -> usize {
    shell
        .ask("log", &format!("--where '{query}'"))
        .expect(0, &[])
        .out
        .lines()
        .count()
}

fn place(debugger: &Debugger) -> String {
    let symbols = debugger.timeline().symbols();
    let frame = debugger.frame().unwrap();
    format!(
        "{} {}",
        frame.name(symbols),
        frame.line(symbols).unwrap().number
    )
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_condition_sees_what_a_person_stopped_there_would() {
    let shell = shop();
    for level in ["-O0", "-O2"] {
        shell.build(&format!("{level} condition.c"));
        for place in ["send", "condition.c:4"] {
            shell
                .ask("run", &format!("--fail-on 'pc:{place} if length > 100'"))
                .expect(1, &["matches"]);
            shell
                .ask("run", &format!("--fail-on 'pc:{place} if length > 900'"))
                .expect(0, &[]);
            shell.prints(
                &format!("--at 'pc:{place} if length > 100'"),
                &[("length", "900"), ("seen", "5")],
            );
            shell.prints(&format!("--at {place}"), &[("length", "4")]);
        }
        shell.prints("--at condition.c:8", &[("seen", "906")]);
        assert_eq!(count(&shell, "pc:put if *to == 906 && n == 0"), 1);
        shell
            .ask("run", "--fail-on 'pc:tick if length > 100'")
            .expect(2, &["`length`", "in this frame"]);
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_breakpoint_on_a_line_stops_before_it_each_time() {
    let mut debugger = Debugger::new(run_elf(shop().build("condition.c").read("a.elf")));
    let line = Query::parse("condition.c:4", debugger.timeline()).unwrap();
    debugger.marks.add_breakpoint(line);
    for (direction, length) in [(Forward, "4"), (Forward, "900"), (Backward, "4")] {
        debugger.go(Motion::Continue(direction)).unwrap();
        assert!(debugger.breakpoint_here().is_some());
        assert_eq!(place(&debugger), "send 4");
        let context = debugger.context().unwrap();
        assert_eq!(context.text(&context.value_of("length").unwrap()), length);
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_step_out_ends_in_the_caller() {
    let run = run_elf(shop().build("step-out.c").read("a.elf"));
    for (stride, direction, expected) in [
        (Stride::Out, Forward, &["run 10"][..]),
        (Stride::Out, Backward, &["run 9"]),
        (
            Stride::Instruction,
            Forward,
            &["open_port 4", "run 10", "close_port 6"],
        ),
    ] {
        let mut debugger = Debugger::new(run.clone());
        debugger
            .go(Motion::First(Query::parse("step-out.c:3", &run).unwrap()))
            .unwrap();
        for expected in expected {
            debugger.go(Motion::Line(stride, direction)).unwrap();
            assert_eq!(place(&debugger), *expected);
        }
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_line_starts_where_a_statement_does() {
    let shell = shop();
    for level in ["-O0", "-O2", "-Os"] {
        shell.build(&format!("{level} statements.c"));
        assert_eq!(
            [3, 5, 9, 10, 11].map(|line| count(&shell, &format!("pc:statements.c:{line}"))),
            [1, 0, 3, 0, 3],
            "{level}"
        );
        shell
            .ask("run", "--fail-on pc:statements.c:10")
            .expect(0, &[]);
    }
    shell
        .ask("run", "--fail-on pc:statements.c:14")
        .expect(1, &["so it means statements.c:15"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn inlined_and_cloned_functions_go_by_their_names() {
    let shell = shop();
    shell.build("-O2 inlined.c");
    assert_eq!(
        ["pc:put", "put", "pc:scale", "pc:put if value == 1"].map(|query| count(&shell, query)),
        [2, 2, 1, 1]
    );
    shell.prints("--stub scale=3", &[("port", "3")]);
    shell
        .ask("run", "--stub put")
        .expect(2, &["inlined in 2 places"]);
    shell
        .ask("state", "--at scale")
        .expect(0, &["  scale at inlined.c:3"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_query_gives_its_core() {
    let shell = shop();
    let at = "--cores 2 --at 'core:1 pc:cores.c:3'";
    shell.build("cores.c").prints(at, &[("id", "1")]);
    assert_eq!(
        shell.ask("state", &format!("--json {at}")).json()[0]["core"],
        1
    );
    assert_eq!(
        ["op:rsr.prid", "op:rsr.ps", "op:rsr"].map(|query| count(&shell, query)),
        [1, 0, 1]
    );
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn builds_are_compared_by_type() {
    let shell = shop();
    for (files, [first, second], code, words) in [
        (
            "behaviour-number.c",
            ["-DRATE=576000", "-DRATE=600000"],
            1,
            &["baud:", "600000"][..],
        ),
        (
            "-g0 behaviour-number.c",
            ["-DRATE=576000", "-DRATE=600000"],
            1,
            &["baud:"],
        ),
        (
            "behaviour-text.c",
            ["-DFAILED=0", "-DFAILED=1"],
            1,
            &["message:", "failed"],
        ),
        (
            "scopes-a.c scopes-b.c",
            ["-DERRORS=1", "-DERRORS=2"],
            1,
            &["in 1 place", "errors of scopes-b.c:"],
        ),
        (
            "-g0 scopes-a.c scopes-b.c",
            ["-DERRORS=1", "-DERRORS=2"],
            0,
            &["errors at 0x80018", "nothing tells them apart"],
        ),
        (
            "behaviour-port.c",
            ["-DMODE=1", "-DMODE=2"],
            1,
            &["0x40000000"],
        ),
        (
            "behaviour-port.c -DMODE=1",
            ["-O0", "-O2"],
            0,
            &["the same"],
        ),
        ("behaviour-handler.c", ["-O0", "-O2"], 0, &["the same"]),
        (
            "behaviour-alike.c",
            ["-O0", "-O2"],
            0,
            &["the same", "not compared: retry"],
        ),
        (
            "behaviour-alike.c",
            ["-O0", "-O0 -DEXTRA"],
            0,
            &["the same", "unused::count"],
        ),
        (
            "-fno-rtti -fno-exceptions classes.cpp",
            ["-O0", "-O2"],
            0,
            &["the same"],
        ),
    ] {
        shell
            .build(&format!("{files} {second} -o b.elf"))
            .build(&format!("{files} {first}"));
        shell.ask("diff", "b.elf --behaviour").expect(code, words);
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_stub_returns_its_functions_type() {
    shop()
        .build("-O1 stub-types.c")
        .prints(
            "--stub ticks=5 --stub volts=2 --stub limits",
            &[
                ("now", "5"),
                ("measured", "2.0"),
                ("window", "{low = 0, high = 0}"),
            ],
        )
        .prints(
            "--stub ticks=-0x100000001 --stub volts=2.5",
            &[("now", "-4294967297"), ("measured", "2.5")],
        )
        .ask("run", "--stub limits=1")
        .expect(2, &["struct range"]);
    shop()
        .write("large.c", "struct five { int a[5]; } got = {{9}}; struct five make(int n) { return (struct five){{n, n}}; }
            signed char narrow(void) { return 1; } int wide; void run(void) { got = make(7); wide = narrow(); }")
        .build("large.c")
        .prints("--stub make --stub narrow=-2", &[("got", "{a = {0, 0, 0, 0, 0}}"), ("wide", "-2")]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn an_edit_writes_only_its_place() {
    let shell = shop();
    shell
        .build("edits.c")
        .prints("--set 'gain[0+1]=9'", &[("gain", "{1, 9, 3, 4}")])
        .prints(
            "--set gain+3=9",
            &[("gain", "{1, 2, 3, 9}"), ("port.pin.low", "1")],
        )
        .prints("--skip edits.c:7", &[("total", "1"), ("other", "6")]);
    for (edit, words) in [
        ("--set port.pin=5", "cannot be set whole"),
        ("--set limit=config.most", "not known before the run"),
        ("--set limit=other", "&other"),
        ("--set 'port.pin.low=\"ab\"'", "longer"),
        ("--set 'limit=\"ab\"'", "array"),
        ("--set port.after=70000", "does not fit"),
        ("--skip edits.c:5", "starts or ends"),
    ] {
        shell.ask("run", edit).expect(2, &[words]);
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn an_edit_in_a_session_takes_the_values_of_its_frame() {
    let run = run_elf(shop().build("edits.c").read("a.elf"));
    let mut debugger = Debugger::new(run.clone());
    debugger
        .go(Motion::First(Query::parse("edits.c:7", &run).unwrap()))
        .unwrap();
    for (typed, word) in [
        ("limit=config.most", 12),
        ("limit=other + 1", 7),
        ("limit=gain[other - 4]", 3),
    ] {
        let edited = debugger.edited(
            q7dbg::recipe::EditOption::Set,
            typed,
            q7dbg::model::EditId(0),
        );
        let fork = edited.unwrap().record().unwrap();
        assert_eq!(
            final_word(&fork, 0, symbol(&fork, "limit").base),
            word,
            "{typed}"
        );
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn names_are_looked_up_from_the_frame_outwards() {
    let shell = shop();
    shell
        .build("-DERRORS=1 scopes-a.c scopes-b.c")
        .prints(
            "--at scopes-b.c:6",
            &[
                ("((struct state *)context)->level", "55"),
                ("own.level", "55"),
            ],
        )
        .prints(
            "--at scopes-a.c:11",
            &[("step == DONE", "1"), ("depth", "5"), ("own.level", "2")],
        )
        .prints("--at scopes-a.c:13", &[("depth", "6"), ("::depth", "5")]);
    shell.ask("print", "DONE").expect(2, &["9, 3"]);
    shell
        .ask("print", "'sizeof(struct state)'")
        .expect(2, &["2 different types"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn expressions_are_cs() {
    let shell = shop();
    shell.build("expressions.c").prints(
        "",
        &[
            ("count ? level : mask", "4294967289 (0xfffffff9)"),
            ("(count ? 1 : 2.0) / 2", "0.5"),
            ("count ? 1 : 1 / 0", "1"),
            ("level < 3000000000", "1"),
            ("(-2147483648 < 0)", "1"),
            ("010", "8"),
            ("gain == 0.1f", "1"),
            ("1e-3", "0.001"),
            (".5", "0.5"),
            (r"end == '\r'", "1"),
            ("(long unsigned int)level", "4294967289 (0xfffffff9)"),
            ("flag > 0", "1"),
            ("flag >> 4", "134217728 (0x8000000)"),
            ("wide", "HIGH"),
            ("header.port", "80"),
            ("sample", "1.5 + 2.5i"),
            ("precise", "3 + 4i"),
        ],
    );
    shell.prints(
        "--set header.port=443",
        &[("header.port", "443"), ("*(char *)&header", "1")],
    );
    shell.build("bytes.c").prints(
        "",
        &[
            ("mac", "{2, 0, 94, 16, 0, 7}"),
            ("taps", "{0, -3, 5, 0}"),
            ("name", "\"dma\""),
        ],
    );
    shell.build("arrays.c").prints(
        "--at arrays.c:5",
        &[
            ("squares", "{0, 1, 4}"),
            ("sizeof squares", "12"),
            ("*p@3", "{5, 6, 7}"),
            ("*(int (*)[3])p", "{5, 6, 7}"),
        ],
    );
    shell
        .ask("dump", "--at arrays.c:5 --range squares --as int32")
        .expect(0, &["0 1 4"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn classes_have_their_bases_and_namespaces() {
    for version in ["-gdwarf-4", "-gdwarf-5", "-fdebug-types-section"] {
        shop()
            .build(&format!("{version} -fno-rtti -fno-exceptions classes.cpp"))
            .prints(
                "",
                &[
                    ("((Sized *)whole)->size", "2"),
                    ("((Buffer *)part)->used", "3"),
                    ("part == whole", "1"),
                    ("(Sized *)(Buffer *)0", "0x0"),
                ],
            )
            .prints(
                "--at classes.cpp:19",
                &[
                    ("port.irq", "11"),
                    ("port.opened", "4"),
                    ("Step::Up", "Up"),
                    ("(int)step", "-1"),
                ],
            )
            .prints("--at spi::get", &[("count", "2"), ("uart::count", "1")]);
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn every_form_of_debug_information_is_read() {
    let origin = &[("origin", "{x = 5, y = -4}")];
    let shell = shop();
    let objcopy = |options: &str| {
        shell
            .run(&format!("xtensa-lx106-elf-objcopy {options}"))
            .expect(0, &[])
    };
    shell
        .build("-g0 address-index.s")
        .prints("", &[("limit", "42")])
        .ask("print", "limit")
        .expect(0, &["(int)"]);
    for compression in ["zstd", "zlib-gnu", "zlib"] {
        shell.build("point.c");
        objcopy(&format!("--compress-debug-sections={compression} a.elf"));
        shell.prints("", origin);
    }
    for options in [
        "-fdebug-types-section",
        "-fdebug-types-section -gdwarf-4",
        "-gsplit-dwarf -gdwarf-4",
        "-gsplit-dwarf -fdebug-types-section",
        "-gsplit-dwarf",
    ] {
        shell
            .build(&format!("{options} point.c"))
            .prints("", origin)
            .prints("--at point.c:4", &[("origin.x", "3")]);
    }
    shell
        .run("q7dbg record a.elf -o a.q7t && rm *.dwo && q7dbg print a.q7t origin")
        .expect(0, &["y = -4"]);
    shell
        .ask("print", "origin")
        .expect(0, &["point.dwo, which was not found", "no type"]);

    shell.build("point.c");
    objcopy("--only-keep-debug a.elf a.debug");
    objcopy("--strip-all --add-gnu-debuglink=a.debug a.elf");
    shell
        .prints("", origin)
        .prints("--at run", &[("origin.x", "3")]);
    shell
        .ask("record", "-o a.debug")
        .expect(2, &["is an input"]);
    shell
        .run("echo >> a.debug; q7dbg print a.elf origin")
        .expect(2, &["a.debug", "checksum"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn what_the_linker_discarded_is_not_what_lies_at_zero() {
    let shell = shop();
    shell
        .write(
            "unused.c",
            "int unused(int n) {\n for (int i = 0; i < n; i++)\n n += i * n;\n return n;\n}\n",
        )
        .build("-fdata-sections -ffunction-sections -Wl,--gc-sections point.c unused.c")
        .prints("", &[("spare", "<discarded by the linker>")]);
    shell.ask("run", "--set spare=1").expect(2, &["discarded"]);
    shell
        .ask("run", "--expect pc:unused.c:2")
        .expect(2, &["no code"]);
    assert!(!shell.ask("log", "").out.contains("unused"));
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn the_right_source_is_shown_or_doubted() {
    let shell = shop();
    assert!(
        !shell
            .build("point.c")
            .ask("disasm", "--source")
            .err
            .contains("newer")
    );
    shell
        .run("touch -d tomorrow point.c; q7dbg disasm a.elf --source")
        .expect(0, &["point.c is newer than the build"]);
    shell.run("for d in board chip; do (cd $d; xtensa-lx106-elf-gcc -g -c -mtext-section-literals -fdebug-prefix-map=$PWD=/build/$d util.c); done").expect(0, &[]);
    shell.build("board/util.o chip/util.o");
    shell
        .ask("disasm", "--source --source-dir board --source-dir chip")
        .expect(0, &["the chip's", "the board's"]);
    assert!(
        !shell
            .ask("disasm", "--source --source-dir board --function chip_init")
            .out
            .contains("the board's")
    );
}

#[test]
fn a_stack_pointer_that_is_copied_back_moves_the_stack() {
    shop()
        .run("q7dbg asm stack-copy.s -o a.elf && q7dbg run a.elf")
        .expect(1, &["stack-overflow", "into table", "depth of 33"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106 and clang-22"]
fn clangs_code_is_understood() {
    let shell = shop();
    let build = |file: &str, options: &str| {
        // Clang's own assembler cannot place Xtensa literals yet. GNU's knows no `.cfi`, and drops
        // the lines of file 0.
        let compile = format!("clang-22 --target=xtensa -fno-integrated-as -w {options} -S {file}");
        let assemble = r"sed -E '/\.cfi/d; s/\.loc\s0/.loc 1/; /\.file\s0/{p;s/0/1/}' clang.s | xtensa-lx106-elf-as -o clang.o";
        shell
            .run(&format!("{compile} -o clang.s && {assemble}"))
            .expect(0, &[]);
        shell.build("clang.o")
    };
    build("uninit.c", "-O0 -gdwarf-4")
        .ask("run", "")
        .expect(0, &["uninitialised-local", "acc in sum", "1 warning"]);
    build("condition.c", "-O0 -gdwarf-4")
        .ask("run", "--fail-on 'pc:send if length == 900'")
        .expect(1, &["matches"]);
    build("arrays.c", "-O0 -gdwarf-5").prints(
        "--at arrays.c:5",
        &[("squares", "{0, 1, 4}"), ("*p@2", "{5, 6}")],
    );
    shell
        .run("echo >> arrays.c; touch -d yesterday arrays.c; q7dbg disasm a.elf --source")
        .expect(0, &["differs from the source"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn start_up_code_and_uart_drivers_run() {
    let shell = shop();
    assert_eq!(
        shell
            .build("-O1 simulator-start.c")
            .ask("run", "")
            .expect(0, &[])
            .out,
        "main\n"
    );
    for defines in [
        "-DBYTES",
        "-DDESIGNWARE",
        "-DIDENTIFY",
        "-DLOOPBACK",
        "-DBYTES -DIDENTIFY -DLOOPBACK",
    ] {
        let ran = shell
            .build(&format!("{defines} uart.c"))
            .ask("run", "--uart 0x40000000")
            .expect(0, &["exits"]);
        assert_eq!(ran.out, "hello\n", "{defines}");
    }
}

#[test]
fn intel_hex_and_s_records_boot() {
    let shell = shop();
    for file in ["hello.hex", "hello.srec"] {
        let text = String::from_utf8(shell.read(file))
            .unwrap()
            .replace("\r\n", "\n");
        shell.write(
            "saved",
            format!(
                "\u{feff}\n{}\n",
                text.to_lowercase().replace('\n', " \r\n\r\n")
            ),
        );
        for run in [
            file,
            "saved",
            &format!("--target generic --firmware {file}"),
        ] {
            assert_eq!(
                shell.run(&format!("q7dbg run {run}")).expect(0, &[]).out,
                "hello\n"
            );
        }
        shell
            .run(&format!("q7dbg disasm {file}"))
            .expect(0, &["simcall"]);
        shell
            .write("bad", text.replace("6F0A00", "6F0B00"))
            .run("q7dbg run bad")
            .expect(2, &["bad", "line 5", "checksum"]);
        shell
            .run(&format!("head -n 3 {file} > cut; q7dbg run cut"))
            .expect(2, &["cut short"]);
        shell
            .run(&format!("q7dbg run --target generic --image {file}@0"))
            .expect(2, &["no flat image"]);
    }
}
