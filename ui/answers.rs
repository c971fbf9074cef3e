//! Answers as plain text, which the commands and an editor's debug console both print.

use q7dbg::analysis::{Chain, Link};
use q7dbg::model::EventIndex;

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
