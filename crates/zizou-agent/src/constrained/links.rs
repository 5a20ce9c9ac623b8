//! The imports and exports of Python and JavaScript, which a small model forgets.

use std::ops::Range;
use std::path::Path;

use super::language::Language;
use super::layout::{code_of, is_blank, margin_of, splice, split};
use super::wording::{has_word, is_name_char};

pub(super) fn is_import(statement: &str) -> bool {
    let requires = statement.contains("require(") && statement.contains('=') && !statement.contains("require.main");
    margin_of(statement).is_empty() && (statement.starts_with("import ") || statement.starts_with("from ") || requires)
}

fn is_export(statement: &str) -> bool {
    let lists = ["module.exports", "exports.", "export {", "__all__"].iter().any(|start| statement.starts_with(start));
    lists && !statement.contains("=>") && !has_word(statement, "function")
}

/// The module that a JavaScript import names.
pub(super) fn quoted_source(statement: &str) -> Option<&str> {
    statement.split(['"', '\'']).nth(1)
}

pub(super) fn imported_names(statement: &str) -> Vec<&str> {
    let bound = match statement.split_once(" import ") {
        Some((_, names)) => names,
        None => statement.split(['=', '"', '\'']).next().unwrap_or_default(),
    };
    let is_keyword = |word: &str| ["", "import", "from", "as", "const", "let", "var"].contains(&word);
    bound.split(|c| !is_name_char(c)).filter(|word| !is_keyword(word)).collect()
}

/// Each top-level statement's lines and text.
fn statements(text: &str) -> Vec<(Range<usize>, String)> {
    let mut statements: Vec<(Range<usize>, String)> = Vec::new();
    for (at, line) in split(text).into_iter().enumerate().filter(|(_, line)| !is_blank(line)) {
        let continues = line.starts_with([' ', '\t', ')', ']', '}']);
        match statements.last_mut().filter(|(lines, _)| continues && lines.end == at) {
            Some((lines, text)) => {
                lines.end = at + 1;
                text.push_str(line);
            }
            None => statements.push((at..at + 1, line.to_owned())),
        }
    }
    statements
}

/// Whether `name` is bound by one of the file's imports.
pub(super) fn imports(text: &str, name: &str) -> bool {
    statements(text).iter().any(|(_, statement)| is_import(statement) && imported_names(statement).contains(&name))
}

/// Adds a line after the imports, or else before the first statement that is no header.
pub(super) fn with_top_line(text: &str, line: &str) -> String {
    let statements = statements(text);
    if let Some((last, _)) = statements.iter().rfind(|(_, statement)| is_import(statement)) {
        return splice(text, last.end..last.end, line);
    }
    let at = match split(text).as_slice() {
        [first, rest @ ..] if first.matches("\"\"\"").count() == 1 => {
            rest.iter().position(|line| line.contains("\"\"\"")).map_or(0, |end| end + 2)
        }
        [first, ..] => usize::from(first.starts_with("#!") || first.starts_with(['"', '\''])),
        [] => 0,
    };
    splice(text, at..at, &format!("{line}\n"))
}

/// `statement`, with `name` at the end of its list in braces.
fn listing(statement: &str, name: &str) -> Option<String> {
    let (list, rest) = statement.split_at(statement.rfind('}')?);
    let (items, space) = list.split_at(list.trim_end().len());
    let comma = if items.ends_with([',', '{']) { "" } else { "," };
    let separator = match items.rsplit_once('\n') {
        Some((_, last)) => format!("\n{}", margin_of(last)),
        None => " ".to_owned(),
    };
    Some(format!("{items}{comma}{separator}{name}{}{space}{rest}", if items.ends_with(',') { "," } else { "" }))
}

/// Exports the function `name` in the way that the file exports its others, if it does.
pub(super) fn with_export(text: &str, name: &str) -> String {
    let mut exports = statements(text);
    exports.retain(|(_, statement)| is_export(statement) && !statement.starts_with("__all__"));
    match exports.last() {
        _ if exports.iter().any(|(_, statement)| has_word(statement, name)) => text.to_owned(),
        Some((lines, last)) => match (listing(last, name), last.split_once("exports.")) {
            (Some(longer), None) => splice(text, lines.clone(), &longer),
            (_, Some((owner, _))) => splice(text, lines.end..lines.end, &format!("{owner}exports.{name} = {name};\n")),
            (None, None) => text.to_owned(),
        },
        None if text.contains("export function ") => {
            text.replacen(&format!("\nfunction {name}("), &format!("\nexport function {name}("), 1)
        }
        None => text.to_owned(),
    }
}

