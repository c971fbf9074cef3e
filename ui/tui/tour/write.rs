//! Writes a run's bookmarks as a walkthrough.

use super::Tour;
use color_eyre::Result;
use color_eyre::eyre::{bail, eyre};
use q7dbg::model::event::Event;
use q7dbg::model::{Bookmark, EventIndex};
use q7dbg::search::Query;
use q7dbg::timeline::{Timeline, visit};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
struct File {
    title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    options: Vec<String>,
    step: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    title: String,
    at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    nth: Option<u64>,
    text: String,
}

/// Queries that may find `event` again, with those first that a rebuild is least likely to spoil.
fn queries(timeline: &Timeline, index: EventIndex, event: &Event) -> Vec<String> {
    let (symbols, kind) = (timeline.symbols_at(index), event.kind());
    let core = event
        .core()
        .filter(|_| timeline.target().cores > 1)
        .map(|core| format!(" core:{core}"))
        .unwrap_or_default();
    let mut all = Vec::new();
    if let Event::Finding(finding) = event {
        all.push(format!("finding:{}", finding.code()));
    } else if let Some(number) = event.reloc() {
        all.push(format!("{kind} reloc:{number}"));
    } else if let Some(pc) = event.step().map(|step| step.pc) {
        let places = symbols.known_name(pc).into_iter().chain([pc.to_string()]);
        all.extend(places.map(|place| format!("{kind} pc:{place}{core}")));
    }
    all.push(format!("{kind}{core}"));
    all
}

fn step(
    timeline: &Timeline,
    Bookmark {
        event: index,
        name,
        note,
    }: &Bookmark,
) -> Result<Step> {
    let event = timeline.event(*index)?;
    let mut parsed = queries(timeline, *index, &event)
        .into_iter()
        .filter_map(|words| Query::parse(&words, timeline).ok());
    let query =
        parsed.find(|query| q7dbg::timeline::Probe::matches(query, timeline, *index, &event));
    let query = query.ok_or_else(|| eyre!("no query finds the event of the bookmark {name}"))?;
    let (mut earlier, mut last) = (0, None);
    visit(timeline, &query, index.past(), |at, _| {
        earlier += u64::from(last.replace(at) != Some(at))
    })?;
    let text = if note.is_empty() {
        "{text}".into()
    } else {
        note.replace('{', "{{")
    };
    Ok(Step {
        title: name.clone(),
        at: query.to_string(),
        nth: (earlier > 0).then_some(earlier + 1),
        text,
    })
}

/// The text of a walkthrough at `path`, for the run that `arguments` make. It is read back, to see that each step
/// finds its bookmark.
pub fn lesson(
    timeline: &Timeline,
    bookmarks: &[Bookmark],
    path: &Path,
    (file, options): (Option<String>, Vec<String>),
) -> Result<String> {
    let mut bookmarks = bookmarks.to_vec();
    bookmarks.sort_by_key(|bookmark| bookmark.event);
    let step = bookmarks
        .iter()
        .map(|bookmark| step(timeline, bookmark))
        .collect::<Result<_>>()?;
    let source = toml::to_string(&File {
        title: format!("A walk through {}", timeline.recipe().subject()),
        file,
        options,
        step,
    })?;
    let tour = Tour::parse(&q7dbg::text::path(path), &source, &path.with_file_name(""))?;
    if let Some((lost, _)) = bookmarks
        .iter()
        .zip(&tour.steps)
        .find(|(bookmark, step)| bookmark.event != step.event)
    {
        bail!(
            "the files give another run now, in which the bookmark {} is elsewhere; save the trace, open that, and try again",
            lost.name
        );
    }
    Ok(source)
}
