//! Places and C expressions, as users type them.

mod c;
mod element;
mod extent;
mod place;
mod question;
mod space;

pub(crate) use c::Assignment;
pub use c::{Absence, Context, Expression, Part, Value, ValueError};
pub use element::Element;
pub(crate) use extent::{Extent, StopPoint};
pub use place::{PlaceText, Start, link_address_hint, parse_range};
pub use question::Question;
pub use space::{Space, View};
