//! The manual's description of the trace is whole, and enough to write a reader from.
use crate::common::*;
use crate::old_traces::fixtures;
use crate::schema::Schema;
use q7dbg::model::event::EffectKind;
use std::collections::BTreeSet;

/// One line for each `record!` and `choice!` in `folders`, without the model's names.
fn tables(folders: &[&str]) -> String {
    let files = folders
        .iter()
        .flat_map(|folder| in_project("src/trace").join(folder).read_dir().unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    let mut lines = Vec::new();
    for source in files.map(|path| std::fs::read_to_string(path).unwrap()) {
        for sort in ["record", "choice"] {
            for table in source.split(&format!("\n{sort}!(")).skip(1) {
                let (name, rest) = table.split_once(" = ").unwrap();
                let body = &rest[rest.find('{').unwrap()..rest.find(");").unwrap()];
                let body = body
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ")
                    .replace(", }", " }");
                lines.push((
                    name.replace("@read", "").trim().to_owned(),
                    sort,
                    without_boxes(&body).replace("SharedEntry", "Entry"),
                ));
            }
        }
    }
    lines.sort();
    let options = textwrap::Options::new(116)
        .subsequent_indent("    ")
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    let line =
        |(name, sort, body)| textwrap::fill(&format!("{sort} {name} {body}"), &options) + "\n";
    lines.into_iter().map(line).collect()
}

fn without_boxes(body: &str) -> String {
    let mut parts = body.split("Box<");
    let head = parts.next().unwrap().to_owned();
    parts.fold(head, |text, part| text + &part.replacen('>', "", 1))
}

#[test]
fn the_manual_lists_every_type() {
    let path = in_project("docs/trace-types.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let parts: Vec<_> = page.split("```").collect();
    let [today, old] = [&["tables", "v3"][..], &["v2"]].map(tables);
    let expected = format!(
        "{}```text\n{today}```{}```text\n{old}```\n",
        parts[0], parts[2]
    );
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        return std::fs::write(path, expected).unwrap();
    }
    assert!(
        page == expected,
        "docs/trace-types.md is out of date; INSTA_UPDATE=always renews it"
    );
}

/// What `examples/read_trace.py` must print, from the program's own log.
fn instructions_and_stores(shell: &Shell, trace: &str) -> String {
    let kinds = "exec,store,call,return,sr-write,mpu-write,cache";
    let mut text = String::new();
    for event in shell
        .run(&format!("q7dbg log {trace} --json --kind {kinds}"))
        .json()
    {
        let number = |key: &str| event[key].as_u64().unwrap();
        text += &format!(
            "{} core {} pc {:#x}",
            number("index"),
            number("core"),
            number("pc")
        );
        if event["kind"] == "store" {
            text += &format!(
                " [{:#x}:{}] = {:#x}",
                number("address"),
                number("size"),
                number("value")
            );
        }
        text += "\n";
    }
    text
}

#[test]
#[ignore = "needs Python with zstandard"]
fn a_reader_written_from_the_manual_agrees() {
    let shell = Shell::new();
    let fixture = in_project("tests/fixtures/version-1/pool.q7t");
    shell.run(&format!("q7dbg record '{}' -o pool.q7t", fixture.display()));
    shell.write("busy.q7t", trace_bytes(&BUSY));
    shell.write("vectors.q7t", trace_bytes(&vector_loop().record().unwrap()));
    let reader = in_project("examples/read_trace.py");
    let python = std::env::var("PYTHON").unwrap_or("python3".into());
    for trace in ["pool.q7t", "busy.q7t", "vectors.q7t"] {
        let read = shell
            .run(&format!("'{python}' '{}' {trace}", reader.display()))
            .expect(0, &["] = 0x"]);
        assert!(
            read.out == instructions_and_stores(&shell, trace),
            "{trace}"
        );
    }
}

#[test]
fn the_fixtures_of_format_2_hold_every_variant_that_can_be_saved() {
    let never_saved = [
        // A failed staging ends the run, so no keyframe follows it.
        "AllocationState::Freed",
        // Saving an unfinished run writes `Interrupted`.
        "Ending::Recording",
        "Ending::Truncated",
        // Instructions are in the columns.
        "Event::Step",
        // Nothing is spliced into it, and a stop at one stores its bytes.
        "Format::X10",
        // That header is optional, so no refusal expects it.
        "HeaderRole::Scratch",
    ];
    // These are newer than the release that made the fixtures.
    let is_newer = |variant: &String| {
        [
            "Change::Lane",
            "Chip::",
            "Element::",
            "EditedRegister::Lane",
            "EditedRegister::Physical",
            "EditedRegister::Wide",
            "Load::Unload",
            "Change::Core",
            "Change::Expect",
            "Change::Load",
            "Change::Nothing",
            "EditEffect::Mark",
            "When::Arrival",
            "When::Next",
            "When::Rest",
            "StageReturn::TooManyLibraries",
            "StopReason::Unpublished",
            "Unpublished::",
        ]
        .iter()
        .any(|start| variant.starts_with(start))
    };
    let schema = Schema::of(&std::fs::read_to_string(in_project("docs/trace-types.md")).unwrap());
    let mut missing = schema.variants();
    missing.retain(|variant| !is_newer(variant));
    let mut effects = BTreeSet::from_iter((1..).map_while(EffectKind::from_repr));
    for path in fixtures(2, "q7t") {
        let bytes = std::fs::read(path).unwrap();
        missing = &missing - &schema.variants_in(&bytes);
        let run = open_trace(bytes).unwrap();
        for index in run.events().iter() {
            let event = run.event(index).unwrap();
            effects.retain(|&kind| !event.step().is_some_and(|step| step.has_effect(kind)));
        }
    }
    assert_eq!(Vec::from_iter(missing), never_saved);
    assert_eq!(effects, BTreeSet::new());
}
