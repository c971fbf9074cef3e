//! What a query means. `parse.rs` reads one, and `docs/queries.md` describes the words.

use super::condition::{Condition, Landing, Stop, Unevaluated};
use super::outcome::ENDINGS;
use super::sieve::Sieve;
use super::{Gravity, Interest, Probe};
use crate::address::{CoreId, Region};
use crate::elf::{RelocId, RelocType};
use crate::isa::flix::{Bundle, Format};
use crate::isa::{AddressRegister, Code, Op, Operation, Role, Special};
use crate::model::event::*;
use crate::model::{EventIndex, EventRange, Footprint, Place, Register, Span, Summary};
use crate::program::{SectionId, Spot};
use crate::target::Side;
use crate::timeline::Timeline;
use crate::trace::TraceError;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Word,
    Straddling,
    Scalar,
    AnyBundle,
    Bundle(Format),
}

impl Shape {
    fn takes_bundle(self, format: Option<Format>) -> bool {
        self == Self::AnyBundle || format.map(Self::Bundle) == Some(self)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Term {
    All(Vec<Term>),
    Any(Vec<Term>),
    Not(Box<Term>),
    Kinds(KindSet),
    Events(EventRange),
    Phase(Phase),
    Core(CoreId),
    Host,
    Executes(Region),
    /// A finding about an instruction there.
    Concerns(Region),
    /// That overlay is in memory.
    Resident(SectionId),
    /// With its special register, if that matters too.
    Op(Op, Option<Special>),
    /// An operation that only bundles have.
    Mnemonic(&'static str),
    Reloc(RelocId),
    RelocType(RelocType),
    Shape(Shape),
    Role(Purpose),
    Window(Side),
    Biased,
    Named(AddressRegister),
    Register(Register),
    Writes(Span),
    Reads(Span),
    Value(u32),
    Finding(FindingCode),
    Failure,
    Warning,
    Holds(Arc<Condition>),
    /// In lower case.
    Text(String),
}

/// A set of events, for searches, filters and breakpoints alike.
#[derive(Clone, Debug)]
pub struct Query {
    pub(super) text: String,
    pub(super) term: Term,
    /// Remarks on words that may not mean what the user thinks.
    pub(super) hints: Vec<String>,
    /// The instructions before which a match leaves its user.
    pub(super) stops: Vec<Stop>,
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

    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    pub fn everything() -> Self {
        Self::new(String::new(), Term::All(Vec::new()))
    }

    pub fn kinds(kinds: KindSet) -> Self {
        Self::new(String::new(), Term::Kinds(kinds))
    }

    /// Loader statuses, error findings, faults and refusals.
    pub fn failures() -> Self {
        Self::new("error".into(), Term::Failure)
    }

    /// Failures and warnings, and the stops and replies, of which some are problems too.
    pub(super) fn possible_problems() -> Self {
        Self::new(
            String::new(),
            Term::Any(vec![Term::Failure, Term::Warning, Term::Kinds(ENDINGS)]),
        )
    }

    pub fn instructions_of(core: CoreId) -> Self {
        Self::new(
            String::new(),
            Term::All(vec![Term::Core(core), Term::Kinds(KindSet::INSTRUCTIONS)]),
        )
    }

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

    /// The entry with this number in the RELA table.
    pub fn relocation(number: RelocId) -> Self {
        Self::new(format!("reloc:{number}"), Term::Reloc(number))
    }

    pub fn any_of<'a>(queries: impl Iterator<Item = &'a Query> + Clone) -> Self {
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

    pub fn and(self, other: Query) -> Self {
        Self {
            term: Term::clause(vec![self.term, other.term]),
            ..self
        }
    }

    /// It passes over the findings of the analyses, and so needs no pass over the run.
    pub(super) fn without_analyses(self) -> Self {
        Self {
            has_analyses: false,
            ..self
        }
    }

    /// A match then leaves its user on the event itself, as a filter's must.
    pub fn without_stops(self) -> Self {
        Self {
            stops: Vec::new(),
            ..self
        }
    }

    /// For an assertion, in which `write:` alone is about what the code does. Every variable is
    /// written once when its file is put in memory.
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
    pub fn landing(&self, timeline: &Timeline, index: EventIndex) -> Result<Landing, TraceError> {
        Ok(Landing::of(index, &*timeline.event(index)?, &self.stops))
    }

    /// After a search: whether its condition lacked a value.
    pub fn unevaluated(&self) -> Option<Unevaluated> {
        self.term.leaves().into_iter().find_map(|term| match term {
            Term::Holds(condition) => condition.unevaluated(),
            _ => None,
        })
    }

    /// Whether it lets through nothing of any other core.
    pub(super) fn is_only_of(&self, core: CoreId) -> bool {
        self.term.is_only_of(core)
    }

    /// Whether it takes all or none of every call and loop, so that they can still be folded.
    pub(super) fn keeps_scopes_whole(&self) -> bool {
        self.term.keeps_scopes_whole()
    }
}

impl Probe for Query {
    fn matches(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool {
        self.term.matches(timeline, index, event)
    }

    fn may_match(&self, summary: &Summary, footprint: Option<&Footprint>) -> bool {
        self.term.may_match(summary, footprint)
    }

    fn sieve<'a>(&'a self, timeline: &'a Timeline) -> Sieve<'a> {
        Sieve::of(&self.term, timeline)
    }

    fn follows_the_state(&self) -> bool {
        self.term.has(&|term| matches!(term, Term::Holds(_)))
    }

    fn interest(&self, kind: Kind) -> Interest {
        if kind == Kind::Finding && !self.has_analyses {
            Interest::None
        } else {
            self.term.interest(kind)
        }
    }
}

impl Term {
    /// Beside a word that asks for findings, `pc:` and `in:` also take the findings about that code.
    pub(super) fn clause(mut terms: Vec<Term>) -> Self {
        let is_of_findings = |term: &Term| match term {
            Self::Kinds(kinds) => kinds.contains(Kind::Finding),
            _ => matches!(term, Self::Warning | Self::Failure | Self::Finding(_)),
        };
        if terms.iter().any(|term| term.has(&is_of_findings)) {
            terms.iter_mut().for_each(Self::take_findings);
        }
        // A condition is tried last, so that it counts only the events that the other words match.
        terms.sort_by_key(|term| term.has(&|term| matches!(term, Self::Holds(_))));
        Self::All(terms)
    }

    fn take_findings(&mut self) {
        match self {
            Self::All(terms) | Self::Any(terms) => terms.iter_mut().for_each(Self::take_findings),
            Self::Not(term) => term.take_findings(),
            &mut Self::Executes(region) => {
                *self = Self::Any(vec![Self::Executes(region), Self::Concerns(region)])
            }
            _ => {}
        }
    }

    /// Its words, but for those that are reversed.
    fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::All(terms) | Self::Any(terms) => terms.iter().flat_map(Self::leaves).collect(),
            _ => vec![self],
        }
    }

    fn has(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        self.leaves().into_iter().any(is_wanted)
    }

    pub(super) fn names_instructions(&self) -> bool {
        self.has(&|term| matches!(term, Self::Executes(_)))
    }

    pub(super) fn names_instruction(&self, address: crate::address::Addr) -> bool {
        self.has(&|term| matches!(term, Self::Executes(region) if region.base == address))
    }

    fn interest(&self, kind: Kind) -> Interest {
        let is_finding = kind == Kind::Finding;
        match self {
            Self::All(terms)
                if terms
                    .iter()
                    .any(|term| term.interest(kind) == Interest::None) =>
            {
                Interest::None
            }
            Self::All(terms) => terms
                .iter()
                .map(|term| term.interest(kind))
                .fold(Interest::Incidental, Ord::max),
            Self::Any(terms) => terms
                .iter()
                .map(|term| term.interest(kind))
                .fold(Interest::None, Ord::max),
            Self::Kinds(kinds) => kinds.interest(kind),
            Self::Text(_) => Interest::Named,
            Self::Warning | Self::Finding(FindingCode::UninitialisedLocal) if is_finding => {
                Interest::Named
            }
            Self::Concerns(_) if is_finding => Interest::Incidental,
            Self::Not(_)
            | Self::Events(_)
            | Self::Phase(_)
            | Self::Core(_)
            | Self::Resident(_)
            | Self::Holds(_) => Interest::Incidental,
            _ => Interest::None,
        }
    }

    pub(super) fn names_an_operation_of(&self, code: Code) -> bool {
        let is_named = |found: &Operation| match *self {
            Self::Op(op, special) => {
                let names = |special: Special| {
                    found.arguments().iter().any(|argument| {
                        (argument.role, argument.value) == (Role::Special, special as i32)
                    })
                };
                found.op == Some(op) && special.is_none_or(names)
            }
            Self::Mnemonic(name) => matches!(code, Code::Bundle { .. }) && found.mnemonic == name,
            _ => false,
        };
        code.decoded().operations().iter().flatten().any(is_named)
    }

    fn is_only_of(&self, core: CoreId) -> bool {
        match self {
            Self::All(terms) => terms.iter().any(|term| term.is_only_of(core)),
            Self::Any(terms) => terms.iter().all(|term| term.is_only_of(core)),
            _ => matches!(*self, Self::Core(only) if only == core),
        }
    }

    fn keeps_scopes_whole(&self) -> bool {
        match self {
            Self::All(terms) | Self::Any(terms) => terms.iter().all(Self::keeps_scopes_whole),
            Self::Not(term) => term.keeps_scopes_whole(),
            _ => matches!(
                self,
                Self::Core(_) | Self::Host | Self::Events(_) | Self::Phase(_)
            ),
        }
    }

    fn matches(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool {
        match (self, event) {
            (Self::All(terms), _) => terms
                .iter()
                .all(|term| term.matches(timeline, index, event)),
            (Self::Any(terms), _) => terms
                .iter()
                .any(|term| term.matches(timeline, index, event)),
            (Self::Not(term), _) => !term.matches(timeline, index, event),
            (Self::Kinds(kinds), _) => kinds.intersects(event.kinds()),
            (Self::Events(range), _) => range.contains(index),
            (Self::Phase(phase), _) => timeline.phase_of(index) == Some(*phase),
            (Self::Core(core), _) => event.core() == Some(*core),
            (Self::Host, _) => event.core().is_none(),
            (Self::Executes(region), _) => event.pc().is_some_and(|pc| region.contains(pc)),
            (Self::Concerns(region), Event::Finding(finding)) => {
                finding.site().is_some_and(|site| region.contains(site.pc))
            }
            (Self::Resident(section), _) => timeline.symbols_at(index).is_resident(*section),
            (Self::Op(..) | Self::Mnemonic(_), _) => event
                .code()
                .is_some_and(|code| self.names_an_operation_of(code)),
            (Self::Reloc(number), _) => event.reloc() == Some(*number),
            (Self::RelocType(number), Event::Reloc(rela)) => rela.reloc_type() == *number,
            (Self::Shape(shape), Event::Splice(splice)) => match (*shape, splice.form) {
                (Shape::Word, Form::Word(_)) | (Shape::Scalar, Form::Scalar(_)) => true,
                (Shape::Straddling, Form::Word(_)) => splice.shift() != 0,
                (shape, form) => form
                    .layout()
                    .is_some_and(|(_, format)| shape.takes_bundle(Some(format))),
            },
            (Self::Shape(shape), Event::Stop(stop)) => match stop.reason {
                StopReason::Bundle { format, .. } => shape.takes_bundle(format),
                other => other
                    .bundle()
                    .is_some_and(|bundle| shape.takes_bundle(bundle.format())),
            },
            (Self::Shape(shape), Event::Step(step)) => {
                matches!(step.code(), Code::Bundle { encoding, bytes } if shape.takes_bundle(Bundle::at_start_of(&bytes, encoding).format()))
            }
            (Self::Role(role), Event::WindowSelect(decision)) => decision.role == *role,
            (Self::Window(side), Event::WindowSelect(decision)) => decision.window == *side,
            (
                Self::Window(wanted),
                Event::Poison { side, .. } | Event::Place(Placement { side, .. }),
            ) => side == wanted,
            (Self::Window(side), Event::Segment(segment)) => segment.side == *side,
            (Self::Biased, Event::WindowSelect(decision)) => decision.is_in_bias_band(),
            (Self::Named(number), Event::Step(step)) => {
                step.results().any(|(written, _)| written == *number)
            }
            (Self::Register(register), _) => event.core().is_some_and(|core| {
                Place::Register(core, *register).matches(timeline, index, event)
            }),
            (Self::Reads(span), Event::Copy(copy)) => copy
                .sources()
                .any(|read| read.intersection(*span).is_some()),
            (Self::Writes(span), _) => Place::Bytes(*span).matches(timeline, index, event),
            (Self::Reads(span), Event::Step(step)) => {
                step.loads().any(|read| read.intersection(*span).is_some())
            }
            (Self::Reads(span), _) => event
                .read()
                .is_some_and(|read| read.intersection(*span).is_some()),
            (Self::Value(value), Event::Step(step)) => {
                step.values().any(|produced| produced == *value)
            }
            (Self::Value(value), _) => event.value() == Some(*value),
            (Self::Finding(code), Event::Finding(finding)) => finding.code() == *code,
            (Self::Holds(condition), _) => condition.holds(timeline, index, event),
            (Self::Failure, _) => Gravity::of(timeline, index, event) == Some(Gravity::Failure),
            (Self::Warning, Event::Finding(_)) => !event.is_failure(),
            (Self::Text(text), _) => timeline
                .sentence(index, event)
                .to_lowercase()
                .contains(text),
            _ => false,
        }
    }

    fn may_match(&self, summary: &Summary, footprint: Option<&Footprint>) -> bool {
        let has = |kinds: &[Kind]| summary.kinds.intersects(KindSet::of(kinds));
        let executes =
            summary.kinds.intersects(KindSet::INSTRUCTIONS) || has(&[Kind::Fault, Kind::Stop]);
        match self {
            Self::All(terms) => terms.iter().all(|term| term.may_match(summary, footprint)),
            Self::Any(terms) => terms.iter().any(|term| term.may_match(summary, footprint)),
            Self::Kinds(kinds) => kinds.intersects(summary.kinds),
            Self::Events(range) => !range.intersection(summary.events).is_empty(),
            Self::Phase(phase) => summary.phase == *phase,
            Self::Core(core) => summary.has_core(*core),
            Self::Host => summary.has_host_events,
            Self::Executes(region) => {
                executes && footprint.is_none_or(|exact| exact.executes(*region))
            }
            Self::Op(..) | Self::Mnemonic(_) => executes,
            Self::Reloc(_) => has(&[
                Kind::Reloc,
                Kind::WindowSelect,
                Kind::Splice,
                Kind::Finding,
                Kind::Status,
            ]),
            Self::RelocType(_) => has(&[Kind::Reloc]),
            Self::Shape(_) => executes || has(&[Kind::Splice]),
            Self::Role(_) | Self::Biased => has(&[Kind::WindowSelect]),
            Self::Window(_) => has(&[Kind::WindowSelect, Kind::Poison, Kind::Place, Kind::Segment]),
            Self::Named(number) => {
                executes && footprint.is_none_or(|exact| exact.writes_named_register(*number))
            }
            Self::Register(register) => {
                summary.cores != 0 && footprint.is_none_or(|exact| exact.writes_register(*register))
            }
            Self::Writes(span) => Place::Bytes(*span).may_match(summary, footprint),
            Self::Finding(_) | Self::Concerns(_) => has(&[Kind::Finding]),
            Self::Failure => {
                summary.failures > 0 || summary.kinds.intersects(ENDINGS.with(Kind::Exception))
            }
            Self::Warning => summary.warnings > 0,
            Self::Not(_)
            | Self::Holds(_)
            | Self::Resident(_)
            | Self::Reads(_)
            | Self::Value(_)
            | Self::Text(_) => true,
        }
    }
}
