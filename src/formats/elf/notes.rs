//! Sections that describe a file's code: the kernel table, Trainium's notes, and the source that
//! our assembler keeps.

use super::{Elf, KERNEL_TABLE_SECTION, LINES_SECTION, SOURCE_SECTION};
use crate::address::LinkAddr;
use crate::isa::pool::{KernelId, Opcode};
use crate::text;
use goblin::elf::program_header::PT_NOTE;

/// The most lines of source that are kept. Code from later lines is listed without its source.
const MAX_SOURCE_LINES: usize = 1_000_000;

const MOST_NOTE_SEGMENTS: usize = 16;

/// A row of `kernel_info_table`, or a module's note, which has the same bytes.
#[derive(Clone, Copy, Debug)]
pub struct KernelRow {
    /// The opcode and the spec that the kernel serves.
    pub id: KernelId,
    /// The address of the kernel's function.
    pub function: LinkAddr,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SourceMap {
    pub lines: Vec<String>,
    /// An address, and the index in `lines` of the statement there.
    pub(crate) statements: Vec<(LinkAddr, u32)>,
}

/// What the notes of a Trainium 3 library say.
#[derive(Clone, Debug, Default)]
pub struct KernelNotes {
    pub(crate) has_build_id: bool,
    /// The kernels that are called by name, in the order of their notes.
    pub kernels: Vec<KernelNote>,
    /// The Pool opcodes that the library claims to implement.
    pub(crate) opcodes: Vec<KernelRow>,
}

/// A note that gives a kernel's name and address.
#[derive(Clone, Debug)]
pub struct KernelNote {
    /// The name by which the kernel is called.
    pub name: String,
    /// The address of the kernel's function.
    pub address: LinkAddr,
}

impl KernelNotes {
    pub(crate) fn is_neurons(&self) -> bool {
        !self.kernels.is_empty() || !self.opcodes.is_empty()
    }

    /// Whether the library is one of the runtime's built-in modules, which serve only opcodes.
    pub(crate) fn is_module(&self) -> bool {
        self.kernels.is_empty() && !self.opcodes.is_empty()
    }
}

impl<'a> Elf<'a> {
    /// Reads the notes in the `PT_NOTE` segments. One that runs past its segment ends that segment.
    pub fn kernel_notes(&self) -> KernelNotes {
        let mut notes = KernelNotes::default();
        for segment in self
            .segments
            .iter()
            .filter(|segment| segment.kind == PT_NOTE)
            .take(MOST_NOTE_SEGMENTS)
        {
            let mut rest = self.contents(segment);
            while let Some((owner, kind, body)) = self.take_note(&mut rest) {
                match (owner, kind, body) {
                    (b"GNU\0", 3, _) => notes.has_build_id = true,
                    (b"Neuron\0", 1, _) => notes
                        .opcodes
                        .extend(body.first_chunk().map(|row| self.kernel_row(row))),
                    (b"Neuron\0", 2, &[a, b, c, d, ref name @ ..]) => {
                        notes.kernels.push(KernelNote {
                            name: super::file::name_at(name, 0),
                            address: LinkAddr(self.order.read([a, b, c, d])),
                        })
                    }
                    _ => {}
                }
            }
        }
        notes
    }

    fn take_note(&self, rest: &mut &'a [u8]) -> Option<(&'a [u8], u32, &'a [u8])> {
        let [owner_length, body_length, kind] = self.order.rows(rest.split_off(..12)?).next()?;
        let mut padded = |length: u32| {
            let part = rest.get(..length as usize)?;
            *rest = rest
                .get(part.len().next_multiple_of(4)..)
                .unwrap_or_default();
            Some(part)
        };
        Some((padded(owner_length)?, kind, padded(body_length)?))
    }
    fn kernel_row(&self, &[_, _, spec, opcode, function @ ..]: &[u8; 8]) -> KernelRow {
        KernelRow {
            id: KernelId {
                opcode: Opcode(opcode),
                spec,
            },
            function: LinkAddr(self.order.read(function)),
        }
    }

    /// The rows of `kernel_info_table`.
    pub fn kernels(&self) -> Vec<KernelRow> {
        let table = self.section(KERNEL_TABLE_SECTION);
        let rows = table.map_or(&[][..], |table| table.bytes.as_chunks().0);
        rows.iter().map(|row| self.kernel_row(row)).collect()
    }

    /// Each opcode that the table or a note gives a function for.
    pub(crate) fn opcode_kernels(&self) -> Vec<KernelRow> {
        [self.kernels(), self.kernel_notes().opcodes].concat()
    }

    pub(crate) fn source(&self) -> SourceMap {
        let (Some(source), Some(lines)) =
            (self.section(SOURCE_SECTION), self.section(LINES_SECTION))
        else {
            return SourceMap::default();
        };
        let line = |line: &str| text::name(line.replace('\t', "    ").as_bytes());
        SourceMap {
            lines: String::from_utf8_lossy(source.bytes)
                .lines()
                .take(MAX_SOURCE_LINES)
                .map(line)
                .collect(),
            statements: self
                .order
                .rows(lines.bytes)
                .map(|[address, line]| (LinkAddr(address), line))
                .collect(),
        }
    }
}
