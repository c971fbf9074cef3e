//! What the model watches for while the cores run. Each check is one file, with its own state.
//!
//! A check that needs to see accesses says which bytes it cares about in [`Checks::watches`]. The
//! pages that hold those get a flag, and an access to any other page costs it nothing.

mod devices;
mod hang;
mod kernel;
mod pointers;
mod polling;
mod ring;
mod stack;
mod tiles;
pub mod windows;

pub use hang::ENDLESS;
pub use kernel::KernelRules;
pub use pointers::{check_null_call, is_scratch, report_poison, report_scratch_pointer};
pub use polling::{PollDetector, Suspect, Touch, Witness};
pub use stack::{StackGuard, StackUse};

use super::core::{Core, FollowUp, Trap};
use crate::address::{CoreId, MAX_CORES};
use crate::isa::Code;
use crate::isa::mpu::Access;
use crate::model::{Location, Memory, Span};
use serde::{Deserialize, Serialize};

/// What makes an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accessor {
    Scalar,
    Vector,
    Dma,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Checks {
    pub polling: [PollDetector; MAX_CORES],
    pub stacks: [StackGuard; MAX_CORES],
    pub devices: [devices::DeviceWrites; MAX_CORES],
    pub kernel: KernelRules,
    pub ring: ring::RingReader,
}

impl Checks {
    /// Whether some check must see an access to `span`, apart from those that see every access to a window.
    pub fn watches(&self, core: &Core, access: Access, span: Span) -> bool {
        ring::watches(core, access, span.region) || self.kernel.watches(core, access, span)
    }

    /// The flags that every page has for now: all of them, while some check must see every access.
    #[inline(always)]
    pub fn watched_lines(&self, core: CoreId, memory: &Memory, limit: usize) -> u32 {
        let is_past_limit = memory.bytes_on_cores() > limit;
        u32::MAX * u32::from(is_past_limit || self.polling[core.index()].is_watching())
    }

    /// Shows the checks a load or a store, before it is made.
    pub fn access(
        &mut self,
        core: &mut Core,
        access: Access,
        span: Span,
        by: Accessor,
    ) -> Result<(), Trap> {
        if windows::watches(core, span.region.base) {
            core.give_way()?;
        }
        if ring::watches(core, access, span.region) {
            core.afterwards(FollowUp::Log(span.region));
        }
        self.kernel.access(core, access, span, by)
    }

    /// Whether some check must see the instruction at `start`, each time that it is about to run.
    pub fn watches_code(core: &Core, start: Location, code: Code) -> bool {
        pointers::watches_code(core, start.span(code.length()))
            || kernel::watches_code(core, start, code)
    }

    /// Shows the checks an instruction that is about to run.
    pub fn code(&mut self, core: &mut Core, start: Location, code: Code) -> Result<(), Trap> {
        self.kernel.code(core, start, code)?;
        pointers::report_poison(core, Access::Fetch, start.span(code.length()));
        Ok(())
    }
}
