//! A run as a walkthrough: its outcome, and then a step for each bookmark and finding.

use super::lesson::{Tour, TourStep};
use color_eyre::Result;
use q7dbg::model::EventIndex;
use q7dbg::search::{Outcome, Problems};
use q7dbg::session::Sources;
use q7dbg::text::counted;
use q7dbg::timeline::Timeline;

const MOST_FINDINGS: usize = 100;
const MOST_BOOKMARKS: usize = 400;

impl Tour {
    /// `tally` sums the outcome up, as the commands do.
    pub fn of_run(timeline: Timeline, sources: Sources, tally: &str) -> Result<Self> {
        let step = |title: String, text: String, event: EventIndex| TourStep {
            title,
            text,
            run: 0,
            event,
            panes: Vec::new(),
            highlights: Vec::new(),
            question: None,
        };
        let sentence = |index| {
            timeline
                .event(index)
                .map(|event| format!("Event {index}: {}.", timeline.sentence(index, &event)))
        };
        let (mut steps, problems) = (Vec::new(), Problems::analysed(&timeline, MOST_FINDINGS)?);
        let bookmarks = timeline
            .bookmarks()
            .iter()
            .filter(|bookmark| bookmark.event <= timeline.last());
        for bookmark in bookmarks.clone().take(MOST_BOOKMARKS) {
            steps.push(step(
                bookmark.name.clone(),
                format!("{}\n{}", bookmark.note, sentence(bookmark.event)?)
                    .trim()
                    .into(),
                bookmark.event,
            ));
        }
        for problem in &problems.listed {
            let title = match &problem.event {
                q7dbg::model::event::Event::Finding(finding) => {
                    format!("The {} {}", finding.severity(), finding.code())
                }
                other => format!("The {} at event {}", other.kind(), problem.index),
            };
            let advice = problem
                .event
                .advice(timeline.symbols())
                .map(|advice| format!("\nWhat to try: {advice}"));
            steps.push(step(
                title,
                format!(
                    "Event {}: {}.{}",
                    problem.index,
                    problem.sentence(),
                    advice.unwrap_or_default()
                ),
                problem.index,
            ));
        }
        steps.sort_by_key(|step| step.event);

        let at =
            Outcome::first_failure(&timeline)?.map_or(timeline.last(), |failure| failure.index);
        let mut text = format!(
            "The run has {}, with {tally}.\n{}",
            counted(timeline.count(), "event"),
            sentence(at)?
        );
        let unlisted = problems.unlisted + bookmarks.count().saturating_sub(MOST_BOOKMARKS) as u64;
        text.extend((unlisted > 0).then(|| {
            format!(
                "\nThis page leaves out {} for further findings and bookmarks.",
                counted(unlisted, "step")
            )
        }));
        steps.insert(0, step("The outcome".into(), text, at));
        let recipe = timeline.recipe();
        let (title, summary) = (
            recipe.title(),
            format!("A run on {}, recorded by q7dbg.", recipe.target.name),
        );
        Ok(Self {
            sources,
            ..Self::new(title, summary, vec![timeline], steps)
        })
    }
}
