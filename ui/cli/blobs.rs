use super::{Exit, Out, loader_report};
use crate::streams::note;
use color_eyre::eyre::{Result, bail};
use q7dbg::files::{self, FileError};
use q7dbg::formats::elf::Elf;
use q7dbg::host_library::HostedFirmware;
use q7dbg::session::{self, HostFile, NeffFile, OpenedFile, RunArgs};
use q7dbg::{loader_scan, text};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::io::Write;
use std::path::PathBuf;

/// List or extract the blobs and firmware in a host library, or the libraries in a NEFF
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  q7dbg blobs sample:host\n  q7dbg blobs libnrtucode_extisa.so --extract blobs"
)]
pub struct Args {
    /// A NEFF, or an x86-64 library such as libnrtucode_extisa.so
    file: PathBuf,
    /// Write each blob into this folder as blob-N.elf, and each image as NAME.iram.bin and so on
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,
    /// One JSON object a blob, then one for the loader and the firmware
    #[arg(long)]
    json: bool,
}

/// The SHA-256 digest of `bytes`, in lower-case hex.
fn sha256(bytes: &[u8]) -> String {
    text::hex_bytes(&Sha256::digest(bytes)).replace(' ', "")
}

/// Names a blob's file by its number, since a NEFF's own path for it may lead anywhere.
fn blob_file((number, bytes): (usize, &[u8])) -> (String, &[u8]) {
    (format!("blob-{number}.elf"), bytes)
}

