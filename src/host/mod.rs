//! The host: it stages the image, boots and claims the cores, loads the library and posts requests.

mod claim;
mod dispatch;
mod stage;

use crate::address::CoreId;
use crate::device::Device;
use crate::run::{Firmware, Manifest, Piece, Plan};
use crate::target::{Ram, Releaser, Side, Target};
use crate::timeline::event::*;
use crate::timeline::{Bank, Halt, Recorder};

/// Where the staged image lies in device memory. Assumed: the real address comes from the driver's allocator.
const STAGED_ADDRESS: u64 = 0x1_0000_0000;

/// Records all that follows the prelink. `image` is `None` when firmware runs without a library.
pub(crate) fn record(
    recorder: &mut Recorder,
    manifest: &Manifest,
    firmware: &Firmware,
    plan: &Plan,
    image: Option<Header>,
) -> Result<(), Halt> {
    let (target, options) = (&manifest.recipe.target, &manifest.recipe.options);
    if let Some(header) = &image
        && !stage::record(recorder, options, header)?
    {
        return Ok(());
    }

    write_firmware(recorder, target, &plan.pieces)?;
    let release = match target.released_by {
        _ if options.inject.contains(&Injection::StallHeld) => Release::Held,
        Releaser::Host => Release::RunStall,
        Releaser::Sequencer => Release::Semaphore,
    };
    recorder.emit(Event::Release(release))?;
    let mut device = Device::new(manifest);
    for core in CoreId::first(target.cores).filter(|_| release != Release::Held) {
        recorder.emit(Event::Start { core, pc: firmware.entry })?;
        device.run(recorder, core)?;
    }

    let is_claimed = firmware.variant.is_some() || !target.sparse;
    if is_claimed && !claim::record(recorder, target, options)? {
        return Ok(());
    }

    let (Some(header), Some(Ok(blob))) = (&image, &plan.blob) else { return Ok(()) };
    load(recorder, target, header)?;
    if header.start.0 != 0 && !options.dispatch.is_empty() {
        dispatch::record(recorder, &mut device, manifest, blob, header)?;
    }
    Ok(())
}

/// One bank for shared RAM, and one for each core's DRAM.
fn banks(target: &Target, ram: Ram) -> impl Iterator<Item = Bank> {
    CoreId::first(if ram == Ram::Local { target.cores } else { 1 }).map(move |core| Bank::of(ram, core))
}

fn write_firmware(recorder: &mut Recorder, target: &Target, pieces: &[Piece]) -> Result<(), Halt> {
    for same_ram in pieces.chunk_by(|one, next| one.ram == next.ram) {
        for bank in banks(target, same_ram[0].ram) {
            for piece in same_ram {
                let payload = match piece.bytes {
                    Some(bytes) => Payload::File { offset: piece.file_offset, bytes: bytes.to_vec() },
                    None => Payload::Zeros(piece.region.size),
                };
                let write = FirmwareWrite { file: piece.file as u32, to: bank.at(piece.region.base), payload };
                recorder.emit(Event::Firmware(Box::new(write)))?;
            }
        }
    }
    Ok(())
}

/// On hardware the device does this; how it is asked to is not published, so the host model does it.
fn load(recorder: &mut Recorder, target: &Target, header: &Header) -> Result<(), Halt> {
    recorder.emit(Event::Load(Load::Record {
        image_address: STAGED_ADDRESS,
        selector: 0,
        size: header.image_size(),
    }))?;
    for side in Side::BOTH {
        let (part, window) = (header.part(side), target.window(side));
        for bank in banks(target, target.ram_holding(window).unwrap_or(Ram::Shared)) {
            recorder.transfer(Route::Dma, side.into(), Bank::Staged.span(part), bank.at(window.base))?;
        }
    }
    recorder.emit(Event::Load(Load::Checked { init: header.init, start: header.start }))
}
