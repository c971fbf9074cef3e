//! A walkthrough as one web page, which loads nothing from elsewhere.

use super::{Question, Step, draw, steps, themed};
use crate::picture::{self, DARK, LIGHT};
use crate::tui::tour::{Tour, list_item};
use color_eyre::Result;
use html_escape::encode_text;
use ratatui::layout::Rect;
use std::fmt::Write;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
const WIDE: Rect = Rect::new(0, 0, 120, 32);

/// Text between a pair of backticks is code.
fn inline(text: &str) -> String {
    let spans = Vec::from_iter(text.split('`').map(encode_text));
    let marked = |(position, span)| {
        if position % 2 == 1 {
            format!("<code>{span}</code>")
        } else {
            format!("{span}")
        }
    };
    if spans.len() % 2 == 0 {
        spans.join("`")
    } else {
        spans.iter().enumerate().map(marked).collect()
    }
}

fn paragraphs(text: &str) -> String {
    let lines = Vec::from_iter(text.lines());
    let block = |lines: &[&str]| match list_item(lines[0]) {
        Some(_) => format!(
            "<ul>{}</ul>\n",
            String::from_iter(
                lines
                    .iter()
                    .filter_map(|line| list_item(line))
                    .map(|item| format!("<li>{}</li>", inline(item)))
            )
        ),
        None => format!("<p>{}</p>\n", inline(lines[0])),
    };
    lines
        .chunk_by(|one, next| list_item(one).is_some() && list_item(next).is_some())
        .map(block)
        .collect()
}

pub fn html(tour: Tour) -> Result<String> {
    let (title, summary) = (
        encode_text(&tour.title).into_owned(),
        inline(tour.summary.trim()),
    );
    let looks = [
        (themed("light")?, LIGHT, r#"class="light""#),
        (themed("dark")?, DARK, r#"class="dark""#),
    ];
    let all = steps(tour, |state| {
        String::from_iter(looks.iter().map(|(settings, ground, class)| {
            picture::svg(&draw(state, settings, WIDE), ground, class)
        }))
    })?;
    let mut page = format!(
        r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{title}</title>
<style>
{STYLE}</style>
<header><h1>{title}</h1><p>{summary}</p></header>
<nav hidden><button id="back">← Back</button><select id="steps" aria-label="Step"></select><button id="next">Next →</button><button id="theme">Light or dark</button></nav>
"#
    );
    for (
        number,
        Step {
            title,
            text,
            picture,
            question,
        },
    ) in (1..).zip(all)
    {
        write!(
            page,
            "<section id=\"step-{number}\">\n<h2>{number}. {}</h2>\n{}{picture}",
            encode_text(&title),
            paragraphs(&text)
        )?;
        if let Some(Question {
            text,
            answer,
            then,
            picture,
        }) = question
        {
            let (text, answer) = (
                paragraphs(&text),
                paragraphs(&format!("The answer is {answer}.\n{then}")),
            );
            write!(
                page,
                "<div class=\"question\">{text}<details><summary>Show the answer</summary>\n{answer}{}</details></div>\n",
                picture.unwrap_or_default()
            )?;
        }
        page += "</section>\n";
    }
    Ok(format!("{page}<script>\n{SCRIPT}</script>\n</html>\n"))
}
