//! Help and explanations.

use super::{Choice, Item, List, ListKind};
use crate::tui::action::{Action, TABLE};
use crate::tui::command::Command;
use crate::tui::glossary::{self, Term};
use crate::tui::keymap::Keymap;
use crate::tui::theme::Ink;
use color_eyre::eyre::{Result, eyre};
use q7dbg::isa::{Grade, Special};
use q7dbg::text;

use crate::tui::action::Hint;
use crate::tui::content::PaneId;

const FIRST_TEN: [Hint; 10] = [
    (
        &[Action::StepBack, Action::Step],
        "One event back, or forward",
    ),
    (
        &[Action::Up, Action::Down],
        "A row up or down, in the pane that has the focus",
    ),
    (
        &[Action::PreviousPhase, Action::NextPhase],
        "The previous or the next phase of the run",
    ),
    (&[Action::NextPane], "Give the next pane the focus"),
    (
        &[Action::Why],
        "Why does the selected byte or register hold this?",
    ),
    (&[Action::Explain], "Explain what is selected"),
    (&[Action::Search], "Search"),
    (&[Action::Findings], "List what went wrong"),
    (
        &[Action::Command],
        "A command, such as :relocations, :poison or :mpu",
    ),
    (&[Action::Quit], "Quit"),
];

const MARKS: [(&str, &str); 6] = [
    ("▸", "Several events in one row; Enter on it steps in"),
    (
        "≈  ?",
        "What the operation does is assumed, or unconfirmed; the detail pane says which",
    ),
    ("c3", "From this row on, the events are those of core 3"),
    ("✗  ◆", "A failure; a bookmark"),
    ("●", "A breakpoint; on the timeline, the cursor"),
    (
        "▲  •",
        "A match of the search or the filter; a write of the selection",
    ),
];

const QUERIES: [(&str, &str); 9] = [
    (
        "splice",
        "a kind, phase, finding, format, register or symbol",
    ),
    (
        "pc:main  in:main",
        "an instruction there, or anywhere in the function",
    ),
    (
        "write:0x80000:4",
        "a write to those bytes; read: is the same for loads",
    ),
    (
        "reg:a2  op:wptlb",
        "a write of that register; that instruction",
    ),
    (
        "type:5  reloc:12",
        "RELA entries of a type; all events of one entry",
    ),
    ("format:N2", "also word, straddling, scalar and bundle"),
    (
        "core:0  value:7",
        "only for that core; only with that value",
    ),
    (
        "error  warning",
        "whatever fails the run; what is only suspect",
    ),
    (
        "or  not  \"text\"",
        "alternatives; the opposite; words in the sentence",
    ),
];

fn row(keys: &str, meaning: &str) -> Item {
    Item::new(format!(" {keys:18}"), meaning)
}

/// The help for a screen that has only some of the actions.
pub fn short_help(keymap: &Keymap, actions: &[(Action, &str)]) -> List {
    let keys = |action| {
        keymap
            .keys(action)
            .map(|key| key.to_string())
            .collect::<Vec<_>>()
            .join("  ")
    };
    List::new(
        "Help",
        ListKind::Reading,
        actions
            .iter()
            .map(|&(action, meaning)| row(&keys(action), meaning))
            .collect(),
    )
}

/// `hints` are the keys that matter in the `focused` pane.
pub fn help(keymap: &Keymap, focused: PaneId, hints: &[Hint]) -> List {
    let hinted = |(actions, meaning): &Hint| {
        row(
            &Vec::from_iter(actions.iter().map(|&action| keymap.label(action))).join("  "),
            meaning,
        )
    };
    let mut items = vec![Item::heading("Start here")];
    items.extend(FIRST_TEN.iter().map(hinted));
    items.extend([Item::gap(), Item::heading(format!("In the {focused} pane"))]);
    let is_new = |(actions, _): &&Hint| {
        focused != PaneId::Events || FIRST_TEN.iter().all(|(known, _)| known != actions)
    };
    items.extend(hints.iter().filter(is_new).map(hinted));
    items.extend([
        Item::gap(),
        Item::heading("Marks in the event list and on the timeline"),
    ]);
    items.extend(MARKS.map(|(mark, meaning)| row(mark, meaning)));
    items.push(Item::gap());
    for group in TABLE.chunk_by(|one, next| one.group == next.group) {
        items.push(Item::heading(group[0].group));
        for entry in group {
            let keys: Vec<_> = keymap
                .keys(entry.action)
                .map(|key| key.to_string())
                .collect();
            items.push(row(
                &keys.join(if entry.action == Action::PickCore {
                    " "
                } else {
                    "  "
                }),
                entry.help,
            ));
        }
        items.push(Item::gap());
    }
    items.extend([
        Item::heading("Mouse"),
        row("Click", "Select an event, a byte, a register or a tab"),
        row("Wheel", "Move in the pane under the pointer"),
    ]);
    items.extend([
        row("Drag", "Scrub along the timeline"),
        Item::gap(),
        Item::heading("Queries, for search, filters and breakpoints. All words must match."),
    ]);
    items.extend(QUERIES.map(|(words, meaning)| row(words, meaning)));
    items.extend([Item::gap(), Item::heading("Commands")]);
    items.extend(Command::all().map(|(command, usage)| row(&format!(":{command}"), usage)));
    items.push(row(":hex  :mpu  ...", "Show the pane of that name"));
    List::new(
        format!("Help; {} searches it", keymap.label(Action::Search)),
        ListKind::Reading,
        items,
    )
}

