//! Decisions on files.

use std::path::{Path, PathBuf};

use super::decision::{Caution, Decision, Offer};
use super::grants::Grants;
use crate::rules::{FileUse, PathRules};
use crate::{Rule, ToolError, Trust, Workspace, is_secret};

/// A file as it was named, and where that leads.
pub(super) struct Target<'a> {
    given: &'a Path,
    real: PathBuf,
    wanted: FileUse,
    workspace: &'a Workspace,
}

impl<'a> Target<'a> {
    pub(super) fn new(given: &'a Path, wanted: FileUse, workspace: &'a Workspace) -> Result<Self, ToolError> {
        Ok(Self { given, real: workspace.resolve(given)?, wanted, workspace })
    }

    /// What is to be deleted: a link itself, and not what it leads to.
    pub(super) fn entry(given: &'a Path, workspace: &'a Workspace) -> Result<Self, ToolError> {
        Ok(Self { given, real: workspace.resolve_entry(given)?, wanted: FileUse::Write, workspace })
    }

    /// The rule that covers it, by its own name or by that of a link to it.
    pub(super) fn covered_by<'r>(&self, rules: &'r PathRules) -> Option<&'r Rule> {
        let by_link = || rules.against(&self.workspace.resolve_entry(self.given).ok()?, self.wanted);
        rules.against(&self.real, self.wanted).or_else(by_link)
    }

    pub(super) fn caution(&self) -> Option<Caution> {
        let territory = self.workspace.territory();
        let is_inside = match self.wanted {
            FileUse::Read => territory.surrounds(&self.real) || territory.is_readable(&self.real),
            FileUse::Write => territory.contains(&self.real),
        };
        match is_inside || self.workspace.shell().is_scratch(&self.real) {
            false => Some(Caution::Outside),
            true => self.is_private().then_some(Caution::Secret),
        }
    }

    pub(super) fn is_private(&self) -> bool {
        self.workspace.is_private(&self.real) || is_secret(self.workspace.name(self.given))
    }

    pub(super) fn decide(&self, grants: &Grants) -> Decision {
        let territory = self.workspace.territory();
        let name = self.workspace.name(&self.real);
        if let Some(rule) = self.covered_by(&territory.denied) {
            return Decision::denied_by(rule);
        }
        let is_kept_data =
            name.iter().any(|part| part.eq_ignore_ascii_case(".git") || part.eq_ignore_ascii_case(".zizou"));
        if self.wanted == FileUse::Write && is_kept_data {
            return Decision::Deny("the file tools cannot write in .git or .zizou".to_owned());
        }
        if self.covered_by(&territory.asked).is_some() {
            return Decision::always_ask();
        }
        let caution = self.caution();
        if caution.is_none() && self.wanted == FileUse::Read {
            return Decision::Allow(Trust::ReadOnly);
        }
        let is_private = self.is_private();
        let home = territory.around.home.as_deref();
        if grants.rules.iter().any(|rule| rule.grants_file(name, self.wanted, is_private, home)) {
            return Decision::Allow(Trust::Approved);
        }
        if caution.is_none() && grants.unattended {
            return Decision::Allow(Trust::Unattended);
        }
        let all_edits = "file(**)".parse().ok().filter(|_| caution.is_none() && name.is_relative());
        Decision::Ask(Offer { target: Rule::file(name), wider: all_edits.into_iter().collect(), caution })
    }
}
