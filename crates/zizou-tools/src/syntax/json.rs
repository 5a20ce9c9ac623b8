//! JSON, and the files whose readers allow comments in it.

use std::path::Path;

use serde::de::IgnoredAny;

/// Each stands for `NAME.json`, `.NAME.json` and `NAME.ANYTHING.json`.
const LENIENT_NAMES: &[&str] = &[
    "api-extractor",
    "appsettings",
    "babelrc",
    "deno",
    "devcontainer",
    "eslintrc",
    "jsconfig",
    "language-configuration",
    "launchsettings",
    "oxlintrc",
    "pyrightconfig",
    "tslint",
    "turbo",
    "typedoc",
];
const LENIENT_FOLDERS: &[&str] = &[".devcontainer", ".vscode", ".zed"];

/// The line of the first error.
pub(super) fn first_error(path: &Path, source: &[u8]) -> Option<usize> {
    let mut source = source.to_vec();
    if allows_comments(path) {
        // What cannot be stripped is left for the parser to find.
        let _ = json_strip_comments::strip_slice(&mut source);
    }
    serde_json::from_slice::<IgnoredAny>(&source).err().map(|error| error.line())
}

fn allows_comments(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem = name.trim_start_matches('.').split('.').next().unwrap_or_default();
    name.ends_with(".jsonc")
        || LENIENT_NAMES.contains(&stem)
        || name.contains("tsconfig")
        || path.iter().any(|part| LENIENT_FOLDERS.iter().any(|folder| part == *folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_are_allowed_where_the_reader_allows_them() {
        let text = b"{\n  // why\n  \"a\": \"/* // */\", /* b */\n}";
        for name in ["tsconfig.json", "web/tsconfig.app.json", ".vscode/settings.json", ".eslintrc.json", "a.jsonc"] {
            assert_eq!(first_error(name.as_ref(), text), None, "{name}");
        }
        assert_eq!(first_error("package.json".as_ref(), text), Some(2));
        assert_eq!(first_error("tsconfig.json".as_ref(), b"{\n// why\n\"a\" 1}"), Some(3));
    }
}
