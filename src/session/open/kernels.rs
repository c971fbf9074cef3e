//! The options for kernels, and the run that a NEFF describes.

use super::NeffFile;
use super::tiles::{self, Source, TileOption};

use crate::address::{Addr, Region};
use crate::files::{self, MIB};
use crate::formats::neff::{Graph, ListedKernel, Record};
use crate::recipe::{LoadedFile, LogRing, MAX_LOADED, NeffRun};
use crate::run::{Input, MAX_INPUT, Recipe};
use crate::session::error::Result;
use crate::text::{self, number};
use clap::Parser;
use clap::builder::{OsStringValueParser, TypedValueParser};
use std::path::{Path, PathBuf};

use crate::run::LoadOption;

fn memory(word: &str) -> Result<Region, String> {
    let (base, size) = word
        .split_once(':')
        .ok_or("expected ADDRESS:SIZE, such as 0xD0000000:0x2000000")?;
    Ok(Region::new(Addr(number(base)?), number(size)?))
}

fn ring(word: &str) -> Result<LogRing, String> {
    let [text, size, count] = text::fields(word)[..] else {
        return Err("expected TEXT:SIZE:COUNT, such as gp_log_buf+32:1024:gp_log_buf+12".into());
    };
    Ok(LogRing {
        text: text.into(),
        size: number(size)?,
        count: count.into(),
    })
}

#[derive(Parser, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Run options for kernels", about = None, long_about = None)]
#[allow(missing_docs, reason = "clap would show it as help")]
pub struct KernelArgs {
    /// A further window of RAM that all cores share, such as SBUF. Repeatable
    #[arg(long, value_name = "ADDRESS:SIZE", value_parser = memory)]
    pub(super) memory: Vec<Region>,
    /// Write the file there before the first kernel runs, in rows if given. Repeatable
    #[arg(
        long,
        value_name = "FILE@PLACE[:ROW:PITCH]",
        value_parser = OsStringValueParser::new().try_map(|word| LoadOption::parse(&word))
    )]
    pub(super) load: Vec<LoadOption>,
    /// Name an array in a window. SOURCE is FILE.npy for an input, TYPE:SHAPE for an output, or
    /// zeros:TYPE:SHAPE. Repeatable
    #[arg(long, value_name = "NAME=SOURCE@ADDRESS[:PITCH]", value_parser = OsStringValueParser::new().try_map(tiles::tile))]
    pub(super) tile: Vec<TileOption>,
    /// What that tile must hold after the last call. Repeatable
    #[arg(long, value_name = "NAME=FILE.npy", value_parser = OsStringValueParser::new().try_map(tiles::named))]
    pub(super) expect_tile: Vec<(String, PathBuf)>,
    /// The cores synchronise through these bytes, so they never race. Repeatable
    #[arg(long, value_name = "PLACE")]
    pub(super) flag: Vec<String>,
    /// Run the cores in another order, with random delays from this seed
    #[arg(long, value_name = "SEED", value_parser = number::<u64>)]
    pub(super) schedule: Option<u64>,
    /// Call that kernel after the load. Repeatable [default: a NEFF's own calls]
    #[arg(long, value_name = "NAME")]
    pub(super) kernel: Vec<String>,
    /// Show a log ring on the console: its text, its size, and its count of bytes
    #[arg(long, value_name = "TEXT:SIZE:COUNT", value_parser = ring)]
    pub(super) ring: Option<LogRing>,
    /// A library that the NEFF names and does not hold. Repeatable
    #[arg(long, value_name = "FILE")]
    library: Vec<PathBuf>,
    /// Which of a NEFF's graphs runs, such as sg01 [default: the first that calls a kernel]
    #[arg(long, value_name = "NAME")]
    pub graph: Option<String>,
}

fn file_name(path: &Path) -> String {
    text::path(path.file_name().unwrap_or_default().as_ref())
}

