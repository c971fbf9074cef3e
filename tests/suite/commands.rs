//! The contract with users' scripts: names, exit codes and JSON keys.

use crate::common::*;
use q7dbg::model::event::Phase;
use serde_json::{Value, json};

#[test]
fn a_blob_and_its_trace_give_the_same_answers() {
    let shell = Shell::new();
    shell
        .run("q7dbg record sample:pool --dispatch 0x7c -o pool.q7t && q7dbg verify pool.q7t")
        .expect(0, &[]);
    let commands = [
        "log {} --json",
        "state {} --at 50% --core 2",
        "dump {} --space image --raw",
        "why {} output:4",
        "disasm {}",
        "export {} -o out && cat out",
        "prelink {} -o out && cat out",
    ];
    for command in commands {
        let boots = !command.starts_with("disasm") && !command.starts_with("prelink");
        let sample = if boots {
            "sample:pool --dispatch 0x7c"
        } else {
            "sample:pool"
        };
        let [blob, trace] = [sample, "pool.q7t"].map(|file| {
            shell
                .run(&format!("q7dbg {}", command.replace("{}", file)))
                .expect_bytes()
        });
        assert!(blob == trace && !blob.is_empty(), "{command}");
    }
    shell
        .run("q7dbg log pool.q7t --cores 2")
        .expect(2, &["options built in"]);
    shell
        .run("cat pool.q7t | q7dbg check /dev/stdin")
        .expect(0, &["status 0"]);
    shell
        .run("q7dbg record pool.q7t -o copy.q7t && cmp pool.q7t copy.q7t")
        .expect(0, &[]);
}

#[test]
fn log_has_its_keys() {
    let shell = Shell::new();
    let events = shell
        .run("q7dbg log sample:pool --json")
        .expect(0, &[])
        .json();
    assert!(
        events
            .iter()
            .enumerate()
            .all(|(index, event)| event["index"] == index
                && event["text"].is_string()
                && event["phase"].is_string())
    );
    let of = |kind: &str| {
        events
            .iter()
            .filter(|event| event["kind"] == kind)
            .collect::<Vec<_>>()
    };
    let pick =
        |event: &Value, keys: &[&str]| Value::from_iter(keys.iter().map(|key| event[key].clone()));
    assert_eq!(
        [
            "poison",
            "segment",
            "reloc",
            "window-select",
            "splice",
            "header",
            "mpu-write",
            "claim",
            "stop"
        ]
        .map(|kind| of(kind).len()),
        [2, 3, 240, 464, 232, 1, 248, 24, 8]
    );
    assert_eq!(
        pick(of("window-select")[1], &["phase", "role", "window"]),
        json!(["prelink", "value", "data"])
    );
    assert_eq!(
        (&of("reloc")[0]["type"], &of("splice")[0]["format"]),
        (&json!(35), &json!("scalar"))
    );
    assert_eq!(
        pick(
            of("mpu-write")[15],
            &["core", "entry", "address", "attributes"]
        ),
        json!([0, 15, 0xF000_0001_u32, 0x670F])
    );

    let some = shell
        .run("q7dbg log sample:pool --json --kind Splice,reloc --from 0XA --to 1_3")
        .json();
    assert_eq!(
        some.iter()
            .map(|event| event["index"].clone())
            .collect::<Value>(),
        json!([12, 13])
    );
    shell
        .run("q7dbg log sample:pool --kind splcie")
        .expect(2, &["splice"]);
    shell
        .run("q7dbg log sample:pool --where 'core:0 mian'")
        .expect(2, &["           ^^^^"]);
}

#[test]
fn state_has_its_keys() {
    let shell = Shell::new();
    let state = |options: &str| {
        shell
            .run(&format!("q7dbg state sample:tiny --json {options}"))
            .expect(0, &[])
            .json()
            .remove(0)
    };
    let end = state("--core 7");
    assert_eq!(
        (&end["sr"]["ps"], &end["sr"]["prid"], &end["stop"]["reason"]),
        (&json!(0x80), &json!(7), &json!("waiti"))
    );
    assert_eq!(
        (end["a"].as_array().unwrap().len(), &end["mpu"][15]),
        (
            16,
            &json!({"address": 0xF000_0000_u32, "attributes": 0x6700, "enabled": true})
        )
    );
    let start = state("--at 0%");
    assert_eq!(
        [
            &start["event"],
            &start["pc"],
            &start["instructions"],
            &start["stop"]
        ],
        [&json!(0), &json!(0), &json!(0), &Value::Null]
    );
    let limited = shell
        .run("q7dbg state sample:tiny --json --max-steps 1")
        .expect(0, &["step limit"])
        .json()
        .remove(0);
    assert_eq!(
        (&limited["pc"], &limited["stop"]["reason"]),
        (
            &json!(symbol(&sample("tiny", &[]), "_SharedReset").base),
            &json!("step-limit")
        )
    );
    shell
        .run("q7dbg state sample:tiny --at 99999")
        .expect(2, &["no event 99999"]);
    shell
        .run("q7dbg state sample:tiny --cores 2 --core 2")
        .expect(2, &["cores 0 to 1"]);
}

