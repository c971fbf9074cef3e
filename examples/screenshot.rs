//! Draws the real program's screen as an SVG picture, or as text.
//!
//!     cargo build && cargo run --example screenshot -- OUT.svg|OUT.txt COLUMNSxROWS KEYS
//! ARGUMENTS..
//!
//! In KEYS, a `|` is Enter. `docs/screenshots` makes the manual's pictures with it.

#![allow(dead_code, reason = "the tests use the rest of the shared module")]

#[path = "../tests/support/pty.rs"]
mod pty;

use std::fmt::Write;
use vt100::{Cell, Color, Screen};

const CELL_WIDTH: f32 = 8.43;
const CELL_HEIGHT: f32 = 17.0;
const PALETTE: [&str; 8] = [
    "#2e3436", "#cc3333", "#3f9b28", "#b08800", "#3465a4", "#a050a8", "#06989a", "#d3d7cf",
];

struct Ground {
    text: &'static str,
    back: &'static str,
}

fn colour(colour: Color, default: &str) -> String {
    match colour {
        Color::Default => default.into(),
        Color::Idx(index) => PALETTE[usize::from(index % 8)].into(),
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
    }
}

/// The background, and the attributes of the text on it.
fn look(cell: &Cell, ground: &Ground) -> (String, String) {
    let text = colour(cell.fgcolor(), ground.text);
    let back = colour(cell.bgcolor(), ground.back);
    let (text, back) = if cell.inverse() {
        (back, text)
    } else {
        (text, back)
    };
    let styles = [
        (cell.bold(), r#" font-weight="bold""#),
        (cell.dim(), r#" opacity="0.6""#),
        (cell.italic(), r#" font-style="italic""#),
        (cell.underline(), r#" text-decoration="underline""#),
    ];
    (
        back,
        styles
            .iter()
            .filter(|(is_set, _)| *is_set)
            .fold(format!(r#"fill="{text}""#), |all, (_, style)| all + style),
    )
}

fn svg(
    screen: &Screen,
    columns: u16,
    rows: u16,
    ground: &Ground,
) -> Result<String, std::fmt::Error> {
    let mut backs = String::new();
    let mut texts = String::new();
    let page = screen
        .cell(0, 0)
        .map_or(ground.back.into(), |cell| look(cell, ground).0);
    for row in 0..rows {
        let cells: Vec<&Cell> = (0..columns)
            .filter_map(|column| screen.cell(row, column))
            .collect();
        let mut x = 0.0;
        let y = f32::from(row) * CELL_HEIGHT;
        // Runs of plain text and of drawing characters are placed apart, since fonts give them
        // different widths.
        let same_run = |one: &&Cell, next: &&Cell| {
            look(one, ground) == look(next, ground)
                && one.contents().is_ascii() == next.contents().is_ascii()
        };
        for run in cells.chunk_by(same_run) {
            let (back, style) = look(run[0], ground);
            let width = run.len() as f32 * CELL_WIDTH;
            let text: String = run
                .iter()
                .map(|cell| {
                    if cell.has_contents() {
                        cell.contents()
                    } else {
                        " "
                    }
                })
                .collect();
            if back != page {
                writeln!(
                    backs,
                    r#"<rect x="{x:.1}" y="{y}" width="{width:.1}" height="{CELL_HEIGHT}" fill="{back}"/>"#
                )?;
            }
            // Renderers drop the spaces at the ends of a text.
            let indent = text.chars().take_while(|&c| c == ' ').count();
            let words = text.trim();
            if !words.is_empty() {
                let left = x + indent as f32 * CELL_WIDTH;
                let length = words.chars().count() as f32 * CELL_WIDTH;
                let words = words
                    .replace('&', "&amp;")
                    .replace('<', "&lt;")
                    .replace(' ', "\u{a0}");
                writeln!(
                    texts,
                    r#"<text x="{left:.1}" y="{}" textLength="{length:.1}" {style}>{words}</text>"#,
                    y + 13.0
                )?;
            }
            x += width;
        }
    }
    let width = f32::from(columns) * CELL_WIDTH + 16.0;
    let height = f32::from(rows) * CELL_HEIGHT + 16.0;
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">
<rect width="100%" height="100%" rx="6" fill="{page}"/><g transform="translate(8 8)">
{backs}{texts}</g></svg>
"#
    ))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [output, size, keys, arguments @ ..] = &words[..] else {
        return Err("expected OUT COLUMNSxROWS KEYS ARGUMENTS..".into());
    };
    let (columns, rows) = size
        .split_once('x')
        .ok_or("expected a size such as 120x36")?;
    let columns = columns.parse()?;
    let rows = rows.parse()?;
    let program = std::env::current_exe()?
        .ancestors()
        .nth(2)
        .ok_or("no target folder")?
        .join("q7dbg");

    let folder = tempfile::tempdir()?;
    let arguments = arguments.iter().map(String::as_str).collect::<Vec<_>>();
    let mut session = pty::Pty::spawn(
        pty::command(program, &arguments, folder.path()),
        columns,
        rows,
    );
    session.wait_for("q quit");
    // The prompt shows once every key before it has been taken. Then it is closed again.
    session.press(&(keys.replace('|', "\r") + ":"));
    session.wait_for("Tab lists them");
    session.press("\r");
    session.wait_for("q quit");

    // What the terminal's own colours are taken to be, for the themes that leave them alone.
    let is_light = std::env::var_os("LIGHT_TERMINAL").is_some();
    let ground = if is_light {
        Ground {
            text: "#202020",
            back: "#ffffff",
        }
    } else {
        Ground {
            text: "#dddddd",
            back: "#1c1c1c",
        }
    };
    let lines: Vec<String> = session
        .screen()
        .rows(0, columns)
        .map(|row| row.trim_end().to_owned() + "\n")
        .collect();
    Ok(std::fs::write(
        output,
        if output.ends_with(".svg") {
            svg(session.screen(), columns, rows, &ground)?
        } else {
            lines.concat()
        },
    )?)
}
