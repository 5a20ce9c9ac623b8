//! Every tool call goes through here, by the same path: vet, hooks, permit, confine, run, observe.

mod batch;
mod consult;
mod hook;
mod observe;
mod permit;
mod vet;

use std::collections::HashSet;
use std::sync::Arc;

use batch::Batch;
pub use hook::{Advice, Answer, Hook, HookContext, Moment};
use observe::Claim;
use parking_lot::Mutex;
pub(crate) use permit::Permissions;
use serde_json::json;
use vet::vet;
use zizou_providers::ToolCall;
use zizou_tools::{Tool, ToolKind, built_in_tools};

use crate::attempt::Attempt;
use crate::call::CallRecord;
use crate::event::Origin;
use crate::log::Log;
use crate::role::Role;
use crate::stop::Stop;
use crate::toolbox::Toolbox;

const OWN_COMMAND_SECONDS: u64 = 900;

#[derive(Clone)]
pub(crate) struct Dispatcher {
    pub(crate) permissions: Arc<Permissions>,
    pub(crate) hooks: Vec<Arc<dyn Hook>>,
    pub(crate) log: Log,
    /// The shell for the commands of Zizou and of the user, which a role need not have.
    own_tools: Toolbox,
    /// Whether a call that undo cannot cover runs without a question of its own.
    pub(crate) allows_no_undo: bool,
    /// Held by the call that is changing the workspace, so that each change has one author.
    writing: Arc<tokio::sync::Mutex<()>>,
    warnings_given: Arc<Mutex<HashSet<Warning>>>,
}

/// What the user is told only once in a session.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Warning {
    NoSnapshot,
}

/// Who wants a call made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Requester {
    Model(Origin),
    /// Zizou, as for the project's check. The usual permissions apply.
    Zizou,
    /// Zizou, with a command from the project's own files. However harmless it looks, it needs approval.
    Project,
    /// A skill or a command, whose text takes in the output. The usual permissions apply.
    Page,
    /// The user, who needs no permission and no sandbox.
    User,
    /// The user, who needs no permission, with a command that the project chose. It runs in the sandbox.
    UserForProject,
}

impl Dispatcher {
    /// An embedder's shell, among `added`, replaces the built-in one by taking its name.
    pub(crate) fn new(permissions: Permissions, added: &[Arc<dyn Tool>], log: Log) -> Self {
        let mut own_tools = Toolbox::default();
        let shell = built_in_tools().into_iter().filter(|tool| tool.kind() == ToolKind::Command);
        shell.chain(added.iter().cloned()).for_each(|tool| own_tools.add(tool));
        Self {
            permissions: Arc::new(permissions),
            hooks: Vec::new(),
            log,
            own_tools,
            allows_no_undo: false,
            writing: Arc::default(),
            warnings_given: Arc::default(),
        }
    }

    /// The same dispatcher, whose calls need not wait for those that change this one's workspace.
    pub(crate) fn for_another_workspace(self) -> Self {
        Self { writing: Arc::default(), ..self }
    }

    /// The hooks, ready to be asked about the work of `role` on `attempt`.
    pub(crate) fn hooks_for<'a>(&'a self, role: &'a Role, attempt: &'a mut Attempt) -> HookContext<'a> {
        HookContext { dispatcher: self, role, attempt }
    }

    /// Handles the calls of one reply in order, with neighbours that only read running together. Each gets a result
    /// in the thread and a record in the attempt.
    pub(crate) async fn dispatch(
        &self,
        calls: Vec<ToolCall>,
        origin: Origin,
        role: &Role,
        attempt: &mut Attempt,
    ) -> Result<(), Stop> {
        let mut batch = Batch::new(self.hooks_for(role, attempt), Requester::Model(origin));
        for call in calls {
            let vetted = vet(call, &role.tools, &batch.context()).await;
            // Hooks judge a call that acts by how the calls before it ended.
            if !batch.can_share(&vetted) {
                batch.run().await?;
            }
            let vetted = batch.hook_context.review_call(vetted).await?;
            let runs_alone = !batch.can_share(&vetted);
            if runs_alone {
                batch.run().await?;
            }
            batch.admit(vetted, Claim::All).await?;
            if runs_alone {
                batch.run().await?;
            }
        }
        batch.run().await?;
        drop(batch);
        self.hooks_for(role, attempt).end_round().await
    }

    /// Runs a command that the model did not ask for, and is not told of. No hook hears of it.
    pub(crate) async fn run_command(
        &self,
        command: &str,
        requester: Requester,
        role: &Role,
        attempt: &mut Attempt,
    ) -> Option<CallRecord> {
        let shell = built_in_tools().into_iter().find(|tool| tool.kind() == ToolKind::Command)?;
        let call = ToolCall::new(shell.name(), json!({"command": command, "timeout_seconds": OWN_COMMAND_SECONDS}));
        let claim = match requester {
            Requester::Zizou | Requester::Project => {
                Claim::Only(attempt.changes.all().files().map(Into::into).collect())
            }
            _ => Claim::All,
        };
        let mut batch = Batch::new(self.hooks_for(role, attempt), requester);
        let vetted = vet(call, &self.own_tools, &batch.context()).await;
        batch.admit(vetted, claim).await.ok()?;
        batch.run().await.ok()?.pop()
    }

    fn warn_once(&self, warning: Warning, text: impl Into<String>) {
        if self.warnings_given.lock().insert(warning) {
            self.log.notice(text);
        }
    }
}
