//! `@path` in a prompt.

use std::collections::HashSet;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use zizou_providers::{ModelInfo, Part};
use zizou_tools::{Workspace, image, project_files};

use super::files;
use crate::attempt::Attempt;
use crate::clip;
use crate::log::Log;

const MAX_MENTIONS: usize = 200;
const MAX_LISTED: usize = 200;

/// The files that `prompt` mentions. A word that names no file is only a word.
pub(super) fn existing<'p>(prompt: &'p str, workspace: &Workspace) -> Vec<&'p str> {
    let exists = |name: &&str| workspace.resolve(Path::new(name)).is_ok_and(|real| !name.is_empty() && real.exists());
    let names = mentions(prompt).take(MAX_MENTIONS).filter_map(|word| {
        let bare = word.trim_end_matches([',', '.', ';', ':', '!', '?', ')', '`', '\'', '"']);
        [word, bare].into_iter().find(exists)
    });
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

/// Shows the files of these names, in `room` bytes.
pub(super) fn attach(names: &[&str], mut room: usize, model: &ModelInfo, attempt: &mut Attempt, log: &Log) {
    for name in names {
        match load(Path::new(name), room, model, attempt, log) {
            Ok(part) => {
                room = room.saturating_sub(part.as_text().map_or(0, str::len));
                attempt.thread.note(part);
            }
            Err(reason) => log.notice(format!("@{name} is not attached: {reason}")),
        }
    }
}

/// What follows each `@` that begins a word. Quotes hold a name with spaces together.
fn mentions(prompt: &str) -> impl Iterator<Item = &str> {
    let begins_word = |at: usize| !prompt[..at].ends_with(|c: char| !c.is_whitespace() && !"(`'\"".contains(c));
    prompt.match_indices('@').filter(move |(at, _)| begins_word(*at)).filter_map(|(at, _)| {
        let rest = &prompt[at + 1..];
        match rest.strip_prefix('"') {
            Some(quoted) => quoted.split(['"', '\n']).next(),
            None => rest.split(char::is_whitespace).next(),
        }
    })
}

fn load(path: &Path, room: usize, model: &ModelInfo, attempt: &Attempt, log: &Log) -> Result<Part, String> {
    let workspace = &attempt.workspace;
    let real = workspace.resolve(path).map_err(|error| error.to_string())?;
    if !workspace.contains(&real) {
        return Err("it is outside the workspace; start with --add-dir to include its folder".to_owned());
    }
    if workspace.is_denied(&real) {
        return Err("a deny rule covers it".to_owned());
    }
    if workspace.is_private(&real) {
        return Err("it is a likely secret".to_owned());
    }
    if real.is_dir() {
        let shown = project_files(&real).filter(|name| !workspace.is_denied(&real.join(name)));
        let names = shown.take(MAX_LISTED).map(|name| format!("{}\n", name.display()));
        return Ok(Part::Text(format!(
            "<folder path={path:?}>\n{}</folder>",
            clip::head(&names.collect::<String>(), room)
        )));
    }
    if image::has_image_name(path) {
        return image(&real, model);
    }
    let text = workspace.peek(path).map_err(|error| error.to_string())?;
    let kept = clip::head(&text, room);
    if kept.len() == text.len() {
        attempt.note_shown(path, &text);
        return Ok(Part::Text(files::delimited(path, &text)));
    }
    let lines = kept.lines().count();
    log.notice(format!("only the first {lines} lines of {} fit in the window", path.display()));
    Ok(Part::Text(files::delimited(path, &format!("{kept}\n[cut after line {lines}; readFile has the rest]"))))
}

fn image(real: &Path, model: &ModelInfo) -> Result<Part, String> {
    if !model.images {
        return Err(format!("{} takes no images", model.id));
    }
    let bytes = image::read(real)?;
    let media_type = image::kind(&bytes)?.mime_type().to_owned();
    Ok(Part::image(media_type, BASE64_STANDARD.encode(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_not_a_mention() {
        let found: Vec<_> = mentions("@a.py, (@b) x@y.example @\"my notes.md\"").collect();
        assert_eq!(found, ["a.py,", "b)", "my notes.md"]);
    }
}
