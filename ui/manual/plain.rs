//! The manual as text for a terminal.

use super::{Block, Prose};
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter};

const GAP: &str = "  ";

/// Options for wrapping at spaces alone, because hyphens and slashes occur inside names
/// and options.
fn wrapping<'a>(width: usize) -> Options<'a> {
    Options::new(width)
        .word_splitter(WordSplitter::NoHyphenation)
        .word_separator(WordSeparator::AsciiSpace)
}

fn underlined(text: &str, rule: &str) -> String {
    format!("{text}\n{}", rule.repeat(display_width(text)))
}

/// Chooses each column's width, narrowing the widest until all fit but breaking no word.
fn column_widths(rows: &[Vec<String>], room: usize) -> Vec<usize> {
    let widest = |column: usize, measure: fn(&str) -> usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| measure(cell))
            .max()
            .unwrap_or(0)
    };
    let longest_word = |cell: &str| cell.split(' ').map(display_width).max().unwrap_or(0);
    let columns = 0..rows.first().map_or(0, Vec::len);
    let least: Vec<_> = columns
        .clone()
        .map(|column| widest(column, longest_word))
        .collect();
    let mut widths: Vec<_> = columns
        .clone()
        .map(|column| widest(column, display_width))
        .collect();
    while widths.iter().map(|width| width + GAP.len()).sum::<usize>() > room + GAP.len() {
        // Later columns hold the prose, and so get more.
        let excess = |&column: &usize| {
            if column == 0 {
                widths[column] * 2
            } else {
                widths[column]
            }
        };
        let Some(column) = columns
            .clone()
            .filter(|&column| widths[column] > least[column])
            .max_by_key(excess)
        else {
            break;
        };
        widths[column] -= 1;
    }
    widths
}

fn table(rows: &[Vec<Prose>], width: usize) -> String {
    let mut rows: Vec<Vec<_>> = rows
        .iter()
        .map(|row| row.iter().map(Prose::text).collect())
        .collect();
    let widths = column_widths(&rows, width);
    rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let mut lines = Vec::new();
    for row in &rows {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| textwrap::wrap(cell, wrapping(width)))
            .collect();
        for number in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let part = |(cell, &width): (&Vec<_>, &usize)| {
                format!(
                    "{:width$}{GAP}",
                    cell.get(number)
                        .map_or("", |line: &std::borrow::Cow<str>| line)
                )
            };
            lines.push(
                cells
                    .iter()
                    .zip(&widths)
                    .map(part)
                    .collect::<String>()
                    .trim_end()
                    .to_owned(),
            );
        }
    }
    lines.join("\n")
}

pub fn plain_text(blocks: &[Block], width: usize) -> String {
    let text_of = |block: &Block| match block {
        Block::Title(text) => underlined(text, "="),
        Block::Heading(text) => underlined(text, "-"),
        Block::Paragraph(prose) => textwrap::fill(&prose.text(), wrapping(width)),
        Block::Item { marker, text } => {
            let lead = format!("{marker} ");
            let indent = " ".repeat(lead.len());
            textwrap::fill(
                &text.text(),
                wrapping(width)
                    .initial_indent(&lead)
                    .subsequent_indent(&indent),
            )
        }
        Block::Verbatim(text) => textwrap::indent(text.trim_end(), "    "),
        Block::Table(rows) => table(rows, width),
    };
    let are_of_one_list =
        |one: &Block, next: &Block| matches!((one, next), (Block::Item { .. }, Block::Item { .. }));
    let groups = blocks.chunk_by(are_of_one_list).map(|group| {
        group
            .iter()
            .map(|block| text_of(block) + "\n")
            .collect::<String>()
    });
    groups.collect::<Vec<_>>().join("\n")
}
