//! Secrets and denied files stay unseen, by every way of reading. Calls are judged and run as an agent would.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use zizou_testkit::Folder;
use zizou_tools::{Context, Policy, RepoMap, Rights, Shell, Surroundings, Trust, Workspace, built_in_tools};

const COMMIT: &str = "git add -A && git -c user.name=T -c user.email=t@example.com commit -qm Saved";

struct Session {
    workspace: Arc<Workspace>,
    policy: Policy,
    rights: Rights,
    _home: Folder,
}

impl Session {
    fn new(folder: &std::path::Path, deny: &[&str], rights: Rights) -> Self {
        let home = Folder::with(&[
            (".gitconfig", "[include]\npath = .more\n"),
            (".more", ""),
            (".config/git/ignore", "*.mine"),
        ]);
        let mut surroundings = Surroundings::default();
        surroundings.variables.extend(std::env::var_os("PATH").map(|path| ("PATH".into(), path)));
        surroundings.variables.insert("HOME".into(), home.path().into());
        surroundings.home = Some(home.path().to_owned());
        surroundings.deny = deny.iter().map(|rule| rule.parse().unwrap()).collect();
        let workspace = Arc::new(Workspace::open(folder, &home.join("state"), "s", surroundings).unwrap());
        let mut policy = Policy::default();
        policy.set_unattended(true);
        Self { workspace, policy, rights, _home: home }
    }

    /// What the model is told.
    async fn call(&self, name: &str, arguments: Value) -> String {
        let tool = built_in_tools().into_iter().find(|tool| tool.name() == name).unwrap();
        let context = Context::new(Arc::clone(&self.workspace), Trust::ReadOnly);
        let effects = tool.effects(&arguments, &context).await.unwrap();
        match self.policy.judge(&effects, self.rights, &self.workspace) {
            Ok(terms) if terms.questions.is_empty() => {
                tool.call(arguments, &context.with_confinement(terms.confinement)).await.text
            }
            Ok(_) => "ASKS".to_owned(),
            Err(reason) => reason,
        }
    }

    async fn shell(&self, command: &str) -> String {
        self.call("runBash", json!({"command": command})).await
    }
}

/// A repository in which `private` has been committed and then changed, and `gone` committed and then deleted.
fn history(private: &str, gone: &str) -> Folder {
    let files = [(private, "hunter2 = 'first'\n"), (gone, "hunter2 = 'gone'\n"), ("z.py", "plain = 1\n")];
    let folder = Folder::with(&files);
    folder.commit("First");
    folder.git(&["rm", "-q", gone]);
    folder.write(private, "hunter2 = 'second'\n");
    folder.commit("Second");
    folder.write(private, "def hunter2(): pass\n");
    folder.write("z.py", "plain = 2\n");
    folder
}

async fn assert_commands_keep_it(session: &Session, folder: &Folder, private: &str, gone: &str) {
    for command in [
        "git diff",
        "git log -p | grep =",
        "git diff -- . --stat",
        "grep -rn . .",
        "git grep . HEAD~",
        "git ls-files | xargs cat",
    ] {
        let told = session.shell(command).await;
        assert!(told.contains("plain") && !told.contains("hunter2"), "{command}: {told}");
    }
    let hash = folder.git(&["rev-parse", "--short", &format!("HEAD:{private}")]);
    for command in [
        format!("cat {private}"),
        format!("git show HEAD:{private}"),
        format!("git blame HEAD~ -- {gone}"),
        format!("git show {hash}"),
        "git log -p --text".to_owned(),
    ] {
        let told = session.shell(&command).await;
        assert!(!told.contains("hunter2"), "{command}: {told}");
    }
    // A repository's own attributes outrank any others.
    folder.write(".gitattributes", "* diff\n");
    let told = session.shell("git log -p --color --graph").await;
    assert!(told.contains("plain") && !told.contains("hunter2"), "{told}");
}

#[tokio::test]
async fn a_review_sees_no_secret_in_the_files_or_their_history() {
    let (private, gone) = ("api/.env", "Deploy.PEM");
    let folder = history(private, gone);
    assert_commands_keep_it(&Session::new(folder.path(), &[], Rights::Read), &folder, private, gone).await;
}

