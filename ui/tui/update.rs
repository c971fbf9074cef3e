//! What keys do in a session.

use super::action::Action;
use super::keymap::Key;
use super::layout::Pane;
use super::lists::{self, Subject};
use super::prompt::{Prompt, Purpose};
use super::session::Playing;
use super::{Session, Settings, panes};
use color_eyre::eyre::{Result, eyre};
use q7dbg::address::CoreId;
use q7dbg::query::Direction::{Backward, Forward};
use q7dbg::query::{Query, Stride};
use q7dbg::trace::TraceError;
use std::time::Instant;

impl Session {
    pub fn key(&mut self, key: Key, settings: &mut Settings) {
        self.notice = None;
        if self.prompt.is_some() {
            return self.edit_prompt(key, settings);
        }
        if self.list.as_mut().is_some_and(|list| list.type_key(key)) {
            return;
        }
        let Some(action) = settings.keymap.action(key) else { return };
        let outcome = if self.list.is_some() {
            self.perform_in_list(action, settings)
        } else {
            self.perform(action, key, settings)
        };
        self.report(outcome);
        self.last_action = Some(action);
    }

    fn perform_in_list(&mut self, action: Action, settings: &mut Settings) -> Result<()> {
        let Some(list) = &mut self.list else { return Ok(()) };
        match (action, list.subject) {
            (Action::Close | Action::Quit | Action::Help, _) => self.list = None,
            (Action::Theme, _) => settings.next_theme()?,
            (Action::Delete, Subject::Breakpoints) if list.selected < self.breakpoints.len() => {
                self.breakpoints.remove(list.selected);
                *list = lists::breakpoints(&self.breakpoints).selecting(list.selected);
            }
            (Action::Delete, Subject::Bookmarks) if list.selected < self.bookmarks.len() => {
                self.bookmarks.remove(list.selected);
                *list = lists::bookmarks(&self.bookmarks).selecting(list.selected);
            }
            _ => {
                if let Some(choice) = list.perform(action) {
                    self.choose(choice);
                }
            }
        }
        Ok(())
    }

