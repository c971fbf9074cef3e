//! What each vector and floating-point operation gives.

use crate::common::*;
use half::f16;
use proptest::prelude::*;
use q7dbg::isa::flix::Encoding;
use q7dbg::isa::meaning::Action;
use q7dbg::isa::{Role, WideRegister};
use q7dbg::model::CoreState;
use q7dbg::run::{RunError, Verdict, verify};
use q7dbg::text::bytes_from_hex;
use std::collections::BTreeSet;

/// The core after `code`, in which `data` has these bytes. The first turn of a loop is recorded through
/// the bus, and a run that keeps nothing goes through the handlers, so this checks that they agree.
fn after(code: &str, data: &[u8]) -> CoreState {
    let data = Vec::from_iter(data.iter().map(u8::to_string)).join(", ");
    let source = format!("li a15, data\n{code}\nhalt 0\n.data\n.align 64\ndata: .byte {data}");
    let mut recipe = firmware_recipe(firmware(&source), target("generic"));
    recipe.options.unconfirmed = true;
    let run = recipe.clone().record().unwrap();
    assert_eq!(sentences(&run, "stop").len(), 1);
    assert!(
        sentences(&run, "stop")[0].contains("halts"),
        "{:?}",
        sentences(&run, "stop,fault")
    );
    assert_eq!(verify(&run).unwrap(), Verdict::Same, "{code}");
    final_core(&run, 0)
}

/// The bytes of an operand of `lanes.tsv`, which is hex in memory order or a number.
fn bytes_of(text: &str) -> Vec<u8> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16)
            .unwrap()
            .to_le_bytes()
            .into(),
        None => bytes_from_hex(text).unwrap(),
    }
}

#[test]
fn every_sample_of_lanes() {
    let samples = table("flix/lanes.tsv");
    assert_eq!(samples.len(), 335);
    for sample in &samples {
        let [mnemonic, operands, results] = &sample[..] else {
            panic!("{sample:?}")
        };
        let row = Encoding::B
            .rows()
            .find(|row| row.mnemonic == mnemonic)
            .unwrap();
        let (mut names, mut edits) = (Vec::new(), Vec::new());
        for (position, (field, text)) in row.fields.iter().zip(operands.split(' ')).enumerate() {
            let name = match field.role {
                Role::Number => text.to_owned(),
                Role::Wide(file) => {
                    let earlier = row.fields[..position]
                        .iter()
                        .filter(|other| other.role == field.role);
                    file.register(earlier.count() as u8).to_string()
                }
                _ => format!("a{}", position + 2),
            };
            match field.role {
                Role::Number => {}
                Role::Wide(_) => {
                    let words = bytes_of(text);
                    let edit =
                        |(word, bytes)| format!("{name}.{word}={:#x}", q7dbg::isa::word_of(bytes));
                    edits.extend(words.chunks(4).enumerate().map(edit));
                }
                _ => edits.push(format!("{name}={text}")),
            }
            names.push(name);
        }

        // The formats that have a slot 4 have no known `nop` for slot 3.
        let filler = if mnemonic.ends_with("_s4") {
            "ivp_addnx16 v30, v30, v30;"
        } else {
            ""
        };
        let code = format!("{{ {filler} {mnemonic} {} }}; halt 0", names.join(", "));
        let mut recipe = firmware_recipe(firmware(&code), target("generic"));
        recipe.options.unconfirmed = true;
        let unedited = recipe.clone().record().unwrap();
        for edit in edits {
            recipe
                .add_edit(q7dbg::recipe::EditOption::Set, &edit, unedited.symbols())
                .unwrap();
        }
        let core = final_core(&recipe.record().unwrap(), 0);
        for (name, expected) in names.iter().zip(results.split(' ')) {
            let found = match name.parse::<WideRegister>() {
                Ok(register) => core.wide.bytes(register).to_vec(),
                Err(()) => u64::from(core.a(2)).to_le_bytes().into(),
            };
            assert_eq!(found, bytes_of(expected), "{code}");
        }
    }
}

#[test]
fn every_row_has_a_meaning_and_all_but_the_accesses_have_a_sample() {
    let sampled = BTreeSet::from_iter(
        table("flix/lanes.tsv")
            .into_iter()
            .map(|row| row[0].clone()),
    );
    for row in Encoding::BOTH.into_iter().flat_map(Encoding::rows) {
        // A selection runs for only some numbers, so this tries each of its last operand's.
        let last = row
            .fields
            .last()
            .into_iter()
            .flat_map(|field| (0..64).filter_map(|number| field.write(number)));
        let actions = [0]
            .into_iter()
            .chain(last)
            .map(|bits| row.read(bits).meaning().action);
        match actions
            .into_iter()
            .find(|action| !matches!(action, Action::NotModelled))
        {
            // Priming an alignment register belongs to the accesses.
            Some(Action::Vector(_)) if !row.mnemonic.contains("align") => {
                assert!(sampled.contains(row.mnemonic), "{}", row.mnemonic)
            }
            action => assert!(action.is_some(), "{}", row.mnemonic),
        }
    }
}

