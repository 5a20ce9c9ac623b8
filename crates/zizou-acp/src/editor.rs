//! The editor's side of one session: what it is shown, and what it is asked.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CreateElicitationRequest, ElicitationAction, ElicitationContentValue, ElicitationFormMode, ElicitationSchema,
    ElicitationSessionScope, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, SessionId, SessionNotification, SessionUpdate, StringPropertySchema, ToolCall,
    ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use agent_client_protocol::{Client, Error};
use zizou_agent::host::{numbered_answers, permission_title};
use zizou_agent::{Approval, Approver, Confirmation, Permission, Plan, Question, async_trait};

use crate::updates::diffs;

pub(crate) type Connection = ConnectionTo<Client>;

pub(crate) fn failure(problem: impl Display) -> Error {
    let mut error = Error::internal_error();
    error.message = format!("{problem:#}");
    error
}

#[derive(Clone)]
pub(crate) struct Editor {
    connection: Connection,
    folder: PathBuf,
    /// Whether the editor can show a form for the user to fill in.
    has_forms: bool,
    /// The session's id. It is set later, since the session needs its approver before it has an id.
    id: Arc<OnceLock<String>>,
    questions: Arc<AtomicU32>,
}

impl Editor {
    pub(crate) fn new(connection: Connection, folder: PathBuf, has_forms: bool) -> Self {
        Self { connection, folder, has_forms, id: Arc::default(), questions: Arc::default() }
    }

    pub(crate) fn set_id(&self, id: &str) {
        self.id.get_or_init(|| id.to_owned());
    }

    pub(crate) fn id(&self) -> SessionId {
        self.id.get().cloned().unwrap_or_default().into()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Sends an update. A failure is ignored, since the server is already ending if the connection has closed.
    pub(crate) fn show(&self, update: SessionUpdate) {
        let _ = self.connection.send_notification(SessionNotification::new(self.id(), update));
    }

    pub(crate) fn show_if_any(&self, update: Option<SessionUpdate>) {
        if let Some(update) = update {
            self.show(update);
        }
    }

    /// The value of the option that the user picked.
    async fn ask<T>(&self, call: ToolCallUpdate, options: Vec<(T, String, PermissionOptionKind)>) -> Option<T> {
        let listed = options.iter().enumerate();
        let listed = listed.map(|(position, (_, name, kind))| PermissionOption::new(position.to_string(), name, *kind));
        let request = RequestPermissionRequest::new(self.id(), call, listed.collect());
        let RequestPermissionOutcome::Selected(picked) =
            self.connection.send_request(request).block_task().await.ok()?.outcome
        else {
            return None;
        };
        options.into_iter().nth(picked.option_id.0.parse().ok()?).map(|(value, ..)| value)
    }

    /// Asks a question that is about no tool call. The protocol has no such questions, so it is shown as a call.
    async fn ask_as_tool_call<T>(
        &self,
        call: impl FnOnce(String) -> ToolCall,
        answers: Vec<(T, String)>,
        no: &str,
    ) -> Option<T> {
        let id = format!("question-{}", self.questions.fetch_add(1, Ordering::Relaxed));
        let call = call(id.clone());
        self.show(SessionUpdate::ToolCall(call.clone()));
        let answers = answers.into_iter().map(|(value, name)| (Some(value), name, PermissionOptionKind::AllowOnce));
        let options = answers.chain([(None, no.to_owned(), PermissionOptionKind::RejectOnce)]);
        let answer = self.ask(call.into(), options.collect()).await.flatten();
        let status = if answer.is_some() { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
        self.show(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, ToolCallUpdateFields::new().status(status))));
        answer
    }

    /// Without a form the user cannot type, and so only a question with options can be answered.
    async fn ask_by_options(&self, questions: &[Question]) -> Vec<String> {
        let mut answers = Vec::new();
        for Question { question, options, .. } in questions {
            let options: Vec<_> = options.iter().map(|option| (option.clone(), option.clone())).collect();
            let answer = match options.is_empty() {
                true => None,
                false => self.ask_as_tool_call(|id| ToolCall::new(id, question), options, "Let it assume").await,
            };
            answers.push(answer.unwrap_or_default());
        }
        answers
    }

