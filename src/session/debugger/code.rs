//! A run's code, as memory holds it at one event.

use crate::address::{Addr, CoreId, Region};
use crate::model::event::{Event, Phase};
use crate::model::{Activity, Bank, Cell, EventIndex, Origin};
use crate::program::{Excerpt, Spot};
use crate::session::{Debugger, Moment, SessionError};
use crate::symbols::Symbols;
use crate::target::Side;
use crate::timeline::Timeline;
use crate::trace::TraceError;

/// How many bytes are listed on each side of an address that no file describes.
const BARE_REACH: u32 = 1024;
/// A longer excerpt is mostly a run of zeros, and is not worth reading from memory.
const LONGEST_LIVE_EXCERPT: u32 = 1 << 20;
/// How many events on each side are asked for addresses that are known to start instructions.
const NEARBY_EVENTS: u64 = 256;

/// A run's code at one event, as one core sees it.
pub struct LiveCode<'a> {
    /// The run.
    pub timeline: &'a Timeline,
    /// The event, with the state after it.
    pub moment: &'a Moment,
    /// The core whose memory is read.
    pub core: CoreId,
}

impl<'a> LiveCode<'a> {
    /// The code at the debugger's cursor.
    pub fn of(debugger: &'a Debugger) -> Result<Self, SessionError> {
        Ok(Self {
            timeline: debugger.timeline(),
            moment: debugger.moment()?,
            core: debugger.core(),
        })
    }

    /// Whether the library is still on the host.
    pub fn is_loading(&self) -> bool {
        matches!(self.moment.after.phase, Phase::Prelink | Phase::Stage)
    }

    /// The instruction that the event is about, or else the core's next one.
    fn pc(&self) -> Option<Addr> {
        let event = &self.moment.event;
        let core = self.moment.after.core(self.core);
        let resting = match core.activity {
            Activity::Stopped(stop) | Activity::Asleep(stop) => stop.pc,
            Activity::Stalled => self.timeline.recipe().firmware.as_ref()?.entry,
            _ => core.pc,
        };
        Some(
            event
                .pc()
                .filter(|_| event.core() == Some(self.core))
                .unwrap_or(resting),
        )
    }

    /// The site of the relocation that the event belongs to, if it belongs to one.
    pub fn relocation_site(&self) -> Option<Spot> {
        let site = |event: &Event| {
            if let Event::Reloc(rela) = event {
                Some(rela.site)
            } else {
                None
            }
        };
        self.symbols().linked(
            self.moment
                .relocation
                .iter()
                .find_map(|event| site(event))?,
        )
    }

    fn executed_nearby(&self) -> Result<Vec<Addr>, TraceError> {
        let index = self.moment.event.index;
        let chunk = self.timeline.chunk(index)?;
        let nearby = index.around(NEARBY_EVENTS);
        let is_same_code = |&(other, _): &(EventIndex, &Event)| {
            self.timeline
                .symbols_at(other)
                .has_same_overlays(self.symbols())
        };
        let mut executed: Vec<_> = chunk
            .within(nearby)
            .filter(is_same_code)
            .filter_map(|(_, event)| event.pc())
            .collect();
        executed.sort_unstable();
        executed.dedup();
        Ok(executed)
    }

    /// Reads each byte from memory if written, else from the loader's scratch, else `from_file`.
    fn bytes(
        &self,
        region: Region,
        from_file: &[u8],
        is_library: bool,
    ) -> Result<Vec<u8>, TraceError> {
        let count = self.moment.event.index + 1;
        let mut bytes = from_file.to_vec();
        bytes.resize(region.size as usize, 0);
        let mut lay_over = |cells: Vec<Cell>, hidden: Origin| {
            let shown = bytes
                .iter_mut()
                .zip(cells)
                .filter(|(_, cell)| ![Origin::Unwritten, hidden].contains(&cell.origin));
            shown.for_each(|(byte, cell)| *byte = cell.value);
        };
        if let Some(side) = Side::BOTH
            .into_iter()
            .find(|&side| is_library && self.timeline.target().window(side).holds(region))
        {
            lay_over(
                self.timeline
                    .read(count, Bank::Scratch(side).span(region))?,
                Origin::Poison,
            );
        }
        lay_over(
            self.timeline.read_as(count, self.core, region)?,
            Origin::Unwritten,
        );
        Ok(bytes)
    }

    /// The written bytes around an address that no file describes.
    fn bare_excerpt(&self, address: Addr) -> Result<Option<Excerpt>, TraceError> {
        if self.timeline.memory_map().at(address).is_none() {
            return Ok(None);
        }
        let base = Addr(address.0.saturating_sub(BARE_REACH));
        let around = Region::new(base, address.0.saturating_add(BARE_REACH) - base.0 + 1);
        let cells = self
            .timeline
            .read_as(self.moment.event.index + 1, self.core, around)?;
        let is_blank = |cell: &Cell| matches!(cell.origin, Origin::Unwritten | Origin::Poison);
        let middle = (address - base) as usize;
        if is_blank(&cells[middle]) && (self.is_loading() || self.pc() != Some(address)) {
            return Ok(None);
        }
        let start = cells[..middle]
            .iter()
            .rposition(is_blank)
            .map_or(0, |blank| blank + 1);
        // A blank instruction still shows, since that is where the core went.
        let end = cells[middle..]
            .iter()
            .position(is_blank)
            .map_or(cells.len(), |blank| middle + blank.max(3));
        let bytes = Cell::values(&cells[start..end.min(cells.len())]);
        let dialect = self.symbols().dialect_at(address);
        let executed = [vec![address], self.executed_nearby()?].concat();
        Ok(Some(Excerpt::of_memory(
            base + start as u32,
            bytes,
            dialect,
            executed,
        )))
    }

    /// The run's names at the event.
    pub fn symbols(&self) -> &'a Symbols {
        &self.moment.symbols
    }

    /// The instruction or the relocation that the event is about.
    pub fn home(&self) -> Option<Spot> {
        if self.is_loading() {
            return self
                .relocation_site()
                .or_else(|| self.symbols().program().opening_spot());
        }
        self.pc().map(|pc| self.symbols().spot(pc))
    }

    /// Reads about `reach` items on each side of `spot`. It is `None` if there is no memory there.
    pub fn excerpt(&self, spot: Spot, reach: usize) -> Result<Option<Excerpt>, TraceError> {
        let symbols = self.symbols();
        let program = self.symbols().program();
        let Some(section) = spot.section.map(|id| &program[id]) else {
            return self.bare_excerpt(spot.address);
        };
        let excerpt = program.excerpt(section.id, spot.address, reach);
        if !section.is_on_device || !symbols.is_resident(section.id) {
            return Ok(Some(excerpt));
        }
        if excerpt.bytes.is_empty() || excerpt.region.size > LONGEST_LIVE_EXCERPT {
            let is_running_here =
                !self.is_loading() && self.pc().is_some_and(|pc| excerpt.region.contains(pc));
            return if is_running_here {
                self.bare_excerpt(spot.address)
            } else {
                Ok(Some(excerpt))
            };
        }
        let bytes = self.bytes(
            excerpt.region,
            &excerpt.bytes,
            symbols.libraries().contains(&section.file),
        )?;
        Ok(Some(excerpt.with_memory(bytes, self.executed_nearby()?)))
    }
}
