//! What went wrong: the cause, the runtime's own log line, and what to try.

use super::pieces::drawing;
use super::{Drawing, relocation};
use crate::tui::action::Action;
use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::isa::Special;
use q7dbg::model::event::{Event, Fault, Finding, Rejection, Severity};
use q7dbg::timeline::Gravity;

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .chain(['.'])
        .collect()
}

/// The log lines and the advice for the current event.
pub fn help(scene: &Scene) -> Lines {
    let analysed = scene
        .moment
        .error
        .as_ref()
        .map(|(_, finding)| Event::Finding(finding.clone().into()));
    let event = analysed.as_ref().unwrap_or(&scene.moment.event);
    let logged = event
        .log_lines()
        .into_iter()
        .flat_map(|line| scene.prose(Ink::Comment, &format!("The runtime logs: {line}")));
    let advice = event
        .advice(scene.symbols())
        .map(|advice| scene.prose(Ink::Good, &format!("What to try: {advice}")));
    let offer = scene.remedy.map(|remedy| {
        scene.prose(
            Ink::Focus,
            &format!(
                "Press {} to run it again {remedy}.",
                scene.keymap.label(Action::Remedy)
            ),
        )
    });
    let effect = event
        .on_a_device()
        .map(|effect| scene.prose(Ink::Comment, &format!("On a device {effect}.")));
    logged
        .chain(effect.into_iter().chain(advice).chain(offer).flatten())
        .collect()
}

/// The RELA entry behind the problem, if there is one.
fn entry(scene: &Scene) -> Lines {
    let found = scene.moment.relocation.iter().find_map(|event| {
        if let Event::Reloc(rela) = &**event {
            Some(rela)
        } else {
            None
        }
    });
    found
        .map(|rela| relocation::entry_fields(scene, rela))
        .unwrap_or_default()
}

pub fn finding(scene: &Scene, finding: &Finding) -> Drawing {
    let code = finding.code();
    let is_error = finding.severity() == Severity::Error;
    let message = scene.prose(
        if is_error { Ink::Error } else { Ink::Warning },
        &capitalised(&finding.message(scene.symbols())),
    );
    if let Finding::SpinWait {
        kernel,
        waiters,
        returned,
        gave_up_after,
    } = finding
    {
        let outcome = gave_up_after.map_or("hangs".into(), |turns| {
            format!("gave up after {turns} turns")
        });
        return drawing(
            format!("Error: {code}: {kernel} {outcome}"),
            [super::kernel::hang(scene, waiters, returned), help(scene)],
        );
    }
    let message = if let Finding::DataRace(race) = finding {
        super::race::accesses(scene, race)
    } else {
        message
    };
    drawing(
        format!("{}: {code}", if is_error { "Error" } else { "Warning" }),
        [message, help(scene), entry(scene)],
    )
}

pub fn status(scene: &Scene, rejection: &Rejection) -> Drawing {
    let silence = if rejection.log_line().is_none() {
        scene.prose(Ink::Comment, "The runtime logs nothing for this.")
    } else {
        Vec::new()
    };
    let title = format!("The loader gives up with status {}", rejection.status());
    drawing(
        title,
        [
            scene.prose(Ink::Error, &capitalised(&rejection.cause())),
            silence,
            help(scene),
            entry(scene),
        ],
    )
}

pub fn fault(scene: &Scene, fault: &Fault) -> Drawing {
    let symbols = scene.symbols();
    let code = fault.cause.exccause();
    let event = &scene.moment.event;
    let is_failure = Gravity::of(scene.timeline(), event.index, event).is_some();
    let instruction = fault
        .code
        .map_or(String::new(), |code| code.text(fault.pc, symbols));
    let facts = vec![
        scene.fact("EPC", symbols.describe(fault.pc), instruction),
        scene.fact(
            "EXCCAUSE",
            format!("{code:#05x}"),
            Special::Exccause.decoded(code),
        ),
        scene.fact("EXCVADDR", fault.address, ""),
    ];
    drawing(
        format!("Core {} faults", fault.core),
        [
            scene.prose(
                if is_failure { Ink::Error } else { Ink::Warning },
                &capitalised(&fault.cause.explanation(fault.address)),
            ),
            scene
                .timeline()
                .operands_remark()
                .map(|remark| scene.remark(remark))
                .unwrap_or_default(),
            if is_failure {
                help(scene)
            } else {
                scene.remark("It goes to a handler, and does not fail the run by itself.")
            },
            facts,
        ],
    )
}
