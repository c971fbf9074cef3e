//! Drawings of what the host does.

use super::pieces::drawing;
use super::{Drawing, problem};
use crate::tui::content::Scene;
use crate::tui::theme::Ink;
use q7dbg::model::AllocationState;
use q7dbg::model::event::*;
use q7dbg::text::counted;
use ratatui::text::Line;
use strum::VariantArray;

pub fn stage(scene: &Scene, stage: Stage) -> Drawing {
    let theme = scene.theme;
    let host = &scene.moment.after.host;
    let step = |&step: &StageStep| {
        let (ink, state) = match step
            .allocates()
            .map(|allocation| host.allocation(allocation))
        {
            _ if host.stage_failure == Some(step) => (Ink::Error, "FAILED"),
            Some(AllocationState::Freed) => (Ink::Warning, "freed"),
            _ if Some(step) <= host.staged_through => (Ink::Good, "done"),
            _ => (Ink::Dim, "-"),
        };
        let is_here = matches!(stage, Stage::Done(this) | Stage::Failed(this) if this == step)
            || step.allocates().map(Stage::Freed) == Some(stage);
        row![
            theme.value(if is_here { "▶ " } else { "  " }),
            format!("{} ", step.number()),
            theme.paint(ink, format!("{state:7}")),
            step.to_string()
        ]
    };
    let outcome = match stage {
        Stage::Returned(returned) => {
            let path = scene.timeline().recipe().options.num_libs.staging_path();
            let ink = if returned == StageReturn::Success {
                Ink::Good
            } else {
                Ink::Error
            };
            scene.prose(ink, &format!("Staging returns {returned}; {path}."))
        }
        Stage::Done(StageStep::ExtramLookup | StageStep::ExtramAlloc | StageStep::Copy) => {
            scene.remark("The model has no EXTRAM image, so no bytes move.")
        }
        _ => Vec::new(),
    };
    drawing(
        "Staging: prepare device memory",
        [StageStep::VARIANTS.iter().map(step).collect(), outcome],
    )
}

pub fn firmware(scene: &Scene, write: &FirmwareWrite) -> Drawing {
    let span = write.to.span(write.payload.size());
    let recipe = scene.timeline().recipe();
    let file = recipe
        .firmware
        .as_ref()
        .and_then(|firmware| firmware.files.get(write.file as usize))
        .map_or("", |file| &file.input.name);
    let from = match write.payload {
        Payload::File { offset, .. } => scene.fact("from", file, format!("offset {offset:#x}")),
        Payload::Zeros(_) => scene.fact("from", "zeros", ""),
    };
    let is_first_word = write.to.address == recipe.target.dram.base
        && matches!(write.payload, Payload::File { .. });
    let remark = if is_first_word {
        "DRAM[0] arrives here, with the image, before the core has run at all."
    } else if recipe.target.cores == 1 {
        "The core is stalled until all of the firmware is in place."
    } else {
        "The cores are stalled. The host writes each one's DRAM first, and then the IRAM that \
         they share."
    };
    let name = scene
        .symbols()
        .known_name(span.region.base)
        .unwrap_or_default();
    drawing(
        "The host writes the firmware",
        [
            vec![
                from,
                scene.fact("to", span, name),
                scene.fact("size", counted(span.region.size, "byte"), ""),
            ],
            scene.remark(remark),
        ],
    )
}

pub fn release(scene: &Scene, release: Release) -> Drawing {
    let bits = |label: &str, value: u8, ink| {
        let spaced: String = (0..8)
            .rev()
            .map(|bit| format!(" {}", value >> bit & 1))
            .collect();
        row![
            scene.theme.dim(format!("{label:8}")),
            scene.theme.paint(ink, spaced),
            format!("   {value:#04x}")
        ]
    };
    let after = scene.moment.after.host.run_stall();
    let register = vec![
        row![scene.theme.dim("core     7 6 5 4 3 2 1 0")],
        bits("before", 0xFF, Ink::Text),
        bits(
            "after",
            after,
            if after == 0 { Ink::Changed } else { Ink::Error },
        ),
    ];
    let offset = Release::REGISTER_OFFSET;
    match release {
        Release::RunStall => {
            let remark = format!(
                "One write to the register at local offset {offset:#x} lets every core go. The \
                 model runs them in turns (assumed)."
            );
            drawing("Release run-stall", [register, scene.remark(&remark)])
        }
        Release::Held => drawing(
            "Run-stall is held",
            [
                register,
                scene.remark("Injected: no core is released, and the host carries on regardless."),
            ],
        ),
        Release::Semaphore => {
            let story = "On this target the host does not touch run-stall. The sequencer core \
                         releases the others through a semaphore.";
            drawing(
                "The sequencer releases the cores",
                [scene.prose(Ink::Text, story)],
            )
        }
    }
}

