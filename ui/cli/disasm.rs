use super::args::FileArgs;
use super::{Exit, Out};
use crate::subject::Reach;
use color_eyre::eyre::{Result, bail};
use q7dbg::address::{Addr, Region};
use q7dbg::elf::{Blob, ByteOrder, Elf, Rela, RelocKind};
use q7dbg::run::{Input, Recipe};
use q7dbg::symbols::Module;
use q7dbg::text;
use std::io::Write;

/// List code, with its relocations
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  q7dbg disasm sample:tiny\n  q7dbg disasm sample:pool --flix b")]
pub struct Args {
    #[command(flatten)]
    subject: FileArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let subject =
            self.subject.subject(if self.subject.run.has_firmware() { Reach::Whole } else { Reach::Prelink })?;
        let recipe = subject.recipe();
        recipe.blob.iter().try_for_each(|blob| elf(blob, recipe, out))?;
        for firmware in recipe.firmware.iter().filter(|firmware| firmware.variant.is_none()) {
            for file in &firmware.files {
                let Some(base) = file.at else {
                    elf(&file.input, recipe, out)?;
                    continue;
                };
                let module = Module::bare(recipe.encoding_of(None));
                writeln!(out, "{}: a flat image, FLIX encoding {}\n", file.input.name, module.encoding)?;
                list(&module, base, &file.input.bytes, firmware.entry, &[], out)?;
            }
        }
        Ok(Exit::Fine)
    }
}

fn elf(input: &Input, recipe: &Recipe, out: &mut Out) -> Result<()> {
    let elf = Elf::parse(&input.bytes).map_err(|cause| input.refused(cause))?;
    if elf.order == ByteOrder::Big {
        bail!(
            "{} is big-endian, and no big-endian instruction encoding is known; q7dbg log lists its relocations",
            input.name
        );
    }
    let module = Module::of(&elf, recipe.encoding_of(Some(&elf)), |address| Some(Addr(address.0)))
        .map_err(|cause| input.refused(cause))?;
    let mut relocations: Vec<Rela> =
        Blob::lenient(&elf).iter().flat_map(Blob::relocations).filter(|rela| rela.kind() != RelocKind::None).collect();
    relocations.sort_by_key(|rela| rela.site);
    writeln!(out, "{}: link addresses, FLIX encoding {}", input.name, module.encoding)?;

    let sections = elf.sections.iter().filter(|section| section.is_code());
    let mut code: Vec<_> = sections.map(|section| (section.name.clone(), section.address, section.bytes)).collect();
    if code.is_empty() {
        let executable =
            elf.segments.iter().enumerate().filter(|(_, segment)| segment.is_load() && segment.rights().ends_with('X'));
        let first_only = if Blob::lenient(&elf).is_some() { 1 } else { usize::MAX };
        code.extend(
            executable
                .take(first_only)
                .map(|(number, segment)| (format!("segment {number}"), segment.virtual_address, elf.contents(segment))),
        );
    }
    for (name, address, bytes) in code {
        writeln!(out, "\n{name}, {}", Region::new(Addr(address.0), bytes.len() as u32))?;
        list(&module, Addr(address.0), bytes, Addr(elf.entry.0), &relocations, out)?;
    }
    Ok(())
}

/// `relocations` are sorted by site.
fn list(
    module: &Module,
    base: Addr,
    bytes: &[u8],
    entry: Addr,
    relocations: &[Rela],
    out: &mut Out,
) -> std::io::Result<()> {
    let name_of =
        |address: Addr| module.names.name(address).map_or(address.to_string(), |name| format!("{address} <{name}>"));
    let mut code = module.code(base, bytes);
    code.starts.extend([base, entry]);
    for item in code.list() {
        let region = Region::new(item.address, item.bytes.len() as u32);
        module.names.symbols_in(region).iter().try_for_each(|symbol| writeln!(out, "{}:", symbol.name))?;
        let shown = text::hex_bytes(&item.bytes[..item.bytes.len().min(16)]);
        let shown = if item.bytes.len() > 4 { shown.replace(' ', "") } else { shown };
        writeln!(out, "  {:08x}  {shown:11}  {}", item.address.0, item.text(module.encoding, name_of))?;
        let first = relocations.partition_point(|rela| rela.site.0 < item.address.0);
        for rela in relocations[first..].iter().take_while(|rela| region.contains(Addr(rela.site.0))) {
            let addend = if rela.addend == 0 && rela.kind() == RelocKind::Word {
                String::new()
            } else {
                name_of(Addr(rela.addend))
            };
            writeln!(out, "{}", format!("{:25}^ #{} {} {addend}", "", rela.number, rela.full_type_name()).trim_end())?;
        }
    }
    Ok(())
}
