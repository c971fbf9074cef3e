//! Sentences for kernels, their inputs and their mistakes.

use super::core::awaited;
use super::parts::Sentence;
use super::tiles;
use crate::address::{Addr, CoreId};
use crate::inputs::Inventory;
use crate::isa::mpu::Access;
use crate::model::event::*;
use crate::recipe::Recipe;
use crate::symbols::Symbols;
use crate::target::Chip;
use crate::text::{counted, grouped};

/// The message for a NEFF whose archive fails its checksum.
pub const BAD_CHECKSUM: &str =
    "the NEFF's archive does not have the checksum that its header gives";

/// Names a list of cores, as in `core 3`, `cores 0 to 6` or `cores 0, 2 and 5`.
pub fn cores(cores: &[CoreId]) -> String {
    let numbers: Vec<_> = cores.iter().map(CoreId::to_string).collect();
    match (cores, &numbers[..]) {
        ([], _) | (_, []) => "no core".into(),
        ([only], _) => format!("core {only}"),
        ([first, _, .., last], _) if last.index().abs_diff(first.index()) + 1 == cores.len() => {
            format!("cores {first} to {last}")
        }
        (_, [others @ .., last]) => format!("cores {} and {last}", others.join(", ")),
    }
}

fn first_cores(count: u8) -> String {
    cores(&Vec::from_iter(CoreId::first(count)))
}

pub fn call(call: &KernelCall) -> String {
    format!(
        "the host calls {} at {} on {}",
        call.name,
        call.address,
        first_cores(call.cores)
    )
}

pub fn end(end: &KernelEnd) -> String {
    match end.missing.is_empty() {
        true => format!("{} returned on {}", end.name, first_cores(end.cores)),
        false => format!("{} did not return on {}", end.name, cores(&end.missing)),
    }
}

pub fn input(
    InputWrite {
        bytes, offset, to, ..
    }: &InputWrite,
) -> Sentence {
    let size = counted(bytes.len() as u64, "byte");
    let verb = format!("the host writes {size} from offset {offset:#x} of its input");
    Sentence::from(verb).leading(" to ", to)
}

pub fn memset(fill: &SbufFill) -> String {
    let bytes: u64 = fill
        .regions
        .iter()
        .map(|region| u64::from(region.size))
        .sum();
    let from = fill
        .regions
        .first()
        .map_or(String::new(), |first| format!(" from {}", first.base));
    format!(
        "MEMSET fills {}{from} with {:#x}",
        counted(bytes, "byte"),
        fill.value
    )
}

pub fn copy(copy: &DmaCopy, symbols: &Symbols) -> String {
    let descriptor = &copy.descriptor;
    let rows = if descriptor.rows == 1 {
        String::new()
    } else {
        format!("{} of ", counted(descriptor.rows, "row"))
    };
    let end = |end: crate::isa::idma::End| {
        let pitch = if descriptor.rows > 1 && end.pitch != descriptor.row_size {
            format!(" (pitch {:#x})", end.pitch)
        } else {
            String::new()
        };
        symbols.describe(end.start) + &pitch
    };
    format!(
        "iDMA copies {rows}{} from {} to {}{}",
        counted(descriptor.row_size, "byte"),
        end(descriptor.source),
        end(descriptor.destination),
        copy.notified
            .map(|_| format!(", and pulses line {}", crate::isa::Line::IDMA_DONE))
            .unwrap_or_default()
    )
}

fn reaching(touch: Touch) -> String {
    let verb = match (touch.is_by_dma, touch.access) {
        (true, Access::Store) => "has iDMA write",
        (true, _) => "has iDMA read",
        (false, Access::Store) => "stores to",
        (false, _) => "loads",
    };
    format!("{verb} {}", touch.address)
}

fn flaw(name: &str, flaw: &KernelFlaw) -> String {
    match flaw {
        KernelFlaw::OutsideCode(address) if address.0 == 0xDEAD_BEEF => format!(
            "the note for {name} still holds {address}: the step that patches it was skipped"
        ),
        KernelFlaw::OutsideCode(address) => {
            format!("{name} is at {address}, outside the library's code")
        }
        KernelFlaw::NoEntry(address) => {
            format!("{name} is at {address}, where there is no entry instruction")
        }
        KernelFlaw::NoSuchKernel => {
            format!("the kernel {name} is missing: its library does not name it")
        }
        KernelFlaw::NoSuchLibrary(path) => {
            format!("the kernel {name} is listed in {path}, which the NEFF does not hold")
        }
        KernelFlaw::PastTheList { row, rows } => format!(
            "{name} calls row {row} of a kernel list with {}",
            counted(*rows, "row")
        ),
    }
}

