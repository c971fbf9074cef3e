//! Walks the RELA table as the loader does, bytes and statuses alike. What it overlooks is `scrutiny.rs`'s job.

use super::Abort;
use super::scrutiny::Scrutiny;
use crate::address::{Addr, LinkAddr, Region};
use crate::elf::{Blob, ByteOrder, Rela, RelocKind};
use crate::isa::flix::Encoding;
use crate::isa::word_of;
use crate::target::{Rules, Side};
use crate::timeline::event::*;
use crate::timeline::{Bank, Halt, Recorder};

struct Relocator<'a, 'r> {
    recorder: &'a mut Recorder<'r>,
    descriptor: &'a Descriptor,
    order: ByteOrder,
    /// Whose tables the loader splices with.
    tables: Encoding,
    scrutiny: Scrutiny<'a>,
}

pub(super) fn all(
    recorder: &mut Recorder,
    blob: &Blob,
    descriptor: &Descriptor,
    rules: Rules,
    encoding: Encoding,
) -> Result<(), Abort> {
    let tables = if rules == Rules::Stock { encoding } else { Encoding::B };
    let scrutiny = Scrutiny::new(descriptor, &blob.split, tables != encoding);
    let mut relocator = Relocator { recorder, descriptor, order: blob.elf.order, tables, scrutiny };
    for rela in blob.relocations() {
        let outcome = relocator.relocate(&rela);
        relocator.report()?;
        outcome?;
    }
    relocator.scrutiny.pair_halves();
    Ok(relocator.report()?)
}

impl Relocator<'_, '_> {
    /// Findings follow their relocation's events, which so stay together.
    fn report(&mut self) -> Result<(), Halt> {
        self.scrutiny.findings.drain(..).try_for_each(|finding| self.recorder.emit(Event::Finding(Box::new(finding))))
    }

    fn relocate(&mut self, rela: &Rela) -> Result<(), Abort> {
        self.recorder.emit(Event::Reloc(*rela))?;
        match rela.kind() {
            RelocKind::None => Ok(()),
            RelocKind::Word => Ok(self.word(rela)?),
            RelocKind::LowHalf => self.instruction(rela, Half::Low),
            RelocKind::HighHalf => self.instruction(rela, Half::High),
            RelocKind::NamesSymbol => Err(Rejection::NamesSymbol { reloc: rela.number, info: rela.info }.into()),
            RelocKind::Unknown => {
                Err(Rejection::UnknownType { reloc: rela.number, number: rela.reloc_type().0 }.into())
            }
        }
    }

    fn select(&mut self, rela: &Rela, role: Purpose, address: LinkAddr) -> Result<Decision, Halt> {
        let decision = self.descriptor.select(rela.number, role, address);
        self.recorder.emit(Event::WindowSelect(decision)).map(|()| decision)
    }

    fn side_holding(&self, site: Addr, size: u32) -> Option<Side> {
        Side::BOTH.into_iter().find(|&side| self.descriptor.placement(side).window.holds(Region::new(site, size)))
    }

    fn read(&self, side: Side, region: Region) -> [u8; 16] {
        let mut bytes = [0; 16];
        let cells = self.recorder.memory().cells(Bank::Scratch(side).at(region.base), region.size);
        bytes.iter_mut().zip(cells).for_each(|(byte, cell)| *byte = cell.value);
        bytes
    }

    fn splice(&mut self, rela: &Rela, side: Side, form: Form, site: &Decision, value: &Decision) -> Result<(), Halt> {
        let mut splice =
            Splice { reloc: rela.number, side, site: site.result, form, value: value.result, before: [0; 16] };
        splice.before = self.read(side, splice.region());
        self.scrutiny.splice(rela, site, value, &splice);
        self.recorder.emit(Event::Splice(Box::new(splice)))
    }

    fn word(&mut self, rela: &Rela) -> Result<(), Halt> {
        let site = self.select(rela, Purpose::Site, rela.site)?;
        let side = self.side_holding(site.result, 4);
        // Assumed: a load from outside the windows gives 0.
        let [a, b, c, d, ..] = side.map_or([0; 16], |side| self.read(side, Region::new(site.result, 4)));
        let value = self.select(rela, Purpose::Value, LinkAddr(self.order.read([a, b, c, d])) + rela.addend)?;
        match side {
            Some(side) => self.splice(rela, side, Form::Word(self.order), &site, &value),
            None => {
                self.scrutiny.findings.push(Finding::InvalidAccess {
                    reloc: rela.number,
                    site: site.result,
                    value: value.result,
                });
                Ok(())
            }
        }
    }

    fn instruction(&mut self, rela: &Rela, half: Half) -> Result<(), Abort> {
        let site = self.select(rela, Purpose::Site, rela.site)?;
        let value = self.select(rela, Purpose::Value, LinkAddr(rela.addend))?;
        let (reloc, at) = (rela.number, site.result);
        let outside = Rejection::SiteOutside { reloc, linked_at: rela.site, site: at };
        let side = self.side_holding(at, 3).ok_or(outside.clone())?;
        let bytes = self.read(side, Region::new(at, 16));
        let w0 = word_of(&bytes);
        self.scrutiny.instruction(reloc, Bank::Scratch(side).at(at), w0);

        // The loader knows neither 2-byte instructions nor 10-byte bundles.
        let length = Some(self.tables.length(w0));
        let length = length.filter(|length| matches!(length, 3 | 8 | 16) && self.order == ByteOrder::Little);
        let length = length.ok_or(Rejection::UnknownFormat { reloc, site: at, w0, order: self.order })?;
        self.side_holding(at, length).ok_or(outside)?;
        let form = match &bytes[..length as usize] {
            [_, _, _] => Form::Scalar(half),
            bundle => {
                let slot = rela.reloc_type().slot().unwrap_or_default();
                let unknown = || Rejection::UnknownSignature { reloc, site: at, slot, bundle: bundle.to_vec() };
                Form::in_bundle(self.tables, self.tables.format_of(bundle).ok_or_else(unknown)?.format, half)
            }
        };
        Ok(self.splice(rela, side, form, &site, &value)?)
    }
}
