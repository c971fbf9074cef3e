//! Groups the wrong bytes of an image by what explains them, since one mistake can make thousands.

use super::causes::Mistake;
use super::mismatch::{ByteCause, Mismatch, image_mismatches};
use crate::address::Region;
use crate::isa::{flix, word_of};
use crate::model::event::{Event, Half, Header, Kind};
use crate::model::{EventIndex, Origin};
use crate::target::Side;
use crate::text::{counted, grouped};
use crate::timeline::{Relocation, Timeline, first_of_kind};
use crate::trace::{Result, TraceError};
use strum::VariantArray;

/// A group keeps so many of its mismatches.
const MOST_KEPT: usize = 16;
/// What a relocation patches, in the order of [`class_of`].
const CLASSES: [&str; 3] = ["high halves", "low halves", "words"];

/// Wrong bytes that have one explanation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MismatchGroup {
    /// What they are and what explains them. A group of one relocation or one stretch has none.
    pub headline: Option<String>,
    /// The mismatches to show: all those of a group of one, and else the first few.
    pub examples: Vec<Mismatch>,
    /// How many bytes are wrong.
    pub bytes: u64,
}

/// A relocation whose value is wrong in their image, or which straddles two words.
struct Suspect {
    splice: EventIndex,
    /// The bytes of the image that the loader reads for it.
    region: Region,
    class: usize,
    is_straddling: bool,
    /// One bit for each [`Mistake`] that gives their bytes.
    fitting: u16,
    /// Their word or half, less ours.
    error: i64,
}

fn class_of(relocation: &Relocation) -> usize {
    match relocation
        .splice
        .as_ref()
        .and_then(|splice| splice.form.field())
    {
        Some((_, Half::High)) => 0,
        Some((_, Half::Low)) => 1,
        None => 2,
    }
}

#[derive(Default)]
struct Survey {
    /// These are sorted by their place in the image.
    suspects: Vec<Suspect>,
    totals: [u64; CLASSES.len()],
    /// For each mistake, the wrong relocations that it explains, less the right ones that it would have got wrong.
    scores: [i64; Mistake::VARIANTS.len()],
}

impl Survey {
    fn of(timeline: &Timeline, header: &Header, theirs: &[u8]) -> Result<Self> {
        let mut survey = Self::default();

        let (descriptor, end) = (
            first_of_kind(timeline, Kind::Descriptor)?,
            first_of_kind(timeline, Kind::Header)?.map_or(timeline.end(), |own| own.index),
        );
        let Some(Event::Descriptor(descriptor)) = descriptor.as_deref() else {
            return Ok(survey);
        };
        timeline.each_relocation(|relocation| {
            let Some(splice) = relocation
                .splice
                .as_ref()
                .filter(|_| relocation.index < end)
            else {
                return;
            };
            let offset = splice.region().base - timeline.target().window(splice.side).base;
            let region = Region::new(header.part(splice.side).base + offset, splice.region().size);
            let Some(found) = theirs
                .get(region.base.0 as usize..region.end() as usize)
                .map(flix::bits_of)
            else {
                return;
            };
            let (right, class, mut fitting) =
                (flix::bits_of(&splice.after()), class_of(relocation), 0);
            let is_wrong = (found ^ right) & splice.mask() != 0;
            for &mistake in Mistake::VARIANTS {
                let Some((bits, mask)) = mistake.bits(relocation, descriptor) else {
                    continue;
                };
                let fits = (found ^ bits) & mask == 0;
                fitting |= u16::from(fits && is_wrong) << mistake as u16;
                survey.scores[mistake as usize] +=
                    i64::from(fits && is_wrong) - i64::from(!fits && !is_wrong);
            }
            let value = |bits: u128| match splice.form.field() {
                Some((immediate, _)) => i64::from(immediate.read(bits)),
                None => i64::from((bits >> splice.shift()) as u32),
            };
            survey.totals[class] += 1;
            survey
                .suspects
                .extend((is_wrong || relocation.is_straddling()).then(|| Suspect {
                    splice: relocation.index + relocation.later_events(),
                    region,
                    class,
                    is_straddling: relocation.is_straddling(),
                    fitting,
                    error: value(found) - value(right),
                }));
        })?;
        survey.suspects.sort_by_key(|suspect| suspect.region.base);
        Ok(survey)
    }

    /// The suspects whose bytes hold `offset`.
    fn at(&self, offset: u32) -> impl Iterator<Item = &Suspect> + Clone {
        let before = &self.suspects[..self
            .suspects
            .partition_point(|own| own.region.base.0 <= offset)];
        before
            .iter()
            .rev()
            .take(flix::LONGEST)
            .filter(move |own| u64::from(offset) < own.region.end())
    }

