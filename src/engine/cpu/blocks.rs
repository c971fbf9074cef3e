//! Straight-line code, decoded once, with its operands resolved.
//!
//! A block is decoded for one register window, so its operands name physical registers.
//! A block goes on past a branch, which leaves it when it is taken. An instruction that a check or
//! an edit must see is a block by itself, and is fetched afresh each time.

use super::analysed::{Analysed, Route, Tally};
use super::bus::Bus;
use super::pages::{DirectMapped, page_around};
use crate::address::Addr;
use crate::engine::checks::{Checks, StackUse};
use crate::engine::core::Trap;
use crate::isa::meaning::{Action, Meaning};
use crate::isa::mpu::Access;
use crate::isa::{AddressRegister, Code, Special};
use crate::model::event::{Effect, FlatEffect, SlotId};
use crate::model::{
    CoreState, InstructionKey, LOOKAHEAD, Location, Physical, WideSlot, Window, site_of, stall_of,
};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

const LONGEST_BLOCK: usize = 64;
/// A core that has decoded more instructions than this starts afresh.
const MOST_INSTRUCTIONS: usize = 1 << 16;

/// One operation, as the interpreter wants it.
#[derive(Clone, Copy)]
pub struct Resolved {
    /// The low byte is the number of its definition, or a number that none has. The high byte says how
    /// many of its operands are registers if those come first, and is 0 if the operation needs more care.
    pub handler: u16,
    /// Its position among [`Blocks::unhandled`], if it is one of those.
    unhandled: u32,
    /// An operand is its register's value under its mask, which is all ones or 0, plus its constant.
    /// The second operand of a load or a store is its whole address. An operation on wide registers has
    /// [`Meaning::scalars`] as its second and third.
    pub registers: [Physical; 3],
    pub masks: [i8; 3],
    /// If the operation has a target, that is also the last of these.
    pub constants: [u32; 4],
    /// The register that it sets, by the instruction's name for it and by its own.
    pub result: AddressRegister,
    pub written: Physical,
    pub special: Special,
    pub slot: SlotId,
    pub has_target: bool,
    pub stack_use: StackUse,
    /// What a sink finds it by, if it is a slot.
    pub key: InstructionKey,
}

impl AsRef<Self> for Resolved {
    #[inline(always)]
    fn as_ref(&self) -> &Self {
        self
    }
}

impl AsRef<Resolved> for BlockInstruction {
    #[inline(always)]
    fn as_ref(&self) -> &Resolved {
        &self.only
    }
}

impl Resolved {
    /// The operands' values. `REGISTERS` is the high byte of [`Resolved::handler`], or 0 for any operation.
    #[inline(always)]
    pub fn operands<const REGISTERS: usize>(
        &self,
        core: &CoreState,
        has_address: bool,
    ) -> [u32; 4] {
        let value = |at: usize| {
            let (held, constant) = (core.physical(self.registers[at]), self.constants[at]);
            match REGISTERS {
                0 => (held & self.masks[at] as u32).wrapping_add(constant),
                _ if at >= REGISTERS => constant,
                _ if at == 1 && has_address => held.wrapping_add(constant),
                _ => held,
            }
        };
        [value(0), value(1), value(2), self.constants[3]]
    }

