//! Where a source line or a function begins, and which code belongs to it. The rules are GDB's.

use super::Program;
use super::debug_lookup::Activation;
use super::dwarf::{BlockId, BlockKind, LineRow, Locator, SourceLine};
use super::spot::{FileId, Spot};
use crate::address::{LinkAddr, Region};
use crate::text;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

/// A place where a line or a function begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodeEntry {
    /// Where the first instruction lies.
    pub spot: Spot,
    /// How many inlined calls begin there too, and lie inside its frame.
    pub inner: usize,
}

/// The code of a line or a function.
#[derive(Clone, Debug, Default)]
pub struct NamedCode {
    /// The places at which it begins. There are several if the compiler has copied or inlined it.
    pub entries: Vec<CodeEntry>,
    /// All of its bytes, as starts and sizes.
    pub parts: Vec<(Spot, u32)>,
    /// How many of the entries are those of inlined calls.
    pub(crate) inlined: usize,
    /// The later line that the entries are for, if no statement starts at the line that was asked
    /// for.
    pub moved_to: Option<SourceLine>,
}

struct InlinedCall<'a> {
    line: &'a SourceLine,
    column: u32,
    file: FileId,
    block: BlockId,
}

/// Where in its line something begins. The copies that a compiler makes of it share this.
#[derive(Clone, Copy, PartialEq)]
enum Column {
    OfStatement(u32),
    OfCall(u32),
}

impl Program {
    /// The line of the last statement that starts at `spot` or before it, and whether it starts
    /// there.
    pub(crate) fn statement_at(&self, spot: Spot) -> Option<(&SourceLine, bool)> {
        let (file, address) = self.code_address(spot)?;
        let row = self.lines(file).statement_around(address)?;
        Some((&row.line, row.region.base == address))
    }

    /// Whether the lines or the variables of the function around `spot` show that it is optimised.
    pub(crate) fn is_optimised(&self, spot: Spot) -> bool {
        self.activations(spot).pop().is_some_and(|own| {
            let entities = own.entities;
            let moves = |block| {
                entities
                    .variables_of(&entities[block])
                    .any(|variable| matches!(variable.locator, Locator::List(_)))
            };
            self.lines(own.file)
                .at(own.address)
                .is_some_and(|row| row.is_optimised)
                || entities.blocks_within(own.function).into_iter().any(moves)
        })
    }

    /// The code with which the function around `spot` sets up its frame and stores its arguments.
    /// Optimised code that can be read from its first instruction on has none.
    pub(crate) fn prologue_around(&self, spot: Spot) -> Option<Region> {
        let (file, address) = self.code_address(spot)?;
        let (entities, lines) = (self.entities(file), self.lines(file));
        let function = &entities[*entities.functions.covering(address).next()?];
        let whole = *function
            .regions
            .first()
            .filter(|_| !entities.unit_of(function).is_assembly)?;
        let (rows, first) = lines.find(whole.base)?;
        let mut rows = rows[first..]
            .iter()
            .take_while(|row| whole.contains(row.region.base));

        let end = match rows
            .clone()
            .take(MOST_PROLOGUE_ROWS)
            .find(|row| row.ends_prologue)
        {
            Some(marked) => marked,
            None => rows.nth(1).filter(|_| !self.is_optimised(spot))?,
        };
        Some(Region::new(
            spot.address - (address - whole.base),
            end.region.base - whole.base,
        ))
        .filter(|prologue| prologue.size > 0)
    }

    /// The rows of the files whose paths end in `typed`, with their device addresses.
    fn rows_of_file(&self, typed: &str) -> Result<Vec<(&LineRow, Spot)>, String> {
        let mut is_wanted = HashMap::new();
        let mut rows = Vec::new();
        for (file, _) in self.files() {
            for row in self.lines(file).rows() {
                if !row.is_borrowed
                    && *is_wanted
                        .entry(row.line.path.as_ptr())
                        .or_insert_with(|| row.line.is_in(typed))
                    && let Some(spot) = self.spot_linked_at(file, LinkAddr(row.region.base.0))
                    && !self.is_overlaid_code(spot.section)
                {
                    rows.push((row, spot));
                }
            }
        }
        if !rows.is_empty() {
            return Ok(rows);
        }
        let names = self
            .source_files()
            .filter_map(|path| path.rsplit(['/', '\\']).next())
            .filter(|name| *name != typed);
        let hint = match self.dwarf_gaps().next() {
            Some(gap) => format!("; {gap}"),
            None if self.has_dwarf() => text::suggestion(typed, names),
            None => "; no file has DWARF, so build with -g".into(),
        };
        Err(format!(
            "no code comes from a file `{}`{hint}",
            text::name(typed.as_bytes())
        ))
    }

