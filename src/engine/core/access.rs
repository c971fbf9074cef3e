//! Fetches, loads and stores. The checks come in this order: alignment, the MPU, then whether
//! memory is there.

use super::cache::{Fetched, PAGE};
use super::common::low_bytes;
use super::polling::Touch;
use super::{Cpu, MAX_WRITTEN_MEMORY, Trap};
use crate::address::{Addr, Region};
use crate::isa::mpu::{Access, Match, Overlap};
use crate::isa::{Code, flix, scalar_length, word_of};
use crate::model::event::{Effect, Event, FaultCause, Finding, FindingCode, Phase, StopReason};
use crate::model::{Bank, Cell, Location, Origin, Reported};
use crate::target::{MemoryRegion, RegionKind, Sharing, Unpublished};

/// What a load at `address` takes from the aligned word that holds it.
#[inline(always)]
pub(super) fn part_of(word: [Cell; 4], address: Addr, width: u8) -> u32 {
    low_bytes(
        u32::from_le_bytes(word.map(|cell| cell.value)) >> (8 * (address.0 % 4)),
        width,
    )
}

fn page_of(address: Addr) -> Region {
    Region::new(Addr(address.0 / PAGE * PAGE), PAGE)
}

#[inline]
pub(super) fn has_poison(word: &[Cell; 4]) -> bool {
    word.iter()
        .fold(false, |found, cell| found | (cell.origin == Origin::Poison))
}

