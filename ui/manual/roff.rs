//! The manual as a man page.

use super::blocks::Phrase;
use super::{Block, Prose};
use roff::{Inline, Roff, bold, italic, line_break, roman};

fn inlines(prose: &Prose) -> Vec<Inline> {
    let inline = |phrase: &Phrase| match phrase {
        Phrase::Plain(text) => roman(text),
        Phrase::Strong(text) => italic(text),
        Phrase::Literal(text) => bold(text),
    };
    prose.0.iter().map(inline).collect()
}

/// Writes each row as a paragraph under its first cell. Cells after the second name their column.
fn table(page: &mut Roff, rows: &[Vec<Prose>]) {
    let Some((names, rows)) = rows.split_first() else {
        return;
    };
    for row in rows {
        let mut cells = row.iter().zip(names).enumerate();
        page.control("TP", []);
        if let Some((_, (tag, _))) = cells.next() {
            page.text(inlines(tag));
        }
        let mut body = Vec::new();
        for (column, (cell, name)) in cells.filter(|(_, (cell, _))| !cell.0.is_empty()) {
            if column > 1 {
                body.extend([line_break(), roman(format!("{}: ", name.text()))]);
            }
            body.extend(inlines(cell));
        }
        page.text(body);
    }
}

pub fn man_page(blocks: &[Block]) -> String {
    let mut page = Roff::new();
    let source = concat!("q7dbg ", env!("CARGO_PKG_VERSION"));
    page.control("TH", ["Q7DBG", "1", "\"\"", source, "User Commands"])
        .control("nr", ["HY", "0"])
        .control("nh", [])
        .control("ad", ["l"]);
    for block in blocks {
        match block {
            Block::Title(text) => _ = page.control("SH", [text.to_uppercase().as_str()]),
            Block::Heading(text) => _ = page.control("SS", [text.as_str()]),
            Block::Paragraph(prose) => _ = page.control("PP", []).text(inlines(prose)),
            Block::Item { marker, text } => {
                _ = page
                    .control("IP", [marker.as_str(), "3"])
                    .text(inlines(text))
            }
            Block::Verbatim(text) => {
                page.control("PP", [])
                    .control("RS", ["4"])
                    .control("EX", []);
                text.lines().for_each(|line| _ = page.text([roman(line)]));
                page.control("EE", []).control("RE", []);
            }
            Block::Table(rows) => table(&mut page, rows),
        }
    }
    page.render()
}
