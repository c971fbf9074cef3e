//! The calls and loops that a core is in, as its instructions show them.
//!
//! Matching each return to a call fails at `longjmp`, which leaves several calls at once and goes
//! to an address that none of them would return to. So each call also keeps the caller's stack
//! pointer: a call has ended once the stack is back at or above that.

use super::EventIndex;
use super::event::EntryCause;
use crate::address::Addr;

/// The depth from which a call that repeats another without using any stack takes that one's place.
/// Code that calls and never returns would otherwise grow the list without end.
const DEEP: u32 = 1 << 16;
/// The depth from which every call takes the place of the last, whatever the stack does. The stack
/// itself outgrows the model's memory first.
const DEEPEST: u32 = 1 << 23;
/// How many calls outwards we look for one with the same stack pointer or return address.
const REACH: usize = 64;

/// The ways in which a core enters a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    /// A loop, which is recognised by a jump backwards.
    Loop,
    /// A call of a function or of a handler.
    Call,
    /// An entry into the dispatch vector, which lasts until the interrupted code resumes.
    Vector(EntryCause),
}

/// A call that has not returned, or a loop that is still going round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    /// Whether this is a loop, a call or an entry into the vector.
    pub kind: ScopeKind,
    /// The event that opened the scope: the call, or the loop's first jump back.
    pub event: EventIndex,
    /// The address of the instruction that opened the scope.
    pub from: Addr,
    /// The length of that instruction in bytes, or 0 for an entry into the vector.
    pub length: u8,
    /// Where that instruction went: the callee, the top of the loop or the vector.
    pub to: Addr,
    /// The caller's stack pointer at the call, or 0 for a loop.
    pub stack_pointer: Addr,
}

/// Where an instruction went.
#[derive(Clone, Copy)]
pub(crate) struct Flow {
    pub event: EventIndex,
    pub pc: Addr,
    pub length: u8,
    pub next: Addr,
}

impl Flow {
    #[inline(always)]
    pub(crate) fn opening(self, kind: ScopeKind, stack_pointer: Addr) -> Scope {
        Scope {
            kind,
            event: self.event,
            from: self.pc,
            length: self.length,
            to: self.next,
            stack_pointer,
        }
    }
}

impl Scope {
    /// Whether this is a call or an entry into the vector, rather than a loop.
    pub fn is_call(&self) -> bool {
        !matches!(self.kind, ScopeKind::Loop)
    }

    /// Whether this is an entry into the dispatch vector.
    pub fn is_in_vector(&self) -> bool {
        matches!(self.kind, ScopeKind::Vector(_))
    }

    fn returns_to(&self, address: Addr) -> bool {
        self.from + self.length.into() == address
    }
}

/// The stack of scopes that a core is in. A keyframe keeps only the innermost ones; the event of
/// the outermost of those leads to the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scopes {
    /// The scopes that are kept, outermost first.
    pub(crate) kept: Vec<Scope>,
    /// How many scopes lie outside those that are kept.
    pub(crate) left_out: u32,
}

/// The addresses of the innermost loop, or all addresses if a call is innermost.
#[derive(Clone, Copy)]
pub(crate) struct Straight {
    first: Addr,
    length: u32,
    is_loop: bool,
    pub depth: u32,
}

impl Straight {
    /// How many bytes beyond `pc` an instruction may start and still lie within it.
    #[inline(always)]
    pub fn beyond(self, pc: Addr) -> u32 {
        self.length.saturating_sub(pc - self.first)
    }

    /// Says whether going from `pc` to `next`, with no call or return, leaves the scopes as they are.
    #[inline(always)]
    pub fn keeps(self, pc: Addr, next: Addr) -> bool {
        match next > pc {
            true => next - self.first <= self.length,
            false => next == self.first && self.is_loop,
        }
    }
}

