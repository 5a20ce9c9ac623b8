//! Which files a request is about. Code finds them more surely than a small model does.

use std::path::{Path, PathBuf};

use zizou_tools::{Workspace, definitions, relevant_files};

use super::wording::{Wording, has_word};

/// Files are searched for a name among this many of the best ranked.
const SEARCHED: usize = 300;
const MAX_GUESSES: usize = 3;
/// A file that scores less than this share of the best is not a guess worth offering.
const CLOSE_SECOND: f64 = 0.8;

#[derive(Default)]
pub(super) struct Focus {
    /// The existing files that may need to change, the likeliest first.
    pub(super) files: Vec<PathBuf>,
    /// Whether the request names those files, so that each of them is to change. Otherwise they are guesses.
    pub(super) is_named: bool,
    /// The files that the request names and asks to have made.
    pub(super) new: Vec<PathBuf>,
    /// The files that it names as if they existed.
    pub(super) missing: Vec<PathBuf>,
    /// The files that it names only to explain itself, such as a failing test.
    pub(super) background: Vec<PathBuf>,
    /// The project's files, by rank.
    pub(super) all: Vec<PathBuf>,
}

pub(super) fn is_test(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    name.split(['/', '.', '_', '-']).any(|part| ["test", "tests", "spec"].contains(&part))
}

impl Focus {
    pub(super) fn find(workspace: &Workspace, all: Vec<PathBuf>, wording: &Wording) -> Self {
        let mut focus = Self { all, ..Self::default() };
        let names: Vec<_> = wording.file_names().collect();
        for token in wording.tokens().take(500) {
            let (list, path) = match focus.locate(workspace, token, names.contains(&token)) {
                Some(path) if is_test(&path) && !wording.writes_tests() => (&mut focus.background, path),
                Some(path) if wording.only_refers_to(token) => (&mut focus.background, path),
                Some(path) => (&mut focus.files, path),
                None if !names.contains(&token) || (wording.runs() && !wording.creates()) => continue,
                None if wording.creates() => (&mut focus.new, token.into()),
                None => (&mut focus.missing, token.into()),
            };
            if !list.contains(&path) {
                list.push(path);
            }
        }
        focus.is_named = !focus.files.is_empty();
        // What a named file already says, such as `request.json`, is code.
        let code: String = focus.files.iter().filter_map(|path| workspace.peek(path).ok()).collect();
        focus.missing.retain(|name| !has_word(&code, &name.to_string_lossy()));
        if focus.background.is_empty() && wording.says("test tests") && wording.says("fail fails failing pass") {
            let tests: Vec<_> =
                focus.all.iter().filter(|path| is_test(path) && !path.ends_with("__init__.py")).take(2).collect();
            // With several, there is no telling which is meant.
            focus.background.extend(tests.first().filter(|_| tests.len() == 1).map(|path| path.to_path_buf()));
        }
        if focus.files.is_empty() && focus.new.is_empty() && focus.missing.is_empty() {
            focus.files = focus.guess(workspace, wording);
        }
        if focus.files.is_empty() && focus.new.is_empty() {
            focus.files = std::mem::take(&mut focus.background);
        }
        focus
    }

    /// Makes these the files to change or make, and any others that were named the background.
    pub(super) fn narrow_to(&mut self, workspace: &Workspace, files: &[String]) {
        let (existing, new): (Vec<_>, Vec<_>) =
            files.iter().map(PathBuf::from).partition(|path| workspace.root().join(path).exists());
        self.background.extend(self.files.drain(..).filter(|_| self.is_named));
        self.background.retain(|path| !existing.contains(path));
        (self.is_named, self.files, self.new, self.missing) = (true, existing, new, Vec::new());
    }

    /// The file that `token` means: its path, the end of its path, or `README` for `README.md`.
    fn locate(&self, workspace: &Workspace, token: &str, looks_like_file: bool) -> Option<PathBuf> {
        if (looks_like_file || token.contains(['.', '/'])) && workspace.root().join(token).is_file() {
            return Some(token.into());
        }
        let is_document = |path: &Path| {
            let stem = path.file_stem().unwrap_or_default();
            stem.eq_ignore_ascii_case(token)
                && ["README", "CHANGELOG"].iter().any(|name| stem.eq_ignore_ascii_case(name))
        };
        let matches = |path: &&PathBuf| if looks_like_file { path.ends_with(token) } else { is_document(path) };
        self.all.iter().take(if looks_like_file { usize::MAX } else { SEARCHED }).find(matches).cloned()
    }

    /// The files that define a name in the request, or else those that share most words with it.
    pub(super) fn guess(&self, workspace: &Workspace, wording: &Wording) -> Vec<PathBuf> {
        let candidates: Vec<_> =
            self.all.iter().filter(|path| is_test(path) == wording.writes_tests()).cloned().collect();
        let background: String = self.background.iter().filter_map(|path| workspace.peek(path).ok()).collect();
        let scored = relevant_files(workspace, &candidates, &format!("{}\n{background}", wording.text));

        let mut identifiers = wording.identifiers();
        // What is renamed, removed or wrong is a definition, however plainly it is spelled.
        let is_about_one = wording.takes_away() || (wording.describes_bug() && identifiers.is_empty());
        identifiers.extend(wording.words().take(60).filter(|_| is_about_one));
        let defines_one = |path: &&PathBuf| {
            let text = workspace.peek(path).unwrap_or_default();
            definitions(path, text.as_bytes()).iter().any(|found| identifiers.contains(&found.name.as_str()))
        };
        let leaders = scored.iter().map(|(path, _)| path).take(4 * MAX_GUESSES);
        let defining: Vec<_> = leaders.filter(defines_one).take(MAX_GUESSES).cloned().collect();
        if !defining.is_empty() {
            return defining;
        }
        let best = scored.first().map_or(0.0, |(_, score)| *score);
        let close = scored.into_iter().filter(|(_, score)| *score >= best * CLOSE_SECOND);
        close.take(MAX_GUESSES).map(|(path, _)| path).collect()
    }

    /// The files of the same kind as `like` that use `name`.
    pub(super) fn users_of(&self, workspace: &Workspace, name: &str, like: &Path) -> Vec<PathBuf> {
        let kin = self.all.iter().filter(|path| path.extension() == like.extension()).take(SEARCHED);
        kin.filter(|path| workspace.peek(path).is_ok_and(|text| has_word(&text, name))).cloned().collect()
    }

    /// What the model should know of the files.
    pub(super) fn remark(&self) -> String {
        self.missing.iter().map(|path| format!("There is no file {} in this project.\n", path.display())).collect()
    }
}
