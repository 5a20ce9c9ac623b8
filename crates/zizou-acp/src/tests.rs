//! The server, driven by the protocol's own client.

use std::sync::{Arc, Mutex};

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CancelNotification, CreateElicitationRequest, InitializeRequest, ListSessionsRequest, LoadSessionRequest,
    NewSessionRequest, PromptRequest, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, SessionNotification, SetSessionConfigOptionRequest, SetSessionModeRequest,
    StopReason,
};
use agent_client_protocol::{Agent, Channel, Client, on_receive_notification, on_receive_request};
use serde_json::{Value, json};
use zizou_agent::Settings;
use zizou_testkit::{Folder, Format, Said, Server as Provider};

use crate::server::Server;

struct Editor {
    connection: ConnectionTo<Agent>,
    session: SessionId,
    provider: Provider,
    /// Every update and permission request.
    seen: Arc<Mutex<Vec<Value>>>,
}

impl Editor {
    async fn prompt(&self, text: &str) -> StopReason {
        let request = PromptRequest::new(self.session.clone(), vec![text.into()]);
        self.connection.send_request(request).block_task().await.unwrap().stop_reason
    }

    async fn pick(&self, option: &str, value: &str) -> Result<Value, agent_client_protocol::Error> {
        let request: SetSessionConfigOptionRequest =
            parsed(json!({"sessionId": self.session, "configId": option, "value": value}));
        Ok(json!(self.connection.send_request(request).block_task().await?.config_options))
    }

    fn last_request(&self) -> String {
        self.provider.received().last().unwrap().body.to_string()
    }

    fn take(&self, kind: &str) -> Vec<Value> {
        self.seen
            .lock()
            .unwrap()
            .extract_if(.., |seen| seen["sessionUpdate"].as_str().unwrap_or("question") == kind)
            .collect()
    }
}

/// The editor allows everything once, but cancels the turn when asked about a command.
async fn with_editor(folder: &Folder, replies: Vec<Said>, drive: impl AsyncFnOnce(Editor)) {
    let provider = Provider::scripted(replies.iter().map(|said| said.answer(Format::Chat)));
    let home = Folder::with(&[("zizou/models.toml", "[models.\"groq:m\"]\nimages = true\n")]);
    let seen = Arc::<Mutex<Vec<Value>>>::default();
    let mut variables = provider.variables("key");
    variables.extend([("HOME".into(), home.path().display().to_string()), ("ZIZOU_MODEL".into(), "groq:m".into())]);
    variables.push(("XDG_CONFIG_HOME".into(), home.path().display().to_string()));
    let server = Server::new(move |folder| std::future::ready(Settings::from_variables(&folder, variables.clone())));
    let ((near, far), [updates, questions]) = (Channel::duplex(), [seen.clone(), seen.clone()]);
    tokio::spawn(server.serve(far));

    let client = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                updates.lock().unwrap().push(json!(notification.update));
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, connection: ConnectionTo<Agent>| {
                questions.lock().unwrap().push(json!(request));
                let mut outcome = RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                    request.options[0].option_id.clone(),
                ));
                if request.tool_call.fields.title.unwrap().starts_with("Run touch") {
                    connection.send_notification(CancelNotification::new(request.session_id))?;
                    outcome = RequestPermissionOutcome::Cancelled;
                }
                responder.respond(RequestPermissionResponse::new(outcome))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |_: CreateElicitationRequest, responder, _| {
                responder.respond(parsed(json!({"action": "accept", "content": {"answer-01": "Dollars", "answer-01-typed": "In euros.", "answer-02": "Up"}})))
            },
            on_receive_request!(),
        );
    let driven = client.connect_with(near, async |connection: ConnectionTo<Agent>| {
        let greeting: InitializeRequest =
            parsed(json!({"protocolVersion": 1, "clientCapabilities": {"elicitation": {"form": {}}}}));
        assert!(connection.send_request(greeting).block_task().await?.agent_capabilities.load_session);
        let session = connection.send_request(NewSessionRequest::new(folder.path())).block_task().await?.session_id;
        drive(Editor { connection, session, provider, seen }).await;
        Ok(())
    });
    driven.await.unwrap();
}

