//! Why a byte or register holds its value: the chain of events back to its origin.
//!
//! Each link is found by a backward search for the last write of a place; `links.rs` says what that
//! event took its value from. Following every input would drown the answer in loop counters, so a
//! link follows only the inputs that carry the value itself and offers the rest. A `const16` pair
//! has two such inputs, so the chain can fork; its links are then merged by age.

mod links;

use super::{Direction, find};
use crate::address::Addr;
use crate::model::event::Kind;
use crate::model::{EventIndex, Place, Span};
use crate::timeline::{EventRef, Timeline};
use crate::trace::TraceError;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

const MAX_LINKS: usize = 200;
/// Counts the turns of a loop too, which share one link.
const MAX_STEPS: usize = 1_000_000;

/// Something to explain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// A place, once the first `count` events have happened.
    Place { place: Place, count: EventIndex },
    /// A register of which only the low 16 bits matter.
    LowHalf { place: Place, count: EventIndex },
    /// One of the loader's decisions, a RELA entry, or where an instruction went next.
    Event(EventIndex),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub label: String,
    pub question: Question,
    /// Whether the chain goes on through it.
    pub is_followed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    Event(Kind),
    /// No event wrote the place.
    Initial,
}

impl fmt::Display for LinkKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Self::Event(kind) = self {
            kind.fmt(f)
        } else {
            f.pad("initial")
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub event: EventIndex,
    pub kind: LinkKind,
    pub text: String,
    /// What the event wrote that matters here.
    pub place: Option<Place>,
    pub inputs: Vec<Input>,
    /// How often the chain passes through this instruction again, further back.
    pub repeats: u64,
}

impl Link {
    pub fn sentence(&self) -> String {
        match self.repeats {
            0 => self.text.clone(),
            repeats => format!(
                "{} (and {} of this loop)",
                self.text,
                crate::text::counted(repeats, "earlier turn")
            ),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chain {
    /// Newest first.
    pub links: Vec<Link>,
    /// Whether it was too long to follow to its end.
    pub is_cut: bool,
}

/// The event that last wrote a place.
#[derive(Clone)]
struct Definition {
    event: EventRef,
    place: Option<Place>,
    only_low_half: bool,
}

struct Tracer<'a> {
    timeline: &'a Timeline,
    /// By event.
    pending: BTreeMap<EventIndex, Vec<Definition>>,
    unwritten: Vec<Link>,
}

/// Why `place` holds what it does after event `at`.
pub fn why(timeline: &Timeline, place: Place, at: EventIndex) -> Result<Chain, TraceError> {
    follow(
        timeline,
        Question::Place {
            place,
            count: at + 1,
        },
    )
}

pub fn follow(timeline: &Timeline, question: Question) -> Result<Chain, TraceError> {
    let mut tracer = Tracer {
        timeline,
        pending: BTreeMap::new(),
        unwritten: Vec::new(),
    };
    let mut chain = Chain::default();
    let mut link_of_instruction: HashMap<Addr, usize> = HashMap::new();
    tracer.pursue(question)?;
    for _ in 0..MAX_STEPS {
        let Some((_, definitions)) = tracer.pending.pop_last() else {
            break;
        };
        for definition in definitions {
            let inputs = tracer.inputs(&definition)?;
            inputs
                .iter()
                .filter(|input| input.is_followed)
                .try_for_each(|input| tracer.pursue(input.question))?;
            let earlier = definition.event.step().map(|step| {
                *link_of_instruction
                    .entry(step.pc)
                    .or_insert(chain.links.len())
            });
            match earlier.and_then(|position| chain.links.get_mut(position)) {
                Some(link) => link.repeats += 1,
                None => {
                    let event = definition.event.index;
                    let kind = LinkKind::Event(definition.event.kind());
                    chain.links.push(Link {
                        event,
                        kind,
                        text: tracer.text(&definition)?,
                        place: definition.place,
                        inputs,
                        repeats: 0,
                    });
                }
            }
        }
        if chain.links.len() >= MAX_LINKS {
            break;
        }
    }
    chain.is_cut = !tracer.pending.is_empty();
    chain
        .links
        .extend(tracer.unwritten.into_iter().take(MAX_LINKS));
    Ok(chain)
}

impl Tracer<'_> {
    fn note(&mut self, definition: Definition) {
        let definitions = self.pending.entry(definition.event.index).or_default();
        if definitions
            .iter()
            .all(|known| known.place != definition.place)
        {
            definitions.push(definition);
        }
    }

    fn pursue(&mut self, question: Question) -> Result<(), TraceError> {
        let (place, count) = match question {
            Question::Event(index) => {
                return self.timeline.event(index).map(|event| {
                    self.note(Definition {
                        event,
                        place: None,
                        only_low_half: false,
                    })
                });
            }
            Question::Place { place, count } | Question::LowHalf { place, count } => (place, count),
        };
        let mut open = vec![(place, count)];
        for _ in 0..MAX_LINKS {
            let Some((place, count)) = open.pop() else {
                break;
            };
            let Some(event) = find(self.timeline, &place, count.past(), Direction::Backward)?
            else {
                let text = self.initial_text(place, count)?;
                self.unwritten.push(Link {
                    event: EventIndex::FIRST,
                    kind: LinkKind::Initial,
                    text,
                    place: Some(place),
                    inputs: Vec::new(),
                    repeats: 0,
                });
                continue;
            };
            // Bytes that this event did not write have stories of their own.
            let mut written = place;
            if let Place::Bytes(span) = place {
                let part = first_part_written(&event, span);
                open.extend(around(span, part).map(|rest| (Place::Bytes(rest), event.index + 1)));
                written = Place::Bytes(part);
            }
            self.note(Definition {
                event,
                place: Some(written),
                only_low_half: matches!(question, Question::LowHalf { .. }),
            });
        }
        Ok(())
    }
}

fn first_part_written(event: &EventRef, span: Span) -> Span {
    let mut first = None;
    event.writes(|write| first = first.or(write.span().intersection(span)));
    first.unwrap_or(span)
}

/// What is left of `whole` on each side of `part`.
fn around(whole: Span, part: Span) -> impl Iterator<Item = Span> {
    let below = whole.start().span(part.region.base - whole.region.base);
    let above = whole
        .bank
        .at(Addr(part.region.end() as u32))
        .span((whole.region.end() - part.region.end()) as u32);
    [below, above]
        .into_iter()
        .filter(|rest| rest.region.size > 0)
}
