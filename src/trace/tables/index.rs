//! Summaries of chunks, and the index.

use super::*;
use crate::trace::wire::{Wire, Written};
use minicbor::{decode, encode};

choice!(Kind = event::Kind {
    0 Poison, 1 Validate, 2 Place, 3 Descriptor, 4 Segment, 5 Reloc, 6 WindowSelect, 7 Splice,
    8 Image, 9 Header, 10 Finding, 11 Status, 12 Stage, 13 Upload, 14 Firmware, 15 RunStall,
    16 Semaphore, 17 Start, 18 Exec, 19 Store, 20 Call, 21 Return, 22 SrWrite, 23 MpuWrite,
    24 Cache, 25 Spill, 26 Fill, 27 Fault, 28 Stop, 29 Inject, 30 Claim, 31 Load, 32 Dma,
    33 Request, 34 Wake, 35 Reply, 36 Console,
    37 Exception, 38 Interrupt, 39 Overflow, 40 Underflow, 41 Timer, 42 Sleep, 43 External,
    44 Input, 45 Memset, 46 Idma, 47 Edit,
});

record!(Summary = model::Summary {
    0 events: EventRange,
    1 kinds: KindSet,
    2 cores: u8,
    3 has_host_events: bool,
    4 phase: Phase,
    5 failures: u32,
    6 warnings: u32,
    7 shallowest: u32,
    8 pages: PageSet,
    9 whole_pages: PageSet,
    10 assumed: u32,
    11 unconfirmed: Added<u32>,
    12 touches_windows: Added<bool>,
});

record!(Footprint = model::Footprint {
    0 written: ByteSet,
    1 executed: AddressSet,
    2 address_registers: u64,
    3 special_registers: [u64; 4],
    4 mpu_entries: u16,
    5 named_registers: u16,
});

record!(Extent = trace::BlockSpan { 0 offset: u64, 1 length: u32 });

record!(Entry = trace::ChunkEntry {
    0 summary: Summary,
    1 events: Extent,
    2 patch: Extent,
    3 footprint: Extent,
});

choice!(Ending = trace::Ending { 0 Complete, 1 Interrupted, 2 Truncated, 3 Recording });
record!(Bookmark = model::Bookmark { 0 event: EventIndex, 1 name: String, 2 note: String });

record!(Index = trace::Index {
    0 entries: Vec<SharedEntry>,
    1 ending: Ending,
    2 bookmarks: Vec<Bookmark>,
    3 breakpoints: Added<Vec<String>>,
    4 displays: Added<Vec<String>>,
});

/// An entry that is converted as it is read, so that a long index is never held twice.
#[derive(Deserialize)]
#[serde(try_from = "Entry")]
pub struct SharedEntry(Arc<trace::ChunkEntry>);

impl TryFrom<Entry> for SharedEntry {
    type Error = &'static str;

    fn try_from(entry: Entry) -> Result<Self, Self::Error> {
        let entry = entry.into_model().ok_or("no recording has such an entry")?;
        Ok(Self(Arc::new(entry)))
    }
}

impl<'b, C> Decode<'b, C> for SharedEntry {
    fn decode(decoder: &mut minicbor::Decoder<'b>, context: &mut C) -> Result<Self, decode::Error> {
        Self::try_from(Entry::decode(decoder, context)?).map_err(decode::Error::message)
    }
}

impl<C> Encode<C> for SharedEntry {
    fn encode<W: encode::Write>(
        &self,
        encoder: &mut minicbor::Encoder<W>,
        context: &mut C,
    ) -> Result<(), encode::Error<W::Error>> {
        Entry::from_model(&self.0).encode(encoder, context)
    }
}

impl Wire for SharedEntry {
    type Model = Arc<trace::ChunkEntry>;
    fn into_model(self) -> Option<Self::Model> {
        Some(self.0)
    }
}

impl Written for SharedEntry {
    fn from_model(entry: &Self::Model) -> Self {
        Self(entry.clone())
    }
}

converted!(
    EventRange([u64; 2]) = model::EventRange,
    |[start, end]| Some((start..end).into()),
    |events| [events.start.0, events.end.0]
);
converted!(KindSet(Vec<u32>) = event::KindSet, kinds_tagged, tags_of);
converted!(AddressSet(Vec<u64>) = model::RangeSet, addresses, |set| distances_of(set.ranges()));
converted!(
    ByteSet(Vec<BankRanges>) = model::RangeSet,
    |banks| joined(banks, Unit::Byte),
    |set| by_bank(set, Unit::Byte)
);
converted!(
    PageSet(Vec<BankRanges>) = model::RangeSet,
    |banks| joined(banks, Unit::Page),
    |set| by_bank(set, Unit::Page)
);

/// Bytes or pages of one bank, counted from its address 0.
#[derive(Encode, Decode, Deserialize)]
pub struct BankRanges {
    #[n(0)]
    bank: Bank,
    #[n(1)]
    distances: Vec<u64>,
}

fn joined(banks: Vec<BankRanges>, unit: Unit) -> Option<model::RangeSet> {
    let mut parts = Vec::new();
    for BankRanges { bank, distances } in banks {
        let bank = bank.into_model()?;
        parts.extend(ranges_of(&distances).map(|range| (bank, range)));
    }
    Some(unit.set_of(parts.into_iter()))
}

fn by_bank(set: &model::RangeSet, unit: Unit) -> Vec<BankRanges> {
    let of_bank = |bank: model::Bank| {
        let keys = unit.keys_of(bank);
        let own = set.ranges().filter(|range| keys.contains(&range.start));
        let distances =
            distances_of(own.map(|range| range.start - keys.start..range.end - keys.start));
        (!distances.is_empty()).then(|| BankRanges {
            bank: Bank::from_model(&bank),
            distances,
        })
    };
    model::Bank::all().filter_map(of_bank).collect()
}

fn kinds_tagged(tags: Vec<u32>) -> Option<event::KindSet> {
    let add = |set: event::KindSet, tag| Some(set.with(Kind::tagged(tag)?.into_model()?));
    tags.into_iter().try_fold(event::KindSet::default(), add)
}

fn tags_of(set: &event::KindSet) -> Vec<u32> {
    let mut tags: Vec<_> = set
        .iter()
        .map(|kind| Kind::from_model(&kind).tag())
        .collect();
    tags.sort_unstable();
    tags
}

fn addresses(distances: Vec<u64>) -> Option<model::RangeSet> {
    let below_the_top = ranges_of(&distances).map(|range| range.start..range.end.min(1 << 32));
    Some(below_the_top.collect())
}