    fn new(
        slot: SlotId,
        meaning: &Meaning,
        key: InstructionKey,
        window: Window,
        stack_use: StackUse,
    ) -> Self {
        let mut read = [0, 1, 2].map(|position| meaning.operand(position).ok());
        let mut result = meaning.register(0);
        match meaning.action {
            Action::Call { link } => result = link,
            Action::Return | Action::WindowReturn => {
                read[0] = Some(AddressRegister::RETURN_ADDRESS)
            }
            _ => {}
        }
        let mut constants =
            [0, 1, 2, 3].map(|position| meaning.operand(position).err().unwrap_or(0));
        if let Action::Vector(_) | Action::Transfer(_) | Action::Gather(_) = meaning.action {
            let base = meaning.base_position();
            let scalar = |after: usize| meaning.operand(base? + after).ok();
            (read, constants) = (
                [None, scalar(0), scalar(1)],
                [0, 0, meaning.scalars(|_| 0)[1], 0],
            );
        }
        let target = meaning.target(key.pc());
        if let Some(Addr(target)) = target {
            constants[3] = target;
        }
        if let Action::Load { .. } | Action::Store { .. } = meaning.action {
            constants[1] = (Addr(constants[1]) + constants[2] + constants[3]).0;
        }
        // No formula looks at the operand that names its result.
        let names_result = matches!(
            meaning.action,
            Action::Compute(..) | Action::MoveIf(_) | Action::Load { .. }
        );
        let registers = match read {
            [first, ..] if stack_use != StackUse::None || !(names_result || first.is_some()) => 0,
            [_, None, Some(_)] => 0,
            [_, second, third] => 1 + u8::from(second.is_some()) + u8::from(third.is_some()),
        };
        Self {
            handler: u16::from_le_bytes([
                meaning.definition.map_or(u8::MAX, |own| own as u8),
                registers,
            ]),
            unhandled: u32::MAX,
            registers: read.map(|register| window.physical(register.unwrap_or(result))),
            masks: read.map(|register| -i8::from(register.is_some())),
            constants,
            result,
            written: window.physical(result),
            special: meaning.special.unwrap_or(Special::Sar),
            slot,
            has_target: target.is_some(),
            stack_use,
            key: key.of_slot(slot),
        }
    }

    pub fn has_handler(&self) -> bool {
        self.handler as u8 != u8::MAX
    }
}

/// An operation that the runner can do though it has no handler, with its operands resolved.
pub struct Unhandled {
    pub meaning: Meaning,
    /// Its first two operands, if those are wide registers.
    pub registers: [Option<WideSlot>; 2],
    /// The effect of setting the first, if it works that out.
    pub effect: FlatEffect,
}

impl Unhandled {
    fn new(slot: SlotId, meaning: &Meaning) -> Self {
        let effect = match (meaning.action, meaning.wide(0)) {
            (Action::Vector(op), Some(register)) => Effect::SetWide {
                register,
                lanes: op.result,
                data: Default::default(),
            }
            .flat(slot),
            _ => FlatEffect::default(),
        };
        Self {
            meaning: *meaning,
            registers: [0, 1].map(|at| meaning.wide(at).map(WideSlot::from)),
            effect,
        }
    }
}

pub struct BlockInstruction {
    /// The operation of a scalar instruction. A bundle has its branch here, but without a handler.
    pub only: Resolved,
    pub route: Route,
    pub tally: Tally,
    /// How many instructions it skips, if it is a branch to a later one of its block.
    pub skips: u8,
    pub key: InstructionKey,
    pub end: Addr,
    /// The position of its first operation in [`Blocks::operations`], and how many it has.
    first_operation: u32,
    operation_count: u8,
    pub analysed: Arc<Analysed>,
}

impl BlockInstruction {
    #[inline(always)]
    pub fn pc(&self) -> Addr {
        self.key.pc()
    }
}

/// A block's address and window as one number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BlockKey(u64);

impl Default for BlockKey {
    fn default() -> Self {
        Self(u64::MAX)
    }
}

impl BlockKey {
    #[inline(always)]
    fn new(pc: Addr, window: Window) -> Self {
        Self(u64::from(window.number()) << 32 | u64::from(pc.0))
    }

    #[inline(always)]
    fn place(self) -> u32 {
        site_of(Addr(self.0 as u32)) as u32 ^ ((self.0 >> 32) as u32) << 8
    }
}

/// The instructions from one address to the end of their block.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Block {
    key: BlockKey,
    first: u32,
    count: u16,
    /// How far beyond the first the last one starts.
    pub reach: u16,
}

/// One core's decoded code. No run depends on what this holds.
#[derive(Default)]
pub struct Blocks {
    instructions: Vec<BlockInstruction>,
    operations: Vec<Resolved>,
    unhandled: Vec<Unhandled>,
    /// The lengths of those three without the instruction that was fetched for one use only.
    lasting: [usize; 3],
    by_address: HashMap<BlockKey, Block>,
    /// The blocks that the core's present rights let it fetch.
    allowed: DirectMapped<Block>,
    analysed: HashMap<Code, Arc<Analysed>>,
    rights_changes: u64,
    code_writes: u64,
}

