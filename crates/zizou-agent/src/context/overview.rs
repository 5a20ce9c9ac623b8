//! The repo map, and the files that go with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use zizou_providers::{Message, ModelInfo, Part, Profile, estimate_tokens};
use zizou_tools::RepoMap;

use super::{Briefing, LARGE_MAP, MAP, place};
use crate::attempt::Attempt;
use crate::choices::Budget;
use crate::log::{Shown, Thread};

const MAP_TAG: &str = "<repo-map";

impl Briefing {
    /// Shows where the model is, and the map and the files that `budget` gives, unless the thread has them.
    pub(crate) async fn show_overview(&self, budget: Budget, prompt: &str, model: &ModelInfo, attempt: &mut Attempt) {
        let place = place::describe(attempt);
        let map = async { budget != Budget::Light && self.show_map(budget, prompt, model, attempt).await };
        let (place, is_new) = tokio::join!(place, map);
        if let Some((what, text)) = place {
            attempt.thread.show(what, text);
        }
        if is_new && budget == Budget::Max {
            self.attach_files(&self.ranked_files(prompt).await, model, attempt);
        } else if budget != Budget::Light && model.profile == Profile::Small {
            // A small model edits files that it has not read, so those that the prompt names come unasked.
            let mut named = self.ranked_files(prompt).await;
            named.retain(|path| is_named(path, prompt));
            self.attach_files(&named, model, attempt);
        }
    }

    /// About how many tokens the map that `budget` gives would take, or can take if it is not yet whole. It may block
    /// briefly.
    pub(crate) fn map_tokens(&self, budget: Budget, model: &ModelInfo) -> u64 {
        let room = match budget {
            Budget::Light => return 0,
            Budget::Default => MAP,
            Budget::Max => LARGE_MAP,
        };
        self.map.refresh();
        self.map.wait_briefly();
        let room = room.bytes(model);
        estimate_tokens(&if self.map.is_whole() { self.map.render("", room) } else { " ".repeat(room) })
    }

    pub(crate) fn has_whole_map(&self) -> bool {
        self.map.is_whole()
    }

    /// Shows the map unless the thread has it already. Returns whether it was shown.
    async fn show_map(&self, budget: Budget, prompt: &str, model: &ModelInfo, attempt: &mut Attempt) -> bool {
        let thread = &mut attempt.thread;
        let (wanted, room) = if budget == Budget::Max { (Shown::LargeMap, LARGE_MAP) } else { (Shown::Map, MAP) };
        if thread.has_shown(&wanted) || thread.has_shown(&Shown::LargeMap) {
            return false;
        }
        let room = room.bytes(model);
        let prompt = prompt.to_owned();
        let (is_whole, map) = self.with_map(move |map| (map.is_whole(), map.render(&prompt, room))).await;
        if map.is_empty() || (!is_whole && thread.has_shown(&Shown::PartialMap)) {
            return false;
        }
        match is_whole {
            true => thread.show(wanted, format!("{MAP_TAG}>\n{map}</repo-map>")),
            false => thread.show(Shown::PartialMap, format!("{MAP_TAG} partial>\n{map}</repo-map>")),
        }
        true
    }

    /// The project's files, those that matter most to `prompt` first.
    pub(crate) async fn ranked_files(&self, prompt: &str) -> Vec<PathBuf> {
        let prompt = prompt.to_owned();
        self.with_map(move |map| map.ranked_files(&prompt)).await
    }

    async fn with_map<T: Default + Send + 'static>(&self, read: impl FnOnce(&RepoMap) -> T + Send + 'static) -> T {
        let map = Arc::clone(&self.map);
        let work = move || {
            map.refresh();
            map.wait_briefly();
            read(&map)
        };
        tokio::task::spawn_blocking(work).await.unwrap_or_default()
    }
}

/// About how many tokens of `thread` are maps.
pub(crate) fn map_tokens_in(thread: &Thread) -> u64 {
    let parts = thread.messages().iter().flat_map(|message| match message {
        Message::User(parts) => parts.as_slice(),
        _ => &[],
    });
    parts.filter_map(Part::as_text).filter(|text| text.starts_with(MAP_TAG)).map(estimate_tokens).sum()
}

/// The words of the prompt, cut so that a path stays whole.
pub(crate) fn path_words(prompt: &str) -> impl Iterator<Item = &str> {
    let words = prompt.split(|c: char| !c.is_ascii_alphanumeric() && !"._-/".contains(c));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

/// Whether a word of the prompt is exactly this path, or its last parts.
pub(crate) fn is_named(path: &Path, prompt: &str) -> bool {
    path_words(prompt).any(|word| path.ends_with(word))
}

/// Whether the prompt holds exactly `name`, and not as a part of a longer name.
pub(crate) fn names_word(prompt: &str, name: &str) -> bool {
    let continues = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let stands_alone =
        |at: usize| !prompt[..at].ends_with(continues) && !prompt[at + name.len()..].starts_with(continues);
    !name.is_empty() && prompt.match_indices(name).any(|(at, _)| stands_alone(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_only_by_whole_parts_of_its_path() {
        let path = Path::new("src/cart.py");
        assert!(["fix cart.py.", "(src/cart.py)", "修复cart.py的错误"].iter().all(|prompt| is_named(path, prompt)));
        assert!(!["fix the cart", "my_cart.py", "lib/cart.py"].iter().any(|prompt| is_named(path, prompt)));
    }
}
