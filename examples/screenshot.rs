//! Draws the real program's screen as an SVG picture, or as text.
//!
//!     cargo build && cargo run --example screenshot -- OUT.svg|OUT.txt COLUMNSxROWS KEYS
//! ARGUMENTS..
//!
//! In KEYS, a `|` is Enter. `docs/screenshots` makes the manual's pictures with it.

#![allow(dead_code, reason = "the tests use the rest of the shared module")]

#[path = "../tests/support/pty.rs"]
mod pty;

use vt100::{Color, Screen};

#[path = "../ui/picture.rs"]
mod picture;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{self, Modifier};

fn colour(colour: Color) -> style::Color {
    match colour {
        Color::Default => style::Color::Reset,
        Color::Idx(index) => style::Color::Indexed(index),
        Color::Rgb(red, green, blue) => style::Color::Rgb(red, green, blue),
    }
}

/// The terminal's screen, as the program would have drawn it.
fn buffer_of(screen: &Screen, columns: u16, rows: u16) -> Buffer {
    let mut buffer = Buffer::empty(Rect::new(0, 0, columns, rows));
    for at in buffer.area.positions() {
        let Some(cell) = screen.cell(at.y, at.x) else {
            continue;
        };
        let modifiers = [
            (cell.bold(), Modifier::BOLD),
            (cell.dim(), Modifier::DIM),
            (cell.italic(), Modifier::ITALIC),
            (cell.underline(), Modifier::UNDERLINED),
            (cell.inverse(), Modifier::REVERSED),
        ];
        let own = buffer[at].set_symbol(if cell.has_contents() {
            cell.contents()
        } else {
            " "
        });
        own.set_fg(colour(cell.fgcolor()))
            .set_bg(colour(cell.bgcolor()));
        own.modifier = modifiers
            .into_iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, modifier)| modifier)
            .collect();
    }
    buffer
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

    let is_light = std::env::var_os("LIGHT_TERMINAL").is_some();
    let ground = if is_light {
        picture::LIGHT
    } else {
        picture::DARK
    };
    let lines: Vec<String> = session
        .screen()
        .rows(0, columns)
        .map(|row| row.trim_end().to_owned() + "\n")
        .collect();
    Ok(std::fs::write(
        output,
        if output.ends_with(".svg") {
            picture::svg(
                &buffer_of(session.screen(), columns, rows),
                &ground,
                r#"xmlns="http://www.w3.org/2000/svg""#,
            )
        } else {
            lines.concat()
        },
    )?)
}
