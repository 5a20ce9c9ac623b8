//! Languages whose files can use one another's names, and the query for each.

use std::path::Path;
use std::sync::OnceLock;

use tree_sitter::Query;

use crate::syntax::{Dialect, Language};

/// A group of languages that share their symbols, such as `.js`, `.ts` and `.tsx`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    C,
    Go,
    Java,
    Python,
    Rust,
    Script,
}

impl Family {
    pub(super) fn of(path: &Path) -> Option<Self> {
        Some(match Language::of(path)?.dialect {
            Dialect::C | Dialect::Cpp => Self::C,
            Dialect::Go => Self::Go,
            Dialect::Java => Self::Java,
            Dialect::Python => Self::Python,
            Dialect::Rust => Self::Rust,
            Dialect::JavaScript | Dialect::TypeScript | Dialect::Tsx => Self::Script,
        })
    }

    /// Whether a method can use its class's members by their bare names.
    pub(super) fn has_implicit_this(self) -> bool {
        matches!(self, Self::C | Self::Java)
    }

    /// Whether `word` stands for the enclosing type or its instance.
    pub(super) fn is_this(self, word: &str) -> bool {
        match self {
            Self::C | Self::Java | Self::Script => word == "this",
            Self::Python => matches!(word, "self" | "cls"),
            Self::Rust => matches!(word, "self" | "Self"),
            Self::Go => false,
        }
    }

    /// Extensions of files that can use this family's names, but have no grammar here.
    pub(super) fn neighbours(self) -> &'static [&'static str] {
        match self {
            Self::C => &["c++", "h++", "hxx", "inc", "inl", "ino", "ipp", "tpp", "cu", "m", "mm"],
            Self::Java => &["kt", "scala", "groovy", "jsp"],
            Self::Python => &["pyx", "pyw", "ipynb"],
            Self::Script => &["vue", "svelte", "astro", "mdx", "html"],
            Self::Go | Self::Rust => &[],
        }
    }
}

/// The language's query, which is compiled on first use.
pub(super) fn query(language: &Language) -> &'static Query {
    static QUERIES: [OnceLock<Query>; 9] = [const { OnceLock::new() }; 9];
    const C: &str = include_str!("queries/c.scm");
    const JSX: &str = include_str!("queries/jsx.scm");
    const SCRIPT: &str = include_str!("queries/script.scm");
    const TYPESCRIPT: &str = include_str!("queries/typescript.scm");
    let parts: &[&str] = match language.dialect {
        Dialect::C => &[C],
        Dialect::Cpp => &[include_str!("queries/cpp.scm"), C],
        Dialect::Go => &[include_str!("queries/go.scm")],
        Dialect::Java => &[include_str!("queries/java.scm")],
        Dialect::JavaScript => &[include_str!("queries/javascript.scm"), JSX, SCRIPT],
        Dialect::Python => &[include_str!("queries/python.scm")],
        Dialect::Rust => &[include_str!("queries/rust.scm")],
        Dialect::Tsx => &[TYPESCRIPT, JSX, SCRIPT],
        Dialect::TypeScript => &[TYPESCRIPT, SCRIPT],
    };
    let compile = || Query::new(&(language.grammar)(), &parts.concat()).expect("the tests compile every query");
    QUERIES[language.dialect as usize].get_or_init(compile)
}
