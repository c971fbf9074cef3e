//! What a query comes to for a whole chunk, or for every run of one instruction, where that can be told.

use super::sites::Sites;
use super::term::Term;
use crate::address::Addr;
use crate::isa::Code;
use crate::model::event::{EffectKinds, Event, Step};
use crate::model::{EventIndex, Summary};
use crate::timeline::Timeline;

impl Term {
    /// Whether it matches, from what `of_word` can tell about each word. It is `None` if that is not enough.
    fn verdict(&self, of_word: &impl Fn(&Self) -> Option<bool>) -> Option<bool> {
        match self {
            Self::All(terms) | Self::Any(terms) => {
                let decisive = matches!(self, Self::Any(_));
                let mut verdict = Some(!decisive);
                for term in terms {
                    match term.verdict(of_word) {
                        Some(own) if own == decisive => return Some(own),
                        own => verdict = own.and(verdict),
                    }
                }
                verdict
            }
            Self::Not(term) => term.verdict(of_word).map(|matches| !matches),
            word => of_word(word),
        }
    }

    /// Whether every event of the chunk is sure to match.
    pub(super) fn matches_all_of(&self, summary: &Summary) -> bool {
        let of_word = |word: &Self| match *word {
            _ if !word.may_match(summary, None) => Some(false),
            Self::Phase(_) => Some(true),
            Self::Events(range) if range.intersection(summary.events) == summary.events => {
                Some(true)
            }
            Self::Core(_) if summary.sole_core().is_some() && !summary.has_host_events => {
                Some(true)
            }
            _ => None,
        };
        self.verdict(&of_word) == Some(true)
    }

    /// Whether no run of the instruction of `step` can match, whatever its core and its values.
    fn rules_out(&self, timeline: &Timeline, step: &Step) -> bool {
        let event = Event::Step(step.clone());
        let of_word = |word: &Self| {
            let is_settled =
                word.asks_about_code() || (word.asks_about_effects() && step.has_fixed_effects());
            is_settled.then(|| word.matches(timeline, EventIndex::FIRST, &event))
        };
        self.verdict(&of_word) == Some(false)
    }
}

/// Remembers which instructions a term rules out.
pub(super) struct Verdicts<'a> {
    term: &'a Term,
    timeline: &'a Timeline,
    known: Sites<(Addr, EffectKinds, Code, bool)>,
}

impl<'a> Verdicts<'a> {
    pub fn new(term: &'a Term, timeline: &'a Timeline) -> Self {
        Self {
            term,
            timeline,
            known: Sites::new(),
        }
    }

    #[inline]
    pub fn rule_out(&mut self, step: &Step) -> bool {
        match self.known.place(step, 0) {
            Some((pc, kinds, code, is_ruled_out))
                if (*pc, *kinds) == (step.pc, step.effect_kinds()) && step.has_code(code) =>
            {
                *is_ruled_out
            }
            place => {
                let is_ruled_out = self.term.rules_out(self.timeline, step);
                *place = Some((step.pc, step.effect_kinds(), step.code(), is_ruled_out));
                is_ruled_out
            }
        }
    }
}
