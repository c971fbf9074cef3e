use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed};
use q7dbg::address::{Addr, CoreId, Region};
use q7dbg::model::event::Event;
use q7dbg::model::{Cell, CoreState, EventIndex};
use q7dbg::run::{Firmware, FirmwareFile, Input, Options, Recipe};
use q7dbg::search::{self, Query};
use q7dbg::target::Target;
use q7dbg::timeline::{self, Timeline};
use q7dbg::trace::{Store, TraceError};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_q7dbg");

/// Seeded, so that a run can be repeated. `PROPTEST_RNG_SEED` and `PROPTEST_CASES` widen the
/// search.
pub fn seeded(cases: u32) -> Config {
    let default = Config::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() {
        default.cases
    } else {
        cases
    };
    let rng_seed = if default.rng_seed == RngSeed::Random {
        RngSeed::Fixed(7)
    } else {
        default.rng_seed
    };
    Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..default
    }
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The rows of a file of vectors, without its heading.
pub fn table(name: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(in_project("tests/vectors").join(name)).unwrap();
    text.lines()
        .skip(1)
        .map(|line| line.split('\t').map(str::to_owned).collect())
        .collect()
}

pub fn target(name: &str) -> Target {
    Target::built_in(name).unwrap()
}

pub fn assemble(source: &str) -> Input {
    Input::new(
        "test.elf",
        q7dbg::asm::assemble("test.s", source, &[]).unwrap_or_else(|error| panic!("{error}")),
    )
}

pub fn prelink(blob: Input, target: Target) -> Timeline {
    Recipe {
        neff: None,
        target,
        blob: Some(blob),
        firmware: None,
        options: Options::default(),
    }
    .record()
    .unwrap()
}

/// A whole run on Cayman, with these kernels dispatched.
pub fn recipe(blob: Input, kernels: &[&str]) -> Recipe {
    let mut recipe = Recipe::new(blob, target("cayman")).unwrap();
    recipe.options.dispatch = kernels
        .iter()
        .map(|kernel| kernel.parse().unwrap())
        .collect();
    recipe
}

pub fn sample(name: &str, kernels: &[&str]) -> Timeline {
    recipe(q7dbg::samples::find(name).unwrap().input(), kernels)
        .record()
        .unwrap()
}

pub fn firmware_recipe(elf: Input, target: Target) -> Recipe {
    let firmware = Firmware::new(
        vec![FirmwareFile {
            input: elf,
            at: None,
        }],
        None,
    )
    .unwrap();
    Recipe {
        neff: None,
        target,
        blob: None,
        firmware: Some(firmware),
        options: Options::default(),
    }
}

/// `code` as firmware, in which `li` loads any value.
pub fn firmware(code: &str) -> Input {
    assemble(&format!(
        ".firmware\n.macro li r, v\nconst16 \\r, (\\v)@h\nconst16 \\r, (\\v)@l\n.endm\n{code}"
    ))
}

pub fn run_code(code: &str) -> Timeline {
    firmware_recipe(firmware(code), target("generic"))
        .record()
        .unwrap()
}

/// Some 4 MiB of results, which seldom repeat.
pub fn vector_loop() -> Recipe {
    let code = "li a2, 30001; li a3, 0x4E35; { ivp_seqnx16 v1 }; { ivp_movva16 v2, a3 }; { ivp_movva16 v3, a3 }
        1: { ivp_addnx16 v2, v2, v3 }; { ivp_mulnx16 wv0, v1, v2 }; { ivp_packlnx48 v1, wv0 }
        { ivp_addnx16 v1, v1, v3 }; addi a2, a2, -3; bgei a2, 1, 1b; li a4, 0x80000; s32i a3, a4, 0; halt 0";
    firmware_recipe(firmware(code), target("generic"))
}

pub fn matching(timeline: &Timeline, query: &str) -> Vec<(EventIndex, Event)> {
    let mut found = Vec::new();
    timeline::for_each(
        timeline,
        &Query::parse(query, timeline).unwrap(),
        timeline.events(),
        |index, event| {
            found.push((index, event.clone()));
            Ok::<_, TraceError>(())
        },
    )
    .unwrap();
    found
}

pub fn first(timeline: &Timeline, query: &str) -> EventIndex {
    matching(timeline, query)
        .first()
        .unwrap_or_else(|| panic!("nothing matches {query}"))
        .0
}

pub fn sentences(timeline: &Timeline, query: &str) -> Vec<String> {
    matching(timeline, query)
        .iter()
        .map(|(index, event)| timeline.sentence(*index, event))
        .collect()
}

