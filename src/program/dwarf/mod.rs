//! A file's DWARF: its source lines, and its functions, variables and types.
//!
//! Each half is read when it is first needed. Damage loses only what lies behind it, and is
//! reported in a sentence.

mod debug_files;
mod die;
mod entities;
mod line_table;
mod lines;
mod reader;
mod sections;
mod types;

pub(crate) use debug_files::find_debug_files;
pub use entities::{BitField, Number, Variable};
pub(crate) use entities::{
    BlockId, BlockKind, Count, Defined, DwarfExpression, Entities, Locator, NameDefinition,
    TypeMember,
};
pub(crate) use line_table::{LineTable, SourceDigest};
pub(crate) use lines::LineRow;
pub use lines::SourceLine;
pub(crate) use sections::Loaded;
pub use types::Type;
pub(crate) use types::TypeForm;

use crate::formats::elf::{ByteOrder, Elf};
use sections::Sections;
use std::sync::{Arc, OnceLock};

/// One file's debug sections, and what has been read from them so far.
#[derive(Debug, Default)]
pub struct Dwarf {
    pub(crate) sections: Sections,
    /// The sections of each `.dwo` file.
    pub(crate) split: Vec<Sections>,
    /// Why some or all of it cannot be read, as far as the sections' names show.
    unread: Option<String>,
    pub(crate) loaded: OnceLock<Arc<Loaded>>,
    pub(crate) lines: OnceLock<LineTable>,
    pub(crate) entities: OnceLock<Entities>,
}

impl Dwarf {
    /// Takes the DWARF of `elf`. `debug_files` are those that [`find_debug_files`] found for it.
    pub(super) fn of(elf: &Elf, debug_files: &[Elf]) -> Self {
        let (split, linked): (Vec<_>, Vec<_>) = debug_files
            .iter()
            .partition(|file| debug_files::is_split(file));
        let holder = linked.first().copied().unwrap_or(elf);
        let mut sections = Sections::of(holder);
        let unread = match debug_files::link_of(elf) {
            Some((name, _)) if sections.is_empty() => Some(format!(
                "is in {}, and no file of that name and checksum lies beside it",
                crate::text::name(name)
            )),
            _ if elf.order == ByteOrder::Big && !sections.is_empty() => {
                sections = Sections::default();
                Some("is big-endian, which is not read".into())
            }
            _ if [".gnu_debugaltlink", ".debug_sup"]
                .iter()
                .any(|name| holder.section(name).is_some()) =>
            {
                Some("is partly in a supplementary file of dwz's, which is not read".into())
            }
            _ => None,
        };
        Self {
            sections,
            split: split.into_iter().map(Sections::of).collect(),
            unread,
            ..Self::default()
        }
    }

    pub(crate) fn is_present(&self) -> bool {
        !self.sections.is_empty()
    }

    /// What is wrong with it, as far as it has been read. Each follows "the DWARF of FILE".
    pub fn gaps(&self) -> impl Iterator<Item = String> {
        let entities = self.entities.get();
        let damage = self
            .lines
            .get()
            .and_then(LineTable::damage)
            .or(entities.and_then(|entities| entities.damage));
        let damage = damage.map(|cause| {
            format!(
                "is damaged ({cause}), so source lines or variables are missing; build it again"
            )
        });
        let missing = entities.and_then(|entities| {
            let (first, others) = entities.missing_files.split_first()?;
            let others = match others.len() {
                0 => String::new(),
                count => format!(" and {}", crate::text::counted(count as u64, "other file")),
            };
            Some(format!(
                "is partly in {first}{others}, which was not found or is of another build, so variables are missing; put it beside that file"
            ))
        });
        self.unread.clone().into_iter().chain(damage).chain(missing)
    }
}
