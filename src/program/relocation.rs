//! Relocations, and what they refer to.

use super::pointee::{Pointee, ReferentId, Relocation};
use super::{FileId, Program, Section};
use crate::address::LinkAddr;
use crate::formats::elf::{FileKind, RelocType};

fn with_addend(name: &str, addend: u32) -> String {
    match addend as i32 {
        0 => name.to_owned(),
        below @ -0x1_0000..0 => format!("{name}-{:#x}", -below),
        _ => format!("{name}+{addend:#x}"),
    }
}

impl Program {
    /// What a relocation refers to. `word` is what the file holds at the site.
    pub(crate) fn target_of(
        &self,
        file: FileId,
        relocation: &Relocation,
        word: Option<[u8; 4]>,
    ) -> Pointee {
        let is_unlinked = self[file].kind == FileKind::Object;
        let adds = relocation.kind == RelocType::RELATIVE
            || (is_unlinked && relocation.kind.adds_to_word());
        let held = word
            .filter(|_| adds)
            .map_or(0, |word| self[file].order.read(word));
        let addend = relocation.addend.wrapping_add(held);
        let Some(symbol) = relocation.referent else {
            let moved = self.spot_linked_at(file, LinkAddr(addend));
            return moved.map_or(Pointee::Number(addend), Pointee::At);
        };
        match self[file].referents[symbol.0 as usize].spot {
            Some(spot) => Pointee::At(spot.with_address(spot.address + addend)),
            None => Pointee::External {
                file,
                symbol,
                addend,
            },
        }
    }

    /// Writes a relocation as `#3 R_XTENSA_32 table+0x8`, or with its target if it names no symbol.
    pub fn relocation_text(
        &self,
        file: FileId,
        section: Option<&Section>,
        relocation: &Relocation,
    ) -> String {
        let word = section.and_then(|section| section.word_at(relocation.site));
        let target = match relocation.referent {
            Some(symbol) => self.external_name(file, symbol, relocation.addend),
            None if relocation.kind == RelocType::RELATIVE && word.is_none() => String::new(),
            None => self.describe(self.target_of(file, relocation, word)),
        };
        format!("#{} {} {target}", relocation.number, relocation.kind)
            .trim_end()
            .to_owned()
    }

    pub(crate) fn external_name(&self, file: FileId, symbol: ReferentId, addend: u32) -> String {
        let name = &self[file].referents[symbol.0 as usize].name;
        with_addend(
            crate::text::demangled(name).as_ref().unwrap_or(name),
            addend,
        )
    }
}
