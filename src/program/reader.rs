//! Reads pieces in address order, and works out what each refers to.
//!
//! This core loads an address with two `const16`, and calls through a register, so the instruction
//! alone seldom says where it goes. The reader follows what each register was last given.

use super::names::LOWEST_LIKELY_ADDRESS;
use super::registers::{Held, Operations, Registers};
use super::{
    Excerpt, Item, ItemShape, Piece, Pointee, Program, Reference, ReferenceUse, Relocation,
    Section, Spot,
};
use crate::address::{Addr, Region};
use crate::formats::elf::FileKind;
use crate::isa::{Decoded, Op, Operation, word_of};

struct ItemReader<'a> {
    program: &'a Program,
    excerpt: &'a Excerpt,
    section: Option<&'a Section>,
    registers: Registers,
}

impl Program {
    /// Decodes each piece of an excerpt, and works out what it refers to.
    pub fn items<'a>(&'a self, excerpt: &'a Excerpt) -> impl Iterator<Item = Item> + 'a {
        let section = excerpt.section.map(|id| &self[id]);
        let code = excerpt
            .pieces
            .iter()
            .filter_map(|&piece| Some(operations(piece, excerpt.decode(piece)?)));
        let mut reader = ItemReader {
            program: self,
            excerpt,
            section,
            registers: Registers::for_code(code),
        };
        excerpt.pieces.iter().map(move |&piece| reader.read(piece))
    }
}

impl Excerpt {
    fn bytes_of(&self, region: Region) -> Option<&[u8]> {
        self.bytes
            .get((region.base - self.region.base) as usize..)?
            .get(..region.size as usize)
    }

    fn decode(&self, piece: Piece) -> Option<Decoded> {
        let bytes = self
            .bytes_of(piece.region)
            .filter(|_| piece.shape == ItemShape::Instruction)?;
        Some(Decoded::new(bytes, self.dialect))
    }
}

fn operations(Piece { region, .. }: Piece, decoded: Decoded) -> Operations {
    Operations {
        pc: region.base,
        end: region.base + region.size,
        slots: decoded.operations(),
    }
}

