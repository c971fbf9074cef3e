//! The stretches of the loader's scratch that are still poison, and why each is.

use crate::address::{Addr, Region};
use crate::model::event::{Descriptor, Event, Header, Kind, KindSet, Phase};
use crate::model::{Bank, EventIndex, Origin, Span};
use crate::target::Side;
use crate::timeline::{Direction, Timeline, find};
use crate::trace::Result;

const PIECE: u32 = 1 << 20;
/// A library has a few stretches. Only relocations that land all over the poison make more.
const MOST_STRETCHES: usize = 1000;

/// Why some bytes of scratch are poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum PoisonCause {
    /// They lie before the segment, which is aligned within its window.
    #[strum(to_string = "the lead, which aligns the segment")]
    Lead,
    /// The loader has not copied the segment yet, or has refused the library.
    #[strum(to_string = "the segment has not been copied here")]
    NotCopied,
    /// They follow the segment, and the image's length is rounded up over them.
    #[strum(to_string = "rounding, up to a multiple of 4")]
    Rounding,
    /// They are the rest of the window.
    #[strum(to_string = "the window's unused end")]
    Unused,
}

/// Some neighbouring bytes of scratch that are poison for one reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoisonStretch {
    /// The bytes.
    pub bytes: Span,
    /// Why they are poison.
    pub cause: PoisonCause,
    /// Whether they are copied into the image, and so reach the device.
    pub reaches_image: bool,
}

/// The descriptor of the library that is being prelinked at event `at`, or else of the last before it.
fn descriptor_at(timeline: &Timeline, at: EventIndex) -> Result<Option<(EventIndex, Descriptor)>> {
    let prelink = timeline.phase(Phase::Prelink);
    let search = |kind, range, direction| find(timeline, &KindSet::of(&[kind]), range, direction);
    let start = search(
        Kind::Poison,
        (at + 1).past().intersection(prelink),
        Direction::Backward,
    )?;
    let found = search(
        Kind::Descriptor,
        start
            .map_or(prelink.start, |start| start.index)
            .until(prelink.end),
        Direction::Forward,
    )?;
    Ok(found.and_then(|found| {
        if let Event::Descriptor(own) = &*found {
            Some((found.index, Descriptor::clone(own)))
        } else {
            None
        }
    }))
}

/// The last event in the prelink of the library that event `at` belongs to, or of the last library before it.
pub fn end_of_library(timeline: &Timeline, at: EventIndex) -> Result<EventIndex> {
    let prelink = timeline.phase(Phase::Prelink);
    let from = descriptor_at(timeline, at)?.map_or(prelink.end, |(index, _)| index);
    let header = find(
        timeline,
        &KindSet::of(&[Kind::Header]),
        from.until(prelink.end),
        Direction::Forward,
    )?;
    Ok(header.map_or(prelink.last(), |header| header.index))
}

/// The poison in the code scratch and the data scratch, just after event `at`.
pub fn poison_after(timeline: &Timeline, at: EventIndex) -> Result<Vec<PoisonStretch>> {
    let descriptor = descriptor_at(timeline, at)?.map(|(_, own)| own);
    let mut found: Vec<PoisonStretch> = Vec::new();
    for side in Side::BOTH {
        let placement = descriptor.as_ref().map(|own| *own.placement(side));
        let window = placement.map_or(timeline.target().window(side), |own| own.window);
        let header = descriptor
            .as_ref()
            .map(|own| Header::of(own, timeline.target().rules, Addr(0)));
        let in_image = header.map_or(0, |header| header.part(side).size);
        let (lead, end) = placement.map_or((0, window.size), |own| {
            (own.lead(), own.lead().saturating_add(own.size))
        });
        let mut edges = Vec::from_iter(
            (0..window.size)
                .step_by(PIECE as usize)
                .chain([lead, end, in_image, window.size])
                .map(|edge| edge.min(window.size)),
        );
        edges.sort_unstable();
        edges.dedup();
        for &[start, stop] in edges.array_windows() {
            let cause = match start {
                _ if start < lead => PoisonCause::Lead,
                _ if start < end => PoisonCause::NotCopied,
                _ if start < in_image => PoisonCause::Rounding,
                _ => PoisonCause::Unused,
            };
            let reaches_image = start < in_image && cause != PoisonCause::NotCopied;
            let mut address = window.base + start;
            let cells = timeline.read(
                at + 1,
                Bank::Scratch(side).span(Region::new(address, stop - start)),
            )?;
            for run in cells.chunk_by(|one, next| {
                (one.origin == Origin::Poison) == (next.origin == Origin::Poison)
            }) {
                let bytes = Bank::Scratch(side).at(address).span(run.len() as u32);
                address = address + bytes.region.size;
                let has_room = found.len() < MOST_STRETCHES;
                match found.last_mut() {
                    _ if run[0].origin != Origin::Poison => {}
                    Some(last)
                        if (
                            last.bytes.bank,
                            last.bytes.region.end(),
                            last.cause,
                            last.reaches_image,
                        ) == (bytes.bank, bytes.region.base.0.into(), cause, reaches_image) =>
                    {
                        last.bytes.region.size += bytes.region.size
                    }
                    _ => found.extend(has_room.then_some(PoisonStretch {
                        bytes,
                        cause,
                        reaches_image,
                    })),
                }
            }
        }
    }
    Ok(found)
}
