//! A run's libraries side by side, the kernels in them, and the calls that are to be made.

use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::{Blob, Elf, KernelNotes, SymbolKind};
use crate::formats::neff::{ListedKernel, Memset, Record};
use crate::isa::{Instruction, Op, word_of};
use crate::model::event::{
    BudgetPart, Descriptor, Finding, Header, KernelFlaw, KernelId, Placement,
};
use crate::recipe::{Input, Recipe};
use crate::target::{Chip, Rules, Side, Target};

/// One of a run's libraries, and where the loader will put it.
pub struct PlacedLibrary<'a> {
    /// The library's file.
    pub input: &'a Input,
    /// The run's target, with windows that start after the libraries before this one.
    pub target: Target,
    /// The library as the loader reads it, or `None` if the loader would not get as far as placing
    /// it.
    pub blob: Option<Blob<'a>>,
    pub(crate) image_at: Addr,
    /// What the library's ELF notes say about its kernels.
    pub notes: KernelNotes,
}

impl PlacedLibrary<'_> {
    /// Where the library's segments go, or `None` if the loader would not place it.
    pub fn descriptor(&self) -> Option<Descriptor> {
        Some(Descriptor::of(self.blob.as_ref()?, &self.target))
    }

    /// The header of the library's image, or `None` if the loader would not place it.
    pub fn header(&self) -> Option<Header> {
        Some(Header::of(
            &self.descriptor()?,
            self.target.rules,
            self.image_at,
        ))
    }

    /// Where a kernel that is linked at `address` starts on the device.
    fn entry_at(&self, address: LinkAddr) -> Result<Addr, KernelFlaw> {
        let outside = KernelFlaw::OutsideCode(address);
        let blob = self
            .blob
            .as_ref()
            .filter(|blob| blob.split.code.contains(address))
            .ok_or(outside)?;
        let code = blob.elf.contents(&blob.split.code);
        let bytes = code
            .get((address - blob.split.code.physical_address) as usize..)
            .unwrap_or_default();
        match Instruction::decode(word_of(bytes) & 0xFF_FFFF) {
            Some(first) if first.op == Op::Entry => {
                Ok(Descriptor::of(blob, &self.target).code.moved(address))
            }
            _ => Err(KernelFlaw::NoEntry(address)),
        }
    }

    fn noted(&self, name: &str) -> Option<LinkAddr> {
        self.notes
            .kernels
            .iter()
            .find(|note| note.name == name)
            .map(|note| note.address)
    }

    fn symbol(&self, name: &str) -> Option<LinkAddr> {
        let tables = self.blob.as_ref()?.elf.symbol_tables().ok()?;
        let mut symbols = tables.iter().flat_map(|table| &table.symbols);
        symbols
            .find(|symbol| {
                (symbol.name == name
                    || crate::text::demangled(&symbol.name).is_some_and(|plain| plain == name))
                    && symbol.kind != SymbolKind::SourceFile
            })
            .map(|symbol| LinkAddr(symbol.value))
    }
}

/// How much of one window the libraries take together.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The bytes that the libraries need, including padding for alignment. It may exceed `limit`.
    pub used: u64,
    /// The size of the window in bytes.
    pub limit: u32,
}

/// A kernel that the run is to call.
#[derive(Clone, Debug)]
pub struct NamedKernel {
    /// The name by which the kernel was asked for.
    pub name: String,
    /// The device address of the kernel's first instruction.
    pub address: Addr,
}

#[derive(Clone, Debug)]
pub enum KernelTask {
    Call(NamedKernel),
    Memset { record: u32, memset: Memset },
}

/// All that can be told about a run's libraries without loading them.
pub struct Inventory<'a> {
    /// The libraries, in the order in which they are placed.
    pub libraries: Vec<PlacedLibrary<'a>>,
    /// How full the code window is, and then the data window.
    pub budgets: [Budget; 2],
    pub(crate) tasks: Vec<KernelTask>,
    /// How many records of the NEFF's program the model does not run.
    pub skipped: usize,
    /// Whether the library is one of the runtime's built-in modules, outside any NEFF.
    pub(crate) has_module: bool,
    /// The problems that show in the files before anything runs.
    pub findings: Vec<Finding>,
}

