//! The words of a query, and which events each matches.

use super::condition::Condition;
use crate::address::{CoreId, Region};
use crate::analysis::is_analysed;
use crate::formats::elf::{RelocId, RelocType};
use crate::isa::flix::{Bundle, Format};
use crate::isa::{AddressRegister, Code, Op, Operation, Role, Special};
use crate::model::event::*;
use crate::model::{EventIndex, EventRange, Footprint, Place, Register, Span, Summary};
use crate::program::SectionId;
use crate::target::Side;
use crate::timeline::{ENDINGS, Gravity, Interest, Probe, Timeline};
use std::sync::Arc;

/// The kinds of event that a run can have millions of beside its instructions, and that read nothing and have no value.
const ROUTINE: KindSet = KindSet::of(&[
    Kind::Spill,
    Kind::Overflow,
    Kind::Underflow,
    Kind::Timer,
    Kind::Interrupt,
]);

#[derive(Clone, Debug)]
pub enum Term {
    All(Vec<Term>),
    Any(Vec<Term>),
    Not(Box<Term>),
    Kinds(KindSet),
    Events(EventRange),
    Phase(Phase),
    Core(CoreId),
    Host,
    Executes(Region),
    /// A finding about an instruction in this region.
    Concerns(Region),
    /// Any event while this section is in memory. Only an overlay may not be.
    Resident(SectionId),
    /// An operation, with its special register if that matters too.
    Op(Op, Option<Special>),
    /// An operation that only bundles have.
    Mnemonic(&'static str),
    Reloc(RelocId),
    RelocType(RelocType),
    Shape(FormatClass),
    Role(Purpose),
    Window(Side),
    Biased,
    /// A RELA entry whose site and value go to these windows.
    Windows(Side, Side),
    /// A RELA entry for which a decision or the splice matches.
    OfEntry(Box<Term>),
    Named(AddressRegister),
    Register(Register),
    Writes(Span),
    Reads(Span),
    /// A number as it was typed, with its sign.
    Value(i64),
    Finding(FindingCode),
    Failure,
    Warning,
    Holds(Arc<Condition>),
    /// Text in an event's sentence, given in lower case.
    Text(String),
}

impl Term {
    /// Joins terms that must all match. Beside a word that asks for findings, `pc:` and `in:` also
    /// match the findings about that code.
    pub(super) fn clause(mut terms: Vec<Term>) -> Self {
        let is_of_findings = |term: &Term| match term {
            Self::Kinds(kinds) => kinds.contains(Kind::Finding),
            _ => matches!(term, Self::Warning | Self::Failure | Self::Finding(_)),
        };
        if terms.iter().any(|term| term.has(&is_of_findings)) {
            terms.iter_mut().for_each(Self::take_findings);
        }
        // Beside `reloc`, a word about a decision or a splice chooses among the entries.
        let is_of_entries = |term: &Term| matches!(term.leaves()[..], [Self::Kinds(kinds)] if *kinds == KindSet::of(&[Kind::Reloc]));
        if terms.iter().any(is_of_entries) {
            terms.iter_mut().for_each(Self::take_entries);
        }
        let parts = |term: Term| match term.unwrapped() {
            Self::All(inner) => inner.clone(),
            only => vec![only.clone()],
        };
        let mut terms = Vec::from_iter(terms.into_iter().flat_map(parts));
        // A condition is tried last, so that it counts only the events that the other words match.
        terms.sort_by_key(Self::has_condition);
        Self::All(terms)
    }

    fn take_entries(&mut self) {
        match self {
            Self::All(terms) | Self::Any(terms) => terms.iter_mut().for_each(Self::take_entries),
            Self::Not(term) => term.take_entries(),
            Self::Shape(_) | Self::Biased => *self = Self::OfEntry(Box::new(self.clone())),
            _ => {}
        }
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

    /// The term's single words. A negated term counts as one word, and is not looked into.
    pub(crate) fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::All(terms) | Self::Any(terms) => terms.iter().flat_map(Self::leaves).collect(),
            _ => vec![self],
        }
    }

    pub fn has(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        self.leaves().into_iter().any(is_wanted)
    }

    pub(super) fn has_condition(&self) -> bool {
        self.has(&|term| matches!(term, Self::Holds(_)))
    }

    pub(super) fn names_an_overlay(&self) -> bool {
        self.has(&|term| match term {
            Self::Not(term) => term.names_an_overlay(),
            _ => matches!(term, Self::Resident(_)),
        })
    }

    pub(super) fn names_instructions(&self) -> bool {
        self.has(&|term| matches!(term, Self::Executes(_)))
    }

    pub(super) fn names_instruction(&self, address: crate::address::Addr) -> bool {
        self.has(&|term| matches!(term, Self::Executes(region) if region.base == address))
    }

