//! Other options under which a failed run may succeed. They are offered, and never chosen for the
//! user.

use super::{Firmware, FirmwareFile, InputError, Recipe};
use crate::isa::flix::{Bundle, Obstacle};
use crate::model::event::{
    Claim, ClaimAction, ClaimVerdict, Event, Finding, OrderHint, Rejection, Stop, StopReason,
};
use crate::target::{Rules, Target};

/// Another way to run the same file, under which a failed run may succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Remedy {
    /// Run on the generic target instead of an AWS chip.
    #[strum(to_string = "with --target generic")]
    GenericTarget,
    /// Boot the file as firmware instead of loading it as a blob.
    #[strum(to_string = "as firmware")]
    AsFirmware,
    /// Run the operations that no known answer has confirmed.
    #[strum(to_string = "with --unconfirmed")]
    Unconfirmed,
    /// Add a UART where the firmware seems to expect one.
    #[strum(to_string = "with --uart {0}")]
    Uart(crate::address::Addr),
}

impl Remedy {
    pub(crate) fn for_failure(event: &Event, recipe: &Recipe) -> Option<Self> {
        let is_for_another_chip = match event {
            Event::Stop(Stop {
                reason: StopReason::AtBundle { encoding, bytes },
                ..
            }) => {
                let (_, obstacle) = Bundle::at_start_of(bytes, *encoding).obstacle()?;
                return matches!(obstacle, Obstacle::Unconfirmed(_)).then_some(Self::Unconfirmed);
            }
            Event::Status(rejection) => match **rejection {
                Rejection::HeaderOrder(_, OrderHint::Firmware) => return Some(Self::AsFirmware),
                Rejection::HeaderOrder(_, hint) => hint == OrderHint::NullHeaders,
                Rejection::SegmentTooLarge { .. } | Rejection::LibraryTooLarge { .. } => true,
                _ => false,
            },
            Event::Finding(finding) => matches!(**finding, Finding::WrongEncoding { .. }),
            Event::Claim(Claim {
                action: ClaimAction::Decide(_, ClaimVerdict::Incompatible),
                ..
            }) => recipe.options.inject.is_empty(),
            _ => false,
        };
        let is_on_an_aws_chip = recipe.target.rules != Rules::Kernel && !recipe.target.sparse;
        (is_for_another_chip && is_on_an_aws_chip).then_some(Self::GenericTarget)
    }

    /// Gives `recipe` with this remedy applied. Its edits stay only if the run starts as it did.
    pub fn apply(self, recipe: &Recipe) -> Result<Recipe, InputError> {
        let mut recipe = recipe.clone();
        if self == Self::Unconfirmed {
            recipe.options.unconfirmed = true;
            return Ok(recipe);
        }
        if let Self::Uart(address) = self {
            recipe.target.uart = Some(address);
            recipe
                .target
                .validate()
                .map_err(|cause| InputError::Place {
                    option: "--uart",
                    cause: cause.to_string(),
                })?;
            // The console's events give later events other numbers.
            recipe
                .options
                .edits
                .retain(|edit| edit.last_unchanged().is_none());
            return Ok(recipe);
        }
        // The addresses and event numbers in the edits belong to the other run.
        recipe.options.edits.clear();
        if self == Self::AsFirmware {
            let files = recipe
                .blob
                .take()
                .map(|input| FirmwareFile { input, at: None });
            let firmware = Firmware::new(files.into_iter().collect(), None)?;
            let fits = firmware.misfit(&recipe.target).is_none();
            recipe.firmware = Some(firmware);
            recipe.options.dispatch = Vec::new();
            if fits {
                return Ok(recipe);
            }
        }
        recipe.target = Target::generic()?;
        if let Some(variant) = recipe
            .firmware
            .as_ref()
            .and_then(|firmware| firmware.variant)
        {
            recipe.firmware = Some(Firmware::built_in(variant, &recipe.target)?);
        }
        Ok(recipe)
    }
}
