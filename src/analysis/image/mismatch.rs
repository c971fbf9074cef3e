//! What is behind each wrong byte of someone else's image. An image can be wrong in millions of
//! places, so they are handed on one at a time.

use crate::address::{Addr, Region};
use crate::model::event::{Event, Header, Kind, KindSet, Phase};
use crate::model::{Bank, Cell, EventIndex, Location, Origin, PAGE_SIZE};
use crate::target::{MAX_WINDOW, Side};
use crate::text::{counted, hex_bytes};
use crate::timeline::{Direction, Timeline, find, visit};
use crate::trace::{Result, TraceError};

const SHOWN_BYTES: usize = 8;
const PIECE: u32 = 1 << 20;

/// What put a byte of our image there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteCause {
    /// The byte belongs to the header field at this offset.
    HeaderField(u32),
    /// The splice at this event wrote the byte, to apply a relocation.
    Splice(EventIndex),
    /// The byte came from that side's scratch buffer with this origin, and no splice wrote it.
    Segment(Side, Origin),
    /// The byte is in the padding before the data.
    Padding,
    /// Only one of the two images is this long.
    Length,
}

/// Neighbouring bytes that differ for one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The offset in the image of the first byte that differs.
    pub offset: u32,
    /// How many bytes differ.
    pub length: u32,
    /// What put our image's bytes there.
    pub cause: ByteCause,
    /// The first few of the differing bytes in our image. `theirs` has the same for the other.
    ours: Vec<u8>,
    theirs: Vec<u8>,
}

/// Where a byte of the image lies in the scratch buffers.
fn scratch_of(timeline: &Timeline, header: &Header, offset: u32) -> Option<Location> {
    let side = Side::BOTH
        .into_iter()
        .find(|&side| header.part(side).contains(Addr(offset)))?;
    let address = timeline.target().window(side).base + (Addr(offset) - header.part(side).base);
    Some(Bank::Scratch(side).at(address))
}

impl Mismatch {
    /// Says in one line what the model puts at these bytes, and why.
    pub fn explanation(&self, timeline: &Timeline, header: &Header) -> Result<String> {
        let address =
            scratch_of(timeline, header, self.offset).map_or(Addr(0), |scratch| scratch.address);
        let at = || timeline.symbols().describe(address);
        let length = counted(self.length, "byte");
        Ok(match self.cause {
            ByteCause::HeaderField(offset) => {
                let field = &header.fields()[offset as usize / 4];
                format!(
                    "header field {offset:#04x}, {}, should be {:#x} ({})",
                    field.name, field.value, field.source
                )
            }
            ByteCause::Splice(index) => self.of_splice(timeline, index, address)?,
            ByteCause::Segment(side, Origin::Poison) => format!(
                "{side} scratch at {} is still poison: no segment fills it",
                at()
            ),
            ByteCause::Segment(side, origin) => format!(
                "the {side} segment at {} is {origin}, and no relocation changes it",
                at()
            ),
            ByteCause::Padding => {
                "the padding before the data, which the model fills with zeros (assumed)".into()
            }
            ByteCause::Length if self.theirs.is_empty() => {
                format!("theirs ends {length} before data offset + data length")
            }
            ByteCause::Length => {
                format!("theirs goes on for {length} past data offset + data length")
            }
        })
    }

    fn of_splice(&self, timeline: &Timeline, index: EventIndex, address: Addr) -> Result<String> {
        let event = timeline.event(index)?;
        let entry = find(
            timeline,
            &KindSet::of(&[Kind::Reloc]),
            index.past(),
            Direction::Backward,
        )?;
        let entry = entry
            .map(|entry| entry.sentence(timeline.symbols()))
            .unwrap_or_default();
        let before = match &*event {
            Event::Splice(splice) => splice
                .before
                .get((address - splice.region().base) as usize..),
            _ => None,
        };
        let is_untouched = before.is_some_and(|before| before.starts_with(&self.theirs));
        let hint = if is_untouched {
            "; theirs is as it was before the relocation"
        } else {
            ""
        };
        let result = event.sentence(timeline.symbols());
        Ok(format!(
            "relocation {entry} should give {result} (event {index}){hint}"
        ))
    }

