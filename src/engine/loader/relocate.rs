//! Walks the RELA table as the real loader does, with the same bytes and statuses. `checks.rs`
//! finds the mistakes that the loader overlooks.

use super::checks::RelocationChecks;
use crate::address::{Addr, LinkAddr, Region};
use crate::engine::recorder::Recorder;
use crate::formats::elf::{Blob, ByteOrder, Rela, RelocKind};
use crate::isa::flix::Encoding;
use crate::isa::word_of;
use crate::model::event::*;
use crate::model::{Bank, EditEffect, Edited, RelaField};
use crate::recipe::{Change, Edit};
use crate::target::{Rules, Side};

pub(super) struct Relocator<'a> {
    pub descriptor: Descriptor,
    entries: Box<dyn Iterator<Item = Rela> + Send + 'a>,
    order: ByteOrder,
    /// The FLIX encoding whose tables the loader splices with.
    tables: Encoding,
    checks: RelocationChecks,
}

impl<'a> Relocator<'a> {
    pub fn new(blob: &'a Blob, descriptor: Descriptor, rules: Rules, encoding: Encoding) -> Self {
        let tables = if rules == Rules::Stock {
            encoding
        } else {
            Encoding::B
        };
        let checks = RelocationChecks::new(descriptor.clone(), blob.split, tables != encoding);
        Self {
            descriptor,
            entries: Box::new(blob.relocations()),
            order: blob.elf.order,
            tables,
            checks,
        }
    }

    /// Applies up to `count` relocations, and says whether there may be more.
    pub fn apply_next(
        &mut self,
        recorder: &mut Recorder,
        count: usize,
        edits: &[Edit],
    ) -> Result<bool, Rejection> {
        for _ in 0..count {
            let Some(mut rela) = self.entries.next() else {
                self.checks.pair_halves();
                self.report(recorder);
                return Ok(false);
            };
            edits
                .iter()
                .for_each(|edit| edit_entry(recorder, edit, &mut rela));
            let outcome = self.relocate(recorder, &rela);
            self.report(recorder);
            outcome?;
        }
        Ok(true)
    }

    /// Emits the findings so far. They come after their relocation's events, to keep those
    /// together.
    fn report(&mut self, recorder: &mut Recorder) {
        self.checks
            .findings
            .drain(..)
            .for_each(|finding| recorder.emit(Event::Finding(Box::new(finding))));
    }

    fn relocate(&mut self, recorder: &mut Recorder, rela: &Rela) -> Result<(), Rejection> {
        recorder.emit(Event::Reloc(*rela));
        match rela.kind() {
            RelocKind::None => Ok(()),
            RelocKind::Word => {
                self.word(recorder, rela);
                Ok(())
            }
            RelocKind::LowHalf => self.instruction(recorder, rela, Half::Low),
            RelocKind::HighHalf => self.instruction(recorder, rela, Half::High),
            RelocKind::NamesSymbol => Err(Rejection::NamesSymbol {
                reloc: rela.number,
                info: rela.info,
            }),
            RelocKind::Unknown => Err(Rejection::UnknownType {
                reloc: rela.number,
                number: rela.reloc_type(),
            }),
        }
    }

    fn select(
        &mut self,
        recorder: &mut Recorder,
        rela: &Rela,
        role: Purpose,
        address: LinkAddr,
    ) -> Decision {
        let decision = self.descriptor.select(rela.number, role, address);
        recorder.emit(Event::WindowSelect(decision));
        decision
    }

    fn side_holding(&self, site: Addr, size: u32) -> Option<Side> {
        Side::BOTH.into_iter().find(|&side| {
            self.descriptor
                .placement(side)
                .window
                .holds(Region::new(site, size))
        })
    }

    fn read(recorder: &Recorder, side: Side, region: Region) -> [u8; 16] {
        let mut bytes = [0; 16];
        let cells = recorder
            .memory
            .cells(Bank::Scratch(side).at(region.base), region.size);
        bytes
            .iter_mut()
            .zip(cells)
            .for_each(|(byte, cell)| *byte = cell.value);
        bytes
    }

