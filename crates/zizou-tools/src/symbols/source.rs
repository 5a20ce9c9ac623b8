//! One parsed file: which names it binds, and which binding a name in it means.

use std::borrow::Cow;
use std::iter::successors;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::{Node, Tree};

use super::family::{Family, query};
use super::marks::{Fact, Mark, Marks, Span};
use crate::ToolError;
use crate::syntax::{Language, MAX_PARSED_BYTES, parse};
use crate::text::Text;

/// Finding a node's parent costs as much as the node is deep.
const MAX_NESTING: usize = 256;

pub(super) struct Source {
    /// From the workspace's root.
    pub(super) path: PathBuf,
    pub(super) family: Family,
    /// The bytes on disk.
    pub(super) raw: Vec<u8>,
    /// With no BOM, and LF line ends. Every range is a range of this.
    pub(super) plain: Vec<u8>,
    pub(super) marks: Marks,
    tree: Tree,
    bindings: FxHashMap<String, Vec<Binding>>,
}

/// A place where a name is given its meaning.
#[derive(Clone, Debug)]
pub(super) struct Binding {
    pub(super) name: String,
    pub(super) kind: Mark,
    pub(super) node: Span,
    pub(super) place: Place,
    /// All of its text, if it has text of its own.
    pub(super) definition: Option<Span>,
    /// For an import, the module.
    pub(super) origin: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Top,
    /// In the type or namespace of this name, which is empty if it has none.
    Member(String),
    /// In the scope with this id, from this byte on.
    Local {
        scope: usize,
        from: usize,
    },
}

