//! The address registers as a reader follows them.
//!
//! A call changes the window twice, so that has to be cheap. Each core's registers lie in a row, and a window is only a
//! position in it. The few windows whose panes are not neighbours are copied to the end of the row.

use crate::address::{Addr, CoreId, MAX_CORES};
use crate::model::event::{EffectKind, EffectKinds, FlatEffect};
use crate::model::{Physical, Window};
use deranged::{RangedU8, RangedU16};

/// Where the copy of a window lies in a row.
const COPY: usize = Physical::COUNT;
/// A view's spare places start so far along that they meet no register, wherever in the row the view starts.
const SPARE: usize = COPY + 16;
const VIEW: usize = SPARE + 8;
const ROW: usize = COPY + VIEW;

/// A core's a0 to a15, and at its end eight spare places. The rest is not for use.
pub type View = [u32; VIEW];

/// A position in a [`View`].
pub type Visible = RangedU8<0, { VIEW as u8 - 1 }>;

/// A spare place that always holds 0, and one that is never read.
pub const ZERO: Visible = Visible::new_static::<{ SPARE as u8 }>();
pub const UNUSED: Visible = Visible::new_static::<{ SPARE as u8 + 1 }>();

/// The other spare places, which can hold a value until its instruction ends.
pub fn temporaries() -> impl Iterator<Item = Visible> {
    (UNUSED.get() + 1..).map_while(Visible::new)
}

pub struct Registers {
    pub core: CoreId,
    pub window: Window,
    /// Where the view starts among the `rows`.
    start: RangedU16<0, { (MAX_CORES * ROW - VIEW) as u16 }>,
    rows: [u32; MAX_CORES * ROW],
}

impl Default for Registers {
    fn default() -> Self {
        Self {
            core: CoreId::FIRST,
            window: Window::default(),
            start: RangedU16::MIN,
            rows: [0; _],
        }
    }
}

impl Registers {
    /// The kinds of effect that [`Self::apply`] has to be given.
    pub const CHANGED_BY: EffectKinds =
        EffectKinds(EffectKinds::RESULTS.0 | EffectKinds::of(&[EffectKind::WindowReturn]).0);

    #[inline(always)]
    pub fn view(&mut self) -> &mut View {
        let rest = &mut self.rows[self.start.get().into()..];
        &mut rest[..VIEW].as_chunks_mut().0[0]
    }

    /// The core's a0 to a15.
    #[inline(always)]
    pub fn visible(&self) -> &[u32; 16] {
        let rest = &self.rows[self.start.get().into()..];
        rest.first_chunk().unwrap_or(&[0; 16])
    }

    /// The same in another window.
    #[inline(never)]
    pub fn seen_through(&mut self, window: Window) -> [u32; 16] {
        let own = self.window;
        self.turn_to(self.core, window);
        let seen = *self.visible();
        self.turn_to(self.core, own);
        seen
    }

    /// Copies the window's panes to the end of the row, or back.
    #[inline(never)]
    fn copy_panes(&mut self, is_back: bool) {
        let row = self.core.index() * ROW;
        for (half, pane) in self.window.panes().into_iter().enumerate() {
            let (own, copy) = (row + 8 * pane, row + COPY + 8 * half);
            let (from, to) = if is_back { (copy, own) } else { (own, copy) };
            self.rows.copy_within(from..from + 8, to);
        }
    }

    /// Lets `change` set any register, the core or the window.
    #[inline(always)]
    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        let is_copied = |window: Window| window.number() >= Window::PANES - 1;
        if is_copied(self.window) {
            self.copy_panes(true);
        }
        change(self);
        let mut start = 8 * usize::from(self.window.number());
        if is_copied(self.window) {
            self.copy_panes(false);
            start = COPY;
        }
        self.start = RangedU16::new_saturating((self.core.index() * ROW + start) as u16);
    }

    #[inline(always)]
    pub fn turn_to(&mut self, core: CoreId, window: Window) {
        self.change(|all| (all.core, all.window) = (core, window));
    }

    pub fn set(&mut self, core: CoreId, register: Physical, value: u32) {
        self.change(|all| all.rows[core.index() * ROW + register.index()] = value);
    }

    /// Follows an effect of the instruction that ends at `end`.
    #[inline(always)]
    pub fn apply(&mut self, effect: FlatEffect, end: Addr) {
        let FlatEffect { shape, value, .. } = effect;
        if let Some(window) = effect.new_window() {
            self.turn_to(self.core, window);
        }
        if shape.kinds().intersects(EffectKinds::RESULTS) {
            let is_call = shape.is(EffectKind::Call);
            self.view()[usize::from(shape.number() % 16)] = if is_call { end.0 } else { value };
        }
    }
}
