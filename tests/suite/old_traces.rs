//! Traces in each released format must keep giving the answers that the release which saved them
//! gave.
//!
//! Only the program is asked, so that these tests hold however the library's types change.

use crate::common::{Shell, in_project};
use serde_json::Value;
use std::path::PathBuf;

/// The wording of a sentence and the call stack are worked out by the reader, and may get better.
const KEYS_THAT_MAY_IMPROVE: [&str; 2] = ["text", "calls"];

pub fn fixtures(format: u32, extension: &str) -> Vec<PathBuf> {
    let files = in_project(&format!("tests/fixtures/version-{format}"))
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect();
    paths.sort();
    paths
}

/// Each `$ ` line of a transcript, with the lines under it.
fn commands_and_answers(transcript: &str) -> Vec<(&str, String)> {
    let mut pinned: Vec<(&str, String)> = Vec::new();
    for line in transcript.split_inclusive('\n') {
        match line.strip_prefix("$ ") {
            Some(command) => pinned.push((command.trim_end(), String::new())),
            None => pinned.last_mut().unwrap().1.push_str(line),
        }
    }
    pinned
}

/// Whether `actual` says all that `pinned` does. An object may have gained keys, at any depth.
fn upholds(actual: &Value, pinned: &Value) -> bool {
    match (actual, pinned) {
        (Value::Object(actual), Value::Object(pinned)) => pinned
            .iter()
            .filter(|(key, _)| !KEYS_THAT_MAY_IMPROVE.contains(&key.as_str()))
            .all(|(key, pinned)| {
                actual
                    .get(key)
                    .is_some_and(|actual| upholds(actual, pinned))
            }),
        (Value::Array(actual), Value::Array(pinned)) => {
            actual.len() == pinned.len()
                && actual
                    .iter()
                    .zip(pinned)
                    .all(|(actual, pinned)| upholds(actual, pinned))
        }
        _ => actual == pinned,
    }
}

/// Applies the changelog's step for the four loads and stores that 0.2.0 had its own names for.
fn with_vendors_names(text: &str) -> String {
    let renamed = |operation: &str| match operation.split_once("v2nx8") {
        Some((start, rest)) if let Some(operands) = rest.strip_prefix("_p") => {
            format!("{start}v2nx8_ip{operands}, 64")
        }
        Some((start, rest)) => format!("{start}v2nx8_i{rest}, 0"),
        None => operation.to_owned(),
    };
    Vec::from_iter(text.split(';').map(renamed)).join(";")
}

fn check_answer(shell: &Shell, command: &str, answer: &str) {
    let ran = shell.run(command);
    assert_eq!(ran.code, 0, "{command}: {}", ran.err);
    if command.contains("--json") {
        assert_eq!(
            ran.out.lines().count(),
            answer.lines().count(),
            "{command}: the number of lines"
        );
        for (actual, line) in ran.json().iter().zip(answer.lines()) {
            let mut pinned: Value = serde_json::from_str(line).unwrap();
            // Release 0.2.0 gave the size of a vector load's first word, where a load has 64 bytes.
            if pinned["text"]
                .as_str()
                .is_some_and(|text| text.contains("ivp_lv"))
                && pinned["size"] == 4
            {
                pinned["size"] = 64.into();
            }
            if let Some(text) = pinned["text"].as_str() {
                pinned["text"] = with_vendors_names(text).into();
            }
            assert!(
                upholds(actual, &pinned),
                "{command} printed\n{actual}\nand no longer\n{pinned}"
            );
        }
    } else {
        assert_eq!(ran.out, answer, "{command}");
    }
}

/// `prepare` is a command that may change the trace named by `$trace` first.
fn check_every_trace(format: u32, prepare: &str) {
    let shell = Shell::new();
    for trace in fixtures(format, "q7t") {
        let name = trace.file_name().unwrap().to_str().unwrap();
        let transcript =
            std::fs::read_to_string(trace.with_extension("answers")).unwrap_or_default();
        let pinned = commands_and_answers(&transcript);
        assert!(!pinned.is_empty(), "{name} has no answers");
        shell.write(name, std::fs::read(&trace).unwrap());
        shell
            .run(&format!("trace={name}; {prepare}"))
            .expect(0, &[]);
        for (command, answer) in pinned {
            check_answer(&shell, command, &answer);
        }
    }
}

#[test]
fn every_trace_in_format_1_gives_its_pinned_answers() {
    check_every_trace(1, "true");
}

#[test]
fn every_trace_in_format_2_gives_its_pinned_answers() {
    check_every_trace(2, "true");
}

#[test]
fn every_trace_gives_them_after_it_is_saved_in_todays_format() {
    for format in [1, 2] {
        check_every_trace(
            format,
            "q7dbg record $trace -o new.q7t; ! cmp -s new.q7t $trace && mv new.q7t $trace",
        );
    }
}

#[test]
fn a_condition_sees_the_registers_of_a_converted_trace() {
    let shell = Shell::new();
    let trace = in_project("tests/fixtures/version-2/whole-page.q7t");
    shell.write("old.q7t", std::fs::read(trace).unwrap());
    shell.run("q7dbg record old.q7t -o new.q7t");
    let query = "store if $a3 == 0x80000 && $a2 % 20000 == 0";
    let [old, new] = ["old", "new"].map(|name| {
        shell
            .run(&format!("q7dbg log {name}.q7t --where '{query}'"))
            .out
    });
    assert!(old.lines().count() > 5);
    assert_eq!(old, new);
}

#[test]
fn no_trace_has_gone_missing() {
    let transcripts = [1, 2].map(|format| fixtures(format, "answers")).concat();
    assert!(!transcripts.is_empty());
    for transcript in transcripts {
        assert!(
            transcript.with_extension("q7t").exists(),
            "{} has no trace",
            transcript.display()
        );
    }
}
