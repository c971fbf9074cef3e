//! The accesses to windows that an event makes.

use crate::address::Region;
use crate::isa::mpu::Access;
use crate::model::event::{DmaCopy, EffectKind, Polled, Step};
use crate::model::{Bank, Cell, window_access};
use crate::target::Target;

/// One read or write of a window.
pub struct WindowAccess<'a> {
    pub access: Access,
    pub bytes: Region,
    /// What is read or written. It is empty for a vector load, whose effect does not say.
    pub values: &'a [u8],
}

#[inline]
pub fn of_step(step: &Step, target: &Target, mut each: impl FnMut(WindowAccess)) {
    for effect in step.flat_effects() {
        if let Some((access, bytes)) = window_access(effect, target) {
            let word = effect.value.to_le_bytes();
            let values =
                match effect.shape.is(EffectKind::Load) | effect.shape.is(EffectKind::Store) {
                    true => &word[..bytes.size as usize],
                    false => effect.bytes_in(step.data()),
                };
            each(WindowAccess {
                access,
                bytes,
                values,
            });
        }
    }
}

pub fn of_copy(copy: &DmaCopy, target: &Target, mut each: impl FnMut(WindowAccess)) {
    for (run, cells) in copy.runs_with_cells() {
        let values = &Cell::values(cells);
        for (access, end) in [(Access::Load, run.from), (Access::Store, run.to)] {
            if end.bank == Bank::Shared && target.window_at(end.address).is_some() {
                each(WindowAccess {
                    access,
                    bytes: Region::new(end.address, run.size),
                    values,
                });
            }
        }
    }
}

/// The bytes of windows that a polling loop reads.
pub fn polled<'a>(words: &[Polled], target: &'a Target) -> impl Iterator<Item = Region> + use<'a> {
    let read = Polled::awaited_among(words)
        .into_iter()
        .map(|(span, _)| span.region);
    read.filter(|bytes| target.window_at(bytes.base).is_some())
}
