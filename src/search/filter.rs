//! Rules out steps at a glance, so that a long search tries its query on few of them. A filter may
//! pass a step that does not match, but never holds back one that does.

use super::compiled_conditions::CompiledConditions;
use super::phrase::Phrase;
use super::sites::WIDE;
use super::term::Term;
use super::verdict::Verdicts;
use crate::address::Region;
use crate::model::event::{EffectKind, EffectKinds, Event, Step};
use crate::model::{Pattern, Repeats, Scanned, Selector, Summary, Values};
use crate::program::SectionId;
use crate::timeline::{StepFilter, Timeline};
use crate::trace::Result;
use std::ops::Range;

/// The filter of a query's words, and what tries its conditions.
pub struct QueryFilter<'a> {
    words: Filter<'a>,
    conditions: Option<CompiledConditions<'a>>,
}

impl<'a> QueryFilter<'a> {
    pub(super) fn of(term: &'a Term, timeline: &'a Timeline) -> Self {
        Self {
            words: Filter::of(term, timeline),
            conditions: term
                .has_condition()
                .then(|| CompiledConditions::new(term.unwrapped())),
        }
    }
}

impl StepFilter for QueryFilter<'_> {
    #[inline(always)]
    fn passes_step(&mut self, step: &Step) -> bool {
        self.words.passes_step(step)
    }

    fn selector(&self) -> Selector {
        let mut selector = self.words.selector();
        if let Some(conditions) = &self.conditions {
            selector = selector.union(conditions.selector());
        }
        Selector {
            with_registers: self.conditions.is_some() && selector != Selector::NONE,
            ..selector
        }
    }

    fn repeats(&mut self, step: &Step) -> Repeats {
        match &mut self.words {
            _ if self
                .conditions
                .as_ref()
                .is_some_and(|own| own.may_follow(step)) =>
            {
                Repeats::Wanted
            }
            Filter::Phrase(phrase) => phrase.repeats(step),
            words => match words.never_passes(step) {
                true => Repeats::OnlyByValue,
                false => Repeats::Wanted,
            },
        }
    }

    fn begin_chunk(&mut self, timeline: &Timeline, summary: &Summary) -> Result<()> {
        self.words.begin_chunk(timeline, summary)?;
        self.conditions
            .iter_mut()
            .try_for_each(|own| own.begin_chunk(timeline, summary))
    }

    #[inline(always)]
    fn decide(&mut self, timeline: &Timeline, scanned: &Scanned) -> Option<bool> {
        match scanned.event.step() {
            Some(step) => Some(self.conditions.as_mut()?.matches(timeline, scanned, step)),
            None => (!self.words.passes_other(scanned.event)).then_some(false),
        }
    }

    #[inline(always)]
    fn follow(&mut self, scanned: &Scanned) -> Repeats {
        match &mut self.conditions {
            Some(conditions) => conditions.follow(scanned),
            None => Repeats::Wanted,
        }
    }
}

