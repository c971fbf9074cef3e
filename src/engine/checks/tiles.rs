//! The bytes of a window that a kernel should leave alone: those outside its tiles, and those that nothing filled.

use super::Accessor;
use crate::address::{CoreId, Region};
use crate::engine::core::{Core, Trap};
use crate::isa::mpu::Access;
use crate::model::event::{Finding, Severity, Touch};
use crate::model::{Origin, Span};

/// Checks an access to `span`, which starts in `window`.
pub fn check(
    core: &mut Core,
    window: Region,
    access: Access,
    span: Span,
    by: Accessor,
) -> Result<(), Trap> {
    let (tiles, site, start) = (
        &core.plan.recipe.options.tiles,
        core.site(),
        span.region.base,
    );
    let has_tiles = tiles.iter().any(|tile| window.contains(tile.start));
    if access == Access::Store && (!has_tiles || tiles.iter().any(|tile| tile.holds(span.region))) {
        return Ok(());
    }
    // Nothing but the host can have written a byte outside the tiles, since a store there ends the run.
    let cells = (0..).zip(core.memory().cells(span.start(), span.region.size));
    let (mut unfilled, mut outside) = (None, None);
    for (offset, _) in cells.filter(|(_, cell)| cell.origin == Origin::Unwritten) {
        let address = start + offset;
        if has_tiles && !tiles.iter().any(|tile| tile.holds(Region::new(address, 1))) {
            outside = Some(address);
            break;
        }
        unfilled = unfilled.or(Some(address));
    }
    let touch = |address| Touch {
        access,
        address,
        is_by_dma: by == Accessor::Dma,
    };
    if let Some(address) = unfilled.filter(|_| access == Access::Load) {
        core.report(
            CoreId::FIRST,
            window.base,
            Finding::UnloadedInput {
                site,
                touch: touch(address),
            },
        );
    }
    if let Some(address) = outside {
        let finding = Finding::OutsideTile {
            site,
            touch: touch(address),
            size: span.region.size - (address - start),
            is_bulk: by != Accessor::Scalar,
        };
        if finding.severity() == Severity::Error {
            return Err(finding.into());
        }
        core.report(CoreId::FIRST, site.pc, finding);
    }
    Ok(())
}
