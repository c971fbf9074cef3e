//! Where events other than instructions took their bytes from.

use super::Question;
use super::chain::{Link, LinkId, LinkKind, OtherInput};
use super::graph::{EdgeId, Substance};
use super::sweep::Sweep;
use super::text::{self, copied_from, source_of};
use super::wanted::{Want, WantedRun, all_bits};
use crate::model::event::{Event, FrameMove, Kind, KindSet, Splice};
use crate::model::{EventIndex, Place, Register, Span};
use crate::timeline::{Direction, find};
use crate::trace::Result;

impl Sweep<'_> {
    pub(crate) fn explain_event(&mut self, index: EventIndex, event: &Event) -> Result<()> {
        if let Some(wants) = self.wanted.events.remove(&index) {
            let link = self.link_for(index, event, None, wants.iter().map(|want| want.edge));
            if let Event::Reloc(rela) = event {
                self.follow_edits(link, index, rela.number)?;
            }
            if let Event::WindowSelect(_) = event {
                self.add_earlier(link, "the RELA entry", Kind::Reloc, index, true)?;
            }
        }

        let mut registers = Vec::new();
        let core = event.core().unwrap_or_default();
        event.register_writes(|register, _| registers.push(register));
        for register in registers {
            let take = |(word, bits)| self.wanted.take_register(core, word, bits);
            let wants = Vec::from_iter(register.words().into_iter().flat_map(take));
            if !wants.is_empty() {
                let place = Place::Register(core, register);
                let link = self.link_for(
                    index,
                    event,
                    Some(place),
                    wants.iter().map(|want| want.edge),
                );
                if let (Event::Fill(frame), Register::Address(_)) = (event, register) {
                    self.follow_fill(link, index, frame, register, all_bits(&wants));
                }
            }
        }

        // A copy may write in several parts, which are one stretch to the user.
        let mut spans: Vec<Span> = Vec::new();
        event.writes(|write| match spans.last_mut() {
            Some(last) if last.keys().end == write.to.key() => {
                last.region.size += write.span().region.size
            }
            _ => spans.push(write.span()),
        });
        let stretches: Vec<_> = spans
            .into_iter()
            .flat_map(|span| self.wanted.take_stretches(span.keys()))
            .collect();
        stretches
            .iter()
            .try_for_each(|stretch| self.explain_bytes(index, event, stretch))
    }

    fn link_for(
        &mut self,
        index: EventIndex,
        event: &Event,
        place: Option<Place>,
        edges: impl IntoIterator<Item = EdgeId>,
    ) -> LinkId {
        let only_moves = matches!(event, Event::Spill(_) | Event::Fill(_));
        let own = if only_moves {
            Substance::Nothing
        } else {
            Substance::Data
        };
        let text = text::of_event(self.timeline, index, event, place);
        self.add_link(
            Link::new(index, LinkKind::Event(event.kind()), text, place),
            own,
            edges,
        )
    }

    fn add_input(
        &mut self,
        link: LinkId,
        label: impl ToString,
        question: Question,
        carries: bool,
    ) -> EdgeId {
        self.graph.add_edge(
            Some(link),
            OtherInput {
                label: label.to_string(),
                question,
            },
            carries,
        )
    }

    /// Makes the last event of `kind` before `index` an input of `link`, and returns its number.
    fn add_earlier(
        &mut self,
        link: LinkId,
        label: &str,
        kind: Kind,
        index: EventIndex,
        carries: bool,
    ) -> Result<EventIndex> {
        let Some(earlier) = find(
            self.timeline,
            &KindSet::of(&[kind]),
            index.past(),
            Direction::Backward,
        )?
        else {
            return Ok(index);
        };
        let question = Question::Event(earlier.index);
        let edge = self.add_input(link, label, question, carries);
        if carries {
            self.want(question, edge);
        }
        Ok(earlier.index)
    }

    /// Adds the edits of a RELA entry as inputs. Their events come just before the entry's own.
    fn follow_edits(
        &mut self,
        link: LinkId,
        index: EventIndex,
        entry: crate::formats::elf::RelocId,
    ) -> Result<()> {
        for earlier in index.past().iter().rev() {
            if !matches!(&*self.timeline.event(earlier)?, Event::Edit(edited) if matches!(edited.effect, crate::model::EditEffect::Rela { number, .. } if number == entry))
            {
                break;
            }
            self.add_earlier(link, "the edit", Kind::Edit, earlier + 1, true)?;
        }
        Ok(())
    }

    fn follow_bytes(&mut self, link: LinkId, index: EventIndex, source: Span, bits: &[u8]) {
        let edge = self.add_input(
            link,
            source,
            Question::before(index, Place::Bytes(source)),
            true,
        );
        self.wanted
            .add_bytes(source.start(), bits.iter().copied(), edge);
    }

    fn explain_bytes(
        &mut self,
        index: EventIndex,
        event: &Event,
        stretch: &WantedRun,
    ) -> Result<()> {
        let link = self.link_for(
            index,
            event,
            Some(Place::Bytes(stretch.span)),
            stretch.edges.iter().copied(),
        );
        match event {
            Event::Transfer(transfer) if let Some(from) = transfer.from => {
                self.follow_bytes(
                    link,
                    index,
                    source_of(stretch.span, transfer.to, from),
                    &stretch.bits,
                );
            }
            Event::Splice(splice) => self.follow_splice(link, index, splice, stretch)?,
            Event::Copy(copy) => {
                let mut bits = stretch.bits.clone();
                for (offset, source) in copied_from(copy, stretch.span) {
                    let own = &mut bits[offset..][..source.region.size as usize];
                    self.follow_bytes(link, index, source, own);
                    own.fill(0);
                }
            }
            Event::Spill(frame) => self.follow_spill(link, index, frame, stretch),
            _ => {}
        }
        Ok(())
    }

    fn follow_splice(
        &mut self,
        link: LinkId,
        index: EventIndex,
        splice: &Splice,
        stretch: &WantedRun,
    ) -> Result<()> {
        let value =
            self.add_earlier(link, "the value's window", Kind::WindowSelect, index, true)?;
        self.add_earlier(link, "the site's window", Kind::WindowSelect, value, false)?;
        // A word holds its own target; an immediate is simply replaced.
        let is_word = splice.form.field().is_none();
        let span = if is_word {
            stretch.span.bank.at(splice.site).span(4)
        } else {
            stretch.span
        };
        let question = Question::before(index, Place::Bytes(span));
        let edge = self.add_input(link, "the bytes before the splice", question, is_word);
        if is_word {
            self.want(question, edge);
        }
        Ok(())
    }

    fn follow_spill(
        &mut self,
        link: LinkId,
        index: EventIndex,
        frame: &FrameMove,
        stretch: &WantedRun,
    ) {
        let mut words = [[0; 4]; 8];
        let skipped = (stretch.span.region.base - frame.at.address) as usize;
        words.as_flattened_mut()[skipped..][..stretch.bits.len()].copy_from_slice(&stretch.bits);
        for (number, bits) in (0u8..)
            .zip(words.map(u32::from_le_bytes))
            .filter(|&(_, bits)| bits != 0)
        {
            let register = frame.window.register(number);
            let question = Question::before(index, Place::Register(frame.core, register));
            let edge = self.add_input(
                link,
                format!("a{number} of the spilled frame"),
                question,
                true,
            );
            self.wanted
                .add_register(frame.core, register, Want { edge, bits });
        }
    }

    fn follow_fill(
        &mut self,
        link: LinkId,
        index: EventIndex,
        frame: &FrameMove,
        register: Register,
        bits: u32,
    ) {
        let number = (0..8u8).find(|&number| frame.window.register(number) == register);
        let saved = frame.at.address + 4 * u32::from(number.unwrap_or_default());
        self.follow_bytes(
            link,
            index,
            frame.at.bank.at(saved).span(4),
            &bits.to_le_bytes(),
        );
    }
}
