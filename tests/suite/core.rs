use crate::common::*;
use q7dbg::address::Addr;
use q7dbg::isa::Special;
use q7dbg::model::Activity;
use q7dbg::model::event::{Event, StopReason};
use q7dbg::target::Target;
use q7dbg::timeline::Timeline;

const WINDOWS_ON: &str = "li a2, 1 << 30; wsr.wb a2; li a1, 0x90000";

fn a2_after(code: &str) -> u32 {
    let run = run_code(&format!("{code}\nhalt 0"));
    assert_eq!(stop_reason(&run), StopReason::Halt, "{code}");
    final_core(&run, 0).a(2)
}

fn stop_reason(run: &Timeline) -> StopReason {
    match final_core(run, 0).activity {
        Activity::Stopped(stop) => stop.reason,
        other => panic!("{other:?}"),
    }
}

/// The comparison with QEMU covers the rest; these are the edges, and what QEMU's core lacks.
#[test]
fn results() {
    let cases = [
        ("li a2, 0xaaaabbbb; const16 a2, 0x1234", 0xBBBB_1234),
        (
            "li a3, 0x80000000; movi a4, -1; quos a2, a3, a4",
            0x8000_0000,
        ),
        ("li a3, 0x80000000; movi a4, -1; rems a2, a3, a4", 0),
        ("movi a3, -7; movi a4, 2; rems a2, a3, a4", u32::MAX),
        ("movi a3, -1; muluh a2, a3, a3", 0xFFFF_FFFE),
        ("movi a3, -2; movi a4, 3; mulsh a2, a3, a4", u32::MAX),
        ("li a3, 0x80000000; abs a2, a3", 0x8000_0000),
        ("nsa a2, a3", 31),
        ("nsau a2, a3", 32),
        ("movi a3, -200; clamps a2, a3, 7", -128_i32 as u32),
        ("movi a3, 0x80; sext a2, a3, 7", 0xFFFF_FF80),
        ("movi a3, 4; ssl a3; movi a4, 3; sll a2, a4", 48),
        ("movi a3, -1; wsr.sar a3; rsr.sar a2", 63),
        ("movi a3, 5; loop a3, 1f; addi a2, a2, 2; 1:", 10),
        ("loopnez a3, 1f; addi a2, a2, 2; 1:", 0),
        ("movi a3, -1; loopgtz a3, 1f; addi a2, a2, 2; 1:", 0),
        (
            "movi a3, 5; loop a3, 1f; addi a2, a2, 2; bnez a3, 1f; nop; 1:",
            2,
        ),
        (
            "movi a3, 0xf0; wsr.br a3; all4 b0, b4; movi a4, 9; movt a2, a4, b0",
            9,
        ),
        ("nop; nop; rsr.ccount a2", 2),
        ("rsr.configid0 a2", 0xC401_9686),
        ("rsr.configid1 a2", 0x2908_E4E3),
        ("wsr.mpucfg a3; rsr.mpucfg a2", 16),
        ("movi a3, 7; wur.threadptr a3; rur.threadptr a2", 7),
        ("movi a2, 1; wsr.misc1 a2; movi a2, 2; xsr.misc1 a2", 1),
        (
            "li a3, 0x80000; l32ex a4, a3; movi a4, 5; s32ex a4, a3; getex a5; l32i a2, a3, 0; \
             add a2, a2, a5",
            6,
        ),
        (
            "li a3, 0x80000; l32ex a4, a3; clrex; movi a4, 5; s32ex a4, a3; getex a5; l32i a2, \
             a3, 0; add a2, a2, a5",
            0,
        ),
        (
            "li a3, 0x80000; l32ex a4, a3; s32ex a4, a3; s32ex a4, a3; getex a2",
            0,
        ),
        ("li a3, 0x12340000; l32i a2, a3, 0", 0),
        ("dhwbi a3, 0; ihi a3, 0; memw; fsync 0; movi a2, 1", 1),
        (
            "li a3, 0xf770f; li a4, 0x2001; wptlb a3, a4; rptlb0 a2, a3",
            0x2001,
        ),
        (
            "li a3, 0xf770f; li a4, 0x2001; wptlb a3, a4; rptlb1 a2, a3",
            0xF_7700,
        ),
        (
            "li a3, 0xf770f; li a4, 0x2001; wptlb a3, a4; pptlb a2, a4",
            0x800F_770F,
        ),
        (
            "li a3, 0xf770f; li a4, 0x2001; wptlb a3, a4; pptlb a2, a5",
            0x4000_6700,
        ),
        (
            "li a3, 0xf770f; li a4, 0x2001; wptlb a3, a4; rsr.mpuenb a2",
            0x8000,
        ),
        ("movi a4, 7; li a3, 1f; s8i a4, a3, 2; 1: movi a2, 1", 7),
    ];
    for (code, expected) in cases {
        assert_eq!(a2_after(code), expected, "{code}");
    }
}

