//! Where the host writes each part of the firmware.

use crate::address::{Addr, Region};
use crate::files::MIB;
use crate::formats::elf::{ByteOrder, Elf, Segment};
use crate::inputs::InputError;
use crate::model::event::Claim;
use crate::recipe::{Firmware, FirmwareFile, MAX_INPUT};
use crate::target::{Sharing, Side, Target};

const MAX_PIECES: usize = 1024;

/// A stretch of one memory that the host writes before the cores start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece<'a> {
    pub file: usize,
    pub file_offset: u32,
    pub sharing: Sharing,
    pub region: Region,
    /// The bytes to write, or `None` if the piece is all zeros.
    pub bytes: Option<&'a [u8]>,
}

impl Firmware {
    /// Gives the reason why this firmware cannot be meant for `target`, if there is one.
    pub fn misfit(&self, target: &Target) -> Option<String> {
        let Ok(pieces) = self.pieces(target) else {
            return Some(format!("it does not fit the memories of {}", target.name));
        };
        let ready_word = Claim::READY.to_le_bytes();
        let is_ready = |piece: &Piece| {
            piece.region.base == target.dram.base
                && piece
                    .bytes
                    .is_some_and(|bytes| bytes.starts_with(&ready_word))
        };
        (!pieces.iter().any(is_ready))
            .then(|| format!("it lacks the ready word at DRAM[0] of {}", target.name))
    }

    fn refused(&self, file: usize, cause: String) -> InputError {
        InputError::Firmware {
            file: self.files[file].input.name.clone(),
            cause,
        }
    }

    /// A flat image may be anything as data, but the cores must not start in a file of another format.
    fn refuse_unless_code(&self, number: usize) -> Result<(), InputError> {
        let file = &self.files[number];
        let bytes = &file.input.bytes;
        let holds_entry = file
            .at
            .is_some_and(|at| Region::new(at, bytes.len() as u32).contains(self.entry));
        let format = match bytes {
            _ if !holds_entry => return Ok(()),
            _ if crate::formats::records::is_records(bytes) => "Intel HEX or S-records",
            _ if bytes.starts_with(b"\x7fELF") => "an ELF file",
            _ => return Ok(()),
        };
        let cause = format!(
            "it is {format}, with addresses of its own, and no flat image; give it as FILE or with --firmware"
        );
        Err(self.refused(number, cause))
    }

    /// The pieces that the host writes, in the order in which it writes them: DRAM first.
    pub(crate) fn pieces(&self, target: &Target) -> Result<Vec<Piece<'_>>, InputError> {
        let mut pieces: Vec<Piece> = Vec::new();
        for (number, file) in self.files.iter().enumerate() {
            self.refuse_unless_code(number)?;
            for part in file.parts(number)? {
                if pieces.len() > MAX_PIECES {
                    let cause = format!("the firmware has more than {MAX_PIECES} segments");
                    return Err(self.refused(number, cause));
                }
                self.place(&part, target, &mut pieces)?;
            }
        }
        let filled = pieces.iter().filter(|piece| piece.bytes.is_some());
        let filled = Vec::from_iter(filled.map(|piece| piece.region));
        let is_overwritten = |piece: &Piece| {
            piece.bytes.is_none() && filled.iter().any(|region| region.overlaps(piece.region))
        };
        let is_shared = |piece: &Piece| piece.sharing != Sharing::Private;
        pieces.sort_by_key(|own| (is_shared(own), !is_overwritten(own), own.region.base));
        let copies = |own| u64::from(if is_shared(own) { 1 } else { target.cores });
        let size = |own| copies(own) * own.bytes.map_or(0, <[u8]>::len) as u64;
        if pieces.iter().map(size).sum::<u64>() > MAX_INPUT {
            let limit = MAX_INPUT / MIB;
            let cause = format!("the firmware is larger than the limit of {limit} MiB");
            return Err(self.refused(0, cause));
        }
        Ok(pieces)
    }

    fn place<'a>(
        &self,
        part: &Part<'a>,
        target: &Target,
        pieces: &mut Vec<Piece<'a>>,
    ) -> Result<(), InputError> {
        let (name, file, whole, bytes) = (&part.name, part.file, part.region, part.bytes);
        let refused = |cause: String| self.refused(file, format!("{name} at {whole} {cause}"));
        // Zeros may overlap anything: they are written first.
        let clashes = |own: &&Piece| own.bytes.and(bytes).is_some() && own.region.overlaps(whole);
        if let Some(other) = pieces.iter().find(clashes) {
            let other = format!("{} of {}", other.region, self.files[other.file].input.name);
            return Err(refused(format!("overlaps {other}; check the addresses")));
        }
        let is_in_window = |side| target.window(side).overlaps(whole);
        if self.variant.is_some() && Side::BOTH.into_iter().any(is_in_window) {
            let cause = "lies in a loader window; move the window, or give --firmware";
            return Err(refused(cause.into()));
        }
        let map = target.memory_map();
        for region in map.split(whole) {
            let Some(sharing) = map.ram_holding(region).filter(|_| whole.end() <= 1 << 32) else {
                let (name, iram, dram) = (&target.name, target.iram, target.dram);
                let advice = match target.sparse {
                    true => "check the address",
                    false => "try --target generic, or a target file",
                };
                let memories = format!("{name} (IRAM {iram}, DRAM {dram})");
                return Err(refused(format!("fits no memory of {memories}; {advice}")));
            };
            let skipped = region.base - whole.base;
            let bytes = bytes.map(|bytes| &bytes[skipped as usize..][..region.size as usize]);
            pieces.push(Piece {
                file,
                file_offset: part.file_offset.wrapping_add(skipped),
                sharing,
                region,
                bytes,
            });
        }
        Ok(())
    }
}

