//! Places and C expressions, as users type them.

mod c;

mod extent;
mod place;
mod question;
mod space;

pub use crate::formats::element::Element;
pub use c::{Absence, Context, Expression, Part, Value, ValueError};
pub(crate) use c::{Anchors, Assignment, Compiled, Inputs, Unanswered, unescaped};
pub(crate) use extent::{Extent, StopPoint};
pub use place::{PlaceText, Start, link_address_hint, parse_range};
pub use question::Question;
pub use space::{Space, View};
