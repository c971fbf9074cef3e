use super::{Exit, Out, note};
use crate::subject::{self, Contents, NeffFile};
use color_eyre::eyre::{Result, bail};
use q7dbg::elf::Elf;
use q7dbg::elf::host_library::{self, Embedded};
use q7dbg::files::{self, FileError};
use q7dbg::loader_scan::{self, Geometry, LoaderReport};
use q7dbg::neff::Library;
use q7dbg::target::{self, Target};
use q7dbg::text;
use serde_json::json;
use std::io::Write;
use std::path::{Path, PathBuf};

/// List or extract the libraries in a NEFF or a host library; compare the latter's loader with the
/// model
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  q7dbg blobs libnrtucode_extisa.so --extract blobs")]
pub struct Args {
    /// A NEFF, or an x86-64 library such as libnrtucode_extisa.so
    #[arg(value_name = "FILE")]
    hostlib: PathBuf,
    /// Write each blob into this folder, as blob-N.elf
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,
    /// One JSON object a blob, then one for the loader
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let library = match subject::read(&self.hostlib)? {
            Contents::HostLibrary(library) => library,
            Contents::Neff(file) => return self.of_neff(&file, out),
            _ => bail!(
                "{} is not an x86-64 ELF or a NEFF; give one of those, such as \
                 libnrtucode_extisa.so",
                text::path(&self.hostlib)
            ),
        };
        let blobs = host_library::blobs(&library.bytes).map_err(|cause| library.refused(cause))?;
        let report = loader_scan::scan(&library.bytes).map_err(|cause| library.refused(cause))?;
        if let Some(folder) = &self.extract {
            self.extract(folder, &Vec::from_iter(blobs.iter().map(|blob| blob.bytes)))?;
        }
        if !self.json {
            writeln!(
                out,
                "{}: {}",
                library.name,
                text::counted(blobs.len() as u64, "blob")
            )?;
        }
        let digests: Vec<_> = blobs.iter().map(Embedded::sha256).collect();
        for (number, (blob, digest)) in blobs.iter().zip(&digests).enumerate() {
            let offset = blob.offset;
            let size = blob.bytes.len();
            if self.json {
                writeln!(
                    out,
                    "{}",
                    json!({"blob": number, "offset": offset, "size": size, "sha256": digest})
                )?;
            } else {
                let copy = digests[..number]
                    .iter()
                    .position(|earlier| earlier == digest)
                    .map(|first| format!("  same as blob {first}"));
                writeln!(
                    out,
                    "  {number:3}  at {offset:#010x}  {size:8} bytes  sha256 {digest:.16}{}",
                    copy.unwrap_or_default()
                )?;
            }
        }
        if self.json {
            loader_as_json(&report, out)
        } else {
            loader_as_text(&report, out)
        }?;
        Ok(Exit::Fine)
    }

    fn of_neff(&self, NeffFile { name, neff, .. }: &NeffFile, out: &mut Out) -> Result<Exit> {
        if let Some(folder) = &self.extract {
            self.extract(
                folder,
                &Vec::from_iter(neff.libraries.iter().map(|library| &library.bytes[..])),
            )?;
        }
        if !self.json {
            writeln!(
                out,
                "{name}: {}",
                text::counted(neff.libraries.len() as u64, "blob")
            )?;
        }
        for (
            number,
            Library {
                path,
                bytes,
                custom_op,
            },
        ) in neff.libraries.iter().enumerate()
        {
            let digest = Embedded { offset: 0, bytes }.sha256();
            let noted = || {
                Elf::parse(bytes)
                    .into_iter()
                    .flat_map(|elf| elf.kernel_notes().kernels)
                    .map(|note| note.name)
                    .collect()
            };
            let functions: Vec<String> = custom_op.clone().unwrap_or_else(noted);
            if self.json {
                writeln!(
                    out,
                    "{}",
                    json!({
                        "blob": number,
                        "member": path,
                        "size": bytes.len(),
                        "sha256": digest,
                        "custom_op": custom_op.is_some(),
                        "functions": functions,
                    })
                )?;
            } else {
                let kind = if custom_op.is_some() {
                    "trn1 custom op"
                } else {
                    "kernels"
                };
                writeln!(
                    out,
                    "  {number:3}  {path}  {} bytes  sha256 {digest:.16}  {kind}: {}",
                    bytes.len(),
                    functions.join(", ")
                )?;
            }
        }
        Ok(Exit::Fine)
    }

    /// By number, since a member's own path may lead anywhere.
    fn extract(&self, folder: &Path, blobs: &[&[u8]]) -> Result<()> {
        std::fs::create_dir_all(folder).map_err(|cause| FileError::write(folder, cause))?;
        for (number, blob) in blobs.iter().enumerate() {
            files::write(
                &folder.join(format!("blob-{number}.elf")),
                blob,
                std::slice::from_ref(&self.hostlib),
            )?;
        }
        note(format_args!(
            "wrote {} into {}",
            text::counted(blobs.len() as u64, "blob"),
            text::path(folder)
        ));
        Ok(())
    }
}

