//! What the user is doing, and the keys that go with that.

use super::action::Action::*;
use super::action::Hint;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Loading,
    Booting,
    ReadingC,
    RunningKernel,
}

impl Task {
    /// The keys to suggest during this activity, the most important first.
    pub fn hints(self) -> &'static [Hint] {
        match self {
            Self::Loading => &[
                (&[StepBack, Step], "step"),
                (&[PreviousPhase, NextPhase], "phase"),
                (&[Why], "why"),
                (&[Explain], "explain"),
                (&[NextPane], "pane"),
                (&[Symbols], "code"),
                (&[Play], "play"),
                (&[GoTo], "go to"),
                (&[Search], "search"),
                (&[Break], "break"),
                (&[Findings], "findings"),
                (&[Edit], "what if"),
                (&[Command], "command"),
            ],
            Self::Booting => &[
                (&[StepBack, Step], "step"),
                (&[Up, Down], "skip folds"),
                (&[PreviousPhase, NextPhase], "phase"),
                (&[Why], "why"),
                (&[Symbols], "code"),
                (&[NextPane], "pane"),
                (&[Explain], "explain"),
                (&[Over], "over"),
                (&[Out], "out"),
                (&[GoTo], "go to"),
                (&[Search], "search"),
                (&[Break], "break"),
                (&[Edit], "what if"),
                (&[Command], "command"),
            ],
            Self::ReadingC => &[
                (&[LineOverBack, LineOver], "line"),
                (&[LineBack, Line], "into"),
                (&[OutBack, Out], "out"),
                (&[Why], "why"),
                (&[Print], "print"),
                (&[NextPane], "pane"),
                (&[StepBack, Step], "event"),
                (&[Break], "break"),
                (&[Findings], "findings"),
                (&[Edit], "what if"),
                (&[Reload], "reload"),
                (&[Command], "command"),
            ],
            Self::RunningKernel => &[
                (&[InstructionBack, Instruction], "step"),
                (&[PickCore], "core"),
                (&[Why], "why"),
                (&[Tile], "tile"),
                (&[NextPane], "pane"),
                (&[Findings], "findings"),
                (&[ElfView], "kernels"),
                (&[Over], "over"),
                (&[Explain], "explain"),
                (&[Search], "search"),
                (&[Edit], "what if"),
                (&[Command], "command"),
            ],
        }
    }
}