/// The code at `pc`. `locate` is asked for each of its bytes.
fn read_code<E>(
    bus: &mut Bus,
    pc: Addr,
    mut locate: impl FnMut(&mut Bus, Addr) -> Result<Location, E>,
) -> Result<Code, E> {
    // A chip that runs kernel libraries has one encoding, whatever a file was built for.
    let encoding = match bus.plan.runtime() {
        Some(_) => Some(bus.plan.recipe.target.flix),
        None => bus.plan.placed.dialect_at(pc).encoding(),
    };
    Code::read(encoding, |offset| {
        locate(bus, pc + offset).map(|at| bus.memory().cell(at).value)
    })
}

/// The cycles beyond the first that `code` always costs at `pc`.
fn stall_at(bus: &mut Bus, pc: Addr, code: Code) -> u32 {
    let Some(cycles) = bus.plan.recipe.target.cycles else {
        return 0;
    };
    let (bank, mut next) = (bus.find(pc).bank, pc + code.length());
    let later = std::iter::from_fn(|| {
        let code = read_code(bus, next, |_, address| Ok::<_, ()>(bank.at(address))).ok()?;
        next = next + code.length();
        Some(code)
    });
    stall_of(&cycles, [code].into_iter().chain(later.take(LOOKAHEAD)))
}

impl Blocks {
    #[inline(always)]
    pub fn at(&self, pc: Addr, window: Window) -> Option<&Block> {
        let key = BlockKey::new(pc, window);
        Some(self.allowed.get(key.place())).filter(|block| block.key == key)
    }

    #[inline]
    pub fn position_of(&self, instruction: &BlockInstruction) -> usize {
        self.instructions
            .element_offset(instruction)
            .unwrap_or_default()
    }

    #[inline]
    pub fn instruction(&self, position: usize) -> &BlockInstruction {
        &self.instructions[position]
    }

    #[inline(always)]
    pub fn instructions(&self, block: &Block) -> &[BlockInstruction] {
        let first = block.first as usize;
        &self.instructions[first..first + usize::from(block.count)]
    }

    #[inline(always)]
    pub fn operations(&self, instruction: &BlockInstruction) -> &[Resolved] {
        &self.operations[instruction.first_operation as usize..]
            [..instruction.operation_count.into()]
    }

    #[inline(always)]
    pub fn unhandled(&self, operation: &Resolved) -> Option<&Unhandled> {
        self.unhandled.get(operation.unhandled as usize)
    }

    /// Drops what a write to code, or a change of rights, has made doubtful.
    #[inline]
    pub fn refresh(&mut self, bus: &Bus) {
        if self.code_writes != bus.memory().code_writes() {
            self.code_writes = bus.memory().code_writes();
            self.forget();
        }
        if std::mem::replace(&mut self.rights_changes, bus.pages.rights_changes)
            != bus.pages.rights_changes
        {
            self.allowed.remove_if(|_| true);
        }
    }

    pub fn forget(&mut self) {
        self.lasting = [0; 3];
        self.by_address.clear();
        self.allowed.remove_if(|_| true);
    }

    /// Fetches the instruction that the core is at, with every check, and decodes its block.
    pub fn fetch(&mut self, bus: &mut Bus) -> Result<Block, Trap> {
        if self.lasting[0].max(self.analysed.len()) > MOST_INSTRUCTIONS {
            self.analysed.clear();
            self.forget();
        }
        self.instructions.truncate(self.lasting[0]);
        self.operations.truncate(self.lasting[1]);
        self.unhandled.truncate(self.lasting[2]);
        let (pc, window) = (bus.underway.pc, bus.state().window());
        let key = BlockKey::new(pc, window);
        crate::engine::checks::check_null_call(bus)?;
        let locate = |bus: &mut Bus, address| {
            bus.allow(Access::Fetch, address, 1)
                .map(|kind| bus.locate(kind.sharing(), address))
        };
        let start = locate(bus, pc)?;
        if !self.by_address.contains_key(&key) && bus.pages.get(Access::Fetch, pc, 1).is_some() {
            self.decode(bus, start, window);
        }
        if let Some(&block) = self.by_address.get(&key) {
            self.allowed.insert(key.place(), block);
            return Ok(block);
        }
        let code = read_code(bus, pc, locate)?;
        bus.checks.code(&mut bus.core, start, code)?;
        let first = self.instructions.len();
        self.push(bus, pc, code);
        Ok(self.block_of(first..first + 1, window))
    }

