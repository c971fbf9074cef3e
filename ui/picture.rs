//! Draws a screen as SVG, for the manual's pictures and for pages that users share.

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

const CELL_WIDTH: f32 = 8.43;
const CELL_HEIGHT: f32 = 17.0;
const PALETTE: [&str; 8] = [
    "#2e3436", "#cc3333", "#3f9b28", "#b08800", "#3465a4", "#a050a8", "#06989a", "#d3d7cf",
];

/// What the terminal's own colours are taken to be, for the themes that leave them alone.
pub struct Ground {
    text: &'static str,
    back: &'static str,
}

pub const LIGHT: Ground = Ground {
    text: "#202020",
    back: "#ffffff",
};
pub const DARK: Ground = Ground {
    text: "#dddddd",
    back: "#1c1c1c",
};

fn colour(colour: Color, default: &str) -> String {
    match colour {
        Color::Indexed(index) => PALETTE[usize::from(index % 8)].into(),
        Color::Rgb(..) => colour.to_string().to_lowercase(),
        _ => default.into(),
    }
}

/// The background, and the attributes of the text on it.
fn look(cell: &Cell, ground: &Ground) -> (String, String) {
    let (text, back) = (colour(cell.fg, ground.text), colour(cell.bg, ground.back));
    let (text, back) = if cell.modifier.contains(Modifier::REVERSED) {
        (back, text)
    } else {
        (text, back)
    };
    let styles = [
        (Modifier::BOLD, r#" font-weight="bold""#),
        (Modifier::DIM, r#" opacity="0.6""#),
        (Modifier::ITALIC, r#" font-style="italic""#),
        (Modifier::UNDERLINED, r#" text-decoration="underline""#),
    ];
    let set = styles
        .iter()
        .filter(|(modifier, _)| cell.modifier.contains(*modifier));
    (
        back,
        set.fold(format!(r#"fill="{text}""#), |all, (_, style)| all + style),
    )
}

/// An `svg` element, with `attributes` in its tag.
pub fn svg(screen: &Buffer, ground: &Ground, attributes: &str) -> String {
    let (mut backs, mut texts) = (String::new(), String::new());
    let page = screen
        .content
        .first()
        .map_or(ground.back.into(), |cell| look(cell, ground).0);
    for (row, cells) in screen
        .content
        .chunks(screen.area.width.max(1).into())
        .enumerate()
    {
        let (mut x, y) = (0.0, row as f32 * CELL_HEIGHT);
        // Runs of plain text and of drawing characters are placed apart, since fonts give them
        // different widths.
        let kind = |cell: &Cell| (cell.style(), cell.symbol().is_ascii());
        for run in cells.chunk_by(|one, next| kind(one) == kind(next)) {
            let (back, style) = look(&run[0], ground);
            let width = run.len() as f32 * CELL_WIDTH;
            if back != page {
                backs += &format!(
                    "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{width:.1}\" height=\"{CELL_HEIGHT}\" fill=\"{back}\"/>\n"
                );
            }
            // Renderers drop the spaces at the ends of a text.
            let text = String::from_iter(run.iter().map(Cell::symbol));
            let words = text.trim_matches(' ');
            if !words.is_empty() {
                let left =
                    x + (text.len() - text.trim_start_matches(' ').len()) as f32 * CELL_WIDTH;
                let length = words.chars().count() as f32 * CELL_WIDTH;
                let words = html_escape::encode_text(words).replace(' ', "\u{a0}");
                texts += &format!(
                    "<text x=\"{left:.1}\" y=\"{}\" textLength=\"{length:.1}\" {style}>{words}</text>\n",
                    y + 13.0
                );
            }
            x += width;
        }
    }
    let width = (f32::from(screen.area.width) * CELL_WIDTH + 16.0).round();
    let height = f32::from(screen.area.height) * CELL_HEIGHT + 16.0;
    format!(
        r#"<svg {attributes} width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">
<rect width="100%" height="100%" rx="6" fill="{page}"/><g transform="translate(8 8)">
{backs}{texts}</g></svg>
"#
    )
}
