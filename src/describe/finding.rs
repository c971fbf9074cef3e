//! What each finding says, and what to try.

use super::parts::Sentence;
use crate::isa::mpu::Access;
use crate::model::event::{Finding, FindingCode, Usage};
use crate::symbols::Symbols;
use crate::text;

use crate::isa::{External, idma};

impl FindingCode {
    /// What to try about a finding with this code.
    pub fn advice(self) -> &'static str {
        match self {
            Self::InvalidAccess => {
                "Check r_offset. The loader only logs this, and the pointer stays unrelocated."
            }
            Self::NotConst16 => {
                "Check r_offset and r_addend with q7dbg disasm. The loader patches the bits \
                 whatever they are."
            }
            Self::WrongEncoding => {
                "Build for FLIX encoding B, or try --target generic if it is for another chip. \
                 If the code is in B already, say so with --flix b."
            }
            Self::SegmentCut => "Link the segment at a multiple of the largest section alignment.",
            Self::PoisonSite => "Check r_offset against the segment's size.",
            Self::Overlap => "Remove one of the two RELA entries.",
            Self::BiasedCode => "Link the data at least 0x400 bytes above the end of the code.",
            Self::UnpairedHalf => {
                "Check that both const16 of the pair have a relocation with the same addend."
            }
            Self::StrayPointer => {
                "Check the addend. If it is a device address already, it needs no relocation."
            }
            Self::ScratchPointer => {
                "Link what it points to into the data segment: the loader copies only code and \
                 data."
            }
            Self::BadChecksum => "If you changed the archive, write its MD5 at offset 0xAC again.",
            Self::OtherChip => {
                "Compile the model for trn3, or take the addresses and the results here as trn3's."
            }
            Self::StartRefused => {
                "Step through the start symbol, to the test that made it give up. Its kernels may not be registered."
            }
            Self::NoBuildId => "Link with --build-id.",
            Self::NullCall => {
                "Ask why of pc, to see where the pointer got its 0. A function that is weak and undefined is 0 too."
            }
            Self::MemsetCut => "Map all of SBUF, with --memory 0xD0000000:0x2000000.",
            Self::UninitialisedLocal => {
                "Give the variable a value where it is declared. Ask why of it to see which earlier call left these bytes."
            }
            Self::OpcodeNote => "For a NEFF, name the kernel with a Neuron note of type 2 instead.",
            Self::OverBudget => {
                "Build with -Os, move tables into SBUF or HBM, or split the kernels between NEFFs."
            }
            Self::BadKernel => {
                "Check the names and addresses that q7dbg check lists against the library's notes."
            }
            Self::ConstructorsNotRun => {
                "Call it from _start, or give the object a constant initialiser."
            }
            Self::ForeignBundle => {
                "The SDK's compiler makes trn1's bundles. Keep them out of the library and of \
                 all that it links."
            }
            Self::ExclusiveAccess => {
                "Build the lock from plain loads and stores with memw, with a flag for each core."
            }
            Self::NoWindow => "Map the window with --memory, or else ask why of the address.",
            Self::RuntimeWindow => {
                "SBUF is at 0x80000000 only on trn1. Use the window that the host maps, or give \
                 --memory if you mean this one."
            }
            Self::UnloadedInput => {
                "Give the input with --load FILE@ADDRESS, and check that the library was built \
                 for this NEFF's addresses."
            }
            Self::VectorMisaligned => {
                "Tiles are aligned only to 32 bytes. Round the address up, and do the ends with \
                 scalar code."
            }
            Self::StackOverflow => {
                "Look at the call stack for deep recursion or large locals, or give the stack \
                 more room."
            }
            Self::FirmwareOverwritten => {
                "Ask why of the store's address. What a kernel borrows, it must put back before \
                 it returns."
            }
            Self::DmaNotRestored => {
                "Before returning, run a harmless copy from the descriptor that CURR_DESC named \
                 on entry."
            }
            Self::DmaUnwaited => {
                "First read NUM_DESC until it no longer counts the copy, or STATUS until it is not 2."
            }
            Self::DataRace => {
                "Put a barrier between the two, or a lock around both. If the cores synchronise through this word, say so with --flag."
            }
            Self::OutsideTile => {
                "Ask why of the address, and check the loop's bounds and the pitch. If the bytes are meant, name them with --tile."
            }
            Self::UnsetOutput => {
                "Check the loops' bounds, and how the rows are shared among the cores."
            }
            Self::WrongOutput => "Ask why of the element, to see which inputs it was made from.",
            Self::DmaError => {
                "Check DESC_START, the fetch-start bit of SETTINGS, and the descriptor's first \
                 three words."
            }
            Self::UnmodelledDevice => {
                "Play the device in a host script: write its results with set or load, and raise its line with interrupt. Or stub its driver."
            }
            Self::FailedExpect => {
                "Open the run at that event, and ask why of the value. A line that checks a reply needs a wait before it."
            }
            Self::UnreachedLine => {
                "Look at how the run ended. If the core was still waiting, the lines before did not give it what it waits for."
            }
            Self::DmaNoMemw => "Put a memw between the stores and the wer that starts the copy.",
            Self::SpinWait => {
                "Look for a barrier that some cores skip, or a lock that is never freed. Ask why \
                 of the awaited bytes."
            }
            Self::BigEndian => "Build it little-endian, as the core is.",
            Self::PoisonUse => {
                "Ask why of the address: the access runs past what a segment filled."
            }
            Self::UseAfterFree => {
                "Treat a staging result that was left unset as a failure, whatever the call \
                 returns."
            }
            Self::ClaimedUnbooted => {
                "Check the run-stall register. The ready word comes with the image, not from the \
                 core."
            }
        }
    }
}

