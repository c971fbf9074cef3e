//! What the mouse does in a session.

use super::Session;
use super::layout::Slot;
use super::panes::Target;
use color_eyre::eyre::Result;
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use q7dbg::query::Direction::{Backward, Forward};
use q7dbg::session::Motion;
use ratatui::layout::Position;

pub const WHEEL_ROWS: i32 = 3;

impl Session {
    pub fn mouse(&mut self, mouse: MouseEvent) {
        if self.prompt.is_some() || self.is_busy() {
            return;
        }
        self.notice = None;
        self.recall.action = None;
        if let Some(list) = &mut self.list {
            return list
                .mouse(mouse)
                .into_iter()
                .for_each(|choice| self.choose(choice));
        }
        let outcome = self.point(mouse.kind, Position::new(mouse.column, mouse.row));
        self.report(outcome);
    }

    fn point(&mut self, kind: MouseEventKind, at: Position) -> Result<()> {
        match (kind, self.arrangement.slot_at(at).cloned()) {
            (MouseEventKind::Drag(MouseButton::Left), _) if self.bar.is_dragged => {
                self.seek(self.bar.event_at(at.x))
            }
            (MouseEventKind::Down(MouseButton::Left), slot) => {
                self.player.stop();
                self.bar.is_dragged = self.bar.area.contains(at);
                match slot {
                    Some(slot) => self.click(&slot, at),
                    None if self.bar.is_dragged => self.jump(self.bar.event_at(at.x)),
                    None => {}
                }
            }
            (MouseEventKind::ScrollUp, Some(slot)) => self.scroll(slot.shown, -WHEEL_ROWS)?,
            (MouseEventKind::ScrollDown, Some(slot)) => self.scroll(slot.shown, WHEEL_ROWS)?,
            (MouseEventKind::ScrollUp, None) => self.go(Motion::Step(Backward)),
            (MouseEventKind::ScrollDown, None) => self.go(Motion::Step(Forward)),
            _ => {}
        }
        Ok(())
    }

    fn click(&mut self, slot: &Slot, at: Position) {
        self.arrangement.focus = slot.shown;
        match slot.target_at(at) {
            Some(Target::Tab(pane)) => self.arrangement.focus = pane,
            Some(Target::Event(index)) => self.seek(index),
            Some(target) => self.panes.get_mut(slot.shown).click(target),
            None => {}
        }
    }
}