#[test]
fn dump_shows_each_space() {
    let shell = Shell::new();
    let raw = |options: &str| {
        shell
            .run(&format!("q7dbg dump sample:tiny --raw {options}"))
            .expect_bytes()
    };
    assert_eq!(raw("--space code-scratch --at 0"), [0xA5; 0x8000]);
    assert_eq!(
        raw("--space data-scratch --range 0xbe008:4"),
        0xB_E000_u32.to_le_bytes()
    );
    assert_eq!(
        raw("--space memory --core 7 --range 0x80000:4"),
        0x502B_2DA1_u32.to_le_bytes()
    );
    assert!(raw("--space image").starts_with(b"UCPL ") && raw("--space image").len() == 92);
    shell
        .run("q7dbg dump sample:tiny --space data-scratch")
        .expect(0, &["000be020  a5 a5", "poison", "8,144 more bytes"]);
    shell
        .run("q7dbg dump sample:tiny --space data-scratch --range 0:4")
        .expect(2, &["0xbe000..0xc0000"]);
}

#[test]
fn exit_codes() {
    let shell = Shell::new();
    let cases = [
        ("check sample:tiny sample:bad-addend", 0),
        ("check sample:tiny sample:overlap", 1),
        ("check sample:overlap missing.elf sample:tiny", 2),
        ("record sample:pool --dispatch 0x51 -o t", 3),
        ("record sample:bad-addend --dispatch 0x7e -o t", 1),
        ("record sample:tiny --inject second-claim -o t", 1),
        ("record sample:unknown-type -o t", 1),
        ("log t", 0),
        ("why t 0x18000", 0),
        ("why t pc", 2),
        ("check t", 1),
        ("diff t sample:tiny", 1),
        ("log", 2),
        ("log sample:nope", 2),
        ("log sample:tiny --cores 9", 2),
        ("log sample:tiny --target caymen", 2),
        ("log sample:tiny --firmware sample:tiny --dispatch 1", 2),
        ("verify sample:tiny", 2),
    ];
    cases
        .into_iter()
        .for_each(|(line, code)| _ = shell.run(&format!("q7dbg {line}")).expect(code, &[]));
    shell
        .run("q7dbg sample:tiny")
        .expect(2, &["needs a terminal", "q7dbg log"]);
    shell
        .run("q7dbg chekc")
        .expect(2, &["did you mean `check`"]);
}

#[test]
fn why_has_its_keys_and_follows_the_pc_through_a_call() {
    let shell = Shell::new();
    let call = first(&sample("tiny", &["0x7e"]), "pc:answer") - 1;
    let links = shell
        .run(&format!(
            "q7dbg why sample:tiny --dispatch 0x7e pc --at {call} --json"
        ))
        .expect(0, &[])
        .json();
    let kinds: Value = links.iter().map(|link| link["kind"].clone()).collect();
    assert_eq!(
        kinds,
        json!([
            "call",
            "exec",
            "dma",
            "upload",
            "image",
            "splice",
            "window-select",
            "reloc",
            "segment"
        ])
    );
    assert_eq!(
        (&links[0]["event"], &links[1]["other_inputs"]),
        (&json!(call), &json!(["a5"]))
    );
}

#[test]
fn check_has_its_keys() {
    let lines = Shell::new()
        .run("q7dbg check --json sample:invalid-access sample:null-headers")
        .expect(1, &[])
        .json();
    assert_eq!(
        (&lines[0]["file"], &lines[0]["status"]),
        (&json!("sample:invalid-access"), &json!(0))
    );
    let finding = &lines[0]["findings"][0];
    assert_eq!(
        [&finding["code"], &finding["severity"], &finding["event"]],
        [&json!("invalid-access"), &json!("error"), &json!(19)]
    );
    assert!(
        lines[1]["status"] == 7
            && ["PT_NULL", "--target generic"]
                .iter()
                .all(|word| lines[1]["message"].as_str().unwrap().contains(word))
    );
}

