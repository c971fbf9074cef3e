//! Gives blobs and firmware their names: from symbols, else from tables, else from what they hold.

use super::file::HostElf;
use super::holdings::ImageRegion;
use super::tables::{self, CORES, GPSIMD_CORE, IMAGE_LOOKUP, ImageRecord};
use super::x86::Getters;
use super::{HostLibrary, HostedBlob, HostedFirmware};
use crate::formats::elf::Elf;
use crate::isa::flix::Encoding;
use crate::isa::{Instruction, Op, word_of};
use crate::program::encoding_shown_by;
use crate::target::{Chip, READY_WORD};
use crate::text::counted;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use strum::VariantArray;

/// The names of the firmware's flavors, by their keys in the image list.
const FLAVORS: [(u64, &str); 6] = [
    (1, "PERF"),
    (2, "DEBUG"),
    (3, "TEST"),
    (17, "DYNAMIC_KERNEL_LOAD_PERF"),
    (18, "DYNAMIC_KERNEL_LOAD_DEBUG"),
    (19, "DYNAMIC_KERNEL_LOAD_TEST"),
];
const USUAL_FLAVOR: u64 = 1;

fn firmware_name(chip: Chip, core: &str, flavor: u64) -> String {
    let known = FLAVORS.iter().find(|&&(key, _)| key == flavor);
    let flavor = match known {
        _ if (chip, flavor) == (Chip::Sunda, USUAL_FLAVOR) => "RELEASE".into(),
        Some((_, name)) => name.to_string(),
        None => format!("FLAVOR_{flavor}"),
    };
    format!("{}_{core}_{flavor}", chip.prefix())
}

/// The chip whose prefix starts `name`. `MARIANA_PLUS` starts with `MARIANA`, so the later chips
/// are tried first.
fn chip_of(name: &str) -> Option<Chip> {
    let mut chips = Chip::VARIANTS.iter().copied().rev();
    chips.find(|chip| {
        name.strip_prefix(chip.prefix())
            .is_some_and(|rest| rest.starts_with('_'))
    })
}

/// Where a name stands in the image list, so that a library lists alike with symbols and without.
fn rank(name: &str) -> impl Ord + use<> {
    let flavor = FLAVORS
        .iter()
        .rposition(|(_, flavor)| name.ends_with(flavor));
    (
        chip_of(name).is_none(),
        chip_of(name),
        CORES.iter().position(|core| name.contains(core)),
        flavor,
    )
}

/// Tells from an image's first bytes which memory it is for. IRAM starts with a jump to the reset
/// code, and has another at offset 6. DRAM starts with the ready word.
fn region_shown_by(image: &[u8]) -> Option<ImageRegion> {
    let jumps_at = |offset: usize| {
        let first = image
            .get(offset..offset + 3)
            .and_then(|bytes| Instruction::decode(word_of(bytes)));
        first.is_some_and(|first| first.op == Op::J)
    };
    if image.starts_with(&READY_WORD.to_le_bytes()) {
        Some(ImageRegion::Dram)
    } else {
        (jumps_at(0) && jumps_at(6)).then_some(ImageRegion::Iram)
    }
}

struct Namer<'a> {
    elf: &'a HostElf<'a>,
    getters: &'a Getters,
    found: HostLibrary,
}

pub fn name(elf: &HostElf, getters: &Getters, blobs: Vec<HostedBlob>) -> HostLibrary {
    let mut namer = Namer {
        elf,
        getters,
        found: HostLibrary {
            blobs,
            ..HostLibrary::default()
        },
    };
    namer.name_by_symbols();
    let list = tables::image_list(elf).unwrap_or_default();
    if namer.found.firmware.is_empty() {
        namer.add_listed_firmware(&list);
    }
    if namer.found.blobs.iter().any(|blob| blob.name.is_none()) {
        namer.name_by_library_tables(&list);
    }
    namer.name_modules();
    namer.add_unnamed_images();
    namer.found
}

