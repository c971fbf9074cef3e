//! Where an instruction took the wanted bits from. Each operation's [`Meaning`] says that.

use super::chain::{Link, LinkKind, OtherInput};
use super::graph::Substance;
use super::lanes::{self, Source};
use super::sites::{Fold, Known, StepKey};
use super::sweep::{Sweep, Visit};
use super::wanted::{Want, Wants, all_bits};
use super::{Question, text};
use crate::address::Rows;
use crate::isa::flix::Immediate;
use crate::isa::meaning::{self, Action, Meaning, OperandValues, Produced, ReadFrom, Taint};
use crate::isa::mpu::{Attributes, EntryId};
use crate::isa::{Decoded, External, LaneType, Special};
use crate::model::event::{Effect, Event, SlotId, Step};
use crate::model::{EventIndex, Place, Register, Span};
use crate::timeline::{CallPath, Rewind};
use smallvec::{SmallVec, smallvec};

/// An instruction that is reached by more ways than this, as in a recursion, or that stores for more readers, shares
/// one link for the rest.
const MOST_PATHS: usize = 4;

/// Wanted bits that a step wrote.
struct Hit {
    slot: Option<SlotId>,
    output: Produced,
    place: Option<Place>,
    wants: Wants,
}

/// One execution of an operation.
struct Execution<'a> {
    index: EventIndex,
    step: &'a Step,
    slot: Option<SlotId>,
    meaning: Option<&'a Meaning>,
    values: OperandValues,
}

fn output_of(register: Register) -> Produced {
    match register {
        Register::Address(_) => Produced::Register,
        Register::Special(special) => Produced::Special(special),
        Register::MpuEntry(_) => Produced::MpuEntry,
        Register::External(_) => Produced::External,
        Register::Wide(_) | Register::Lane(_) => Produced::Wide,
    }
}

/// The slot that chose the next instruction.
fn steering_slot(step: &Step) -> SlotId {
    let operations = step.operations();
    let steers = operations
        .iter()
        .find(|executed| executed.operation.meaning().action.can_jump());
    steers.map(|executed| executed.slot).unwrap_or_default()
}

impl Execution<'_> {
    fn effects(&self) -> impl Iterator<Item = Effect> {
        let own = self
            .step
            .flat_effects()
            .iter()
            .filter(|flat| Some(flat.shape.slot()) == self.slot);
        own.filter_map(|flat| flat.effect())
    }

    fn register(&self, source: ReadFrom) -> Option<Register> {
        Some(match source {
            ReadFrom::Register(name) => self.step.window.register(name),
            ReadFrom::Special(special) => Register::Special(special),
            ReadFrom::MpuEntry => {
                // `pptlb` gives the entry's number; the others are given it.
                let is_probe = matches!(self.meaning?.action, Action::ProbeMpu);
                let probed = self.step.values().next().filter(|result| result >> 31 == 1);
                let naming = if is_probe {
                    probed?
                } else {
                    self.values.operands[1]
                };
                Register::MpuEntry(EntryId::numbered(Attributes(naming).entry())?)
            }
            ReadFrom::Wide(register) => Register::Wide(register),
            ReadFrom::External => Register::External(External(self.values.operands[1])),
            ReadFrom::Memory | ReadFrom::Immediate | ReadFrom::Instruction => return None,
        })
    }

    /// The type as which it reads a wide register. One that only moves bytes goes by how its `result` is read.
    fn lane_type(&self, source: ReadFrom, result: Option<LaneType>) -> Option<LaneType> {
        let mut inputs = self.meaning?.wide_inputs().into_iter();
        let (.., own) = inputs.find(|&(_, register, _)| source == ReadFrom::Wide(register))?;
        Some(result.filter(|_| own == LaneType::I8).unwrap_or(own))
    }

    /// The bits of the instruction that hold some bits of a `const16`'s immediate.
    fn immediate_bits(&self, bits: u32) -> u128 {
        let in_bundle = match self.step.code().decoded() {
            Decoded::Bundle(bundle) => bundle.table.and_then(|table| table.immediate),
            _ => None,
        };
        in_bundle.unwrap_or(Immediate::SCALAR).write(0, bits as u16)
    }

    /// What the bytes behind `source` count as, if they are a constant's.
    fn constant(&self, source: ReadFrom) -> Option<Substance> {
        let is_literal = self.meaning?.target(self.step.pc).is_some();
        match source {
            ReadFrom::Instruction => Some(Substance::Constant),
            ReadFrom::Immediate => Some(Substance::WideConstant),
            ReadFrom::Memory if is_literal => Some(Substance::WideConstant),
            _ => None,
        }
    }

    /// The least that an input must be to count beside data: a mask or a divisor does not, but a
    /// base address does, and so does a constant that supplies bits of the result.
    fn needs(&self, input: meaning::Dependency) -> Substance {
        let Some(meaning) = self.meaning else {
            return Substance::Data;
        };
        let holds =
            |position: usize| input.source == ReadFrom::Register(meaning.register(position));
        let has_ones = (0..3)
            .any(|position| holds(position) && self.values.operands[position] & input.bits != 0);
        match meaning.action {
            Action::Compute(_, Taint::Sum { .. }) => Substance::WideConstant,
            Action::Compute(_, Taint::Or) if has_ones => Substance::Constant,
            Action::Compute(_, Taint::Chosen) => Substance::Constant,
            _ => Substance::Data,
        }
    }
}

