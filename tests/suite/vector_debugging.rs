//! Stops at what is not confirmed, and following, reading and setting lanes.

use crate::common::*;

/// A folder with `a.elf`, which runs `code` with a2 at x.bin, a3 at y.bin and a4 at free memory.
fn shell_with(code: &str) -> Shell {
    let shell = Shell::new();
    let source = format!("li a2, 0x400000; li a3, 0x401000; li a4, 0x402000\n{code}\nhalt 0");
    shell.write("a.elf", &*firmware(&source).bytes);
    shell.write(
        "x.bin",
        Vec::from_iter((0..128).map(|byte: u8| byte.wrapping_mul(37) / 2)),
    );
    shell.write(
        "y.bin",
        Vec::from_iter((0..128).map(|byte: u8| byte.wrapping_mul(101) / 4)),
    );
    shell
}

const RUN: &str = "--target generic --firmware a.elf --image x.bin@0x400000 --image y.bin@0x401000";
const LOADS: &str = "{ ivp_la2nx8_ip v1, u0, a2 }; { ivp_la2nx8_ip v2, u0, a3 }";

#[test]
fn bytes_that_were_only_moved_are_shown_as_the_lane_that_reads_them() {
    let code =
        "movi a5, -300; { ivp_movva16 v3, a5 }; { ivp_sa2nx8_ip v3, u2, a4 }; addi a4, a4, -64
        { ivp_la2nx8_ip v1, u0, a4 }; { ivp_movvv v2, v1 }; { ivp_addnx16 v4, v2, v2 }";
    let shell = shell_with(code);
    let links = [
        "v4.i16[5] = -600",
        "v2.i16[5] = -300",
        "v1.i16[5] = -300",
        "[0x40200a] = 0xfed4",
        "v3.i16[5] = -300",
    ];
    shell
        .run(&format!("q7dbg why {RUN} 'v4.i16[5]'"))
        .expect(0, &links);
    shell
        .run(&format!("q7dbg why {RUN} 'v2.u16[5]'"))
        .expect(0, &["v2.u16[5] = 65236", "v1.u16[5] = 65236"]);
    shell
        .run(&format!("q7dbg why {RUN} 'v2.i8[10]'"))
        .expect(0, &["v2.i8[10] = -44"]);
}

/// The first bytes of the stretches of the two files that `place` is made of.
fn origins(code: &str, place: &str) -> Vec<String> {
    let ran = shell_with(code).run(&format!("q7dbg why {RUN} --unconfirmed --json '{place}'"));
    let links = ran.expect(0, &[]).json();
    let texts = links.iter().filter_map(|link| {
        link["text"]
            .as_str()?
            .strip_prefix("firmware image: memory ")
    });
    let mut found = Vec::from_iter(
        texts
            .filter(|text| text.ends_with(".bin"))
            .map(|text| text.split(' ').next().unwrap().to_owned()),
    );
    found.sort();
    found
}

#[test]
fn why_follows_one_lane_to_its_elements() {
    let after_loads = |code: &str, place| origins(&format!("{LOADS}; {code}"), place);
    let pair = ["0x400006..0x400008", "0x401006..0x401008"];
    assert_eq!(
        after_loads("{ ivp_add2nx8 v3, v1, v2 }", "v3.i8[5]"),
        ["0x400005", "0x401005"]
    );
    assert_eq!(
        after_loads("{ ivp_mulnxf16 v3, v1, v2 }", "v3.f16[3]"),
        pair
    );
    assert_eq!(
        after_loads("{ ivp_ltnx16 vb1, v1, v2 }", "vb1.b16[3]"),
        pair
    );
    let packed = "{ ivp_mulnx16 wv0, v1, v2 }; movi a5, 9; { ivp_packvrnx48_1 v3, wv0, a5 }";
    assert_eq!(after_loads(packed, "v3.i32[1]"), pair);
    assert_eq!(after_loads(packed, "wv0.i48[3]"), pair);
    assert_eq!(
        after_loads("{ ivp_sel2nx8i v3, v2, v1, 63 }", "v3.i8[33]"),
        ["0x401002"]
    );
    assert_eq!(
        after_loads("{ ivp_dsel2nx8i v3, v4, v2, v1, 24 }", "v4.i16[7]"),
        pair[1..]
    );
    assert_eq!(
        after_loads("{ ivp_cvtf32nxf16_1 v3, v1 }", "v3.f32[1]"),
        pair[..1]
    );
    assert_eq!(
        after_loads("{ ivp_repnx16 v3, v1, 3 }; { ivp_movavu16 a5, v3 }", "a5"),
        pair[..1]
    );

    // Only the lanes that a mask lets through count, and of a maximum only the one that wins.
    let few = "movi a5, 3; { ivp_ltrsn vb0, a5 }";
    assert_eq!(
        after_loads(&format!("{few}; {{ ivp_raddnx16t v3, v1, vb0 }}"), "v3.0"),
        ["0x400000..0x400006"]
    );
    assert_eq!(
        after_loads(
            &format!("{few}; {{ ivp_rmaxnx16t v3, v1, vb0 }}"),
            "v3.i16[0]"
        ),
        ["0x400004..0x400006"]
    );
    let masked = format!("{few}; {{ ivp_addnx16t v1, v2, v2, vb0 }}");
    assert_eq!(after_loads(&masked, "v1.i16[3]"), pair[..1]);
    assert_eq!(after_loads(&masked, "v1.i16[2]"), ["0x401004..0x401006"]);
    assert_eq!(
        after_loads("{ ivp_max2nx8 v3, v1, v2 }", "v3.i8[1]"),
        ["0x401001"]
    );
    assert_eq!(
        after_loads(
            "{ ivp_movvint8 v4, 3 }; { ivp_min2nx8 v3, v1, v4 }",
            "v3.i8[1]"
        ),
        ["0x400001"]
    );
}

