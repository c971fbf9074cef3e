//! The built-in firmware, assembled for a target.

use crate::address::Addr;
use crate::asm::{self, Define};
use crate::inputs::InputError;
use crate::recipe::{Crt, Firmware, FirmwareFile, Input, MpuPath, Reset, Variant};
use crate::target::{Runtime, Target, UnpublishedBlocks};

/// The assembly source of the built-in firmware.
pub const FIRMWARE_SOURCE: &str = include_str!("../../samples/firmware.s");
const BUILT_IN_NAME: &str = "built-in firmware";

/// Where the interrupt table usually lies, as an offset from the start of DRAM.
const USUAL_INTERRUPT_TABLE: u32 = 0xFED0;

/// Which word of the context holds the address of the `SHARE` service, on a chip that runs kernel
/// libraries.
const SHARE_WORD: usize = 3;

/// How the firmware fits a target's memory, from the best way to the worst.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Usual,
    TableAmongData,
    NoVector,
}

impl Firmware {
    /// Assembles that variant of the built-in firmware, in the best layout that fits `target`.
    pub fn built_in(variant: Variant, target: &Target) -> Result<Self, InputError> {
        // The table's usual place lies in a buffer that kernels may use.
        for fit in [Fit::Usual, Fit::TableAmongData]
            .into_iter()
            .skip(target.runtime.is_some().into())
        {
            let firmware = Self::assembled(variant, target, fit)?;
            if firmware.pieces(target).is_ok() {
                return Ok(firmware);
            }
        }
        Self::assembled(variant, target, Fit::NoVector)
    }

    fn assembled(variant: Variant, target: &Target, fit: Fit) -> Result<Self, InputError> {
        let refused = |cause: String| InputError::Firmware {
            file: BUILT_IN_NAME.into(),
            cause,
        };
        if target.iram.base != Addr(0) || !target.dram.base.0.is_multiple_of(0x1000) {
            let needs =
                "it needs IRAM at 0, where the cores leave reset, and DRAM at a multiple of 0x1000";
            return Err(refused(format!(
                "{needs}; change the target {}, or give your own --firmware",
                target.name
            )));
        }
        let defines = [
            ("PLAIN_RESET", (variant.reset == Reset::Plain).into()),
            ("MPU_CACHEATTR", (variant.mpu == MpuPath::Cacheattr).into()),
            ("TINY_CRT", (variant.crt == Crt::Tiny).into()),
            ("ROM_UNPACK", variant.rom_unpack.into()),
            ("DRAM", target.dram.base.0),
            ("VECTOR", (fit != Fit::NoVector).into()),
            (
                "ISB",
                if fit == Fit::TableAmongData {
                    0
                } else {
                    (target.dram.base + USUAL_INTERRUPT_TABLE).0
                },
            ),
            ("LINES", target.interrupts.lines.into()),
            ("UNPUBLISHED", UnpublishedBlocks::of(target).start().0),
        ];
        let mut defines = Vec::from(defines.map(define));
        defines.extend(
            target
                .runtime
                .as_deref()
                .into_iter()
                .flat_map(|runtime| runtime_defines(runtime, target)),
        );
        let elf = asm::assemble("firmware.s", FIRMWARE_SOURCE, &defines)
            .map_err(|error| refused(error.to_string()))?;
        let file = FirmwareFile {
            input: Input::new(BUILT_IN_NAME, elf),
            at: None,
        };
        Ok(Self {
            variant: Some(variant),
            ..Self::new(vec![file], None)?
        })
    }
}

fn define((name, value): (&str, u32)) -> Define {
    Define {
        name: name.into(),
        value,
    }
}

fn runtime_defines(runtime: &Runtime, target: &Target) -> Vec<Define> {
    // A user's target may give an address at which we have no room for the service.
    let share = Addr(runtime.context_words[SHARE_WORD]);
    let has_room = share.0.is_multiple_of(4)
        && (runtime.return_address + 8..target.code_window.base - 8).contains(&share);
    let single = [
        ("SHARE", if has_room { share.0 } else { 0 }),
        ("KERNELS", 1),
        ("CONTEXT", runtime.context.0),
        ("DMA_RING", runtime.dma_ring.0),
        ("EXCEPTION_TABLE", runtime.exception_table.0),
        ("STACK_TOP", runtime.stack.end() as u32),
        ("RETURN_ADDRESS", runtime.return_address.0),
        ("ARGUMENT_3", runtime.arguments.a3),
        ("ARGUMENT_5", runtime.arguments.a5),
        ("ARGUMENT_6", runtime.arguments.a6),
        ("ARGUMENT_7", runtime.arguments.a7),
    ];
    let mut defines = Vec::from(single.map(define));
    for (name, words) in [
        ("CONTEXT", &runtime.context_words[..]),
        ("HANDLER", &runtime.exception_handlers),
    ] {
        defines.extend(
            words
                .iter()
                .enumerate()
                .map(|(number, &word)| define((&format!("{name}_{number}"), word))),
        );
    }
    defines
}
