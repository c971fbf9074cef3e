//! The members of a NEFF's tar, which is read as a stream so that weights are never held.
//!
//! Weights can have any name and any size, and the JSON that says what is needed may come last. So
//! the first pass keeps the small members that look useful, which is nearly always enough. Those
//! that turn out to be needed and were passed over are fetched by a further pass.

use super::container::Container;
use super::program::Record;
use super::{MAX_MEMBERS, NeffError};
use crate::files::MIB;
use crate::text;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Seek};

/// How far the archive may run on between members, where it keeps long names and attributes.
const MAX_METADATA: u64 = MIB;
/// The most bytes that the names of all members may take together.
const MAX_NAMES: u64 = 32 * MIB;
/// Weights hardly compress, so an archive that expands to more than this, plus [`MAX_RATIO`] times
/// its own size, is no model.
const MAX_EXPANSION: u64 = 4096 * MIB;
const MAX_RATIO: u64 = 16;
/// What the first pass may keep before it knows what is needed: of one member, and in all.
const LARGEST_GUESS: u64 = 4 * MIB;
const ROOM_FOR_GUESSES: u64 = 24 * MIB;

pub struct Member {
    pub size: u64,
    /// The contents, or `None` if the pass did not keep them.
    pub bytes: Option<Vec<u8>>,
}

/// The members by their paths from the root, without a leading `./` or `/`.
pub type Members = BTreeMap<String, Member>;

pub(crate) fn normalised(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// A reader that fails once it has given more bytes than its allowance.
struct Rationed<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self
            .allowance
            .get()
            .checked_sub(count as u64)
            .ok_or_else(|| {
                io::Error::other("a name or an attribute is longer than the limit of 1 MiB")
            })?;
        self.allowance.set(left);
        Ok(count)
    }
}

/// Whether a member that starts with `head` may be JSON, a library or a program.
fn looks_useful(path: &str, size: u64, head: &[u8]) -> bool {
    size <= LARGEST_GUESS
        && (path.ends_with(".json")
            || head == crate::formats::elf::MAGIC
            || Record::may_start(head))
}

/// Makes one pass over the archive. It keeps the `needed` members, and others that look useful.
pub(crate) fn read_members(
    container: &mut Container<impl Read + Seek>,
    needed: &BTreeSet<String>,
) -> Result<Members, NeffError> {
    let most_expanded = container
        .payload_size
        .saturating_mul(MAX_RATIO)
        .saturating_add(MAX_EXPANSION);
    let allowance = Cell::new(MAX_METADATA);
    let mut archive = tar::Archive::new(Rationed {
        inner: container.tar()?,
        allowance: &allowance,
    });
    let damaged = |place: &str, cause: io::Error| NeffError::Archive {
        place: place.into(),
        cause: text::name(cause.to_string().as_bytes()),
    };
    let mut place = "at its start".to_owned();
    let mut members = Members::new();
    let (mut expanded, mut names, mut guessed) = (0u64, 0, 0);
    for (count, entry) in archive
        .entries()
        .map_err(|cause| damaged(&place, cause))?
        .enumerate()
    {
        let mut entry = entry.map_err(|cause| damaged(&place, cause))?;
        let path = normalised(&String::from_utf8_lossy(&entry.path_bytes()));
        let member = text::name(path.as_bytes());
        let size = entry.size();
        expanded = expanded
            .saturating_add(size)
            .saturating_add(MAX_METADATA - allowance.get().min(MAX_METADATA));
        names += path.len() as u64;
        let passed_limit = if count == MAX_MEMBERS {
            Some(text::counted(count as u64, "member"))
        } else if expanded > most_expanded {
            Some(format!(
                "{} MiB plus {MAX_RATIO} times its own size",
                MAX_EXPANSION / MIB
            ))
        } else {
            (names > MAX_NAMES).then(|| format!("{} MiB of names", MAX_NAMES / MIB))
        };
        if let Some(limit) = passed_limit {
            return Err(NeffError::TooLarge { member, limit });
        }

        allowance.set(size + MAX_METADATA);
        let in_member = |cause| damaged(&format!("in {member}"), cause);
        let mut bytes = Vec::new();
        (&mut entry)
            .take(4)
            .read_to_end(&mut bytes)
            .map_err(in_member)?;
        let is_needed = needed.contains(&path);
        let is_guess =
            !is_needed && guessed + size <= ROOM_FOR_GUESSES && looks_useful(&path, size, &bytes);
        guessed += if is_guess { size } else { 0 };
        let is_kept = is_guess || (is_needed && size <= super::MAX_NEEDED);
        let rest = if is_kept {
            io::copy(&mut entry, &mut bytes)
        } else {
            io::copy(&mut entry, &mut io::sink())
        };
        if rest.map_err(in_member)? + size.min(4) != size {
            return Err(in_member(io::ErrorKind::UnexpectedEof.into()));
        }
        allowance.set(MAX_METADATA);
        let kind = entry.header().entry_type();
        if kind.is_file() || kind.is_gnu_sparse() {
            members.insert(
                path,
                Member {
                    size,
                    bytes: is_kept.then_some(bytes),
                },
            );
        }
        place = format!("after {member}");
    }
    let tar = archive.into_inner().inner;
    tar.finish(MAX_METADATA)
        .map_err(|cause| damaged(&place, cause))?;
    Ok(members)
}