    /// Decodes from `start` for as long as the instructions lie in its page and need no attention.
    fn decode(&mut self, bus: &mut Bus, start: Location, window: Window) {
        let (first, page) = (self.instructions.len(), page_around(start.address));
        let locate = |_: &mut Bus, address| {
            page.contains(address)
                .then(|| start.bank.at(address))
                .ok_or(())
        };
        let mut pc = start.address;
        while self.instructions.len() < first + LONGEST_BLOCK
            && let Ok(code) = read_code(bus, pc, locate)
            && !Checks::watches_code(bus, start.bank.at(pc), code)
            && !bus.plan.has_edit_at(pc)
        {
            let analysed = self.push(bus, pc, code);
            // A loop is left only at the end of a block, so one ends at each jump back.
            let goes_back = |(_, meaning): &(_, Meaning)| {
                meaning.action.can_jump() && meaning.target(pc).is_some_and(|target| target <= pc)
            };
            let ends = analysed.ends_a_block || analysed.operations.iter().any(goes_back);
            pc = pc + code.length();
            if ends || pc.0 == bus.special(Special::Lend) {
                break;
            }
        }
        bus.recorder
            .memory
            .mark_as_code(start.span(pc - start.address));
        self.lasting = [
            self.instructions.len(),
            self.operations.len(),
            self.unhandled.len(),
        ];
        for position in first..self.instructions.len() {
            let rest = self.block_of(position..self.instructions.len(), window);
            self.by_address.entry(rest.key).or_insert(rest);
            let (own, later) = self.instructions[position..].split_at_mut(1);
            let skips = later
                .iter()
                .position(|later| later.pc().0 == own[0].only.constants[3]);
            own[0].skips = skips.map_or(u8::MAX, |skips| skips as u8);
        }
    }

    fn block_of(&self, positions: Range<usize>, window: Window) -> Block {
        let [first, last] =
            [positions.start, positions.end - 1].map(|position| self.instructions[position].pc());
        Block {
            key: BlockKey::new(first, window),
            first: positions.start as u32,
            count: positions.len() as u16,
            reach: (last - first) as u16,
        }
    }

    fn push(&mut self, bus: &mut Bus, pc: Addr, code: Code) -> &Analysed {
        let stall = stall_at(bus, pc, code);
        let (window, runs_unconfirmed) =
            (bus.state().window(), bus.plan.recipe.options.unconfirmed);
        let analysed = self
            .analysed
            .entry(code)
            .or_insert_with(|| Arc::new(Analysed::of(code, runs_unconfirmed)));
        let (first_operation, key) = (self.operations.len(), InstructionKey::new(pc, code));
        for (slot, meaning) in &analysed.operations {
            let mut operation = Resolved::new(*slot, meaning, key, window, analysed.stack_use);
            if let Action::Dispatch(_) | Action::Vector(_) | Action::Transfer(_) = meaning.action {
                operation.unhandled = self.unhandled.len() as u32;
                self.unhandled.push(Unhandled::new(*slot, meaning));
            }
            self.operations.push(operation);
        }
        let mut only = match code {
            Code::Scalar(_) => self.operations[first_operation],
            Code::Bundle { .. } => {
                let branch = analysed
                    .operations
                    .iter()
                    .find(|(_, meaning)| meaning.action.can_jump());
                let meaning = branch.map_or(Meaning::without_operands(Action::Nothing), |branch| {
                    branch.1
                });
                Resolved {
                    handler: u8::MAX.into(),
                    ..Resolved::new(SlotId(0), &meaning, key, window, analysed.stack_use)
                }
            }
        };
        let mut route = analysed.route_at(pc);
        if bus.checks.kernel.hangs.is_proving() {
            (only.handler, route) = (u8::MAX.into(), Route::Bus);
        }
        self.instructions.push(BlockInstruction {
            only,
            skips: u8::MAX,
            route,
            tally: Tally {
                stall,
                ..analysed.tally
            },
            key,
            end: pc + code.length(),
            first_operation: first_operation as u32,
            operation_count: analysed.operations.len() as u8,
            analysed: analysed.clone(),
        });
        analysed
    }
}
