//! Where a run came from: enough to make it again, or to say how.

use super::contents::OpenedFile;
use super::{RunArgs, RunDepth, Subject};
use crate::model::EditId;
use crate::run::{DEFAULT_MAX_STEPS, Recipe};
use crate::session::error::Result;
use crate::text;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::recipe::Edit;

/// The file and the options that a run was made from.
#[derive(Clone)]
pub struct Provenance {
    /// The `FILE` argument, if there was one.
    pub file: Option<PathBuf>,
    /// The run options.
    pub run: RunArgs,
    /// The first edit that the file does not hold. Earlier ones are built into it, as it is a
    /// trace.
    pub(crate) first_own_edit: EditId,
    /// Whether the file is a trace.
    pub is_trace: bool,
    modified: Vec<Option<SystemTime>>,
    pub(crate) inputs: Vec<PathBuf>,
}

fn modified(inputs: &[PathBuf]) -> Vec<Option<SystemTime>> {
    inputs
        .iter()
        .map(|path| {
            path.metadata()
                .ok()
                .filter(|found| found.is_file())?
                .modified()
                .ok()
        })
        .collect()
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_alphanumeric() || "-_./:=@+,%".contains(c));
    if is_plain {
        word.into()
    } else {
        format!("'{}'", text::printable(word).replace('\'', r"'\''"))
    }
}

impl RunArgs {
    /// The whole run of `file`, which has been opened as `contents`, and where that run comes from.
    pub fn traced_subject(
        &self,
        file: Option<PathBuf>,
        contents: Option<OpenedFile>,
    ) -> Result<(Subject, Provenance)> {
        let stored = contents.as_ref().and_then(OpenedFile::stored_recipe);
        let provenance = Provenance::new(file, self.clone(), stored);
        Ok((self.subject_of(contents, RunDepth::Whole)?, provenance))
    }
}

impl Provenance {
    /// Notes a run's inputs as they are now. `trace` is the recipe in the file, if that is a trace.
    pub fn new(file: Option<PathBuf>, run: RunArgs, trace: Option<&Recipe>) -> Self {
        let inputs = run.inputs(file.as_deref());
        let stored = trace.iter().flat_map(|recipe| &recipe.options.edits);
        let first_own_edit = EditId(
            stored
                .map(|edit| edit.id.0.saturating_add(1))
                .max()
                .unwrap_or(0),
        );
        Self {
            file,
            run,
            first_own_edit,
            is_trace: trace.is_some(),
            modified: modified(&inputs),
            inputs,
        }
    }

    /// Whether an input has been modified since the run was made. It is never true for a trace.
    pub fn has_changed(&self) -> bool {
        !self.is_trace && modified(&self.inputs) != self.modified
    }

    /// The edits of `recipe` that the file does not hold.
    pub(crate) fn own_edits<'a>(&self, recipe: &'a Recipe) -> &'a [Edit] {
        let edits = &recipe.options.edits;
        &edits[edits.partition_point(|edit| edit.id < self.first_own_edit)..]
    }

    /// The options that make the run of `recipe`.
    fn options(&self, recipe: &Recipe) -> Vec<String> {
        let max_steps = recipe.options.max_steps;
        let limit = ["--max-steps".into(), max_steps.to_string()]
            .into_iter()
            .filter(|_| max_steps != DEFAULT_MAX_STEPS);
        let edits = Edit::grouped(self.own_edits(recipe)).flat_map(|group| group[0].arguments());
        self.run
            .words()
            .into_iter()
            .chain(limit)
            .chain(edits)
            .collect()
    }

    /// The command that opens a session on the run of `recipe`.
    pub fn command_line(&self, recipe: &Recipe) -> String {
        let file = self
            .file
            .iter()
            .map(|path| path.to_string_lossy().into_owned());
        format!(
            "q7dbg {}",
            Vec::from_iter(file.chain(self.options(recipe)).map(|word| quoted(&word))).join(" ")
        )
    }

    /// The file and the options of the run of `recipe`, with paths that start at `folder`. The target is always
    /// named, since another user may have another default.
    pub(crate) fn arguments_from(
        &self,
        recipe: &Recipe,
        folder: &std::path::Path,
    ) -> (Option<String>, Vec<String>) {
        let scripts = self
            .own_edits(recipe)
            .iter()
            .filter_map(|edit| Some(PathBuf::from(&edit.line.as_ref()?.file)));
        let paths = std::collections::BTreeSet::from_iter(
            self.inputs
                .iter()
                .cloned()
                .chain(scripts)
                .filter(|path| path.is_file()),
        );
        // A path is a whole word, or lies between `NAME=` and `@PLACE`.
        let moved = |word: String| {
            let rebased = paths.iter().find_map(|path| {
                let (before, after) = word.split_once(path.to_str()?)?;
                let is_whole = (before.is_empty() || before.ends_with('='))
                    && (after.is_empty() || after.starts_with('@'));
                is_whole.then(|| {
                    format!(
                        "{before}{}{after}",
                        crate::files::seen_from(folder, path).display()
                    )
                })
            });
            rebased.unwrap_or(word)
        };
        let mut options = Vec::from_iter(self.options(recipe).into_iter().map(moved));
        if !self.is_trace
            && self.run.target.is_none()
            && crate::target::Target::built_in(&recipe.target.name).is_ok()
        {
            options.extend(["--target".into(), recipe.target.name.clone()]);
        }
        (
            self.file
                .as_ref()
                .map(|file| moved(file.to_string_lossy().into())),
            options,
        )
    }
}
