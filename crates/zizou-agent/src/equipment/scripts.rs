//! The user's hook scripts, given the events and the JSON that they were written for.

use std::collections::HashSet;
use std::mem;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::timeout;
use zizou_tools::{Output, Rights, TrustedProgram};

use super::script_reply::{Decision, Reply};
use super::{Equipment, foreign_call};
use crate::call::{Call, CallStatus};
use crate::dispatch::{Advice, Answer, Hook, HookContext, Moment};
use crate::setup::{HookEvent, Part, Script, Span};

/// How often scripts may send the model back to work.
const MAX_SENT_BACK: usize = 8;
/// How long the end of a session waits for the scripts in the background.
const SESSION_END_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Scripts {
    equipment: Equipment,
    /// The scripts that nothing waits for. They end with the session.
    background: Mutex<JoinSet<()>>,
    /// A broken script fails at every event, and the user is told once.
    complaints: Mutex<HashSet<String>>,
}

/// One event, as scripts hear of it.
struct Occasion<'a> {
    event: HookEvent,
    /// What a matcher is tried on.
    names: Vec<String>,
    call: Option<&'a Call>,
    /// The event's own fields.
    fields: Value,
}

impl<'a> Occasion<'a> {
    fn new(event: HookEvent, fields: Value) -> Self {
        Self { event, names: Vec::new(), call: None, fields }
    }

    /// An event whose matchers are about one field.
    fn about(event: HookEvent, field: &str, value: &str) -> Self {
        Self { names: vec![value.to_owned()], ..Self::new(event, json!({field: value})) }
    }

    fn of_call(event: HookEvent, call: &'a Call) -> Self {
        let names = foreign_call::names(call);
        Self { event, fields: json!({"tool_name": names.first(), "tool_use_id": call.id}), names, call: Some(call) }
    }

    fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.fields[field] = value.into();
        self
    }

    fn concerns(&self, script: &Script, context: &HookContext<'_>) -> bool {
        let is_met =
            |target| self.call.is_some_and(|call| foreign_call::is_about(target, call, &context.attempt.workspace));
        script.event == self.event && script.matches(&self.names) && script.condition.as_ref().is_none_or(is_met)
    }
}

impl Scripts {
    pub(super) fn new(equipment: Equipment) -> Self {
        Self { equipment, background: Mutex::default(), complaints: Mutex::default() }
    }

    /// Runs the scripts for an event, and passes on what they have to say to the model and the user.
    async fn fire(&self, occasion: Occasion<'_>, context: &mut HookContext<'_>) -> Reply {
        let setup = self.equipment.setup.get();
        let mut scripts: Vec<_> = setup.scripts().filter(|(_, script)| occasion.concerns(script, context)).collect();
        scripts.retain(|(part, script)| self.is_in_force(script, context) && self.is_as_trusted(part, script, context));
        let mut reply = Reply::default();
        if scripts.is_empty() {
            return reply;
        }
        for input in self.inputs(&occasion, context) {
            reply.join(self.run(&scripts, &input, context).await);
        }
        reply.for_user.drain(..).for_each(|text| context.tell_user(text));
        for text in reply.for_model.drain(..) {
            context.tell_model(format!("<from-hook event=\"{}\">\n{text}\n</from-hook>", occasion.event));
        }
        reply
    }

    fn is_in_force(&self, script: &Script, context: &HookContext<'_>) -> bool {
        match &script.span {
            Span::Session => true,
            Span::Page(path) => self.equipment.pages_in_use.lock().contains(path),
            Span::Subagent(name) => context.subagent() == Some(name),
        }
    }

    /// Scripts run outside the sandbox, so one that the model has rewritten must not.
    fn is_as_trusted(&self, part: &Part, script: &Script, context: &HookContext<'_>) -> bool {
        let changed = script.changed_file(script.folder.as_deref().unwrap_or(context.root()));
        if let Some(file) = changed {
            let problem = format!("is skipped, since {} has changed; trust it again in a new session", file.display());
            self.complain(part, &problem, context);
        }
        changed.is_none()
    }

