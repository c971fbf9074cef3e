//! The user's edits between a core's instructions.

use super::Cpu;
use super::cache::Fetched;
use crate::address::Addr;
use crate::engine::edits::Editor;
use crate::isa::meaning::Action;
use crate::isa::{AddressRegister, Special};
use crate::model::{Change, EditEffect};

/// No turn has more events than this, but for those of one instruction.
const NEAR: u64 = 16_000;

impl Cpu<'_> {
    fn editor(&mut self) -> Editor<'_> {
        Editor {
            plan: self.plan,
            recorder: self.recorder,
            progress: self.progress,
        }
    }

    /// Makes those that are due, and says how many instructions may run before the next could be.
    #[cold]
    pub(super) fn make_due_edits(&mut self) -> u64 {
        if self.editor().make_due() {
            self.pages.forget();
        }
        if self
            .plan
            .next_edit(self.progress)
            .is_some_and(|event| event - self.recorder.next() < NEAR)
        {
            1
        } else {
            u64::MAX
        }
    }

    /// Says whether anything changed, so that the core must look again at what comes next.
    #[cold]
    pub(super) fn edit_before(&mut self, fetched: &Fetched) -> bool {
        let core = self.core;
        let pc = self.pc;
        if self.editor().make_on_reaching(core, pc) {
            self.pages.forget();
            return true;
        }
        let next = self.recorder.next();
        for edit in self
            .plan
            .recipe
            .options
            .edits
            .iter()
            .rev()
            .filter(|edit| edit.last_unchanged().is_none_or(|event| event < next))
        {
            let effect = match edit.change {
                Change::Stub { function, value } if function == pc => self.stub(fetched, value),
                Change::Skip(at) if at == pc => self.skip(fetched),
                _ => continue,
            };
            self.editor().emit(edit, Some(core), effect);
            return true;
        }
        false
    }

    /// Before its `entry`, a windowed function still sees its caller's registers.
    fn stub(&self, fetched: &Fetched, value: u32) -> EditEffect {
        let link = if matches!(fetched.meaning.action, Action::Entry) {
            AddressRegister::FIRST_OUTGOING
        } else {
            AddressRegister::RETURN_ADDRESS
        };
        EditEffect::Stub {
            function: self.pc,
            to: Addr(self.state().a(link)),
            window: self.state().window(),
            register: (link.number() + 2).into(),
            value,
        }
    }

    fn skip(&self, fetched: &Fetched) -> EditEffect {
        let end = self.pc + fetched.length;
        let loop_count = self
            .special(Special::Lcount)
            .checked_sub(1)
            .filter(|_| end.0 == self.special(Special::Lend));
        EditEffect::Skip {
            pc: self.pc,
            to: if loop_count.is_some() {
                Addr(self.special(Special::Lbeg))
            } else {
                end
            },
            loop_count,
        }
    }
}
