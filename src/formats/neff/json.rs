//! The parts of a NEFF's JSON files that the model reads.

use serde::Deserialize;

/// The contents of `info.json`.
#[derive(Default, Deserialize)]
pub struct Info {
    pub(crate) tool_version: Option<String>,
}

/// The contents of `neff.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Model {
    pub(crate) nodes: Vec<Node>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub(crate) attrs: Attributes,
}

#[derive(Default, Deserialize)]
pub struct Attributes {
    pub(crate) func_name: Option<String>,
    pub(crate) kelf: Option<String>,
}

/// The file that names the chip, and a graph for each physical core.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Kelf {
    pub target: Option<String>,
    pub graphs: Vec<GraphRow>,
}

#[derive(Deserialize)]
pub struct GraphRow {
    pub name: Option<String>,
    pub(crate) definition: String,
}

/// A graph's `def.json`. For each engine it names a JSON file and a program.
#[derive(Default, Deserialize)]
pub struct Definition {
    act: Option<String>,
    act_instr: Option<String>,
    dve: Option<String>,
    dve_instr: Option<String>,
    pe: Option<String>,
    pe_instr: Option<String>,
    pool: Option<String>,
    pool_instr: Option<String>,
    sp: Option<String>,
    sp_instr: Option<String>,
    pub(crate) ucode_lib: Option<CustomOps>,
}

impl Definition {
    /// The names of an engine's JSON file and of its program.
    pub(crate) fn files_of(&self, engine: super::Engine) -> [Option<&str>; 2] {
        use super::Engine::*;
        let files = match engine {
            Act => [&self.act, &self.act_instr],
            Dve => [&self.dve, &self.dve_instr],
            Pe => [&self.pe, &self.pe_instr],
            Pool => [&self.pool, &self.pool_instr],
            Sp => [&self.sp, &self.sp_instr],
        };
        files.map(Option::as_deref)
    }
}

#[derive(Default, Deserialize)]
pub struct EngineFile {
    pub(crate) instr: Option<String>,
    pub(crate) gpsimd_kernels_def: Option<String>,
}

#[derive(Deserialize)]
pub struct KernelRow {
    pub name: String,
    pub(crate) lib: Option<String>,
    pub(crate) external_lib: Option<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "ucode_lib to be a file's name, or an array of libraries"
)]
pub enum CustomOps {
    InFile(String),
    Listed(Vec<CustomOp>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CustomOpsFile {
    pub(crate) ucode_lib: Vec<CustomOp>,
}

#[derive(Deserialize)]
pub struct CustomOp {
    pub library: String,
    #[serde(default)]
    pub(crate) functions: Vec<Function>,
}

#[derive(Deserialize)]
pub struct Function {
    pub name: String,
}
