//! Reading ELF files: blobs, firmware, objects and their archives.

pub mod archive;
mod blob;
mod file;

mod kind;
mod notes;
mod properties;
mod relocation;
mod symbols;

pub use blob::{Blob, Dynamic, HeaderMismatch, HeaderRole, Split};
pub(crate) use file::is_archive;
pub use file::{ByteOrder, Elf, ElfError, ElfSection, Identity, Segment};
pub use kind::FileKind;
pub use notes::{KernelNote, KernelNotes, KernelRow};
pub use properties::{Content, CoreInfo};
pub use relocation::{Rela, RelaTable, RelocId, RelocKind, RelocType};
pub(crate) use symbols::Definition;
pub use symbols::{ElfSymbol, SymbolKind, SymbolTable};

/// The four bytes with which every ELF file starts.
pub const MAGIC: &[u8; 4] = b"\x7fELF";
pub(crate) const XTENSA: u16 = goblin::elf::header::EM_XTENSA;
/// The name of the section in which a library lists the kernel for each opcode.
pub const KERNEL_TABLE_SECTION: &str = "kernel_info_table";
pub(crate) const PROPERTY_SECTION: &str = ".xt.prop";
/// Our assembler keeps the source text here, and rows of address and line number in
/// [`LINES_SECTION`].
pub(crate) const SOURCE_SECTION: &str = ".q7dbg.source";
pub(crate) const LINES_SECTION: &str = ".q7dbg.lines";
