//! Passes over the instructions that a scan does not need.
//!
//! Their effects must still be worked out, since later sums depend on the registers. Most only set a register to a
//! sum or to a coded value, so one tight loop does that. It hands bundles to [`LongSkipper`]. It stops at any other instruction,
//! and at one that may be selected.

use super::descriptions::KnownCode;
use super::skip_long::LongSkipper;
use super::steps::*;
use super::templates::{Coded, Followed, Formula, Registers, Source, Template, Visible};
use crate::address::Addr;
use crate::model::event::{EffectKind, EffectKinds};
use crate::model::{Numbers, Pattern, SITES, Selector, site_of};
use crate::trace::columns::take;
use deranged::RangedU16;
use std::hint::cold_path;

/// Stopping needlessly does no harm, so this serves a scan that looks for no number.
const UNLIKELY: u32 = 0x9E37_79B9;

/// What the loop does for one instruction.
#[derive(Clone, Copy)]
struct Move {
    /// The value, or the sum of the address if the value is coded or only the address matters.
    sum: Formula,
    pc: Addr,
    /// The site of the instruction after it.
    next: RangedU16<0, { SITES as u16 - 1 }>,
    written: Visible,
    length: u8,
}

/// How far the reading of a chunk has got.
pub struct Cursor<'a> {
    pub controls: &'a [u8],
    pub details: &'a [u8],
    pub coded: Coded<'a>,
    pub data: &'a [u8],
    /// The address of the next instruction, and the position of the next event.
    pub pc: Addr,
    pub position: usize,
}

pub struct Skipper {
    value: Pattern,
    read: Numbers,
    written: Numbers,
    moves: Box<[Move; SITES]>,
    long: LongSkipper,
}

impl Move {
    /// The loop stops at the `value`, so it needs no other test for an instruction that it must not pass.
    fn stopping(value: u32, pc: Addr) -> Self {
        Self {
            sum: Formula::constant(value),
            pc,
            next: RangedU16::MIN,
            written: Registers::UNUSED,
            length: 0,
        }
    }

    /// It is `None` unless the loop can follow the instruction, whose only effect has this template.
    fn of(template: &Template, pc: Addr, end: Addr, selector: &Selector) -> Option<Self> {
        use EffectKind::{Call, Entry, Load, Store, WindowReturn};
        let (shape, [value, second]) = (template.shape, template.operands);
        if second.is_coded()
            || shape.slot().index() != 0
            || shape
                .kinds()
                .intersects(const { EffectKinds::of(&[Entry, WindowReturn]) })
            || (shape.is(Load) && !value.is_coded())
        {
            return None;
        }
        let sum = match value.is_coded() {
            is_coded if shape.is(Store) && selector.written.is_some() => {
                if is_coded || selector.value.is_some() {
                    return None;
                }
                Formula {
                    source: Source::Address,
                    ..second
                }
            }
            true => Formula {
                source: Source::Coded,
                ..second
            },
            false if shape.is(Call) => Formula::constant(end.0),
            false => value,
        };
        let sets_a_register = shape.kinds().intersects(EffectKinds::RESULTS);
        Some(Self {
            sum,
            pc,
            next: RangedU16::new(site_of(end) as u16)?,
            written: if sets_a_register {
                Visible::new(shape.number() % 16)?
            } else {
                Registers::UNUSED
            },
            length: (end - pc) as u8,
        })
    }
}

impl Skipper {
    /// It will stop at any instruction that has the selector's value, or accesses one of its addresses.
    pub fn new(selector: &Selector) -> Option<Self> {
        let value = selector.value.unwrap_or(Pattern::exactly(UNLIKELY));
        let [read, written] = [selector.read, selector.written].map(|own| {
            own.unwrap_or(Numbers {
                first: UNLIKELY,
                more: 0,
            })
        });
        let moves = vec![Move::stopping(value.bits, Addr(0)); SITES]
            .try_into()
            .ok()?;
        Some(Self {
            value,
            read,
            written,
            moves,
            long: LongSkipper::new(*selector),
        })
    }

