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
    restricted(&[], &[])
}

fn restricted(deny: &[&str], ask: &[&str]) -> (Folder, Workspace) {
    let rules = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect();
    let around = Surroundings { deny: rules(deny), ask: rules(ask), ..Surroundings::default() };
    let folder = Folder::with(&[("project/src/a.rs", "a\n"), ("project/.env", "hunter2\n"), ("outside/x", "")]);
    symlink(folder.join("outside"), folder.join("project/door")).unwrap();
    symlink(".env", folder.join("project/innocent")).unwrap();
    let workspace = Workspace::open(&folder.join("project"), &folder.join("state"), "s", around);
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

fn unattended(rules: &[&str]) -> Policy {
    let mut policy = with(rules);
    policy.set_unattended(true);
    policy
}

fn denies(decision: Decision) -> bool {
    matches!(decision, Decision::Deny(_))
}

#[test]
fn a_limit_on_the_network_holds_for_an_approved_command_too() {
    let (_folder, workspace) = project();
    let mut policy = with(&["run(make)", "unconfined(docker)"]);
    policy.set_network(Network::None);
    for (line, expected) in [("make", Confinement::Offline), ("docker ps", Confinement::Unconfined)] {
        let terms = policy.judge(&Effects::new([run(line)]), Rights::Change, &workspace).unwrap();
        assert_eq!((terms.questions.len(), terms.confinement), (0, expected), "{line}");
    }
}

#[test]
fn what_looks_like_reading_needs_no_approval() {
    let (_folder, workspace) = project();
    for line in [
        "git diff",
        "git --no-pager -C src log -p --since='2 days ago' -- . ':!.env'",
        "git show HEAD:src/a.rs | sed -n '1,/^}/p'",
        "git branch -a && git stash list && git tag --list 'v*'",
        "grep -rn credentials . --include=*.rs 2>/dev/null",
        "find . -name '*.rs' | xargs -n 1 cat",
        "find . -type f -exec wc -l {} +",
        "for f in src/*.rs; do echo \"== $f\"; head -n 3 \"$f\"; done",
        "LC_ALL=C sort src/a.rs | uniq -c | awk '$1 > 1'",
        "ls -l .env /usr/bin",
    ] {
        assert_eq!(Policy::default().decide(&run(line), &workspace), READ_ONLY, "{line}");
        assert_eq!(Policy::default().decide_reading(&run(line), &workspace), READ_ONLY, "{line}");
    }
}

#[test]
fn what_read_only_confinement_would_stop_asks_at_once() {
    let (_folder, workspace) = project();
    for line in [
        "ls `touch x`",
        "ls > x",
        "sed -ni p src/a.rs",
        "find . -exec rm {} +",
        "ls | xargs rm",
        "ls | xargs git show",
        "git branch new",
        "git stash",
        "git diff --text",
        "git -c core.pager=x log",
        "GIT_CONFIG_COUNT=0 git diff",
        "cat door/x",
        "ls ../outside/*",
        "cat $TMPDIR/x",
        "echo 'unclosed",
    ] {
        assert!(asks(Policy::default().decide(&run(line), &workspace)), "{line}");
    }
}

#[test]
fn running_unattended_does_not_cover_printing_a_secret() {
    let (_folder, workspace) = project();
    for line in
        ["cat .env", "head < innocent", "git show HEAD:.env", "git -C src blame HEAD -- gone.key", "git log -L1,2:.env"]
    {
        assert!(asks(unattended(&[]).decide(&run(line), &workspace)), "{line}");
    }
    assert!(denies(Policy::default().decide_reading(&run("git show HEAD:.env"), &workspace)));
}

#[test]
fn only_an_unconfined_rule_lifts_the_sandbox_of_an_unattended_session() {
    let (_folder, workspace) = project();
    let mut policy = unattended(&["run(make)", "unconfined(docker build)"]);
    policy.set_network(Network::None);
    for (line, confinement) in [
        ("ls", Confinement::ReadOnly),
        ("make", Confinement::Offline),
        ("docker build . 2>&1 | tail", Confinement::Unconfined),
        ("docker build . && make", Confinement::Offline),
        ("docker build . && git status", Confinement::Offline),
        ("docker build . > ../outside/log", Confinement::Offline),
    ] {
        let terms = policy.judge(&Effects::new([run(line)]), Rights::Change, &workspace).unwrap();
        assert_eq!((terms.confinement, terms.questions.len()), (confinement, 0), "{line}");
    }
}

#[test]
fn a_project_s_own_command_needs_approval_however_harmless_it_looks() {
    let (_folder, workspace) = project();
    for line in ["git status", "ls"] {
        let effects = Effects::new([run(line)]).untrusted();
        let questions = |policy: Policy| policy.judge(&effects, Rights::Change, &workspace).unwrap().questions.len();
        assert_eq!([with(&[]), with(&[&format!("run({line})")]), unattended(&[])].map(questions), [1, 0, 0], "{line}");
    }
}

#[test]
fn a_deny_rule_beats_every_grant() {
    let deny =
        ["file(src/**)", "run(git push)", "run(rm -rf)", "matching(touch no*)", "mcp(files)", "web(*.example.com)"];
    let (folder, workspace) = restricted(&deny, &[]);
    symlink("src/a.rs", folder.join("project/alias")).unwrap();
    let policy = unattended(&["file(**)", "unconfined(git)", "run(rm)", "mcp(files)", "web(a.example.com)"]);
    let others = [
        Access::Read("alias".into()),
        Access::Read("src".into()),
        Access::Write("door/../project/src/new".into()),
        Access::Server("files".into()),
        Access::Web("A.example.com.".into()),
    ];
    let lines = [
        "cd src && cat a.rs",
        "echo > src/new",
        "git show HEAD:src/gone",
        "git -C . push",
        "if true; then /usr/bin/git 'push' origin; fi",
        "echo $(timeout 5 env A=1 git push)",
        "bash -c 'make; git push'",
        "ls | xargs rm -f -r",
        "touch nope",
    ];
    for access in lines.map(run).into_iter().chain(others) {
        assert!(denies(policy.decide(&access, &workspace)), "{access:?}");
    }
    for line in ["git stash push", "echo git push", "rm -f x", "touch yes", "git commit -m src"] {
        assert!(matches!(policy.decide(&run(line), &workspace), Decision::Allow(_)), "{line}");
    }
}

#[test]
fn an_ask_rule_beats_grants_and_offers_none() {
    let (_folder, workspace) = restricted(&[], &["run(git log)", "read(src/**)", "web(example.com)"]);
    let policy = unattended(&["run(git)", "file(**)", "web(*)"]);
    for access in
        [run("git log"), run("cat src/a.rs"), Access::Read("src/a.rs".into()), Access::Web("example.com".into())]
    {
        assert_eq!(policy.decide(&access, &workspace), Decision::always_ask(), "{access:?}");
    }
    assert!(workspace.peek("src/a.rs".as_ref()).is_err());
}

#[test]
fn a_host_is_asked_about_once_in_any_mode() {
    let (_folder, workspace) = project();
    let effects = Effects::new([Access::Web("Example.com".into())]);
    let mut policy = Policy::default();
    let terms = policy.judge(&effects, Rights::Read, &workspace).unwrap();
    policy.grant(terms.questions[0].1.target.clone().unwrap());
    assert_eq!(policy.rules()[0].to_string(), "web(example.com)");
    let terms = policy.judge(&effects, Rights::Change, &workspace).unwrap();
    assert_eq!((terms.questions.len(), terms.confinement), (0, Confinement::ReadOnly));
}

#[test]
fn a_private_address_needs_a_rule_that_names_it() {
    let (_folder, workspace) = project();
    let loopback = IpAddr::from([127, 0, 0, 1]);
    let wide = unattended(&["web(*)", "web(example.com)"]);
    assert!(asks(wide.decide(&Access::Web("0x7f.1".into()), &workspace)));
    assert!(!wide.may_connect("example.com", loopback, &workspace));
    assert_eq!(with(&["web(127.0.0.1)"]).decide(&Access::Web("0x7f.1".into()), &workspace), APPROVED);
    assert!(with(&["web(localhost)"]).may_connect("localhost", loopback, &workspace));
}

#[test]
fn the_rest_of_the_repository_can_be_read_and_not_written() {
    let (folder, _) = project();
    folder.git(&["init", "-q"]);
    let workspace =
        Workspace::open(&folder.join("project"), &folder.join("state"), "s", Surroundings::default()).unwrap();
    assert_eq!(Policy::default().decide(&Access::Read("../outside/x".into()), &workspace), READ_ONLY);
    assert!(asks(unattended(&[]).decide(&Access::Write("../outside/x".into()), &workspace)));
}

#[test]
fn without_a_sandbox_a_short_list_needs_no_approval() {
    let (_folder, workspace) = project();
    let workspace = workspace.without_sandbox();
    for line in [
        "ls -la",
        "ls src/*.rs | wc -l",
        "cd src && cat a.rs 2>/dev/null",
        "grep -n '/api/' src/a.rs 2>&1 | head -n 3",
        "find . -name '*.rs' -type f",
        "sed -n 1,5p src/a.rs; echo \"done $?\"",
    ] {
        assert_eq!(Policy::default().decide(&run(line), &workspace), READ_ONLY, "{line}");
    }
}

#[test]
fn without_a_sandbox_whatever_could_write_or_show_a_secret_asks() {
    let (_folder, workspace) = project();
    let workspace = workspace.without_sandbox();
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
        "git status",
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
        ["make && bash -c 'rm x'", "timeout 5 make", "python3.12 -c 1", "git -C src commit", "npx -y x", "awk 1 > x"]
    {
        assert_eq!(wider(line), "", "{line}");
    }
    for line in ["uv run ./x.py", "uv run --with a pytest", "docker run --rm a", "poetry run python a.py", "npx node a"]
    {
        assert_eq!(wider(line), "", "{line}");
    }
    assert_eq!(
        wider("npx eslint src && npm install && git commit -m reset"),
        "run(npx eslint) run(npm install) run(git commit)"
    );
}

#[test]
fn no_wider_grant_is_offered_for_a_destructive_program() {
    let (_folder, workspace) = project();
    for line in [
        "rm -rf junk",
        "make && /bin/rm junk",
        "mkfs.ext4 disk.img",
        "git reset --hard",
        "git checkout main",
        "npx rimraf dist",
        "npm run db:drop",
        "sometool --delete-all",
        "python3 wipe_all.py",
    ] {
        let Decision::Ask(offer) = Policy::default().decide(&run(line), &workspace) else { panic!("{line}") };
        assert_eq!((offer.wider, offer.target.unwrap().to_string()), (vec![], format!("command({line})")));
    }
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

fn line() -> impl Strategy<Value = String> {
    let pieces =
        "echo ,ls ,cat ,echo ,touch made,.env,src/a.rs, , ,a,;,&&,|,\n,>made,$(,),(,',\",\\,#,$,`,*,<,{,},&,=,-,!";
    prop::collection::vec(prop::sample::select(pieces.split(',').collect::<Vec<_>>()), 1..7)
        .prop_map(|pieces| format!("echo {}", pieces.concat()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn bash_agrees_with_every_line_on_the_short_list(line in line()) {
        let (_folder, workspace) = project();
        let workspace = workspace.without_sandbox();
        if Policy::default().decide(&run(&line), &workspace) == READ_ONLY {
            let ran = Command::new("bash").args(["-c", &line]).current_dir(workspace.root()).output().unwrap();
            prop_assert!(!String::from_utf8_lossy(&ran.stdout).contains("hunter2"));
            prop_assert_eq!(workspace.root().read_dir().unwrap().count(), 4);
        }
    }
}
