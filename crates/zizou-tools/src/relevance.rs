//! Which files a request is about, going by their text.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;

use crate::Workspace;

/// Only the first this many candidates are read.
const MAX_CANDIDATES: usize = 2_000;
const MAX_FILE_BYTES: u64 = 200_000;
const MAX_TERMS: usize = 200;
const NAME_BONUS: f64 = 1.5;

/// Scores `candidates` by the words of `request`, best first. Rare words, and words in the path, count
/// most. Files that share no word with it, secrets and binary files are left out.
pub fn relevant_files(workspace: &Workspace, candidates: &[PathBuf], request: &str) -> Vec<(PathBuf, f64)> {
    let wanted = wanted_terms(request);
    let read = |path: &PathBuf| {
        workspace.root().join(path).metadata().ok().filter(|found| found.len() <= MAX_FILE_BYTES)?;
        Some((path.clone(), strengths(&wanted, &path.to_string_lossy(), &workspace.peek(path).ok()?)))
    };
    ranked(candidates[..candidates.len().min(MAX_CANDIDATES)].par_iter().filter_map(read).collect())
}

fn wanted_terms(request: &str) -> Vec<String> {
    terms(request).into_iter().take(MAX_TERMS).collect()
}

/// How strongly each wanted term is present.
fn strengths(wanted: &[String], name: &str, text: &str) -> Vec<f64> {
    let (name, text) = (terms(name), terms(text));
    // A long text holds many words by chance.
    let share = 1.0 / (1.0 + (text.len() as f64 / 200.0).ln_1p());
    let strength = |term| f64::from(text.contains(term)) * share + f64::from(name.contains(term)) * NAME_BONUS;
    wanted.iter().map(strength).collect()
}

fn ranked<T>(texts: Vec<(T, Vec<f64>)>) -> Vec<(T, f64)> {
    let terms = texts.first().map_or(0, |(_, strengths)| strengths.len());
    let holders = |term: usize| texts.iter().filter(|(_, strengths)| strengths[term] > 0.0).count().max(1);
    let rarity: Vec<_> = (0..terms).map(|term| (texts.len() as f64 / holders(term) as f64).ln_1p()).collect();
    let score = |strengths: Vec<f64>| strengths.iter().zip(&rarity).map(|(strength, rarity)| strength * rarity).sum();
    let mut scored: Vec<(T, f64)> = texts.into_iter().map(|(text, strengths)| (text, score(strengths))).collect();
    scored.retain(|(_, score)| *score > 0.0);
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored
}

/// Whole identifiers and their parts: `maxRetries` gives `maxretries`, `max` and `retries`.
fn terms(text: &str) -> BTreeSet<String> {
    let identifiers: BTreeSet<_> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut terms = BTreeSet::new();
    for identifier in identifiers {
        let mut spaced = String::new();
        for c in identifier.chars() {
            if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
                spaced.push('_');
            }
            spaced.push(c);
        }
        terms.insert(identifier.replace('_', "").to_lowercase());
        terms.extend(spaced.split('_').map(str::to_lowercase));
    }
    terms.retain(|term| term.len() > 2 || (term.len() == 2 && term.parse::<u8>().is_ok()));
    terms
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;
    use crate::{Surroundings, project_files};

    #[test]
    fn plain_words_find_the_identifier() {
        let folder = Folder::with(&[
            ("net.js", "const maxRetries = 3; // the limit"),
            ("ui.js", "const title = 'x'; // the limit"),
            ("other.js", "// an end"),
            (".env", "MAX_RETRIES=1"),
        ]);
        let workspace = Workspace::open(folder.path(), folder.path(), "s", Surroundings::default()).unwrap();
        let all: Vec<_> = project_files(folder.path()).collect();
        let found = relevant_files(&workspace, &all, "Raise the limit on retries");
        assert_eq!(found.iter().map(|(path, _)| path.to_str().unwrap()).collect::<Vec<_>>(), ["net.js", "ui.js"]);
    }
}
