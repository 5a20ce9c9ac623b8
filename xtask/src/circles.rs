//! Finds top-level modules of a crate that depend on one another in a circle.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, ItemMod, ItemUse, UseTree};

/// For each top-level module, the others that it uses, with one item that it takes from each.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

/// Describes the circles in the crate whose `lib.rs` or `main.rs` is `root_file`.
pub(crate) fn find(root_file: &Path) -> Result<Vec<String>> {
    let mut reader = Reader { folder: root_file.with_file_name(""), ..Reader::default() };
    reader.read(root_file)?;
    let graph = reader.graph();
    let circles = graph.keys().filter_map(|module| shortest_circle(&graph, module));
    Ok(circles.map(|circle| describe(&graph, &circle)).collect())
}

/// The shortest way from `start` back to it. Only modules later in the alphabet are passed through, so that a circle
/// is found once.
fn shortest_circle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let mut reached = vec![start];
    let mut ways = VecDeque::from([vec![start]]);
    while let Some(way) = ways.pop_front() {
        for next in graph[*way.last()?].keys().map(String::as_str) {
            let longer = [way.as_slice(), &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if next > start && !reached.contains(&next) {
                reached.push(next);
                ways.push_back(longer);
            }
        }
    }
    None
}

fn describe(graph: &Graph, circle: &[&str]) -> String {
    let uses: Vec<_> = circle.array_windows().map(|&[from, to]| format!("{from} uses {}", graph[from][to])).collect();
    format!("{} ({})", circle.join(" -> "), uses.join(", "))
}

/// Reads a crate's source, leaving out what only its tests compile.
#[derive(Default)]
struct Reader {
    /// The folder of the crate's root file.
    folder: PathBuf,
    /// The path of the module that is being read.
    module: Vec<String>,
    /// For each top-level module, the paths that it names, from the crate's root.
    mentions: BTreeMap<String, Vec<Vec<String>>>,
    /// The names that the root imports or that a macro exports, and the module that each comes from.
    homes: BTreeMap<String, String>,
    /// The first file that could not be read. A visitor cannot return an error.
    error: Option<anyhow::Error>,
}

impl Reader {
    fn read(&mut self, file: &Path) -> Result<()> {
        let source = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let syntax = syn::parse_file(&source).with_context(|| format!("cannot parse {}", file.display()))?;
        if !is_for_tests(&syntax.attrs) {
            self.visit_file(&syntax);
        }
        self.error.take().map_or(Ok(()), Err)
    }

    fn module_file(&self) -> PathBuf {
        let stem = self.folder.join(self.module.join("/"));
        let plain = stem.with_extension("rs");
        if plain.is_file() { plain } else { stem.join("mod.rs") }
    }

    /// Notes a path as it is written in the current module.
    fn mention(&mut self, path: &[String]) {
        let Some(top) = self.module.first() else { return };
        let supers = path.iter().take_while(|segment| *segment == "super").count();
        let from_root = match path {
            [first, rest @ ..] if first == "crate" => rest,
            _ if supers == self.module.len() => &path[supers..],
            _ => return,
        };
        self.mentions.entry(top.clone()).or_default().push(from_root.to_vec());
    }