    /// Takes note of an instruction, and of the templates of its effects.
    #[inline]
    pub fn learn(&mut self, code: &KnownCode, templates: &[Template], selector: &Selector) {
        let (KnownCode { pc, end, .. }, is_short) = (*code, code.form.is_some());
        let mut own = Move::stopping(self.value.bits, pc);
        if self.long.learn(
            site_of(pc),
            (!is_short && !code.is_selected).then_some(templates),
        ) {
            (own.next, own.length) = (
                RangedU16::new_saturating(site_of(end) as u16),
                (end - pc) as u8,
            );
        } else if is_short && !code.is_selected {
            own = Move::of(&code.first, pc, end, selector).unwrap_or(own);
        }
        self.moves[site_of(pc)] = own;
    }

    /// Whether it is worth calling [`skip`] at `pc`.
    #[inline(always)]
    pub fn can_pass(&self, pc: Addr) -> bool {
        self.moves[site_of(pc)].length != 0
    }

    /// Follows one instruction, unless it has one of the numbers. It says whether it has followed it.
    #[inline(always)]
    fn pass(&self, site: usize, followed: &mut Followed, coded: &mut Coded) -> Option<bool> {
        let (own, registers) = (&self.moves[site], &mut followed.registers);
        match own.sum.source {
            Source::Nowhere => {}
            Source::Address => return Some(!self.written.contain(own.sum.value(registers, true))),
            Source::Sum => {
                let value = own.sum.value(registers, false);
                if self.value.fits(value) {
                    return Some(false);
                }
                registers.put(own.written, value);
            }
            Source::Coded => {
                let (mut track, mut rest) = (followed.tracks[site], *coded);
                let (value, written) = match take(&mut rest.modes)? {
                    [ABSENT] => (0, Registers::UNUSED),
                    [mode] => (track.take(mode, &mut rest.bytes)?, own.written),
                };
                if self.value.fits(value) || self.read.contain(own.sum.value(registers, true)) {
                    return Some(false);
                }
                (followed.tracks[site], *coded) = (track, rest);
                registers.put(written, value);
            }
        }
        Some(true)
    }
}

/// Goes on from the run of `control`, and gives the control byte that it has stopped at. If that is one of a run, it
/// stands for what is left of that. It gives 0 at the end of the chunk.
pub fn skip(
    skipper: &Skipper,
    control: u8,
    cursor: &mut Cursor,
    followed: &mut Followed,
) -> Option<u8> {
    match skipper.long.has_any {
        true => skip_with::<true>(skipper, control, cursor, followed),
        false => skip_with::<false>(skipper, control, cursor, followed),
    }
}

/// Scalar code gets a loop of its own, in which it has the host's registers to itself.
#[multiversion::multiversion(targets("x86_64+bmi1+bmi2"))]
fn skip_with<const HAS_LONG: bool>(
    skipper: &Skipper,
    mut control: u8,
    cursor: &mut Cursor,
    followed: &mut Followed,
) -> Option<u8> {
    let (mut pc, first) = (cursor.pc, control);
    let mut controls = cursor.controls.iter();
    'runs: loop {
        let (mut site, mut left) = (site_of(pc), control & LONGEST_RUN);

        loop {
            let has_passed = match HAS_LONG && skipper.long.has(site) {
                true => skipper
                    .long
                    .pass(site, followed, &mut cursor.coded, &mut cursor.data)
                    .is_some(),
                false => skipper.pass(site, followed, &mut cursor.coded)?,
            };
            if !has_passed {
                cold_path();
                pc = skipper.moves[site].pc;
                control = control & !LONGEST_RUN | left;
                break 'runs;
            }
            left -= 1;
            if left == 0 {
                break;
            }
            site = skipper.moves[site].next.get().into();
        }
        let (last, target) = (&skipper.moves[site], &mut followed.targets[site]);
        pc = *target;
        if control & (JUMPS | NEW_TARGET) != JUMPS {
            cold_path();
            pc = last.pc + last.length.into();
            if control & NEW_TARGET != 0 {
                *target = last.pc + u32::from_le_bytes(take(&mut cursor.details)?);
                pc = *target;
            }
        }
        control = controls.next().copied().unwrap_or(0);
        if !is_run(control) {
            break;
        }
    }
    // Counting the instructions afterwards leaves the loop a register more.
    let taken = cursor
        .controls
        .split_off(..cursor.controls.len() - controls.len())?;
    let length = |control: u8| usize::from(control & LONGEST_RUN);
    let all = taken.iter().copied().map(length).sum::<usize>();
    (cursor.pc, cursor.position) = (pc, cursor.position + length(first) + all - length(control));
    Some(control)
}
