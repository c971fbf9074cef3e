//! The panes. Each owns its state, its keys and its drawing; the screen puts them in frames.

pub mod bars;
mod console;
mod content;
mod cores;
mod detail;
mod events;
mod hex;
mod hex_rows;
mod host;
mod listing;
mod live_code;
pub mod mpu;
mod registers;
mod rows;
mod shorten;
pub mod source;
mod stack;
mod tile;
pub mod timeline;
mod variables;

pub use content::{Content, Lines, Scene, Target, clear, prose, put, selected, wrap};

use super::action::Action;
use super::layout::PaneId;
use super::lists::List;
use super::request::Request;
use bars::Hint;
use color_eyre::eyre::Result;
use q7dbg::model::Place;
use q7dbg::session::debugger::Debugger;
use q7dbg::trace::TraceError;
use strum::IntoEnumIterator;

#[derive(Clone, Copy)]
pub struct Input {
    pub action: Action,
    pub is_focused: bool,
}

impl Input {
    /// Enter, with the focus on this pane.
    fn is_confirm(self) -> bool {
        self.is_focused && self.action == Action::Confirm
    }
}

pub trait Pane {
    fn content(&mut self, scene: &Scene) -> Result<Content, TraceError>;

    /// Up for a negative number.
    fn scroll(&mut self, rows: i32, debugger: &Debugger) -> Result<Request>;

    /// The debugger's cursor has moved.
    fn follow(&mut self, _debugger: &Debugger) {}

    /// `None` for an action that is not this pane's.
    fn perform(&mut self, _input: Input, _debugger: &Debugger) -> Result<Option<Request>> {
        Ok(None)
    }

    fn click(&mut self, _target: Target) {}

    /// What `why` and the history are about. Here and below, `None` leaves it to the event.
    fn selection(&self, _debugger: &Debugger) -> Option<Place> {
        None
    }

    /// What is selected, where C has a name for it.
    fn expression(&self, _debugger: &Debugger) -> Option<String> {
        None
    }

    /// A query to suggest for a breakpoint.
    fn breakpoint(&self, _debugger: &Debugger) -> Option<String> {
        None
    }

    fn explanation(&self, _debugger: &Debugger) -> Option<List> {
        None
    }

    /// The keys that matter most while it has the focus.
    fn hints(&self) -> Option<&'static [Hint]> {
        None
    }
}

macro_rules! panes {
    ($($id:ident => $field:ident: $pane:ty),* $(,)?) => {
        #[derive(Default)]
        pub struct Panes {
            $(pub $field: $pane),*
        }

        impl Panes {
            pub fn get(&self, id: PaneId) -> &dyn Pane {
                match id {
                    $(PaneId::$id => &self.$field),*
                }
            }

            pub fn get_mut(&mut self, id: PaneId) -> &mut dyn Pane {
                match id {
                    $(PaneId::$id => &mut self.$field),*
                }
            }
        }
    };
}

panes! {
    Events => events: events::Events,
    Detail => detail: detail::Detail,
    Hex => hex: hex::Hex,
    Listing => listing: listing::Listing,
    Registers => registers: registers::Registers,
    Mpu => mpu: mpu::Mpu,
    Stack => stack: stack::Stack,
    Cores => cores: cores::Cores,
    Host => host: host::Host,
    Console => console: console::Console,
    Source => source: source::Source,
    Variables => variables: variables::Variables,
}

impl Panes {
    pub fn new(debugger: &Debugger) -> Self {
        let mut panes = Self::default();
        panes.hex.cursor = debugger.timeline().target().code_window.base;
        panes.follow(debugger);
        panes
    }

    pub fn follow(&mut self, debugger: &Debugger) {
        PaneId::iter().for_each(|id| self.get_mut(id).follow(debugger));
    }
}
