//! Every place in a project that means one symbol. Where that cannot be told, the search fails and says where.

use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::family::Family;
use super::marks::{Mark, Span};
use super::modules::folder_of;
use super::project::Project;
use super::receiver::{Receiver, joined, receiver, receiver_in_macro};
use super::source::{Binding, Meaning, Place, Source, ancestors, last_word, places_of};
use crate::ToolError;
use crate::text::first_few;

/// How many places a message lists.
pub(super) const MAX_PLACES: usize = 8;

/// One place that means the symbol, its definitions included.
pub(super) struct Reference<'p> {
    pub(super) source: &'p Source,
    pub(super) range: Range<usize>,
}

pub(super) struct References<'p> {
    /// By file, and then in order.
    pub(super) found: Vec<Reference<'p>>,
    /// Where the name stands in a comment or a string.
    pub(super) in_prose: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Same,
    Other,
    Unsure,
}

impl Verdict {
    fn of(is_same: bool) -> Self {
        if is_same { Self::Same } else { Self::Other }
    }

    fn common(mut verdicts: impl Iterator<Item = Self>) -> Self {
        let first = verdicts.next().unwrap_or(Self::Other);
        if verdicts.all(|other| other == first) { first } else { Self::Unsure }
    }
}

/// A symbol of the project's first file.
pub(super) struct Target<'p> {
    pub(super) project: &'p Project,
    pub(super) binding: &'p Binding,
}

