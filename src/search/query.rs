//! What a query means. `parse.rs` reads one, and `docs/queries.md` describes the words.

use super::condition::{Landing, Unevaluated};
use super::filter::QueryFilter;
use super::term::Term;
use crate::address::{CoreId, Region};
use crate::expr::StopPoint;
use crate::formats::elf::RelocId;
use crate::model::event::*;
use crate::model::{Aside, EventIndex, EventRange, Footprint, Selector, Span, Summary};
use crate::program::Spot;
use crate::timeline::{ENDINGS, Interest, Probe, StepFilter, Timeline};
use crate::trace::Result;

/// A set of events, for searches, filters and breakpoints alike.
#[derive(Clone, Debug)]
pub struct Query {
    pub(super) text: String,
    pub(super) term: Term,
    /// Remarks on words that may not mean what the user thinks.
    pub(super) hints: Vec<String>,
    /// The instructions before which a match leaves its user.
    pub(super) stops: Vec<StopPoint>,
    pub(super) has_analyses: bool,
}

impl std::fmt::Display for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&self.text)
    }
}

impl Query {
    pub(super) fn new(text: String, term: Term) -> Self {
        Self {
            text,
            term,
            hints: Vec::new(),
            stops: Vec::new(),
            has_analyses: true,
        }
    }

    /// Remarks on the words of the query that may not mean what the user thinks.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    /// A query that matches every event.
    pub fn everything() -> Self {
        Self::new(String::new(), Term::All(Vec::new()))
    }

    /// A query that matches the events of these kinds.
    pub fn kinds(kinds: KindSet) -> Self {
        Self::new(String::new(), Term::Kinds(kinds))
    }

    /// A query for loader statuses, error findings, faults and refusals.
    pub fn failures() -> Self {
        Self::new("error".into(), Term::Failure)
    }

    /// A query for failures and warnings, and for stops and replies, of which some are problems
    /// too.
    pub(super) fn possible_problems() -> Self {
        Self::new(
            String::new(),
            Term::Any(vec![Term::Failure, Term::Warning, Term::Kinds(ENDINGS)]),
        )
    }

    pub(crate) fn instructions_of(core: CoreId) -> Self {
        Self::new(
            String::new(),
            Term::All(vec![Term::Core(core), Term::Kinds(KindSet::INSTRUCTIONS)]),
        )
    }

    /// A query for the instruction at `spot`, while its section is in memory.
    pub fn execution_of(spot: Spot) -> Self {
        let executes = Term::Executes(Region::new(spot.address, 1));
        Self::new(
            format!("pc:{}", spot.address),
            Term::All(
                [executes]
                    .into_iter()
                    .chain(spot.section.map(Term::Resident))
                    .collect(),
            ),
        )
    }

    /// A query for the events about the entry with this number in the RELA table.
    pub fn relocation(number: RelocId) -> Self {
        Self::new(format!("reloc:{number}"), Term::Reloc(number))
    }

