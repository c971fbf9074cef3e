//! A chunk that has been read for one pass over all its events.

use super::block::{Block, Topic};
use super::{ChunkEntry, FORMAT_VERSION, Reader, Result, v3};
use crate::model::event::Event;
use crate::model::{Chunk, EventIndex, Events, State};
use std::sync::Arc;

/// A chunk with more bytes than this for each event has mostly the values of vectors.
const BULKY: u64 = 32;

enum Form {
    Decoded(State, Events),
    Packed(Block),
}

pub struct ReadyChunk {
    reader: Reader,
    entry: Arc<ChunkEntry>,
    form: Form,
}

impl ReadyChunk {
    /// Events are quickest to use as they are decoded. If the chunk `is_for_another_thread`, this one decodes them all the
    /// same, unless they would take longer to hand over than to decode.
    pub fn read(
        reader: &Reader,
        entry: Arc<ChunkEntry>,
        is_for_another_thread: bool,
    ) -> Result<Self> {
        let is_bulky = u64::from(entry.events.length) > BULKY * entry.summary.events.count();
        let form = if reader.format == FORMAT_VERSION && (is_bulky || !is_for_another_thread) {
            Form::Packed(reader.block(&entry, entry.events, Topic::Events)?)
        } else {
            let Chunk { head, events } = reader.chunk(&entry)?;
            Form::Decoded(head.keyframe, Events(events))
        };
        Ok(Self {
            reader: reader.clone(),
            entry,
            form,
        })
    }

    /// The state before its first event.
    pub fn keyframe(&self) -> Result<State> {
        let keyframe = match &self.form {
            Form::Decoded(keyframe, _) => Some(keyframe.clone()),
            Form::Packed(block) => block
                .contents()
                .and_then(|raw| Some((v3::DECODER.head)(&raw)?.keyframe)),
        };
        keyframe.ok_or_else(|| self.reader.damaged(&self.entry))
    }

    #[inline(always)]
    pub fn each(&self, mut each: impl FnMut(EventIndex, &Event)) -> Result<()> {
        let range = self.entry.summary.events;
        match &self.form {
            Form::Decoded(_, events) => {
                for (index, event) in range.start.counting_up().zip(&events.0) {
                    each(index, event);
                }
                Ok(())
            }
            Form::Packed(block) => {
                let streamed = block
                    .contents()
                    .and_then(|raw| v3::stream_chunk(&raw, range, each));
                streamed.ok_or_else(|| self.reader.damaged(&self.entry))
            }
        }
    }
}
