//! What stands before the dot in `cart.total`, as far as declarations tell.

use tree_sitter::Node;

use super::family::Family;
use super::marks::{Mark, Span};
use super::project::Project;
use super::source::{Binding, Meaning, Source, is_word_character, last_word};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Receiver {
    /// An instance of the type of this name, or the type itself.
    Type(String),
    /// A module, or a type in one, with aliases written out.
    Path(String),
    /// A string, a list or the like.
    BuiltIn,
    Unknown,
}

pub(super) fn receiver(project: &Project, source: &Source, of: &Span) -> Receiver {
    if let Some(module) = source.marks.get(of.id, Mark::Module) {
        return Receiver::Path(source.origin(module));
    }
    if let Some(made) = value_of(project, source, of) {
        return made;
    }
    let text = source.text(&of.range);
    let path = text.split('<').next().unwrap_or_default().replace("->", ".");
    let parts: Vec<_> = path.split(['.', ':']).filter(|part| !part.is_empty()).collect();
    let is_plain = |part: &&str| part.chars().all(is_word_character);
    let Some((first, rest)) = parts.split_first().filter(|_| parts.iter().all(is_plain)) else {
        return Receiver::Unknown;
    };
    if text.contains('<') && !text.ends_with('>') {
        return Receiver::Unknown;
    }
    let head = source.node_at(&(of.range.start..of.range.start + first.len()));
    let whole_path = || Receiver::Path(path.trim_end_matches(':').to_owned());

    let start = if source.family.is_this(first) && !(*first == "self" && source.leads_a_path(head)) {
        source.this_at(head).map_or(Receiver::Unknown, Receiver::Type)
    } else {
        match source.meaning(first, head, |owner| members(project, owner, first).next().is_some()) {
            Meaning::MemberOf(owner) => member_type(project, &owner, first),
            Meaning::Local(bindings) | Meaning::Top(bindings) => match bindings.as_slice() {
                [] if source.family == Family::Script => return Receiver::Unknown,
                [] => return whole_path(),
                [binding, ..] if matches!(binding.kind, Mark::Import | Mark::Alias) => {
                    return imported(source, binding, rest);
                }
                _ => common_type(project, bindings.into_iter().map(|binding| (source, binding))),
            },
        }
    };
    rest.iter().fold(start, |outer, field| match outer {
        Receiver::Type(owner) => member_type(project, &owner, field),
        _ => Receiver::Unknown,
    })
}

/// Rust's grammar leaves a macro's arguments as bare tokens, so there the receiver is read off the text.
pub(super) fn receiver_in_macro(node: Node<'_>) -> Option<Span> {
    let is_link = |token: &Node<'_>| matches!(token.kind(), "." | "::");
    let last = node.prev_sibling().filter(is_link)?.prev_sibling()?;
    let mut first = last;
    while let Some(earlier) = first.prev_sibling().filter(is_link).and_then(|link| link.prev_sibling()) {
        first = earlier;
    }
    Some(Span { id: last.id(), range: first.start_byte()..last.end_byte() })
}

fn imported(source: &Source, binding: &Binding, rest: &[&str]) -> Receiver {
    let own_name = (binding.kind == Mark::Import).then_some(binding.name.as_str());
    if source.family == Family::Script {
        return match (own_name, rest) {
            (None, []) => Receiver::Path(binding.origin.clone()),
            (Some(name), []) => Receiver::Type(name.to_owned()),
            _ => Receiver::Unknown,
        };
    }
    let parts = own_name.iter().chain(rest);
    Receiver::Path(parts.fold(binding.origin.clone(), |origin, part| joined(source.family, &origin, part)))
}

/// The path of `name` inside the module `origin`.
pub(super) fn joined(family: Family, origin: &str, name: &str) -> String {
    let separator = match family {
        Family::Rust | Family::C => "::",
        _ if origin.ends_with('.') => "",
        _ => ".",
    };
    format!("{origin}{separator}{name}")
}

fn members<'p>(project: &'p Project, owner: &str, name: &str) -> impl Iterator<Item = (&'p Source, &'p Binding)> {
    project.bindings(name).filter(move |(_, binding)| binding.owner() == Some(owner))
}

fn member_type(project: &Project, owner: &str, name: &str) -> Receiver {
    common_type(project, members(project, owner, name).filter(|(_, binding)| binding.kind != Mark::Function))
}

/// The type of a name, if everything that binds it agrees.
fn common_type<'p>(project: &Project, bindings: impl Iterator<Item = (&'p Source, &'p Binding)>) -> Receiver {
    let mut types = bindings.map(|(source, binding)| match (binding.kind, hint_of(source, binding)) {
        (Mark::Type, _) => Receiver::Type(binding.name.clone()),
        (Mark::Function, _) | (_, None) => Receiver::Unknown,
        (_, Some(hint)) => value_of(project, source, hint).unwrap_or_else(|| declared(source, hint)),
    });
    let first = types.next().unwrap_or(Receiver::Unknown);
    if types.all(|other| other == first) { first } else { Receiver::Unknown }
}

fn hint_of<'s>(source: &'s Source, binding: &Binding) -> Option<&'s Span> {
    source.marks.get(binding.node.id, Mark::Typed)?.links.hint.as_ref()
}

fn declared(source: &Source, hint: &Span) -> Receiver {
    let text = source.text(&hint.range);
    match last_word(&text) {
        _ if text.contains('|') => Receiver::Unknown,
        _ if text.ends_with("[]") => Receiver::BuiltIn,
        "Self" => source.this_at(source.node(hint)).map_or(Receiver::Unknown, Receiver::Type),
        name => Receiver::Type(name.to_owned()),
    }
}

/// The type of a literal, or of what a constructor or a function of the project returns.
fn value_of(project: &Project, source: &Source, expression: &Span) -> Option<Receiver> {
    if source.marks.get(expression.id, Mark::Literal).is_some() {
        return Some(Receiver::BuiltIn);
    }
    let maker = source.text(&source.marks.get(expression.id, Mark::Made)?.links.hint.as_ref()?.range);
    if maker.contains('(') {
        return Some(Receiver::Unknown);
    }
    let name = last_word(&maker);
    let owner = maker.rsplit_once("::").map(|(path, _)| last_word(path));
    let is_meant = |(_, binding): &(&Source, &Binding)| binding.kind == Mark::Function && binding.owner() == owner;
    Some(match project.bindings(name).filter(is_meant).collect::<Vec<_>>().as_slice() {
        [] => Receiver::Type(name.to_owned()),
        [(home, function)] => hint_of(home, function).map_or(Receiver::Unknown, |hint| declared(home, hint)),
        _ => Receiver::Unknown,
    })
}