#[test]
fn prelink_writes_only_what_it_should() {
    let shell = Shell::new();
    shell
        .run("q7dbg prelink sample:unknown-type -o a --force")
        .expect(1, &["Unknown relocation type 4"]);
    shell
        .run("q7dbg prelink sample:overlap -o b")
        .expect(1, &["--force"]);
    shell
        .run("q7dbg prelink sample:overlap -o c --force")
        .expect(1, &[]);
    assert_eq!(shell.files(), ["c"]);
    assert!(
        shell
            .run("q7dbg prelink sample:tiny -o /dev/stdout | cat")
            .expect_bytes()
            .starts_with(b"UCPL ")
    );
    shell
        .run("q7dbg record sample:tiny -o /dev/null")
        .expect(0, &[]);
}

#[test]
fn no_output_replaces_an_input_and_a_full_disk_loses_nothing() {
    let shell = Shell::new();
    shell
        .run(
            "q7dbg show sample tiny > a.s && q7dbg asm a.s -o a.elf && ln -s a.elf link && q7dbg \
             show target sunda > t.toml",
        )
        .expect(0, &[]);
    for line in [
        "asm a.s -o a.s",
        "prelink a.elf -o ./a.elf",
        "record a.elf -o link",
        "export link -o a.elf",
        "record a.elf --target t.toml -o t.toml",
    ] {
        shell
            .run(&format!("q7dbg {line}"))
            .expect(2, &["is an input"]);
    }
    assert_eq!(
        shell.read("a.elf"),
        q7dbg::samples::find("tiny").unwrap().input().bytes
    );

    shell.write("old.q7t", "earlier");
    shell
        .run("ulimit -f 8; q7dbg record sample:pool -o old.q7t")
        .expect(2, &["cannot write old.q7t"]);
    assert_eq!(shell.read("old.q7t"), b"earlier");
    assert_eq!(shell.files(), ["a.elf", "a.s", "link", "old.q7t", "t.toml"]);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let shell = Shell::new();
    for command in ["log sample:pool", "disasm sample:pool", "tour --print"] {
        let ran = shell.run(&format!("(q7dbg {command}; echo $? > code) | head -n 1"));
        assert_eq!(
            (ran.err.as_str(), shell.read("code")),
            ("", b"0\n".to_vec()),
            "{command}"
        );
    }
}

#[test]
fn diff_names_what_is_behind_each_wrong_byte() {
    let shell = Shell::new();
    shell
        .run("q7dbg prelink sample:tiny -o theirs.ucpl && q7dbg diff sample:tiny theirs.ucpl")
        .expect(0, &["the same"]);
    let mut image = shell.read("theirs.ucpl");
    image[0x0C] = 0x20;
    image[0x24..0x26].copy_from_slice(&[0x00, 0x02]);
    image[0x40] = 1;
    image[0x5B] = 0;
    image.push(0);
    insta::assert_snapshot!(
        shell
            .write("theirs.ucpl", image)
            .run("q7dbg diff sample:tiny theirs.ucpl")
            .expect(1, &[])
            .out
    );
}

#[test]
fn diff_shows_two_runs_side_by_side() {
    let ran = Shell::new().run(
        "q7dbg record sample:tiny --inject bad-magic --cores 1 -o bad.q7t; q7dbg diff \
         sample:tiny bad.q7t --cores 1",
    );
    insta::assert_snapshot!(ran.expect(1, &[]).out);
}

#[test]
fn disasm_lists_code_with_its_relocations() {
    let shell = Shell::new();
    insta::assert_snapshot!(shell.run("q7dbg disasm sample:tiny").expect(0, &[]).out);
    shell
        .run("q7dbg disasm sample:pool")
        .expect(0, &["{ const16 a4, 0x0200; nop } N2", "; nop; ?; nop } F2"]);
    shell.write(
        "flat.bin",
        [0x06, 0x01, 0, 0, 0x11, 0x22, 0x33, 0x44, 0x21, 0xFF, 0xFF],
    );
    shell
        .run("q7dbg disasm --image flat.bin@0x100 --entry 0x100")
        .expect(0, &["j 0x108", ".word 0x44332211", "l32r a2, 0x104"]);
}

