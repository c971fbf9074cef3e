//! Directives: sections, data, symbols, and the few that stand in for a linker script.

use super::layout::{OutputKind, OutputRelocation};
use super::pass::Pass;
use super::source::Cursor;
use super::{AsmProblem, SourcePosition};
use crate::formats::elf::{Content, RelocType};
use crate::isa::{Instruction, Op};
use crate::text;

const ANY_WORD: std::ops::RangeInclusive<i64> = i32::MIN as i64..=u32::MAX as i64;
const ANY_SIZE: std::ops::RangeInclusive<i64> = 0..=u32::MAX as i64;

impl Pass<'_> {
    pub fn directive(
        &mut self,
        at: SourcePosition,
        name: &str,
        cursor: &mut Cursor,
    ) -> Result<(), AsmProblem> {
        match name {
            ".text" | ".data" | ".bss" => self.switch_to(name, None),
            ".section" => self.section_directive(cursor)?,
            ".byte" => self.integers(cursor, 1)?,
            ".short" | ".hword" | ".2byte" => self.integers(cursor, 2)?,
            ".word" | ".long" | ".int" | ".4byte" => self.integers(cursor, 4)?,
            ".ascii" => self.strings(cursor, &[])?,
            ".asciz" | ".string" => self.strings(cursor, &[0])?,
            ".space" | ".skip" | ".zero" => {
                let count = self.number_in(cursor, ANY_SIZE)?;
                let fill = self.optional(cursor, -128..=255, 0)?;
                self.emit(&[fill as u8], count as u64, Content::Data)?;
            }
            ".fill" => {
                let count = self.number_in(cursor, ANY_SIZE)?;
                let width = self.optional(cursor, 1..=8, 1)?;
                let fill = self.optional(cursor, ANY_WORD, 0)?;
                self.emit(
                    &u64::from(fill as u32).to_le_bytes()[..width as usize],
                    count as u64,
                    Content::Data,
                )?;
            }
            ".align" | ".balign" => {
                let alignment = self.number_in(cursor, 1..=1 << 20)? as u32;
                if !alignment.is_power_of_two() {
                    return Err(at.problem("an alignment is a number of bytes, and a power of two"));
                }
                self.align(alignment)?;
            }
            ".p2align" => {
                let power = self.number_in(cursor, 0..=20)?;
                self.align(1 << power)?;
            }
            ".org" => {
                let offset = self.expression(cursor)?;
                let filled = self.section().bytes.len() as i64;
                let from = if offset.addresses == 0 {
                    filled
                } else {
                    self.here().number
                };
                let gap = u32::try_from(offset.number.wrapping_sub(from))
                    .map_err(|_| at.problem(".org cannot move backwards"))?;
                self.emit(&[0], gap.into(), Content::Padding)?;
            }
            ".literal" => self.literal(at, cursor)?,
            ".set" | ".equ" | ".size" => {
                let symbol = cursor.word("a symbol")?;
                cursor.expect(",")?;
                let value = self.expression(cursor)?;
                match name {
                    ".size" => {
                        _ = self
                            .output
                            .sizes
                            .insert(symbol.to_owned(), value.number as u32)
                    }
                    _ => self.set(symbol, value)?,
                }
            }
            // There is one file and nothing is transformed, so these have nothing to do.
            ".global" | ".globl" | ".local" | ".hidden" | ".weak" | ".type" | ".file"
            | ".ident" | ".begin" | ".end" | ".literal_position" => {
                while !cursor.argument().is_empty() | cursor.eat(",") {}
            }
            ".error" => return Err(at.problem(String::from_utf8_lossy(&cursor.quoted('"')?))),
            ".bundle" => self.raw_bundle(at, cursor)?,
            ".reloc" => self.relocation(cursor)?,
            ".note" => self.note(cursor)?,
            ".firmware" => self.output.is_firmware = true,
            ".entry" => self.output.entry = Some(self.number_in(cursor, ANY_WORD)? as u32),
            ".flix" => {
                let wrong = cursor.expected("`a` or `b`");
                self.output.encoding = Some(cursor.word("`a` or `b`")?.parse().map_err(|_| wrong)?);
            }
            ".place" => self.place(at, cursor)?,
            ".header" => self.header(cursor)?,
            _ => {
                return Err(at.problem(format!(
                    "there is no directive `{}`",
                    text::name(name.as_bytes())
                )));
            }
        }
        Ok(())
    }

    /// Handles `.literal`. Where execution would run into the words, a jump goes over them.
    fn literal(&mut self, at: SourcePosition, cursor: &mut Cursor) -> Result<(), AsmProblem> {
        let name = cursor.word("the literal's name")?;
        cursor.expect(",")?;
        let jump = self.is_reached().then(|| self.section().bytes.len());
        if jump.is_some() {
            self.emit_code(at, &[0; 3])?;
            self.section().falls_through = false;
        }
        self.align(4)?;
        self.label(name)?;
        self.integers(cursor, 4)?;
        if let Some(start) = jump {
            let section = self.section();
            let distance = (section.bytes.len() - start) as i32;
            let word = Instruction {
                op: Op::J,
                operands: [distance, 0, 0, 0],
            }
            .encode();
            let word = word.map_err(|_| at.problem("these literals are too many to jump over"))?;
            section.bytes[start..][..3].copy_from_slice(&word.to_le_bytes()[..3]);
            section.falls_through = true;
        }
        Ok(())
    }

    /// Handles `.note`, which takes `OWNER, TYPE` and then a body of words and strings.
    fn note(&mut self, cursor: &mut Cursor) -> Result<(), AsmProblem> {
        let owner = [cursor.quoted('"')?, vec![0]].concat();
        cursor.expect(",")?;
        let kind = self.number_in(cursor, ANY_SIZE)? as u32;
        let mut body = Vec::new();
        while cursor.eat(",") {
            match cursor.rest().starts_with('"') {
                true => body.extend(cursor.quoted('"')?.into_iter().chain([0])),
                false => body.extend((self.number_in(cursor, ANY_WORD)? as u32).to_le_bytes()),
            }
        }
        let head = [owner.len() as u32, body.len() as u32, kind]
            .map(u32::to_le_bytes)
            .concat();
        let current = self.section().name.clone();
        self.switch_to(".note", None);
        for mut part in [head, owner, body]
            .into_iter()
            .filter(|part| !part.is_empty())
        {
            part.resize(part.len().next_multiple_of(4), 0);
            self.emit(&part, 1, Content::Data)?;
        }
        self.switch_to(&current, None);
        Ok(())
    }

    fn optional(
        &mut self,
        cursor: &mut Cursor,
        range: std::ops::RangeInclusive<i64>,
        default: i64,
    ) -> Result<i64, AsmProblem> {
        if cursor.eat(",") {
            self.number_in(cursor, range)
        } else {
            Ok(default)
        }
    }

    fn section_directive(&mut self, cursor: &mut Cursor) -> Result<(), AsmProblem> {
        let name = cursor.word("a section's name")?;
        let mut kind = None;
        if cursor.eat(",") {
            kind = Some(if cursor.quoted('"')?.contains(&b'x') {
                OutputKind::Code
            } else {
                OutputKind::Data
            });
        }
        if cursor.eat(",") {
            let at = cursor.at();
            match cursor.argument().trim_matches(['@', '%', '"']) {
                "nobits" => kind = Some(OutputKind::Zeroed),
                "note" => kind = Some(OutputKind::Note),
                "progbits" => {}
                _ => return Err(at.problem("a section's type is @progbits, @nobits or @note")),
            }
        }
        self.switch_to(name, kind);
        Ok(())
    }

    fn place(&mut self, at: SourcePosition, cursor: &mut Cursor) -> Result<(), AsmProblem> {
        let index = self.section_named(cursor.word("a section's name")?);
        cursor.expect(",")?;
        let address = self.number_in(cursor, ANY_SIZE)?;
        let loaded_at = self.optional(cursor, ANY_SIZE, address)?;
        let section = &mut self.output.sections[index];
        section.at = at;
        section.placed_at = Some(address as u32);
        section.loaded_at = Some(loaded_at as u32);
        Ok(())
    }

    fn header(&mut self, cursor: &mut Cursor) -> Result<(), AsmProblem> {
        let wrong = cursor.expected("`class` or `null_segments`");
        let field = cursor.word("a field")?;
        cursor.expect(",")?;
        let value = self.number_in(cursor, 0..=255)? as u8;
        match field {
            "class" => self.output.overrides.class = Some(value),
            "null_segments" => self.output.overrides.null_segments = value,
            _ => return Err(wrong),
        }
        Ok(())
    }

    fn integers(&mut self, cursor: &mut Cursor, width: usize) -> Result<(), AsmProblem> {
        loop {
            let at = cursor.at();
            let value = self.expression(cursor)?;
            if !(-1 << (8 * width - 1)..1 << (8 * width)).contains(&value.number) {
                self.report(at.problem(format!(
                    "{:#x} does not fit in {}",
                    value.number,
                    text::counted(width as u64, "byte")
                )));
            }
            match value.addresses {
                1 if width == 4 => self.relocate(RelocType::RELATIVE.0.into(), 0),
                _ => self.forbid_address(at, value),
            }
            let content = if width == 4 {
                Content::Literals
            } else {
                Content::Data
            };
            self.emit(&value.number.to_le_bytes()[..width], 1, content)?;
            if !cursor.eat(",") {
                return Ok(());
            }
        }
    }

    fn strings(&mut self, cursor: &mut Cursor, terminator: &[u8]) -> Result<(), AsmProblem> {
        loop {
            self.emit(
                &[&cursor.quoted('"')?, terminator].concat(),
                1,
                Content::Data,
            )?;
            if !cursor.eat(",") {
                return Ok(());
            }
        }
    }

    /// Pads with no-ops where execution could run into the gap, and with zeros elsewhere.
    fn align(&mut self, alignment: u32) -> Result<(), AsmProblem> {
        let section = self.section();
        section.alignment = section.alignment.max(alignment);
        let mut gap = u64::from((section.bytes.len() as u32).wrapping_neg() % alignment);
        if !section.falls_through {
            return self.emit(&[0], gap, Content::Padding);
        }
        if gap == 1 {
            // No instruction is one byte long.
            gap += u64::from(alignment);
        }
        let wide = gap % 2;
        self.emit(
            &Op::Nop.row().pattern.to_le_bytes()[..3],
            wide,
            Content::Instructions,
        )?;
        self.emit(
            &Op::NopN.row().pattern.to_le_bytes()[..2],
            (gap - 3 * wide) / 2,
            Content::Instructions,
        )
    }

    fn relocation(&mut self, cursor: &mut Cursor) -> Result<(), AsmProblem> {
        let site = self.number_in(cursor, ANY_WORD)? as u32;
        cursor.expect(",")?;
        let info = if cursor.rest().to_ascii_uppercase().starts_with("R_XTENSA_") {
            let wrong = cursor.expected("a relocation type, or a number");
            let name = cursor.word("a relocation type")?.to_ascii_uppercase();
            name.strip_prefix("R_XTENSA_")
                .and_then(RelocType::named)
                .ok_or(wrong)?
                .0
                .into()
        } else {
            self.number_in(cursor, ANY_SIZE)? as u32
        };
        let addend = self.optional(cursor, ANY_WORD, 0)? as u32;
        self.output
            .relocations
            .push(OutputRelocation { site, info, addend });
        Ok(())
    }

    /// Adds a relocation for what is emitted next. Firmware runs where it is linked, and gets none.
    pub fn relocate(&mut self, info: u32, addend: u32) {
        if self.is_library() {
            self.output.relocations.push(OutputRelocation {
                site: self.here().number as u32,
                info,
                addend,
            });
        }
    }

    pub fn forbid_address(&mut self, at: SourcePosition, value: super::layout::Value) {
        if value.addresses != 0 && self.is_library() {
            self.report(at.problem(
                "the loader cannot move an address here; use .word, or const16 with @h and @l",
            ));
        }
    }
}
