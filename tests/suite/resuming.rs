//! A machine is a value: rebuilt at any event, it goes on as it did before.
use crate::common::*;
use proptest::prelude::*;
use q7dbg::run::Recording;
use q7dbg::timeline::Timeline;
use q7dbg::trace::Store;
use std::sync::LazyLock;

/// Between them they have every phase, eight cores, several requests, poison and a long run of
/// stores.
static RUNS: LazyLock<[Timeline; 3]> = LazyLock::new(|| {
    let poisoned = assemble("_start: entry a1, 32; nop.n");
    [
        sample("pool", &["0x7c", "0xf0:2"]),
        recipe(poisoned, &["1"]).record().unwrap(),
        BUSY.clone(),
    ]
});

#[test]
fn a_late_checkpoint_shares_the_past() {
    let checkpoint = BUSY.checkpoint_before(BUSY.last()).unwrap().unwrap();
    assert_eq!(
        checkpoint.next,
        BUSY.summaries().next_back().unwrap().events.start
    );
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn a_machine_rebuilt_at_any_event_goes_on_to_the_same_trace(
        run in 0..3usize,
        at: prop::sample::Index,
    ) {
        let past = open_trace(trace_bytes(&RUNS[run])).unwrap();
        let index = at.index(past.count() as usize) as u64;
        let resumed =
            Recording::resume(&past, q7dbg::model::EventIndex(index), Store::temporary()).unwrap();
        prop_assert!(trace_bytes(&resumed.finish().unwrap()) == trace_bytes(&past));
    }
}
