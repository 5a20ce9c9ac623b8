//! Signs that a model's whole-file write is a mistake.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

const COMMENT_OPENERS: &[&str] = &["//", "#", "/*", "*", "<!--", "--", "{/*", ";"];
/// A placeholder that is no comment can begin with these, but so can code such as `[first, ...rest]`.
const ASIDE_OPENERS: &[&str] = &["...", "…", "[", "("];
const WHAT_IS_LEFT_OUT: &[&str] = &["rest", "remaining", "remainder", "existing", "other", "previous", "original"];
const LEFT_AS_IT_WAS: &[&str] = &["unchanged", "same", "before", "omitted", "here", "remain", "remains", "brevity"];
const VERSION_MARKS: &[&str] =
    &["fixed", "fix", "new", "old", "copy", "final", "updated", "corrected", "backup", "improved", "v2", "v3", "2"];

/// A new comment that stands in for code which the new text no longer has.
pub(crate) fn elision<'n>(old: &str, new: &'n str) -> Option<&'n str> {
    if new.len() >= old.len() {
        return None;
    }
    let known: HashSet<_> = old.lines().map(str::trim).collect();
    new.lines().map(str::trim).find(|line| is_placeholder(line) && !known.contains(line))
}

fn is_placeholder(line: &str) -> bool {
    let comment = COMMENT_OPENERS.iter().find_map(|opener| line.strip_prefix(opener));
    let is_aside = ASIDE_OPENERS.iter().any(|opener| line.starts_with(opener)) && !line.contains([',', '=', ';']);
    if comment.is_some_and(|comment| ["...", "…"].contains(&comment.trim_matches([' ', '*', '/', '-', '>', '}']))) {
        return true;
    }
    if comment.is_none() && !is_aside {
        return false;
    }
    let lower = line.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
    let trails_off = line.contains("... ") || line.contains(" ...") || line.contains('…');
    let signs = [has(WHAT_IS_LEFT_OUT), has(LEFT_AS_IT_WAS), trails_off].into_iter().filter(|sign| *sign).count();
    words.len() <= 12 && (signs >= 2 || words.starts_with(&["rest", "of"]) || words == ["unchanged"])
}

/// The existing file that a new one at `path` seems to be a second version of.
pub(super) fn original_of(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let separators = ['_', '-', '.', ' '];
    let originals = VERSION_MARKS.iter().flat_map(|mark| {
        let cut = stem.len().saturating_sub(mark.len());
        let is_mark = |part: &&str| part.eq_ignore_ascii_case(mark);
        let without_suffix = stem.get(cut..).filter(is_mark).map(|_| stem[..cut].trim_end_matches(separators));
        let without_prefix = stem.strip_prefix(mark).and_then(|rest| rest.strip_prefix(separators));
        without_suffix.into_iter().chain(without_prefix)
    });
    originals.map(|stem| path.with_file_name(format!("{stem}{extension}"))).find(|original| original.is_file())
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn a_placeholder_is_told_from_a_comment() {
        let old = "code\n".repeat(100);
        for line in [
            "// ...",
            "/* … */",
            "// ...other functions as before",
            "# ... existing code ...",
            "<!-- rest of the page -->",
        ] {
            assert_eq!(elision(&old, &format!("code\n  {line}\n")), Some(line));
        }
        for line in [
            "// Returns the remaining time.",
            "...rest,",
            "[first, ...rest] = all",
            "let same = other;",
            "# Call this before saving",
        ] {
            assert_eq!(elision(&old, line), None);
        }
        assert_eq!(elision(&format!("{old}// rest of it\n"), "// rest of it\n"), None);
    }

    #[test]
    fn a_twin_needs_its_original() {
        let folder = Folder::with(&[("calc.js", "")]);
        for name in ["calc_fixed.js", "calcV2.js", "new-calc.js", "calc.new.js"] {
            assert_eq!(original_of(&folder.join(name)), Some(folder.join("calc.js")), "{name}");
        }
        for name in ["calc.test.js", "other_fixed.js", "calc_fixed.py", "é2"] {
            assert_eq!(original_of(&folder.join(name)), None, "{name}");
        }
    }
}
