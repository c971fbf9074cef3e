//! Finds a local that decides a branch or an address, or is returned, before its call has written
//! it.
//!
//! Reading such bytes is no mistake by itself: struct copies and bit fields do it. So they are
//! followed, bit by bit, through registers and memory. An operation is run again with other values
//! in those bits, and they matter only if its outcome changes. That can miss a use, but does not
//! invent one.

use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::isa::meaning::{Action, Meaning, Values};
use crate::isa::{AddressRegister, Code};
use crate::model::event::{Effect, Event, Step};
use crate::model::{CoreState, EventIndex, Physical, Register, Span, State};
use crate::program::dwarf::BlockKind;
use crate::symbols::Symbols;
use crate::timeline::Timeline;
use crate::trace::{Ending, TraceError};
use gimli::Operation;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Of an array, only so many bytes are followed.
const MOST_BYTES: u32 = 4096;
const MOST_FOUND: usize = 1000;

#[derive(Clone, Debug)]
pub struct UnsetLocal {
    pub event: EventIndex,
    pub core: CoreId,
    pub pc: Addr,
    pub message: String,
}

impl UnsetLocal {
    pub const CODE: &str = "uninitialised-local";
    pub const ADVICE: &str = "Give the variable a value where it is declared. Ask why of it to \
                              see which earlier call left these bytes.";

    pub fn sentence(&self) -> String {
        format!("warning {}: {}", Self::CODE, self.message)
    }
}

struct Local {
    name: String,
    function: Region,
    offset: u32,
    size: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LocalId(usize);

struct Function {
    /// Whether its offsets count from the stack pointer after `entry`, not from that at the call.
    counts_from_own_stack: bool,
    locals: Vec<LocalId>,
}

#[derive(Clone, Copy)]
struct Unset {
    bits: u32,
    local: LocalId,
    /// In the variable itself, where only its own function's reads count: string routines read past
    /// a string's end.
    is_home: bool,
}

struct Tracker<'a> {
    symbols: &'a Symbols,
    locals: Vec<Local>,
    functions: HashMap<Addr, Function>,
    /// By the key of each word.
    memory: BTreeMap<u64, Unset>,
    registers: [Vec<(Physical, Unset)>; MAX_CORES],
    meanings: HashMap<Code, Vec<Option<Meaning>>>,
    reported: HashSet<LocalId>,
    found: Vec<UnsetLocal>,
}

/// Each local once, at its first use. It takes a pass over the run, if any function keeps locals on
/// its stack.
pub fn unset_locals(timeline: &Timeline) -> Result<Cow<'_, [UnsetLocal]>, TraceError> {
    if let Some(known) = timeline.unset_locals().get() {
        return Ok(known.into());
    }
    if timeline
        .summaries()
        .all(|summary| summary.phase < crate::model::event::Phase::Boot)
    {
        return Ok(Vec::new().into());
    }
    let mut tracker = Tracker::new(timeline.symbols());

    for summary in timeline.summaries().take(if tracker.functions.is_empty() {
        0
    } else {
        usize::MAX
    }) {
        let is_idle = tracker.memory.is_empty() && tracker.registers.iter().all(Vec::is_empty);
        if is_idle {
            let footprint = timeline.footprint(summary)?;
            if !footprint
                .executed()
                .any(|pc| tracker.functions.contains_key(&pc))
            {
                continue;
            }
        }
        let mut state = timeline.state_before(summary.events.start)?;
        for (index, event) in timeline.chunk(summary.events.start)?.within(summary.events) {
            tracker.see(timeline, index, event, &state);
            state.apply(index, event);
        }
    }
    Ok(if timeline.ending() == Ending::Recording {
        tracker.found.into()
    } else {
        timeline.unset_locals().get_or_init(|| tracker.found).into()
    })
}

fn byte_mask(span: Span) -> u32 {
    u32::MAX >> (32 - 8 * span.region.size.clamp(1, 4)) << (8 * (span.region.base.0 % 4))
}

