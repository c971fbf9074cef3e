//! A walkthrough as Markdown.

use super::{NARROW, Question, ROWS_A_PANE, Step, draw, steps, themed};
use crate::tui::theme::{self, Ink};
use crate::tui::tour::{Tour, list_item};
use color_eyre::Result;
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::Style;
use std::fmt::Write;

/// Text has no colour, so a line of carets goes under what is highlighted.
fn fenced(screen: &Buffer, highlight: Style) -> String {
    let caret = |cell: &Cell| {
        if (Some(cell.fg), Some(cell.bg)) == (highlight.fg, highlight.bg) {
            '^'
        } else {
            ' '
        }
    };
    let rows = screen.content.chunks(screen.area.width.into());
    let lines = rows.flat_map(|row| {
        [
            row.iter().map(Cell::symbol).collect::<String>(),
            row.iter().map(caret).collect(),
        ]
    });
    let text = Vec::from_iter(
        lines
            .map(|line| line.trim_end().to_owned())
            .filter(|line| !line.is_empty()),
    )
    .join("\n");
    let fence = "`".repeat(
        text.split(|letter| letter != '`')
            .map(str::len)
            .max()
            .unwrap_or(0)
            .max(2)
            + 1,
    );
    format!("{fence}text\n{text}\n{fence}")
}

/// A name such as `<barrier>` would be taken for a tag, except in a code span.
fn inline(text: &str) -> String {
    let spans = Vec::from_iter(text.split('`'));
    let is_code =
        |position: usize| position % 2 == 1 && position + 1 < spans.len() && !text.contains("``");
    let escaped = |(position, &span): (usize, &&str)| {
        if is_code(position) {
            span.into()
        } else {
            html_escape::encode_text_minimal(span)
        }
        .into_owned()
    };
    Vec::from_iter(spans.iter().enumerate().map(escaped)).join("`")
}

fn paragraphs(text: &str) -> String {
    let lines = Vec::from_iter(text.lines().map(inline));
    let blocks = lines.chunk_by(|one, next| list_item(one).is_some() && list_item(next).is_some());
    Vec::from_iter(blocks.map(|block| block.join("\n"))).join("\n\n")
}

pub fn markdown(tour: Tour, ascii: bool) -> Result<String> {
    let settings = themed("dark")?;
    let mut page = format!(
        "# {}\n\n{}\n\n",
        inline(&tour.title),
        inline(tour.summary.trim())
    );
    let usual = Rect::new(0, 0, NARROW, 3 * ROWS_A_PANE);
    let all = steps(tour, |state| {
        fenced(
            &draw(state, &settings, usual),
            settings.theme.style(Ink::Highlight),
        )
    })?;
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
            "## {number}. {}\n\n{}\n\n{picture}\n\n",
            inline(&title),
            paragraphs(&text)
        )?;
        if let Some(Question {
            text,
            answer,
            then,
            picture,
        }) = question
        {
            let (text, answer, then) = (paragraphs(&text), inline(&answer), paragraphs(&then));
            write!(
                page,
                "**Question.** {text}\n\n<details>\n<summary>Answer</summary>\n\n**Answer:** {answer}. {then}\n\n"
            )?;
            page.extend(picture.map(|picture| picture + "\n\n"));
            page += "</details>\n\n";
        }
    }
    Ok(if ascii {
        page.chars().map(theme::ascii_for).collect()
    } else {
        page
    })
}