impl Scopes {
    /// How many scopes the core is in, including those that a keyframe left out.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.left_out.saturating_add(self.kept.len() as u32)
    }

    /// The scopes that are kept, innermost first, each with the number of scopes outside it.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Scope)> {
        (0..self.depth()).rev().zip(self.kept.iter().rev())
    }

    /// The scopes that are not loops, innermost first, each with its position in `kept`.
    fn calls(&self) -> impl Iterator<Item = (usize, &Scope)> {
        self.kept
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, scope)| scope.is_call())
    }

    #[inline]
    pub(super) fn call(&mut self, call: Scope) {
        if self.depth() >= DEEP {
            let is_repeated = |(_, known): &(usize, &Scope)| {
                self.depth() >= DEEPEST
                    || (known.from, known.stack_pointer) == (call.from, call.stack_pointer)
            };
            let repeated = self.calls().take(REACH).find(is_repeated);
            self.kept
                .truncate(repeated.map_or(self.kept.len(), |(position, _)| position));
        }
        self.kept.push(call);
    }

    /// Ends the scopes inside the innermost entry into the vector, and that entry too if `resumes`.
    pub(super) fn back_to_vector(&mut self, resumes: bool) {
        if let Some(position) = self.kept.iter().rposition(Scope::is_in_vector) {
            self.kept.truncate(position + usize::from(!resumes));
        }
    }

    /// The outermost of the calls that a stack pointer this high has left behind.
    fn unwound_by(&self, stack_pointer: Addr) -> Option<(usize, &Scope)> {
        self.calls()
            .take_while(|(_, call)| call.stack_pointer <= stack_pointer)
            .last()
    }

    pub(super) fn return_to(&mut self, address: Addr, stack_pointer: Addr) {
        if self
            .kept
            .pop_if(|call| call.is_call() && call.returns_to(address))
            .is_some()
        {
            return self.leave_loops_without(address);
        }
        let Some((innermost, call)) = self.calls().next() else {
            self.kept.clear();
            self.left_out = self.left_out.saturating_sub(1);
            return;
        };
        let matching = self
            .calls()
            .take(REACH)
            .find(|(_, call)| call.returns_to(address));
        let ended = match matching {
            Some((position, _)) if position == innermost => None,
            _ if stack_pointer > call.stack_pointer => self.unwound_by(stack_pointer),
            _ => matching,
        };
        self.kept
            .truncate(ended.map_or(innermost, |(position, _)| position));
        self.leave_loops_without(address);
    }

    /// Whether a jump through a register is a return. It is if the stack is exactly where a call
    /// left it.
    pub(super) fn is_return(&self, address: Addr, stack_pointer: Addr) -> bool {
        match self.calls().next() {
            Some((_, call)) if call.stack_pointer == stack_pointer => call.returns_to(address),
            Some(_) => self
                .unwound_by(stack_pointer)
                .is_some_and(|(_, call)| call.stack_pointer == stack_pointer),
            None => false,
        }
    }

    #[inline(always)]
    fn leave_loops_without(&mut self, pc: Addr) {
        while let Some(scope) = self.kept.last()
            && !scope.is_call()
            && !(scope.to..=scope.from).contains(&pc)
        {
            self.kept.pop();
        }
    }

    /// Enters and leaves loops for a step that neither calls nor returns.
    #[inline(always)]
    pub(super) fn follow(&mut self, flow: Flow) {
        self.leave_loops_without(flow.next);
        let is_this_loop =
            |scope: &Scope| scope.is_in_vector() || (!scope.is_call() && scope.to == flow.next);
        if flow.next <= flow.pc && !self.kept.last().is_some_and(is_this_loop) {
            self.kept.push(flow.opening(ScopeKind::Loop, Addr(0)));
        }
    }

    /// Where a core can go without entering or leaving a loop.
    #[inline(always)]
    pub(crate) fn straight(&self) -> Straight {
        let (first, last, is_loop) = match self.kept.last() {
            Some(scope) if !scope.is_call() => (scope.to, scope.from, true),
            _ => (Addr(0), Addr(u32::MAX), false),
        };
        Straight {
            first,
            length: last - first,
            is_loop,
            depth: self.kept.len() as u32,
        }
    }

    /// Turns `self`, a core's scopes at the start of a chunk, into `later`, those at its end.
    /// Returns the part of the old scopes that the chunk's keyframe needs. The time that this takes
    /// does not grow with the depth.
    pub(crate) fn advance_to(&mut self, later: &Self, first_event: EventIndex) -> Self {
        const MARGIN: usize = 4 * REACH;
        let lasting = later
            .kept
            .partition_point(|scope| scope.event < first_event);
        let left_out = lasting.saturating_sub(MARGIN);
        let needed = Self {
            kept: self.kept[left_out..].to_vec(),
            left_out: left_out as u32,
        };
        self.kept.truncate(lasting);
        self.kept.extend(&later.kept[lasting..]);
        needed
    }
}
