use super::args::{FileArgs, SourceArgs};
use super::{Exit, Out};
use crate::streams::note;
use color_eyre::eyre::{Result, bail};
use q7dbg::address::{Addr, Region};
use q7dbg::formats::elf::ByteOrder;
use q7dbg::program::dwarf::SourceLine;
use q7dbg::program::{File, FileId, Function, Item, Program, Relocation, Section, SectionKind};
use q7dbg::run::Input;
use q7dbg::session::{RunDepth, Sources, Subject};
use q7dbg::{analysis, text};
use serde_json::json;
use std::io::{self, Write};

/// The column at which an item's text starts. The lines about the item start there too.
const TEXT_COLUMN: usize = 25;
const MOST_BYTES_SHOWN: usize = 16;

/// List code, with its relocations
#[derive(clap::Args)]
#[command(after_help = "Examples:
  q7dbg disasm sample:tiny
  q7dbg disasm sample:pool --function _start --json")]
pub struct Args {
    /// Only this function: its name, or an address in it
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Put each source line above its code
    #[arg(long)]
    source: bool,
    #[command(flatten)]
    source_dirs: SourceArgs,
    /// One JSON object an instruction, a datum or a stretch of padding
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    subject: FileArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let subject = self.subject.subject(RunDepth::Listing)?;
        let mut programs = subject.recipe().programs()?;
        if let Subject::Trace(timeline) = &subject {
            let executed = analysis::executed_addresses(timeline)?;
            let symbols = timeline.symbols();
            for program in &mut programs {
                let spots: Vec<_> = executed
                    .iter()
                    .filter_map(|&address| analysis::spot_in_listing(symbols, program, address))
                    .collect();
                program.note_executed(spots.into_iter());
            }
        }
        if let Some((_, file)) = programs
            .iter()
            .flat_map(Program::files)
            .find(|(_, file)| file.order == ByteOrder::Big)
        {
            bail!(
                "{} is big-endian, and no big-endian instruction encoding is known; q7dbg log \
                 lists its relocations",
                file.name
            );
        }
        let wanted = self
            .function
            .as_deref()
            .map(|word| functions(&programs, word.trim()))
            .transpose()?;
        let mut has_listed = false;
        let sources = self
            .source_dirs
            .sources(&self.subject.inputs(), subject.is_from_trace())?;
        if self.source && !programs.iter().any(Program::has_dwarf) {
            note("q7dbg: there is no DWARF, so there are no source lines; build with -g");
        }
        for (number, program) in programs.iter().enumerate() {
            program
                .left_out
                .iter()
                .for_each(|sentence| note(format_args!("q7dbg: {sentence}")));
            for (id, file) in program.files() {
                let mut listing = Listing {
                    out,
                    program,
                    id,
                    file,
                    is_json: self.json,
                    sources: self.source.then_some(&sources),
                    embedded: &subject.recipe().options.sources,
                    last_line: None,
                };
                let is_here = |function: &&Function| {
                    function
                        .start
                        .section
                        .is_some_and(|section| program[section].file == id)
                };
                let here: Option<Vec<_>> = wanted
                    .as_ref()
                    .map(|wanted| wanted[number].iter().filter(is_here).collect());
                if here.as_ref().is_some_and(Vec::is_empty) {
                    continue;
                }
                listing.heading(std::mem::replace(&mut has_listed, true))?;
                match here {
                    Some(here) => here
                        .into_iter()
                        .try_for_each(|&function| listing.function(function))?,
                    None => listing.whole_file()?,
                }
            }
            super::report::dwarf_gaps(program);
        }
        sources
            .doubts()
            .iter()
            .for_each(|doubt| note(format_args!("q7dbg: {doubt}")));
        Ok(Exit::Fine)
    }
}

/// Finds the functions that `word` names, in one list for each program.
fn functions(programs: &[Program], word: &str) -> Result<Vec<Vec<Function>>> {
    let found: Vec<_> = programs
        .iter()
        .map(|program| program.functions_named(word))
        .collect();
    if found.iter().all(Vec::is_empty) {
        let files: Vec<_> = programs
            .iter()
            .filter_map(|program| program.files().next())
            .collect();
        let file = files.first().map_or("", |(_, file)| {
            file.name.split('(').next().unwrap_or_default()
        });
        let hint = text::suggestion(
            word,
            programs
                .iter()
                .flat_map(Program::names)
                .map(|named| named.name),
        );
        let advice = if hint.is_empty() {
            "; give a symbol, or a link address with 0x. A session shows device addresses"
        } else {
            &hint
        };
        bail!(
            "{file} has no function `{}`{advice}",
            text::name(word.as_bytes())
        );
    }
    Ok(found)
}

struct Listing<'a> {
    out: &'a mut Out,
    program: &'a Program,
    id: FileId,
    file: &'a File,
    is_json: bool,
    sources: Option<&'a Sources>,
    embedded: &'a [Input],
    last_line: Option<&'a SourceLine>,
}

