//! Passes over the instructions that a scan does not need.
//!
//! Their effects must still be worked out, since later sums depend on the registers. One tight loop does that with their
//! [`Moves`]. It stops at an instruction that the scan wants, or that has a number which the scan looks for. A bundle may
//! be partly done by then, so each move keeps what it has replaced, and the bundle is put back for the reader.

use super::moves::{Action, Move, Moves, Rare};
use super::registers::{Registers, View};
use super::steps::*;
use super::templates::{Coded, Followed};
use crate::address::Addr;
use crate::model::{SITES, Selector, Window, site_of};
use crate::trace::columns::take;
use std::hint::cold_path;

/// How far the reading of a chunk has got.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub controls: &'a [u8],
    pub details: &'a [u8],
    pub coded: Coded<'a>,
    pub data: &'a [u8],
    /// The address of the next instruction, and the position of the next event.
    pub pc: Addr,
    pub position: usize,
}

/// Each of these does one kind of move, and says whether it has. It has changed nothing if it has not.
impl Move {
    #[inline(always)]
    fn is_wanted(&self, value: u32, selector: &Selector) -> bool {
        self.test.takes(value) && (self.is_address || selector.has_value(value))
    }

    #[inline(always)]
    fn put(&mut self, value: u32, view: &mut View, selector: &Selector) -> bool {
        if self.is_wanted(value, selector) {
            return false;
        }
        self.replaced.0 = std::mem::replace(&mut view[usize::from(self.written.get())], value);
        true
    }

    #[inline(always)]
    fn take_coded(
        &mut self,
        coded: &mut Coded,
        tracks: &mut [Track; SITES],
        view: &mut View,
        selector: &Selector,
    ) -> Option<bool> {
        let track = &mut tracks[usize::from(self.formula.track.get())];
        let (mut next, mut rest) = (*track, *coded);
        let value = match take(&mut rest.modes)? {
            [ABSENT] if self.may_be_absent => view[usize::from(self.written.get())],
            [ABSENT] => return Some(false),
            [mode] => next.take(mode, &mut rest.bytes)?,
        };
        let is_done = self.put(value, view, selector);
        if is_done {
            (self.replaced.1, *coded) = (std::mem::replace(track, next), rest);
        }
        Some(is_done)
    }

    #[inline(never)]
    fn take_data(&self, data: &mut &[u8], selector: &Selector) -> Option<bool> {
        let (wide, rest) = data.split_at_checked(self.formula.constant as usize)?;
        let is_done = !selector.has_value_within(wide);
        if is_done {
            *data = rest;
        }
        Some(is_done)
    }

    #[inline(always)]
    fn turn(
        &self,
        coded: &mut Coded,
        tracks: &mut [Track; SITES],
        registers: &mut Registers,
        selector: &Selector,
    ) -> Option<bool> {
        let (value, mut rest) = (self.formula.value(registers.view(), false), *coded);
        let [mode] = take(&mut rest.modes)?;
        if mode == ABSENT || self.is_wanted(value, selector) {
            return Some(false);
        }
        let base = tracks[usize::from(self.formula.track.get())].take(mode, &mut rest.bytes)?;
        registers.turn_to(registers.core, Window::of(base));
        (registers.view()[usize::from(self.written.get())], *coded) = (value, rest);
        Some(true)
    }
}

/// Takes back the moves that are `done` of an instruction. The cursor has come from `start`.
#[cold]
fn take_back<'a>(
    done: &[Move],
    start: &Cursor<'a>,
    cursor: &mut Cursor<'a>,
    followed: &mut Followed,
) -> Option<()> {
    let back = |whole: &'a [u8], rest: &mut &'a [u8], count: usize| {
        *rest = whole.get(whole.len().checked_sub(rest.len() + count)?..)?;
        Some(())
    };
    for own in done.iter().rev() {
        followed.registers.view()[usize::from(own.written.get())] = own.replaced.0;
        if own.formula.is_coded() {
            followed.tracks[usize::from(own.formula.track.get())] = own.replaced.1;
            back(start.coded.modes, &mut cursor.coded.modes, 1)?;
            back(
                start.coded.bytes,
                &mut cursor.coded.bytes,
                length_of(*cursor.coded.modes.first()?),
            )?;
        } else if own.action == Action::Rare(Rare::Data) {
            back(start.data, &mut cursor.data, own.formula.constant as usize)?;
        }
    }
    Some(())
}

/// Goes on from the run of `control`, and gives the control byte that it has stopped at. If that is one of a run, it
/// stands for what is left of that. It gives 0 at the end of the chunk.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
pub fn skip(
    Moves { all, sites, .. }: &mut Moves,
    selector: &Selector,
    mut control: u8,
    cursor: &mut Cursor,
    followed: &mut Followed,
) -> Option<u8> {
    let (start, first) = (*cursor, control);
    let (mut pc, mut controls, count) = (cursor.pc, cursor.controls.iter(), all.len());
    let Followed {
        registers,
        tracks,
        targets,
    } = followed;
    let mut view = registers.view();
    let mut next = sites[site_of(pc)].first?;
    'runs: loop {
        let mut coming = all.get_mut(next as usize..)?.iter_mut();
        let mut left = control & LONGEST_RUN;
        let last = loop {
            let own = coming.next()?;
            let is_done = match own.action {
                Action::Nothing => true,
                Action::Operand if own.formula.is_coded() => {
                    own.take_coded(&mut cursor.coded, tracks, view, selector)?
                }
                Action::Operand => own.put(own.formula.value(view, false), view, selector),
                Action::Rare(Rare::Turn) => {
                    let is_done = own.turn(&mut cursor.coded, tracks, registers, selector)?;
                    view = registers.view();
                    is_done
                }
                Action::Rare(Rare::Data) => own.take_data(&mut cursor.data, selector)?,
                Action::Rare(Rare::Link)
                    if let Some(first) = sites[usize::from(own.site.get())].first =>
                {
                    coming = all.get_mut(first as usize..)?.iter_mut();
                    continue;
                }
                Action::Rare(Rare::Link) => false,
            };
            if !is_done {
                cold_path();
                let site = usize::from(own.site.get());
                if let Some(first) = sites[site].first {
                    let done = first as usize..count - coming.len() - 1;
                    take_back(all.get(done)?, &start, cursor, followed)?;
                }
                (pc, control) = (sites[site].pc, control & !LONGEST_RUN | left);
                break 'runs;
            }
            left -= u8::from(own.is_last);
            if left == 0 {
                break own;
            }
        };
        let site = usize::from(last.site.get());
        pc = targets[site];
        if control & (JUMPS | NEW_TARGET) != JUMPS {
            cold_path();
            pc = sites[site].end;
            if control & NEW_TARGET != 0 {
                pc = sites[site].pc + u32::from_le_bytes(take(&mut cursor.details)?);
                targets[site] = pc;
            }
        }
        control = controls.next().copied().unwrap_or(0);
        if !is_run(control) {
            break;
        }
        // The next run can begin without waiting for the lookup, as long as the host foresees this branch.
        if last.successor.0 != pc {
            let Some(first) = sites[site_of(pc)].first else {
                break;
            };
            last.successor = (pc, first);
        }
        next = last.successor.1;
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
