//! Reading ELF files: blobs, firmware and the host libraries that carry blobs.

mod blob;
mod file;
pub mod host_library;
pub mod loader_scan;
mod notes;

pub use blob::{Blob, Dynamic, HeaderMismatch, HeaderRole, Rela, RelocKind, Split, reloc_name, reloc_number};
pub use file::{ByteOrder, Elf, ElfError, Identity, Section, Segment, Symbol};
pub use notes::{KernelRow, SourceMap};

pub const MAGIC: &[u8; 4] = b"\x7fELF";
pub const XTENSA: u16 = goblin::elf::header::EM_XTENSA;
pub const KERNEL_TABLE_SECTION: &str = "kernel_info_table";
pub const PROPERTY_SECTION: &str = ".xt.prop";
/// Our assembler keeps the source text here, and rows of address and line number in [`LINES_SECTION`].
pub const SOURCE_SECTION: &str = ".q7dbg.source";
pub const LINES_SECTION: &str = ".q7dbg.lines";