pub fn claim(scene: &Scene, claim: &Claim) -> Drawing {
    let theme = scene.theme;
    let (step, word, verdict) = match claim.action {
        ClaimAction::Read(word) => ("read", format!("{word:#010x}"), None),
        ClaimAction::ReadFailed => ("read", "the read failed".into(), None),
        ClaimAction::Decide(word, verdict) => ("decide", format!("{word:#010x}"), Some(verdict)),
        ClaimAction::Write(word) => (
            "write",
            format!("{:#010x} → {word:#010x}", Claim::READY),
            Some(ClaimVerdict::Ready),
        ),
        ClaimAction::WriteFailed => (
            "write",
            "the write failed".into(),
            Some(ClaimVerdict::Ready),
        ),
    };
    let outcomes = [
        (
            ClaimVerdict::Ready,
            format!("{:#010x}", Claim::READY),
            format!("ready: write {:#010x}; status 0", Claim::CLAIMED),
        ),
        (
            ClaimVerdict::Taken,
            format!("{:#010x}", Claim::CLAIMED),
            "another instance holds it; status 8".into(),
        ),
        (
            ClaimVerdict::Incompatible,
            "any other".into(),
            "the image is incompatible; status 8".into(),
        ),
    ];
    let outcome = |(this, word, meaning): (ClaimVerdict, String, String)| {
        if verdict == Some(this) {
            row![theme.paint(
                if claim.is_refusal() {
                    Ink::Error
                } else {
                    Ink::Good
                },
                format!("▶ {word:10}  {meaning}")
            )]
        } else {
            row![theme.dim(format!("  {word:10}  {meaning}"))]
        }
    };
    let boot_state = scene.fact(
        "boot_state",
        scene.moment.after.host.boot_state(claim.core),
        "",
    );
    let remark = match claim.action {
        ClaimAction::ReadFailed | ClaimAction::WriteFailed => {
            "The call returns the transport's own status."
        }
        _ if claim.is_refusal() => "",
        _ => "The ready word is part of the image, so a claim does not prove that the core ran.",
    };
    let lines = [
        vec![scene.fact("DRAM[0]", word, format!("at {}", claim.at.address))],
        outcomes.map(outcome).to_vec(),
        vec![boot_state],
    ]
    .concat();
    drawing(
        format!("Claim core {}: {step}", claim.core),
        [lines, problem::help(scene), scene.remark(remark)],
    )
}

pub fn load(scene: &Scene, load: Load) -> Drawing {
    let field = |offset: u8, name: &str, value: u64, note: &str| {
        row![
            scene.theme.dim(format!("{offset:02x} ")),
            format!("{name:14}"),
            scene.theme.value(format!("{value:#x}")),
            scene.theme.dim(format!("  {note}"))
        ]
    };
    let record = |title: &str, action, image_address, selector: u32, size: u32| {
        let fields = vec![
            field(0x00, "opcode", Load::OPCODE.into(), ""),
            field(0x0C, "action", action, "1 loads, and 2 unloads"),
            field(0x0D, "(fixed)", 0xFF, ""),
            field(0x10, "image address", image_address, "assumed"),
            field(0x18, "library", selector.into(), "assumed"),
            field(0x1C, "image size", size.into(), "the device checks this"),
        ];
        drawing(title, [fields])
    };
    match load {
        Load::Record {
            image_address,
            selector,
            size,
        } => record("The 64-byte load record", 1, image_address, selector, size),
        Load::Unload { selector } => record("The 64-byte unload record", 2, 0, selector, 0),
        Load::Checked { init, start } => {
            let facts = vec![
                scene.fact("init", scene.symbols().describe(init), ""),
                scene.fact(
                    "start symbol",
                    scene.symbols().describe(start),
                    "must not be 0",
                ),
            ];
            let ends = scene.moment.event.index == scene.timeline().last() && start.0 != 0;
            let remark = if ends {
                "The library is in place, and the run ends here. --dispatch OPCODE runs a kernel."
            } else {
                ""
            };
            drawing(
                "The device checks the start symbol",
                [facts, problem::help(scene), scene.remark(remark)],
            )
        }
    }
}

pub fn request(scene: &Scene, request: &HostRequest) -> Drawing {
    let symbols = scene.symbols();
    let facts: Vec<Line> = match request.task {
        Task::Start { init, start } => {
            vec![
                scene.fact("command", 1, "start the library"),
                scene.fact("init", symbols.describe(init), ""),
                scene.fact("start symbol", symbols.describe(start), ""),
            ]
        }
        Task::Kernel { id, table } => vec![
            scene.fact("command", 2, format!("run kernel {id}")),
            scene.fact(
                "key",
                format!("{:#010x}", id.key()),
                "opcode << 24 | spec << 16",
            ),
            scene.fact("table", table, counted(table.size / 8, "row")),
        ],
    };
    drawing(
        "The host posts a request",
        [
            facts,
            scene.remark(
                "The real protocol is not published. This mailbox is the model's own (assumed).",
            ),
        ],
    )
}
