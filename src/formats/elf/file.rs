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
/// Enough of a name to see that it is too long to show.
const NAME_BYTES: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum ElfError {
    #[error("it is empty")]
    Empty,
    #[error("it is not an ELF file: it starts with {0}")]
    NotElf(String),
    #[error("it is a {bits}-bit ELF for {machine}, not for Xtensa")]
    OtherMachine { bits: u32, machine: String },
    #[error(
        "it is not a 32-bit ELF in a known byte order (EI_CLASS {}, EI_DATA {})",
        .0.class,
        .0.data
    )]
    NotElf32(Identity),
    #[error(
        "it is cut short or damaged: {what} ends at byte {end}, past the end of the file \
         ({length} bytes)"
    )]
    PastEnd {
        what: String,
        end: u64,
        length: usize,
    },
    #[error(
        "program header {index} has more bytes in the file (p_filesz {file_size:#x}) than in \
         memory (p_memsz {memory_size:#x})"
    )]
    FileAboveMemory {
        index: usize,
        file_size: u32,
        memory_size: u32,
    },
    #[error("it has {count} {what}, and the limit is {limit}")]
    TooMany {
        what: &'static str,
        count: usize,
        limit: usize,
    },
    #[error("its headers are malformed: {0}")]
    Malformed(String),
    #[error(
        "it holds no code, only the headers and debug information that objcopy --only-keep-debug \
         leaves"
    )]
    NoCode,
    #[error(
        "it is an ordinary shared object, whose RELA table lies in its first segment, where the \
         loader does not look"
    )]
    RelaBesideCode,
    #[error("it is an archive of object files, which can be listed but not loaded")]
    Archive,
    #[error("it is a thin archive, which only names its members")]
    ThinArchive,
    #[error("it is an archive with no Xtensa object file in it")]
    NoMembers,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum ByteOrder {
    #[strum(to_string = "little-endian")]
    Little,
    #[strum(to_string = "big-endian")]
    Big,
}

impl ByteOrder {
    pub fn read(self, bytes: [u8; 4]) -> u32 {
        if self == Self::Little {
            u32::from_le_bytes(bytes)
        } else {
            u32::from_be_bytes(bytes)
        }
    }

    pub fn write(self, word: u32) -> [u8; 4] {
        if self == Self::Little {
            word.to_le_bytes()
        } else {
            word.to_be_bytes()
        }
    }

    /// `bytes` as rows of `N` words; a part row at the end is dropped.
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
    pub data: u8,
    pub(crate) machine: u16,
}

impl Identity {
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
    pub kind: u32,
    pub flags: u32,
    pub offset: u32,
    pub(crate) virtual_address: LinkAddr,
    pub physical_address: LinkAddr,
    pub file_size: u32,
    pub memory_size: u32,
}

impl Segment {
    pub fn is_load(&self) -> bool {
        self.kind == program_header::PT_LOAD
    }

    pub(crate) fn is_executable(&self) -> bool {
        self.flags & program_header::PF_X != 0
    }

    pub fn kind_name(&self) -> String {
        match program_header::pt_to_str(self.kind) {
            "UNKNOWN_PT" => format!("type {:#x}", self.kind),
            name => name.to_owned(),
        }
    }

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

    pub fn contains(&self, address: LinkAddr) -> bool {
        address - self.physical_address < self.memory_size
    }
}

#[derive(Clone, Debug)]
pub struct ElfSection<'a> {
    pub name: String,
    pub address: LinkAddr,
    pub size: u32,
    pub alignment: u32,
    /// Empty for a section that takes no room in the file.
    pub bytes: &'a [u8],
    pub(super) header: SectionHeader,
}

impl ElfSection<'_> {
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

    pub fn is_code(&self) -> bool {
        self.is_loaded() && self.header.sh_flags & u64::from(SHF_EXECINSTR) != 0
    }
}

#[derive(Clone, Debug)]
pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub order: ByteOrder,
    /// Whether it is an object file that was never linked.
    pub(crate) is_unlinked: bool,
    pub entry: LinkAddr,
    pub segments: Vec<Segment>,
    pub sections: Vec<ElfSection<'a>>,
    pub(super) context: Ctx,
}

impl<'a> Elf<'a> {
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
        // Numbers too large for the file's header stand in the first section's.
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
