//! Which key does what: the defaults, and the user's changes to them.

use super::action::{Action, TABLE};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::Deserialize;
use std::collections::HashMap;

const NAMED: [(&str, &str, KeyCode); 16] = [
    ("left", "←", KeyCode::Left),
    ("right", "→", KeyCode::Right),
    ("up", "↑", KeyCode::Up),
    ("down", "↓", KeyCode::Down),
    ("home", "Home", KeyCode::Home),
    ("end", "End", KeyCode::End),
    ("pageup", "PgUp", KeyCode::PageUp),
    ("pagedown", "PgDn", KeyCode::PageDown),
    ("tab", "Tab", KeyCode::Tab),
    ("backtab", "Shift-Tab", KeyCode::BackTab),
    ("enter", "Enter", KeyCode::Enter),
    ("esc", "Esc", KeyCode::Esc),
    ("space", "Space", KeyCode::Char(' ')),
    ("backspace", "Bksp", KeyCode::Backspace),
    ("delete", "Del", KeyCode::Delete),
    ("insert", "Ins", KeyCode::Insert),
];
const PREFIXES: [(&str, KeyModifiers); 3] = [
    ("Ctrl-", KeyModifiers::CONTROL),
    ("Alt-", KeyModifiers::ALT),
    ("Shift-", KeyModifiers::SHIFT),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

impl Key {
    /// Normalises a key. Shift is already part of a character and of Shift-Tab, and terminals do
    /// not tell Ctrl-S from Ctrl-s.
    fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        // Many terminals send Ctrl-H for Backspace.
        if matches!(code, KeyCode::Char('h' | 'H')) && modifiers == KeyModifiers::CONTROL {
            return Self {
                code: KeyCode::Backspace,
                modifiers: KeyModifiers::NONE,
            };
        }
        let code = match code {
            KeyCode::Char(c) if modifiers.contains(KeyModifiers::CONTROL) => {
                KeyCode::Char(c.to_ascii_lowercase())
            }
            KeyCode::Char(c) if modifiers.contains(KeyModifiers::SHIFT) => {
                KeyCode::Char(c.to_ascii_uppercase())
            }
            KeyCode::Tab if modifiers.contains(KeyModifiers::SHIFT) => KeyCode::BackTab,
            other => other,
        };
        Self {
            code,
            modifiers: if matches!(code, KeyCode::Char(_) | KeyCode::BackTab) {
                modifiers - KeyModifiers::SHIFT
            } else {
                modifiers
            },
        }
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self::new(event.code, event.modifiers)
    }
}

impl TryFrom<String> for Key {
    type Error = String;
    fn try_from(word: String) -> Result<Self, String> {
        let mut rest = word.as_str();
        let mut modifiers = KeyModifiers::NONE;
        for (prefix, modifier) in PREFIXES {
            if let Some((_, after)) = rest
                .split_at_checked(prefix.len())
                .filter(|(head, _)| head.eq_ignore_ascii_case(prefix))
            {
                (rest, modifiers) = (after, modifiers | modifier);
            }
        }
        let named = NAMED.iter().find(|(name, label, _)| {
            name.eq_ignore_ascii_case(rest) || label.eq_ignore_ascii_case(rest)
        });
        let function = || rest.strip_prefix(['f', 'F'])?.parse().ok().map(KeyCode::F);
        let code = named
            .map(|&(.., code)| code)
            .or_else(function)
            .or_else(|| rest.parse().ok().map(KeyCode::Char));
        code.map(|code| Self::new(code, modifiers)).ok_or_else(|| {
            format!("`{word}` is no key; write one like x, ctrl-n, f5, pagedown or space")
        })
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        PREFIXES
            .iter()
            .filter(|(_, modifier)| self.modifiers.contains(*modifier))
            .try_for_each(|(prefix, _)| f.write_str(prefix))?;
        match (
            NAMED.iter().find(|(.., code)| *code == self.code),
            self.code,
        ) {
            (Some((_, label, _)), _) => f.write_str(label),
            (None, KeyCode::Char(c)) if self.modifiers.contains(KeyModifiers::CONTROL) => {
                write!(f, "{}", c.to_ascii_uppercase())
            }
            (None, code) => f.write_str(&q7dbg::text::printable(&code.to_string())),
        }
    }
}

#[derive(Clone)]
pub struct Keymap {
    bindings: Vec<(Key, Action)>,
}

impl Keymap {
    /// An action in `rebound` loses its default keys, and its new keys lose their default actions.
    pub fn new(rebound: &HashMap<Action, Vec<Key>>) -> Result<Self, String> {
        let mut bindings = Vec::new();
        for entry in TABLE {
            let defaults = entry
                .keys
                .split(' ')
                .filter_map(|name| Key::try_from(name.to_owned()).ok());
            let kept: Vec<_> = defaults
                .filter(|key| !rebound.values().flatten().any(|taken| taken == key))
                .collect();
            for &key in rebound.get(&entry.action).unwrap_or(&kept) {
                if let Some((_, other)) = bindings
                    .iter()
                    .find(|(taken, other)| *taken == key && *other != entry.action)
                {
                    return Err(format!(
                        "the key {key} is given to both {other} and {}",
                        entry.action
                    ));
                }
                bindings.push((key, entry.action));
            }
        }
        Ok(Self { bindings })
    }

    pub fn action(&self, key: Key) -> Option<Action> {
        self.bindings
            .iter()
            .find(|(bound, _)| *bound == key)
            .map(|&(_, action)| action)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = Key> {
        self.bindings
            .iter()
            .filter(move |(_, bound)| *bound == action)
            .map(|&(key, _)| key)
    }

    /// The action's first key, for hints.
    pub fn label(&self, action: Action) -> String {
        self.keys(action)
            .next()
            .map_or("(unbound)".into(), |key| key.to_string())
    }
}