/// The option that would map `address`: SBUF is 32 MiB, and a window onto HBM at least 16.
fn window_for(address: Addr) -> String {
    let size = if address.0 >> 25 == 0xD000_0000 >> 25 {
        1 << 25
    } else {
        1 << 24
    };
    match address.0 / size * size {
        base @ 0x1000_0000.. => format!("; if the host maps it, give --memory {base:#x}:{size:#x}"),
        _ => "; --memory ADDRESS:SIZE maps one".into(),
    }
}

/// The message of a finding about libraries or kernels.
pub fn message(finding: &Finding, symbols: &Symbols) -> String {
    let who = finding.site().map_or(String::new(), |site| {
        format!(" at {}", symbols.describe(site.pc))
    });
    match *finding {
        Finding::BadChecksum => BAD_CHECKSUM.into(),
        Finding::OtherChip(chip) => format!(
            "the NEFF is for {chip}, and runs here on the model of trn3{}",
            if chip == Chip::Sunda {
                "; no kernel library is known to load on trn1"
            } else {
                ""
            }
        ),
        Finding::NoBuildId { ref library } => format!("{library} has no GNU build id note"),
        Finding::OpcodeNote {
            ref library,
            opcode,
            is_module,
        } => format!(
            "{library} has a note that implements Pool opcode {opcode}{}",
            if is_module {
                ", as only the runtime's own modules may; it runs here as one of those"
            } else {
                ""
            }
        ),
        Finding::OverBudget {
            part: BudgetPart::Image,
            needed,
            limit,
        } => format!(
            "an image has {}, and the firmware's buffer for it {}",
            counted(needed, "byte"),
            grouped(limit)
        ),
        Finding::OverBudget {
            part,
            needed,
            limit,
        } => format!(
            "the libraries need {} of {part}, which is {} over the budget of {}",
            counted(needed, "byte"),
            grouped(needed.saturating_sub(limit.into())),
            grouped(limit)
        ),
        Finding::BadKernel {
            ref name,
            flaw: ref found,
        } if *found == KernelFlaw::NoSuchKernel => {
            let functions = symbols
                .all()
                .filter(|named| named.is_code)
                .map(|named| named.name);
            flaw(name, found) + &crate::text::suggestion(name, functions.filter(|own| own != name))
        }
        Finding::BadKernel {
            ref name,
            flaw: ref found,
        } => flaw(name, found),
        Finding::ConstructorsNotRun { function } => format!(
            "the constructor {} has not run when _start returns",
            symbols.describe(function)
        ),
        Finding::ForeignBundle {
            is_padding: true, ..
        } => format!(
            "{who} reaches the compiler's loop padding, a bundle of 8 bytes on trn1 and of 16 \
             here; build with -mno-target-align"
        ),
        Finding::ForeignBundle { .. } => format!(
            "{who} reaches a bundle in trn1's encoding A; build with -mno-flix \
             -mno-generate-flix -mno-coproc, and use no float"
        ),
        Finding::ExclusiveAccess { .. } => {
            format!("{who} runs an exclusive instruction: l32ex, s32ex or getex")
        }
        Finding::NoWindow { touch, .. } => format!(
            "{who} {}, which is in no RAM and no window{}",
            reaching(touch),
            window_for(touch.address)
        ),
        Finding::RuntimeWindow { touch, .. } => format!(
            "{who} {}, in a window of the runtime's own; it reads 0",
            reaching(touch)
        ),
        Finding::UnloadedInput { touch, .. } => format!(
            "{who} {}, which no file, MEMSET or store has filled; it reads 0",
            reaching(touch)
        ),
        Finding::VectorMisaligned { touch, .. } => format!(
            "{who} {} as a vector, {} past a multiple of 64 (EXCCAUSE {:#x})",
            reaching(touch),
            touch.address.0 % 64,
            FaultCause::UnalignedVector(touch.access).exccause()
        ),
        Finding::StackOverflow {
            address,
            limit,
            kind: StackProblem::Below { calls },
            ..
        } => {
            let victim = symbols
                .known_name(address)
                .or_else(|| symbols.known_name(limit - 1));
            let victim = victim.map_or(String::new(), |name| {
                format!(" and into {}", name.split('+').next().unwrap_or_default())
            });
            format!(
                "{who} moves the stack down to {address}, below {limit}{victim}, at a depth of {}",
                counted(calls, "call")
            )
        }
        Finding::StackOverflow { address, limit, .. } => {
            format!("{who} has iDMA use the stack at {address}, below {limit}")
        }
        Finding::FirmwareOverwritten {
            address,
            is_code: true,
            ..
        } => format!("{who} writes {address}, in the firmware's code"),
        Finding::FirmwareOverwritten { address, .. } => format!(
            "{who} wrote {address}, in the firmware's data, and the kernel returns without \
             restoring it"
        ),
        Finding::DmaNotRestored {
            on_entry,
            on_return,
            ..
        } => format!(
            "{who} returns with iDMA's CURR_DESC at {}, and it was {on_entry} on entry",
            symbols.describe(on_return)
        ),
        Finding::DmaUnwaited {
            descriptor,
            touch,
            last_read,
            ..
        } => format!(
            "{who} {} before it has waited for the copy of the descriptor at {}{}",
            touch.map_or("returns".into(), reaching),
            symbols.describe(descriptor),
            match last_read {
                Some(ChannelRead {
                    is_status: true,
                    value,
                }) => format!("; STATUS said busy ({value}) when it last read that"),
                Some(ChannelRead { value, .. }) =>
                    format!("; NUM_DESC said {value} when it last read that"),
                None => String::new(),
            }
        ),
        Finding::DmaError {
            descriptor,
            null_end: Some(end),
            ..
        } => format!(
            "{who} starts the descriptor at {}, whose {} is 0, a null address (state 5, bit 19)",
            symbols.describe(descriptor),
            if end == Access::Store {
                "destination"
            } else {
                "source"
            }
        ),
        Finding::DmaError {
            descriptor,
            control: Some(control),
            ..
        } => format!(
            "{who} starts the descriptor at {}, whose control word {control:#x} is of no known \
             kind (state 5, bit 22)",
            symbols.describe(descriptor)
        ),
        Finding::DmaError { descriptor, .. } => format!(
            "{who} has iDMA fetch a descriptor at {descriptor}, where data RAM holds none (state \
             5, bit 31)"
        ),
        Finding::DmaNoMemw {
            descriptor, stored, ..
        } => format!(
            "{who} starts the descriptor at {}, with no memw since its store to {}",
            symbols.describe(descriptor),
            symbols.describe(stored)
        ),
        Finding::SpinWait {
            ref kernel,
            ref waiters,
            ref returned,
            gave_up_after: None,
        } => hang(kernel, waiters, returned, symbols),
        Finding::SpinWait {
            ref kernel,
            gave_up_after: Some(turns),
            ..
        } => format!(
            "in {kernel}, a wait{who} gave up after {}",
            counted(turns, "turn")
        ),
        Finding::DataRace(ref race) => tiles::race(race, symbols),
        Finding::OutsideTile { touch, .. } => format!(
            "{who} {}, {}",
            reaching(touch),
            tiles::distance(touch.address, symbols)
        ),
        Finding::UnsetOutput { bytes, elements } => tiles::unset(bytes.base, elements, symbols),
        Finding::WrongOutput {
            bytes,
            elements,
            found,
            expected,
            writer,
        } => tiles::wrong(bytes, elements, [found, expected], writer, symbols),
        _ => String::new(),
    }
}

