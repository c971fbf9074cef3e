//! Which panes are on the screen, and where. Panes that share a slot are tabs.

use super::activity::Task;
use super::content::{ClickTarget, PaneId};
use super::floor_plan::{Band, FloorPlan, Part};
use super::panes::source;
use q7dbg::model::event::{
    Event, FaultCause, FindingCode, Kind, Phase, Rejection, Stop, StopReason,
};
use q7dbg::query::Direction;
use q7dbg::session::{Debugger, Moment};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout as Split, Margin, Position, Rect};

/// The narrowest screen on which panes stand side by side, in boxes.
const WIDE: u16 = 110;
const TALL: u16 = 22;
/// The width of the widest drawing, including its box.
const DETAIL_WIDTH: u16 = 66;

#[derive(Clone)]
pub struct PaneSlot {
    pub area: Rect,
    pub tabs: Vec<PaneId>,
    pub shown: PaneId,
    /// Whether the slot has a box around it. Otherwise it has only a rule on top.
    pub is_boxed: bool,
    /// What a click on each part of the slot means.
    pub targets: Vec<(Rect, ClickTarget)>,
}

/// What the user has chosen about the layout, and how it last came out.
pub struct Arrangement {
    pub focus: PaneId,
    pub is_maximised: bool,
    /// The panes that the user has opened by name. Each has a tab from then on, wherever the cursor is.
    summoned: Vec<PaneId>,
    /// The panes that have had the focus, the latest first. Each stays in sight until another of its slot has it.
    seen: Vec<PaneId>,
    /// Whether the run has a source file that can be found. Asking reads the DWARF, so that waits until it matters.
    has_source: std::cell::OnceCell<bool>,
    pub slots: Vec<PaneSlot>,
}

impl Default for Arrangement {
    fn default() -> Self {
        Self {
            focus: PaneId::Events,
            is_maximised: false,
            summoned: Vec::new(),
            seen: Vec::new(),
            has_source: Default::default(),
            slots: Vec::new(),
        }
    }
}

impl Arrangement {
    pub fn maximise(&mut self, pane: PaneId) {
        self.focus = pane;
        self.is_maximised = true;
    }

    pub fn note_focus(&mut self, pane: PaneId) {
        self.seen.retain(|&own| own != pane);
        self.seen.insert(0, pane);
    }

    /// Gives the event list the focus, or else lets the tabs follow the events again.
    pub fn relax(&mut self) {
        if std::mem::replace(&mut self.focus, PaneId::Events) == PaneId::Events {
            self.seen.clear();
        }
    }

    pub fn summon(&mut self, pane: PaneId) {
        self.focus = pane;
        if !self.summoned.contains(&pane) {
            self.summoned.push(pane);
        }
    }

    pub fn slot_at(&self, at: Position) -> Option<&PaneSlot> {
        self.slots.iter().find(|slot| slot.area.contains(at))
    }

    /// How many rows a page of `pane` has.
    pub fn page_of(&self, pane: PaneId) -> i32 {
        let slot = self.slots.iter().find(|slot| slot.tabs.contains(&pane));
        slot.map_or(1, |slot| i32::from(slot.inner().height).max(2))
    }
}

impl PaneSlot {
    pub fn target_at(&self, at: Position) -> Option<ClickTarget> {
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

/// Works out where the panes go, from what the cursor is at and what the user has chosen.
pub struct Layout<'a> {
    pub debugger: &'a Debugger,
    pub arrangement: &'a Arrangement,
    /// The panes that a walkthrough's step asks for.
    pub tour_panes: Option<&'a [PaneId]>,
}

impl Layout<'_> {
    fn phase(&self) -> Phase {
        self.debugger
            .moment()
            .map(|moment| moment.after.phase)
            .unwrap_or_default()
    }

    pub fn is_on_device(&self) -> bool {
        let is_a_cores = |moment: &Moment| {
            moment.event.core().is_some()
                && (moment.event.pc().is_some() || moment.event.depth() > 0)
        };
        matches!(self.phase(), Phase::Boot | Phase::Dispatch)
            || self.debugger.moment().is_ok_and(is_a_cores)
    }

    pub fn activity(&self) -> Task {
        let has_source = || {
            source::current_line(self.debugger)
                .is_some_and(|line| self.debugger.source_of(&line).is_some())
        };
        match self.phase() {
            _ if !self.is_on_device() => Task::Loading,
            _ if self.has_started() && has_source() => Task::ReadingC,
            Phase::Dispatch if self.debugger.timeline().target().runtime.is_some() => {
                Task::RunningKernel
            }
            _ => Task::Booting,
        }
    }

