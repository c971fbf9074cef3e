//! Runs a program of ours under any firmware's own reset code and dispatch vector, in place of its
//! `main`. Shared by the tests and `examples/check_firmware`.

use q7dbg::address::{Addr, CoreId, LinkAddr, Region};
use q7dbg::asm::{self, Define};
use q7dbg::formats::elf::Elf;
use q7dbg::isa::flix::Encoding;
use q7dbg::model::{Activity, Cell};
use q7dbg::program::FlixChoice;
use q7dbg::run::{Firmware, FirmwareFile, Input, Options, Recipe};
use q7dbg::target::Target;
use q7dbg::timeline::Timeline;
use std::error::Error;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CODE: Addr = Addr(0x6000_0000);
/// Where a program finds its input and leaves its results.
pub const DATA: Addr = Addr(0x6010_0000);

const PRELUDE: &str = ".firmware
.macro li register, value
const16 \\register, (\\value)@h
const16 \\register, (\\value)@l
.endm
";

pub const INTERRUPTED_RECURSION: &str = include_str!("../vectors/interrupted-recursion.s");

pub fn symbol(firmware: &[u8], name: &str) -> Option<Addr> {
    let tables = Elf::parse(firmware).ok()?.symbol_tables().ok()?;
    let mut symbols = tables.iter().flat_map(|table| &table.symbols);
    symbols
        .find(|symbol| symbol.name == name)
        .map(|symbol| Addr(symbol.value))
}

fn assemble(source: &str, defines: &[(&str, Addr)]) -> Result<Vec<u8>> {
    let define = |&(name, address): &(&str, Addr)| Define {
        name: name.into(),
        value: address.0,
    };
    let defines: Vec<_> = defines
        .iter()
        .chain(&[("CODE", CODE), ("DATA", DATA)])
        .map(define)
        .collect();
    Ok(asm::assemble(
        "program.s",
        &format!("{PRELUDE}{source}"),
        &defines,
    )?)
}

/// `program` is called as a function, with `data` at [`DATA`].
pub fn run(
    firmware: &[u8],
    program: &str,
    defines: &[(&str, Addr)],
    data: &[u8],
) -> Result<Timeline> {
    let main = symbol(firmware, "main").ok_or("the firmware has no symbol `main`")?;
    let offset = Elf::parse(firmware)?
        .file_offset_of(LinkAddr(main.0))
        .ok_or("`main` is not in the file")?;
    let call = assemble("entry a1, 32; li a8, CODE; callx8 a8; halt 0", &[])?;
    let call = Elf::parse(&call)?;
    let call = call.contents(&call.segments[0]);
    // Once patched, the file no longer fits its own `.xt.prop`.
    let choice = FlixChoice {
        option: None,
        target: Encoding::B,
    };
    let listed = Input::new("firmware", firmware).program(choice)?;
    let flix = listed.files().find_map(|(_, file)| file.dialect.encoding());
    let mut patched = firmware.to_vec();
    patched[offset as usize..][..call.len()].copy_from_slice(call);
    let program = assemble(&format!(".place .text, CODE\n{program}"), defines)?;
    let file = |name, bytes, at| FirmwareFile {
        input: Input::new(name, bytes),
        at,
    };
    let files = vec![
        file("firmware", patched, None),
        file("program", program, None),
        file("data", [data, &[0]].concat(), Some(DATA)),
    ];
    let recipe = Recipe {
        neff: None,
        target: Target::generic()?,
        blob: None,
        firmware: Some(Firmware::new(files, None)?),
        options: Options {
            flix,
            ..Options::default()
        },
    };
    Ok(recipe.record()?)
}

/// The bytes at [`DATA`] once the program has returned.
pub fn results(run: &Timeline, size: usize) -> Result<Vec<u8>> {
    let state = run.state_after(run.last())?;
    match state.core(CoreId::FIRST).activity {
        Activity::Stopped(stop) if stop.reason == q7dbg::model::event::StopReason::Halt => {}
        _ => return Err(run.sentence(run.last(), &*run.event(run.last())?).into()),
    }
    Ok(Cell::values(&run.read_as(
        run.end(),
        CoreId::FIRST,
        Region::new(DATA, size as u32),
    )?))
}

/// What `interrupted-recursion.s` found.
#[derive(Debug)]
pub struct Disturbance {
    pub steps: u32,
    pub interrupts: u32,
    pub wrong_results: u32,
}

pub fn interrupt_every_step(firmware: &[u8]) -> Result<Disturbance> {
    let bytes = results(&run(firmware, INTERRUPTED_RECURSION, &[], &[])?, 12)?;
    let [steps, interrupts, wrong_results] =
        [0, 4, 8].map(|offset| q7dbg::isa::word_of(&bytes[offset..]));
    Ok(Disturbance {
        steps,
        interrupts,
        wrong_results,
    })
}