    /// What the user gave for each question. `None` if they closed the form.
    async fn ask_in_form(&self, questions: &[Question]) -> Option<Vec<String>> {
        let picked = |position: usize| format!("answer-{position:02}");
        let typed = |position: usize| format!("answer-{position:02}-typed");
        let mut schema = ElicitationSchema::new();
        for (position, Question { question, options, .. }) in questions.iter().enumerate() {
            let mut title = question.as_str();
            if !options.is_empty() {
                let list = StringPropertySchema::new().title(title).enum_values(options.clone());
                schema = schema.property(picked(position), list, false);
                title = "Or another answer";
            }
            schema = schema.property(typed(position), StringPropertySchema::new().title(title), false);
        }
        let form = ElicitationFormMode::new(ElicitationSessionScope::new(self.id()), schema);
        let request =
            CreateElicitationRequest::new(form, "The planner has questions. It assumes what you leave empty.");
        let ElicitationAction::Accept(filled) = self.connection.send_request(request).block_task().await.ok()?.action
        else {
            return None;
        };
        let values = filled.content?;
        let value = |field: String| match values.get(&field) {
            Some(ElicitationContentValue::String(answer)) if !answer.trim().is_empty() => Some(answer.clone()),
            _ => None,
        };
        let answer = |position| value(typed(position)).or_else(|| value(picked(position))).unwrap_or_default();
        Some((0..questions.len()).map(answer).collect())
    }
}

/// This approver never holds up a turn to offer Plan mode. The user can run `/plan-rest` afterwards.
#[async_trait]
impl Approver for Editor {
    async fn approve(&self, permission: &Permission) -> Approval {
        let mut options = vec![(Approval::Once, "Allow once".to_owned(), PermissionOptionKind::AllowOnce)];
        let wider = (!permission.offer.wider.is_empty()).then_some((Approval::Wider, "for this session"));
        let lasting =
            [Some((Approval::Target, "for this session")), wider, Some((Approval::Always, "in this project"))];
        for (approval, span) in lasting.into_iter().flatten() {
            let rules: Vec<_> = permission.rules(&approval).iter().map(ToString::to_string).collect();
            let name = format!("Allow {} {span}", rules.join(", "));
            options.extend((!rules.is_empty()).then_some((approval, name, PermissionOptionKind::AllowAlways)));
        }
        options.push((Approval::Refuse(None), "Refuse".to_owned(), PermissionOptionKind::RejectOnce));

        let mut content = diffs(&permission.previews, &self.folder);
        content.extend(permission.offer.caution.map(|caution| caution.to_string().into()));
        let asker = permission.subagent.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let title = format!("{asker}{} {}", permission_title(permission), permission.subject);
        let fields = ToolCallUpdateFields::new().title(title).content(content);
        let call = ToolCallUpdate::new(permission.id.clone(), fields);
        self.ask(call, options).await.unwrap_or(Approval::Refuse(None))
    }

    async fn approve_together(&self, permissions: &[Permission]) -> Vec<Approval> {
        let Some(joined) = Permission::joined(permissions) else { return Vec::new() };
        vec![self.approve(&joined).await; permissions.len()]
    }

    async fn choose(&self, questions: &[Question]) -> Option<String> {
        let answers =
            if self.has_forms { self.ask_in_form(questions).await? } else { self.ask_by_options(questions).await };
        numbered_answers(&answers)
    }

    async fn confirm(&self, plan: &Plan) -> Confirmation {
        let call =
            |id| ToolCall::new(id, "Run this plan?").kind(ToolKind::SwitchMode).content(vec![plan.to_string().into()]);
        let answers = vec![
            (Confirmation::Run, "Yes".to_owned()),
            (Confirmation::RunWithEdits, "Yes, and allow all edits for this session".to_owned()),
        ];
        self.ask_as_tool_call(call, answers, "No").await.unwrap_or(Confirmation::Decline)
    }
}