/// What a bare name was found to be.
pub(super) enum Meaning<'s> {
    Local(Vec<&'s Binding>),
    MemberOf(String),
    /// There are none if the file does not bind it.
    Top(Vec<&'s Binding>),
}

impl Source {
    pub(super) fn parse(path: &Path, raw: Vec<u8>) -> Result<Self, ToolError> {
        let name = path.display();
        let (Some(language), Some(family)) = (Language::of(path), Family::of(path)) else {
            return Err(ToolError::new(format!(
                "UNSUPPORTED: {name} is not Rust, Python, JavaScript, TypeScript, Go, Java, C or C++; edit it as text"
            )));
        };
        let plain = Text::of(&raw, path)?.plain().to_vec();
        let tree = parse(language, &plain).ok_or_else(|| {
            let limit = MAX_PARSED_BYTES >> 20;
            ToolError::new(format!("TOO_LARGE: {name} is over {limit} MB, or too slow to parse; edit it as text"))
        })?;
        if is_nested_too_deeply(&tree) {
            return Err(ToolError::new(format!("TOO_LARGE: {name} nests over {MAX_NESTING} deep; edit it as text")));
        }
        let marks = Marks::find(query(language), &tree, &plain);
        let mut source =
            Self { path: path.to_owned(), family, raw, plain, marks, tree, bindings: FxHashMap::default() };
        source.bindings = source.find_bindings();
        Ok(source)
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub(super) fn text(&self, range: &Range<usize>) -> Cow<'_, str> {
        self.plain[range.clone()].to_str_lossy()
    }

    /// The smallest node that covers `range`.
    pub(super) fn node_at(&self, range: &Range<usize>) -> Node<'_> {
        self.root().descendant_for_byte_range(range.start, range.end).unwrap_or_else(|| self.root())
    }

    pub(super) fn node(&self, span: &Span) -> Node<'_> {
        let smallest = self.node_at(&span.range);
        successors(Some(smallest), Node::parent).find(|node| node.id() == span.id).unwrap_or(smallest)
    }

    /// Such as `src/a.py:12`.
    pub(super) fn location(&self, at: usize) -> String {
        format!("{}:{}", self.path.display(), self.node_at(&(at..at + 1)).start_position().row + 1)
    }

    pub(super) fn named(&self, name: &str) -> &[Binding] {
        self.bindings.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn binding_at(&self, node: Node<'_>) -> Option<&Binding> {
        let bindings = self.named(&self.text(&node.byte_range()));
        let position = bindings.binary_search_by_key(&node.start_byte(), |binding| binding.node.range.start).ok()?;
        Some(&bindings[position])
    }

    /// Whether no other file can see the binding, as with `static` in C.
    pub(super) fn keeps_private(&self, binding: &Binding) -> bool {
        let is_header = self.path.extension().is_some_and(|end| end.as_encoded_bytes().starts_with(b"h"));
        let is_marked = |binding: &Binding| {
            self.marks.get(binding.definition.as_ref().unwrap_or(&binding.node).id, Mark::Private).is_some()
        };
        !is_header && self.named(&binding.name).iter().any(|other| other.place == binding.place && is_marked(other))
    }

    /// What the file defines outside its functions, in order.
    pub(super) fn definitions(&self) -> Vec<&Binding> {
        let mut found: Vec<_> = self.bindings.values().flatten().filter(|binding| binding.is_symbol()).collect();
        found.sort_by_key(|binding| binding.node.range.start);
        found
    }

    pub(super) fn package(&self) -> Cow<'_, str> {
        self.marks.with(Mark::Package).next().map(|fact| self.text(&fact.node.range)).unwrap_or_default()
    }

    /// The module that an import names, with the prefixes of the lists that it is in.
    pub(super) fn origin(&self, fact: &Fact) -> String {
        let prefixes = ancestors(self.node(&fact.node)).filter_map(|node| self.marks.get(node.id(), Mark::Prefixed));
        let spans = [fact].into_iter().chain(prefixes).filter_map(|fact| fact.links.source.as_ref());
        let mut parts: Vec<_> = spans.map(|span| self.text(&span.range)).collect();
        parts.reverse();
        parts.join(if self.family == Family::Rust { "::" } else { "." })
    }

    /// The type that `this` stands for at `node`.
    pub(super) fn this_at(&self, node: Node<'_>) -> Option<String> {
        let mut attached = ancestors(node).take_while(|around| !self.marks.has(*around, Mark::Detached));
        attached.find_map(|around| self.owner_of(around))
    }

    /// Looks `name` up as if it stood at `node`. `has_member` says whether a type has a member of that name.
    pub(super) fn meaning(&self, name: &str, node: Node<'_>, has_member: impl Fn(&str) -> bool) -> Meaning<'_> {
        let visible: Vec<_> = self.named(name).iter().filter(|binding| self.can_mean(node, binding)).collect();
        let mut is_outside = self.marks.has(node, Mark::Outside);
        let mut sees_members = self.family.has_implicit_this() || self.family == Family::Python;
        for around in ancestors(node) {
            if self.is_scope(around) && !std::mem::take(&mut is_outside) {
                let is_here = |binding: &&Binding| match binding.place {
                    Place::Local { scope, from } => scope == around.id() && from <= node.start_byte(),
                    _ => false,
                };
                let found: Vec<_> = visible.iter().copied().filter(is_here).collect();
                if !found.is_empty() && found.iter().all(|binding| binding.kind != Mark::Outer) {
                    return Meaning::Local(found);
                }
                sees_members &= self.family.has_implicit_this();
            }
            if let Some(owner) = self.owner_of(around).filter(|owner| sees_members && has_member(owner)) {
                return Meaning::MemberOf(owner);
            }
            is_outside |= self.marks.has(around, Mark::Outside);
        }
        Meaning::Top(visible.into_iter().filter(|binding| binding.place == Place::Top).collect())
    }

    /// Whether `node` is the start of a path such as `a::b`.
    pub(super) fn leads_a_path(&self, node: Node<'_>) -> bool {
        let after = &self.plain[node.end_byte()..];
        self.family != Family::Java && after.starts_with(b"::") && !after.starts_with(b"::<")
    }

    /// Types, Java's methods and variables can all have one name without hiding each other.
    fn can_mean(&self, node: Node<'_>, binding: &Binding) -> bool {
        let is_value = matches!(binding.kind, Mark::Local | Mark::Variable | Mark::Function | Mark::Field);
        let wants_a_type = node.kind() == "type_identifier" || self.leads_a_path(node);
        let is_method = self.marks.get(binding.node.id, Mark::Called).is_some();
        let is_same_sort = binding.kind == Mark::Import || is_method == self.marks.has(node, Mark::Called);
        is_same_sort && !(is_value && wants_a_type)
    }

    fn is_scope(&self, node: Node<'_>) -> bool {
        self.marks.has(node, Mark::Scope) || self.marks.has(node, Mark::Block)
    }

    /// The type whose body `node` is, or of which it is a method defined apart.
    fn owner_of(&self, node: Node<'_>) -> Option<String> {
        if let Some(container) = self.marks.get(node.id(), Mark::Container) {
            return Some(container.links.owner.as_ref().map(|span| self.type_name(span)).unwrap_or_default());
        }
        Some(self.type_name(self.marks.owner_of_definition(node)?))
    }

    pub(super) fn type_name(&self, span: &Span) -> String {
        last_word(&self.text(&span.range)).to_owned()
    }

    fn find_bindings(&self) -> FxHashMap<String, Vec<Binding>> {
        let mut bindings: FxHashMap<String, Vec<Binding>> = FxHashMap::default();
        let mut bound = FxHashSet::default();
        for fact in self.marks.all().filter(|fact| fact.mark.binds() && bound.insert(fact.node.id)) {
            let binding = Binding {
                // Go's imports bind the end of their path.
                name: self.text(&fact.node.range).rsplit('/').next().unwrap_or_default().to_owned(),
                kind: fact.mark,
                node: fact.node.clone(),
                place: self.place_of(fact),
                definition: fact.links.definition.clone(),
                origin: if fact.mark.defines() { String::new() } else { self.origin(fact) },
            };
            // A constructor's name is a use of its class's.
            let is_constructor = self.family == Family::C && binding.place == Place::Member(binding.name.clone());
            if !is_constructor {
                bindings.entry(binding.name.clone()).or_default().push(binding);
            }
        }
        for same_name in bindings.values_mut() {
            same_name.sort_by_key(|binding| binding.node.range.start);
        }
        bindings
    }

    fn place_of(&self, fact: &Fact) -> Place {
        if let Some(owner) = &fact.links.owner {
            return Place::Member(self.type_name(owner));
        }
        let name = self.node(&fact.node);
        let definition = fact.links.definition.as_ref().map(|span| span.id);
        let mut from = 0;
        let mut is_hoisted = false;
        for around in successors(Some(name), Node::parent) {
            let is_own = Some(around.id()) == definition;
            let is_home = self.marks.has(around, Mark::Scope) || (self.marks.has(around, Mark::Block) && !is_hoisted);
            if is_home && !is_own && fact.mark != Mark::Field {
                return Place::Local { scope: around.id(), from };
            }
            if self.marks.has(around, Mark::Container) && fact.mark != Mark::Local {
                return Place::Member(self.owner_of(around).unwrap_or_default());
            }
            if self.marks.has(around, Mark::Declaration) {
                from = around.end_byte();
            }
            is_hoisted |= self.marks.has(around, Mark::Hoisted);
        }
        match fact.mark {
            // A parameter of a mere declaration is seen nowhere.
            Mark::Local => Place::Local { scope: name.id(), from },
            Mark::Field => Place::Member(String::new()),
            _ => Place::Top,
        }
    }
}

