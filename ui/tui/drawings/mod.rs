//! The detail pane: a drawing for each kind of event, with its real operands. Each fits in 62
//! columns.

mod bundle;
mod device;
mod host;
mod kernel;
mod lanes;
mod loader;
pub mod mpu;
mod pieces;
mod problem;
mod race;
mod relocation;
mod vector;

pub use mpu::map;

use super::content::Scene;
use super::glossary;
use super::theme::Ink;
use pieces::{Drawing, drawing};
use q7dbg::model::Activity;
use q7dbg::model::event::{Event, Phase, Stop, StopReason};

pub fn of(scene: &Scene) -> Drawing {
    match &*scene.moment.event {
        _ if let Some((_, finding)) = &scene.moment.error => problem::finding(scene, finding),
        Event::Poison { side, window } => loader::poison(scene, *side, *window),
        Event::Validate(validation) => loader::validation(scene, validation),
        Event::Place(placement) => loader::placement(scene, placement),
        Event::Descriptor(descriptor) => loader::descriptor(scene, descriptor),
        Event::Segment(segment) => loader::segment(scene, segment),
        Event::Transfer(transfer) => loader::transfer(scene, transfer),
        Event::Header(header) => loader::header(scene, header),
        Event::Reloc(rela) => relocation::entry(scene, rela),
        Event::WindowSelect(decision) => relocation::decision(scene, decision),
        Event::Splice(splice) => relocation::splice(scene, splice),
        Event::Finding(finding) => problem::finding(scene, finding),
        Event::Status(rejection) => problem::status(scene, rejection),
        Event::Fault(fault) => problem::fault(scene, fault),
        Event::Stage(stage) => host::stage(scene, *stage),
        Event::Firmware(write) => host::firmware(scene, write),
        Event::Release(release) => host::release(scene, *release),
        Event::Inject(_) => drawing("Injected on purpose", [scene.sentence()]),
        Event::Claim(claim) => host::claim(scene, claim),
        Event::Load(load) => host::load(scene, *load),
        Event::Request(request) => host::request(scene, request),
        Event::Reply(_) => drawing("The host reads the mailbox", [scene.sentence()]),
        Event::KernelCall(call) => kernel::call(scene, call),
        Event::KernelEnd(end) => {
            drawing(format!("The call of {} ends", end.name), [scene.sentence()])
        }
        Event::Input(input) => kernel::input(scene, input),
        Event::Memset(fill) => drawing(
            format!("MEMSET, record {} of the NEFF's program", fill.record),
            [scene.sentence()],
        ),
        Event::Edit(edited) => {
            let edit = scene
                .timeline()
                .recipe()
                .edit(edited.id)
                .filter(|edit| !edit.change.is_mark());
            drawing(
                if edit.is_some() {
                    "Your edit"
                } else {
                    "The host script"
                },
                [
                    scene.sentence(),
                    edit.map(|edit| scene.prose(Ink::Value, &edit.to_string()))
                        .unwrap_or_default(),
                ],
            )
        }
        Event::Copy(copy) => kernel::copy(scene, copy),
        Event::Start { core, .. } => device::start(scene, *core),
        Event::Step(step) => match scene.moment.bundle() {
            Some((_, bundle)) => bundle::slots(scene, step, &bundle),
            None => device::step(scene, step),
        },
        Event::Vector(entry) => vector::entry(scene, entry),
        Event::Timer(tick) => drawing(format!("Timer {} fires", tick.timer), [scene.sentence()]),
        Event::Sleep(sleep) => device::sleep(scene, sleep.stop),
        Event::Spill(frame) => device::frame(scene, frame, true),
        Event::Fill(frame) => device::frame(scene, frame, false),
        Event::Stop(stop) => device::stop(scene, stop),
        Event::Console(_) => drawing("Console output", [scene.sentence()]),
        Event::Wake(core) => drawing(
            format!("Core {core} wakes"),
            [scene.prose(
                Ink::Text,
                match scene.moment.before.core(*core).activity {
                    Activity::Asleep(Stop {
                        reason: StopReason::Polling,
                        ..
                    }) => "A byte that it polls has changed, or an interrupt has come.",
                    Activity::Stopped(_) if scene.moment.after.phase == Phase::Dispatch => {
                        "The host has posted a request. The core goes on after its waiti."
                    }
                    _ => "An interrupt line is pending, so the core goes on.",
                },
            )],
        ),
    }
}