    fn splice(
        &mut self,
        recorder: &mut Recorder,
        rela: &Rela,
        side: Side,
        form: Form,
        site: &Decision,
        value: &Decision,
    ) {
        let mut splice = Splice {
            reloc: rela.number,
            side,
            site: site.result,
            form,
            value: value.result,
            before: [0; 16],
        };
        splice.before = Self::read(recorder, side, splice.region());
        self.checks.splice(rela, site, value, &splice);
        recorder.emit(Event::Splice(Box::new(splice)))
    }

    fn word(&mut self, recorder: &mut Recorder, rela: &Rela) {
        let site = self.select(recorder, rela, Purpose::Site, rela.site);
        let side = self.side_holding(site.result, 4);
        // The loader's read gives all ones outside the windows.
        let [a, b, c, d, ..] = side.map_or([0xFF; 16], |side| {
            Self::read(recorder, side, Region::new(site.result, 4))
        });
        let value = self.select(
            recorder,
            rela,
            Purpose::Value,
            LinkAddr(self.order.read([a, b, c, d])) + rela.addend,
        );
        match side {
            Some(side) => self.splice(recorder, rela, side, Form::Word(self.order), &site, &value),
            None => {
                self.checks.findings.push(Finding::InvalidAccess {
                    reloc: rela.number,
                    site: site.result,
                    value: value.result,
                });
            }
        }
    }

    fn instruction(
        &mut self,
        recorder: &mut Recorder,
        rela: &Rela,
        half: Half,
    ) -> Result<(), Rejection> {
        let site = self.select(recorder, rela, Purpose::Site, rela.site);
        let value = self.select(recorder, rela, Purpose::Value, LinkAddr(rela.addend));
        let reloc = rela.number;
        let at = site.result;
        let outside = Rejection::SiteOutside {
            reloc,
            linked_at: rela.site,
            site: at,
        };
        let side = self.side_holding(at, 3).ok_or(outside.clone())?;
        let bytes = Self::read(recorder, side, Region::new(at, 16));
        let w0 = word_of(&bytes);
        self.checks
            .instruction(reloc, Bank::Scratch(side).at(at), w0);

        // The loader knows neither 2-byte instructions nor 10-byte bundles.
        let length = Some(self.tables.length(w0));
        let length =
            length.filter(|length| matches!(length, 3 | 8 | 16) && self.order == ByteOrder::Little);
        let length = length.ok_or(Rejection::UnknownFormat {
            reloc,
            site: at,
            w0,
            order: self.order,
        })?;
        self.side_holding(at, length).ok_or(outside)?;
        let form = match &bytes[..length as usize] {
            [_, _, _] => Form::Scalar(half),
            bundle => {
                let slot = rela.reloc_type().slot().unwrap_or_default();
                let unknown = || Rejection::UnknownSignature {
                    reloc,
                    site: at,
                    slot,
                    bundle: bundle.to_vec(),
                };
                Form::in_bundle(
                    self.tables,
                    self.tables.format_of(bundle).ok_or_else(unknown)?.format,
                    half,
                )
            }
        };
        self.splice(recorder, rela, side, form, &site, &value);
        Ok(())
    }
}

fn edit_entry(recorder: &mut Recorder, edit: &Edit, rela: &mut Rela) {
    let Change::Rela {
        number,
        field,
        value,
    } = edit.change
    else {
        return;
    };
    if number == rela.number {
        let held = match field {
            RelaField::Offset => &mut rela.site.0,
            RelaField::Type => &mut rela.info,
            RelaField::Addend => &mut rela.addend,
        };
        let effect = EditEffect::Rela {
            number,
            field,
            old: std::mem::replace(held, value),
            value,
        };
        recorder.emit(Event::Edit(Box::new(Edited {
            id: edit.id,
            core: None,
            effect,
        })));
    }
}
