//! A 32-bit Xtensa ELF file, with every header checked against the file's length.
//!
//! goblin's whole-file parser refuses odd string tables and stripped files that must open, so only
//! its header readers are used, and names are read leniently.

use super::{MAGIC, XTENSA};
use crate::address::LinkAddr;
use crate::text;
use goblin::container::{Container, Ctx, Endian};
use goblin::elf::section_header::{
    SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHN_XINDEX, SHT_NOBITS, SHT_NULL,
};
use goblin::elf::{ProgramHeader, SectionHeader, header, program_header};

const MAX_SECTIONS: usize = 1_000_000;
const SECTION_HEADER_SIZE: u64 = 40;
/// How many bytes of a name are read, which is enough to see that it is too long to show.
const NAME_BYTES: usize = 256;

/// Why a file cannot be read as an ELF file or an archive, or cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum ElfError {
    /// The file has no bytes.
    #[error("it is empty")]
    Empty,
    /// The file lacks the ELF magic. The string is its first bytes in hex.
    #[error("it is not an ELF file: it starts with {0}")]
    NotElf(String),
    /// The file is for a processor other than Xtensa.
    #[error("it is a {bits}-bit ELF for {machine}, not for Xtensa")]
    OtherMachine {
        /// 32 or 64, as the file's class says.
        bits: u32,
        /// The name and the number of the machine that it is for.
        machine: String,
    },
    /// The file is for Xtensa, but is not 32-bit or gives no known byte order.
    #[error(
        "it is not a 32-bit ELF in a known byte order (EI_CLASS {}, EI_DATA {})",
        .0.class,
        .0.data
    )]
    NotElf32(Identity),
    /// Some part of the file reaches past its last byte.
    #[error(
        "it is cut short or damaged: {what} ends at byte {end}, past the end of the file \
         ({length} bytes)"
    )]
    PastEnd {
        /// The part, in words, such as "segment 2".
        what: String,
        /// The file offset at which the part would end.
        end: u64,
        /// The length of the file in bytes.
        length: usize,
    },
    /// A `PT_LOAD` segment has more bytes in the file than in memory.
    #[error(
        "program header {index} has more bytes in the file (p_filesz {file_size:#x}) than in \
         memory (p_memsz {memory_size:#x})"
    )]
    FileAboveMemory {
        /// The position of its header in the program header table.
        index: usize,
        /// The segment's `p_filesz`, in bytes.
        file_size: u32,
        /// The segment's `p_memsz`, in bytes.
        memory_size: u32,
    },
    /// The file has more of something than we are willing to read.
    #[error("it has {count} {what}, and the limit is {limit}")]
    TooMany {
        /// What was counted, in the plural, such as "sections".
        what: &'static str,
        /// How many were found.
        count: usize,
        /// The largest number that is accepted.
        limit: usize,
    },
    /// The headers are damaged in some other way, which the string describes.
    #[error("its headers are malformed: {0}")]
    Malformed(String),
    /// The file has the headers of its code, but none of the bytes.
    #[error(
        "it holds no code, only the headers and debug information that objcopy --only-keep-debug \
         leaves"
    )]
    NoCode,
    /// The RELA table lies in the code segment, where the loader does not look.
    #[error(
        "it is an ordinary shared object, whose RELA table lies in its first segment, where the \
         loader does not look"
    )]
    RelaBesideCode,
    /// The file is an archive, and a single ELF file is needed.
    #[error("it is an archive of object files, which can be listed but not loaded")]
    Archive,
    /// The file is a thin archive, which names its members without holding them.
    #[error("it is a thin archive, which only names its members")]
    ThinArchive,
    /// No member of the archive can be read as an Xtensa ELF file.
    #[error("it is an archive with no Xtensa object file in it")]
    NoMembers,
    /// The archive's own structure cannot be parsed.
    #[error(
        "it is an archive that is cut short, has bytes after its last member, or has a damaged header"
    )]
    DamagedArchive,
}

impl From<goblin::error::Error> for ElfError {
    fn from(error: goblin::error::Error) -> Self {
        Self::Malformed(text::printable(&error.to_string()))
    }
}

/// The order in which a file stores the bytes of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum ByteOrder {
    /// The least significant byte comes first.
    #[strum(to_string = "little-endian")]
    Little,
    /// The most significant byte comes first.
    #[strum(to_string = "big-endian")]
    Big,
}

