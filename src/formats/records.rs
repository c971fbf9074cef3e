//! Intel HEX and Motorola S-records: firmware as lines of text, each with its own address.

use crate::address::Addr;
use crate::text;

/// The bytes of a file of records.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Records {
    /// The data and its addresses, in the file's order. Records that follow each other are joined.
    pub segments: Vec<(Addr, Vec<u8>)>,
    /// The address at which execution starts, if a record gives one.
    pub entry: Option<Addr>,
}

/// The line at which a file of records is damaged, and what is wrong with it.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}; make the file again, or copy it again")]
pub struct RecordError {
    line: usize,
    cause: String,
}

/// What one line says.
enum Record {
    Data(u32, Vec<u8>),
    /// Intel HEX adds this to the addresses that follow.
    Base(u32),
    Entry(u32),
    End(Option<u32>),
    Remark,
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Whether a file starts like Intel HEX or S-records.
pub(crate) fn is_records(bytes: &[u8]) -> bool {
    let digits = match without_mark(bytes).trim_ascii_start() {
        [b':', digits @ ..] | [b'S' | b's', digits @ ..] => digits,
        _ => return false,
    };
    digits
        .first_chunk::<9>()
        .is_some_and(|head| head.iter().all(u8::is_ascii_hexdigit))
}

fn big_endian(bytes: &[u8]) -> u32 {
    bytes
        .iter()
        .fold(0, |number, &byte| number << 8 | u32::from(byte))
}

/// The bytes between a record's count and its checksum. The count leaves out `uncounted` of the
/// record's bytes, and all of them add up to `sum`.
fn checked(digits: &str, uncounted: usize, sum: u8) -> Result<Vec<u8>, String> {
    let bytes = text::bytes_from_hex(digits).ok_or("it is not pairs of hex digits")?;
    let [count, body @ .., checksum] = &bytes[..] else {
        return Err("it is cut short".into());
    };
    if usize::from(*count) + uncounted != bytes.len() {
        return Err("its length is not the one that its count gives".into());
    }
    let expected = body.iter().fold(sum.wrapping_sub(*count), |rest, &byte| {
        rest.wrapping_sub(byte)
    });
    if *checksum != expected {
        return Err(format!(
            "its checksum is {checksum:02X}, and its bytes need {expected:02X}"
        ));
    }
    Ok(body.to_vec())
}

fn intel(digits: &str) -> Result<Record, String> {
    let body = checked(digits, 5, 0)?;
    let data = &body[3..];
    Ok(match (body[2], data.len()) {
        (0, _) => Record::Data(big_endian(&body[..2]), data.to_vec()),
        (1, 0) => Record::End(None),
        (2, 2) => Record::Base(big_endian(data) << 4),
        (3, 4) => Record::Entry((big_endian(&data[..2]) << 4) + big_endian(&data[2..])),
        (4, 2) => Record::Base(big_endian(data) << 16),
        (5, 4) => Record::Entry(big_endian(data)),
        (kind, length) => return Err(format!("no record of type {kind} has {length} bytes")),
    })
}

fn motorola(kind: u8, digits: &str) -> Result<Record, String> {
    let body = checked(digits, 1, 0xFF)?;
    let width = match kind {
        0 | 5 | 6 => return Ok(Record::Remark),
        1..=3 => kind + 1,
        7..=9 => 11 - kind,
        _ => return Err(format!("there is no record of type S{kind}")),
    };
    let (address, data) = body
        .split_at_checked(width.into())
        .ok_or("it has no room for its address")?;
    Ok(match kind {
        1..=3 => Record::Data(big_endian(address), data.to_vec()),
        _ => Record::End(Some(big_endian(address))),
    })
}

impl Records {
    /// Reads either format, and checks each record's length and checksum.
    pub fn parse(bytes: &[u8]) -> Result<Self, RecordError> {
        let text = String::from_utf8_lossy(without_mark(bytes));
        let mut records = Self::default();
        let mut base = 0_u32;
        let mut has_ended = false;
        let mut last = 0;
        for (line, typed) in (1..).zip(text.lines().map(str::trim)) {
            let record = match typed.as_bytes() {
                [] => continue,
                [b':', ..] => intel(&typed[1..]),
                [b'S' | b's', kind @ b'0'..=b'9', ..] => motorola(kind - b'0', &typed[2..]),
                _ => Err("it starts with neither `:` nor `S`".into()),
            };
            let record = record.map_err(|cause| RecordError { line, cause })?;
            last = line;
            has_ended = matches!(record, Record::End(_));
            match record {
                Record::Data(offset, data) => records.add(Addr(base) + offset, data),
                Record::Base(address) => base = address,
                Record::Entry(address) | Record::End(Some(address)) => {
                    records.entry = Some(Addr(address))
                }
                // Files are often joined, and the next one counts from 0 again.
                Record::End(None) => base = 0,
                Record::Remark => {}
            }
        }
        let cause = match (has_ended, records.segments.is_empty()) {
            (false, _) => "the last record is no end record, so the file is cut short",
            (true, true) => "the file ends without any data",
            (true, false) => return Ok(records),
        };
        Err(RecordError {
            line: last,
            cause: cause.into(),
        })
    }

    fn add(&mut self, address: Addr, data: Vec<u8>) {
        match self.segments.last_mut() {
            Some((start, bytes)) if *start + bytes.len() as u32 == address => bytes.extend(data),
            _ if data.is_empty() => {}
            _ => self.segments.push((address, data)),
        }
    }
}
