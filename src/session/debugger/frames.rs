//! The selected frame, with its source and its variables.

use super::{Debugger, SourceText};
use crate::address::CoreId;
use crate::expr::Context;
use crate::program::dwarf::SourceLine;
use crate::session::error::Result;
use crate::timeline::SourceFrame;

/// How many more scopes to ask for than frames are wanted, since loops count against the limit too.
const MARGIN: usize = 256;

impl Debugger {
    /// The core's stack with its inlined calls, innermost first. It may be cut short if the core is
    /// in more than `most` calls and loops.
    pub fn source_frames(&self, most: usize) -> Result<Vec<SourceFrame>> {
        let moment = self.moment()?;
        Ok(self
            .timeline
            .source_frames(&moment.after, self.core(), &moment.symbols, most)?)
    }

    fn frame_numbered(&self, wanted: usize) -> Result<SourceFrame> {
        let frames = self.source_frames(wanted.saturating_mul(4).saturating_add(MARGIN))?;
        let last = frames.len().saturating_sub(1);
        let missing = || refusal!("there is no frame {wanted}; this stack has frames 0 to {last}");
        frames.get(wanted).copied().ok_or_else(missing)
    }

    /// The number of the selected frame, where 0 is the innermost.
    pub fn frame_number(&self) -> usize {
        self.frame
    }

    /// The innermost frame of `core` that the user has come to. A stop at a line that begins with an
    /// inlined call is in the caller, although the next instruction is the callee's.
    pub fn innermost_frame(&self, core: CoreId) -> usize {
        if core == self.event_core {
            self.unentered
        } else {
            0
        }
    }

    /// The selected frame.
    pub fn frame(&self) -> Result<SourceFrame> {
        self.frame_numbered(self.frame)
    }

    /// Selects a frame, which stays selected until the cursor moves.
    pub fn pick_frame(&mut self, number: usize) -> Result<()> {
        self.frame_numbered(number).map(|_| self.frame = number)
    }

    /// The context in which to evaluate C expressions in the selected frame.
    pub fn context(&self) -> Result<Context<'_>> {
        Ok(Context::new(
            &self.timeline,
            &self.moment()?.symbols,
            self.cursor,
            self.core(),
            self.frame()?,
        )?)
    }

    /// The selected frame or, if that has no source, its nearest caller that has.
    pub fn frame_with_source(&self) -> Result<SourceFrame> {
        const REACH: usize = 32;
        let symbols = &self.moment()?.symbols;
        let mut outwards = self
            .source_frames(self.frame.saturating_mul(4).saturating_add(REACH))?
            .into_iter()
            .skip(self.frame)
            .take(REACH);
        outwards
            .find(|frame| frame.line(symbols).is_some())
            .map_or_else(|| self.frame(), Ok)
    }

    /// The context in which to evaluate C expressions in [`Debugger::frame_with_source`].
    pub fn source_context(&self) -> Result<Context<'_>> {
        Ok(Context::new(
            &self.timeline,
            &self.moment()?.symbols,
            self.cursor,
            self.core(),
            self.frame_with_source()?,
        )?)
    }

    /// The context that [`Debugger::frame_with_source`] had before the cursor's last move, if its
    /// call was under way then.
    pub fn previous_context(&self) -> Option<Context<'_>> {
        let own = self.frame_with_source().ok()?;
        let symbols = &self.moment().ok()?.symbols;
        let frames = self
            .timeline
            .source_frames(
                &self.timeline.state_after(self.previous).ok()?,
                self.core(),
                symbols,
                MARGIN,
            )
            .ok()?;
        let name = own.name(symbols);
        let same = frames
            .into_iter()
            .find(|frame| frame.call == own.call && frame.name(symbols) == name)?;
        Context::new(&self.timeline, symbols, self.previous, self.core(), same).ok()
    }

    /// Whether some source file of the run can be found.
    pub fn has_source(&self) -> bool {
        const MOST_TRIED: usize = 64;
        let (program, embedded) = (
            self.timeline.symbols().program(),
            &self.timeline.recipe().options.sources,
        );
        !embedded.is_empty()
            || program
                .files_with_code()
                .take(MOST_TRIED)
                .any(|path| self.sources.text(path, program, embedded).is_some())
    }

    /// The text of the file that holds `line`, if it can be found.
    pub fn source_of(&self, line: &SourceLine) -> Option<SourceText> {
        self.source_text(&line.path)
    }

    /// Where the file that DWARF names `recorded` lies on disk, unless the trace holds it.
    pub fn source_path(&self, recorded: &str) -> Option<std::path::PathBuf> {
        let is_embedded = self
            .timeline
            .recipe()
            .options
            .sources
            .iter()
            .any(|input| input.name == recorded);
        self.source_text(recorded)
            .filter(|_| !is_embedded)
            .and_then(|_| self.sources.path(recorded))
    }

    /// The path under which DWARF knows the file at `path`.
    pub fn recorded_path(&self, path: &std::path::Path) -> Option<String> {
        super::sources::most_like(path, self.timeline.symbols().program()).map(str::to_owned)
    }

    /// The text of the file that DWARF names `recorded`, if it can be found.
    pub fn source_text(&self, recorded: &str) -> Option<SourceText> {
        self.sources.text(
            recorded,
            self.timeline.symbols().program(),
            &self.timeline.recipe().options.sources,
        )
    }
}
