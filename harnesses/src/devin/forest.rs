//! Finds a conversation among a session's nodes, most of which are copies or abandoned turns.

use std::collections::{BTreeMap, HashSet};

use crate::json::Arguments;

pub struct Node {
    parent: Option<i64>,
    /// For a summary, the tip of the chain that it replaced.
    summarises: Option<i64>,
    /// For a message that was carried over into a new chain, the nodes that held it before.
    copy_of: Vec<i64>,
}

impl Node {
    pub fn new(parent: Option<i64>, metadata: &[u8]) -> Node {
        let metadata: Arguments = serde_json::from_slice(metadata).unwrap_or_default();
        let originals = metadata.get("extensions").and_then(|extensions| extensions.get("compact/prior_node_ids"));
        let copy_of = originals.map_or(&[][..], Arguments::items).iter().filter_map(|id| id.0.number()).collect();
        Node { parent, summarises: metadata.get("summarized_from").and_then(|id| id.0.number()), copy_of }
    }
}

pub struct Forest {
    nodes: BTreeMap<i64, Node>,
    visited: HashSet<i64>,
    taken: HashSet<i64>,
}

impl Forest {
    pub fn new(nodes: BTreeMap<i64, Node>) -> Forest {
        Forest { nodes, visited: HashSet::new(), taken: HashSet::new() }
    }

    /// The recorded tip, or the newest node if that names none.
    pub fn tip(&self, recorded: Option<i64>) -> Option<i64> {
        recorded.filter(|id| self.nodes.contains_key(id)).or(self.nodes.keys().next_back().copied())
    }

    /// The nodes from the root to `tip`, with the history that each summary replaced before it. A node is given only
    /// once, which also ends a cycle.
    pub fn take_chain(&mut self, tip: i64) -> Vec<i64> {
        let (mut chain, mut stack) = (Vec::new(), vec![(tip, false)]);
        let mut said = HashSet::new();
        while let Some((id, has_ancestors)) = stack.pop() {
            let Some(node) = self.nodes.get(&id) else { continue };
            if has_ancestors {
                chain.extend((!node.copy_of.iter().any(|original| said.contains(original))).then_some(id));
                said.insert(id);
            } else if self.visited.insert(id) {
                stack.push((id, true));
                stack.extend([node.summarises, node.parent].into_iter().flatten().map(|earlier| (earlier, false)));
            }
        }
        self.taken.extend(&chain);
        chain
    }

    pub fn rest(&self) -> impl Iterator<Item = i64> {
        self.nodes.keys().copied().filter(|id| !self.taken.contains(id))
    }
}