fn graded(term: &Term) -> [Item; 3] {
    [
        Item::heading(format!("{} ({})", term.name, term.grade)),
        Item::new("", &term.text),
        Item::gap(),
    ]
}

/// Lists `lead`, then the terms in full, what their grades mean, and the terms that they refer to.
pub fn explanation(lead: Vec<Item>, terms: &[&'static Term]) -> List {
    let mut items = lead;
    items.extend(terms.iter().flat_map(|term| graded(term)));
    let mut related: Vec<&Term> = Vec::new();
    for term in terms
        .iter()
        .flat_map(|term| &term.see)
        .filter_map(|name| glossary::find(name))
    {
        related.extend(Some(term).filter(|term| {
            !related
                .iter()
                .chain(terms)
                .any(|known| known.name == term.name)
        }));
    }
    let mut grades: Vec<Grade> = terms.iter().map(|term| term.grade).collect();
    grades.sort();
    grades.dedup();
    items.extend(grades.into_iter().map(|grade| {
        Item::new("", format!("What is {grade} {}.", grade.meaning())).inked(Ink::Dim)
    }));
    if !related.is_empty() {
        let names: Vec<_> = related.iter().map(|term| term.name.as_str()).collect();
        items.push(
            Item::new(
                "",
                format!("See also, with :explain: {}.", names.join(", ")),
            )
            .inked(Ink::Dim),
        );
    }
    List::new("Explanation", ListKind::Reading, items)
}

pub fn special_register(special: Special, value: Option<u32>) -> Vec<Item> {
    let mut items = vec![
        Item::heading(format!("{special} (reported)")),
        Item::new("", format!("A special register: {}.", special.purpose())),
    ];
    for field in special.fields() {
        let held = value.map_or(String::new(), |value| {
            format!(" = {} {}", field.of(value), field.meaning(value))
        });
        items.push(Item::new(
            format!("{:>7}  ", field.position()),
            format!("{}{held}", field.name),
        ));
    }
    [items, vec![Item::gap()]].concat()
}

pub fn term(name: &str) -> Result<List> {
    let special = name.parse::<Special>().ok();
    let term = glossary::find(name);
    if special.is_none() && term.is_none() {
        let hint = text::suggestion(name, glossary::terms().iter().map(|term| &term.name));
        return Err(eyre!("the glossary has no `{name}`{hint}"));
    }
    Ok(explanation(
        special
            .map(|special| special_register(special, None))
            .unwrap_or_default(),
        term.as_slice(),
    ))
}

pub fn all_terms() -> List {
    let mut terms: Vec<_> = glossary::terms().iter().collect();
    terms.sort_by_key(|term| term.name.to_lowercase());
    let item = |term: &'static Term| {
        Item::new(
            format!(" {:22}", term.name),
            term.text.split(". ").next().unwrap_or_default(),
        )
        .choosing(Choice::Term(term))
    };
    List::new(
        "Glossary",
        ListKind::Choices,
        terms.into_iter().map(item).collect(),
    )
}

/// Builds an [`explanation`] of those `words` that the glossary has.
pub fn terms(lead: Vec<Item>, words: &[impl AsRef<str>]) -> List {
    let mut terms: Vec<_> = words
        .iter()
        .filter_map(|word| glossary::find(word.as_ref()))
        .collect();
    terms.dedup_by_key(|term| &term.name);
    explanation(lead, &terms)
}

/// The actions whose name or help has a word that starts with each of those typed; `None` if there
/// are none.
pub fn actions_with(typed: &str, keymap: &Keymap) -> Option<List> {
    let has = |text: &str, wanted: &str| {
        text.to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| word.starts_with(wanted))
    };
    let typed = typed.to_lowercase();
    let found = TABLE.iter().filter(|entry| {
        !matches!(entry.action, Action::Suspend | Action::Abort)
            && typed
                .split([' ', '-'])
                .all(|word| has(&format!("{} {}", entry.action, entry.help), word))
    });
    let items: Vec<_> = found
        .map(|entry| {
            row(&keymap.label(entry.action), entry.help).choosing(Choice::Action(entry.action))
        })
        .collect();
    (!items.is_empty()).then(|| {
        List::new(
            format!("Actions with \"{}\"", text::printable(&typed)),
            ListKind::Choices,
            items,
        )
    })
}
