//! What stands before a chunk's events.

use crate::address::{self, MAX_CORES};
use crate::isa::{self, LaneType, word_of};
use crate::model;
use crate::trace::tables::*;

record!(ChunkHead = model::ChunkHead { 0 keyframe: State, 1 progress: Option<Bytes>, 2 asides: Vec<Aside> });
record!(State = model::State { 0 phase: Phase, 1 host: HostState, 2 cores: Cores });
record!(CoreState = model::CoreState {
    0 pc: Addr, 1 instructions: u64, 2 activity: Activity, 3 address_registers: AddressFile,
    4 special_registers: SpecialFile, 5 mpu_entries: [MpuEntry; 16], 6 resident_callers: u8,
    7 spilled_callers: u64, 8 monitor: Option<Addr>, 9 scopes: Scopes, 10 externals: Externals,
    11 open_entries: u32, 12 open_fault: Option<OpenFault>, 13 polled: Vec<Polled>,
    14 wide: WideFiles,
});
converted!(AddressFile(ByteVec) = [u32; 64], words, |words| bytes(
    words
));
converted!(SpecialFile(ByteVec) = [u32; 256], words, |words| bytes(
    words
));
converted!(WideFiles(Vec<(u8, u8, ByteVec)>) = model::WideFiles, wide_files, |files| {
    let stored = |register: isa::WideRegister| (register.file().index() as u8, files.lane_type(register) as u8, ByteVec(files.bytes(register).to_vec()));
    files.in_use().map(stored).collect()
});
converted!(Cores(Vec<Option<CoreState>>) = Box<[model::CoreState; MAX_CORES]>, all_cores, |cores| changed_cores(&cores[..]));

fn words<const N: usize>(ByteVec(bytes): ByteVec) -> Option<[u32; N]> {
    Vec::from_iter(bytes.chunks(4).map(word_of)).try_into().ok()
}

fn bytes(words: &[u32]) -> ByteVec {
    ByteVec(words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

/// Each register has its file, the type of its lanes, and its bytes. Those of one file come in order.
fn wide_files(stored: Vec<(u8, u8, ByteVec)>) -> Option<model::WideFiles> {
    let mut files = model::WideFiles::default();
    for (number, (file, lanes, ByteVec(bytes))) in stored
        .chunk_by(|one, next| one.0 == next.0)
        .flat_map(|file| (0..=u8::MAX).zip(file))
    {
        let register =
            isa::WideRegister::numbered(*file, number).filter(|own| own.size() == bytes.len())?;
        files.set(register, LaneType::from_repr(*lanes)?, bytes);
    }
    Some(files)
}

fn at_reset() -> impl Iterator<Item = model::CoreState> {
    address::CoreId::first(MAX_CORES as u8).map(model::CoreState::at_reset)
}

/// A core that is still as it was at reset is left out.
fn changed_cores(cores: &[model::CoreState]) -> Vec<Option<CoreState>> {
    cores
        .iter()
        .zip(at_reset())
        .map(|(core, fresh)| (*core != fresh).then(|| CoreState::from_model(core)))
        .collect()
}

fn all_cores(stored: Vec<Option<CoreState>>) -> Option<Box<[model::CoreState; MAX_CORES]>> {
    let cores = stored.into_model()?.into_iter().zip(at_reset());
    Vec::from_iter(cores.map(|(core, fresh)| core.unwrap_or(fresh)))
        .try_into()
        .ok()
}
