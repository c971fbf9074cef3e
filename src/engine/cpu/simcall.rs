//! The services of `simcall`. Firmware never reaches the user's files.

use super::bus::Bus;
use crate::address::{Addr, Region};
use crate::engine::core::{FollowUp, Trap};
use crate::model::event::{Effect, StopReason};

// a2 says which service is wanted.
const EXIT: u32 = 1;
const WRITE: u32 = 4;
const CLOSE: u32 = 6;
const ARGUMENT_COUNT: u32 = 1000;
const ARGUMENTS_SIZE: u32 = 1001;
const ARGUMENTS: u32 = 1002;
/// Start-up code asks with this one whether a simulator answers at all.
const SIMULATOR: u32 = 1005;

/// The error number of a service that is not there.
const NO_SUCH_SERVICE: u32 = 88;
const LONGEST_WRITE: u32 = 16 << 20;

pub fn serve(bus: &mut Bus) -> Result<(), Trap> {
    // The result goes to a2, and the error number to a3.
    let answer: &[u32] = match [2, 3, 4, 5].map(|number| bus.state().a(number)) {
        [EXIT, code, ..] => {
            bus.afterwards(FollowUp::Stop(StopReason::Exit(code)));
            &[]
        }
        [WRITE, 1 | 2, _, length] if length > LONGEST_WRITE => {
            return Err(Trap::Stop(StopReason::MemoryLimit));
        }
        [WRITE, 1 | 2, start, length] => {
            let bytes = bus.read_ram(Region::new(Addr(start), length))?;
            if length > 0 {
                bus.print(bytes);
            }
            &[length]
        }
        [CLOSE, 0..=2, ..] | [ARGUMENT_COUNT, ..] => &[0, 0],
        // The program has no arguments, so their list is one null pointer.
        [ARGUMENTS_SIZE, ..] => &[4, 0],
        [ARGUMENTS, list, ..] => {
            bus.store(Addr(list), 4, 0)?;
            &[0, 0]
        }
        [SIMULATOR, ..] => &[u32::MAX, NO_SUCH_SERVICE],
        [service, ..] => return Err(Trap::Stop(StopReason::Service(service))),
    };
    (2..).zip(answer).for_each(|(number, &value)| {
        bus.add(Effect::Set {
            register: number.into(),
            value,
        })
    });
    Ok(())
}
