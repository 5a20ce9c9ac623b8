//! `apply_patch` on real folders.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use zizou_tools::Access;

use crate::{Project, assert_refused, tool};

fn patch(body: &str) -> Value {
    json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch")})
}

#[tokio::test]
async fn every_file_is_declared_and_shown_before_any_changes() {
    let project = Project::with(&[("a", "one\r\ntwo\r\n"), ("old", "x\n")]);
    let arguments =
        patch("*** Add File: new\n+hi\n*** Delete File: old\n*** Update File: a\n*** Move to: in/b\n-two\n+2");
    let effects = tool("apply_patch").effects(&arguments, &project.context).await.unwrap();
    for access in [
        Access::Write("new".into()),
        Access::Delete("old".into()),
        Access::Write("in/b".into()),
        Access::Delete("a".into()),
    ] {
        assert!(effects.accesses().contains(&access), "{effects:?}");
    }
    let previews = tool("apply_patch").previews(&arguments, &project.context).await.unwrap();
    assert_eq!(previews.iter().map(|change| change.path.as_str()).collect::<Vec<_>>(), ["new", "old", "in/b", "a"]);

    project.call("apply_patch", arguments).await.unwrap();
    let files = ["new", "old", "in/b", "a"].map(|name| project.files.read(name));
    assert_eq!(files, [Some("hi\n".into()), None, Some("one\r\n2\r\n".into()), None]);
}

#[tokio::test]
async fn a_moved_file_keeps_its_mode() {
    let project = Project::with(&[("run.sh", "old\n")]);
    fs::set_permissions(project.files.join("run.sh"), Permissions::from_mode(0o700)).unwrap();
    project.call("apply_patch", patch("*** Update File: run.sh\n*** Move to: bin/run\n-old\n+new")).await.unwrap();
    assert_eq!(project.files.join("bin/run").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn one_fault_anywhere_leaves_every_file_as_it_was() {
    for (fault, code) in [
        ("*** Update File: b\n-absent", "NO_MATCH"),
        ("*** Update File: c\n-x", "NOT_FOUND"),
        ("*** Add File: b\n+unseen", "NOT_READ"),
        ("*** Update File: b\n*** Move to: a", "EXISTS"),
        ("*** Add File: b/inside\n+x", "WRITE_FAILED"),
    ] {
        let project = Project::with(&[("a", "x\n"), ("b", "y\n")]);
        assert_refused(project.call("apply_patch", patch(&format!("*** Update File: a\n-x\n+1\n{fault}"))).await, code);
        assert_eq!(["a", "b"].map(|name| project.files.read(name).unwrap()), ["x\n", "y\n"], "{fault}");
    }
}

#[tokio::test]
async fn an_operation_sees_the_ones_before_it() {
    let project = Project::with(&[("a", "old\n")]);
    let body = "*** Delete File: a\n*** Add File: a\n+one\n*** Update File: a\n one\n+two";
    project.call("apply_patch", patch(body)).await.unwrap();
    assert_eq!(project.files.read("a").unwrap(), "one\ntwo\n");
}

#[tokio::test]
async fn a_file_is_declared_once_however_it_is_spelt() {
    let project = Project::with(&[("a", "x\n")]);
    let arguments = patch(&format!("*** Update File: {}\n-x\n+y", project.context.root().join("a").display()));
    assert_eq!(tool("apply_patch").effects(&arguments, &project.context).await.unwrap().accesses().len(), 1);
}
