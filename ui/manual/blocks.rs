//! Reads Markdown into the few shapes that the manual uses.

use super::Page;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

#[derive(Clone)]
pub enum Phrase {
    Plain(String),
    Strong(String),
    /// Text that the user types or the program prints.
    Literal(String),
}

#[derive(Clone, Default)]
pub struct Prose(pub Vec<Phrase>);

pub enum Block {
    Title(String),
    Heading(String),
    Paragraph(Prose),
    Item {
        marker: String,
        text: Prose,
    },
    Verbatim(String),
    /// A table, whose first row names the columns.
    Table(Vec<Vec<Prose>>),
}

impl Prose {
    pub fn plain(text: impl ToString) -> Self {
        Self(vec![Phrase::Plain(text.to_string())])
    }

    /// Parses text that has literals between backticks, and no other markup.
    pub fn quoting(text: &str) -> Self {
        let sorts = [Phrase::Plain, Phrase::Literal].into_iter().cycle();
        Self(
            text.split('`')
                .zip(sorts)
                .map(|(part, sort)| sort(part.into()))
                .collect(),
        )
    }

    pub fn literal(text: impl ToString) -> Self {
        Self(vec![Phrase::Literal(text.to_string())])
    }

    /// The prose as plain text. A literal among words keeps its backticks, as nothing
    /// else marks it.
    pub fn text(&self) -> String {
        let has_words = self.0.iter().any(
            |phrase| matches!(phrase, Phrase::Plain(text) if text.contains(char::is_alphabetic)),
        );
        let spelling = |phrase: &Phrase| match phrase {
            Phrase::Literal(text) if has_words => format!("`{text}`"),
            Phrase::Plain(text) | Phrase::Strong(text) | Phrase::Literal(text) => text.clone(),
        };
        self.0.iter().map(spelling).collect()
    }
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    prose: Prose,
    rows: Vec<Vec<Prose>>,
    /// The number of the next item, while a numbered list is being read.
    number: Option<u64>,
    is_in_item: bool,
    is_strong: bool,
    linked: Option<&'static Page>,
}

impl Reader {
    fn take(&mut self) -> Prose {
        std::mem::take(&mut self.prose)
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::List(first) => self.number = first,
            Tag::Item => self.is_in_item = true,
            Tag::Strong => self.is_strong = true,
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            Tag::Link { dest_url, .. } => {
                self.linked = dest_url.split('#').next().and_then(Page::named)
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) -> Option<Block> {
        match tag {
            TagEnd::Heading(HeadingLevel::H1) => return Some(Block::Title(self.take().text())),
            TagEnd::Heading(_) => return Some(Block::Heading(self.take().text())),
            TagEnd::Paragraph if !self.is_in_item && !self.prose.0.is_empty() => {
                return Some(Block::Paragraph(self.take()));
            }
            TagEnd::CodeBlock => return Some(Block::Verbatim(self.take().text())),
            TagEnd::Table => return Some(Block::Table(std::mem::take(&mut self.rows))),
            TagEnd::Item => {
                self.is_in_item = false;
                let marker = self
                    .number
                    .map_or("-".into(), |number| format!("{number}."));
                self.number = self.number.map(|number| number + 1);
                return Some(Block::Item {
                    marker,
                    text: self.take(),
                });
            }
            TagEnd::TableCell => {
                let cell = self.take();
                self.rows.last_mut()?.push(cell);
            }
            TagEnd::Link => {
                let topic = self.linked.take()?.topic;
                self.prose
                    .0
                    .push(Phrase::Plain(format!(" (q7dbg help {topic})")));
            }
            // A picture stands alone, and its caption means nothing without it.
            TagEnd::Image => self.prose.0.clear(),
            TagEnd::Strong => self.is_strong = false,
            _ => {}
        }
        None
    }
}

pub fn blocks_of(markdown: &str) -> Vec<Block> {
    let mut reader = Reader::default();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(tag) => reader.start(tag),
            Event::End(tag) => {
                let block = reader.end(tag);
                reader.blocks.extend(block);
            }
            Event::Text(text) if reader.is_strong => {
                reader.prose.0.push(Phrase::Strong(text.into_string()))
            }
            Event::Text(text) | Event::InlineHtml(text) => {
                reader.prose.0.push(Phrase::Plain(text.into_string()))
            }
            Event::Code(text) => reader.prose.0.push(Phrase::Literal(text.into_string())),
            Event::SoftBreak => reader.prose.0.push(Phrase::Plain(" ".into())),
            _ => {}
        }
    }
    reader.blocks
}