    fn best_mistake(&self, suspect: &Suspect) -> Option<Mistake> {
        let fitting = Mistake::VARIANTS
            .iter()
            .copied()
            .filter(|&own| suspect.fitting >> own as u16 & 1 == 1);
        fitting.min_by_key(|&own| -self.scores[own as usize])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Relocations(usize, Option<Mistake>),
    BesideStraddling,
    /// Poison for which they have zeros.
    Cleared,
    /// The header's fields that a published description has wrong, when theirs follow that.
    MisreadHeader,
    Plain(ByteCause),
}

struct Gathered {
    key: Key,
    kept: Vec<(Option<EventIndex>, Mismatch)>,
    /// How many relocations or stretches it has, and the splice of the last relocation.
    members: u64,
    last: Option<EventIndex>,
    bytes: u64,
    /// By how much every value is off, if that is the same for all.
    error: Option<i64>,
}

impl Gathered {
    fn headline(&self, survey: &Survey) -> String {
        let (count, stretches) = (
            grouped(self.members),
            format!(
                "{} in {}",
                counted(self.bytes, "byte"),
                counted(self.members, "place")
            ),
        );
        match self.key {
            Key::Relocations(class, mistake) => {
                let share = match survey.totals[class] {
                    total if total == self.members => format!("all {count}"),
                    total => format!("{count} of the {}", grouped(total)),
                };
                let cause = match (mistake, self.error) {
                    (Some(mistake), _) => mistake.to_string(),
                    (_, Some(error)) => format!(
                        "each is {:#x} too {}",
                        error.abs(),
                        if error > 0 { "high" } else { "low" }
                    ),
                    _ => "none of the usual mistakes explains them".into(),
                };
                format!("{share} {}: {cause}", CLASSES[class])
            }
            Key::BesideStraddling => {
                format!("{stretches} beside straddling words: as if the keep masks were wrong")
            }
            Key::Cleared => format!(
                "{stretches} of poison: as if scratch were filled with zeros, and not with 0xa5"
            ),
            Key::MisreadHeader => format!(
                "{count} header fields: as if 0x0c were the code's size rounded to 32, and 0x14 a 64-bit start symbol"
            ),
            Key::Plain(ByteCause::Segment(side, origin)) => {
                format!("{stretches} of {side} that is {origin}, and that no relocation changes")
            }
            Key::Plain(_) => stretches,
        }
    }

    fn finish(mut self, survey: &Survey) -> MismatchGroup {
        const MOST_UNEXPLAINED: usize = 4;
        let headline = (self.members > 1).then(|| self.headline(survey));
        if headline.is_some() {
            let is_explained = !matches!(
                self.key,
                Key::Plain(_) | Key::Relocations(_, None) | Key::MisreadHeader
            );
            self.kept
                .dedup_by(|next, one| next.0.is_some() && next.0 == one.0);
            self.kept
                .truncate(if is_explained { 1 } else { MOST_UNEXPLAINED });
        }
        MismatchGroup {
            headline,
            examples: self
                .kept
                .into_iter()
                .map(|(_, mismatch)| mismatch)
                .collect(),
            bytes: self.bytes,
        }
    }
}

/// Compares `theirs` with the image that `header` heads. The groups are in the order of their first bytes.
pub fn mismatch_groups(
    timeline: &Timeline,
    header: &Header,
    theirs: &[u8],
) -> Result<Vec<MismatchGroup>> {
    let survey = Survey::of(timeline, header, theirs)?;
    let field = |offset: usize| theirs.get(offset..offset + 4).map(word_of);
    let is_misread = field(0x0C) == Some(header.data_offset() - Header::SIZE)
        && field(0x14) == Some(header.start.0);
    let mut groups: Vec<Gathered> = Vec::new();
    image_mismatches(timeline, header, theirs, |mismatch| {
        let mut near = survey.at(mismatch.offset);
        let suspect = match mismatch.cause {
            ByteCause::Splice(index) => near.clone().find(|own| own.splice == index),
            _ => near.clone().find(|own| {
                matches!(
                    survey.best_mistake(own),
                    Some(Mistake::AsScalar | Mistake::AlignedPath)
                )
            }),
        };
        let key = match (suspect, mismatch.cause) {
            (Some(own), _) => Key::Relocations(own.class, survey.best_mistake(own)),
            (_, ByteCause::Segment(..)) if near.any(|own| own.is_straddling) => {
                Key::BesideStraddling
            }
            (_, ByteCause::Segment(Side::Code | Side::Data, Origin::Poison))
                if theirs[mismatch.offset as usize] == 0 =>
            {
                Key::Cleared
            }
            (_, ByteCause::HeaderField(0x0C | 0x14..)) if is_misread => Key::MisreadHeader,
            (_, ByteCause::Splice(_)) => Key::Relocations(CLASSES.len() - 1, None),
            (_, cause) => Key::Plain(cause),
        };
        let (splice, error) = suspect.map(|own| (own.splice, own.error)).unzip();
        let position = groups
            .iter()
            .position(|group| group.key == key)
            .unwrap_or_else(|| {
                groups.push(Gathered {
                    key,
                    kept: Vec::new(),
                    members: 0,
                    last: None,
                    bytes: 0,
                    error,
                });
                groups.len() - 1
            });
        let group = &mut groups[position];
        let is_same_field = matches!(mismatch.cause, ByteCause::HeaderField(_))
            && group
                .kept
                .last()
                .is_some_and(|(_, last)| last.cause == mismatch.cause);
        group.members += u64::from(!is_same_field && (splice.is_none() || group.last != splice));
        group.bytes += u64::from(mismatch.length);
        (group.last, group.error) = (splice, group.error.filter(|_| group.error == error));
        if group.kept.len() < MOST_KEPT {
            group.kept.push((splice, mismatch));
        }
        Ok::<_, TraceError>(())
    })?;
    Ok(groups
        .into_iter()
        .map(|group| group.finish(&survey))
        .collect())
}
