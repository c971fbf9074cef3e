//! What a drawing is, and the pieces that all of them use.

use super::glossary;
use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::isa::Field;
use q7dbg::target::Side;
use ratatui::text::{Line, Span};

pub struct Drawing {
    pub title: String,
    pub lines: Lines,
}

impl Drawing {
    /// Fills room that is left over with the glossary's words on the event, if they fit whole.
    pub fn with_background(mut self, scene: &Scene) -> Self {
        let term = glossary::words_for(&scene.moment.event)
            .iter()
            .find_map(|word| glossary::find(word));
        let background = term
            .map(|term| scene.remark(&format!("{} ({})", term.text, term.grade)))
            .unwrap_or_default();
        if scene.moment.event.step().is_none()
            && !scene.is_touring
            && self.lines.len() + 2 + background.len() <= scene.height
        {
            self.lines
                .resize(scene.height - background.len(), Line::default());
            self.lines.extend(background);
        }
        self
    }
}

pub fn drawing<const N: usize>(title: impl Into<String>, parts: [Lines; N]) -> Drawing {
    Drawing {
        title: title.into(),
        lines: parts.concat(),
    }
}

/// A difference of addresses, with its sign.
pub fn signed(delta: u32) -> String {
    format!(
        "{} {:#x}",
        if (delta as i32) < 0 { '-' } else { '+' },
        (delta as i32).unsigned_abs()
    )
}

impl Scene<'_> {
    pub fn sentence(&self) -> Lines {
        self.prose(
            Ink::Text,
            &self
                .timeline()
                .sentence(self.moment.event.index, &self.moment.event),
        )
    }

    pub fn remark(&self, text: &str) -> Lines {
        self.prose(Ink::Dim, text)
    }

    pub fn side(&self, side: Side, text: impl ToString) -> Span<'static> {
        self.theme.paint(
            if side == Side::Code {
                Ink::Code
            } else {
                Ink::Data
            },
            text,
        )
    }

    /// Draws one line with a name, a value, and a note about the value.
    pub fn fact(&self, name: &str, value: impl ToString, note: impl AsRef<str>) -> Line<'static> {
        row![
            self.theme.dim(format!("{name:12} ")),
            self.theme.value(format!("{:10}", value.to_string())),
            format!("  {}", note.as_ref())
        ]
    }

    /// A word in binary with its fields marked, and then each field's value.
    pub fn bit_fields(
        &self,
        value: u32,
        fields: &[&Field],
        meaning: impl Fn(&Field) -> String,
    ) -> Lines {
        let field_at = |bit: u32| {
            fields
                .iter()
                .position(|field| (field.low..=field.high).contains(&bit))
        };
        let ink = |position: Option<usize>| {
            position.map_or(Ink::Dim, |position| [Ink::Code, Ink::Data][position % 2])
        };
        let mut bits = row![self.theme.dim("31 ")];
        for bit in (0..32).rev() {
            bits.push_span(self.theme.paint(ink(field_at(bit)), value >> bit & 1));
            bits.push_span(if bit > 0 && field_at(bit) != field_at(bit - 1) {
                " "
            } else {
                ""
            });
        }
        bits.push_span(self.theme.dim(" 0"));

        let across = if fields.len() > 4 && self.width >= 62 {
            2
        } else {
            1
        };
        let described = |(position, field): (usize, &&Field)| {
            let text = format!(
                "{:>5} {} = {}",
                field.position(),
                field.name,
                meaning(field)
            );
            let width = if (position + 1) % across == 0 { 0 } else { 33 };
            self.theme
                .paint(ink(Some(position)), format!("{:width$}", text.trim_end()))
        };
        let described: Vec<_> = fields.iter().enumerate().map(described).collect();
        [bits]
            .into_iter()
            .chain(
                described
                    .chunks(across)
                    .map(|spans| Line::from(spans.to_vec())),
            )
            .collect()
    }
}
