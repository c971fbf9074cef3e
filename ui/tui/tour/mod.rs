//! Walkthroughs: reading one, keeping the learner's place in it, and wording its current step.

mod file;
mod lesson;
mod story;
mod values;

pub use file::{BUILT_IN, catalogue};
pub use lesson::{Goal, LeftRun, QuizStage, Tour};
pub use story::story;
