//! The container: a header with no magic, and a tar that is read in memory.

use super::{MAX_KEPT, MAX_MEMBERS, MAX_SIZE, NeffError};
use crate::files::MIB;
use crate::text;
use md5::Md5;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::io::{self, Read};

const HEADER_SIZE: usize = 0x400;
const PLAIN: u64 = 1;
const GZIPPED: u64 = 2;
const DIGEST_OFFSET: usize = 0xAC;
/// How far the archive may run on between members, where it keeps long names and attributes.
const MAX_METADATA: u64 = MIB;

/// The header's first four: packaging, its own size, the archive's size, and the major version.
fn fields(bytes: &[u8]) -> Option<[u64; 4]> {
    Some(bytes.as_chunks().0.first_chunk()?.map(u64::from_le_bytes))
}

/// `head` is the start of a file.
pub fn is_neff(head: &[u8]) -> bool {
    matches!(fields(head), Some([PLAIN | GZIPPED, size, ..]) if size == HEADER_SIZE as u64)
}

pub struct Archive {
    /// By path from the root, without a leading `./` or `/`.
    pub members: BTreeMap<String, Vec<u8>>,
    pub has_wrong_digest: bool,
}

pub fn normalised(path: &str) -> String {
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

/// Gives no more than it has been allowed.
struct Rationed<'a, R> {
    inner: R,
    allowance: &'a std::cell::Cell<u64>,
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

impl Archive {
    pub fn read(bytes: &[u8]) -> Result<Self, NeffError> {
        let [packaging, _, promised, version] = fields(bytes).unwrap_or_default();
        let rest = bytes.get(HEADER_SIZE..).unwrap_or_default();
        let payload = rest
            .get(..promised as usize)
            .filter(|_| !rest.is_empty())
            .ok_or(NeffError::CutShort {
                promised,
                found: rest.len(),
            })?;
        if version > 2 {
            return Err(NeffError::Version(version));
        }
        let (members, digest) = match packaging {
            PLAIN => (members_of(payload)?, Sha256::digest(payload).to_vec()),
            _ => (
                members_of(flate2::read::MultiGzDecoder::new(payload))?,
                Md5::digest(payload).to_vec(),
            ),
        };
        Ok(Self {
            members,
            has_wrong_digest: !bytes[DIGEST_OFFSET..].starts_with(&digest),
        })
    }
}

fn members_of(tar: impl Read) -> Result<BTreeMap<String, Vec<u8>>, NeffError> {
    let allowance = MAX_METADATA.into();
    let mut archive = tar::Archive::new(Rationed {
        inner: tar,
        allowance: &allowance,
    });
    let damaged = |place: &str, cause: io::Error| NeffError::Archive {
        place: place.into(),
        cause: text::name(cause.to_string().as_bytes()),
    };
    let mut place = "at its start".to_owned();
    let mut members = BTreeMap::new();
    let mut expanded = 0u64;
    let mut kept = 0;
    for (count, entry) in archive
        .entries()
        .map_err(|cause| damaged(&place, cause))?
        .enumerate()
    {
        let mut entry = entry.map_err(|cause| damaged(&place, cause))?;
        let path = normalised(&String::from_utf8_lossy(&entry.path_bytes()));
        let member = text::name(path.as_bytes());
        let too_large = |limit: String| NeffError::TooLarge {
            member: member.clone(),
            limit,
        };
        let size = entry.size();
        expanded = expanded
            .saturating_add(size)
            .saturating_add(MAX_METADATA - allowance.get().min(MAX_METADATA));
        if count == MAX_MEMBERS {
            return Err(too_large(text::counted(count as u64, "member")));
        }
        if expanded > MAX_SIZE {
            return Err(too_large(format!("{} MiB", MAX_SIZE / MIB)));
        }
        allowance.set(size + MAX_METADATA);
        let in_member = |cause| damaged(&format!("in {member}"), cause);
        let mut bytes = Vec::new();
        (&mut entry)
            .take(4)
            .read_to_end(&mut bytes)
            .map_err(in_member)?;
        let is_wanted = entry.header().entry_type().is_file()
            && (bytes == crate::elf::MAGIC || is_description(&path));
        let rest = if is_wanted {
            kept += size + path.len() as u64;
            if kept > MAX_KEPT {
                return Err(too_large(format!(
                    "{} MiB of libraries, programs and JSON",
                    MAX_KEPT / MIB
                )));
            }
            io::copy(&mut entry, &mut bytes)
        } else {
            io::copy(&mut entry, &mut io::sink())
        };
        if rest.map_err(in_member)? + size.min(4) != size {
            return Err(in_member(io::ErrorKind::UnexpectedEof.into()));
        }
        members.extend(is_wanted.then_some((path, bytes)));
        place = format!("after {member}");
    }
    // The checksum of gzip comes last.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(|cause| damaged(&place, cause))?;
    Ok(members)
}

/// Whether a member may be JSON, a program or a library. Weights are `.npy`.
fn is_description(path: &str) -> bool {
    !path.ends_with(".npy")
}

/// A NEFF with these members.
pub fn pack(members: &[(&str, &[u8])]) -> io::Result<Vec<u8>> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        Default::default(),
    ));
    for (path, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, path, *bytes)?;
    }
    let payload = tar.into_inner()?.finish()?;
    let mut neff = [GZIPPED, HEADER_SIZE as u64, payload.len() as u64, 2]
        .map(u64::to_le_bytes)
        .concat();
    neff.resize(DIGEST_OFFSET, 0);
    neff.extend(Md5::digest(&payload));
    neff.resize(HEADER_SIZE, 0);
    neff.extend(payload);
    Ok(neff)
}
