use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::Addr;
use q7dbg::model::{Bank, Cell, EventIndex, State};
use q7dbg::search::Outcome;

fn event_index() -> impl Strategy<Value = EventIndex> {
    let starts = BUSY.summaries().skip(1).map(|summary| summary.events.start);
    let edges: Vec<_> = starts
        .flat_map(|start| [start - 2, start - 1, start])
        .collect();
    let at_a_chunks_edge = prop::sample::select(edges);
    prop_oneof![busy_event(), at_a_chunks_edge]
}

#[test]
fn the_run_is_long_enough_for_pages_to_be_saved_whole() {
    assert!(
        BUSY.summaries().count() > 17,
        "{}",
        BUSY.summaries().count()
    );
    assert_eq!(Outcome::of(&BUSY).failures, 0);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_route_to_an_event_gives_the_fold_of_the_log(
        route in prop::collection::vec(event_index(), 1..6),
        start in 0x80f00..0x85000u32,
    ) {
        let reopened = open_trace(trace_bytes(&BUSY)).unwrap();
        let span = Bank::Private(core(0)).at(Addr(start)).span(0x1800);
        route
            .iter()
            .for_each(|&index| drop(reopened.read(index + 1, span).unwrap()));

        let mut state = State::default();
        let mut cells = vec![Cell::default(); 0x1800];
        let at = route[0];
        for (index, event) in (at + 1).past().iter().zip(&*BUSY_EVENTS) {
            state.apply(index, event);
            event.writes(|write| write.apply_to(span.start(), &mut cells));
        }
        for timeline in [&reopened, &*BUSY] {
            prop_assert!(timeline.state_after(at).unwrap() == state);
            prop_assert!(at == timeline.last() || timeline.state_before(at + 1).unwrap() == state);
            prop_assert!(timeline.read(at + 1, span).unwrap() == cells);
            let sampled = timeline
                .sample(
                    at + 1,
                    span.bank,
                    &[Addr(start), Addr(start + 0x777), Addr(start + 0x17ff)],
                )
                .unwrap();
            prop_assert_eq!(sampled, [cells[0], cells[0x777], cells[0x17ff]]);
        }
    }
}