impl ItemReader<'_> {
    fn read(&mut self, piece: Piece) -> Item {
        let Piece { region, shape } = piece;
        let bytes = self.excerpt.bytes_of(region).unwrap_or_default();
        let mut item = Item {
            spot: self.excerpt.spot(region.base),
            length: region.size,
            bytes: bytes.to_vec(),
            shape,
            decoded: self.excerpt.decode(piece),
            references: Vec::new(),
            linked_target: None,
        };
        if let Some(decoded) = item.decoded {
            self.read_instruction(&mut item, &operations(piece, decoded));
        } else if shape == ItemShape::Word {
            let target = self.word_value(item.spot, bytes);
            let is_worth_noting = match target {
                Pointee::At(spot) => spot.section.is_some() || self.program.name(spot).is_some(),
                Pointee::External { .. } => true,
                Pointee::Number(_) => false,
            };
            item.references.extend(is_worth_noting.then_some(Reference {
                usage: ReferenceUse::Hold,
                target,
                is_operand: false,
            }));
        }
        item
    }

    /// What `value` stands for at `spot`. A relocation there decides, as long as the bytes are
    /// still the file's.
    fn meaning(
        &self,
        spot: Spot,
        bytes: &[u8],
        value: u32,
        relocation: Option<&Relocation>,
    ) -> Pointee {
        let Some(section) = spot.section.map(|id| &self.program[id]) else {
            return self.program.resolve(None, Addr(value));
        };
        let is_as_in_file =
            section.bytes_in(Region::new(spot.address, bytes.len() as u32)) == bytes;
        // Code that can be moved has a relocation for each of its addresses.
        let kind = self.program[section.file].kind;
        let is_fixed = matches!(
            kind,
            FileKind::Firmware | FileKind::Overlay | FileKind::FlatImage
        );
        match relocation {
            Some(found) if is_as_in_file => {
                self.program
                    .target_of(section.file, found, section.word_at(spot.address))
            }
            None if !is_fixed || Addr(value) < LOWEST_LIKELY_ADDRESS => Pointee::Number(value),
            _ => self.program.resolve(spot.section, Addr(value)),
        }
    }

    fn relocations_at(&self, spot: Spot) -> impl Iterator<Item = &Relocation> {
        spot.section
            .into_iter()
            .flat_map(move |id| self.program[id].relocations_in(Region::new(spot.address, 1)))
    }

    fn word_value(&self, spot: Spot, bytes: &[u8]) -> Pointee {
        let relocation = self
            .relocations_at(spot)
            .find(|relocation| relocation.kind.is_pointer());
        self.meaning(spot, bytes, word_of(bytes), relocation)
    }

    fn literal_value(&self, literal: Spot) -> Option<Pointee> {
        let in_excerpt = self
            .excerpt
            .bytes_of(Region::new(literal.address, 4))
            .filter(|_| literal.section == self.excerpt.section);
        match in_excerpt {
            Some(bytes) => Some(self.word_value(literal, bytes)),
            None => Some(self.word_value(
                literal,
                &self.program[literal.section?].word_at(literal.address)?,
            )),
        }
    }

    /// Follows one instruction. All of its slots read their registers before any of them writes.
    fn read_instruction(&mut self, item: &mut Item, instruction: &Operations) {
        self.registers.arrive_at(instruction.pc);
        if self.section.is_some_and(|section| {
            section
                .symbols_in(item.region())
                .iter()
                .any(|symbol| symbol.is_function || symbol.is_global)
        }) {
            self.registers.forget_all();
        }
        let results: Vec<_> = instruction
            .slots
            .iter()
            .flatten()
            .map(|known| self.result(item, known))
            .collect();
        self.registers.leave(instruction, &results);
    }

    /// Notes what `operation` refers to, and gives what its register then holds, where that is
    /// followed.
    fn result(&self, item: &mut Item, operation: &Operation) -> Option<Held> {
        let in_slot = self
            .relocations_at(item.spot)
            .find(|relocation| relocation.kind.slot().is_some());
        let operand = self.operand_target(item, operation, in_slot);
        let spot = item.spot;
        let first = self.registers.operand(operation, 0);
        let mut refer = |usage, target, is_operand| {
            item.references.push(Reference {
                usage,
                target,
                is_operand,
            })
        };
        let branch = if operation.is_call() {
            ReferenceUse::Call
        } else {
            ReferenceUse::Jump
        };
        let whole = match (operation.op, operand, first) {
            (Some(Op::L32r), Some(literal), _) => {
                refer(ReferenceUse::Load, literal, true);
                self.literal_value(literal.spot()?)?
            }
            (_, Some(target), _) => {
                refer(branch, target, true);
                return None;
            }
            (Some(Op::Const16), ..) => {
                let half = operation.arguments().get(1)?.value as u32;
                match (
                    in_slot.map(|relocation| relocation.kind.is_high_half()),
                    first,
                ) {
                    (Some(false) | None, Held::HighHalf(high)) => {
                        self.meaning(spot, &item.bytes, high << 16 | half, in_slot)
                    }
                    (Some(false), _) => self.program.target_of(self.section?.file, in_slot?, None),
                    (Some(true) | None, _) => return Some(Held::HighHalf(half)),
                }
            }
            _ if operation.is_move() => return Some(self.registers.operand(operation, 1)),
            _ => {
                item.references
                    .extend(self.reference_through_register(operation));
                return None;
            }
        };
        item.references.push(Reference {
            usage: ReferenceUse::Take,
            target: whole,
            is_operand: false,
        });
        Some(Held::Whole(whole))
    }

    fn operand_target(
        &self,
        item: &mut Item,
        operation: &Operation,
        in_slot: Option<&Relocation>,
    ) -> Option<Pointee> {
        let encoded = operation.target(item.spot.address)?;
        let object = self
            .section
            .map(|section| section.file)
            .filter(|&file| self.program[file].kind == FileKind::Object);
        item.linked_target = object
            .zip(in_slot)
            .map(|(file, found)| self.program.target_of(file, found, None));
        Some(item.operand(self.program, encoded))
    }

    /// Where an indirect call or jump goes, or what a load or store touches, if its register is
    /// known.
    fn reference_through_register(&self, operation: &Operation) -> Option<Reference> {
        use Op::*;
        let (usage, position) = match operation.op? {
            Callx0 | Callx8 => (ReferenceUse::Call, 0),
            Jx => (ReferenceUse::Jump, 0),
            L8ui | L16ui | L16si | L32i | L32iN | L32ai | L32ex => (ReferenceUse::Load, 1),
            S8i | S16i | S32i | S32iN | S32ri | S32nb | S32ex => (ReferenceUse::Store, 1),
            _ => return None,
        };
        let Held::Whole(base) = self.registers.operand(operation, position) else {
            return None;
        };
        let offset = operation
            .arguments()
            .get(2)
            .map_or(0, |offset| offset.value as u32);
        let target = match base {
            Pointee::At(spot) => self.program.resolve(spot.section, spot.address + offset),
            Pointee::External {
                file,
                symbol,
                addend,
            } => Pointee::External {
                file,
                symbol,
                addend: addend.wrapping_add(offset),
            },
            Pointee::Number(number) => Pointee::Number(number.wrapping_add(offset)),
        };
        Some(Reference {
            usage,
            target,
            is_operand: false,
        })
    }
}
