use std::sync::{Arc, Mutex};

use zizou_agent::{Approval, Approver, Permission, Settings, async_trait};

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
    one_turn(builder.model(building(replies).then(Stage::Build, done())).approver(approver.clone()), "Go").await;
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
        assert_eq!(asked(builder, Approval::Always, vec![run("touch a")]).await.len(), questions);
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