fn hang(kernel: &str, waiters: &[Waiter], returned: &[CoreId], symbols: &Symbols) -> String {
    let mut groups: Vec<(String, Vec<CoreId>)> = Vec::new();
    for waiter in waiters {
        let (lead, note) = awaited(&waiter.polled, symbols);
        let wait = format!("at {}, {lead}{note}", symbols.describe(waiter.site.pc));
        match groups.iter_mut().find(|(known, _)| *known == wait) {
            Some((_, alike)) => alike.push(waiter.site.core),
            None => groups.push((wait, vec![waiter.site.core])),
        }
    }
    let waits: String = groups
        .iter()
        .map(|(wait, alike)| format!("on {} {wait}; ", cores(alike)))
        .collect();
    format!("{kernel} hangs: {waits}{} returned", cores(returned))
}

impl FindingCode {
    /// What the mistake leads to on a Trainium 3, with the grade of that claim, or `None` if there
    /// is nothing to say. The rules that find the mistake are our own.
    pub fn on_a_device(self) -> Option<&'static str> {
        Some(match self {
            Self::BadChecksum => "the runtime may refuse the NEFF, or skip this check (reported)",
            Self::NoBuildId | Self::OpcodeNote => "the runtime refuses the library (measured)",
            Self::OverBudget => {
                "the load fails; AWS's built-in libraries count against the budget too (reported)"
            }
            Self::BadKernel => "the load or the call fails (assumed)",
            Self::ConstructorsNotRun => "nothing runs constructors (reported)",
            Self::ForeignBundle | Self::ExclusiveAccess | Self::NoWindow => {
                "the core hangs, and the host times out with status 5 (measured)"
            }
            Self::RuntimeWindow => {
                "this reaches the runtime's own HBM, not SBUF as on trn1 (measured)"
            }
            Self::UnloadedInput => "the kernel reads whatever lies there (assumed)",
            Self::VectorMisaligned => "the core takes an exception (measured)",
            Self::FirmwareOverwritten => "the firmware may fail at any later time (assumed)",
            Self::DmaNotRestored => {
                "the unload fails later, with `failed to kickoff model stop request` (measured)"
            }
            Self::DmaUnwaited => "the copy may not have ended yet (assumed)",
            Self::DmaError => "the channel stays in state 5 until it is reset (measured)",
            Self::DmaNoMemw => "iDMA may read the bytes from before the store (reported)",
            Self::SpinWait => "the host times out (assumed)",
            Self::DataRace => "the result depends on which core gets there first (assumed)",
            Self::OutsideTile => "this reaches whatever else lies there (assumed)",
            Self::UnsetOutput => "those elements hold whatever lay there before (assumed)",
            _ => return None,
        })
    }
}

