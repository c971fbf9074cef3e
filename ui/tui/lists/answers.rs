//! Lists of places in the run.

use super::{Choice, Item, List, ListKind};
use crate::comparison::{self, GUTTER};
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::analysis::{Chain, Divergence};
use q7dbg::model::Bookmark;
use q7dbg::search::{Problem, Problems, Query};
use q7dbg::session::{Branch, BranchId, BreakpointId, Debugger, Marks, Session};
use q7dbg::text::grouped;
use q7dbg::timeline::{Gravity, Timeline};

const MOST_FINDINGS: usize = 5000;

fn or_else(items: Vec<Item>, otherwise: &str) -> Vec<Item> {
    if items.is_empty() {
        vec![Item::new("", otherwise).inked(Ink::Dim)]
    } else {
        items
    }
}

pub fn why(title: &str, chain: &Chain) -> List {
    let digits = chain
        .links
        .first()
        .map_or(1, |link| link.event.to_string().len());
    let margin = " ".repeat(digits + 10);
    let mut items = Vec::from_iter(
        chain
            .caveat()
            .map(|caveat| Item::new("", caveat).inked(Ink::Warning)),
    );
    for branch in chain.tree() {
        let link = branch.link;
        let kind = link.kind.to_string().replace("window-select", "window");
        let head = format!("{:>digits$} {kind:9}{}", link.event, branch.lead);
        let item = Item::new(head, branch.sentence()).hanging(format!("{margin}{}", branch.indent));
        items.push(item.choosing(Choice::Event(link.event, link.place)));
        for other in link.other_inputs.iter().filter(|_| !branch.is_repeat) {
            let follow = Choice::Follow(
                format!("{}, at event {}", other.label, link.event),
                other.question,
            );
            let item = Item::new(
                format!("{margin}{}", branch.indent),
                format!("↳ or follow {}", other.label),
            );
            items.push(item.inked(Ink::Dim).choosing(follow));
        }
    }
    for rest in &chain.rest {
        let item = Item::new(
            "",
            format!("The answer is cut here. Enter goes on with {}.", rest.label),
        );
        items.push(
            item.inked(Ink::Warning)
                .choosing(Choice::Follow(rest.label.clone(), rest.question)),
        );
    }
    List::new(
        format!("{title}: back to its origins"),
        ListKind::Choices,
        items,
    )
}

pub fn findings(timeline: &Timeline) -> Result<List> {
    let problems = Problems::analysed(timeline, MOST_FINDINGS)?;
    let item = |problem: &Problem| {
        let ink = if problem.gravity == Some(Gravity::Failure) {
            Ink::Error
        } else {
            Ink::Warning
        };
        let item = Item::new(format!("{:>6}  ", problem.index), problem.sentence());
        item.inked(ink).choosing(Choice::Event(problem.index, None))
    };
    let mut items: Vec<_> = problems.listed.iter().map(item).collect();
    items.extend(
        q7dbg::analysis::likely_uart(timeline)?
            .map(|uart| Item::new("", uart.to_string()).inked(Ink::Warning)),
    );
    let unmade = timeline
        .unmade_edits()
        .map(|edit| format!("{edit} had no effect, since the run never got there"));
    items.extend(unmade.map(|sentence| Item::new("", sentence).inked(Ink::Error)));
    items.extend(
        timeline
            .symbols()
            .program()
            .dwarf_gaps()
            .map(|sentence| Item::new("", sentence).inked(Ink::Dim)),
    );
    if problems.unlisted > 0 {
        let more = format!(
            "There are {} more. Search for `finding` to go on.",
            grouped(problems.unlisted)
        );
        items.push(Item::new("", more).inked(Ink::Dim));
    }
    Ok(List::new(
        "Findings",
        ListKind::Choices,
        or_else(items, "Nothing is wrong with this run."),
    ))
}

pub fn breakpoints(marks: &Marks) -> List {
    let item = |(number, query): (&BreakpointId, &Query)| {
        Item::new(format!("{number:3}  "), query.to_string()).choosing(Choice::Next(query.clone()))
    };
    List::new(
        "Breakpoints",
        ListKind::Breakpoints,
        or_else(
            marks.breakpoints.iter().map(item).collect(),
            "There are none yet.",
        ),
    )
}