    /// The code of line `number` in the file `typed`. A line begins at its first statement or inlined call in each
    /// block, and at each copy that the compiler has made of it, so that no execution is missed.
    pub(crate) fn code_of_line(&self, typed: &str, number: u32) -> Result<NamedCode, String> {
        let rows = self.rows_of_file(typed)?;
        let statements = rows
            .iter()
            .filter(|(row, _)| row.is_statement && row.line.number >= number);
        let next = statements.clone().map(|(row, _)| row.line.number).min();
        let calls = self.inlined_calls(typed, number..=next.unwrap_or(u32::MAX));
        let lines = statements
            .clone()
            .map(|(row, _)| &row.line)
            .chain(calls.iter().map(|call| call.line));
        let found = lines.min_by_key(|line| line.number).ok_or_else(|| {
            format!(
                "{} has no code from line {number} on",
                rows[0].0.line.file_name()
            )
        })?;

        let of_statement = |&(row, spot): &(&'_ LineRow, Spot)| {
            let inner = frame_of_line(&row.line, &self.activations(spot));
            (CodeEntry { spot, inner }, Column::OfStatement(row.column))
        };
        let statements = statements.filter(|(row, _)| row.line.number == found.number);
        let calls = calls.iter().filter(|call| call.line.number == found.number);
        let of_call = |call: &InlinedCall| {
            let CodeEntry { spot, inner } = self.entry_of(call.file, call.block)?;
            Some((
                CodeEntry {
                    spot,
                    inner: inner + 1,
                },
                Column::OfCall(call.column),
            ))
        };
        let mut beginnings = Vec::from_iter(statements.clone().map(of_statement));
        // GCC marks a statement before an inlined call when it optimises, and Clang does not.
        if !statements.clone().any(|(row, _)| row.is_optimised) {
            beginnings.extend(calls.clone().filter_map(of_call));
        }

        let with_bytes = |number| {
            let own = rows
                .iter()
                .filter(|(row, _)| row.line.number == number && row.region.size > 0);
            Vec::from_iter(own.map(|&(row, spot)| (spot, row.region.size)))
        };
        let of_calls = calls
            .flat_map(|call| self.parts_of(call.file, call.block))
            .collect();
        let parts = [with_bytes(number), with_bytes(found.number), of_calls];
        Ok(NamedCode {
            entries: self.first_in_each_block(beginnings),
            parts: parts
                .into_iter()
                .find(|parts| !parts.is_empty())
                .unwrap_or_default(),
            moved_to: (found.number != number).then(|| found.clone()),
            inlined: 0,
        })
    }

    /// The first of a line's `beginnings` in each block, with the copies of that in optimised code.
    fn first_in_each_block(&self, mut beginnings: Vec<(CodeEntry, Column)>) -> Vec<CodeEntry> {
        beginnings.sort_by_key(|(entry, _)| entry.spot);
        let (mut entries, mut first_columns) = (Vec::new(), BTreeMap::new());
        for (entry, column) in beginnings {
            let activations = self.activations(entry.spot);
            let block = activations
                .get(entry.inner)
                .map(|own| (own.file, own.blocks.last().map(|block| block.0)));
            let is_first = !first_columns.contains_key(&block);
            let first_column = *first_columns.entry(block).or_insert(column);
            if is_first || (column == first_column && self.is_optimised(entry.spot)) {
                entries.push(self.past_prologue(entry));
            }
        }
        entries.sort_unstable();
        entries.dedup_by_key(|entry| entry.spot);
        entries
    }

