//! A host library that was given as `FILE`, and the choice of a blob or firmware from it.

use crate::address::Addr;
use crate::host_library::{HostLibrary, HostedFirmware, ImageRegion};
use crate::run::{FirmwareFile, Input};
use crate::session::error::Result;
use crate::target::{Chip, Target};
use crate::text;

/// A library of AWS's runtime that has been read, with what was found in it.
pub struct HostFile {
    /// The file's name and bytes.
    pub input: Input,
    /// Where its blobs and its firmware lie in those bytes.
    pub library: HostLibrary,
}

/// Lists those of `names` that hold `word`, or else all of them.
fn likeliest<'a>(word: &str, names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.map(String::as_str).collect();
    let near = names
        .iter()
        .copied()
        .filter(|name| name.contains(&word.to_uppercase()));
    Some(Vec::from_iter(near))
        .filter(|near| !near.is_empty())
        .unwrap_or(names)
        .join(", ")
}

impl HostFile {
    pub(super) fn read(input: Input) -> Result<Self> {
        let library = HostLibrary::read(&input.bytes).map_err(|cause| input.refused(cause))?;
        Ok(Self { input, library })
    }

    /// Counts what the library holds, as in `4 blobs and 5 firmware images`.
    pub fn holdings(&self) -> String {
        let blobs = text::counted(self.library.blobs.len() as u64, "blob");
        match self.library.firmware.len() as u64 {
            0 => blobs,
            count => format!("{blobs} and {}", text::counted(count, "firmware image")),
        }
    }

    /// Refuses a library that holds no blob.
    pub fn require_blobs(&self) -> Result<()> {
        if self.library.blobs.is_empty() {
            let firmware = if self.library.firmware.is_empty() {
                ""
            } else {
                ". Its firmware boots with --boot NAME"
            };
            refuse!(
                "{} is a 64-bit x86-64 ELF with no Xtensa blob in it; the runtime keeps them in libnrtucode_extisa.so{firmware}",
                self.input.name
            );
        }
        Ok(())
    }

    /// The bytes of the blob with that number, counted from 0.
    pub fn bytes_of_blob(&self, number: usize) -> &[u8] {
        &self.input.bytes[self.library.blobs[number].range.clone()]
    }

    /// The blob with that number, as an input for a run. Modules of several chips share a name, so
    /// the number is part of the name unless a chip makes that unique.
    pub fn blob(&self, number: usize) -> Input {
        let blob = &self.library.blobs[number];
        let numbered = format!("{}#{number}", self.input.name);
        let name = match &blob.name {
            Some(name) if blob.chip.is_some() => name.clone(),
            Some(name) => format!("{numbered} {name}"),
            None => numbered,
        };
        Input::new(&name, self.bytes_of_blob(number))
    }

    /// The first blob with the same bytes, if that is an earlier one.
    pub fn original_of(&self, number: usize) -> Option<usize> {
        (0..number).find(|&earlier| self.bytes_of_blob(earlier) == self.bytes_of_blob(number))
    }

    /// The blob that `--blob` gives by its number or its name. A lone blob needs no option.
    pub fn find_blob(&self, word: Option<&str>) -> Result<usize> {
        self.require_blobs()?;
        let blobs = &self.library.blobs;
        let file = &self.input.name;
        let word = word
            .map(str::trim)
            .or((blobs.len() == 1).then_some("0"))
            .unwrap_or_default();
        let fits = |&number: &usize| {
            text::number(word).ok() == Some(number)
                || blobs[number]
                    .name
                    .as_ref()
                    .is_some_and(|name| name.eq_ignore_ascii_case(word))
        };
        match Vec::from_iter((0..blobs.len()).filter(fits))[..] {
            [only] => Ok(only),
            [] => {
                let names = likeliest(word, blobs.iter().flat_map(|blob| &blob.name));
                let by_name = if names.is_empty() {
                    names
                } else {
                    format!(", or by name: {names}")
                };
                let has_firmware = word.is_empty()
                    && self
                        .library
                        .firmware
                        .iter()
                        .any(|firmware| firmware.boots_on().is_ok());
                refuse!(
                    "{file} holds {}; choose with --blob 0 to {}{by_name}{} (q7dbg blobs lists them)",
                    text::counted(blobs.len() as u64, "blob"),
                    blobs.len() - 1,
                    if has_firmware {
                        "; or boot its firmware with --boot NAME"
                    } else {
                        ""
                    }
                )
            }
            ref several => refuse!(
                "{file} has {} blobs named {}; choose one by its number: {}",
                several.len(),
                text::printable(word),
                Vec::from_iter(several.iter().map(|number| format!("--blob {number}"))).join(", ")
            ),
        }
    }

    /// The firmware that `--boot` names, and its chip.
    pub(crate) fn find_firmware(&self, word: &str) -> Result<(&HostedFirmware, Chip)> {
        let (file, word) = (&self.input.name, word.trim());
        let all = || self.library.firmware.iter();
        let names = likeliest(
            word,
            all()
                .filter(|firmware| firmware.boots_on().is_ok())
                .flat_map(|firmware| &firmware.name),
        );
        let others = match names.is_empty() {
            true => "None of its firmware can boot; q7dbg blobs says what it holds".into(),
            false => format!("Choose from {names}"),
        };
        let found = all().find(|firmware| {
            firmware
                .name
                .as_ref()
                .is_some_and(|name| name.eq_ignore_ascii_case(word))
        });
        let word = text::name(word.as_bytes());
        let firmware =
            found.ok_or_else(|| refusal!("{file} has no firmware named `{word}`. {others}"))?;
        let chip = firmware.boots_on().map_err(|cause| refusal!("{word} of {file} cannot boot: {cause}. q7dbg blobs --extract writes it out. {others}"))?;
        Ok((firmware, chip))
    }

    /// The firmware's IRAM and DRAM images. The addresses of its other two regions are not
    /// published.
    pub(crate) fn images(&self, firmware: &HostedFirmware, target: &Target) -> Vec<FirmwareFile> {
        let image = |(region, at): (ImageRegion, Addr)| {
            let bytes = &self.input.bytes[firmware.regions.get(&region)?.clone()];
            let name = format!("{}.{region}", firmware.name.as_ref()?);
            Some(FirmwareFile {
                input: Input::new(&name, bytes),
                at: Some(at),
            })
        };
        [
            (ImageRegion::Iram, target.iram.base),
            (ImageRegion::Dram, target.dram.base),
        ]
        .into_iter()
        .filter_map(image)
        .collect()
    }
}
