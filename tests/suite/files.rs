//! Files of every kind open as what they are.

use crate::common::*;
use q7dbg::formats::elf::Elf;

fn shell() -> Shell {
    let shell = Shell::new();
    for entry in in_project("tests/vectors/files")
        .read_dir()
        .unwrap()
        .map(Result::unwrap)
    {
        shell.write(
            &entry.file_name().to_string_lossy(),
            std::fs::read(entry.path()).unwrap(),
        );
    }
    shell
}

/// `ADDRESS KIND TEXT` for each item.
fn listing(shell: &Shell, arguments: &str) -> Vec<String> {
    let items = shell
        .run(&format!("q7dbg disasm --json {arguments}"))
        .expect(0, &[])
        .json();
    let line = |item: &serde_json::Value| {
        format!(
            "{:x} {} {}",
            item["address"].as_u64().unwrap(),
            item["kind"],
            item["text"]
        )
        .replace('"', "")
    };
    items.iter().map(line).collect()
}

fn patched(mut bytes: Vec<u8>, offset: usize, new: &[u8]) -> Vec<u8> {
    bytes[offset..][..new.len()].copy_from_slice(new);
    bytes
}

fn word_at(bytes: &[u8], offset: usize) -> usize {
    q7dbg::isa::word_of(&bytes[offset..]) as usize
}

/// `sample:tiny` with one word of a program header changed.
fn tiny_with_header(number: usize, field_offset: usize, value: u32) -> Vec<u8> {
    let bytes = q7dbg::samples::find("tiny").unwrap().input().bytes;
    let offset = word_at(&bytes, 0x1C) + 32 * number + field_offset;
    patched(bytes, offset, &value.to_le_bytes())
}

#[test]
fn objects_and_archives_list_with_every_relocation_and_do_not_run() {
    let shell = shell();
    let object = [
        "first:\n  00000000  12 c1 f0     addi a1, a1, -16",
        "R_XTENSA_SLOT0_OP .literal+0x8",
        "R_XTENSA_ASM_EXPAND ext",
    ];
    let listed = shell
        .run("q7dbg disasm object.o")
        .expect(0, &object)
        .expect(0, &[".word 0x00012345", "callx0 a0  # <ext>"]);
    assert!(!listed.out.contains("table:"), "it lies in .data");
    assert_eq!(listed.out.matches("R_XTENSA_").count(), 12);
    shell.run("q7dbg disasm objects.a").expect(
        0,
        &[
            "objects.a(o.o): FLIX",
            ".text.twice, 0x0..0x4\ntwice:",
            "# 0x0 <twice>",
        ],
    );
    assert_eq!(
        listing(&shell, "objects.a --function twice"),
        ["0 instruction add.n a2, a2, a2", "2 instruction ret.n"]
    );
    for file in ["object.o", "objects.a"] {
        shell
            .run(&format!("q7dbg log {file}"))
            .expect(2, &[file, "cannot run", "q7dbg disasm"]);
    }
    shell
        .run("q7dbg check object.o")
        .expect(1, &["status 7", "unlinked object file"]);
    shell
        .run("q7dbg check objects.a")
        .expect(2, &["archive of object files"]);
}

#[test]
#[ignore = "needs binutils-xtensa-lx106"]
fn every_relocation_that_readelf_shows_is_listed() {
    let shell = shell();
    for file in ["object.o", "objects.a", "gnu-shared.so"] {
        let count = |command: &str| {
            shell
                .run(&format!("{command} {file}"))
                .expect(0, &[])
                .out
                .matches("R_XTENSA_")
                .count()
        };
        assert_eq!(
            count("q7dbg disasm"),
            count("xtensa-lx106-elf-readelf -rW"),
            "{file}"
        );
    }
}

#[test]
fn an_ordinary_shared_object_is_not_called_damaged() {
    let shell = shell();
    shell.run("q7dbg disasm gnu-shared.so").expect(
        0,
        &["scale:", "R_XTENSA_GLOB_DAT in+0x10", "The loader needs"],
    );
    let checked = shell.run("q7dbg check gnu-shared.so").expect(
        2,
        &["RELA table lies in its first segment", "The loader needs"],
    );
    assert!(!checked.err.contains("damaged"));
}

#[test]
fn symbols_nest_and_may_be_absolute() {
    shell()
        .run("q7dbg disasm nested-symbols.elf")
        .expect(0, &["j 0x100c <_start+0xc>", "call0 0x2000 <romfn>"]);
}

