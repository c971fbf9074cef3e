//! Finds a local that decides a branch or an address, or is returned, before its call has written
//! it.
//!
//! Reading such bytes is no mistake by itself: struct copies and bit fields do it. So they are
//! followed, bit by bit, through registers and memory. An operation is run again with other values
//! in those bits, and they matter only if its outcome changes. That can miss a use, but does not
//! invent one.

mod words;

use super::pass::{Analysis, Callees, Setting, Watch};
use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::isa::meaning::{Action, Meaning, OperandValues};
use crate::isa::{AddressRegister, Code};
use crate::model::event::{Effect, EffectKind, EffectKinds, Event, Finding, Site, Step, Usage};
use crate::model::{
    Bank, CoreState, EventIndex, Footprint, Location, Physical, Register, Span, Summary,
};
use crate::program::dwarf::BlockKind;
use crate::symbols::Symbols;
use crate::target::{MemoryMap, Sharing};
use foldhash::{HashMap, HashSet};
use gimli::Operation;
use std::sync::Arc;
use words::{LocalId, Unset, UnsetWords, byte_mask};

const MOST_FOUND: usize = 1000;
/// A return clears at least this many bytes below the stack pointer, to cover the frames there.
const LEAST_FRAME: u32 = 1 << 14;

struct Local {
    name: String,
    function: Region,
    offset: u32,
    size: u32,
}

struct Function {
    /// The register from which its locals' offsets count, once its frame is set up. Without one
    /// they count from the stack pointer at the call.
    base: Option<AddressRegister>,
    code: Region,
    locals: Vec<LocalId>,
}

/// The analysis, as far as it has got. It reports each local once, at its first use.
struct Tracker {
    symbols: Symbols,
    memory_map: MemoryMap,
    locals: Vec<Local>,
    /// The functions that have locals in their frames, by the address at which each starts.
    functions: HashMap<Addr, Arc<Function>>,
    /// The function that each core has called and that has still to set its frame's base.
    entering: [Option<Arc<Function>>; MAX_CORES],
    largest_frame: u32,
    memory: UnsetWords,
    registers: [Vec<(Physical, Unset)>; MAX_CORES],
    meanings: HashMap<Code, Vec<Option<Meaning>>>,
    reported: HashSet<LocalId>,
}

pub fn start(setting: &Setting) -> Option<Box<dyn Analysis>> {
    let tracker = Tracker::new(setting.symbols, &setting.recipe.target.memory_map());
    (!tracker.functions.is_empty()).then(|| Box::new(tracker) as _)
}

impl Analysis for Tracker {
    fn must_see(&self, _: &Summary, footprint: &Footprint) -> bool {
        !self.memory.is_empty()
            || CoreId::first(MAX_CORES as u8).any(|core| self.is_following(core))
            || footprint
                .executed()
                .any(|pc| self.functions.contains_key(&pc))
    }

    fn watch(&self, core: CoreId) -> Watch {
        if self.is_following(core) {
            return Watch::ALL;
        }
        let calls = Watch {
            frames: true,
            registers: true,
            ..Watch::default()
        };
        let kinds = const { EffectKinds::of(&[EffectKind::StoreWide]) };
        let banks = [Sharing::Private, Sharing::Shared].map(|sharing| Bank::of(sharing, core));
        let extents = banks
            .into_iter()
            .filter_map(|bank| self.memory.extent_in(bank));
        extents
            .map(|addresses| Watch {
                kinds,
                addresses,
                ..Watch::default()
            })
            .fold(calls, Watch::union)
    }

    fn callees(&self) -> Callees {
        self.functions.keys().copied().collect()
    }

    fn see_step(
        &mut self,
        _: EventIndex,
        step: &Step,
        before: &CoreState,
        report: &mut dyn FnMut(Finding),
    ) -> bool {
        let is_unset = |span: Span| span.region.size > 4 || self.memory.get(span).is_some();
        let mut touched = step.effects().filter_map(|effect| step.bytes_of(effect));
        let is_followed = !self.registers[step.core.index()].is_empty()
            || (step.effect_kinds().intersects(EffectKinds::ACCESSES) && touched.any(is_unset));
        if is_followed {
            self.follow(step, before, report);
        }
        if step.is_return() {
            // What lies below the stack pointer belongs to no call.
            let stack_pointer = Addr(before.a(AddressRegister::STACK_POINTER));
            let top = self.locate(step.core, stack_pointer).key();
            let below = top - u64::from(stack_pointer.0.min(self.largest_frame))..top;
            return self.memory.clear(below) || is_followed;
        }
        let Some((function, base)) = self.frame_set_up_by(step, before) else {
            return is_followed || self.is_following(step.core);
        };
        for &local in &function.locals {
            let Local { offset, size, .. } = self.locals[local.0];
            let unset = Unset {
                bits: u32::MAX,
                local,
                is_home: true,
            };
            self.memory
                .fill(self.locate(step.core, base + offset).span(size), unset);
        }
        true
    }

    fn see_event(&mut self, _: EventIndex, event: &Event) {
        event.writes(|write| _ = self.memory.clear(write.span().keys()));
        let registers = &mut self.registers[event.core().unwrap_or_default().index()];
        event.register_writes(|written, _| {
            registers.retain(|(held, _)| Register::Address(*held) != written)
        });
    }
}

