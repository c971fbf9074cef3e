//! The engine of q7dbg, a time-travel debugger for the microcode loader and the boot of the AWS
//! Neuron GPSIMD core.
//!
//! A [`run::Recipe`] is recorded into a [`timeline::Timeline`] of typed events. Everything else
//! only reads that: the state and the bytes at any event, and the questions in [`query`].
//!
//! ```
//! use q7dbg::query::{self, Direction, Query};
//! use q7dbg::timeline::{Cell, Place};
//! use q7dbg::{run::Recipe, samples, target::Target};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let blob = samples::find("tiny")?.input();
//! let timeline = Recipe::new(blob, Target::built_in("cayman")?)?.record()?;
//!
//! // Find the first word that the loader relocates.
//! let words = Query::parse("splice format:word", &timeline)?;
//! let found = query::find(&timeline, &words, 0..timeline.count(), Direction::Forward)?;
//! let splice = found.ok_or("no word")?;
//! let word = splice.written().ok_or("nothing written")?;
//!
//! // Its bytes before and after: a link address becomes a device address.
//! let before = timeline.read(splice.index, word)?;
//! let after = timeline.read(splice.index + 1, word)?;
//! assert_eq!(Cell::values(&before), 0x0200_0000_u32.to_le_bytes());
//! assert_eq!(Cell::values(&after), 0x000B_E000_u32.to_le_bytes());
//!
//! // Why it holds that at the end of the run.
//! let chain = query::why(&timeline, Place::Bytes(word), timeline.last())?;
//! let kinds: Vec<_> = chain.links.iter().map(|link| link.kind.to_string()).collect();
//! assert_eq!(kinds, ["splice", "window-select", "reloc", "segment"]);
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs, unnameable_types)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

// In layers: each imports only from its own and from those above it. `docs/architecture.md`
// describes them.
pub mod address;
pub mod asm;
pub mod compiler;
pub mod files;
pub mod formats;
pub mod host_library;
pub mod isa;
pub mod program;
pub mod target;
pub mod text;

pub mod inputs;
pub mod model;
pub mod recipe;

pub mod trace;

mod engine;

pub mod describe;
pub mod symbols;
pub mod timeline;

pub mod analysis;
pub mod export;
pub mod expr;
pub mod query;
pub mod search;

pub mod loader_scan;
pub mod run;
pub mod samples;
pub mod session;
