//! What a run tells about its files' code.

use crate::address::Addr;
use crate::program::{Program, Spot};
use crate::symbols::Symbols;
use crate::timeline::Timeline;
use crate::trace::TraceError;
use std::collections::BTreeSet;

/// Where a device address of a run lies in `listed`, which has some of the run's files at their
/// link addresses.
pub fn spot_in_listing(symbols: &Symbols, listed: &Program, address: Addr) -> Option<Spot> {
    let placed = symbols.program();
    let section = &placed[placed.spot_at(address).section?];
    let (file, _) = listed
        .files()
        .find(|(_, file)| file.name == placed[section.file].name)?;
    listed.spot_linked_at(file, section.linked_at + (address - section.region.base))
}

/// The address of every instruction that ran. It reads no events.
pub fn executed_addresses(timeline: &Timeline) -> Result<BTreeSet<Addr>, TraceError> {
    let mut addresses = BTreeSet::new();
    for summary in timeline.summaries() {
        addresses.extend(timeline.footprint(summary)?.executed());
    }
    Ok(addresses)
}
