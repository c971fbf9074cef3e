//! The one pass back through the run.

use super::chain::{Link, LinkId, LinkKind, OtherInput};
use super::graph::{EdgeId, Graph, Substance};
use super::sites::Steps;
use super::wanted::{Want, Wanted};
use super::{Chain, Question, text};
use crate::model::event::Event;
use crate::model::{EventIndex, EventRange, Place, Register, Summary};
use crate::timeline::{OpenChunk, Rewind, Timeline, ahead};
use crate::trace::Result;
use std::ops::ControlFlow;

const MOST_LINKS: usize = 2000;
const MOST_WANTED_BYTES: usize = 2 * MOST_BYTES as usize;
/// How many of the unexplained things are offered to the user when a chain is cut short.
const MOST_OFFERED: usize = 8;

/// Once so many chunks in a row have been needed, the next ones probably are too. They no longer are once as many in a row
/// have not been.
const LONG_CHAIN: usize = 4;

/// The event at which the chain grew too large, or else the first one that has been gone through.
type Progress = ControlFlow<EventIndex, EventIndex>;

pub struct Sweep<'a> {
    pub timeline: &'a Timeline,
    pub graph: Graph,
    pub wanted: Wanted,
    pub steps: Steps,
}

/// A chunk, with its registers once they are needed, and what is known of the instructions so far.
pub struct Visit<'a> {
    pub(super) chunk: &'a OpenChunk,
    pub(super) rewind: Option<Rewind>,
    pub(super) steps: Steps,
}

impl<'a> Sweep<'a> {
    pub fn new(timeline: &'a Timeline) -> Self {
        Self {
            timeline,
            graph: Graph::default(),
            wanted: Wanted::default(),
            steps: Steps::default(),
        }
    }

    pub fn answer(mut self, question: Question) -> Result<Chain> {
        let root = self.graph.add_edge(
            None,
            OtherInput {
                label: String::new(),
                question,
            },
            true,
        );
        if let Question::Place {
            place: Place::Register(_, Register::Lane(lane)),
            ..
        } = question
        {
            self.graph.edge_mut(root).read_as = Some(lane.of_type);
        }
        self.want(question, root);
        let (Question::Place { next, .. } | Question::Event(next)) = question;
        let past = (next + matches!(question, Question::Event(_)).into()).past();
        let rest = match self.go_through(past)? {
            Some(cut) => self.offer_the_rest(cut)?,
            None => self.end_at_reset(past.last())?,
        };
        Ok(self.graph.into_chain(root, rest))
    }

    /// Marks all the bits that `question` is about as wanted by `edge`.
    pub(crate) fn want(&mut self, question: Question, edge: EdgeId) {
        let want = Want {
            edge,
            bits: u32::MAX,
        };
        match question {
            Question::Event(index) => self.wanted.events.entry(index).or_default().push(want),
            Question::Place {
                place: Place::Register(core, register),
                ..
            } => register
                .words()
                .into_iter()
                .for_each(|(word, bits)| self.wanted.add_register(core, word, Want { edge, bits })),
            Question::Place {
                place: Place::Bytes(span),
                core,
                ..
            } => {
                // A range of memory may run from one bank into the next.
                for part in self.timeline.memory_map().split(span.region) {
                    let is_memory = span.bank.is_on_a_core();
                    let start = if is_memory {
                        self.timeline.locate(core, part.base)
                    } else {
                        span.bank.at(part.base)
                    };
                    self.wanted
                        .add_bytes(start, (0..part.size).map(|_| u8::MAX), edge);
                }
            }
        }
    }

    fn is_candidate(&self, summary: &Summary) -> Result<bool> {
        Ok(self.wanted.may_be_in(summary, None)
            && self
                .wanted
                .may_be_in(summary, Some(&self.timeline.footprint(summary)?)))
    }

    /// Goes backwards through `events`. If the chain grows too large, returns the event at which it
    /// stopped.
    fn go_through(&mut self, events: EventRange) -> Result<Option<EventIndex>> {
        let (timeline, mut rest) = (self.timeline, events);
        let mut in_a_row = 0;
        while let Some(summary) = timeline
            .summaries_in(rest)
            .next_back()
            .filter(|_| !self.wanted.is_empty())
        {
            in_a_row = if self.is_candidate(summary)? {
                in_a_row + 1
            } else {
                0
            };
            let flow = match in_a_row {
                0 => ControlFlow::Continue(summary.events.start),
                1..=LONG_CHAIN => {
                    self.go_through_chunk(&*timeline.chunk(summary.events.start)?, None, rest)?
                }
                _ => self.go_through_candidates(rest)?,
            };
            match flow {
                ControlFlow::Continue(end) => rest.end = end,
                ControlFlow::Break(cut) => return Ok(Some(cut)),
            }
        }
        Ok(None)
    }

