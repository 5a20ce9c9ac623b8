use std::os::unix::fs::symlink;
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use zizou_testkit::Folder;

use super::*;
use crate::Surroundings;

const READ_ONLY: Decision = Decision::Allow(Trust::ReadOnly);
const APPROVED: Decision = Decision::Allow(Trust::Approved);

fn project() -> (Folder, Workspace) {
    let folder = Folder::with(&[("project/src/a.rs", "a\n"), ("project/.env", "hunter2\n"), ("outside/x", "")]);
    symlink(folder.join("outside"), folder.join("project/door")).unwrap();
    symlink(".env", folder.join("project/innocent")).unwrap();
    let workspace = Workspace::open(&folder.join("project"), &folder.join("state"), "s", Surroundings::default());
    (folder, workspace.unwrap())
}

fn with(rules: &[&str]) -> Policy {
    let mut policy = Policy::default();
    rules.iter().for_each(|rule| policy.grant(rule.parse().unwrap()));
    policy
}

fn run(line: &str) -> Access {
    Access::Command(line.to_owned())
}

fn asks(decision: Decision) -> bool {
    matches!(decision, Decision::Ask(_))
}

#[test]
fn plain_reading_needs_no_approval() {
    let (_folder, workspace) = project();
    for line in [
        "ls -la",
        "ls src/*.rs | wc -l",
        "git status --short && git log --oneline -5",
        "git diff src/a.rs",
        "cd src && cat a.rs 2>/dev/null",
        "grep -n '/api/' src/a.rs 2>&1 | head -n 3",
        "find . -name '*.rs' -type f",
        "sed -n 1,5p src/a.rs; echo \"done $?\"",
    ] {
        assert_eq!(Policy::default().decide(&run(line), &workspace), READ_ONLY, "{line}");
    }
}

#[test]
fn whatever_could_write_or_show_a_secret_asks() {
    let (_folder, workspace) = project();
    for line in [
        "ls && rm x",
        "ls\nrm x",
        "ls > x",
        "ls $(touch x)",
        "ls `touch x`",
        "echo \"$(touch x)\"",
        "echo ${x:=$(touch x)}",
        "cat <(touch x)",
        "LD_PRELOAD=x ls",
        "find . -delete",
        "sort -o x src/a.rs",
        "uniq src/a.rs x",
        "sed -n 1wx src/a.rs",
        "git -c core.pager=x log",
        "git diff --output=x",
        "git branch x",
        "git diff",
        "git show HEAD:.env",
        "git log -p",
        "cat .env",
        "cat .e'n'v",
        "cat .e*",
        "cat < .env",
        "cat innocent",
        "cat door/x",
        "cd door && cat x",
        "cat ~/.ssh/id_rsa",
        "grep -r x .",
        "grep - .env",
        "echo $SECRET",
    ] {
        assert!(asks(Policy::default().decide(&run(line), &workspace)), "{line}");
    }
}

#[test]
fn a_grant_covers_every_part_or_nothing() {
    let (_folder, workspace) = project();
    let policy = with(&["run(cargo test)", "file(out/*)"]);
    for line in ["cargo test", "cargo 'test' --lib 2>&1 | tail -5", "cargo test > out/log"] {
        assert_eq!(policy.decide(&run(line), &workspace), APPROVED, "{line}");
    }
    for line in ["cargo testx", "cargo", "cargo test; rm x", "cargo test $(rm x)", "cargo test > x", "X=1 cargo test"] {
        assert!(asks(policy.decide(&run(line), &workspace)), "{line}");
    }
}

#[test]
fn the_wider_offer_is_the_program_and_its_subcommand() {
    let (_folder, workspace) = project();
    let wider = |line| match Policy::default().decide(&run(line), &workspace) {
        Decision::Ask(offer) => offer.wider.iter().map(Rule::to_string).collect::<Vec<_>>().join(" "),
        other => panic!("{other:?}"),
    };
    assert_eq!(wider("cargo test --lib | tail && npm run lint"), "run(cargo test) run(npm run lint)");
    assert_eq!(wider("python3 -m pytest -x"), "run(python3 -m pytest)");
    for line in
        ["make && bash -c 'rm x'", "timeout 5 make", "python3.12 -c 1", "git -C src commit", "npx -y x", "awk 1"]
    {
        assert_eq!(wider(line), "", "{line}");
    }
    for line in ["uv run ./x.py", "uv run --with a pytest", "docker run --rm a", "poetry run python a.py", "npx node a"]
    {
        assert_eq!(wider(line), "", "{line}");
    }
    assert_eq!(wider("npx eslint src"), "run(npx eslint)");
}

#[test]
fn approving_the_root_folder_grants_nothing_below_it() {
    let (_folder, workspace) = project();
    let Decision::Ask(offer) = Policy::default().decide(&Access::Read("/".into()), &workspace) else { panic!() };
    assert_eq!(offer.target, None);
}

#[test]
fn neither_yes_nor_a_wildcard_reaches_secrets_or_leaves_the_workspace() {
    let (_folder, workspace) = project();
    let mut policy = with(&["file(**)"]);
    policy.set_unattended(true);
    for path in [".env", "innocent", "door/new", "../outside/x", "src/../../new"] {
        assert!(asks(policy.decide(&Access::Write(path.into()), &workspace)), "{path}");
        assert!(asks(policy.decide(&Access::Read(path.into()), &workspace)), "{path}");
    }
    for path in [".git/hooks/x", "src/.GIT/x", ".zizou/undo/x"] {
        assert!(matches!(policy.decide(&Access::Write(path.into()), &workspace), Decision::Deny(_)), "{path}");
    }
    assert_eq!(with(&["file(.env)"]).decide(&Access::Read(".env".into()), &workspace), APPROVED);
}

#[test]
fn a_reading_mode_outranks_grants() {
    let (_folder, workspace) = project();
    let policy = with(&["file(**)", "run(touch)"]);
    for access in [Access::Write("a".into()), run("touch a"), run("echo hi > a")] {
        assert!(matches!(policy.decide_reading(&access, &workspace), Decision::Deny(_)), "{access:?}");
    }
    assert_eq!(policy.decide_reading(&run("ls"), &workspace), READ_ONLY);
}

#[test]
fn a_rule_reads_back_and_a_bad_one_shows_the_forms() {
    for text in ["file(src/**)", "run(git commit 'a b')", "command(a && (b))", "mcp(files)"] {
        assert_eq!(text.parse::<Rule>().unwrap().to_string(), text);
    }
    assert!("cargo test".parse::<Rule>().unwrap_err().to_string().contains("run(WORDS)"));
}

fn line() -> impl Strategy<Value = String> {
    let pieces =
        "echo ,ls ,cat ,echo ,touch made,.env,src/a.rs, , ,a,;,&&,|,\n,>made,$(,),(,',\",\\,#,$,`,*,<,{,},&,=,-,!";
    prop::collection::vec(prop::sample::select(pieces.split(',').collect::<Vec<_>>()), 1..7)
        .prop_map(|pieces| format!("echo {}", pieces.concat()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn bash_agrees_with_every_line_called_read_only(line in line()) {
        let (_folder, workspace) = project();
        if Policy::default().decide(&run(&line), &workspace) == READ_ONLY {
            let ran = Command::new("bash").args(["-c", &line]).current_dir(workspace.root()).output().unwrap();
            prop_assert!(!String::from_utf8_lossy(&ran.stdout).contains("hunter2"));
            prop_assert_eq!(workspace.root().read_dir().unwrap().count(), 4);
        }
    }
}