    /// Notes the paths among the arguments of a macro or an attribute, which syn leaves unparsed.
    fn mention_all(&mut self, tokens: TokenStream) {
        let mut path = Vec::new();
        let mut colons = 0;
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
                other => {
                    self.mention(&std::mem::take(&mut path));
                    match other {
                        TokenTree::Ident(name) => path.push(name.to_string()),
                        TokenTree::Group(group) => self.mention_all(group.stream()),
                        TokenTree::Punct(_) | TokenTree::Literal(_) => {}
                    }
                }
            }
            colons = 0;
        }
        self.mention(&path);
    }

    /// The top-level modules that `crate::name` may come from. A glob counts as every module that it could be.
    fn homes_of(&self, name: &str) -> Vec<&String> {
        let modules = self.mentions.keys();
        match self.homes.get(name) {
            _ if self.mentions.contains_key(name) => modules.filter(|module| *module == name).collect(),
            Some(home) => modules.filter(|module| *module == home).collect(),
            None if name == "*" => modules.collect(),
            None => Vec::new(),
        }
    }

    fn graph(&self) -> Graph {
        let mut graph = Graph::new();
        for (module, paths) in &self.mentions {
            let used = graph.entry(module.clone()).or_default();
            for path in paths {
                let Some(name) = path.first() else { continue };
                for home in self.homes_of(name).into_iter().filter(|home| *home != module) {
                    used.entry(home.clone()).or_insert_with(|| format!("crate::{}", path.join("::")));
                }
            }
        }
        graph
    }
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        if is_for_tests(attributes(item)) {
            return;
        }
        if let Item::Macro(definition) = item
            && definition.attrs.iter().any(|attribute| attribute.path().is_ident("macro_export"))
            && let (Some(name), Some(top)) = (&definition.ident, self.module.first())
        {
            self.homes.insert(name.to_string(), top.clone());
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(method) if is_for_tests(&method.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.module.push(item.ident.to_string());
        self.mentions.entry(self.module[0].clone()).or_default();
        if item.content.is_some() {
            visit::visit_item_mod(self, item);
        } else if self.error.is_none() {
            self.error = self.read(&self.module_file()).err();
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        for Import { path, name } in imports(&item.tree, &[]) {
            if !self.module.is_empty() {
                self.mention(&path);
            } else if let Some(home) = path.iter().find(|segment| !["crate", "self"].contains(&segment.as_str())) {
                if name == "*" {
                    let problem = format!("the root imports {}; list the names, to show their home", path.join("::"));
                    self.error.get_or_insert(anyhow::Error::msg(problem));
                }
                self.homes.insert(name, home.clone());
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.mention(&segments);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.mention_all(call.tokens.clone());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.mention_all(list.tokens.clone());
    }
}

/// One leaf of a `use`.
struct Import {
    path: Vec<String>,
    /// What it is called where it is imported.
    name: String,
}

fn imports(tree: &UseTree, prefix: &[String]) -> Vec<Import> {
    let with = |segment: &dyn ToString| [prefix, &[segment.to_string()]].concat();
    match tree {
        UseTree::Path(step) => imports(&step.tree, &with(&step.ident)),
        UseTree::Group(group) => group.items.iter().flat_map(|tree| imports(tree, prefix)).collect(),
        UseTree::Name(leaf) => vec![Import { path: with(&leaf.ident), name: leaf.ident.to_string() }],
        UseTree::Rename(leaf) => vec![Import { path: with(&leaf.ident), name: leaf.rename.to_string() }],
        UseTree::Glob(_) => vec![Import { path: with(&"*"), name: "*".to_owned() }],
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.filter_map(|attribute| attribute.parse_args::<syn::Ident>().ok()).any(|condition| condition == "test")
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    fn circles(files: &[(&str, &str)]) -> Result<Vec<String>> {
        find(&Folder::with(files).join("lib.rs"))
    }

    /// Whether there is a circle when `b` uses `a`, and `a` is `source`.
    fn closes_a_circle(source: &str) -> bool {
        let root = "mod a; mod b; pub use b::{B, Old as Renamed}; pub struct InRoot;";
        let b = "use crate::a::A; #[macro_export] macro_rules! exported { () => {} }";
        !circles(&[("lib.rs", root), ("a.rs", source), ("b.rs", b)]).unwrap().is_empty()
    }

    #[test]
    fn a_circle_is_named_once_with_an_item_for_each_edge() {
        let found = circles(&[
            ("lib.rs", "mod a; mod b; mod c; mod d; pub use c::C;"),
            ("a.rs", "use crate::b::B;"),
            ("b/mod.rs", "mod inner;"),
            ("b/inner.rs", "use crate::{C, d};"),
            ("c.rs", "fn f() { super::a::run() }"),
            ("d.rs", ""),
        ]);
        assert_eq!(found.unwrap(), ["a -> b -> c -> a (a uses crate::b::B, b uses crate::C, c uses crate::a::run)"]);
    }

    #[test]
    fn every_way_to_name_another_module_counts() {
        let sources = [
            "use crate::b;",
            "use crate::{InRoot, b::{self, B}};",
            "use crate::Renamed;",
            "use super::B;",
            "use super::*;",
            "mod inner { use super::super::b::B; }",
            "struct A(Vec<crate::B>);",
            "fn f() { println!(\"{:?}\", [Point { x: crate::B::X }]); }",
            "fn f() { crate::exported!(); }",
            "#[error(\"{}\", crate::B::NAME)] struct A;",
            "macro_rules! local { () => { $crate::B } }",
            "#[cfg(not(test))] use crate::B;",
        ];
        for source in sources {
            assert!(closes_a_circle(source), "{source}");
        }
    }

    #[test]
    fn tests_comments_and_a_modules_own_items_do_not_count() {
        let sources = [
            "#[cfg(test)] mod tests { use crate::B; }",
            "#[cfg(test)] use crate::B;",
            "#![cfg(test)] use crate::B;",
            "impl A { #[cfg(test)] fn f() -> crate::B {} }",
            "/// See [`B`](crate::B).\npub(crate) struct A;",
            "struct B; mod inner { use super::B; use crate::a::B as Own; }",
            "use crate::InRoot; use other::b::B;",
        ];
        for source in sources {
            assert!(!closes_a_circle(source), "{source}");
        }
    }

    #[test]
    fn what_cannot_be_followed_is_an_error() {
        let problem = |files| circles(files).unwrap_err().to_string();
        assert!(problem(&[("lib.rs", "mod a; mod b;"), ("a.rs", "fn ("), ("b.rs", "")]).contains("a.rs"));
        assert!(problem(&[("lib.rs", "mod missing;")]).contains("missing"));
        assert!(problem(&[("lib.rs", "mod a {} pub use a::*;")]).contains("a::*"));
    }
}
