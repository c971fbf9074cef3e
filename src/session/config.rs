//! The config file, and the default target that it and the environment give.

use super::error::SessionError;
use crate::files::{self, MAX_TOML};
use crate::session::error::Result;
use crate::target::Target;
use crate::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::path::{Path, PathBuf};

pub(crate) const BUILT_IN_TARGET: &str = "cayman";
const TARGET_VARIABLE: &str = "Q7DBG_TARGET";

/// The path of the user's config file, or `None` if there is no such file.
pub fn path() -> Option<PathBuf> {
    dirs::config_dir()
        .map(|folder| folder.join("q7dbg").join("config.toml"))
        .filter(|path| path.exists())
}

/// The error for a config file that cannot be used because of `cause`.
pub fn invalid(file: Option<&Path>, cause: &str) -> SessionError {
    refusal!(
        "{} is not a valid config file: {}",
        file.map(text::path).unwrap_or_default(),
        text::printable_lines(cause)
    )
}

/// Reads the config file as a `T`. If there is no file, it reads an empty one.
pub fn read<T: DeserializeOwned>(file: Option<&Path>) -> Result<T> {
    let source = file
        .map(|path| files::read_text(path, MAX_TOML))
        .transpose()?;
    toml::from_str(&source.unwrap_or_default()).map_err(|error| invalid(file, &error.to_string()))
}

/// Resolves a value of the config file. A built-in's name stays as it is, and a file's path counts
/// from the config file's folder.
pub fn name_or_path(file: Option<&Path>, value: PathBuf) -> PathBuf {
    match file.and_then(Path::parent) {
        Some(folder) if value.extension().is_some() => folder.join(value),
        _ => value,
    }
}

/// The target that applies when `--target` is not given, and where it was set.
pub struct DefaultTarget {
    /// The name of a built-in target, or the path of a target file.
    pub name_or_path: PathBuf,
    source: String,
}

impl DefaultTarget {
    /// Takes the default from `Q7DBG_TARGET`, or else from the config file, or else uses Cayman.
    pub fn find() -> Result<Self> {
        /// The one key that is needed here. The others are for the terminal session.
        #[derive(Deserialize)]
        struct Keys {
            target: Option<PathBuf>,
        }
        if let Some(value) = std::env::var_os(TARGET_VARIABLE).filter(|value| !value.is_empty()) {
            return Ok(Self {
                name_or_path: value.into(),
                source: TARGET_VARIABLE.into(),
            });
        }
        let file = path();
        let configured = read::<Keys>(file.as_deref())?
            .target
            .map(|value| name_or_path(file.as_deref(), value));
        let source = file.as_deref().map(text::path).unwrap_or_default();
        Ok(Self {
            name_or_path: configured.unwrap_or(BUILT_IN_TARGET.into()),
            source,
        })
    }

    /// Loads the target. An error names the variable or the file that chose it.
    pub fn load(&self) -> Result<Target> {
        Target::load(&self.name_or_path).map_err(|error| refusal!("{}: {error}", self.source))
    }
}
