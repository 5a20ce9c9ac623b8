//! Whether a single rule covers a call, whichever list the rule is in.

use std::slice;

use super::commands::Line;
use super::files::Target;
use crate::rules::{Anchors, FileUse, Host, PathRules, Scope};
use crate::{Access, Rule, ToolError, Workspace};

impl Rule {
    /// Whether it would cover `access` as a deny rule, which is read widely.
    #[doc(hidden)]
    pub fn bears_on(&self, access: &Access, workspace: &Workspace) -> bool {
        let rules = slice::from_ref(self);
        let territory = workspace.territory();
        let anchors =
            Anchors { root: &territory.root, home: territory.around.home.as_deref(), areas: &territory.areas };
        let files = PathRules::new(rules, &anchors);
        let covers = |file: Result<Target<'_>, ToolError>| file.is_ok_and(|file| file.covered_by(&files).is_some());
        match (access, &self.0) {
            (Access::Read(path), _) => covers(Target::new(path, FileUse::Read, workspace)),
            (Access::Write(path), _) => covers(Target::new(path, FileUse::Write, workspace)),
            (Access::Delete(path), _) => covers(Target::entry(path, workspace)),
            (Access::Command(line), _) => Line::new(line, workspace).covered_by(rules, &files).is_some(),
            (Access::Web(host), Scope::Web(hosts)) => Host::parse(host).is_some_and(|host| hosts.covers(&host)),
            (Access::Server(name), Scope::Server(meant)) | (Access::Tool(name), Scope::Tool(meant)) => name == meant,
            _ => false,
        }
    }
}