    fn inputs(&self, occasion: &Occasion<'_>, context: &HookContext<'_>) -> Vec<Value> {
        let mut input = occasion.fields.clone();
        input["hook_event_name"] = occasion.event.name().into();
        input["session_id"] = (*self.equipment.session).into();
        input["transcript_path"] = context.dispatcher.log.file_path().unwrap_or_default().to_string_lossy().into();
        input["cwd"] = context.root().to_string_lossy().into();
        input["permission_mode"] = if context.role.rights == Rights::Read { "plan" } else { "default" }.into();
        if let Some(name) = context.subagent() {
            input["agent_type"] = name.into();
            input["agent_id"] = context.dispatcher.log.task().into();
        }
        let Some(call) = occasion.call else { return vec![input] };
        let with_tool_input = |tool_input| {
            input["tool_input"] = tool_input;
            input.clone()
        };
        foreign_call::inputs(call, &context.attempt.workspace).into_iter().map(with_tool_input).collect()
    }

    /// Runs the scripts side by side.
    async fn run(&self, scripts: &[(&Part, &Arc<Script>)], input: &Value, context: &mut HookContext<'_>) -> Reply {
        let mut awaited = Vec::new();
        for (part, script) in scripts {
            self.equipment.accounts.count(part.id());
            let running = program(script, input, context).run();
            if script.is_async {
                let mut background = self.background.lock();
                while background.try_join_next().is_some() {}
                background.spawn(async { drop(running.await) });
            } else {
                awaited.push(async move { (part, script.event, running.await) });
            }
        }
        let mut joined = Reply::default();
        if awaited.is_empty() {
            return joined;
        }
        // At the session's end there is no step for a change to be part of.
        let is_over = scripts.iter().any(|(_, script)| script.event == HookEvent::SessionEnd);
        let ended = if is_over { join_all(awaited).await } else { context.track(join_all(awaited)).await };
        for (part, event, output) in ended {
            match output.map_err(|error| error.to_string()).and_then(|output| Reply::read(&output, event)) {
                Ok(reply) => joined.join(reply),
                Err(problem) => self.complain(part, &format!("failed: {problem}"), context),
            }
        }
        joined
    }

    fn complain(&self, part: &Part, problem: &str, context: &HookContext<'_>) {
        let complaint = format!("the hook {} of {} {problem}", part.name, part.source);
        if self.complaints.lock().insert(complaint.clone()) {
            context.tell_user(complaint);
        }
    }

    /// For an event that nothing can block. What a script has against it goes to the user.
    async fn announce(&self, occasion: Occasion<'_>, context: &mut HookContext<'_>) -> Advice {
        let event = occasion.event;
        let reply = self.fire(occasion, context).await;
        if let Decision::Block(reason) = reply.decision {
            context.tell_user(format!("a {event} hook said: {reason}"));
        }
        reply.halt.map(Advice::halt).unwrap_or_default()
    }
}

fn program(script: &Script, input: &Value, context: &HookContext<'_>) -> TrustedProgram {
    let folder = script.folder.as_deref().unwrap_or(context.root());
    let mut named: Vec<(&str, &Path)> = vec![("CLAUDE_PROJECT_DIR", folder)];
    named.extend(script.plugin_root.as_deref().map(|root| ("CLAUDE_PLUGIN_ROOT", root)));
    let mut variables = Vec::from_iter(context.attempt.workspace.surroundings().variables.clone());
    variables.extend(named.iter().map(|(name, path)| (name.into(), path.into())));
    TrustedProgram {
        words: script.words(&named),
        folder: folder.to_owned(),
        variables,
        input: input.to_string(),
        timeout: script.timeout,
    }
}

impl From<Reply> for Advice {
    fn from(reply: Reply) -> Self {
        match (reply.halt, reply.decision) {
            (Some(reason), _) => Self::halt(reason),
            (_, Decision::Block(reason)) => Self::block(reason),
            (_, Decision::Ask) => Self::ask(),
            (_, Decision::Allow) => Self::allow(),
            (_, Decision::None) => Self::default(),
        }
    }
}

