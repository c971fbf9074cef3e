//! What a NEFF holds, in sentences.

use crate::formats::neff::{Graph, Neff};
use crate::text::{counted, grouped};

impl Neff {
    /// Names the NEFF's chip and compiler, in words that complete "It is a NEFF".
    pub fn origin(&self) -> String {
        let chip = match (self.known_chip(), self.chip.as_deref()) {
            (Some(chip), _) => format!("for {chip}"),
            (None, None | Some("*")) => "that does not say which chip it is for".into(),
            (None, Some(other)) => format!("for `{other}`, a chip that is not known here"),
        };
        let compiler = self
            .compiler
            .as_ref()
            .map(|version| format!(", from compiler {version}"));
        chip + &compiler.unwrap_or_default()
    }

    /// Explains why a NEFF that lists no kernel has nothing to run, and where its kernels are.
    pub fn whereabouts(&self) -> Vec<String> {
        let opcodes = self
            .graphs
            .iter()
            .flat_map(|graph| graph.pool_opcodes.keys());
        let served: std::collections::BTreeSet<_> = opcodes
            .filter(|opcode| opcode.has_shipped_kernel())
            .collect();
        let names = Vec::from_iter(served.iter().map(|opcode| opcode.label())).join(", ");
        let library = if self.libraries.is_empty() {
            "It has no GPSIMD library, so there is nothing to run. That is usual, and no fault."
        } else {
            "Its libraries are custom ops for trn1, which can be listed and extracted, but not run."
        };
        let kernels = match served.len() {
            0 => "Its Pool programs use none of AWS's own GPSIMD kernels.".into(),
            _ => format!("AWS's own GPSIMD kernels serve {names}."),
        };
        vec![
            library.into(),
            kernels,
            "Those kernels are in the runtime's libnrtucode_extisa.so, which q7dbg blobs opens."
                .into(),
        ]
    }
}

impl Graph {
    /// Describes the graph in two lines: one for its engines, and one for its Pool program.
    pub fn description(&self) -> [String; 2] {
        let engines = self
            .records
            .iter()
            .map(|(engine, &count)| format!("{engine} {}", grouped(count)));
        let opcodes = self
            .pool_opcodes
            .iter()
            .map(|(opcode, &count)| format!("{} {}", grouped(count), opcode.label()));
        let opcodes = Vec::from_iter(opcodes).join(", ");
        [
            format!(
                "{}: {}",
                counted(self.records.values().sum::<u64>(), "record"),
                Vec::from_iter(engines).join(", ")
            ),
            format!(
                "Pool program: {}",
                if opcodes.is_empty() {
                    "empty"
                } else {
                    &opcodes
                }
            ),
        ]
    }
}
