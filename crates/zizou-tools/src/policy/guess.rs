//! Whether a command looks as if it only reads.
//!
//! This is a guess, and the sandbox makes a wrong one harmless. The exception is git's history, where the sandbox cannot
//! tell one file from another, so git is not guessed at when it is told to print raw contents.

use super::matching::has_flag;
use crate::command_line::{Word, is_in};

/// Programs that print their arguments or facts about files, and no file's contents.
const SHOW_NO_CONTENTS: &str = ": [ arch basename cd date dirname du echo expr false ls nproc printf pwd read readlink \
    realpath seq set sleep stat test tr true type uname wc which whoami";
const SHOW_CONTENTS: &str = "ack ag b2sum base32 base64 bat bzcat cat cksum cmp column comm cut diff egrep expand \
    fgrep file fmt fold grep head hexdump join jq less md5sum more nl nm od paste readelf rev rg sha1sum sha256sum \
    sha512sum shasum strings tac tail tokei unexpand xzcat zcat zgrep";

const GIT_READERS: &str = "annotate blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files \
    diff-index diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse \
    shortlog show show-branch show-ref status version whatchanged";
/// Subcommands of git that only list when they have no operand, or have one of the `GIT_LISTING_FLAGS`.
const GIT_LISTERS: &str = "branch reflog remote tag";
const GIT_LISTING_FLAGS: &str = "--contains --list --merged --no-contains --no-merged --points-at -l";
/// Flags that make git write a file, or print a file that it was told is not text.
const GIT_RAW_FLAGS: &str = "--batch --batch-command --binary --output --text";
const GIT_OPTIONS: &str = "--no-optional-locks --no-pager --version -P";

pub(super) fn shows_contents(command: &[Word]) -> bool {
    !is_in(SHOW_NO_CONTENTS, command[0].text())
}

pub(super) fn only_reads(command: &[Word]) -> bool {
    let Some((Word::Literal(program), arguments)) = command.split_first() else { return false };
    let has_any = |flags: &[&str]| flags.iter().any(|flag| has_flag(arguments, flag));
    match program.as_str() {
        "git" => git(arguments),
        "find" => find(arguments),
        "fd" => !has_any(&["-x", "-X", "--exec", "--exec-batch"]),
        "sed" | "yq" => !has_any(&["-i", "--in-place", "--inplace"]),
        "sort" | "tree" => !has_any(&["-o", "--output"]),
        "awk" | "gawk" => !arguments.iter().any(|word| word.text().contains("system") || word.text() == "inplace"),
        // These programs write to their second operand.
        "uniq" | "xxd" => operands(arguments).filter(|word| word.text().parse::<u64>().is_err()).count() < 2,
        "command" => has_any(&["-v", "-V"]),
        "time" | "nice" => runs_reader(arguments),
        "timeout" => runs_reader(arguments.get(1..).unwrap_or_default()),
        "xargs" => xargs(arguments),
        _ => is_in(SHOW_NO_CONTENTS, program) || is_in(SHOW_CONTENTS, program),
    }
}

fn operands(arguments: &[Word]) -> impl Iterator<Item = &Word> {
    arguments.iter().filter(|word| !word.text().starts_with('-'))
}

/// Wrappers inside wrappers are rare, and are not followed.
fn runs_reader(command: &[Word]) -> bool {
    command.first().is_some_and(|program| !is_in("nice time timeout xargs", program.text())) && only_reads(command)
}

/// Whether a command only reads, whatever file names are added to it.
fn reads_any_file(command: &[Word]) -> bool {
    let is_walker = command.first().is_some_and(|program| program.text() == "find");
    !is_walker && runs_reader(&[command, &[Word::Computed]].concat())
}

fn xargs(mut arguments: &[Word]) -> bool {
    while let [flag, rest @ ..] = arguments
        && flag.text().starts_with('-')
    {
        let has_value = is_in("-E -I -L -P -d -n -s", flag.text());
        arguments = rest.get(usize::from(has_value)..).unwrap_or_default();
    }
    arguments.is_empty() || reads_any_file(arguments)
}

fn find(arguments: &[Word]) -> bool {
    let writes = |word: &Word| is_in("-delete -fls -fprint -fprint0 -fprintf -ok -okdir", word.text());
    let mut actions = arguments.split(|word| is_in("-exec -execdir", word.text())).skip(1);
    let is_reader = |action: &[Word]| action.split(|word| is_in("; +", word.text())).next().is_some_and(reads_any_file);
    !arguments.iter().any(writes) && actions.all(is_reader)
}

/// Git's subcommand and its arguments, past the options that change nothing.
pub(super) fn git_subcommand(mut arguments: &[Word]) -> &[Word] {
    loop {
        arguments = match arguments {
            [option, _, rest @ ..] if option.text() == "-C" => rest,
            [option, rest @ ..] if is_in(GIT_OPTIONS, option.text()) => rest,
            _ => return arguments,
        };
    }
}

fn git(arguments: &[Word]) -> bool {
    let Some((subcommand, rest)) = git_subcommand(arguments).split_first() else { return true };
    let has_any = |flags: &str| flags.split_whitespace().any(|flag| has_flag(rest, flag));
    // What these are given must be known, since it may name a secret in the history.
    let is_unknown = prints_files(subcommand.text()) && rest.contains(&Word::Computed);
    let is_raw = has_any(GIT_RAW_FLAGS) || (!is_in(GIT_LISTERS, subcommand.text()) && has_any("-a"));
    match (subcommand.text(), operands(rest).next().map(Word::text)) {
        _ if is_unknown || is_raw => false,
        ("stash", Some("list" | "show"))
        | ("worktree", Some("list"))
        | ("submodule", Some("status"))
        | ("reflog", Some("show"))
        | ("remote", Some("get-url")) => true,
        (name, first) if is_in(GIT_LISTERS, name) => first.is_none() || has_any(GIT_LISTING_FLAGS),
        (name, _) => is_in(GIT_READERS, name),
    }
}

/// Whether this subcommand of git prints whole files from the history.
pub(super) fn prints_files(subcommand: &str) -> bool {
    is_in("annotate archive blame cat-file show", subcommand)
}
