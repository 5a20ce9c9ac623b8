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

const FILLER: &str = "add all also and any are but can change code does each file fix for from function has have \
    instead into its make more new not now only our please should that the their them then there this use want was \
    what when where which why will with";

/// Scores `candidates` by the words of `request`, best first. Rare words, and words in the path, count
/// most. Files that share no word with it, secrets and binary files are left out.
pub fn relevant_files(workspace: &Workspace, candidates: &[PathBuf], request: &str) -> Vec<(PathBuf, f64)> {
    let mut wanted = terms(request);
    wanted.retain(|term| !FILLER.split_whitespace().any(|filler| stem(filler) == *term));
    let wanted: Vec<_> = wanted.into_iter().take(MAX_TERMS).collect();

    let strengths = |path: &PathBuf| {
        workspace.root().join(path).metadata().ok().filter(|found| found.len() <= MAX_FILE_BYTES)?;
        let (text, name) = (terms(&workspace.peek(path).ok()?), terms(&path.to_string_lossy()));
        // A long file holds many words by chance.
        let share = 1.0 / (1.0 + (text.len() as f64 / 200.0).ln_1p());
        let strength = |term| f64::from(text.contains(term)) * share + f64::from(name.contains(term)) * NAME_BONUS;
        Some((path.clone(), wanted.iter().map(strength).collect::<Vec<_>>()))
    };
    let files: Vec<_> = candidates[..candidates.len().min(MAX_CANDIDATES)].par_iter().filter_map(strengths).collect();

    let holders = |term: usize| files.iter().filter(|(_, strengths)| strengths[term] > 0.0).count().max(1);
    let rarity: Vec<_> = (0..wanted.len()).map(|term| (files.len() as f64 / holders(term) as f64).ln_1p()).collect();
    let score = |strengths: Vec<f64>| strengths.iter().zip(&rarity).map(|(strength, rarity)| strength * rarity).sum();
    let mut scored: Vec<(PathBuf, f64)> = files.into_iter().map(|(path, strengths)| (path, score(strengths))).collect();
    scored.retain(|(_, score)| *score > 0.0);
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored
}

/// Whole identifiers and their parts: `maxRetries` gives `maxretry`, `max` and `retry`.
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
        terms.insert(stem(&identifier.replace('_', "")));
        terms.extend(spaced.split('_').map(stem));
    }
    terms.retain(|term| term.len() > 2 || (term.len() == 2 && term.parse::<u8>().is_ok()));
    terms
}

fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    let endings = [("ies", "y"), ("ing", ""), ("ed", ""), ("es", ""), ("s", ""), ("e", "")];
    let stemmed = endings.iter().find_map(|(ending, replacement)| {
        word.strip_suffix(ending).filter(|root| root.len() >= 3).map(|root| format!("{root}{replacement}"))
    });
    stemmed.unwrap_or(word)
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
            ("other.js", "// the end"),
            (".env", "MAX_RETRIES=1"),
        ]);
        let workspace = Workspace::open(folder.path(), folder.path(), "s", Surroundings::default()).unwrap();
        let all: Vec<_> = project_files(folder.path()).collect();
        let found = relevant_files(&workspace, &all, "Raise the retry limit");
        assert_eq!(found.iter().map(|(path, _)| path.to_str().unwrap()).collect::<Vec<_>>(), ["net.js", "ui.js"]);
    }
}