#[test]
fn why_follows_a_byte_through_narrow_accesses_and_gathers() {
    let narrow = "addi a2, a2, 3; addi a4, a4, 1; { ivp_lanx8s_ip v1, u0, a2 }; { ivp_sanx8s_ip v1, u1, a4 }";
    assert_eq!(origins(narrow, "0x402006:1"), ["0x400008"]);
    let lookup = "{ ivp_lanx8u_ip v1, u0, a2 }; { ivp_gatheranx8u gr0, a3, v1 }; { ivp_gatherdnx16 v2, gr0 }";
    assert_eq!(origins(lookup, "v2.i16[1]"), ["0x400001", "0x401012"]);
}

#[test]
fn an_unconfirmed_row_runs_only_when_asked_and_then_says_so() {
    let shell = shell_with(&format!(
        "{LOADS}; {{ ivp_mulanx16packl v4, v1, v2 }}; {{ ivp_addnx16 v3, v4, v4 }}"
    ));
    let stop = "ivp_mulanx16packl in slot 2 is unconfirmed, and runs only with --unconfirmed";
    shell.run(&format!("q7dbg run {RUN}")).expect(3, &[stop]);
    shell
        .run(&format!("q7dbg record {RUN} --unconfirmed -o a.q7t"))
        .expect(0, &["1 unconfirmed operation"]);
    shell.run("q7dbg verify a.q7t").expect(0, &[]);
    shell
        .run("q7dbg log a.q7t --where op:ivp_mulanx16packl")
        .expect(0, &["slot 2 is unconfirmed"]);
    shell.run("q7dbg why a.q7t 'v3.i16[1]'").expect(
        0,
        &["unconfirmed operations, and may be wrong: ivp_mulanx16packl"],
    );
    assert!(
        !shell
            .run("q7dbg why a.q7t v1")
            .expect(0, &[])
            .out
            .contains("unconfirmed")
    );
}

#[test]
fn a_walkthrough_quotes_a_lane_in_its_own_type() {
    Shell::new()
        .run("q7dbg tour vectors --print")
        .expect(0, &["-30."]);
}

#[test]
fn what_cannot_run_is_named() {
    for (code, exit, words) in [
        (
            "{ ivp_sel2nx8i v1, v2, v3, 12 }",
            3,
            "pattern 12 of ivp_sel2nx8i in slot",
        ),
        (
            "{ ivp_lv2nx8_i v1, a2, 0; ivp_addnx16 v1, v2, v3 }",
            3,
            "write one register",
        ),
        (
            "addi a2, a2, 16; { ivp_lvnx8s_i v1, a2, 0 }",
            1,
            "unaligned vector load at 0x400010",
        ),
    ] {
        shell_with(code)
            .run(&format!("q7dbg run {RUN} --unconfirmed"))
            .expect(exit, &[words]);
    }
    let division = shell_with("{ ivp_mkdadjnxf16 v1, v2 }").run(&format!("q7dbg log {RUN}"));
    division.expect(0, &["is a stand-in for a step of division"]);
}

#[test]
fn a_lane_is_set_and_read_in_its_own_type() {
    let shell = shell_with("{ ivp_addnxf16 v3, v1, v1 }");
    let edits = "--target generic --set 'v1.f16[5]=1.5' --set 'v1.f16[4]=-0.25' --set 'wv1.i48[3]=-5000000000' \
        --set 'wv2.i96[1]=-7' --set 'vb2.b16[3]=1' --set 'pr0.i8[7]=-2'";
    shell.prints(
        edits,
        &[
            ("v3.f16[5]", "3.0"),
            ("v3.f16[2 + 2] * 4", "-2.0"),
            ("v3.2", "1107343360 (0x4200b800)"),
            ("wv1.i48[3]", "-5000000000"),
            ("wv1.i48[4]", "0"),
            ("wv2.i96[1]", "-7"),
            ("vb2.0", "192"),
            ("vb2.b16[3]", "1"),
            ("pr0.i8", "{0, 0, 0, 0, 0, 0, 0, -2}"),
        ],
    );
    shell
        .ask(
            "run",
            &format!("{edits} --expect 'op:ivp_addnxf16 if v3.f16[5] == 3'"),
        )
        .expect(0, &[]);
    shell
        .ask("why", &format!("{edits} 'v3.f16[5]'"))
        .expect(0, &["v3.f16[5] = 3.0, by", "sets v1.f16[5]"]);
    shell.ask("state", edits).expect(0, &["v3.f16[4]", "-0.5"]);
    let state = &shell.ask("state", &format!("{edits} --json")).json()[0];
    assert_eq!(
        (&state["vb"]["vb2"][0], &state["lane_types"]["v3"]),
        (&192.into(), &"f16".into())
    );
    assert!(
        ["v", "wv", "u", "gr", "pr"]
            .iter()
            .all(|file| state[file].is_object())
    );

    for (edit, words) in [
        ("v1.f16[32]=1", "v1.f16 has lanes 0 to 31"),
        ("v1.i48[0]=1", "`i48` is not a type of v1's lanes"),
        ("v1.i8[0]=300", "300 does not fit 8 bits"),
        ("vb1.b8[0]=2", "a mask's lane is 0 or 1"),
    ] {
        shell
            .ask("run", &format!("--target generic --set '{edit}'"))
            .expect(2, &[words]);
    }
    shell
        .ask("print", "--target generic 'v1.f16[32]'")
        .expect(2, &["lanes 0 to 31"]);
}