    pub(crate) fn interest(&self, kind: Kind) -> Interest {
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
            Self::Warning | Self::Failure if is_finding => Interest::Named,
            Self::Finding(code) if is_finding && is_analysed(*code) => Interest::Named,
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

    fn names_an_operation_of(&self, code: Code) -> bool {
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

    pub(crate) fn is_only_of(&self, core: CoreId) -> bool {
        match self {
            Self::All(terms) => terms.iter().any(|term| term.is_only_of(core)),
            Self::Any(terms) => terms.iter().all(|term| term.is_only_of(core)),
            _ => matches!(*self, Self::Core(only) if only == core),
        }
    }

    pub(crate) fn keeps_scopes_whole(&self) -> bool {
        match self {
            Self::All(terms) | Self::Any(terms) => terms.iter().all(Self::keeps_scopes_whole),
            Self::Not(term) => term.keeps_scopes_whole(),
            _ => matches!(
                self,
                Self::Core(_) | Self::Host | Self::Events(_) | Self::Phase(_)
            ),
        }
    }

    pub fn matches(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool {
        self.matches_if(timeline, index, event, &mut |condition| {
            condition.holds(timeline, index, event)
        })
    }

    /// The same, where `holds` says whether a condition is true.
    pub(super) fn matches_if<'a>(
        &'a self,
        timeline: &Timeline,
        index: EventIndex,
        event: &Event,
        holds: &mut impl FnMut(&'a Condition) -> bool,
    ) -> bool {
        match self {
            Self::All(terms) | Self::Any(terms) => {
                let is_any = matches!(self, Self::Any(_));
                let decides =
                    |term: &'a Self| term.matches_if(timeline, index, event, holds) == is_any;
                terms.iter().any(decides) == is_any
            }
            Self::Not(term) => !term.matches_if(timeline, index, event, holds),
            Self::Holds(condition) => holds(condition),
            word => word.matches_as_word(timeline, index, event),
        }
    }

    /// Whether its words ask only about an instruction's core, address, code and kinds of effect. They then say the same
    /// each time that those are the same, for as long as the same overlays are in memory.
    pub(super) fn has_settled_words(&self) -> bool {
        use Term::*;
        match self {
            All(terms) | Any(terms) => terms.iter().all(Self::has_settled_words),
            Not(term) => term.has_settled_words(),
            Holds(_) | Core(_) | Resident(_) => true,
            word => word.asks_about_code() || word.asks_about_effects(),
        }
    }

    /// Whether an instruction's address and code settle this word.
    pub(super) fn asks_about_code(&self) -> bool {
        use Term::*;
        matches!(self, Host | Executes(_) | Op(..) | Mnemonic(_) | Shape(_))
    }

    /// Whether its code and the kinds of its effects do.
    pub(super) fn asks_about_effects(&self) -> bool {
        matches!(self, Self::Kinds(_) | Self::Named(_))
    }

    /// The term without the lists of one that its parsing has left around it.
    pub(super) fn unwrapped(&self) -> &Self {
        match self {
            Self::All(terms) | Self::Any(terms) if terms.len() == 1 => terms[0].unwrapped(),
            _ => self,
        }
    }

    fn matches_as_word(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool {
        match (self, event) {
            (Self::Kinds(kinds), _) => kinds.intersects(event.kinds()),
            (Self::Events(range), _) => range.contains(index),
            (Self::Phase(phase), _) => timeline.phase_of(index) == Some(*phase),
            (Self::Core(core), _) => event.core() == Some(*core),
            (Self::Host, _) => event.core().is_none(),
            (Self::Executes(region), _) => event.pc().is_some_and(|pc| region.contains(pc)),
            (Self::Concerns(region), Event::Finding(finding)) => {
                finding.site().is_some_and(|site| region.contains(site.pc))
            }
            (Self::Resident(section), _) => timeline.is_resident(index, *section),
            (Self::Op(..) | Self::Mnemonic(_), _) => event
                .code()
                .is_some_and(|code| self.names_an_operation_of(code)),
            (Self::Reloc(number), _) => event.reloc() == Some(*number),
            (Self::RelocType(number), Event::Reloc(rela)) => rela.reloc_type() == *number,
            (Self::Shape(shape), Event::Splice(splice)) => match (*shape, splice.form) {
                (FormatClass::Word, Form::Word(_)) | (FormatClass::Scalar, Form::Scalar(_)) => true,
                (FormatClass::Straddling, Form::Word(_)) => splice.shift() != 0,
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
            (&Self::Windows(site, value), Event::Reloc(_)) => {
                timeline
                    .relocation(index)
                    .ok()
                    .flatten()
                    .and_then(|own| own.windows())
                    == Some((site, value))
            }
            (Self::OfEntry(term), Event::Reloc(_)) => {
                let count = timeline
                    .relocation(index)
                    .ok()
                    .flatten()
                    .map_or(0, |own| own.later_events());
                (1..=count).any(|later| {
                    timeline
                        .event(index + later)
                        .is_ok_and(|event| term.matches(timeline, event.index, &event))
                })
            }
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
            (&Self::Value(value), Event::Step(step)) => step.produces(value),
            (&Self::Value(value), _) => event.value() == Some(value as u32),
            (Self::Finding(code), Event::Finding(finding)) => finding.code() == *code,

            (Self::Failure, _) => Gravity::of(timeline, index, event) == Some(Gravity::Failure),
            (Self::Warning, Event::Finding(_)) => !event.is_failure(),
            (Self::Text(text), _) => timeline
                .sentence(index, event)
                .to_lowercase()
                .contains(text),
            _ => false,
        }
    }

    pub(crate) fn may_match(&self, summary: &Summary, footprint: Option<&Footprint>) -> bool {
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
            Self::RelocType(_) | Self::Windows(..) | Self::OfEntry(_) => has(&[Kind::Reloc]),
            Self::Shape(FormatClass::AnyBundle | FormatClass::Bundle(_)) if executes => true,
            Self::Shape(_) => has(&[Kind::Splice]),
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
            Self::Not(term) => !term.matches_all_of(summary),
            Self::Value(_) => summary.kinds.without(ROUTINE.with(Kind::Fill)) != KindSet::default(),
            Self::Reads(_) => summary.kinds.without(ROUTINE) != KindSet::default(),
            Self::Holds(_) | Self::Resident(_) | Self::Text(_) => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatClass {
    Word,
    Straddling,
    Scalar,
    AnyBundle,
    Bundle(Format),
}

impl FormatClass {
    fn takes_bundle(self, format: Option<Format>) -> bool {
        self == Self::AnyBundle || format.map(Self::Bundle) == Some(self)
    }
}
