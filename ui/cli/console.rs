//! Prints a run's console as it comes, and keeps each core's lines whole.

use super::Out;
use color_eyre::eyre::Result;
use q7dbg::address::{CoreId, MAX_CORES};
use q7dbg::model::EventIndex;
use q7dbg::model::Span;
use q7dbg::model::event::{ConsoleOutput, Event, Kind, KindSet};
use q7dbg::recipe::Recipe;
use q7dbg::text;
use q7dbg::timeline::{self, Timeline};
use std::io::{self, Write};

/// How many bytes a core's output may pile up while another core leaves its line unfinished.
const MOST_HELD: usize = 4096;

#[derive(Default)]
pub struct Lines {
    held: [Vec<u8>; MAX_CORES],
    /// The core whose line has begun and not ended.
    open: Option<CoreId>,
}

impl Lines {
    pub fn add(
        &mut self,
        ConsoleOutput { core, bytes, .. }: &ConsoleOutput,
        out: &mut Out,
    ) -> io::Result<()> {
        self.held[core.index()].extend(bytes);
        for core in [*core].into_iter().chain(CoreId::first(MAX_CORES as u8)) {
            let held = &self.held[core.index()];
            // The rest of a character, or of a line's end, may be still to come.
            let is_whole = held
                .last()
                .is_some_and(|&last| last.is_ascii() && last != b'\r');
            let may_speak = self.open.is_none_or(|open| open == core) || held.len() > MOST_HELD;
            if is_whole && may_speak {
                self.release(core, out)?;
            }
        }
        Ok(())
    }

    /// Prints what is still held, at the end of the run.
    pub fn finish(mut self, out: &mut Out) -> io::Result<()> {
        for core in self.open.into_iter().chain(CoreId::first(MAX_CORES as u8)) {
            self.release(core, out)?;
        }
        out.flush()
    }

    fn release(&mut self, core: CoreId, out: &mut Out) -> io::Result<()> {
        let bytes = std::mem::take(&mut self.held[core.index()]);
        let is_new_line = self.open != Some(core);
        if bytes.is_empty() || is_new_line && bytes == b"\r" {
            return Ok(());
        }
        if self.open.is_some_and(|open| open != core) {
            writeln!(out)?;
        }
        self.open = (!bytes.ends_with(b"\n") && !bytes.ends_with(b"\n\r")).then_some(core);
        print(&bytes, is_new_line, out)
    }
}

/// Prints the console while the run records, and returns the whole run once it ends.
pub fn follow(mut timeline: Timeline, out: &mut Out) -> Result<Timeline> {
    let mut from = EventIndex::FIRST;
    let mut lines = Lines::default();
    loop {
        timeline::for_each(
            &timeline,
            &KindSet::of(&[Kind::Console]),
            from.until(timeline.end()),
            |_, event| -> Result<()> {
                if let Event::Console(output) = event {
                    lines.add(output, out)?;
                }
                Ok(())
            },
        )?;
        out.flush()?;
        from = timeline.end();
        match timeline.longer()? {
            Some(longer) => timeline = longer,
            None => break,
        }
    }
    lines.finish(out)?;
    Ok(timeline)
}

/// Runs to the end and prints the console, without keeping a trace.
pub fn skim(recipe: Recipe, watched: Vec<Span>, out: &mut Out) -> Result<Timeline> {
    let mut lines = Lines::default();
    let timeline = recipe.skim(watched, |outputs| -> Result<()> {
        outputs
            .iter()
            .try_for_each(|output| lines.add(output, out))?;
        Ok(out.flush()?)
    })?;
    lines.finish(out)?;
    Ok(timeline)
}

fn print(bytes: &[u8], is_new_line: bool, out: &mut Out) -> io::Result<()> {
    // Firmware ends its lines with CR LF or with LF CR.
    let text = String::from_utf8_lossy(bytes)
        .replace("\r\n", "\n")
        .replace("\n\r", "\n");
    for part in text
        .strip_prefix('\r')
        .filter(|_| is_new_line)
        .unwrap_or(&text)
        .split_inclusive(['\n', '\t'])
    {
        let words = part.trim_end_matches(['\n', '\t']);
        write!(out, "{}{}", text::printable(words), &part[words.len()..])?;
    }
    Ok(())
}
