//! Calls that run together, from their first event to their last.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::future::join_all;
use zizou_providers::{Part, ToolCall, ToolResult};
use zizou_tools::{Confinement, Context, Details, Ending, Image, Output, ToolKind, Workspace};

use super::hook::Ruling;
use super::observe::{Claim, Snapshot};
use super::permit::Denial;
use super::vet::{Runnable, Vetted};
use super::{Dispatcher, Hook, HookContext, Requester};
use crate::call::{Call, CallRecord, CallStatus};
use crate::changes::Action;
use crate::clip;
use crate::event::{Event, Origin};
use crate::log::INTERRUPTED;
use crate::stop::Stop;

/// Output is cut this far past the limit, since the built-in tools keep to the limit and then add a remark. Other tools
/// may ignore the limit.
const REMARK_BYTES: usize = 500;
const RECORDED_BYTES: usize = 3_000;

/// Dropping a batch closes its calls as cancelled, with what they had changed by then.
pub(super) struct Batch<'a> {
    pub(super) hook_context: HookContext<'a>,
    requester: Requester,
    round: usize,
    open: VecDeque<OpenCall>,
}

/// A call that has been announced, and not yet reported as finished.
struct OpenCall {
    asked: ToolCall,
    call: Call,
    context: Context,
    /// Set once the call is allowed, and taken when it runs.
    allowed: Option<Allowed>,
    only_reads: bool,
    status: CallStatus,
    output: Output,
    took: Duration,
}

struct Allowed {
    runnable: Runnable,
    claim: Claim,
}

impl<'a> Batch<'a> {
    pub(super) fn new(hook_context: HookContext<'a>, requester: Requester) -> Self {
        let round = hook_context.attempt.calls.last().map_or(0, |last| last.round + 1);
        Self { hook_context, requester, round, open: VecDeque::new() }
    }

    pub(super) fn context(&self) -> Context {
        self.hook_context.attempt.context().with_max_output(self.hook_context.role.max_output())
    }

    /// Whether the call only reads, needs no approval and does not wait for another.
    pub(super) fn can_share(&self, vetted: &Vetted) -> bool {
        let HookContext { dispatcher, role, attempt } = &self.hook_context;
        let Ok(runnable) = &vetted.runnable else { return false };
        let terms = dispatcher.permissions.terms(&runnable.effects, role.rights, &attempt.workspace);
        terms.is_ok_and(|terms| terms.questions.is_empty() && terms.confinement == Confinement::ReadOnly)
            && vetted.ruling != Ruling::Ask
            && !vetted.call.waits()
    }

    /// Announces a call, and settles whether it may run.
    pub(super) async fn admit(&mut self, vetted: Vetted, claim: Claim) -> Result<(), Stop> {
        let Vetted { asked, call, runnable, ruling } = vetted;
        let context = self.announce(asked, &call);
        let admitted = match (ruling, runnable) {
            (Ruling::Block(reason), _) => Err((CallStatus::Blocked, format!("BLOCKED: {reason}"))),
            (_, Err(problem)) => Err((CallStatus::Failed, problem)),
            (ruling, Ok(runnable)) => match self.permit(&call, &ruling, &runnable, &context).await {
                Ok(confinement) => Ok((runnable, confinement)),
                Err(Denial::Refused(reason)) => Err((CallStatus::Refused, format!("REFUSED: {reason}"))),
                Err(Denial::WouldFail(problem)) => Err((CallStatus::Failed, problem)),
                Err(Denial::Stopped(stop)) => return Err(stop),
            },
        };
        if admitted.as_ref().is_ok_and(|(_, confinement)| *confinement != Confinement::ReadOnly) {
            for hook in self.hooks() {
                hook.before_change(&mut self.hook_context).await;
            }
        }

        let Some(open) = self.open.back_mut() else { return Ok(()) };
        match admitted {
            Ok((runnable, confinement)) => {
                if confinement == Confinement::Registries {
                    self.hook_context
                        .dispatcher
                        .permissions
                        .open_hosts(&runnable.effects, &self.hook_context.attempt.workspace);
                }
                let context = context.with_policy(self.hook_context.dispatcher.permissions.policy());
                open.context = context.with_confinement(confinement).with_allowed(runnable.effects.clone());
                open.only_reads = confinement == Confinement::ReadOnly;
                open.allowed = Some(Allowed { runnable, claim });
            }
            Err((status, text)) => {
                open.status = status;
                open.output = Output::error(text);
            }
        }
        Ok(())
    }

