//! The checks that the loader does not make. Each costs the same whatever came before it.

use crate::address::LinkAddr;
use crate::formats::elf::{Rela, RelocId, Split};
use crate::isa::{flix, scalar_length};
use crate::model::event::*;
use crate::model::{Bank, Location};
use crate::target::Side;

const CONST16_OP0: u8 = 4;

struct HalfUse {
    addend: LinkAddr,
    half: Half,
    reloc: RelocId,
}

pub struct RelocationChecks {
    pub findings: Vec<Finding>,
    descriptor: Descriptor,
    split: Split,
    /// Whether the loader's tables are for another encoding than the code's.
    has_wrong_tables: bool,
    /// For each byte of each window, one more than the relocation that changed it. Untouched pages
    /// cost no memory.
    changed_by: [Vec<u32>; 2],
    halves: Vec<HalfUse>,
}

impl RelocationChecks {
    pub fn new(descriptor: Descriptor, split: Split, has_wrong_tables: bool) -> Self {
        let changed_by =
            Side::BOTH.map(|side| vec![0; descriptor.placement(side).window.size as usize]);
        Self {
            findings: Vec::new(),
            descriptor,
            split,
            has_wrong_tables,
            changed_by,
            halves: Vec::new(),
        }
    }

    pub fn instruction(&mut self, reloc: RelocId, site: Location, w0: u32) {
        if self.has_wrong_tables && scalar_length(w0 as u8).is_none() {
            self.findings.push(Finding::WrongEncoding { reloc, site });
        }
    }

    pub fn splice(&mut self, rela: &Rela, site: &Decision, value: &Decision, splice: &Splice) {
        let reloc = rela.number;
        let at = Bank::Scratch(splice.side).at(splice.site);
        let patched = if splice.form.field().is_some() {
            splice.region()
        } else {
            at.span(4).region
        };
        if !self
            .descriptor
            .placement(splice.side)
            .filled()
            .holds(patched)
        {
            self.findings.push(Finding::PoisonSite { reloc, site: at });
        }
        self.overlap(splice);
        if let Some((immediate, half)) = splice.form.field() {
            let held = immediate.read(flix::bits_of(&splice.before));
            let expected = half.of(rela.addend);
            let opcode = Some(splice.before[0] & 0xF)
                .filter(|&op0| matches!(splice.form, Form::Scalar(_)) && op0 != CONST16_OP0);
            if opcode.is_some() || (held != 0 && held != expected) {
                self.findings.push(Finding::NotConst16 {
                    reloc,
                    site: at,
                    half,
                    held,
                    expected,
                    opcode,
                });
            }
            self.halves.push(HalfUse {
                addend: value.address,
                half,
                reloc,
            });
        }
        for decision in [site, value] {
            if decision.is_in_bias_band() && self.split.code.contains(decision.address) {
                self.findings.push(Finding::BiasedCode {
                    reloc,
                    role: decision.role,
                    address: decision.address,
                });
            }
        }
        // C allows a pointer just past an array, so a segment's end counts as in it.
        let in_segment = self
            .split
            .roles()
            .any(|(_, segment)| value.address - segment.physical_address <= segment.memory_size);
        if !in_segment && !value.is_in_bias_band() {
            self.findings.push(Finding::StrayPointer {
                reloc,
                value: value.address,
            });
        }
    }

    fn overlap(&mut self, splice: &Splice) {
        let start = splice.region().base;
        let window = self.descriptor.placement(splice.side).window;
        let mut first_clash = None;
        for (offset, _) in (0..)
            .zip(splice.mask().to_le_bytes())
            .filter(|&(_, bits)| bits != 0)
        {
            let owner =
                &mut self.changed_by[splice.side as usize][(start + offset - window.base) as usize];
            if let Some(earlier) = std::mem::replace(owner, splice.reloc.0 + 1)
                .checked_sub(1)
                .map(RelocId)
            {
                let site = Bank::Scratch(splice.side).at(start + offset);
                first_clash.get_or_insert(Finding::Overlap {
                    reloc: splice.reloc,
                    earlier,
                    site,
                });
            }
        }
        self.findings.extend(first_clash);
    }

    /// Finds the addends that have relocations for only one half. It compares sets and not counts,
    /// since good code loads one high half for several low ones.
    pub fn pair_halves(&mut self) {
        self.halves
            .sort_unstable_by_key(|used| (used.addend, used.reloc));
        for uses in self.halves.chunk_by(|one, next| one.addend == next.addend) {
            let HalfUse {
                addend,
                half,
                reloc,
            } = uses[0];
            if uses.iter().all(|used| used.half == half) {
                self.findings.push(Finding::UnpairedHalf {
                    reloc,
                    addend,
                    half,
                });
            }
        }
        self.findings.sort_by_key(Finding::reloc);
    }
}
