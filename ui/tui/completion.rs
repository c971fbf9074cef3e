//! The words that Tab offers in a prompt.

use super::command::{Command, path_of};
use super::prompt::PromptKind;
use super::{glossary, theme};
use q7dbg::expr::{self, Space};
use q7dbg::session::Debugger;
use q7dbg::{search, text};
use strum::IntoEnumIterator;

/// The paths of everything in the folder that the half-typed path `partial` is in.
fn paths(partial: &str) -> Vec<String> {
    let folder = &partial[..partial.rfind('/').map_or(0, |slash| slash + 1)];
    let Ok(entries) = std::fs::read_dir(path_of(if folder.is_empty() { "." } else { folder }))
    else {
        return Vec::new();
    };
    let path = |entry: std::fs::DirEntry| {
        let slash = if entry.path().is_dir() { "/" } else { "" };
        format!("{folder}{}{slash}", text::path(entry.file_name().as_ref()))
    };
    entries.flatten().map(path).collect()
}

/// The words that could finish `typed`'s last word.
pub fn words(debugger: &Debugger, purpose: PromptKind, typed: &str) -> Vec<String> {
    let partial = typed.rsplit(' ').next().unwrap_or_default();
    let command = match (purpose, typed.trim_start().split_once(' ')) {
        (PromptKind::Command, None) => None,
        (PromptKind::Command, Some((word, _))) => word.parse().ok(),
        _ if purpose.command().is_none() => return Vec::new(),
        _ => purpose.command(),
    };
    let mut words = match command {
        Some(Command::Find | Command::Filter | Command::Break) => {
            return search::vocabulary(partial, debugger.timeline());
        }
        Some(command) => arguments_of(debugger, command, partial),
        None => super::command::words().collect(),
    };
    words.retain(|word| word.starts_with(partial));
    words.sort();
    words
}

fn arguments_of(debugger: &Debugger, command: Command, partial: &str) -> Vec<String> {
    let values = |key: &'static str| {
        let words = search::vocabulary(key, debugger.timeline());
        words
            .into_iter()
            .map(move |word| word[key.len()..].to_owned())
    };
    let bookmarks = debugger
        .marks
        .bookmarks
        .iter()
        .map(|bookmark| bookmark.name.clone());
    match command {
        Command::Goto => bookmarks.chain(values("pc:")).collect(),
        Command::Tile => <expr::Element as strum::VariantNames>::VARIANTS
            .iter()
            .chain(&["off"])
            .map(|name| name.to_string())
            .collect(),
        Command::List | Command::Stub | Command::Skip => values("pc:").collect(),
        Command::Why | Command::Watch | Command::Print | Command::Display | Command::Set => {
            let locals = debugger
                .source_context()
                .map(|context| context.local_names())
                .unwrap_or_default();
            locals
                .into_iter()
                .map(str::to_owned)
                .chain(values("reg:"))
                .chain(values("pc:"))
                .collect()
        }
        Command::Hex => Space::iter()
            .map(|space| format!("{space}@"))
            .chain(values("pc:"))
            .collect(),
        Command::Theme => theme::BUILT_IN
            .iter()
            .map(|(name, _)| name.to_string())
            .collect(),
        Command::Explain => glossary::terms()
            .iter()
            .map(|term| term.name.clone())
            .collect(),
        Command::Lesson
        | Command::OverwriteLesson
        | Command::Load
        | Command::Script
        | Command::OverwriteScript
        | Command::Save
        | Command::Overwrite
        | Command::Diff => paths(partial),
        _ => Vec::new(),
    }
}
