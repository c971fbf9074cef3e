//! The code around the current instruction, as it is in memory at this event, with its source where there is one.

use super::{Content, Scene, Target};
use crate::tui::Session;
use crate::tui::layout::Pane;
use crate::tui::theme::Ink;
use q7dbg::address::{Addr, Region};
use q7dbg::isa::listing::Item;
use q7dbg::text;
use q7dbg::timeline::{Activity, Cell, Origin};
use q7dbg::trace::TraceError;
use ratatui::text::Line;

/// How many bytes are listed on each side of the instruction.
const REACH: u32 = 1024;
/// How many events on each side are asked for addresses that are known to start instructions.
const NEARBY_EVENTS: u64 = 256;

/// The instruction that the event is about, or else the core's next one.
fn current_address(session: &Session) -> Option<Addr> {
    let moment = session.moment.as_ref().ok()?;
    let core = moment.after.core(session.core());
    let resting = match core.activity {
        Activity::Stopped(stop) => stop.pc,
        Activity::Stalled => session.timeline.manifest().recipe.firmware.as_ref()?.entry,
        _ => core.pc,
    };
    Some(moment.event.pc().filter(|_| moment.event.core() == Some(session.core())).unwrap_or(resting))
}

/// Calls `then` with the items around the current instruction, and the position of the selected one.
fn with_items<T>(session: &Session, then: impl FnOnce(&[Item], usize) -> T) -> Result<Option<T>, TraceError> {
    let (timeline, Some(pc)) = (&session.timeline, current_address(session)) else { return Ok(None) };
    let target = timeline.target();
    let (start, end) = match [target.iram, target.dram].into_iter().find(|memory| memory.contains(pc)) {
        _ if target.sparse => (Addr(0), 1 << 32),
        Some(memory) => (memory.base, memory.end()),
        None => return Ok(None),
    };
    let base = start.max(Addr(pc.0.saturating_sub(REACH)));
    let region = Region::new(base, (end.min(u64::from(pc.0) + u64::from(REACH)) - u64::from(base.0)) as u32);
    let cells = timeline.read_as(session.cursor + 1, session.core(), region)?;
    let bytes = Cell::values(&cells);

    let mut code = timeline.manifest().symbols.module_at(pc).code(base, &bytes);
    let nearby = session.cursor.saturating_sub(NEARBY_EVENTS)..session.cursor + NEARBY_EVENTS;
    let chunk = timeline.chunk(session.cursor)?;
    code.starts.extend(
        chunk.within(&nearby).filter_map(|(_, event)| event.pc()).chain([pc]).filter(|&start| region.contains(start)),
    );
    // What ran is an instruction, whatever a table says; and what lies before the first known start is a guess.
    let first = code.starts.first().copied().unwrap_or(pc);
    if code
        .blocks
        .iter()
        .any(|block| block.region.contains(pc) && block.content != q7dbg::isa::listing::Content::Instructions)
    {
        code.blocks = &[];
    }
    let is_blank =
        |item: &Item| matches!(cells[(item.address - base) as usize].origin, Origin::Unwritten | Origin::Poison);
    let items: Vec<Item> = code
        .list()
        .into_iter()
        .filter(|item| item.address == pc || (item.address >= first && !is_blank(item)))
        .collect();
    let current = items.partition_point(|item| item.address < pc);
    let selected =
        current.saturating_add_signed(session.row(Pane::Listing) as isize).min(items.len().saturating_sub(1));
    Ok((!items.is_empty()).then(|| then(&items, selected)))
}

pub fn selected_address(session: &Session) -> Option<Addr> {
    with_items(session, |items, selected| items[selected].address).ok()?
}

pub fn content(scene: &Scene) -> Result<Content, TraceError> {
    let pc = current_address(scene.session).unwrap_or_default();
    let listed = with_items(scene.session, |items, selected| {
        let current = items.partition_point(|item| item.address < pc) as i32;
        let (mut lines, mut middle) = (Vec::new(), 0);
        for (number, item) in
            items.iter().enumerate().skip(selected.saturating_sub(scene.height)).take(2 * scene.height + 1)
        {
            lines.extend(headings(scene, item).map(|line| (line, None)));
            middle = if number == selected { lines.len() } else { middle };
            let line = line(scene, item, pc);
            lines.push((
                if number == selected && (scene.is_focused || item.address == pc) {
                    scene.selected(line)
                } else {
                    line
                },
                Some(number as i32 - current),
            ));
        }
        let mut content = Content { row: Some(selected as i32 - current), ..Content::default() };
        let first = middle.saturating_sub(scene.height / 2).min(lines.len().saturating_sub(scene.height));
        for (line, row) in lines.into_iter().skip(first).take(scene.height) {
            if let Some(row) = row {
                content.push_target(Target::Row(row));
            }
            content.lines.push(line);
        }
        content
    })?;
    let nowhere =
        || Content { lines: scene.prose(Ink::Dim, &format!("There is no memory at {pc}.")), ..Content::default() };
    let picked = if scene.session.picked_core.is_some() { " (picked)" } else { "" };
    Ok(Content {
        title: format!("core {}{picked}", scene.session.core()),
        note: scene.symbols().name(pc),
        ..listed.unwrap_or_else(nowhere)
    })
}

/// The comments and labels above an item.
fn headings(scene: &Scene, item: &Item) -> impl Iterator<Item = Line<'static>> {
    let module = scene.symbols().module_at(item.address);
    let preface =
        module.source_at(item.address).map(|source| source.preface().join(" ")).filter(|preface| !preface.is_empty());
    let comments =
        preface.into_iter().flat_map(|preface| super::prose(scene.theme, Ink::Comment, &preface, scene.width));
    let labels = module.names.symbols_in(Region::new(item.address, 1)).iter().take(4);
    comments.chain(labels.map(|symbol| row![scene.theme.value(format!("{}:", symbol.name))]))
}

fn line(scene: &Scene, item: &Item, pc: Addr) -> Line<'static> {
    let (theme, symbols) = (scene.theme, scene.symbols());
    let module = symbols.module_at(item.address);
    let is_relocated = module.is_relocated(item.address);
    let text = item.text(module.encoding, |target| symbols.name(target));
    let mark = match item.address {
        address if address == pc => '▶',
        address if address == scene.core().pc => '›',
        _ => ' ',
    };
    let mut line = row![theme.value(mark), theme.address(format!("{:>5x} ", item.address.0))];
    if scene.width >= 76 {
        let bytes = text::hex_bytes(&item.bytes[..item.bytes.len().min(16)]);
        line.push_span(
            theme.dim(format!("{:9}", if item.bytes.len() > 3 { bytes.replace(' ', "") + " " } else { bytes })),
        );
    }
    // A macro's own line says more than the instructions that it became.
    let note = module.source_at(item.address).and_then(|source| {
        let statement =
            source.line.split('#').next().unwrap_or_default().split_whitespace().skip_while(|word| word.ends_with(':'));
        let statement = statement.collect::<Vec<_>>().join(" ");
        let is_other = statement.split(' ').next() != text.split([' ', '.']).next()
            && !text.starts_with(statement.split(' ').next().unwrap_or_default());
        source.comment().map(str::to_owned).or((is_other || statement.contains('@')).then_some(statement))
    });
    line.push_span(theme.paint(if is_relocated { Ink::Relocated } else { Ink::Text }, format!("{text:20}")));
    line.extend(note.map(|note| theme.paint(Ink::Comment, format!(" # {note}"))));
    line
}