pub fn finding_codes(timeline: &Timeline, query: &str) -> Vec<String> {
    let code = |(_, event)| {
        if let Event::Finding(finding) = event {
            Some(finding.code().to_string())
        } else {
            None
        }
    };
    let mut codes: Vec<_> = matching(timeline, query)
        .into_iter()
        .filter_map(code)
        .collect();
    codes.dedup();
    codes
}

pub fn status(timeline: &Timeline) -> u32 {
    matching(timeline, "status")
        .first()
        .and_then(|(_, event)| event.value())
        .unwrap_or(0)
}

pub fn core(number: u8) -> CoreId {
    number.try_into().unwrap()
}

pub fn final_core(timeline: &Timeline, number: u8) -> CoreState {
    timeline
        .state_after(timeline.last())
        .unwrap()
        .core(core(number))
        .clone()
}

pub fn symbol(timeline: &Timeline, name: &str) -> Region {
    timeline.symbols().find(name)[0].region()
}

pub fn final_cells(timeline: &Timeline, number: u8, region: Region) -> Vec<Cell> {
    timeline
        .read_as(timeline.end(), core(number), region)
        .unwrap()
}

pub fn final_word(timeline: &Timeline, number: u8, address: Addr) -> u32 {
    q7dbg::isa::word_of(&Cell::values(&final_cells(
        timeline,
        number,
        Region::new(address, 4),
    )))
}

pub fn image(timeline: &Timeline) -> Option<Vec<u8>> {
    search::image(timeline)
        .unwrap()
        .map(|cells| Cell::values(&cells))
}

pub fn trace_bytes(timeline: &Timeline) -> Vec<u8> {
    timeline.store().read(0, u64::MAX).unwrap()
}

pub fn open_trace(bytes: Vec<u8>) -> Result<Timeline, TraceError> {
    Timeline::open(Store::bytes("test.q7t", bytes))
}

/// Several chunks of calls, spills, loops, and stores of every width that wander over a few pages.
const BUSY_FIRMWARE: &str = "
    li a2, 1 << 30; wsr.wb a2; li a1, 0x90000; li a2, 0x2545F491; li a7, 2600
    li a3, 0x80ffe; s16i a2, a3, 0
1:  mov a10, a2; extui a11, a2, 3, 4; call8 churn; mov a2, a10
    addi a7, a7, -1; bnez a7, 1b
    li a3, 0x670f; li a4, 0x40000001; wptlb a3, a4; halt 0
    .align 4
churn: entry a1, 48
    slli a4, a2, 13; xor a2, a2, a4; extui a4, a2, 17, 15; xor a2, a2, a4; slli a4, a2, 5; xor a2, a2, a4
    extui a4, a2, 0, 12; li a5, 0x81000; addx4 a4, a4, a5
    bbsi a2, 20, 2f; s32i a2, a4, 0
2:  s8i a2, a4, 1; l16ui a6, a4, 2; xsr.misc0 a6
    loopnez a3, 3f; nop
3:  beqz a3, 4f; mov a10, a2; addi a11, a3, -1; call8 churn; mov a2, a10
4:  retw
";

pub static BUSY: LazyLock<Timeline> = LazyLock::new(|| run_code(BUSY_FIRMWARE));
/// Its events, for the naive answers that the real ones are compared with.
pub static BUSY_EVENTS: LazyLock<Vec<Event>> = LazyLock::new(|| {
    BUSY.events()
        .iter()
        .map(|index| Event::clone(&BUSY.event(index).unwrap()))
        .collect()
});

pub fn busy_event() -> impl Strategy<Value = EventIndex> {
    (0..BUSY.count()).prop_map(EventIndex)
}

/// The program, run in a folder of its own.
pub struct Shell {
    pub folder: tempfile::TempDir,
}

pub struct Ran {
    pub code: i32,
    pub bytes: Vec<u8>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn json(&self) -> Vec<serde_json::Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    pub fn expect_bytes(self) -> Vec<u8> {
        assert_eq!(self.code, 0, "{}", self.err);
        self.bytes
    }

    #[track_caller]
    pub fn expect(self, code: i32, words: &[&str]) -> Self {
        let all = format!("{}{}", self.out, self.err);
        assert_eq!(self.code, code, "{all}");
        assert!(
            !all.contains('\x1b'),
            "an escape reached the output: {all:?}"
        );
        words
            .iter()
            .for_each(|word| assert!(all.contains(word), "no `{word}` in:\n{all}"));
        self
    }
}