impl ByteOrder {
    /// The word that four bytes in this order stand for.
    pub fn read(self, bytes: [u8; 4]) -> u32 {
        if self == Self::Little {
            u32::from_le_bytes(bytes)
        } else {
            u32::from_be_bytes(bytes)
        }
    }

    /// The four bytes that store `word` in this order.
    pub fn write(self, word: u32) -> [u8; 4] {
        if self == Self::Little {
            word.to_le_bytes()
        } else {
            word.to_be_bytes()
        }
    }

    /// Reads `bytes` as rows of `N` words. An incomplete row at the end is dropped.
    pub fn rows<const N: usize>(
        self,
        bytes: &[u8],
    ) -> impl ExactSizeIterator<Item = [u32; N]> + Clone {
        bytes
            .as_chunks::<4>()
            .0
            .as_chunks::<N>()
            .0
            .iter()
            .map(move |row| row.map(|word| self.read(word)))
    }
}

/// What the first bytes of an ELF file say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    pub(crate) class: u8,
    /// The `EI_DATA` byte: 1 for little-endian, and 2 for big-endian.
    pub data: u8,
    pub(crate) machine: u16,
}

impl Identity {
    /// Reads the class, the byte order and the machine of an ELF file for any processor.
    pub fn of(bytes: &[u8]) -> Result<Self, ElfError> {
        if bytes.is_empty() {
            return Err(ElfError::Empty);
        }
        if is_archive(bytes) {
            return Err(ElfError::Archive);
        }
        if !bytes.starts_with(MAGIC) {
            return Err(ElfError::NotElf(text::hex_bytes(
                &bytes[..bytes.len().min(4)],
            )));
        }
        let head = slice(bytes, 0, 52, || "the ELF header".into())?;
        let [little, big] =
            [u16::from_le_bytes, u16::from_be_bytes].map(|read| read([head[18], head[19]]));
        let is_big =
            head[5] == header::ELFDATA2MSB || (head[5] != header::ELFDATA2LSB && big == XTENSA);
        Ok(Self {
            class: head[4],
            data: head[5],
            machine: if is_big { big } else { little },
        })
    }

    pub(crate) fn other_machine(self) -> ElfError {
        let bits = if self.class == header::ELFCLASS64 {
            64
        } else {
            32
        };
        ElfError::OtherMachine {
            bits,
            machine: format!(
                "{} (machine {})",
                header::machine_to_str(self.machine),
                self.machine
            ),
        }
    }
}

pub(super) fn slice(
    bytes: &[u8],
    offset: u64,
    size: u64,
    what: impl FnOnce() -> String,
) -> Result<&[u8], ElfError> {
    let end = offset + size;
    let found = if size == 0 {
        Some(&[][..])
    } else {
        bytes.get(offset as usize..end as usize)
    };
    found.ok_or_else(|| ElfError::PastEnd {
        what: what(),
        end,
        length: bytes.len(),
    })
}

/// A program header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The segment's type (`p_type`), such as `PT_LOAD`.
    pub kind: u32,
    /// The access rights (`p_flags`): 4 to read, 2 to write and 1 to execute.
    pub flags: u32,
    /// Where the segment's bytes start in the file.
    pub offset: u32,
    pub(crate) virtual_address: LinkAddr,
    /// The address at which the segment was linked to be loaded (`p_paddr`).
    pub physical_address: LinkAddr,
    /// How many of the segment's bytes the file holds.
    pub file_size: u32,
    /// How many bytes the segment takes in memory, with the zeros that follow the file's bytes.
    pub memory_size: u32,
}

impl Segment {
    /// Whether its type is `PT_LOAD`.
    pub fn is_load(&self) -> bool {
        self.kind == program_header::PT_LOAD
    }

    pub(crate) fn is_executable(&self) -> bool {
        self.flags & program_header::PF_X != 0
    }

    /// The name of its type, such as `PT_LOAD`, or the number of a type that is not known.
    pub fn kind_name(&self) -> String {
        match program_header::pt_to_str(self.kind) {
            "UNKNOWN_PT" => format!("type {:#x}", self.kind),
            name => name.to_owned(),
        }
    }

    /// Its access rights as three letters, such as `R-X`.
    pub fn rights(&self) -> String {
        [(4, 'R'), (2, 'W'), (1, 'X')]
            .iter()
            .map(|&(bit, letter)| if self.flags & bit != 0 { letter } else { '-' })
            .collect()
    }

    /// The file offset that `address` has, or would have, by this segment's mapping.
    pub(crate) fn offset_of(&self, address: LinkAddr) -> u32 {
        (address - self.virtual_address).wrapping_add(self.offset)
    }

