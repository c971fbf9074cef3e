//! Fetches, loads and stores. The checks come in this order: alignment, the MPU, then whether memory is there.

use super::{Cpu, MAX_WRITTEN_MEMORY, Trap};
use crate::address::Addr;
use crate::isa::mpu::{Access, Match, Ring};
use crate::isa::{Field, Special, scalar_length};
use crate::model::event::{Event, FaultCause, Finding, StopReason};
use crate::model::{Bank, Cell, Location, Origin, PAGE_SIZE};
use crate::target::Ram;

const REMEMBERED_PAGES: usize = 16;

/// For each kind of access, pages that the MPU has allowed, as their numbers plus one.
#[derive(Default)]
pub(super) struct Permissions([[u32; REMEMBERED_PAGES]; 3]);

#[inline]
fn value_of(cells: &[Cell]) -> u32 {
    cells.iter().rev().fold(0, |value, cell| value << 8 | u32::from(cell.value))
}

impl Cpu<'_> {
    #[inline]
    pub(super) fn check(&mut self, access: Access, address: Addr, width: u8) -> Result<Ram, Trap> {
        if address.0 & (u32::from(width) - 1) != 0 {
            return Err(Trap::Fault(FaultCause::Unaligned { width }, address));
        }
        let page = address.0 / PAGE_SIZE as u32;
        let slot = page as usize % REMEMBERED_PAGES;
        if self.permissions.0[access as usize][slot] != page + 1 {
            self.ask_mpu(access, address).map_err(|cause| Trap::Fault(cause, address))?;
            self.permissions.0[access as usize][slot] = page + 1;
        }
        if access == Access::Store && self.recorder.memory().bytes_on_cores() > MAX_WRITTEN_MEMORY {
            return Err(Trap::Stop(StopReason::MemoryLimit));
        }
        self.plan.recipe.target.ram_at(address).ok_or(Trap::Fault(FaultCause::NoMemory(access), address))
    }

    #[cold]
    fn ask_mpu(&self, access: Access, address: Addr) -> Result<(), FaultCause> {
        let mpu = self.state().mpu();
        let ring = if Field::PS_RING.of(self.state().special(Special::Ps)) == 0 { Ring::Kernel } else { Ring::User };
        let found = mpu.lookup(address);
        match found {
            _ if mpu.attributes(found).is_some_and(|attributes| attributes.rights(ring).allows(access)) => Ok(()),
            Match::Double(one, other) => Err(FaultCause::MpuDoubleMatch(one, other)),
            Match::Entry(entry) => Err(FaultCause::MpuRights { access, ring, entry: Some(entry) }),
            Match::Background => Err(FaultCause::MpuRights { access, ring, entry: None }),
        }
    }

    #[inline]
    pub(super) fn locate(&self, ram: Ram, address: Addr) -> Location {
        Bank::of(ram, self.core).at(address)
    }

    /// A byte, without any check.
    pub(super) fn peek(&self, address: Addr) -> Cell {
        let ram = self.plan.recipe.target.ram_at(address);
        ram.map(|ram| self.recorder.memory().cell(self.locate(ram, address))).unwrap_or_default()
    }

    /// The scalar instruction at `pc`.
    #[inline]
    pub(super) fn fetch(&mut self) -> Result<u32, Trap> {
        let (pc, ram) = (self.pc, self.check(Access::Fetch, self.pc, 1)?);
        let is_in_one_piece =
            pc.0 as usize % PAGE_SIZE <= PAGE_SIZE - 3 && self.plan.recipe.target.ram_at(pc + 2) == Some(ram);
        let cells: [Cell; 3] = if is_in_one_piece {
            self.recorder.memory().within_page(self.locate(ram, pc))
        } else {
            [0, 1, 2].map(|offset| self.peek(pc + offset))
        };
        let Some(length) = scalar_length(cells[0].value) else { return Err(self.bundle()) };
        if !is_in_one_piece {
            (1..length).try_for_each(|offset| self.check(Access::Fetch, pc + offset, 1).map(drop))?;
        }
        if cells.iter().any(|cell| cell.origin == Origin::Poison) {
            self.report_poison(Access::Fetch, self.locate(ram, pc), &cells[..length as usize])?;
        }
        Ok(value_of(&cells) & ((1 << (8 * length)) - 1))
    }

    #[inline]
    pub(super) fn load<const WIDTH: usize>(&mut self, address: Addr) -> Result<(Ram, u32), Trap> {
        let ram = self.check(Access::Load, address, WIDTH as u8)?;
        let cells: [Cell; WIDTH] = self.recorder.memory().within_page(self.locate(ram, address));
        if cells.iter().any(|cell| cell.origin == Origin::Poison) {
            self.report_poison(Access::Load, self.locate(ram, address), &cells)?;
        }
        Ok((ram, value_of(&cells)))
    }

    #[cold]
    fn report_poison(&mut self, access: Access, start: Location, cells: &[Cell]) -> Result<(), Trap> {
        if let Some(offset) = cells.iter().position(|cell| cell.origin == Origin::Poison)
            && self.progress.poison_users.insert(self.pc)
        {
            let at = start.bank.at(start.address + offset as u32);
            self.recorder.emit(Event::Finding(Box::new(Finding::PoisonUse {
                core: self.core,
                pc: self.pc,
                access,
                at,
            })));
        }
        Ok(())
    }
}
