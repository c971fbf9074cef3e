//! The manual, built into the program: as text for `q7dbg help`, and as roff for `q7dbg man`.

mod blocks;
mod plain;
mod roff;

pub use self::roff::man_page;
pub use blocks::{Block, Prose, blocks_of};
pub use plain::plain_text;

pub struct Page {
    pub topic: &'static str,
    markdown: &'static str,
}

macro_rules! pages {
    ($($topic:literal),*) => {
        /// The manual's pages, in the order in which they are best read.
        pub const PAGES: &[Page] = &[
            $(Page { topic: $topic, markdown: include_str!(concat!("../../docs/", $topic, ".md")) },)*
            Page { topic: "changelog", markdown: include_str!("../../CHANGELOG.md") },
        ];
    };
}

pages!(
    "loading",
    "session",
    "findings",
    "aws",
    "firmware",
    "kernels",
    "source",
    "editors",
    "edits",
    "code",
    "bundles",
    "vectors",
    "targets",
    "walkthroughs",
    "assembler",
    "commands",
    "queries",
    "model",
    "performance",
    "trace-format",
    "trace-types",
    "trace-format-2",
    "trace-format-1",
    "architecture"
);

impl Page {
    /// Finds a page by its topic or its file's name.
    pub fn named(name: &str) -> Option<&'static Self> {
        let file = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let topic = file.trim_end_matches(".md");
        PAGES.iter().find(|page| page.topic == topic)
    }

    pub fn title(&self) -> &'static str {
        self.markdown
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("# ")
    }

    pub fn blocks(&self) -> Vec<Block> {
        blocks_of(self.markdown)
    }

    pub fn mentions(&self, words: &str) -> bool {
        self.markdown.to_lowercase().contains(&words.to_lowercase())
    }
}
