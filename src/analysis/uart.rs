//! Guesses where firmware expects a UART that the run does not have.
//!
//! Reading every store would cost as much as the run. So this reads the first chunks and the last, where
//! a banner or an error is printed, and those that first touch a page that lies by itself.

use crate::address::{Addr, CoreId};
use crate::model::event::{Effect, EffectKind, EffectKinds, Kind, StopReason};
use crate::model::{Activity, RangeSet, Scanned};
use crate::model::{Repeats, Selector, Summary};
use crate::timeline::{ExitTest, Timeline};
use crate::trace::Result;
use std::collections::BTreeMap;

const CHUNKS_AT_EACH_END: usize = 2;
const MOST_LONE_PAGES: usize = 4;
/// The offsets of a 16550's line status register, for each spacing of its registers.
const STATUS_OFFSETS: [u32; 3] = [0x14, 0xA, 5];
/// The bits of that register which say that it can take a character.
const READY_BITS: [u32; 3] = [0x20, 0x40, 0x60];

/// An address that firmware treats as a UART's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LikelyUart {
    /// The address of its first register.
    pub address: Addr,
    /// The start of the text that was written there. It is empty if the firmware only waits to write.
    text: Vec<u8>,
}

impl std::fmt::Display for LikelyUart {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { address, text } = self;
        match text.is_empty() {
            true => write!(
                f,
                "the firmware polls what looks like the status of a UART at {address}"
            )?,
            false => write!(
                f,
                "the firmware writes \"{}\" to {address}, which looks like a UART",
                text.escape_ascii()
            )?,
        }
        write!(f, "; --uart {address} shows what it prints")
    }
}

fn polled(timeline: &Timeline) -> Result<Option<Addr>> {
    let state = timeline.state_after(timeline.last())?;
    for core in CoreId::first(timeline.target().cores) {
        if matches!(state.core(core).activity, Activity::Stopped(stop) if stop.reason == StopReason::Polling)
            && let Some(first) = timeline.awaited(timeline.end(), core)?.first()
            && matches!(first.until, Some(ExitTest::Bits { mask: Some(mask), .. }) if READY_BITS.contains(&mask) && first.value == 0)
        {
            let bases =
                STATUS_OFFSETS.map(|offset| Addr(first.bytes.region.base.0.wrapping_sub(offset)));
            return Ok(bases.into_iter().find(|base| {
                base.0 % 0x20 == 0 || base.0 % 8 == 0 && *base + 5 == first.bytes.region.base
            }));
        }
    }
    Ok(None)
}

fn chunks_to_read(timeline: &Timeline) -> Vec<&Summary> {
    let running = Vec::from_iter(
        timeline
            .summaries()
            .filter(|summary| summary.kinds.contains(Kind::Store)),
    );
    let pages: RangeSet = timeline
        .summaries()
        .flat_map(|summary| summary.pages.ranges())
        .collect();
    let lone = pages
        .ranges()
        .filter(|pages| pages.end - pages.start == 1)
        .take(64);
    let first_to_touch = lone.filter_map(|page| {
        timeline
            .summaries()
            .find(|summary| summary.pages.overlaps(&page))
    });
    let by_cores = first_to_touch
        .filter(|summary| summary.kinds.contains(Kind::Store))
        .take(MOST_LONE_PAGES);
    let ends = running
        .iter()
        .take(CHUNKS_AT_EACH_END)
        .chain(running.iter().rev().take(CHUNKS_AT_EACH_END));
    let mut chunks = Vec::from_iter(ends.copied().chain(by_cores));
    chunks.sort_by_key(|summary| summary.events.start);
    chunks.dedup();
    chunks
}

fn is_text(values: &[u32]) -> bool {
    let is_letter = |value: &&u32| matches!(value, 9 | 10 | 13 | 0x20..0x7F);
    let letters = Vec::from_iter(values.iter().filter(is_letter));
    // A counter passes through the letters too, but always by the same step.
    let is_irregular = letters
        .array_windows()
        .any(|[one, two, three]| *one + *three != 2 * *two);
    letters.len() >= 3 && 4 * letters.len() >= 3 * values.len() && is_irregular
}

/// An address outside the firmware to which it writes text and from which it never reads, with that text.
fn written(timeline: &Timeline) -> Result<Option<LikelyUart>> {
    const MOST_KEPT: usize = 32;
    // An address that has been read is `None`.
    let mut stored: BTreeMap<Addr, Option<Vec<u32>>> = BTreeMap::new();
    let accesses = Selector::of(EffectKinds::of(&[EffectKind::Load, EffectKind::Store]));
    for chunk in chunks_to_read(timeline) {
        timeline.scan(chunk, accesses, |&Scanned { event, .. }| {
            for effect in event.step().into_iter().flat_map(|step| step.effects()) {
                match effect {
                    Effect::Store { address, value, .. } if address.0 % 8 == 0 => {
                        let values = stored.entry(address).or_insert(Some(Vec::new()));
                        values
                            .iter_mut()
                            .filter(|values| values.len() < MOST_KEPT)
                            .for_each(|values| values.push(value));
                    }
                    Effect::Load { address, .. } if address.0 % 8 == 0 => {
                        _ = stored.insert(address, None)
                    }
                    _ => {}
                }
            }
            std::ops::ControlFlow::Continue(Repeats::Wanted)
        })?;
    }
    let found = stored
        .into_iter()
        .filter_map(|(address, values)| Some((address, values.filter(|own| is_text(own))?)));
    let mut uarts = found.map(|(address, values)| LikelyUart {
        address,
        text: values.into_iter().map(|value| value as u8).collect(),
    });
    Ok(uarts.find(|uart| is_free(timeline, uart.address)))
}

/// Whether a UART could lie at `address`.
fn is_free(timeline: &Timeline, address: Addr) -> bool {
    let target = timeline.target();
    timeline.symbols().spot(address).section.is_none()
        && !target.iram.contains(address)
        && !target.dram.contains(address)
}

/// Whether the run is of the user's firmware, has no UART and prints nothing.
pub(crate) fn may_lack_uart(timeline: &Timeline) -> bool {
    let recipe = timeline.recipe();
    recipe.firmware.is_some()
        && !recipe.has_built_in_firmware()
        && recipe.target.uart.is_none()
        && !timeline.has_console()
}

/// Where the user's firmware seems to have a UART, if the run has none and prints nothing.
pub fn likely_uart(timeline: &Timeline) -> Result<Option<LikelyUart>> {
    if !may_lack_uart(timeline) {
        return Ok(None);
    }
    match polled(timeline)?.filter(|&address| is_free(timeline, address)) {
        Some(address) => Ok(Some(LikelyUart {
            address,
            text: Vec::new(),
        })),
        None => written(timeline),
    }
}
