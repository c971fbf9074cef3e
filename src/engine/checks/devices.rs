//! Finds a core that sleeps after it has started a device that the model lacks.
//!
//! Firmware sets many devices up while it boots, and then waits for its host, which is normal. So a
//! write counts only if it starts a copy, or if the core goes to sleep right after it.

use crate::engine::core::Core;
use crate::isa::{External, idma};
use crate::model::event::Finding;
use serde::{Deserialize, Serialize};

/// How many instructions may lie between a write and the sleep that waits for its result.
const SOON: u64 = 100;
const MOST_REGISTERS: usize = 8;

/// What a core has written to external registers that are not modelled, since it last slept.
#[derive(Default, Serialize, Deserialize)]
pub struct DeviceWrites {
    /// The addresses of the last of those registers, the latest last.
    registers: Vec<u32>,
    /// How many instructions the core had run at the last write.
    instructions: u64,
    has_started_a_copy: bool,
}

impl DeviceWrites {
    pub fn note(&mut self, register: External, instructions: u64) {
        self.registers.retain(|&known| known != register.0);
        self.registers.push(register.0);
        self.registers
            .drain(..self.registers.len().saturating_sub(MOST_REGISTERS));
        self.instructions = instructions;
        self.has_started_a_copy |=
            idma::in_any_channel(register).is_some_and(|(_, own)| own == idma::DESC_INC);
    }

    /// The core is about to sleep.
    pub fn check(&mut self, core: &mut Core) {
        let Self {
            registers,
            instructions,
            has_started_a_copy,
        } = std::mem::take(self);
        if has_started_a_copy
            || (!registers.is_empty() && core.state().instructions - instructions <= SOON)
        {
            let site = core.site();
            core.report(
                site.core,
                site.pc,
                Finding::UnmodelledDevice { site, registers },
            );
        }
    }
}
