//! Draws the listing around the cursor.

use super::{CodeCursor, CodeSource, Window};
use crate::tui::content::{self, ClickTarget as Click, Content, Lines};
use crate::tui::theme::{Ink, Theme};
use q7dbg::isa::{Dialect, Syntax};
use q7dbg::program::dwarf::SourceLine;
use q7dbg::program::{Item, Pointee, Program, Section, Spot};
use q7dbg::session::SourceText;
use q7dbg::symbols::Symbols;
use q7dbg::text;
use q7dbg::trace::TraceError;
use ratatui::text::{Line, Span};

/// The narrowest panes with room for a short instruction's bytes and, below, for a bundle's.
const WIDTH_FOR_BYTES: usize = 76;
const WIDTH_FOR_BUNDLE_BYTES: usize = 170;
const MOST_LABELS: usize = 4;
const NOTE_COLUMN: usize = 20;

pub struct Look<'a> {
    pub theme: &'a Theme,
    pub width: usize,
    pub height: usize,
    pub is_focused: bool,
    /// Whether relocations have lines of their own.
    pub shows_relocations: bool,
    pub marks: LineMarks,
    /// The text of a source line, where its file can be found.
    pub source: &'a dyn Fn(&SourceLine) -> Option<SourceText>,
}

/// The line that the event is about, and the core's next instruction.
#[derive(Clone, Copy, Default)]
pub struct LineMarks {
    pub current: Option<Spot>,
    pub next: Option<Spot>,
}

struct Painter<'a> {
    look: &'a Look<'a>,
    symbols: &'a Symbols,
    program: &'a Program,
    address_digits: usize,
}

impl CodeCursor {
    pub fn content(&self, code: &dyn CodeSource, look: &Look) -> Result<Content, TraceError> {
        let symbols = code.symbols();
        let spot = self.spot(code);
        let window = spot
            .map(|spot| Window::around(code, spot, look.height))
            .transpose()?
            .flatten();
        let Some(Window { items, selected }) = window else {
            let nothing = spot.map_or("There is no code to list.".into(), |spot| {
                format!(
                    "No file has bytes at {}, and nothing has been written there.",
                    spot.address
                )
            });
            return Ok(Content {
                lines: content::prose(look.theme, Ink::Dim, &nothing, look.width),
                ..Content::default()
            });
        };
        let shown =
            selected.saturating_sub(look.height)..items.len().min(selected + look.height + 1);
        let address_digits = format!("{:x}", items[shown.end - 1].spot.address.0)
            .len()
            .max(5);
        let painter = Painter {
            look,
            symbols,
            program: symbols.program(),
            address_digits,
        };

        let mut rows = Vec::new();
        let mut middle = 0;
        let mut later_prose = Vec::new();
        for (number, item) in items.iter().enumerate().take(shown.end).skip(shown.start) {
            let headings = painter.headings(item);
            let is_prose = |line: &Line| !line.to_string().ends_with(':');
            later_prose.extend(
                (1..headings.len())
                    .filter(|&position| is_prose(&headings[position]))
                    .map(|position| rows.len() + position),
            );
            rows.extend(headings.into_iter().map(|line| (line, item.spot)));
            let is_lit =
                number == selected && (look.is_focused || look.marks.current == Some(item.spot));
            middle = if number == selected {
                rows.len()
            } else {
                middle
            };
            let lit = |line| {
                if is_lit {
                    content::selected(look.theme, line, look.width)
                } else {
                    line
                }
            };
            let lines = painter
                .lines(item, number == selected && look.is_focused)
                .into_iter()
                .map(lit);
            rows.extend(
                lines
                    .chain(painter.relocations(item))
                    .map(|line| (line, item.spot)),
            );
        }
        // After a jump, what follows the place matters more than what precedes it.
        let above = if self.is_home() && look.marks.current.is_some() {
            look.height / 2
        } else {
            look.height / 3
        };
        let first = middle
            .saturating_sub(above)
            .min(rows.len().saturating_sub(look.height));
        // The top row is never the middle of a comment.
        let first = (first..middle)
            .find(|row| !later_prose.contains(row))
            .unwrap_or(middle);
        let mut content = Content {
            note: painter.whereabouts(items[selected].spot),
            ..Content::default()
        };
        for (line, spot) in rows.into_iter().skip(first).take(look.height) {
            content.push_target(Click::Code(spot));
            content.lines.push(line);
        }
        Ok(content)
    }
}

