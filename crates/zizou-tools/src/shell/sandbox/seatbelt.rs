//! The sandbox of macOS: `sandbox-exec`, with a profile written for each command.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Sandbox;
use crate::Confinement;
use crate::shell::limits::Limits;
use crate::shell::process::detached;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Other programs would do for a command what it cannot do itself.
const NO_ERRANDS: &str = "(deny appleevent-send lsopen job-creation)";
const READ_ONLY: &str = r#"(deny network*)
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny mach-lookup)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))"#;
const LOOPBACK_ONLY: &str = r#"(deny network*)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"#;

#[derive(Debug)]
pub(super) struct Seatbelt;

impl Seatbelt {
    pub(super) fn new() -> Option<Self> {
        (cfg!(target_os = "macos") && Path::new(SANDBOX_EXEC).exists()).then_some(Self)
    }
}

impl Sandbox for Seatbelt {
    fn description(&self) -> &'static str {
        "Seatbelt"
    }

    fn command(&self, program: &str, limits: &Limits) -> io::Result<Command> {
        let mut command = detached(SANDBOX_EXEC);
        command.args(["-p", &profile(limits), program]);
        Ok(command)
    }

    fn listen(&self) -> io::Result<TcpListener> {
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
    }

    fn gaps(&self, limits: &Limits) -> Vec<&'static str> {
        match limits.confinement {
            Confinement::Offline | Confinement::Registries => {
                vec!["commands share this machine's loopback, and can reach the servers on it"]
            }
            _ => Vec::new(),
        }
    }
}

/// The last rule that matches wins.
fn profile(limits: &Limits) -> String {
    let mut rules = vec!["(version 1)".to_owned(), "(allow default)".to_owned()];
    if limits.confinement != Confinement::Unconfined {
        rules.extend([NO_ERRANDS, "(deny file-read-data file-write*)"].map(str::to_owned));
        rules.push(r#"(allow file-read-data (literal "/"))"#.to_owned());
        rules.push(r#"(allow file-read-data file-write-data (subpath "/dev/fd"))"#.to_owned());
        rules.extend(folder_rules(limits));
    }
    rules.extend(limits.frozen.iter().map(|path| rule("deny file-write*", path)));
    rules.extend(limits.masks.iter().map(|mask| rule("deny file-read-data file-write*", &mask.path)));
    // Rules go by name, so the folders above must keep theirs.
    rules.extend(limits.pinned().iter().map(|folder| format!("(deny file-write-unlink (literal {}))", quoted(folder))));
    match limits.confinement {
        Confinement::ReadOnly => rules.push(READ_ONLY.to_owned()),
        Confinement::Offline | Confinement::Registries => {
            rules.push(LOOPBACK_ONLY.to_owned());
            rules.extend([&limits.folder, &limits.temporary].map(|folder| rule("allow network*", folder)));
        }
        Confinement::Workspace | Confinement::Unconfined => {}
    }
    rules.join("\n")
}

/// Outer folders come first, so that the innermost decides.
fn folder_rules(limits: &Limits) -> Vec<String> {
    let mut all: Vec<(&PathBuf, &str)> = Vec::new();
    all.extend(limits.readable.iter().map(|path| (path, "allow file-read-data")));
    all.extend(limits.writable.iter().map(|path| (path, "allow file-read-data file-write*")));
    all.extend(limits.hidden.iter().map(|path| (path, "deny file-read-data file-write*")));
    all.sort_by_key(|(path, _)| *path);
    all.into_iter().map(|(path, action)| rule(action, path)).collect()
}

fn rule(action: &str, path: &Path) -> String {
    format!("({action} (subpath {}))", quoted(path))
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::limits::Mask;

    fn limits(confinement: Confinement) -> Limits {
        Limits {
            confinement,
            folder: "/me/app".into(),
            areas: vec!["/me/app".into()],
            temporary: "/scratch".into(),
            readable: vec!["/".into()],
            writable: vec!["/me/app".into()],
            hidden: vec!["/me".into()],
            frozen: vec!["/me/app/.git/hooks".into()],
            masks: vec![Mask { path: r#"/me/app/a")(allow default\"#.into(), stand_in: None }],
            proxy_port: None,
        }
    }

    #[test]
    fn inner_rules_follow_outer_ones_and_a_name_stays_a_name() {
        let expected = r#"(allow file-read-data (subpath "/"))
(deny file-read-data file-write* (subpath "/me"))
(allow file-read-data file-write* (subpath "/me/app"))
(deny file-write* (subpath "/me/app/.git/hooks"))
(deny file-read-data file-write* (subpath "/me/app/a\")(allow default\\"))
(deny file-write-unlink (literal "/me/app"))
(deny file-write-unlink (literal "/me/app/.git"))"#;
        let profile = profile(&limits(Confinement::Workspace));
        assert!(profile.ends_with(expected), "{profile}");
    }

    #[test]
    fn each_confinement_has_its_own_network_and_files() {
        for (confinement, limits_files, limits_network, has_loopback) in [
            (Confinement::ReadOnly, true, true, false),
            (Confinement::Offline, true, true, true),
            (Confinement::Registries, true, true, true),
            (Confinement::Workspace, true, false, false),
            (Confinement::Unconfined, false, false, false),
        ] {
            let profile = profile(&limits(confinement));
            let found = ["(deny file-read-data file-write*)", "(deny network*)", "localhost"]
                .map(|rule| profile.contains(rule));
            assert_eq!(found, [limits_files, limits_network, has_loopback], "{profile}");
            assert!(profile.contains("/me/app/a"), "{profile}");
        }
    }
}
