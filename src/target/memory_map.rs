//! What lies behind each address of a target.

use super::{Target, UART_SIZE};
use crate::address::{Addr, Region};

const TOP: u64 = 1 << 32;
const UART_STATUS: u64 = 0x7C;

/// Whether the cores see the same bytes at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// All cores see the same bytes.
    Shared,
    /// Each core has bytes of its own.
    Private,
}

/// Something other than RAM that answers at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// A 16550 UART, whose output is the console.
    Uart,
    /// The status register that DesignWare's 16550 has beyond the standard ones.
    UartStatus,
    /// A window of the runtime's, which no option has mapped. It reads 0.
    RuntimeWindow,
}

/// What lies behind a region of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    /// RAM, which the cores may or may not share.
    Ram(Sharing),
    /// The registers of a device.
    Device(Device),
}

impl RegionKind {
    /// Whether the cores share the region. A device's registers are kept in shared memory, at their
    /// addresses.
    pub(crate) fn sharing(self) -> Sharing {
        if let Self::Ram(sharing) = self {
            sharing
        } else {
            Sharing::Shared
        }
    }
}

/// One row of a memory map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryRegion {
    /// The device addresses that the row covers.
    pub region: Region,
    /// What lies behind those addresses.
    pub kind: RegionKind,
}

/// What lies behind each address of a target, as sorted rows that do not overlap.
#[derive(Clone, Debug)]
pub struct MemoryMap(Vec<MemoryRegion>);

fn between(start: u64, end: u64) -> Option<Region> {
    (start < end).then(|| Region::new(Addr(start as u32), (end - start) as u32))
}

impl Target {
    /// Lays out the target's RAM and devices by address.
    pub fn memory_map(&self) -> MemoryMap {
        let shared = RegionKind::Ram(Sharing::Shared);
        let mut map = MemoryMap(Vec::new());
        let mut add = |region: Region, kind| map.fill(region.base.0.into()..region.end(), kind);
        add(self.dram, RegionKind::Ram(Sharing::Private));
        self.uart.into_iter().for_each(|base| {
            add(
                Region::new(base, UART_SIZE),
                RegionKind::Device(Device::Uart),
            )
        });
        for &region in self
            .memories
            .iter()
            .chain([&self.iram])
            .filter(|_| !self.sparse)
        {
            add(region, shared);
        }
        if let Some(status) = self
            .uart
            .and_then(|base| u32::try_from(u64::from(base.0) + UART_STATUS).ok())
        {
            add(
                Region::new(Addr(status), 4),
                RegionKind::Device(Device::UartStatus),
            );
        }
        if self.sparse {
            map.fill(0..TOP, shared);
            return map;
        }
        self.runtime
            .iter()
            .flat_map(|runtime| &runtime.windows)
            .for_each(|&region| add(region, RegionKind::Device(Device::RuntimeWindow)));
        map
    }
}

impl MemoryMap {
    /// Adds rows for the addresses in `range` that have none yet.
    fn fill(&mut self, range: std::ops::Range<u64>, kind: RegionKind) {
        let starts = [0]
            .into_iter()
            .chain(self.0.iter().map(|row| row.region.end()));
        let ends = self
            .0
            .iter()
            .map(|row| row.region.base.0.into())
            .chain([TOP]);
        let gaps: Vec<_> = starts
            .zip(ends)
            .filter_map(|(start, end)| between(start.max(range.start), end.min(range.end)))
            .collect();
        self.0
            .extend(gaps.into_iter().map(|region| MemoryRegion { region, kind }));
        self.0.sort_by_key(|row| row.region.base);
    }

    /// The rows of the map, in order of address.
    pub fn regions(&self) -> &[MemoryRegion] {
        &self.0
    }

    /// The row that holds `address`, or `None` if nothing is mapped there.
    pub fn at(&self, address: Addr) -> Option<MemoryRegion> {
        self.0
            .iter()
            .find(|row| row.region.contains(address))
            .copied()
    }

    /// Whether the cores share the bytes at `address`. Where there is no memory, they count as shared.
    #[inline]
    pub(crate) fn sharing_at(&self, address: Addr) -> Sharing {
        self.at(address)
            .map_or(Sharing::Shared, |row| row.kind.sharing())
    }

    /// The sharing of the RAM that holds all of `region`, or `None` if no single RAM does.
    pub(crate) fn ram_holding(&self, region: Region) -> Option<Sharing> {
        match self
            .at(region.base)
            .filter(|row| row.region.holds(region))?
            .kind
        {
            RegionKind::Ram(sharing) => Some(sharing),
            RegionKind::Device(_) => None,
        }
    }

    /// Cuts `region` into pieces at each edge of a row.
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
