//! The options that name tiles, and the inputs and windows that follow from them.

use super::contents::file_name;
use crate::address::{Addr, Region};
use crate::files::file_and_place;
use crate::files::{self, MIB};
use crate::formats::element::Element;
use crate::formats::npy::Array;
use crate::recipe::{ExpectedTile, Input, LoadedFile, MAX_LOADED, MOST_AXES, Recipe, Tile};
use crate::session::error::Result;
use crate::target::{PARTITION_SIZE, SBUF_SIZE, Target};
use crate::text::{self, number};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use strum::VariantNames;

/// A window that is mapped for a tile outside SBUF is a multiple of this.
const WINDOW: u64 = 16 * MIB;
const MOST_TILES: usize = 256;
const MOST_ROWS: u32 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    File(PathBuf),
    /// A type and a shape, and whether the tile is filled with zeros.
    Blank(Element, Vec<u32>, bool),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct TileOption {
    name: String,
    pub source: Source,
    start: Addr,
    pitch: Option<u32>,
}

/// Splits `NAME=REST`.
pub(super) fn named(word: OsString) -> Result<(String, PathBuf), String> {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=');
    let (name, rest) = parts
        .next()
        .zip(parts.next())
        .ok_or("expected a name and =, as in y=y.npy")?;
    let name = String::from_utf8_lossy(name).trim().to_owned();
    if !name.starts_with(|c: char| !c.is_ascii_digit())
        || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err("a tile's name is one that C would take, such as x or partial_sums".into());
    }
    Ok((name, OsStr::from_bytes(rest).into()))
}

fn source(path: PathBuf) -> Result<Source, String> {
    let word = path.to_string_lossy().to_ascii_lowercase();
    let form = word.strip_prefix("zeros:");
    let Some((name, shape)) = form
        .unwrap_or(&word)
        .split_once(':')
        .filter(|_| !word.ends_with(".npy"))
    else {
        return Ok(Source::File(path));
    };
    let element = name.parse().map_err(|_| {
        format!(
            "`{}` is not a type; use one of {}",
            text::printable(name),
            Element::VARIANTS.join(", ")
        )
    })?;
    let shape = shape
        .split('x')
        .map(|count| count.parse().ok().filter(|&count| count > 0))
        .collect::<Option<_>>();
    Ok(Source::Blank(
        element,
        shape.ok_or("a shape is decimal counts from 1 up, as in 128x64")?,
        form.is_some(),
    ))
}

pub(super) fn tile(word: OsString) -> Result<TileOption, String> {
    let (name, rest) = named(word)?;
    let (path, place) = file_and_place(rest.as_os_str()).ok_or(
        "expected NAME=SOURCE@ADDRESS, such as x=x.npy@0xD0000200 or y=int32:32x16@0xD0000400",
    )?;
    let (start, pitch) = place
        .split_once(':')
        .map_or((&*place, None), |(start, pitch)| (start, Some(pitch)));
    Ok(TileOption {
        name,
        source: source(path)?,
        start: Addr(number(start)?),
        pitch: pitch.map(number).transpose()?,
    })
}

/// Reads an array, and gives its elements apart, as an input under the file's name.
fn read(path: &Path) -> Result<(Element, Vec<u32>, Input)> {
    let array = Array::parse(files::read(path, MAX_LOADED)?)
        .map_err(|cause| refusal!("{} cannot be used: {cause}", text::path(path)))?;
    let name = file_name(path);
    Ok((array.element, array.shape, Input::new(&name, array.bytes)))
}

/// Maps a window for the tile, unless one holds it.
fn map_window(tile: &Tile, target: &mut Target, sbuf: Addr) -> Result<()> {
    let (name, extent) = (&tile.name, tile.extent());
    if target.window_at(tile.start).is_none() {
        let (first, end) = (
            u64::from(extent.base.0) / WINDOW * WINDOW,
            extent.end().next_multiple_of(WINDOW),
        );
        target.memories.push(match target.is_in_sbuf(tile.start) {
            true => Region::new(sbuf, SBUF_SIZE),
            false => Region::new(Addr(first as u32), (end - first) as u32),
        });
    }
    let Some(window) = target.window_at(tile.start) else {
        refuse!("--tile {name}: {extent} does not fit in memory; give it a shorter pitch");
    };

    if !window.holds(extent) {
        refuse!(
            "--tile {name}: it reaches from {extent}, and its window is {window}; make it smaller, move it, or map more with --memory"
        );
    }
    target.validate().map_err(|cause| {
        refusal!("--tile {name}: it lies in no window, and none can be mapped there, since {cause}")
    })
}

