//! The ways out of a core: devices, and `simcall`. A device's registers are kept as memory, so only
//! what differs from that is here.

use super::common::low_bytes;
use super::{Consequence, Cpu, Trap};
use crate::address::Addr;
use crate::address::Region;
use crate::isa::mpu::Access;

use crate::model::event::{ConsoleOutput, Effect, Event, FaultCause, StopReason};
use crate::target::Device;

/// The status of a DesignWare UART that is idle, and whose FIFO is empty.
const UART_IDLE: u32 = 6;

// The services of `simcall`, by a2.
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

impl Cpu<'_> {
    pub(super) fn print(&mut self, bytes: Vec<u8>) {
        self.abandon_watch();
        let output = ConsoleOutput {
            core: self.core,
            bytes,
            from: None,
        };
        self.afterwards(Consequence::Emit(Event::Console(Box::new(output))));
    }

    /// Firmware never reaches the user's files.
    pub(super) fn simcall(&mut self) -> Result<(), Trap> {
        match [2, 3, 4, 5].map(|number| self.state().a(number)) {
            [EXIT, code, ..] => self.afterwards(Consequence::Stop(StopReason::Exit(code))),
            [WRITE, 1 | 2, _, length] if length > LONGEST_WRITE => {
                return Err(Trap::Stop(StopReason::MemoryLimit));
            }
            [WRITE, 1 | 2, start, length] => {
                let mut bytes = Vec::new();
                for part in self.plan.memory_map.split(Region::new(Addr(start), length)) {
                    let missing = Trap::Fault(FaultCause::NoMemory(Access::Load), part.base);
                    let sharing = self.plan.memory_map.ram_holding(part).ok_or(missing)?;
                    bytes.extend(
                        self.recorder
                            .memory()
                            .cells(self.locate(sharing, part.base), part.size)
                            .map(|cell| cell.value),
                    );
                }
                self.add(Effect::Set {
                    register: 2.into(),
                    value: length,
                });
                if length > 0 {
                    self.print(bytes);
                }
            }
            [CLOSE, 0..=2, ..] | [ARGUMENT_COUNT, ..] => self.answer(0, 0),
            // The program has no arguments, so their list is one null pointer.
            [ARGUMENTS_SIZE, ..] => self.answer(4, 0),
            [ARGUMENTS, list, ..] => {
                let end = self.store(Addr(list), 4, 0)?;
                self.add(end);
                self.answer(0, 0);
            }
            [SIMULATOR, ..] => self.answer(u32::MAX, NO_SUCH_SERVICE),
            [service, ..] => return Err(Trap::Stop(StopReason::Service(service))),
        }
        Ok(())
    }

    fn answer(&mut self, result: u32, error: u32) {
        for (register, value) in [(2.into(), result), (3.into(), error)] {
            self.add(Effect::Set { register, value });
        }
    }

    /// The word at `offset` of a device, with no effect on it. `stored` was last written there.
    pub(super) fn device_word(&self, device: Device, base: Addr, offset: u32, stored: u32) -> u32 {
        match device {
            Device::Uart => u32::from_le_bytes(std::array::from_fn(|byte| {
                self.uart_byte(base, offset + byte as u32)
                    .unwrap_or(stored.to_le_bytes()[byte])
            })),
            Device::UartStatus => UART_IDLE,
            Device::RuntimeWindow => 0,
        }
    }

    #[cold]
    pub(super) fn read_device(
        &mut self,
        device: Device,
        base: Addr,
        offset: u32,
        width: u8,
    ) -> u32 {
        if device == Device::Uart {
            self.notice_uart_spacing(offset, width);
        }
        let word = self.peek(self.find(base + (offset & !3)));
        let value = low_bytes(word >> (8 * (offset % 4)), width);
        if device == Device::Uart {
            self.after_uart_read(base, offset, value);
        }
        value
    }

    #[cold]
    pub(super) fn write_device(
        &mut self,
        device: Device,
        base: Addr,
        offset: u32,
        width: u8,
        value: u32,
    ) {
        if device == Device::Uart {
            self.notice_uart_spacing(offset, width);
            self.write_uart(base, offset, value as u8);
        }
    }
}