impl Sweep<'_> {
    pub(crate) fn explain_step(&mut self, index: EventIndex, step: &Step, visit: &mut Visit) {
        // All slots read before any writes, so every hit is taken out before any input goes in.
        for hit in &self.hits(index, step) {
            self.explain_hit(index, step, hit, visit);
        }
    }

    fn hits(&mut self, index: EventIndex, step: &Step) -> SmallVec<[Hit; 2]> {
        let mut hits = SmallVec::new();
        let mut note = |slot, output, place, wants: Wants| {
            if !wants.is_empty() {
                hits.push(Hit {
                    slot,
                    output,
                    place,
                    wants,
                });
            }
        };
        if let Some(wants) = self.wanted.events.remove(&index) {
            note(Some(steering_slot(step)), Produced::Pc, None, wants);
        }

        for flat in step.flat_effects() {
            let (Some(effect), slot) = (flat.effect(), Some(flat.shape.slot())) else {
                continue;
            };
            if let (Effect::Store { .. } | Effect::StoreWide { .. }, Some(span)) =
                (effect, step.bytes_of(effect))
            {
                for word in Rows::WORDS.regions(span.region.base, span.region.size) {
                    let word = span.bank.span(word);
                    note(
                        slot,
                        Produced::Memory,
                        Some(Place::Bytes(word)),
                        self.wanted.take_word(word),
                    );
                }
            }
            effect.register_writes(step.window, step.end(), |register, _| {
                let bits = match (effect, register) {
                    (Effect::Mpu { attributes, .. }, Register::Special(_)) => {
                        1 << attributes.entry()
                    }
                    _ => u32::MAX,
                };
                let wants = self.wanted.take_register(step.core, register, bits);
                note(
                    slot,
                    output_of(register),
                    Some(Place::Register(step.core, register)),
                    wants,
                );
            });
        }
        if step.looped {
            let count = Register::Special(Special::Lcount);
            let wants = self.wanted.take_register(step.core, count, u32::MAX);
            note(
                None,
                output_of(count),
                Some(Place::Register(step.core, count)),
                wants,
            );
        }
        hits
    }

    fn explain_hit(&mut self, index: EventIndex, step: &Step, hit: &Hit, visit: &mut Visit) {
        let site = StepKey {
            core: step.core,
            pc: step.pc,
            code: step.code(),
            slot: hit.slot,
            output: hit.output,
        };
        let known = visit.steps.0.entry(site);
        let known = known.or_insert_with(|| Known::of(step.code(), hit.slot));
        let rewind = visit.rewind.get_or_insert_with(|| Rewind::of(visit.chunk));
        let meaning = known.meaning.as_ref();
        let fold = self.fold_for(&mut known.folds, rewind.path_to(index), index, step, hit);
        hit.wants
            .iter()
            .for_each(|want| self.graph.connect(want.edge, fold.link));

        self.graph.link_mut(fold.link).unconfirmed = known.unconfirmed;
        let (core, wanted) = (rewind.before(index, step.core), all_bits(&hit.wants));
        let values = meaning
            .map(|meaning| meaning.values(|name| core.a(name), |special| core.special(special)));
        let execution = Execution {
            index,
            step,
            slot: hit.slot,
            meaning,
            values: values.unwrap_or_default(),
        };
        let of_lanes = meaning
            .zip(hit.place)
            .and_then(|(meaning, place)| lanes::sources(meaning, core, place, wanted));
        let inputs = match (meaning, of_lanes) {
            (Some(meaning), Some(sources)) => {
                let is_constant = sources.is_empty();
                sources
                    .into_iter()
                    .for_each(|source| self.follow_lanes(fold, &execution, source));
                let steering = meaning
                    .registers_read()
                    .into_iter()
                    .map(|register| (ReadFrom::Register(register), 0));
                let all = steering.chain(is_constant.then_some((ReadFrom::Instruction, wanted)));
                all.map(|(source, bits)| meaning::Dependency { source, bits })
                    .collect()
            }
            (Some(meaning), None) => {
                known
                    .last_inputs
                    .of(meaning, hit.output, execution.values, wanted)
            }
            (None, _) => smallvec![meaning::Dependency {
                source: ReadFrom::Special(Special::Lcount),
                bits: u32::MAX,
            }],
        };
        for input in inputs {
            let (register, bytes) = (
                execution.register(input.source),
                self.bytes_of(&execution, input),
            );
            self.follow_input(fold, &execution, input, register, bytes);
        }
    }

    fn fold_for<'f>(
        &mut self,
        folds: &'f mut Vec<Fold>,
        path: CallPath,
        index: EventIndex,
        step: &Step,
        hit: &Hit,
    ) -> &'f mut Fold {
        // A loop may fill several inputs, and the reader of each must be shown its own element.
        let is_for_same_reader = |fold: &Fold| {
            hit.output != Produced::Memory
                || self.graph.link(fold.link).place == hit.place
                || hit
                    .wants
                    .iter()
                    .any(|want| self.graph.leads_to(want.edge, fold.link))
        };
        let own = folds
            .iter()
            .position(|fold| fold.path == path && is_for_same_reader(fold));
        let position = match own.or((folds.len() == MOST_PATHS).then_some(MOST_PATHS - 1)) {
            Some(position) => {
                let link = self.graph.link_mut(folds[position].link);
                link.repeats +=
                    u64::from(std::mem::replace(&mut folds[position].event, index) != index);
                link.is_loop &= folds[position].path == path;
                position
            }
            None => {
                let read_as = hit
                    .wants
                    .iter()
                    .find_map(|want| self.graph.edge_mut(want.edge).read_as);
                let of_lanes = hit.slot.zip(hit.place).and_then(|(slot, place)| {
                    text::of_lanes(step, slot, place, all_bits(&hit.wants), read_as)
                });
                let text = text::of_step(self.timeline, index, step, of_lanes, hit.slot.is_none());
                let kind = LinkKind::Event(Event::Step(step.clone()).kind());
                let link = self
                    .graph
                    .add_link(Link::new(index, kind, text, hit.place), Substance::Nothing);
                folds.push(Fold {
                    path,
                    link,
                    edges: Vec::new(),
                    read_as,
                    event: index,
                });
                folds.len() - 1
            }
        };
        &mut folds[position]
    }

    /// The bytes behind an input, and the bits of them that count.
    fn bytes_of(&self, execution: &Execution, input: meaning::Dependency) -> Option<(Span, u128)> {
        let step = execution.step;
        let code = || {
            self.timeline
                .locate(step.core, step.pc)
                .span(step.code().length())
        };
        match input.source {
            ReadFrom::Memory => {
                let all = execution
                    .effects()
                    .find_map(|effect| step.bytes_of(effect))?;
                Some((all, input.bits.into()))
            }
            ReadFrom::Immediate => Some((code(), execution.immediate_bits(input.bits))),
            ReadFrom::Instruction => Some((code(), if input.bits == 0 { 0 } else { u128::MAX })),
            _ => None,
        }
    }

    fn follow_lanes(&mut self, fold: &mut Fold, execution: &Execution, source: Source) {
        let core = execution.step.core;
        let mut follow = |source, bits, register, bytes| {
            self.follow_input(
                fold,
                execution,
                meaning::Dependency { source, bits },
                register,
                bytes,
            )
        };
        match source {
            Source::Wide(register, bits) => Register::words_with(register, bits)
                .for_each(|(word, bits)| follow(ReadFrom::Wide(register), bits, Some(word), None)),
            Source::Scalar(name, bits) => follow(
                ReadFrom::Register(name),
                bits,
                Some(execution.step.window.register(name)),
                None,
            ),
            Source::Memory(address, bits) => {
                let byte = self.timeline.locate(core, address).span(1);
                let input = meaning::Dependency {
                    source: ReadFrom::Memory,
                    bits: bits.into(),
                };
                self.follow_input(fold, execution, input, None, Some((byte, bits.into())))
            }
        }
    }

    /// Follows an input, which lies in `register` or in some bits of `bytes`.
    fn follow_input(
        &mut self,
        fold: &mut Fold,
        execution: &Execution,
        input: meaning::Dependency,
        register: Option<Register>,
        bytes: Option<(Span, u128)>,
    ) {
        let Execution { index, step, .. } = *execution;
        let in_register = register.map(|register| Place::Register(step.core, register));
        let Some(place) = in_register.or(bytes.map(|(span, _)| Place::Bytes(span))) else {
            return;
        };
        let is_half_of_a_pair = execution.meaning.is_some_and(|meaning| meaning.has_half());
        if input.bits == 0 && is_half_of_a_pair {
            return;
        }

        let known = fold
            .edges
            .iter()
            .find(|(source, _)| *source == input.source);
        let id = known.map(|&(_, id)| id).unwrap_or_else(|| {
            let label = match (input.source, register) {
                (ReadFrom::Immediate, _) => "the immediate".into(),
                (ReadFrom::Instruction, _) => "the instruction".into(),
                (_, Some(register)) => register.name(step.window),
                (_, None) => place.name(step.window),
            };
            let id = self.graph.add_edge(
                Some(fold.link),
                OtherInput {
                    label,
                    question: Question::before(index, place),
                },
                false,
            );
            let edge = self.graph.edge_mut(id);
            edge.counts_as = execution.constant(input.source);
            edge.needs = Substance::Data;
            edge.read_as = execution.lane_type(input.source, fold.read_as);
            fold.edges.push((input.source, id));
            id
        });
        if input.bits == 0 {
            return;
        }
        let edge = self.graph.edge_mut(id);
        edge.carries = true;
        edge.needs = edge.needs.min(execution.needs(input));
        match (register, bytes) {
            (Some(register), _) => self.wanted.add_register(
                step.core,
                register,
                Want {
                    edge: id,
                    bits: input.bits,
                },
            ),
            (_, Some((span, bits))) => {
                let bits = bits
                    .to_le_bytes()
                    .into_iter()
                    .take(span.region.size as usize);
                self.wanted.add_bytes(span.start(), bits, id);
            }
            (None, None) => {}
        }
    }
}
