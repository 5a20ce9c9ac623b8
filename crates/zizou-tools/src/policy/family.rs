//! Grants that cover a program and its subcommand.

use std::path::Path;

use super::rule::{Rule, Scope};
use super::script::Word;

/// They run whatever script they are given, so a grant must name the script.
const INTERPRETERS: &[&str] = &["bash", "dash", "fish", "lua", "node", "perl", "php", "python", "ruby", "sh", "zsh"];
/// They run whatever command they are given, so no grant short of the whole line is offered.
const WRAPPERS: &[&str] = &[
    ".", "awk", "builtin", "command", "doas", "env", "eval", "exec", "find", "nice", "nohup", "sed", "setsid",
    "source", "ssh", "stdbuf", "sudo", "time", "timeout", "watch", "xargs",
];
/// Their subcommand is itself a program.
const LAUNCHERS: &[&str] = &["bunx", "npx", "pnpm", "uvx", "yarn"];
/// What they do depends on the subcommand, so a grant must name one.
const SUITES: &[&str] = &[
    "bun", "bunx", "cargo", "deno", "docker", "gh", "git", "go", "kubectl", "npm", "npx", "pip", "pnpm", "poetry",
    "uv", "uvx", "yarn",
];

/// Whether `rule` covers the command by its first words.
pub(super) fn begins(command: &[Word], rule: &Rule) -> bool {
    let Scope::Prefix(prefix) = &rule.0 else { return false };
    prefix.len() <= command.len() && prefix.iter().zip(command).all(|(wanted, word)| word.literal() == Some(wanted))
}

/// The rule for a command's program and subcommand, unless it would grant everything.
pub(super) fn family(command: &[Word]) -> Option<Rule> {
    let words: Vec<_> = command.iter().map_while(Word::literal).collect();
    let program = words.first()?.rsplit('/').next()?;
    let unversioned = without_version(program);
    let is_interpreter = INTERPRETERS.contains(&unversioned);
    let is_subcommand = |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(['/', '.', '=', ' ']);
    let length = match words[1..] {
        _ if WRAPPERS.contains(&program) => return None,
        ["-m" | "run" | "exec", name, ..] if is_subcommand(name) && !runs_anything(name) => 3,
        ["run" | "exec", ..] if SUITES.contains(&unversioned) && program != "cargo" => return None,
        [script, ..] if is_interpreter && Path::new(script).extension().is_some() => 2,
        _ if is_interpreter => return None,
        [runner, ..] if runs_anything(runner) && LAUNCHERS.contains(&program) => return None,
        [subcommand, ..] if is_subcommand(subcommand) => 2,
        _ if SUITES.contains(&unversioned) => return None,
        _ => 1,
    };
    Some(Rule(Scope::Prefix(words[..length].iter().map(|word| (*word).to_owned()).collect())))
}

fn without_version(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

fn runs_anything(program: &str) -> bool {
    INTERPRETERS.contains(&without_version(program)) || WRAPPERS.contains(&program)
}