/// `new`, exporting by name a lone function that it gave as the whole module, so that it can be joined by others.
pub(super) fn with_named_export(new: &str, name: &str) -> String {
    let (whole, named) = (format!("module.exports = {name}"), format!("module.exports = {{ {name} }};\n"));
    let by_name = |line| if str::trim_end(line).trim_end_matches(';') == whole { named.as_str() } else { line };
    split(new).into_iter().map(by_name).collect()
}

/// Python at a project's root is in no package, and so cannot import from one.
pub(super) fn without_relative_imports(text: &str) -> String {
    let absolute = |line: &str| match line.strip_prefix("from .") {
        Some(rest) if rest.starts_with(" import ") => rest.trim_start().to_owned(),
        Some(rest) if rest.starts_with(is_name_char) => format!("from {rest}"),
        _ => line.to_owned(),
    };
    split(text).into_iter().map(absolute).collect()
}

/// Whether JavaScript is written as an ES module.
pub(super) fn is_module(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("export ") || line.starts_with("import "))
}

/// `text` with CommonJS's list of exports in place of its `export` keywords. One that imports is left as it is.
pub(super) fn as_common_js(text: &str) -> String {
    if !is_module(text) || text.lines().any(|line| line.starts_with("import ")) {
        return text.to_owned();
    }
    let defines = |code: &&str| ["const ", "function ", "async ", "class "].iter().any(|start| code.starts_with(start));
    let plain = |line| match str::strip_prefix(line, "export ") {
        Some(rest) => Some(rest.trim_start_matches("default ")).filter(defines),
        None => Some(line),
    };
    let code: String = split(text).into_iter().filter_map(plain).collect();
    if code.contains("exports") { code } else { format!("{}\n\nmodule.exports = {{ }};\n", code.trim_end()) }
}

/// Imports `name` from the file `source` into the file at `path`.
pub(super) fn with_import(path: &Path, text: &str, name: &str, source: &Path) -> String {
    let folder = path.parent().unwrap_or(Path::new(""));
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let is_python = Language::of(path) == Language::Python;
    let from_there = statements(text).into_iter().find(|(_, found)| is_import(found) && has_word(found, &stem));
    let longer = from_there.and_then(|(lines, statement)| match statement.starts_with("from ") {
        true => (!statement.contains(['(', '*', '#'])).then(|| (lines, format!("{}, {name}\n", statement.trim_end()))),
        false => Some((lines, listing(&statement, name)?)),
    });
    if let Some((lines, statement)) = longer {
        return splice(text, lines, &statement);
    }
    let common = folder.ancestors().find(|ancestor| source.starts_with(ancestor)).unwrap_or(folder);
    let climb = "../".repeat(folder.components().count() - common.components().count());
    let below = source.strip_prefix(common).unwrap_or(source).display();
    let relative = format!("{}{below}", if climb.is_empty() { "./" } else { &climb });
    let line = match Language::of(path) {
        _ if is_python => {
            format!("from {} import {name}\n", source.with_extension("").to_string_lossy().replace('/', "."))
        }
        Language::JavaScript if !text.contains("export ") && !text.contains("import ") => {
            format!("const {{ {name} }} = require(\"{relative}\");\n")
        }
        Language::JavaScript | Language::TypeScript => format!("import {{ {name} }} from \"{relative}\";\n"),
        _ => return text.to_owned(),
    };
    with_top_line(text, &line)
}

/// `text` without `name` in its imports and exports.
pub(super) fn without_listing(text: &str, name: &str) -> String {
    without_in(&without_imports(text, name), name, |statement| is_export(statement) && has_word(statement, name))
}

pub(super) fn without_imports(text: &str, name: &str) -> String {
    without_in(text, name, |statement| is_import(statement) && imported_names(statement).contains(&name))
}

fn without_in(text: &str, name: &str, lists_it: impl Fn(&str) -> bool) -> String {
    let mentions = statements(text).into_iter().rev().filter(|(_, statement)| lists_it(statement));
    mentions.fold(text.to_owned(), |text, (lines, statement)| splice(&text, lines, &without_item(&statement, name)))
}

