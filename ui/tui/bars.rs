//! The title bar, and the bottom row: keys, a notice, or a search's progress.

use super::action::{Action, Hint};
use super::branches::way_on;
use super::content::{clear, prose, put};
use super::notice::Notice;
use super::settings::Settings;
use super::state::State;
use super::theme::{Ink, Theme};
use super::tour::Tour;
use q7dbg::query::Direction;
use q7dbg::run::Remedy;
use q7dbg::session::Provenance;
use q7dbg::text::{counted, grouped};
use q7dbg::trace::Ending;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

pub fn title(state: &State, settings: &Settings, area: Rect, buffer: &mut Buffer) {
    let theme = &settings.theme;
    let timeline = state.debugger().timeline();
    let outcome = state.debugger().outcome();
    let mut right = row![
        theme.dim("  event "),
        theme.value(state.debugger().cursor()),
        theme.dim(format!("/{}", timeline.last()))
    ];
    let mut add = |ink, text: String| right.extend(["  ".into(), theme.paint(ink, text)]);
    // A crowded bar leaves out the phase, which the timeline shows too.
    let is_crowded =
        area.width < 100 && (outcome.edits > 0 || outcome.unfinished > 0 && outcome.warnings > 0);
    if let Some(moment) = state.debugger().moment().ok().filter(|_| !is_crowded) {
        add(Ink::Text, moment.after.phase.to_string());
    }
    match (state.player.direction, timeline.ending()) {
        (Some(Direction::Forward), _) => add(Ink::Focus, "playing".into()),
        (Some(Direction::Backward), _) => add(Ink::Focus, "rewinding".into()),
        _ if state.debugger().is_checking() => add(Ink::Warning, "checking".into()),
        (_, Ending::Recording) => add(Ink::Warning, "recording".into()),
        (_, Ending::Truncated) => add(Ink::Warning, "truncated".into()),
        (_, Ending::Interrupted) => add(Ink::Warning, "interrupted".into()),
        (_, Ending::Complete) => {}
    }
    add(
        if outcome.failures > 0 {
            Ink::Error
        } else {
            Ink::Good
        },
        counted(outcome.failures, "error"),
    );
    if outcome.unfinished > 0 {
        add(Ink::Warning, "unfinished".into());
    }
    if outcome.warnings > 0 {
        add(Ink::Warning, counted(outcome.warnings, "warning"));
    }
    if outcome.edits > 0 {
        add(Ink::Warning, "edited".into());
    }
    let provenance = state.session.branch().provenance.as_ref();
    if provenance.is_some_and(Provenance::has_changed) {
        add(
            Ink::Warning,
            format!("changed: {} reloads", settings.keymap.label(Action::Reload)),
        );
    }
    right.push_span(" ");

    let subject = timeline.recipe().subject();
    let left_width = area.width.saturating_sub(right.width() as u16);
    // When room is short, the program's name goes first, then the file's is cut to fit
    // the target's.
    let branch = if state.session.branches().count() == 1 {
        timeline.target().name.clone()
    } else {
        format!(
            "branch {} {}",
            state.session.current(),
            state.session.branch().name
        )
        .trim_end()
        .into()
    };
    let target = row!["  ", theme.dim(branch)];
    let mut name = row![theme.paint(Ink::Focus, " q7dbg  "), theme.value(subject)];
    if name.width() + target.width() > left_width.into() {
        name.spans[0] = " ".into();
    }
    let name_width = (name.width() as u16).min(left_width.saturating_sub(target.width() as u16));
    put(
        &[name],
        Rect {
            width: name_width,
            ..area
        },
        buffer,
    );
    put(
        &[target],
        Rect {
            x: area.x + name_width,
            width: left_width - name_width,
            ..area
        },
        buffer,
    );
    right.render(
        Rect {
            x: area.x + left_width,
            width: area.width - left_width,
            ..area
        },
        buffer,
    );
}

/// The keys that matter most here. The last two always show.
pub fn hints(state: &State) -> Vec<Hint> {
    if let Some(list) = &state.list {
        return list.subject.hints().to_vec();
    }
    let remedy = state.remedy().map(|remedy| -> Hint {
        (
            &[Action::Remedy],
            match remedy {
                Remedy::AsFirmware => "boot it",
                Remedy::GenericTarget => "try generic",
                Remedy::Unconfirmed => "run unconfirmed",
                Remedy::Uart(_) => "add a UART",
            },
        )
    });
    let way_on = way_on(state.debugger()).map(|words| -> Hint { (&[Action::Remedy], words) });
    let branches =
        (state.session.branches().count() > 1).then_some::<Hint>((&[Action::Branches], "branches"));
    [
        way_on
            .or(remedy)
            .filter(|_| state.touring().and_then(Tour::awaited_answer).is_none())
            .as_slice(),
        state
            .bar
            .shows_search
            .then_some::<Hint>((&[Action::NextMatch, Action::PreviousMatch], "match"))
            .as_slice(),
        branches.as_slice(),
        usual_hints(state),
        &[(&[Action::Help], "help"), (&[Action::Quit], "quit")],
    ]
    .concat()
}