fn parsed<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn write(path: &str, content: &str) -> Said {
    Said::call("writeFile", json!({"path": path, "content": content}))
}

fn passed() -> Said {
    Said::call("reportVerdict", json!({"passed": true, "reason": "Fine."}))
}

#[tokio::test]
async fn an_edit_is_asked_about_with_its_diff_and_is_there_after_loading() {
    let folder = Folder::with(&[("a.txt", "one\n")]);
    let edit = Said::call("editFile", json!({"path": "a.txt", "old_string": "one", "new_string": "two"}));
    with_editor(&folder, vec![edit, Said::text("Changed."), passed()], async |editor| {
        assert_eq!(editor.prompt("Change it").await, StopReason::EndTurn);
        let diff = &editor.take("question")[0]["toolCall"]["content"][0];
        assert_eq!((&diff["oldText"], &diff["newText"]), (&json!("one\n"), &json!("two\n")));
        assert_eq!(editor.take("tool_call_update")[0]["status"], "completed");

        editor.seen.lock().unwrap().clear();
        let load = LoadSessionRequest::new(editor.session.clone(), folder.path());
        editor.connection.send_request(load).block_task().await.unwrap();
        assert_eq!(editor.take("user_message_chunk")[0]["content"]["text"], "Change it");
        assert_eq!(editor.take("agent_message_chunk")[0]["content"]["text"], "Changed.");
        assert_eq!(folder.read("a.txt").unwrap(), "two\n");
        editor.prompt("/undo").await;
        assert_eq!(folder.read("a.txt").unwrap(), "one\n");
    })
    .await;
}

#[tokio::test]
async fn a_plan_is_confirmed_and_its_progress_shown() {
    let folder = Folder::empty();
    let plan = Said::call("submitPlan", json!({"steps": [{"id": "a", "title": "Write a"}]}));
    with_editor(&folder, vec![plan, write("a", "x"), Said::text("Done."), passed()], async |editor| {
        editor
            .connection
            .send_request(SetSessionModeRequest::new(editor.session.clone(), "plan"))
            .block_task()
            .await
            .unwrap();
        editor.prompt("Do it").await;
        let statuses: Vec<_> = editor.take("plan").iter().map(|plan| plan["entries"][0]["status"].clone()).collect();
        assert_eq!(statuses, ["pending", "in_progress", "completed"]);
    })
    .await;
}

#[tokio::test]
async fn a_cancelled_turn_runs_nothing_and_the_session_goes_on() {
    let folder = Folder::empty();
    with_editor(
        &folder,
        vec![Said::call("runBash", json!({"command": "touch ran"})), Said::text("Hello.")],
        async |editor| {
            assert_eq!(editor.prompt("Run it").await, StopReason::Cancelled);
            assert_eq!(editor.prompt("Hi").await, StopReason::EndTurn);
            assert!(!folder.join("ran").exists());
        },
    )
    .await;
}

