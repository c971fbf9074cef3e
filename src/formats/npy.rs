//! NumPy's `.npy` files.

use super::element::Element;
use crate::text;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use strum::VariantArray;

/// The bytes that such a file starts with.
pub const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: u32 = 10_000;

/// An array, with its elements in C order and little-endian.
pub struct Array {
    /// The type of the elements.
    pub element: Element,
    /// How many elements there are along each axis. It has at least one axis.
    pub shape: Vec<u32>,
    /// The elements, end to end.
    pub bytes: Vec<u8>,
}

/// NumPy's letter for a type. It has no `bfloat16` of its own, and saves one as two raw bytes.
fn letter_of(element: Element) -> TypeChar {
    use Element::*;
    match element {
        Int8 | Int16 | Int32 | Int64 => TypeChar::Int,
        Uint8 | Uint16 | Uint32 | Uint64 => TypeChar::Uint,
        Float16 | Float32 => TypeChar::Float,
        Bfloat16 => TypeChar::RawData,
    }
}

/// A file's header, and where its elements start.
fn header_of(file: &[u8]) -> Result<(NpyHeader, usize), String> {
    let rest = file
        .strip_prefix(MAGIC)
        .ok_or("it is not a NumPy file; write it with numpy.save")?;
    let length = rest
        .get(2..if rest.first() == Some(&1) { 4 } else { 6 })
        .map(crate::isa::word_of);
    // The parser takes time that doubles with each level of brackets, and only a structured type has many.
    let text = length
        .filter(|&length| length <= LONGEST_HEADER)
        .and_then(|length| rest.get(..length as usize));
    let text = text.ok_or("its header is cut short or too long; save it again")?;
    if text
        .iter()
        .skip(4)
        .filter(|byte| b"[({".contains(byte))
        .count()
        > 4
    {
        return Err("its elements are records, not numbers; save one field".into());
    }
    let mut elements = file;
    let header = NpyHeader::from_reader(&mut elements);
    let header = header.map_err(|cause| {
        format!(
            "its header is damaged ({}); save it again",
            text::name(cause.to_string().as_bytes())
        )
    })?;
    Ok((header, file.len() - elements.len()))
}

/// Reads a file of any type of number. It gives the type's letter and size, the shape, and the elements.
fn read(mut file: Vec<u8>) -> Result<(TypeChar, usize, Vec<u32>, Vec<u8>), String> {
    use TypeChar::*;
    let (header, start) = header_of(&file)?;
    let of_type = match header.dtype() {
        DType::Plain(own)
            if matches!(own.type_char(), Bool | Int | Uint | Float | RawData)
                && own.size_field() > 0 =>
        {
            own
        }
        other => {
            return Err(format!(
                "its elements are {}, which are not plain numbers; convert them with astype",
                text::name(other.descr().as_bytes())
            ));
        }
    };
    let size = of_type.size_field() as usize;
    let mut shape = Vec::from_iter(
        header
            .shape()
            .iter()
            .map(|&count| u32::try_from(count).unwrap_or(u32::MAX)),
    );
    shape.resize(shape.len().max(1), 1);
    let length = shape
        .iter()
        .try_fold(size, |size, &count| size.checked_mul(count as usize));
    file.drain(..start);
    match length {
        Some(0) => return Err("its array has no elements".into()),
        Some(length) if length <= file.len() => file.truncate(length),
        _ => return Err("it is cut short; save it again".into()),
    }
    if of_type.endianness() == Endianness::Big && of_type.type_char() != RawData {
        file.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        let stored_at = |mut number: usize| {
            let axes = shape.iter().zip(header.strides()).rev();
            axes.fold(0, |at, (&count, &stride)| {
                let index = number % count as usize;
                number /= count as usize;
                at + index * stride as usize
            })
        };
        file = (0..file.len() / size)
            .flat_map(|number| &file[stored_at(number) * size..][..size])
            .copied()
            .collect();
    }
    Ok((of_type.type_char(), size, shape, file))
}

/// The elements of a file, whatever their type.
pub fn elements_of(file: Vec<u8>) -> Result<Vec<u8>, String> {
    read(file).map(|(.., bytes)| bytes)
}

impl Array {
    /// Reads a file. The error says what is wrong with "it", and what to try.
    pub fn parse(file: Vec<u8>) -> Result<Self, String> {
        let (letter, size, shape, bytes) = read(file)?;
        let letter = if letter == TypeChar::Bool {
            TypeChar::Uint
        } else {
            letter
        };
        let element = Element::VARIANTS
            .iter()
            .copied()
            .find(|&own| letter_of(own) == letter && own.size() as usize == size);
        let element = element.ok_or_else(|| {
            let name = if letter == TypeChar::Float { format!("float{}", 8 * size) } else { format!("{}{size}", letter.to_str()) };
            format!("its elements are {name}, which no tile has; convert them, as with astype(numpy.float32)")
        })?;
        Ok(Self {
            element,
            shape,
            bytes,
        })
    }
}

/// The bytes that stand before the elements in a file of such an array.
pub fn header(element: Element, shape: &[u32]) -> std::io::Result<Vec<u8>> {
    use npyz::WriterBuilder;
    let order = if element.size() == 1 || element == Element::Bfloat16 {
        '|'
    } else {
        '<'
    };
    let name = format!("{order}{}{}", letter_of(element).to_str(), element.size());
    let of_type = DType::Plain(name.parse().map_err(std::io::Error::other)?);
    let shape = Vec::from_iter(shape.iter().copied().map(u64::from));
    let options = npyz::WriteOptions::new_header_only()
        .dtype(of_type)
        .shape(&shape);
    options.writer(Vec::new()).write_header_only()
}
