//! How the session looks and which keys it takes: from the config file, `NO_COLOR` and the command
//! line.

use super::action::Action;
use super::keymap::{Key, Keymap};
use super::palette::Palette;
use super::theme::{self, Theme};
use color_eyre::eyre::Result;
use q7dbg::session::config;
use serde::Deserialize;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(clap::Args, Default)]
pub struct LookArgs {
    /// default, dark, light, colour-blind, monochrome, or your own file
    #[arg(long, value_name = "NAME|FILE")]
    theme: Option<PathBuf>,
    /// Draw with ASCII characters only
    #[arg(long)]
    pub ascii: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    theme: Option<PathBuf>,
    ascii: bool,
    /// The default target. It is read separately, because the commands need it too.
    #[serde(rename = "target")]
    _target: Option<PathBuf>,
    keys: HashMap<Action, Keys>,
}

/// One key, or a list of them.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct Keys(Vec<Key>);

impl TryFrom<toml::Value> for Keys {
    type Error = String;
    fn try_from(value: toml::Value) -> Result<Self, String> {
        let listed = if let toml::Value::Array(listed) = value {
            listed
        } else {
            vec![value]
        };
        let key = |value: &toml::Value| {
            Key::try_from(value.as_str().ok_or("a key goes in quotes")?.to_owned())
        };
        listed.iter().map(key).collect::<Result<_, _>>().map(Self)
    }
}

pub struct Settings {
    pub theme: Theme,
    pub ascii: bool,
    pub palette: Palette,
    pub keymap: Keymap,
    /// The user's own theme, which stays in the round of themes.
    own_theme: Option<Theme>,
}

impl Settings {
    pub fn load(look: &LookArgs) -> Result<Self> {
        let path = config::path();
        let no_color = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Ok(Self {
            palette: Palette::of_terminal(),
            ..Self::from(path.as_deref(), look, no_color)?
        })
    }

    pub fn from(config_file: Option<&Path>, look: &LookArgs, no_color: bool) -> Result<Self> {
        let config: Config = config::read(config_file)?;
        let keymap = Keymap::new(
            &config
                .keys
                .into_iter()
                .map(|(action, keys)| (action, keys.0))
                .collect(),
        )
        .map_err(|cause| config::invalid(config_file, &cause))?;
        let configured = config
            .theme
            .map(|theme| config::name_or_path(config_file, theme));
        let chosen = look
            .theme
            .clone()
            .or(configured)
            .or(no_color.then(|| "monochrome".into()));
        let mut settings = Self {
            theme: Theme::load(Path::new("default"))?,
            ascii: look.ascii || config.ascii,
            palette: Palette::default(),
            keymap,
            own_theme: None,
        };
        chosen.map_or(Ok(()), |theme| settings.set_theme(&theme))?;
        Ok(settings)
    }

    fn built_in_position(&self) -> Option<usize> {
        theme::BUILT_IN
            .iter()
            .position(|(name, _)| name.eq_ignore_ascii_case(&self.theme.name))
    }

    pub fn set_theme(&mut self, name_or_path: &Path) -> Result<()> {
        self.theme = Theme::load(name_or_path)?;
        if self.built_in_position().is_none() {
            self.own_theme = Some(self.theme.clone());
        }
        Ok(())
    }

    pub fn next_theme(&mut self) -> Result<()> {
        self.theme = match (
            theme::BUILT_IN.get(self.built_in_position().map_or(0, |position| position + 1)),
            &self.own_theme,
        ) {
            (None, Some(own)) => own.clone(),
            (next, _) => Theme::load(Path::new(next.unwrap_or(&theme::BUILT_IN[0]).0))?,
        };
        Ok(())
    }
}
