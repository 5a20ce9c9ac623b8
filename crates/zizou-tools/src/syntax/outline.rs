//! The definitions in a file.

use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::{Language, parse};

const MAX_SIGNATURE_BYTES: usize = 110;
/// How far along its line a name is looked around. Minified code has thousands on one.
const MAX_SCANNED_BYTES: usize = 300;
const MAX_NESTING: usize = 16;

/// A function, type or other named thing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// Its own name, without what it belongs to.
    pub name: String,
    /// Its opening, on one line.
    pub signature: String,
    /// Its lines, counted from 0.
    pub lines: Range<usize>,
    /// How many definitions it is inside.
    pub depth: u8,
}

/// The definitions in `source` outside function bodies, in order. Empty for a language with no grammar.
pub fn definitions(path: &Path, source: &[u8]) -> Vec<Definition> {
    let Some(language) = Language::of(path) else { return Vec::new() };
    let Some(tree) = parse(language, source) else { return Vec::new() };
    let mut outline = Outline { language, source, found: Vec::new() };
    outline.visit_children(tree.root_node(), 0, 0);
    outline.found
}

struct Outline<'a> {
    language: &'a Language,
    source: &'a [u8],
    found: Vec<Definition>,
}

impl Outline<'_> {
    fn visit_children(&mut self, parent: Node<'_>, depth: u8, nesting: usize) {
        for node in parent.named_children(&mut parent.walk()) {
            let kind = node.kind();
            let name = self.language.definitions.contains(&kind).then(|| name_of(node)).flatten();
            if let Some(name) = name {
                self.add(node, name, depth);
            }
            let is_test_module = kind == "mod_item" && self.text(node).starts_with(b"mod test");
            let is_container = self.language.containers.contains(&kind) || node.is_error();
            if is_container && !is_test_module && nesting < MAX_NESTING {
                self.visit_children(node, depth + u8::from(name.is_some()), nesting + 1);
            }
        }
    }

    fn add(&mut self, node: Node<'_>, name: Node<'_>, depth: u8) {
        let value = node.child_by_field_name("value").or_else(|| node.child_by_field_name("right"));
        let body = value.unwrap_or(node).child_by_field_name("body");
        let start = name.start_byte() - name.start_position().column.min(MAX_SCANNED_BYTES);
        let after = &self.source[name.end_byte()..self.source.len().min(name.end_byte() + MAX_SCANNED_BYTES)];
        let line_end = name.end_byte() + after.lines().next().map_or(0, <[u8]>::len);
        let end =
            body.map_or(line_end, |body| body.start_byte()).clamp(name.end_byte(), line_end + MAX_SIGNATURE_BYTES);
        let signature = on_one_line(&self.source[start..end]);
        let end = node.end_position();
        let lines = node.start_position().row..end.row + usize::from(end.column > 0);
        self.found.push(Definition { name: self.text(name).to_str_lossy().into_owned(), signature, lines, depth });
    }

    fn text(&self, node: Node<'_>) -> &[u8] {
        &self.source[node.byte_range()]
    }
}

fn on_one_line(opening: &[u8]) -> String {
    // A comment is dropped, or it would swallow the lines that are joined after it.
    let is_code = |word: &&[u8]| !matches!(*word, b"#" | b"//");
    let words = opening.lines().flat_map(|line| line.fields_with(char::is_whitespace).take_while(is_code));
    let joined = bstr::join(" ", words).to_str_lossy().replace("( ", "(").replace(", )", ")");
    let signature = joined.trim_end_matches([' ', '{', ':', ';']);
    if signature.len() <= MAX_SIGNATURE_BYTES {
        return signature.to_owned();
    }
    format!("{}…", &signature[..signature.floor_char_boundary(MAX_SIGNATURE_BYTES)])
}

/// The node that holds the name, if `node` is a definition worth listing.
fn name_of(node: Node<'_>) -> Option<Node<'_>> {
    let field = |name| node.child_by_field_name(name);
    let is_code = |value: Node<'_>| value.kind().contains("function") || value.kind() == "class";
    let is_exported = || node.parent().and_then(|up| up.parent()).is_some_and(|up| up.kind() == "export_statement");
    match node.kind() {
        "variable_declarator" => field("name").filter(|_| field("value").is_some_and(is_code) || is_exported()),
        "assignment_expression" => {
            field("left")?.child_by_field_name("property").filter(|_| field("right").is_some_and(is_code))
        }
        "impl_item" => field("type").map(|name| name.child_by_field_name("type").unwrap_or(name)),
        "class_specifier" | "struct_specifier" | "union_specifier" | "enum_specifier" => {
            field("body").and(field("name"))
        }
        "declaration" | "field_declaration" => {
            declarators(node).find(|inner| inner.kind() == "function_declarator").and_then(|_| declarators(node).last())
        }
        _ => field("name").or_else(|| declarators(node).last()),
    }
}

/// In C the name sits at the bottom of a chain of pointers, parameter lists and scopes.
fn declarators(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.child_by_field_name("declarator"), |outer| match outer.kind() {
        "reference_declarator" | "parenthesized_declarator" => outer.named_child(0),
        _ => outer.child_by_field_name("declarator").or_else(|| outer.child_by_field_name("name")),
    })
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use super::*;

    fn names(file: &str, source: &str) -> String {
        let found = definitions(file.as_ref(), source.as_bytes());
        found.iter().map(|item| format!("{}{}", ">".repeat(item.depth.into()), item.name)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn every_language_gives_its_definitions() {
        let cases = [
            ("a.rs", "struct A<T>(T); impl<T> A<T> { fn f() { fn hidden() {} } } mod tests { fn t() {} }", "A A >f"),
            ("a.py", "class A:\n  @x\n  def f(self):\n    def hidden(): pass\ndef g(): pass\n", "A >f g"),
            ("a.js", "class A { f() {} }\nconst g = () => 1, n = 2;\nexports.h = function () {};", "A >f g h"),
            ("a.ts", "export interface I {}\nexport class A { f(): void {} }\ntype T = 1;", "I A >f T"),
            ("a.go", "package p\ntype A struct{}\nfunc (a A) F() {}\nfunc G() {}\n", "A F G"),
            ("a.java", "class A { void f() {} interface I { int g(); } }", "A >f >I >>g"),
            ("a.c", "struct a { int n; };\nstatic char *f(void) { return 0; }\nint n;\ntypedef int t;", "a f t"),
            ("a.cpp", "namespace n { class A { void f(); int m; }; void A::f() {} }", "A >f f"),
        ];
        for (file, source, wanted) in cases {
            assert_eq!(names(file, source), wanted, "{file}");
        }
    }

    #[test]
    fn a_signature_is_one_line_and_a_syntax_error_hides_little() {
        let found = definitions("a.py".as_ref(), b"x = = 1\ndef total(\n    rows,  # all\n) -> int:\n    return 1\n");
        assert_eq!((found[0].signature.as_str(), found[0].lines.clone()), ("def total(rows) -> int", 1..5));
        let found = definitions("a.js".as_ref(), b"class A {\n  #count(a, // first\n b) {}\n}");
        assert_eq!(found[1].signature, "#count(a, b)");
    }
}