impl Binding {
    /// Whether it defines something outside any function.
    pub(super) fn is_symbol(&self) -> bool {
        self.kind.defines() && !matches!(self.place, Place::Local { .. })
    }

    pub(super) fn is_prototype(&self) -> bool {
        self.kind == Mark::Prototype
    }

    pub(super) fn owner(&self) -> Option<&str> {
        match &self.place {
            Place::Member(owner) => Some(owner),
            _ => None,
        }
    }

    /// Such as `total` or `Cart.total`.
    pub(super) fn full_name(&self) -> String {
        match self.owner() {
            Some(owner) if !owner.is_empty() => format!("{owner}.{}", self.name),
            _ => self.name.clone(),
        }
    }
}

fn is_nested_too_deeply(tree: &Tree) -> bool {
    let mut pending = vec![(tree.root_node(), 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth + node.descendant_count() <= MAX_NESTING {
            continue;
        }
        if depth >= MAX_NESTING {
            return true;
        }
        pending.extend(node.children(&mut node.walk()).map(|child| (child, depth + 1)));
    }
    false
}

pub(super) fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    successors(node.parent(), Node::parent)
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// The name in a type or a path: `Cart` for `&mut shop::Cart<T>`.
pub(super) fn last_word(text: &str) -> &str {
    let head = text.split(['<', '[', '(']).next().unwrap_or_default();
    head.split(|character| !is_word_character(character)).rfind(|word| !word.is_empty()).unwrap_or_default()
}

/// Where `word` stands in `text` as a whole word.
pub(super) fn places_of<'t>(word: &'t str, text: &'t [u8]) -> impl Iterator<Item = Range<usize>> + 't {
    text.find_iter(word).map(|start| start..start + word.len()).filter(|range| {
        let before = text[..range.start].chars().next_back();
        let after = text[range.end..].chars().next();
        !before.is_some_and(is_word_character) && !after.is_some_and(is_word_character)
    })
}
