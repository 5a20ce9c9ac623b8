//! The kinds of file that get special care.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language<'p> {
    Python,
    JavaScript,
    TypeScript,
    Json,
    Markdown,
    /// Known only by its extension.
    Other(&'p str),
}

impl<'p> Language<'p> {
    pub(super) fn of(path: &'p Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
            "py" => Self::Python,
            "js" | "mjs" | "cjs" => Self::JavaScript,
            "ts" => Self::TypeScript,
            "json" => Self::Json,
            "md" | "markdown" => Self::Markdown,
            other => Self::Other(other),
        }
    }

    /// Whether its imports can be read and written here.
    pub(super) fn has_known_imports(self) -> bool {
        matches!(self, Self::Python | Self::JavaScript | Self::TypeScript)
    }

    /// What follows the fence of a code block.
    pub(super) fn label(self) -> &'p str {
        match self {
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::TypeScript => "typescript",
            Self::Json => "json",
            Self::Markdown => "markdown",
            Self::Other("rs") => "rust",
            Self::Other("sh") => "bash",
            Self::Other("yml") => "yaml",
            Self::Other("txt" | "") => "text",
            Self::Other(extension) => extension,
        }
    }
}
