//! The files that deny rules or ask rules cover.
//!
//! A grant that is in doubt covers less. These rules cover more: all that is inside a folder that matches, a name with
//! no slash at any depth, and the place that a link in the pattern leads to.

use std::path::{Component, Path, PathBuf};

use globset::GlobMatcher;

use super::{FileUse, Rule, Scope, glob};
use crate::system::NAMES_IGNORE_CASE;

/// The folders that patterns start from.
pub(crate) struct Anchors<'a> {
    pub(crate) root: &'a Path,
    pub(crate) home: Option<&'a Path>,
    /// Where a name with no slash is looked for.
    pub(crate) areas: &'a [PathBuf],
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PathRules(Vec<PathRule>);

#[derive(Clone, Debug)]
pub(crate) struct PathRule {
    rule: Rule,
    /// The absolute start of the pattern, up to its first wildcard.
    pub(crate) base: PathBuf,
    /// Without one, all of `base` is covered.
    rest: Option<GlobMatcher>,
}

impl PathRules {
    pub(crate) fn new(rules: &[Rule], anchors: &Anchors<'_>) -> Self {
        let mut all = Vec::new();
        for rule in rules {
            let Scope::Files(matcher, _) = &rule.0 else { continue };
            for (base, rest) in places(matcher.glob().glob(), anchors) {
                let rest = rest.and_then(|rest| glob(&rest, NAMES_IGNORE_CASE).ok());
                let real = base.canonicalize().ok().filter(|real| *real != base);
                all.extend(real.into_iter().chain([base]).map(|base| PathRule {
                    rule: rule.clone(),
                    base,
                    rest: rest.clone(),
                }));
            }
        }
        Self(all)
    }

    /// The rule that stands in the way of this use of an absolute path.
    pub(crate) fn against(&self, path: &Path, wanted: FileUse) -> Option<&Rule> {
        self.about(wanted).find(|rule| rule.covers(path)).map(|found| &found.rule)
    }

    /// The rules that bear on this use. What may not be read may not be written either, since an edit shows it.
    pub(crate) fn about(&self, wanted: FileUse) -> impl Iterator<Item = &PathRule> {
        let spares_reading = |rule: &PathRule| matches!(rule.rule.0, Scope::Files(_, Some(FileUse::Write)));
        self.0.iter().filter(move |rule| wanted == FileUse::Write || !spares_reading(rule))
    }
}

impl PathRule {
    /// The pattern below its base.
    pub(crate) fn rest(&self) -> Option<&str> {
        self.rest.as_ref().map(|rest| rest.glob().glob())
    }

    fn covers(&self, path: &Path) -> bool {
        let Some(below) = below(&self.base, path) else { return false };
        let mut parts = below.ancestors().filter(|part| !part.as_os_str().is_empty());
        self.rest.as_ref().is_none_or(|rest| parts.any(|part| rest.is_match(part)))
    }
}

fn below<'p>(base: &Path, path: &'p Path) -> Option<&'p Path> {
    if !NAMES_IGNORE_CASE {
        return path.strip_prefix(base).ok();
    }
    let mut parts = path.iter();
    let is_inside = base.iter().all(|wanted| parts.next().is_some_and(|part| part.eq_ignore_ascii_case(wanted)));
    is_inside.then_some(parts.as_path())
}

/// Each folder that `pattern` starts from, with what is left of the pattern.
fn places(pattern: &str, anchors: &Anchors<'_>) -> Vec<(PathBuf, Option<String>)> {
    let (start, anchored) = match pattern.strip_prefix("~/") {
        Some(rest) => (anchors.home, rest),
        None => (Some(anchors.root), pattern),
    };
    let mut places = Vec::from_iter(start.map(|start| split(start, anchored.trim_end_matches("/**"))));
    if !pattern.contains('/') || pattern.starts_with("**/") {
        let anywhere = format!("**/{}", pattern.trim_start_matches("**/").trim_end_matches("/**"));
        places.extend(anchors.areas.iter().map(|area| (area.clone(), Some(anywhere.clone()))));
    }
    places
}

fn split(start: &Path, pattern: &str) -> (PathBuf, Option<String>) {
    let mut base = start.to_owned();
    let mut parts = Path::new(pattern).components();
    loop {
        let rest = parts.as_path().to_string_lossy();
        match parts.next() {
            None => return (base, None),
            Some(Component::ParentDir) => drop(base.pop()),
            Some(part) if part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{']) => {
                return (base, Some(rest.into_owned()));
            }
            Some(part) => base.push(part),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(rule: &str, path: &str, wanted: FileUse) -> bool {
        let anchors = Anchors { root: "/repo/app".as_ref(), home: Some("/me".as_ref()), areas: &["/repo".into()] };
        PathRules::new(&[rule.parse().unwrap()], &anchors).against(path.as_ref(), wanted).is_some()
    }

    #[test]
    fn a_pattern_covers_what_its_writer_would_expect() {
        for (rule, path) in [
            ("file(private/**)", "/repo/app/private"),
            ("file(./private/)", "/repo/app/private/a/b"),
            ("file(data/*)", "/repo/app/data/a/b"),
            ("file(*.csv)", "/repo/other/deep/a.csv"),
            ("file(**/vault/**)", "/repo/app/a/vault"),
            ("file(../beside/a)", "/repo/beside/a"),
            ("file(/repo/app/a)", "/repo/app/a"),
            ("read(~/mail/**)", "/me/mail/inbox"),
        ] {
            assert!(covers(rule, path, FileUse::Read) && covers(rule, path, FileUse::Write), "{rule} {path}");
        }
        for (rule, path) in [
            ("file(private/**)", "/repo/app/private-ish/a"),
            ("file(private/**)", "/repo/app/src/private/a"),
            ("file(*.csv)", "/elsewhere/a.csv"),
            ("file(data/*)", "/repo/app/data"),
            ("run(private)", "/repo/app/private"),
        ] {
            assert!(!covers(rule, path, FileUse::Write), "{rule} {path}");
        }
    }

    #[test]
    fn a_write_rule_leaves_reading_alone() {
        assert!(covers("write(*.lock)", "/repo/app/a.lock", FileUse::Write));
        assert!(!covers("write(*.lock)", "/repo/app/a.lock", FileUse::Read));
    }
}
