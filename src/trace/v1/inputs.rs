//! A run's inputs.

use super::*;

record!(
    Input = recipe::Input {
        name: String,
        bytes: Bytes } + { debug_files: Vec::new() }
);
choice!(Reset = recipe::Reset { Shared, Plain });
choice!(MpuPath = recipe::MpuPath { Table, Cacheattr });
choice!(Crt = recipe::Crt { Boards, Tiny });
record!(
    Variant = recipe::Variant {
        reset: Reset,
        mpu: MpuPath,
        crt: Crt,
        rom_unpack: bool
    }
);
record!(FirmwareFile = recipe::FirmwareFile { input: Input, at: Option<Addr> });

record!(Firmware = recipe::Firmware {
    files: Vec<FirmwareFile>,
    entry: Addr,
    variant: Option<Variant>,
});

record!(Options = recipe::Options {
    flix: Option<Encoding>,
    dispatch: Vec<KernelId>,
    inject: Injections,
    shipped_defect: bool,
    max_steps: u64,
} + { kernels: Vec::new(), loads: Vec::new(), ring: None, sources: Vec::new(), edits: Vec::new(),
    unload: false, num_libs: Default::default(), shipped: Default::default() });

record!(Recipe = recipe::Recipe {
    target: Target,
    blob: Option<Input>,
    firmware: Option<Firmware>,
    options: Options,
} + { neff: None });

#[derive(Deserialize)]
pub struct Target {
    name: String,
    cores: u8,
    rules: String,
    flix: String,
    released_by: String,
    sparse: bool,
    iram: Region,
    dram: Region,
    code_window: Region,
    data_window: Region,
}

impl Wire for Target {
    type Model = target::Target;
    fn into_model(self) -> Option<target::Target> {
        Some(target::Target {
            name: self.name,
            cores: self.cores,
            rules: if self.rules == "stock" {
                target::Rules::Stock
            } else {
                target::Rules::Neuron
            },
            flix: if self.flix == "A" {
                flix::Encoding::A
            } else {
                flix::Encoding::B
            },
            released_by: if self.released_by == "host" {
                target::Releaser::Host
            } else {
                target::Releaser::Sequencer
            },
            sparse: self.sparse,
            iram: self.iram.into_model()?,
            dram: self.dram.into_model()?,
            code_window: self.code_window.into_model()?,
            data_window: self.data_window.into_model()?,
            uart: None,
            memories: Vec::new(),
            runtime: None,
            mpu_overlap: mpu::Overlap::Fault,
            interrupts: Default::default(),
        })
    }
}

converted!(
    Injections(Vec<Injection>) = BTreeSet<event::Injection>,
    |list| Some(list.into_model()?.into_iter().collect())
);
