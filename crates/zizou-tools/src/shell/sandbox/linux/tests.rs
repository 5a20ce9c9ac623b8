//! The kernel's part, with real commands. None of these passes on a system that has no sandbox.

use std::fs;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use zizou_testkit::Folder;

use super::*;
use crate::Confinement::{Offline, ReadOnly, Registries, Unconfined, Workspace};
use crate::shell::launcher::Launcher;
use crate::territory::Territory;
use crate::{Finished, Shell, Surroundings};

const COMMIT: &str = "git -c user.name=T -c user.email=t@example.com commit -qm Saved";
const PATIENCE: Duration = Duration::from_secs(60);

fn this_system() -> System {
    let system = System::detect().expect("these tests need Landlock");
    assert!(system.has_namespaces, "these tests need user namespaces; see CONTRIBUTING.md");
    system
}

/// As Ubuntu 22.04 would be if it barred namespaces.
fn oldest_system() -> System {
    System { has_namespaces: false, limits_signals: false, limits_socket_files: false, ..this_system() }
}

struct Site {
    /// Holds `project`, and `home` beside it.
    folder: Folder,
    shell: Shell,
}

impl Site {
    fn new(system: System, rules: impl FnOnce(&mut Surroundings)) -> Self {
        let folder = Folder::with(&[
            ("project/a.txt", "plain\n"),
            ("project/.env", "TOKEN=hunter2\n"),
            ("project/data/private/list", "hunter2\n"),
            ("home/diary", "hunter2\n"),
        ]);
        folder.git(&["init", "-q", "project"]);
        let mut around = Surroundings { home: Some(folder.join("home")), ..Surroundings::default() };
        around.variables.extend(std::env::var_os("PATH").map(|path| ("PATH".into(), path)));
        around.variables.insert("SERVICE_TOKEN".into(), "hunter2".into());
        rules(&mut around);
        let launcher = Launcher::new(Territory::new(&folder.join("project"), around));
        Self { folder, shell: Shell::with(launcher.with_sandbox(Some(Box::new(Linux::on(system))))) }
    }

    async fn run(&self, confinement: Confinement, line: &str) -> Finished {
        self.shell.run_confined(line, confinement, PATIENCE).await.unwrap()
    }

    async fn allows(&self, confinement: Confinement, line: &str) -> String {
        let finished = self.run(confinement, line).await;
        assert!(finished.succeeded(), "{confinement:?} {line}: {}", finished.output);
        finished.output
    }

    async fn stops(&self, confinement: Confinement, line: &str) {
        let finished = self.run(confinement, line).await;
        let was_found = !finished.output.contains("command not found");
        assert!(!finished.succeeded() && was_found, "{confinement:?} {line}: {}", finished.output);
    }
}

fn rules(texts: &[&str]) -> Vec<crate::Rule> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

/// Starts a server on loopback that answers every request with `pong`.
async fn server() -> u16 {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let _ = stream.read(&mut [0; 4096]).await;
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\npong").await;
        }
    });
    port
}

#[tokio::test]
async fn a_read_only_command_changes_nothing() {
    for system in [this_system(), oldest_system()] {
        let site = Site::new(system, |_| {});
        assert_eq!(site.allows(ReadOnly, "sort a.txt > $TMPDIR/x && cat <(cat $TMPDIR/x)").await, "plain");
        for line in ["echo > a.txt", "touch new", "rm a.txt", "chmod +x a.txt", "touch a.txt", "echo > ../beside"] {
            site.stops(ReadOnly, line).await;
        }
    }
}

#[tokio::test]
async fn a_read_only_command_sees_no_secret_and_nothing_outside() {
    for system in [this_system(), oldest_system()] {
        let site = Site::new(system, |around| around.deny = rules(&["file(data/private/**)"]));
        let line = "grep -rh . . | rev | rev; cat .e* ../home/diary; env";
        let output = site.run(ReadOnly, line).await.output;
        assert!(output.contains("plain") && !output.contains("hunter2"), "{output}");
        site.stops(ReadOnly, "ls ../home").await;
        site.stops(ReadOnly, "cat /proc/$PPID/environ").await;
    }
}

