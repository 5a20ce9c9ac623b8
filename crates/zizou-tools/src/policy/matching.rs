//! Whether a rule covers a command. A grant is read narrowly, and a deny rule or an ask rule widely.

use crate::Rule;
use crate::command_line::{Sketch, Word};
use crate::rules::Scope;

/// Programs that run whatever script they are given.
const INTERPRETERS: &[&str] = &["bash", "dash", "fish", "lua", "node", "perl", "php", "python", "ruby", "sh", "zsh"];
/// Programs that run whatever command they are given.
const WRAPPERS: &[&str] = &[
    ".", "awk", "builtin", "busybox", "chroot", "command", "doas", "env", "eval", "exec", "fd", "find", "flock",
    "ionice", "nice", "nohup", "parallel", "sed", "setsid", "source", "ssh", "stdbuf", "strace", "su", "sudo", "time",
    "timeout", "watch", "xargs",
];
/// How far to look into scripts inside scripts, as in `sh -c "sh -c '…'"`.
const MAX_NESTING: usize = 4;
/// How far into a wrapper's arguments its command may start.
const MAX_WRAPPER_WORDS: usize = 32;

/// The name of a command's program, without its folder.
pub(super) fn program(command: &[Word]) -> Option<&str> {
    command.first()?.literal()?.rsplit('/').next()
}

pub(super) fn without_version(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

pub(super) fn is_interpreter(program: &str) -> bool {
    INTERPRETERS.contains(&without_version(program))
}

pub(super) fn runs_anything(program: &str) -> bool {
    is_interpreter(program) || WRAPPERS.contains(&program)
}

/// Whether, as a grant, `rule` covers the command.
pub(super) fn grants(rule: &Rule, command: &[Word]) -> bool {
    match &rule.0 {
        Scope::Prefix(prefix) | Scope::Unconfined(prefix) => {
            prefix.len() <= command.len()
                && prefix.iter().zip(command).all(|(wanted, word)| word.literal() == Some(wanted))
        }
        Scope::Matching(pattern) => fits(pattern, &spelled(command)),
        _ => false,
    }
}

/// Whether, as a deny rule or an ask rule, `rule` covers the command.
pub(super) fn restricts(rule: &Rule, command: &[Word]) -> bool {
    let Some(name) = program(command) else { return false };
    match &rule.0 {
        Scope::Prefix(wanted) => {
            wanted[0].rsplit('/').next() == Some(name) && has_arguments(&command[1..], &wanted[1..])
        }
        Scope::Matching(pattern) => {
            grants(rule, command) || fits(pattern, format!("{name} {}", spelled(&command[1..])).trim_end())
        }
        Scope::Command(line) => line.trim() == spelled(command),
        _ => false,
    }
}

/// Every command that a line might run, those that it hands to a wrapper or a shell included.
pub(super) fn possible_commands(sketch: &Sketch) -> Vec<Vec<Word>> {
    let mut all = Vec::new();
    add_commands(sketch, MAX_NESTING, &mut all);
    all
}

fn add_commands(sketch: &Sketch, nesting: usize, all: &mut Vec<Vec<Word>>) {
    for command in &sketch.commands {
        all.push(command.clone());
        if !program(command).is_some_and(runs_anything) {
            continue;
        }
        all.extend((1..command.len().min(MAX_WRAPPER_WORDS)).map(|start| command[start..].to_vec()));
        let scripts = command.iter().filter_map(Word::literal).filter(|word| word.contains([' ', ';', '\n']));
        for script in scripts.filter(|_| nesting > 0) {
            add_commands(&Sketch::of(script), nesting - 1, all);
        }
    }
}

/// Wanted flags may stand anywhere. The other words come in order, past flags and their values, so that `git push`
/// covers `git -C web push` and not `git stash push`.
fn has_arguments(arguments: &[Word], wanted: &[String]) -> bool {
    let (flags, words): (Vec<_>, Vec<_>) = wanted.iter().partition(|word| word.starts_with('-'));
    let mut words = words.into_iter().peekable();
    let mut follows_flag = false;
    for argument in arguments.iter().map(Word::text) {
        let is_flag = argument.starts_with(['-', '+']);
        if words.next_if(|word| *word == argument).is_none() && !is_flag && !follows_flag {
            break;
        }
        follows_flag = is_flag;
    }
    words.peek().is_none() && flags.into_iter().all(|flag| has_flag(arguments, flag))
}

/// Single letters count however they are grouped, so that `-rf` covers `-f -r`.
pub(super) fn has_flag(arguments: &[Word], flag: &str) -> bool {
    let texts = || arguments.iter().map(Word::text);
    if flag.starts_with("--") {
        return texts().any(|text| text.split('=').next() == Some(flag) || text == flag);
    }
    let groups = || texts().filter(|text| text.starts_with('-') && !text.starts_with("--"));
    flag.chars().skip(1).all(|letter| groups().any(|group| group.contains(letter)))
}

fn spelled(command: &[Word]) -> String {
    command.iter().map(Word::text).collect::<Vec<_>>().join(" ")
}

/// Whether `text` is `pattern` with any text in place of each `*`. A last ` *` may stand for no further word.
fn fits(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else {
        return pattern.strip_suffix(" *") == Some(text);
    };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return pattern.strip_suffix(" *").is_some_and(|shorter| fits(shorter, text)),
        }
    }
    rest.ends_with(last)
}
