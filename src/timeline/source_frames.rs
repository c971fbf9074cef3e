//! The call stack as the source has it, with a frame for each inlined call.

use super::{Frame, Timeline};
use crate::address::{Addr, CoreId};
use crate::model::{CoreState, Scope, State};
use crate::program::Activation;
use crate::program::dwarf::SourceLine;
use crate::symbols::Symbols;
use crate::trace::TraceError;

/// A frame of the call stack as the source has it: a real call, or an inlined one.
#[derive(Clone, Copy, Debug)]
pub struct SourceFrame {
    /// The real call that holds the frame, or `None` for the code that the core started in.
    pub call: Option<Scope>,
    /// The call that the frame waits in, or `None` if it is running.
    pub(crate) waits_in: Option<Scope>,
    /// The frame's next instruction, or for a caller the call that it waits in.
    pub pc: Addr,
    /// How many inlined calls lie inside it.
    pub inner: usize,
    /// Whether the compiler inlined this call into the next frame out.
    pub is_inlined: bool,
}

impl SourceFrame {
    /// The frame that `core` runs in, without the call that began it. That is enough for its registers.
    pub(crate) fn bare(core: &CoreState) -> Self {
        Self {
            call: None,
            waits_in: None,
            pc: core.resting_pc(),
            inner: 0,
            is_inlined: false,
        }
    }

    /// The frame of the real call that holds this one, or `None` outside every call.
    pub fn physical(&self) -> Option<Frame> {
        Some(Frame {
            call: self.call?,
            pc: self.pc,
        })
    }

    pub(crate) fn activation<'a>(&self, symbols: &'a Symbols) -> Option<Activation<'a>> {
        symbols
            .program()
            .activations(symbols.spot(self.pc))
            .into_iter()
            .nth(self.inner)
    }

    /// The source line that the frame is at, if DWARF gives one.
    pub fn line(&self, symbols: &Symbols) -> Option<SourceLine> {
        self.activation(symbols)
            .map_or_else(|| symbols.line_at(self.pc), |own| own.line)
            .cloned()
    }

    /// The name of the frame's function, or an address if it has none.
    pub fn name(&self, symbols: &Symbols) -> String {
        match (
            self.is_inlined.then(|| self.activation(symbols)).flatten(),
            self.physical(),
        ) {
            (Some(own), _) => own.name().to_owned(),
            (None, Some(frame)) => frame.name(symbols),
            (None, None) => symbols
                .function_name(self.pc)
                .unwrap_or_else(|| self.pc.to_string()),
        }
    }
}

impl Timeline {
    /// Gives [`Timeline::frames`] with the inlined calls added, and last the code outside every
    /// call.
    pub fn source_frames(
        &self,
        state: &State,
        core: CoreId,
        symbols: &Symbols,
        most: usize,
    ) -> Result<Vec<SourceFrame>, TraceError> {
        Ok(self
            .each_source_frame(state, core, symbols, most)?
            .collect())
    }

    /// Gives the same frames one by one, so that DWARF is read only for those that are wanted.
    pub(crate) fn each_source_frame<'a>(
        &self,
        state: &State,
        core: CoreId,
        symbols: &'a Symbols,
        most: usize,
    ) -> Result<impl Iterator<Item = SourceFrame> + use<'a>, TraceError> {
        let frames = self.frames(state, core, most)?;
        let outermost = frames
            .last()
            .map_or(state.core(core).resting_pc(), |frame| frame.call.from);
        let is_whole = state.core(core).depth() as usize <= most;
        let all = frames
            .into_iter()
            .map(|frame| (Some(frame.call), frame.pc))
            .chain(is_whole.then_some((None, outermost)));
        let mut inner_call = None;
        Ok(all.flat_map(move |(call, pc)| {
            let (count, waits_in) = (
                symbols.program().activations(symbols.spot(pc)).len().max(1),
                std::mem::replace(&mut inner_call, call),
            );
            (0..count).map(move |inner| SourceFrame {
                call,
                waits_in,
                pc,
                inner,
                is_inlined: inner + 1 < count,
            })
        }))
    }
}
