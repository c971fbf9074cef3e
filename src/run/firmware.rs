//! The built-in firmware, assembled for a target.

use crate::address::Addr;
use crate::asm::{self, Define};
use crate::model::{Crt, Firmware, FirmwareFile, Input, InputError, MpuPath, Reset, Variant};
use crate::target::Target;

pub const FIRMWARE_SOURCE: &str = include_str!("../../samples/firmware.s");
const BUILT_IN_NAME: &str = "built-in firmware";

impl Firmware {
    pub fn built_in(variant: Variant, target: &Target) -> Result<Self, InputError> {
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
        ];
        let defines = defines.map(|(name, value)| Define {
            name: name.into(),
            value,
        });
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
