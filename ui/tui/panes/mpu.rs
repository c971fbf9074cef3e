//! A core's MPU: its entries as a table, and all of memory as a map.

use super::{Content, Scene, Target};
use crate::tui::theme::Ink;
use q7dbg::address::Addr;
use q7dbg::isa::mpu::{ENTRIES, Match, Ring};
use q7dbg::model::event::Effect;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

const NARROWEST_COLUMN: usize = 26;

fn written_entry(scene: &Scene) -> Option<usize> {
    let step = scene.moment.event.step().filter(|step| step.core == scene.session.core())?;
    step.effects()
        .iter()
        .find_map(|effect| if let Effect::Mpu { attributes, .. } = effect { Some(attributes.entry()) } else { None })
}

/// The 4 GiB in a line. A column shows, as a hex digit, the entry at its first address.
pub fn map(scene: &Scene) -> Line<'static> {
    let (mpu, columns) = (scene.core().mpu(), (scene.width as u64).saturating_sub(8).clamp(16, 64) / 16 * 16);
    let column = |column: u64| match mpu.lookup(Addr(((column << 32) / columns) as u32)) {
        Match::Background => scene.theme.paint(Ink::Border, '·'),
        Match::Double(..) => scene.theme.paint(Ink::Error, '!'),
        Match::Entry(entry) => {
            let entry = entry.index();
            let ink = [Ink::Code, Ink::Data][entry % 2];
            scene
                .theme
                .paint(if written_entry(scene) == Some(entry) { Ink::Changed } else { ink }, format!("{entry:x}"))
        }
    };
    [scene.theme.dim("0 ")].into_iter().chain((0..columns).map(column)).chain([scene.theme.dim(" 4 GiB")]).collect()
}

fn abbreviated(text: &str) -> String {
    text.replace("write-back", "WB").replace("write-through", "WT").replace(", no allocate", " NA").replace("type ", "")
}

fn entry(scene: &Scene, number: usize, width: usize) -> Span<'static> {
    let (mpu, is_written) = (scene.core().mpu(), written_entry(scene) == Some(number));
    let entry = mpu.entries[number];
    let state = if mpu.is_enabled(number) {
        format!("{} {}", entry.attributes.rights(Ring::Kernel), entry.attributes.memory_type())
    } else {
        "off".into()
    };
    let ink = if scene.is_focused && scene.row == number as i32 {
        Ink::Selection
    } else if is_written {
        Ink::Changed
    } else if mpu.is_enabled(number) {
        Ink::Text
    } else {
        Ink::Dim
    };
    let is_narrow = width < "15 f0000000 RWX write-back, no allocate".len();
    let text = format!("{number:2}{}{:08x} {state}", if is_written { '*' } else { ' ' }, entry.start.0);
    scene.theme.paint(ink, format!("{:width$.width$}", if is_narrow { abbreviated(&text) } else { text }))
}

pub fn content(scene: &Scene) -> Content {
    let room = scene.height.saturating_sub(1).max(1);
    let columns = ENTRIES.div_ceil(room).min(scene.width / NARROWEST_COLUMN).max(1);
    let (down, width) = (ENTRIES.div_ceil(columns), scene.width / columns);
    let wanted = if scene.is_focused { scene.row as usize } else { written_entry(scene).unwrap_or(0) };

    let mut content = Content {
        title: format!("core {}", scene.session.core()),
        note: "start, kernel rights, type".into(),
        ..Content::default()
    };
    for line in (0..down).skip((wanted % down + 1).saturating_sub(room)).take(room) {
        let mut spans = Vec::new();
        for (column, number) in (line..ENTRIES).step_by(down).enumerate() {
            content.targets.push((
                Rect::new((column * width) as u16, content.lines.len() as u16, width as u16, 1),
                Target::Row(number as i32),
            ));
            spans.extend([entry(scene, number, width.saturating_sub(1)), " ".into()]);
        }
        content.lines.push(spans.into());
    }
    content.lines.push(map(scene));
    content
}
