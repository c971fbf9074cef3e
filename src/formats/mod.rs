//! Readers of the file formats that users bring.

pub mod element;
pub mod elf;
pub mod neff;
pub mod npy;
pub mod records;
