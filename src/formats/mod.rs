//! Readers of the file formats that users bring.

pub mod elf;
pub mod neff;
pub mod records;
