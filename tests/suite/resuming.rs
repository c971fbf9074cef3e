//! A machine is a value: rebuilt at any event, it goes on as it did before.
use crate::common::*;
use proptest::prelude::*;
use q7dbg::recipe::EditOption;
use q7dbg::run::Recording;
use q7dbg::timeline::Timeline;
use std::sync::LazyLock;

/// Between them they have every phase, eight cores, several requests, poison and a long run of
/// stores.
static RUNS: LazyLock<[Timeline; 4]> = LazyLock::new(|| {
    let poisoned = assemble("_start: entry a1, 32; nop.n");
    let tiles = Shell::new();
    tiles.run("q7dbg record sample:tiles -o a.q7t");
    let runs = [
        sample("pool", &["0x7c", "0xf0:2"]),
        recipe(poisoned, &["1"]).record().unwrap(),
        BUSY.clone(),
        open_trace(tiles.read("a.q7t")).unwrap(),
    ];
    // An edit may make a run endless.
    runs.map(|run| {
        let mut recipe = run.recipe().clone();
        recipe.options.max_steps = 500_000;
        recipe.record().unwrap()
    })
});

#[test]
fn a_late_checkpoint_shares_the_past() {
    let checkpoint = BUSY.checkpoint_before(BUSY.last()).unwrap().unwrap();
    assert_eq!(
        checkpoint.next,
        BUSY.summaries().next_back().unwrap().events.start
    );
}

const EDITS: [(EditOption, &str); 8] = [
    (EditOption::Set, "a2=0x1234"),
    (EditOption::Set, "a7=1"),
    (EditOption::Set, "0x81000=7"),
    (EditOption::Set, "sar=3"),
    (EditOption::Set, "data-scratch@0xbe000=1"),
    (EditOption::Stub, "START=5"),
    (EditOption::Skip, "START+3"),
    (EditOption::Interrupt, "3"),
];

proptest! {
 #![proptest_config(seeded(40))]

 #[test]
 fn a_fork_at_any_event_is_a_fresh_run_with_that_edit(run in 0..4usize, at: prop::sample::Index, edit in prop::sample::select(&EDITS[..])) {
  let past = open_trace(trace_bytes(&RUNS[run])).unwrap();
  let index = at.index(past.count() as usize);
  let mut recipe = past.recipe().clone();
  let start = ["sum_down", "main", "churn", "my_rows"][run];
  recipe.add_edit(edit.0, &format!("{}@{index}", edit.1.replace("START", start)), past.symbols()).unwrap();
  let fork = Recording::fork(&past, recipe.clone()).unwrap().finish().unwrap();
  prop_assert!(saved(&fork) == trace_bytes(&recipe.record().unwrap()));
  for index in (0..=index as u64).rev().take(50).map(q7dbg::model::EventIndex) { prop_assert_eq!(&*fork.event(index).unwrap(), &*past.event(index).unwrap()); }
 }
}