impl Recipe {
    /// Places the run's libraries, checks them, and plans the calls of their kernels.
    pub fn inventory(&self) -> Inventory<'_> {
        let budgets = Side::BOTH.map(|side| Budget {
            used: 0,
            limit: self.target.window(side).size,
        });
        let mut inventory = Inventory {
            libraries: Vec::new(),
            budgets,
            tasks: Vec::new(),
            skipped: 0,
            has_module: false,
            findings: Vec::new(),
        };
        if let Some(neff) = &self.neff {
            let other_chip = neff
                .chip
                .filter(|chip| matches!(chip, Chip::Sunda | Chip::Cayman));
            inventory
                .findings
                .extend(neff.has_wrong_digest.then_some(Finding::BadChecksum));
            inventory
                .findings
                .extend(other_chip.map(Finding::OtherChip));
        }
        self.libraries()
            .for_each(|input| inventory.place(input, &self.target));
        inventory.has_module = self.neff.is_none()
            && inventory
                .libraries
                .iter()
                .any(|library| library.notes.is_module());
        // What the loader refuses has a status to say so.
        if inventory
            .libraries
            .iter()
            .all(|library| library.blob.is_some())
        {
            if self.target.rules == Rules::Kernel {
                inventory.check(self);
            }
            inventory.plan_calls(self);
        }
        inventory
    }
}

impl<'a> Inventory<'a> {
    fn place(&mut self, input: &'a Input, whole: &Target) {
        let elf = Elf::parse(&input.bytes).ok();
        let blob = elf.as_ref().and_then(|elf| Blob::under(elf, whole.rules));
        let alignment = u64::from(blob.as_ref().map_or(4, Blob::alignment).max(4));
        let [code_window, data_window] = Side::BOTH.map(|side| {
            let window = whole.window(side);
            let base = u64::from(window.base.0);
            let budget = &mut self.budgets[side as usize];
            let start = if self.libraries.is_empty() {
                base
            } else {
                (base + budget.used).next_multiple_of(alignment)
            };
            let segment = blob
                .as_ref()
                .map(|blob| (blob.split.segment(side), u64::from(blob.alignment())));
            let end = segment.map_or(start, |(segment, own)| {
                start.next_multiple_of(own)
                    + (u64::from(segment.physical_address.0) & (own - 1))
                    + u64::from(segment.memory_size)
            });
            budget.used = end - base;
            Region::new(
                Addr(start as u32),
                window.end().saturating_sub(start) as u32,
            )
        });
        let after = |header: Header| header.at + (header.image_size().wrapping_add(31) & !31);
        let image_at = self
            .libraries
            .last()
            .and_then(PlacedLibrary::header)
            .map_or(Addr(0), after);
        let notes = elf.map(|elf| elf.kernel_notes()).unwrap_or_default();
        self.libraries.push(PlacedLibrary {
            input,
            target: Target {
                code_window,
                data_window,
                ..whole.clone()
            },
            blob,
            image_at,
            notes,
        });
    }

    fn check(&mut self, recipe: &Recipe) {
        let target = &recipe.target;
        // The validator for users' libraries never sees the runtime's own modules.
        let is_module = self.has_module;
        for library in &self.libraries {
            let name = || library.input.name.clone();
            if !library.notes.has_build_id && !is_module {
                self.findings.push(Finding::NoBuildId { library: name() });
            }
            if let Some(row) = library.notes.opcodes.first()
                && !(is_module && recipe.options.shipped.blob)
            {
                self.findings.push(Finding::OpcodeNote {
                    library: name(),
                    opcode: row.id.opcode,
                    is_module,
                });
            }
            for note in &library.notes.kernels {
                self.findings
                    .extend(
                        library
                            .entry_at(note.address)
                            .err()
                            .map(|flaw| Finding::BadKernel {
                                name: note.name.clone(),
                                flaw,
                            }),
                    );
            }
            if let (Some(runtime), Some(header)) = (&target.runtime, library.header())
                && header.image_size() > runtime.image_buffer.size
                && self
                    .budgets
                    .iter()
                    .all(|budget| budget.used <= budget.limit.into())
            {
                self.findings.push(Finding::OverBudget {
                    part: BudgetPart::Image,
                    needed: header.image_size().into(),
                    limit: runtime.image_buffer.size,
                });
            }
        }
        for (part, Budget { used, limit }) in [BudgetPart::Code, BudgetPart::Data]
            .into_iter()
            .zip(self.budgets)
        {
            self.findings
                .extend((used > limit.into()).then_some(Finding::OverBudget {
                    part,
                    needed: used,
                    limit,
                }));
        }
    }

