//! A file that the host writes into memory, before the run or as an edit.

use crate::address::Rows;
use crate::expr;
use crate::files::{self, MIB};
use crate::formats::npy;
use crate::recipe::{Change, Edit, Input, LoadedFile, MAX_INPUT};
use crate::symbols::Symbols;
use crate::text;
use std::ffi::OsStr;
use std::path::PathBuf;

/// What `FILE@PLACE[:ROW:PITCH]` says.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadOption {
    pub path: PathBuf,
    place: String,
    rows: Option<Rows>,
}

impl LoadOption {
    pub fn parse(word: &OsStr) -> Result<Self, String> {
        let (path, rest) = files::file_and_place(word)
            .ok_or("expected FILE@PLACE, such as tile.bin@0xD0000100:16:0x40000")?;
        let place = text::fields(&rest)[0];
        let rows = rest.get(place.len() + 1..).map(str::parse).transpose()?;
        Ok(Self {
            path,
            place: place.into(),
            rows,
        })
    }

    /// Reads the file, which has at most `limit` bytes. A NumPy file gives its elements.
    pub fn read(&self, limit: u64) -> Result<LoadedFile, String> {
        let Self { path, place, rows } = self;
        let mut bytes = files::read(path, limit).map_err(|error| error.to_string())?;
        if bytes.starts_with(npy::MAGIC)
            && path
                .extension()
                .is_some_and(|own| own.eq_ignore_ascii_case("npy"))
        {
            bytes = npy::elements_of(bytes)
                .map_err(|cause| format!("{} cannot be used: {cause}", text::path(path)))?;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(LoadedFile {
            input: Input::new(&name, bytes),
            place: place.clone(),
            rows: *rows,
        })
    }
}

pub(super) fn change(what: &str, symbols: &Symbols) -> Result<Change, String> {
    let load = LoadOption::parse(what.as_ref())?;
    Ok(Change::Load {
        address: expr::parse_range(&load.place, symbols)?.base,
        file: load.read(MAX_INPUT)?,
    })
}

/// Refuses `edit` if it takes the bytes that a run's edits write past the limit.
pub(super) fn check_room(edit: &Edit, earlier: &[Edit]) -> Result<(), String> {
    let size = |edit: &Edit| match &edit.change {
        Change::Load { file, .. } => file.input.bytes.len() as u64,
        Change::Bytes { bytes, .. } => bytes.len() as u64,
        _ => 0,
    };
    // So many small edits as a run may have come nowhere near the limit.
    if size(edit) > 1024 && earlier.iter().chain([edit]).map(size).sum::<u64>() > MAX_INPUT {
        return Err(format!(
            "a run's edits write at most {} MiB in all; give large inputs with --load",
            MAX_INPUT / MIB
        ));
    }
    Ok(())
}