impl Cpu<'_> {
    #[inline(always)]
    pub(super) fn check(
        &mut self,
        access: Access,
        address: Addr,
        width: u8,
    ) -> Result<RegionKind, Trap> {
        if address.0 & (u32::from(width) - 1) != 0 {
            return Err(Trap::Fault(FaultCause::Unaligned { width }, address));
        }
        let kind = match self.pages.get(access, address) {
            Some(sharing) => RegionKind::Ram(sharing),
            None => {
                self.check_published(access, address)?;
                self.check_afresh(access, address)
                    .map_err(|cause| Trap::Fault(cause, address))?
            }
        };
        if access == Access::Store && self.recorder.memory().bytes_on_cores() > MAX_WRITTEN_MEMORY {
            return Err(Trap::Stop(StopReason::MemoryLimit));
        }
        Ok(kind)
    }

    /// An access to what nobody has published is the model's gap, and no fault of the code.
    #[cold]
    pub(super) fn check_published(&self, access: Access, address: Addr) -> Result<(), Trap> {
        let shipped = self.plan.recipe.options.shipped;
        let is_shipped_code =
            shipped.firmware || (shipped.blob && self.recorder.state().phase == Phase::Dispatch);
        let outside = || {
            (is_shipped_code && self.plan.memory_map.at(address).is_none())
                .then_some(Unpublished::Outside)
        };
        match self
            .plan
            .unpublished
            .and_then(|blocks| blocks.at(address))
            .or_else(outside)
        {
            Some(what) => Err(Trap::Stop(StopReason::Unpublished {
                what,
                access,
                address,
            })),
            None => Ok(()),
        }
    }

    #[cold]
    fn check_afresh(&mut self, access: Access, address: Addr) -> Result<RegionKind, FaultCause> {
        let in_scratch = self
            .plan
            .scratch
            .filter(|scratch| scratch.overlaps(page_of(address)));
        if in_scratch.is_some_and(|scratch| scratch.contains(address)) {
            self.report_scratch_pointer(access, address);
        }
        self.ask_mpu(access, address)?;
        let MemoryRegion { region, kind } = self
            .plan
            .memory_map
            .at(address)
            .ok_or(FaultCause::NoMemory(access))?;
        if let RegionKind::Ram(sharing) = kind
            && region.holds(page_of(address))
            && in_scratch.is_none()
        {
            self.pages.insert(access, address, sharing);
        }
        Ok(kind)
    }

    /// The evidence for any rule but the fault is whole firmware, so no other code is given it
    /// (assumed).
    pub(super) fn overlap(&self) -> Overlap {
        if self.has_vector() {
            self.plan.recipe.target.mpu_overlap
        } else {
            Overlap::Fault
        }
    }

    fn ask_mpu(&self, access: Access, address: Addr) -> Result<(), FaultCause> {
        let mpu = self.state().mpu();
        let ring = self.ring();
        let found = mpu.lookup(address, self.overlap());
        match found {
            _ if mpu
                .attributes(found)
                .is_some_and(|attributes| attributes.rights(ring).allows(access)) =>
            {
                Ok(())
            }
            Match::Double(one, other) => Err(FaultCause::MpuDoubleMatch(one, other)),
            Match::Entry(entry) => Err(FaultCause::MpuRights {
                access,
                ring,
                entry: Some(entry),
            }),
            Match::Background => Err(FaultCause::MpuRights {
                access,
                ring,
                entry: None,
            }),
        }
    }

    #[inline]
    pub(super) fn locate(&self, sharing: Sharing, address: Addr) -> Location {
        Bank::of(sharing, self.core).at(address)
    }

    /// [`Cpu::locate`], by the memory map.
    pub(super) fn find(&self, address: Addr) -> Location {
        self.locate(
            self.plan
                .memory_map
                .at(address)
                .map_or(Sharing::Shared, |row| row.kind.sharing()),
            address,
        )
    }

    /// How often code or rights have changed. While this stays, so does all that has been fetched.
    #[inline]
    pub(super) fn changes(&self) -> u64 {
        self.recorder.memory().watched_writes() + self.pages.changes
    }

    #[inline(never)]
    pub(super) fn fetch(&mut self, into: &mut Fetched) -> Result<(), Trap> {
        let (start, code) = self.fetch_bytewise()?;
        into.pc = self.pc;
        into.set_code(code);
        into.changes = self
            .recorder
            .watch(start, into.length)
            .then(|| self.changes());
        Ok(())
    }

    fn fetch_bytewise(&mut self) -> Result<(Location, Code), Trap> {
        let mut cells = [Cell::default(); flix::LONGEST];
        let mut bytes = [0; flix::LONGEST];
        let pc = self.pc;
        // A chip that runs kernel libraries has one encoding, whatever a file was built for.
        let encoding = match self.plan.runtime() {
            Some(_) => Some(self.plan.recipe.target.flix),
            None => self.plan.placed.dialect_at(self.pc).encoding(),
        };
        let start = self
            .check(Access::Fetch, pc, 1)
            .map(|kind| self.locate(kind.sharing(), pc))?;
        let mut length = 0;
        // The first byte gives a scalar instruction's length, and the fourth a bundle's.
        while length
            < encoding.map_or(scalar_length(bytes[0]).unwrap_or(3), |known| {
                known.length(word_of(&bytes))
            }) as usize
        {
            let address = pc + length as u32;
            let sharing = self.check(Access::Fetch, address, 1)?.sharing();
            cells[length] = self.recorder.memory().cell(self.locate(sharing, address));
            bytes[length] = cells[length].value;
            length += 1;
        }

        let code = match encoding.filter(|_| scalar_length(bytes[0]).is_none()) {
            Some(encoding) => Code::Bundle { encoding, bytes },
            None => Code::Scalar(word_of(&bytes)),
        };
        self.check_code(code, cells[0].origin)?;
        self.report_poison(Access::Fetch, start, &cells[..length]);
        Ok((start, code))
    }

    #[inline(always)]
    pub(super) fn load(
        &mut self,
        address: Addr,
        width: u8,
        is_literal: bool,
    ) -> Result<(Sharing, u32), Trap> {
        let kind = self.check(Access::Load, address, width)?;
        if self.is_watched | self.is_observed {
            self.observe(
                Touch::loading(is_literal),
                self.locate(kind.sharing(), address),
                width,
            )?;
        }
        let word: [Cell; 4] = self
            .recorder
            .memory()
            .within_page(self.locate(kind.sharing(), Addr(address.0 & !3)));
        let skipped = address.0 % 4;
        if has_poison(&word) {
            self.report_poison(
                Access::Load,
                self.locate(kind.sharing(), address),
                &word[skipped as usize..][..width.into()],
            );
        }
        Ok(match kind {
            RegionKind::Ram(sharing) => (sharing, part_of(word, address, width)),
            RegionKind::Device(device) => (
                kind.sharing(),
                self.read_device(
                    device,
                    self.base_of(address),
                    address - self.base_of(address),
                    width,
                ),
            ),
        })
    }

    #[inline(always)]
    pub(super) fn store(&mut self, address: Addr, width: u8, value: u32) -> Result<Effect, Trap> {
        let value = low_bytes(value, width);
        Ok(Effect::Store {
            width,
            sharing: self.allow_store(address, width, value)?,
            address,
            value,
        })
    }

    #[inline(always)]
    pub(super) fn allow_store(
        &mut self,
        address: Addr,
        width: u8,
        value: u32,
    ) -> Result<Sharing, Trap> {
        let kind = self.check(Access::Store, address, width)?;
        if self.is_watched | self.is_observed {
            self.observe(Touch::Store, self.locate(kind.sharing(), address), width)?;
        }

        if let RegionKind::Device(device) = kind {
            self.write_device(
                device,
                self.base_of(address),
                address - self.base_of(address),
                width,
                value,
            );
        }
        Ok(kind.sharing())
    }

    /// What a load of the word would give, with no check and no effect.
    pub(super) fn peek(&self, at: Location) -> u32 {
        let stored = self.recorder.memory().word(at);
        match self.plan.memory_map.at(at.address) {
            Some(MemoryRegion {
                region,
                kind: RegionKind::Device(device),
            }) => self.device_word(device, region.base, at.address - region.base, stored),
            _ => stored,
        }
    }

    #[cold]
    fn base_of(&self, address: Addr) -> Addr {
        self.plan
            .memory_map
            .at(address)
            .map_or(address, |row| row.region.base)
    }

    /// Each instruction is reported once on each core.
    fn is_first_report(&mut self, code: FindingCode) -> bool {
        self.progress.reported.insert(Reported {
            code,
            core: self.core,
            pc: self.pc,
        })
    }

    fn report_scratch_pointer(&mut self, access: Access, address: Addr) {
        if self.recorder.state().phase >= Phase::Load
            && self.is_first_report(FindingCode::ScratchPointer)
        {
            let finding = Finding::ScratchPointer {
                core: self.core,
                pc: self.pc,
                access,
                address,
            };
            self.recorder.emit(Event::Finding(Box::new(finding)));
        }
    }

    #[cold]
    fn report_poison(&mut self, access: Access, start: Location, cells: &[Cell]) {
        if let Some(offset) = cells.iter().position(|cell| cell.origin == Origin::Poison)
            && self.is_first_report(FindingCode::PoisonUse)
        {
            let at = start.bank.at(start.address + offset as u32);
            self.recorder
                .emit(Event::Finding(Box::new(Finding::PoisonUse {
                    core: self.core,
                    pc: self.pc,
                    access,
                    at,
                })));
        }
    }
}
