//! Passes over a bundle, or another instruction with several effects or a wide one, that a scan does not need.
//!
//! All its effects are worked out before any is applied, since each reads the registers as they were. So it can also
//! be left untouched for the reader, once one of them turns out to have a number that the scan looks for.

use super::steps::*;
use super::templates::{Coded, Followed, Formula, Registers, Source, Template, Visible};
use crate::model::event::{EffectKind, EffectKinds};
use crate::model::{SITES, Selector};
use crate::trace::columns::take;

/// An instruction with more parts is left to the reader.
const MOST_PARTS: usize = 8;

/// An operand that a register or the scan needs.
#[derive(Clone, Copy)]
struct Part {
    formula: Formula,
    written: Visible,
    /// The kind and the width of the access, if it is an address.
    access: Option<(EffectKind, u8)>,
}

#[derive(Clone, Copy)]
struct Long {
    /// Where its parts lie.
    first: u32,
    count: u8,
    /// How many bytes its wide values take.
    data: u16,
}

pub struct LongSkipper {
    selector: Selector,
    sites: Box<[Option<Long>; SITES]>,
    parts: Vec<Part>,
    /// Whether it has ever had an instruction to pass over.
    pub has_any: bool,
}

impl LongSkipper {
    pub fn new(selector: Selector) -> Self {
        Self {
            selector,
            sites: Box::new([None; _]),
            parts: Vec::new(),
            has_any: false,
        }
    }

    /// Takes note of the templates at a site, if it is to be passed over, and says whether it can be.
    pub fn learn(&mut self, site: usize, templates: Option<&[Template]>) -> bool {
        self.sites[site] = templates.and_then(|templates| self.add(templates));
        self.has_any |= self.has(site);
        self.has(site)
    }

    #[inline(always)]
    pub fn has(&self, site: usize) -> bool {
        self.sites[site].is_some()
    }

    fn add(&mut self, templates: &[Template]) -> Option<Long> {
        use EffectKind::*;
        let (first, mut data) = (self.parts.len(), 0);
        for &Template {
            shape,
            operands: [value, address],
        } in templates
        {
            let size = shape.data_size().unwrap_or(0);
            let is_plain = shape.kinds().is_within(
                const { EffectKinds::of(&[Set, Load, Store, Implicit, SetWide, Read, StoreWide]) },
            );
            // The values are searched together, so each must start at an even byte.
            if !is_plain || address.is_coded() || size % 2 == 1 {
                return None;
            }
            let part = |formula, access| Part {
                formula,
                written: Registers::UNUSED,
                access,
            };
            if shape.kinds().intersects(EffectKinds::RESULTS) {
                self.parts.push(Part {
                    written: Visible::new(shape.number() % 16)?,
                    ..part(value, None)
                });
            } else if value.is_coded()
                || (value.source == Source::Sum && self.selector.value.is_some())
            {
                self.parts.push(part(value, None));
            }
            if self.selector.addresses_for(shape.kind()).is_some() {
                self.parts
                    .push(part(address, Some((shape.kind(), shape.width()))));
            }
            data += size as u16;
        }
        let count = self.parts.len() - first;
        (count <= MOST_PARTS).then_some(Long {
            first: first as u32,
            count: count as u8,
            data,
        })
    }

    /// Follows the instruction at `site`. It is `None`, and has changed nothing, if that is for the reader to do.
    #[inline(always)]
    pub fn pass(
        &self,
        site: usize,
        followed: &mut Followed,
        coded: &mut Coded,
        data: &mut &[u8],
    ) -> Option<()> {
        let own = self.sites[site]?;
        let parts = self
            .parts
            .get(own.first as usize..)?
            .get(..own.count.into())?;
        let (mut values, mut rest) = ([0; MOST_PARTS], *coded);
        for (
            Part {
                formula, access, ..
            },
            value,
        ) in parts.iter().zip(&mut values)
        {
            *value = match formula.is_coded() {
                true => {
                    let [mode] = take(&mut rest.modes).filter(|&[mode]| mode != ABSENT)?;
                    { followed.tracks[usize::from(formula.track.get())] }
                        .take(mode, &mut rest.bytes)?
                }
                false => formula.value(&followed.registers, false),
            };
            let is_wanted = match *access {
                Some((kind, width)) => self.selector.addresses_for(kind)?.meet(*value, width),
                None => self.selector.value.is_some_and(|own| own.fits(*value)),
            };
            if is_wanted {
                return None;
            }
        }
        let (wide, later) = data.split_at_checked(own.data.into())?;
        if self.selector.value.is_some_and(|own| own.fits_within(wide)) {
            return None;
        }
        for (part, value) in parts.iter().zip(values) {
            followed.registers.put(part.written, value);
            if part.formula.is_coded() {
                followed.tracks[usize::from(part.formula.track.get())].go_to(value);
            }
        }
        (*coded, *data) = (rest, later);
        Some(())
    }
}