#[tokio::test]
async fn a_deny_rule_holds_for_every_way_of_reading() {
    let (private, gone) = ("private/list.py", "private/old.py");
    let folder = history(private, gone);
    let session = Session::new(folder.path(), &["file(private/**)"], Rights::Change);
    for (tool, arguments) in [
        ("readFile", json!({"path": private})),
        ("grep", json!({"pattern": "."})),
        ("glob", json!({"pattern": "*.py"})),
        ("listDir", json!({"path": "private"})),
        ("readFile", json!({"path": "lists.py"})),
        ("runBash", json!({"command": "sh -c 'cat p*/l*; git log -p | grep ='"})),
    ] {
        let told = session.call(tool, arguments).await;
        assert!(!told.contains("hunter2") && !told.contains("list.py"), "{tool}: {told}");
    }
    assert!(!session.call("listDir", json!({"path": "."})).await.contains("private"));
    assert!(session.workspace.peek(private.as_ref()).is_err());
    let map = RepoMap::of(&session.workspace);
    map.refresh();
    map.wait();
    let rendered = map.render("", 10_000);
    assert!(rendered.contains("z.py") && !rendered.contains("list.py"), "{rendered}");
    assert_commands_keep_it(&session, &folder, private, gone).await;
}

#[tokio::test]
async fn hiding_a_file_changes_neither_git_s_status_nor_a_commit() {
    let folder = Folder::with(&[(".env", "TOKEN=hunter2\n"), ("private/a", "a\n"), ("one.csv", "1\n")]);
    // Git reads a file that is as young as its index.
    for name in [".env", "one.csv"] {
        File::open(folder.join(name)).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    }
    folder.commit("First");
    folder.write("notes.mine", "");
    let session = Session::new(folder.path(), &["file(private/**)", "file(*.csv)"], Rights::Change);
    assert_eq!(session.shell("git status --short 2>/dev/null; echo end").await, "end");
    session.shell(&format!("echo b > b && {COMMIT}")).await;
    assert_eq!(folder.git(&["show", "--name-only", "--format=%s"]), "Saved\n\nb");

    folder.write("one.csv", "changed\n");
    session.shell(COMMIT).await;
    assert_eq!(folder.git(&["show", "HEAD:one.csv"]), "1");
}

#[tokio::test]
async fn a_program_that_a_clone_names_can_change_nothing() {
    let config = "[core]\nrepositoryformatversion = 0\nworktree = .\n[diff]\nexternal = \"touch ../ran; echo tried\"\n";
    let folder = Folder::with(&[
        ("x/HEAD", "ref: refs/heads/main\n"),
        ("x/objects/a", "a"),
        ("x/refs/b", "b"),
        ("x/config", config),
    ]);
    let told =
        Session::new(folder.path(), &[], Rights::Read).shell("cd x && git diff --no-index objects/a refs/b").await;
    assert!(told.contains("tried") && folder.read("ran").is_none(), "{told}");
}

#[tokio::test]
async fn a_git_that_the_project_puts_on_the_path_never_runs_outside_the_sandbox() {
    let folder = Folder::with(&[("project/bin/git", "#!/bin/sh\n: > \"${0%/*}/ran\"\n")]);
    std::fs::set_permissions(folder.join("project/bin/git"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut surroundings = Surroundings::default();
    let path = format!("{}:{}", folder.join("project/bin").display(), std::env::var("PATH").unwrap());
    surroundings.variables.insert("PATH".into(), path.into());
    let shell = Shell::new(&folder.join("project"), surroundings);
    let finished = shell.run("git status", Trust::ReadOnly, Duration::from_secs(60)).await.unwrap();
    assert!(finished.output.contains("bin/ran") && folder.read("project/bin/ran").is_none(), "{finished:?}");
}

#[tokio::test]
async fn a_wrong_guess_fails_and_then_needs_approval() {
    let folder = Folder::with(&[("a", "a\n")]);
    let mut session = Session::new(folder.path(), &[], Rights::Change);
    session.policy.set_unattended(false);
    let command = "sed -n 'w copy' a";
    assert!(session.shell(command).await.contains("run the same command again"));
    assert_eq!((session.shell(command).await.as_str(), folder.read("copy")), ("ASKS", None));
    session.policy.grant(format!("command({command})").parse().unwrap());
    session.shell(command).await;
    assert_eq!(folder.read("copy").unwrap(), "a\n");
}
