//! Putting one quoted text in the place of another.

use super::super::wording::{Wording, has_word, is_among, is_spelled_as_code, word_positions};

const ASKING: &str = "rename replace change update fix correct instead rather should";
/// The words that may stand between the two texts without changing what is meant.
const FILLERS: &str = "in the heading title key word text string message label option";

/// The text that the request wants gone from `files`, and the one that it wants instead.
pub(super) fn asked(files: &[String], wording: &Wording) -> Option<(String, String)> {
    let [_, first, between, second, _] = wording.text.split(['"', '“', '”']).collect::<Vec<_>>()[..] else {
        return None;
    };
    let between = Wording::of(between);
    let link: Vec<_> = between.words().filter(|word| !is_among(FILLERS, word)).collect();
    let is_there = |phrase: &str| !phrase.trim().is_empty() && files.iter().any(|text| has_word(text, phrase));
    let (old, new) = match link[..] {
        ["to" | "with" | "by" | "into"] | ["should", "be" | "say" | "read"] => (first, second),
        // This is said of what should be, and of what is.
        ["instead", "of"] | ["rather", "than"] if is_there(first) => (first, second),
        ["instead", "of"] | ["rather", "than"] => (second, first),
        _ => return None,
    };

    let renames = wording.says("rename");
    let is_key =
        files.iter().any(|text| ["\":", ":", " =", "="].iter().any(|mark| text.contains(&format!("{old}{mark}"))));
    let places: usize = files.iter().map(|text| word_positions(text, old).count()).sum();
    let means_each = wording.says("replace all every everywhere") || (renames && is_spelled_as_code(old));
    // To change a key to something is to set its value.
    let is_plain = (renames || !is_key) && (places == 1 || means_each) && !new.contains(['\'', '\\', '`']);
    let is_asked = wording.says(ASKING) && !wording.creates() && is_there(old) && !is_there(new);
    (is_asked && is_plain).then(|| (old.to_owned(), new.to_owned()))
}

pub(super) fn replaced(text: &str, old: &str, new: &str) -> String {
    let places: Vec<_> = word_positions(text, old).collect();
    let mut text = text.to_owned();
    places.into_iter().rev().for_each(|at| text.replace_range(at..at + old.len(), new));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(request: &str) -> Option<(String, String)> {
        let file = "## Install\n\n{\"level\": \"debug\"}\n\nHello! Run it, and Run it again.\n";
        asked(&[file.to_owned()], &Wording::of(request))
    }

    #[test]
    fn the_text_that_is_there_gives_way() {
        for (request, old, new) in [
            ("Rename the \"Install\" heading in README.md to \"Set up\"", "Install", "Set up"),
            ("It should say \"Welcome\" instead of \"Hello\".", "Hello", "Welcome"),
            ("It says \"Hello\" instead of \"Welcome\".", "Hello", "Welcome"),
            ("Replace \"Run\" with \"Start\"", "Run", "Start"),
        ] {
            assert_eq!(pair(request), Some((old.to_owned(), new.to_owned())), "{request}");
        }
    }

    #[test]
    fn what_could_mean_something_else_is_left_to_the_model() {
        for request in [
            "Change \"level\" to \"warn\"",
            "Change \"Run\" to \"Start\"",
            "Add \"Usage\" to \"Install\"",
            "Change the \"Install\" section to mention \"pip\"",
            "Change \"Goodbye\" to \"Bye\"",
        ] {
            assert_eq!(pair(request), None, "{request}");
        }
    }
}
