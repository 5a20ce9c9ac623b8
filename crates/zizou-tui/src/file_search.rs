//! The search behind `@`, on threads of its own.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use zizou_agent::tools::project_files;

use crate::message::{Outbox, Update};

const MAX_FILES: usize = 500_000;
/// A first walk hands over this many files before it goes on, so that a huge folder answers at once.
const FIRST_BATCH: usize = 5_000;
const FRESH_FOR: Duration = Duration::from_secs(5);
/// Exact scoring is slow, so a rough order picks this many for it.
const SHORTLIST: usize = 300;
const MAX_RESULTS: usize = 30;

enum Request {
    Query(String),
    Indexed { files: Vec<File>, is_whole: bool },
    Stop,
}

#[derive(Clone)]
struct File {
    path: String,
    lowercase: String,
}

/// Answers queries with [`Update::Files`].
pub(crate) struct FileSearch(Sender<Request>);

impl FileSearch {
    pub(crate) fn start(root: PathBuf, outbox: Outbox) -> Self {
        let (sender, requests) = mpsc::channel();
        let to_self = sender.clone();
        thread::spawn(move || serve(&root, &requests, &to_self, &outbox));
        Self(sender)
    }

    pub(crate) fn ask(&self, query: String) {
        let _ = self.0.send(Request::Query(query));
    }
}

impl Drop for FileSearch {
    fn drop(&mut self) {
        let _ = self.0.send(Request::Stop);
    }
}

fn serve(root: &Path, requests: &Receiver<Request>, to_self: &Sender<Request>, outbox: &Outbox) {
    let (mut index, mut query) = (Vec::new(), String::new());
    let (mut walked, mut is_walking) = (None::<Instant>, false);
    while let Ok(first) = requests.recv() {
        // Of the queries that came during the last search, only the latest is answered.
        for request in [first].into_iter().chain(requests.try_iter()) {
            match request {
                Request::Query(text) => query = text,
                Request::Indexed { files, is_whole: true } => {
                    (index, walked, is_walking) = (files, Some(Instant::now()), false);
                }
                Request::Indexed { files, .. } if index.is_empty() => index = files,
                Request::Indexed { .. } => {}
                Request::Stop => return,
            }
        }
        if !is_walking && walked.is_none_or(|at| at.elapsed() > FRESH_FOR) {
            is_walking = true;
            let (root, to_self) = (root.to_owned(), to_self.clone());
            thread::spawn(move || walk(&root, &to_self));
        }
        if walked.is_some() || !index.is_empty() {
            outbox.send(Update::Files { paths: search(root, &index, &query), query: query.clone() });
        }
    }
}

fn walk(root: &Path, requests: &Sender<Request>) {
    let mut found = project_files(root).filter_map(|path| path.into_os_string().into_string().ok()).map(File::new);
    let mut files: Vec<_> = found.by_ref().take(FIRST_BATCH).collect();
    if requests.send(Request::Indexed { files: files.clone(), is_whole: false }).is_ok() {
        files.extend(found.take(MAX_FILES - FIRST_BATCH));
        let _ = requests.send(Request::Indexed { files, is_whole: true });
    }
}

impl File {
    fn new(path: String) -> Self {
        Self { lowercase: path.to_lowercase(), path }
    }

    /// Lower is better: a match in the name beats one in the folders, and an unbroken one beats a scattered one.
    fn rough_rank(&self, query: &str) -> Option<(u8, usize)> {
        let holds = |text: &str| {
            let mut bytes = text.bytes();
            query.bytes().all(|wanted| bytes.any(|byte| byte == wanted))
        };
        if !holds(&self.lowercase) {
            return None;
        }
        let name = self.lowercase.rsplit('/').next().unwrap_or_default();
        let class = match holds(name) {
            true => u8::from(!name.contains(query)),
            false => 2 + u8::from(!self.lowercase.contains(query)),
        };
        Some((class, self.path.len()))
    }
}

fn search(root: &Path, index: &[File], query: &str) -> Vec<String> {
    let wanted = query.to_lowercase();
    let mut shortlist: Vec<_> = index.iter().filter_map(|file| Some((file.rough_rank(&wanted)?, &file.path))).collect();
    if shortlist.len() > SHORTLIST {
        shortlist.select_nth_unstable(SHORTLIST);
        shortlist.truncate(SHORTLIST);
    }
    let matcher = SkimMatcherV2::default().ignore_case();
    shortlist.sort_by_cached_key(|((class, length), path)| {
        (*class, Reverse(matcher.fuzzy_match(path, query)), *length, *path)
    });

    let mut paths = path_completions(root, query);
    for (_, path) in shortlist.into_iter().take(MAX_RESULTS) {
        if !paths.contains(path) {
            paths.push(path.clone());
        }
    }
    paths.truncate(MAX_RESULTS);
    paths
}

/// What completes a path that is typed out with its folder, ignored or not. Folders end in a slash.
fn path_completions(root: &Path, query: &str) -> Vec<String> {
    let Some((folder, start)) = query.rsplit_once('/') else { return Vec::new() };
    let entries = fs::read_dir(root.join(format!("{folder}/"))).into_iter().flatten().flatten();
    let complete = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.starts_with(start))?;
        Some(format!("{folder}/{name}{}", if entry.path().is_dir() { "/" } else { "" }))
    };
    let mut paths: Vec<_> = entries.filter_map(complete).take(SHORTLIST).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn a_match_in_the_name_comes_first() {
        let index = ["main/a.rs", "src/my_animation.rs", "src/deep/Main.rs", "x.rs"].map(|path| File::new(path.into()));
        assert_eq!(search("/".as_ref(), &index, "main"), ["src/deep/Main.rs", "src/my_animation.rs", "main/a.rs"]);
    }

    #[tokio::test]
    async fn ignored_files_are_found_only_when_typed_out() {
        let folder = Folder::with(&[(".gitignore", "scratch/\n"), ("scratch/todo.md", ""), ("todo.txt", "")]);
        let (sender, mut updates) = tokio::sync::mpsc::unbounded_channel();
        let files = FileSearch::start(folder.path().to_owned(), Outbox(sender));
        for (asked, expected) in [("todo", "todo.txt"), ("scratch/", "scratch/todo.md")] {
            files.ask(asked.to_owned());
            let paths = loop {
                match updates.recv().await.unwrap() {
                    Update::Files { query, paths } if query == asked => break paths,
                    _ => {}
                }
            };
            assert_eq!(paths, [expected]);
        }
    }
}
