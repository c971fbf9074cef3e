//! One line of a listing, and its text.

use super::layout::string_length;
use super::section::ItemShape;
use super::{Pointee, Program, SectionKind, Spot};
use crate::address::{Addr, Region};
use crate::isa::{Decoded, Syntax, TokenKind, word_of};
use crate::text;

/// What a line of a listing holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ItemKind {
    /// A single instruction.
    Instruction,
    /// A FLIX bundle, which has an operation in each of its slots.
    Bundle,
    /// A word, a string, a run of zeros or other bytes.
    Data,
    /// Zeros that fill a gap in the code.
    Padding,
}

/// What an item does with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum ReferenceUse {
    /// It calls the address.
    #[strum(to_string = "calls")]
    Call,
    /// It jumps or branches to the address.
    #[strum(to_string = "jumps")]
    Jump,
    /// It writes to the memory at the address.
    #[strum(to_string = "stores")]
    Store,
    /// It reads the memory at the address.
    #[strum(to_string = "loads")]
    Load,
    /// It puts the address in a register.
    #[strum(to_string = "takes")]
    Take,
    /// It is a word that holds the address.
    #[strum(to_string = "holds")]
    Hold,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    pub usage: ReferenceUse,
    pub target: Pointee,
    /// Whether an operand shows it. Any other was worked out from a register or a relocation.
    pub(crate) is_operand: bool,
}

/// One line of a listing: an instruction, a bundle, some data or padding.
#[derive(Clone, Debug)]
pub struct Item {
    /// Where its first byte lies.
    pub spot: Spot,
    /// How many bytes it covers.
    pub length: u32,
    /// The item's bytes, which are empty in a section that takes no room in the file.
    pub bytes: Vec<u8>,
    pub(crate) shape: ItemShape,
    /// The instruction or the bundle, or `None` for data and padding.
    pub decoded: Option<Decoded>,
    pub(crate) references: Vec<Reference>,
    /// What a relocation will put in place of the encoded target, if this is in an object file.
    pub(super) linked_target: Option<Pointee>,
}

fn directive(name: &str, kind: TokenKind, operands: impl IntoIterator<Item = String>) -> Syntax {
    let mut syntax = Syntax::of(TokenKind::Mnemonic, name);
    operands
        .into_iter()
        .for_each(|operand| syntax.push_operand(kind, operand));
    syntax
}

fn quoted(bytes: &[u8]) -> String {
    format!(
        "\"{}\"",
        bytes.strip_suffix(&[0]).unwrap_or(bytes).escape_ascii()
    )
    .replace("\\'", "'")
}

impl Item {
    /// The addresses that it covers.
    pub fn region(&self) -> Region {
        Region::new(self.spot.address, self.length)
    }

    /// Whether it is an instruction, a bundle, data or padding.
    pub fn kind(&self) -> ItemKind {
        match self.decoded {
            Some(decoded) if decoded.is_bundle() => ItemKind::Bundle,
            Some(_) => ItemKind::Instruction,
            None if self.shape == ItemShape::Padding => ItemKind::Padding,
            None => ItemKind::Data,
        }
    }

    /// Whether every operation in it has a name.
    pub fn is_known(&self) -> bool {
        self.decoded.is_none_or(|decoded| decoded.is_known())
    }

    /// Where a reader would go from here: to what it calls or jumps to, or else to what it refers
    /// to.
    pub fn destination(&self) -> Option<Pointee> {
        let leads_somewhere =
            |reference: &&Reference| !matches!(reference.target, Pointee::Number(_));
        let rank = |reference: &&Reference| {
            (
                reference.usage.min(ReferenceUse::Store),
                reference.is_operand,
            )
        };
        self.references
            .iter()
            .filter(leads_somewhere)
            .min_by_key(rank)
            .map(|reference| reference.target)
    }

    /// What the address that its operand encodes stands for.
    pub fn operand(&self, program: &Program, encoded: Addr) -> Pointee {
        self.linked_target
            .unwrap_or_else(|| program.resolve(self.spot.section, encoded))
    }

    /// The item's text, as tokens. `describe` gives the words for a target.
    pub fn syntax(&self, program: &Program, describe: &dyn Fn(Pointee) -> String) -> Syntax {
        if let Some(decoded) = self.decoded {
            return decoded.syntax(self.spot.address, &|address: Addr| {
                describe(self.operand(program, address))
            });
        }
        let number = TokenKind::Number;
        match self.shape {
            ItemShape::Word => {
                directive(".word", number, [format!("{:#010x}", word_of(&self.bytes))])
            }
            ItemShape::Text if self.bytes.ends_with(&[0]) => {
                directive(".asciz", number, [quoted(&self.bytes)])
            }
            ItemShape::Text => directive(".ascii", number, [quoted(&self.bytes)]),
            ItemShape::Zeros => directive(".space", number, [self.length.to_string()]),
            ItemShape::Padding => Syntax::of(
                TokenKind::Unknown,
                format!("(padding, {})", text::counted(self.length, "byte")),
            ),
            ItemShape::Bytes | ItemShape::Instruction => directive(
                ".byte",
                number,
                self.bytes.iter().map(|byte| format!("{byte:#04x}")),
            ),
        }
    }

    /// What its operands do not show: the whole of a `const16` pair, a literal's value, where a
    /// `callx8` goes.
    pub fn note(&self, program: &Program, describe: &dyn Fn(Pointee) -> String) -> Option<String> {
        let worked_out = self
            .references
            .iter()
            .filter(|reference| !reference.is_operand);
        let note = |reference: &Reference| {
            let text = reference
                .target
                .spot()
                .filter(|_| matches!(reference.usage, ReferenceUse::Take | ReferenceUse::Hold));
            match text.and_then(|spot| program.string_at(spot)) {
                Some(text) => format!("{} {text}", describe(reference.target)),
                None => describe(reference.target),
            }
        };
        // In a bundle it must be clear which slot a note is about.
        let has_several = worked_out.clone().count() > 1;
        let with_verb = |one: &Reference| {
            if has_several {
                format!("{} {}", one.usage, note(one))
            } else {
                note(one)
            }
        };
        let notes: Vec<_> = worked_out.map(with_verb).collect();
        (!notes.is_empty()).then(|| notes.join("; "))
    }
}

impl Program {
    fn string_at(&self, spot: Spot) -> Option<String> {
        let section =
            Some(&self[spot.section?]).filter(|section| section.kind == SectionKind::Data)?;
        let bytes = section.bytes_in(Region::new(spot.address, u32::MAX));
        let text = &bytes[..string_length(bytes)?];
        Some(quoted(text) + if text.ends_with(&[0]) { "" } else { "..." })
    }
}
