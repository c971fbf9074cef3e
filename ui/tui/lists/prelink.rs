//! Lists that show the whole prelink: its relocations, the poison that it leaves, and how another image differs.

use super::{Choice, Item, List, ListKind};
use crate::tui::theme::Ink;
use color_eyre::Result;
use color_eyre::eyre::bail;
use q7dbg::address::Addr;
use q7dbg::analysis::MismatchGroup;
use q7dbg::analysis::{self, PoisonStretch, RelocationCounts, Tally};
use q7dbg::model::Bank;
use q7dbg::model::event::Header;
use q7dbg::model::event::Phase;
use q7dbg::model::{EventIndex, Place};
use q7dbg::search::Query;
use q7dbg::text::{counted, grouped};
use q7dbg::timeline::Timeline;

/// The run once its prelink is over.
pub fn prelinked(timeline: &Timeline) -> Result<Timeline> {
    let timeline = timeline.past(Phase::Prelink)?;
    if timeline.phase(Phase::Prelink).is_empty() {
        bail!("This run has no library, so nothing is prelinked.");
    }
    Ok(timeline)
}

pub fn relocations(timeline: &Timeline) -> Result<List> {
    let timeline = &prelinked(timeline)?;
    let counts = RelocationCounts::of(timeline)?;
    if counts.total == 0
        && let Some(end) =
            q7dbg::search::Outcome::end_of_prelink(timeline)?.filter(|end| end.is_failure())
    {
        bail!(
            "The loader refuses this library before its first relocation, at event {}. The ELF view lists the file's own.",
            end.index
        );
    }
    let width = grouped(counts.total).len();
    let row = |count: u64, label: &str, query: &str| {
        let item = Item::new(format!(" {:>width$}  ", grouped(count)), label);
        match Query::parse(query, timeline).ok().filter(|_| count > 0) {
            Some(query) => item.choosing(Choice::Filter(query)),
            None => item.inked(Ink::Dim),
        }
    };
    let mut biased = "moved to the data window by the bias alone".to_owned();
    for (position, &index) in counts.first_biased.iter().enumerate() {
        biased += if position == 0 { ": " } else { ", " };
        biased.extend(timeline.relocation(index)?.map(|own| {
            format!(
                "#{} {}",
                own.entry.number,
                timeline.symbols_at(index).link_name(own.entry.site)
            )
        }));
    }
    biased.extend((counts.biased > counts.first_biased.len() as u64).then_some(", ..."));
    let mut items = vec![
        row(counts.biased, &biased, "reloc biased"),
        row(
            counts.straddling,
            "straddle two aligned words",
            "reloc format:straddling",
        ),
    ];
    for (heading, tallies) in [
        ("By type", &counts.types),
        (
            "By the windows of the site and of the value",
            &counts.windows,
        ),
        ("By format", &counts.formats),
    ] {
        items.push(Item::heading(heading));
        items.extend(tallies.iter().map(
            |Tally {
                 label,
                 count,
                 query,
             }| row(*count, label, query),
        ));
    }
    Ok(List::new(
        format!(
            "{}; Enter shows only a row's",
            counted(counts.total, "relocation")
        ),
        ListKind::Choices,
        items,
    ))
}

/// The poison that is left once the library at event `at` has been prelinked.
pub fn poison(timeline: &Timeline, at: EventIndex) -> Result<List> {
    let timeline = &prelinked(timeline)?;
    let end = analysis::end_of_library(timeline, at)?;
    let stretches = analysis::poison_after(timeline, end)?;
    let item = |&PoisonStretch {
                    bytes,
                    cause,
                    reaches_image,
                }: &PoisonStretch| {
        let text = format!("{}, {}: {cause}", bytes, counted(bytes.region.size, "byte"));
        let item = match reaches_image {
            true => Item::new("! ", format!("{text}. It reaches the image")).inked(Ink::Warning),
            false => Item::new("  ", text),
        };
        item.choosing(Choice::Event(end, Some(Place::Bytes(bytes))))
    };
    let size = |test: fn(&&PoisonStretch) -> bool| {
        stretches
            .iter()
            .filter(test)
            .map(|own| u64::from(own.bytes.region.size))
            .sum::<u64>()
    };
    let summary = match size(|own| own.reaches_image) {
        0 => "None of it reaches the image.".into(),
        bytes => format!(
            "{} of it, marked !, go into the image and so to the device.",
            counted(bytes, "byte")
        ),
    };
    let lead = format!(
        "The loader fills its scratch with 0xa5, its poison, before it copies anything. {summary}"
    );
    let items = [Item::new("", lead).inked(Ink::Dim)]
        .into_iter()
        .chain(stretches.iter().map(item));
    Ok(List::new(
        format!(
            "{} of poison after the prelink, at event {end}",
            counted(size(|_| true), "byte")
        ),
        ListKind::Choices,
        items.collect(),
    ))
}

/// What is wrong in the image `name`, by cause.
pub fn image_differences(
    timeline: &Timeline,
    header: &Header,
    name: &str,
    groups: &[MismatchGroup],
) -> Result<List> {
    let mut items = Vec::new();
    for group in groups {
        items.extend(group.headline.iter().map(Item::heading));
        for mismatch in &group.examples {
            let at = Bank::Image.at(Addr(mismatch.offset.min(header.image_size() - 1)));
            let text = format!(
                "{}\n{}",
                mismatch.heading(),
                mismatch.explanation(timeline, header)?
            );
            items.push(Item::new(" ", text).choosing(Choice::Bytes(at.span(1))));
        }
    }
    let wrong = counted(groups.iter().map(|group| group.bytes).sum::<u64>(), "byte");
    Ok(List::new(
        format!("{name} has {wrong} wrong; the hex pane shows both images"),
        ListKind::Choices,
        items,
    ))
}
