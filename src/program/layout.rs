//! Cuts a section, or a stretch of memory, into the pieces that a listing has a line for.

use super::flow::{self, Hints, Mark};
use super::nested::within;
use super::section::Piece;
use super::{ItemShape, Program, Section, SectionId, SectionKind, Spot, Symbol};
use crate::address::{Addr, Region};
use crate::formats::elf::{Content, FileKind};
use crate::isa::{Decoded, Dialect};

const WORD: usize = 4;
/// A linker puts the vectors among a file's first sections.
const MOST_VECTORS: usize = 32;
const LARGEST_VECTOR: usize = 256;
/// The fewest zeros that are listed as one run. Fewer are listed as words.
const SHORTEST_ZERO_RUN: usize = 16;
const SHORTEST_STRING: usize = 4;
const LONGEST_STRING: usize = 60;

/// Consecutive pieces with their bytes: the file's, or those that memory holds now.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// The section that it is from, or `None` for memory that no file describes.
    pub section: Option<SectionId>,
    /// The addresses that the pieces cover.
    pub region: Region,
    /// How its instructions are decoded.
    pub dialect: Dialect,
    /// The bytes of the region, which are empty in a section that takes no room in the file.
    pub bytes: Vec<u8>,
    pub(super) pieces: Vec<Piece>,
}

/// How many bytes of text start `bytes`, with the zero that ends them; `None` if they are not a
/// string.
pub(super) fn string_length(bytes: &[u8]) -> Option<usize> {
    let is_text = |byte: &&u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t' | b'\r');
    match bytes
        .iter()
        .take(LONGEST_STRING)
        .take_while(is_text)
        .count()
    {
        LONGEST_STRING => Some(LONGEST_STRING),
        length @ SHORTEST_STRING.. if bytes.get(length) == Some(&0) => Some(length + 1),
        _ => None,
    }
}

/// The first line of some data that lies at `address`.
fn data_piece(address: Addr, bytes: &[u8], may_be_text: bool) -> Piece {
    let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
    let to_next_word = WORD - address.0 as usize % WORD;
    let (length, shape) = match string_length(bytes).filter(|_| may_be_text) {
        Some(length) => (length, ItemShape::Text),
        None if zeros == bytes.len() && zeros >= SHORTEST_ZERO_RUN => (zeros, ItemShape::Zeros),
        None if zeros >= SHORTEST_ZERO_RUN => (
            zeros - (address.0 as usize + zeros) % WORD,
            ItemShape::Zeros,
        ),
        None if to_next_word == WORD && bytes.len() >= WORD => (WORD, ItemShape::Word),
        None => (to_next_word.min(bytes.len()), ItemShape::Bytes),
    };
    Piece {
        region: Region::new(address, length as u32),
        shape,
    }
}

/// Cuts marked bytes into pieces. `cuts` are the sorted addresses at which a line of data must
/// start.
fn pieces_of(
    base: Addr,
    bytes: &[u8],
    marks: &[Mark],
    cuts: &[Addr],
    may_be_text: bool,
) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut offset = 0;
    let continues = |one: &Mark, next: &Mark| {
        *next == Mark::Rest || (*next == Mark::Free && *one == Mark::Free)
    };
    for run in marks.chunk_by(continues) {
        let region = Region::new(base + offset as u32, run.len() as u32);
        let shape = match run[0] {
            Mark::First(Content::Instructions) => Some(ItemShape::Instruction),
            Mark::First(Content::Padding) => Some(ItemShape::Padding),

            _ => None,
        };
        let cuts = within(cuts, region, |&cut| cut)
            .iter()
            .filter(|_| shape != Some(ItemShape::Instruction));
        for end in cuts
            .map(|&cut| (cut - base) as usize)
            .chain([offset + run.len()])
        {
            while offset < end {
                let address = base + offset as u32;
                let rest = &bytes[offset..end];
                let piece = match shape {
                    Some(shape) => Piece {
                        region: Region::new(address, rest.len() as u32),
                        shape,
                    },
                    None if run[0] == Mark::First(Content::Literals) && rest.len() >= WORD => {
                        Piece {
                            region: Region::new(address, WORD as u32),
                            shape: ItemShape::Word,
                        }
                    }
                    None => data_piece(address, rest, may_be_text),
                };
                offset += piece.region.size as usize;
                pieces.push(piece);
            }
        }
    }
    pieces
}

impl Section {
    fn symbol_starts(&self) -> Vec<Addr> {
        self.symbols
            .iter()
            .map(|symbol| symbol.spot.address)
            .collect()
    }

