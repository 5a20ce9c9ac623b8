//! Commands that only read and cannot print a secret, even with all of the user's rights.
//!
//! They need no grant beside a command that has one, and they stand in for the guess where there is no sandbox.
//! Git is not among them, since a repository can name programs for it to run.

use std::path::Path;

use super::place::Place;
use crate::command_line::{Word, is_in};

#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// They are not paths.
    Text,
    /// Paths whose contents are not shown.
    Names,
    /// Files whose contents are shown.
    Contents,
}

/// The harmless programs, each with the single-letter flags that keep it harmless.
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

pub(super) fn is_harmless(command: &[Word], paths: &Place<'_>) -> bool {
    let Some((Word::Literal(program), arguments)) = command.split_first() else { return false };
    let literals: Option<Vec<_>> = arguments.iter().map(Word::literal).collect();
    match (program.as_str(), literals) {
        ("find", Some(words)) => find(&words, paths),
        ("sed", Some(words)) => prints_lines(&words, paths),
        ("uniq", Some(words)) => words.iter().all(|word| is_flag_of(word, "cdiu")),
        _ => listed(program, arguments, paths),
    }
}

fn listed(program: &str, arguments: &[Word], paths: &Place<'_>) -> bool {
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

fn find(words: &[&str], paths: &Place<'_>) -> bool {
    let (starts, tests) = words.split_at(words.iter().position(|word| word.starts_with('-')).unwrap_or(words.len()));
    starts.iter().all(|start| paths.is_open(start))
        && tests.iter().all(|word| !word.starts_with('-') || is_in(FIND_TESTS, word))
}

/// Only `sed -n 10,20p FILE`.
fn prints_lines(words: &[&str], paths: &Place<'_>) -> bool {
    let ["-n", script, files @ ..] = words else { return false };
    let is_range = |range: &str| range.chars().all(|c| c.is_ascii_digit() || c == ',');
    script.strip_suffix('p').is_some_and(is_range)
        && files.iter().all(|file| !file.starts_with('-') && paths.is_open(file))
}
