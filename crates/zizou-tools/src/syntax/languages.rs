//! The languages that have a grammar, and which of their nodes matter.

use std::path::Path;

pub(crate) struct Language {
    extensions: &'static [&'static str],
    pub(super) grammar: fn() -> tree_sitter::Language,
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
    const fn script(extensions: &'static [&'static str], grammar: fn() -> tree_sitter::Language) -> Language {
        Language { extensions, grammar, definitions: SCRIPT_DEFINITIONS, containers: SCRIPT_CONTAINERS }
    }
    const fn c_like(extensions: &'static [&'static str], grammar: fn() -> tree_sitter::Language) -> Language {
        Language { extensions, grammar, definitions: C_DEFINITIONS, containers: C_CONTAINERS }
    }
    &[
        Language {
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
            extensions: &["py", "pyi"],
            grammar: || tree_sitter_python::LANGUAGE.into(),
            definitions: &["class_definition", "function_definition"],
            containers: &["block", "class_definition", "decorated_definition"],
        },
        Language {
            extensions: &["go"],
            grammar: || tree_sitter_go::LANGUAGE.into(),
            definitions: &["function_declaration", "method_declaration", "type_spec"],
            containers: &["type_declaration"],
        },
        Language {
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
        script(&["js", "jsx", "mjs", "cjs"], || tree_sitter_javascript::LANGUAGE.into()),
        script(&["ts", "mts", "cts"], || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
        script(&["tsx"], || tree_sitter_typescript::LANGUAGE_TSX.into()),
        c_like(&["c"], || tree_sitter_c::LANGUAGE.into()),
        c_like(&["h", "cc", "cpp", "cxx", "hh", "hpp"], || tree_sitter_cpp::LANGUAGE.into()),
    ]
};
