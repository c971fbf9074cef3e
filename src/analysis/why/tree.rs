//! A chain laid out as a tree. A link with one source has that straight below it, so only a fork
//! takes room.

use super::Chain;
use super::chain::{Link, LinkId};

/// Forks below this many are not indented further.
const DEEPEST: usize = 8;

/// One line of the tree.
pub struct Branch<'a> {
    pub link: &'a Link,
    /// The lines of the tree to the left of it, and to the left of what follows it.
    pub lead: String,
    pub indent: String,
    /// Whether the link has had a line already, with its sources below that.
    pub is_repeat: bool,
}

impl Branch<'_> {
    pub fn sentence(&self) -> String {
        match self.is_repeat {
            true => format!("{}, as above", self.link.text),
            false => self.link.sentence(),
        }
    }
}

/// A link that is still to be laid out.
struct Pending {
    id: LinkId,
    lead: String,
    indent: String,
}

fn push_all(open: &mut Vec<Pending>, ids: &[LinkId], indent: &str) {
    let has_room = indent.chars().count() < 2 * DEEPEST;
    for (position, &id) in ids.iter().enumerate().rev() {
        let (lead, below) = match ids.len() {
            1 => ("", ""),
            count if position + 1 == count => ("└ ", "  "),
            _ => ("├ ", "│ "),
        };
        let below = if has_room { below } else { "" };
        open.push(Pending {
            id,
            lead: format!("{indent}{lead}"),
            indent: format!("{indent}{below}"),
        });
    }
}

impl Chain {
    pub fn tree(&self) -> Vec<Branch<'_>> {
        let mut is_shown = vec![false; self.links.len()];
        let mut branches = Vec::new();
        let mut open = Vec::new();
        push_all(&mut open, &self.roots, "");
        while let Some(Pending { id, lead, indent }) = open.pop() {
            let link = &self.links[id.0];
            let is_repeat = std::mem::replace(&mut is_shown[id.0], true);
            if !is_repeat {
                // A source that is no older closes a loop, which the link's count of turns already
                // tells.
                let is_news =
                    |source: &LinkId| *source > id || (*source < id && !is_shown[source.0]);
                let sources: Vec<_> = link.sources.iter().copied().filter(is_news).collect();
                push_all(&mut open, &sources, &indent);
            }
            branches.push(Branch {
                link,
                lead,
                indent,
                is_repeat,
            });
        }
        branches
    }
}