fn name_of(firmware: &HostedFirmware) -> String {
    let offset = firmware
        .regions
        .values()
        .next()
        .map_or(0, |range| range.start);
    firmware
        .name
        .clone()
        .unwrap_or(format!("unnamed-{offset:#x}"))
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        match session::read(&self.file)? {
            OpenedFile::HostLibrary(file) => self.of_host_library(&file, out)?,
            OpenedFile::Neff(file) => self.of_neff(&file, out)?,
            _ => bail!(
                "{} is not an x86-64 ELF or a NEFF; give one of those, such as \
                 libnrtucode_extisa.so",
                text::path(&self.file)
            ),
        }
        Ok(Exit::Fine)
    }

    fn of_host_library(&self, file: &HostFile, out: &mut Out) -> Result<()> {
        let HostFile { input, library } = file;
        let report = loader_scan::scan(&input.bytes).map_err(|cause| input.refused(cause))?;
        let numbers = 0..library.blobs.len();
        let images = library.firmware.iter().flat_map(|firmware| {
            firmware.regions.iter().map(|(region, range)| {
                (
                    format!("{}.{region}.bin", name_of(firmware)),
                    &input.bytes[range.clone()],
                )
            })
        });
        self.extract(
            numbers
                .clone()
                .map(|number| (number, file.bytes_of_blob(number)))
                .map(blob_file)
                .chain(images),
        )?;
        if !self.json {
            writeln!(out, "{}: {}", input.name, file.holdings())?;
        }
        numbers
            .into_iter()
            .try_for_each(|number| self.hosted_blob(file, number, out))?;
        if self.json {
            let firmware = library
                .firmware
                .iter()
                .map(|firmware| firmware_as_json(file, firmware));
            let line = json!({"loader": loader_report::as_json(&report), "firmware": Value::from_iter(firmware), "gaps": library.gaps});
            library
                .gaps
                .iter()
                .for_each(|gap| note(format_args!("q7dbg: {}: {gap}", input.name)));
            return Ok(writeln!(out, "{}", text::json(&line))?);
        }
        write_firmware(&library.firmware, out)?;
        if !library.gaps.is_empty() {
            writeln!(out, "\nWhat could not be read or named")?;
            library
                .gaps
                .iter()
                .try_for_each(|gap| writeln!(out, "  {gap}"))?;
        }
        Ok(loader_report::write(&report, out)?)
    }

    fn hosted_blob(&self, file: &HostFile, number: usize, out: &mut Out) -> Result<()> {
        let blob = &file.library.blobs[number];
        let (offset, size) = (blob.range.start, blob.range.len());
        let digest = sha256(file.bytes_of_blob(number));
        let target = RunArgs::default().target_of_hosted(file, number)?.name;
        if self.json {
            let opcodes = blob.kernels.iter().map(
                |id| json!({"opcode": id.opcode.0, "spec": id.spec, "name": id.opcode.name()}),
            );
            let line = json!({
                "blob": number,
                "offset": offset,
                "size": size,
                "sha256": digest,
                "name": blob.name,
                "target": target,
                "opcodes": Value::from_iter(opcodes),
            });
            return Ok(writeln!(out, "{}", text::json(&line))?);
        }
        let copy = file
            .original_of(number)
            .map(|first| format!(", same as blob {first}"));
        writeln!(
            out,
            "  {number:3}  {}, on {target}",
            blob.name.as_deref().unwrap_or("unnamed")
        )?;
        writeln!(
            out,
            "       {} at {offset:#x}, sha256 {digest:.16}{}",
            text::counted(size as u64, "byte"),
            copy.unwrap_or_default()
        )?;
        let kernels = Vec::from_iter(blob.kernels.iter().map(|id| id.label())).join(", ");
        for line in textwrap::wrap(&kernels, 72)
            .iter()
            .filter(|line| !line.is_empty())
        {
            writeln!(out, "       {line}")?;
        }
        Ok(())
    }

    fn of_neff(&self, file: &NeffFile, out: &mut Out) -> Result<()> {
        let libraries = &file.neff.libraries;
        self.extract(
            libraries
                .iter()
                .map(|library| &library.bytes[..])
                .enumerate()
                .map(blob_file),
        )?;
        if !self.json {
            writeln!(
                out,
                "{}: {}",
                file.name,
                text::counted(libraries.len() as u64, "blob")
            )?;
        }
        for (number, library) in libraries.iter().enumerate() {
            let (path, size, digest) = (&library.path, library.bytes.len(), sha256(&library.bytes));
            let noted = || {
                let notes = Elf::parse(&library.bytes)
                    .into_iter()
                    .flat_map(|elf| elf.kernel_notes().kernels);
                notes.map(|note| note.name).collect()
            };
            let functions: Vec<String> = library.custom_op.clone().unwrap_or_else(noted);
            if self.json {
                let line = json!({
                    "blob": number,
                    "member": path,
                    "size": size,
                    "sha256": digest,
                    "custom_op": library.custom_op.is_some(),
                    "functions": functions,
                });
                writeln!(out, "{}", text::json(&line))?;
            } else {
                let kind = if library.custom_op.is_some() {
                    "trn1 custom op"
                } else {
                    "kernels"
                };
                writeln!(
                    out,
                    "  {number:3}  {path}  {size} bytes  sha256 {digest:.16}  {kind}: {}",
                    functions.join(", ")
                )?;
            }
        }
        Ok(())
    }

    fn extract<'a>(&self, contents: impl Iterator<Item = (String, &'a [u8])>) -> Result<()> {
        let Some(folder) = &self.extract else {
            return Ok(());
        };
        std::fs::create_dir_all(folder).map_err(|cause| FileError::write(folder, cause))?;
        let mut count = 0u64;
        for (name, bytes) in contents {
            files::write(&folder.join(name), bytes, std::slice::from_ref(&self.file))?;
            count += 1;
        }
        note(format_args!(
            "wrote {} into {}",
            text::counted(count, "file"),
            text::path(folder)
        ));
        Ok(())
    }
}

fn firmware_as_json(file: &HostFile, firmware: &HostedFirmware) -> Value {
    let regions = firmware.regions.iter().map(|(region, range)| {
        let digest = sha256(&file.input.bytes[range.clone()]);
        (
            region.to_string(),
            json!({"offset": range.start, "size": range.len(), "sha256": digest}),
        )
    });
    json!({
        "name": firmware.name,
        "target": firmware.boots_on().ok().map(|chip| chip.target()),
        "regions": Value::from_iter(regions),
    })
}

fn write_firmware(all: &[HostedFirmware], out: &mut Out) -> std::io::Result<()> {
    if !all.is_empty() {
        writeln!(
            out,
            "\nFirmware, with its regions' sizes; --boot NAME boots one"
        )?;
    }
    for firmware in all {
        let regions = firmware
            .regions
            .iter()
            .map(|(region, range)| format!("{region} {:#x}", range.len()));
        let fate = match firmware.boots_on() {
            Ok(chip) => format!("on {}", chip.target()),
            Err(_) if firmware.is_sequencers() => "a sequencer's, which cannot boot".into(),
            Err(cause) => format!("which cannot boot: {cause}"),
        };
        writeln!(
            out,
            "  {}, {fate}\n       {}",
            name_of(firmware),
            Vec::from_iter(regions).join(", ")
        )?;
    }
    Ok(())
}
