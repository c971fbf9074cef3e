//! Why a trace cannot be read or written.

use crate::files::FileError;
use crate::model::{EventIndex, EventRange};

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{file}: {cause}")]
    Io { file: String, cause: std::io::Error },
    #[error("{0} is an MCAP file, but not a q7dbg trace; save one with q7dbg record")]
    NotTrace(String),
    #[error(
        "{file} is in trace format {format} as a later release writes it; it needs q7dbg \
         {reader} or later"
    )]
    Newer {
        file: String,
        format: u32,
        reader: String,
    },
    #[error(
        "{file} is damaged or truncated: {part} cannot be read, so none of its events can be \
         shown; copy or record it again"
    )]
    DamagedHead { file: String, part: &'static str },
    #[error("{file} is damaged: the record of events {} to {} fails its check; copy or record it \
             again", events.start, events.last())]
    DamagedEvents { file: String, events: EventRange },
    #[error("{file} is damaged: {part}; copy or record it again")]
    DamagedContainer { file: String, part: &'static str },
    #[error("there is no event {index}; the run has events 0 to {}", count.saturating_sub(1))]
    NoSuchEvent { index: EventIndex, count: u64 },
    #[error("cancelled")]
    Cancelled,
}

impl TraceError {
    /// Whether the trace itself is at fault, rather than the request or the machine.
    pub fn is_damage(&self) -> bool {
        matches!(
            self,
            Self::DamagedHead { .. } | Self::DamagedEvents { .. } | Self::DamagedContainer { .. }
        )
    }
}

/// The result of something that reads or writes a trace.
pub type Result<T, E = TraceError> = std::result::Result<T, E>;
