//! The debug sections of one file, as they are stored and as gimli takes them.

use crate::files::MIB;
use crate::formats::elf::Elf;
use std::io::Read;

const MOST_DECOMPRESSED: u64 = 256 * MIB;
/// The ELF header of a compressed section and GNU's older one have the same size.
const COMPRESSION_HEADER: usize = 12;

#[derive(Clone, Debug)]
struct Section {
    /// The name that it would have if it were neither compressed nor split off.
    name: String,
    bytes: Vec<u8>,
    is_compressed: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sections(Vec<Section>);

/// Sections that are decompressed and relocated.
#[derive(Debug)]
pub(crate) struct Loaded(gimli::DwarfSections<Vec<u8>>);

impl Sections {
    pub fn of(elf: &Elf) -> Self {
        let own = elf.sections.iter().filter_map(|section| {
            let old_style = section.name.strip_prefix(".zdebug_");
            let name = old_style.or(section.name.strip_prefix(".debug_"))?;
            Some(Section {
                name: format!(".debug_{}", name.trim_end_matches(".dwo")),
                bytes: section.bytes.to_vec(),
                is_compressed: section.is_compressed() || old_style.is_some(),
            })
        });
        Self(own.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `relocate` is given each section's name, its position among those of that name, and its
    /// bytes. A file that is not linked has one for each type unit.
    pub fn load(&self, relocate: impl Fn(&str, usize, &mut [u8])) -> Loaded {
        let contents = |id: gimli::SectionId| {
            let mut all = Vec::new();
            for (position, section) in self
                .0
                .iter()
                .filter(|section| section.name == id.name())
                .enumerate()
            {
                let start = all.len();
                section.append_to(&mut all);
                relocate(id.name(), position, &mut all[start..]);
            }
            Ok::<_, std::convert::Infallible>(all)
        };
        let Ok(sections) = gimli::DwarfSections::load(contents);
        Loaded(sections)
    }
}

impl Loaded {
    pub fn dwarf(&self) -> gimli::Dwarf<Slice<'_>> {
        self.0
            .borrow(|bytes| Slice::new(bytes, gimli::LittleEndian))
    }
}

impl Section {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        const ZSTD: [u8; 4] = 2_u32.to_le_bytes();
        if !self.is_compressed {
            return bytes.extend(&self.bytes);
        }
        let stream = self.bytes.get(COMPRESSION_HEADER..).unwrap_or_default();
        let room = MOST_DECOMPRESSED.saturating_sub(bytes.len() as u64);
        // What is missing shows as damage when it is read.
        _ = match self.bytes.starts_with(&ZSTD) {
            true => {
                zstd::Decoder::new(stream).and_then(|decoder| decoder.take(room).read_to_end(bytes))
            }
            false => flate2::read::ZlibDecoder::new(stream)
                .take(room)
                .read_to_end(bytes),
        };
    }
}

pub type Slice<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;