impl KernelArgs {
    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.load
            .iter_mut()
            .map(|load| &mut load.path)
            .chain(&mut self.library)
            .chain(self.tile.iter_mut().filter_map(|tile| {
                if let Source::File(path) = &mut tile.source {
                    Some(path)
                } else {
                    None
                }
            }))
            .chain(self.expect_tile.iter_mut().map(|(_, path)| path))
    }

    pub(super) fn refuse_without_neff(&self) -> Result<()> {
        if self.graph.is_some() || !self.library.is_empty() {
            refuse!("--graph and --library are for a NEFF, and none was given; leave them out");
        }
        Ok(())
    }

    pub(super) fn imply(&mut self, words: &[&str]) -> Result<()> {
        let implied = Self::try_parse_from([&[""], words].concat())?;
        self.memory.extend(implied.memory);
        self.ring = self.ring.take().or(implied.ring);
        Ok(())
    }

    pub(super) fn loaded_files(&self) -> Result<Vec<LoadedFile>> {
        let mut room = MAX_LOADED;
        let read = |load: &LoadOption| {
            let (path, file) = (&load.path, load.read(MAX_LOADED)?);
            room = room
                .checked_sub(file.input.bytes.len() as u64)
                .ok_or_else(|| {
                    refusal!(
                        "with {} the files to load are larger than the limit of {} MiB",
                        text::path(path),
                        MAX_LOADED / MIB
                    )
                })?;
            Ok(file)
        };
        self.load.iter().map(read).collect()
    }

    /// The graph that runs.
    pub fn graph_of<'a>(&self, file: &'a NeffFile) -> Result<&'a Graph> {
        let name = &file.name;
        let graphs: Vec<_> = file.graphs_with_kernels().collect();
        let has_calls = |graph: &&&Graph| {
            graph
                .program
                .iter()
                .any(|record| matches!(record, Record::Call { .. }))
        };
        let chosen = match &self.graph {
            Some(wanted) => graphs
                .iter()
                .find(|graph| graph.name.eq_ignore_ascii_case(wanted)),
            None => graphs.iter().find(has_calls).or(graphs.first()),
        };
        chosen.copied().ok_or_else(|| match graphs[..] {
            [] => refusal!("{}\n  {}", file.headline(), file.description().join("\n  ")),
            _ => refusal!(
                "--graph: {name} has kernels in {}",
                Vec::from_iter(graphs.iter().map(|graph| graph.name.as_str())).join(", ")
            ),
        })
    }

    /// Reads a kernel's library. It is `None` if the archive should hold the library and does not,
    /// which is a finding.
    fn library_of(&self, file: &NeffFile, kernel: &ListedKernel) -> Result<Option<Input>> {
        if !kernel.is_external {
            let held = file
                .neff
                .libraries
                .iter()
                .find(|library| library.path == kernel.library);
            return Ok(held.map(|library| Input::new(&library.path, &library.bytes[..])));
        }
        let wanted = file_name(kernel.library.as_ref());
        let path = self
            .library
            .iter()
            .find(|path| file_name(path) == wanted)
            .ok_or_else(|| {
                refusal!(
                    "{} takes {} from {}, which lies outside it; give --library FOLDER/{wanted}",
                    file.name,
                    kernel.name,
                    kernel.library
                )
            })?;
        Ok(Some(Input::new(
            &kernel.library,
            files::read(path, MAX_INPUT)?,
        )))
    }

    /// Puts a graph of the NEFF into `recipe`, and says which if there was a choice.
    pub(crate) fn unpack(&self, file: &NeffFile, recipe: &mut Recipe) -> Result<Option<String>> {
        const MOST_LIBRARIES: usize = 256;
        let graph = self.graph_of(file)?;
        let mut libraries: Vec<Input> = Vec::new();
        for kernel in &graph.kernels {
            if libraries.iter().all(|known| known.name != kernel.library) {
                libraries.extend(self.library_of(file, kernel)?);
            }
            if libraries.len() > MOST_LIBRARIES {
                refuse!(
                    "{} has more than the limit of {MOST_LIBRARIES} libraries; split it",
                    file.name
                );
            }
        }
        let named = file
            .neff
            .graphs
            .iter()
            .flat_map(|graph| &graph.kernels)
            .filter(|kernel| kernel.is_external)
            .map(|kernel| file_name(kernel.library.as_ref()));
        let named: Vec<_> = named.collect();
        if let Some(unused) = self
            .library
            .iter()
            .find(|path| !named.contains(&file_name(path)))
        {
            refuse!(
                "--library: {} names no outside library {}; leave it out",
                file.name,
                file_name(unused)
            );
        }
        let mut libraries = libraries.into_iter();
        recipe.blob = libraries.next();
        recipe.neff = Some(NeffRun {
            name: file.name.clone(),
            further_libraries: libraries.collect(),
            kernels: graph.kernels.clone(),
            program: graph.program.clone(),
            has_wrong_digest: file.neff.has_wrong_digest,
            chip: file.neff.known_chip(),
        });
        let count = file.graphs_with_kernels().count();
        Ok((count > 1 && self.graph.is_none()).then(|| {
            format!(
                "{} has kernels in {count} graphs, and this is {}; --graph chooses another",
                file.name, graph.name
            )
        }))
    }
}
