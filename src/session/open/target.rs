//! Which target a run is on: the one that `--target` names, else the one that the file is for, else
//! the default.

use super::{HostFile, RunArgs};
use crate::address::Addr;
use crate::run::TargetChoice;
use crate::session::config::{self, DefaultTarget};
use crate::session::error::Result;
use crate::target::{Chip, Target};

impl RunArgs {
    /// The target for a file that does not say what it is for.
    pub fn target(&self) -> Result<Target> {
        self.target_for(None)
    }

    pub(super) fn target_for(&self, choice: Option<TargetChoice>) -> Result<Target> {
        let default = || match self.ignores_default_target {
            true => Ok(Target::built_in(config::BUILT_IN_TARGET)?),
            false => DefaultTarget::find()?.load(),
        };
        self.adjusted(match (&self.target, choice) {
            (Some(chosen), _) => Target::load(chosen)?,
            (None, None) => default()?,
            (None, Some(choice)) => {
                let (own, default) = (Target::built_in(choice.target())?, default()?);
                // A default that is made for kernel libraries stays, so that it can hold their windows.
                if own.runtime.is_some() && default.runtime.is_some() {
                    default
                } else {
                    own
                }
            }
        })
    }

    /// The target for the blob with that number in a host library.
    pub fn target_of_hosted(&self, file: &HostFile, blob: usize) -> Result<Target> {
        self.target_for(self.choice_in(file, Some(blob), None)?)
    }

    /// The choice of target that a host library's blob makes, or firmware of `chip`, or both.
    pub(super) fn choice_in(
        &self,
        file: &HostFile,
        blob: Option<usize>,
        chip: Option<Chip>,
    ) -> Result<Option<TargetChoice>> {
        let for_blob = blob.and_then(|number| {
            TargetChoice::for_blob(
                file.bytes_of_blob(number),
                file.library.blobs[number].chip,
                self.flix,
            )
        });
        let Some((for_blob, chip)) = for_blob.zip(chip) else {
            return Ok(for_blob.or(chip.map(TargetChoice::Named)));
        };
        let (blobs, firmwares) = (
            Target::built_in(for_blob.target())?,
            Target::built_in(chip.target())?,
        );
        if self.target.is_none() && (blobs.flix, blobs.dram) != (firmwares.flix, firmwares.dram) {
            refuse!(
                "that blob is for {}, and that firmware for {}; choose both for one chip, or give --target",
                blobs.name,
                firmwares.name
            );
        }
        Ok(Some(match for_blob {
            _ if blobs.runtime.is_some() => for_blob,
            TargetChoice::Named(own) if own != chip => TargetChoice::Firmware(chip),
            _ => TargetChoice::Named(chip),
        }))
    }

    /// What to tell a user whose file has chosen its target.
    pub(super) fn remark_on(
        &self,
        name: &str,
        choice: Option<TargetChoice>,
        target: &Target,
    ) -> Option<String> {
        let choice = choice.filter(|_| self.target.is_none())?;
        Some(format!("{name} runs on {}, since {choice}", target.name))
    }

    /// Applies the options that change a target, such as `--cores`.
    pub(super) fn adjusted(&self, mut target: Target) -> Result<Target> {
        if let Some(cores @ (0 | 9..)) = self.cores {
            refuse!("--cores is {cores}, and must be 1 to 8");
        }
        target.cores = self.cores.unwrap_or(target.cores);
        target.uart = self.uart.map(Addr).or(target.uart);
        for memory in &self.kernels.memory {
            if !target.memories.contains(memory) {
                target.memories.push(*memory);
            }
        }
        target
            .validate()
            .map_err(|cause| refusal!("on {}, {cause}", target.name))?;
        Ok(target)
    }
}
