//! What the mouse does in a session.

use super::Session;
use super::layout::Slot;
use super::panes::Target;
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use q7dbg::query::Direction::{Backward, Forward};
use ratatui::layout::Position;

const WHEEL_ROWS: i32 = 3;

impl Session {
    pub fn mouse(&mut self, mouse: MouseEvent) {
        if self.prompt.is_some() || self.is_busy() {
            return;
        }
        (self.notice, self.last_action) = (None, None);
        if let Some(list) = &mut self.list {
            if let Some(choice) = list.mouse(mouse) {
                self.choose(choice);
            }
            return;
        }
        let at = Position::new(mouse.column, mouse.row);
        let slot = self.slots.iter().find(|slot| slot.area.contains(at)).cloned();
        match (mouse.kind, slot) {
            (MouseEventKind::Drag(MouseButton::Left), _) if self.bar.is_dragged => self.seek(self.bar.event_at(at.x)),
            (MouseEventKind::Down(MouseButton::Left), slot) => {
                (self.playing, self.bar.is_dragged) = (None, self.bar.area.contains(at));
                match slot {
                    Some(slot) => self.click(&slot, at),
                    None if self.bar.is_dragged => self.jump(self.bar.event_at(at.x)),
                    None => {}
                }
            }
            (MouseEventKind::ScrollUp, Some(slot)) => self.scroll(slot.shown, -WHEEL_ROWS),
            (MouseEventKind::ScrollDown, Some(slot)) => self.scroll(slot.shown, WHEEL_ROWS),
            (MouseEventKind::ScrollUp, None) => self.step(Backward),
            (MouseEventKind::ScrollDown, None) => self.step(Forward),
            _ => {}
        }
    }

    fn click(&mut self, slot: &Slot, at: Position) {
        self.focus = slot.shown;
        match slot.targets.iter().find(|(area, _)| area.contains(at)).map(|&(_, target)| target) {
            Some(Target::Tab(pane)) => self.focus = pane,
            Some(Target::Event(index)) => self.seek(index),
            Some(Target::Row(row)) => _ = self.rows.insert(slot.shown, row),
            Some(Target::Code(spot)) => self.code.select(spot),
            Some(Target::Byte(address)) => {
                (self.hex.cursor, self.hex.anchor, self.hex.is_following) = (address, None, false)
            }
            None => {}
        }
    }
}
