//! A session's file, read back as a tree of entries.
//!
//! The first line is a [`Header`], and each later one a [`Line`]. The conversation is the branch that ends at the
//! last line. A release that adds to a file of an older format writes another header first.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use zizou_providers::ModelName;

use super::entry::{Entry, EntryId};
use super::format1;
use super::history::History;
use crate::event::Event;

pub(super) const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) format: u32,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) title: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Line<E> {
    pub(super) id: EntryId,
    pub(super) parent: Option<EntryId>,
    pub(super) entry: E,
}

/// An entry that is parsed only if it is wanted, since a reader needs either the events or the rest.
pub(super) struct Node<'f> {
    pub(super) id: EntryId,
    /// Its parent's position among the nodes.
    parent: Option<usize>,
    format: u32,
    json: &'f [u8],
}

#[derive(Default)]
pub(super) struct Tree<'f> {
    nodes: Vec<Node<'f>>,
    /// The highest format that any header names.
    pub(super) format: u32,
    pub(super) damaged_lines: usize,
}

/// A prompt that the conversation can go back to.
pub(crate) struct PastTurn {
    /// What the undo record calls it.
    pub(crate) name: String,
    pub(crate) prompt: String,
    /// The last entry before it.
    pub(crate) before: Option<EntryId>,
}

impl Node<'_> {
    fn event(&self) -> Option<Event> {
        if let Some(Entry::Event(event)) = self.is_event().then(|| self.entry())? { Some(event) } else { None }
    }

    fn is_event(&self) -> bool {
        self.json.starts_with(br#"{"event":"#)
    }

    pub(super) fn entry(&self) -> Option<Entry> {
        match self.format {
            1 => format1::read(self.json).ok(),
            _ => serde_json::from_slice(self.json).ok(),
        }
    }
}

impl<'f> Tree<'f> {
    pub(super) fn read(file: &'f [u8]) -> Self {
        let mut tree = Self::default();
        let mut positions = HashMap::new();
        for line in file.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()) {
            let previous = tree.nodes.len().checked_sub(1);
            let node = if line.starts_with(br#"{"format":"#) {
                let header = serde_json::from_slice::<Header>(line);
                tree.format = tree.format.max(header.map_or(0, |header| header.format));
                continue;
            } else if !line.starts_with(br#"{"id":"#) {
                let id = tree.head().unwrap_or_default().next();
                Node { id, parent: previous, format: 1, json: line }
            } else if let Ok(Line { id, parent, entry }) = serde_json::from_slice::<Line<&RawValue>>(line) {
                // A parent that was damaged must not cut off all that came before it.
                let parent = parent.and_then(|parent| positions.get(&parent).copied().or(previous));
                Node { id, parent, format: FORMAT, json: entry.get().as_bytes() }
            } else {
                tree.damaged_lines += 1;
                continue;
            };
            positions.insert(node.id, tree.nodes.len());
            tree.nodes.push(node);
        }
        tree
    }

    /// The id of the last entry, which is also the highest.
    pub(super) fn head(&self) -> Option<EntryId> {
        self.nodes.last().map(|node| node.id)
    }

    /// The entries that lead to the last one, oldest first.
    pub(super) fn branch(&self) -> Vec<&Node<'f>> {
        let ancestors = std::iter::successors(self.nodes.last(), |node| self.nodes.get(node.parent?));
        let mut branch: Vec<_> = ancestors.collect();
        branch.reverse();
        branch
    }

    /// The conversation, and how many of its entries could not be read.
    pub(super) fn history(&self) -> (History, usize) {
        let mut history = History::default();
        let mut unreadable = 0;
        for node in self.branch().into_iter().filter(|node| !node.is_event()) {
            match node.entry() {
                Some(entry) => history.apply(entry),
                None => unreadable += 1,
            }
        }
        (history, unreadable)
    }

    pub(super) fn transcript(&self) -> Vec<Event> {
        self.branch().into_iter().filter_map(Node::event).collect()
    }

    /// The events of every branch, in the order in which they happened.
    pub(super) fn all_events(&self) -> Vec<Event> {
        self.nodes.iter().filter_map(Node::event).collect()
    }

    /// The turns of the conversation, oldest first. Those that format 1 wrote have no mark, and are not among them.
    pub(super) fn turns(&self) -> Vec<PastTurn> {
        let branch = self.branch();
        let turn = |pair: &[&Node<'_>]| {
            let [mark, next] = pair else { return None };
            let Entry::Turn(name) = mark.json.starts_with(br#"{"turn":"#).then(|| mark.entry())?? else { return None };
            let Event::Prompt { text, .. } = next.event()? else { return None };
            Some(PastTurn { name, prompt: text, before: mark.parent.map(|parent| self.nodes[parent].id) })
        };
        branch.windows(2).filter_map(turn).collect()
    }

    /// The end of the branch that the conversation last left.
    pub(super) fn abandoned_head(&self) -> Option<EntryId> {
        match self.nodes.iter().rfind(|node| node.json.starts_with(br#"{"rewound":"#))?.entry()? {
            Entry::Rewound { from } => Some(from),
            _ => None,
        }
    }

    /// The model or the ladder that the latest prompt was sent to, on any branch.
    pub(super) fn models(&self) -> Vec<ModelName> {
        let names_models =
            |node: &&Node<'_>| node.json.starts_with(br#"{"model":"#) || node.json.starts_with(br#"{"ladder":"#);
        match self.nodes.iter().rfind(names_models).and_then(Node::entry) {
            Some(Entry::Model(name)) => vec![name],
            Some(Entry::Ladder(names)) => names,
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use zizou_providers::Message;

    use super::*;

    fn said(id: u64, parent: &str, text: &str) -> String {
        format!(r#"{{"id":{id},"parent":{parent},"entry":{{"message":{{"user":[{{"text":"{text}"}}]}}}}}}"#)
    }

    fn texts(lines: &[&str]) -> Vec<String> {
        Tree::read(lines.join("\r\n").as_bytes()).history().0.messages.iter().map(Message::text).collect()
    }

    #[test]
    fn the_conversation_is_the_branch_of_the_last_line() {
        assert_eq!(texts(&[&said(1, "null", "a"), &said(2, "1", "left"), &said(3, "1", "b")]), ["a", "b"]);
        assert_eq!(texts(&[&said(1, "null", "a"), &said(2, "null", "b")]), ["b"]);
    }

    #[test]
    fn a_damaged_line_costs_only_itself() {
        assert_eq!(texts(&[&said(1, "null", "a"), &said(2, "1", "lost")[..30], &said(3, "2", "b")]), ["a", "b"]);
    }

    #[test]
    fn format_2_goes_on_from_format_1() {
        let old = [
            r#"{"format":1}"#,
            r#"{"message":{"user":[{"text":"gone"}]}}"#,
            r#"{"messages":[{"user":[{"text":"a"}]}]}"#,
        ];
        assert_eq!(texts(&[old[0], old[1], old[2], r#"{"format":2}"#, &said(3, "2", "b")]), ["a", "b"]);
    }
}
