//! Finds a core that left a wait, and returned without ever seeing what it waited for.

use super::accesses::WindowAccess;
use crate::address::{CoreId, MAX_CORES};
use crate::isa::mpu::Access;
use crate::model::event::{Finding, Polled, Site, Waiter};
use crate::model::{Aside, Wait};

const MOST_OPEN: usize = 16;

/// The waits that each core has left, and whose tested bytes it has not read another value in since.
#[derive(Default)]
pub struct OpenWaits([Vec<Wait>; MAX_CORES]);

impl OpenWaits {
    pub fn add(&mut self, core: CoreId, wait: Wait) {
        let open = &mut self.0[core.index()];
        // Any news interrupts a wait, and the core may go straight back into it.
        open.retain(|known| (known.pc, known.last.bytes) != (wait.pc, wait.last.bytes));
        open.truncate(MOST_OPEN - 1);
        open.push(wait);
    }

    #[inline]
    pub fn note(
        &mut self,
        core: CoreId,
        WindowAccess {
            access,
            bytes,
            values,
        }: &WindowAccess,
    ) {
        if *access == Access::Load && !self.0[core.index()].is_empty() {
            let is_met = |wait: &Wait| {
                wait.tested.iter().any(|word| {
                    word.bytes.overlaps(*bytes)
                        && (values.is_empty() || word.differs_from(bytes.base, values))
                })
            };
            self.0[core.index()].retain(|wait| !is_met(wait));
        }
    }

    /// One finding for the cores that gave up their first such wait in the same way.
    pub fn given_up(&self, kernel: &str, returned: impl Fn(CoreId) -> bool) -> Vec<Aside> {
        let cores = CoreId::first(MAX_CORES as u8).filter(|&core| returned(core));
        let mut waits =
            Vec::from_iter(cores.filter_map(|core| Some((core, self.0[core.index()].first()?))));
        let likeness = |(_, wait): &(CoreId, &Wait)| (wait.pc, wait.last.bytes.base, wait.turns);
        waits.sort_by_key(likeness);
        let finding = |alike: &[(CoreId, &Wait)]| {
            let waiter = |&(core, wait): &(CoreId, &Wait)| Waiter {
                site: Site { core, pc: wait.pc },
                polled: vec![Polled::of(wait.last.bytes, wait.last.value)],
            };
            let (kernel, waiters, first) = (
                kernel.into(),
                alike.iter().map(waiter).collect(),
                alike[0].1,
            );
            Aside::finding(
                first.event,
                Finding::SpinWait {
                    kernel,
                    waiters,
                    returned: Vec::new(),
                    gave_up_after: Some(first.turns),
                },
            )
        };
        waits
            .chunk_by(|one, next| likeness(one) == likeness(next))
            .map(finding)
            .collect()
    }
}
