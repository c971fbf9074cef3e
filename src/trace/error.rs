//! Why a trace cannot be read or written.

use crate::files::FileError;
use crate::model::{EventIndex, EventRange};

/// Why a trace cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    /// A file cannot be opened, read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// Reading or writing the trace's bytes failed.
    #[error("{file}: {cause}")]
    Io {
        /// The name of the trace.
        file: String,
        /// The error that the system gave.
        cause: std::io::Error,
    },
    /// The file with this name is an MCAP file, but q7dbg did not write it.
    #[error("{0} is an MCAP file, but not a q7dbg trace; save one with q7dbg record")]
    NotTrace(String),
    /// The trace needs a later release of q7dbg.
    #[error(
        "{file} is in trace format {format} as a later release writes it; it needs q7dbg \
         {reader} or later"
    )]
    Newer {
        /// The name of the trace.
        file: String,
        /// The version of the format that it is in.
        format: u32,
        /// The oldest release that can read it.
        reader: String,
    },
    /// The start of the trace cannot be read, so none of its events can.
    #[error(
        "{file} is damaged or truncated: {part} cannot be read, so none of its events can be \
         shown; copy or record it again"
    )]
    DamagedHead {
        /// The name of the trace.
        file: String,
        /// The part that cannot be read, such as "its version".
        part: &'static str,
    },
    /// One chunk fails its check. The others may still be readable.
    #[error("{file} is damaged: the record of events {} to {} fails its check; copy or record it \
             again", events.start, events.last())]
    DamagedEvents {
        /// The name of the trace.
        file: String,
        /// The events that the chunk holds.
        events: EventRange,
    },
    /// The file as a whole is cut short, or fails its checksum.
    #[error("{file} is damaged: {part}; copy or record it again")]
    DamagedContainer {
        /// The name of the trace.
        file: String,
        /// What is wrong, as a clause for the message.
        part: &'static str,
    },
    /// An event beyond the end of the run was asked for.
    #[error("there is no event {index}; the run has events 0 to {}", count.saturating_sub(1))]
    NoSuchEvent {
        /// The event that was asked for.
        index: EventIndex,
        /// How many events the run has.
        count: u64,
    },
    /// The query was cancelled before it had an answer.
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