    /// Whether `address` lies in its memory, counting from its physical address.
    pub fn contains(&self, address: LinkAddr) -> bool {
        address - self.physical_address < self.memory_size
    }
}

/// A section header, with its name and its contents.
#[derive(Clone, Debug)]
pub struct ElfSection<'a> {
    /// The section's name, such as `.text`.
    pub name: String,
    /// The address at which the section was linked.
    pub address: LinkAddr,
    /// The size in bytes that the header gives, whether or not the file holds them.
    pub size: u32,
    /// The alignment in bytes that the section needs. Both 0 and 1 mean none.
    pub alignment: u32,
    /// The contents, which are empty for a section that takes no room in the file.
    pub bytes: &'a [u8],
    pub(super) header: SectionHeader,
}

impl ElfSection<'_> {
    /// Whether it is a null section or has a size of 0.
    pub fn is_empty(&self) -> bool {
        self.header.sh_type == SHT_NULL || self.size == 0
    }

    pub(crate) fn is_loaded(&self) -> bool {
        !self.is_empty() && self.header.sh_flags & u64::from(SHF_ALLOC) != 0
    }

    /// Whether it takes no room in the file.
    pub(crate) fn is_zeroed(&self) -> bool {
        self.header.sh_type == SHT_NOBITS
    }

    /// Whether it only describes each thread's zeroed variables, and so takes no addresses.
    pub(crate) fn is_thread_template(&self) -> bool {
        self.is_zeroed() && self.header.sh_flags & u64::from(SHF_TLS) != 0
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.header.sh_flags & u64::from(goblin::elf::section_header::SHF_COMPRESSED) != 0
    }

    /// Whether it is loaded into memory and is executable.
    pub fn is_code(&self) -> bool {
        self.is_loaded() && self.header.sh_flags & u64::from(SHF_EXECINSTR) != 0
    }
}

/// A 32-bit Xtensa ELF file whose headers have been read.
#[derive(Clone, Debug)]
pub struct Elf<'a> {
    /// The whole file.
    pub bytes: &'a [u8],
    /// The byte order of the file's words.
    pub order: ByteOrder,
    /// Whether it is an object file that was never linked.
    pub(crate) is_unlinked: bool,
    /// The entry point that the ELF header gives.
    pub entry: LinkAddr,
    /// The program headers, in the file's order.
    pub segments: Vec<Segment>,
    /// The sections, by the index of their headers. A stripped file may have none.
    pub sections: Vec<ElfSection<'a>>,
    pub(super) context: Ctx,
}

