//! Bundles. No slot changes the state until all have been worked out, so all read the old one.

use super::cache::{Fetched, Slots};
use super::common::{self, Outcome};
use super::{Cpu, Trap};
use crate::model::event::{EffectKind, FlatEffect, SlotId};

/// One bit for the register that an effect writes: a0 to a15, or `SAR`, `BR` or those of the loop.
#[inline(always)]
pub(super) fn written_by(effect: &FlatEffect) -> u32 {
    match effect.shape.kind() {
        EffectKind::Set | EffectKind::Load => 1 << effect.shape.number(),
        EffectKind::Implicit | EffectKind::Loop => 1 << (16 + effect.shape.number() % 16),
        _ => 0,
    }
}

impl Cpu<'_> {
    #[inline]
    pub(super) fn bundle(&mut self, fetched: &Fetched, slots: &Slots) -> Result<(), Trap> {
        let mut jump = None;
        for &(slot, ref meaning) in &slots.operations {
            match common::execute(self, self.pc, slot, meaning, |_, outcome| outcome)? {
                Some(Outcome { effect, jump }) => {
                    self.jump = jump;
                    self.effects.extend(
                        Some(effect).filter(|effect| !effect.shape.is(EffectKind::Nothing)),
                    );
                }
                None => self.execute_rarer(slot, meaning, fetched.length)?,
            }
            if let Some(target) = self.jump.take()
                && let Some((earlier, _)) = jump.replace((slot, target))
            {
                return Err(Trap::Clash([earlier, slot]));
            }
        }
        self.jump = jump.map(|(_, target)| target);
        if let Some(slots) = clashing_slots(&self.effects) {
            return Err(Trap::Clash(slots));
        }
        self.recorder.count_assumed(slots.assumed);
        self.complete_with_effects(fetched)?;
        if self.jump.is_some_and(|target| target <= self.pc) {
            self.jumped_back(self.effects.is_empty());
        }
        Ok(())
    }
}

/// The first two that write one register.
#[inline]
fn clashing_slots(effects: &[FlatEffect]) -> Option<[SlotId; 2]> {
    let mut written = 0;
    let second = effects.iter().find(|effect| {
        let before = written;
        written |= written_by(effect);
        before & written_by(effect) != 0
    })?;
    let first = effects
        .iter()
        .find(|effect| written_by(effect) == written_by(second))?;
    Some([first.shape.slot(), second.shape.slot()])
}
