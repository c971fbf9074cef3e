//! Compares two builds by what they did. Their events part at the first instruction, and their
//! addresses differ.

use super::{Direction, find, for_each};
use crate::address::{Addr, CoreId, Region};
use crate::isa::{AddressRegister, word_of};
use crate::model::event::{Answer, Event, Kind, KindSet, StopReason};
use crate::model::{Activity, Bank, Cell, EventIndex, PAGE_SIZE, Place, Span, State};
use crate::program::Symbol;
use crate::text;
use crate::timeline::Timeline;
use crate::trace::TraceError;
use std::collections::{BTreeMap, BTreeSet};

/// How far from the stack pointer an address counts as one on the stack.
const STACK_REACH: u32 = 1 << 16;
const PIECE: u32 = 1 << 20;

pub struct Side {
    pub text: String,
    /// For bytes, their last write.
    pub event: Option<EventIndex>,
}

pub struct Difference {
    pub subject: String,
    pub sides: [Side; 2],
}

pub struct Behaviour {
    pub differences: Vec<Difference>,
    pub objects_compared: usize,
}

struct Run<'a> {
    timeline: &'a Timeline,
    end: State,
}

/// What an event produced, in words that two builds can share.
struct Output {
    text: String,
    value: Option<u32>,
    event: Option<EventIndex>,
}

/// Compilers number a function's static variables, and its copies.
fn plain_name(name: &str) -> &str {
    name.split_once('.')
        .map(|(stem, _)| stem)
        .filter(|stem| !stem.is_empty())
        .unwrap_or(name)
}

impl<'a> Run<'a> {
    fn stack_pointer(&self, core: CoreId) -> Addr {
        Addr(self.end.core(core).a(AddressRegister::STACK_POINTER))
    }

    fn bytes(&self, core: CoreId, region: Region) -> Result<Vec<u8>, TraceError> {
        Ok(Cell::values(&self.timeline.read_as(
            self.timeline.end(),
            core,
            region,
        )?))
    }

    /// What `word` may mean as a pointer. One just past an object has two meanings.
    fn meanings(&self, core: CoreId, word: u32) -> Vec<String> {
        let symbols = self.timeline.symbols();
        let program = symbols.program();
        let address = Addr(word);
        let symbol_at = |address| program.symbol_at(symbols.spot(address));
        let named = [address, address - 1]
            .into_iter()
            .filter_map(symbol_at)
            .map(|symbol| {
                format!(
                    "{}+{}",
                    plain_name(&symbol.name),
                    address - symbol.spot.address
                )
            });
        let constant = symbols
            .spot(address)
            .section
            .filter(|_| symbol_at(address).is_none_or(|symbol| symbol.is_label))
            .map(|id| program[id].bytes_in(Region::new(address, 64)));
        let string = constant
            .and_then(|bytes| bytes.split(|&byte| byte == 0).next())
            .filter(|text| !text.is_empty())
            .map(|bytes| format!("\"{}\"", text::name(bytes)));
        let is_on_stack = self.stack_pointer(core).0 > STACK_REACH
            && word.abs_diff(self.stack_pointer(core).0) < STACK_REACH
            && symbols.spot(address).section.is_none();
        named
            .chain(string)
            .chain(is_on_stack.then(|| "the stack".into()))
            .filter(|_| word >= 0x100)
            .collect()
    }

    /// By name. One that two objects share is left out, and so is an array that holds a stack.
    fn objects(&self) -> BTreeMap<&'a str, Option<&'a Symbol>> {
        let symbols = self.timeline.symbols();
        let program = symbols.program();
        let is_data = |symbol: &&Symbol| {
            !symbol.is_code
                && symbol.size > 0
                && !symbols.is_built_in(symbol.spot.address)
                && symbol
                    .spot
                    .section
                    .is_some_and(|id| program[id].is_on_device && !program[id].is_overlay)
        };
        let has_sizes = program
            .symbols()
            .filter(is_data)
            .any(|symbol| !symbol.is_label);
        let holds_stack = |symbol: &Symbol| {
            CoreId::first(self.timeline.target().cores).any(|core| {
                symbol
                    .named()
                    .region()
                    .contains(self.stack_pointer(core) - 1)
            })
        };
        let mut objects = BTreeMap::new();
        for symbol in program.symbols().filter(is_data).filter(|symbol| {
            !(has_sizes && symbol.is_label
                || holds_stack(symbol)
                || symbol.name.starts_with("CSWTCH"))
        }) {
            objects
                .entry(plain_name(&symbol.name))
                .and_modify(|known| *known = None)
                .or_insert(Some(symbol));
        }
        objects
    }

