//! Archives of object files, as `ar` makes them.

use super::ElfError;
use super::file::THIN_MAGIC;
use crate::text;
use goblin::archive::Archive;

/// One file in an archive.
pub struct Member<'a> {
    /// The name under which it was stored.
    pub name: String,
    /// The member's contents, without the archive's header for it.
    pub bytes: &'a [u8],
}

/// The members of an archive, in the order in which it stores them. Several may have one name.
pub fn members(bytes: &[u8]) -> Result<Vec<Member<'_>>, ElfError> {
    if bytes.starts_with(THIN_MAGIC) {
        return Err(ElfError::ThinArchive);
    }
    let archive = Archive::parse(bytes).map_err(|_| ElfError::DamagedArchive)?;
    let stored = (0..archive.len()).filter_map(|index| archive.get_at(index));
    let member = |stored: &goblin::archive::Member| {
        let name = text::name(stored.extended_name().as_bytes());
        let contents = super::file::slice(bytes, stored.offset, stored.size() as u64, || {
            format!("member {name}")
        })?;
        Ok(Member {
            name,
            bytes: contents,
        })
    };
    stored.map(member).collect()
}
