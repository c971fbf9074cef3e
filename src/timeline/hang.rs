//! Who waits for what in a kernel that hangs, and who last wrote that.

use super::{Direction, Timeline, find};
use crate::address::{Addr, CoreId};
use crate::describe;
use crate::model::event::{Event, Finding, Polled, Site, Waiter};
use crate::model::{EventIndex, Place, Span};
use crate::trace::Result;

/// Some cores that wait at one place for the same bytes.
pub struct WaitGroup {
    /// The cores.
    pub cores: Vec<CoreId>,
    /// Where they wait.
    pub pc: Addr,
    /// The bytes that they tested last, with their value. A loop that reads no data has none.
    pub awaited: Option<(Span, u32)>,
    /// The instruction that last wrote those bytes, or started the copy that did.
    pub writer: Option<Site>,
}

impl Timeline {
    /// The instruction that last wrote some of `bytes` before event `next`, unless the host did.
    pub(crate) fn last_writer(&self, next: EventIndex, bytes: Span) -> Result<Option<Site>> {
        let write = find(self, &Place::Bytes(bytes), next.past(), Direction::Backward)?;
        write.map_or(Ok(None), |write| self.site_of(write.index))
    }

    /// The instruction that event `index` is, or that started the copy which it is. A header's routine starts
    /// most copies, so for those this is the nearest call from another source file.
    pub fn site_of(&self, mut index: EventIndex) -> Result<Option<Site>> {
        let is_copy = matches!(*self.event(index)?, Event::Copy(_));
        while is_copy && index > EventIndex::FIRST && self.event(index)?.step().is_none() {
            index = index - 1;
        }
        let Some(own) = self.event(index)?.step().map(|step| Site {
            core: step.core,
            pc: step.pc,
        }) else {
            return Ok(None);
        };
        if !is_copy || self.symbols().line_at(own.pc).is_none() {
            return Ok(Some(own));
        }
        let call = self.call_from_another_file(index, own, self.symbols(), |_| true)?;
        Ok(Some(Site {
            pc: call.unwrap_or(own.pc),
            ..own
        }))
    }

    /// Groups the waiters of the `spin-wait` at event `index`. The group at the root of the hang comes first:
    /// one that waits for bytes that nobody wrote, or whose writer has returned.
    pub fn wait_groups(
        &self,
        index: EventIndex,
        waiters: &[Waiter],
        returned: &[CoreId],
    ) -> Vec<WaitGroup> {
        let mut groups: Vec<WaitGroup> = Vec::new();
        for Waiter { site, polled } in waiters {
            let awaited = Polled::awaited_among(polled).first().copied();
            let place =
                |awaited: Option<(Span, u32)>| awaited.map(|(span, value)| (span.region, value));
            match groups
                .iter_mut()
                .find(|known| (known.pc, place(known.awaited)) == (site.pc, place(awaited)))
            {
                Some(group) => group.cores.push(site.core),
                None => {
                    let writer =
                        awaited.and_then(|(span, _)| self.last_writer(index, span).ok()?);
                    groups.push(WaitGroup {
                        cores: vec![site.core],
                        pc: site.pc,
                        awaited,
                        writer,
                    });
                }
            }
        }
        groups.sort_by_key(|group| {
            group
                .writer
                .is_some_and(|writer| !returned.contains(&writer.core))
        });
        groups
    }

    /// The sentence of a `spin-wait` as its lead, and a part for each group of cores.
    pub fn hang_table(
        &self,
        index: EventIndex,
        finding: &Finding,
    ) -> Option<(String, Vec<String>)> {
        let Finding::SpinWait {
            kernel,
            waiters,
            returned,
            gave_up_after,
        } = finding
        else {
            return None;
        };
        let symbols = self.symbols();
        let row = |group: &WaitGroup| {
            let (cores, at) = (describe::cores(&group.cores), symbols.describe(group.pc));
            let Some((span, value)) = group.awaited else {
                return format!("on {cores} at {at}, it reads no data");
            };
            let bytes = format!(
                "{} at {} = {value:#x}",
                crate::text::counted(span.region.size, "byte"),
                symbols.describe(span.region.base)
            );
            let writer = group
                .writer
                .map_or("no core has written".into(), |Site { core, pc }| {
                    format!("core {core} last wrote at {}", symbols.locate(pc))
                });
            match gave_up_after {
                Some(turns) => format!(
                    "{cores} gave up after {} at {at}, waiting on {bytes}, which {writer}",
                    crate::text::counted(*turns, "turn")
                ),
                None => format!("on {cores} at {at}, it waits on {bytes}, which {writer}"),
            }
        };
        let mut rows = Vec::from_iter(self.wait_groups(index, waiters, returned).iter().map(row));
        if gave_up_after.is_some() {
            return Some((format!("in {kernel}"), rows));
        }
        rows.push(format!("{} returned", describe::cores(returned)));
        Some((format!("{kernel} hangs"), rows))
    }
}
