//! A core's MPU: its entries as a table, and all of memory as a map.

use super::pane::Keypress;
use super::rows::RowCursor;
use super::{Pane, registers};
use crate::tui::action::Hint;
use crate::tui::content::{ClickTarget, Content, Scene};
use crate::tui::drawings::map;
use crate::tui::drawings::mpu::written_entry;
use crate::tui::lists::{self, List};
use crate::tui::request::Request;
use crate::tui::theme::Ink;
use color_eyre::eyre::Result;
use q7dbg::isa::mpu::{ENTRIES, EntryId, Ring};
use q7dbg::model::{Place, Register};
use q7dbg::query::Direction;
use q7dbg::session::Debugger;
use q7dbg::trace::TraceError;

use q7dbg::address::Addr;
use q7dbg::isa::mpu::{Access, Attributes, Match};
use q7dbg::model::event::{Effect, Event};
use ratatui::text::Line;

#[derive(Default)]
pub struct MpuPane {
    cursor: RowCursor,
    /// Whether the cursor has been put on the entry that the event is about.
    is_placed: bool,
}

impl Pane for MpuPane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError> {
        let lookup = |address| {
            scene
                .core()
                .mpu()
                .lookup(address, scene.timeline().target().mpu_overlap)
        };
        let access = current_access(scene);
        let number = |address| {
            if let Match::Entry(entry) = lookup(address) {
                Some(entry.index())
            } else {
                None
            }
        };
        let matched = access.and_then(|(_, address)| number(address));
        if !std::mem::replace(&mut self.is_placed, true) {
            self.cursor.row = written_entry(scene).or(matched).unwrap_or(self.cursor.row);
        }
        let dram = scene.timeline().target().dram;
        let starts = scene
            .core()
            .mpu()
            .entries
            .iter()
            .map(|entry| entry.start)
            .filter(|&start| dram.contains(start));
        let numbers =
            std::collections::BTreeSet::from_iter(starts.chain([dram.base]).filter_map(number));
        let subject = match numbers.first().zip(numbers.last()) {
            Some((first, last)) if first != last => {
                format!("DRAM: entries {first}-{last}; at {}", dram.base)
            }
            _ => format!("DRAM, at {}", dram.base),
        };
        let mut lines = vec![summary(scene, subject, lookup(dram.base))];
        lines.extend(access.map(|(access, address)| {
            summary(scene, format!("→ {access} at {address}"), lookup(address))
        }));
        let below = Scene {
            height: scene.height.saturating_sub(lines.len()),
            ..*scene
        };
        let mut content = self.cursor.selectable_among(&below, ENTRIES, |number| {
            entry(scene, number, matched == Some(number))
        });
        content
            .targets
            .iter_mut()
            .for_each(|(area, _)| area.y += lines.len() as u16);
        lines.append(&mut content.lines);
        lines.push(map(scene));
        Ok(Content {
            title: format!("core {}", scene.debugger.core()),
            wanted: Some(ENTRIES + 3),
            lines,
            ..content
        })
    }

    fn follow(&mut self, _: &Debugger) {
        self.is_placed = false;
    }

    fn scroll(&mut self, rows: i32, _: &Debugger) -> Result<Request> {
        self.cursor.move_within(rows, ENTRIES);
        Ok(Request::Nothing)
    }

    fn perform(&mut self, input: Keypress, _: &Debugger) -> Result<Option<Request>> {
        Ok(input
            .is_confirm()
            .then_some(Request::GoToWrite(Direction::Backward)))
    }

    fn click(&mut self, target: ClickTarget) {
        self.cursor.click(target);
    }

    fn selection(&self, debugger: &Debugger) -> Option<Place> {
        let entry = EntryId::numbered(self.cursor.row)?;
        Some(Place::Register(debugger.core(), Register::MpuEntry(entry)))
    }

    fn breakpoint(&self, debugger: &Debugger) -> Option<String> {
        Some(format!("mpu-write core:{}", debugger.core()))
    }

    fn explanation(&self, _: &Debugger) -> Option<List> {
        Some(lists::terms(Vec::new(), &["MPU"]))
    }

    fn hints(&self) -> Option<&'static [Hint]> {
        Some(registers::HINTS)
    }
}

/// The load or the store that the event makes on the shown core, or else its fetch.
fn current_access(scene: &Scene) -> Option<(Access, Addr)> {
    let event =
        Some(&*scene.moment.event).filter(|event| event.core() == Some(scene.debugger.core()))?;
    let data = |effect| match effect {
        Effect::Load { address, .. } | Effect::Read { address, .. } => {
            Some((Access::Load, address))
        }
        Effect::Store { address, .. } | Effect::StoreWide { address, .. } => {
            Some((Access::Store, address))
        }
        _ => None,
    };
    match event {
        Event::Step(step) => step
            .effects()
            .find_map(data)
            .or(Some((Access::Fetch, step.pc))),
        Event::Fault(fault)
            if let q7dbg::model::event::FaultCause::MpuRights { access, .. } = fault.cause =>
        {
            Some((access, fault.address))
        }
        _ => None,
    }
}

/// The rights are those of the kernel ring, with the user ring's in short where it has any, so that a row fits 80 columns.
fn in_words(attributes: Attributes) -> String {
    let user = Some(attributes.rights(Ring::User)).filter(|&rights| rights != Default::default());
    let user = user
        .map(|rights| format!("; user {rights}"))
        .unwrap_or_default();
    format!(
        "{}; {}{user}",
        attributes.rights(Ring::Kernel).words(),
        attributes.memory_type()
    )
}

fn summary(scene: &Scene, subject: String, found: Match) -> Line<'static> {
    let entry = match found {
        Match::Entry(entry) => format!("entry {entry}"),
        Match::Background => "no entry".into(),
        Match::Double(one, other) => format!("both entry {one} and entry {other}, which faults"),
    };
    let words = scene
        .core()
        .mpu()
        .attributes(found)
        .map(|own| format!(": {}", in_words(own)));
    row![
        format!("{subject}, "),
        scene.theme.value(entry),
        words.unwrap_or_default()
    ]
}

fn entry(scene: &Scene, number: usize, is_matched: bool) -> Line<'static> {
    let mpu = scene.core().mpu();
    let own = mpu.entries[number];
    let (mark, ink) = match () {
        _ if written_entry(scene) == Some(number) => ('*', Ink::Changed),
        _ if is_matched => ('→', Ink::Value),
        _ if mpu.is_enabled(number) => (' ', Ink::Text),
        _ => (' ', Ink::Dim),
    };
    let range = mpu
        .bounds_of(number)
        .map_or(format!("{:08x}, empty  ", own.start.0), |(first, last)| {
            format!("{:08x}-{:08x}", first.0, last.0)
        });
    let state = if mpu.is_enabled(number) {
        in_words(own.attributes)
    } else {
        "off".into()
    };
    row![
        scene
            .theme
            .paint(ink, format!("{mark}{number:2} {range} {state}"))
    ]
}