#[test]
fn each_fault_sets_its_registers() {
    let read_only = "li a3, 0x640f; li a4, 0x80001; wptlb a3, a4; li a3, 0x80000; l32i a2, a3, 0";
    let cases = [
        ("here: ill".to_owned(), 0x101, 0),
        ("here: ill.n".into(), 0x101, 0),
        ("here: call4 0".into(), 0x201, 0),
        ("here: callx12 a2".into(), 0x201, 0),
        ("here: s32c1i a2, a3, 0".into(), 0x201, 0),
        ("here: rsr a2, 12".into(), 0x201, 0),
        ("here: remu a2, a3, a4".into(), 0x121, 0),
        ("here: entry a1, 32".into(), 0x221, 0),
        ("here: retw".into(), 0x221, 0),
        ("here: break 1, 2".into(), 0x314, 0),
        ("here: break.n 1".into(), 0x214, 0),
        ("here: syscall".into(), 0x005, 0),
        ("movi a3, 0x101; here: l16ui a2, a3, 0".into(), 0x102, 0x101),
        (
            "li a3, 0x20000; here: s32i a2, a3, 0".into(),
            0x103,
            0x2_0000,
        ),
        (
            ".set here, 0x40000; li a3, here; jx a3".into(),
            0x112,
            0x4_0000,
        ),
        (
            format!("{WINDOWS_ON}; li a3, 0x8ffe9; wsr.isl a3; here: entry a1, 32"),
            0x064,
            0x8_FFE0,
        ),
        (
            format!("{WINDOWS_ON}; wsr.isl a1; addi a3, a1, -8; here: movsp a1, a3"),
            0x064,
            0x8_FFF8,
        ),
        (
            format!("{read_only}; here: s32i a2, a3, 0"),
            0x107,
            0x8_0000,
        ),
        (
            format!(".set here, 0x80000; {read_only}; jx a3"),
            0x107,
            0x8_0000,
        ),
        (
            "li a3, 0x670f; movi a4, 1; wptlb a3, a4; movi a5, 0x10; wsr.ps a5; here: nop".into(),
            0x107,
            0,
        ),
        (
            "li a3, 0x6705; li a5, 0x80000; wptlb a3, a5; here: nop".into(),
            0x127,
            0,
        ),
    ];
    for (code, exccause, address) in cases {
        let run = firmware_recipe(
            firmware(&format!("{code}\n.data\n.word here")),
            Target {
                cores: 1,
                ..target("cayman")
            },
        )
        .record()
        .unwrap();
        let core = final_core(&run, 0);
        let here = final_word(&run, 0, Addr(0x8_0000));
        assert_eq!(
            [Special::Exccause, Special::Epc].map(|special| core.special(special)),
            [exccause, here],
            "{code}"
        );
        assert!(
            address == 0 || core.special(Special::Excvaddr) == address,
            "{code}"
        );
        assert_eq!(matching(&run, "fault").len(), 1);
    }
}

#[test]
fn the_address_forms_depbits_and_xps_compute() {
    let run = run_code(
        "li a2, 0x12345678; movi a3, 3
        addi.a a4, a2, -8; addmi.a a5, a2, 0x100; add.a a6, a2, a3; sub.a a7, a2, a3
        addx2.a a8, a3, a2; addx4.a a9, a3, a2; addx8.a a10, a3, a2; mov.a a11, a2
        mov a12, a2; depbits a12, a3, 28, 4; mov a13, a2; depbits a13, a2, 4, 8
        movi a14, 0x80; wsr.ps a14; movi a14, 0x2c; movi a15, 0x88; xps a14, a15; halt 0",
    );
    let core = final_core(&run, 0);
    let expected = [
        0x1234_5670,
        0x1234_5778,
        0x1234_567B,
        0x1234_5675,
        0x1234_567E,
        0x1234_5684,
        0x1234_5690,
    ];
    assert_eq!(
        (4..11).map(|number| core.a(number)).collect::<Vec<_>>(),
        expected
    );
    assert_eq!(
        [11, 12, 13, 14].map(|number| core.a(number)),
        [0x1234_5678, 0x3234_5678, 0x1234_5788, 0x80]
    );
    assert_eq!(core.special(q7dbg::isa::Special::Ps), 0x08);
}