impl Tracker {
    fn new(symbols: &Symbols, memory_map: &MemoryMap) -> Self {
        let mut locals = Vec::new();
        let mut functions = HashMap::default();
        for (file, entities) in symbols.program().all_entities() {
            for id in entities.functions() {
                let BlockKind::Function { frame_base } = &entities[id].kind else {
                    continue;
                };
                let (base, bias) = match frame_base.only_operation() {
                    Some(Operation::CallFrameCFA) => (None, 0),
                    Some(Operation::Register { register }) => (Some(register), 0),
                    Some(Operation::RegisterOffset {
                        register, offset, ..
                    }) => (Some(register), offset),
                    _ => continue,
                };
                let whole = entities[id].regions[0];
                let Some(start) = symbols
                    .program()
                    .spot_of_debug_address(file, whole.base)
                    .filter(|spot| spot.section.is_some())
                else {
                    continue;
                };
                let first = locals.len();
                for variable in entities
                    .blocks_within(id)
                    .into_iter()
                    .flat_map(|block| entities.variables_of(&entities[block]))
                    .filter(|variable| !variable.is_argument)
                {
                    if let Some(offset) = variable.locator.frame_offset() {
                        locals.push(Local {
                            name: format!(
                                "{} in {}",
                                entities.name_of(variable),
                                entities.function_name(id)
                            ),
                            function: Region::new(start.address, whole.size),
                            offset: offset.wrapping_add(bias) as u32,
                            size: entities.type_of(variable).size(),
                        });
                    }
                }
                if locals.len() > first {
                    let function = Arc::new(Function {
                        base: base.map(|register| (register.0 as u8).into()),
                        code: Region::new(start.address, whole.size),
                        locals: (first..locals.len()).map(LocalId).collect(),
                    });
                    functions.insert(start.address, function);
                }
            }
        }
        Self {
            symbols: symbols.clone(),
            memory_map: memory_map.clone(),
            largest_frame: locals
                .iter()
                .map(|local| {
                    (local.offset as i32)
                        .unsigned_abs()
                        .saturating_add(local.size)
                })
                .fold(LEAST_FRAME, u32::max),
            locals,
            functions,
            memory: UnsetWords::default(),
            entering: Default::default(),
            registers: Default::default(),
            meanings: HashMap::default(),
            reported: HashSet::default(),
        }
    }

    /// Whether any instruction of the core could matter.
    fn is_following(&self, core: CoreId) -> bool {
        !self.registers[core.index()].is_empty() || self.entering[core.index()].is_some()
    }

    fn locate(&self, core: CoreId, address: Addr) -> Location {
        Bank::of(self.memory_map.sharing_at(address), core).at(address)
    }

    /// The function whose locals have their addresses after `step`, with its frame's base.
    fn frame_set_up_by(
        &mut self,
        step: &Step,
        before: &CoreState,
    ) -> Option<(Arc<Function>, Addr)> {
        let entering = &mut self.entering[step.core.index()];
        if step.is_call()
            && let Some(function) = self.functions.get(&step.next)
        {
            if function.base.is_none() {
                return Some((
                    function.clone(),
                    Addr(before.a(AddressRegister::STACK_POINTER)),
                ));
            }
            *entering = Some(function.clone());
        }
        let base = entering
            .as_ref()
            .filter(|function| function.code.contains(step.pc))?
            .base;
        let value = step.effects().find_map(|effect| match effect {
            Effect::Set { register, value }
            | Effect::Entry {
                register, value, ..
            } if Some(register) == base => Some(value),
            _ => None,
        })?;
        entering.take().zip(Some(Addr(value)))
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
        outcome: impl Fn(OperandValues) -> u32,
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
            .get(span)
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

    fn follow(&mut self, step: &Step, core: &CoreState, report: &mut dyn FnMut(Finding)) {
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
                    .zip(Some(Usage::Branch)),
                Action::Loop(_) | Action::CountDown => self
                    .unset_in(step, meaning.register(0))
                    .zip(Some(Usage::Branch)),
                Action::Load { .. } | Action::Store { .. } => operand(1).zip(Some(Usage::Address)),
                Action::Jump | Action::Call { .. } => operand(0).zip(Some(Usage::Address)),
                Action::Return | Action::WindowReturn => {
                    self.returned(step).zip(Some(Usage::Result))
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
                (Effect::Store { .. }, _, Some(span)) => {
                    stores.push((span, self.unset_in(step, meaning.register(0))))
                }
                (Effect::StoreWide { .. }, _, Some(span)) => _ = self.memory.clear(span.keys()),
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
            .for_each(|(span, unset)| self.memory.write(span, unset));
        for (unset, usage) in uses {
            if self.reported.len() < MOST_FOUND && self.reported.insert(unset.local) {
                let site = Site {
                    core: step.core,
                    pc: step.pc,
                };
                let name = self.locals[unset.local.0].name.clone();
                report(Finding::UninitialisedLocal { site, name, usage });
            }
        }
    }
}
