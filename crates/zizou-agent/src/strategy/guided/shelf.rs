//! The files that a small model is shown, and may choose among.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zizou_providers::Block;
use zizou_tools::file_role::FileRole;
use zizou_tools::{Definition, definitions, relevant_files};

use crate::attempt::Attempt;
use crate::context::{is_named, names_word};
use crate::strategy::TurnContext;

const MAX_FILES: usize = 12;
const MAX_FILE_BYTES: usize = 100_000;
/// A small model on a laptop reads about a hundred tokens a second, and loses its way in more.
const SHOWN_BYTES: usize = 6_000;
const BACKGROUND_BYTES: usize = 1_500;
/// Two files may come to share fewer lines by the same edit.
const MIN_COPIED_LINES: usize = 3;

/// The files that bear most on a request, the most likely first.
#[derive(Clone, Default)]
pub(super) struct Shelf {
    pub(super) files: Vec<(PathBuf, String)>,
    /// The files that share at least half as much with the request as the best one does.
    closest: Vec<PathBuf>,
}

impl Shelf {
    /// Gathers the files that `goal` names, then those that share rare words with it, then those that the map ranks
    /// highest.
    pub(super) async fn gather(turn: &TurnContext, goal: &str, attempt: &Attempt) -> Self {
        let mut paths = turn.briefing.ranked_files(goal).await;
        let (workspace, goal) = (Arc::clone(&attempt.workspace), goal.to_owned());
        let gather = move || {
            let related: Vec<_> = relevant_files(&workspace, &paths, &goal).into_iter().take(MAX_FILES / 2).collect();
            let place = |path: &PathBuf| related.iter().position(|(other, _)| other == path).unwrap_or(usize::MAX);
            paths.sort_by_cached_key(|path| (!is_named(path, &goal), place(path)));
            let read = |path: PathBuf| {
                let text = workspace.peek(&path).ok().filter(|text| text.len() <= MAX_FILE_BYTES)?;
                Some((path, text))
            };
            let best = related.first().map_or(0.0, |(_, score)| *score);
            let closest = related.iter().filter(|(_, score)| *score >= best / 2.0).map(|(path, _)| path.clone());
            Self { files: paths.into_iter().filter_map(read).take(MAX_FILES).collect(), closest: closest.collect() }
        };
        tokio::task::spawn_blocking(gather).await.unwrap_or_default()
    }

    /// Notes a file's new text, and moves it to the front, since the next draft must fit it.
    pub(super) fn put(&mut self, path: &Path, text: &str) {
        self.files.retain(|(other, _)| other != path);
        self.files.insert(0, (path.to_owned(), text.to_owned()));
    }

    /// Whether `path` may well have to change along with `first`: it is close to the request, and if both are code,
    /// one names something that the other defines.
    pub(super) fn goes_with(&self, path: &Path, first: &Path) -> bool {
        let read = |wanted: &Path| {
            let (path, text) = self.files.iter().find(|(path, _)| path == wanted)?;
            Some((text, definitions(path, text.as_bytes()))).filter(|(_, defined)| !defined.is_empty())
        };
        let names_any = |text: &str, defined: &[Definition]| defined.iter().any(|one| names_word(text, &one.name));
        self.closest.iter().any(|close| close == path)
            && read(path).zip(read(first)).is_none_or(|((text, defined), (first_text, first_defined))| {
                names_any(text, &first_defined) || names_any(first_text, &defined)
            })
    }

    /// Whether `draft` has all the lines of another file and has lost some of `old`, the text at `path`. A small model
    /// that is shown two files sometimes writes out the wrong one.
    pub(super) fn is_another_file(&self, path: &Path, old: &str, draft: &str) -> bool {
        let (old, draft) = (lines_of(old), lines_of(draft));
        let is_copied =
            |other: HashSet<&str>| other.difference(&old).count() >= MIN_COPIED_LINES && other.is_subset(&draft);
        let mut others = self.files.iter().filter(|(other, _)| other != path);
        !old.is_subset(&draft) && others.any(|(_, text)| is_copied(lines_of(text)))
    }

    /// A file that a code block in `reply` shows in a changed form. At least half of the block's lines are the
    /// file's, but not all.
    pub(super) fn shown_changed_in(&self, reply: &str) -> Option<&Path> {
        let fenced = reply.split("```").skip(1).step_by(2);
        let blocks: Vec<_> =
            fenced.filter_map(|block| block.split_once('\n')).map(|(_, code)| lines_of(code)).collect();
        let is_shown_changed = |text: &str| {
            let own = lines_of(text);
            blocks.iter().any(|block| !block.is_subset(&own) && block.intersection(&own).count() * 2 >= block.len())
        };
        self.files.iter().find(|(_, text)| is_shown_changed(text)).map(|(path, _)| path.as_path())
    }

    /// The text of as many files as fit, and the names of the others.
    pub(super) fn shown(&self) -> String {
        let (text, left_out) = fitting(self.files.iter(), SHOWN_BYTES);
        if left_out.is_empty() { text } else { format!("{text}Other files: {}\n\n", left_out.join(", ")) }
    }

    /// A few short files beside the one at `path`. A small model copies tests into its code, so it sees only named ones.
    pub(super) fn background(&self, path: &Path, goal: &str) -> String {
        let is_shown = |other: &Path| other != path && (FileRole::of(other) != FileRole::Test || is_named(other, goal));
        fitting(self.files.iter().filter(|(other, _)| is_shown(other)), BACKGROUND_BYTES).0
    }
}

/// `text` from the file at `path`, under a heading.
pub(super) fn listing(heading: &str, path: &Path, text: &str) -> String {
    let block = Block::for_file(path);
    let fence = block.fence_around(text);
    format!("{heading}:\n{}{}\n{fence}\n\n", block.opening(&fence), text.strip_suffix('\n').unwrap_or(text))
}

fn lines_of(text: &str) -> HashSet<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

fn fitting<'f>(files: impl Iterator<Item = &'f (PathBuf, String)>, room: usize) -> (String, Vec<String>) {
    let (mut shown, mut left_out) = (String::new(), Vec::new());
    for (path, text) in files {
        let name = path.display().to_string();
        if shown.len() + text.len() <= room {
            shown += &listing(&name, path, text);
        } else {
            left_out.push(name);
        }
    }
    (shown, left_out)
}
