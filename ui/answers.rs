//! Answers as plain text, which more than one front end prints.

use q7dbg::analysis::{Chain, Link};
use q7dbg::model::EventIndex;

/// What is wrong with options that came from a file or an editor, where a command's usage would mislead.
pub fn wrong_options(error: &clap::Error) -> String {
    error
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches("error: ")
        .to_owned()
}

/// Why `name` holds its value after event `at`, with a line for each link.
pub fn why(name: &str, at: EventIndex, chain: &Chain) -> String {
    let (mut text, width) = (format!("{name} after event {at}:\n"), at.to_string().len());
    for branch in chain.tree() {
        let Link { event, kind, .. } = branch.link;
        text += &format!(
            "  {event:>width$}  {kind:13} {}{}\n",
            branch.lead,
            branch.sentence()
        );
    }
    text.extend(chain.caveat().map(|caveat| format!("{caveat}\n")));
    text
}
