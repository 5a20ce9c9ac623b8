//! The built-in tools, on real folders and with real commands.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod patch;
mod search;
#[cfg(feature = "grammars")]
mod symbols;
#[cfg(feature = "web")]
mod web;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;

use serde_json::{Value, json};
use zizou_testkit::Folder;
use zizou_tools::{
    Context, Details, Ending, Output, Surroundings, Tool, Trust, Workspace, built_in_tools, patch_tool, symbol_tools,
};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

struct Project {
    files: Folder,
    /// Holds the state, and folders for the sandbox to hide.
    around: Folder,
    context: Context,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let (files, around) =
            (Folder::with(files), Folder::with(&[("hidden/key", "hunter2"), ("hidden/deps/lib", "lib")]));
        let mut surroundings = Surroundings::default();
        surroundings.variables.extend(std::env::var_os("PATH").map(|path| ("PATH".into(), path)));
        surroundings.hidden = vec![around.join("hidden")];
        surroundings.readable = vec![around.join("hidden/deps")];
        let workspace = Workspace::open(files.path(), around.path(), "s", surroundings).unwrap();
        Self { files, around, context: Context::new(Arc::new(workspace), Trust::Unattended).with_max_output(2_000) }
    }

    async fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        let tool = tool(name);
        tool.run(arguments, &self.context).await.map_err(|error| error.to_string())
    }

    async fn output(&self, name: &str, arguments: Value) -> Output {
        let tool = tool(name);
        tool.call(arguments, &self.context).await
    }

    async fn read(&self, path: &str) -> Result<String, String> {
        self.call("readFile", json!({"path": path})).await
    }

    async fn write(&self, path: &str, content: &str) -> Result<String, String> {
        self.call("writeFile", json!({"path": path, "content": content})).await
    }

    async fn shell(&self, command: &str) -> Result<String, String> {
        self.call("runBash", json!({"command": command})).await
    }
}

fn tool(name: &str) -> Arc<dyn Tool> {
    let mut all = built_in_tools().into_iter().chain(symbol_tools()).chain([patch_tool()]);
    all.find(|tool| tool.name() == name).unwrap()
}

#[track_caller]
fn assert_refused(result: Result<String, String>, code: &str) {
    assert!(result.as_ref().is_err_and(|error| error.starts_with(code)), "{result:?}");
}

#[tokio::test]
async fn a_rewrite_needs_the_whole_current_text() {
    let project = Project::with(&[("a", "one\ntwo\n")]);
    assert_refused(project.write("a", "x").await, "NOT_READ");
    project.call("editFile", json!({"path": "a", "old_string": "one", "new_string": "1"})).await.unwrap();
    assert_refused(project.write("a", "x").await, "NOT_READ");
    let page = project.call("readFile", json!({"path": "a", "limit": 1})).await.unwrap();
    assert_eq!(page, "1\n[lines 1-1 of 2; go on with offset=2]");
    assert_refused(project.write("a", "x").await, "NOT_READ");
    project.call("readFile", json!({"path": "a", "offset": 2})).await.unwrap();
    project.write("a", "x").await.unwrap();
    project.files.write("a", "mine");
    assert_refused(project.write("a", "y").await, "CHANGED");
    assert_eq!(project.files.read("a").unwrap(), "mine");
}

#[tokio::test]
async fn a_rewrite_keeps_the_bom_the_line_endings_and_the_link() {
    let project = Project::with(&[("real", "\u{feff}a\r\nb\r\n")]);
    symlink("real", project.files.join("alias")).unwrap();
    assert_eq!(project.read("alias").await.unwrap(), "a\nb\n");
    project.write("alias", "a\nputs(\"\\n\")\n").await.unwrap();
    assert_eq!(project.files.read("real").unwrap(), "\u{feff}a\r\nputs(\"\\n\")\r\n");

    project.call("deleteFile", json!({"path": "alias"})).await.unwrap();
    assert!(project.files.read("real").is_some() && !project.files.join("alias").is_symlink());
}

#[tokio::test]
async fn what_is_not_plain_text_is_named_and_left() {
    let project = Project::with(&[("binary", "a\0b"), ("locked", "a")]);
    project.files.write("latin", b"caf\xe9\n");
    symlink("loop", project.files.join("loop")).unwrap();
    project.shell("mkfifo pipe").await.unwrap();
    fs::set_permissions(project.files.join("locked"), fs::Permissions::from_mode(0o444)).unwrap();

    assert_refused(project.read("binary").await, "BINARY");
    assert_refused(project.read("pipe").await, "UNREADABLE");
    assert_refused(project.read("loop").await, "IO_ERROR");
    assert_refused(project.write("latin", &project.read("latin").await.unwrap()).await, "NOT_UTF8");
    project.read("locked").await.unwrap();
    assert_refused(project.write("locked", "b").await, "READ_ONLY");
    assert!(project.call("grep", json!({"pattern": "absent"})).await.unwrap().starts_with("No matches."));
}

