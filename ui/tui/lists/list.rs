//! A list in a box over the panes: its filter, its keys and its drawing.

use super::{Choice, Item, ListKind, WIDTH, search};
use crate::tui::action::{Action, Hint};
use crate::tui::content::{self, Lines};
use crate::tui::keymap::Key;
use crate::tui::theme::{Ink, Theme};
use crossterm::event::{KeyCode, MouseButton, MouseEvent, MouseEventKind};
use q7dbg::model::EventIndex;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Flex, Layout, Margin, Position, Rect};
use ratatui::widgets::{Block, BorderType, Widget};

use q7dbg::text::grouped;

pub struct List {
    title: String,
    pub subject: ListKind,
    count: usize,
    /// Makes an item as it is drawn, so that a table of a million relocations costs
    /// nothing to open.
    item: Box<dyn Fn(usize) -> Item + Send>,
    selected: usize,
    top: usize,
    /// Where each item was last drawn.
    drawn: Vec<(Rect, usize)>,
    filter: Option<Filter>,
    search: Option<search::ListSearch>,
}

pub(super) struct Filter {
    pub typed: String,
    /// Makes the list for what has been typed.
    pub narrow: Box<dyn Fn(&str) -> List + Send>,
}

impl ListKind {
    /// The keys that matter while such a list is open.
    pub fn hints(self) -> &'static [Hint] {
        use Action::*;
        match self {
            Self::Breakpoints | Self::Bookmarks => &[
                (&[Up, Down], "choose"),
                (&[Confirm], "go there"),
                (&[Delete], "delete"),
                (&[Close], "close"),
            ],
            Self::Branches => &[
                (&[Up, Down], "choose"),
                (&[Confirm], "switch"),
                (&[Compare], "compare"),
                (&[Delete], "delete"),
                (&[Save], "save"),
                (&[CopyCommand], "copy command"),
                (&[Close], "close"),
            ],
            Self::Reading => &[
                (&[Up, Down], "scroll"),
                (&[PageUp, PageDown], "page"),
                (&[Search], "search"),
                (&[Close], "close"),
            ],
            Self::Choices => &[
                (&[Up, Down], "choose"),
                (&[Confirm], "go there"),
                (&[Search], "search"),
                (&[Close], "close"),
            ],
            Self::Filtered => &[
                (&[Up, Down], "choose"),
                (&[Confirm], "go there"),
                (&[Close], "close"),
            ],
        }
    }
}

