//! A patch, as one list of runs and one of all their bytes.

use crate::address::Addr;
use crate::model::{self, Patch, Run};
use crate::trace::tables::{Bank, Origin};
use crate::trace::wire::{Wire, Written};
use minicbor::bytes::ByteVec;

/// The runs of one bank. Each has two numbers: how far it starts from the end of the one before,
/// and twice its size, plus 1 if one byte stands for all.
type Runs = (Bank, Vec<u64>);
/// The runs, their values, and the origins of those, each with how often it comes.
type Stored = (Vec<Runs>, ByteVec, Vec<(Origin, u32)>);

/// How many of the first `origins` are `wanted`. The compiler vectorises the test of a whole group.
fn count_of(wanted: model::Origin, origins: &[model::Origin]) -> usize {
    let is_wanted = |group: &&[_; 32]| group.iter().fold(true, |all, &own| all & (own == wanted));
    let grouped = 32 * origins.as_chunks().0.iter().take_while(is_wanted).count();
    grouped
        + origins[grouped..]
            .iter()
            .take_while(|&&own| own == wanted)
            .count()
}

pub fn encode_patch(patch: &Patch) -> std::io::Result<Vec<u8>> {
    let of_bank = |runs: &[Run]| {
        let mut end = 0;
        let numbers = runs.iter().flat_map(|Run { span, is_fill, .. }| {
            let gap =
                u64::from(span.region.base.0) - std::mem::replace(&mut end, span.region.end());
            [gap, 2 * u64::from(span.region.size) + u64::from(*is_fill)]
        });
        (Bank::from_model(&runs[0].span.bank), numbers.collect())
    };
    let runs = patch
        .runs
        .chunk_by(|one, next| one.span.bank == next.span.bank)
        .map(of_bank);
    let mut rest = &patch.origins[..];
    let origins = std::iter::from_fn(|| {
        let origin = rest.first()?;
        let count = rest.split_off(..count_of(*origin, rest))?.len();
        Some((Origin::from_model(origin), count as u32))
    });
    let stored: Stored = (
        runs.collect(),
        patch.values.clone().into(),
        origins.collect(),
    );
    minicbor::to_vec(stored).map_err(std::io::Error::other)
}

pub fn decode_patch(raw: &[u8]) -> Option<Patch> {
    let (banks, values, origins): Stored = minicbor::decode(raw).ok()?;
    let mut patch = Patch {
        values: values.into(),
        ..Patch::default()
    };
    for (origin, count) in origins {
        let length = Some(patch.origins.len() + count as usize)
            .filter(|&length| length <= patch.values.len())?;
        patch.origins.resize(length, origin.into_model()?);
    }
    let mut start = 0;
    for (bank, numbers) in banks {
        let (bank, mut end): (model::Bank, u64) = (bank.into_model()?, 0);
        for &[gap, size] in numbers.as_chunks().0 {
            let (is_fill, size) = (size % 2 == 1, u32::try_from(size / 2).ok()?);
            let span = bank
                .at(Addr(end.checked_add(gap)?.try_into().ok()?))
                .span(size);
            patch.runs.push(Run {
                span,
                is_fill,
                start,
            });
            start += if is_fill { 1 } else { size as usize };
            end = span.region.end();
        }
    }
    (start == patch.values.len() && start == patch.origins.len()).then_some(patch)
}
