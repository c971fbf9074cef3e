//! What the interpreter remembers about one core, so as not to work it out again. No run depends on
//! it.

use super::stack::StackUse;
use crate::address::Addr;
use crate::isa::Grade;
use crate::isa::flix::Bundle;
use crate::isa::meaning::{self, Action, Meaning};
use crate::isa::mpu::Access;
use crate::isa::mpu::Ring;
use crate::isa::{Code, Decoded};
use crate::model::PAGE_SIZE;
use crate::model::event::SlotId;
use crate::target::Sharing;

pub const PAGE: u32 = PAGE_SIZE as u32;
const REMEMBERED_PAGES: usize = 64;
const REMEMBERED_INSTRUCTIONS: usize = 1 << 13;

#[derive(Clone, Copy)]
struct AllowedPage {
    number: u32,
    sharing: Sharing,
}

/// For each kind of access, pages that the MPU allows and that are RAM from end to end.
pub struct PageCache {
    pages: [[Option<AllowedPage>; REMEMBERED_PAGES]; 3],
    /// How often the rights have changed.
    pub changes: u64,
    ring: Ring,
    pub edits_seen: usize,
}

impl Default for PageCache {
    fn default() -> Self {
        Self {
            pages: [[None; REMEMBERED_PAGES]; 3],
            changes: 0,
            ring: Ring::Kernel,
            edits_seen: 0,
        }
    }
}

impl PageCache {
    #[inline]
    pub fn get(&self, access: Access, address: Addr) -> Option<Sharing> {
        let number = address.0 / PAGE;
        let page = self.pages[access as usize][number as usize % REMEMBERED_PAGES]?;
        (page.number == number).then_some(page.sharing)
    }

    pub fn insert(&mut self, access: Access, address: Addr, sharing: Sharing) {
        let number = address.0 / PAGE;
        self.pages[access as usize][number as usize % REMEMBERED_PAGES] =
            Some(AllowedPage { number, sharing });
    }

    #[inline]
    pub fn use_ring(&mut self, ring: Ring) {
        if std::mem::replace(&mut self.ring, ring) != ring {
            self.forget();
        }
    }

    pub fn forget(&mut self) {
        *self = Self {
            changes: self.changes + 1,
            ring: self.ring,
            edits_seen: self.edits_seen,
            ..Self::default()
        };
    }
}

/// An instruction that has been fetched and decoded.
#[derive(Clone)]
pub struct Fetched {
    pub pc: Addr,
    pub length: u32,
    /// How often code or rights had changed by then; `None` if it must be fetched each time.
    pub changes: Option<u64>,
    pub code: Code,
    pub meaning: Meaning,
    pub stack_use: StackUse,
    /// For a bundle that can run.
    pub slots: Option<Box<Slots>>,
}

#[derive(Clone)]
pub struct Slots {
    /// But for those that do nothing.
    pub operations: Vec<(SlotId, Meaning)>,
    pub assumed: u32,
}

impl Slots {
    fn of(bundle: &Bundle) -> Option<Self> {
        if bundle.table.is_none() || bundle.obstacle().is_some() {
            return None;
        }
        let meanings = bundle
            .operations()
            .into_iter()
            .flatten()
            .map(|operation| operation.meaning());
        let operations = (0..)
            .map(SlotId)
            .zip(meanings)
            .filter(|(_, meaning)| !matches!(meaning.action, Action::Nothing));
        Some(Self {
            operations: operations.collect(),
            assumed: bundle
                .slots()
                .filter(|slot| slot.has_grade(Grade::Assumed))
                .count() as u32,
        })
    }
}

impl Fetched {
    pub fn set_code(&mut self, code: Code) {
        if code != self.code {
            self.code = code;
            self.length = code.length();
            self.meaning = meaning_of(code);
            self.stack_use = StackUse::of(code);
            self.slots = match code.decoded() {
                Decoded::Bundle(bundle) => Slots::of(&bundle).map(Box::new),
                _ => None,
            };
        }
    }
}

fn meaning_of(code: Code) -> Meaning {
    match code.decoded() {
        Decoded::Scalar(operation) => operation.meaning(),
        Decoded::Unknown { family: None, .. } => {
            Meaning::without_operands(Action::Trap(meaning::Trap::IllegalOpcode))
        }
        _ => Meaning::without_operands(Action::NotModelled),
    }
}

pub struct CodeCache(Vec<Fetched>);

impl Default for CodeCache {
    fn default() -> Self {
        let code = Code::Scalar(0);
        let blank = Fetched {
            pc: Addr(0),
            length: code.length(),
            changes: None,
            code,
            meaning: meaning_of(code),
            slots: None,
            stack_use: StackUse::None,
        };
        Self(vec![blank; REMEMBERED_INSTRUCTIONS])
    }
}

impl CodeCache {
    /// It may hold another address's instruction.
    #[inline]
    pub fn slot(&mut self, pc: Addr) -> &mut Fetched {
        &mut self.0[(pc.0 >> 1) as usize % REMEMBERED_INSTRUCTIONS]
    }
}
