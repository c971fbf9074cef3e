//! The ways out of a core: devices, and `simcall`. A device's registers are kept as memory, so only
//! what differs from that is here.

use super::{Consequence, Cpu, Trap};
use crate::address::Addr;
use crate::address::Region;
use crate::isa::mpu::Access;
use crate::model::Bank;
use crate::model::event::{ConsoleOutput, Effect, Event, FaultCause, StopReason};
use crate::target::Device;

const UART_DATA: u32 = 0;
const UART_LINE_CONTROL: u32 = 12;
const UART_LINE_STATUS: u32 = 20;
/// While this bit of the line control is set, the data register is the baud rate's divisor.
const DIVISOR_LATCH: u8 = 0x80;
const TRANSMITTER_EMPTY: u32 = 0x60;

// The services of `simcall`, by a2.
const EXIT: u32 = 1;
const WRITE: u32 = 4;
const LONGEST_WRITE: u32 = 16 << 20;

impl Cpu<'_> {
    fn print(&mut self, bytes: Vec<u8>) {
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
            [service, ..] => return Err(Trap::Stop(StopReason::Service(service))),
        }
        Ok(())
    }
    /// `stored` is what was last written there.
    pub(super) fn read_device(&self, device: Device, offset: u32, stored: u32) -> u32 {
        match (device, offset) {
            (Device::Uart, UART_LINE_STATUS) => TRANSMITTER_EMPTY,
            // Nothing ever arrives.
            (Device::Uart, UART_DATA) | (Device::RuntimeWindow, _) => 0,
            _ => stored,
        }
    }

    pub(super) fn write_device(&mut self, device: Device, base: Addr, offset: u32, value: u32) {
        let line_control = self
            .recorder
            .memory()
            .cell(Bank::Shared.at(base + UART_LINE_CONTROL))
            .value;
        if (device, offset) == (Device::Uart, UART_DATA) && line_control & DIVISOR_LATCH == 0 {
            self.print(vec![value as u8]);
        }
    }
}