    /// The task that calls a kernel, if it was `found`. Otherwise this reports the flaw, once.
    fn kernel(&mut self, name: &str, found: Result<Addr, KernelFlaw>) -> Option<KernelTask> {
        let name = name.to_owned();
        match found {
            Ok(address) => return Some(KernelTask::Call(NamedKernel { name, address })),
            Err(flaw) => {
                let finding = Finding::BadKernel { name, flaw };
                if !self
                    .findings
                    .iter()
                    .rev()
                    .take(1000)
                    .any(|known| *known == finding)
                {
                    self.findings.push(finding);
                }
            }
        }
        None
    }

    fn listed(&self, kernel: &ListedKernel) -> Result<Addr, KernelFlaw> {
        let library = self
            .libraries
            .iter()
            .find(|library| library.input.name == kernel.library);
        let library = library.ok_or_else(|| KernelFlaw::NoSuchLibrary(kernel.library.clone()))?;
        library.entry_at(
            library
                .noted(&kernel.name)
                .ok_or(KernelFlaw::NoSuchKernel)?,
        )
    }

    fn named(&self, name: &str) -> Result<Addr, KernelFlaw> {
        let by_note = self
            .libraries
            .iter()
            .find_map(|library| Some(library.entry_at(library.noted(name)?)));
        let by_symbol = || {
            self.libraries
                .iter()
                .find_map(|library| Some(library.entry_at(library.symbol(name)?)))
        };
        by_note
            .or_else(by_symbol)
            .unwrap_or(Err(KernelFlaw::NoSuchKernel))
    }

    fn serving(&self, id: KernelId) -> Result<Addr, KernelFlaw> {
        let found = self.libraries.iter().find_map(|library| {
            let row = library.notes.opcodes.iter().find(|row| row.id == id)?;
            Some(library.entry_at(row.function))
        });
        found.unwrap_or(Err(KernelFlaw::NoSuchKernel))
    }

    fn plan_calls(&mut self, recipe: &Recipe) {
        for &id in recipe
            .options
            .dispatch
            .iter()
            .filter(|_| recipe.target.runtime.is_some())
        {
            let task = self.kernel(&id.label(), self.serving(id));
            self.tasks.extend(task);
        }
        for name in &recipe.options.kernels {
            let task = self.kernel(name, self.named(name));
            self.tasks.extend(task);
        }
        let Some(neff) = &recipe.neff else { return };
        let rows: Vec<_> = neff
            .kernels
            .iter()
            .map(|kernel| self.kernel(&kernel.name, self.listed(kernel)))
            .collect();
        for (record, &entry) in (0..)
            .zip(&neff.program)
            .filter(|_| recipe.options.kernels.is_empty())
        {
            let task = match entry {
                Record::Call { row } => rows.get(usize::from(row)).cloned().unwrap_or_else(|| {
                    self.kernel(
                        &format!("record {record}"),
                        Err(KernelFlaw::PastTheList {
                            row,
                            rows: rows.len() as u32,
                        }),
                    )
                }),
                Record::Memset(memset) if recipe.target.sbuf().is_some() => {
                    Some(KernelTask::Memset { record, memset })
                }
                Record::Memset(_) | Record::Other => {
                    self.skipped += 1;
                    None
                }
            };
            self.tasks.extend(task);
        }
    }

    /// The kernels that the run is to call, in order.
    pub fn calls(&self) -> impl Iterator<Item = &NamedKernel> {
        self.tasks.iter().filter_map(|task| {
            if let KernelTask::Call(kernel) = task {
                Some(kernel)
            } else {
                None
            }
        })
    }
}

impl Descriptor {
    /// Where a loader with the target's windows puts the blob.
    pub fn of(blob: &Blob, target: &Target) -> Self {
        let alignment = blob.alignment();
        let [code, data] = Side::BOTH.map(|side| {
            let segment = blob.split.segment(side);
            Placement {
                side,
                window: target.window(side),
                linked_at: segment.physical_address,
                size: segment.memory_size,
                alignment,
            }
        });
        let has_scratch = blob.split.scratch.is_some();
        Self {
            code,
            data,
            entry: blob.elf.entry,
            dynamic: blob.dynamic,
            rela_offset: blob.rela_table.file_offset,
            has_scratch,
        }
    }
}