#[test]
fn literals_and_split_property_tables_mark_data() {
    let shell = shell();
    assert_eq!(
        listing(&shell, "literal.elf")[0],
        "1000 data .word 0x00001234"
    );
    let split = listing(&shell, "split-properties.elf");
    assert_eq!(
        split[5..8],
        [
            "100c data .word 0x00a13212",
            "1010 data .word 0x33221100",
            "1014 instruction movi.n a2, 3"
        ]
    );
}

#[test]
fn segments_without_file_bytes_may_overlap() {
    let state = shell()
        .run("q7dbg state empty-overlap.elf --json")
        .expect(0, &["is firmware, and boots on generic"])
        .json();
    assert_eq!(
        (&state[0]["a"][2], &state[0]["stop"]["reason"]),
        (&5.into(), &"waiti".into())
    );
}

#[test]
fn a_kernel_table_needs_section_headers() {
    let ran = shell().run("q7dbg record no-sections.elf --dispatch 1 -o out.q7t");
    assert!(
        ran.err.contains("cannot be found without section headers")
            && !ran.err.contains("is not in"),
        "{}",
        ran.err
    );
}

#[test]
fn extended_section_numbering() {
    let shell = shell();
    let plain = std::fs::read(in_project("tests/vectors/files/nested-symbols.elf")).unwrap();
    let first = word_at(&plain, 0x20);
    let [count, names] = [0x30, 0x32].map(|at| word_at(&plain, at) as u32 & 0xFFFF);
    let extended = patched(plain.clone(), 0x30, &[0, 0, 0xFF, 0xFF]);
    let extended = patched(
        extended,
        first + 20,
        &[count.to_le_bytes(), names.to_le_bytes()].concat(),
    );
    assert_eq!(
        Elf::parse(&extended).unwrap().sections.len(),
        count as usize
    );
    shell.write("extended.elf", extended);
    assert_eq!(
        listing(&shell, "extended.elf"),
        listing(&shell, "nested-symbols.elf")
    );
}

#[test]
fn a_readable_scratch_segment_is_told_its_flags() {
    Shell::new()
        .write("rw.elf", tiny_with_header(2, 24, 6))
        .run("q7dbg check rw.elf")
        .expect(1, &["status 7", "is PT_LOAD RW-", "-WX"]);
}

