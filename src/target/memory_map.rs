//! What lies behind each address of a target.

use super::Target;
use crate::address::{Addr, Region};

const TOP: u64 = 1 << 32;

/// Whether the cores see the same bytes at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Shared,
    /// Each core has its own.
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// A 16550, with its registers 4 bytes apart.
    Uart,
}

impl Device {
    pub fn size(self) -> u32 {
        match self {
            Self::Uart => 32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    Ram(Sharing),
    Device(Device),
}

impl RegionKind {
    /// A device's registers are kept in shared memory, at their addresses.
    pub fn sharing(self) -> Sharing {
        if let Self::Ram(sharing) = self {
            sharing
        } else {
            Sharing::Shared
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryRegion {
    pub region: Region,
    pub kind: RegionKind,
}

/// Sorted, and without overlaps.
#[derive(Clone, Debug)]
pub struct MemoryMap(Vec<MemoryRegion>);

fn between(start: u64, end: u64) -> Option<Region> {
    (start < end).then(|| Region::new(Addr(start as u32), (end - start) as u32))
}

impl Target {
    pub fn memory_map(&self) -> MemoryMap {
        let row = |region, kind| MemoryRegion { region, kind };
        let shared = RegionKind::Ram(Sharing::Shared);
        let mut rows = vec![row(self.dram, RegionKind::Ram(Sharing::Private))];
        rows.extend(self.uart.map(|base| {
            row(
                Region::new(base, Device::Uart.size()),
                RegionKind::Device(Device::Uart),
            )
        }));
        rows.extend((!self.sparse).then_some(row(self.iram, shared)));
        rows.sort_by_key(|row| row.region.base);
        if self.sparse {
            let starts = [0]
                .into_iter()
                .chain(rows.iter().map(|row| row.region.end()));
            let ends = rows.iter().map(|row| row.region.base.0.into()).chain([TOP]);
            let gaps: Vec<_> = starts
                .zip(ends)
                .filter_map(|(start, end)| between(start, end))
                .collect();
            rows.extend(gaps.into_iter().map(|gap| row(gap, shared)));
            rows.sort_by_key(|row| row.region.base);
        }
        MemoryMap(rows)
    }
}

impl MemoryMap {
    pub fn regions(&self) -> &[MemoryRegion] {
        &self.0
    }

    pub fn at(&self, address: Addr) -> Option<MemoryRegion> {
        self.0
            .iter()
            .find(|row| row.region.contains(address))
            .copied()
    }

    /// Of the one RAM that holds all of `region`.
    pub fn ram_holding(&self, region: Region) -> Option<Sharing> {
        match self
            .at(region.base)
            .filter(|row| row.region.holds(region))?
            .kind
        {
            RegionKind::Ram(sharing) => Some(sharing),
            RegionKind::Device(_) => None,
        }
    }

    /// `region`, cut at each edge of a row.
    pub fn split(&self, region: Region) -> Vec<Region> {
        let start = u64::from(region.base.0);
        let end = region.end();
        let edges = self
            .0
            .iter()
            .flat_map(|row| [row.region.base.0.into(), row.region.end()]);
        let cuts: Vec<u64> = [start]
            .into_iter()
            .chain(edges.map(|edge| edge.clamp(start, end)))
            .chain([end])
            .collect();
        cuts.array_windows()
            .filter_map(|&[start, end]| between(start, end))
            .collect()
    }
}