impl Finding {
    /// Says what was found, without the finding's severity and code.
    pub fn message(&self, symbols: &Symbols) -> String {
        self.parts(symbols).to_string()
    }

    /// What to try about it.
    pub fn advice(&self) -> &'static str {
        match self {
            Self::DataRace(race) if race.earlier.is_by_dma || race.later.is_by_dma => {
                "Wait for the copy, and only then pass a barrier or free a lock. If the cores synchronise through this word, say so with --flag."
            }
            Self::SpinWait {
                gave_up_after: Some(_),
                ..
            } => "Check that some core writes those bytes, and that the loop waits long enough.",
            _ => self.code().advice(),
        }
    }

    /// What it leads to on a Trainium 3, as [`FindingCode::on_a_device`] has it.
    pub fn on_a_device(&self) -> Option<&'static str> {
        match self {
            Self::SpinWait {
                gave_up_after: Some(_),
                ..
            } => Some("the kernel goes on without what it waited for (assumed)"),
            _ => self.code().on_a_device(),
        }
    }

    pub(super) fn parts(&self, symbols: &Symbols) -> Sentence {
        // The subject of these is a kernel or a variable, and not the core.
        let has_own_subject = matches!(
            self,
            Self::SpinWait { .. }
                | Self::UninitialisedLocal { .. }
                | Self::DataRace(_)
                | Self::WrongOutput { .. }
        );
        let core = self.core().filter(|_| !has_own_subject);
        Sentence {
            core,
            ..self.verb(symbols).into()
        }
    }

    fn verb(&self, symbols: &Symbols) -> String {
        match *self {
            Self::InvalidAccess { reloc, site, .. } => {
                format!(
                    "the word for relocation #{reloc}, at {site}, is not wholly in a window, so \
                     nothing is written"
                )
            }
            Self::NotConst16 {
                reloc,
                site,
                opcode: Some(opcode),
                ..
            } => format!(
                "relocation #{reloc} patches {}, whose op0 is {opcode}, not the 4 of const16; \
                 r_offset is wrong, or the code is in FLIX encoding A",
                site.address
            ),
            Self::NotConst16 {
                reloc,
                site,
                half,
                held,
                expected,
                ..
            } => format!(
                "relocation #{reloc} finds {held:#06x} at {}, neither 0 nor its addend's {half} \
                 half {expected:#06x}; this is no const16, or the code is in FLIX encoding A",
                site.address
            ),
            Self::WrongEncoding { reloc, site } => format!(
                "relocation #{reloc} lands in a bundle at {} in FLIX encoding A, and the \
                 loader's tables are for encoding B",
                site.address
            ),
            Self::SegmentCut { side, lead, lost } => format!(
                "the {side} segment starts {lead:#x} bytes into its window, which the header's \
                 length ignores: the image lacks its last {}",
                text::counted(lost, "byte")
            ),
            Self::PoisonSite { reloc, site } => {
                format!(
                    "relocation #{reloc} patches {}, on poison that no segment filled",
                    site.address
                )
            }
            Self::Overlap {
                reloc,
                earlier,
                site,
            } => {
                format!(
                    "relocation #{reloc} changes {}, which relocation #{earlier} has changed \
                     already",
                    site.address
                )
            }
            Self::BiasedCode {
                reloc,
                role,
                address,
            } => {
                format!(
                    "the {role} of relocation #{reloc}, {address}, is in the code segment, but \
                     the 0x400 bias moves it with the data"
                )
            }
            Self::UnpairedHalf {
                reloc,
                addend,
                half,
            } => {
                format!(
                    "addend {addend} has a {half} half (relocation #{reloc}) and no relocation \
                     for its other half"
                )
            }
            Self::StrayPointer { reloc, value } => {
                format!("the value of relocation #{reloc}, {value}, lies in no segment")
            }
            Self::BigEndian => "the blob is big-endian, and the vendor's loader appears to swap \
                                only its headers"
                .into(),
            Self::PoisonUse {
                pc,
                access: Access::Fetch,
                at,
                ..
            } => {
                format!(
                    " at {pc} executes {}, which is still scratch poison",
                    at.address
                )
            }
            Self::PoisonUse { pc, at, .. } => {
                format!(
                    " at {pc} loads {}, which is still scratch poison",
                    at.address
                )
            }
            Self::UseAfterFree => "staging failed, freed everything and returned 0, so its \
                                   caller uses the freed record"
                .into(),
            Self::ScratchPointer {
                pc,
                access,
                address,
                ..
            } => format!(
                " at {pc} makes a {access} at {address}, where the scratch segment \
                 would lie; that is never copied"
            ),
            Self::NullCall { site } => format!(
                " calls through a null pointer at {}",
                symbols.describe(site.pc)
            ),
            Self::MemsetCut {
                record,
                outside,
                partitions,
                address,
            } => format!(
                "{outside} of the {partitions} partitions of the MEMSET in record {record} lie in no window, the first at {address}"
            ),
            Self::UninitialisedLocal {
                site,
                ref name,
                usage,
            } => format!(
                "{name} is read before this call has written it, and {} at {}",
                match usage {
                    Usage::Branch => "decides a branch",
                    Usage::Address => "decides an address",
                    Usage::Result => "is returned",
                },
                symbols.describe(site.pc)
            ),
            Self::UnmodelledDevice {
                site,
                ref registers,
            } => {
                let name = |&address: &u32| match idma::in_any_channel(External(address)) {
                    Some((channel, own))
                        if let Some((_, name)) =
                            idma::NAMES.iter().find(|(known, _)| *known == own) =>
                    {
                        format!("{address:#x} ({name} of iDMA channel {channel})")
                    }
                    _ => format!("{address:#x}"),
                };
                format!(
                    " sleeps at {} after starting a device that the model lacks, so no answer will come; it wrote the external {} {}",
                    symbols.describe(site.pc),
                    if registers.len() == 1 {
                        "register"
                    } else {
                        "registers"
                    },
                    Vec::from_iter(registers.iter().map(name)).join(", ")
                )
            }
            Self::FailedExpect {
                ref line,
                ref found,
            } => format!("{line}: {found}"),
            Self::UnreachedLine {
                ref line,
                ref command,
                later,
            } => {
                let rest = (later > 0)
                    .then(|| format!(", or to the {} after it", text::counted(later, "line")));
                format!(
                    "{line}: the run never got to `{command}`{}",
                    rest.unwrap_or_default()
                )
            }
            Self::StartRefused { result } => format!(
                "the start symbol used its context and then returned {result:#x}, which is not 0"
            ),
            Self::ClaimedUnbooted => {
                "the claim succeeded although no core has left run-stall".into()
            }
            _ => super::kernel::message(self, symbols),
        }
    }

    /// The lines that the runtime's own log has for this finding.
    pub fn log_lines(&self) -> Vec<String> {
        match self {
            Self::InvalidAccess { site, value, .. } => {
                vec![
                    format!("Invalid load @ {site}"),
                    format!("Invalid store ({value}) @ {site}"),
                ]
            }
            _ => Vec::new(),
        }
    }
}
