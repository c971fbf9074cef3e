//! The colours that a terminal can show, and the nearest of them to any other.

use ratatui::buffer::Buffer;
use ratatui::style::Color;

const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
const FIRST_OF_CUBE: u8 = 16;
const FIRST_GREY: u8 = 232;

/// The sixteen basic colours, with the RGB values that xterm gives them.
const BASIC: [(Color, [u8; 3]); 16] = [
    (Color::Black, [0, 0, 0]),
    (Color::Red, [205, 0, 0]),
    (Color::Green, [0, 205, 0]),
    (Color::Yellow, [205, 205, 0]),
    (Color::Blue, [0, 0, 238]),
    (Color::Magenta, [205, 0, 205]),
    (Color::Cyan, [0, 205, 205]),
    (Color::Gray, [229, 229, 229]),
    (Color::DarkGray, [127, 127, 127]),
    (Color::LightRed, [255, 0, 0]),
    (Color::LightGreen, [0, 255, 0]),
    (Color::LightYellow, [255, 255, 0]),
    (Color::LightBlue, [92, 92, 255]),
    (Color::LightMagenta, [255, 0, 255]),
    (Color::LightCyan, [0, 255, 255]),
    (Color::White, [255, 255, 255]),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Palette {
    #[default]
    TrueColour,
    Indexed,
    Basic,
}

fn rgb_of(index: u8) -> [u8; 3] {
    match index {
        ..FIRST_OF_CUBE => BASIC[usize::from(index)].1,
        FIRST_GREY.. => [8 + 10 * (index - FIRST_GREY); 3],
        _ => [36, 6, 1].map(|step| CUBE_LEVELS[usize::from((index - FIRST_OF_CUBE) / step % 6)]),
    }
}

impl Palette {
    /// Works out which colours the terminal can show, from `COLORTERM` and `TERM`.
    pub fn of_terminal() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default().to_ascii_lowercase();
        let term = variable("TERM");
        if ["truecolor", "24bit"].contains(&variable("COLORTERM").as_str())
            || term.ends_with("-direct")
        {
            Self::TrueColour
        } else if term.contains("256") {
            Self::Indexed
        } else {
            Self::Basic
        }
    }

    fn nearest(self, colour: Color) -> Color {
        let wanted = match (self, colour) {
            (Self::Indexed | Self::Basic, Color::Rgb(red, green, blue)) => [red, green, blue],
            (Self::Basic, Color::Indexed(index)) => rgb_of(index),
            _ => return colour,
        };
        let distance = |&index: &u8| -> u32 {
            let channels = rgb_of(index).into_iter().zip(wanted);
            channels
                .map(|(has, wants)| u32::from(has.abs_diff(wants)).pow(2))
                .sum()
        };
        match self {
            Self::Basic => {
                BASIC[usize::from((0..FIRST_OF_CUBE).min_by_key(distance).unwrap_or(0))].0
            }
            _ => Color::Indexed((FIRST_OF_CUBE..=u8::MAX).min_by_key(distance).unwrap_or(0)),
        }
    }

    pub fn reduce(self, buffer: &mut Buffer) {
        if self == Self::TrueColour {
            return;
        }
        let mut known = std::collections::HashMap::new();
        for colour in buffer
            .content
            .iter_mut()
            .flat_map(|cell| [&mut cell.fg, &mut cell.bg])
        {
            if matches!(colour, Color::Rgb(..) | Color::Indexed(_)) {
                *colour = *known
                    .entry(*colour)
                    .or_insert_with(|| self.nearest(*colour));
            }
        }
    }
}