#[test]
fn export_nests_calls_on_a_track_for_each_core() {
    let shell = Shell::new();
    shell
        .run("q7dbg export sample:pool --dispatch 0xf0:2 -o out.json")
        .expect(0, &[]);
    let file: Value = serde_json::from_slice(&shell.read("out.json")).unwrap();
    let slices = |name: &str| {
        let named = file["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["ph"] == "X" && event["name"] == name);
        named
            .map(|event| ["tid", "ts", "dur"].map(|key| event[key].as_u64().unwrap()))
            .collect::<Vec<_>>()
    };
    let run = sample("pool", &["0xf0:2"]);
    let call = first(&run, "pc:triangle") - 1;
    let boot = run.phase(Phase::Boot);
    assert!(
        matches!(slices("boot")[..], [[9, start, length]] if start == boot.start.0 && length < boot.count() / 2),
        "the cores boot side by side"
    );
    let calls = call.until(first(&run, "in:triangle return") + 1);
    let own = matching(&run, "core:0")
        .into_iter()
        .filter(|(index, _)| calls.contains(*index));
    assert!(matches!(slices("triangle")[..], [[1, _, length]] if length == own.count() as u64));
    assert_eq!(
        slices("main")
            .iter()
            .map(|slice| slice[0])
            .collect::<Vec<_>>(),
        [1, 2, 3, 4, 5, 6, 7, 8]
    );
    assert!(
        slices("sum_down").len() == 13
            && slices("sum_down").is_sorted_by(
                |inner, outer| outer[1] < inner[1] && inner[1] + inner[2] < outer[1] + outer[2]
            )
    );
}

#[test]
fn a_damaged_trace_fails_and_a_truncated_one_says_so() {
    let shell = Shell::new();
    let mut bytes = trace_bytes(&BUSY);
    shell.write("cut.q7t", &bytes[..bytes.len() / 2]);
    shell.run("q7dbg state cut.q7t").expect(0, &["truncated"]);
    shell
        .run("q7dbg record sample:tiny -o tiny.q7t")
        .expect(0, &[]);
    let tiny = shell.read("tiny.q7t");
    shell
        .write("short.q7t", &tiny[..tiny.len() - 1500])
        .run("q7dbg check short.q7t")
        .expect(1, &["truncated", "status 0"]);
    shell.run("q7dbg verify cut.q7t").expect(1, &["cut short"]);
    let mut blocks = crate::forge::blocks(&bytes).into_iter();
    let events = blocks
        .rfind(|block| block.channel == crate::forge::EVENTS)
        .unwrap();
    bytes[events.at.start + events.at.len() / 2] ^= 4;
    shell
        .write("flipped.q7t", bytes)
        .run("q7dbg verify flipped.q7t")
        .expect(1, &["flipped.q7t is damaged: the record of events"]);
}

#[test]
fn walkthroughs_list_and_print() {
    let shell = Shell::new();
    let listed = shell.run("q7dbg tour --list").expect(0, &[]).out;
    assert_eq!(listed.lines().count(), 16);
    for name in listed.lines().map(|line| line.split(' ').next().unwrap()) {
        let page = shell
            .run(&format!("q7dbg tour {name} --print --ascii"))
            .expect(0, &["## 1. ", "```text", "**Question.**"])
            .out;
        assert!(page.is_ascii(), "{name}");
    }
    for name in ["bash", "zsh", "fish"] {
        shell
            .run(&format!("q7dbg completions {name}"))
            .expect(0, &["shipped-defect"]);
    }
}

#[test]
fn a_teams_own_walkthrough_and_its_mistakes() {
    let shell = Shell::new();
    let good = "title = \"Ours\"\nfile = \"ours.q7t\"\n\n[[step]]\ntitle = \"One\"\nat = \
                \"poison\"\ntext = \"Hello\"\n\n[[step]]\ntitle = \"Two\"\nat = \"header\"\ntext \
                = \"It starts at {start}, {image_size:d} bytes.\"\n";
    shell.write(
        "team/tour.toml",
        format!("\u{feff}{}", good.replace('\n', "\r\n")),
    );
    shell
        .run("q7dbg record sample:tiny -o team/ours.q7t && q7dbg tour team/tour.toml --print")
        .expect(0, &["It starts at 0x18000, 92 bytes."]);
    let mistakes = [
        (
            "\"header\"",
            "\"haeder\"",
            "line 11, step 2",
            "did you mean `header`",
        ),
        ("\"header\"", "\"35\"", "line 11, step 2", "by what it is"),
        (
            "\"header\"",
            "\"fault\"",
            "line 11, step 2",
            "matches 0 events",
        ),
        ("{start}", "{strat}", "line 12, step 2", "has no {strat}"),
        (
            "text = \"Hello\"",
            "txet = \"Hello\"",
            "line 7, step 1",
            "txet",
        ),
        (
            "text = \"Hello\"",
            "",
            "line 4, step 1",
            "missing field `text`",
        ),
        ("ours.q7t", "theirs.q7t", "line 2, step 1", "cannot read"),
    ];
    for (right, wrong, place, words) in mistakes {
        shell
            .write("team/tour.toml", good.replace(right, wrong))
            .run("q7dbg tour team/tour.toml --print")
            .expect(2, &["team/tour.toml", place, words]);
    }
}
