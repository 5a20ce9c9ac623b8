//! Command lines, taken apart with a real parser.

mod script;
mod sketch;
mod test_runs;

pub(crate) use script::{Script, Word, is_in};
pub(crate) use sketch::Sketch;
pub use test_runs::runs_tests;
pub(crate) use test_runs::test_starts;

/// The subcommands of git that change nothing, or only the files of the work tree.
const WORK_TREE_GIT: &[&str] =
    &["apply", "blame", "clean", "diff", "grep", "log", "ls-files", "restore", "rev-parse", "show", "status"];
/// Programs whose work is done on other machines, or in a database.
const OUTWARD_PROGRAMS: &[&str] = &[
    "aws",
    "az",
    "curl",
    "docker",
    "gcloud",
    "gh",
    "glab",
    "helm",
    "kubectl",
    "mysql",
    "psql",
    "rsync",
    "scp",
    "ssh",
    "terraform",
    "twine",
];

/// The programs of a command line, each with the arguments that are known. A line that cannot be read has none.
///
/// What they seem to be for is a hint for the guards, and never a reason to allow the line.
#[derive(Clone, Debug, Default)]
pub struct CommandLine(Vec<Vec<String>>);

impl CommandLine {
    /// Takes `line` apart.
    pub fn parse(line: &str) -> Self {
        let known_words = |words: &Vec<Word>| words.iter().filter_map(Word::literal).map(str::to_owned).collect();
        Self(Script::read(line).unwrap_or_default().commands.iter().map(known_words).collect())
    }

    /// Whether it lets time pass, after which the same question may have another answer.
    pub fn waits(&self) -> bool {
        self.commands().any(|words| matches!(words[..], ["sleep", ..]))
    }

    /// Whether it ends with a search, whose status 1 means only that nothing matched.
    pub fn searches(&self) -> bool {
        self.commands().last().is_some_and(|words| matches!(words[..], ["grep" | "rg", ..] | ["git", "grep", ..]))
    }

    /// Whether it has a part whose only purpose is to change files.
    pub fn edits_files(&self) -> bool {
        let is_in_place = |word: &&str| ["-i", "-pi", "--in-place"].iter().any(|flag| word.starts_with(flag));
        self.commands().any(|words| match words[..] {
            ["sed" | "perl", ..] => words.iter().any(is_in_place),
            ["patch" | "mv", ..] | ["git", "apply" | "mv", ..] => true,
            _ => false,
        })
    }

    /// Whether it moves the checkout to other commits, so that the files which change are not the model's writing.
    pub fn switches_commits(&self) -> bool {
        self.git_subcommands().any(|name| ["checkout", "switch", "pull", "merge", "rebase", "stash"].contains(&name))
    }

    /// Whether it may do something beyond the workspace's files, which undo cannot take back.
    pub fn outlasts_undo(&self) -> bool {
        let reaches_out = |words: Vec<&str>| {
            let program = words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
            OUTWARD_PROGRAMS.contains(&program) || words.iter().take(3).any(|word| ["publish", "deploy"].contains(word))
        };
        self.git_subcommands().any(|name| !WORK_TREE_GIT.contains(&name)) || self.commands().any(reaches_out)
    }

    fn git_subcommands(&self) -> impl Iterator<Item = &str> {
        self.commands().filter_map(|words| {
            let mut rest = words.strip_prefix(&["git"])?.iter().copied();
            loop {
                match rest.next()? {
                    "-C" | "-c" => rest.next()?,
                    flag if flag.starts_with('-') => continue,
                    name => return Some(name),
                };
            }
        })
    }

    fn commands(&self) -> impl Iterator<Item = Vec<&str>> {
        self.0.iter().map(|words| words.iter().map(String::as_str).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_word_is_not_a_program() {
        let search = CommandLine::parse(r#"grep -rnE "cp |mv |; sleep 1" ."#);
        assert!(search.searches() && !search.edits_files() && !search.waits());
        let edit = CommandLine::parse("sleep 1; sed -i s/a/b/ x");
        assert!(!edit.searches() && edit.edits_files() && edit.waits());
    }

    #[test]
    fn a_commit_or_an_upload_outlasts_undo_and_a_test_run_does_not() {
        for line in ["git -C web commit -m x", "make && git push", "npm publish", "/usr/bin/gh pr create"] {
            assert!(CommandLine::parse(line).outlasts_undo(), "{line}");
        }
        for line in ["git --no-pager diff", "cargo test", "echo 'git push'", "rm -r build"] {
            assert!(!CommandLine::parse(line).outlasts_undo(), "{line}");
        }
    }
}
