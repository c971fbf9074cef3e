//! Each row of the manual's table of limits.

use crate::common::*;
use q7dbg::formats::neff;

const MIB: u64 = 1 << 20;

/// A file of `size` bytes that begins with `start`. The zeros after that take no room.
fn sparse(shell: &Shell, name: &str, start: &[u8], size: u64) {
    shell.write(name, start);
    let file = std::fs::File::options().write(true).open(shell.path(name));
    file.unwrap().set_len(size).unwrap();
}

fn tiny() -> Vec<u8> {
    q7dbg::samples::find("tiny").unwrap().input().bytes
}

fn word(bytes: &[u8], offset: usize) -> usize {
    q7dbg::isa::word_of(&bytes[offset..]) as usize
}

fn set_word(bytes: &mut [u8], offset: usize, value: usize) {
    bytes[offset..][..4].copy_from_slice(&(value as u32).to_le_bytes());
}

#[test]
fn the_sizes_of_files() {
    let shell = Shell::new();
    let host = q7dbg::samples::find("host").unwrap().input().bytes;
    for (start, limit, command) in [
        (&tiny()[..], 64, "check big"),
        (b"!<arch>\n", 64, "disasm big"),
        (b"", 64, "run --image big@0 --target generic"),
        (&host, 256, "blobs big"),
        (b"", 289, "run sample:tiles --load big@0xD0000000"),
        (b"", 16, "asm big -o out"),
        (b"", 1, "check sample:tiny --target ./big"),
        (b"", 1, "tour ./big --print"),
        (b"", 1, "sample:tiny --theme ./big"),
    ] {
        sparse(&shell, "big", start, limit * MIB + 1);
        let ran = shell.run(&format!("q7dbg {command}"));
        ran.expect(2, &[&format!("{limit} MiB")]);
    }
    sparse(&shell, "half", b"", 33 * MIB);
    shell
        .run("q7dbg run --image half@0 --image half@0x4000000 --target generic")
        .expect(2, &["64 MiB"]);
    sparse(&shell, "q7dbg/config.toml", b"", MIB + 1);
    if cfg!(target_os = "linux") {
        shell.run("q7dbg check sample:tiny").expect(2, &["1 MiB"]);
    }
}