fn vector(core: &CoreState, name: &str) -> Vec<u8> {
    core.wide.bytes(name.parse().unwrap()).to_vec()
}

/// Runs each of `operations` on v1 and v2, with v3 as the old value of its result. It gives the results.
fn float_results(operations: &[String], inputs: &[u8]) -> Vec<Vec<u8>> {
    let line = |(number, operation): (usize, &String)| {
        let result = format!("v{}", 4 + number);
        format!(
            "{{ ivp_movvv {result}, v3 }}; {{ ivp_{} }}\n",
            operation.replace('D', &result)
        )
    };
    let loads = "{ ivp_lv2nx8_i v1, a15, 0 }; { ivp_lv2nx8_i v2, a15, 64 }; { ivp_lv2nx8_i v3, a15, 128 }\n";
    let core = after(
        &(loads.to_owned() + &String::from_iter(operations.iter().enumerate().map(line))),
        inputs,
    );
    (0..operations.len())
        .map(|number| vector(&core, &format!("v{}", 4 + number)))
        .collect()
}

/// The half that is nearest to `exact + rest`, where `rest` is too small to change `exact`. It looks among
/// all halves, so that it shares nothing with the model's rounding.
fn nearest_half(exact: f64, rest: f64) -> u16 {
    const INFINITY: u16 = 0x7C00;
    // For rounding, infinity lies where the next half would.
    let value = |bits: u16| {
        if bits == INFINITY {
            65536.0
        } else {
            f16::from_bits(bits).to_f64()
        }
    };
    let (size, rest) = (exact.abs(), rest * exact.signum());
    let (mut low, mut high) = (0, INFINITY);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        (low, high) = if value(middle) <= size {
            (middle, high)
        } else {
            (low, middle)
        };
    }
    let beyond_tie = Some(size - (value(low) + value(high)) / 2.0)
        .filter(|&over| over != 0.0)
        .unwrap_or(rest);
    let bits = if beyond_tie > 0.0 || (beyond_tie == 0.0 && low % 2 == 1) {
        high
    } else {
        low
    };
    if exact.is_nan() {
        0x7E00
    } else {
        bits | u16::from(exact.is_sign_negative()) << 15
    }
}

