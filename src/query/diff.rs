//! Where two runs part, and what is behind each wrong byte of someone else's image.

use super::for_each;
use crate::address::Addr;
use crate::elf::Rela;
use crate::model::event::{Event, Header, Kind, KindSet, Phase, Splice};
use crate::model::{Bank, Cell, EventIndex, Location, Origin};
use crate::target::Side;
use crate::text::{counted, hex_bytes};
use crate::timeline::{EventRef, Timeline};
use crate::trace::TraceError;
use std::collections::HashMap;

pub struct Divergence {
    pub index: EventIndex,
    /// The event of each run; `None` for one that has ended.
    pub events: [Option<EventRef>; 2],
}

pub fn first_divergence(a: &Timeline, b: &Timeline) -> Result<Option<Divergence>, TraceError> {
    let mut index = EventIndex::FIRST;
    let common = a.end().min(b.end());
    while index < common {
        let ours = a.chunk(index)?;
        let theirs = b.chunk(index)?;
        let rest = index.until(common);
        let mut pairs = ours.within(rest).zip(theirs.within(rest)).peekable();
        while pairs.next_if(|(ours, theirs)| ours == theirs).is_some() {
            index = index + 1;
        }
        if pairs.peek().is_some() {
            break;
        }
    }
    let event = |timeline: &Timeline| {
        (index < timeline.end())
            .then(|| timeline.event(index))
            .transpose()
    };
    let events = [event(a)?, event(b)?];
    Ok(events
        .iter()
        .any(Option::is_some)
        .then_some(Divergence { index, events }))
}

/// What put a byte of our image there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ByteCause {
    /// The field at this offset.
    HeaderField(u32),
    Relocation {
        event: EventIndex,
        rela: Rela,
        splice: Splice,
    },
    Segment(Side, Origin),
    Padding,
    /// Only one of the two images is this long.
    Length,
}

/// Neighbouring bytes that differ for one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub offset: u32,
    pub ours: Vec<u8>,
    pub theirs: Vec<u8>,
    pub cause: ByteCause,
    /// Where the bytes lie in the scratch buffers.
    pub scratch: Option<Location>,
}

impl Mismatch {
    pub fn explanation(&self, timeline: &Timeline, header: &Header) -> String {
        let symbols = timeline.symbols();
        let at = self
            .scratch
            .map(|scratch| symbols.describe(scratch.address))
            .unwrap_or_default();
        match &self.cause {
            ByteCause::HeaderField(offset) => {
                let field = &header.fields()[*offset as usize / 4];
                format!(
                    "header field {offset:#04x}, {}, should be {:#x} ({})",
                    field.name, field.value, field.source
                )
            }
            ByteCause::Relocation {
                event,
                rela,
                splice,
            } => {
                let [entry, result] =
                    [Event::Reloc(*rela), Event::Splice(Box::new(splice.clone()))]
                        .map(|event| event.sentence(symbols));
                let skipped = (self.scratch.map_or(splice.site, |scratch| scratch.address)
                    - splice.region().base) as usize;
                let is_untouched = splice
                    .before
                    .get(skipped..)
                    .is_some_and(|before| before.starts_with(&self.theirs));
                let hint = if is_untouched {
                    "; theirs is as it was before the relocation"
                } else {
                    ""
                };
                format!("relocation {entry} should give {result} (event {event}){hint}")
            }
            ByteCause::Segment(side, Origin::Poison) => {
                format!("{side} scratch at {at} is still poison: no segment fills it")
            }
            ByteCause::Segment(side, origin) => {
                format!("the {side} segment at {at} is {origin}, and no relocation changes it")
            }
            ByteCause::Padding => {
                "the padding before the data, which the model fills with zeros (assumed)".into()
            }
            ByteCause::Length if self.theirs.is_empty() => {
                format!(
                    "theirs ends {} before data offset + data length",
                    counted(self.ours.len() as u64, "byte")
                )
            }
            ByteCause::Length => format!(
                "theirs goes on for {} past data offset + data length",
                counted(self.theirs.len() as u64, "byte")
            ),
        }
    }

    /// The first few bytes of each side.
    pub fn bytes(&self) -> [String; 2] {
        [&self.ours, &self.theirs].map(|bytes| match bytes.len() {
            0 => "nothing".into(),
            1..=8 => hex_bytes(bytes),
            _ => hex_bytes(&bytes[..8]) + " ...",
        })
    }
}

/// `ours` is the image that `header` heads.
pub fn image_mismatches(
    timeline: &Timeline,
    header: &Header,
    ours: &[Cell],
    theirs: &[u8],
) -> Result<Vec<Mismatch>, TraceError> {
    let scratch_of = |offset: u32| {
        let side = Side::BOTH
            .into_iter()
            .find(|&side| header.part(side).contains(Addr(offset)))?;
        Some(
            Bank::Scratch(side)
                .at(timeline.target().window(side).base + (Addr(offset) - header.part(side).base)),
        )
    };
    let differing = || {
        (0..)
            .zip(ours.iter().zip(theirs))
            .filter(|(_, (ours, theirs))| ours.value != **theirs)
    };
    let relocated = differing().filter(|(_, (ours, _))| ours.origin == Origin::Relocated);
    let mut relocations: HashMap<Location, Option<ByteCause>> = relocated
        .filter_map(|(offset, _)| Some((scratch_of(offset)?, None)))
        .collect();

    let mut entry = None;
    for_each(
        timeline,
        &KindSet::of(&[Kind::Reloc, Kind::Splice]),
        timeline.phase(Phase::Prelink),
        |index, event| {
            match (event, entry) {
                (Event::Reloc(rela), _) => entry = Some(*rela),
                (Event::Splice(splice), Some(rela)) => event.writes(|write| {
                    for byte in (0..write.span().region.size)
                        .map(|offset| write.to.bank.at(write.to.address + offset))
                    {
                        if let Some(cause) = relocations.get_mut(&byte) {
                            *cause = Some(ByteCause::Relocation {
                                event: index,
                                rela,
                                splice: (**splice).clone(),
                            });
                        }
                    }
                }),
                _ => {}
            }
            Ok::<_, TraceError>(())
        },
    )?;

    let mut mismatches: Vec<Mismatch> = Vec::new();
    for (offset, (ours, &theirs)) in differing() {
        let scratch = scratch_of(offset);
        let cause = match scratch {
            Some(
                at @ Location {
                    bank: Bank::Scratch(side),
                    ..
                },
            ) => relocations
                .remove(&at)
                .flatten()
                .unwrap_or(ByteCause::Segment(side, ours.origin)),
            _ if offset < Header::SIZE => ByteCause::HeaderField(offset & !3),
            _ => ByteCause::Padding,
        };
        match mismatches
            .last_mut()
            .filter(|last| last.cause == cause && last.offset + last.ours.len() as u32 == offset)
        {
            Some(last) => {
                last.ours.push(ours.value);
                last.theirs.push(theirs);
            }
            None => mismatches.push(Mismatch {
                offset,
                ours: vec![ours.value],
                theirs: vec![theirs],
                cause,
                scratch,
            }),
        }
    }
    let common = ours.len().min(theirs.len());
    if ours.len() != theirs.len() {
        let ours = Cell::values(&ours[common..]);
        let theirs = theirs[common..].to_vec();
        mismatches.push(Mismatch {
            offset: common as u32,
            ours,
            theirs,
            cause: ByteCause::Length,
            scratch: None,
        });
    }
    Ok(mismatches)
}
