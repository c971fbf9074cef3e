//! The event at the cursor, with the state on both sides of it.

use crate::address::{Addr, CoreId};
use crate::isa::flix::Bundle;
use crate::isa::{Code, Decoded, Special};
use crate::model::event::{Effect, Event, Finding, FrameMove, Purpose, Stop};
use crate::model::{Bank, EventIndex, Place, Register, Span, State};
use crate::symbols::Symbols;
use crate::target::Side;
use crate::timeline::{EventRef, Timeline};
use crate::trace::TraceError;

/// A relocation has an entry, two decisions and a splice, and then its findings.
const RELOCATION_EVENTS: u64 = 10;

/// One event, with all that is needed to show it.
pub struct Moment {
    /// The event itself.
    pub event: EventRef,
    /// The state just before the event.
    pub before: State,
    /// The state just after the event.
    pub after: State,
    /// The run's names as they stand after the event.
    pub symbols: Symbols,
    /// All the events of the relocation that the event belongs to, if it belongs to one.
    pub relocation: Vec<EventRef>,
    /// An error that an analysis has found about the event, with the event that it is reported at.
    pub error: Option<(EventIndex, Finding)>,
}

impl Moment {
    /// Reads event `index`, and works out the state on both sides of it.
    pub fn at(timeline: &Timeline, index: EventIndex) -> Result<Self, TraceError> {
        let event = timeline.event(index)?;
        let before = timeline.state_before(index)?;
        let mut after = before.clone();
        after.apply(index, &event);
        let mut relocation = Vec::new();
        if let Some(number) = event.reloc() {
            let near = index
                .around(RELOCATION_EVENTS)
                .intersection(timeline.events())
                .iter();
            relocation.extend(
                near.filter_map(|index| timeline.event(index).ok())
                    .filter(|near| near.reloc() == Some(number)),
            );
        }
        Ok(Self {
            event,
            before,
            after,
            symbols: timeline.symbols_at(index),
            relocation,
            error: crate::analysis::errors_at(timeline, index)
                .into_iter()
                .next(),
        })
    }

    /// The bundle that the event is about, and its address.
    pub fn bundle(&self) -> Option<(Addr, Bundle)> {
        match &*self.event {
            Event::Stop(stop) => Some((stop.pc, stop.reason.bundle()?)),
            Event::Step(step) => match step.code().decoded() {
                Decoded::Bundle(bundle) => Some((step.pc, bundle)),
                _ => None,
            },
            Event::Splice(splice) => {
                let (encoding, _) = splice.form.layout()?;
                let is_read_right =
                    self.symbols.dialect_at(splice.site).encoding() == Some(encoding);
                is_read_right.then(|| (splice.site, Bundle::at_start_of(&splice.after(), encoding)))
            }
            _ => None,
        }
    }

    /// The first bytes that a polling core waits on.
    fn awaited(&self, timeline: &Timeline, core: CoreId) -> Option<Span> {
        self.after.core(core).polled.first()?;
        Some(
            timeline
                .awaited(self.event.index + 1, core)
                .ok()?
                .first()?
                .bytes,
        )
    }

    /// The bytes that the event is about.
    pub fn bytes(&self, timeline: &Timeline) -> Option<Span> {
        let finding = if let Event::Finding(own) = &*self.event {
            Some(&**own)
        } else {
            self.error.as_ref().map(|(_, own)| own)
        };
        match finding {
            Some(finding) if let Some(bytes) = finding.shared_bytes() => {
                return Some(Bank::Shared.span(bytes));
            }
            Some(Finding::SpinWait {
                waiters, returned, ..
            }) => {
                return timeline
                    .wait_groups(self.event.index, waiters, returned)
                    .first()?
                    .awaited
                    .map(|(span, _)| span);
            }
            _ => {}
        }
        let site = self.relocation.iter().find_map(|event| match **event {
            Event::WindowSelect(decision) if decision.role == Purpose::Site => {
                let side = Side::BOTH
                    .into_iter()
                    .find(|&side| timeline.target().window(side).contains(decision.result))?;
                Some(Bank::Scratch(side).at(decision.result))
            }
            _ => None,
        });
        let named = match &*self.event {
            Event::Finding(finding) => finding
                .location()
                .or_else(|| Some(timeline.locate(finding.core()?, finding.address()?))),
            Event::Place(placement) => {
                Some(Bank::Scratch(placement.side).at(placement.destination()))
            }
            Event::Claim(claim) => return Some(claim.at.span(4)),
            Event::Spill(frame) | Event::Fill(frame) => {
                return Some(frame.at.span(FrameMove::SIZE));
            }
            Event::Stop(Stop { core, .. }) => return self.awaited(timeline, *core),
            Event::Sleep(sleep) => return self.awaited(timeline, sleep.stop.core),
            _ => None,
        };
        self.event
            .written()
            .or(self.event.read())
            .or(named.or(site).map(|at| at.span(1)))
    }

    /// The register that a user most likely wonders about here.
    pub fn register(&self, timeline: &Timeline) -> Option<(CoreId, Register)> {
        let last_operand = |core: CoreId, code: Code| {
            let read = code
                .decoded()
                .operations()
                .into_iter()
                .flatten()
                .flat_map(|operation| operation.meaning().registers_read());
            Some((core, self.before.core(core).window().register(read.last()?)))
        };
        match &*self.event {
            _ if self.error.is_some() => None,
            Event::Step(step) => match step
                .effects()
                .find(|effect| !matches!(effect, Effect::Read { .. }))
            {
                Some(
                    Effect::Store { .. }
                    | Effect::StoreWide { .. }
                    | Effect::Return
                    | Effect::WindowReturn { .. },
                ) => None,
                Some(Effect::Special { special, .. } | Effect::Implicit { special, .. }) => {
                    Some((step.core, Register::Special(special)))
                }
                Some(Effect::SetWide { register, .. }) => {
                    Some((step.core, Register::Wide(register)))
                }
                Some(Effect::Loop { .. }) => Some((step.core, Register::Special(Special::Lcount))),
                _ => match step.results().next().filter(|_| !step.is_call()) {
                    Some((register, _)) => Some((
                        step.core,
                        self.after.core(step.core).window().register(register),
                    )),
                    None => last_operand(step.core, step.code()),
                },
            },
            // An instruction that could not be fetched is the fault of the jump before it.
            Event::Fault(fault) => {
                let jump = || Some(timeline.event(self.event.index - 1).ok()?.step()?.code());
                last_operand(fault.core, fault.code.or_else(jump)?)
            }
            _ => None,
        }
    }

    /// The register, or else the bytes, that the event is about. More than 64 bytes are cut to one.
    pub fn place(&self, timeline: &Timeline) -> Option<Place> {
        let small = |span: Span| {
            Place::Bytes(span.start().span(if span.region.size > 64 {
                1
            } else {
                span.region.size
            }))
        };
        self.register(timeline)
            .map(|(core, register)| Place::Register(core, register))
            .or(self.bytes(timeline).map(small))
    }
}
