//! Builds a library of Trainium 3 kernels from one C or C++ file, with clang and GNU ld.

mod tables;

use crate::text;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The header that `#include "kernel.h"` finds, unless the source's own folder has one.
pub const HEADER: &str = include_str!("kernel.h");
const LINKER_SCRIPT: &str = include_str!("kernel.ld");
const LINKER: &str = "xtensa-lx106-elf-ld";
/// The parts of the instruction set that the core has. No processor that clang knows has just these.
const FEATURES: &str =
    "windowed density loop mul16 mul32 mul32high div32 minmax nsa sext clamps prid timers1";

/// Why there is no library.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// A program is not installed.
    #[error("{program} was not found; install Debian's package {package}")]
    Missing {
        /// The program's name.
        program: String,
        /// The package that has it.
        package: &'static str,
    },
    /// The compiler, the assembler or the linker refused, in these words.
    #[error("{0}")]
    Compiler(String),
    /// A program could not be started, or a temporary file could not be used.
    #[error("the build failed: {0}")]
    Io(#[from] io::Error),
}

/// A library that has been built.
pub struct Built {
    /// The ELF file.
    pub library: Vec<u8>,
    /// What the compiler said on the way.
    pub warnings: String,
    /// The source file, and the headers that it includes.
    pub sources: Vec<PathBuf>,
}

/// Runs the first of `programs` that is installed, and gives what it wrote to standard error.
fn run(
    programs: &[OsString],
    package: &'static str,
    arguments: &[&OsStr],
) -> Result<String, BuildError> {
    for program in programs {
        let output = match Command::new(program)
            .args(arguments)
            .stdin(Stdio::null())
            .output()
        {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
            output => output?,
        };
        let words = text::printable_lines(&String::from_utf8_lossy(&output.stderr));
        return match output.status.success() {
            true => Ok(words),
            false if words.is_empty() => Err(BuildError::Compiler(format!(
                "{} failed: {}",
                text::path(program.as_ref()),
                output.status
            ))),
            false => Err(BuildError::Compiler(words)),
        };
    }
    Err(BuildError::Missing {
        program: text::path(programs[0].as_ref()),
        package,
    })
}

fn clang(arguments: &[&OsStr]) -> Result<String, BuildError> {
    let chosen = std::env::var_os("CLANG").filter(|name| !name.is_empty());
    let programs = chosen.map_or(vec!["clang-22".into(), "clang".into()], |name| vec![name]);
    run(
        &programs,
        "clang-22",
        &[&["--target=xtensa".as_ref()], arguments].concat(),
    )
}

fn words(line: &str) -> Vec<&OsStr> {
    line.split(' ').map(OsStr::new).collect()
}

/// Assembles `code`, and gives the object file.
fn assemble(folder: &Path, name: &str, code: &str) -> Result<PathBuf, BuildError> {
    let [source, object] = ["s", "o"].map(|extension| folder.join(name).with_extension(extension));
    std::fs::write(&source, code)?;
    clang(
        &[
            words("-mcpu=esp32 -c"),
            vec![source.as_ref(), "-o".as_ref(), object.as_ref()],
        ]
        .concat(),
    )?;
    Ok(object)
}

fn link(folder: &Path, inputs: &[&OsStr]) -> Result<Vec<u8>, BuildError> {
    let [script, output] = ["kernel.ld", "linked.elf"].map(|name| folder.join(name));
    let options = words(
        "--no-relax --no-warn-rwx-segments -z noexecstack -z max-page-size=128 --build-id -T",
    );
    let arguments = [
        &options[..],
        &[script.as_ref(), "-o".as_ref(), output.as_ref()],
        inputs,
    ]
    .concat();
    match run(&[LINKER.into()], "binutils-xtensa-lx106", &arguments) {
        Ok(words) if words.contains("cannot find entry symbol") => {
    Err(BuildError::Compiler("The library has no _start, which the firmware calls after the load. Add #include \"kernel.h\", which defines it.".into()))
}
Err(BuildError::Compiler(words)) if words.contains("undefined reference") => {
            Err(BuildError::Compiler(format!(
                "{}\nA kernel has no runtime library and no C library. So it cannot call other files' functions, use float or double, or divide 64-bit numbers: the compiler calls functions such as __mulsf3 and __divdi3 for those. Use integers of up to 32 bits, or define the function in this file.",
                words
                    .replace(&format!("{}/", folder.display()), "")
                    .trim_end()
            )))
        }
        linked => Ok(linked.and(Ok(std::fs::read(output)))??),
    }
}

/// The files that a rule for `make` lists after its colon.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let listed = rule
        .split_once(": ")
        .unwrap_or_default()
        .1
        .replace("\\\n", " ")
        .replace("\\ ", "\0");
    listed
        .split_whitespace()
        .map(|path| path.replace('\0', " ").into())
        .collect()
}

/// Builds `source`. The `flags` go to the compiler after its usual ones.
pub fn build(source: &Path, flags: &[OsString]) -> Result<Built, BuildError> {
    let work = tempfile::tempdir()?;
    let folder = work.path();
    std::fs::write(folder.join("kernel.h"), HEADER)?;
    std::fs::write(folder.join("kernel.ld"), LINKER_SCRIPT)?;

    // Going straight to an object file can put a literal where `l32r` cannot reach it.
    let features = Vec::from_iter(
        FEATURES
            .split(' ')
            .map(|name| format!("-Xclang -target-feature -Xclang +{name}")),
    )
    .join(" ");
    // The header's path is the same in every build, so that a session finds its text.
    let prefix = format!("-ffile-prefix-map={}=sample:", folder.display());
    let usual = words(
        "-O2 -g -fdebug-compilation-dir=. -ffreestanding -fno-exceptions -fno-rtti -fno-integrated-as -MD -MF",
    );
    let [rule, compiled] = ["sources.d", "compiled.s"].map(|name| folder.join(name));
    // A name that starts with a dash or an at sign would be taken for options.
    let named = if source.to_string_lossy().starts_with(['-', '@']) {
        &Path::new(".").join(source)
    } else {
        source
    };
    let warnings = clang(
        &[
            words(&features),
            usual,
            vec![rule.as_ref(), prefix.as_ref()],
            flags.iter().map(AsRef::as_ref).collect(),
            vec![
                "-I".as_ref(),
                folder.as_ref(),
                "-S".as_ref(),
                named.as_ref(),
                "-o".as_ref(),
                compiled.as_ref(),
            ],
        ]
        .concat(),
    )?;
    let code = assemble(
        folder,
        "code",
        &tables::for_the_assembler(&String::from_utf8_lossy(&std::fs::read(compiled)?)),
    )?;

    // The first link finds the words that hold addresses. The second adds their relocations, and moves nothing.
    let first = link(folder, &["-q".as_ref(), code.as_ref()])?;
    let tables = assemble(
        folder,
        "tables",
        &tables::for_the_loader(&first).map_err(io::Error::other)?,
    )?;
    let sources = [
        prerequisites(&String::from_utf8_lossy(&std::fs::read(rule)?)),
        vec![source.into()],
    ]
    .concat();
    Ok(Built {
        library: link(folder, &[code.as_ref(), tables.as_ref()])?,
        warnings,
        sources,
    })
}
