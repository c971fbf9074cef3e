//! Checks the model against a real firmware's own code: its arithmetic and string routines must
//! agree with the host, and its dispatch vector must hide an interrupt at every step of a
//! recursion.
//!
//!     cargo run --release --example check_firmware -- FIRMWARE.elf

mod routines;
#[path = "../../tests/support/takeover.rs"]
mod takeover;

use proptest::test_runner::{RngAlgorithm, TestRng};
use q7dbg::address::Addr;
use q7dbg::isa::word_of;
use routines::{BUFFER, Case, ROUTINES, Routine};
use std::process::ExitCode;
use takeover::{DATA, Result};

const CASES: usize = 1000;
/// Four arguments, which two results replace, and the buffer.
const CASE_SIZE: usize = 16 + BUFFER;

const CALLER: &str = "
    entry a1, 32; li a2, DATA; li a3, COUNT; li a4, ROUTINE; li a5, SIZE
1:  l32i a10, a2, 0; l32i a11, a2, 4; l32i a12, a2, 8; l32i a13, a2, 12
    callx8 a4
    s32i a10, a2, 0; s32i a11, a2, 4
    add a2, a2, a5; addi a3, a3, -1; bnez a3, 1b
    retw";

/// How many of the cases agree with the host.
fn check(firmware: &[u8], routine: &Routine, address: Addr, random: &mut TestRng) -> Result<usize> {
    let case = |number: usize| (routine.case)(random, DATA + (number * CASE_SIZE + 16) as u32);
    let cases: Vec<Case> = (0..CASES).map(case).collect();
    let bytes = |case: &Case| {
        [
            case.arguments.map(u32::to_le_bytes).as_flattened(),
            &case.before,
        ]
        .concat()
    };
    let data: Vec<u8> = cases.iter().flat_map(bytes).collect();
    let defines = [
        ("COUNT", Addr(CASES as u32)),
        ("SIZE", Addr(CASE_SIZE as u32)),
        ("ROUTINE", address),
    ];
    let results = takeover::results(
        &takeover::run(firmware, CALLER, &defines, &data)?,
        data.len(),
    )?;
    let agrees = |(case, found): &(&Case, &[u8])| {
        let result = u64::from(word_of(found)) | u64::from(word_of(&found[4..])) << 32;
        case.expected.accepts(result) && found[16..] == case.after
    };
    Ok(cases
        .iter()
        .zip(results.chunks(CASE_SIZE))
        .filter(agrees)
        .count())
}

fn main() -> Result<ExitCode> {
    let path = std::env::args_os()
        .nth(1)
        .ok_or("give the path of a firmware's ELF file")?;
    let firmware = std::fs::read(path)?;
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut is_right = true;
    for routine in ROUTINES {
        let Some(address) = takeover::symbol(&firmware, routine.name) else {
            continue;
        };
        let outcome = check(&firmware, routine, address, &mut random);
        is_right &= matches!(outcome, Ok(CASES));
        match outcome {
            Ok(agreeing) => println!(
                "{:12} {agreeing} of {CASES} agree with the host",
                routine.name
            ),
            Err(cause) => println!("{:12} did not finish: {cause}", routine.name),
        }
    }
    let found = takeover::interrupt_every_step(&firmware)?;
    println!(
        "{} interrupts in a recursion of {} steps changed {} results",
        found.interrupts, found.steps, found.wrong_results
    );
    is_right &= found.interrupts == found.steps && found.wrong_results == 0;
    Ok(if is_right {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
