//! What keys do in a session.

use super::action::Action;
use super::branches::BranchId;
use super::keymap::Key;
use super::layout::PaneId;
use super::lists::{self, Choice, Subject};
use super::panes::Input;
use super::prompt::{Prompt, Purpose};
use super::request::Request;
use super::{Session, Settings};
use color_eyre::eyre::{Result, eyre};
use q7dbg::query::Direction::{self, Backward, Forward};
use q7dbg::session::{Motion, Stride};

/// These have keys that work wherever the focus is.
const ALWAYS_LISTENING: [PaneId; 3] = [PaneId::Events, PaneId::Hex, PaneId::Listing];

/// The actions that only move the cursor.
fn motion_of(action: Action) -> Option<Motion> {
    Some(match action {
        Action::Step => Motion::Step(Forward),
        Action::StepBack => Motion::Step(Backward),
        Action::NextPhase => Motion::Phase(Forward),
        Action::PreviousPhase => Motion::Phase(Backward),
        Action::Instruction => Motion::Stride(Stride::Instruction, Forward),
        Action::InstructionBack => Motion::Stride(Stride::Instruction, Backward),
        Action::Over => Motion::Stride(Stride::Over, Forward),
        Action::OverBack => Motion::Stride(Stride::Over, Backward),
        Action::Out => Motion::Line(Stride::Out, Forward),
        Action::OutBack => Motion::Line(Stride::Out, Backward),
        Action::Line => Motion::Line(Stride::Instruction, Forward),
        Action::LineBack => Motion::Line(Stride::Instruction, Backward),
        Action::LineOver => Motion::Line(Stride::Over, Forward),
        Action::LineOverBack => Motion::Line(Stride::Over, Backward),
        Action::Continue => Motion::Continue(Forward),
        Action::ContinueBack => Motion::Continue(Backward),
        _ => return None,
    })
}

impl Session {
    pub fn key(&mut self, key: Key, settings: &mut Settings) {
        self.notice = None;
        self.recall.is_warned &=
            settings.keymap.action(key) == Some(Action::Quit) && self.list.is_none();
        if self.prompt.is_some() {
            return self.edit_prompt(key, settings);
        }
        if self.list.as_mut().is_some_and(|list| list.type_key(key)) {
            return;
        }
        let action = settings.keymap.action(key);
        if self.list.is_none() && self.begin_answer(key, action) {
            return;
        }
        let Some(action) = action else {
            return;
        };
        let outcome = match self.list {
            Some(_) => self.perform_in_list(action, settings),
            None => self.perform(action, key, settings),
        };
        self.report(outcome);
        self.recall.action = Some(action);
    }

    fn perform_in_list(&mut self, action: Action, settings: &mut Settings) -> Result<()> {
        let Some(list) = &mut self.list else {
            return Ok(());
        };
        let marks = &mut self.debugger.marks;
        match (action, list.subject) {
            (Action::Close | Action::Quit | Action::Help, _) => self.list = None,
            (Action::Theme, _) => settings.next_theme()?,
            (Action::Compare, Subject::Branches) => {
                let id = BranchId(list.selected + 1);
                self.compare_branches(id)?;
            }
            (Action::Save | Action::CopyCommand, Subject::Branches) => {
                let id = BranchId(list.selected + 1);
                self.list = None;
                self.switch_branch(id)?;
                self.notice = None;
                self.perform_own(action)?;
            }
            (Action::Delete, Subject::Breakpoints) if list.selected < marks.breakpoints.len() => {
                marks.breakpoints.remove(list.selected);
                *list = lists::breakpoints(marks).selecting(list.selected);
            }
            (Action::Delete, Subject::Bookmarks) if list.selected < marks.bookmarks.len() => {
                marks.bookmarks.remove(list.selected);
                *list = lists::bookmarks(&marks.bookmarks).selecting(list.selected);
            }
            _ => match list.perform(action) {
                Some(Choice::Action(chosen)) => {
                    self.list = None;
                    self.perform_named(chosen, settings)?;
                }
                Some(choice) => self.choose(choice),
                None => {}
            },
        }
        Ok(())
    }

