//! Which panes share a slot, and where the slots lie. A run has one plan for its prelink and one for all
//! that follows, so that panes stay where the user last saw them.

use super::content::PaneId::{self, *};

#[derive(Clone, Copy, PartialEq)]
pub enum FloorPlan {
    Prelink,
    /// For a run whose source files are not at hand.
    Assembly,
    Source,
}

/// One slot of a column: its share of the height, and the panes that are its tabs.
pub struct Part(pub u16, pub &'static [PaneId]);

/// A horizontal band of the screen, with two columns, or one if `right` is empty.
pub struct Band {
    pub share: u16,
    pub left: &'static [Part],
    pub right: &'static [Part],
}

const BUFFERS: &[PaneId] = &[Hex, Listing, Host];
const CALLS: &[PaneId] = &[Stack, Cores, Host];
const DEVICE: &[PaneId] = &[Console, Hex, Mpu, Interrupts];

impl FloorPlan {
    pub fn narrow(self) -> &'static [Part] {
        match self {
            Self::Prelink => &[Part(5, &[Events]), Part(9, &[Detail]), Part(6, BUFFERS)],
            Self::Assembly => &[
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
            Self::Source => &[
                Part(5, &[Events, Detail]),
                Part(9, &[Source, Listing]),
                Part(
                    6,
                    &[
                        Variables, Stack, Registers, Console, Hex, Mpu, Interrupts, Cores, Host,
                    ],
                ),
            ],
        }
    }

    pub fn wide(self) -> &'static [Band] {
        match self {
            Self::Prelink => &[
                Band {
                    share: 9,
                    left: &[Part(1, &[Events])],
                    right: &[Part(1, &[Detail])],
                },
                Band {
                    share: 7,
                    left: &[Part(1, BUFFERS)],
                    right: &[],
                },
            ],
            Self::Assembly => &[Band {
                share: 1,
                left: &[
                    Part(11, &[Events]),
                    Part(12, &[Listing, Source]),
                    Part(9, CALLS),
                ],
                right: &[
                    Part(11, &[Detail]),
                    Part(9, &[Registers, Variables]),
                    Part(12, DEVICE),
                ],
            }],
            Self::Source => &[Band {
                share: 1,
                left: &[
                    Part(10, &[Events]),
                    Part(12, &[Variables, Registers]),
                    Part(10, CALLS),
                ],
                right: &[
                    Part(9, &[Detail]),
                    Part(15, &[Source, Listing]),
                    Part(8, DEVICE),
                ],
            }],
        }
    }
}
