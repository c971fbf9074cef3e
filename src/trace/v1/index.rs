//! Summaries of chunks, and the index.

use super::*;

choice!(
    Kind = event::Kind {
        Poison,
        Validate,
        Place,
        Descriptor,
        Segment,
        Reloc,
        WindowSelect,
        Splice,
        Image,
        Header,
        Finding,
        Status,
        Stage,
        Upload,
        Firmware,
        RunStall,
        Semaphore,
        Start,
        Exec,
        Store,
        Call,
        Return,
        SrWrite,
        MpuWrite,
        Cache,
        Spill,
        Fill,
        Fault,
        Stop,
        Inject,
        Claim,
        Load,
        Dma,
        Request,
        Wake,
        Reply,
    }
);

record!(
    Summary = model::Summary {
        events: EventRange,
        kinds: KindSet,
        cores: u8,
        has_host_events: bool,
        phase: Phase,
        failures: u32,
        warnings: u32,
        shallowest: u32,
        pages: PageSet,
        whole_pages: PageSet } + { assumed: 0 }
);

record!(
    Extent = trace::BlockSpan {
        offset: u64,
        length: u32
    }
);

record!(
    Entry = trace::ChunkEntry {
        summary: Summary,
        events: Extent,
        patch: Extent,
        footprint: Extent
    }
);

choice!(
    Ending = trace::Ending {
        Complete,
        Interrupted,
        Truncated,
        Recording
    }
);
record!(
    Bookmark = model::Bookmark {
        event: EventIndex,
        name: String,
        note: String
    }
);

record!(Index = trace::Index {
    entries: Vec<SharedEntry>,
    ending: Ending,
    bookmarks: Vec<Bookmark>,
});

converted!(SharedEntry(Entry) = Arc<trace::ChunkEntry>, |entry| entry.into_model().map(Arc::new));
converted!(EventRange([u64; 2]) = model::EventRange, |[start, end]| {
    Some((start..end).into())
});
converted!(PageSet(Vec<u64>) = model::RangeSet, |distances| keyed(&distances, Unit::Page));
converted!(KindSet(u64) = event::KindSet, |bits| {
    let mut numbers = (0..64u8).filter(|number| bits >> number & 1 == 1);
    numbers.try_fold(event::KindSet::default(), |set, number| {
        Some(set.with(read::<Kind>(&[number])?))
    })
});

/// A byte's key is `bank << 33 | address`, and a page's is that `>> 12`.
fn keyed(distances: &[u64], unit: Unit) -> Option<model::RangeSet> {
    let shift = 33 - unit as u32;
    let in_bank = |keys: Range<u64>| {
        let bank = match keys.start >> shift {
            0 => model::Bank::Scratch(target::Side::Code),
            1 => model::Bank::Scratch(target::Side::Data),
            2 => model::Bank::Image,
            3 => model::Bank::Staged,
            4 => model::Bank::Shared,
            number => model::Bank::Private(u8::try_from(number - 5).ok()?.try_into().ok()?),
        };
        let first = keys.start >> shift << shift;
        Some((bank, keys.start - first..keys.end - first))
    };
    Some(
        unit.set_of(
            ranges_of(distances)
                .map(in_bank)
                .collect::<Option<Vec<_>>>()?
                .into_iter(),
        ),
    )
}

#[derive(Deserialize)]
pub struct Footprint {
    written: Vec<u64>,
    executed: Vec<u64>,
    /// Bits for the 64 address registers, the 256 special registers and the MPU entries.
    registers: [u64; 6],
    named_registers: u16,
}

impl Wire for Footprint {
    type Model = model::Footprint;
    fn into_model(self) -> Option<model::Footprint> {
        let [address_registers, special_registers @ .., mpu_entries] = self.registers;
        Some(model::Footprint {
            written: keyed(&self.written, Unit::Byte)?,
            executed: ranges_of(&self.executed)
                .map(|range| range.start..range.end.min(1 << 32))
                .collect(),
            address_registers,
            special_registers,
            mpu_entries: mpu_entries as u16,
            named_registers: self.named_registers,
        })
    }
}
