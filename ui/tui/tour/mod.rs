//! Walkthroughs: reading one, playing it, and printing it as Markdown.

mod file;
pub mod guide;
mod lesson;
mod story;
mod values;

pub use file::{BUILT_IN, catalogue};
pub use lesson::{Goal, QuizStage, Tour};
pub use story::story;