/// Lists a line for each library, kernel and budget, and one for the calls. The list is empty for a
/// run that has no kernels.
pub fn inventory(recipe: &Recipe) -> Vec<String> {
    const MOST_CALLS: usize = 40;
    let Inventory {
        libraries,
        budgets,
        skipped,
        has_module,
        ..
    } = &recipe.inventory();
    let mut lines = Vec::new();
    if recipe.target.runtime.is_none() && recipe.neff.is_none() {
        return lines;
    }
    for library in libraries {
        let Some(descriptor) = library.descriptor() else {
            continue;
        };
        lines.push(format!(
            "library {}: code {}, data {}",
            library.input.name,
            descriptor.code.filled(),
            descriptor.data.filled()
        ));
        let named = library
            .notes
            .kernels
            .iter()
            .map(|note| (note.name.clone(), note.address));
        let by_opcode = library
            .notes
            .opcodes
            .iter()
            .map(|row| (row.id.label(), row.function));
        lines.extend(named.chain(by_opcode).map(|(name, address)| {
            format!("  kernel {name} at {}", descriptor.code.moved(address))
        }));
    }
    for (part, budget) in ["code", "data"].iter().zip(budgets) {
        lines.push(format!(
            "{part} budget: {} of {} ({}%)",
            grouped(budget.used),
            counted(budget.limit, "byte"),
            (100 * budget.used).div_ceil(budget.limit.max(1).into())
        ));
    }
    let mut calls: Vec<_> = recipe
        .inventory()
        .calls()
        .map(|call| call.name.clone())
        .collect();
    let count = counted(calls.len() as u64, "call");
    if calls.len() > MOST_CALLS {
        calls.splice(MOST_CALLS.., ["...".into()]);
    }
    let skipped = if *skipped > 0 {
        format!("; {} skipped", counted(*skipped as u64, "other record"))
    } else {
        String::new()
    };
    lines.push(if calls.is_empty() {
        let option = if *has_module {
            "--dispatch OPCODE"
        } else {
            "--kernel NAME"
        };
        format!("no calls{skipped}; {option} makes one")
    } else {
        format!("{count}: {}{skipped}", calls.join(", "))
    });
    lines
}
