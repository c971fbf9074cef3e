//! What the hex pane looks at.

use super::tile::Tile;
use q7dbg::address::{Addr, Region};
use q7dbg::expr::View;
use q7dbg::model::EventIndex;

pub struct Hex {
    pub view: View,
    pub cursor: Addr,
    /// The other end of a range that is being selected.
    pub anchor: Option<Addr>,
    pub is_following: bool,
    /// The event after which "before" is taken, when that is not the previous one.
    pub pin: Option<EventIndex>,
    /// Another loader's image, which takes the place of "before" while the pane shows ours.
    pub theirs: Option<std::sync::Arc<[u8]>>,
    pub(super) row_size: u32,
    pub(super) top: Addr,
    /// How many bytes make one number.
    pub(super) group: u32,
    pub tile: Option<Tile>,
}

impl Hex {
    /// The first event that has not happened in the "before" half.
    pub(super) fn before(&self, cursor: EventIndex) -> EventIndex {
        self.pin.map_or(cursor, |pin| pin + 1)
    }

    pub(super) fn compared_image(&self) -> Option<&std::sync::Arc<[u8]>> {
        self.theirs
            .as_ref()
            .filter(|_| self.view.space == q7dbg::expr::Space::Image)
    }

    pub(super) fn range(&self) -> Region {
        if let Some(tile) = self.tile {
            return tile.element_from(self.cursor, 0, 0);
        }
        let other = self.anchor.unwrap_or(self.cursor);
        Region::new(
            self.cursor.min(other),
            self.cursor.0.abs_diff(other.0).saturating_add(1),
        )
    }
}
