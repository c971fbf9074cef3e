//! The core against QEMU, and against the host on a compiled program.

use crate::common::*;
use crate::toolchain::{self, output_of};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use q7dbg::address::{Addr, Region};
use q7dbg::isa::{Instruction, Op, Role, Row, TABLE};
use q7dbg::model::Cell;
use q7dbg::run::Input;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

const CASES: usize = 400;
const INSTRUCTIONS_A_CASE: usize = 12;
const BUFFER_WORDS: usize = 512;
const SAVED_SPECIALS: [&str; 6] = [
    "rsr.misc0",
    "rsr.misc1",
    "rsr.sar",
    "rsr.br",
    "rsr.lcount",
    "rur.threadptr",
];
const DUMP_WORDS: usize = 15 + SAVED_SPECIALS.len();

/// Whether both cores run it to the same end.
fn is_shared(row: &Row) -> bool {
    use Op::*;
    let is_missing_in_qemu = !row.op.is_universal()
        || matches!(
            row.op,
            Muluh | Mulsh | L32ex | S32ex | Getex | Clrex | Fsync
        );
    // QEMU's windows are not XEA3's.
    let differs = matches!(row.op, Call8 | Callx8 | Entry | Retw | RetwN | Movsp);
    // From here on the table has only what stops, traps or is not modelled.
    !is_missing_in_qemu && !differs && row.op < Waiti
}

struct Generator {
    random: TestRng,
    source: String,
    used: BTreeSet<Op>,
}

impl Generator {
    fn value(&mut self) -> u32 {
        const EDGES: [u32; 12] = [
            0,
            1,
            2,
            31,
            32,
            0x7F,
            0x80,
            0x8000,
            0xFFFF,
            0x7FFF_FFFF,
            0x8000_0000,
            u32::MAX,
        ];
        match self.random.random_range(0..3) {
            0 => EDGES[self.random.random_range(0..EDGES.len())],
            1 => self.random.random::<u32>() >> self.random.random_range(0..32),
            _ => self.random.random(),
        }
    }

