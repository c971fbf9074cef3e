//! What a walkthrough says at its present step.

use super::lesson::{Goal, QuizStage, Tour};
use crate::tui::action::Action;
use crate::tui::content::{Lines, prose};
use crate::tui::settings::Settings;
use crate::tui::theme::Ink;

pub struct Story {
    pub title: String,
    pub lines: Lines,
}

/// What the walkthrough says now.
pub fn story(tour: &Tour, width: usize, settings: &Settings) -> Option<Story> {
    let say = |ink, text: &str| prose(&settings.theme, ink, text, width);
    let [confirm, quit] =
        [Action::Confirm, Action::Quit].map(|action| settings.keymap.label(action));
    let Some(step) = tour.step() else {
        let explore = settings.keymap.label(Action::Tour);
        let ways = match tour.successor() {
            Some(next) => format!(
                "{confirm} starts the next, \"{}\" (q7dbg tour {}).\n{explore}",
                next.title, next.name
            ),
            None => confirm.clone(),
        };
        let text = format!(
            "That is the end of this walkthrough.\n{ways} lets you explore this run, and {quit} closes it."
        );
        return Some(Story {
            title: tour.title.clone(),
            lines: say(Ink::Good, &text),
        });
    };
    let lines = match (&step.question, tour.stage) {
        (None, _) => say(Ink::Text, &step.text),
        (Some(question), QuizStage::Telling) => {
            let how = match question.goal {
                Goal::Predict(_) if !tour.wants_keys => format!("type it, then {confirm}"),
                Goal::Predict(_) => format!("{confirm} to answer"),
                Goal::Find(_) => format!("{confirm} when you are there"),
            };
            [
                say(Ink::Text, &step.text),
                say(Ink::Value, &format!("{} ({how})", question.text)),
            ]
            .concat()
        }
        (Some(question), stage) => {
            let verdict = match (&question.goal, stage) {
                (Goal::Predict(answer), QuizStage::Right) => format!("Right: {answer}."),
                (Goal::Predict(answer), _) => format!("The answer is {answer}."),
                (Goal::Find(_), QuizStage::Right) => "Right: this is it.".into(),
                (Goal::Find(_), _) => "Here it is.".into(),
            };
            [say(Ink::Good, &verdict), say(Ink::Text, &question.then)].concat()
        }
    };
    Some(Story {
        title: format!("{}/{}  {}", tour.position + 1, tour.steps.len(), step.title),
        lines,
    })
}
