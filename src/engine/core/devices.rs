//! Loads and stores that reach a device. Its registers are kept as memory, so only what differs
//! from that is here.

use super::{Consequence, Cpu};
use crate::address::Addr;
use crate::model::Bank;
use crate::target::Device;

const UART_DATA: u32 = 0;
const UART_LINE_CONTROL: u32 = 12;
const UART_LINE_STATUS: u32 = 20;
/// While this bit of the line control is set, the data register is the baud rate's divisor.
const DIVISOR_LATCH: u8 = 0x80;
const TRANSMITTER_EMPTY: u32 = 0x60;

impl Cpu<'_> {
    /// `stored` is what was last written there.
    pub(super) fn read_device(&self, device: Device, offset: u32, stored: u32) -> u32 {
        match (device, offset) {
            (Device::Uart, UART_LINE_STATUS) => TRANSMITTER_EMPTY,
            // Nothing ever arrives.
            (Device::Uart, UART_DATA) => 0,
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
            self.consequence = Some(Consequence::Console(vec![value as u8]));
        }
    }
}