    /// The calls that were inlined at those lines of the file `typed`.
    fn inlined_calls(&self, typed: &str, numbers: RangeInclusive<u32>) -> Vec<InlinedCall<'_>> {
        let is_there = |line: &&SourceLine| numbers.contains(&line.number) && line.is_in(typed);
        let call = |(file, block)| match &self.entities(file)[block].kind {
            BlockKind::Inlined { called_at, column } => Some(InlinedCall {
                line: called_at.as_ref().filter(is_there)?,
                column: *column,
                file,
                block,
            }),
            _ => None,
        };
        self.inlined_blocks().filter_map(call).collect()
    }

    /// Every copy of a function that has been inlined.
    fn inlined_blocks(&self) -> impl Iterator<Item = (FileId, BlockId)> {
        self.all_entities().flat_map(|(file, entities)| {
            let is_inlined =
                |&block: &BlockId| matches!(entities[block].kind, BlockKind::Inlined { .. });
            entities
                .all_blocks()
                .filter(is_inlined)
                .map(move |block| (file, block))
        })
    }

    fn past_prologue(&self, entry @ CodeEntry { spot, inner }: CodeEntry) -> CodeEntry {
        let prologue = self
            .prologue_around(spot)
            .filter(|prologue| prologue.contains(spot.address));
        prologue.map_or(entry, |prologue| {
            let end = spot.with_address(prologue.base + prologue.size);
            CodeEntry {
                spot: end,
                inner: self.same_frame_at(inner, spot, end),
            }
        })
    }

    fn parts_of(&self, file: FileId, block: BlockId) -> impl Iterator<Item = (Spot, u32)> {
        let regions = self.entities(file)[block].regions.iter();
        regions.filter_map(move |region| {
            Some((self.spot_of_debug_address(file, region.base)?, region.size))
        })
    }

    /// The name of each function that has been inlined, with the start of each copy.
    pub fn inlined_functions(&self) -> BTreeMap<&str, Vec<Spot>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (file, block) in self.inlined_blocks() {
            let entities = self.entities(file);
            all.entry(entities.function_name(block))
                .or_default()
                .extend(self.spot_of_debug_address(file, entities[block].entry));
        }
        all
    }

    /// Every copy of the function that DWARF calls `name`, inlined or not.
    pub(crate) fn code_of_function(&self, name: &str) -> NamedCode {
        let mut code = NamedCode::default();
        for (file, entities) in self.all_entities() {
            for id in entities.functions_named(name) {
                code.parts.extend(self.parts_of(file, id));
                let entry = self.entry_of(file, id);
                code.inlined += usize::from(
                    entry.is_some() && matches!(entities[id].kind, BlockKind::Inlined { .. }),
                );
                code.entries.extend(entry);
            }
        }
        code
    }

    /// The entry of `block`. GCC moves the rest of a function to `NAME.part.0`, and calls
    /// that from the function's head. Such a part is no entry, whether it is inlined again or not.
    fn entry_of(&self, file: FileId, block: BlockId) -> Option<CodeEntry> {
        let spot = self.spot_of_debug_address(file, self.entities(file)[block].entry)?;
        let activations = self.activations(spot);
        let inner = activations.iter().position(|own| own.block() == block);
        let inner = inner.unwrap_or(activations.len().max(MOST_INLINED));
        let is_part = |name: &str| {
            name.split(['.', '$'])
                .skip(1)
                .any(|suffix| suffix == "part")
        };
        let is_rest = match self.entities(file)[block].kind {
            BlockKind::Inlined { ref called_at, .. } => {
                self.entities(file).first_line_of(block)
                    == called_at.as_ref().map(|line| line.number)
                    && activations
                        .get(inner + 1)
                        .is_some_and(|outer| outer.name() == activations[inner].name())
            }
            _ => self
                .symbol_at(spot)
                .is_some_and(|symbol| is_part(&symbol.name)),
        };
        (!is_rest).then_some(CodeEntry { spot, inner })
    }
}

/// The position of the activation that `line` belongs to. Statements of several inlined calls can
/// start at one address, so it takes the function that starts last before the line.
pub(crate) fn frame_of_line(line: &SourceLine, activations: &[Activation]) -> usize {
    let distance = |own: &Activation| {
        let start = own.entities.first_line_of(own.block());
        let is_in_file = own.line.is_none_or(|own| own.path == line.path);
        start
            .and_then(|start| line.number.checked_sub(start))
            .filter(|_| is_in_file)
            .unwrap_or(u32::MAX)
    };
    (0..activations.len())
        .min_by_key(|&position| distance(&activations[position]))
        .unwrap_or(0)
}

/// Stands for the frame of an inlined call that has no instruction, and begins where another does.
const MOST_INLINED: usize = 1 << 16;
/// A compiler that marks the prologue's end does so within this many rows.
const MOST_PROLOGUE_ROWS: usize = 16;