impl Listing<'_> {
    fn heading(&mut self, follows_another: bool) -> io::Result<()> {
        if self.is_json {
            return Ok(());
        }
        let gap = if follows_another { "\n" } else { "" };
        writeln!(
            self.out,
            "{gap}{}: {}",
            self.file.name,
            self.file.dialect_sentence()
        )?;
        self.file
            .kind_sentences()
            .iter()
            .try_for_each(|sentence| writeln!(self.out, "{sentence}"))
    }

    fn section_heading(&mut self, section: &Section, region: Region) -> io::Result<()> {
        if self.is_json {
            Ok(())
        } else {
            writeln!(self.out, "\n{}, {region}", section.name)
        }
    }

    fn function(&mut self, function: Function) -> io::Result<()> {
        let Some(section) = function.start.section.map(|id| &self.program[id]) else {
            return Ok(());
        };
        self.section_heading(section, function.region())?;
        self.items(section, function.region())
    }

    fn whole_file(&mut self) -> io::Result<()> {
        let sections = self.file.sections.iter().map(|&id| &self.program[id]);
        let (code, rest): (Vec<_>, Vec<_>) =
            sections.partition(|section| section.kind == SectionKind::Code);
        for section in code {
            self.section_heading(section, section.region)?;
            self.items(section, section.region)?;
        }
        for section in rest {
            self.relocations_alone(
                &format!("in {}", section.name),
                Some(section),
                &section.relocations,
            )?;
        }
        self.relocations_alone("in no section", None, &self.file.stray_relocations)
    }

    fn relocations_alone(
        &mut self,
        place: &str,
        section: Option<&Section>,
        all: &[Relocation],
    ) -> io::Result<()> {
        if self.is_json || all.is_empty() {
            return Ok(());
        }
        writeln!(self.out, "\nRelocations {place}")?;
        for relocation in all {
            let text = self.program.relocation_text(self.id, section, relocation);
            writeln!(self.out, "  {:08x}  {text}", relocation.site.0)?;
        }
        Ok(())
    }

    fn items(&mut self, section: &Section, region: Region) -> io::Result<()> {
        let program = self.program;
        let excerpt = self.program.excerpt_of(section.id, region);
        program
            .items(&excerpt)
            .try_for_each(|item| match self.is_json {
                true => self.json(section, &item),
                false => self.text(section, &item),
            })
    }

    fn text(&mut self, section: &Section, item: &Item) -> io::Result<()> {
        let program = self.program;
        let describe = |target| program.describe(target);
        program
            .labels(item)
            .iter()
            .try_for_each(|label| writeln!(self.out, "{label}:"))?;
        if let Some(sources) = self.sources
            && let Some(line) = program.line_at(item.spot)
            && self.last_line.replace(line) != Some(line)
        {
            let text = sources
                .text(&line.path, program, self.embedded)
                .and_then(|lines| lines.get((line.number as usize).checked_sub(1)?).cloned());
            writeln!(
                self.out,
                "{}",
                format!("# {line}  {}", text.unwrap_or_default().trim()).trim_end()
            )?;
        }
        let bytes = text::hex_bytes(&item.bytes[..item.bytes.len().min(MOST_BYTES_SHOWN)]);
        let bytes = if item.bytes.len() > 4 {
            bytes.replace(' ', "")
        } else {
            bytes
        };
        let note = item
            .note(program, &describe)
            .map_or(String::new(), |note| format!("  # {note}"));
        let Addr(address) = item.spot.address;
        writeln!(
            self.out,
            "  {address:08x}  {bytes:11}  {}{note}",
            item.syntax(program, &describe)
        )?;
        for relocation in section.relocations_in(item.region()) {
            writeln!(
                self.out,
                "{:TEXT_COLUMN$}^ {}",
                "",
                program.relocation_text(self.id, Some(section), relocation)
            )?;
        }
        Ok(())
    }

    fn json(&mut self, section: &Section, item: &Item) -> io::Result<()> {
        let program = self.program;
        let describe = |target| program.describe(target);
        let labels = section
            .symbols_in(item.region())
            .iter()
            .map(|symbol| symbol.name.as_str());
        let relocations = section.relocations_in(item.region()).iter();
        let relocations = relocations
            .map(|relocation| program.relocation_text(self.id, Some(section), relocation));
        let mut object = json!({
            "address": item.spot.address.0,
            "bytes": text::hex_bytes(&item.bytes).replace(' ', ""),
            "kind": item.kind().to_string(),
            "text": item.syntax(program, &describe).to_string(),
            "known": item.is_known(),
            "note": item.note(program, &describe),
            "object": self.file.name,
            "section": section.name,
            "symbols": labels.collect::<Vec<_>>(),
            "relocations": relocations.collect::<Vec<_>>(),
        });
        if let Some(line) = program.line_at(item.spot) {
            object["file"] = json!(&*line.path);
            object["line"] = json!(line.number);
        }
        writeln!(self.out, "{}", text::json(&object))
    }
}