    fn plan(&self) -> FloorPlan {
        match self.phase() {
            Phase::Prelink | Phase::Stage => FloorPlan::Prelink,
            _ if *self
                .arrangement
                .has_source
                .get_or_init(|| self.debugger.has_source()) =>
            {
                FloorPlan::Source
            }
            _ => FloorPlan::Assembly,
        }
    }

    fn has_started(&self) -> bool {
        self.debugger
            .core_state()
            .is_ok_and(|core| core.instructions > 0)
    }

    fn has_anything_for(&self, pane: PaneId) -> bool {
        let timeline = self.debugger.timeline();
        let has_dwarf = timeline.symbols().program().has_dwarf();
        match pane {
            _ if self.arrangement.summoned.contains(&pane) => true,
            PaneId::Console => timeline.has_console(),
            PaneId::Interrupts => self.debugger.core_state().is_ok_and(|core| {
                core.externals
                    .iter()
                    .any(|(register, _)| register.line().is_some())
            }),
            PaneId::Source => has_dwarf,
            PaneId::Variables => has_dwarf || !self.debugger.marks.displays.is_empty(),
            _ => true,
        }
    }

    fn tabs_of(&self, Part(_, tabs): &Part) -> Vec<PaneId> {
        tabs.iter()
            .copied()
            .filter(|&pane| self.has_anything_for(pane))
            .collect()
    }

    /// The panes on the screen, in the order in which Tab visits them.
    pub fn visible_panes(&self) -> Vec<PaneId> {
        let usual = || {
            self.plan()
                .narrow()
                .iter()
                .flat_map(|part| self.tabs_of(part))
                .collect()
        };
        let mut panes: Vec<_> = self.tour_panes.map_or_else(usual, <[_]>::to_vec);
        let further = Vec::from_iter(
            self.arrangement
                .summoned
                .iter()
                .filter(|pane| !panes.contains(pane)),
        );
        panes.extend(further);
        panes
    }

    /// The pane that has the focus, among those on the screen.
    pub fn focused(&self) -> PaneId {
        let panes = self.visible_panes();
        let focus = self.arrangement.focus;
        if panes.contains(&focus) {
            focus
        } else {
            panes.first().copied().unwrap_or(PaneId::Events)
        }
    }

    pub fn neighbour(&self, direction: Direction) -> PaneId {
        let panes = self.visible_panes();
        let focused = self.focused();
        let twice_round = direction.order(panes.iter().chain(&panes));
        let next = twice_round.skip_while(|&&pane| pane != focused).nth(1);
        next.copied().unwrap_or(focused)
    }

    /// Whether an event near the cursor concerns the MPU. This stays true all through a loop that
    /// writes entries, so that the tabs do not flicker.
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