#[test]
fn one_segment_libraries_and_overlays_are_named_and_list() {
    let shell = Shell::new();
    let mut one_segment = tiny_with_header(1, 0, 0);
    let third = word_at(&one_segment, 0x1C) + 64;
    one_segment = patched(one_segment, third, &[0; 4]);
    shell
        .write("one.elf", one_segment)
        .write("overlay.elf", firmware("entry a1, 32\nretw").bytes);
    for (file, kind) in [
        ("one.elf", "a one-segment library"),
        ("overlay.elf", "a fixed-address overlay"),
    ] {
        shell
            .run(&format!("q7dbg disasm {file}"))
            .expect(0, &[kind, "The loader needs", "entry a1"]);
        shell
            .run(&format!("q7dbg record {file} -o out.q7t"))
            .expect(1, &["status 7", kind, "The loader needs"]);
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn dwarf_never_names_the_wrong_overlay() {
    let shell = Shell::new();
    let script = in_project("tests/vectors/source/overlays.ld");
    shell.write(
        "a.elf",
        compile_case(
            &["source/overlays.c"],
            &format!("-g -T {}", script.display()),
        ),
    );
    for (query, count) in [
        ("pc:one", 2),
        ("pc:two", 3),
        ("in:one op:sub", 0),
        ("in:two op:sub", 3),
    ] {
        let ran = shell.run(&format!("q7dbg log a.elf --where '{query}'"));
        assert_eq!(ran.out.lines().count(), count, "{query}");
        ran.expect(0, &["does not tell its overlays apart"]);
    }
}

#[test]
fn each_overlay_has_its_own_symbols() {
    let shell = shell();
    let second = [
        "9000 instruction movi a3, 100",
        "9003 instruction addi a3, a3, 22",
        "9006 instruction ret.n",
    ];
    assert_eq!(listing(&shell, "overlays.elf --function two"), second);
    assert_eq!(listing(&shell, "overlays.elf --function .ov1").len(), 4);
    let matches = |query: &str| {
        shell
            .run(&format!("q7dbg log overlays.elf --where {query}"))
            .expect(0, &[])
            .out
    };
    assert_eq!([matches("pc:one"), matches("in:done")], ["", ""]);
    assert_eq!(matches("in:two").lines().count(), 3);
    assert!(matches("call").ends_with("→ two\n"));
}

#[test]
fn thread_local_symbols_are_no_addresses() {
    let shell = shell();
    let listed = shell
        .run("q7dbg disasm thread-local.elf")
        .expect(0, &["call0 0xc <work>"])
        .out;
    assert!(
        !["status", "depth", "last"]
            .iter()
            .any(|name| listed.contains(name)),
        "{listed}"
    );
    assert_eq!(listing(&shell, "thread-local.elf").len(), 6);
    shell
        .run("q7dbg state thread-local.elf")
        .expect(0, &["waits (waiti) at 0x9 <_start+0x9>"]);
    shell
        .run("q7dbg why thread-local.elf depth")
        .expect(2, &["`depth` is thread-local"]);
}

#[test]
fn a_file_of_debug_information_is_no_library() {
    let shell = shell();
    for command in [
        "check",
        "prelink -o out.ucpl",
        "disasm",
        "log",
        "log --firmware",
    ] {
        shell
            .run(&format!("q7dbg {command} debug-only.elf"))
            .expect(2, &["holds no code", "full file is needed"]);
    }
}

#[test]
fn another_cores_bundles_get_no_meaning() {
    let shell = shell();
    shell
        .run("q7dbg disasm other-core.elf")
        .expect(0, &["for another core, audio_dsp (LX7.1.3)"]);
    let items = listing(&shell, "other-core.elf");
    let heads: Vec<_> = items
        .iter()
        .map(|item| item.split(' ').take(3).collect::<Vec<_>>().join(" "))
        .collect();
    let expected = "1000 instruction movi.n,1002 bundle {,1008 instruction movi.n,100a instruction ret.n,\
                    100c instruction movi.n,100e bundle {,1019 instruction movi.n,101b instruction ret.n";
    assert_eq!(heads.join(","), expected);
    shell
        .run("q7dbg state other-core.elf")
        .expect(0, &["stops at 0x1002", "another core"]);
}

#[test]
fn firmware_boots_on_the_default_target_only_if_it_is_made_for_it() {
    let shell = Shell::new();
    let with_word = |address: u32, word: u32| {
        firmware(&format!(
            "waiti 0\n.data\n.place .data, {address}\n.word {word}"
        ))
        .bytes
    };
    shell
        .write("ready.elf", with_word(0x80000, 0x6099_CB34))
        .write("plain.elf", with_word(0x80000, 1));
    shell.write("far.elf", with_word(0x4000_0000, 1));
    shell
        .run("q7dbg log ready.elf --kind claim")
        .expect(0, &["boots on cayman", "core 7 shows the ready word"]);
    shell
        .run("q7dbg log plain.elf")
        .expect(0, &["boots on generic, since it lacks the ready word"]);
    shell
        .run("q7dbg log far.elf")
        .expect(0, &["boots on generic, since it does not fit"]);
    // An option always wins.
    shell
        .run("q7dbg log far.elf --target cayman")
        .expect(2, &["fits no memory of cayman"]);
    shell
        .run("q7dbg log --firmware far.elf")
        .expect(2, &["fits no memory of cayman"]);
    shell
        .run("q7dbg check ready.elf")
        .expect(1, &["status 7", "--firmware"]);
}

#[test]
fn the_default_target_comes_from_the_environment_or_the_config_file() {
    let shell = Shell::new();
    let check = "q7dbg check sample:null-headers";
    shell.run(check).expect(1, &["status 7"]);
    shell
        .run(&format!("Q7DBG_TARGET=Generic {check}"))
        .expect(0, &["status 0"]);
    shell
        .run(&format!("Q7DBG_TARGET=generic {check} --target cayman"))
        .expect(1, &["status 7"]);
    shell
        .run(&format!("Q7DBG_TARGET=nowhere {check}"))
        .expect(2, &["Q7DBG_TARGET", "no target `nowhere`"]);
    shell
        .run("mkdir q7dbg && q7dbg show target generic > q7dbg/mine.toml")
        .expect(0, &[]);
    shell.write(
        "q7dbg/config.toml",
        "\u{feff}target = \"mine.toml\"\r\nascii = true\r\n",
    );
    shell.run(check).expect(0, &["status 0"]);
    shell
        .run(&format!("Q7DBG_TARGET=cayman {check}"))
        .expect(1, &["status 7"]);
    shell
        .run("q7dbg record sample:tiny -o q7dbg/mine.toml")
        .expect(2, &["is an input"]);
    shell
        .run("q7dbg tour windows --print")
        .expect(0, &["0x18000"]);
}
