//! The grant that is offered for a program and its subcommand.

use std::path::Path;

use super::matching::{is_interpreter, program, runs_anything, without_version};
use crate::Rule;
use crate::command_line::Word;
use crate::rules::Scope;

/// Programs whose subcommand is itself a program.
const LAUNCHERS: &[&str] = &["bunx", "npx", "pnpm", "uvx", "yarn"];
/// Programs whose effect depends on the subcommand, so that a grant must name one.
const SUITES: &[&str] =
    &["bun", "bunx", "cargo", "deno", "git", "go", "npm", "npx", "pip", "pnpm", "poetry", "uv", "uvx", "yarn"];
/// Programs that, with other arguments, destroy or overwrite what no undo brings back: files anywhere, processes, or
/// data on a server.
const DESTRUCTIVE: &str = "ansible ansible-playbook aws az chattr chgrp chmod chown cp crontab curl dd diskutil docker \
    dropdb fdisk gcloud gh gsutil halt helm install kill killall kubectl launchctl ln mkfs mongosh mount mv mysql \
    parted pkill podman poweroff psql pulumi rclone reboot redis-cli rimraf rm rmdir rsync scp shred shutdown sqlite3 \
    systemctl tar tee terraform tofu trash truncate umount unlink unzip wget wipefs";
/// Subcommands that are destructive, whatever the program.
const DESTRUCTIVE_VERBS: &str = "clean delete deploy destroy drop erase kill prune publish purge push remove reset rm \
    uninstall unpublish wipe";
/// Most of git's subcommands have a flag that discards work, so those that have none are listed.
const NON_DESTRUCTIVE_GIT: &str =
    "add blame commit describe diff fetch grep init log ls-files rev-parse shortlog show status";

/// The rule for a command's program and subcommand, unless it would grant everything or something destructive.
pub(super) fn family(command: &[Word]) -> Option<Rule> {
    let words: Vec<_> = command.iter().map_while(Word::literal).collect();
    let prefix = &words[..prefix_length(program(command)?, &words[1..])?];
    let rule = Rule(Scope::Prefix(prefix.iter().map(|word| (*word).to_owned()).collect()));
    (!is_destructive(prefix, &words)).then_some(rule)
}

fn prefix_length(program: &str, arguments: &[&str]) -> Option<usize> {
    let is_suite = SUITES.contains(&without_version(program));
    let is_subcommand = |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(['/', '.', '=', ' ']);
    match *arguments {
        _ if runs_anything(program) && !is_interpreter(program) => None,
        ["-m" | "run" | "exec", name, ..] if is_subcommand(name) && !runs_anything(name) => Some(3),
        ["run" | "exec", ..] if is_suite && program != "cargo" => None,
        [script, ..] if is_interpreter(program) && Path::new(script).extension().is_some() => Some(2),
        _ if is_interpreter(program) => None,
        [runner, ..] if runs_anything(runner) && LAUNCHERS.contains(&program) => None,
        [subcommand, ..] if is_subcommand(subcommand) => Some(2),
        _ if is_suite => None,
        _ => Some(1),
    }
}

fn is_destructive(prefix: &[&str], words: &[&str]) -> bool {
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known.eq_ignore_ascii_case(word));
    // As in `/sbin/mkfs.ext4` and `npx rimraf`.
    let stem =
        |word: &str| word.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default().to_owned();
    let runs_one = |at: usize| prefix.get(at).is_some_and(|word| is_in(DESTRUCTIVE, &stem(word)));
    let is_launched = LAUNCHERS.contains(&stem(prefix[0]).as_str()) && prefix.get(1) != Some(&"install");
    // As in `db:reset`, `--delete` and `wipe-all.sh`.
    let says_so = |word: &&str| stem(word).split([':', '-', '_']).any(|part| is_in(DESTRUCTIVE_VERBS, part));
    match prefix {
        [git, subcommand] if stem(git) == "git" => !is_in(NON_DESTRUCTIVE_GIT, subcommand),
        _ => runs_one(0) || (is_launched && runs_one(1)) || runs_one(2) || words.iter().any(says_so),
    }
}
