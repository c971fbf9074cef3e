//! Walkthroughs: reading one, playing it, and printing it as Markdown.

mod file;
mod lesson;
mod story;
mod values;

pub use file::{BUILT_IN, catalogue};
pub use lesson::{Goal, LeftRun, QuizStage, Tour};
pub use story::story;
