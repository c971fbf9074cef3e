//! Trace format 1, which release 0.1.0 wrote. **It is frozen**: the order of every field and
//! variant here is the format, since postcard numbers them by position. When the model changes,
//! change only the conversions.

mod steps;
mod types;

use super::Decoder;
use crate::recipe;
use types::{Entry, Footprint, Index, Patch, Recipe, read};

/// Whatever made a trace in this format counts as one revision of the engine.
const ENGINE: recipe::EngineRevision = recipe::EngineRevision(1);

pub const DECODER: Decoder = Decoder {
    // Symbols follow the recipe. They are passed over, since the stored files give better ones.
    manifest: |raw| {
        Some(recipe::Manifest {
            recipe: read::<Recipe>(raw)?,
            engine: ENGINE,
        })
    },
    chunk: |raw| steps::decode_chunk(&raw.unpacked),
    head: |raw| steps::decode_chunk(&raw.unpacked).map(|chunk| chunk.head),
    patch: read::<Patch>,
    footprint: read::<Footprint>,
    entry: read::<Entry>,
    index: read::<Index>,
};
