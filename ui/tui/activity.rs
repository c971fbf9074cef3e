//! What the user is doing, and the panes and the keys that go with that.

use super::action::Action::*;
use super::action::Hint;
use super::content::PaneId::{self, *};

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Loading,
    Hosting,
    Booting,
    ReadingC,
    RunningKernel,
}

/// One slot of a column: its share of the height, and the panes that are its tabs.
pub struct Part(pub u16, pub &'static [PaneId]);

/// A horizontal band of the screen, with two columns, or one if `right` is empty.
pub struct Band {
    pub share: u16,
    pub left: &'static [Part],
    pub right: &'static [Part],
}

const EVENTS_AND_DETAIL: Band = Band {
    share: 9,
    left: &[Part(1, &[Events])],
    right: &[Part(1, &[Detail])],
};

impl Task {
    pub fn narrow(self) -> &'static [Part] {
        match self {
            Self::Loading => &[
                Part(5, &[Events]),
                Part(9, &[Detail]),
                Part(6, &[Hex, Listing]),
            ],
            Self::Hosting => &[
                Part(5, &[Events]),
                Part(9, &[Detail]),
                Part(6, &[Hex, Host, Cores, Registers, Mpu, Listing]),
            ],
            Self::Booting => &[
                Part(5, &[Events]),
                Part(7, &[Detail]),
                Part(
                    8,
                    &[
                        Listing, Registers, Stack, Source, Variables, Console, Hex, Mpu,
                        Interrupts, Cores, Host,
                    ],
                ),
            ],
            Self::ReadingC => &[
                Part(5, &[Events, Detail]),
                Part(9, &[Source, Listing]),
                Part(
                    6,
                    &[
                        Variables, Stack, Registers, Console, Hex, Mpu, Interrupts, Cores, Host,
                    ],
                ),
            ],
            Self::RunningKernel => &[
                Part(4, &[Events]),
                Part(7, &[Detail]),
                Part(
                    9,
                    &[
                        Listing, Registers, Hex, Cores, Stack, Source, Variables, Console, Mpu,
                        Interrupts, Host,
                    ],
                ),
            ],
        }
    }

    pub fn wide(self) -> &'static [Band] {
        const DEVICE: &[PaneId] = &[Console, Hex, Mpu, Interrupts, Cores, Host];
        const CODE: &[PaneId] = &[Listing, Source];
        const VALUES: &[PaneId] = &[Registers, Variables];
        match self {
            Self::Loading => &[
                EVENTS_AND_DETAIL,
                Band {
                    share: 7,
                    left: &[Part(1, &[Hex, Listing])],
                    right: &[],
                },
            ],
            Self::Hosting => &[
                EVENTS_AND_DETAIL,
                Band {
                    share: 7,
                    left: &[Part(1, &[Host, Cores, Registers, Mpu, Listing])],
                    right: &[Part(1, &[Hex])],
                },
            ],
            Self::Booting => &[Band {
                share: 1,
                left: &[Part(12, &[Events]), Part(14, CODE), Part(6, &[Stack])],
                right: &[Part(12, &[Detail]), Part(9, VALUES), Part(11, DEVICE)],
            }],
            Self::ReadingC => &[Band {
                share: 1,
                left: &[
                    Part(8, &[Events]),
                    Part(10, &[Variables, Registers]),
                    Part(7, &[Stack]),
                    Part(7, DEVICE),
                ],
                right: &[Part(9, &[Detail]), Part(23, &[Source, Listing])],
            }],
            Self::RunningKernel => &[Band {
                share: 1,
                left: &[
                    Part(10, &[Events]),
                    Part(12, CODE),
                    Part(10, &[Cores, Stack, Console]),
                ],
                right: &[
                    Part(10, &[Detail]),
                    Part(10, VALUES),
                    Part(12, &[Hex, Mpu, Interrupts, Host]),
                ],
            }],
        }
    }

    /// The keys to suggest during this activity, the most important first.
    pub fn hints(self) -> &'static [Hint] {
        match self {
            Self::Loading | Self::Hosting => &[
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
