//! Draws a session: the bars, the panes in their frames, and whatever lies over them.

use super::content::{self, ClickTarget, Content, PaneId, Scene};
use super::layout::{self, PaneSlot};
use super::state::State;
use super::theme::{Ink, Theme};
use super::tour::{self, Tour};
use super::{Settings, bars};
use q7dbg::session::SessionError;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Borders, Widget};

const SMALLEST: (u16, u16) = (24, 6);

pub fn draw(state: &mut State, buffer: &mut Buffer, settings: &Settings) {
    let area = buffer.area;
    let theme = &settings.theme;
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let lines = [
            format!("event {}", state.debugger().cursor()),
            "window too small".into(),
        ];
        return content::put(&lines.map(Line::from), area, buffer);
    }
    let story = state
        .touring()
        .and_then(|own| tour::story(own, area.width.saturating_sub(4).into(), settings));
    let story_height = story.as_ref().map_or(0, |story| {
        (story.lines.len() as u16 + 2).min(area.height / 2)
    });
    let [title, told, body, bar, keys] = Layout::vertical([
        Length(1),
        Length(story_height),
        Fill(1),
        Length(2),
        Length(1),
    ])
    .areas(area);

    bars::title(state, settings, title, buffer);
    if let Some(story) = story {
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(theme.style(Ink::Focus));
        block
            .title(row![" ", theme.paint(Ink::Focus, story.title), " "])
            .render(told, buffer);
        // If the text is too long for the screen, keep its end: that is where the question is.
        let inner = told.inner(Margin::new(2, 1));
        content::put(
            &story.lines[story.lines.len().saturating_sub(inner.height.into())..],
            inner,
            buffer,
        );
    }
    draw_panes(state, body, buffer, settings);
    state
        .bar
        .draw(&state.session.branch().debugger, bar, buffer, theme);
    let status = state
        .bar
        .matches
        .as_ref()
        .filter(|_| state.list.is_none())
        .map(|matches| format!(" {} ", matches.status(state.debugger())));
    let status = row![theme.paint(Ink::Good, status.unwrap_or_default())];
    let [counted, hinted] =
        Layout::horizontal([Length(status.width() as u16), Fill(1)]).areas(keys);
    content::put(&[status], counted, buffer);
    bars::keys(&bars::hints(state), settings, hinted, buffer);

    bars::bookmark(state, theme, body, buffer);
    if let Some(list) = &mut state.list {
        list.draw_over(told.union(body), buffer, theme);
    }
    match (&state.prompt, state.jobs.awaited(), &state.notice) {
        (Some(prompt), _, notice) => prompt.draw(notice.as_ref(), buffer, theme),
        (_, Some((label, position)), _) => bars::progress(
            label,
            position.0,
            state.debugger().timeline().count(),
            settings,
            keys,
            buffer,
        ),
        // Whoever has pressed no key yet needs the footer most.
        (.., Some(notice)) if state.recall.action.is_none() => {
            bars::notice(notice, theme, body, buffer)
        }
        (.., Some(notice)) => bars::notice(notice, theme, area, buffer),
        _ => {}
    }
}

pub fn draw_panes(state: &mut State, area: Rect, buffer: &mut Buffer, settings: &Settings) {
    let theme = &settings.theme;
    state.arrangement.note_focus(state.focused());
    let mut slots = state.layout().arrange(area);
    let mut contents = contents_of(state, &slots, settings);
    let wanted: Vec<_> = contents.iter().map(|content| content.wanted).collect();
    // While the user steps through instructions, the panes that are in use keep still.
    let is_stepping = state
        .debugger()
        .moment()
        .is_ok_and(|moment| moment.event.step().is_some());
    let lenders: &[PaneId] = if is_stepping {
        &[]
    } else if state.touring().is_some() {
        &[PaneId::Events, PaneId::Source, PaneId::Hex]
    } else {
        &[PaneId::Events, PaneId::Source]
    };
    if layout::lend_rows(&mut slots, &wanted, lenders) {
        contents = contents_of(state, &slots, settings);
    }
    for (slot, content) in slots.iter_mut().zip(contents) {
        let inner = slot.inner();
        frame(slot, &content, slot.shown == state.focused(), buffer, theme);
        content::put(&content.lines, inner, buffer);
        slot.targets.extend(content.targets_in(inner));
    }
    state.arrangement.slots = slots;
}

fn contents_of(state: &mut State, slots: &[PaneSlot], settings: &Settings) -> Vec<Content> {
    let of_slot = |slot: &PaneSlot| {
        content(state, slot.shown, slot.inner(), settings).unwrap_or_else(|error| {
            let advice = "Up and Down in the event list go past the damaged events.";
            let lines = content::prose(
                &settings.theme,
                Ink::Error,
                &format!("{error}. {advice}"),
                slot.inner().width.into(),
            );
            Content {
                title: "Unreadable".into(),
                lines,
                ..Content::default()
            }
        })
    };
    slots.iter().map(of_slot).collect()
}