    fn perform(&mut self, action: Action, key: Key, settings: &mut Settings) -> Result<()> {
        let was_playing = self.playing.take();
        if self.perform_in_code(action)? {
            return Ok(());
        }
        let page = self
            .slots
            .iter()
            .find(|slot| slot.tabs.contains(&self.focused()))
            .map_or(1, |slot| i32::from(slot.inner().height).max(2));
        let follows_write = matches!(self.last_action, Some(Action::PreviousWrite | Action::NextWrite));
        match action {
            Action::StepBack => self.step(Backward),
            Action::Step => self.step(Forward),
            Action::First => self.jump(0),
            Action::Last => self.jump(self.timeline.last()),
            Action::PreviousPhase => self.jump_to_phase(Backward),
            Action::NextPhase => self.jump_to_phase(Forward),
            Action::Play | Action::PlayBack if was_playing.is_some() => {}
            Action::Play => self.playing = Some(Playing { direction: Forward, last_step: Instant::now() }),
            Action::PlayBack => self.playing = Some(Playing { direction: Backward, last_step: Instant::now() }),
            Action::JumpBack => self.retrace(Backward),
            Action::JumpForward => self.retrace(Forward),
            Action::ZoomIn | Action::ZoomOut => {
                self.bar.zoom(action == Action::ZoomIn, self.timeline.count());
                self.playing = was_playing;
            }

            Action::Instruction => self.stride(Stride::Instruction, Forward),
            Action::InstructionBack => self.stride(Stride::Instruction, Backward),
            Action::Over => self.stride(Stride::Over, Forward),
            Action::OverBack => self.stride(Stride::Over, Backward),
            Action::Out => self.stride(Stride::Out, Forward),
            Action::OutBack => self.stride(Stride::Out, Backward),
            Action::PickCore => {
                self.pick_core(settings.keymap.keys(action).position(|bound| bound == key).unwrap_or(0))?
            }
            Action::Fold => {
                self.folds = !self.folds;
                self.say(if self.folds { "Calls and loops are folded." } else { "Every event has a row of its own." });
            }

            Action::Why => self.ask_why(self.selected()?),
            Action::LastWhy => {
                let (title, chain) = self.last_why.as_ref().ok_or_else(|| eyre!("You have not asked why yet."))?;
                self.list = Some(lists::why(title, chain).selecting_event(self.cursor));
            }
            Action::Explain => self.list = Some(self.explanation()),
            Action::PreviousWrite => self.jump_to_write(Backward, follows_write)?,
            Action::NextWrite => self.jump_to_write(Forward, follows_write)?,
            Action::NextMatch => self.repeat_search(Forward)?,
            Action::PreviousMatch => self.repeat_search(Backward)?,
            Action::Findings => self.list_findings(),
            Action::Remedy => self.apply_remedy()?,
            Action::ElfView => self.list = Some(lists::elf_view(&self.timeline)?),

            Action::GoTo => self.ask(if self.focused() == Pane::Hex { Purpose::Address } else { Purpose::GoTo }, ""),
            Action::Search => self.ask(if self.focused() == Pane::Hex { Purpose::Bytes } else { Purpose::Search }, ""),
            Action::Filter => {
                self.ask(Purpose::Filter, &self.filter.as_ref().map(ToString::to_string).unwrap_or_default())
            }
            Action::Break => self.ask(Purpose::Break, &self.suggested_breakpoint()),
            Action::Bookmark => self.ask(Purpose::Bookmark, ""),
            Action::Save => self.ask(Purpose::Save, &self.suggested_trace_name()),
            Action::Command => self.ask(Purpose::Command, ""),

            Action::Breakpoints => self.list = Some(lists::breakpoints(&self.breakpoints)),
            Action::Bookmarks => self.list = Some(lists::bookmarks(&self.bookmarks)),
            Action::Continue => self.continue_to_breakpoint(Forward),
            Action::ContinueBack => self.continue_to_breakpoint(Backward),

            Action::NextPane | Action::PreviousPane => {
                let panes = self.panes();
                let step = if action == Action::NextPane { 1 } else { panes.len() - 1 };
                self.focus =
                    panes[(panes.iter().position(|&pane| pane == self.focused()).unwrap_or(0) + step) % panes.len()];
                self.playing = was_playing;
            }
            Action::Up => self.scroll(self.focused(), -1),
            Action::Down => self.scroll(self.focused(), 1),
            Action::PageUp => self.scroll(self.focused(), -page),
            Action::PageDown => self.scroll(self.focused(), page),
            Action::HalfPageUp => self.scroll(self.focused(), -page / 2),
            Action::HalfPageDown => self.scroll(self.focused(), page / 2),
            Action::Maximise => self.is_maximised = !self.is_maximised,
            Action::Confirm if self.is_touring() => self.advance_tour(),
            Action::Confirm => self.open_row()?,
            Action::Delete | Action::Symbols | Action::Callers | Action::References | Action::NextExecution => {}

            Action::ByteLeft | Action::ByteRight | Action::Select | Action::NextSpace => self.work_on_bytes(action),
            Action::Pin => {
                self.hex.pin = self.hex.pin.xor(Some(self.cursor));
                self.say(self.hex.pin.map_or("Before is the previous event again.".into(), |pin| {
                    format!("Before is pinned at event {pin}.")
                }));
            }
            Action::PreviousChange => self.find_change(Backward),
            Action::NextChange => self.find_change(Forward),

            Action::Theme => {
                settings.next_theme()?;
                self.say(format!("Theme: {}", settings.theme.name));
                self.playing = was_playing;
            }
            Action::Tour => self.toggle_tour()?,
            Action::TourBack => self.previous_tour_step(),
            Action::Help => self.list = Some(lists::help(&settings.keymap)),
            Action::Close if was_playing.is_none() => self.clear_one_thing(),
            Action::Close => {}
            Action::Quit => match self.unsaved_bookmarks().filter(|_| self.last_action != Some(Action::Quit)) {
                Some(bookmarks) => {
                    let [save, quit] = [Action::Save, Action::Quit].map(|action| settings.keymap.label(action));
                    self.warn(format!(
                        "Your {bookmarks} are not saved. {save} saves the trace; {quit} again quits without them."
                    ));
                }
                None => self.has_quit = true,
            },
            Action::Abort => self.has_quit = true,
        }
        Ok(())
    }