#[tokio::test]
async fn a_repository_s_own_attributes_uncover_nothing_in_its_history() {
    let site = Site::new(this_system(), |around| around.deny = rules(&["file(data/private/**)"]));
    site.folder.write("project/.gitattributes", "* diff=python\n");
    site.folder.write("project/.git/info/exclude", "notes\n");
    site.folder.write("project/notes", "");
    site.folder.git(&["-C", "project", "add", "."]);
    site.folder.git(&["-C", "project", "commit", "-qm", "First"]);
    let output = site.allows(ReadOnly, "git grep . HEAD; git log -p | grep ^+; git status --short").await;
    assert!(output.contains("+plain") && !output.contains("hunter2") && !output.contains("notes"), "{output}");
}

#[tokio::test]
async fn a_search_that_meets_a_denied_folder_is_not_taken_for_a_wrong_guess() {
    for system in [this_system(), oldest_system()] {
        let site = Site::new(system, |around| around.deny = rules(&["file(data/private/**)"]));
        let finished = site.run(ReadOnly, "grep -r plain .").await;
        assert!(finished.output.contains("Permission denied") && finished.hindrance.is_none(), "{finished:?}");
        assert!(site.run(ReadOnly, "grep -r plain . > found").await.hindrance.is_some());
    }
}

#[tokio::test]
async fn a_read_only_command_reaches_no_server_and_no_other_process() {
    let connect = format!("echo > /dev/tcp/127.0.0.1/{}", server().await);
    for system in [this_system(), oldest_system()] {
        let site = Site::new(system, |_| {});
        let signal = format!("kill -0 {}", site.allows(Workspace, "sleep 600 & echo $!").await);
        for line in [&connect, &signal] {
            site.allows(Workspace, line).await;
            site.stops(ReadOnly, line).await;
        }
    }
}

#[tokio::test]
async fn nothing_outlives_a_read_only_command() {
    for system in [this_system(), oldest_system()] {
        let site = Site::new(system, |_| {});
        let finished =
            site.run(ReadOnly, "exec 9< a.txt; flock 9 && echo held; set -m; sleep 600 & setsid -f sleep 600").await;
        assert!(finished.output.starts_with("held") && finished.job.is_none(), "{finished:?}");
        site.allows(Workspace, "flock a.txt true").await;
    }
}

/// Runs `line` in `folder` without the right to write in the system's temporary folder, where the tests' files are.
fn succeeds_in(folder: &Path, line: &str) -> bool {
    let scratch = Folder::empty();
    let mut limits = Limits::new(Workspace, &Territory::new(folder, Surroundings::default()), scratch.path());
    limits.writable.retain(|writable| !scratch.path().parent().unwrap().starts_with(writable));
    let mut command = Linux::on(this_system()).command("bash", &limits).unwrap();
    command.args(["-c", line]).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap().status.success()
}

#[test]
fn a_sandboxed_command_cannot_change_even_a_mode_outside() {
    let folder = Folder::with(&[("project/a", ""), ("beside", "")]);
    let project = folder.join("project");
    assert!(succeeds_in(&project, "chmod +x a && cat ../beside"));
    assert!(!succeeds_in(&project, "touch ../new") && !succeeds_in(&project, "chmod +x ../beside"));
}

#[test]
fn git_can_commit_from_a_subfolder_and_in_a_linked_worktree() {
    let folder = Folder::with(&[("main/web/a", "")]);
    folder.git(&["init", "-q", "main"]);
    folder.git(&["-C", "main", "commit", "-q", "--allow-empty", "-m", "First"]);
    folder.git(&["-C", "main", "worktree", "add", "-q", "../linked"]);
    for place in ["main/web", "linked"] {
        assert!(succeeds_in(&folder.join(place), &format!("touch b && git add b && {COMMIT}")), "{place}");
        assert!(!succeeds_in(&folder.join(place), "git config core.pager x"), "{place}");
    }
}

#[tokio::test]
async fn git_can_commit_but_not_change_what_it_runs() {
    let site = Site::new(this_system(), |_| {});
    site.allows(Workspace, &format!("git add a.txt && {COMMIT}")).await;
    for line in ["echo x > .git/hooks/pre-commit", "git config core.pager x", "mv .git/hooks h", "mv .git other"] {
        site.stops(Workspace, line).await;
    }
}

