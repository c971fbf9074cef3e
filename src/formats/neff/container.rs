//! The container: a header with no magic, and then a tar that is usually gzipped.

use super::NeffError;
use flate2::bufread::GzDecoder;
use md5::Md5;
use sha2::{Digest, Sha256};
use std::io::{self, BufRead, Read, Seek, SeekFrom};

const HEADER_SIZE: usize = 0x400;
/// How much of a file [`is_neff`] looks at: the header, and the first block of a tar.
pub(crate) const HEAD_SIZE: usize = HEADER_SIZE + 512;
const WITH_SHA256: u64 = 1;
const WITH_MD5: u64 = 2;
const DIGEST_OFFSET: usize = 0xAC;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const TAR_MAGIC_OFFSET: usize = 257;

/// The header's first four fields: packaging, header size, payload size and major version.
fn fields(bytes: &[u8]) -> Option<[u64; 4]> {
    Some(bytes.as_chunks().0.first_chunk()?.map(u64::from_le_bytes))
}

/// Whether a file that starts with `head` is a NEFF. The usual header size is enough to say so, so
/// that a damaged NEFF gets an error that names the damage.
pub(crate) fn is_neff(head: &[u8]) -> bool {
    let has_at = |offset, magic| {
        head.get(offset..)
            .is_some_and(|rest: &[u8]| rest.starts_with(magic))
    };
    matches!(fields(head), Some([WITH_SHA256 | WITH_MD5, size, ..])
        if size == HEADER_SIZE as u64
            || has_at(HEADER_SIZE, GZIP_MAGIC)
            || has_at(HEADER_SIZE + TAR_MAGIC_OFFSET, b"ustar"))
}

pub struct Container<R> {
    file: R,
    header: Vec<u8>,
    packaging: u64,
    pub(crate) payload_size: u64,
}

impl<R: Read + Seek> Container<R> {
    pub fn open(mut file: R) -> Result<Self, NeffError> {
        let length = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        let mut header = Vec::new();
        (&mut file)
            .take(HEADER_SIZE as u64)
            .read_to_end(&mut header)?;
        let [packaging, header_size, promised, version] = fields(&header).unwrap_or_default();
        let found = length.saturating_sub(HEADER_SIZE as u64);
        if found == 0 || promised > found {
            return Err(NeffError::CutShort { promised, found });
        }
        if header_size >= length {
            return Err(NeffError::HeaderSize(header_size));
        }
        if version > 2 {
            return Err(NeffError::Version(version));
        }
        Ok(Self {
            file,
            header,
            packaging,
            payload_size: promised,
        })
    }

    /// The payload starts at 0x400, whatever the header gives as its own size.
    fn payload(&mut self) -> io::Result<impl BufRead> {
        self.file.seek(SeekFrom::Start(HEADER_SIZE as u64))?;
        Ok(io::BufReader::with_capacity(
            1 << 16,
            (&mut self.file).take(self.payload_size),
        ))
    }

    pub(crate) fn tar(&mut self) -> io::Result<Tar<impl BufRead>> {
        let mut payload = self.payload()?;
        Ok(if payload.fill_buf()?.starts_with(GZIP_MAGIC) {
            Tar::Gzipped(Some(Box::new(GzDecoder::new(payload))))
        } else {
            Tar::Plain(payload)
        })
    }

    pub fn has_wrong_digest(&mut self) -> io::Result<bool> {
        let forms = if self.packaging == WITH_SHA256 {
            vec![digest::<Sha256>(self.payload()?)?]
        } else {
            let usual = digest::<Md5>(self.payload()?)?;
            // Compilers 2.18 to 2.23 store each four bytes reversed.
            let swapped = usual
                .chunks(4)
                .flat_map(|word| word.iter().rev().copied())
                .collect();
            vec![usual, swapped]
        };
        Ok(!forms
            .iter()
            .any(|form| self.header[DIGEST_OFFSET..].starts_with(form)))
    }
}

fn digest<D: Digest>(mut payload: impl BufRead) -> io::Result<Vec<u8>> {
    let mut digest = D::new();
    while let bytes @ [_, ..] = payload.fill_buf()? {
        digest.update(bytes);
        let count = bytes.len();
        payload.consume(count);
    }
    Ok(digest.finalize().to_vec())
}

/// The bytes of the tar. Real files have zeros after their gzip stream, which a decoder for several
/// streams takes for damage.
pub enum Tar<R> {
    Plain(R),
    /// The current gzip stream, or `None` once the last one has ended.
    Gzipped(Option<Box<GzDecoder<R>>>),
}

impl<R: BufRead> Tar<R> {
    /// Reads to the end of the stream that holds the tar's end, where its checksum is. Whatever
    /// follows that is ignored.
    pub fn finish(self, most: u64) -> io::Result<()> {
        if let Self::Gzipped(Some(stream)) = self {
            io::copy(&mut stream.take(most), &mut io::sink())?;
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Tar<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let current = match self {
            Self::Plain(payload) => return payload.read(buffer),
            Self::Gzipped(current) => current,
        };
        while let Some(mut stream) = current.take() {
            let count = stream.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                *current = Some(stream);
                return Ok(count);
            }
            let mut rest = stream.into_inner();
            if rest.fill_buf()?.first() == GZIP_MAGIC.first() {
                *current = Some(Box::new(GzDecoder::new(rest)));
            }
        }
        Ok(0)
    }
}

/// Makes the bytes of a NEFF from the paths and the contents of its members.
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
    let mut neff = [WITH_MD5, HEADER_SIZE as u64, payload.len() as u64, 2]
        .map(u64::to_le_bytes)
        .concat();
    neff.resize(DIGEST_OFFSET, 0);
    neff.extend(Md5::digest(&payload));
    neff.resize(HEADER_SIZE, 0);
    neff.extend(payload);
    Ok(neff)
}