/// Random bits seldom tie or cancel, so most lanes get few bits and like exponents.
fn float_bits<const BITS: u32>() -> impl Strategy<Value = u32> {
    let (one, kept) = if BITS == 16 {
        (0x3800, 0x8FFF)
    } else {
        (0x3F00_0000, 0x81FF_FFFF)
    };
    prop_oneof![
        any::<u32>(),
        any::<u32>().prop_map(move |bits| one | bits & kept),
        (any::<u32>(), 0..BITS).prop_map(|(bits, zeros)| bits >> zeros << zeros),
        (any::<u32>(), 0..BITS).prop_map(|(bits, zeros)| bits & u32::MAX >> (32 - BITS) >> zeros),
    ]
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn singles_are_the_hosts(lanes in prop::collection::vec(float_bits::<32>(), 48)) {
        type Host = fn(f32, f32, f32) -> f32;
        let cases: [(&str, Host); 9] = [
            ("addn_2xf32 D, v1, v2", |a, b, _| a + b),
            ("subn_2xf32 D, v1, v2", |a, b, _| a - b),
            ("muln_2xf32 D, v1, v2", |a, b, _| a * b),
            ("mulan_2xf32 D, v1, v2", f32::mul_add),
            ("mulsnn_2xf32 D, v1, v2", |a, b, d| (-a).mul_add(b, d)),
            ("mkdadjn_2xf32 D, v1", |a, _, d| a / d),
            ("minn_2xf32 D, v1, v2", |a, b, _| if a < b { a } else { b }),
            ("firoundn_2xf32 D, v1", |a, _, _| a.round()),
            ("floatn_2x32 D, v1, 3", |a, _, _| a.to_bits() as i32 as f32 / 8.0),
        ];
        let inputs = Vec::from_iter(lanes.iter().flat_map(|lane| lane.to_le_bytes()));
        let results = float_results(&cases.map(|case| case.0.to_owned()), &inputs);
        for ((name, host), found) in cases.iter().zip(results) {
            for (lane, found) in found.chunks(4).map(q7dbg::isa::word_of).enumerate() {
                let [a, b, d] = [0, 16, 32].map(|first| f32::from_bits(lanes[first + lane]));
                let expected = Some(host(a, b, d)).filter(|value| !value.is_nan());
                prop_assert_eq!(found, expected.map_or(0x7FC0_0000, f32::to_bits), "{} of {} {} {}", name, a, b, d);
            }
        }
    }

    #[test]
    fn halves_are_rounded_once(lanes in prop::collection::vec(float_bits::<16>(), 96)) {
        // Doubles hold every sum and product of two halves exactly. A fused sum needs a second double.
        fn fused(a: f64, b: f64, d: f64) -> (f64, f64) {
            let (small, large) = if (a * b).abs() < d.abs() { (a * b, d) } else { (d, a * b) };
            (large + small, small - (large + small - large))
        }
        type Host = fn(f64, f64, f64) -> (f64, f64);
        let cases: [(&str, Host); 8] = [
            ("addnxf16 D, v1, v2", |a, b, _| (a + b, 0.0)),
            ("subnxf16 D, v1, v2", |a, b, _| (a - b, 0.0)),
            ("mulnxf16 D, v1, v2", |a, b, _| (a * b, 0.0)),
            ("mulanxf16 D, v1, v2", fused),
            ("mulsnnxf16 D, v1, v2", |a, b, d| fused(-a, b, d)),
            ("mkdadjnxf16 D, v1", |a, _, d| (a / d, 0.0)),
            ("mksadjnxf16 D, v1", |a, _, _| (a.sqrt(), 0.0)),
            ("rsqrt0nxf16 D, v1", |a, _, _| (1.0 / a.sqrt(), 0.0)),
        ];
        let inputs = Vec::from_iter(lanes.iter().flat_map(|&lane| (lane as u16).to_le_bytes()));
        let results = float_results(&cases.map(|case| case.0.to_owned()), &inputs);
        for ((name, host), found) in cases.iter().zip(results) {
            for (lane, found) in found.chunks(2).map(q7dbg::isa::word_of).enumerate() {
                let [a, b, d] = [0, 32, 64].map(|first| f16::from_bits(lanes[first + lane] as u16).to_f64());
                let (exact, rest) = host(a, b, d);
                prop_assert_eq!(found as u16, nearest_half(exact, rest), "{} of {} {} {}", name, a, b, d);
            }
        }
    }

    /// The copy is repeated, since only its later turns go through the handlers. It may cross a page.
    #[test]
    fn an_unaligned_stream_copies_exactly_its_bytes(
        data in prop::collection::vec(any::<u8>(), 400),
        from in 0..100_usize,
        to in 0x40_0F00..0x40_1040_u32,
        count in -3..200_i32,
        is_narrow: bool,
    ) {
        let (shape, size) = if is_narrow { ("nx8s", 32) } else { ("2nx8", 64) };
        let code = format!(
            "movi a7, 3; loop a7, 1f; addi a2, a15, {from}; li a3, {to}; li a4, {count}
            {{ ivp_la{shape}_ip v1, u0, a2 }}; {{ ivp_lav{shape}_xp v2, u0, a2, a4 }}
            {{ ivp_sa{shape}_ip v1, u1, a3 }}; {{ ivp_sav{shape}_xp v2, u1, a3, a4 }}
            1: li a5, {to}
            {{ ivp_la2nx8_ip v3, u0, a5 }}; {{ ivp_la2nx8_ip v4, u0, a5 }}; {{ ivp_la2nx8_ip v5, u0, a5 }}"
        );
        let (core, moved) = (after(&code, &data), size + count.clamp(0, size as i32) as usize);
        let mut expected = data[from..][..moved].to_vec();
        expected.resize(192, 0);
        prop_assert_eq!(["v3", "v4", "v5"].map(|name| vector(&core, name)).concat(), expected);
        prop_assert_eq!((core.a(2) - core.a(15), core.a(3) - to), ((from + moved) as u32, moved as u32));
    }
}