    /// First the actions that need the key or the settings, then the panes', then the session's
    /// own.
    fn perform(&mut self, action: Action, key: Key, settings: &mut Settings) -> Result<()> {
        use Action::*;
        let only_changes_the_view =
            matches!(action, ZoomIn | ZoomOut | NextPane | PreviousPane | Theme);
        let was_playing = !only_changes_the_view && self.player.stop();
        match action {
            Play | PlayBack | Close if was_playing => {}
            PickCore => {
                let number = settings.keymap.keys(action).position(|bound| bound == key);
                self.pick_core(number.unwrap_or(0))?;
            }
            Theme => {
                settings.next_theme()?;
                self.say(format!("Theme: {}", settings.theme.name));
            }
            Help => self.list = Some(lists::help(&settings.keymap)),
            Quit => self.quit(settings),
            Confirm if self.is_touring() => self.advance_tour(),
            TourBack if self.is_touring() => self.previous_tour_step(),
            _ => {
                let request = self.offer_to_panes(action)?;
                self.fulfil(request.unwrap_or(Request::Perform(action)))?;
            }
        }
        Ok(())
    }

    /// As if its first key had been pressed, bound or not.
    pub(super) fn perform_named(&mut self, action: Action, settings: &mut Settings) -> Result<()> {
        let key = settings.keymap.keys(action).next().unwrap_or(Key {
            code: crossterm::event::KeyCode::Null,
            modifiers: crossterm::event::KeyModifiers::NONE,
        });
        self.perform(action, key, settings)
    }

    fn offer_to_panes(&mut self, action: Action) -> Result<Option<Request>> {
        let focused = self.focused();
        for pane in [focused].into_iter().chain(ALWAYS_LISTENING) {
            let input = Input {
                action,
                is_focused: pane == focused,
            };
            if let Some(request) = self.panes.get_mut(pane).perform(input, &self.debugger)? {
                return Ok(Some(request));
            }
        }
        Ok(None)
    }

    pub(super) fn perform_own(&mut self, action: Action) -> Result<()> {
        let focused = self.focused();
        let timeline = self.debugger.timeline();
        let page = self.arrangement.page_of(focused);
        match action {
            Action::First => self.jump(timeline.edge(Backward)),
            Action::Last => self.jump(timeline.edge(Forward)),
            Action::Play => self.player.start(Forward),
            Action::PlayBack => self.player.start(Backward),
            Action::JumpBack => self.retrace(Backward),
            Action::JumpForward => self.retrace(Forward),
            Action::ZoomIn | Action::ZoomOut => {
                self.bar.zoom(action == Action::ZoomIn, timeline.count())
            }

            Action::Why
                if let Some(expression) = self.panes.get(focused).expression(&self.debugger) =>
            {
                let context = self.debugger.source_context()?;
                let question = context.question(&context.value_of(&expression)?)?;
                self.ask_why(&expression, question);
            }
            Action::Line | Action::LineBack | Action::LineOver | Action::LineOverBack
                if !timeline.symbols().program().has_dwarf() =>
            {
                self.warn("No file has DWARF, so there are no source lines; build with -g.")
            }
            Action::Edit => self.ask_for_edit()?,
            Action::Branches | Action::Compare => self.list_branches(),
            Action::CopyCommand => self.copy_command_line()?,
            Action::Reload => self.reload()?,
            Action::Print => self.ask(Purpose::Print, ""),
            Action::Display => self.ask(Purpose::Display, ""),
            Action::Why => {
                let place = self.selected()?;
                self.ask_why(
                    &self.debugger.name_of(place),
                    self.debugger.question_about(place)?,
                );
            }
            Action::LastWhy => {
                let (title, chain) = self
                    .recall
                    .why
                    .as_ref()
                    .ok_or_else(|| eyre!("You have not asked why yet."))?;
                self.list = Some(lists::why(title, chain).selecting_event(self.debugger.cursor()));
            }
            Action::Explain => {
                let own = self.panes.get(focused).explanation(&self.debugger);
                self.list = Some(own.unwrap_or_else(|| lists::event_explanation(&self.debugger)));
            }
            Action::PreviousWrite => self.go_to_write(Backward)?,
            Action::NextWrite => self.go_to_write(Forward)?,
            Action::NextMatch => self.repeat_search(Forward)?,
            Action::PreviousMatch => self.repeat_search(Backward)?,
            Action::Findings => self.fulfil(Request::work("Collecting findings", |timeline| {
                lists::findings(timeline).map(Request::Show)
            }))?,
            Action::Remedy => self.apply_remedy()?,
            Action::ElfView => self.list = Some(lists::elf_view(timeline)?),

            Action::GoTo => self.ask(Purpose::GoTo, ""),
            Action::Search => self.ask(Purpose::Search, ""),
            Action::Filter => {
                let current = self.debugger.filter.as_ref().map(ToString::to_string);
                self.ask(Purpose::Filter, &current.unwrap_or_default());
            }
            Action::Break => self.ask(Purpose::Break, &self.suggested_breakpoint()),
            Action::Bookmark => self.ask(Purpose::Bookmark, ""),
            Action::Save => self.save_or_ask()?,
            Action::Command => self.ask(Purpose::Command, ""),
            Action::Breakpoints => self.list = Some(lists::breakpoints(&self.debugger.marks)),
            Action::Bookmarks => self.list = Some(lists::bookmarks(&self.debugger.marks.bookmarks)),

            Action::NextPane => self.move_focus(Forward),
            Action::PreviousPane => self.move_focus(Backward),
            Action::Up => self.scroll(focused, -1)?,
            Action::Down => self.scroll(focused, 1)?,
            Action::PageUp => self.scroll(focused, -page)?,
            Action::PageDown => self.scroll(focused, page)?,
            Action::HalfPageUp => self.scroll(focused, -page / 2)?,
            Action::HalfPageDown => self.scroll(focused, page / 2)?,
            Action::Maximise => self.arrangement.is_maximised ^= true,
            Action::Tour => self.toggle_tour()?,
            Action::Close => self.clear_one_thing(),
            _ => motion_of(action)
                .into_iter()
                .for_each(|motion| self.go(motion)),
        }
        Ok(())
    }

