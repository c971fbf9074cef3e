//! Opens an output, which must replace nothing that the run was made from.

use crate::files::{self, FileError, Output};
use crate::run::{MAX_INPUT, Recipe};
use crate::session::debugger::Sources;
use crate::symbols::Symbols;
use std::io::Read;
use std::path::{Path, PathBuf};

fn is_trace(path: &Path) -> bool {
    let mut head = vec![0; crate::trace::MAGIC.len()];
    files::open(path).is_ok_and(|mut file| file.read_exact(&mut head).is_ok())
        && head == crate::trace::MAGIC
}

/// Opens `path` for writing, unless it is one of `inputs`, or a source or debug file of `recipe`.
pub fn create(
    path: &Path,
    inputs: &[PathBuf],
    recipe: &Recipe,
    sources: &Sources,
) -> Result<Output, FileError> {
    let mut inputs = inputs.to_vec();
    // Finding the sources means reading the DWARF, which a new file or a trace does not need.
    if path.is_file() && !is_trace(path) {
        inputs.extend(sources.paths(Symbols::of(recipe).program()));
        let firmware = recipe.firmware.iter().flat_map(|firmware| firmware.elf());
        let mut debug_files = recipe
            .libraries()
            .chain(firmware)
            .flat_map(|input| &input.debug_files);
        if debug_files.any(|bytes| files::read(path, MAX_INPUT).is_ok_and(|there| there == *bytes))
        {
            inputs.push(path.to_owned());
        }
    }
    Output::create(path, &inputs)
}
