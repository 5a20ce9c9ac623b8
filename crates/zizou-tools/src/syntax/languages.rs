//! The languages that have a grammar, and which of their nodes matter.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "grammars"), expect(dead_code, reason = "only a grammar has one"))]
pub(crate) enum Dialect {
    C,
    Cpp,
    Go,
    Java,
    JavaScript,
    Python,
    Rust,
    Tsx,
    TypeScript,
}

pub(crate) struct Language {
    pub(crate) dialect: Dialect,
    extensions: &'static [&'static str],
    pub(crate) grammar: fn() -> tree_sitter::Language,
    /// Nodes that define something.
    pub(super) definitions: &'static [&'static str],
    /// Nodes that hold definitions. Function bodies are not among them, so are never walked.
    pub(super) containers: &'static [&'static str],
}

impl Language {
    pub(crate) fn of(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?;
        LANGUAGES.iter().find(|language| language.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
    }

    /// Whether the grammar gives `word` a meaning of its own, if only in some places.
    pub(crate) fn has_keyword(&self, word: &str) -> bool {
        (self.grammar)().id_for_node_kind(word, false) != 0
    }
}

#[cfg(not(feature = "grammars"))]
const LANGUAGES: &[Language] = &[];

#[cfg(feature = "grammars")]
const LANGUAGES: &[Language] = {
    const SCRIPT_DEFINITIONS: &[&str] = &[
        "abstract_class_declaration",
        "assignment_expression",
        "class_declaration",
        "enum_declaration",
        "function_declaration",
        "generator_function_declaration",
        "interface_declaration",
        "method_definition",
        "type_alias_declaration",
        "variable_declarator",
    ];
    const SCRIPT_CONTAINERS: &[&str] = &[
        "abstract_class_declaration",
        "class_body",
        "class_declaration",
        "export_statement",
        "expression_statement",
        "lexical_declaration",
        "variable_declaration",
    ];
    const C_DEFINITIONS: &[&str] = &[
        "class_specifier",
        "declaration",
        "enum_specifier",
        "field_declaration",
        "function_definition",
        "struct_specifier",
        "type_definition",
        "union_specifier",
    ];
    const C_CONTAINERS: &[&str] = &[
        "class_specifier",
        "declaration_list",
        "field_declaration_list",
        "linkage_specification",
        "namespace_definition",
        "preproc_else",
        "preproc_if",
        "preproc_ifdef",
        "struct_specifier",
        "template_declaration",
    ];
    const fn script(
        dialect: Dialect,
        extensions: &'static [&'static str],
        grammar: fn() -> tree_sitter::Language,
    ) -> Language {
        Language { dialect, extensions, grammar, definitions: SCRIPT_DEFINITIONS, containers: SCRIPT_CONTAINERS }
    }
    const fn c_like(
        dialect: Dialect,
        extensions: &'static [&'static str],
        grammar: fn() -> tree_sitter::Language,
    ) -> Language {
        Language { dialect, extensions, grammar, definitions: C_DEFINITIONS, containers: C_CONTAINERS }
    }
    &[
        Language {
            dialect: Dialect::Rust,
            extensions: &["rs"],
            grammar: || tree_sitter_rust::LANGUAGE.into(),
            definitions: &[
                "const_item",
                "enum_item",
                "function_item",
                "function_signature_item",
                "impl_item",
                "macro_definition",
                "struct_item",
                "trait_item",
                "type_item",
            ],
            containers: &["declaration_list", "impl_item", "mod_item", "trait_item"],
        },
        Language {
            dialect: Dialect::Python,
            extensions: &["py", "pyi"],
            grammar: || tree_sitter_python::LANGUAGE.into(),
            definitions: &["class_definition", "function_definition"],
            containers: &["block", "class_definition", "decorated_definition"],
        },
        Language {
            dialect: Dialect::Go,
            extensions: &["go"],
            grammar: || tree_sitter_go::LANGUAGE.into(),
            definitions: &["function_declaration", "method_declaration", "type_spec"],
            containers: &["type_declaration"],
        },
        Language {
            dialect: Dialect::Java,
            extensions: &["java"],
            grammar: || tree_sitter_java::LANGUAGE.into(),
            definitions: &[
                "class_declaration",
                "enum_declaration",
                "interface_declaration",
                "method_declaration",
                "record_declaration",
            ],
            containers: &["class_body", "class_declaration", "interface_body", "interface_declaration"],
        },
        script(Dialect::JavaScript, &["js", "jsx", "mjs", "cjs"], || tree_sitter_javascript::LANGUAGE.into()),
        script(Dialect::TypeScript, &["ts", "mts", "cts"], || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
        script(Dialect::Tsx, &["tsx"], || tree_sitter_typescript::LANGUAGE_TSX.into()),
        c_like(Dialect::C, &["c"], || tree_sitter_c::LANGUAGE.into()),
        c_like(Dialect::Cpp, &["h", "cc", "cpp", "cxx", "hh", "hpp"], || tree_sitter_cpp::LANGUAGE.into()),
    ]
};
