//! What a language's query says about the nodes of one tree. `queries/README.md` has the vocabulary.

use std::ops::Range;
use std::str::FromStr;

use rustc_hash::FxHashMap;
use strum::EnumString;
use tree_sitter::{Node, Query, QueryCursor, StreamingIterator, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Mark {
    Scope,
    Block,
    Container,
    Derived,
    Outside,
    Declaration,
    Hoisted,
    Detached,
    Package,

    Function,
    Type,
    Variable,
    Prototype,
    Field,
    Local,
    Import,
    Alias,
    Outer,
    Wildcard,
    Prefixed,
    Private,
    Typed,

    Member,
    Imported,
    Name,
    Called,
    Label,
    Key,
    Shorthand,
    Pinned,
    Opaque,
    Format,
    Literal,
    Made,
    Module,

    Entry,
    Whole,
    Export,
    Default,
    Comment,
    Attribute,
    Tail,
}

impl Mark {
    pub(super) fn binds(self) -> bool {
        self.defines() || matches!(self, Self::Local | Self::Import | Self::Alias | Self::Outer)
    }

    pub(super) fn defines(self) -> bool {
        matches!(self, Self::Function | Self::Type | Self::Variable | Self::Prototype | Self::Field)
    }
}

/// A node, without a borrow of its tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) id: usize,
    pub(super) range: Range<usize>,
}

impl Span {
    pub(super) fn of(node: Node<'_>) -> Self {
        Self { id: node.id(), range: node.byte_range() }
    }
}

/// One mark on one node, with the links of its pattern.
#[derive(Clone, Debug)]
pub(super) struct Fact {
    pub(super) mark: Mark,
    pub(super) node: Span,
    pub(super) links: Links,
    pattern: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Links {
    pub(super) base: Option<Span>,
    pub(super) definition: Option<Span>,
    pub(super) hint: Option<Span>,
    pub(super) of: Option<Span>,
    pub(super) owner: Option<Span>,
    pub(super) source: Option<Span>,
    pub(super) statement: Option<Span>,
}

impl Links {
    fn slot(&mut self, capture: &str) -> Option<&mut Option<Span>> {
        Some(match capture {
            "base" => &mut self.base,
            "definition" => &mut self.definition,
            "hint" => &mut self.hint,
            "of" => &mut self.of,
            "owner" => &mut self.owner,
            "source" => &mut self.source,
            "statement" => &mut self.statement,
            _ => return None,
        })
    }
}

pub(super) struct Marks {
    /// In the order of their patterns.
    facts: Vec<Fact>,
    first: FxHashMap<(usize, Mark), usize>,
    /// For a method that is defined apart from its type, that type.
    owners: FxHashMap<usize, Span>,
}

impl Marks {
    pub(super) fn find(query: &Query, tree: &Tree, text: &[u8]) -> Self {
        let names = query.capture_names();
        let mut facts = Vec::new();
        let mut cursor = QueryCursor::new();
        let mut matches = cursor.matches(query, tree.root_node(), text);
        while let Some(found) = matches.next() {
            let mut links = Links::default();
            for capture in found.captures() {
                if let Some(slot) = links.slot(names[capture.index as usize]) {
                    *slot = Some(Span::of(capture.node));
                }
            }
            for capture in found.captures() {
                if let Ok(mark) = Mark::from_str(names[capture.index as usize]) {
                    facts.push(Fact::new(mark, capture.node, links.clone(), found.pattern_index));
                }
            }
        }
        facts.sort_by_key(|fact| fact.pattern);
        let mut first = FxHashMap::default();
        let mut owners = FxHashMap::default();
        for (position, fact) in facts.iter().enumerate() {
            first.entry((fact.node.id, fact.mark)).or_insert(position);
            if let (Some(definition), Some(owner)) = (&fact.links.definition, &fact.links.owner) {
                owners.insert(definition.id, owner.clone());
            }
        }
        Self { facts, first, owners }
    }

    pub(super) fn owner_of_definition(&self, node: Node<'_>) -> Option<&Span> {
        self.owners.get(&node.id())
    }

    pub(super) fn get(&self, id: usize, mark: Mark) -> Option<&Fact> {
        self.first.get(&(id, mark)).map(|position| &self.facts[*position])
    }

    pub(super) fn has(&self, node: Node<'_>, mark: Mark) -> bool {
        self.get(node.id(), mark).is_some()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Fact> {
        self.facts.iter()
    }

    pub(super) fn with(&self, mark: Mark) -> impl Iterator<Item = &Fact> {
        self.all().filter(move |fact| fact.mark == mark)
    }
}

impl Fact {
    /// In C a name sits at the bottom of a chain of pointers, parameter lists and scopes, and the mark moves there.
    fn new(mut mark: Mark, mut node: Node<'_>, mut links: Links, pattern: usize) -> Self {
        let is_on_a_name = mark.binds() || matches!(mark, Mark::Typed | Mark::Pinned);
        let mut takes_arguments = false;
        while is_on_a_name && let Some(inner) = inner_declarator(node) {
            match node.kind() {
                "qualified_identifier" => links.owner = node.child_by_field_name("scope").map(Span::of),
                kind => takes_arguments = kind == "function_declarator",
            }
            node = inner;
        }
        if takes_arguments && matches!(mark, Mark::Variable | Mark::Field) {
            mark = Mark::Prototype;
        }
        Self { mark, node: Span::of(node), links, pattern }
    }
}

fn inner_declarator(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "reference_declarator" | "parenthesized_declarator" | "destructor_name" => node.named_child(0),
        "qualified_identifier" | "template_function" | "template_type" => node.child_by_field_name("name"),
        _ => node.child_by_field_name("declarator"),
    }
}
