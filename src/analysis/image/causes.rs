//! The usual mistakes of a loader, each as the bytes that it would have written for a relocation.

use crate::address::Addr;
use crate::address::LinkAddr;
use crate::isa::flix::{self, Immediate};
use crate::model::event::{Decision, Descriptor, Form, Half, Splice};
use crate::timeline::Relocation;

/// A way to get a relocation wrong. Where several explain the same bytes equally well, the first is named.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray,
)]
pub enum Mistake {
    #[strum(to_string = "they are as they were before their relocations")]
    NotApplied,
    #[strum(to_string = "as if one delta served site and value")]
    OneDelta,
    #[strum(to_string = "as if there were no 0x400 bias")]
    NoBias,
    #[strum(to_string = "as if the bias sent the first 1 KiB of the image to the data window")]
    BiasAtStart,
    #[strum(to_string = "as if type 5 stored addend + delta, and did not add to the word in place")]
    AddendAlone,
    #[strum(to_string = "as if the addend were left out")]
    NoAddend,
    #[strum(to_string = "as if a segment started at its window's base, with no lead")]
    NoLead,
    #[strum(to_string = "as if the two halves were swapped")]
    OtherHalf,
    #[strum(to_string = "as if the high half were rounded for a signed low half")]
    RoundedHalf,
    #[strum(
        to_string = "as if the value were added to the immediate, which already holds its link value"
    )]
    AddedToImmediate,
    #[strum(to_string = "as if the word were written in the other byte order")]
    OtherOrder,
    #[strum(to_string = "as if value & 3 picked the unaligned path, and not site & 3")]
    AlignedPath,
    #[strum(
        to_string = "as if the immediate lay in the bundle's first word, as a scalar const16's does"
    )]
    AsScalar,
}

impl Mistake {
    fn value(
        self,
        relocation: &Relocation,
        [site, value]: [Decision; 2],
        splice: &Splice,
        descriptor: &Descriptor,
    ) -> Option<u32> {
        let moved =
            |address: LinkAddr| descriptor.select(value.reloc, value.role, address).result.0;
        let addend = relocation.entry.addend;
        Some(match (self, splice.form.field()) {
            (Self::OneDelta, _) => value.address.0.wrapping_add(site.delta()),
            (Self::NoBias | Self::BiasAtStart, _) => {
                let is_at_start = self == Self::BiasAtStart
                    && value.address - descriptor.code.linked_at < Descriptor::BIAS;
                let placement = if value.address >= value.boundary || is_at_start {
                    descriptor.data
                } else {
                    descriptor.code
                };
                placement.moved(value.address).0
            }
            (Self::AddendAlone, None) => moved(LinkAddr(addend)),
            (Self::NoAddend, None) => moved(LinkAddr(value.address.0.wrapping_sub(addend))),
            (Self::NoLead, _) => value
                .result
                .0
                .wrapping_sub(descriptor.placement(value.window).lead()),
            (Self::OtherHalf, Some(_)) => value.result.0.rotate_left(16),
            (Self::RoundedHalf, Some((_, Half::High))) => value.result.0.wrapping_add(0x8000),
            (Self::AddedToImmediate, Some((immediate, half))) => {
                u32::from(
                    half.of(value.result.0)
                        .wrapping_add(immediate.read(flix::bits_of(&splice.before))),
                ) * 0x1_0001
            }
            (Self::OtherOrder, None) => value.result.0.swap_bytes(),
            _ => return None,
        })
    }

    /// The bytes of the splice's region with this mistake, and the bits of them that tell. It is `None` if the
    /// mistake does not apply to such a relocation.
    pub fn bits(self, relocation: &Relocation, descriptor: &Descriptor) -> Option<(u128, u128)> {
        let splice = relocation.splice.as_ref()?;
        let (before, mask) = (flix::bits_of(&splice.before), splice.mask());
        let with = |changed: Splice| (flix::bits_of(&changed.after()), changed.mask());
        Some(match (self, splice.form) {
            (Self::NotApplied, _) => (before, mask),
            (Self::AlignedPath, Form::Word(_)) if splice.value.0 % 4 == 0 => with(Splice {
                site: splice.region().base,
                ..splice.clone()
            }),
            (Self::AsScalar, Form::Bundle(_, half) | Form::BundleInA(_, half)) => (
                Immediate::SCALAR.write(before, half.of(splice.value.0)),
                mask | Immediate::SCALAR.mask(),
            ),
            _ => {
                let value = self.value(
                    relocation,
                    [relocation.site?, relocation.value?],
                    splice,
                    descriptor,
                )?;
                with(Splice {
                    value: Addr(value),
                    ..splice.clone()
                })
            }
        })
    }
}