    pub(crate) fn any_of<'a>(queries: impl Iterator<Item = &'a Query> + Clone) -> Self {
        Self {
            stops: queries
                .clone()
                .flat_map(|query| query.stops.iter().copied())
                .collect(),
            ..Self::new(
                String::new(),
                Term::Any(queries.map(|query| query.term.clone()).collect()),
            )
        }
    }

    /// Narrows the query to the events that `other` matches too. Its text and its stops stay the
    /// same.
    pub fn and(self, other: Query) -> Self {
        Self {
            term: Term::clause(vec![self.term, other.term]),
            ..self
        }
    }

    /// Makes the query pass over the findings of the analyses, so that it needs no pass over the
    /// run.
    pub(super) fn without_analyses(self) -> Self {
        Self {
            has_analyses: false,
            ..self
        }
    }

    /// Makes a match leave its user on the event itself, as a filter's match must.
    pub fn without_stops(self) -> Self {
        Self {
            stops: Vec::new(),
            ..self
        }
    }

    /// Makes a match of `pc:ADDRESS` leave its user before that instruction, as one of a line does.
    pub fn stopping_before(mut self) -> Self {
        for term in self.term.leaves() {
            if let Term::Executes(region) = term {
                self.stops.push(StopPoint {
                    address: region.base,
                    frame: 0,
                    is_line: true,
                });
            }
        }
        self
    }

    /// Makes `write:` alone ignore the writes that load a file, since those write every variable
    /// once. An assertion uses this, because it is about what the code does.
    pub fn without_loading(mut self) -> Self {
        const LOADING: KindSet = KindSet::of(&[
            Kind::Poison,
            Kind::Segment,
            Kind::Image,
            Kind::Header,
            Kind::Upload,
            Kind::Dma,
            Kind::Firmware,
        ]);
        if let Term::Any(clauses) = &mut self.term {
            for clause in clauses {
                let names_the_loader = clause.has(&|term| {
                    matches!(
                        term,
                        Term::Kinds(_)
                            | Term::Phase(_)
                            | Term::Host
                            | Term::Window(_)
                            | Term::Text(_)
                    )
                });
                if !names_the_loader
                    && clause
                        .has(&|term| matches!(term, Term::Writes(span) if span.bank.is_on_a_core()))
                {
                    *clause =
                        Term::All(vec![Term::Not(Term::Kinds(LOADING).into()), clause.clone()]);
                }
            }
        }
        self
    }

    /// Where its match at event `index` leaves a user.
    pub fn landing(&self, timeline: &Timeline, index: EventIndex) -> Result<Landing> {
        Ok(Landing::of(
            timeline,
            index,
            &*timeline.event(index)?,
            &self.stops,
        ))
    }

    /// Reports on the events at which the query's condition had no value in the searches so far.
    pub fn unevaluated(&self) -> Option<Unevaluated> {
        self.term.leaves().into_iter().find_map(|term| match term {
            Term::Holds(condition) => condition.unevaluated(),
            _ => None,
        })
    }

    /// The bytes whose writes a run must note, if it keeps no trace and this query's first match is wanted. It is `None`
    /// if that may mean reading most of the run, because the query can match other instructions, or what they print.
    pub fn bytes_to_watch(&self, timeline: &Timeline) -> Option<Vec<Span>> {
        let reads_much = self.filter(timeline).selector() != Selector::NONE
            || self
                .term
                .has(&|term| matches!(term, Term::Kinds(kinds) if kinds.contains(Kind::Console)));
        let written = |term: &Term| match term {
            Term::Writes(span) => Some(*span),
            _ => None,
        };
        let words = self.term.leaves().into_iter().filter(|_| reads_much);
        words.map(written).collect()
    }

    /// Whether it lets through nothing of any other core.
    pub(crate) fn is_only_of(&self, core: CoreId) -> bool {
        self.term.is_only_of(core)
    }

    /// Whether it takes all or none of every call and loop, so that they can still be folded.
    pub(crate) fn keeps_scopes_whole(&self) -> bool {
        self.term.keeps_scopes_whole()
    }
}

impl Probe for Query {
    fn matches(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool {
        self.term.matches(timeline, index, event)
            && !(self.has_analyses && crate::analysis::is_withdrawn(timeline, event))
    }

    fn may_match(&self, summary: &Summary, footprint: Option<&Footprint>) -> bool {
        self.term.may_match(summary, footprint)
    }

    fn filter<'a>(&'a self, timeline: &'a Timeline) -> impl StepFilter {
        QueryFilter::of(&self.term, timeline)
    }

    fn analysed(&self, timeline: &Timeline, events: EventRange) -> Result<Vec<Aside>> {
        let asks_for_more = |term: &Term| {
            !matches!(term, Term::Failure) && term.interest(Kind::Finding) == Interest::Named
        };
        if self.term.has(&|term| matches!(term, Term::Failure))
            && !self.term.has(&asks_for_more)
            && !self.term.has(&|term| matches!(term, Term::Not(_)))
        {
            return crate::analysis::errors(timeline, events);
        }
        crate::analysis::findings(timeline, events)
    }

    fn follows_the_state(&self) -> bool {
        self.term.has_condition()
    }

    fn interest(&self, kind: Kind) -> Interest {
        if kind == Kind::Finding && !self.has_analyses {
            Interest::None
        } else {
            self.term.interest(kind)
        }
    }
}
