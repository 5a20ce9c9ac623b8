//! What the rest of a file says of a definition that a draft adds or takes away.

use std::path::Path;

use zizou_tools::{definitions, identifiers};

use super::draft::{self, Target};
use super::guide::Guide;
use super::parts::{self, Part};
use super::span::{Change, Span};
use crate::context::names_word;
use crate::stop::Stop;

/// Finding a name's uses costs a parse of the file, so no list is sought in one that defines more.
const MAX_DEFINITIONS: usize = 200;

/// Has the model draft the file's list of exports too, if `text` adds to what belongs there. `None` if `text` still
/// uses what it no longer defines.
pub(super) async fn follow(
    guide: &Guide<'_>,
    target: &Target,
    mut text: String,
    temperature: f64,
) -> Result<Option<String>, Stop> {
    let path = &target.path;
    let (before, after) = (outer_names(path, &target.text), outer_names(path, &text));
    if before.iter().any(|name| !after.contains(name) && !uses(path, &text, name).is_empty()) {
        return Ok(None);
    }
    // A helper that the model made up stays private.
    for gained in after.iter().filter(|name| !before.contains(name) && names_word(guide.goal, name)) {
        let Some(list) = list_lacking(path, &text, &after, gained) else { continue };
        let span = Span { lines: list.lines, change: Change::Modify };
        let list = Target { path: path.clone(), text: text.clone(), spans: vec![span] };
        let fact = format!("`{gained}` has been written, but this part does not list it yet.");
        // Writing a list again, a small model tends to drop some other name from it.
        let keeps_names = |drawn: &String| {
            let is_kept = |name: &String| uses(path, drawn, name).len() >= uses(path, &list.text, name).len();
            outer_names(path, drawn) == after && after.iter().all(is_kept)
        };
        text = draft::redraw(guide, &list, &fact, temperature).await?.filter(keeps_names).unwrap_or(text);
    }
    Ok(Some(text))
}

/// Members are left out, since one's name may as well be that of another type's member.
fn outer_names(path: &Path, text: &str) -> Vec<String> {
    let outer = definitions(path, text.as_bytes()).into_iter().filter(|definition| definition.depth == 0);
    outer.map(|definition| definition.name).collect()
}

/// The lines on which `name` stands in code, and not as a member.
fn uses(path: &Path, text: &str, name: &str) -> Vec<usize> {
    let leading = identifiers(path, text.as_bytes(), name).into_iter().map(|place| &text[..place.start]);
    leading.filter(|before| !before.ends_with('.')).map(|before| before.matches('\n').count()).collect()
}

/// A part that names most of the file's definitions but calls none, such as its exports, and that lacks `new`.
fn list_lacking(path: &Path, text: &str, names: &[String], new: &str) -> Option<Part> {
    if names.len() > MAX_DEFINITIONS {
        return None;
    }
    let lines: Vec<_> = text.lines().collect();
    let used: Vec<_> = names.iter().map(|name| uses(path, text, name)).collect();
    parts::of(path, text).into_iter().find(|part| {
        let own = lines[part.lines.clone()].join("\n");
        let listed = used.iter().filter(|lines| lines.iter().any(|line| part.lines.contains(line))).count();
        let calls_one = names.iter().any(|name| own.contains(&format!("{name}(")));
        listed > 1 && listed * 2 > names.len() && !calls_one && !names_word(&own, new)
    })
}
