//! The links as they are found, and which of them are worth showing.

use super::Chain;
use super::chain::{Link, LinkId, LinkKind, OtherInput};
use crate::isa::LaneType;
use crate::model::{EventIndex, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EdgeId(usize);

/// How much some bits have to tell, judged by the most informative of their origins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Substance {
    /// Zeros that a shift, a mask or a narrow load put there.
    Nothing,
    Constant,
    /// A constant that is too wide for an immediate: as a rule, an address.
    WideConstant,
    Data,
}

/// One input of a link.
pub struct Edge {
    pub input: OtherInput,
    /// What the input counts as if it is a constant's bytes, wherever those come from.
    pub(crate) counts_as: Option<Substance>,
    /// The least substance that the input must have to be followed beside data.
    pub needs: Substance,
    /// Whether any of its bits reached the result.
    pub(crate) carries: bool,
    /// The type as which its link reads it, if it is a wide register.
    pub read_as: Option<LaneType>,
    sources: Vec<LinkId>,
}

struct Node {
    link: Link,
    edges: Vec<EdgeId>,
    /// The link's own substance, apart from that of its inputs.
    own: Substance,
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

impl Graph {
    pub(crate) fn link_count(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn add_link(&mut self, link: Link, own: Substance) -> LinkId {
        self.nodes.push(Node {
            link,
            edges: Vec::new(),
            own,
        });
        LinkId(self.nodes.len() - 1)
    }

    pub(crate) fn link(&self, id: LinkId) -> &Link {
        &self.nodes[id.0].link
    }

    pub(crate) fn link_mut(&mut self, id: LinkId) -> &mut Link {
        &mut self.nodes[id.0].link
    }

    /// Adds an input to `link`, or the edge of the question itself if `link` is `None`.
    pub(crate) fn add_edge(
        &mut self,
        link: Option<LinkId>,
        input: OtherInput,
        carries: bool,
    ) -> EdgeId {
        let id = EdgeId(self.edges.len());
        self.edges.push(Edge {
            input,
            counts_as: None,
            read_as: None,
            needs: Substance::Nothing,
            carries,
            sources: Vec::new(),
        });
        if let Some(link) = link {
            self.nodes[link.0].edges.push(id);
        }
        id
    }

    pub(crate) fn edge_mut(&mut self, id: EdgeId) -> &mut Edge {
        &mut self.edges[id.0]
    }

    pub(crate) fn leads_to(&self, edge: EdgeId, source: LinkId) -> bool {
        self.edges[edge.0]
            .sources
            .iter()
            .rev()
            .any(|&known| known == source)
    }

    pub(crate) fn connect(&mut self, edge: EdgeId, source: LinkId) {
        if !self.leads_to(edge, source) {
            self.edges[edge.0].sources.push(source);
        }
    }

    fn substance_of(edge: &Edge, of_links: &[Substance]) -> Substance {
        let best = edge.sources.iter().map(|source| of_links[source.0]).max();
        match edge.carries {
            // An edge has no source if the sweep was cut short before it found one.
            true => edge.counts_as.or(best).unwrap_or(Substance::Data),
            false => Substance::Nothing,
        }
    }

    /// Works out each link's substance. Loops make cycles, so this repeats until none rises.
    fn substances(&self) -> Vec<Substance> {
        let mut found: Vec<_> = self.nodes.iter().map(|node| node.own).collect();
        loop {
            let before = found.clone();
            for (position, node) in self.nodes.iter().enumerate().rev() {
                let inputs = node
                    .edges
                    .iter()
                    .map(|id| Self::substance_of(&self.edges[id.0], &found));
                found[position] = inputs.fold(node.own, Substance::max);
            }
            if found == before {
                return found;
            }
        }
    }

    /// Sorts each link's inputs into its sources and its other inputs.
    fn prune(&mut self) {
        let substances = self.substances();
        for (node, &best) in self.nodes.iter_mut().zip(&substances) {
            for edge in node.edges.iter().map(|id| &self.edges[id.0]) {
                let least = match best {
                    Substance::Data => edge.needs.max(Substance::Constant),
                    _ => best.min(Substance::Constant),
                };
                if edge.carries && Self::substance_of(edge, &substances) >= least {
                    let is_worth_showing =
                        |source: &&LinkId| substances[source.0] >= best.min(Substance::Constant);
                    node.link
                        .sources
                        .extend(edge.sources.iter().filter(is_worth_showing));
                } else {
                    node.link.other_inputs.push(edge.input.clone());
                }
            }
            // Data goes before constants, and among equals the order of the operands holds.
            node.link
                .sources
                .sort_by_key(|source| substances[source.0] != Substance::Data);
            let mut seen = std::collections::HashSet::new();
            node.link.sources.retain(|&source| seen.insert(source));
        }
    }

    /// The links that the question still leads to, numbered afresh.
    pub(crate) fn into_chain(mut self, question: EdgeId, rest: Vec<OtherInput>) -> Chain {
        self.prune();
        let roots = &self.edges[question.0].sources;
        let mut is_kept = vec![false; self.nodes.len()];
        let mut open = roots.clone();
        while let Some(id) = open.pop() {
            if !std::mem::replace(&mut is_kept[id.0], true) {
                open.extend(&self.nodes[id.0].link.sources);
            }
        }
        let kept: Vec<_> = (0..self.nodes.len())
            .filter(|&position| is_kept[position])
            .collect();
        let renumbered = |id: &LinkId| LinkId(kept.partition_point(|&position| position < id.0));
        let link = |&position: &usize| {
            let link = &self.nodes[position].link;
            Link {
                sources: link.sources.iter().map(renumbered).collect(),
                ..link.clone()
            }
        };
        Chain {
            links: kept.iter().map(link).collect(),
            roots: roots.iter().map(renumbered).collect(),
            rest,
        }
    }
}

impl Link {
    pub(super) fn new(
        event: EventIndex,
        kind: LinkKind,
        text: String,
        place: Option<Place>,
    ) -> Self {
        Self {
            event,
            kind,
            text,
            place,
            sources: Vec::new(),
            other_inputs: Vec::new(),
            repeats: 0,
            is_loop: true,
            unconfirmed: None,
        }
    }
}
