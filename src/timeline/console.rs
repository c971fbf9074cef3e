//! What the cores have written to the console by some event.

use super::Timeline;
use super::cache::Cache;
use crate::address::{CoreId, MAX_CORES};
use crate::model::event::{Event, Kind};
use crate::model::{EventIndex, Location, Summary};
use crate::text;
use crate::trace::Result;
use std::sync::Arc;

/// Output that never ends a line counts as a line for each so many bytes.
const LONGEST_LINE: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Byte {
    value: u8,
    core: CoreId,
    event: EventIndex,
    from: Option<Location>,
}

/// One character, fit to be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glyph {
    /// The character, or what is shown in its place, such as spaces for a tab.
    pub text: String,
    /// The `console` event, which follows the instruction that wrote it.
    pub event: EventIndex,
    /// The byte of a log ring to which the instruction wrote it, if it went to a ring.
    pub from: Option<Location>,
}

/// One line of the console's output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsoleLine {
    /// The core that wrote the line.
    pub core: CoreId,
    /// The line's characters, without white space at the end.
    pub glyphs: Vec<Glyph>,
}

impl ConsoleLine {
    fn of(bytes: &[Byte]) -> Self {
        let values: Vec<_> = bytes.iter().map(|byte| byte.value).collect();
        let mut glyphs = Vec::new();
        let (mut offset, mut column) = (0, 0);
        for chunk in values.trim_ascii_end().utf8_chunks() {
            let valid = chunk.valid().chars().map(|c| (c, c.len_utf8()));
            for (c, length) in valid.chain(
                chunk
                    .invalid()
                    .iter()
                    .map(|_| (char::REPLACEMENT_CHARACTER, 1)),
            ) {
                let text = if c == '\t' {
                    "    ".into()
                } else {
                    text::printable(&c.to_string())
                };
                let glyph = Glyph {
                    text,
                    event: bytes[offset].event,
                    from: bytes[offset].from,
                };
                offset += length;
                // As on a terminal, a CR goes back to the start of the line, and what follows writes over that.
                if c == '\r' {
                    column = 0;
                } else {
                    glyphs.splice(column..glyphs.len().min(column + 1), [glyph]);
                    column += 1;
                }
            }
        }
        Self {
            core: bytes[0].core,
            glyphs,
        }
    }

    /// The line as one string.
    pub fn text(&self) -> String {
        self.glyphs
            .iter()
            .map(|glyph| glyph.text.as_str())
            .collect()
    }
}

impl Timeline {
    /// Whether any core writes to the console in this run.
    pub fn has_console(&self) -> bool {
        self.summaries()
            .any(|summary| summary.kinds.contains(Kind::Console))
    }

    fn console_bytes(&self, summary: &Summary) -> Result<Arc<Vec<Byte>>> {
        self.memo::<Cache<Vec<Byte>>>()
            .get_or_load(self.chunk_of(summary.events.start), || {
                let mut bytes = Vec::new();
                let chunk = self.chunk(summary.events.start)?;
                let asides = chunk.asides.iter().map(|aside| (aside.index, &aside.event));
                for (event, found) in chunk.within(summary.events).chain(asides) {
                    if let Event::Console(output) = found {
                        bytes.extend((0..).zip(&output.bytes).map(|(offset, &value)| Byte {
                            value,
                            core: output.core,
                            event,
                            from: output.from.map(|from| from.bank.at(from.address + offset)),
                        }));
                    }
                }
                bytes.sort_by_key(|byte: &Byte| byte.event);
                Ok(bytes)
            })
    }

    /// The last `count` lines that were begun before event `next`. Each core's are kept whole.
    pub fn console(&self, next: EventIndex, count: usize) -> Result<Vec<ConsoleLine>> {
        let mut newest_first = Vec::new();
        let mut line_ends = 0;
        'chunks: for summary in self
            .summaries_in(next.past())
            .rev()
            .filter(|summary| summary.kinds.contains(Kind::Console))
        {
            for &byte in self
                .console_bytes(summary)?
                .iter()
                .rev()
                .filter(|byte| byte.event < next)
            {
                line_ends += usize::from(byte.value == b'\n');
                if line_ends.max(newest_first.len() / LONGEST_LINE)
                    > count.saturating_add(self.target().cores.into())
                {
                    break 'chunks;
                }
                newest_first.push(byte);
            }
        }
        let mut lines: Vec<Vec<Byte>> = Vec::new();
        let mut open = [None; MAX_CORES];
        for byte in newest_first.into_iter().rev() {
            let line = *open[byte.core.index()].get_or_insert_with(|| {
                lines.push(Vec::new());
                lines.len() - 1
            });
            lines[line].push(byte);
            if byte.value == b'\n' || lines[line].len() == LONGEST_LINE {
                open[byte.core.index()] = None;
            }
        }
        lines.retain(|line| line.iter().any(|byte| byte.value != b'\r'));
        Ok(lines[lines.len().saturating_sub(count)..]
            .iter()
            .map(|bytes| ConsoleLine::of(bytes))
            .collect())
    }
}