    fn words(&mut self, count: usize) -> String {
        (0..count)
            .map(|_| self.value().to_string())
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// A random instruction of this row, with whatever keeps it from faulting. Labels 7 to 9 are
    /// the case's literals.
    fn instruction(&mut self, row: &Row) -> String {
        use Op::*;
        let mut instruction =
            Instruction::decode(row.pattern | self.random.random::<u32>() & !row.fixed_bits())
                .unwrap();
        match row.op {
            Slli => instruction.operands[2] = instruction.operands[2].min(31),
            Extui => {
                instruction.operands[2] = instruction.operands[2].min(32 - instruction.operands[3])
            }
            Rsr | Wsr | Xsr => instruction.operands[1] = [4, 245][self.random.random_range(0..2)],
            _ => {}
        }
        self.used.insert(row.op);
        let ([x, y, z, _], text) = (
            instruction.operands,
            instruction
                .operation()
                .syntax(Addr(0), &|_| "1f".into())
                .to_string(),
        );
        let marker = format!("addi a{0}, a{0}, 3", self.random.random_range(0..16));
        match row.op {
            L8ui | L16ui | L16si | L32i | L32iN | L32ai | S8i | S16i | S32i | S32iN | S32ri
            | S32nb => {
                format!("l32r a{y}, 8b; {text}")
            }
            L32r => format!("l32r a{x}, 7b + {}", 4 * self.random.random_range(0..16)),
            Quou | Quos | Remu | Rems => format!("bnez a{z}, 1f; movi a{z}, 7; 1: {text}"),
            Loop | Loopnez | Loopgtz => {
                let least = [(Loop, 1), (Loopnez, 0), (Loopgtz, -2)]
                    .iter()
                    .find(|(op, _)| *op == row.op)
                    .unwrap()
                    .1;
                format!(
                    "movi a{x}, {}; .align 4; {text}; {marker}; nop; 1: rsr.lend a{x}; movi \
                     a{y}, 0; wsr.lcount a{y}",
                    self.random.random_range(least..5),
                    y = (x + 1) % 16
                )
            }
            // Straight after an ssl, QEMU 7.2 takes a shift right by 32 for one by 0. Writing SAR
            // again avoids that.
            Srl | Sra => format!("rsr.sar a{x}; wsr.sar a{x}; l32r a{x}, 7b; {text}"),
            // It also keeps each boolean as its own copy of BR until its block of code ends, which
            // a jump does.
            op if (Andb..=All8).contains(&op) || op == Wsr || op == Xsr => {
                format!("j 1f; 1: {text}; j 1f; 1:")
            }
            Jx => format!("j 2f; .literal 3, 1f; 2: l32r a{x}, 3b; {text}; {marker}; 1:"),
            Call0 => format!("{text}; {marker}; .align 4; 1:"),
            Callx0 => format!("j 2f; .literal 3, 1f; 2: l32r a{x}, 3b; {text}; {marker}; 1:"),
            Ret | RetN => format!("call0 1f; j 2f; .align 4; 1: {text}; {marker}; 2:"),
            op if (Ipf..=Diwbi).contains(&op) => format!("l32r a{x}, 8b; {text}"),
            _ if row
                .operands
                .iter()
                .any(|operand| matches!(operand.role, Role::Target(_))) =>
            {
                format!("{text}; {marker}; 1:")
            }
            _ => text,
        }
    }

    /// Sets every register, runs some instructions, and saves every register.
    fn case(&mut self, number: usize, rows: &[&Row]) {
        let registers = self.words(16);
        let mut case = format!(
            "j 1f; .align 4; 7: .word {registers}; 8: .word buffer; 9: .word dumps + {}\n1:",
            4 * DUMP_WORDS * number
        );
        (0..16).for_each(|register| {
            writeln!(case, "l32r a{register}, 7b + {}", 4 * register).unwrap()
        });
        for _ in 0..INSTRUCTIONS_A_CASE {
            let row = rows[self.random.random_range(0..rows.len())];
            writeln!(case, "{}", self.instruction(row)).unwrap();
        }
        case += "wsr.misc0 a15; l32r a15, 9b\n";
        (0..15).for_each(|register| {
            writeln!(case, "s32i a{register}, a15, {}", 4 * register).unwrap()
        });
        (15..).zip(SAVED_SPECIALS).for_each(|(slot, read)| {
            writeln!(case, "{read} a0; s32i a0, a15, {}", 4 * slot).unwrap()
        });
        self.source += &case;
    }
}

#[test]
#[ignore = "needs qemu-system-misc"]
fn random_programs_end_as_they_do_in_qemu() {
    let rows: Vec<&Row> = TABLE.iter().filter(|row| is_shared(row)).collect();
    let size = 4 * (BUFFER_WORDS + CASES * DUMP_WORDS);
    for seed in 0..8 {
        let mut generator = Generator {
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
            source: String::new(),
            used: BTreeSet::new(),
        };
        (0..CASES).for_each(|number| generator.case(number, &rows));
        assert_eq!(generator.used.len(), rows.len());

        // QEMU leaves reset with PS.EXCM set, which turns its loops off.
        // It writes the memory to its output and exits.
        let buffer = generator.words(BUFFER_WORDS);
        let elf = assemble(&format!(
            ".firmware; .place .text, 0x100000; .place .data, 0x200000
            movi a2, 0; wsr.ps a2; wsr.sar a2; wsr.br a2; wsr.lcount a2; wsr.misc1 a2; wur.threadptr a2
            {}
            j 1f; .literal 7, buffer, {size}
            1: movi a2, 4; movi a3, 1; l32r a4, 7b; l32r a5, 7b + 4
            finish: simcall; movi a2, 1; movi a3, 0; simcall
            .data; buffer: .word {buffer}; dumps: .space {}",
            generator.source,
            4 * CASES * DUMP_WORDS
        ));
        let shell = Shell::new();
        let theirs = output_of(&mut toolchain::qemu(
            &shell.write("random.elf", &elf.bytes).path("random.elf"),
        ));
        let run = firmware_recipe(elf, target("generic")).record().unwrap();
        assert_eq!(
            final_core(&run, 0).pc,
            symbol(&run, "finish").base + 12,
            "{:?}",
            sentences(&run, "stop or fault")
        );
        let ours = Cell::values(&final_cells(
            &run,
            0,
            Region::new(symbol(&run, "buffer").base, size as u32),
        ));

        assert_eq!(theirs.len(), size);
        let [ours, theirs] = [&ours, &theirs].map(|memory| memory.split_at(4 * BUFFER_WORDS));
        for (number, (ours, theirs)) in ours
            .1
            .chunks(4 * DUMP_WORDS)
            .zip(theirs.1.chunks(4 * DUMP_WORDS))
            .enumerate()
        {
            assert_eq!(
                ours.as_chunks::<4>().0,
                theirs.as_chunks::<4>().0,
                "seed {seed}:\n{}",
                generator
                    .source
                    .split("j 1f; .align 4; 7:")
                    .nth(number + 1)
                    .unwrap()
            );
        }
        assert!(ours.0 == theirs.0, "the stores of seed {seed} differ");
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106 and picolibc-xtensa-lx106-elf"]
fn a_c_program_computes_what_it_does_on_the_host() {
    let shell = Shell::new();
    output_of(
        Command::new("cc")
            .args(["-O1", "-DROUNDS=3", toolchain::WORKLOAD, "-o"])
            .arg(shell.path("native")),
    );
    let expected: u32 = String::from_utf8(output_of(&mut Command::new(shell.path("native"))))
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    for optimisation in ["-O0", "-Os", "-O2"] {
        let elf = std::fs::read(toolchain::compile_workload(
            shell.folder.path(),
            3,
            optimisation,
        ))
        .unwrap();
        let run = firmware_recipe(Input::new("workload.elf", elf), target("generic"))
            .record()
            .unwrap();
        assert!(sentences(&run, "stop")[0].contains("with code 0"));
        assert_eq!(
            final_word(&run, 0, symbol(&run, "result").base),
            expected,
            "{optimisation}"
        );
    }
}