impl<'a> Tracker<'a> {
    fn new(symbols: &'a Symbols) -> Self {
        let mut locals = Vec::new();
        let mut functions = HashMap::new();
        for (file, entities) in symbols.program().all_entities() {
            for id in entities.functions() {
                let BlockKind::Function { frame_base } = &entities[id].kind else {
                    continue;
                };
                let base = match frame_base.only_operation() {
                    Some(Operation::CallFrameCFA) => None,
                    Some(Operation::Register { .. }) => Some(0),
                    Some(Operation::RegisterOffset { offset, .. }) => Some(offset),
                    _ => continue,
                };
                let whole = entities[id].regions[0];
                let Some(start) = symbols
                    .program()
                    .spot_of_debug_address(file, whole.base)
                    .filter(|spot| {
                        spot.section
                            .is_some_and(|section| !symbols.program()[section].is_overlay)
                    })
                else {
                    continue;
                };
                let first = locals.len();
                for variable in entities
                    .blocks_within(id)
                    .into_iter()
                    .flat_map(|block| &entities[block].variables)
                    .filter(|variable| !variable.is_argument)
                {
                    if let Some(Operation::FrameOffset { offset }) =
                        variable.locator.only_operation()
                    {
                        locals.push(Local {
                            name: format!(
                                "{} in {}",
                                entities.name_of(variable),
                                entities.function_name(id)
                            ),
                            function: Region::new(start.address, whole.size),
                            offset: offset.wrapping_add(base.unwrap_or(0)) as u32,
                            size: entities.type_of(variable).size().min(MOST_BYTES),
                        });
                    }
                }
                if locals.len() > first {
                    functions.insert(
                        start.address,
                        Function {
                            counts_from_own_stack: base.is_some(),
                            locals: (first..locals.len()).map(LocalId).collect(),
                        },
                    );
                }
            }
        }
        Self {
            symbols,
            locals,
            functions,
            memory: BTreeMap::new(),
            registers: Default::default(),
            meanings: HashMap::new(),
            reported: HashSet::new(),
            found: Vec::new(),
        }
    }

    fn mark(&mut self, span: Span, unset: Option<Unset>) {
        let key = span.start().key() & !3;
        let mask = byte_mask(span);
        let kept = self
            .memory
            .get(&key)
            .map(|old| Unset {
                bits: old.bits & !mask,
                ..*old
            })
            .filter(|old| old.bits != 0);
        let added = unset
            .map(|new| Unset {
                bits: new.bits << (8 * (span.region.base.0 % 4)) & mask,
                ..new
            })
            .filter(|new| new.bits != 0);
        match added
            .map(|new| Unset {
                bits: new.bits
                    | kept
                        .filter(|old| old.is_home == new.is_home)
                        .map_or(0, |old| old.bits),
                ..new
            })
            .or(kept)
        {
            Some(word) => self.memory.insert(key, word),
            None => self.memory.remove(&key),
        };
    }

    fn see(&mut self, timeline: &Timeline, index: EventIndex, event: &Event, before: &State) {
        let Event::Step(step) = event else {
            event.writes(|write| {
                let keys = write.span().keys();
                self.memory
                    .extract_if(keys.start & !3..keys.end, |_, _| true)
                    .for_each(drop);
            });
            let registers = &mut self.registers[event.core().unwrap_or_default().index()];
            return event.register_writes(|written, _| {
                registers.retain(|(held, _)| Register::Address(*held) != written)
            });
        };
        let core = before.core(step.core);
        let is_unset = |span: Span| self.memory.contains_key(&(span.start().key() & !3));
        if !self.registers[step.core.index()].is_empty()
            || step
                .effects()
                .filter_map(|effect| step.bytes_of(effect))
                .any(is_unset)
        {
            self.follow(index, step, core);
        }
        let stack_pointer = Addr(core.a(AddressRegister::STACK_POINTER));
        let (start, own_stack) = match step.effects().next() {
            Some(Effect::Entry { value, .. }) => (step.pc, Some(Addr(value))),
            _ if step.is_call() => (step.next, None),
            _ if step.is_return() => return self.forget_below(timeline, step, stack_pointer),
            _ => return,
        };
        let Some(function) = self
            .functions
            .get(&start)
            .filter(|function| function.counts_from_own_stack == own_stack.is_some())
        else {
            return;
        };
        for local in function.locals.clone() {
            let Local { offset, size, .. } = self.locals[local.0];
            let whole = Region::new(own_stack.unwrap_or(stack_pointer) + offset, size);
            let mut done = 0;
            while done < size {
                let address = whole.base + done;
                let length = (4 - address.0 % 4).min(size - done);
                done += length;
                self.mark(
                    timeline.locate(step.core, address).span(length),
                    Some(Unset {
                        bits: u32::MAX,
                        local,
                        is_home: true,
                    }),
                );
            }
        }
    }

    /// What lies below the stack pointer belongs to no call.
    fn forget_below(&mut self, timeline: &Timeline, step: &Step, stack_pointer: Addr) {
        let top = timeline.locate(step.core, stack_pointer).key();
        self.memory
            .extract_if(
                top - u64::from(stack_pointer.0.min(4 * MOST_BYTES))..top,
                |_, _| true,
            )
            .for_each(drop);
    }

    fn unset_in(&self, step: &Step, register: AddressRegister) -> Option<Unset> {
        let physical = step.window.physical(register);
        self.registers[step.core.index()]
            .iter()
            .find(|(held, _)| *held == physical)
            .map(|&(_, unset)| unset)
    }

