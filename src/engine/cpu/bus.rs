//! Fetches, loads and stores, with every check. The checks come in this order: alignment, the MPU,
//! then whether memory is there.

use super::pages::{AllowedPage, LINE, PageCache, page_around};
use super::port::Port;
use crate::address::{Addr, CoreId, Region};
use crate::engine::checks::{self, Accessor, Checks, PollDetector, Touch, windows};
use crate::engine::core::{Core, FollowUp, Pending, Trap};
use crate::engine::devices::Uart;
use crate::isa::mpu::{Access, Match, Overlap};
use crate::isa::{AddressRegister, dispatch, low_bytes};
use crate::model::event::{ConsoleOutput, Effect, Event, FaultCause, StopReason};
use crate::model::{CoreState, Location, Memory};
use crate::target::{Device, MemoryMap, MemoryRegion, RegionKind, Sharing};

/// A core, with all that lies between it and memory.
pub struct Bus<'a> {
    pub core: Core<'a>,
    pub pages: &'a mut PageCache,
    pub checks: &'a mut Checks,
    pub uart: &'a mut Uart,
}

impl<'a> std::ops::Deref for Bus<'a> {
    type Target = Core<'a>;

    fn deref(&self) -> &Core<'a> {
        &self.core
    }
}

impl std::ops::DerefMut for Bus<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.core
    }
}

impl Port for Bus<'_> {
    #[inline(always)]
    fn state(&self) -> &CoreState {
        self.core.state()
    }

    #[inline(always)]
    fn effects(&mut self) -> &mut Pending {
        &mut self.core.underway.effects
    }

    fn load_word(&mut self, register: AddressRegister, address: Addr) -> Result<(), Trap> {
        let (sharing, value) = self.load(Touch::Load, address, 4)?;
        self.core.add(Effect::Load {
            register,
            width: 4,
            sharing,
            address,
            value,
        });
        Ok(())
    }

    fn store_word(&mut self, address: Addr, value: u32) -> Result<(), Trap> {
        self.store(address, 4, value)
    }

    fn emit_afterwards(&mut self, build: impl FnOnce(CoreId) -> Event) -> Result<(), Trap> {
        self.core.afterwards(FollowUp::Emit(build(self.core.id)));
        Ok(())
    }
}

/// What a load of the word would give, with no check and no effect.
pub fn peek(map: &MemoryMap, memory: &Memory, uart: &Uart, at: Location) -> u32 {
    let stored = memory.word(at);
    let Some(MemoryRegion {
        region,
        kind: RegionKind::Device(device),
    }) = map.at(at.address)
    else {
        return stored;
    };
    match device {
        Device::Uart => u32::from_le_bytes(std::array::from_fn(|byte| {
            let own = uart.peek(memory, region.base, at.address - region.base + byte as u32);
            own.unwrap_or(stored.to_le_bytes()[byte])
        })),
        Device::UartStatus => Uart::IDLE,
        Device::RuntimeWindow => 0,
    }
}

