//! Runs six of ESWIN's operator libraries, which are real vector code, and compares each one's output
//! with what its name says that it computes. `docs/vectors.md` says where the libraries are.
//!
//!     cargo run --release --example operators -- LIBRARIES [TRACES]
//!
//! If a second folder is given, each run is saved there as a trace.

mod cases;

use cases::Case;
use goblin::elf::{Elf, program_header::PT_LOAD};
use q7dbg::address::{Addr, CoreId, Region};
use q7dbg::isa::flix::Encoding;
use q7dbg::model::Cell;
use q7dbg::run::{Firmware, FirmwareFile, Input, Options, Recipe};
use q7dbg::target::Target;
use q7dbg::trace::Store;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The arguments of the call, which are three lists of buffers, and then its status.
const CALL: u32 = 0x5000_0000;
const STATUS: Addr = Addr(CALL + 24);
/// The libraries' segments from here up belong to the firmware.
const END_OF_LIBRARY: u64 = 0x0700_0000;

/// The address of a buffer. The parameters are group 0, the inputs group 1 and the outputs group 2.
fn buffer(group: usize, number: usize) -> u32 {
    0x5100_0000 + 0x2_0000 * (8 * group + number) as u32
}

fn image(name: &str, address: u32, bytes: &[u8]) -> FirmwareFile {
    FirmwareFile {
        input: Input::new(name, bytes),
        at: Some(Addr(address)),
    }
}

/// The buffers of a call, and the table that lists them.
fn arguments(case: &Case) -> Vec<FirmwareFile> {
    let unwritten = vec![0xA5; case.expected.len()];
    let groups = [
        vec![("plan.bin", &case.plan)],
        ["x.bin", "y.bin"].into_iter().zip(&case.inputs).collect(),
        vec![("output.bin", &unwritten)],
    ];
    let (mut table, mut files) = ([u32::MAX; 64], Vec::new());
    for (group, buffers) in groups.iter().enumerate() {
        let list = 16 * (group + 1);
        table[2 * group..][..2].copy_from_slice(&[CALL + 4 * list as u32, buffers.len() as u32]);
        for (number, (name, bytes)) in buffers.iter().enumerate() {
            table[list + 2 * number..][..2]
                .copy_from_slice(&[buffer(group, number), bytes.len() as u32]);
            files.push(image(name, buffer(group, number), bytes));
        }
    }
    files.push(image(
        "call.bin",
        CALL,
        table.map(u32::to_le_bytes).as_flattened(),
    ));
    files
}

/// A run of the library as it is linked, with the driver in place of its firmware.
fn recipe(case: &Case, library: &[u8]) -> Result<Recipe> {
    let elf = Elf::parse(library)?;
    let is_prepare =
        |symbol: &goblin::elf::Sym| elf.strtab.get_at(symbol.st_name) == Some("prepare");
    let prepare = elf
        .syms
        .iter()
        .find(is_prepare)
        .ok_or("it has no symbol `prepare`")?;
    let symbols = [
        ("PREPARE", prepare.st_value),
        ("EVALUATE", elf.entry),
        ("CALL", CALL.into()),
    ];
    let symbols = symbols.map(|(name, value)| q7dbg::asm::Define {
        name: name.into(),
        value: value as u32,
    });
    let driver = q7dbg::asm::assemble("driver.s", include_str!("driver.s"), &symbols)?;

    let mut files = vec![FirmwareFile {
        input: Input::new("driver.elf", driver),
        at: None,
    }];
    for segment in &elf.program_headers {
        if segment.p_type == PT_LOAD && segment.p_filesz > 0 && segment.p_vaddr < END_OF_LIBRARY {
            let bytes = library.get(segment.file_range()).ok_or("it is cut short")?;
            files.push(image(case.name, segment.p_vaddr as u32, bytes));
        }
    }
    files.extend(arguments(case));
    Ok(Recipe {
        target: Target::built_in("generic")?,
        firmware: Some(Firmware::new(files, None)?),
        options: Options {
            flix: Some(Encoding::B),
            ..Options::default()
        },
        blob: None,
        neff: None,
    })
}

/// Gives the number of events, if the library gives the expected bytes.
fn run(case: &Case, libraries: &Path, traces: Option<&Path>) -> Result<u64> {
    let path = libraries.join(format!("{}.pkg.lib", case.name));
    let library = std::fs::read(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let run = recipe(case, &library)?.record()?;
    if let Some(folder) = traces {
        let name = format!("{}.q7t", case.name);
        run.save(
            Store::file(&name, std::fs::File::create_new(folder.join(&name))?),
            Vec::new(),
        )?;
    }

    let read = |start, size| {
        run.read_as(run.end(), CoreId::FIRST, Region::new(start, size))
            .map(|cells| Cell::values(&cells))
    };
    if read(STATUS, 4)? != [0; 4] {
        let last = run.event(run.last())?;
        return Err(format!("it did not return 0: {}", run.sentence(last.index, &last)).into());
    }
    let output = read(Addr(buffer(2, 0)), case.expected.len() as u32)?;
    match output
        .iter()
        .zip(&case.expected)
        .position(|(found, expected)| found != expected)
    {
        Some(offset) => Err(format!("byte {offset} of its output is wrong").into()),
        None => Ok(run.count()),
    }
}

fn main() -> ExitCode {
    let folders = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    let ([libraries] | [libraries, _]) = &folders[..] else {
        eprintln!("usage: operators LIBRARIES [TRACES]");
        return ExitCode::from(2);
    };
    let mut code = ExitCode::SUCCESS;
    for case in cases::all() {
        match run(&case, libraries, folders.get(1).map(PathBuf::as_path)) {
            Ok(events) => println!(
                "{}: all {} bytes are right, after {events} events",
                case.name,
                case.expected.len()
            ),
            Err(cause) => {
                println!("{}: {cause}", case.name);
                code = ExitCode::FAILURE;
            }
        }
    }
    code
}
