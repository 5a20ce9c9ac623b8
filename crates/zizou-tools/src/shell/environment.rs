//! The variables that a command is given.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::Confinement;

/// Variables that keep programs from opening a pager, an editor or a prompt.
const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    // Python's cache goes by size and whole seconds, so it can hide a quick one-character fix.
    ("PYTHONDONTWRITEBYTECODE", "1"),
];
const PLAIN: &[&str] = &["GIT_PAGER", "LANG", "LANGUAGE", "LOGNAME", "PAGER", "PATH", "PWD", "TZ", "USER"];
/// A read-only command is given these too, but cannot read where they lead.
const FOLDERS: &[&str] = &["HOME", "XDG_CONFIG_HOME"];

/// Whether a variable holds no secret, and is as good under read-only confinement as outside it.
pub(crate) fn is_plain_variable(name: &str) -> bool {
    PLAIN.contains(&name) || name.starts_with("LC_")
}

#[derive(Debug)]
pub(super) struct Environment(pub(super) BTreeMap<OsString, OsString>);

impl Environment {
    pub(super) fn new(variables: &BTreeMap<OsString, OsString>, folder: &Path, confinement: Confinement) -> Self {
        let mut environment = Self(variables.clone());
        environment.0.retain(|name, _| name != "CDPATH" && name != "BASH_ENV");
        if confinement == Confinement::ReadOnly {
            let is_kept = |name: &str| is_plain_variable(name) || FOLDERS.contains(&name);
            environment.0.retain(|name, _| name.to_str().is_some_and(is_kept));
            environment.set("GIT_CONFIG_GLOBAL", "/dev/null");
        }
        UNATTENDED.iter().for_each(|(name, value)| environment.set(name, value));
        environment.set("PWD", folder);
        environment
    }

    pub(super) fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.0.insert(name.into(), value.as_ref().to_owned());
    }

    /// Adds git settings as variables, which outrank a repository's own settings.
    pub(super) fn add_git_settings(&mut self, settings: &[(String, String)]) {
        let given = self.0.get(OsStr::new("GIT_CONFIG_COUNT")).and_then(|count| count.to_str()?.parse::<u16>().ok());
        let first = usize::from(given.unwrap_or_default());
        for (number, (key, value)) in (first..).zip(settings) {
            self.set(&format!("GIT_CONFIG_KEY_{number}"), key);
            self.set(&format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        self.set("GIT_CONFIG_COUNT", (first + settings.len()).to_string());
    }

    /// Sends requests to the proxy, but for those to the hosts in `direct`.
    pub(super) fn use_proxy(&mut self, port: u16, direct: &[&str]) {
        let address = format!("http://127.0.0.1:{port}");
        let direct = direct.join(",");
        for (name, value) in [("http", &address), ("https", &address), ("all", &address), ("no", &direct)] {
            self.set(&format!("{name}_proxy"), value);
            self.set(&format!("{name}_proxy").to_uppercase(), value);
        }
    }
}