impl Namer<'_> {
    /// The bytes that the getter at `entry` gives; `None` for a size of 0.
    fn range_of(&self, entry: u64) -> Result<Option<Range<usize>>, &'static str> {
        let getter = self
            .getters
            .get(&entry)
            .ok_or("does not have a getter's shape")?;
        match getter.size {
            0 => Ok(None),
            size => self
                .elf
                .range_at(getter.address, size)
                .map(Some)
                .ok_or("points outside the file"),
        }
    }

    fn skip(&mut self, name: &str, entry: u64, cause: &str) {
        self.found.gaps.push(format!(
            "the getter of {name}, at {entry:#x}, {cause}, and is skipped"
        ));
    }

    fn blob_of(&self, entry: u64) -> Option<usize> {
        let start = self.range_of(entry).ok()??.start;
        self.found
            .blobs
            .binary_search_by_key(&start, |blob| blob.range.start)
            .ok()
    }

    fn name_blob(&mut self, name: String, entry: u64) {
        match (self.blob_of(entry), self.range_of(entry)) {
            (Some(number), _) => {
                let blob = &mut self.found.blobs[number];
                if blob.name.is_none() {
                    (blob.chip, blob.name) = (chip_of(&name), Some(name));
                }
            }
            (None, Ok(None)) => {}
            (None, Ok(Some(_))) => self.skip(&name, entry, "gives no whole Xtensa ELF file"),
            (None, Err(cause)) => self.skip(&name, entry, cause),
        }
    }

    fn add_firmware(
        &mut self,
        name: String,
        getters: impl IntoIterator<Item = (ImageRegion, u64)>,
    ) {
        let mut firmware = HostedFirmware {
            chip: chip_of(&name),
            ..HostedFirmware::default()
        };
        for (region, entry) in getters {
            match self.range_of(entry) {
                Ok(range) => firmware.regions.extend(range.map(|range| (region, range))),
                Err(cause) => {
                    self.skip(
                        &format!("{name}_{}", region.to_string().to_uppercase()),
                        entry,
                        cause,
                    );
                    firmware.is_incomplete = true;
                }
            }
        }
        if firmware.is_incomplete || !firmware.regions.is_empty() {
            self.found.firmware.push(HostedFirmware {
                name: Some(name),
                ..firmware
            });
        }
    }

    fn name_by_symbols(&mut self) {
        // A name becomes a file's name, so it must be a plain one.
        let is_plain = |name: &&str| {
            name.len() <= 200
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
        };
        let symbols: BTreeMap<_, _> = self
            .elf
            .functions()
            .filter_map(|(name, symbol)| {
                Some((name.strip_suffix("_get").filter(is_plain)?, symbol.st_value))
            })
            .collect();
        let mut images: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for (symbol, entry) in symbols {
            let (name, last) = symbol.rsplit_once('_').unwrap_or_default();
            match last.parse::<ImageRegion>() {
                Ok(region) => images.entry(name).or_default().push((region, entry)),
                Err(_) if last == "SO" => self.name_blob(name.into(), entry),
                Err(_) if chip_of(symbol).is_some() && self.blob_of(entry).is_some() => {
                    self.name_blob(symbol.into(), entry)
                }
                Err(_) => {}
            }
        }
        let mut images = Vec::from_iter(images);
        images.sort_by_key(|(name, _)| rank(name));
        for (name, getters) in images {
            self.add_firmware(name.into(), getters);
        }
    }

    fn add_listed_firmware(&mut self, list: &[ImageRecord]) {
        let mut seen = BTreeSet::new();
        let mut uses_of_name: BTreeMap<String, u32> = BTreeMap::new();
        // Where several rows have the same getters, the first names them.
        for record in list
            .iter()
            .filter(|record| seen.insert((record.flavor, record.getters)))
        {
            let mut name = firmware_name(record.chip, record.core, record.flavor);
            let uses = *uses_of_name
                .entry(name.clone())
                .and_modify(|uses| *uses += 1)
                .or_insert(1);
            if uses > 1 {
                name += &format!("_{uses}");
            }
            let getters = ImageRegion::VARIANTS.iter().copied().zip(record.getters);
            self.add_firmware(name, getters.filter(|&(_, entry)| entry != 0));
        }
    }

    fn name_by_library_tables(&mut self, list: &[ImageRecord]) {
        let is_manifest = |entry| matches!(self.range_of(entry), Ok(Some(range)) if matches!(self.elf.bytes[range.clone()].trim_ascii_start(), [b'{' | b'[', ..]));
        // A row with one damaged half still counts, so that the later rows keep their numbers.
        let is_row = |blob, manifest| match self.blob_of(blob) {
            Some(_) => is_manifest(manifest) || !matches!(self.range_of(manifest), Ok(Some(_))),
            None => is_manifest(manifest) && !is_manifest(blob),
        };
        let is_sundas = |table: &Vec<u64>| {
            let first = table.iter().find_map(|&entry| self.blob_of(entry));
            let elf = first.and_then(|number| {
                Elf::parse(&self.elf.bytes[self.found.blobs[number].range.clone()]).ok()
            });
            elf.and_then(|elf| encoding_shown_by(&elf)) == Some(Encoding::A)
        };
        let (sundas, others): (Vec<_>, Vec<_>) =
            tables::library_tables(self.elf, self.getters, is_row)
                .into_iter()
                .partition(is_sundas);
        let later_chips: BTreeSet<_> = list
            .iter()
            .filter(|record| record.core == GPSIMD_CORE && record.chip != Chip::Sunda)
            .map(|record| record.chip)
            .collect();
        for (tables, chips) in [
            (sundas, BTreeSet::from([Chip::Sunda])),
            (others, later_chips),
        ] {
            if tables.len() != chips.len() && !tables.is_empty() {
                self.found.gaps.push(format!(
                    "it has {} of blobs for {}, so nothing says which chip each is for",
                    counted(tables.len() as u64, "table"),
                    counted(chips.len() as u64, "known chip")
                ));
                continue;
            }
            for (table, chip) in tables.into_iter().zip(chips) {
                let firmware = firmware_name(chip, GPSIMD_CORE, USUAL_FLAVOR);
                for (number, entry) in table.into_iter().enumerate() {
                    self.name_blob(format!("{firmware}_EXTISA_{number}"), entry);
                }
            }
        }
    }

    fn name_modules(&mut self) {
        let mut unnamed = Vec::new();
        for (number, blob) in self
            .found
            .blobs
            .iter_mut()
            .enumerate()
            .filter(|(_, blob)| blob.name.is_none())
        {
            let notes = Elf::parse(&self.elf.bytes[blob.range.clone()])
                .map(|elf| elf.kernel_notes())
                .unwrap_or_default();
            let first = notes.opcodes.first().filter(|_| notes.is_module());
            blob.name = first
                .and_then(|row| row.id.opcode.name())
                .map(str::to_owned);
            unnamed.extend(blob.name.is_none().then(|| number.to_string()));
        }
        if !unnamed.is_empty() {
            let noun = if unnamed.len() == 1 { "blob" } else { "blobs" };
            self.found.gaps.push(format!(
                "no symbol and no table names {noun} {}",
                unnamed.join(", ")
            ));
        }
    }

    fn add_unnamed_images(&mut self) {
        let named = self
            .found
            .firmware
            .iter()
            .flat_map(|firmware| firmware.regions.values());
        let named: BTreeSet<_> = named.map(|range| range.start).collect();
        let images: BTreeMap<_, _> = self
            .getters
            .keys()
            .filter_map(|&entry| self.range_of(entry).ok()?)
            .filter(|range| !named.contains(&range.start))
            .filter_map(|range| {
                Some((
                    range.start,
                    (region_shown_by(&self.elf.bytes[range.clone()])?, range),
                ))
            })
            .collect();
        if !images.is_empty() {
            let cause = match named.is_empty() {
                true => format!(
                    "no symbol names them, and {IMAGE_LOOKUP} leads to no list of the known shape"
                ),
                false => "no symbol and no row of its list names them".into(),
            };
            self.found.gaps.push(format!(
                "{} cannot be named or booted: {cause}",
                counted(images.len() as u64, "firmware image")
            ));
        }
        let unnamed = |image| HostedFirmware {
            regions: BTreeMap::from([image]),
            ..HostedFirmware::default()
        };
        self.found
            .firmware
            .extend(images.into_values().map(unnamed));
    }
}