impl Bus<'_> {
    #[inline]
    pub fn polling(&mut self) -> &mut PollDetector {
        &mut self.checks.polling[self.core.id.index()]
    }

    pub fn peek(&self, at: Location) -> u32 {
        peek(&self.plan.memory_map, self.memory(), self.uart, at)
    }

    /// Without a dispatch vector, hardware would run whatever lies there. The model stops at a
    /// fault instead, takes no interrupt, and moves frames itself.
    pub fn has_vector(&self) -> bool {
        dispatch::starts_a_vector(
            self.memory()
                .word(self.find(self.in_vector(dispatch::SAVE))),
        )
    }

    /// The evidence for any rule but the fault is whole firmware, so no other code is given it
    /// (assumed).
    pub fn overlap(&self) -> Overlap {
        if self.has_vector() {
            self.plan.recipe.target.mpu_overlap
        } else {
            Overlap::Fault
        }
    }

    /// Checks that the core may make an access, and says what lies there.
    #[inline]
    pub fn allow(&mut self, access: Access, address: Addr, width: u8) -> Result<RegionKind, Trap> {
        if address.0 & (u32::from(width) - 1) != 0 {
            return Err(Trap::Fault(FaultCause::Unaligned { width }, address));
        }
        let kind = match self.pages.get(access, address, 1) {
            Some(page) => RegionKind::Ram(page.sharing),
            None => self.allow_afresh(access, address)?,
        };
        if access == Access::Store && self.memory().bytes_on_cores() > self.plan.memory_limit {
            return Err(Trap::Stop(StopReason::MemoryLimit));
        }
        Ok(kind)
    }

    fn allow_afresh(&mut self, access: Access, address: Addr) -> Result<RegionKind, Trap> {
        self.check_published(access, address)?;
        checks::report_scratch_pointer(self, access, address);
        let fault = |cause| Trap::Fault(cause, address);
        self.ask_mpu(access, address).map_err(fault)?;
        let MemoryRegion { region, kind } = self
            .plan
            .memory_map
            .at(address)
            .ok_or(fault(FaultCause::NoMemory(access)))?;
        let page = page_around(address);
        if let RegionKind::Ram(sharing) = kind
            && region.holds(page)
            && !checks::is_scratch(self, page)
        {
            let start = self.locate(sharing, page.base);
            let is_checked = |part: Region| {
                self.checks
                    .watches(self, access, start.bank.at(part.base).span(part.size))
            };
            let ends_in_windows = |part: Region| {
                [0, part.size - 1].map(|offset| windows::watches(self, part.base + offset))
            };
            let is_watched = |part| is_checked(part) || ends_in_windows(part).contains(&true);
            let lines = (0..u32::BITS)
                .filter(|&line| is_watched(Region::new(page.base + line * LINE, LINE)));
            let watched = if is_watched(page) {
                lines.map(|line| 1 << line).sum()
            } else {
                0
            };
            let window = self
                .plan
                .recipe
                .target
                .window_at(page.base)
                .filter(|window| window.holds(page));
            let is_only_timed =
                window.is_some() && windows::watches(self, page.base) && !is_checked(page);
            let id = self.core.recorder.memory.page_of(start);
            self.pages.insert(
                access,
                AllowedPage {
                    start: page.base,
                    id,
                    watched,
                    is_only_timed,
                    sharing,
                },
            );
        }
        Ok(kind)
    }

    fn ask_mpu(&self, access: Access, address: Addr) -> Result<(), FaultCause> {
        let (mpu, ring) = (self.state().mpu(), self.state().ring());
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

    /// Shows the loop that may be polling an access within one word.
    pub fn note_for_polling(&mut self, touch: Touch, at: Location, width: u8) {
        if self.polling().is_watching() {
            let (value, done) = (
                self.peek(at.bank.at(Addr(at.address.0 & !3))),
                self.state().instructions,
            );
            self.polling()
                .note(touch, at.span(width.into()), value, done);
        }
    }

    /// Checks an access of at most a word, and gives its place. For the UART it also gives the base.
    #[inline]
    fn begin(
        &mut self,
        touch: Touch,
        address: Addr,
        width: u8,
    ) -> Result<(RegionKind, Location, Option<Addr>), Trap> {
        let access = if touch == Touch::Store {
            Access::Store
        } else {
            Access::Load
        };
        let kind = self.allow(access, address, width)?;
        let at = self.locate(kind.sharing(), address);
        let by = if self.underway.is_vector {
            Accessor::Vector
        } else {
            Accessor::Scalar
        };
        self.checks
            .access(&mut self.core, access, at.span(width.into()), by)?;
        self.note_for_polling(touch, at, width);
        let uart = self
            .plan
            .recipe
            .target
            .uart
            .filter(|_| kind == RegionKind::Device(Device::Uart));
        uart.into_iter()
            .for_each(|base| self.uart.notice_spacing(address - base, width));
        Ok((kind, at, uart))
    }

    #[inline(always)]
    fn watched_lines(&self) -> u32 {
        self.checks
            .watched_lines(self.id, self.memory(), self.plan.memory_limit)
    }

    /// The page of an access, if no check needs to see that now. Of the bytes of a window, the checks care only about
    /// those that nothing has filled.
    #[inline(always)]
    fn plain_page(
        &mut self,
        access: Access,
        address: Addr,
        width: u8,
    ) -> Result<Option<AllowedPage>, Trap> {
        let watched = self.watched_lines();
        match self.pages.only_timed(access, address, width, watched) {
            Some(&page) => {
                self.give_way()?;
                Ok(self
                    .memory()
                    .is_filled(page.id, address, width)
                    .then_some(page))
            }
            None => Ok(self
                .pages
                .unwatched(access, address, width, watched)
                .copied()),
        }
    }

    fn after_uart_access(&mut self) {
        if std::mem::take(&mut self.uart.has_moved_on) {
            self.polling().give_up();
        }
    }

    #[inline(always)]
    pub fn load(&mut self, touch: Touch, address: Addr, width: u8) -> Result<(Sharing, u32), Trap> {
        if let Some(page) = self.plain_page(Access::Load, address, width)?
            && let Some(value) = self.memory().load_word(page.id, address, width)
        {
            return Ok((page.sharing, value));
        }
        self.load_with_checks(touch, address, width)
    }

    fn load_with_checks(
        &mut self,
        touch: Touch,
        address: Addr,
        width: u8,
    ) -> Result<(Sharing, u32), Trap> {
        let (kind, at, uart) = self.begin(touch, address, width)?;
        checks::report_poison(self, Access::Load, at.span(width.into()));
        let aligned = at.bank.at(Addr(address.0 & !3));
        let word = if matches!(kind, RegionKind::Ram(_)) {
            self.memory().word(aligned)
        } else {
            self.peek(aligned)
        };
        let value = low_bytes(word >> (8 * (address.0 % 4)), width);
        if let Some(base) = uart {
            self.uart
                .after_read(self.core.memory(), base, address - base, value);
            self.after_uart_access();
        }
        Ok((kind.sharing(), value))
    }

    /// Checks a store, and shows it to the devices. Memory changes when the instruction completes.
    pub fn begin_store(&mut self, address: Addr, width: u8, value: u32) -> Result<Sharing, Trap> {
        if let Some(page) = self.plain_page(Access::Store, address, width)? {
            if self.runtime.is_some() {
                self.checks
                    .kernel
                    .note_store(self.core.id, Region::new(address, width.into()));
            }
            return Ok(page.sharing);
        }
        let (kind, _, uart) = self.begin(Touch::Store, address, width)?;
        if let Some(base) = uart {
            let sent = self
                .uart
                .write(self.core.memory(), base, address - base, value as u8);
            sent.into_iter().for_each(|byte| self.print(vec![byte]));
            self.after_uart_access();
        }
        Ok(kind.sharing())
    }

    /// Adds the effect of a store.
    pub fn store(&mut self, address: Addr, width: u8, value: u32) -> Result<(), Trap> {
        let value = low_bytes(value, width);
        let sharing = self.begin_store(address, width, value)?;
        self.core.add(Effect::Store {
            width,
            sharing,
            address,
            value,
        });
        Ok(())
    }

    /// Writes to the console, once the instruction has completed.
    pub fn print(&mut self, bytes: Vec<u8>) {
        self.polling().give_up();
        let output = ConsoleOutput {
            core: self.id,
            bytes,
            from: None,
        };
        self.afterwards(FollowUp::Emit(Event::Console(Box::new(output))));
    }

    /// The bytes of `region`, for a service of the simulator. No check sees the access.
    pub fn read_ram(&self, region: Region) -> Result<Vec<u8>, Trap> {
        let mut bytes = Vec::new();
        for part in self.plan.memory_map.split(region) {
            let missing = Trap::Fault(FaultCause::NoMemory(Access::Load), part.base);
            let sharing = self.plan.memory_map.ram_holding(part).ok_or(missing)?;
            bytes.extend(
                self.memory()
                    .cells(self.locate(sharing, part.base), part.size)
                    .map(|cell| cell.value),
            );
        }
        Ok(bytes)
    }
}
