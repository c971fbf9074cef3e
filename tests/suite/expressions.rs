//! Random C expressions, against the host's compiler.
//!
//! The host's `long` has 64 bits, so no expression names that type. An expression to which C gives no
//! result is left out, once q7dbg has refused it.

use crate::common::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use q7dbg::expr::Context;
use q7dbg::search::At;
use q7dbg::session::Debugger;

const LITERALS: &[&str] = &[
    "0",
    "1",
    "3",
    "7",
    "31",
    "010",
    "0b101",
    "255",
    "65536",
    "2147483647",
    "2147483648",
    "3000000000",
    "0x7fffffff",
    "0x80000000",
    "0xffffffffu",
    "0x100000000",
    "0xffffffffffffffff",
    "5u",
    "5ll",
    "9ULL",
    "16777217",
    "0.1f",
    "0.1",
    ".5",
    "2.",
    "1e-3",
    "1e10f",
    "0x1.8p3",
    "'a'",
    r"'\n'",
    r"'\x80'",
    r"'\''",
    r"'\177'",
];
const TYPES: &[&str] = &[
    "char",
    "signed char",
    "char unsigned",
    "short",
    "unsigned short int",
    "int",
    "unsigned",
    "long long",
    "long unsigned long int",
    "float",
    "double",
    "_Bool",
];
const OPERATORS: &[&str] = &[
    "+", "-", "*", "/", "%", "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "&", "|", "^", "&&",
    "||",
];
const VARIABLES: &str = "
    signed char tiny = -5; unsigned short half = 65000; long long wide = -7000000000; float ratio = 0.3f; _Bool yes = 1;
    enum plain { ZERO, FIVE = 5 } plain = FIVE; enum minus { BELOW = -2, ABOVE } minus = BELOW;
    struct { int low : 3; unsigned few : 5, all : 32; unsigned long long small : 7; } bits = {-3, 30, 0xF0000000, 100};
    short table[2][3] = {{1, -2, 3}, {4, 5, -6}}, *inside = &table[1][1];";
const OPERANDS: &[&str] = &[
    "tiny",
    "half",
    "wide",
    "ratio",
    "yes",
    "plain",
    "FIVE",
    "minus",
    "BELOW",
    "bits.low",
    "bits.few",
    "bits.all",
    "bits.small",
    "table[1][2]",
    "inside[-1]",
    "*(*table + 1)",
    "(int)(inside - table[1])",
    "1[inside]",
    "(inside > table[1])",
];
const PRINTER: &str = r#"
    int printf(const char *, ...);
    #define SHOW(e) printf(_Generic((e), int: "int %d\n", unsigned: "unsigned int %u\n", long: "long long %ld\n", long long: "long long %lld\n", \
        unsigned long: "unsigned long long %lu\n", unsigned long long: "unsigned long long %llu\n", float: "float %.17g\n", double: "double %.17g\n"), (e));
"#;

/// Some have no brackets, so that the precedence is tested too.
fn expression(leaves: Vec<&'static str>) -> impl Strategy<Value = String> {
    select(leaves).prop_map(str::to_owned).prop_recursive(4, 16, 3, |inner| {
        prop_oneof![
            3 => (inner.clone(), select(OPERATORS), inner.clone()).prop_map(|(a, operator, b)| format!("({a} {operator} {b})")),
            2 => (inner.clone(), select(OPERATORS), inner.clone()).prop_map(|(a, operator, b)| format!("{a} {operator} {b}")),
            1 => (select(&["-", "+", "~", "!"][..]), inner.clone()).prop_map(|(operator, a)| format!("{operator} {a}")),
            2 => (select(TYPES), inner.clone()).prop_map(|(to, a)| format!("({to}){a}")),
            1 => (inner.clone(), inner.clone(), inner).prop_map(|(test, a, b)| format!("({test} ? {a} : {b})")),
        ]
    })
}

fn agree(context: &Context, leaves: Vec<&'static str>) {
    let mut runner = TestRunner::new(seeded(1500));
    let strategy = expression(leaves);
    let mut ours = Vec::new();
    for _ in 0..runner.config().cases {
        let typed = format!("+({})", strategy.new_tree(&mut runner).unwrap().current());
        match context.value_of(&typed) {
            Ok(value) => ours.push((
                typed,
                value.of_type.to_string(),
                context.literal_of(&value).unwrap(),
            )),
            Err(error) => {
                let causes = ["no result", "by zero", "not an integer"];
                assert!(
                    causes.iter().any(|cause| error.to_string().contains(cause)),
                    "{typed}: {error}"
                );
            }
        }
    }
    assert!(ours.len() > runner.config().cases as usize / 2);
    let calls: String = ours
        .iter()
        .map(|(typed, ..)| format!("SHOW({typed})\n"))
        .collect();
    let shell = Shell::new();
    shell.write(
        "a.c",
        format!("{VARIABLES}{PRINTER}int main(void) {{\n{calls}}}\n"),
    );
    let theirs = shell
        .run("cc -w -funsigned-char -fwrapv -ffp-contract=off a.c -o a && ./a")
        .expect(0, &[])
        .out;
    assert_eq!(theirs.lines().count(), ours.len());
    for ((typed, of_type, value), line) in ours.iter().zip(theirs.lines()) {
        let (their_type, their_value) = line.rsplit_once(' ').unwrap();
        let as_float = |text: &str| Some(text.parse::<f64>().unwrap()).filter(|n| !n.is_nan());
        let is_same = if ["float", "double"].contains(&their_type) {
            as_float(value) == as_float(their_value)
        } else {
            value == their_value
        };
        assert!(
            of_type == their_type && is_same,
            "{typed} is {line}, not {of_type} {value}"
        );
    }
}

#[test]
fn literals_casts_and_operators_agree_with_the_hosts_compiler() {
    agree(
        &Context::without_run(run_code("halt 0").symbols()),
        LITERALS.to_vec(),
    );
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn variables_agree_with_the_hosts_compiler() {
    let shell = workshop("values", "-nostdlib -Wl,-Ttext=0,-e,_start start.s");
    let run = run_elf(
        shell
            .write("a.c", format!("{VARIABLES} void run(void) {{}}"))
            .build("a.c")
            .read("a.elf"),
    );
    let debugger = Debugger::at(run, &At::End).unwrap();
    agree(
        &debugger.context().unwrap(),
        [OPERANDS, &LITERALS[..16]].concat(),
    );
}
