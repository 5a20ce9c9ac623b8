//! The other parts of a file that must follow when a draft adds a definition or takes one away.

use std::path::Path;

use zizou_tools::{definitions, identifiers};

use super::draft::{self, Target};
use super::guide::Guide;
use super::parts::{self, Part};
use super::span::{Change, Span};
use crate::context::names_word;
use crate::stop::Stop;

/// Finding a name's uses costs a parse of the file, so one that defines more is left alone.
const MAX_DEFINITIONS: usize = 200;

/// Has the model draft those parts too. `None` if `text` still uses what it no longer defines.
pub(super) async fn follow(
    guide: &Guide<'_>,
    target: &Target,
    mut text: String,
    temperature: f64,
) -> Result<Option<String>, Stop> {
    let path = &target.path;
    let (before, after) = (outer_names(path, &target.text), outer_names(path, &text));
    if after.len() > MAX_DEFINITIONS {
        return Ok(Some(text));
    }
    let redraw = async |text: &str, part: Part, fact: String| {
        let span = Span { lines: part.lines, change: Change::Modify };
        let target = Target { path: path.clone(), text: text.to_owned(), spans: vec![span] };
        // Writing a list again, a small model tends to drop some other name from it.
        let keeps_names = |drawn: &String| {
            let is_kept = |name: &String| uses(path, drawn, name).len() >= uses(path, text, name).len();
            outer_names(path, drawn) == after && after.iter().all(is_kept)
        };
        draft::redraw(guide, &target, &fact, temperature).await.map(|drawn| drawn.filter(keeps_names))
    };
    for lost in before.iter().filter(|name| !after.contains(name)) {
        while let Some(part) = part_using(path, &text, lost) {
            match redraw(&text, part, format!("`{lost}` no longer exists, so this part must not name it.")).await? {
                Some(mended) if uses(path, &mended, lost).len() < uses(path, &text, lost).len() => text = mended,
                _ => return Ok(None),
            }
        }
    }
    // A helper that the model made up stays private.
    for gained in after.iter().filter(|name| !before.contains(name) && names_word(guide.goal, name)) {
        if let Some(list) = list_lacking(path, &text, &after, gained) {
            let fact = format!("`{gained}` has been written, but this part does not list it yet.");
            text = redraw(&text, list, fact).await?.unwrap_or(text);
        }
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

fn part_using(path: &Path, text: &str, name: &str) -> Option<Part> {
    let line = *uses(path, text, name).first()?;
    parts::of(path, text).into_iter().find(|part| part.lines.contains(&line))
}

/// A part that names most of the file's definitions but calls none, such as its exports, and that lacks `new`.
fn list_lacking(path: &Path, text: &str, names: &[String], new: &str) -> Option<Part> {
    let lines: Vec<_> = text.lines().collect();
    let used: Vec<_> = names.iter().map(|name| uses(path, text, name)).collect();
    parts::of(path, text).into_iter().find(|part| {
        let own = lines[part.lines.clone()].join("\n");
        let listed = used.iter().filter(|lines| lines.iter().any(|line| part.lines.contains(line))).count();
        let calls_one = names.iter().any(|name| own.contains(&format!("{name}(")));
        listed > 1 && listed * 2 > names.len() && !calls_one && !names_word(&own, new)
    })
}