enum Filter<'a> {
    All(Vec<Self>),
    Any(Vec<Self>),
    /// The selector says all that the filter can.
    Selected(Selector),
    Executes(Region),
    Value(i64),
    Reads(Region),
    /// Words that an instruction's address or code may settle. The selector holds all that they can match.
    Settled(Selector, Verdicts<'a>),
    Phrase(Phrase<'a>),
    /// An overlay, and whether it may be in memory during this chunk.
    Resident {
        section: SectionId,
        is_possible: bool,
    },
}

impl<'a> Filter<'a> {
    fn of(term: &'a Term, timeline: &'a Timeline) -> Self {
        let each = |terms: &'a [Term]| terms.iter().map(|term| Self::of(term, timeline));
        let term = term.unwrapped();
        let settled = |selector| Self::Settled(selector, Verdicts::new(term, timeline));
        match term {
            Term::Any(terms) if let Some(region) = sole_region_read(terms) => Self::Reads(region),
            Term::All(terms) => {
                let parts: Vec<_> = each(terms)
                    .filter(|one| !matches!(one, Self::Selected(Selector::ALL)))
                    .collect();
                if parts.len() > 1 {
                    return Self::All(parts);
                }
                parts
                    .into_iter()
                    .next()
                    .unwrap_or(Self::Selected(Selector::ALL))
            }
            Term::Any(terms) => Self::Any(each(terms).collect()),
            Term::Kinds(kinds) => Self::Selected(Selector::of_events(*kinds)),
            Term::Named(register) => Self::Selected(Selector {
                results: 1 << register.number(),
                ..Selector::NONE
            }),
            Term::Writes(span) => Self::Selected(Selector::storing(span.region)),
            Term::Host
            | Term::Concerns(_)
            | Term::Finding(_)
            | Term::Failure
            | Term::Warning
            | Term::Reloc(_)
            | Term::RelocType(_)
            | Term::Role(_)
            | Term::Window(_)
            | Term::Biased
            | Term::Windows(..)
            | Term::OfEntry(_) => Self::Selected(Selector::NONE),
            Term::Executes(region) => Self::Executes(*region),
            Term::Value(value) => Self::Value(*value),
            Term::Reads(span) => Self::Reads(span.region),
            Term::Op(op, _) => settled(Selector::of_words(op.row().fixed_bits(), op.row().pattern)),
            // Only bundles can match these, so the pattern is one that no scalar word has.
            Term::Mnemonic(_) | Term::Shape(_) => settled(Selector::of_words(0, 1)),
            Term::Not(_) => settled(Selector::ALL),
            Term::Text(text) => Self::Phrase(Phrase::new(text, timeline.symbols())),
            &Term::Resident(section) => Self::Resident {
                section,
                is_possible: true,
            },
            _ => Self::Selected(Selector::ALL),
        }
    }

    fn begin_chunk(&mut self, timeline: &Timeline, summary: &Summary) -> Result<()> {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                for part in parts {
                    part.begin_chunk(timeline, summary)?;
                }
            }
            Self::Resident {
                section,
                is_possible,
            } => *is_possible = timeline.is_ever_resident(summary, *section)?,
            _ => {}
        }
        Ok(())
    }

    /// Whether an event that is not an instruction may match.
    #[inline(never)]
    fn passes_other(&mut self, event: &Event) -> bool {
        match self {
            Self::All(parts) => parts.iter_mut().all(|part| part.passes_other(event)),
            Self::Any(parts) => parts.iter_mut().any(|part| part.passes_other(event)),
            Self::Phrase(phrase) => phrase.may_be_in_other(event),
            _ => true,
        }
    }

    #[inline(never)]
    fn passes_parts(&mut self, step: &Step) -> bool {
        match self {
            Self::All(parts) => parts.iter_mut().all(|part| part.passes_step(step)),
            Self::Any(parts) => parts.iter_mut().any(|part| part.passes_step(step)),
            _ => true,
        }
    }

    fn selector(&self) -> Selector {
        match self {
            Self::Resident {
                is_possible: false, ..
            } => Selector::NONE,
            Self::Executes(_) | Self::Resident { .. } => Selector::ALL,
            Self::Selected(selector) | Self::Settled(selector, _) => *selector,
            Self::All(parts) => parts
                .iter()
                .map(Self::selector)
                .min_by_key(|own| {
                    (
                        own.kinds.0.count_ones(),
                        own.results != 0,
                        *own != Selector::NONE,
                    )
                })
                .unwrap_or(Selector::ALL),
            Self::Any(parts) => parts
                .iter()
                .map(Self::selector)
                .fold(Selector::NONE, Selector::union),
            &Self::Value(value) => {
                let only_if = |kinds: EffectKinds, numbers: Range<i64>| {
                    kinds.0 * u32::from(numbers.contains(&value))
                };
                // A narrow store holds only the low bits of a negative number, and a narrow lane is no word.
                let stores = only_if(Selector::STORES.kinds, i16::MIN.into()..0);
                let lanes = only_if(WIDE, -(1 << 23)..1 << 24);
                Selector {
                    value: Some(Values::of([Pattern::exactly(value as u32)])),
                    ..Selector::of(EffectKinds(stores | lanes))
                }
            }
            &Self::Reads(region) => Selector::loading(region),
            Self::Phrase(phrase) => Selector {
                value: phrase.values(),
                ..Selector::ALL
            },
        }
    }

    /// Whether no run of this instruction can pass, whatever its values.
    fn never_passes(&mut self, step: &Step) -> bool {
        match self {
            Self::All(parts) => parts.iter_mut().any(|part| part.never_passes(step)),
            Self::Any(parts) => parts.iter_mut().all(|part| part.never_passes(step)),
            Self::Settled(_, verdicts) => verdicts.rule_out(step),
            Self::Executes(region) => !region.contains(step.pc),
            Self::Selected(selector) => *selector == Selector::NONE,
            _ => false,
        }
    }

    #[inline(always)]
    fn passes_step(&mut self, step: &Step) -> bool {
        match self {
            Self::Selected(selector) => selector.selects(step),
            Self::Executes(region) => region.contains(step.pc),
            &mut Self::Value(value) => step.produces(value),
            Self::Reads(region) => step.any_effect(|effect| {
                may_reach(effect.second, effect.shape.width(), *region)
                    && (effect.shape.is(EffectKind::Load) | effect.shape.is(EffectKind::Read))
            }),
            Self::Settled(selector, verdicts) => selector.selects(step) && !verdicts.rule_out(step),
            Self::Phrase(phrase) => phrase.may_be_in(step),
            Self::Resident { is_possible, .. } => *is_possible,
            Self::All(_) | Self::Any(_) => self.passes_parts(step),
        }
    }
}

/// The one region that all of `terms` read, if there is one. A `read:` has a term for each bank,
/// and the filter does not tell the banks apart.
fn sole_region_read(terms: &[Term]) -> Option<Region> {
    let region = |term: &Term| {
        if let Term::Reads(span) = term {
            Some(span.region)
        } else {
            None
        }
    };
    region(terms.first()?).filter(|&first| terms.iter().all(|term| region(term) == Some(first)))
}

/// Whether an access has a byte in `region`.
#[inline(always)]
fn may_reach(address: u32, width: u8, region: Region) -> bool {
    let last = address.wrapping_add(width.into()).wrapping_sub(1);
    u64::from(last.wrapping_sub(region.base.0)) < u64::from(region.size) + u64::from(width)
}
