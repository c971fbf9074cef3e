//! Follows a NEFF's JSON to each physical core's libraries, kernels and programs.

use super::archive::{Members, normalised, read_members};
use super::container::Container;
use super::json::{self, CustomOps};
use super::{Engine, Graph, Library, ListedKernel, MAX_NEEDED, Neff, NeffError, Record};
use crate::files::MIB;
use crate::text;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::io::{Cursor, Read, Seek};
use strum::VariantArray;

impl Neff {
    /// Reads a NEFF that is already in memory.
    pub fn parse(bytes: &[u8]) -> Result<Self, NeffError> {
        Self::read(Cursor::new(bytes))
    }

    /// Reads a NEFF as a stream. The memory used does not depend on the size of the weights.
    pub fn read(file: impl Read + Seek) -> Result<Self, NeffError> {
        let mut container = Container::open(file)?;
        let mut needed = BTreeSet::new();
        loop {
            let members = read_members(&mut container, &needed)?;
            let mut reader = Reader {
                members: &members,
                asked_for: BTreeSet::new(),
                bytes_asked_for: 0,
                libraries: Vec::new(),
            };
            let neff = reader.neff();
            let is_passed_over =
                |path: &String| members[path].bytes.is_none() && !needed.contains(path);
            if !reader.asked_for.iter().any(is_passed_over) {
                let neff = neff?;
                return Ok(Self {
                    has_wrong_digest: container.has_wrong_digest()?,
                    ..neff
                });
            }
            needed.extend(reader.asked_for);
        }
    }
}

/// One attempt to follow the JSON. It treats a member that was passed over as absent, so that it
/// finds all that can be known to be needed.
struct Reader<'a> {
    members: &'a Members,
    asked_for: BTreeSet<String>,
    bytes_asked_for: u64,
    libraries: Vec<Library>,
}

fn wrong(path: &str, cause: String) -> NeffError {
    NeffError::Member {
        member: shown(path),
        cause: text::printable(&cause),
    }
}

