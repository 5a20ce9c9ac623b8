//! Commands that plainly only read, and cannot print a secret.
//!
//! Programs and their flags are listed, and whatever is not listed is asked about.

use std::path::Path;

use super::script::Word;

/// Judges the paths in a command.
pub(super) trait Paths {
    /// Whether the path may be looked at: it is inside the workspace and is no secret.
    fn is_open(&self, path: &str) -> bool;
    fn is_folder(&self, path: &str) -> bool;
    fn is_file(&self, path: &str) -> bool;
}

#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// They are not paths.
    Text,
    /// Paths whose contents are not shown.
    Names,
    /// Files whose contents are shown.
    Contents,
}

/// Each with its single-letter flags.
const PROGRAMS: &[(&str, &str, Operands)] = &[
    ("basename", "", Operands::Text),
    ("cat", "AbnsTv", Operands::Contents),
    ("cmp", "s", Operands::Contents),
    ("cut", "cdfs", Operands::Contents),
    ("diff", "bquwU", Operands::Contents),
    ("dirname", "", Operands::Text),
    ("du", "achksd", Operands::Names),
    ("echo", "enE", Operands::Text),
    ("false", "", Operands::Text),
    ("grep", "ABCEFHILPchilmnoqsvwx", Operands::Contents),
    ("head", "cnq", Operands::Contents),
    ("ls", "AFRSadhilprst", Operands::Names),
    ("nl", "ba", Operands::Contents),
    ("pwd", "LP", Operands::Text),
    ("realpath", "", Operands::Names),
    ("seq", "w", Operands::Text),
    ("sleep", "", Operands::Text),
    ("sort", "fhknrtuV", Operands::Contents),
    ("stat", "", Operands::Names),
    ("tail", "cnq", Operands::Contents),
    ("tr", "cds", Operands::Text),
    ("true", "", Operands::Text),
    ("uname", "amrs", Operands::Text),
    ("wc", "clmwL", Operands::Names),
    ("which", "a", Operands::Text),
    ("whoami", "", Operands::Text),
];

const FIND_TESTS: &str = "-name -iname -path -ipath -type -maxdepth -mindepth -not -o -a -print -prune -empty -size";
const GIT_FLAGS: &str = "-- -n -s -b -a -r -v -sb --short --porcelain --branch --oneline --graph --decorate --all \
    --cached --staged --show-current --show-toplevel --abbrev-ref --no-color --others --exclude-standard";
const GIT_SUMMARIES: &str = "--stat --name-only --name-status --shortstat --numstat";

pub(super) fn is_read_only(command: &[Word], paths: &dyn Paths) -> bool {
    let Some((Word::Literal(program), arguments)) = command.split_first() else { return false };
    let literals: Option<Vec<_>> = arguments.iter().map(Word::literal).collect();
    match (program.as_str(), literals) {
        ("git", Some(words)) => git(&words, paths),
        ("find", Some(words)) => find(&words, paths),
        ("sed", Some(words)) => prints_lines(&words, paths),
        ("uniq", Some(words)) => words.iter().all(|word| is_flag_of(word, "cdiu")),
        _ => listed(program, arguments, paths),
    }
}

fn listed(program: &str, arguments: &[Word], paths: &dyn Paths) -> bool {
    let Some(&(_, letters, operands)) = PROGRAMS.iter().find(|(name, ..)| *name == program) else { return false };
    let mut awaits_pattern = program == "grep";
    arguments.iter().all(|argument| match argument {
        Word::Computed => false,
        Word::Pattern(pattern) => operands == Operands::Names && is_plain_pattern(pattern),
        Word::Literal(_) if operands == Operands::Text => true,
        Word::Literal(flag) if flag.starts_with('-') && flag != "-" => is_flag_of(flag, letters),
        Word::Literal(_) if std::mem::take(&mut awaits_pattern) => true,
        Word::Literal(path) => paths.is_open(path) && !(operands == Operands::Contents && paths.is_folder(path)),
    })
}

fn is_flag_of(word: &str, letters: &str) -> bool {
    let is_known = |c: char| letters.contains(c) || c.is_ascii_digit() || ",: ".contains(c);
    word.strip_prefix('-').is_some_and(|flags| flags.chars().all(is_known))
}

/// A pattern that stays below the current folder.
fn is_plain_pattern(pattern: &str) -> bool {
    !pattern.starts_with(['/', '-']) && !Path::new(pattern).iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

fn find(words: &[&str], paths: &dyn Paths) -> bool {
    let (starts, tests) = words.split_at(words.iter().position(|word| word.starts_with('-')).unwrap_or(words.len()));
    starts.iter().all(|start| paths.is_open(start))
        && tests.iter().all(|word| !word.starts_with('-') || is_in(FIND_TESTS, word))
}

/// Only `sed -n 10,20p FILE`.
fn prints_lines(words: &[&str], paths: &dyn Paths) -> bool {
    let ["-n", script, files @ ..] = words else { return false };
    let is_range = |range: &str| range.chars().all(|c| c.is_ascii_digit() || c == ',');
    script.strip_suffix('p').is_some_and(is_range)
        && files.iter().all(|file| !file.starts_with('-') && paths.is_open(file))
}

fn git(words: &[&str], paths: &dyn Paths) -> bool {
    let Some((subcommand, rest)) = words.split_first() else { return false };
    let (flags, operands): (Vec<&str>, Vec<&str>) = rest.iter().partition(|word| word.starts_with('-'));
    let is_known = |flag: &&str| is_in(GIT_FLAGS, flag) || is_in(GIT_SUMMARIES, flag) || is_flag_of(flag, "n");
    // `HEAD:.env` or a blob's hash would print a file.
    let is_safe = |operand: &&str| !operand.contains(':') && paths.is_open(operand);
    if !flags.iter().all(is_known) || !operands.iter().all(is_safe) {
        return false;
    }
    let is_summary = flags.iter().any(|flag| is_in(GIT_SUMMARIES, flag));
    let names_files = !operands.is_empty() && operands.iter().all(|operand| paths.is_file(operand));
    match *subcommand {
        "status" => !flags.contains(&"-v"),
        "log" | "ls-files" | "rev-parse" => true,
        "branch" | "remote" => operands.is_empty(),
        "diff" => is_summary || names_files,
        "show" => is_summary && operands.iter().all(|operand| operand.starts_with("HEAD")),
        "blame" => names_files,
        _ => false,
    }
}