fn refuse_overlaps(tiles: &[Tile]) -> Result<()> {
    let mut rows = Vec::from_iter(
        tiles
            .iter()
            .flat_map(|tile| tile.regions().map(move |row| (row, tile))),
    );
    rows.sort_by_key(|(row, _)| row.base);
    match rows
        .array_windows()
        .find(|[(one, _), (next, _)]| one.overlaps(*next))
    {
        Some([(_, one), (row, other)]) => refuse!(
            "--tile: {} and {} overlap at {}; move one of them",
            one.name,
            other.name,
            row.base
        ),
        None => Ok(()),
    }
}

/// Adds the tiles to `recipe`, with their inputs and their windows.
pub(super) fn add(
    options: &[TileOption],
    expected: &[(String, PathBuf)],
    recipe: &mut Recipe,
) -> Result<()> {
    let Recipe {
        target,
        options: run,
        ..
    } = recipe;
    let mut taken: u64 = run
        .loads
        .iter()
        .map(|load| load.input.bytes.len() as u64)
        .sum();
    for TileOption {
        name,
        source,
        start,
        pitch,
    } in options
    {
        let Some(sbuf) = target.runtime.as_ref().map(|runtime| runtime.sbuf) else {
            refuse!(
                "--tile is for kernels on trn3, and this run is on {}; use --load, or --target trn3",
                target.name
            );
        };
        let (element, shape, input) = match source {
            Source::File(path) => {
                read(path).map(|(element, shape, input)| (element, shape, Some(input)))?
            }
            Source::Blank(element, shape, _) => (*element, shape.clone(), None),
        };
        let is_output = matches!(source, Source::Blank(.., false));
        let mut tile = Tile {
            name: name.clone(),
            element,
            shape,
            start: *start,
            pitch: 0,
            is_output,
        };
        let size = tile
            .shape
            .iter()
            .fold(u64::from(element.size()), |size, &count| {
                size.saturating_mul(count.into())
            });
        taken = taken.saturating_add(if is_output { 0 } else { size });
        if taken.max(size) > MAX_LOADED {
            refuse!(
                "--tile {name}: with it the inputs are larger than the limit of {} MiB; use smaller ones",
                MAX_LOADED / MIB
            );
        }
        let has_partitions = target.is_in_sbuf(*start) && tile.row_count() > 1;
        tile.pitch = pitch
            .filter(|_| tile.row_count() > 1)
            .unwrap_or(if has_partitions {
                PARTITION_SIZE
            } else {
                tile.rows().size
            });
        if run.tiles.len() == MOST_TILES
            || tile.shape.len() > MOST_AXES
            || (tile.row_count() > MOST_ROWS && !tile.is_dense())
        {
            refuse!(
                "--tile {name}: the limits are {MOST_TILES} tiles, {MOST_AXES} axes, and {MOST_ROWS} rows with gaps between them"
            );
        } else if tile.pitch < tile.rows().size {
            refuse!(
                "--tile {name}: a row has {} bytes, and does not fit the pitch of {:#x}; give a longer one",
                tile.rows().size,
                tile.pitch
            );
        } else if !tile.is_possible() {
            refuse!("--tile {name}: it passes the top of memory; move it, or give a shorter pitch");
        } else if run.tiles.iter().any(|other| other.name == *name) {
            refuse!("--tile: two tiles are called {name}; rename one");
        }
        map_window(&tile, target, sbuf)?;
        if !is_output {
            let input = input.unwrap_or_else(|| {
                Input::new(&format!("the zeros of {name}"), vec![0; size as usize])
            });
            run.loads.push(LoadedFile {
                input,
                place: start.to_string(),
                rows: (!tile.is_dense()).then(|| tile.rows()),
            });
        }
        run.tiles.push(tile);
    }
    refuse_overlaps(&run.tiles)?;
    for (name, path) in expected {
        let Some(tile) = run.tiles.iter().find(|tile| tile.name == *name) else {
            refuse!(
                "--expect-tile: there is no tile {name}; name it with --tile {name}=TYPE:SHAPE@ADDRESS"
            );
        };
        let (element, shape, input) = read(path)?;
        if (element, &shape) != (tile.element, &tile.shape) {
            refuse!(
                "--expect-tile: {name} is {}, and {} is {}; make them the same",
                tile.form(),
                text::path(path),
                element.with_shape(&shape)
            );
        } else if run.expected.iter().any(|known| known.tile == *name) {
            refuse!("--expect-tile: {name} is given twice; leave one out");
        }
        run.expected.push(ExpectedTile {
            tile: name.clone(),
            input,
        });
    }
    Ok(())
}