fn shown(name: &str) -> String {
    text::name(name.as_bytes())
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The path of a member that the JSON in `file` names.
fn beside(file: &str, name: &str) -> String {
    let folder = if name.starts_with('/') {
        ""
    } else {
        folder_of(file)
    };
    normalised(&format!("{folder}/{name}"))
}

impl<'a> Reader<'a> {
    /// The contents of a member, or `None` if it is absent, as many may be.
    fn bytes(&mut self, path: &str) -> Result<Option<&'a [u8]>, NeffError> {
        let Some(member) = self.members.get(path) else {
            return Ok(None);
        };
        self.bytes_asked_for += member.size;
        if self.bytes_asked_for > MAX_NEEDED {
            return Err(NeffError::TooLarge {
                member: shown(path),
                limit: format!(
                    "{} MiB of libraries, Pool programs and JSON",
                    MAX_NEEDED / MIB
                ),
            });
        }
        self.asked_for.insert(path.to_owned());
        Ok(member.bytes.as_deref())
    }

    /// Parses a member as JSON. An absent member counts as an empty one.
    fn json<T: DeserializeOwned + Default>(&mut self, path: &str) -> Result<T, NeffError> {
        let parse = |bytes| {
            serde_json::from_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}'))
        };
        self.bytes(path)?
            .map_or(Ok(T::default()), parse)
            .map_err(|cause| wrong(path, format!("is not as expected: {cause}")))
    }

    fn neff(&mut self) -> Result<Neff, NeffError> {
        let mut chip = None;
        let mut named = Vec::new();
        let model: json::Model = self.json("neff.json")?;
        let kelfs = model.nodes.into_iter().map(|node| node.attrs);
        for path in kelfs.filter_map(|attrs| {
            attrs
                .kelf
                .filter(|_| attrs.func_name.as_deref() == Some("__kelf"))
        }) {
            let path = normalised(&path);
            let kelf: json::Kelf = self.json(&path)?;
            chip = chip.or(kelf.target);
            named.extend(
                kelf.graphs
                    .into_iter()
                    .map(|row| (row.name, beside(&path, &row.definition))),
            );
        }
        let mut seen = BTreeSet::new();
        named.retain(|(_, path)| self.members.contains_key(path) && seen.insert(path.clone()));
        if named.is_empty() {
            let is_usual = |path: &&String| {
                path.starts_with("sg")
                    && path
                        .split_once('/')
                        .is_some_and(|(_, file)| file == "def.json")
            };
            named.extend(
                self.members
                    .keys()
                    .filter(is_usual)
                    .map(|path| (None, path.clone())),
            );
        }
        if named.is_empty() {
            return Err(NeffError::NoGraph);
        }
        // Every graph is tried, so that one further pass can serve them all.
        let graphs: Vec<_> = named
            .iter()
            .map(|(name, path)| self.graph(name.as_deref().unwrap_or(folder_of(path)), path))
            .collect();
        let info: json::Info = self.json("info.json")?;
        Ok(Neff {
            chip: chip.as_deref().map(shown),
            compiler: info.tool_version.as_deref().map(shown),
            graphs: graphs.into_iter().collect::<Result<_, _>>()?,
            libraries: std::mem::take(&mut self.libraries),
            has_wrong_digest: false,
        })
    }

    fn graph(&mut self, name: &str, path: &str) -> Result<Graph, NeffError> {
        let inside = |name: &str| beside(path, name);
        let definition: json::Definition = self.json(path)?;
        let mut graph = Graph {
            name: shown(name),
            ..Graph::default()
        };
        for &engine in Engine::VARIANTS {
            let [file, program] = definition.files_of(engine);
            let file: json::EngineFile = match file {
                Some(file) if engine == Engine::Pool || program.is_none() => {
                    self.json(&inside(file))?
                }
                _ => Default::default(),
            };
            let program = program.or(file.instr.as_deref()).map(inside);
            let size = program
                .as_ref()
                .and_then(|path| self.members.get(path))
                .map_or(0, |member| member.size);
            graph.records.insert(engine, size / Record::SIZE as u64);
            if let Some(list) = file.gpsimd_kernels_def.filter(|_| engine == Engine::Pool) {
                graph.kernels = self.kernel_list(&inside(&list))?;
            }
            if let Some(program) = program.filter(|_| engine == Engine::Pool) {
                self.pool_program(&program, &mut graph)?;
            }
        }
        let custom_ops = match definition.ucode_lib {
            Some(CustomOps::InFile(name)) => {
                self.json::<json::CustomOpsFile>(&inside(&name))?.ucode_lib
            }
            Some(CustomOps::Listed(rows)) => rows,
            None => Vec::new(),
        };
        for op in custom_ops {
            let functions = op.functions.iter().map(|function| shown(&function.name));
            self.take_library(&inside(&op.library), Some(functions.collect()))?;
        }
        Ok(graph)
    }

    fn kernel_list(&mut self, path: &str) -> Result<Vec<ListedKernel>, NeffError> {
        if !self.members.contains_key(path) {
            return Err(wrong(path, "is the kernel list, and is absent".into()));
        }
        let rows: Vec<json::KernelRow> = self.json(path)?;
        let listed = |row: json::KernelRow| {
            let is_external = row.lib.is_none();
            let library = row
                .lib
                .map(|path| normalised(&path))
                .or(row.external_lib)
                .ok_or_else(|| wrong(path, format!("gives no library for {}", row.name)))?;
            if !is_external {
                self.take_library(&library, None)?;
            }
            Ok(ListedKernel {
                name: shown(&row.name),
                library: shown(&library),
                is_external,
            })
        };
        rows.into_iter().map(listed).collect()
    }

    fn pool_program(&mut self, path: &str, graph: &mut Graph) -> Result<(), NeffError> {
        let will_run = !graph.kernels.is_empty();
        if will_run && !self.members.contains_key(path) {
            return Err(wrong(
                path,
                "is the program that calls the kernels, and is absent".into(),
            ));
        }
        let bytes = self.bytes(path)?.unwrap_or_default();
        let records = Record::split(bytes).map_err(|cause| wrong(path, cause))?;
        for record in records {
            *graph
                .pool_opcodes
                .entry(Record::opcode_of(record))
                .or_default() += 1;
        }
        if will_run {
            graph.program = Record::parse_all(records).map_err(|cause| wrong(path, cause))?;
        }
        Ok(())
    }

    fn take_library(
        &mut self,
        path: &str,
        custom_op: Option<Vec<String>>,
    ) -> Result<(), NeffError> {
        let name = shown(path);
        if self.asked_for.contains(path)
            && self.libraries.iter().rev().any(|known| known.path == name)
        {
            return Ok(());
        }
        let bytes = self.bytes(path)?;
        self.libraries.extend(bytes.map(|bytes| Library {
            path: name,
            bytes: bytes.to_vec(),
            custom_op,
        }));
        Ok(())
    }
}
