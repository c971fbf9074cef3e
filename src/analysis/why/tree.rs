//! A chain laid out as a tree. A link with one source has that straight below it, so only a fork
//! takes room.

use super::Chain;
use super::chain::{Link, LinkId};

/// Forks that are nested deeper than this are not indented further.
const DEEPEST: usize = 8;

/// One line of the tree.
pub struct Branch<'a> {
    /// The link that this line shows.
    pub link: &'a Link,
    /// The tree's lines and corners that are drawn to the left of the link.
    pub lead: String,
    /// The tree's lines that are drawn to the left of whatever follows below the link.
    pub indent: String,
    /// Whether the link has had a line already, with its sources below that.
    pub is_repeat: bool,
}

impl Branch<'_> {
    /// The words for this line. A link that has been shown already ends in "as above".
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
    /// Lays the chain out as lines from top to bottom, with each link above its sources.
    pub fn tree(&self) -> Vec<Branch<'_>> {
        let mut is_shown = vec![false; self.links.len()];
        let mut branches = Vec::new();
        let mut open = Vec::new();
        push_all(&mut open, &self.roots, "");
        while let Some(Pending { id, lead, indent }) = open.pop() {
            let link = &self.links[id.0];
            let is_repeat = std::mem::replace(&mut is_shown[id.0], true);
            if !is_repeat {
                // A source that is not older than its link closes a loop. The link's count of turns
                // already tells of that.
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
