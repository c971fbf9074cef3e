//! Finds which FLIX encoding a file's code is in, or that it is for another core.

use super::choice::{Evidence, FlixChoice};
use super::{Builder, File, FileId, Placing, Program, SectionKind};
use crate::formats::elf::Elf;
use crate::isa::flix::{Bundle, Encoding};
use crate::isa::{Dialect, scalar_length};
use crate::program::ItemShape;

/// This much code is enough to judge by, and keeps opening quick.
const SAMPLE_BYTES: usize = 256 << 10;
/// Fewer named operations than this can be chance.
const FEWEST_OPERATIONS: u32 = 4;

impl File {
    /// Sentences that say what the file is, and what the loader needs instead if it cannot take it.
    pub fn kind_sentences(&self) -> Vec<String> {
        let core = self
            .core
            .label()
            .filter(|_| self.core.is_q7())
            .map_or(String::new(), |core| format!(" for {core}"));
        let limits = (self.dialect == Dialect::OtherCore).then_some(
            "Only what is the same on every Xtensa core is listed; its bundles are not Vision Q7 \
             bundles.",
        );
        let notes = limits
            .into_iter()
            .chain(self.kind.loader_needs())
            .map(str::to_owned);
        [format!("It is {}{core}.", self.kind)]
            .into_iter()
            .chain(notes)
            .collect()
    }
    /// A phrase that gives the file's encoding or its core, and what decided that.
    pub fn dialect_sentence(&self) -> String {
        let Dialect::Q7(encoding) = self.dialect else {
            let name = self
                .core
                .label()
                .map_or(String::new(), |label| format!(", {label}"));
            let reason = match self.evidence {
                Evidence::CoreInfo => "says .xtensa.info",
                _ => "since .xt.prop fits neither FLIX encoding of the Vision Q7",
            };
            return format!("for another core{name}, {reason}");
        };
        let reason = match self.evidence {
            Evidence::Option => "as --flix says",
            Evidence::Properties => "the only one that fits .xt.prop",
            Evidence::Code => "the only one in which the code decodes",
            Evidence::Target | Evidence::CoreInfo => {
                "the target's, as the file does not show its own"
            }
        };
        format!("FLIX encoding {encoding}, {reason}")
    }
}

/// The encoding that a file's own tables or code show, if they do.
pub(crate) fn encoding_shown_by(elf: &Elf) -> Option<Encoding> {
    let mut builder = Builder::new(FlixChoice {
        option: None,
        target: Encoding::B,
    });
    let id = builder
        .add_elf("", elf, &[], elf.kind(), Placing::AsLinked)
        .ok()?;
    let file = &builder.program[id];
    file.dialect
        .encoding()
        .filter(|_| file.evidence != Evidence::Target)
}

/// How well some code decodes in one encoding.
#[derive(Clone, Copy, Debug, Default)]
struct Score {
    bundles: u32,
    /// How many of the bundles have a known operation in every slot.
    known: u32,
    /// How many operations those bundles hold.
    operations: u32,
}

impl Score {
    fn share(self) -> f64 {
        f64::from(self.known) / f64::from(self.bundles.max(1))
    }

    fn clearly_beats(self, other: Self) -> bool {
        self.operations >= FEWEST_OPERATIONS && self.share() >= 0.1 && self.known > 3 * other.known
    }
}

impl Program {
    pub(super) fn find_dialect(&self, file: FileId, choice: FlixChoice) -> (Dialect, Evidence) {
        if let Some(encoding) = choice.option {
            return (Dialect::Q7(encoding), Evidence::Option);
        }
        if !self[file].core.is_q7() {
            return (Dialect::OtherCore, Evidence::CoreInfo);
        }
        let fits = |encoding| {
            self[file]
                .sections
                .iter()
                .all(|&id| self[id].fits(encoding))
        };
        match Encoding::BOTH.map(fits) {
            [false, false] => return (Dialect::OtherCore, Evidence::Properties),
            [true, false] => return (Dialect::Q7(Encoding::A), Evidence::Properties),
            [false, true] => return (Dialect::Q7(Encoding::B), Evidence::Properties),
            [true, true] => {}
        }
        match Encoding::BOTH.map(|encoding| self.score(file, encoding)) {
            [a, b] if a.clearly_beats(b) => (Dialect::Q7(Encoding::A), Evidence::Code),
            [a, b] if b.clearly_beats(a) => (Dialect::Q7(Encoding::B), Evidence::Code),
            _ => (Dialect::Q7(choice.target), Evidence::Target),
        }
    }

    fn score(&self, file: FileId, encoding: Encoding) -> Score {
        let mut score = Score::default();
        let mut room = SAMPLE_BYTES;
        let sections = self[file].sections.iter().map(|&id| &self[id]);
        for section in sections.filter(|section| section.kind == SectionKind::Code) {
            let length = section.bytes.len().min(room);
            room -= length;
            for piece in self.lay_out(section, length, Dialect::Q7(encoding)) {
                let bytes = section.bytes_in(piece.region);
                if piece.shape == ItemShape::Instruction && scalar_length(bytes[0]).is_none() {
                    let operations = Bundle::decode(bytes, encoding).operations();
                    score.bundles += 1;
                    if operations.iter().all(Option::is_some) {
                        score.known += 1;
                        score.operations += operations.len() as u32;
                    }
                }
            }
        }
        score
    }
}
