//! A 16550 UART.
//!
//! Chips put its registers 1, 2 or 4 bytes apart. The spacing starts at 4, and changes when the
//! firmware makes an access that only another spacing explains (assumed).

use crate::address::Addr;
use crate::model::{Bank, Memory};
use serde::{Deserialize, Serialize};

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

/// What a UART holds besides the last byte that was written to each register.
#[derive(Default, Serialize, Deserialize)]
pub struct Uart {
    /// How often the spacing of its registers has been halved, from 4 bytes.
    closeness: u8,
    divisor: [u8; 2],
    interrupt_enable: u8,
    /// Whether it has still to report that its transmitter became empty.
    is_empty_pending: bool,
    /// What it has sent to itself in loopback, oldest first.
    received: Vec<u8>,
    /// Whether an access has changed it in a way that a loop cannot repeat for ever.
    pub has_moved_on: bool,
}

impl Uart {
    /// The status of a DesignWare UART that is idle, and whose FIFO is empty.
    pub const IDLE: u32 = 6;

    fn spacing(&self) -> u32 {
        4 >> self.closeness.min(2)
    }

    /// The register at `offset`, if the spacing puts one there.
    fn register_at(&self, offset: u32) -> Option<u32> {
        Some(offset / self.spacing())
            .filter(|&number| offset.is_multiple_of(self.spacing()) && number < REGISTERS)
    }

    fn last_written(&self, memory: &Memory, base: Addr, register: u32) -> u8 {
        memory
            .cell(Bank::Shared.at(base + register * self.spacing()))
            .value
    }

    fn is_latched(&self, memory: &Memory, base: Addr) -> bool {
        self.last_written(memory, base, LINE_CONTROL) & DIVISOR_LATCH != 0
    }

    /// What a read of the byte at `offset` gives, if that is not what was last written there.
    pub fn peek(&self, memory: &Memory, base: Addr, offset: u32) -> Option<u8> {
        let has_data = !self.received.is_empty();
        let modem = self.last_written(memory, base, MODEM_CONTROL);
        Some(match self.register_at(offset)? {
            half @ (DATA | INTERRUPT_ENABLE) if self.is_latched(memory, base) => {
                self.divisor[half as usize]
            }
            DATA => self.received.first().copied().unwrap_or(0),
            INTERRUPT_ENABLE => self.interrupt_enable,
            IDENTITY_OR_FIFO => {
                let cause = match self.interrupt_enable {
                    enabled if enabled & 1 != 0 && has_data => 4,
                    enabled if enabled & 2 != 0 && self.is_empty_pending => 2,
                    _ => 1,
                };
                cause | (0xC0 * (self.last_written(memory, base, IDENTITY_OR_FIFO) & FIFOS_ON))
            }
            LINE_STATUS => TRANSMITTER_EMPTY | u8::from(has_data),
            // The four outputs come back as DSR, CTS, RI and DCD.
            MODEM_STATUS if modem & LOOPBACK != 0 => {
                (modem & 1) << 5 | (modem & 2) << 3 | (modem & 0xC) << 4
            }
            _ => return None,
        })
    }

    /// Call this before each access.
    pub fn notice_spacing(&mut self, offset: u32, width: u8) {
        let closeness = match (offset, width) {
            (1 | 3 | 5 | 7, _) => 2,
            (10 | 14, _) | (2 | 6, 2) => 1,
            (2 | 6, _) if self.closeness == 0 => 2,
            _ => self.closeness,
        };
        self.has_moved_on |= std::mem::replace(&mut self.closeness, closeness) != closeness;
    }

    /// A read that gave `value` takes a received byte, or acknowledges an interrupt.
    pub fn after_read(&mut self, memory: &Memory, base: Addr, offset: u32, value: u32) {
        match self.register_at(offset) {
            Some(DATA) if !self.is_latched(memory, base) && !self.received.is_empty() => {
                _ = self.received.remove(0)
            }
            Some(IDENTITY_OR_FIFO) if value & 0xF == 2 => self.is_empty_pending = false,
            _ => return,
        }
        self.has_moved_on = true;
    }

    /// Gives the byte, if it is sent.
    pub fn write(&mut self, memory: &Memory, base: Addr, offset: u32, value: u8) -> Option<u8> {
        match self.register_at(offset)? {
            half @ (DATA | INTERRUPT_ENABLE) if self.is_latched(memory, base) => {
                self.divisor[half as usize] = value
            }
            DATA => {
                self.is_empty_pending = true;
                if self.last_written(memory, base, MODEM_CONTROL) & LOOPBACK == 0 {
                    return Some(value);
                } else if self.received.len() < FIFO_DEPTH {
                    self.received.push(value);
                    self.has_moved_on = true;
                }
            }
            INTERRUPT_ENABLE => {
                self.is_empty_pending |= value & !self.interrupt_enable & 2 != 0;
                self.interrupt_enable = value;
            }
            IDENTITY_OR_FIFO if value & RESET_RECEIVER != 0 => self.received.clear(),
            _ => {}
        }
        None
    }
}
