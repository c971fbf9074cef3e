//! What the reader gives a chunk's events to.

use crate::isa::Code;
use crate::model::event::{Body, Effects, Event, Step};
use crate::model::{Around, EventIndex, Repeats, Scanned};
use crate::trace::Visitor;
use std::ops::ControlFlow;

/// What takes a chunk's events, each with its position.
pub trait Taker {
    /// Whether it takes every step, so that the selector need not be asked.
    const TAKES_ALL: bool;
    /// Whether it keeps the steps, so that the last of a run can be told afterwards where it jumps.
    const KEEPS: bool = false;

    fn take(
        &mut self,
        position: usize,
        event: Event,
        registers: Around,
        counted: u8,
    ) -> ControlFlow<(), Repeats>;

    /// The room that it has for a long step.
    fn spare(&mut self) -> &mut Spare;

    /// The step that it has just taken, if it keeps them.
    fn last_step(&mut self) -> Option<&mut Step> {
        None
    }
}

/// A list that keeps every event.
pub struct Keep(pub Vec<Event>, pub Spare);

impl Taker for Keep {
    const TAKES_ALL: bool = true;
    const KEEPS: bool = true;

    #[inline(always)]
    fn take(&mut self, _: usize, event: Event, _: Around, _: u8) -> ControlFlow<(), Repeats> {
        self.0.push(event);
        ControlFlow::Continue(Repeats::Wanted)
    }

    #[inline(always)]
    fn spare(&mut self) -> &mut Spare {
        &mut self.1
    }

    #[inline(always)]
    fn last_step(&mut self) -> Option<&mut Step> {
        if let Event::Step(step) = self.0.last_mut()? {
            Some(step)
        } else {
            None
        }
    }
}

/// A visitor, with the index of its chunk's first event.
pub struct Visit<'a>(pub Visitor<'a>, pub EventIndex, pub Spare);

impl Taker for Visit<'_> {
    const TAKES_ALL: bool = false;

    #[inline(always)]
    fn take(
        &mut self,
        position: usize,
        event: Event,
        registers: Around,
        counted: u8,
    ) -> ControlFlow<(), Repeats> {
        let flow = self.0(&Scanned {
            index: self.1 + position as u64,
            event: &event,
            registers,
            counted,
        });
        self.2.discard(event);
        flow
    }

    #[inline(always)]
    fn spare(&mut self) -> &mut Spare {
        &mut self.2
    }
}

/// A function that is shown every event, with the index of its chunk's first. It is compiled into the loop.
pub struct Stream<F>(pub F, pub EventIndex, pub Spare);

impl<F: FnMut(EventIndex, &Event)> Taker for Stream<F> {
    const TAKES_ALL: bool = true;

    #[inline(always)]
    fn take(
        &mut self,
        position: usize,
        event: Event,
        _: Around,
        _: u8,
    ) -> ControlFlow<(), Repeats> {
        self.0(EventIndex(self.1.0 + position as u64), &event);
        self.2.discard(event);
        ControlFlow::Continue(Repeats::Wanted)
    }

    #[inline(always)]
    fn spare(&mut self) -> &mut Spare {
        &mut self.2
    }
}

/// The room in which a long step is put together. A taker that does not keep the step gives it back.
#[derive(Default)]
pub struct Spare(Option<Box<(Code, Effects)>>);

impl Spare {
    #[inline(always)]
    fn discard(&mut self, event: Event) {
        match event {
            Event::Step(Step {
                body: Body::Long(long),
                ..
            }) => self.0 = Some(long),
            other => other.discard(),
        }
    }

    /// Begins a step with this code.
    #[inline(always)]
    pub fn emptied_for(&mut self, code: &Code) -> &mut Effects {
        let long = self
            .0
            .get_or_insert_with(|| Box::new((*code, Effects::default())));
        long.0 = *code;
        long.1.clear();
        &mut long.1
    }

    /// Ends that step with the values of its wide effects.
    #[inline(always)]
    pub fn body(&mut self, data: &[u8]) -> Option<Body> {
        let (code, effects) = &mut **self.0.as_mut()?;
        Body::short(*code, effects.list(), data).or_else(|| {
            let mut long = self.0.take()?;
            if !data.is_empty() {
                long.1.keep(data);
            }
            Some(Body::Long(long))
        })
    }
}