fn without_item(statement: &str, name: &str) -> String {
    let code_length = if statement.lines().count() == 1 { code_of(statement).len() } else { statement.len() };
    let (statement, comment) = statement.split_at(code_length);
    let Some(start) = list_start(statement) else { return String::new() };
    let end =
        statement.rfind(['}', ']']).or_else(|| statement.rfind(')').filter(|_| statement[start..].starts_with('(')));
    let (opening, list) = statement[..end.unwrap_or(statement.len())].split_at(start + 1);
    let (items, space) = list.split_at(list.trim_end().len());
    let kept: Vec<_> = items.split(',').filter(|item| !has_word(item, name)).collect();
    if kept.iter().all(|item| is_blank(item)) && is_import(statement) && !opening.contains(',') {
        return String::new();
    }
    let lead = &items[..items.len() - items.trim_start().len()];
    let closing = &statement[opening.len() + list.len()..];
    format!("{opening}{lead}{}{space}{closing}{comment}", kept.join(",").trim_start())
}

/// The bracket or space after which a statement lists names.
fn list_start(statement: &str) -> Option<usize> {
    let last_of = |words: &str| statement.find(words).map(|at| at + words.len() - 1);
    let is_python = quoted_source(statement).is_none();
    statement.find(['{', '[']).or_else(|| last_of("import (")).or_else(|| last_of("import ").filter(|_| is_python))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_leaves_every_kind_of_list() {
        for (before, after) in [
            ("module.exports = { a, b, c };\n", "module.exports = { a, c };\n"),
            ("module.exports = {\n  a,\n  b,\n};\n", "module.exports = {\n  a,\n};\n"),
            ("const { b, c } = require('./x');\n", "const { c } = require('./x');\n"),
            ("from x import a, b\n", "from x import a\n"),
            ("from x import (\n    b,\n    c,\n)\n", "from x import (\n    c,\n)\n"),
            ("__all__ = [\"b\", \"c\"]\n", "__all__ = [\"c\"]\n"),
            ("from x import b\nexports.b = b;\nb()\n", "b()\n"),
            ("from b import c\n", "from b import c\n"),
            ("import os, b\n", "import os\n"),
            ("import a, { b } from './x';\n", "import a, {  } from './x';\n"),
            ("from x import a, b  # type: ignore[import]\n", "from x import a  # type: ignore[import]\n"),
        ] {
            assert_eq!(without_listing(before, "b"), after);
        }
    }

    #[test]
    fn a_name_is_exported_as_the_others_are() {
        for (before, after) in [
            ("module.exports = { a };\n", "module.exports = { a, b };\n"),
            ("module.exports = {\n  a,\n};\n", "module.exports = {\n  a,\n  b,\n};\n"),
            ("exports.a = a;\n", "exports.a = a;\nexports.b = b;\n"),
            ("export function a() {}\nfunction b() {}\n", "export function a() {}\nexport function b() {}\n"),
            ("module.exports = a;\n", "module.exports = a;\n"),
        ] {
            assert_eq!(with_export(before, "b"), after);
        }
    }

    #[test]
    fn a_common_js_file_gets_no_export_keyword() {
        let added = "export const a = 1;\nmodule.exports = { b };\n";
        assert_eq!(as_common_js(added), "const a = 1;\nmodule.exports = { b };\n");
        let new = as_common_js("function a() {}\n\nexport default a;\n");
        assert_eq!(with_export(&new, "a"), "function a() {}\n\nmodule.exports = { a };\n");
    }

    #[test]
    fn a_relative_import_becomes_a_plain_one() {
        assert_eq!(without_relative_imports("from . import a\nfrom .b import c\n"), "import a\nfrom b import c\n");
    }

    #[test]
    fn an_import_joins_one_from_the_same_file() {
        let import = |path: &str, text, source: &str| with_import(path.as_ref(), text, "b", source.as_ref());
        assert_eq!(import("m.py", "from x import a\n", "x.py"), "from x import a, b\n");
        assert_eq!(
            import("m.py", "\"\"\"Doc.\"\"\"\nb()\n", "lib/x.py"),
            "\"\"\"Doc.\"\"\"\nfrom lib.x import b\n\nb()\n"
        );
        assert_eq!(import("src/m.js", "b();\n", "lib/x.js"), "const { b } = require(\"../lib/x.js\");\n\nb();\n");
    }
}
