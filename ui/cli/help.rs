use super::{Exit, Out};
use crate::manual::{self, Block, PAGES, Page, Prose};
use crate::tui::glossary::{self, Term};
use color_eyre::eyre::{Result, eyre};
use q7dbg::{samples, text};
use std::io::{IsTerminal, Write};

const USUAL_WIDTH: u16 = 80;
const WIDEST: u16 = 110;

/// Print a page of the manual, a command's options, or what a term means
#[derive(clap::Args)]
#[command(after_help = "Without TOPIC it lists the commands and the pages.

Examples:
  q7dbg help kernels
  q7dbg help record
  q7dbg help spin-wait")]
pub struct Args {
    /// A page, a command, a sample, or a term such as a finding's name
    topic: Vec<String>,
}

pub fn contents() -> Block {
    let row = |page: &Page| vec![Prose::literal(page.topic), Prose::plain(page.title())];
    let names = vec![Prose::plain("Topic"), Prose::plain("Page")];
    Block::Table([names].into_iter().chain(PAGES.iter().map(row)).collect())
}

fn pages_that_mention(words: &str) -> Option<String> {
    let topics: Vec<_> = PAGES
        .iter()
        .filter(|page| page.mentions(words))
        .map(|page| page.topic)
        .collect();
    (!topics.is_empty()).then(|| topics.join(", "))
}

fn explanation(term: &Term) -> Vec<Block> {
    let related =
        (!term.see.is_empty()).then(|| format!("Related terms: {}.", term.see.join(", ")));
    let pages =
        pages_that_mention(&term.name).map(|topics| format!("Pages that speak of it: {topics}."));
    let paragraphs = [term.text.clone()].into_iter().chain(related).chain(pages);
    let title = Block::Title(format!("{} ({})", term.name, term.grade));
    [title]
        .into_iter()
        .chain(paragraphs.map(|text| Block::Paragraph(Prose::plain(text))))
        .collect()
}

fn width() -> usize {
    let columns = crossterm::terminal::size()
        .ok()
        .filter(|_| std::io::stdout().is_terminal());
    columns
        .map_or(USUAL_WIDTH, |(columns, _)| {
            columns.clamp(USUAL_WIDTH / 2, WIDEST)
        })
        .into()
}

impl Args {
    pub fn run(self, mut program: clap::Command, out: &mut Out) -> Result<Exit> {
        let topic = self.topic.join(" ").to_lowercase();

        program.build();
        let blocks = if topic.is_empty() {
            writeln!(out, "{}", program.render_help())?;
            vec![
                Block::Paragraph(Prose::plain("The manual, for q7dbg help TOPIC:")),
                contents(),
            ]
        } else if topic == "topics" {
            vec![contents()]
        } else if let Some(command) = program.find_subcommand_mut(&topic) {
            return Ok(write!(out, "{}", command.render_help()).map(|()| Exit::Fine)?);
        } else if let Some(page) = Page::named(&topic) {
            page.blocks()
        } else if let Some(term) = glossary::find(&topic) {
            explanation(term)
        } else if let Ok(sample) = samples::find(topic.trim_start_matches(samples::PREFIX)) {
            let ways = format!("q7dbg sample:{0}\nq7dbg show sample {0}", sample.name);
            vec![
                Block::Paragraph(Prose::plain(sample.summary())),
                Block::Verbatim(ways),
            ]
        } else {
            let known = PAGES
                .iter()
                .map(|page| page.topic)
                .chain(program.get_subcommands().map(|command| command.get_name()))
                .chain(glossary::terms().iter().map(|term| term.name.as_str()));
            let pages = pages_that_mention(&topic)
                .map(|topics| format!("; these pages have the word: {topics}"));
            return Err(eyre!(
                "there is no help on `{}`{} (q7dbg help topics lists the pages)",
                text::name(topic.as_bytes()),
                pages.unwrap_or_else(|| text::suggestion(&topic, known))
            ));
        };
        Ok(write!(out, "{}", manual::plain_text(&blocks, width())).map(|()| Exit::Fine)?)
    }
}
