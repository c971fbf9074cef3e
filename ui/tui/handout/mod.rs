//! A walkthrough for someone who has no session: each step's text, with what its panes show.

mod html;
mod markdown;

pub use html::html;
pub use markdown::markdown;

use super::settings::{LookArgs, Settings};
use super::state::State;
use super::theme::Ink;
use super::tour::{Goal, QuizStage, Tour};
use super::{guide, screen};
use color_eyre::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

const NARROW: u16 = 80;
const ROWS_A_PANE: u16 = 10;

/// A step's question, and the picture that goes with the answer if that is another.
struct Question<P> {
    text: String,
    answer: String,
    then: String,
    picture: Option<P>,
}

struct Step<P> {
    title: String,
    /// A line for each paragraph, and for each item of a list.
    text: String,
    picture: P,
    question: Option<Question<P>>,
}

fn themed(theme: &str) -> Result<Settings> {
    let mut settings = Settings::from(None, &LookArgs::default(), false)?;
    settings.set_theme(theme.as_ref()).map(|()| settings)
}

/// Draws the panes of the present step. A step that does not choose its panes gets `usual` as its size.
fn draw(state: &mut State, settings: &Settings, usual: Rect) -> Buffer {
    let chosen = state
        .layout()
        .tour_panes
        .map(|panes| Rect::new(0, 0, NARROW, panes.len() as u16 * ROWS_A_PANE));
    let mut buffer = Buffer::empty(chosen.unwrap_or(usual));
    buffer.set_style(buffer.area, settings.theme.style(Ink::Base));
    screen::draw_panes(state, buffer.area, &mut buffer, settings);
    buffer
}

/// Goes through the walkthrough, and has `picture` made of each screen.
fn steps<P: PartialEq>(
    tour: Tour,
    mut picture: impl FnMut(&mut State) -> P,
) -> Result<Vec<Step<P>>> {
    let (mut steps, count) = (Vec::new(), tour.steps.len());
    let mut state = guide::start(tour)?;
    for position in 0..count {
        guide::enter_step(&mut state, position)?;
        let before = picture(&mut state);
        guide::conclude_question(&mut state, QuizStage::Shown);
        let after = state
            .touring()
            .and_then(Tour::question)
            .is_some()
            .then(|| picture(&mut state));
        let Some(step) = state.touring().and_then(Tour::step) else {
            break;
        };
        let question = step.question.as_ref().map(|quiz| Question {
            text: quiz.text.clone(),
            answer: match &quiz.goal {
                Goal::Predict(answer) => answer.clone(),
                Goal::Find(wanted) => {
                    format!("event {}, which the search `{wanted}` finds", quiz.event)
                }
            },
            then: quiz.then.clone(),
            picture: after.filter(|after| *after != before),
        });
        steps.push(Step {
            title: step.title.clone(),
            text: step.text.clone(),
            picture: before,
            question,
        });
    }
    Ok(steps)
}