pub fn usual_hints(state: &State) -> &'static [Hint] {
    use Action::*;
    match state.panes.get(state.focused()).hints() {
        _ if state
            .touring()
            .is_some_and(|tour| tour.awaited_answer().is_some()) =>
        {
            &[
                (&[Confirm], "answer"),
                (&[TourBack], "back"),
                (&[StepBack, Step], "step"),
                (&[Close], "letters as keys"),
                (&[Tour], "explore"),
            ]
        }
        _ if state.touring().is_some() => &[
            (&[Confirm], "next"),
            (&[TourBack], "back"),
            (&[StepBack, Step], "step"),
            (&[Tour], "explore"),
            (&[Explain], "explain"),
            (&[Why], "why"),
        ],
        Some(own) => own,
        _ => state.layout().activity().hints(),
    }
}

pub fn keys(hints: &[Hint], settings: &Settings, area: Rect, buffer: &mut Buffer) {
    let hint = |(actions, meaning): &Hint| {
        let keys: Vec<_> = actions
            .iter()
            .map(|&action| match settings.keymap.keys(action).last() {
                Some(last) if action == Action::PickCore => {
                    format!("{}-{last}", settings.keymap.label(action))
                }
                _ => settings.keymap.label(action),
            })
            .collect();
        let joint = if keys.iter().all(|key| !key.is_ascii()) {
            ""
        } else {
            " "
        };
        row![
            " ",
            settings.theme.paint(Ink::Focus, keys.join(joint)),
            settings.theme.dim(format!(" {meaning} "))
        ]
    };
    let mut shown: Vec<Line> = hints.iter().map(hint).collect();
    while shown.len() > 2 && shown.iter().map(Line::width).sum::<usize>() > area.width.into() {
        shown.remove(shown.len() - 3);
    }
    put(&[shown.into_iter().flatten().collect()], area, buffer);
}

/// Shows the name and the note of each bookmark at the cursor, at the bottom of `area`.
pub fn bookmark(state: &State, theme: &Theme, area: Rect, buffer: &mut Buffer) {
    let debugger = state.debugger();
    let here = debugger
        .marks
        .bookmarks
        .iter()
        .filter(|bookmark| bookmark.event == debugger.cursor());
    let notes = Vec::from_iter(here.map(|own| {
        format!(
            "◆ {}{}{}",
            own.name,
            if own.note.is_empty() { "" } else { ": " },
            own.note
        )
    }));
    if !notes.is_empty() {
        notice(&Notice::warning(notes.join("  ")), theme, area, buffer);
    }
}

/// Draws a notice, in as many rows at the bottom of `area` as it needs.
pub fn notice(notice: &Notice, theme: &Theme, area: Rect, buffer: &mut Buffer) {
    let lines = prose(
        theme,
        notice.ink,
        &notice.text,
        area.width.saturating_sub(2).into(),
    );
    let height = (lines.len() as u16).min(area.height.div_ceil(2));
    let area = Rect {
        y: area.bottom() - height,
        height,
        ..area
    };
    clear(area, buffer, theme);
    put(
        &lines,
        Rect {
            x: area.x + 1,
            ..area
        },
        buffer,
    );
}

pub fn progress(
    label: &str,
    position: u64,
    count: u64,
    settings: &Settings,
    area: Rect,
    buffer: &mut Buffer,
) {
    const WIDTH: u64 = 20;
    let theme = &settings.theme;
    let filled = (position * WIDTH / count.max(1)).min(WIDTH) as usize;
    let bar = "█".repeat(filled) + &"░".repeat(WIDTH as usize - filled);
    let cancel = format!("  {} cancels", settings.keymap.label(Action::Close));
    clear(area, buffer, theme);
    put(
        &[row![
            format!(" {label} "),
            theme.address(bar),
            format!(" at event {}", grouped(position)),
            theme.dim(cancel)
        ]],
        area,
        buffer,
    );
}