/// The built-in targets that have this geometry.
fn targets_with(geometry: &Geometry) -> Vec<&'static str> {
    let names = target::BUILT_IN.iter().map(|(name, _)| *name);
    names
        .filter(|name| Target::built_in(name).is_ok_and(|target| geometry.is_that_of(&target)))
        .collect()
}

fn loader_as_json(report: &LoaderReport, out: &mut Out) -> std::io::Result<()> {
    let constants = report.constants.iter().map(|constant| {
        let (address, instruction) = constant
            .found
            .as_ref()
            .map(|found| (found.address, &found.instruction))
            .unzip();
        json!({
            "name": constant.name,
            "value": constant.value,
            "found": address.is_some(),
            "address": address,
            "instruction": instruction,
        })
    });
    let geometries = report.geometries.iter().map(|one| {
        json!({
            "address": one.address,
            "targets": targets_with(one),
            "iram": one.iram,
            "code_window": one.code_window,
            "dram": one.dram,
            "data_window": one.data_window,
        })
    });
    let loader = json!({
        "matches": report.matches_model(),
        "constants": constants.collect::<Vec<_>>(),
        "geometries": geometries.collect::<Vec<_>>(),
    });
    writeln!(out, "{}", json!({"loader": loader}))
}

fn loader_as_text(report: &LoaderReport, out: &mut Out) -> std::io::Result<()> {
    writeln!(out, "\nThe model's constants, as operands in its code")?;
    for constant in &report.constants {
        let found = constant.found.as_ref().map_or("not found".into(), |found| {
            format!("at {:#x}: {}", found.address, found.instruction)
        });
        writeln!(
            out,
            "  {:<#12x}  {found:42} {}",
            constant.value, constant.name
        )?;
    }
    match report
        .constants
        .iter()
        .filter(|constant| constant.found.is_none())
        .count()
    {
        0 => writeln!(
            out,
            "Every constant is there: this loader matches the model as far as its constants show."
        )?,
        missing => writeln!(
            out,
            "{missing} of {} are missing: this loader may differ from the model.",
            report.constants.len()
        )?,
    }
    writeln!(
        out,
        "\nGeometries in its read-only data{}",
        if report.geometries.is_empty() {
            ": not found"
        } else {
            ""
        }
    )?;
    for one in &report.geometries {
        let names = Some(targets_with(one).join(", "))
            .filter(|names| !names.is_empty())
            .unwrap_or("no built-in target".into());
        writeln!(out, "  at {:#x}: {names}", one.address)?;
        writeln!(
            out,
            "      IRAM {}, code window {}, DRAM {}, data window {}",
            one.iram, one.code_window, one.dram, one.data_window
        )?;
    }
    Ok(())
}
