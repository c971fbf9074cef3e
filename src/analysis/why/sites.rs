//! What the sweep remembers about each instruction, since a long chain meets the same few again and again.

use super::chain::LinkId;
use super::graph::EdgeId;
use crate::address::{Addr, CoreId};
use crate::isa::flix::Slot;
use crate::isa::meaning::{
    Action, Dependencies, Meaning, OperandValues, Produced, ReadFrom, Taint,
};
use crate::isa::{Code, Decoded, LaneType};
use crate::model::EventIndex;
use crate::model::event::SlotId;
use crate::timeline::CallPath;
use foldhash::HashMap;

/// One result of one instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StepKey {
    pub core: CoreId,
    pub pc: Addr,
    pub code: Code,
    /// The slot that gave the result, or `None` if the hardware loop did.
    pub slot: Option<SlotId>,
    pub output: Produced,
}

/// The executions of a site that share a link.
pub struct Fold {
    pub path: CallPath,
    pub link: LinkId,
    /// The type as which a later link reads its result, if that is a wide register.
    pub read_as: Option<LaneType>,
    pub(crate) edges: Vec<(ReadFrom, EdgeId)>,
    /// The earliest of these executions that the sweep has met so far.
    pub event: EventIndex,
}

pub struct Known {
    pub meaning: Option<Meaning>,
    /// The operation's name, if it runs only with `--unconfirmed`.
    pub unconfirmed: Option<&'static str>,
    pub folds: Vec<Fold>,
    pub last_inputs: LastInputs,
}

#[derive(Default)]
pub struct Steps(pub(super) HashMap<StepKey, Known>);

impl Known {
    pub fn of(code: Code, slot: Option<SlotId>) -> Self {
        let decoded = code.decoded();
        let operation = slot.and_then(|slot| decoded.operations().into_iter().nth(slot.index())?);
        let slot = match &decoded {
            Decoded::Bundle(bundle) => slot.and_then(|slot| bundle.slots().nth(slot.index())),
            _ => None,
        };
        Self {
            meaning: operation.map(|operation| operation.meaning()),
            unconfirmed: slot
                .filter(Slot::is_unconfirmed)
                .and(operation)
                .map(|own| own.mnemonic),
            folds: Vec::new(),
            last_inputs: LastInputs::default(),
        }
    }
}

/// The wanted bits and the special register at an operation's last execution, and the inputs that followed from those.
/// Finding the single bits that reach a result runs its formula once for each.
#[derive(Default)]
pub struct LastInputs(Option<([u32; 2], Dependencies)>);

impl LastInputs {
    /// Gives what [`Meaning::inputs`] does.
    pub fn of(
        &mut self,
        meaning: &Meaning,
        output: Produced,
        values: OperandValues,
        wanted: u32,
    ) -> Dependencies {
        let work_out = || meaning.inputs(output, values, wanted);
        if !matches!(meaning.action, Action::Compute(_, Taint::Bits)) {
            return work_out();
        }
        let key = [wanted, values.special];
        self.0.take_if(|(known, _)| *known != key);
        Dependencies::from_slice(&self.0.get_or_insert_with(|| (key, work_out())).1)
    }
}
