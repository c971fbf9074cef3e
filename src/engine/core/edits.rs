//! The user's edits between a core's instructions.

use super::Cpu;
use super::cache::Fetched;
use crate::address::Addr;
use crate::engine::edits::Editor;
use crate::isa::meaning::Action;
use crate::isa::{AddressRegister, Special};
use crate::model::{Change, EditEffect, MOST_EDITED_BYTES, RegisterName};

/// An instruction that has more events than this also makes the core pause.
const MOST_EVENTS: u64 = 16;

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
        let next = self.plan.next_edit(self.progress);
        next.map_or(u64::MAX, |event| {
            ((event - self.recorder.next()) / MOST_EVENTS).max(1)
        })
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
            let effects = match &edit.change {
                change if !change.replaced_code().is_some_and(|code| code.contains(pc)) => continue,
                Change::Stub {
                    value,
                    rest,
                    zeroed,
                    ..
                } => self.stub(fetched, *value, rest, *zeroed),
                _ => vec![self.skip(fetched)],
            };
            for effect in effects {
                self.editor().emit(edit, Some(core), effect);
            }
            return true;
        }
        false
    }

    /// Before its `entry`, a windowed function still sees its caller's registers.
    fn stub(&self, fetched: &Fetched, value: u32, rest: &[u32], zeroed: u32) -> Vec<EditEffect> {
        let link = if matches!(fetched.meaning.action, Action::Entry) {
            AddressRegister::FIRST_OUTGOING
        } else {
            AddressRegister::RETURN_ADDRESS
        };
        let window = self.state().window();
        let register = AddressRegister::from(link.number() + 2);
        let further = (register.number() + 1..).zip(rest.iter().take(3));
        let mut effects = Vec::from_iter(further.map(|(number, &value)| EditEffect::Register {
            window,
            register: RegisterName::Named(number.into()),
            value,
        }));
        let mut value = value;
        if zeroed > 0 {
            value = self.state().a(register);
            let bytes = vec![0; zeroed.min(MOST_EDITED_BYTES) as usize];
            effects.push(EditEffect::Bytes {
                to: self.find(Addr(value)),
                bytes,
            });
        }
        effects.push(EditEffect::Stub {
            function: self.pc,
            to: Addr(self.state().a(link)),
            window,
            register,
            value,
        });
        effects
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