    /// Goes on until several chunks are of no use, while other threads make the next ones ready.
    fn go_through_candidates(&mut self, mut rest: EventRange) -> Result<Progress> {
        let timeline = self.timeline;
        let opener = || {
            let own = timeline.for_worker();
            move |summary: &'a Summary| {
                own.chunk(summary.events.start)
                    .map(|chunk| (summary, Rewind::of(&chunk), chunk))
            }
        };
        ahead(timeline.summaries_in(rest).rev(), opener, |all| {
            let mut in_vain = 0;
            while in_vain < LONG_CHAIN
                && let Some(opened) = all.next()
            {
                let (summary, rewind, chunk) = opened?;
                if !self.is_candidate(summary)? {
                    (rest.end, in_vain) = (summary.events.start, in_vain + 1);
                    continue;
                }
                in_vain = 0;
                match self.go_through_chunk(&chunk, Some(rewind), rest)? {
                    ControlFlow::Continue(end) => rest.end = end,
                    cut => return Ok(cut),
                }
            }
            Ok(ControlFlow::Continue(rest.end))
        })
    }

    fn go_through_chunk(
        &mut self,
        chunk: &OpenChunk,
        rewind: Option<Rewind>,
        events: EventRange,
    ) -> Result<Progress> {
        let steps = std::mem::take(&mut self.steps);
        let mut visit = Visit {
            chunk,
            rewind,
            steps,
        };
        for (index, event) in chunk.within(events).rev() {
            match event {
                Event::Step(step) if !self.wanted.may_be_written_by(index, step) => continue,
                Event::Step(step) => self.explain_step(index, step, &mut visit),
                _ => self.explain_event(index, event)?,
            }
            if self.graph.link_count() >= MOST_LINKS || self.wanted.byte_count() > MOST_WANTED_BYTES
            {
                return Ok(ControlFlow::Break(index));
            }
        }
        self.steps = visit.steps;
        Ok(ControlFlow::Continue(chunk.first))
    }

    /// Adds a link, and makes it a source of the inputs `edges`.
    pub(crate) fn add_link(
        &mut self,
        link: Link,
        own: Substance,
        edges: impl IntoIterator<Item = EdgeId>,
    ) -> LinkId {
        let id = self.graph.add_link(link, own);
        edges
            .into_iter()
            .for_each(|edge| self.graph.connect(edge, id));
        id
    }

    /// Empties what is wanted, and gives each place with the inputs that wait for it.
    fn take_places(&mut self) -> Vec<(Place, Vec<EdgeId>)> {
        let registers = self
            .wanted
            .take_registers()
            .into_iter()
            .map(|(core, register, wants)| {
                (
                    Place::Register(core, register),
                    wants.iter().map(|want| want.edge).collect(),
                )
            });
        let bytes = self.wanted.take_stretches(0..u64::MAX).into_iter();
        registers
            .chain(bytes.map(|stretch| (Place::Bytes(stretch.span), stretch.edges)))
            .collect()
    }

    /// Adds a link for each wanted place that no event wrote. Returns the first few places for
    /// which there was no room.
    fn end_at_reset(&mut self, at: EventIndex) -> Result<Vec<OtherInput>> {
        let state = self.timeline.state_after(at)?;
        let mut places = self.take_places().into_iter();
        for (place, edges) in places.by_ref().take(MOST_LINKS) {
            let own = if matches!(place, Place::Bytes(_)) {
                Substance::Data
            } else {
                Substance::Constant
            };
            let link = Link::new(
                EventIndex::FIRST,
                LinkKind::Initial,
                text::initial(place, &state),
                Some(place),
            );
            self.add_link(link, own, edges);
        }
        let offer = |(place, _): (Place, _)| OtherInput {
            label: place.name(Default::default()),
            question: Question::before(at + 1, place),
        };
        Ok(places.take(MOST_OFFERED).map(offer).collect())
    }

    fn offer_the_rest(&mut self, cut: EventIndex) -> Result<Vec<OtherInput>> {
        let state = self.timeline.state_before(cut)?;
        let offer = |(place, _): (Place, _)| OtherInput {
            label: text::name(place, &state),
            question: Question::before(cut, place),
        };
        let places = self.take_places().into_iter().map(offer);
        let decision = |&index| OtherInput {
            label: format!("event {index}"),
            question: Question::Event(index),
        };
        Ok(places
            .chain(self.wanted.events.keys().rev().map(decision))
            .take(MOST_OFFERED)
            .collect())
    }
}

/// The length in bytes of the longest range that can be asked about.
pub(crate) const MOST_BYTES: u32 = 1 << 20;