    fn pointer_sites(&self) -> impl Iterator<Item = Addr> {
        let pointers = self
            .relocations
            .iter()
            .filter(|relocation| relocation.kind.is_pointer());
        pointers.map(|relocation| relocation.site)
    }

    fn data_pieces(&self) -> Vec<Piece> {
        let mut marks = vec![Mark::Free; self.bytes.len()];
        for offset in self
            .pointer_sites()
            .map(|site| (site - self.region.base) as usize)
        {
            if let Some(word) = marks
                .get_mut(offset..offset + WORD)
                .filter(|word| word[0] == Mark::Free)
            {
                word.fill(Mark::Rest);
                word[0] = Mark::First(Content::Literals);
            }
        }
        pieces_of(
            self.region.base,
            &self.bytes,
            &marks,
            &self.symbol_starts(),
            true,
        )
    }

    fn zeroed_pieces(&self) -> Vec<Piece> {
        let mut starts = [vec![self.region.base], self.symbol_starts()].concat();
        starts.dedup();
        let ends = starts[1..]
            .iter()
            .copied()
            .chain([self.region.base + self.region.size]);
        let piece = |(&start, end)| Piece {
            region: Region::new(start, end - start),
            shape: ItemShape::Zeros,
        };
        starts.iter().zip(ends).map(piece).collect()
    }
}

impl Program {
    fn hints_for<'a>(&self, section: &'a Section) -> Hints<'a> {
        let file = &self[section.file];
        let mut hints = Hints {
            blocks: &section.blocks,
            words: section.pointer_sites().collect(),
            ..Hints::default()
        };
        hints.entry = file
            .entry
            .filter(|entry| entry.section == Some(section.id))
            .map(|entry| entry.address);
        hints.executed.clone_from(&section.executed);
        for symbol in &section.symbols {
            match symbol {
                Symbol {
                    is_function: true, ..
                } => hints.starts.push(symbol.spot.address),
                Symbol { is_code: true, .. } => hints.likely_starts.push(symbol.spot.address),
                _ => hints.data.push(symbol.named().region()),
            }
        }
        let in_instructions = section
            .relocations
            .iter()
            .filter(|relocation| relocation.kind.slot().is_some());
        let sites = in_instructions.map(|relocation| relocation.site);
        if file.kind == FileKind::Object {
            hints.unlinked.extend(sites.clone());
        }
        hints.starts.extend(sites);
        hints.likely_starts.extend(&section.pointed_at);
        hints.likely_starts.sort_unstable();
        hints
    }

    /// A reset or dispatch vector is a small section that jumps into the middle of another.
    fn jumps_from_vectors(&self, into: &Section, dialect: Dialect) -> Vec<Addr> {
        let others = self[into.file]
            .sections
            .iter()
            .take(MOST_VECTORS)
            .map(|&id| &self[id]);
        let is_vector = |other: &&Section| {
            other.is_on_device
                && other.kind == SectionKind::Code
                && other.bytes.len() <= LARGEST_VECTOR
        };
        let mut targets = Vec::new();
        for vector in others
            .filter(is_vector)
            .filter(|vector| !vector.region.overlaps(into.region))
        {
            let base = vector.region.base;
            let bytes = &vector.bytes;
            let marks = flow::mark(base, bytes, dialect, &self.hints_for(vector));
            for Piece { region, shape } in pieces_of(base, bytes, &marks, &[], false) {
                let decoded = (shape == ItemShape::Instruction)
                    .then(|| Decoded::new(vector.bytes_in(region), dialect));
                let operations = decoded
                    .into_iter()
                    .flat_map(|decoded| decoded.operations())
                    .flatten();
                targets.extend(
                    operations
                        .filter(|jump| jump.ends_flow())
                        .filter_map(|jump| jump.target(region.base)),
                );
            }
        }
        targets
    }

    /// Cuts the first `length` bytes of a section of code into pieces.
    pub(super) fn lay_out(&self, section: &Section, length: usize, dialect: Dialect) -> Vec<Piece> {
        if length == 0 {
            return Vec::new();
        }
        let base = section.region.base;
        let bytes = &section.bytes[..length];
        let mut hints = self.hints_for(section);
        if section.blocks.is_empty() {
            hints
                .starts
                .extend(self.jumps_from_vectors(section, dialect));
        }
        let marks = flow::mark(base, bytes, dialect, &hints);
        let mut cuts: Vec<_> = section
            .pointer_sites()
            .flat_map(|site| [site, site + 4])
            .chain(section.symbol_starts())
            .collect();
        cuts.sort_unstable();
        pieces_of(base, bytes, &marks, &cuts, !section.has_own_name)
    }

    /// Notes the spots that have run, and so are surely instructions. Call it before any listing.
    pub fn note_executed(&mut self, spots: impl Iterator<Item = Spot>) {
        for spot in spots {
            spot.section
                .into_iter()
                .for_each(|id| self.sections[id.0].executed.push(spot.address));
        }
        self.sections
            .iter_mut()
            .for_each(|section| section.executed.sort_unstable());
    }

    /// The pieces of a section in address order. They are worked out when first asked for.
    pub fn pieces(&self, id: SectionId) -> &[Piece] {
        let section = &self[id];
        section.pieces.get_or_init(|| match section.kind {
            SectionKind::Code => {
                self.lay_out(section, section.bytes.len(), self.file_of(id).dialect)
            }
            SectionKind::Data => section.data_pieces(),
            SectionKind::Zeroed => section.zeroed_pieces(),
            SectionKind::Table => Vec::new(),
        })
    }

    /// The file's own bytes, for `reach` pieces on each side of `address`.
    pub fn excerpt(&self, id: SectionId, address: Addr, reach: usize) -> Excerpt {
        let all = self.pieces(id);
        let middle = all.partition_point(|piece| piece.region.end() <= address.0.into());
        self.excerpt_with(
            id,
            &all[middle.saturating_sub(reach)..all.len().min(middle + reach + 1)],
        )
    }

    /// The file's own bytes, for the pieces that start in `region`.
    pub fn excerpt_of(&self, id: SectionId, region: Region) -> Excerpt {
        self.excerpt_with(
            id,
            within(self.pieces(id), region, |piece| piece.region.base),
        )
    }

    fn excerpt_with(&self, id: SectionId, pieces: &[Piece]) -> Excerpt {
        let base = pieces
            .first()
            .map_or(self[id].region.base, |first| first.region.base);
        let region = Region::new(base, pieces.iter().map(|piece| piece.region.size).sum());
        let bytes = self[id].bytes_in(region).to_vec();
        let dialect = self.file_of(id).dialect;
        Excerpt {
            section: Some(id),
            region,
            dialect,
            bytes,
            pieces: pieces.to_vec(),
        }
    }
}

