use super::{Exit, Out, help};
use crate::manual::{self, Block, Page, Prose};
use clap::{Arg, Command};
use color_eyre::eyre::Result;
use std::io::Write;

/// The pages that every user needs, which the man page includes whole. It only names the others.
const WHOLE_PAGES: [&str; 3] = ["commands", "session", "queries"];

const ENVIRONMENT: &str = "# Environment

| Variable | Meaning |
|---|---|
| `Q7DBG_TARGET` | The default target |
| `NO_COLOR`, `COLORTERM` | No colours; `truecolor` for all of them |
| `XDG_CONFIG_HOME` | Holds `q7dbg/config.toml` |
| `XDG_STATE_HOME` | Holds `q7dbg/`, with traces that keep unsaved bookmarks and branches |
| `TMPDIR` | Holds a long run while it is open |

# See also

`q7dbg help TOPIC` prints any page of the manual.
";

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  q7dbg man > ~/.local/share/man/man1/q7dbg.1")]
pub struct Args {}

/// Lays out a paragraph of help. An example's purpose goes above it, so that both fit a
/// narrow page.
fn remark(paragraph: &str) -> Block {
    let example = |line: &str| match line.trim().split_once("   ") {
        Some((command, purpose)) => format!("# {}\n{command}\n", purpose.trim()),
        None => format!("{}\n", line.trim()),
    };
    match paragraph.strip_prefix("Examples:\n") {
        Some(examples) => Block::Verbatim(examples.lines().map(example).collect()),
        None => Block::Paragraph(Prose::quoting(paragraph)),
    }
}

/// A command's usage. It omits the run options, which many commands share and the
/// manual lists once.
fn usage(command: &Command) -> Vec<Block> {
    let is_own = |argument: &&Arg| {
        argument.get_help_heading().is_none()
            && !argument.is_hide_set()
            && argument.get_id() != "help"
    };
    let row = |argument: &Arg| {
        Some(vec![
            Prose::literal(argument),
            Prose::quoting(&argument.get_help()?.to_string()),
        ])
    };
    let rows = command.get_arguments().filter(is_own).filter_map(row);
    let synopsis = command
        .clone()
        .render_usage()
        .to_string()
        .replace("Usage: ", "")
        .replace("\n       ", "\n");
    let mut blocks = vec![Block::Verbatim(synopsis)];
    blocks.extend(
        command
            .get_about()
            .map(|about| Block::Paragraph(Prose::plain(about))),
    );
    blocks.push(Block::Table(
        [vec![Prose::default(); 2]]
            .into_iter()
            .chain(rows)
            .collect(),
    ));
    let after = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    blocks.extend(after.split_terminator("\n\n").map(remark));
    blocks
}

impl Args {
    pub fn run(self, mut program: clap::Command, out: &mut Out) -> Result<Exit> {
        program.build();
        let mut blocks = vec![
            Block::Title("Name".into()),
            Block::Paragraph(Prose::plain(
                "q7dbg - time-travel debugger for the AWS Neuron GPSIMD core",
            )),
            Block::Title("Synopsis".into()),
        ];
        blocks.extend(usage(&program));
        blocks.push(Block::Title("Options".into()));
        for command in program.get_subcommands() {
            blocks.push(Block::Heading(format!("q7dbg {}", command.get_name())));
            blocks.extend(usage(command));
        }
        blocks.extend(
            WHOLE_PAGES
                .into_iter()
                .filter_map(Page::named)
                .flat_map(Page::blocks),
        );
        blocks.extend(manual::blocks_of(ENVIRONMENT));
        blocks.push(help::contents());
        Ok(write!(out, "{}", manual::man_page(&blocks)).map(|()| Exit::Fine)?)
    }
}