#[test]
fn each_kind_of_load_lays_out_its_lanes() {
    let data = Vec::from_iter((0..=255).map(|byte: u8| byte.wrapping_add(0x7E)));
    let repeated = |lane: &[u8]| lane.repeat(64 / lane.len());
    let padded = |lane: &[u8]| [lane, &[0; 64][lane.len()..]].concat();
    let extended = |width: usize, is_signed: bool| {
        let sign = |lane: &[u8]| {
            if is_signed && lane[width - 1] >= 0x80 {
                0xFF
            } else {
                0
            }
        };
        Vec::from_iter(
            data[..32]
                .chunks(width)
                .flat_map(|lane| [lane, &vec![sign(lane); width]].concat()),
        )
    };
    let gathered = |width: usize| {
        Vec::from_iter((0..32).flat_map(|lane| padded(&data[3 * lane..][..width])[..2].to_vec()))
    };
    let offsets = "{ ivp_seqnx16 v2 }; { ivp_addnx16 v3, v2, v2 }; { ivp_addnx16 v2, v3, v2 }";
    for (code, register, expected) in [
        (
            "{ ivp_lv2nx8_i v1, a15, 128 }",
            "v1",
            data[128..192].to_vec(),
        ),
        (
            "movi a3, 64; { ivp_lv2nx8_x v1, a15, a3 }",
            "v1",
            data[64..128].to_vec(),
        ),
        (
            "{ ivp_lv2nx8_ip v1, a15, 128 }; { ivp_lv2nx8_ip v1, a15, -128 }",
            "v1",
            data[128..192].to_vec(),
        ),
        ("{ ivp_lvnx8s_i v1, a15, 0 }", "v1", extended(1, true)),
        ("{ ivp_lvnx8u_i v1, a15, 0 }", "v1", extended(1, false)),
        ("{ ivp_lvn_2x16s_i v1, a15, 0 }", "v1", extended(2, true)),
        ("{ ivp_lan_2x16u_ip v1, u0, a15 }", "v1", extended(2, false)),
        (
            "movi a3, 5; { ivp_la2nx8_xp v1, u0, a15, a3 }; { ivp_la2nx8_ip v1, u0, a15 }",
            "v1",
            data[5..69].to_vec(),
        ),
        ("{ ivp_lsnx16_i v1, a15, 2 }", "v1", padded(&data[2..4])),
        ("{ ivp_lsn_2x32_i v1, a15, 4 }", "v1", padded(&data[4..8])),
        ("{ ivp_lsrnx16_i v1, a15, 2 }", "v1", repeated(&data[2..4])),
        (
            "{ ivp_lsrn_2x32_i v1, a15, 4 }",
            "v1",
            repeated(&data[4..8]),
        ),
        ("{ ivp_lalign_i u2, a15, 64 }", "u2", data[64..128].to_vec()),
        ("{ ivp_lb2n_i vb3, a15, 8 }", "vb3", data[8..16].to_vec()),
        (
            "{ ivp_lb2n_i vb3, a15, 8 }; { ivp_sb2n_i vb3, a15, 0 }; { ivp_lv2nx8_i v1, a15, 0 }",
            "v1",
            [&data[8..16], &data[8..64]].concat(),
        ),
        (
            "{ ivp_ssnx16_i v9, a15, 2 }; { ivp_lv2nx8_i v1, a15, 0 }",
            "v1",
            [&data[..2], &[0; 2], &data[4..64]].concat(),
        ),
        (
            &format!("{offsets}; {{ ivp_gatheranx8u gr1, a15, v2 }}"),
            "gr1",
            gathered(1),
        ),
        (
            &format!("{offsets}; {{ ivp_gatheranx16 gr1, a15, v2 }}"),
            "gr1",
            gathered(2),
        ),
        (
            &format!(
                "{offsets}; movi a3, 2; {{ ivp_ltrsn vb0, a3 }}; {{ ivp_gatheranx16t gr1, a15, v2, vb0 }}"
            ),
            "gr1",
            padded(&gathered(2)[..4]),
        ),
    ] {
        let twice = format!("mov a14, a15; movi a7, 2; loop a7, 1f; mov a15, a14; {code}\n1:");
        assert_eq!(vector(&after(&twice, &data), register), expected, "{code}");
    }
}

#[test]
fn all_slots_read_their_vectors_before_any_writes() {
    let code = "movi a7, 3; { ivp_movvint16 v1, 1 }; loop a7, 1f
        { ivp_sv2nx8_i v1, a15, 0; ivp_lv2nx8_i v2, a15, 0; ivp_addnx16 v1, v1, v1 }\n1:";
    let recipe = firmware_recipe(
        firmware(&format!("li a15, 0x400000; {code} halt 0")),
        target("generic"),
    );
    for run in [
        recipe.clone().record().unwrap(),
        recipe.skim(Vec::new(), |_| Ok::<_, RunError>(())).unwrap(),
    ] {
        let core = final_core(&run, 0);
        assert_eq!(["v1", "v2"].map(|name| vector(&core, name)[0]), [8, 2]);
    }
}