impl Excerpt {
    /// Lays out memory that no file describes. `executed` are sure to be instructions.
    pub fn of_memory(
        base: Addr,
        bytes: Vec<u8>,
        dialect: Dialect,
        mut executed: Vec<Addr>,
    ) -> Self {
        executed.sort_unstable();
        let marks = flow::mark(
            base,
            &bytes,
            dialect,
            &Hints {
                executed,
                ..Hints::default()
            },
        );
        let pieces = pieces_of(base, &bytes, &marks, &[], true);
        Self {
            section: None,
            region: Region::new(base, bytes.len() as u32),
            dialect,
            bytes,
            pieces,
        }
    }

    /// This excerpt with the bytes that memory holds now. It is cut afresh if the file's layout no
    /// longer fits.
    pub fn with_memory(self, bytes: Vec<u8>, executed: Vec<Addr>) -> Self {
        let still_fits = |piece: &Piece| {
            let held = &bytes[(piece.region.base - self.region.base) as usize..]
                [..piece.region.size as usize];
            match piece.shape {
                ItemShape::Instruction => self
                    .dialect
                    .length(held)
                    .is_none_or(|length| length == piece.region.size),
                ItemShape::Padding | ItemShape::Zeros => held.iter().all(|&byte| byte == 0),
                ItemShape::Word | ItemShape::Bytes | ItemShape::Text => true,
            }
        };
        let starts_instruction = |address: &Addr| {
            let found = self
                .pieces
                .binary_search_by_key(address, |piece| piece.region.base);
            found.is_ok_and(|position| self.pieces[position].shape == ItemShape::Instruction)
        };
        let executed: Vec<_> = executed
            .into_iter()
            .filter(|&address| self.region.contains(address))
            .collect();
        if self.pieces.iter().all(still_fits) && executed.iter().all(starts_instruction) {
            return Self { bytes, ..self };
        }
        Self {
            section: self.section,
            ..Self::of_memory(self.region.base, bytes, self.dialect, executed)
        }
    }

    pub(super) fn spot(&self, address: Addr) -> Spot {
        Spot {
            section: self.section,
            address,
        }
    }
}