    fn outputs(&self) -> Result<BTreeMap<String, Vec<Output>>, TraceError> {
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
                    _ => "at rest".into(),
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

    fn side(&self, span: Span, bytes: &[u8]) -> Result<Side, TraceError> {
        let word = word_of(bytes);
        let name = self
            .timeline
            .symbols()
            .known_name(Addr(word))
            .filter(|_| word >= 0x100 && bytes.len() == 4)
            .map_or(String::new(), |name| format!(" <{name}>"));
        let write = find(
            self.timeline,
            &Place::Bytes(span),
            self.timeline.events(),
            Direction::Backward,
        )?;
        Ok(Side {
            text: format!("{word:#x}{name}"),
            event: write.map(|write| write.index),
        })
    }
}

fn are_alike(runs: &[Run; 2], core: CoreId, [ours, theirs]: [u32; 2]) -> bool {
    let starts = |run: &Run, word| {
        run.timeline
            .symbols()
            .program()
            .symbol_at(run.timeline.symbols().spot(Addr(word)))
            .is_some_and(|symbol| {
                symbol.spot.address.0 == word && !symbol.is_label && word >= 0x100
            })
    };
    if ours == theirs && !(starts(&runs[0], ours) && starts(&runs[1], theirs)) {
        return true;
    }
    let meanings = runs[1].meanings(core, theirs);
    runs[0]
        .meanings(core, ours)
        .iter()
        .any(|meaning| meanings.contains(meaning))
}

/// The first word that differs between two stretches of one size.
fn compare_bytes(
    runs: &[Run; 2],
    core: CoreId,
    starts: [Addr; 2],
    size: u32,
    has_pointers: bool,
) -> Result<Option<Difference>, TraceError> {
    for piece in (0..size).step_by(PIECE as usize) {
        let [ours, theirs] = [0, 1].map(|side| {
            runs[side].bytes(
                core,
                Region::new(starts[side] + piece, PIECE.min(size - piece)),
            )
        });
        let ours = ours?;
        let theirs = theirs?;
        let differs = |(_, (a, b)): &(u32, (&[u8], &[u8]))| {
            if has_pointers && a.len() == 4 {
                !are_alike(runs, core, [word_of(a), word_of(b)])
            } else {
                a != b
            }
        };
        let Some((offset, (a, b))) = (piece..)
            .step_by(4)
            .zip(ours.chunks(4).zip(theirs.chunks(4)))
            .find(differs)
        else {
            continue;
        };
        let span = |side: usize| {
            runs[side]
                .timeline
                .locate(core, starts[side] + offset)
                .span(a.len() as u32)
        };
        let mut subject = runs[0]
            .timeline
            .symbols()
            .name_of_bytes(span(0).region)
            .unwrap_or_else(|| span(0).start().to_string());
        subject.extend(
            (span(0).bank != Bank::Shared && runs[0].timeline.target().cores > 1)
                .then(|| format!(" on core {core}")),
        );
        return Ok(Some(Difference {
            subject,
            sides: [runs[0].side(span(0), a)?, runs[1].side(span(1), b)?],
        }));
    }
    Ok(None)
}

fn compare_outputs(runs: &[Run; 2]) -> Result<Vec<Difference>, TraceError> {
    let all = [runs[0].outputs()?, runs[1].outputs()?];
    let difference = |subject: &String| {
        let lists = all
            .each_ref()
            .map(|outputs| outputs.get(subject).map_or(&[][..], Vec::as_slice));
        let is_same = |pair: &[Option<&Output>; 2]| match pair {
            [Some(a), Some(b)] => {
                a.text == b.text
                    || a.value
                        .zip(b.value)
                        .is_some_and(|(a, b)| a != b && are_alike(runs, CoreId::FIRST, [a, b]))
            }
            _ => false,
        };
        let pair = (0..lists[0].len().max(lists[1].len()))
            .map(|number| lists.map(|list| list.get(number)))
            .find(|pair| !is_same(pair))?;
        Some(Difference {
            subject: subject.clone(),
            sides: pair.map(|output| Side {
                text: output.map_or("nothing more".into(), |output| {
                    output.text.replace('\n', "\\n")
                }),
                event: output.and_then(|output| output.event),
            }),
        })
    };
    Ok(all
        .iter()
        .flat_map(BTreeMap::keys)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter_map(difference)
        .collect())
}

/// One difference for each console, list of replies, window and object that has any.
pub fn compare_behaviour(timelines: [&Timeline; 2]) -> Result<Behaviour, TraceError> {
    let [a, b] = timelines.map(|timeline| {
        timeline
            .state_after(timeline.last())
            .map(|end| Run { timeline, end })
    });
    let runs = [a?, b?];
    let mut differences = compare_outputs(&runs)?;
    let pages: BTreeSet<_> = timelines
        .iter()
        .flat_map(|timeline| timeline.summaries())
        .flat_map(|summary| summary.pages_of(Bank::Shared))
        .collect();
    let windows: BTreeSet<_> = timelines
        .iter()
        .flat_map(|timeline| &timeline.target().memories)
        .map(|window| (window.base, window.size))
        .collect();
    for (base, size) in windows {
        let mut found = pages
            .iter()
            .filter(|&&page| Region::new(base, size).contains(page))
            .filter_map(|&page| {
                compare_bytes(&runs, CoreId::FIRST, [page; 2], PAGE_SIZE as u32, false).transpose()
            });
        differences.extend(found.next().transpose()?);
    }
    let theirs = runs[1].objects();
    let mut objects_compared = 0;
    for (name, ours) in runs[0].objects() {
        let (Some(ours), Some(Some(theirs))) = (ours, theirs.get(name)) else {
            continue;
        };
        objects_compared += 1;
        if ours.size != theirs.size && !ours.is_label {
            differences.push(Difference {
                subject: name.into(),
                sides: [ours, theirs].map(|symbol| Side {
                    text: text::counted(symbol.size, "byte"),
                    event: None,
                }),
            });
            continue;
        }
        let is_shared = timelines[0].locate(CoreId::FIRST, ours.spot.address).bank == Bank::Shared;
        let cores = CoreId::first(if is_shared {
            1
        } else {
            timelines[0].target().cores.min(timelines[1].target().cores)
        });
        let mut found = cores.filter_map(|core| {
            compare_bytes(
                &runs,
                core,
                [ours.spot.address, theirs.spot.address],
                ours.size.min(theirs.size),
                true,
            )
            .transpose()
        });
        differences.extend(found.next().transpose()?);
    }
    Ok(Behaviour {
        differences,
        objects_compared,
    })
}