#[tokio::test]
async fn an_image_is_known_by_its_contents() {
    let project = Project::with(&[("notes.gif", "GIF89a is a format")]);
    project.files.write("shot", PNG);
    project.files.write("huge.png", [PNG, &vec![0; 4 << 20]].concat());
    let shot = project.output("readFile", json!({"path": "shot"})).await;
    assert_eq!((shot.images[0].media_type.as_str(), &*shot.images[0].bytes), ("image/png", PNG));
    assert_eq!(project.read("notes.gif").await.unwrap(), "GIF89a is a format");
    assert_refused(project.read("huge.png").await, "UNREADABLE");
}

#[tokio::test]
async fn a_command_has_no_input_and_no_terminal() {
    let project = Project::with(&[]);
    assert_eq!(project.shell("cat; echo out; echo err >&2; exit 3").await.unwrap_err(), "out\nerr\n[exit code 3]");
    assert!(project.shell("echo > /dev/tty").await.is_err());
}

#[tokio::test]
async fn a_timeout_keeps_the_output_and_ends_the_whole_group() {
    let project = Project::with(&[]);
    let command = "echo part; (trap '' TERM; flock held sleep 600) | cat";
    let ended = project.call("runBash", json!({"command": command, "timeout_seconds": 1})).await;
    assert_eq!(ended.unwrap_err(), "part\n[timed out after 1 s]");
    project.shell("test -e held && flock held true").await.unwrap();
}

#[tokio::test]
async fn what_a_command_leaves_running_becomes_a_job() {
    let project = Project::with(&[]);
    let started =
        project.shell("(until [ -e go ]; do sleep 0.02; done; echo later; touch said; sleep 60) & echo up").await;
    assert_eq!(started.unwrap(), "up\n[it left processes running, as job 1]");
    project.shell("touch go; until [ -e said ]; do sleep 0.02; done").await.unwrap();
    assert_eq!(project.call("job", json!({"id": 1})).await.unwrap(), "later\n[job 1 is running]");
    assert_eq!(project.call("job", json!({"id": 1, "stop": true})).await.unwrap(), "[job 1 was stopped]");
    assert_refused(project.call("job", json!({"id": 2})).await, "NOT_FOUND");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_sandbox_hides_what_it_is_told_to() {
    let project = Project::with(&[]);
    let hidden = project.around.join("hidden");
    let hidden = hidden.display();
    project.shell(&format!("touch inside $TMPDIR/x && cat {hidden}/deps/lib")).await.unwrap();
    for command in [format!("cat {hidden}/key"), format!("touch {hidden}/new"), format!("touch {hidden}/deps/new")] {
        let refusal = project.shell(&command).await.unwrap_err();
        assert!(refusal.contains("Permission denied"), "{command}: {refusal}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn each_confinement_stops_the_writes_that_it_should() {
    // The sandbox may write anywhere under the system's temporary folder.
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let is_temporary = outside.path().starts_with("/tmp");
    for (confinement, writes_inside, writes_outside) in [
        (zizou_tools::Confinement::ReadOnly, false, false),
        (zizou_tools::Confinement::Workspace, true, is_temporary),
        (zizou_tools::Confinement::Unconfined, true, true),
    ] {
        let mut project = Project::with(&[]);
        project.context = project.context.with_confinement(confinement);
        let beyond = outside.path().join(format!("{confinement:?}"));
        project.shell(&format!("touch inside; touch {}; true", beyond.display())).await.unwrap();
        let written = (project.files.join("inside").exists(), beyond.exists());
        assert_eq!(written, (writes_inside, writes_outside), "{confinement:?}");
    }
}

#[tokio::test]
async fn an_output_holds_the_call_s_changes_and_a_command_s_status() {
    let project = Project::with(&[]);
    let written = project.output("writeFile", json!({"path": "a", "content": "x"})).await;
    assert_eq!(written.changes.files().collect::<Vec<_>>(), ["a"]);
    let searched = project.output("runBash", json!({"command": "grep absent a"})).await;
    assert!(searched.is_error);
    assert!(matches!(searched.details, Details::Command { ending: Ending::Exited(1), was_silent: true, .. }));
}