#[test]
fn each_stop_says_where_and_why() {
    let cases = [
        ("waiti 0", "waits", 1),
        ("halt.n", "halts", 1),
        ("j .", "jumps to itself", 1),
        ("movi a2, 1; movi a3, 42; simcall", "code 42", 3),
        ("nop; { j .; nop }", "jumps to itself", 2),
        (".word 0x0300000f", "in the FLIX bundle { ? } X10", 0),
        ("setw 1", "setw 1 is not modelled", 0),
        ("simcall", "service 0 is not modelled", 0),
        (".byte 0x00, 0x08, 0x06", "unpublished instruction", 0),
        (".byte 0x00, 0x00, 0x08", "floating point", 0),
    ];
    for (code, words, instructions) in cases {
        let run = run_code(code);
        assert!(
            sentences(&run, "stop")[0].contains(words),
            "{:?}",
            sentences(&run, "stop")
        );
        assert_eq!(final_core(&run, 0).instructions, instructions);
    }
    let mut endless = firmware_recipe(
        assemble(".firmware\n1: addi a2, a2, 1; call0 2f\n.align 4\n2: j 1b"),
        target("generic"),
    );
    endless.options.max_steps = 10_000;
    let run = endless.record().unwrap();
    assert_eq!(
        (stop_reason(&run), final_core(&run, 0).instructions),
        (StopReason::StepLimit, 10_000)
    );

    assert_eq!(
        stop_reason(&run_code(
            "li a2, 0x100000; 1: s8i a2, a2, 0; addmi a2, a2, 0x1000; j 1b"
        )),
        StopReason::MemoryLimit
    );
}

#[test]
fn deep_recursion_spills_and_fills_frames() {
    for depth in [5, 6, 40, 3000] {
        let run = run_code(&format!(
            "{WINDOWS_ON}; li a10, {depth}; movi a7, 77; call8 sum; halt 0
            .align 4
            sum: entry a1, 64; beqz a2, 1f; addi a10, a2, -1; call8 sum; add a2, a2, a10; 1: retw"
        ));
        let core = final_core(&run, 0);
        assert_eq!(
            (core.a(10), core.a(7), core.a(1), core.depth()),
            (depth * (depth + 1) / 2, 77, 0x9_0000, 0)
        );
        let spills = matching(&run, "spill");
        assert_eq!(
            [spills.len(), matching(&run, "fill").len()],
            [depth as usize - 5; 2]
        );
        if let Some((_, Event::Spill(oldest))) = spills.first() {
            assert_eq!(
                (oldest.at.address, oldest.values[7]),
                (Addr(0x9_0000 - 64 - 32), 77)
            );
        }
    }
}

#[test]
fn movsp_keeps_a_spilled_caller() {
    let code = format!(
        "{WINDOWS_ON}; movi a2, 77; call8 outer; halt 0
        .align 4
        outer: entry a1, 64; movi a10, 9; call8 down; addi a3, a1, -128; movsp a1, a3; retw
        .align 4
        down: entry a1, 64; beqz a2, 1f; addi a10, a2, -1; call8 down; 1: retw"
    );
    assert_eq!(a2_after(&code), 77);
}

#[test]
fn executing_poison_is_a_finding() {
    let run = recipe(assemble("_start: entry a1, 32; nop.n"), &["1"])
        .record()
        .unwrap();
    assert!(sentences(&run, "finding:poison-use")[0].contains("executes 0x18005"));
}

#[test]
fn a_uart_prints_unless_its_divisor_is_being_set() {
    let code = "li a2, 0xffff0000; movi a3, 0x80; s32i a3, a2, 12; movi a4, 'x'; s32i a4, a2, 0
        movi a3, 3; s32i a3, a2, 12; l32i a5, a2, 20; movi a4, 'k'; s8i a4, a2, 0; halt 0";
    let with_uart = Target {
        uart: Some(Addr(0xFFFF_0000)),
        ..target("generic")
    };
    let run = firmware_recipe(firmware(code), with_uart).record().unwrap();
    assert_eq!(sentences(&run, "console"), ["core 0 writes \"k\""]);
    assert_eq!(final_core(&run, 0).a(5), 0x60);
}
