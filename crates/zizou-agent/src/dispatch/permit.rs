//! The session's permissions, and asking where they say to.

use parking_lot::Mutex;
use zizou_journal::FileChange;
use zizou_tools::{
    Access, Caution, Confinement, Context, Effects, Network, Offer, Policy, Rights, Rule, Terms, Workspace,
};

use super::vet::Runnable;
use crate::approver::{Approval, Permission, Questions};
use crate::call::Call;
use crate::log::Log;
use crate::role::Role;
use crate::settings::{Grants, SettingsError};
use crate::stop::Stop;

pub(crate) struct Permissions {
    policy: Mutex<Policy>,
    /// The rules among the policy's that hold for this turn only.
    lent: Mutex<Vec<Rule>>,
    /// The network that the user chose, if they did.
    network: Option<Network>,
    /// Where "always in this project" is kept.
    grants: Option<Grants>,
    questions: Questions,
    log: Log,
}

/// Why a call does not run.
pub(super) enum Denial {
    Refused(String),
    /// It would fail, so nobody was asked.
    WouldFail(String),
    /// A hook ended the turn.
    Stopped(Stop),
}

impl Permissions {
    pub(crate) fn new(
        mut policy: Policy,
        network: Option<Network>,
        grants: Option<Grants>,
        questions: Questions,
        log: Log,
    ) -> Self {
        policy.set_network(network.unwrap_or_default());
        Self { policy: Mutex::new(policy), lent: Mutex::default(), network, grants, questions, log }
    }

    /// What commands can reach of the network, if the session runs unattended.
    pub(crate) fn unattended_network(&self) -> Option<Network> {
        let policy = self.policy.lock();
        policy.is_unattended().then(|| policy.network())
    }

    /// Turns auto-approval on or off. A user is present to allow more hosts, so the network starts narrower than in a
    /// session that began unattended.
    pub(crate) fn set_unattended(&self, unattended: bool) {
        let mut policy = self.policy.lock();
        policy.set_unattended(unattended);
        policy.set_network(self.network.unwrap_or(if unattended { Network::Registries } else { Network::Open }));
    }

    /// Likely secrets, and files outside the workspace, are still asked about.
    pub(crate) fn allow_all_edits(&self) {
        if let Ok(rule) = "file(**)".parse() {
            self.policy.lock().grant(rule);
        }
    }

    pub(crate) fn rules(&self) -> Vec<Rule> {
        self.policy.lock().rules().to_vec()
    }

    /// Allows what `rules` cover until [`revoke_lent`](Self::revoke_lent).
    pub(crate) fn lend(&self, rules: Vec<Rule>) {
        let mut policy = self.policy.lock();
        for rule in rules {
            if !policy.rules().contains(&rule) {
                policy.grant(rule.clone());
                self.lent.lock().push(rule);
            }
        }
    }

    pub(crate) fn revoke_lent(&self) {
        let mut policy = self.policy.lock();
        self.lent.lock().drain(..).for_each(|rule| policy.revoke(&rule));
    }

    /// Puts `new` in the place of `old`, for this session.
    pub(crate) fn exchange(&self, old: &[Rule], new: &[Rule]) {
        let mut policy = self.policy.lock();
        old.iter().filter(|rule| !new.contains(rule)).for_each(|rule| policy.revoke(rule));
        new.iter().filter(|rule| !old.contains(rule)).for_each(|rule| policy.grant(rule.clone()));
    }

    /// Drops every permission, and those saved for this project.
    pub(crate) fn clear(&self) -> Result<(), SettingsError> {
        self.policy.lock().clear();
        self.grants.as_ref().map_or(Ok(()), Grants::clear)
    }

    pub(crate) fn revoke(&self, rule: &Rule) -> Result<(), SettingsError> {
        self.policy.lock().revoke(rule);
        self.grants.as_ref().map_or(Ok(()), |grants| grants.remove(rule))
    }

    pub(super) fn policy(&self) -> Policy {
        self.policy.lock().clone()
    }

    pub(super) fn sandbox_for(&self, line: &str, workspace: &Workspace) -> Confinement {
        self.policy.lock().sandbox_for(line, workspace)
    }

