//! What a NEFF's JSON says: for each physical core, its libraries, its kernels and its program.

use super::archive::{Archive, normalised};
use super::{NeffError, Record};
use crate::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    pub path: String,
    pub bytes: Vec<u8>,
    /// The functions of a trn1 custom op, which is only listed.
    pub custom_op: Option<Vec<String>>,
}

/// A row of the kernel list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedKernel {
    pub name: String,
    /// A member's path, or the name of a file outside the NEFF.
    pub library: String,
    pub is_external: bool,
}

#[derive(Clone, Debug)]
pub struct Graph {
    /// Its folder, such as `sg00`.
    pub name: String,
    pub kernels: Vec<ListedKernel>,
    pub program: Vec<Record>,
}

#[derive(Clone, Debug)]
pub struct Neff {
    pub graphs: Vec<Graph>,
    /// Those that a graph names and the archive holds, in the order in which they are first named.
    pub libraries: Vec<Library>,
    pub has_wrong_digest: bool,
}

#[derive(Deserialize)]
struct Definition {
    pool: Option<String>,
    pool_instr: Option<String>,
    ucode_lib: Option<String>,
}

#[derive(Default, Deserialize)]
struct Engine {
    instr: Option<String>,
    gpsimd_kernels_def: Option<String>,
}

#[derive(Deserialize)]
struct KernelRow {
    name: String,
    lib: Option<String>,
    external_lib: Option<String>,
}

#[derive(Deserialize)]
struct CustomOps {
    #[serde(default)]
    ucode_lib: Vec<CustomOp>,
}

#[derive(Deserialize)]
struct CustomOp {
    library: String,
    #[serde(default)]
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
}

struct Reader {
    archive: Archive,
    libraries: Vec<Library>,
}

fn wrong(path: &str, cause: String) -> NeffError {
    NeffError::Member {
        member: text::name(path.as_bytes()),
        cause: text::printable(&cause),
    }
}

impl Neff {
    pub fn parse(bytes: &[u8]) -> Result<Self, NeffError> {
        let archive = Archive::read(bytes)?;
        let folder_of = |path: &String| {
            path.strip_suffix("/def.json")
                .filter(|folder| folder.starts_with("sg") && !folder.contains('/'))
                .map(str::to_owned)
        };
        let folders: Vec<_> = archive.members.keys().filter_map(folder_of).collect();
        if folders.is_empty() {
            return Err(NeffError::NoGraph);
        }
        let mut reader = Reader {
            archive,
            libraries: Vec::new(),
        };
        let graphs = folders
            .into_iter()
            .map(|folder| reader.graph(folder))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            graphs,
            libraries: reader.libraries,
            has_wrong_digest: reader.archive.has_wrong_digest,
        })
    }
}

impl Reader {
    /// `None` for a member that is absent, as many may be.
    fn json<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, NeffError> {
        let parse = |bytes: &Vec<u8>| {
            serde_json::from_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}'))
        };
        self.archive
            .members
            .get(path)
            .map(parse)
            .transpose()
            .map_err(|cause| wrong(path, format!("is not as expected: {cause}")))
    }

    fn take_library(&mut self, path: &str, custom_op: Option<Vec<String>>) {
        let bytes = self.archive.members.remove(path);
        self.libraries.extend(bytes.map(|bytes| Library {
            path: text::name(path.as_bytes()),
            bytes,
            custom_op,
        }));
    }

    fn graph(&mut self, folder: String) -> Result<Graph, NeffError> {
        let inside = |name: &str| {
            normalised(&if name.starts_with('/') {
                name.to_owned()
            } else {
                format!("{folder}/{name}")
            })
        };
        let definition: Definition = self.json(&inside("def.json"))?.ok_or(NeffError::NoGraph)?;
        let engine: Engine = definition
            .pool
            .as_ref()
            .map(|name| self.json(&inside(name)))
            .transpose()?
            .flatten()
            .unwrap_or_default();
        let custom: Option<CustomOps> = definition
            .ucode_lib
            .map(|name| self.json(&inside(&name)))
            .transpose()?
            .flatten();
        for op in custom.into_iter().flat_map(|custom| custom.ucode_lib) {
            let functions = op
                .functions
                .iter()
                .map(|function| text::name(function.name.as_bytes()));
            self.take_library(&inside(&op.library), Some(functions.collect()));
        }
        let mut graph = Graph {
            name: text::name(folder.as_bytes()),
            kernels: Vec::new(),
            program: Vec::new(),
        };
        let Some(list) = engine.gpsimd_kernels_def.map(|name| inside(&name)) else {
            return Ok(graph);
        };
        let rows: Vec<KernelRow> = self
            .json(&list)?
            .ok_or_else(|| wrong(&list, "is the kernel list, and is absent".into()))?;
        for row in rows {
            let is_external = row.lib.is_none();
            let library = row
                .lib
                .map(|path| normalised(&path))
                .or(row.external_lib)
                .ok_or_else(|| wrong(&list, format!("gives no library for {}", row.name)))?;
            if !is_external {
                self.take_library(&library, None);
            }
            graph.kernels.push(ListedKernel {
                name: text::name(row.name.as_bytes()),
                library: text::name(library.as_bytes()),
                is_external,
            });
        }
        if let Some(path) = definition
            .pool_instr
            .or(engine.instr)
            .map(|name| inside(&name))
        {
            let bytes = self.archive.members.get(&path).ok_or_else(|| {
                wrong(
                    &path,
                    "is the program that calls the kernels, and is absent".into(),
                )
            })?;
            graph.program = Record::parse_all(bytes).map_err(|cause| wrong(&path, cause))?;
        }
        Ok(graph)
    }
}
