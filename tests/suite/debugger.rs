//! The debugger, with no screen.
use crate::common::*;
use q7dbg::model::{Bank, Place};
use q7dbg::query::Direction::{Backward, Forward};
use q7dbg::search::Query;
use q7dbg::session::{self, Debugger, Motion, OpenedFile, Stride, Where};

#[test]
fn it_continues_to_breakpoints_steps_and_retraces() {
    let run = sample("pool", &["0xf0:2"]);
    let mut debugger = Debugger::new(run.clone());
    let id = debugger
        .marks
        .add_breakpoint(Query::parse("in:triangle call", &run).unwrap());
    debugger.go(Motion::Continue(Forward)).unwrap();
    assert_eq!(debugger.cursor(), first(&run, "in:triangle call"));
    assert_eq!(debugger.breakpoint_here().unwrap().0, id);

    debugger.go(Motion::Stride(Stride::Over, Forward)).unwrap();
    assert_eq!(debugger.cursor(), first(&run, "in:triangle op:or"));
    assert!(debugger.retrace(Backward) && !debugger.retrace(Backward));
    assert_eq!(debugger.cursor(), first(&run, "poison"));
}

#[test]
fn a_name_means_the_scratch_until_the_library_is_loaded() {
    let run = sample("tiny", &[]);
    let mut debugger = Debugger::new(run.clone());
    let bank = |debugger: &Debugger| match debugger.place("pointer", Where::Usual).unwrap() {
        Place::Bytes(span) => span.bank,
        other => panic!("{other:?}"),
    };
    assert_eq!(bank(&debugger), Bank::Scratch(q7dbg::target::Side::Data));
    debugger.seek(run.last());
    debugger.pick_core(Some(core(3)));
    assert_eq!(bank(&debugger), Bank::Private(core(3)));
}

#[test]
fn a_session_needs_no_front_end_and_a_breakpoint_keeps_its_number() {
    use q7dbg::recipe::EditOption;
    use q7dbg::session::{BranchId, Session};

    let mut session = Session::open(
        sample("pool", &["0x7c"]).recipe().clone().into(),
        None,
        None,
    )
    .unwrap();
    let debugger = &mut session.branch_mut().debugger;
    let [first, second] = ["splice", "reply"].map(|words| {
        let query = Query::parse(words, debugger.timeline()).unwrap();
        debugger.marks.add_breakpoint(query)
    });
    debugger.marks.breakpoints.remove(&first);
    session.edit(EditOption::Set, "reloc:0.addend=0").unwrap();
    assert_eq!(session.current(), BranchId(2));
    assert_eq!(session.unsaved_work().unwrap(), "edits on branch 2");
    let kept = &session.branch().debugger.marks.breakpoints;
    assert_eq!(Vec::from_iter(kept.keys()), [&second]);

    let shell = Shell::new();
    let save = session.save_as(&shell.path("a.q7t"), false).unwrap();
    let saved = save.run(&session.branch().debugger.timeline().whole().unwrap());
    session.branch_mut().note_saved(saved.unwrap());
    assert_eq!(session.unsaved_work(), None);
    shell.run("q7dbg verify a.q7t").expect(0, &[]);
}

#[test]
fn a_long_run_is_checked_for_races_while_the_debugger_answers() {
    let shell = Shell::new();
    // Every core takes the partition of core 0.
    let source = include_str!("../../benches/kernel.s").replace("rsr.prid a7", "movi a7, 0");
    shell.write("racy.s", source);
    shell.run("q7dbg asm racy.s -o racy.elf").expect(0, &[]);
    shell
        .run("q7dbg record racy.elf --kernel mix --memory 0xD0000000:0x2000000 --max-steps 70000 -o racy.q7t")
        .expect(1, &[]);
    let Ok(OpenedFile::Trace(timeline)) = session::read(&shell.path("racy.q7t")) else {
        panic!("it is no trace")
    };
    assert!(timeline.count() > 500_000);

    let mut debugger = Debugger::new(timeline);
    debugger.catch_up().unwrap();
    while debugger.is_behind() {
        assert!(debugger.is_checking() && debugger.outcome().failures == 0);
        std::thread::yield_now();
        debugger.catch_up().unwrap();
    }
    assert_eq!(debugger.outcome().failures, 2);
}