pub fn bookmarks(bookmarks: &[Bookmark]) -> List {
    let item = |Bookmark { event, name, note }: &Bookmark| {
        Item::new(format!("{event:>9}  "), format!("{name}  {note}"))
            .choosing(Choice::Event(*event, None))
    };
    List::new(
        "Bookmarks",
        ListKind::Bookmarks,
        or_else(bookmarks.iter().map(item).collect(), "There are none yet."),
    )
}

pub fn side_by_side(
    runs: [&Timeline; 2],
    divergence: &Divergence,
    width: usize,
    lead: Vec<String>,
) -> Result<List> {
    let mut items = Vec::new();
    // Beside what the runs did, there is room only for the event before they part.
    let is_shown =
        |index: q7dbg::model::EventIndex| lead.is_empty() || index + 1 >= divergence.index;
    for pair in comparison::side_by_side(runs, divergence, width)?
        .into_iter()
        .filter(|pair| pair.index.is_none_or(is_shown))
    {
        let label = pair.index.map_or(String::new(), |index| {
            format!(
                "{}{index} ",
                if index == divergence.index {
                    "✗ "
                } else {
                    ""
                }
            )
        });
        let item = Item::new(format!("{label:>GUTTER$}"), pair.lines.join("\n"));
        items.push(match pair.index {
            Some(index) => item
                .inked(if index < divergence.index {
                    Ink::Dim
                } else {
                    Ink::Text
                })
                .choosing(Choice::Event(index, None)),
            None => item.inked(Ink::Value),
        });
    }
    if let [Some(ours), Some(theirs)] = &divergence.events {
        items.splice(
            0..0,
            comparison::particulars(ours, theirs)
                .into_iter()
                .map(|line| Item::new("", line).inked(Ink::Warning)),
        );
    }
    let subject = if lead.is_empty() {
        ListKind::Choices
    } else {
        ListKind::Reading
    };
    let mut lead = lead.into_iter().map(|line| Item::new("", line));
    items.splice(0..0, lead.next());
    items.extend((lead.len() > 0).then(Item::gap).into_iter().chain(lead));
    let list = List::new(
        format!("The runs part at event {}", divergence.index),
        subject,
        items,
    );
    Ok(if subject == ListKind::Reading {
        list
    } else {
        list.selecting_event(divergence.index)
    })
}

fn outcome_of(debugger: &Debugger) -> String {
    let timeline = debugger.timeline();
    let failure = q7dbg::search::Outcome::first_failure(timeline)
        .ok()
        .flatten();
    let last = failure
        .or_else(|| timeline.event(timeline.last()).ok())
        .map(|event| timeline.sentence(event.index, &event))
        .unwrap_or_default();
    if debugger.is_recording() {
        "still recording".into()
    } else if debugger.is_checking() {
        "still being checked".into()
    } else {
        format!(
            "{}: {last}",
            q7dbg::text::counted(debugger.outcome().failures, "error")
        )
    }
}

pub fn branches(session: &Session) -> List {
    let item = |(id, branch @ Branch { debugger, name, .. }): (BranchId, &Branch)| {
        let (recipe, edits) = (debugger.timeline().recipe(), branch.edits());
        let name = if name.is_empty() {
            String::new()
        } else {
            format!("{name}: ")
        };
        let edits = if edits.is_empty() {
            format!("{}, unedited", recipe.subject())
        } else {
            edits.join(" ")
        };
        let text = format!(
            "{name}{edits}\n{} events, {}",
            grouped(debugger.timeline().count()),
            outcome_of(debugger)
        );
        let mark = if id == session.current() { '*' } else { ' ' };
        Item::new(format!("{id:>2}{mark} "), text).choosing(Choice::Branch(id))
    };
    let items = session.branches().map(item).collect();
    List::new("Branches", ListKind::Branches, items).selecting(
        session
            .branches()
            .take_while(|&(id, _)| id != session.current())
            .count(),
    )
}
