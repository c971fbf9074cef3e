//! Checks the tiles after the last call: all of an output must be written, and each element as expected.

use super::pass::{Analysis, Setting};
use crate::address::{Addr, Region, Rows};
use crate::model::event::{Event, Finding, Kind, KindSet};
use crate::model::{Aside, Bank, Cell, EventIndex, Origin};
use crate::recipe::Tile;
use crate::timeline::{Direction, Timeline, find};
use crate::trace::{Ending, Result};

/// A tile is read in pieces of this size, which is a multiple of every element's.
const PIECES: Rows = Rows {
    size: 1 << 20,
    pitch: 1 << 20,
};

struct Outputs;

pub fn start(setting: &Setting) -> Option<Box<dyn Analysis>> {
    (!setting.recipe.options.tiles.is_empty()).then(|| Box::new(Outputs) as _)
}

fn bits_of(bytes: impl DoubleEndedIterator<Item = u8>) -> u64 {
    bytes.rfold(0, |bits, byte| bits << 8 | u64::from(byte))
}

fn check(
    timeline: &Timeline,
    end: EventIndex,
    tile: &Tile,
    expected: Option<&[u8]>,
) -> Result<Vec<Finding>> {
    let size = tile.element.size();
    let mut expected = expected.unwrap_or_default().chunks(size as usize);
    let (mut unset, mut wrong) = (None::<(Addr, u32)>, None::<((Addr, u64, u64), u32)>);
    for piece in tile
        .regions()
        .flat_map(|row| PIECES.regions(row.base, row.size))
    {
        let cells = timeline.read(end, Bank::Shared.span(piece))?;
        for (offset, element) in (0..)
            .step_by(size as usize)
            .zip(cells.chunks(size as usize))
        {
            let (address, found) = (
                piece.base + offset,
                bits_of(element.iter().map(|cell| cell.value)),
            );
            let expected = expected.next().map(|bytes| bits_of(bytes.iter().copied()));
            if element
                .iter()
                .any(|cell: &Cell| cell.origin == Origin::Unwritten)
            {
                unset.get_or_insert((address, 0)).1 += 1;
            } else if let Some(expected) = expected.filter(|&expected| expected != found) {
                wrong.get_or_insert(((address, found, expected), 0)).1 += 1;
            }
        }
    }
    let mut findings = Vec::from_iter(unset.map(|(address, elements)| Finding::UnsetOutput {
        bytes: Region::new(address, size),
        elements,
    }));
    if let Some(((address, found, expected), elements)) = wrong {
        let bytes = Region::new(address, size);
        let writer = timeline.last_writer(end, Bank::Shared.span(bytes))?;
        findings.push(Finding::WrongOutput {
            bytes,
            elements,
            found,
            expected,
            writer,
        });
    }
    Ok(findings)
}

impl Analysis for Outputs {
    fn conclude(&mut self, timeline: &Timeline) -> Result<Vec<Aside>> {
        let options = &timeline.recipe().options;
        // A run that ended early has its cause, and its outputs would only repeat that.
        let has_failed = timeline.ending() != Ending::Complete
            || timeline.summaries().any(|summary| summary.failures > 0);
        let last = find(
            timeline,
            &KindSet::of(&[Kind::Reply]),
            timeline.events(),
            Direction::Backward,
        )?;
        let Some(last) = last.filter(|last| {
            !has_failed && matches!(&**last, Event::KernelEnd(end) if end.missing.is_empty())
        }) else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        for tile in &options.tiles {
            let expected = options
                .expected
                .iter()
                .find(|own| own.tile == tile.name)
                .map(|own| &own.input.bytes[..]);
            if tile.is_output || expected.is_some() {
                found.extend(check(timeline, timeline.end(), tile, expected)?);
            }
        }
        Ok(found
            .into_iter()
            .map(|finding| Aside::finding(last.index, finding))
            .collect())
    }
}
