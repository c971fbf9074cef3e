//! A NEFF that was given as `FILE`.

use crate::formats::neff::{Graph, Neff};
use crate::model::event::FindingCode;
use crate::session::error::Result;
use std::io::{Read, Seek};

/// A NEFF that has been read.
pub struct NeffFile {
    /// The name by which messages call the file.
    pub name: String,
    /// Its graphs and its libraries.
    pub neff: Neff,
    /// The options that a sample brings with it.
    pub(super) implied: &'static [&'static str],
}

impl NeffFile {
    pub(super) fn read(
        name: String,
        file: impl Read + Seek,
        implied: &'static [&'static str],
    ) -> Result<Self> {
        let neff = Neff::read(file)
            .map_err(|cause| refusal!("{name} cannot be used: {cause}. Copy or build it again"))?;
        Ok(Self {
            name,
            neff,
            implied,
        })
    }

    pub(crate) fn graphs_with_kernels(&self) -> impl Iterator<Item = &Graph> {
        self.neff
            .graphs
            .iter()
            .filter(|graph| !graph.kernels.is_empty())
    }

    /// Whether any of its graphs lists a kernel.
    pub fn has_kernels(&self) -> bool {
        self.graphs_with_kernels().next().is_some()
    }

    /// One line that names the file, with its chip and its compiler.
    pub fn headline(&self) -> String {
        format!("{} is a NEFF {}", self.name, self.neff.origin())
    }

    /// All that there is to say of a NEFF that lists no kernel, after its headline.
    pub fn description(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for graph in &self.neff.graphs {
            let [engines, pool] = graph.description();
            lines.extend([format!("{} has {engines}", graph.name), format!("  {pool}")]);
        }
        lines.extend(self.neff.has_wrong_digest.then(|| {
            format!(
                "warning {}: {}",
                FindingCode::BadChecksum,
                crate::describe::BAD_CHECKSUM
            )
        }));
        lines.extend(self.neff.whereabouts());
        lines.extend(
            (!self.neff.libraries.is_empty())
                .then(|| format!("q7dbg blobs {} lists its custom ops.", self.name)),
        );
        lines
    }
}