impl Shell {
    /// Assembles the program of that name in `benches/`.
    pub fn assemble_benchmark(&self, name: &str, output: &str) {
        let source = in_project(&format!("benches/{name}.s"));
        self.run(&format!("q7dbg asm '{}' -o {output}", source.display()))
            .expect(0, &[]);
    }

    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .folder
            .path()
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned())
            .collect();
        names.sort();
        names
    }

    /// Builds `a.elf` in a [`workshop`].
    #[track_caller]
    pub fn build(&self, arguments: &str) -> &Self {
        self.run(&format!("./cc {arguments}")).expect(0, &[]);
        self
    }

    /// Checks the text that `print` gives for each expression of `a.elf`.
    #[track_caller]
    pub fn prints(&self, options: &str, answers: &[(&str, &str)]) -> &Self {
        for (expression, expected) in answers {
            let quoted = expression.replace('\'', r"'\''");
            let ran = self
                .run(&format!("q7dbg print a.elf --json {options} -- '{quoted}'"))
                .expect(0, &[]);
            assert_eq!(ran.json()[0]["text"], *expected, "{expression} {options}");
        }
        self
    }

    /// Runs a command of q7dbg's on `a.elf`.
    pub fn ask(&self, command: &str, options: &str) -> Ran {
        self.run(&format!("q7dbg {command} a.elf {options}"))
    }

    /// A line for `sh`, in which `q7dbg` is the program.
    pub fn run(&self, line: &str) -> Ran {
        let path = format!(
            "{}:{}",
            Path::new(PROGRAM).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = assert_cmd::Command::new("sh");
        command
            .args(["-c", line])
            .current_dir(self.folder.path())
            .env("PATH", path);
        let output = command
            .env_remove("Q7DBG_TARGET")
            .env("HOME", self.folder.path())
            .env("XDG_CONFIG_HOME", self.folder.path())
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
            bytes: output.stdout,
        }
    }
}

/// A folder with the look-alikes of the files that AWS ships.
pub fn look_alikes() -> Shell {
    let shell = Shell::new();
    for entry in in_project("tests/vectors/runtime").read_dir().unwrap() {
        let path = entry.unwrap().path();
        std::fs::copy(&path, shell.folder.path().join(path.file_name().unwrap())).unwrap();
    }
    shell
}

/// A copy of a folder of `tests/vectors`, in which `./cc` compiles for the core with `options`.
pub fn workshop(folder: &str, options: &str) -> Shell {
    let shell = Shell::new();
    shell
        .write("cc", format!("#!/bin/sh\nexec xtensa-lx106-elf-gcc -g -mtext-section-literals -o a.elf {options} \"$@\"\n"))
        .run(&format!("chmod +x cc && cp -r '{}'/* .", in_project("tests/vectors").join(folder).display()))
        .expect(0, &[]);
    shell
}

/// Of the findings in a line of `check --json`.
pub fn codes_of(line: &serde_json::Value) -> Vec<&str> {
    let findings = line["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| finding["code"].as_str().unwrap())
        .collect()
}

/// A source of `tests/vectors/answers`, assembled as `test.elf` in a folder of its own.
pub fn case(name: &str, options: &str) -> Shell {
    let shell = Shell::new();
    let source = in_project("tests/vectors/answers").join(name);
    shell
        .run(&format!(
            "q7dbg asm '{}' -o test.elf {options}",
            source.display()
        ))
        .expect(0, &[]);
    shell
}

/// The same, run as firmware on `generic`.
pub fn run_case(name: &str, options: &str) -> Timeline {
    run_elf(case(name, options).read("test.elf"))
}

pub fn run_elf(elf: Vec<u8>) -> Timeline {
    firmware_recipe(Input::new("test.elf", elf), target("generic"))
        .record()
        .unwrap()
}

/// C files of `tests/vectors`, compiled as firmware that calls their `run`.
pub fn compile_case(names: &[&str], options: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let sources: Vec<_> = names
        .iter()
        .map(|name| in_project("tests/vectors").join(name))
        .collect();
    std::fs::read(crate::toolchain::compile_firmware(
        folder.path(),
        &sources,
        options,
    ))
    .unwrap()
}

/// The whole trace of a run, also of a fork, which shares its past with another.
pub fn saved(timeline: &Timeline) -> Vec<u8> {
    let store = Store::temporary();
    timeline.save(store.clone(), Vec::new()).unwrap();
    store.read(0, u64::MAX).unwrap()
}