impl List {
    pub(super) fn lazy(
        title: impl Into<String>,
        subject: ListKind,
        count: usize,
        item: impl Fn(usize) -> Item + Send + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            subject,
            count,
            item: Box::new(item),
            selected: 0,
            top: 0,
            drawn: Vec::new(),
            filter: None,
            search: None,
        }
        .selecting(0)
    }

    pub fn new(title: impl Into<String>, subject: ListKind, items: Vec<Item>) -> Self {
        Self::lazy(title, subject, items.len(), move |number| {
            items[number].clone()
        })
    }

    pub(super) fn filtered(filter: Filter) -> Self {
        let list = (filter.narrow)(&filter.typed);
        Self {
            subject: ListKind::Filtered,
            filter: Some(filter),
            ..list
        }
    }

    /// How many rows show.
    fn len(&self) -> usize {
        self.found_rows().map_or(self.count, <[_]>::len)
    }

    fn found_rows(&self) -> Option<&[usize]> {
        self.search.as_ref()?.rows.as_deref()
    }

    /// Where the row that shows at `position` lies in the whole list.
    fn number_of(&self, position: usize) -> usize {
        self.found_rows().map_or(position, |rows| {
            rows.get(position).copied().unwrap_or(usize::MAX)
        })
    }

    fn item(&self, position: usize) -> Item {
        (self.item)(self.number_of(position))
    }

    /// The number of the selected row in the whole list.
    pub fn selected(&self) -> usize {
        self.number_of(self.selected)
    }

    /// Whether letters are text, rather than keys.
    pub fn is_typing(&self) -> bool {
        self.filter.is_some() || self.search.as_ref().is_some_and(|search| search.is_typing)
    }

    fn edit_search(&mut self, edit: impl FnOnce(&mut search::ListSearch)) {
        if let Some(search) = &mut self.search {
            edit(search);
            search.restart(self.count);
            self.search_on();
            self.select(0, true);
        }
    }

    /// Whether the search has rows left to look at.
    pub fn is_searching(&self) -> bool {
        self.search
            .as_ref()
            .is_some_and(|search| !search.unsearched.is_empty())
    }

    pub fn search_on(&mut self) {
        if let Some(search) = &mut self.search {
            search.go_on(|number| {
                let item = (self.item)(number);
                item.head + " " + &item.text
            });
        }
    }

    /// Offers a key to the list's filter or its search, and says whether that took it.
    pub fn type_key(&mut self, key: Key) -> bool {
        let is_text = self.is_typing() && search::edit(&mut String::new(), key);
        match key.code {
            // A list that typing narrows is being searched already.
            KeyCode::Char('/')
                if self
                    .filter
                    .as_ref()
                    .is_some_and(|filter| filter.typed.is_empty()) => {}
            _ if is_text && self.edit_filter(|typed| _ = search::edit(typed, key)) => {}
            _ if is_text => self.edit_search(|own| _ = search::edit(&mut own.typed, key)),
            KeyCode::Enter if self.filter.is_none() && self.is_typing() => {
                self.search.iter_mut().for_each(|own| own.is_typing = false)
            }
            KeyCode::Esc if self.search.is_some() => {
                let number = self.selected();
                self.search = None;
                self.select(if number < self.count { number } else { 0 }, true);
            }
            _ => return false,
        }
        true
    }

    pub fn paste(&mut self, text: &str) -> bool {
        let text = q7dbg::text::name(text.as_bytes());
        if !self.edit_filter(|typed| *typed += &text) && self.is_typing() {
            self.edit_search(|search| search.typed += &text);
        }
        self.is_typing()
    }

    fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) -> bool {
        let Some(mut filter) = self.filter.take() else {
            return false;
        };
        edit(&mut filter.typed);
        *self = Self::filtered(filter);
        true
    }

    pub fn selecting(mut self, number: usize) -> Self {
        self.select(number, true);
        self
    }

    /// Selects the row that jumps to `event`.
    pub fn selecting_event(self, event: EventIndex) -> Self {
        let goes_there = |&number: &usize| match self.item(number).choice {
            Some(Choice::Event(index, _)) => index == event,
            _ => false,
        };
        let number = (0..self.len()).find(goes_there);
        self.selecting(number.unwrap_or(0))
    }

    /// Selects the nearest row to `number` that can be picked, looking `downwards` first.
    fn select(&mut self, number: usize, downwards: bool) {
        const NEAR: usize = 40;
        let number = number.min(self.len().saturating_sub(1));
        let can_be_picked = |&number: &usize| self.item(number).choice.is_some();
        let below = (number..self.len()).take(NEAR).find(can_be_picked);
        let above = (0..=number)
            .rev()
            .take(NEAR.min(self.len()))
            .find(can_be_picked);
        self.selected = if downwards {
            below.or(above)
        } else {
            above.or(below)
        }
        .unwrap_or(number);
        self.top = self.top.min(number);
    }

    fn move_by(&mut self, rows: isize) {
        if self.subject == ListKind::Reading {
            self.top = self.top.saturating_add_signed(rows).min(self.len());
        } else {
            self.select(self.selected.saturating_add_signed(rows), rows > 0);
        }
    }

    /// What picking the selected row would do.
    pub fn choice(&self) -> Option<Choice> {
        (self.selected < self.len()).then(|| self.item(self.selected).choice)?
    }

    pub fn perform(&mut self, action: Action) -> Option<Choice> {
        let page = self.drawn.len().saturating_sub(1).max(1) as isize;
        self.move_by(match action {
            Action::Confirm => return self.choice(),
            Action::Search if self.filter.is_none() => {
                self.selected = self.selected().min(self.count.saturating_sub(1));
                self.search = Some(search::ListSearch::begun());
                return None;
            }
            Action::Up | Action::PreviousMatch => -1,
            Action::Down | Action::NextMatch => 1,
            Action::PageUp => -page,
            Action::PageDown | Action::Play => page,
            Action::HalfPageUp => -page / 2,
            Action::HalfPageDown => page / 2,
            Action::First => isize::MIN,
            Action::Last => isize::MAX,
            _ => return None,
        });
        None
    }

    pub fn mouse(&mut self, mouse: MouseEvent) -> Option<Choice> {
        match mouse.kind {
            MouseEventKind::ScrollUp => self.perform(Action::Up),
            MouseEventKind::ScrollDown => self.perform(Action::Down),
            MouseEventKind::Down(MouseButton::Left) => {
                let &(_, number) = self
                    .drawn
                    .iter()
                    .find(|(area, _)| area.contains(Position::new(mouse.column, mouse.row)))?;
                self.item(number).choice.inspect(|_| self.selected = number)
            }
            _ => None,
        }
    }

    fn text_width(frame_width: u16) -> usize {
        usize::from(frame_width).saturating_sub(4)
    }

    /// The number of rows that the list needs at `width`, including its frame.
    fn height(&self, width: u16) -> u16 {
        // A filtered list keeps its size while the user types.
        if self.filter.is_some() || self.search.is_some() {
            return u16::MAX;
        }
        2 + (0..self.len().min(200))
            .map(|number| {
                self.item(number)
                    .wrapped(Self::text_width(width))
                    .len()
                    .min(200) as u16
            })
            .sum::<u16>()
    }

    /// Draws the list in the middle of `area`, no larger than it needs to be.
    pub fn draw_over(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let [across] = Layout::horizontal([Constraint::Max(WIDTH)])
            .flex(Flex::Center)
            .areas(area);
        let [over] =
            Layout::vertical([Constraint::Max(self.height(across.width).min(area.height))])
                .flex(Flex::Center)
                .areas(across);
        content::clear(
            Rect {
                x: area.x,
                width: area.width,
                ..over
            },
            buffer,
            theme,
        );
        self.draw(over, buffer, theme);
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let inner = area.inner(Margin::new(1, 1));
        let width = Self::text_width(area.width);
        // The first item to show so that the screen ends with `last`.
        let top_for = |last: usize| {
            let mut room = usize::from(inner.height);
            let fits = |&number: &usize| {
                room.checked_sub(self.item(number).wrapped(width).len())
                    .map(|left| room = left)
                    .is_some()
            };
            (0..(last + 1).min(self.len()))
                .rev()
                .take_while(fits)
                .last()
                .unwrap_or(last)
        };
        self.top = match self.subject {
            ListKind::Reading => self.top.min(top_for(self.len().saturating_sub(1))),
            _ => self.top.min(self.selected).max(top_for(self.selected)),
        };

        let mut lines = Lines::new();
        self.drawn.clear();
        for number in self.top..self.len() {
            if lines.len() >= inner.height.into() {
                break;
            }
            let item = self.item(number);
            let own = item.lines(
                width,
                number == self.selected
                    && self.subject != ListKind::Reading
                    && item.choice.is_some(),
                theme,
            );
            self.drawn.push((
                Rect {
                    y: inner.y + lines.len() as u16,
                    height: own.len() as u16,
                    ..inner
                }
                .intersection(inner),
                number,
            ));
            lines.extend(own);
        }
        let has_more =
            self.top + self.drawn.len() < self.len() || lines.len() > inner.height.into();
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(theme.style(Ink::Focus));
        let mut title = row![" ", theme.paint(Ink::Focus, &self.title), " "];
        if let Some(Filter { typed, .. }) = &self.filter {
            let hint = if typed.is_empty() {
                " type part of a name, or an address "
            } else {
                " "
            };
            title.extend([
                theme.value(typed),
                theme.paint(Ink::Selection, "_"),
                theme.dim(hint),
            ]);
        }
        let mut block = block.title(title);
        if let Some(search) = &self.search {
            let count = match &search.rows {
                Some(rows) if self.is_searching() => format!(
                    " {} so far, at {}% ",
                    rows.len(),
                    100 * search.unsearched.start / self.count
                ),
                Some(rows) => format!(
                    " {} of {} rows ",
                    grouped(rows.len() as u64),
                    grouped(self.count as u64)
                ),
                None => " ".into(),
            };
            let cursor = theme.paint(Ink::Selection, if search.is_typing { "_" } else { "" });
            block = block.title_bottom(row![
                " /",
                theme.value(&search.typed),
                cursor,
                theme.dim(count)
            ]);
        }
        block
            .title_bottom(row![theme.dim(if has_more { " ↓ more " } else { "" })].right_aligned())
            .render(area, buffer);
        content::put(&lines, inner, buffer);
    }
}

/// How many rows one notch of the mouse's wheel scrolls.
pub const WHEEL_ROWS: i32 = 3;
