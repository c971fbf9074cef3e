//! A 16550 UART. Its registers are kept as memory, so only those that read back something else are
//! here.
//!
//! Chips put the registers 1, 2 or 4 bytes apart. The spacing starts at 4, and changes when the
//! firmware makes an access that only another spacing explains (assumed).

use super::Cpu;
use crate::address::Addr;
use crate::model::{Bank, Uart};

const DATA: u32 = 0;
const INTERRUPT_ENABLE: u32 = 1;
/// A read gives the interrupt's identity, and a write controls the FIFOs.
const IDENTITY_OR_FIFO: u32 = 2;
const LINE_CONTROL: u32 = 3;
const MODEM_CONTROL: u32 = 4;
const LINE_STATUS: u32 = 5;
const MODEM_STATUS: u32 = 6;
const REGISTERS: u32 = 8;

/// While this bit of the line control is set, the first two registers are the baud rate's divisor.
const DIVISOR_LATCH: u8 = 0x80;
const LOOPBACK: u8 = 0x10;
const TRANSMITTER_EMPTY: u8 = 0x60;
const FIFOS_ON: u8 = 0x01;
const RESET_RECEIVER: u8 = 0x02;
const FIFO_DEPTH: usize = 16;

impl Cpu<'_> {
    fn uart(&self) -> &Uart {
        &self.progress.uart
    }

    /// The register at `offset`, if the spacing puts one there.
    fn uart_register(&self, offset: u32) -> Option<u32> {
        let spacing = self.uart().spacing();
        Some(offset / spacing)
            .filter(|&number| offset.is_multiple_of(spacing) && number < REGISTERS)
    }

    fn last_written(&self, base: Addr, register: u32) -> u8 {
        let at = Bank::Shared.at(base + register * self.uart().spacing());
        self.recorder.memory().cell(at).value
    }

    fn has_divisor_latched(&self, base: Addr) -> bool {
        self.last_written(base, LINE_CONTROL) & DIVISOR_LATCH != 0
    }

    /// What a read of the byte at `offset` gives, if that is not what was last written there.
    pub(super) fn uart_byte(&self, base: Addr, offset: u32) -> Option<u8> {
        let uart = self.uart();
        let has_data = !uart.received.is_empty();
        let modem = self.last_written(base, MODEM_CONTROL);
        Some(match self.uart_register(offset)? {
            half @ (DATA | INTERRUPT_ENABLE) if self.has_divisor_latched(base) => {
                uart.divisor[half as usize]
            }
            DATA => uart.received.first().copied().unwrap_or(0),
            INTERRUPT_ENABLE => uart.interrupt_enable,
            IDENTITY_OR_FIFO => {
                let cause = match uart.interrupt_enable {
                    enabled if enabled & 1 != 0 && has_data => 4,
                    enabled if enabled & 2 != 0 && uart.is_empty_pending => 2,
                    _ => 1,
                };
                cause | (0xC0 * (self.last_written(base, IDENTITY_OR_FIFO) & FIFOS_ON))
            }
            LINE_STATUS => TRANSMITTER_EMPTY | u8::from(has_data),
            // The four outputs come back as DSR, CTS, RI and DCD.
            MODEM_STATUS if modem & LOOPBACK != 0 => {
                (modem & 1) << 5 | (modem & 2) << 3 | (modem & 0xC) << 4
            }
            _ => return None,
        })
    }

    pub(super) fn notice_uart_spacing(&mut self, offset: u32, width: u8) {
        let known = self.uart().closeness;
        let closeness = match (offset, width) {
            (1 | 3 | 5 | 7, _) => 2,
            (10 | 14, _) | (2 | 6, 2) => 1,
            (2 | 6, _) if known == 0 => 2,
            _ => known,
        };
        if closeness != known {
            self.progress.uart.closeness = closeness;
            self.abandon_watch();
        }
    }

    /// A read takes a received byte, or acknowledges an interrupt.
    pub(super) fn after_uart_read(&mut self, base: Addr, offset: u32, value: u32) {
        match self.uart_register(offset) {
            Some(DATA) if !self.has_divisor_latched(base) && !self.uart().received.is_empty() => {
                self.progress.uart.received.remove(0);
            }
            Some(IDENTITY_OR_FIFO) if value & 0xF == 2 => {
                self.progress.uart.is_empty_pending = false
            }
            _ => return,
        }
        self.abandon_watch();
    }

    pub(super) fn write_uart(&mut self, base: Addr, offset: u32, value: u8) {
        let register = self.uart_register(offset);
        let is_latched = self.has_divisor_latched(base);
        let is_looped = self.last_written(base, MODEM_CONTROL) & LOOPBACK != 0;
        let uart = &mut self.progress.uart;
        match register {
            Some(half @ (DATA | INTERRUPT_ENABLE)) if is_latched => {
                uart.divisor[half as usize] = value
            }
            Some(DATA) => {
                uart.is_empty_pending = true;
                if !is_looped {
                    self.print(vec![value]);
                } else if uart.received.len() < FIFO_DEPTH {
                    uart.received.push(value);
                    self.abandon_watch();
                }
            }
            Some(INTERRUPT_ENABLE) => {
                uart.is_empty_pending |= value & !uart.interrupt_enable & 2 != 0;
                uart.interrupt_enable = value;
            }
            Some(IDENTITY_OR_FIFO) if value & RESET_RECEIVER != 0 => uart.received.clear(),
            _ => {}
        }
    }
}
