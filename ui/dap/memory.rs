//! Memory as bytes and as instructions.

use super::handles::Handles;
use base64::Engine;
use color_eyre::Result;
use color_eyre::eyre::{bail, eyre};
use q7dbg::address::{Addr, Region};
use q7dbg::model::Cell;
use q7dbg::program::Item;
use q7dbg::session::{Debugger, LiveCode};
use q7dbg::text;
use serde::Deserialize;
use serde_json::{Value, json};

const MOST_BYTES: u32 = 16 << 20;
const MOST_INSTRUCTIONS: u64 = 100_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadMemory {
    memory_reference: String,
    offset: Option<i64>,
    count: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disassemble {
    memory_reference: String,
    offset: Option<i64>,
    instruction_offset: Option<i64>,
    instruction_count: u64,
}

pub fn address(reference: &str, offset: i64) -> Result<Addr> {
    let sum = i64::from(text::number::<u32>(reference)?).saturating_add(offset);
    u32::try_from(sum)
        .map(Addr)
        .map_err(|_| eyre!("an address is 0 to 0xffffffff"))
}

pub fn read(
    ReadMemory {
        memory_reference,
        offset,
        count,
    }: ReadMemory,
    debugger: &Debugger,
) -> Result<Value> {
    let (start, timeline) = (
        address(&memory_reference, offset.unwrap_or(0))?,
        debugger.timeline(),
    );
    let wanted = Region::new(
        start,
        count
            .min(MOST_BYTES.into())
            .min((1 << 32) - u64::from(start.0)) as u32,
    );
    let pieces = timeline.memory_map().split(wanted);
    let is_memory = |piece: &&Region| timeline.memory_map().at(piece.base).is_some();
    let readable = pieces
        .iter()
        .take_while(is_memory)
        .map(|piece| piece.size)
        .sum();
    let unreadable: u32 = pieces
        .iter()
        .skip_while(is_memory)
        .take_while(|piece| !is_memory(piece))
        .map(|piece| piece.size)
        .sum();
    let cells = timeline.read_as(
        debugger.cursor() + 1,
        debugger.core(),
        Region::new(start, readable),
    )?;
    let data = base64::engine::general_purpose::STANDARD.encode(Cell::values(&cells));
    Ok(
        json!({"address": start.to_string(), "data": data, "unreadableBytes": (unreadable > 0).then_some(unreadable)}),
    )
}

pub fn disassemble(
    arguments: Disassemble,
    debugger: &Debugger,
    handles: &mut Handles,
) -> Result<Value> {
    let start = address(&arguments.memory_reference, arguments.offset.unwrap_or(0))?;
    let (skipped, count) = (
        arguments.instruction_offset.unwrap_or(0),
        arguments.instruction_count,
    );
    let reach = skipped.unsigned_abs().saturating_add(count);
    if reach > MOST_INSTRUCTIONS {
        bail!(
            "disassemble reaches at most {} instructions from its address",
            text::grouped(MOST_INSTRUCTIONS)
        );
    }
    let code = LiveCode::of(debugger)?;
    let (symbols, program) = (code.symbols(), code.symbols().program());
    let excerpt = code.excerpt(symbols.spot(start), reach as usize)?;
    let items = Vec::from_iter(excerpt.iter().flat_map(|excerpt| program.items(excerpt)));
    let middle = items
        .partition_point(|item| item.spot.address <= start)
        .saturating_sub(1) as i64;
    let mut describe = |item: &Item| {
        let (source, line) = symbols
            .line_at(item.spot.address)
            .and_then(|line| handles.place(line, debugger))
            .unzip();
        json!({
            "address": item.spot.address.to_string(),
            "instructionBytes": text::hex_bytes(&item.bytes[..item.bytes.len().min(16)]),
            "instruction": item.syntax(program, &|target| program.describe(target)).to_string(),
            "symbol": program.symbol_at(item.spot).filter(|symbol| symbol.spot == item.spot).map(|symbol| &symbol.name),
            "location": source,
            "line": line,
        })
    };
    // The client must get as many as it has asked for, so each byte beyond the code stands for one.
    let ends = items
        .first()
        .zip(items.last())
        .map(|(first, last)| (first.spot.address.0.into(), last.region().end() as i64));
    let (low, high): (i64, i64) = ends.unwrap_or((start.0.into(), start.0.into()));
    let instruction = |position: i64| match usize::try_from(position)
        .ok()
        .and_then(|position| items.get(position))
    {
        Some(item) => describe(item),
        None => {
            let address = if position < 0 {
                low + position
            } else {
                high + position - items.len() as i64
            };
            json!({"address": format!("{:#x}", address.max(0)), "instruction": "(no code)", "presentationHint": "invalid"})
        }
    };
    Ok(
        json!({"instructions": Value::from_iter((middle + skipped..).take(count as usize).map(instruction))}),
    )
}
