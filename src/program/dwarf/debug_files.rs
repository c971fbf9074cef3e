//! Finds the files to which an ELF file has left its DWARF: the one that `.gnu_debuglink` names,
//! and the `.dwo` files of `-gsplit-dwarf`.
//!
//! A file counts only if it has the checksum or the id that the ELF file gives. So a stale one is
//! never read, and an ELF file cannot draw an unrelated file into a trace.

use super::sections::{Sections, Slice};
use crate::files::{self, MIB};
use crate::formats::elf::Elf;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The most bytes that all the debug files of one ELF file may have together.
const MOST_BYTES: u64 = 64 * MIB;

/// The name and the CRC-32 that `.gnu_debuglink` gives.
pub(super) fn link_of<'a>(elf: &Elf<'a>) -> Option<(&'a [u8], u32)> {
    let bytes = elf.section(".gnu_debuglink")?.bytes;
    let name = bytes.split(|&byte| byte == 0).next()?;
    Some((name, elf.order.read(*bytes.last_chunk()?)))
}

pub(super) fn is_split(elf: &Elf) -> bool {
    elf.sections
        .iter()
        .any(|section| section.name.ends_with("debug_info.dwo"))
}

pub(super) fn units<'a>(
    dwarf: &gimli::Dwarf<Slice<'a>>,
) -> impl Iterator<Item = gimli::Unit<Slice<'a>>> {
    dwarf
        .units()
        .map_while(Result::ok)
        .filter_map(|header| dwarf.unit(header).ok())
}

/// The `.dwo` file that holds the rest of a skeleton unit.
pub(super) fn split_name<'a>(unit: gimli::UnitRef<Slice<'a>>) -> Option<&'a Path> {
    let name = unit.attr_string(unit.dwo_name().ok()??).ok()?;
    Some(path_of(name.slice()))
}

fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn holds_unit(bytes: &[u8], id: gimli::DwoId) -> bool {
    Elf::parse(bytes).is_ok_and(|elf| {
        let loaded = Sections::of(&elf).load(|_, _, _| {});
        is_split(&elf) && units(&loaded.dwarf()).any(|unit| unit.dwo_id == Some(id))
    })
}

/// The debug files of the ELF file at `path`, each with its bytes.
pub(crate) fn find_debug_files(path: &Path, bytes: &[u8]) -> Vec<(PathBuf, Vec<u8>)> {
    let (Ok(elf), Some(folder)) = (Elf::parse(bytes), path.parent()) else {
        return Vec::new();
    };
    let mut room = MOST_BYTES;
    let mut first_of = |places: &[PathBuf], fits: &dyn Fn(&[u8]) -> bool| {
        let read = |place: &PathBuf| Some((place.clone(), files::read(place, room).ok()?));
        let found = places
            .iter()
            .filter(|place| place.is_file())
            .filter_map(read)
            .find(|(_, bytes)| fits(bytes))?;
        room -= found.1.len() as u64;
        Some(found)
    };
    let linked = link_of(&elf).and_then(|(name, checksum)| {
        let name = path_of(name).file_name()?;
        let places = [folder.join(name), folder.join(".debug").join(name)];
        first_of(&places, &|bytes| {
            crc32fast::hash(bytes) == checksum && Elf::parse(bytes).is_ok()
        })
    });
    let linked_elf = linked
        .as_ref()
        .and_then(|(_, bytes)| Elf::parse(bytes).ok());
    let holder = linked_elf.as_ref().unwrap_or(&elf);
    let mut found = Vec::new();
    // A split unit keeps its addresses in `.debug_addr`, so a file without one is not searched.
    if holder
        .sections
        .iter()
        .any(|section| section.name.ends_with("debug_addr"))
    {
        let loaded = Sections::of(holder).load(|_, _, _| {});
        let dwarf = loaded.dwarf();
        found.extend(units(&dwarf).filter_map(|unit| {
            let (id, name) = unit.dwo_id.zip(split_name(unit.unit_ref(&dwarf)))?;
            let built_in = path_of(unit.comp_dir.map_or(&[][..], |folder| folder.slice()));
            let places = [
                folder.join(name.file_name()?),
                folder.join(name),
                built_in.join(name),
            ];
            first_of(&places, &|bytes| holds_unit(bytes, id))
        }));
    }
    found.extend(linked);
    found
}