    /// Runs the calls that were admitted, and reports them in the order asked.
    pub(super) async fn run(&mut self) -> Result<Vec<CallRecord>, Stop> {
        let HookContext { dispatcher, attempt, .. } = &self.hook_context;
        let requester = self.requester;
        join_all(self.open.iter_mut().map(|open| open.run(dispatcher, &attempt.workspace, requester))).await;

        let mut records = Vec::new();
        let hooks = self.hooks();
        while let Some(open) = self.open.front_mut() {
            // The call's changes are recorded before any hook runs, so that a hook's own changes come after them.
            self.hook_context.attempt.changes.add(open.output.changes.clone());
            for hook in hooks {
                hook.after_call(&open.call, open.status, &mut open.output, &mut self.hook_context)
                    .await
                    .into_ruling()?;
            }
            records.extend(self.close_first());
        }
        Ok(records)
    }

    fn hooks(&self) -> &'a [Arc<dyn Hook>] {
        match self.requester {
            Requester::Model(_) => &self.hook_context.dispatcher.hooks,
            _ => &[],
        }
    }

    fn announce(&mut self, asked: ToolCall, call: &Call) -> Context {
        let origin = match self.requester {
            Requester::Model(origin) => origin,
            _ => Origin::Harness,
        };
        let Call { id, name, kind, arguments, subject, .. } = call.clone();
        let log = self.hook_context.dispatcher.log.clone();
        log.emit(Event::ToolStarted { id: id.clone(), name, kind, subject, arguments, origin });
        let report = move |lines: &str| log.emit(Event::ToolProgress { id: id.clone(), lines: lines.to_owned() });
        let context = self.context().with_call_id(&call.id).with_progress(report);
        self.open.push_back(OpenCall {
            asked,
            call: call.clone(),
            context: context.clone(),
            allowed: None,
            only_reads: false,
            status: CallStatus::Cancelled,
            output: Output::error(INTERRUPTED),
            took: Duration::ZERO,
        });
        context
    }

    async fn permit(
        &mut self,
        call: &Call,
        ruling: &Ruling,
        runnable: &Runnable,
        context: &Context,
    ) -> Result<Confinement, Denial> {
        let HookContext { dispatcher: Dispatcher { permissions, .. }, role, .. } = self.hook_context;
        let workspace = Arc::clone(&self.hook_context.attempt.workspace);
        let effects = match self.requester {
            Requester::User => return Ok(Confinement::Unconfined),
            Requester::UserForProject => return Ok(permissions.sandbox_for(&call.subject, &workspace)),
            Requester::Project => runnable.effects.clone().untrusted(),
            Requester::Model(_) | Requester::Zizou | Requester::Page => runnable.effects.clone(),
        };
        let judge = || permissions.terms(&effects, role.rights, &workspace).map_err(Denial::Refused);
        let mut terms = judge()?;
        ruling.apply(&mut terms, call);
        if terms.questions.is_empty() {
            return Ok(terms.confinement);
        }
        if matches!(self.requester, Requester::Model(_)) {
            match self.hook_context.review_question(call).await.map_err(Denial::Stopped)? {
                Ruling::Block(reason) => return Err(Denial::Refused(reason)),
                answer => answer.apply(&mut terms, call),
            }
        }
        permissions.obtain(terms, call, runnable, role, context).await?;
        // Auto-approval may have been turned on while the question was open, and its sandbox holds from then on.
        Ok(judge()?.confinement)
    }

    /// Reports the oldest open call as finished, to the user and to the model.
    fn close_first(&mut self) -> Option<CallRecord> {
        let OpenCall { asked, call, context, only_reads, status, output, took, .. } = self.open.pop_front()?;
        let HookContext { dispatcher, role, attempt } = &mut self.hook_context;
        let mut text = clip::middle(&output.text, role.max_output() + REMARK_BYTES).into_owned();
        if matches!(call.kind, ToolKind::Command | ToolKind::Job) {
            // Outside the sandbox, a command can read the environment of the shell that started Zizou.
            text = dispatcher.log.without_keys(text);
        }
        if !output.images.is_empty() && !role.info().images {
            text += "\n[an image is left out, since you cannot see images]";
        }
        dispatcher.log.emit(Event::ToolFinished {
            id: call.id.clone(),
            name: call.name.clone(),
            ok: !output.is_error,
            output: text.clone(),
            milliseconds: took.as_millis() as u64,
            files: attempt.describe(&output.changes, &dispatcher.log),
            extent: context.extent(),
            tests_failed: matches!(output.details, Details::Command { tests: Some(tests), .. } if tests != Ending::Exited(0)),
        });
        for gap in attempt.workspace.take_sandbox_gaps() {
            dispatcher.log.notice(gap);
        }
        let recorded_bytes = if self.requester == Requester::Page { text.len() } else { RECORDED_BYTES };
        let record = CallRecord {
            call,
            round: self.round,
            status,
            output: clip::middle(&text, recorded_bytes).into_owned(),
            digest: BuildHasherDefault::<DefaultHasher>::new().hash_one(&text),
            details: output.details.clone(),
            only_read: only_reads,
            changed_files: !output.changes.is_empty(),
        };
        let is_check = matches!(self.requester, Requester::Zizou | Requester::Project);
        if record.has_run() && (is_check || !only_reads || record.tests_passed().is_some()) {
            attempt.changes.add_action(Action { record: record.clone(), changes: output.changes, is_check });
        }
        if let Requester::Model(_) = self.requester {
            let result = if output.is_error { ToolResult::error(&asked, text) } else { ToolResult::ok(&asked, text) };
            attempt.thread.answer(result);
            // Few providers take an image in a result, and all of them take one from the user.
            for Image { media_type, bytes, .. } in output.images.into_iter().filter(|_| role.info().images) {
                attempt.thread.note(Part::image(media_type, BASE64_STANDARD.encode(bytes)));
            }
            attempt.calls.push(record.clone());
        }
        Some(record)
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        while let Some(open) = self.open.front_mut() {
            if open.status == CallStatus::Cancelled {
                let so_far = open.context.take_unfinished_output();
                if !so_far.is_empty() {
                    open.output.text = format!("{so_far}\n{INTERRUPTED}");
                }
                open.output.changes = open.context.abandon();
                self.hook_context.attempt.changes.add(open.output.changes.clone());
            }
            self.close_first();
        }
    }
}

