//! The library's layers, as docs/architecture.md gives them.

use crate::common::in_project;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const LAYERS: [&[&str]; 7] = [
    &[
        "address",
        "text",
        "files",
        "isa",
        "target",
        "formats",
        "asm",
        "compiler",
        "program",
        "host_library",
    ],
    &["model", "recipe", "inputs"],
    &["trace"],
    &["engine"],
    &["symbols", "describe", "timeline"],
    &["expr", "analysis", "search", "export", "query"],
    &["run", "session", "samples", "loader_scan"],
];

/// What a module must not use, although it lies above.
const STRANGERS: [(&str, &str); 11] = [
    ("model", "program"),
    ("recipe", "program"),
    ("engine", "trace"),
    ("symbols", "engine"),
    ("describe", "engine"),
    ("timeline", "engine"),
    ("expr", "engine"),
    ("analysis", "engine"),
    ("search", "engine"),
    ("export", "engine"),
    ("session", "engine"),
];
const TERMINAL_CRATES: [&str; 3] = ["ratatui", "crossterm", "indicatif"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let found = entries.flat_map(|path| {
        if path.is_dir() {
            sources(&path)
        } else {
            vec![path]
        }
    });
    found
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect()
}

fn layer_of(module: &str) -> usize {
    let layer = LAYERS.iter().position(|modules| modules.contains(&module));
    layer.unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

/// The top-level modules that `code` names, in a file that lies `depth` modules below the crate's
/// root.
fn modules_used(code: &str, depth: usize) -> Vec<&str> {
    let to_root = "super::".repeat(depth);
    let paths = code
        .split("crate::")
        .skip(1)
        .chain(code.split(to_root.as_str()).skip(1));
    let heads = paths.flat_map(|path| match path.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').collect(),
        None => vec![path],
    });
    let names = heads.map(|head| {
        head.trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
            .unwrap()
    });
    names
        .filter(|name| LAYERS.iter().any(|modules| modules.contains(name)))
        .collect()
}

fn violations(module: &str, code: &str, depth: usize) -> Vec<String> {
    let is_forbidden =
        |used: &&str| layer_of(used) > layer_of(module) || STRANGERS.contains(&(module, used));
    let terminal = TERMINAL_CRATES
        .into_iter()
        .filter(|name| code.contains(&format!("{name}::")));
    modules_used(code, depth)
        .into_iter()
        .filter(is_forbidden)
        .chain(terminal)
        .map(str::to_owned)
        .collect()
}

#[test]
fn no_import_goes_against_the_layers_or_round_in_a_circle() {
    let root = in_project("src");
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for file in sources(&root)
        .into_iter()
        .filter(|file| !file.ends_with("lib.rs"))
    {
        let inner = file.strip_prefix(&root).unwrap().with_extension("");
        let depth = inner.components().count() - usize::from(inner.ends_with("mod"));
        let module = inner.iter().next().unwrap().to_str().unwrap();
        let code = std::fs::read_to_string(&file).unwrap();
        let found = violations(module, &code, depth);
        assert!(found.is_empty(), "{} uses {found:?}", file.display());
        let others = modules_used(&code, depth)
            .into_iter()
            .filter(|&used| used != module);
        imports
            .entry(module.into())
            .or_default()
            .extend(others.map(String::from));
    }
    // Taking away the modules that import none of the rest leaves only the circles.
    while let Some((first, _)) = imports
        .iter()
        .find(|(_, used)| !used.iter().any(|used| imports.contains_key(used)))
    {
        imports.remove(&first.clone());
    }
    assert_eq!(imports, BTreeMap::new());
}

#[test]
fn the_check_sees_each_way_of_importing() {
    for code in [
        "use crate::run::Recipe;",
        "use crate::{text, run::Recipe};",
        "super::super::run::verify()",
    ] {
        assert_eq!(violations("model", code, 2), ["run"], "{code}");
    }
    assert_eq!(
        violations(
            "search",
            "use crate::engine::Machine; use ratatui::Frame;",
            1
        ),
        ["engine", "ratatui"]
    );
}