impl Painter<'_> {
    fn section(&self, item: &Item) -> Option<&Section> {
        item.spot.section.map(|id| &self.program[id])
    }

    fn whereabouts(&self, spot: Spot) -> String {
        let name = self
            .program
            .name(spot)
            .unwrap_or_else(|| spot.address.to_string());
        match spot.section.map(|id| self.program.file_of(id).dialect) {
            Some(Dialect::OtherCore) => format!("{name}, for another core"),
            _ => name,
        }
    }

    /// What stands above an item: its file and section where one starts, comments, and labels.
    fn headings(&self, item: &Item) -> Lines {
        let Look { theme, width, .. } = *self.look;
        let mut lines = Lines::new();
        if let Some(section) = self
            .section(item)
            .filter(|section| section.region.base == item.spot.address)
        {
            let file = &self.program[section.file];
            if self.program.first_code_of(section.file) == Some(section.id) {
                lines.extend(content::prose(
                    theme,
                    Ink::Dim,
                    &format!("{}: {}", file.name, file.dialect_sentence()),
                    width,
                ));
            }
            lines.push(row![
                theme.dim(format!("{}, {}", section.name, section.region))
            ]);
        }
        let preface = self
            .program
            .source_at(item.spot)
            .map(|source| source.preface().join(" "));
        lines.extend(
            preface
                .filter(|text| !text.is_empty())
                .iter()
                .flat_map(|text| content::prose(theme, Ink::Comment, text, width)),
        );
        let labels = self.program.labels(item).into_iter().take(MOST_LABELS);
        lines.extend(labels.map(|label| row![theme.value(format!("{label}:"))]));
        let before = self
            .program
            .line_at(item.spot.with_address(item.spot.address - 1));
        if let Some(line) = self
            .program
            .line_at(item.spot)
            .filter(|&line| Some(line) != before)
        {
            let text = (self.look.source)(line).and_then(|text| {
                Some(
                    text.get((line.number as usize).checked_sub(1)?)?
                        .trim()
                        .to_owned(),
                )
            });
            lines.push(row![theme.paint(
                Ink::Comment,
                text.map_or(line.to_string(), |text| format!("{}  {text}", line.number))
            )]);
        }
        lines
    }

    /// Describes what an operand points at. A narrow pane has room only for the target's name.
    fn describe(&self, target: Pointee) -> String {
        let name = target
            .spot()
            .and_then(|spot| self.program.name(self.symbols.settle(spot)));
        name.filter(|_| self.look.width < WIDTH_FOR_BYTES)
            .unwrap_or_else(|| self.symbols.describe_target(target))
    }

    fn head(&self, item: &Item, is_selected: bool) -> Line<'static> {
        let Look {
            theme,
            width,
            marks,
            ..
        } = *self.look;
        let mark = match Some(item.spot) {
            spot if spot == marks.current => '▶',
            spot if spot == marks.next => '›',
            _ if is_selected => '→',
            _ => ' ',
        };
        let is_relocated = self
            .section(item)
            .is_some_and(|section| !section.relocations_in(item.region()).is_empty());
        let address = format!("{:>1$x}", item.spot.address.0, self.address_digits);
        let mut line = row![theme.value(mark), theme.address(address)];
        line.push_span(theme.paint(Ink::Relocated, if is_relocated { '*' } else { ' ' }));
        let bytes = match item.bytes.len() {
            _ if width < WIDTH_FOR_BYTES => return line,
            0..=3 => text::hex_bytes(&item.bytes),
            4 => text::hex_bytes(&item.bytes).replace(' ', ""),
            5..=16 if width >= WIDTH_FOR_BUNDLE_BYTES => {
                text::hex_bytes(&item.bytes).replace(' ', "")
            }
            _ => text::hex_bytes(&item.bytes[..3]).replace(' ', "") + "..",
        };
        line.push_span(theme.dim(format!(
            "{bytes:0$} ",
            if width >= WIDTH_FOR_BUNDLE_BYTES {
                32
            } else {
                8
            }
        )));
        line
    }

    /// Draws one item. A bundle that is too long continues on the next line, after a whole slot.
    fn lines(&self, item: &Item, is_selected: bool) -> Lines {
        let Look { theme, width, .. } = *self.look;
        let describe = |target| self.describe(target);
        let head = self.head(item, is_selected);
        let syntax = item.syntax(self.program, &describe);
        let indent = head.width();
        let text = syntax.to_string();
        let mut lines = vec![head];
        let mut add = |spans: Vec<Span<'static>>, may_break: bool| {
            let used = lines.last().map_or(0, Line::width);
            let needed = spans.iter().map(Span::width).sum::<usize>();
            if may_break && used + needed > width {
                lines.push(row![" ".repeat(indent + 2)]);
            }
            lines
                .last_mut()
                .into_iter()
                .for_each(|line| line.extend(spans.clone()));
        };
        for (number, slot) in syntax
            .tokens
            .split_inclusive(|token| token.text == "; ")
            .enumerate()
        {
            add(
                theme
                    .syntax(Syntax {
                        tokens: slot.to_vec(),
                    })
                    .collect(),
                number > 0,
            );
        }
        let gap = " ".repeat(NOTE_COLUMN.saturating_sub(text.len()) + 1);
        match (
            item.note(self.program, &describe),
            self.source_note(item, &text),
        ) {
            (Some(note), comment) if comment.is_none() || width >= WIDTH_FOR_BYTES => {
                let comment = comment.map_or(String::new(), |comment| format!("; {comment}"));
                add(vec![gap.into()], false);
                add(vec![theme.paint(Ink::Symbol, format!("# {note}"))], true);
                add(vec![theme.paint(Ink::Comment, comment)], false);
            }
            (_, Some(comment)) => add(
                vec![
                    gap.into(),
                    theme.paint(Ink::Comment, format!("# {comment}")),
                ],
                false,
            ),
            _ => {}
        }
        lines
    }

    /// The item's comment in the source, or the macro that it came from, which says more than the
    /// instructions do.
    fn source_note(&self, item: &Item, text: &str) -> Option<String> {
        let source = self.program.source_at(item.spot)?;
        let words = source
            .line
            .split('#')
            .next()
            .unwrap_or_default()
            .split_whitespace();
        let statement: Vec<_> = words.skip_while(|word| word.ends_with(':')).collect();
        let is_macro = statement
            .first()
            .is_some_and(|mnemonic| !text.starts_with(mnemonic));
        source
            .comment()
            .map(str::to_owned)
            .or(is_macro.then(|| statement.join(" ")))
    }

    fn relocations(&self, item: &Item) -> Lines {
        let Some(section) = self.section(item).filter(|_| self.look.shows_relocations) else {
            return Vec::new();
        };
        let indent = " ".repeat(self.head(item, false).width());
        let line = |relocation| {
            let text = self
                .program
                .relocation_text(section.file, Some(section), relocation);
            row![self.look.theme.dim(format!("{indent}^ {text}"))]
        };
        section
            .relocations_in(item.region())
            .iter()
            .take(self.look.height)
            .map(line)
            .collect()
    }
}
