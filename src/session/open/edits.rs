//! The options that edit a run.

use crate::recipe::EditOption;
use crate::run::Recipe;
use crate::session::error::Result;
use crate::symbols::Symbols;

#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(
    next_help_heading = "Edits, which fork a trace too. WHEN is an event's number or pc:PLACE; \
                         all are repeatable"
)]
#[allow(missing_docs, reason = "clap would show it as help")]
pub struct EditArgs {
    /// Write a register, a word, START:LENGTH, a variable, or reloc:N.offset, .type or .addend
    #[arg(long, value_name = "PLACE=VALUE[@WHEN]")]
    set: Vec<String>,
    /// Every call of it returns at once, with that value or 0
    #[arg(long, value_name = "FUNCTION[=VALUE]")]
    stub: Vec<String>,
    /// That instruction does nothing
    #[arg(long, value_name = "ADDRESS")]
    skip: Vec<String>,
    /// Pulse that line [default: on each core when it first waits]
    #[arg(long, value_name = "LINE[@WHEN]")]
    interrupt: Vec<String>,
    /// Play the host from that file, whose lines wait, make edits and check the results
    #[arg(long, value_name = "FILE")]
    pub(crate) script: Vec<std::path::PathBuf>,
}

impl EditArgs {
    /// Each edit as it was typed, with its option. Edits of one option come together.
    pub fn all(&self) -> impl Iterator<Item = (EditOption, &String)> {
        let lists = [
            (EditOption::Set, &self.set),
            (EditOption::Stub, &self.stub),
            (EditOption::Skip, &self.skip),
            (EditOption::Interrupt, &self.interrupt),
        ];
        lists
            .into_iter()
            .flat_map(|(option, list)| list.iter().map(move |typed| (option, typed)))
    }

    pub(super) fn add_to(&self, recipe: &mut Recipe) -> Result<()> {
        if *self == Self::default() {
            return Ok(());
        }
        let symbols = Symbols::of(recipe);
        self.all()
            .try_for_each(|(option, typed)| recipe.add_edit(option, typed, &symbols))?;
        Ok(self
            .script
            .iter()
            .try_for_each(|path| recipe.add_script(path, &symbols))?)
    }
}
