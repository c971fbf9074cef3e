//! Trace format 2, which release 0.2.0 wrote. It is frozen: when the model changes, change only the
//! conversions. The types that are not here are those of `tables`, which have only been added to.

mod finding;
mod steps;

use super::Decoder;
use super::tables::*;
use crate::isa::RegisterFile;
use crate::model::{self, event};

pub use steps::scan_chunk;

record!(@read CoreState = model::CoreState {
    0 pc: Addr, 1 instructions: u64, 2 activity: Activity, 3 address_registers: [u32; 64],
    4 special_registers: [u32; 256], 5 mpu_entries: [MpuEntry; 16], 6 resident_callers: u8,
    7 spilled_callers: u64, 8 monitor: Option<Addr>, 9 scopes: Scopes, 10 externals: Externals,
    11 open_entries: u32, 12 open_fault: Option<OpenFault>, 13 polled: Vec<Polled>,
    14 wide: Vectors,
});
record!(@read State = model::State { 0 phase: Phase, 1 host: HostState, 2 cores: Box<[CoreState; 8]> });
record!(@read Run = super::wire::Run { 0 to: Location, 1 contents: Contents });

/// The words of the vector registers, as far as any has been written.
#[derive(minicbor::Encode, minicbor::Decode)]
#[cbor(transparent)]
pub struct Vectors(#[n(0)] Vec<u32>);

impl Wire for Vectors {
    type Model = model::WideFiles;

    fn into_model(self) -> Option<Self::Model> {
        let mut files = Self::Model::default();
        for (word, &value) in self.0.iter().enumerate().take(32 * 16) {
            let register = RegisterFile::VECTOR.register((word / 16) as u8);
            files
                .write_as(register, Default::default())
                .as_chunks_mut()
                .0[word % 16] = value.to_le_bytes();
        }
        Some(files)
    }
}

/// The progress of that release's engine follows the keyframe, and is of no use to this one.
#[derive(minicbor::Decode)]
struct ChunkHead(#[n(0)] State);

/// Reads an event that is not a step. Only a finding differs from today's events.
fn take_event(others: &mut minicbor::Decoder) -> Option<event::Event> {
    const FINDING: u32 = 10;
    let mut ahead = others.clone();
    if ahead.array().and_then(|_| ahead.u32()).ok()? != FINDING {
        return others.decode::<Event>().ok()?.into_model();
    }
    let (_, finding): (u32, Box<finding::Finding>) = others.decode().ok()?;
    finding.into_model().map(event::Event::Finding)
}

pub const DECODER: Decoder = Decoder {
    manifest: read::<Manifest>,
    chunk: |raw| steps::decode_chunk(&raw.unpacked),
    head: |raw| steps::decode_chunk(&raw.unpacked).map(|chunk| chunk.head),
    patch: |raw| {
        let [runs]: [Vec<Run>; 1] = minicbor::decode(raw).ok()?;
        runs.into_model().map(super::wire::patch_of)
    },
    footprint: read::<Footprint>,
    entry: read::<Entry>,
    index: read::<Index>,
};