fn content(
    state: &mut State,
    pane: PaneId,
    area: Rect,
    settings: &Settings,
) -> Result<Content, SessionError> {
    let debugger = &state.session.branch().debugger;
    let tour = state.tour.as_ref().filter(|tour| !tour.is_paused);
    let scene = Scene {
        debugger,
        moment: debugger.moment()?,
        theme: &settings.theme,
        keymap: &settings.keymap,
        width: area.width.into(),
        height: area.height.into(),
        is_focused: state.focused() == pane,
        is_touring: state.touring().is_some(),
        highlights: tour
            .and_then(Tour::step)
            .map_or(&[], |step| &step.highlights),
        remedy: state.remedy(),
    };
    Ok(state.panes.get_mut(pane).content(&scene)?)
}

/// The border, with the tabs or the title on top. Focus shows in the line's weight as well as its
/// colour.
pub(super) fn frame(
    slot: &mut PaneSlot,
    content: &Content,
    is_focused: bool,
    buffer: &mut Buffer,
    theme: &Theme,
) {
    let (line, ink) = if is_focused {
        (BorderType::Thick, Ink::Focus)
    } else {
        (BorderType::Rounded, Ink::Border)
    };
    let borders = if slot.is_boxed {
        Borders::ALL
    } else {
        Borders::TOP
    };
    Block::new()
        .borders(borders)
        .border_type(line)
        .border_style(
            theme
                .style(ink)
                .remove_modifier(ratatui::style::Modifier::BOLD),
        )
        .render(slot.area, buffer);
    if slot.area.is_empty() {
        return;
    }
    let mut x = slot.area.x + 1;
    let right = slot.area.right().saturating_sub(1);
    let mut label = |text: String, ink: Ink, x: &mut u16| {
        let span = theme.paint(ink, text);
        let area = Rect::new(
            *x,
            slot.area.y,
            (span.width() as u16).min(right.saturating_sub(*x)),
            1,
        );
        content::clear(area, buffer, theme);
        content::put(&[span.into()], area, buffer);
        *x = area.right();
        area
    };
    let title_ink = if is_focused { Ink::Focus } else { Ink::Value };
    if slot.tabs.len() > 1 {
        let tabs = tabs_that_fit(slot, &content.title);
        let mut targets = Vec::new();
        for &tab in tabs {
            let (text, ink) = if tab == slot.shown {
                (format!("[{tab}]"), title_ink)
            } else {
                (format!(" {tab} "), Ink::Dim)
            };
            targets.push((label(text, ink, &mut x), ClickTarget::Tab(tab)));
        }
        if tabs.len() < slot.tabs.len() {
            label(
                format!(" +{}", slot.tabs.len() - tabs.len()),
                Ink::Dim,
                &mut x,
            );
        }
        slot.targets.extend(targets);
        x += 1;
    }
    let title = match (slot.tabs.len(), content.title.as_str()) {
        (1, title) if slot.shown == PaneId::Detail => title.to_owned(),
        (1, "") => slot.shown.to_string(),
        (1, title) => format!("{}: {title}", slot.shown),
        (_, title) => title.to_owned(),
    };
    if !title.is_empty() {
        label(format!(" {title} "), title_ink, &mut x);
    }
    let note = Line::from(format!(" {} ", content.note));
    if !content.note.is_empty() && x + note.width() as u16 <= right {
        label(
            note.to_string(),
            Ink::Dim,
            &mut (right - note.width() as u16),
        );
    }
}

/// The tabs that fit beside the title. Those furthest from the shown tab are dropped first.
fn tabs_that_fit<'a>(slot: &'a PaneSlot, title: &str) -> &'a [PaneId] {
    const LONGEST_TITLE: usize = 34;
    let room =
        usize::from(slot.area.width).saturating_sub(5 + title.chars().count().min(LONGEST_TITLE));
    let width = |tabs: &[PaneId]| {
        tabs.iter()
            .map(|tab| tab.to_string().len() + 2)
            .sum::<usize>()
            + if tabs.len() < slot.tabs.len() {
                " +1".len()
            } else {
                0
            }
    };
    let mut tabs = &slot.tabs[..];
    while tabs.len() > 1 && width(tabs) > room {
        let position = tabs.iter().position(|&tab| tab == slot.shown).unwrap_or(0);
        tabs = if 2 * position < tabs.len() {
            &tabs[..tabs.len() - 1]
        } else {
            &tabs[1..]
        };
    }
    tabs
}
