//! Walkthroughs: reading one, keeping the learner's place in it, and wording its current step.

mod file;
mod lesson;
mod of_run;
mod story;
mod values;
pub mod write;

pub use file::{BUILT_IN, catalogue};
pub use lesson::{Goal, LeftRun, QuizStage, Tour};
pub use story::story;
pub use values::list_item;
