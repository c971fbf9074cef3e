//! The engine and the reader share no code for instructions, so these tests show that they agree.

use crate::common::*;
use crate::forge;
use proptest::prelude::*;
use q7dbg::run::{RunError, Verdict, verify};
use q7dbg::search::Outcome;

/// Between them these have every kind of effect. Each `R` becomes one of a2 to a6.
const LINES: [&str; 33] = [
    "addx2 R, R, R; subx8 R, R, R; sub R, R, R; neg R, R; addmi R, R, -512",
    "slli R, R, 31; srli R, R, 5; extui R, R, 19, 13; const16 R, 0x8001; movi R, -7",
    "{ movnez R, R, R; l32i a8, a13, 4 }; { moveqz a8, R, R; xor R, R, R }",
    "extui a8, R, 0, 2; addi a8, a8, 1\n2: { brdec.p a8, 2b; addi R, R, 1 }",
    "extui a8, R, 0, 13; add a8, a8, a14; extui a9, R, 0, 7; { ivp_lav2nx8_xp v1, u0, a8, a9 }",
    "extui a8, R, 1, 13; add a8, a8, a14; extui a9, R, 0, 6; { ivp_savnx8u_xp v2, u0, a8, a9 }",
    "mov a8, a14; { ivp_lanx8s_xp v2, u0, a8, R }; { ivp_movav32 R, v2 }; add R, R, a8",
    "{ ivp_movva16 v4, R }; { ivp_mulanx16 wv1, v4, v2 }; { ivp_packvrnx48 v2, wv1, R }",
    "{ ivp_ltnx16 vb1, v1, v2 }; { ivp_dsel2nx8i v1, v2, v4, v2, 24 }; { ivp_gatheranx16t gr0, a14, v2, vb1 }",
    "add R, R, R",
    "xor R, R, a7",
    "mull R, R, R",
    "ssl R; sll R, R",
    "movnez R, R, R",
    "xsr.misc0 R",
    "rsr.ccount R",
    "s32i R, a13, 4",
    "s8i R, a13, 7",
    "l16si R, a13, 6",
    "extui a8, R, 0, 14; addx4 a8, a8, a14; s32i R, a8, 0",
    "extui a8, R, 3, 14; addx4 a8, a8, a14; l32i R, a8, 0",
    "l32ex R, a14; s32ex a7, a14; getex R",
    "bbsi R, 1, 2f; addi R, R, 1\n2:",
    "extui a8, R, 0, 3; loopnez a8, 2f; addi R, R, 3; s16i R, a13, 0\n2:",
    "extui a10, R, 0, 4; call8 down; add R, R, a10",
    "call0 leaf",
    "{ l32i a8, a13, 4; add R, R, R }",
    "{ s32i R, a14, 8; addi R, R, 5 }",
    "{ ivp_lv2nx8_i v1, a14, 0 }; { ivp_addn_2x32 v2, v2, v1 }",
    "{ ivp_xor2nx8 v3, v2, v1 }; { ivp_sv2nx8_i v3, a13, 0 }",
    "li a8, patched; s8i R, a8, 2",
    "li a8, 0x670f; li a9, 0x40000001; wptlb a8, a9",
    "extui a8, R, 0, 13; beqz a8, 9f",
];

/// A loop of `lines` that runs through several chunks, with a13 in private and a14 in shared memory.
fn program(lines: &[(&str, u64)]) -> String {
    let filled = |&(line, mut choices): &(&str, u64)| {
        let mut register = || {
            choices /= 5;
            format!("a{}", 2 + choices % 5)
        };
        let letters = line
            .chars()
            .map(|c| if c == 'R' { register() } else { c.into() });
        String::from_iter(letters) + "\n"
    };
    format!(
        "li a2, 1 << 30; wsr.wb a2; li a1, 0x90000; li a13, 0x81000; li a14, 0x400000; rsr.prid a3
        1: addi a7, a7, 1\npatched: movi a8, 1; add a2, a2, a8\n{}j 1b\n9: halt 0
        .align 4\nleaf: addi a4, a4, 7; ret
        .align 4\ndown: entry a1, 32; beqz a2, 3f; addi a10, a2, -1; call8 down\n3: retw",
        String::from_iter(lines.iter().map(filled))
    )
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_engines_state_is_the_fold_of_its_events_at_every_chunk(
        lines in prop::collection::vec((prop::sample::select(&LINES[..]), any::<u64>()), 1..16),
        cores in 1..=3u8,
    ) {
        let mut recipe = firmware_recipe(firmware(&program(&lines)), target("generic"));
        (recipe.target.cores, recipe.options.max_steps) = (cores, 150_000 / u64::from(cores));
        recipe.options.unconfirmed = true;
        let run = open_trace(trace_bytes(&recipe.clone().record().unwrap())).unwrap();
        prop_assert!(matching(&run, "fault").is_empty());
        prop_assert_eq!(verify(&run).unwrap(), Verdict::Same);

        // A run that keeps nothing is the same run.
        let skimmed = recipe.skim(Vec::new(), |_| Ok::<_, RunError>(())).unwrap();
        prop_assert_eq!(Outcome::of(&skimmed), Outcome::of(&run));
        prop_assert_eq!(skimmed.count(), run.count());
        for index in [run.last(), run.last() - run.count() / 2] {
            prop_assert!(skimmed.state_after(index).unwrap() == run.state_after(index).unwrap());
        }
    }
}

#[test]
fn a_long_run_with_interrupts_is_read_as_it_ran() {
    let shell = Shell::new();
    shell.assemble_benchmark("interrupts", "a.so");
    shell.run("q7dbg record a.so --dispatch 0x7e --cores 1 --max-steps 400000 -o a.q7t");
    shell.run("q7dbg verify a.q7t").expect(0, &["the same"]);
    // A handler's `entry` clears a bit of `PS`, and sets the stack pointer too.
    let entries = shell
        .run("q7dbg log a.q7t --where pc:on_timer --from 99%")
        .out;
    assert!(entries.lines().count() > 10);
    assert!(
        entries
            .lines()
            .all(|line| line.contains("PS = 0x0, a1 = 0x89f40")),
        "{entries}"
    );
}

#[test]
fn a_traces_names_lie_where_its_events_put_them() {
    let run = sample("tiny", &[]);
    // The stored target now has another code window, as if the loader's rules had changed.
    let moved = forge::forged(&trace_bytes(&run), forge::MANIFEST, |manifest| {
        let base = memchr::memmem::find(manifest, b"\x1a\x00\x01\x80\x00").unwrap();
        manifest[base + 3] = 0x40;
    });
    let moved = open_trace(moved).unwrap();
    assert_eq!(moved.target().code_window.base.0, 0x1_4000);
    assert_eq!(symbol(&moved, "answer"), symbol(&run, "answer"));
}
