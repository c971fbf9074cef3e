//! A scalar access to a window that no check needs to see. It only has to wait for its turn, and take its time.
//!
//! Cores that share a window take turns at nearly every such access, so it does not go through the bus.

use super::blocks::BlockInstruction;
use super::datapath::{Break, Datapath};
use crate::address::Addr;
use crate::engine::checks::windows;
use crate::isa::meaning::Action;
use crate::isa::mpu::Access;
use crate::isa::{loaded, low_bytes};
use crate::model::event::{Effect, FlatEffect, SlotId};

/// Works out the effect of `own`, and charges its core for it. So many instructions have run `before` it.
#[inline(always)]
pub fn access(
    path: &mut Datapath,
    own: &BlockInstruction,
    before: u32,
) -> Result<FlatEffect, Break> {
    let needs_bus = || Break::Bus(own.position);
    let (access, width, is_signed) = match own.analysed.operations.first() {
        Some((_, meaning)) => match meaning.action {
            Action::Load { width, is_signed } => (Access::Load, width, is_signed),
            Action::Store { width } => (Access::Store, width, false),
            _ => return Err(needs_bus()),
        },
        None => return Err(needs_bus()),
    };
    let [stored, address, ..] = own.only.operands::<0>(path.core, true);
    let (address, pages) = (Addr(address), path.pages);
    let page = pages
        .only_timed(access, address, width, path.watched)
        .ok_or_else(needs_bus)?;
    path.advance_clock(before);
    if path.timing.must_give_way(path.id) {
        return Err(Break::Yield);
    }

    let held = path.memory.load_word(page.id, address, width);
    let held = held
        .filter(|_| path.memory.is_filled(page.id, address, width))
        .ok_or_else(needs_bus)?;
    let sharing = page.sharing;
    let effect = if access == Access::Load {
        path.kernel.hangs.note_read(path.id, address);
        let value = loaded(held, width, is_signed);
        Effect::Load {
            register: own.only.result,
            width,
            sharing,
            address,
            value,
        }
    } else {
        let value = low_bytes(stored, width);
        if value != held {
            // Only the bus can see whether a sleeping core polls these bytes.
            if !path.timing.are_all_awake {
                return Err(needs_bus());
            }
            path.kernel.hangs.note_change();
        }
        path.note_store(address, width);
        Effect::Store {
            width,
            sharing,
            address,
            value,
        }
    };

    let effect = effect.flat(SlotId(0));
    windows::charge(
        path.timing,
        path.recipe,
        path.id,
        &[effect],
        own.tally.stall,
    );
    path.summary.touches_windows = true;
    Ok(effect)
}
