//! Moving a definition to another file.

use std::path::{Path, PathBuf};

use super::super::graft::graft;
use super::super::language::Language;
use super::super::layout::split;
use super::super::links;
use super::super::outline::{assigned, symbols};
use super::super::wording::{Wording, has_word};
use super::without_definition;

/// The one top-level definition of this file that the request asks to have moved, if it can stand alone elsewhere.
pub(super) fn asked(path: &Path, text: &str, wording: &Wording) -> Option<String> {
    let object: Vec<_> = wording.words().skip_while(|word| !word.eq_ignore_ascii_case("move")).take(5).collect();
    let (mut top_level, lines) = (symbols(path, text), split(text));
    top_level.retain(|symbol| symbol.parent.is_none());
    let [moved] = top_level.iter().filter(|symbol| object.contains(&symbol.name.as_str())).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let body = lines[moved.lines.clone()].concat();
    let constants = lines.iter().filter(|line| !links::is_import(line)).filter_map(|line| assigned(line));
    let mut neighbours = top_level.iter().map(|symbol| symbol.name.as_str()).chain(constants);
    let is_tied = neighbours.any(|name| name != moved.name && has_word(&body, name));
    (!is_tied && matches!(Language::of(path), Language::Python | Language::JavaScript)).then(|| moved.name.clone())
}

/// The new texts of `to` and of `home`, which imports the name if it still uses it.
pub(super) fn moved(name: &str, (home, text): (&Path, &str), (to, there): (&Path, &str)) -> [(PathBuf, String); 2] {
    let others = symbols(home, text).into_iter().filter(|symbol| symbol.parent.is_none() && symbol.name != name);
    let alone = others.fold(text.to_owned(), |rest, other| without_definition(home, &rest, &other.name));
    let mut arrived = links::with_export(graft(to, there, &alone, |_| false).trim_start_matches('\n'), name);
    if Language::of(to) == Language::JavaScript && !arrived.contains("export") {
        let is_module = text.contains("export ") || text.contains("import ");
        arrived += &format!("\n{} {{ {name} }};\n", if is_module { "export" } else { "module.exports =" });
    }
    let left = without_definition(home, text, name);
    let left = if has_word(&left, name) { links::with_import(home, &left, name, to) } else { left };
    [(to.to_owned(), arrived), (home.to_owned(), left)]
}