    /// The bits of `outcome` that change with the unset bits of the operands.
    fn varying(
        &self,
        step: &Step,
        meaning: &Meaning,
        core: &CoreState,
        outcome: impl Fn(Values) -> u32,
    ) -> Option<Unset> {
        let first = meaning
            .registers_read()
            .into_iter()
            .find_map(|register| self.unset_in(step, register))?;
        let with = |sample: u32| {
            meaning.values(
                |register| {
                    let bits = self.unset_in(step, register).map_or(0, |unset| unset.bits);
                    core.a(register) & !bits | sample & bits
                },
                |special| core.special(special),
            )
        };
        let actual = meaning.values(|register| core.a(register), |special| core.special(special));
        let samples = [0, u32::MAX, i32::MAX as u32, 1 << 31, 0x5555_5555]
            .into_iter()
            .chain(actual.operands);
        let bits = samples.fold(0, |bits, sample| {
            bits | outcome(with(sample)) ^ outcome(actual)
        });
        (bits != 0).then_some(Unset { bits, ..first })
    }

    fn loaded(&self, step: &Step, span: Span) -> Option<Unset> {
        let word = self
            .memory
            .get(&(span.start().key() & !3))
            .filter(|word| !word.is_home || self.locals[word.local.0].function.contains(step.pc))?;
        Some(Unset {
            bits: (word.bits & byte_mask(span)) >> (8 * (span.region.base.0 % 4)),
            local: word.local,
            is_home: false,
        })
        .filter(|unset| unset.bits != 0)
    }

    fn returned(&self, step: &Step) -> Option<Unset> {
        let unset = self.unset_in(step, 2.into())?;
        let own = self
            .symbols
            .program()
            .activations(self.symbols.spot(step.pc))
            .pop()?;
        let of_type = own.entities.return_type(own.function);
        Some(unset).filter(|unset| {
            of_type.is_scalar() && unset.bits << (32 - 8 * of_type.size().clamp(1, 4)) != 0
        })
    }

    fn follow(&mut self, index: EventIndex, step: &Step, core: &CoreState) {
        let code = step.code();
        let meanings = self.meanings.remove(&code).unwrap_or_else(|| {
            code.decoded()
                .operations()
                .iter()
                .map(|operation| operation.as_ref().map(|operation| operation.meaning()))
                .collect()
        });
        let mut results = Vec::new();
        let mut stores = Vec::new();
        let mut uses = Vec::new();
        for meaning in meanings.iter().flatten() {
            let operand = |position| {
                self.unset_in(step, meaning.register(position))
                    .filter(|_| meaning.target(step.pc).is_none())
            };
            uses.extend(match meaning.action {
                Action::Branch(test) => self
                    .varying(step, meaning, core, |values| {
                        test(values.operands, values.special).into()
                    })
                    .zip(Some("decides a branch")),
                Action::Loop(_) | Action::CountDown => self
                    .unset_in(step, meaning.register(0))
                    .zip(Some("decides a branch")),
                Action::Load { .. } | Action::Store { .. } => {
                    operand(1).zip(Some("decides an address"))
                }
                Action::Jump | Action::Call { .. } => operand(0).zip(Some("decides an address")),
                Action::Return | Action::WindowReturn => {
                    self.returned(step).zip(Some("is returned"))
                }
                _ => None,
            });
        }
        for flat in step.flat_effects() {
            let (Some(effect), Some(Some(meaning))) = (
                flat.effect(),
                meanings.get(usize::from(flat.shape.slot().0)),
            ) else {
                continue;
            };
            match (effect, meaning.action, step.bytes_of(effect)) {
                (Effect::Store { .. }, action, Some(span)) => stores.push((
                    span,
                    self.unset_in(step, meaning.register(0))
                        .filter(|_| !matches!(action, Action::StoreVector { .. })),
                )),
                (Effect::Load { register, .. }, _, Some(span)) => {
                    results.push((register, self.loaded(step, span)))
                }
                (Effect::Set { register, .. }, Action::Compute(formula, _), _) => results.push((
                    register,
                    self.varying(step, meaning, core, |values| {
                        formula(values.operands, values.special)
                    }),
                )),
                (Effect::Set { register, .. }, Action::MoveIf(_), _) => {
                    results.push((register, self.unset_in(step, meaning.register(1))))
                }
                _ => {}
            }
        }
        self.meanings.insert(code, meanings);
        let registers = &mut self.registers[step.core.index()];
        step.register_writes(|written, _| {
            registers.retain(|(held, _)| Register::Address(*held) != written)
        });
        registers.extend(
            results
                .into_iter()
                .filter_map(|(register, unset)| Some((step.window.physical(register), unset?))),
        );
        stores
            .into_iter()
            .for_each(|(span, unset)| self.mark(span, unset));
        for (unset, verb) in uses {
            if self.found.len() < MOST_FOUND && self.reported.insert(unset.local) {
                let message = format!(
                    "{} is read before this call has written it, and {verb} at {}",
                    self.locals[unset.local.0].name,
                    self.symbols.describe(step.pc)
                );
                self.found.push(UnsetLocal {
                    event: index,
                    core: step.core,
                    pc: step.pc,
                    message,
                });
            }
        }
    }
}