    /// Says where the bytes are, with the first few of ours and of theirs.
    pub fn heading(&self) -> String {
        let [ours, theirs] = [&self.ours, &self.theirs].map(|bytes| match bytes.len() {
            0 => "nothing".into(),
            shown if shown < self.length as usize => hex_bytes(bytes) + "...",
            _ => hex_bytes(bytes),
        });
        format!("{:#06x}: expected {ours}, found {theirs}", self.offset)
    }
}

/// Finds the number of the last splice event that wrote each byte of the image, page by page. A
/// page that no splice touches stays empty.
fn splices_by_offset(timeline: &Timeline, header: &Header, size: u32) -> Result<Vec<Vec<u32>>> {
    let mut pages = vec![Vec::new(); (size as usize).div_ceil(PAGE_SIZE)];
    visit(
        timeline,
        &KindSet::of(&[Kind::Splice]),
        timeline.phase(Phase::Prelink),
        |index, event| {
            event.writes(|write| {
                let Bank::Scratch(side) = write.to.bank else {
                    return;
                };
                let start = write.to.address - timeline.target().window(side).base;
                let part = header.part(side);
                for offset in (start..start.saturating_add(write.span().region.size))
                    .filter(|&offset| offset < part.size)
                {
                    let offset = (part.base + offset).0 as usize;
                    if let Some(page) = pages.get_mut(offset / PAGE_SIZE) {
                        page.resize(PAGE_SIZE, 0);
                        page[offset % PAGE_SIZE] = index.0 as u32;
                    }
                }
            });
        },
    )?;
    Ok(pages)
}

/// Compares `theirs` with the image that `header` heads, and gives each mismatch to `each`.
pub fn image_mismatches<E: From<TraceError>>(
    timeline: &Timeline,
    header: &Header,
    theirs: &[u8],
    mut each: impl FnMut(Mismatch) -> Result<(), E>,
) -> Result<(), E> {
    let size = header.image_size().min(2 * MAX_WINDOW + 64);
    let common = size.min(theirs.len() as u32);
    let read = |offset, length| {
        timeline.read(
            timeline.end(),
            Bank::Image.span(Region::new(Addr(offset), length)),
        )
    };
    let splices = splices_by_offset(timeline, header, common)?;
    let cause_of =
        |offset: u32, origin| match scratch_of(timeline, header, offset).map(|at| at.bank) {
            Some(_)
                if origin == Origin::Relocated
                    && let Some(&splice) =
                        splices[offset as usize / PAGE_SIZE].get(offset as usize % PAGE_SIZE) =>
            {
                ByteCause::Splice(EventIndex(splice.into()))
            }
            Some(Bank::Scratch(side)) => ByteCause::Segment(side, origin),
            _ if offset < Header::SIZE => ByteCause::HeaderField(offset & !3),
            _ => ByteCause::Padding,
        };

    let mut open: Option<Mismatch> = None;
    for start in (0..common).step_by(PIECE as usize) {
        let ours = (start..).zip(read(start, PIECE.min(common - start))?);
        for (offset, cell) in ours.filter(|&(offset, cell)| cell.value != theirs[offset as usize]) {
            let cause = cause_of(offset, cell.origin);
            open.take_if(|open| open.cause != cause || open.offset + open.length != offset)
                .map_or(Ok(()), &mut each)?;
            let mismatch = open.get_or_insert(Mismatch {
                offset,
                length: 0,
                cause,
                ours: Vec::new(),
                theirs: Vec::new(),
            });
            mismatch.length += 1;
            if mismatch.ours.len() < SHOWN_BYTES {
                mismatch.ours.push(cell.value);
                mismatch.theirs.push(theirs[offset as usize]);
            }
        }
    }
    open.map_or(Ok(()), &mut each)?;

    let length = size.abs_diff(theirs.len() as u32);
    if length == 0 {
        return Ok(());
    }
    let ours = Cell::values(&read(common, (size - common).min(SHOWN_BYTES as u32))?);
    let theirs = theirs[common as usize..]
        .iter()
        .take(SHOWN_BYTES)
        .copied()
        .collect();
    each(Mismatch {
        offset: common,
        length,
        cause: ByteCause::Length,
        ours,
        theirs,
    })
}