#[test]
fn the_tables_of_an_elf_file() {
    let shell = Shell::new();
    let plain = std::fs::read(in_project("tests/vectors/files/nested-symbols.elf")).unwrap();
    let sections = word(&plain, 0x20);
    let symbols = (sections..plain.len())
        .step_by(40)
        .find(|&header| word(&plain, header + 4) == 2)
        .unwrap();
    let refuses = |bytes: &[u8], command: &str, words: &[&str]| {
        sparse(&shell, "a.elf", bytes, 60 * MIB);
        shell.ask(command, "").expect(2, words);
    };

    let mut many = plain.clone();
    set_word(&mut many, symbols + 20, 16 * 1_000_001);
    refuses(&many, "disasm", &["symbols", "limit is 1000000"]);

    let mut many = plain.clone();
    many[0x30..0x32].fill(0);
    set_word(&mut many, sections + 20, 1_000_001);
    refuses(&many, "disasm", &["sections", "limit is 1000000"]);

    let mut many = tiny();
    let is_table_size = |&at: &usize| word(&many, at - 8) == 7 && word(&many, at) == 8;
    let entry = (8..many.len()).step_by(4).find(is_table_size).unwrap();
    set_word(&mut many, entry + 4, 12 * 4_000_001);
    refuses(&many, "check", &["relocations", "limit is 4000000"]);

    let mut many = firmware("halt 0").bytes;
    let (first, end) = (word(&many, 0x1C), many.len());
    let header = many[first..][..32].to_vec();
    for number in 0..1100 {
        many.extend(&header);
        set_word(&mut many, end + 32 * number + 8, 0x1000 * number);
        set_word(&mut many, end + 32 * number + 12, 0x1000 * number);
    }
    set_word(&mut many, 0x1C, end);
    many[0x2C..0x2E].copy_from_slice(&1100u16.to_le_bytes());
    refuses(&many, "run --target generic", &["more than 1024 segments"]);
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn the_contents_of_a_host_library() {
    let shell = Shell::new();
    shell.write("tiny.elf", tiny());
    let getter = |number| {
        format!(
            ".type G{number}_get, @function\n\
             G{number}_get: lea data(%rip), %rax; mov %rax, (%rdi); movq $1, (%rsi); ret\n"
        )
    };
    let getters = String::from_iter((0..=32_768).map(getter));
    for (source, words) in [
        (
            ".section .rodata\n.rept 1025\n.balign 16\n.incbin \"tiny.elf\"\n.endr\n".into(),
            ["Xtensa ELF headers", "limit is 1024"],
        ),
        (
            format!(".section .rodata\ndata: .byte 1\n.text\n{getters}"),
            ["getters", "limit is 32768"],
        ),
    ] {
        shell
            .write("host.s", source)
            .run("cc -shared -nostdlib host.s -o host.so && q7dbg blobs host.so")
            .expect(2, &words);
    }
}

#[test]
fn the_members_of_a_neff() {
    let shell = Shell::new();
    let refuses = |members: &[(String, Vec<u8>)], words: &[&str]| {
        let members = Vec::from_iter(members.iter().map(|(path, bytes)| (&path[..], &bytes[..])));
        shell.write("a.neff", neff::pack(&members).unwrap());
        shell.run("q7dbg run a.neff").expect(2, words);
    };
    let empty = |number| (format!("{number}"), Vec::new());
    refuses(
        &Vec::from_iter((0..=100_000).map(empty)),
        &["100,000 members"],
    );
    let long = |number| (format!("{number}{}", "n".repeat(500_000)), Vec::new());
    refuses(&Vec::from_iter((0..70).map(long)), &["32 MiB of names"]);
    let definition = ("sg00/def.json".into(), vec![b' '; 129 << 20]);
    refuses(&[definition], &["128 MiB"]);

    let path = |number| format!("sg00/{number}.so");
    let kernel = |number| serde_json::json!({"name": format!("k{number}"), "lib": path(number)});
    let kernels = serde_json::Value::from_iter((0..257).map(kernel)).to_string();
    let texts = [
        ("sg00/def.json", r#"{"pool": "Pool0.json"}"#),
        (
            "sg00/Pool0.json",
            r#"{"gpsimd_kernels_def": "kernels.json"}"#,
        ),
        ("sg00/kernels.json", &kernels),
    ];
    let mut members = Vec::from_iter((0..257).map(|number| (path(number), tiny())));
    members.extend(texts.map(|(path, text)| (path.into(), text.into())));
    refuses(&members, &["256 libraries"]);
}

#[test]
fn windows_and_rows() {
    let shell = Shell::new();
    let target = shell.run("q7dbg show target generic").out;
    let large = target.lines().map(|line| match line.split_once('=') {
        Some((key, _)) if key.trim() == "code_window" => {
            "code_window = { base = 0x1000000, size = 0x2000004 }"
        }
        _ => line,
    });
    shell
        .write("t.toml", Vec::from_iter(large).join("\n"))
        .run("q7dbg check sample:tiny --target t.toml")
        .expect(2, &["larger than the limit of 0x2000000"]);
    shell
        .run("q7dbg run sample:tiles --memory 0x20000000:0x8000000")
        .expect(0, &[]);
    sparse(&shell, "rows", b"", MIB + 1);
    shell
        .run("q7dbg run sample:tiles --load rows@0xD0000000:1:2")
        .expect(2, &["1048576 rows"]);
}

#[test]
fn the_memory_that_cores_write() {
    let code = "li a2, 0x1000000\n1: s32i a2, a2, 0; addmi a2, a2, 4096; j 1b";
    let shell = Shell::new();
    shell
        .write("a.elf", firmware(code).bytes)
        .ask("run", "--target generic")
        .expect(3, &["more memory than the model keeps"]);
}

#[test]
fn assembly() {
    let shell = Shell::new();
    let sections = String::from_iter((0..257).map(|number| format!(".section .s{number}\nnop\n")));
    let long = format!(".rept 100000\n.set a, 0{}\n.endr", " ".repeat(2000) + "+0");
    for (source, words) in [
        (&sections[..], "256 sections"),
        (&long, "128 MiB"),
        (".space 0x4000001", "64 MiB"),
        (&format!(".word {}1", "(".repeat(65)), "nested more than 64"),
    ] {
        shell
            .write("a.s", source)
            .run("q7dbg asm a.s -o out")
            .expect(2, &[words]);
    }
}

#[test]
fn queries_expressions_and_why() {
    let shell = Shell::new();
    for (command, words) in [
        (
            format!("log sample:tiny --where '{}'", "store ".repeat(700)),
            "4096 bytes",
        ),
        (
            format!("print sample:tiny '{}1'", "1+".repeat(600)),
            "1024 bytes",
        ),
        (
            "why sample:tiny 0:0x100001 --target generic".into(),
            "1,048,576 bytes",
        ),
    ] {
        shell.run(&format!("q7dbg {command}")).expect(2, &[words]);
    }
    let chain = format!("movi a2, 1\n{}halt 0", "addi a2, a2, 1\n".repeat(2100));
    shell.write("a.elf", firmware(&chain).bytes);
    let links = shell
        .ask("why", "a2 --json --target generic")
        .expect(0, &[]);
    assert_eq!(links.json().len(), 2000);
}
