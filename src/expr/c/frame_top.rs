//! Finds where the running function's frame ends from its registers alone.
//!
//! That is at a fixed distance from a1, unless `alloca` moves a1. A function that can do so has a frame pointer, which lies
//! within its frame. But in another function the same register may point into the frame by chance. So all of those are
//! kept as anchors until they disagree, and the evaluator then says which were wrong.

use crate::address::Addr;
use crate::isa::AddressRegister;
use crate::model::CoreState;
use arrayvec::ArrayVec;

/// The frame pointer is a7 with register windows, and a15 without.
const FRAME_POINTERS: [u8; 2] = [7, 15];

/// Registers, each with how far it lies below the top of the frame at one instruction.
#[derive(Default)]
pub(crate) struct Anchors(ArrayVec<(AddressRegister, u32), 3>);

impl Anchors {
    pub(super) fn of(core: &CoreState, top: Addr) -> Self {
        let anchor = |register| (register, top - Addr(core.a(register)));
        let stack @ (_, size) = anchor(AddressRegister::STACK_POINTER);
        let pointers = FRAME_POINTERS.map(AddressRegister::from).map(anchor);
        let within = pointers
            .into_iter()
            .filter(|(_, depth)| (1..=size).contains(depth));
        Self([stack].into_iter().chain(within).collect())
    }

    /// It is `None` if they disagree.
    #[inline(always)]
    pub fn top(&self, value_of: impl Fn(AddressRegister) -> Option<u32>) -> Option<Addr> {
        let top_by =
            |&(register, depth): &(AddressRegister, u32)| Some(Addr(value_of(register)?) + depth);
        let (first, others) = self.0.split_first()?;
        let top = top_by(first)?;
        others
            .iter()
            .all(|own| top_by(own) == Some(top))
            .then_some(top)
    }

    /// Whether there is still a choice among them.
    pub fn are_several(&self) -> bool {
        self.0.len() > 1
    }

    /// Keeps those that another run of the instruction has had too.
    pub fn keep_common(&mut self, other: &Self) {
        self.0.retain(|anchor| other.0.contains(anchor));
    }
}