#[async_trait]
impl Hook for Scripts {
    async fn on_moment(&self, moment: Moment, context: &mut HookContext<'_>) -> Advice {
        let start = |source| Occasion::about(HookEvent::SessionStart, "source", source);
        let compaction =
            |event, was_asked| Occasion::about(event, "trigger", if was_asked { "manual" } else { "auto" });
        let occasion = match moment {
            Moment::Start => start("startup"),
            Moment::Resume => start("resume"),
            Moment::SubagentStart => {
                Occasion::about(HookEvent::SubagentStart, "agent_type", context.subagent().unwrap_or_default())
            }
            Moment::BeforeCompaction { was_asked } => compaction(HookEvent::PreCompact, was_asked),
            Moment::AfterCompaction { was_asked } => {
                // What a script said at the start has just been summarised away.
                if context.subagent().is_none() {
                    self.fire(start("compact"), context).await;
                }
                compaction(HookEvent::PostCompact, was_asked)
            }
            Moment::End => {
                let advice = self.announce(Occasion::about(HookEvent::SessionEnd, "reason", "other"), context).await;
                let background = mem::take(&mut *self.background.lock());
                let _ = timeout(SESSION_END_WAIT, background.join_all()).await;
                return advice;
            }
        };
        self.announce(occasion, context).await
    }

    async fn on_prompt(&self, prompt: &str, context: &mut HookContext<'_>) -> Advice {
        self.fire(Occasion::new(HookEvent::UserPromptSubmit, json!({"prompt": prompt})), context).await.into()
    }

    async fn before_call(&self, call: &Call, context: &mut HookContext<'_>) -> Advice {
        let mut reply = self.fire(Occasion::of_call(HookEvent::PreToolUse, call), context).await;
        match reply.input.take().map(|input| foreign_call::arguments(call, &input)) {
            Some(Some(arguments)) => Advice::from(reply).with_arguments(arguments),
            // The script has not agreed to the call as it stands.
            Some(None) if reply.decision <= Decision::Allow && reply.halt.is_none() => Advice::ask(),
            _ => reply.into(),
        }
    }

    async fn before_question(&self, call: &Call, context: &mut HookContext<'_>) -> Advice {
        let mut reply = self.fire(Occasion::of_call(HookEvent::PermissionRequest, call), context).await;
        if reply.decision == Decision::Allow && reply.input.is_some() {
            reply.decision = Decision::None;
        }
        if matches!(reply.decision, Decision::None | Decision::Ask) && reply.halt.is_none() {
            let notification = Occasion::about(HookEvent::Notification, "notification_type", "permission_prompt");
            let message = format!("Zizou needs your permission for {}", call.title());
            self.fire(notification.with("message", message), context).await;
        }
        reply.into()
    }

    async fn after_call(
        &self,
        call: &Call,
        status: CallStatus,
        output: &mut Output,
        context: &mut HookContext<'_>,
    ) -> Advice {
        let occasion = match status {
            CallStatus::Worked => {
                let response = json!({"success": true, "stdout": output.text, "stderr": "", "interrupted": false});
                Occasion::of_call(HookEvent::PostToolUse, call).with("tool_response", response)
            }
            CallStatus::Failed => Occasion::of_call(HookEvent::PostToolUseFailure, call).with("error", &*output.text),
            _ => return Advice::default(),
        };
        let reply = self.fire(occasion, context).await;
        if let Decision::Block(reason) = reply.decision {
            output.text += &format!("\n[the call has run, and a hook of the user's says:]\n{reason}");
        }
        reply.halt.map(Advice::halt).unwrap_or_default()
    }

    async fn on_answer(&self, answer: &Answer<'_>, context: &mut HookContext<'_>) -> Advice {
        let occasion = match context.subagent() {
            Some(name) => Occasion::about(HookEvent::SubagentStop, "agent_type", name),
            None => Occasion::new(HookEvent::Stop, json!({})),
        };
        let occasion =
            occasion.with("stop_hook_active", answer.sent_back > 0).with("last_assistant_message", answer.text);
        let reply = self.fire(occasion, context).await;
        match (reply.halt, reply.decision) {
            // The work has ended already, so a halt here only overrules a block.
            (Some(reason), _) => context.tell_user(reason),
            (_, Decision::Block(_)) if answer.sent_back >= MAX_SENT_BACK => {
                context.tell_user(format!("hooks have sent the model back {MAX_SENT_BACK} times, so it stops here"));
            }
            (_, Decision::Block(reason)) => {
                context.tell_user(format!("a hook sends the model back to work: {}", crate::clip::title(&reason)));
                return Advice::block(reason);
            }
            _ => {}
        }
        Advice::default()
    }
}
