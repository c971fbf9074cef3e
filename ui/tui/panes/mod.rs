//! The panes. Each owns its state, its keys and its drawing; the screen puts them in frames.

mod console;
mod cores;
mod detail;
mod events;
mod hex;
mod hex_rows;
mod hex_view;
mod host;
mod interrupts;
mod listing;

pub mod mpu;
mod pane;
mod registers;
mod rows;
pub mod shorten;
pub mod source;
mod stack;
mod tile;
mod tile_rows;
mod variables;

pub use pane::Keypress;

use super::content::PaneId;
use pane::Pane;
use q7dbg::session::Debugger;
use strum::IntoEnumIterator;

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
    Hex => hex: hex_view::Hex,
    Listing => listing: listing::Listing,
    Registers => registers: registers::RegistersPane,
    Mpu => mpu: mpu::MpuPane,
    Stack => stack: stack::StackPane,
    Cores => cores: cores::CoresPane,
    Host => host: host::HostPane,
    Console => console: console::Console,
    Source => source: source::SourcePane,
    Variables => variables: variables::Variables,
    Interrupts => interrupts: interrupts::InterruptsPane,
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
