//! The event list, around the cursor.

use super::{Content, Scene, Target};
use crate::tui::theme::Ink;
use q7dbg::model::event::{Event, Kind};
use q7dbg::query::{Direction, Outline, Probe, Row};
use q7dbg::text::counted;
use q7dbg::trace::TraceError;
use ratatui::text::Line;

/// A frame must stay quick, so a filter that passes few events may leave the list short.
const PATIENCE: usize = 3;
const DEEPEST_INDENT: u32 = 4;

pub fn content(scene: &Scene) -> Result<Content, TraceError> {
    let session = scene.session;
    let outline = Outline {
        timeline: scene.timeline(),
        filter: session.filter.as_ref(),
        folds: session.folds,
        patience: PATIENCE,
    };
    // Damage further on shows when the cursor gets there.
    let current = outline.row(session.cursor).unwrap_or_else(|_| Row { event: scene.moment.event.clone(), hidden: 0 });
    let mut is_cut_short = false;
    let mut gather = |direction, most: usize| {
        let next = |row: &Row| outline.neighbour(row, direction).inspect_err(|_| is_cut_short = true).ok().flatten();
        std::iter::successors(Some(current.clone()), next).skip(1).take(most).collect::<Vec<_>>()
    };
    let others = scene.height.saturating_sub(1);
    let mut below = gather(Direction::Forward, others - others / 2);
    let above = gather(Direction::Backward, others - below.len());
    if above.len() + below.len() < others {
        below = gather(Direction::Forward, others - above.len());
    }
    let rows: Vec<Row> = above.into_iter().rev().chain([current]).chain(below).collect();

    let mut content = Content {
        title: session.filter.as_ref().map_or(String::new(), |filter| format!("only {filter}")),
        ..Content::default()
    };
    content.note = if is_cut_short {
        "more lie further off".into()
    } else {
        scene.moment.event.core().map_or(String::new(), |core| format!("core {core}"))
    };
    let depth = |row: &Row| row.event.step().map(|_| row.event.depth());
    let shallowest = rows.iter().filter_map(depth).min().unwrap_or(0);
    let digits = rows.last().map_or(1, |last| last.event.index.to_string().len()).max(3);
    for row in &rows {
        let line =
            line(scene, row, digits, depth(row).map_or(0, |depth| (depth - shallowest).min(DEEPEST_INDENT)) as usize);
        content.push_target(Target::Event(row.event.index));
        content.lines.push(if row.event.index == session.cursor { scene.selected(line) } else { line });
    }
    Ok(content)
}

fn line(scene: &Scene, row: &Row, digits: usize, indent: usize) -> Line<'static> {
    let (session, theme, event) = (scene.session, scene.theme, &row.event);
    let symbols = scene.timeline().symbols_at(event.index);
    let mark = match event.index {
        index if index == session.cursor => theme.value('▶'),
        _ if event.is_failure() => theme.paint(Ink::Error, '✗'),
        index if session.bookmarks.iter().any(|bookmark| bookmark.event == index) => theme.paint(Ink::Warning, '◆'),
        index if session.breakpoints.iter().any(|breakpoint| breakpoint.matches(scene.timeline(), index, event)) => {
            theme.paint(Ink::Error, '●')
        }
        _ => " ".into(),
    };
    let (kind, text) = match (event.step(), event.kind()) {
        (Some(step), Kind::Call) if row.hidden > 0 => {
            ("▸ call".into(), format!("{}, {}", symbols.name(step.next), counted(row.hidden, "event")))
        }
        (Some(step), _) if row.hidden > 0 => {
            ("▸ loop".into(), format!("{}, {}", symbols.name(step.next), counted(row.hidden, "more event")))
        }
        (_, Kind::WindowSelect) => ("window".into(), event.sentence(&symbols)),
        (_, kind) => (kind.to_string(), event.sentence(&symbols)),
    };
    let ink = match (&**event, event.kind()) {
        _ if event.is_failure() => Ink::Error,
        _ if row.hidden > 0 => Ink::Focus,
        (Event::Finding(_), _) => Ink::Warning,
        (_, Kind::Poison) => Ink::Poison,
        (_, Kind::Splice | Kind::MpuWrite | Kind::SrWrite) => Ink::Relocated,
        (_, Kind::Exec | Kind::WindowSelect | Kind::Cache | Kind::Store) => Ink::Dim,
        _ => Ink::Address,
    };
    row![
        mark,
        theme.dim(format!("{:>digits$} ", event.index)),
        " ".repeat(indent),
        theme.paint(ink, format!("{kind:width$} ", width = if scene.width < 60 { 6 } else { 10 })),
        text
    ]
}