impl<'a> Elf<'a> {
    /// Reads the headers, and refuses a file that is damaged or is not for 32-bit Xtensa.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ElfError> {
        let identity = Identity::of(bytes)?;
        let (order, endian) = match identity {
            Identity {
                machine: XTENSA,
                class: header::ELFCLASS32,
                data: 1,
            } => (ByteOrder::Little, Endian::Little),
            Identity {
                machine: XTENSA,
                class: header::ELFCLASS32,
                data: 2,
            } => (ByteOrder::Big, Endian::Big),
            Identity {
                machine: XTENSA, ..
            } => return Err(ElfError::NotElf32(identity)),
            _ => return Err(identity.other_machine()),
        };
        let head = goblin::elf::Elf::parse_header(bytes)?;
        let mut elf = Self {
            bytes,
            order,
            is_unlinked: head.e_type == header::ET_REL,
            entry: LinkAddr(head.e_entry as u32),
            segments: Vec::new(),
            sections: Vec::new(),
            context: Ctx::new(Container::Little, endian),
        };
        elf.read_segments(&head)?;
        elf.read_sections(&head)?;
        Ok(elf)
    }

    fn read_segments(&mut self, head: &header::Header) -> Result<(), ElfError> {
        let table = slice(
            self.bytes,
            head.e_phoff,
            32 * u64::from(head.e_phnum),
            || "the program header table".into(),
        )?;
        for (index, found) in ProgramHeader::parse(table, 0, head.e_phnum.into(), self.context)?
            .iter()
            .enumerate()
        {
            let file_size = found.p_filesz as u32;
            let memory_size = found.p_memsz as u32;
            if matches!(
                found.p_type,
                program_header::PT_LOAD | program_header::PT_DYNAMIC
            ) {
                slice(self.bytes, found.p_offset, found.p_filesz, || {
                    format!("segment {index}")
                })?;
            }
            if found.p_type == program_header::PT_LOAD && file_size > memory_size {
                return Err(ElfError::FileAboveMemory {
                    index,
                    file_size,
                    memory_size,
                });
            }
            self.segments.push(Segment {
                kind: found.p_type,
                flags: found.p_flags,
                offset: found.p_offset as u32,
                virtual_address: LinkAddr(found.p_vaddr as u32),
                physical_address: LinkAddr(found.p_paddr as u32),
                file_size,
                memory_size,
            });
        }
        Ok(())
    }

    fn read_sections(&mut self, head: &header::Header) -> Result<(), ElfError> {
        if head.e_shoff == 0 {
            return Ok(());
        }
        let table = |count| {
            let bytes = slice(
                self.bytes,
                head.e_shoff,
                SECTION_HEADER_SIZE * count,
                || "the section header table".into(),
            )?;
            Ok::<_, ElfError>(SectionHeader::parse_from(
                bytes,
                0,
                count as usize,
                self.context,
            )?)
        };
        // Numbers that are too large for the file's header are kept in the first section's header.
        let first = table(1)
            .ok()
            .and_then(|mut headers| headers.pop())
            .unwrap_or_default();
        let count = if head.e_shnum == 0 {
            first.sh_size
        } else {
            head.e_shnum.into()
        };
        let names_index = if u32::from(head.e_shstrndx) == SHN_XINDEX {
            first.sh_link
        } else {
            head.e_shstrndx.into()
        };
        if count == 0 {
            return Ok(());
        } else if count > MAX_SECTIONS as u64 {
            return Err(ElfError::TooMany {
                what: "sections",
                count: count as usize,
                limit: MAX_SECTIONS,
            });
        }
        let headers = table(count)?;
        let file = self.bytes;
        let contents = |header: &SectionHeader| match header.sh_type {
            SHT_NOBITS | SHT_NULL => &[][..],
            _ => slice(file, header.sh_offset, header.sh_size, String::new).unwrap_or_default(),
        };
        let names = headers
            .get(names_index as usize)
            .map(contents)
            .unwrap_or_default();
        // Sections that share their bytes many times over would multiply the work on them.
        let mut room = 4 * file.len();
        let mut within_room = |bytes: &'a [u8]| {
            room.checked_sub(bytes.len())
                .map(|left| room = left)
                .map_or(&[][..], |()| bytes)
        };
        let section = |header: SectionHeader| ElfSection {
            name: name_at(names, header.sh_name),
            address: LinkAddr(header.sh_addr as u32),
            size: header.sh_size as u32,
            alignment: header.sh_addralign as u32,
            bytes: within_room(contents(&header)),
            header,
        };
        self.sections = headers.into_iter().map(section).collect();
        Ok(())
    }

    /// The `size` bytes at a file offset. `what` names them in the error if they pass the end.
    pub fn slice(&self, offset: u32, size: u32, what: &str) -> Result<&'a [u8], ElfError> {
        slice(self.bytes, offset.into(), size.into(), || what.to_owned())
    }

    /// The file's bytes for a `PT_LOAD` or `PT_DYNAMIC` segment.
    pub fn contents(&self, segment: &Segment) -> &'a [u8] {
        self.slice(segment.offset, segment.file_size, "")
            .unwrap_or_default()
    }

    pub(crate) fn dynamic_segment(&self) -> Option<&Segment> {
        self.segments
            .iter()
            .find(|segment| segment.kind == program_header::PT_DYNAMIC)
    }

    /// Where the file keeps the byte that is linked at `address`.
    pub fn file_offset_of(&self, address: LinkAddr) -> Option<u32> {
        let mut loaded = self.segments.iter().filter(|segment| segment.is_load());
        let holder =
            loaded.find(|segment| address - segment.virtual_address < segment.file_size)?;
        Some(holder.offset_of(address))
    }

    /// The first section that has this name.
    pub fn section(&self, name: &str) -> Option<&ElfSection<'a>> {
        self.sections.iter().find(|section| section.name == name)
    }
}

pub(super) fn name_at(table: &[u8], offset: usize) -> String {
    let rest = table.get(offset..).unwrap_or_default();
    let rest = &rest[..rest.len().min(NAME_BYTES)];
    text::name(&rest[..memchr::memchr(0, rest).unwrap_or(rest.len())])
}

pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(goblin::archive::MAGIC) || bytes.starts_with(THIN_MAGIC)
}

pub(crate) const THIN_MAGIC: &[u8] = b"!<thin>\n";