    pub(super) fn ask(&mut self, purpose: Purpose, suggestion: &str) {
        self.prompt = Some(Prompt::new(purpose, suggestion));
    }

    pub(super) fn pick_core(&mut self, number: usize) -> Result<()> {
        let cores = self.timeline.target().cores;
        let core = CoreId::first(cores).nth(number).ok_or_else(|| eyre!("This run has cores 0 to {}.", cores - 1))?;
        self.picked_core = Some(core).filter(|_| self.picked_core != Some(core));
        self.seek(self.cursor);
        self.say(
            self.picked_core.map_or("The panes follow each event's core again.".into(), |core| {
                format!("The panes show core {core}.")
            }),
        );
        Ok(())
    }

    pub(super) fn list_findings(&mut self) {
        self.spawn(Some("Collecting findings"), lists::findings, |session, list| session.list = Some(list));
    }

    /// Each press undoes one thing, the most fleeting first.
    fn clear_one_thing(&mut self) {
        if std::mem::take(&mut self.is_maximised) {
            return;
        }
        let cleared = !self.code.is_home()
            || self.hex.anchor.take().is_some()
            || self.tracked.take().is_some()
            || !std::mem::replace(&mut self.hex.is_following, true)
            || self.filter.take().is_some()
            || self.picked_core.take().is_some();
        if !cleared {
            self.focus = Pane::Events;
        }
        self.seek(self.cursor);
    }

    pub(super) fn scroll(&mut self, pane: Pane, rows: i32) {
        let Ok(moment) = &self.moment else { return self.move_past_damage(rows) };
        let last = match pane {
            Pane::Events => return self.move_by_rows(rows),
            Pane::Hex => {
                return self.hex.move_by(i64::from(rows) * i64::from(self.hex.row_size), &self.timeline, &moment.after);
            }
            Pane::Listing => {
                let moved = self.browse(|cursor, code| Ok(cursor.move_by(code, rows)?));
                return self.report(moved);
            }
            Pane::Registers => panes::registers::COUNT - 1,
            Pane::Mpu => 15,
            Pane::Stack => moment.after.core(self.core()).calls().count() as i32 - 1,
            Pane::Cores => i32::from(self.timeline.target().cores) - 1,
            // These know their length only when they are drawn.
            Pane::Detail | Pane::Host => i32::MAX,
        };
        self.rows.insert(pane, self.row(pane).saturating_add(rows).min(last).max(0));
    }

    fn move_past_damage(&mut self, rows: i32) {
        if let Err(TraceError::DamagedEvents { events, .. }) = &self.moment {
            self.seek(if rows > 0 { events.end } else { events.start.saturating_sub(1) });
        }
    }

    fn work_on_bytes(&mut self, action: Action) {
        let Ok(moment) = &self.moment else { return };
        match action {
            Action::ByteLeft => self.hex.move_by(-1, &self.timeline, &moment.after),
            Action::ByteRight => self.hex.move_by(1, &self.timeline, &moment.after),
            Action::Select => {
                (self.hex.anchor, self.hex.is_following) = (self.hex.anchor.xor(Some(self.hex.cursor)), false)
            }
            _ => self.hex.next_space(&self.timeline, &moment.after),
        }
        self.focus = Pane::Hex;
    }

    fn open_row(&mut self) -> Result<()> {
        let (pane, row) = (self.focused(), self.row(self.focused()) as usize);
        match (pane, &self.moment) {
            (Pane::Events, _) => self.step(Forward),
            (Pane::Hex, _) => {
                self.hex.is_following = true;
                self.seek(self.cursor);
            }
            (Pane::Stack, Ok(moment)) => {
                let call = moment.after.core(self.core()).calls().nth(row).map(|call| call.event);
                self.jump(call.unwrap_or(self.cursor));
            }
            (Pane::Cores, _) => {
                self.choose(lists::Choice::First(Query::parse(&format!("start core:{row}"), &self.timeline)?))
            }
            (Pane::Registers | Pane::Mpu, _) => self.jump_to_write(Backward, false)?,

            _ => {}
        }
        Ok(())
    }
}
