//! Which panes are on the screen, and where. Panes that share a slot are tabs.

use super::Session;
use super::panes::Target;
use q7dbg::debugger::Moment;
use q7dbg::model::event::FindingCode;
use q7dbg::model::event::{Event, FaultCause, Kind, Phase, Rejection, Stop, StopReason};
use q7dbg::query::Direction;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Position, Rect};

/// From here on panes stand side by side, in boxes.
const WIDE: u16 = 110;
const TALL: u16 = 22;
/// The widest drawing, and its box.
const DETAIL_WIDTH: u16 = 66;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "lowercase")]
pub enum PaneId {
    Events,
    Detail,
    Hex,
    Listing,
    Registers,
    #[strum(to_string = "MPU")]
    Mpu,
    Stack,
    Cores,
    Host,
    Console,
}

#[derive(Clone)]
pub struct Slot {
    pub area: Rect,
    pub tabs: Vec<PaneId>,
    pub shown: PaneId,
    /// Without a box it has only a rule on top.
    pub is_boxed: bool,
    /// What a click on each part of it means.
    pub targets: Vec<(Rect, Target)>,
}

/// What the user has chosen about the layout, and how it last came out.
pub struct Arrangement {
    pub focus: PaneId,
    pub is_maximised: bool,
    pub slots: Vec<Slot>,
}

impl Default for Arrangement {
    fn default() -> Self {
        Self {
            focus: PaneId::Events,
            is_maximised: false,
            slots: Vec::new(),
        }
    }
}

impl Arrangement {
    pub fn maximise(&mut self, pane: PaneId) {
        self.focus = pane;
        self.is_maximised = true;
    }

    pub fn slot_at(&self, at: Position) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.area.contains(at))
    }

    /// How many rows a page of `pane` has.
    pub fn page_of(&self, pane: PaneId) -> i32 {
        let slot = self.slots.iter().find(|slot| slot.tabs.contains(&pane));
        slot.map_or(1, |slot| i32::from(slot.inner().height).max(2))
    }
}

impl Slot {
    pub fn target_at(&self, at: Position) -> Option<Target> {
        let found = self.targets.iter().find(|(area, _)| area.contains(at));
        found.map(|&(_, target)| target)
    }
    pub fn inner(&self) -> Rect {
        if self.is_boxed {
            self.area.inner(Margin::new(2, 1))
        } else {
            Rect {
                y: self.area.y + 1,
                height: self.area.height.saturating_sub(1),
                ..self.area
            }
            .inner(Margin::new(1, 0))
        }
    }
}

impl Session {
    fn phase(&self) -> Phase {
        self.debugger
            .moment()
            .map(|moment| moment.after.phase)
            .unwrap_or_default()
    }

    pub(super) fn is_on_device(&self) -> bool {
        let is_a_cores = |moment: &Moment| {
            moment.event.core().is_some()
                && (moment.event.pc().is_some() || moment.event.depth() > 0)
        };
        matches!(self.phase(), Phase::Boot | Phase::Dispatch)
            || self.debugger.moment().is_ok_and(is_a_cores)
    }

    /// In the order in which Tab visits them.
    pub(super) fn visible_panes(&self) -> Vec<PaneId> {
        use PaneId::*;
        match self.tour_panes() {
            Some(panes) => panes.to_vec(),
            None if self.phase() == Phase::Prelink => vec![Events, Detail, Hex, Listing],
            None if self.is_on_device() && self.debugger.timeline().has_console() => vec![
                Events, Detail, Listing, Registers, Stack, Console, Hex, Mpu, Cores, Host,
            ],
            None if self.is_on_device() => vec![
                Events, Detail, Listing, Registers, Stack, Hex, Mpu, Cores, Host,
            ],
            None => vec![Events, Detail, Hex, Host, Cores, Registers, Mpu, Listing],
        }
    }

    /// The pane that has the focus, among those on the screen.
    pub(super) fn focused(&self) -> PaneId {
        let panes = self.visible_panes();
        let focus = self.arrangement.focus;
        if panes.contains(&focus) {
            focus
        } else {
            panes.first().copied().unwrap_or(PaneId::Events)
        }
    }

    pub(super) fn move_focus(&mut self, direction: Direction) {
        let panes = self.visible_panes();
        let focused = self.focused();
        let twice_round = direction.order(panes.iter().chain(&panes));
        let next = twice_round.skip_while(|&&pane| pane != focused).nth(1);
        self.arrangement.focus = next.copied().unwrap_or(focused);
    }

    /// True all through a loop that writes entries, so that the tabs do not flicker in it.
    fn is_about_the_mpu(&self) -> bool {
        const NEAR: u64 = 12;
        let is_about = |event: &Event| match event {
            Event::Fault(fault) => matches!(
                fault.cause,
                FaultCause::MpuRights { .. } | FaultCause::MpuDoubleMatch(..)
            ),
            other => other.kind() == Kind::MpuWrite,
        };
        let cursor = self.debugger.cursor();
        let near = cursor.around(NEAR);
        self.debugger
            .timeline()
            .chunk(cursor)
            .is_ok_and(|chunk| chunk.within(near).any(|(_, event)| is_about(event)))
    }

