//! Lists of places in the run.

use super::{Choice, Item, List, Subject};
use crate::comparison::{self, GUTTER};
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::debugger::{BreakpointId, Marks};
use q7dbg::model::Bookmark;
use q7dbg::model::event::{Kind, KindSet};
use q7dbg::query::{self, Chain, Direction, Divergence, Query};
use q7dbg::text::grouped;
use q7dbg::timeline::Timeline;
use q7dbg::trace::TraceError;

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
    let mut items = Vec::new();
    for link in &chain.links {
        let kind = link.kind.to_string().replace("window-select", "window");
        items.push(
            Item::new(format!("{:>digits$} {kind:9}", link.event), link.sentence())
                .choosing(Choice::Event(link.event, link.place)),
        );
        for other in link.inputs.iter().filter(|input| !input.is_followed) {
            let item = Item::new(
                " ".repeat(digits + 10),
                format!("↳ or follow {}", other.label),
            )
            .inked(Ink::Dim);
            items.push(item.choosing(Choice::Follow(
                format!("{}, at event {}", other.label, link.event),
                other.question,
            )));
        }
    }
    items.extend(chain.is_cut.then(|| {
        Item::new(
            "",
            "The chain goes further back. Go to its last link and ask again.",
        )
        .inked(Ink::Warning)
    }));
    List::new(format!("{title}: newest first"), Subject::Choices, items)
}

pub fn findings(timeline: &Timeline) -> Result<List> {
    let problems = Query::problems();
    let mut items = Vec::new();
    let mut from = q7dbg::model::EventIndex::FIRST;
    while let Some(event) = query::find(
        timeline,
        &problems,
        from.until(timeline.end()),
        Direction::Forward,
    )? {
        if items.len() == MOST_FINDINGS {
            items.push(
                Item::new(
                    "",
                    format!(
                        "These are the first {}. Search for `finding` to go on.",
                        grouped(items.len() as u64)
                    ),
                )
                .inked(Ink::Dim),
            );
            break;
        }
        let item = Item::new(
            format!("{:>6}  ", event.index),
            timeline.sentence(event.index, &event),
        )
        .choosing(Choice::Event(event.index, None));
        items.push(item.inked(if event.is_failure() {
            Ink::Error
        } else {
            Ink::Warning
        }));
        from = event.index + 1;
    }
    query::for_each(
        timeline,
        &KindSet::of(&[Kind::Stop]),
        timeline.events(),
        |index, event| {
            let item = || {
                Item::new(format!("{index:>6}  "), timeline.sentence(index, event))
                    .choosing(Choice::Event(index, None))
            };
            items.extend(event.is_early_stop().then(item));
            Ok::<_, TraceError>(())
        },
    )?;
    Ok(List::new(
        "Findings",
        Subject::Choices,
        or_else(items, "Nothing is wrong with this run."),
    ))
}

pub fn breakpoints(marks: &Marks) -> List {
    let item = |(number, query): (BreakpointId, &Query)| {
        Item::new(format!("{number:3}  "), query.to_string()).choosing(Choice::Next(query.clone()))
    };
    List::new(
        "Breakpoints",
        Subject::Breakpoints,
        or_else(
            marks.numbered_breakpoints().map(item).collect(),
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
        Subject::Bookmarks,
        or_else(bookmarks.iter().map(item).collect(), "There are none yet."),
    )
}

pub fn comparison(runs: [&Timeline; 2], divergence: &Divergence, width: usize) -> Result<List> {
    let mut items = Vec::new();
    for pair in comparison::side_by_side(runs, divergence, width)? {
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
    Ok(List::new(
        format!("The runs part at event {}", divergence.index),
        Subject::Choices,
        items,
    )
    .selecting_event(divergence.index))
}
