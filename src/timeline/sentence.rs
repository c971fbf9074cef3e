//! An event's sentence, with what only the run around it can tell.

use super::Timeline;
use crate::address::CoreId;
use crate::describe::{self, Sentence};
use crate::model::event::{Answer, Event, Finding, Kind, Phase, Reply, Stage, Stop, StopReason};
use crate::model::{Activity, EventIndex};
use crate::recipe::Edit;

impl Timeline {
    /// The sentence for a stop that has happened by event `index`. If the core polls, it has a note on the bytes
    /// that the core waits on.
    pub fn stop_sentence(&self, index: EventIndex, stop: Stop) -> Sentence {
        let symbols = self.symbols_at(index);
        let mut sentence = Event::Stop(stop).parts(&symbols);
        if stop.reason == StopReason::Polling
            && let Ok(state) = self.state_after(index)
        {
            let polled = &state.core(stop.core).polled;
            let awaited = self
                .awaited(index + 1, stop.core)
                .ok()
                .filter(|_| !polled.is_empty());
            let tested = awaited.and_then(|all| super::polling::note(&all, &symbols));
            sentence.note = tested.or_else(|| Some(describe::awaited(polled, &symbols)));
        }
        sentence
    }

    /// An event in one line.
    pub fn sentence(&self, index: EventIndex, event: &Event) -> String {
        self.parts(index, event).to_string()
    }

    /// The parts of [`Timeline::sentence`].
    pub fn parts(&self, index: EventIndex, event: &Event) -> Sentence {
        let symbols = self.symbols_at(index);
        let (sentence, libraries) = (event.parts(&symbols), self.recipe().options.num_libs);
        match event {
            Event::Reply(Reply {
                kernel,
                answer: Answer::Silence,
            }) if let Some(cause) = self.cause_of_silence(index, CoreId::FIRST) => {
                let subject = kernel.map_or("the start symbol".into(), |id| format!("kernel {id}"));
                Sentence::from(format!("no answer for {subject}")).because(cause)
            }
            Event::KernelEnd(end)
                if let Some(&core) = end.missing.first()
                    && let Some(cause) = self.cause_of_silence(index, core) =>
            {
                sentence.because(format!("on core {core} {cause}"))
            }
            Event::Edit(edited)
                if let Some(
                    edit @ Edit {
                        line: Some(line), ..
                    },
                ) = self.recipe().edit(edited.id) =>
            {
                let verb = if edit.change.is_mark() {
                    edit.command()
                } else {
                    sentence.verb
                };
                Sentence {
                    label: format!(
                        "{}:{}: ",
                        line.file.rsplit('/').next().unwrap_or_default(),
                        line.number
                    ),
                    verb,
                    ..sentence
                }
            }
            Event::Stage(Stage::Returned(_)) => {
                format!("{sentence}; {}", libraries.staging_path()).into()
            }
            Event::Finding(finding) if **finding == Finding::UseAfterFree => {
                sentence.because(libraries.freed_result())
            }
            // A trace from before cores had clocks keeps the words that it was released with.
            Event::Finding(finding)
                if self.manifest().engine.0 >= 7
                    && let Some((lead, rows)) = self.hang_table(index, finding) =>
            {
                Sentence {
                    verb: format!("{lead}: {}", rows.join("; ")),
                    ..sentence
                }
            }
            Event::Copy(_)
                if let Ok(Some(site)) = self.site_of(index)
                    && let Some(place) = symbols.whereabouts(site.pc) =>
            {
                Sentence {
                    verb: format!("{}, started by {place}", sentence.verb),
                    ..sentence
                }
            }
            Event::Stop(stop) => self.stop_sentence(index, *stop),
            _ => sentence,
        }
    }

    /// A remark to show if the run went wrong after it asked one of AWS's own kernels to run.
    pub fn operands_remark(&self) -> Option<&'static str> {
        let options = &self.recipe().options;
        let (dispatch, mut is_missed) = (self.phase(Phase::Dispatch), false);
        if !options.shipped.blob || options.dispatch.is_empty() || dispatch.is_empty() {
            return None;
        }
        self.each_of_kind(Kind::Reply, dispatch, |_, event| {
            is_missed |= matches!(
                event,
                Event::Reply(Reply {
                    answer: Answer::Miss | Answer::NoTable { .. },
                    ..
                })
            );
        });
        (!is_missed).then_some(
        "AWS's own kernels get their operands by means that are not published, so they cannot get them here, and an early end is no fault of the blob.",
    )
    }

    fn cause_of_silence(&self, index: EventIndex, core: CoreId) -> Option<String> {
        let name = |pc| self.symbols_at(index).describe(pc);
        Some(match self.state_before(index).ok()?.core(core).activity {
            Activity::Stopped(stop) => match stop.reason {
                StopReason::Exit(code) => {
                    format!("it exited with code {code} at {}", name(stop.pc))
                }
                StopReason::Spin => format!("it spins at {}", name(stop.pc)),
                StopReason::Waiti => format!("it waits (waiti) at {}", name(stop.pc)),
                StopReason::Polling => format!("it polls at {}", name(stop.pc)),
                StopReason::Fault { pc, .. } => format!("it faulted at {}", name(pc)),
                StopReason::Halt => format!("it halted at {}", name(stop.pc)),
                _ => format!("the model stopped it at {}", name(stop.pc)),
            },
            Activity::Faulted(fault) => format!("it faulted at {}", name(fault.pc)),
            Activity::Stalled | Activity::Running | Activity::Asleep(_) => return None,
        })
    }
}