    /// Of some tabs: the focused one, else the one that says most about the event, else the first.
    fn tab_to_show(&self, tabs: &[PaneId]) -> PaneId {
        let fitting: &[PaneId] = match self.debugger.moment().map(|moment| &*moment.event) {
            Ok(
                Event::Firmware(_)
                | Event::Request(_)
                | Event::Reply(_)
                | Event::Spill(_)
                | Event::Fill(_),
            ) => &[PaneId::Hex],
            Ok(Event::Status(rejection)) if matches!(**rejection, Rejection::HeaderOrder(..)) => {
                &[PaneId::Listing]
            }
            Ok(Event::Console(_)) => &[PaneId::Console],
            Ok(Event::Stop(Stop {
                reason: StopReason::Polling,
                ..
            })) if self.debugger.timeline().target().cores == 1 => &[PaneId::Listing, PaneId::Hex],
            Ok(Event::Finding(finding)) if finding.code() == FindingCode::SpinWait => {
                &[PaneId::Cores]
            }
            Ok(Event::Input(_) | Event::Memset(_) | Event::Copy(_)) => &[PaneId::Hex],
            Ok(Event::Release(_) | Event::KernelCall(_) | Event::KernelEnd(_)) => &[PaneId::Cores],
            Ok(Event::Stage(_)) => &[PaneId::Host],
            Ok(Event::Claim(_)) => &[PaneId::Hex, PaneId::Cores],
            Ok(Event::Start { .. } | Event::Stop(_)) => &[PaneId::Listing, PaneId::Cores],
            _ if self.is_about_the_mpu() => &[PaneId::Listing, PaneId::Mpu],
            _ => &[],
        };
        [self.focused()]
            .iter()
            .chain(fitting)
            .chain(tabs)
            .find(|pane| tabs.contains(pane))
            .copied()
            .unwrap_or(PaneId::Events)
    }

    pub(super) fn arrange(&self, area: Rect) -> Vec<Slot> {
        use PaneId::*;
        let panes = self.visible_panes();
        let is_wide = area.width >= WIDE && area.height >= TALL;
        let columns = |area: Rect| {
            Layout::horizontal([Fill(1), Length(DETAIL_WIDTH.max(area.width / 20 * 9))])
                .areas::<2>(area)
        };
        let slots: Vec<(Rect, Vec<PaneId>)> = if self.arrangement.is_maximised || area.height < 9 {
            vec![(area, panes)]
        } else if self.tour_panes().is_some() {
            let share = |pane: &PaneId| match pane {
                Events | Hex => Fill(2),
                Cores | Registers | Host => Fill(4),
                _ => Fill(3),
            };
            Layout::vertical(panes.iter().map(share))
                .split(area)
                .iter()
                .zip(panes)
                .map(|(&area, pane)| (area, vec![pane]))
                .collect()
        } else if !is_wide {
            let shares = if self.is_on_device() {
                [Fill(5), Fill(7), Fill(8)]
            } else {
                [Fill(5), Fill(9), Fill(6)]
            };
            let [events, detail, rest] = Layout::vertical(shares).areas(area);
            vec![
                (events, vec![Events]),
                (detail, vec![Detail]),
                (rest, panes[2..].to_vec()),
            ]
        } else if self.is_on_device() {
            let [left, right] = columns(area);
            let [events, listing, stack] =
                Layout::vertical([Fill(12), Fill(14), Fill(6)]).areas(left);
            let [detail, registers, rest] =
                Layout::vertical([Fill(12), Fill(9), Fill(11)]).areas(right);
            let singles = [
                (events, Events),
                (detail, Detail),
                (listing, Listing),
                (registers, Registers),
                (stack, Stack),
            ];
            singles
                .map(|(area, pane)| (area, vec![pane]))
                .into_iter()
                .chain([(rest, panes[5..].to_vec())])
                .collect()
        } else {
            let [top, bottom] = Layout::vertical([Fill(9), Fill(7)]).areas(area);
            let [events, detail] = columns(top);
            let mut slots = vec![(bottom, vec![Hex, Listing])];
            if self.phase() != Phase::Prelink {
                let [hex, rest] = Layout::horizontal([Fill(1), Length(54)]).areas(bottom);
                slots = vec![(hex, vec![Hex]), (rest, panes[3..].to_vec())];
            }
            [vec![(events, vec![Events]), (detail, vec![Detail])], slots].concat()
        };
        let slot = |(area, tabs): (Rect, Vec<PaneId>)| Slot {
            area,
            shown: self.tab_to_show(&tabs),
            tabs,
            is_boxed: is_wide,
            targets: Vec::new(),
        };
        slots.into_iter().map(slot).collect()
    }
}
