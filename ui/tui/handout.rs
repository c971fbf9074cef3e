//! A walkthrough as Markdown, with what each step's panes show.

use super::settings::{LookArgs, Settings};
use super::state::State;
use super::tour::{Goal, QuizStage, Tour};
use super::{guide, screen, theme};
use color_eyre::eyre::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use std::fmt::Write;

const WIDTH: u16 = 80;
const ROWS_A_PANE: u16 = 10;

fn picture(state: &mut State, settings: &Settings, ascii: bool) -> String {
    let panes = state
        .layout()
        .tour_panes
        .map_or(3, |panes| panes.len() as u16);
    let mut buffer = Buffer::empty(Rect::new(0, 0, WIDTH, panes * ROWS_A_PANE));
    screen::draw_panes(state, buffer.area, &mut buffer, settings);
    if ascii {
        theme::make_ascii(&mut buffer);
    }
    let rows = buffer
        .content
        .chunks(WIDTH.into())
        .map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
    let lines: Vec<String> = rows
        .map(|row| row.trim_end().to_owned())
        .filter(|row| !row.is_empty())
        .collect();
    format!("```text\n{}\n```", lines.join("\n"))
}

pub fn markdown(tour: Tour, ascii: bool) -> Result<String> {
    let settings = Settings::from(None, &LookArgs::default(), true)?;
    let count = tour.steps.len();
    let mut page = format!("# {}\n\n{}\n\n", tour.title, tour.summary.trim());
    let mut state = guide::start(tour)?;
    for position in 0..count {
        guide::enter_step(&mut state, position)?;
        let before = picture(&mut state, &settings, ascii);
        guide::conclude_question(&mut state, QuizStage::Shown);
        let after = picture(&mut state, &settings, ascii);
        let Some(step) = state.tour.as_ref().map(|tour| &tour.steps[position]) else {
            break;
        };
        write!(
            page,
            "## {}. {}\n\n{}\n\n{before}\n\n",
            position + 1,
            step.title,
            step.text.replace('\n', "\n\n")
        )?;
        if let Some(question) = &step.question {
            let answer = match &question.goal {
                Goal::Predict(answer) => answer.clone(),
                Goal::Find(wanted) => format!(
                    "event {}, which the search `{wanted}` finds",
                    question.event
                ),
            };
            write!(
                page,
                "**Question.** {}\n\n**Answer:** {answer}. {}\n\n",
                question.text, question.then
            )?;
            if after != before {
                write!(page, "{after}\n\n")?;
            }
        }
    }
    Ok(if ascii {
        page.chars().map(theme::ascii_for).collect()
    } else {
        page
    })
}
