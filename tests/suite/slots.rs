//! Running bundles.

use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::{Addr, Region};
use q7dbg::analysis;
use q7dbg::isa::flix::{Bundle, Encoding, OperationRow};
use q7dbg::isa::meaning::Action;
use q7dbg::isa::{Grade, Operation, Role, Special};
use q7dbg::model::event::{Event, StopReason};
use q7dbg::model::{Activity, Cell, Place};
use q7dbg::search::Outcome;
use q7dbg::timeline::Timeline;
use std::collections::BTreeMap;

/// What some code changes: registers and stored bytes by name, and whether it jumps.
#[derive(Debug, Default, PartialEq)]
struct Changes {
    values: BTreeMap<String, u32>,
    jumps: bool,
}

const HERE: Addr = Addr(0x1_0000);

fn run_at_here(encoding: Encoding, registers: &[u32; 17], code: &str) -> Timeline {
    let loads: String = (0..16)
        .map(|number| format!("li a{number}, {}\n", registers[number]))
        .collect();
    let source = format!(".flix {encoding}; li a2, {}; wsr.sar a2; {loads} j here; .section .here, \"ax\"; .place .here, {HERE}; here: {code}; 9:
        .data; .rept 200; .word 0x80c1e2f3, 0x1234567, 5; .endr", registers[16] % 33);
    let mut recipe = firmware_recipe(firmware(&source), target("generic"));
    recipe.options.flix = Some(encoding);
    recipe.options.max_steps = 37;
    recipe.record().unwrap()
}

/// `None` if it does not complete.
fn changes(run: &Timeline) -> Option<Changes> {
    let (_, Event::Step(step)) = matching(run, &format!("pc:{HERE}")).remove(0) else {
        return None;
    };
    let mut changes = Changes {
        jumps: step.next != step.end(),
        ..Changes::default()
    };
    step.register_writes(|register, value| {
        if !matches!(
            register,
            q7dbg::model::Register::Special(Special::Lbeg | Special::Lend)
        ) {
            changes
                .values
                .insert(register.name(step.window), value.unwrap());
        }
    });
    Event::Step(step).writes(|write| {
        let Region { base, size } = write.span().region;
        let bytes = Cell::values(&final_cells(run, 0, Region::new(base, size)));
        changes.values.extend(
            (0..)
                .zip(bytes)
                .map(|(offset, byte)| ((base + offset).to_string(), byte.into())),
        );
    });
    Some(changes)
}

/// As a scalar instruction. An immediate that only a slot can hold makes that impossible.
fn alone(operation: &Operation) -> Option<String> {
    let text = operation
        .syntax(HERE, &|_| "9f + 8".into())
        .to_string()
        .replace(".w15", "");
    q7dbg::asm::assemble("", &format!("{text}; 9:"), &[])
        .ok()
        .map(|_| text)
}

fn has_a_twin(row: &&OperationRow) -> bool {
    row.op.is_some() && row.grade != Grade::Listed
}

fn random_bundle(
    encoding: Encoding,
    picks: &[prop::sample::Index; 7],
    bits: u128,
) -> Option<Bundle> {
    let format = picks[0].get(encoding.formats());
    let mut bundle = format.pattern.value;
    for (slot, pick) in format.slots.iter().zip(&picks[1..]) {
        let rows: Vec<_> = slot.rows.iter().filter(has_a_twin).collect();
        let row = *pick.get(Some(&rows).filter(|rows| !rows.is_empty())?);
        let operands = row.fields.iter().flat_map(|field| {
            field
                .positions
                .iter()
                .take(if field.role == Role::Number { 6 } else { 16 })
        });
        bundle |=
            row.pattern.value | bits & operands.map(|position| 1u128 << position).sum::<u128>();
    }
    Some(Bundle::decode(
        &bundle.to_le_bytes()[..format.length as usize],
        encoding,
    ))
    .filter(|bundle| bundle.table.is_some() && bundle.obstacle().is_none())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_bundle_does_what_its_operations_do_alone_from_the_old_state(
        encoding in prop::sample::select(&Encoding::BOTH),
        picks: [prop::sample::Index; 7],
        bits: u128,
        registers in prop::array::uniform(prop_oneof![
            (0x2_0000..0x2_0100u32).prop_map(|word| 4 * word),
            (0..4u32).prop_map(|word| 4 * word),
            any::<u32>(),
        ]),
    ) {
        let bundle = random_bundle(encoding, &picks, bits);
        let scalars: Option<Vec<_>> =
            bundle.and_then(|bundle| bundle.operations().iter().flatten().map(alone).collect());
        prop_assume!(scalars.is_some());
        let bundle = bundle.unwrap();
        let scalars = scalars.unwrap();
        let bytes = &bundle.bits.to_le_bytes()[..bundle.length as usize];
        let code = format!(".bundle \"{}\"", q7dbg::text::hex_bytes(bytes));
        let together = changes(&run_at_here(encoding, &registers, &code));
        let each = scalars
            .iter()
            .map(|text| changes(&run_at_here(encoding, &registers, text)));
        let merged = each.into_iter().try_fold(Changes::default(), merge);
        let lands_next = bundle
            .operations()
            .iter()
            .flatten()
            .any(|operation| operation.target(HERE) == Some(HERE + bundle.length));
        prop_assume!(!lands_next);
        prop_assert_eq!(together, merged, "{:?}", scalars);
    }
}

/// `None` for a fault, or a clash.
fn merge(mut all: Changes, more: Option<Changes>) -> Option<Changes> {
    let more = more.filter(|more| !(all.jumps && more.jumps))?;
    let clashes = more
        .values
        .keys()
        .any(|name| !name.starts_with("0x") && all.values.contains_key(name));
    all.jumps |= more.jumps;
    all.values.extend(more.values);
    (!clashes).then_some(all)
}

#[test]
fn slots_swap_registers_and_why_sees_inside() {
    let run = run_code("movi a2, 2; movi a3, 3; { or a2, a3, a3; or a3, a2, a2 }; halt 0");
    let state = final_core(&run, 0);
    assert_eq!([state.a(2), state.a(3)], [3, 2]);
    let chain = analysis::why(
        &run,
        Place::Register(core(0), state.window().register(2)),
        run.last(),
    )
    .unwrap();
    assert_eq!(chain.links[1].event, first(&run, "op:movi value:3"));
    assert_eq!(
        first(&run, "op:or reg:a3 format:bundle"),
        chain.links[0].event
    );
}

#[test]
fn a_fault_in_one_slot_undoes_all() {
    let run = run_code("movi a3, 1; { l32i a2, a3, 0; movi a4, 4 }");
    assert_eq!(
        (
            final_core(&run, 0).a(4),
            final_core(&run, 0).special(Special::Exccause)
        ),
        (0, 0x102)
    );
}

#[test]
fn two_slots_that_write_one_register_are_a_stop() {
    let run = run_code("{ movi a2, 1; movi a2, 2 }");
    assert!(
        matches!(final_core(&run, 0).activity, Activity::Stopped(stop) if matches!(stop.reason, StopReason::SlotsClash { .. }))
    );
    assert!(sentences(&run, "stop")[0].contains("slots 0 and 1 write one register"));
}

#[test]
fn the_operations_that_only_bundles_have() {
    let run = run_code("li a2, 0x11223344; li a3, 0x11003300; movi a7, 3; { byteswap a4, a2 }; { bytematch a5, a2, a3 }
        1: { brdec.p a7, 1b; addi a6, a6, 1 }; halt 0");
    assert_eq!(
        [4, 5, 6, 7].map(|number| final_core(&run, 0).a(number)),
        [0x4433_2211, 0xFF00_FF00, 3, 0]
    );
    assert!(sentences(&run, "op:bytematch")[0].ends_with("slot 2 is assumed"));
    assert_eq!(
        Outcome::of(&run).assumed,
        matching(&run, "\"is assumed\"").len() as u64
    );
}

#[test]
fn every_row_that_should_run_has_a_meaning() {
    let slots = Encoding::BOTH
        .into_iter()
        .flat_map(Encoding::formats)
        .flat_map(|format| &format.slots);
    for row in slots
        .flat_map(|slot| &slot.rows)
        .filter(|row| !matches!(row.grade, Grade::Listed | Grade::Measured))
    {
        // All ones would make a field that passes bit 31.
        let runs = |bits| !matches!(row.read(bits).meaning().action, Action::NotModelled);
        // A selection runs only for the patterns that are known.
        let last = row.fields.last();
        let mut patterns = (0..64).filter_map(|number| last?.write(number));
        assert!(
            runs(0) || runs(u128::MAX) || patterns.any(runs),
            "{}",
            row.mnemonic
        );
    }
}
