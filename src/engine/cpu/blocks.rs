//! Straight-line code, decoded once, with its operands resolved.
//!
//! A block is decoded for one register window, so its operands name physical registers.
//! A block goes on past a branch, which leaves it when it is taken. An instruction that a check or
//! an edit must see is a block by itself, and is fetched afresh each time.

use super::analysed::{Analysed, JumpKind, Route, Tally};
use super::bus::Bus;
use super::pages::{DirectMapped, page_around};
use super::resolved::{HandlerId, Resolved};
use super::runner::Threaded;
use crate::address::Addr;
use crate::engine::checks::{Checks, StackUse};
use crate::engine::core::Trap;
use crate::isa::meaning::{Action, Meaning};
use crate::isa::mpu::Access;
use crate::isa::{Code, Special};
use crate::model::event::SlotId;
use crate::model::{InstructionKey, LOOKAHEAD, Location, Sink, Window, site_of, stall_of};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

const LONGEST_BLOCK: usize = 64;
/// A core that has decoded more instructions than this starts afresh.
const MOST_INSTRUCTIONS: usize = 1 << 16;

pub struct BlockInstruction {
    /// The operation of a scalar instruction. A bundle has one without a handler here.
    pub only: Resolved,
    pub route: Route,
    pub jump: JumpKind,
    /// Whether it is a scalar instruction that no check needs to see, if it only accesses a window.
    pub may_be_timed: bool,
    /// Where it lies among the instructions of all blocks.
    pub position: u32,
    pub tally: Tally,
    /// How many instructions it skips, if it is a branch to a later one of its block.
    pub skips: u8,
    pub key: InstructionKey,
    pub end: Addr,
    /// The operations of a bundle.
    pub slots: Box<[Resolved]>,
    pub analysed: Arc<Analysed>,
}

impl BlockInstruction {
    #[inline(always)]
    pub fn operations(&self) -> &[Resolved] {
        if let Code::Scalar(_) = self.analysed.code {
            std::slice::from_ref(&self.only)
        } else {
            &self.slots
        }
    }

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
pub struct Blocks<S> {
    instructions: Vec<Threaded<S>>,
    /// How many there are without the one that was fetched for one use only.
    lasting: usize,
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

impl<S: Sink + 'static> Blocks<S> {
    pub fn new() -> Self {
        Self {
            instructions: Vec::new(),
            lasting: 0,
            by_address: HashMap::new(),
            allowed: DirectMapped::default(),
            analysed: HashMap::new(),
            rights_changes: 0,
            code_writes: 0,
        }
    }

    #[inline(always)]
    pub fn at(&self, pc: Addr, window: Window) -> Option<&Block> {
        let key = BlockKey::new(pc, window);
        Some(self.allowed.get(key.place())).filter(|block| block.key == key)
    }

    #[inline]
    pub fn instruction(&self, position: u32) -> &BlockInstruction {
        &self.instructions[position as usize]
    }

    #[inline(always)]
    pub fn instructions(&self, block: &Block) -> &[Threaded<S>] {
        let first = block.first as usize;
        &self.instructions[first..first + usize::from(block.count)]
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
        self.lasting = 0;
        self.by_address.clear();
        self.allowed.remove_if(|_| true);
    }

    /// Fetches the instruction that the core is at, with every check, and decodes its block.
    pub fn fetch(&mut self, bus: &mut Bus) -> Result<Block, Trap> {
        if self.lasting.max(self.analysed.len()) > MOST_INSTRUCTIONS {
            self.analysed.clear();
            self.forget();
        }
        self.instructions.truncate(self.lasting);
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
        self.lasting = self.instructions.len();
        for position in first..self.instructions.len() {
            let rest = self.block_of(position..self.instructions.len(), window);
            self.by_address.entry(rest.key).or_insert(rest);
            let (own, later) = self.instructions[position..].split_at_mut(1);
            let skips = later
                .iter()
                .position(|later| later.pc().0 == own[0].only.constants[3])
                .filter(|_| own[0].only.has_target);
            own[0].instruction.skips = skips.map_or(u8::MAX, |skips| skips as u8);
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
        let key = InstructionKey::new(pc, code);
        let resolve = |(slot, meaning): &(_, _)| {
            Resolved::new(
                *slot,
                meaning,
                key,
                window,
                analysed.stack_use,
                bus.runtime.is_some(),
            )
        };
        let (only, slots) = match code {
            Code::Scalar(_) => (resolve(&analysed.operations[0]), Box::default()),
            Code::Bundle { .. } => (
                resolve(&(SlotId(0), Meaning::without_operands(Action::NotModelled))),
                analysed.operations.iter().map(resolve).collect(),
            ),
        };
        let route = if bus.checks.kernel.hangs.is_proving() {
            Route::Bus
        } else {
            analysed.route_at(pc)
        };
        let handler = match route {
            Route::Handler => only.handler,
            Route::Slots => HandlerId::BUNDLE,
            Route::Bus => HandlerId::NONE,
        };
        let instruction = BlockInstruction {
            only,
            slots,
            skips: u8::MAX,
            route,
            jump: analysed.jump_kind(),
            may_be_timed: route == Route::Handler && analysed.stack_use == StackUse::None,
            position: self.instructions.len() as u32,
            tally: Tally {
                stall,
                ..analysed.tally
            },
            key,
            end: pc + code.length(),
            analysed: analysed.clone(),
        };
        self.instructions.push(Threaded::new(handler, instruction));
        analysed
    }
}