    /// Tells the sandbox's proxy what a call that has been allowed may reach.
    pub(super) fn open_hosts(&self, allowed: &Effects, workspace: &Workspace) {
        workspace.open_hosts(self.policy.lock().rules(), allowed);
    }

    pub(super) fn terms(&self, effects: &Effects, rights: Rights, workspace: &Workspace) -> Result<Terms, String> {
        self.policy.lock().judge(effects, rights, workspace)
    }

    /// Gets whatever approval `terms` call for.
    pub(super) async fn obtain(
        &self,
        terms: Terms,
        call: &Call,
        runnable: &Runnable,
        role: &Role,
        context: &Context,
    ) -> Result<(), Denial> {
        if terms.questions.is_empty() {
            return Ok(());
        }
        let previews = match runnable.tool.previews(&call.arguments, context).await {
            Ok(previews) => previews,
            // The error may quote a file that the model is not yet allowed to see.
            Err(_) if terms.questions.iter().any(|(_, offer)| offer.caution.is_some()) => Vec::new(),
            Err(error) => return Err(Denial::WouldFail(error.to_string())),
        };
        let permission = |(access, offer)| Permission {
            subagent: role.subagent.clone(),
            ..permission(call, access, offer, &previews, context)
        };
        let permissions: Vec<_> = terms.questions.into_iter().map(permission).collect();
        let mut approvals = self.questions.approve(&permissions).await.into_iter();
        for permission in &permissions {
            self.apply_approval(permission, approvals.next().unwrap_or(Approval::Refuse(None)))
                .map_err(Denial::Refused)?;
        }
        Ok(())
    }

    /// Asks whether a call may run although undo cannot cover it. No rule answers that.
    pub(super) async fn obtain_without_undo(&self, call: &Call) -> Result<(), String> {
        let access =
            call.command().map_or_else(|| Access::Tool(call.name.clone()), |line| Access::Command(line.into()));
        let mut permission = Permission::new(&call.name, &call.subject, access);
        permission.id.clone_from(&call.id);
        permission.offer.caution = Some(Caution::NoUndo);
        let approval = self.questions.approve(std::slice::from_ref(&permission)).await.pop();
        self.apply_approval(&permission, approval.unwrap_or(Approval::Refuse(None)))
    }

    fn apply_approval(&self, permission: &Permission, approval: Approval) -> Result<(), String> {
        let rules = permission.rules(&approval);
        rules.iter().for_each(|rule| self.policy.lock().grant(rule.clone()));
        match approval {
            Approval::Refuse(Some(reason)) => Err(format!("the user said: {}", self.log.admit(&reason))),
            Approval::Refuse(None) => {
                let caution = permission.offer.caution.map(|caution| format!(" ({caution})")).unwrap_or_default();
                Err(format!("the user has not approved this{caution}. Do not try another way to it."))
            }
            Approval::Always => {
                if let Some(Err(error)) = self.grants.as_ref().map(|grants| grants.add(rules)) {
                    self.log.notice(format!("the grant holds for this session only: {error}"));
                }
                Ok(())
            }
            Approval::Once | Approval::Target | Approval::Wider => Ok(()),
        }
    }
}

fn permission(call: &Call, access: Access, offer: Offer, previews: &[FileChange], context: &Context) -> Permission {
    let subject = match (&access, access.path()) {
        (Access::Command(line), _) => line.clone(),
        (Access::Web(host), _) if call.command().is_some() => host.clone(),
        (Access::Web(_), _) => call.subject.clone(),
        (_, Some(path)) => path.display().to_string(),
        _ => call.arguments.to_string(),
    };
    let real = access.path().and_then(|path| context.resolve(path).ok());
    let is_its_own = |preview: &&FileChange| context.resolve(&preview.path).ok() == real;
    let preview = if call.accesses.len() == 1 { previews.first() } else { previews.iter().find(is_its_own) };
    Permission {
        id: call.id.clone(),
        tool: call.name.clone(),
        subject,
        access,
        preview: preview.cloned(),
        previews: previews.to_vec(),
        offer,
        subagent: None,
    }
}