    /// Picks the focused tab, else the last that had the focus, else the one that says most about the event, else the first.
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
            Ok(Event::Load(_) | Event::Transfer(_)) => &[PaneId::Hex, PaneId::Host],
            Ok(Event::Stop(_) | Event::Edit(_)) if self.debugger.timeline().has_console() => {
                &[PaneId::Console]
            }
            Ok(Event::Claim(_)) => &[PaneId::Hex, PaneId::Cores],
            Ok(Event::Start { .. } | Event::Stop(_)) => &[PaneId::Listing, PaneId::Cores],
            _ if self.is_about_the_mpu() => &[PaneId::Listing, PaneId::Mpu],
            _ => &[],
        };
        // A problem's cause takes the place of the event list, where they share one.
        let is_problem = self.debugger.moment().is_ok_and(|moment| {
            moment.error.is_some()
                || matches!(
                    *moment.event,
                    Event::Fault(_) | Event::Finding(_) | Event::Stop(_)
                )
        });
        let focused = self.focused();
        let is_explained = is_problem || self.plan() == FloorPlan::Source && !self.is_on_device();
        let cause = (is_explained && focused == PaneId::Events && !self.arrangement.is_maximised)
            .then_some(PaneId::Detail);
        let (fitting, usual): (&[PaneId], &[PaneId]) = match self.activity() == Task::ReadingC {
            true if tabs.contains(&PaneId::Source) => (&[], &[]),
            true => (fitting, &[]),
            false => (
                fitting,
                &[PaneId::Events, PaneId::Listing, PaneId::Registers],
            ),
        };
        let usual = if self.plan() == FloorPlan::Source {
            usual
        } else {
            &[]
        };
        let among_cores = (self.activity() == Task::RunningKernel
            && tabs.first() == Some(&PaneId::Stack))
        .then_some(&PaneId::Cores);
        let wishes = cause
            .iter()
            .chain([&focused])
            .chain(&self.arrangement.seen)
            .chain(fitting)
            .chain(usual)
            .chain(among_cores);
        wishes
            .chain(tabs)
            .find(|pane| tabs.contains(pane))
            .copied()
            .unwrap_or(PaneId::Events)
    }

    pub fn arrange(&self, area: Rect) -> Vec<PaneSlot> {
        use PaneId::*;
        let panes = self.visible_panes();
        let is_wide = area.width >= WIDE && area.height >= TALL;
        let stacked = |parts: &[Part], area: Rect| {
            Vec::from_iter(
                Split::vertical(parts.iter().map(|part| Fill(part.0)))
                    .split(area)
                    .iter()
                    .zip(parts)
                    .map(|(&area, part)| (area, self.tabs_of(part))),
            )
        };
        let mut slots: Vec<(Rect, Vec<PaneId>)> =
            if self.arrangement.is_maximised || area.height < 9 {
                vec![(area, panes)]
            } else if self.tour_panes.is_some() {
                let share = |pane: &PaneId| match pane {
                    Events | Hex => Fill(2),
                    Cores | Registers | Host | Source => Fill(4),
                    _ => Fill(3),
                };
                Split::vertical(panes.iter().map(share))
                    .split(area)
                    .iter()
                    .zip(panes)
                    .map(|(&area, pane)| (area, vec![pane]))
                    .collect()
            } else if !is_wide {
                stacked(self.plan().narrow(), area)
            } else {
                let bands = self.plan().wide();
                let side_by_side = |(&area, band): (&Rect, &Band)| {
                    let width = if band.right.is_empty() {
                        0
                    } else {
                        DETAIL_WIDTH.max(area.width / 20 * 9)
                    };
                    let [left, right] = Split::horizontal([Fill(1), Length(width)]).areas(area);
                    [stacked(band.left, left), stacked(band.right, right)].concat()
                };
                Split::vertical(bands.iter().map(|band| Fill(band.share)))
                    .split(area)
                    .iter()
                    .zip(bands)
                    .flat_map(side_by_side)
                    .collect()
            };
        let mut further = self.visible_panes();
        further.retain(|pane| slots.iter().all(|(_, tabs)| !tabs.contains(pane)));
        slots
            .last_mut()
            .into_iter()
            .for_each(|(_, tabs)| tabs.append(&mut further));
        let slot = |(area, tabs): (Rect, Vec<PaneId>)| PaneSlot {
            area,
            shown: self.tab_to_show(&tabs),
            tabs,
            is_boxed: is_wide,
            targets: Vec::new(),
        };
        slots.into_iter().map(slot).collect()
    }
}

/// Gives rows that stand empty to a clipped pane in the same column. `wanted` is each slot's need,
/// and `lenders` are those that may shrink although they are full. Says whether anything moved.
pub fn lend_rows(slots: &mut [PaneSlot], wanted: &[Option<usize>], lenders: &[PaneId]) -> bool {
    const FEWEST_ROWS: u16 = 3;
    let need = |number: usize| wanted[number].map(|lines| lines.min(100) as u16);
    let mut has_moved = false;
    for taker in 0..slots.len() {
        let mut givers: Vec<_> = (0..slots.len())
            .filter(|&other| {
                other != taker
                    && (slots[other].area.x, slots[other].area.width)
                        == (slots[taker].area.x, slots[taker].area.width)
            })
            .collect();
        givers.sort_by_key(|&giver| wanted[giver].is_none());
        for giver in givers {
            let may_shrink =
                slots[taker].shown == PaneId::Detail && lenders.contains(&slots[giver].shown);
            let Some(kept) = need(giver).or(may_shrink.then_some(0)) else {
                continue;
            };
            let rows = need(taker)
                .unwrap_or(0)
                .saturating_sub(slots[taker].inner().height)
                .min(
                    slots[giver]
                        .inner()
                        .height
                        .saturating_sub(kept.max(FEWEST_ROWS)),
                );
            let top = slots[giver].area.y.min(slots[taker].area.y);
            let bottom = slots[giver].area.y.max(slots[taker].area.y);
            let is_taker_above = slots[taker].area.y == top;
            let x = slots[taker].area.x;
            slots[giver].area.height -= rows;
            slots[taker].area.height += rows;
            for slot in slots
                .iter_mut()
                .filter(|slot| slot.area.x == x && (top + 1..=bottom).contains(&slot.area.y))
            {
                slot.area.y = if is_taker_above {
                    slot.area.y + rows
                } else {
                    slot.area.y - rows
                };
            }
            has_moved |= rows > 0;
        }
    }
    has_moved
}