#[tokio::test]
async fn a_session_reports_its_usage_moves_to_a_picked_model_and_is_listed() {
    let folder = Folder::empty();
    with_editor(&folder, vec![Said::text("Hello.")], async |editor| {
        assert_eq!(editor.pick("model", "groq:other").await.unwrap()[1]["currentValue"], "groq:other");
        assert!(editor.pick("colour", "red").await.unwrap_err().message.contains("there are mode"));
        editor.prompt("Greet me").await;
        assert!(editor.last_request().contains(r#""model":"other""#));
        let usage = &editor.take("usage_update")[0];
        assert!(usage["used"].as_u64().unwrap() > 0 && usage["cost"].is_null(), "{usage}");

        let list = ListSessionsRequest::new().cwd(folder.path().to_owned());
        let listed = editor.connection.send_request(list).block_task().await.unwrap().sessions;
        assert_eq!((&listed[0].session_id, listed[0].title.as_deref()), (&editor.session, Some("Greet me")));
    })
    .await;
}

#[tokio::test]
async fn the_planners_questions_are_a_form() {
    let folder = Folder::empty();
    let questions = Said::call(
        "askQuestions",
        json!({"questions": ["Which rate?", {"question": "Which currency?", "options": ["Dollars"]}, {"question": "Round?", "options": ["Up", "Down"]}]}),
    );
    let plan = Said::call("submitPlan", json!({"steps": [{"id": "a", "title": "Look"}]}));
    with_editor(&folder, vec![questions, plan, Said::text("Done."), passed()], async |editor| {
        editor.pick("mode", "plan").await.unwrap();
        editor.prompt("Add tax").await;
        let told = editor.provider.received()[1].body.to_string();
        assert!(told.contains("1. (no answer") && told.contains("2. In euros.") && told.contains("3. Up"), "{told}");
    })
    .await;
}

#[tokio::test]
async fn an_image_reaches_the_model_and_other_bytes_are_refused() {
    let folder = Folder::empty();
    with_editor(&folder, vec![Said::text("A picture.")], async |editor| {
        let send = |data: &str| {
            let image = parsed(json!({"type": "image", "mimeType": "image/png", "data": data}));
            editor.connection.send_request(PromptRequest::new(editor.session.clone(), vec![image])).block_task()
        };
        assert!(send("dGV4dA==").await.unwrap_err().message.contains("not a PNG"));
        send("iVBORw0KGgo=").await.unwrap();
        assert!(editor.last_request().contains("base64,iVBORw0KGgo="));
    })
    .await;
}

#[tokio::test]
async fn the_user_s_own_command_is_offered_and_expanded() {
    let folder = Folder::with(&[(".claude/commands/review.md", "Look hard at $0.")]);
    with_editor(&folder, vec![Said::text("Fine.")], async |editor| {
        editor.prompt("/review tax.py").await;
        assert!(editor.last_request().contains("Look hard at tax.py."));
        let offered = editor.take("available_commands_update").remove(0)["availableCommands"].take();
        let reviews = offered.as_array().unwrap().iter().filter(|command| command["name"] == "review");
        assert_eq!(Vec::from_iter(reviews.map(|command| &command["description"])), ["Look hard at $0."]);
        assert!(editor.take("agent_message_chunk")[0].to_string().contains("set-up: 1 command"));
    })
    .await;
}

#[tokio::test]
async fn a_turn_ends_with_its_badge_and_the_offer_of_plan_mode_asks_nothing() {
    let folder = Folder::empty();
    let mut replies: Vec<_> = ["a", "b", "c", "d"].map(|path| write(path, "x")).into();
    replies.extend([Said::text("All four."), passed()]);
    with_editor(&folder, replies, async |editor| {
        let request = PromptRequest::new(editor.session.clone(), vec!["Write them".into()]);
        let response = editor.connection.send_request(request).block_task().await.unwrap();
        assert_eq!(json!(response.meta), json!({"zizou": {"status": "done", "evidence": "reviewed"}}));
        let said = json!(editor.take("agent_message_chunk")).to_string();
        assert!(said.contains("**Reviewed: no test ran**") && said.contains("`/plan-rest`"), "{said}");
        assert_eq!(editor.take("question").len(), 4);
    })
    .await;
}

#[tokio::test]
async fn a_ladder_is_one_choice_of_the_model_picker() {
    let folder = Folder::empty();
    with_editor(&folder, Vec::new(), async |editor| {
        let picker = &editor.pick("model", "groq:m,groq:large").await.unwrap()[1];
        assert_eq!(picker["currentValue"], "groq:m,groq:large");
        assert_eq!(picker["options"][0]["name"], "groq:m → groq:large");
        assert_eq!(editor.pick("model", "groq:m").await.unwrap()[1]["currentValue"], "groq:m");
    })
    .await;
}