impl<'p> Target<'p> {
    pub(super) fn references(&self) -> Result<References<'p>, ToolError> {
        let name = &self.binding.name;
        let mut references = References { found: Vec::new(), in_prose: Vec::new() };
        let mut unsure = Vec::new();
        for source in &self.project.sources {
            for range in places_of(name, &source.plain) {
                match self.verdict_at(source, &range) {
                    Some(Verdict::Same) => references.found.push(Reference { source, range }),
                    Some(Verdict::Other) => {}
                    Some(Verdict::Unsure) => unsure.push(source.location(range.start)),
                    None => references.in_prose.push(source.location(range.start)),
                }
            }
        }
        if unsure.is_empty() {
            return Ok(references);
        }
        unsure.dedup();
        Err(ToolError::new(format!(
            "UNSURE: Zizou cannot tell whether {name} at {} is {}, so nothing was changed; edit the files as text",
            first_few(&unsure, MAX_PLACES),
            self.binding.full_name()
        )))
    }

    /// `None` for a word in a comment or a string.
    fn verdict_at(&self, source: &Source, range: &Range<usize>) -> Option<Verdict> {
        let node = source.node_at(range);
        let is_unreadable = |around: Node<'_>| around.is_error() || source.marks.has(around, Mark::Opaque);
        let is_name = source.marks.has(node, Mark::Name);
        if !is_name && !node.kind().contains("comment") && [node].into_iter().chain(ancestors(node)).any(is_unreadable)
        {
            return Some(Verdict::Unsure);
        }
        let is_placeholder = source.marks.has(node, Mark::Format) && is_in_braces(&source.plain, range);
        if is_placeholder || (node.byte_range() == *range && is_name && source.binding_at(node).is_none()) {
            return Some(self.bare(source, node));
        }
        (node.byte_range() == *range && node.kind().contains("identifier")).then(|| self.identifier(source, node))
    }

    fn identifier(&self, source: &Source, node: Node<'_>) -> Verdict {
        let fact = |mark| source.marks.get(node.id(), mark);
        let binding = source.binding_at(node);
        if let Some(import) = fact(Mark::Imported).or(fact(Mark::Import)) {
            return self.import(source, &source.origin(import));
        }
        let is_method = self.project.home().marks.get(self.binding.node.id, Mark::Called).is_some();
        if is_method != fact(Mark::Called).is_some() || (source.leads_a_path(node) && self.binding.kind != Mark::Type) {
            return Verdict::Other;
        }
        let of = fact(Mark::Member).and_then(|member| member.links.of.as_ref());
        match binding {
            // Taken out of an object, it is that object's member before it is a variable.
            Some(_) if of.is_some() && fact(Mark::Pinned).is_some() => {}
            // Python's `global` makes an assignment in a function one to the module's name.
            Some(Binding { place: Place::Local { .. }, kind: Mark::Variable | Mark::Outer, .. })
                if source.family == Family::Python =>
            {
                return self.bare(source, node);
            }
            Some(binding) => return self.binding(source, binding),
            None => {}
        }
        match of {
            // A constructor that is defined apart from its class.
            Some(of) if source.family == Family::C && source.type_name(of) == self.binding.name => {
                self.bare(source, node)
            }
            Some(of) => self.member(source, of),
            None if fact(Mark::Key).is_some() && self.binding.kind == Mark::Variable => Verdict::Unsure,
            None if fact(Mark::Key).or(fact(Mark::Label)).is_some() => Verdict::Other,
            None if node.parent().is_some_and(|parent| parent.kind() == "token_tree") => self.token(source, node),
            None => self.bare(source, node),
        }
    }

    /// An identifier among the arguments of a Rust macro.
    fn token(&self, source: &Source, node: Node<'_>) -> Verdict {
        let before = node.prev_sibling().map(|token| token.kind());
        let after = node.next_sibling().map(|token| token.kind());
        let is_field = before == Some(".") && !matches!(after, Some("token_tree" | "::"));
        match receiver_in_macro(node) {
            _ if is_field => Verdict::Other,
            Some(of) => self.member(source, &of),
            None if matches!(after, Some("!" | ":" | "=")) => Verdict::Other,
            None => self.bare(source, node),
        }
    }

    fn bare(&self, source: &Source, node: Node<'_>) -> Verdict {
        let name = &self.binding.name;
        match source.meaning(name, node, |owner| self.provider(owner).is_some()) {
            Meaning::MemberOf(owner) => Verdict::of(self.provider(&owner).as_deref() == self.binding.owner()),
            Meaning::Top(bindings) if bindings.is_empty() => self.unbound(source),
            Meaning::Local(bindings) | Meaning::Top(bindings) => {
                Verdict::common(bindings.into_iter().map(|binding| self.binding(source, binding)))
            }
        }
    }

    fn binding(&self, source: &Source, binding: &Binding) -> Verdict {
        let home = self.project.home();
        match &binding.place {
            _ if binding.kind == Mark::Import => self.import(source, &binding.origin),
            place if *place != self.binding.place || !binding.kind.defines() => Verdict::Other,
            // Rust's fields are named apart from its methods.
            _ if source.family == Family::Rust
                && (binding.kind == Mark::Field) != (self.binding.kind == Mark::Field) =>
            {
                Verdict::Other
            }
            _ if source.path == home.path => Verdict::Same,
            Place::Member(owner) => Verdict::of(self.is_only_type(owner) || self.shares_names_with(source)),
            // A stub describes the module of its name.
            _ if source.family == Family::Python => {
                Verdict::of(source.path.with_extension("") == home.path.with_extension(""))
            }
            _ if !self.shares_names_with(source) || source.keeps_private(binding) => Verdict::Other,
            _ if binding.is_prototype() || self.binding.is_prototype() => Verdict::Same,
            _ => Verdict::Unsure,
        }
    }

    /// A name that its own file does not bind.
    fn unbound(&self, source: &Source) -> Verdict {
        if self.binding.place == Place::Top && self.shares_names_with(source) {
            return Verdict::Same;
        }
        let wildcards = source.marks.with(Mark::Wildcard).map(|wildcard| source.origin(wildcard));
        let verdicts: Vec<_> = wildcards.map(|origin| (self.import(source, &origin), origin)).collect();
        let is_direct = |origin: &str| source.family != Family::Python || self.is_home(source, origin);
        if verdicts.iter().any(|(verdict, origin)| *verdict == Verdict::Same && is_direct(origin)) {
            return Verdict::Same;
        }
        // It may be inherited through a type that was not read, or brought in by a header.
        let may_be_member =
            self.binding.owner().is_some() && source.family.has_implicit_this() && !self.has_top_rival();
        if may_be_member || verdicts.iter().any(|(verdict, _)| *verdict != Verdict::Other) {
            Verdict::Unsure
        } else {
            Verdict::Other
        }
    }

    /// The name as found in the module `origin`.
    fn import(&self, source: &Source, origin: &str) -> Verdict {
        if let Some(owner) = self.binding.owner() {
            return Verdict::of(source.family.has_implicit_this() && last_word(origin) == owner);
        }
        let modules = &self.project.modules;
        let at_top = || self.project.bindings(&self.binding.name).filter(|(_, binding)| binding.place == Place::Top);
        let is_definition =
            |file: &Source, binding: &Binding| binding.kind != Mark::Import || !modules.is_own(&binding.origin, file);
        let definers: Vec<_> =
            at_top().filter(|(file, binding)| is_definition(file, binding)).map(|(file, _)| file).collect();
        let is_home = |file: &&Source| file.path.with_extension("") == self.project.home().path.with_extension("");
        let named: Vec<_> = definers.iter().copied().filter(|file| modules.names(origin, source, &file.path)).collect();
        let name = &self.binding.name;
        let is_a_module = modules.is_own(&joined(source.family, origin, name), source);
        let hands_on = at_top().any(|(file, _)| modules.names(origin, source, &file.path));
        match source.family {
            Family::C => Verdict::Other,
            Family::Go | Family::Java => Verdict::of(self.is_home(source, origin)),
            _ if !named.is_empty() => Verdict::common(named.iter().map(|file| Verdict::of(is_home(file)))),
            // The import means a module of the same name, unless its package re-exports the symbol instead.
            Family::Python | Family::Rust if is_a_module && !hands_on => Verdict::Other,
            Family::Rust if is_a_module && source.plain.contains_str(format!("{name}::")) => Verdict::Unsure,
            _ if !modules.is_own(origin, source) => self.foreign(source, origin),
            // A module of the project re-exports the name, and no other file defines it.
            _ if definers.iter().all(is_home) => Verdict::Same,
            _ => Verdict::Unsure,
        }
    }

    /// A module that is no file of the project can still be one inside a file, or a package of a monorepo.
    fn foreign(&self, source: &Source, origin: &str) -> Verdict {
        let home = self.project.home();
        let last = last_word(origin);
        let is_around = |around: Node<'_>| {
            around.kind() == "mod_item"
                && around.child_by_field_name("name").is_some_and(|name| home.text(&name.byte_range()) == last)
        };
        let package = Path::new(origin).file_name().filter(|_| !origin.starts_with('.'));
        match source.family {
            Family::Rust => Verdict::of(ancestors(home.node(&self.binding.node)).any(is_around)),
            Family::Script if home.path.with_extension("").iter().any(|part| Some(part) == package) => Verdict::Unsure,
            _ => Verdict::Other,
        }
    }

    fn member(&self, source: &Source, of: &Span) -> Verdict {
        let found = receiver(self.project, source, of);
        let Some(owner) = self.binding.owner() else {
            return if let Receiver::Path(origin) = found { self.import(source, &origin) } else { Verdict::Other };
        };
        let (name, is_path) = match &found {
            Receiver::BuiltIn => return Verdict::Other,
            Receiver::Unknown => return Verdict::Unsure,
            Receiver::Type(name) => (name.as_str(), false),
            Receiver::Path(path) => (last_word(path), true),
        };
        match self.provider(name) {
            Some(provider) if provider == owner && !self.is_only_type(owner) => Verdict::Unsure,
            Some(provider) => Verdict::of(provider == owner),
            None if is_path && self.is_module(source, &found) => Verdict::Other,
            None => Verdict::Unsure,
        }
    }

    /// Whether a path is a module or a library's, and so cannot lead to one of the project's types.
    fn is_module(&self, source: &Source, found: &Receiver) -> bool {
        // What a script imports by default may be an instance.
        let (Receiver::Path(path), false) = (found, source.family == Family::Script) else { return false };
        let is_imported = source.marks.with(Mark::Alias).any(|alias| source.origin(alias) == *path);
        path.starts_with("std::") || path == "std" || is_imported || self.project.modules.is_own(path, source)
    }

    /// The type from which `owner` has a member of this name: itself, or one that it inherits from.
    fn provider(&self, owner: &str) -> Option<String> {
        let has_it =
            |name: &String| self.project.bindings(&self.binding.name).any(|(_, binding)| binding.owner() == Some(name));
        self.project.lineage(owner).into_iter().find(has_it)
    }

    /// Two types of one name cannot be told apart by that name.
    fn is_only_type(&self, owner: &str) -> bool {
        self.project.bindings(owner).filter(|(_, binding)| binding.kind == Mark::Type).count() <= 1
    }

    fn has_top_rival(&self) -> bool {
        self.project.bindings(&self.binding.name).any(|(_, binding)| binding.place == Place::Top)
    }

    fn is_home(&self, source: &Source, origin: &str) -> bool {
        let home = self.project.home();
        match source.family {
            Family::Java => origin == home.package(),
            _ => self.project.modules.names(origin, source, &home.path),
        }
    }

    /// Whether `source` sees the symbol without importing it.
    pub(super) fn shares_names_with(&self, source: &Source) -> bool {
        let home = self.project.home();
        match source.family {
            _ if source.path == home.path => true,
            Family::C => !home.keeps_private(self.binding),
            Family::Go => source.package() == home.package() && folder_of(&source.path) == folder_of(&home.path),
            Family::Java => source.package() == home.package(),
            Family::Script => is_plain_script(home) && is_plain_script(source),
            Family::Python | Family::Rust => false,
        }
    }
}

/// Scripts that import and export nothing share one global scope.
fn is_plain_script(source: &Source) -> bool {
    let is_modular = source.marks.all().any(|fact| matches!(fact.mark, Mark::Prefixed | Mark::Module | Mark::Export));
    !is_modular && !source.plain.contains_str("exports")
}

/// Whether the word is a placeholder of a format string, such as `{LIMIT}` or `{LIMIT:>4}`.
fn is_in_braces(text: &[u8], word: &Range<usize>) -> bool {
    let braces = text[..word.start].iter().rev().take_while(|byte| **byte == b'{').count();
    braces % 2 == 1 && matches!(text.get(word.end), Some(b'}' | b':'))
}