#[tokio::test]
async fn a_denied_file_is_out_of_reach_under_every_confinement() {
    let site = Site::new(this_system(), |around| {
        around.deny = rules(&["file(data/private/**)", "file(.env)", "write(a.txt)"])
    });
    for confinement in [Offline, Workspace, Unconfined] {
        for line in
            ["cat data/*/l*", "cat .e*", "echo > .env", "rm .env", "mv data other", "ln .env twin", "echo > a.txt"]
        {
            site.stops(confinement, line).await;
        }
        site.allows(confinement, "cat a.txt > new && perl -e 'rename q(new), q(data/new) or die'").await;
    }
    assert_eq!(site.folder.read("project/data/private/list").unwrap(), "hunter2\n");
}

#[tokio::test]
async fn a_link_in_the_place_of_a_writable_folder_widens_nothing() {
    let site = Site::new(this_system(), |around| around.hidden.extend(around.home.clone()));
    site.folder.write("home/inner/a", "");
    site.allows(Workspace, "true").await;
    fs::rename(site.folder.join("project/.git"), site.folder.join("moved")).unwrap();
    std::os::unix::fs::symlink(site.folder.join("home/inner"), site.folder.join("project/.git")).unwrap();
    site.stops(Workspace, "touch ../home/inner/new").await;
}

#[tokio::test]
async fn offline_commands_share_a_loopback_of_their_own() {
    let port = server().await;
    let site = Site::new(this_system(), |_| {});
    let connect = format!("echo > /dev/tcp/127.0.0.1/{port}");
    site.stops(Offline, &connect).await;
    let listen = format!(
        "$s = IO::Socket::INET->new(LocalAddr => q(127.0.0.1:{port}), Listen => 5) or die; open F, q(>up); sleep"
    );
    site.allows(Offline, &format!("perl -MIO::Socket::INET -e '{listen}' & until [ -e up ]; do sleep 0.02; done"))
        .await;
    site.allows(Offline, &connect).await;
    Site::new(oldest_system(), |_| {}).stops(Offline, &connect).await;
}

#[tokio::test]
async fn a_limited_network_has_no_way_round_through_a_socket_file() {
    for system in [this_system(), oldest_system()] {
        let site = Site::new(system, |_| {});
        let _listener = UnixListener::bind(site.folder.join("socket")).unwrap();
        let line = "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => q(../socket)) or die'";
        site.allows(Workspace, line).await;
        for confinement in [ReadOnly, Offline, Registries] {
            site.stops(confinement, line).await;
        }
    }
}

#[tokio::test]
async fn the_proxy_is_the_only_way_out() {
    let port = server().await;
    for system in [this_system(), oldest_system()] {
        let site = Site::new(system, |_| {});
        site.shell.hosts().open(&rules(&["web(127.0.0.1)"]), Vec::new());
        assert_eq!(site.allows(Registries, &format!("curl -fsS http://127.0.0.1:{port}")).await, "pong");
        site.stops(Registries, &format!("curl -fsS --noproxy '' http://localhost:{port}")).await;
        if system.has_namespaces || system.limits_ports {
            site.stops(Registries, &format!("curl -fsS --noproxy '*' http://127.0.0.1:{port}")).await;
        }
    }
}

#[tokio::test]
async fn what_cannot_be_enforced_is_said_once() {
    for (system, count) in [(this_system(), 0), (oldest_system(), 3)] {
        let site = Site::new(system, |around| around.deny = rules(&["file(.env)"]));
        for expected in [count, 0] {
            site.allows(Offline, "true").await;
            assert_eq!(site.shell.take_gaps().len(), expected);
        }
    }
    let folder = Folder::empty();
    let bare = Shell::without_sandbox(folder.path(), Surroundings::default());
    bare.run_confined("true", Workspace, PATIENCE).await.unwrap();
    assert!(bare.take_gaps()[0].contains("no sandbox"));
}

#[cfg(target_arch = "x86_64")]
#[tokio::test]
async fn a_system_call_s_second_number_is_no_way_round_the_filter() {
    let site = Site::new(this_system(), |_| {});
    let line = format!("perl -e 'syscall(0x40000000 + {}, 2, 1, 0); die if $!{{EPERM}}'", libc::SYS_socket);
    site.allows(Workspace, &line).await;
    site.stops(ReadOnly, &line).await;
}
