//! Trace format 3, which is written today. `docs/trace-format.md` specifies it.

mod columns;
mod descriptions;
mod keyframe;
mod moves;
mod patch;
mod raw;
mod read;
mod registers;
mod skip;
mod steps;
mod takers;
mod templates;
mod write;

pub use descriptions::Descriptions;
pub use patch::encode_patch;
pub use raw::RawChunk;
pub use read::{scan_chunk, stream_chunk};
pub use write::ColumnWriter;

use super::Decoder;
use super::tables::{self, Footprint};
use super::wire::{Wire, Written};
use crate::isa::RegisterFile;
use crate::recipe::Manifest;

/// Each register file's name, its number of registers, and the size of each.
fn register_files() -> Vec<(String, u16, u16)> {
    RegisterFile::all()
        .map(|file| file.row())
        .map(|row| (row.name.into(), row.count, row.bytes))
        .collect()
}

pub fn encode_manifest(manifest: &Manifest) -> std::io::Result<Vec<u8>> {
    minicbor::to_vec((tables::Manifest::from_model(manifest), register_files()))
        .map_err(std::io::Error::other)
}

/// Rows are only ever added, so those of a trace that this release can read are its first.
fn decode_manifest(raw: &[u8]) -> Option<Manifest> {
    let (manifest, files): (tables::Manifest, Vec<_>) = minicbor::decode(raw).ok()?;
    manifest
        .into_model()
        .filter(|_| register_files().starts_with(&files))
}

pub const DECODER: Decoder = Decoder {
    manifest: decode_manifest,
    chunk: read::decode_chunk,
    head: read::decode_head,
    patch: patch::decode_patch,
    footprint: tables::read::<Footprint>,
    entry: tables::read::<tables::Entry>,
    index: tables::read::<tables::Index>,
};