    fn quit(&mut self, settings: &Settings) {
        let is_confirmed = self.recall.is_warned && self.recall.action == Some(Action::Quit);
        match self.unsaved_work() {
            Some(bookmarks) if !is_confirmed => {
                self.recall.is_warned = true;
                let [save, quit] =
                    [Action::Save, Action::Quit].map(|action| settings.keymap.label(action));
                self.warn(format!(
                    "Your {bookmarks} are not saved. {save} saves the trace; {quit} again quits \
                     without them."
                ));
            }
            _ => self.has_quit = true,
        }
    }

    pub(super) fn ask(&mut self, purpose: Purpose, suggestion: &str) {
        self.prompt = Some(Prompt::new(purpose, suggestion));
    }

    /// Picking the picked core lets go of it.
    pub(super) fn pick_core(&mut self, number: usize) -> Result<()> {
        let core = self.debugger.core_numbered(number)?;
        if self.debugger.picked_core() == Some(core) {
            self.debugger.pick_core(None);
            self.say("The panes follow each event's core again.");
        } else {
            self.debugger.pick_core(Some(core));
            self.say(format!("The panes show core {core}."));
        }
        self.panes.follow(&self.debugger);
        Ok(())
    }

    /// Each press undoes one thing, the most fleeting first.
    fn clear_one_thing(&mut self) {
        if std::mem::take(&mut self.arrangement.is_maximised) {
            return;
        }
        let has_cleared = !self.panes.listing.cursor.is_home()
            || self.panes.hex.anchor.take().is_some()
            || self.bar.tracked.take().is_some()
            || !std::mem::replace(&mut self.panes.hex.is_following, true)
            || self.debugger.filter.take().is_some();
        match self.debugger.picked_core() {
            _ if has_cleared => {}
            Some(_) => self.debugger.pick_core(None),
            None => self.arrangement.focus = PaneId::Events,
        }
        self.panes.follow(&self.debugger);
    }

    pub(super) fn scroll(&mut self, pane: PaneId, rows: i32) -> Result<()> {
        let request = match self.debugger.past_damage(Direction::of(rows)) {
            Some(index) => Request::Seek(index),
            None => self.panes.get_mut(pane).scroll(rows, &self.debugger)?,
        };
        self.fulfil(request)
    }
}