impl OpenCall {
    async fn run(&mut self, dispatcher: &Dispatcher, workspace: &Arc<Workspace>, requester: Requester) {
        let Some(Allowed { runnable, claim }) = self.allowed.take() else { return };
        let _writing = if self.only_reads { None } else { Some(dispatcher.writing.lock().await) };
        let snapshot = match requester {
            _ if self.only_reads || runnable.effects.is_tracked() => None,
            Requester::User | Requester::UserForProject => Some(Snapshot::take(workspace).await),
            Requester::Model(_) | Requester::Zizou | Requester::Project | Requester::Page => {
                match dispatcher.snapshot_or_ask(workspace, &self.call).await {
                    Ok(snapshot) => Some(snapshot),
                    Err(reason) => {
                        self.status = CallStatus::Refused;
                        self.output = Output::error(format!("REFUSED: {reason}"));
                        return;
                    }
                }
            }
        };
        let work = async {
            let began = Instant::now();
            let output = runnable.tool.call(self.call.arguments.clone(), &self.context).await;
            (output, began.elapsed())
        };
        let (output, took) = match snapshot {
            Some(snapshot) => dispatcher.observe(snapshot, &self.context, claim, work).await,
            None => work.await,
        };
        self.status = if output.is_error { CallStatus::Failed } else { CallStatus::Worked };
        self.output = output;
        self.output.changes = self.context.changes();
        self.took = took;
    }
}
