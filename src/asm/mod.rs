//! A small assembler in GNU syntax that also links: one source file becomes a blob or a firmware
//! ELF.
//!
//! There is no relaxation, so every instruction is the one that was written. Forward references are
//! settled by running the source again with the symbols of the run before, until nothing moves.

mod bundle;
mod directives;
mod error;
mod expression;
mod instruction;
mod layout;
mod pass;
mod source;
mod writer;

pub(crate) use error::MAX_PROBLEMS;
pub use error::{AsmError, AsmProblem, MAX_SOURCE, SourcePosition};
pub use pass::Define;

use pass::Pass;

const MAX_PASSES: usize = 8;

/// Builds the ELF file for `source`. `file` names it in errors.
pub fn assemble(file: &str, source: &str, defines: &[Define]) -> Result<Vec<u8>, AsmError> {
    // The source is kept in the ELF file, which should not depend on how an editor saved it.
    let source = source
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    build(&source, defines).map_err(|problems| AsmError::new(file, &source, problems))
}

fn build(source: &str, defines: &[Define]) -> Result<Vec<u8>, Vec<AsmProblem>> {
    let program = source::parse(source).map_err(|problem| vec![problem])?;
    let mut earlier = pass::Settled::default();
    for _ in 0..MAX_PASSES {
        let mut pass = Pass::new(&earlier, defines);
        pass.run(&program).map_err(|limit| vec![limit])?;
        let (settled, output, problems) = pass.finish();
        if settled == earlier {
            if !problems.is_empty() {
                return Err(problems);
            }
            return writer::write(&output, &settled, source).map_err(|problem| vec![problem]);
        }
        earlier = settled;
    }
    let message = "addresses never settle: a size, condition or symbol depends on itself";
    Err(vec![SourcePosition { line: 1, column: 1 }.problem(message)])
}
