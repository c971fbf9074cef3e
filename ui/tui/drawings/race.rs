//! A race: its two accesses side by side, each with its source line.

use crate::tui::action::Action;
use crate::tui::content::{Lines, Scene};
use crate::tui::panes::shorten::start_of;
use crate::tui::theme::Ink;
use q7dbg::model::event::{Race, Racer};

/// What there is to say about one access, from the top down.
fn column(scene: &Scene, race: &Race, racer: &Racer) -> [String; 4] {
    let (symbols, pc) = (scene.symbols(), racer.site.pc);
    let line = symbols.line_at(pc);
    let source = line.and_then(|line| {
        Some(
            scene
                .debugger
                .source_of(line)?
                .get((line.number as usize).checked_sub(1)?)?
                .trim()
                .to_owned(),
        )
    });
    let mark = if racer.event == scene.moment.event.index {
        "▶ "
    } else {
        ""
    };
    [
        format!("{mark}event {}", racer.event),
        format!("{} {}", racer.deed(), symbols.name(race.bytes.base)),
        symbols.locate(pc),
        source.unwrap_or_default(),
    ]
}

pub fn accesses(scene: &Scene, race: &Race) -> Lines {
    let width = scene.width.saturating_sub(3) / 2;
    let cell = |text: &str| format!("{:width$}", start_of(text, width));
    let [earlier, later] = [&race.earlier, &race.later].map(|racer| column(scene, race, racer));
    let inks = [Ink::Dim, Ink::Error, Ink::Value, Ink::Text];
    let rows = earlier
        .iter()
        .zip(&later)
        .zip(inks)
        .filter(|((left, right), _)| !(left.is_empty() && right.is_empty()));
    let rows = rows.map(|((left, right), ink)| {
        row![
            scene.theme.paint(ink, cell(left)),
            scene.theme.dim(" │ "),
            scene.theme.paint(ink, cell(right))
        ]
    });
    let cause = if race.is_unwaited {
        "The copy was not waited for."
    } else {
        "Nothing orders the two."
    };
    rows.chain(scene.prose(
        Ink::Focus,
        &format!(
            "{cause} Press {} for the other access.",
            scene.keymap.label(Action::OtherAccess)
        ),
    ))
    .collect()
}