/// A flat image, or the contents or the zeroed tail of a segment.
struct Part<'a> {
    name: String,
    file: usize,
    file_offset: u32,
    region: Region,
    bytes: Option<&'a [u8]>,
}

impl FirmwareFile {
    fn parts(&self, file: usize) -> Result<Vec<Part<'_>>, InputError> {
        let refused = |cause: &str| InputError::Firmware {
            file: self.input.name.clone(),
            cause: cause.into(),
        };
        let bytes = &self.input.bytes[..];
        if let Some(at) = self.at {
            let image = Part {
                name: "the image".into(),
                file,
                file_offset: 0,
                region: Region::new(at, bytes.len() as u32),
                bytes: Some(bytes),
            };
            return if bytes.is_empty() {
                Err(refused("the image is empty; check the file"))
            } else {
                Ok(vec![image])
            };
        }
        let elf = Elf::parse(bytes).map_err(|cause| self.input.refused(cause))?;
        elf.require_code()
            .map_err(|cause| self.input.refused(cause))?;
        if elf.order == ByteOrder::Big {
            return Err(refused(
                "it is big-endian, and the core is little-endian; build it for this core",
            ));
        }
        let mut parts = Vec::new();
        let loaded = elf
            .segments
            .iter()
            .enumerate()
            .filter(|(_, segment)| segment.is_load() && segment.memory_size > 0);
        for (number, segment) in loaded.take(2 * MAX_PIECES) {
            let name = segment_name(&elf, number, segment);
            let at = Addr(segment.physical_address.0);
            let part = |region, bytes| Part {
                name: name.clone(),
                file,
                file_offset: segment.offset,
                region,
                bytes,
            };
            parts.push(part(
                Region::new(at, segment.file_size),
                Some(elf.contents(segment)),
            ));
            // A segment that startup code moves has its zeroed tail where it ends up, not where it
            // is loaded.
            if segment.physical_address == segment.virtual_address {
                parts.push(part(
                    Region::new(
                        at + segment.file_size,
                        segment.memory_size - segment.file_size,
                    ),
                    None,
                ));
            }
        }
        match parts.is_empty() {
            true if elf.is_unlinked => Err(refused(
                "it is an unlinked object file, with nothing to load; link it first",
            )),
            true => Err(refused(
                "it has no program header with anything to load; link it as an executable",
            )),
            false => Ok(parts),
        }
    }
}

/// Names a segment by its number and the first few of its sections.
fn segment_name(elf: &Elf, number: usize, segment: &Segment) -> String {
    let loaded = elf.sections.iter().filter(|section| section.is_loaded());
    let inside =
        loaded.filter(|section| section.address - segment.virtual_address < segment.memory_size);
    let names: Vec<_> = inside
        .take(8)
        .map(|section| section.name.as_str())
        .collect();
    match names.is_empty() {
        true => format!("segment {number}"),
        false => format!("segment {number} ({})", names.join(", ")),
    }
}
