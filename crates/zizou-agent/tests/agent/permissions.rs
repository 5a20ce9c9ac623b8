use std::sync::{Arc, Mutex};

use zizou_agent::tools::{Access, Context, Effects, ToolError};
use zizou_agent::{Approval, ApproveEdits, Approver, Permission, Settings, Tool, Value, async_trait};

use crate::*;

#[derive(Clone)]
struct Answering(Approval, Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Approver for Answering {
    async fn approve(&self, permission: &Permission) -> Approval {
        self.1.lock().unwrap().push(permission.subject.clone());
        self.0.clone()
    }
}

async fn asked(builder: Builder, approval: Approval, replies: Vec<Reply>) -> Vec<String> {
    let approver = Answering(approval, Arc::default());
    one_turn(builder.model(passing(replies).then(Stage::Build, done())).approver(approver.clone()), "Go").await;
    approver.1.lock().unwrap().clone()
}

#[tokio::test]
async fn an_approval_covers_what_it_says_and_no_more() {
    let calls = || vec![write("a", "1"), write("a", "2"), write("b", "1"), run("ls"), write(".env", "K=1")];
    for (approval, expected) in [
        (Approval::Once, &["a", "a", "b", ".env"][..]),
        (Approval::Target, &["a", "b", ".env"]),
        (Approval::Wider, &["a", ".env"]),
    ] {
        let folder = Folder::empty();
        assert_eq!(asked(Agent::builder(folder.path()), approval, calls()).await, expected);
    }
}

#[tokio::test]
async fn always_is_kept_on_the_user_s_side_for_this_project_alone() {
    let (home, project, other) = (Folder::empty(), Folder::empty(), Folder::empty());
    for (folder, questions) in [(&project, 1), (&project, 0), (&other, 1)] {
        let settings =
            Settings::from_variables(folder.path(), [("HOME", home.path()), ("PATH", "/usr/bin:/bin".as_ref())])
                .unwrap();
        let builder = Agent::builder(folder.path()).settings(&settings);
        assert_eq!(asked(builder, Approval::Always, vec![run("mktemp -p .")]).await.len(), questions);
    }
}

#[tokio::test]
async fn a_refusal_reaches_the_model_and_fails_the_turn() {
    let (folder, model) = (Folder::empty(), building([write("a", "x"), done()]));
    let refusing = Answering(Approval::Refuse(Some("not now".into())), Arc::default());
    let outcome = one_turn(Agent::builder(folder.path()).model(model.clone()).approver(refusing), "Go").await;
    assert_eq!((outcome.status, folder.read("a")), (Status::Failed, None));
    assert!(model.requests()[1].last().contains("not now"));
}

#[test]
fn a_cloned_project_cannot_grant_itself_anything() {
    for line in ["allow = [\"run(rm)\"]", "model = \"groq:x\"", "[mcp.x]\ncommand = [\"x\"]"] {
        let folder = Folder::with(&[("zizou.toml", line)]);
        let problem = Settings::from_variables(folder.path(), [("HOME", folder.path())]).unwrap_err().to_string();
        assert!(problem.contains("zizou.toml, line 1"), "{problem}");
    }
}

struct Copy;

#[async_trait]
impl Tool for Copy {
    fn name(&self) -> &str {
        "copy"
    }

    fn description(&self) -> &str {
        "Writes two files."
    }

    fn parameters(&self) -> Value {
        json!({"type": "object"})
    }

    async fn effects(&self, arguments: &Value, _context: &Context) -> Result<Effects, ToolError> {
        Ok(Effects::new(["a", arguments["to"].as_str().unwrap()].map(|path| Access::Write(path.into()))))
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        for path in ["a", arguments["to"].as_str().unwrap()] {
            std::fs::write(context.resolve(path)?, "x").unwrap();
        }
        Ok(String::new())
    }
}

#[tokio::test]
async fn a_call_on_several_files_runs_only_if_each_is_approved() {
    let folder = Folder::empty();
    let copy = |to: &str| Reply::call("copy", json!({"to": to}));
    let agent = |model| Agent::builder(folder.path()).model(model).tool(Copy).approver(ApproveEdits);
    assert_eq!(one_turn(agent(building([copy(".env"), done()])), "Go").await.status, Status::Failed);
    assert_eq!(folder.read("a"), None);
    assert_eq!(one_turn(agent(passing([copy("b"), done()])), "Go").await.files.len(), 2);
}

/// Approves a call once, and notes the one question that stands for it.
#[derive(Clone, Default)]
struct Joining(Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Approver for Joining {
    async fn approve_together(&self, permissions: &[Permission]) -> Vec<Approval> {
        self.0.lock().unwrap().push(Permission::joined(permissions).unwrap().subject);
        vec![Approval::Once; permissions.len()]
    }
}

#[tokio::test]
async fn a_patch_is_one_question_about_all_its_files() {
    let folder = Folder::with(&[("a.txt", "one\n"), ("old.txt", "bye\n")]);
    let operations = "*** Add File: new.txt\n+hi\n*** Delete File: old.txt\n*** Update File: a.txt\n-one\n+two";
    let patch = Reply::call("apply_patch", json!({"input": format!("*** Begin Patch\n{operations}\n*** End Patch")}));
    let approver = Joining::default();
    one_turn(Agent::builder(folder.path()).model(passing([patch, done()])).approver(approver.clone()), "Go").await;
    assert_eq!(*approver.0.lock().unwrap(), ["new.txt, old.txt, a.txt"]);
    assert_eq!(folder.read("old.txt"), None);
}
