//! Compares what the builds gave out: their consoles, their kernels' replies, and how each core
//! ended.

use super::Behaviour;
use super::build::Build;
use super::pointers::Pointers;
use super::report::{Difference, Likeness, Witness};
use crate::address::{Addr, CoreId};
use crate::model::event::{Answer, Event, Kind, KindSet, StopReason};
use crate::model::{Activity, EventIndex};
use crate::timeline::for_each;
use crate::trace::{Result, TraceError};
use std::collections::{BTreeMap, BTreeSet};

/// What an event produced, in words that two builds can share.
struct Output {
    text: String,
    value: Option<u32>,
    event: Option<EventIndex>,
}

impl Build<'_> {
    fn polls_only_its_stack(&self, core: CoreId) -> bool {
        let state = self.end.core(core);
        let pointer = Addr(state.a(crate::isa::AddressRegister::STACK_POINTER));
        let call = state.scopes.iter().find(|(_, scope)| scope.is_call());
        let frame = pointer..call.map_or(pointer, |(_, call)| call.stack_pointer);
        crate::model::event::Polled::awaited_among(&state.polled)
            .iter()
            .all(|(span, _)| frame.contains(&span.region.base))
    }

    fn outputs(&self) -> Result<BTreeMap<String, Vec<Output>>> {
        let mut outputs: BTreeMap<String, Vec<Output>> = BTreeMap::new();
        for_each(
            self.timeline,
            &KindSet::of(&[Kind::Console, Kind::Reply, Kind::Status]),
            self.timeline.events(),
            |index, event| {
                let output = |text, value| Output {
                    text,
                    value,
                    event: Some(index),
                };
                match event {
                    Event::Console(written) => {
                        let lines = outputs
                            .entry(format!("the console of core {}", written.core))
                            .or_default();
                        for part in written.bytes.split_inclusive(|&byte| byte == b'\n') {
                            let start = lines
                                .pop_if(|line| !line.text.ends_with('\n'))
                                .map(|line| line.text)
                                .unwrap_or_default();
                            lines.push(output(
                                start
                                    + &part
                                        .strip_suffix(b"\n")
                                        .unwrap_or(part)
                                        .escape_ascii()
                                        .to_string()
                                    + if part.ends_with(b"\n") { "\n" } else { "" },
                                None,
                            ));
                        }
                    }
                    Event::Status(rejection) => outputs
                        .entry("the loader's status".into())
                        .or_default()
                        .push(output(rejection.status().to_string(), None)),
                    _ => {
                        let value = if let Event::Reply(reply) = event
                            && let Answer::Returned(value) = reply.answer
                        {
                            Some(value)
                        } else {
                            None
                        };
                        outputs
                            .entry("the kernels' replies".into())
                            .or_default()
                            .push(output(event.sentence(self.timeline.symbols()), value));
                    }
                }
                Ok::<_, TraceError>(())
            },
        )?;
        for core in CoreId::first(self.timeline.target().cores) {
            let text = match self.end.core(core).activity {
                Activity::Stopped(stop) => match stop.reason {
                    StopReason::Exit(code) => format!("exit code {code}"),
                    StopReason::Fault { .. } => "a fault".into(),
                    StopReason::Waiti => "it waits for an interrupt".into(),
                    StopReason::Spin => "it loops for ever".into(),
                    // At -O0 an endless loop reads its own stack, so it stops as if it were
                    // polling.
                    StopReason::Polling if self.polls_only_its_stack(core) => {
                        "it loops for ever".into()
                    }
                    StopReason::Polling => "it polls".into(),
                    _ => "it halts".into(),
                },
                Activity::Faulted(_) => "a fault".into(),
                Activity::Stalled => continue,
                Activity::Running | Activity::Asleep(_) => "cut short".into(),
            };
            outputs.insert(
                format!("the end of core {core}"),
                vec![Output {
                    text,
                    value: None,
                    event: None,
                }],
            );
        }
        Ok(outputs)
    }
}

fn likeness(builds: &[Build; 2], pair: [Option<&Output>; 2]) -> Result<Likeness> {
    match pair {
        [Some(ours), Some(theirs)] if ours.text == theirs.text => Ok(Likeness::Same),
        [
            Some(&Output {
                value: Some(ours), ..
            }),
            Some(&Output {
                value: Some(theirs),
                ..
            }),
        ] if ours != theirs => Pointers {
            core: CoreId::FIRST,
            values: [Addr(ours), Addr(theirs)],
            homes: None,
        }
        .compare_as_words(builds),
        _ => Ok(Likeness::Different),
    }
}

pub(super) fn compare(builds: &[Build; 2], behaviour: &mut Behaviour) -> Result<()> {
    let all = [builds[0].outputs()?, builds[1].outputs()?];
    for subject in BTreeSet::from_iter(all.iter().flat_map(BTreeMap::keys)) {
        let lists = all
            .each_ref()
            .map(|outputs| outputs.get(subject).map_or(&[][..], Vec::as_slice));
        for number in 0..lists[0].len().max(lists[1].len()) {
            let pair = lists.map(|list| list.get(number));
            match likeness(builds, pair)? {
                Likeness::Same => {}
                Likeness::Unknown(reason) => {
                    behaviour.leave_out(format!("number {} of {subject}", number + 1), reason)
                }
                Likeness::Different => {
                    let sides = pair.map(|output| Witness {
                        text: output.map_or("nothing more".into(), |output| {
                            output.text.replace('\n', "\\n")
                        }),
                        event: output.and_then(|output| output.event),
                    });
                    behaviour.differences.push(Difference {
                        subject: subject.clone(),
                        sides,
                    });
                    break;
                }
            }
        }
    }
    Ok(())
}
